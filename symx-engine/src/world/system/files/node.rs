//! One file, folder, link or device, apart from its names.

use super::assumption::{FILE_SYSTEM, KERNEL_FILES};
use super::contents::Contents;
use super::disk::{Disk, FileSystem};
use crate::tuning::world::MAX_FILE;
use crate::world::system::{Reply, errno, unsupported};
use libc::*;
use std::ffi::OsString;
use std::path::Path;
use std::rc::Rc;

/// An index into [`super::tree::Tree::nodes`].
pub type Inode = usize;
/// Seconds and nanoseconds.
pub type Time = [u64; 2];

#[derive(Clone, PartialEq)]
pub enum Kind {
    /// With its bytes, unless they are those of the real file, which are read when needed.
    File(Option<Rc<Contents>>),
    /// With the folder that holds it, or last did, and its name there. The root holds itself.
    Folder(Inode, OsString),
    Link(Rc<[u8]>),
    /// A device with its major and minor number, a socket or a named pipe.
    Special([u32; 2]),
}

/// The real file that a node began as.
#[derive(Clone, PartialEq)]
pub struct Real {
    pub path: Rc<Path>,
    pub inode: u64,
    pub len: u64,
    pub blocks: u64,
    pub block_size: u32,
    pub changed: Time,
    /// Whether it is immutable, or may only be appended to.
    pub is_protected: bool,
    /// Whether its permissions are still those of the node.
    pub decides_access: bool,
}

/// The mounted file system that a node is on.
#[derive(Clone, PartialEq)]
pub struct Mount {
    pub id: u64,
    pub device: [u32; 2],
    /// A real file on it.
    pub path: Rc<Path>,
    pub has_birth_times: bool,
}

#[derive(Clone, PartialEq)]
pub struct Node {
    pub kind: Kind,
    /// The type and the permissions, as in `st_mode`.
    pub mode: u32,
    pub owner: [u32; 2],
    /// Reading does not change it.
    pub accessed: Time,
    pub modified: Time,
    pub changed: Time,
    pub born: Time,
    /// As in `st_nlink`: a folder counts its own `.`, and the `..` of each folder in it.
    pub links: u32,
    pub mount: Mount,
    pub real: Option<Real>,
}

impl Node {
    pub(super) fn of_real(kind: Kind, path: Rc<Path>, status: &statx) -> Self {
        let time = |time: statx_timestamp| [time.tv_sec as u64, time.tv_nsec.into()];
        let protections = (STATX_ATTR_IMMUTABLE | STATX_ATTR_APPEND) as u64;
        Self {
            kind,
            mode: status.stx_mode.into(),
            owner: [status.stx_uid, status.stx_gid],
            accessed: time(status.stx_atime),
            modified: time(status.stx_mtime),
            changed: time(status.stx_ctime),
            born: time(status.stx_btime),
            links: status.stx_nlink,
            mount: Mount {
                id: status.stx_mnt_id,
                device: [status.stx_dev_major, status.stx_dev_minor],
                path: Rc::clone(&path),
                has_birth_times: status.stx_mask & STATX_BTIME != 0,
            },
            real: Some(Real {
                path,
                inode: status.stx_ino,
                len: status.stx_size,
                blocks: status.stx_blocks,
                block_size: status.stx_blksize,
                changed: time(status.stx_ctime),
                is_protected: status.stx_attributes & protections != 0,
                decides_access: true,
            }),
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.kind, Kind::Folder(..))
    }

    pub fn is_file(&self) -> bool {
        matches!(self.kind, Kind::File(_))
    }

    /// Kernels before 5.8 give no mount ids, but still tell devices apart.
    pub fn shares_mount(&self, other: &Self) -> bool {
        self.mount.id == other.mount.id
            && (self.mount.id != 0 || self.mount.device == other.mount.device)
    }

    pub fn len(&self) -> u64 {
        match (&self.kind, &self.real) {
            (Kind::File(Some(bytes)), _) => bytes.len(),
            (_, Some(real)) => real.len,
            (Kind::Link(target), None) => target.len() as u64,
            (_, None) => 4096,
        }
    }

