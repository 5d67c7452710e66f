//! Who the process is, as far as permissions go.

use libc::*;

/// A right that root normally has, by its number among the kernel's capabilities.
#[derive(Clone, Copy)]
pub enum Privilege {
    IgnorePermissions = 1,
    ReadAndSearch = 2,
    ActAsOwner = 3,
    KeepSetId = 4,
}

pub struct User {
    pub id: u32,
    pub group: u32,
    /// Whether `access`, which asks about the real user, gets the same answers as `open`.
    pub is_real: bool,
    groups: Vec<u32>,
    capabilities: u32,
}

impl User {
    pub fn current() -> Self {
        const VERSION_3: u32 = 0x2008_0522;
        let (mut header, mut sets) = ([VERSION_3, 0], [0u32; 6]);
        // SAFETY: each buffer is as large as the kernel is told, or as that version needs.
        unsafe {
            let mut groups = vec![0; getgroups(0, std::ptr::null_mut()).max(0) as usize];
            getgroups(groups.len() as c_int, groups.as_mut_ptr());
            syscall(SYS_capget, header.as_mut_ptr(), sets.as_mut_ptr());
            let (id, group, capabilities) = (geteuid(), getegid(), sets[0]);
            let is_real = (id, group) == (getuid(), getgid()) && (id == 0 || capabilities == 0);
            Self { id, group, is_real, groups, capabilities }
        }
    }

    pub fn may(&self, privilege: Privilege) -> bool {
        self.capabilities >> privilege as u32 & 1 != 0
    }

    pub fn is_in(&self, group: u32) -> bool {
        self.group == group || self.groups.contains(&group)
    }

    pub fn acts_as(&self, owner: u32) -> bool {
        self.id == owner || self.may(Privilege::ActAsOwner)
    }

    /// Whether a file with this `st_mode` and owner grants the `R_OK`, `W_OK` and `X_OK` wanted.
    pub fn is_granted(&self, mode: u32, [owner, group]: [u32; 2], wanted: c_int) -> bool {
        let shift = match () {
            () if self.id == owner => 6,
            () if self.is_in(group) => 3,
            () => 0,
        };
        let is_folder = mode & S_IFMT == S_IFDIR;
        let only_looks = if is_folder { wanted & W_OK == 0 } else { wanted == R_OK };
        let can_override = is_folder || wanted & X_OK == 0 || mode & 0o111 != 0;
        wanted & !(mode >> shift) as c_int == 0
            || only_looks && self.may(Privilege::ReadAndSearch)
            || can_override && self.may(Privilege::IgnorePermissions)
    }
}