    pub(super) fn file_system(&self, disk: &mut Disk) -> Reply<FileSystem> {
        disk.file_system(&self.mount.path)
    }

    /// Refuses a file that the kernel makes up, as each has rules of its own.
    pub(super) fn check_stored(&self, disk: &mut Disk) -> Reply<()> {
        if self.file_system(disk)?.is_virtual() {
            return unsupported(format!("this use of {}", self.mount.path.display()));
        }
        Ok(())
    }

    /// Refuses a change whose outcome does not follow from the permissions alone.
    pub(super) fn check_changeable(&self, disk: &mut Disk) -> Reply<()> {
        self.check_stored(disk)?;
        let file_system = self.file_system(disk)?;
        if file_system.has_flag(ST_RDONLY) || self.real.as_ref().is_some_and(|it| it.is_protected) {
            return unsupported("a change to a read-only file system or an immutable file");
        } else if !file_system.is_ordinary() {
            disk.rely_on(FILE_SYSTEM);
        }
        Ok(())
    }

    /// Whether the `R_OK`, `W_OK` and `X_OK` in `wanted` are granted.
    pub(super) fn grants(&self, disk: &mut Disk, wanted: c_int) -> Reply<bool> {
        if wanted & W_OK != 0 && !matches!(self.kind, Kind::Special(_)) {
            self.check_changeable(disk)?;
        }
        match (&self.real, &self.kind) {
            (_, Kind::Link(_)) => Ok(true),
            (Some(real), _) if real.decides_access => disk.permits(&real.path, wanted),
            (_, Kind::File(_))
                if wanted & X_OK != 0 && self.file_system(disk)?.has_flag(ST_NOEXEC) =>
            {
                Ok(false)
            }
            _ => Ok(disk.user().is_granted(self.mode, self.owner, wanted)),
        }
    }

    pub(super) fn permits(&self, disk: &mut Disk, wanted: c_int) -> Reply<()> {
        if self.grants(disk, wanted)? { Ok(()) } else { errno(EACCES) }
    }

    /// Whether the running program's file can be written depends on the kernel's version.
    pub(super) fn check_not_running(&self) -> Reply<()> {
        use std::os::unix::fs::MetadataExt;
        let Some(real) = &self.real else { return Ok(()) };
        let this = (makedev(self.mount.device[0], self.mount.device[1]), real.inode);
        match std::fs::metadata("/proc/self/exe") {
            Ok(program) if (program.dev(), program.ino()) == this => {
                unsupported("writing to the running program")
            }
            _ => Ok(()),
        }
    }

    /// Up to `len` bytes from `offset` on.
    pub(super) fn read(&self, disk: &mut Disk, offset: u64, len: u64) -> Reply<Contents> {
        match (&self.kind, &self.real) {
            (Kind::File(Some(bytes)), _) => Ok(bytes.part(offset, len)),
            (Kind::File(None), Some(real)) => {
                if self.file_system(disk)?.is_virtual() {
                    disk.rely_on(KERNEL_FILES);
                }
                Ok(Contents::of_bytes(&disk.contents(&real.path)?, offset, len))
            }
            (Kind::Folder(..), _) => errno(EISDIR),
            _ => errno(EINVAL),
        }
    }

    /// The file's bytes, as a copy that is the path's own and at least `len` long.
    pub(super) fn edit(&mut self, disk: &mut Disk, len: u64, now: Time) -> Reply<&mut Contents> {
        if len > MAX_FILE {
            return unsupported("a file of more than 256 MiB");
        } else if self.mode & (S_ISUID | S_ISGID) != 0 {
            return unsupported("writing to a set-user-id or set-group-id file");
        } else if self.kind == Kind::File(None) {
            self.kind = Kind::File(Some(self.read(disk, 0, u64::MAX)?.into()));
        }
        self.touch(now);
        let Kind::File(Some(bytes)) = &mut self.kind else { return errno(EINVAL) };
        let bytes = Rc::make_mut(bytes);
        if len > bytes.len() {
            bytes.resize(len);
        }
        Ok(bytes)
    }

    pub fn touch(&mut self, now: Time) {
        self.modified = now;
        self.changed = now;
    }
}
