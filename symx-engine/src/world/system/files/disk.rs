//! The real machine, which is only ever read. Each answer is kept, so all paths agree.

use super::socket_buffer::SocketBuffer;
use super::user::User;
use crate::tuning::world::MAX_FILE;
use crate::world::assumption::FILES;
use crate::world::system::{Reply, unsupported};
use libc::*;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ffi::{CString, OsString};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{fs, mem};

/// An error number.
type Found<T> = Result<T, c_int>;

#[derive(Default)]
pub struct Disk {
    /// Whether an answer has come from the real machine.
    pub(super) was_read: bool,
    /// What the call in progress has relied on.
    pub(super) assumed: BTreeSet<&'static str>,
    statuses: FxHashMap<PathBuf, Found<statx>>,
    contents: FxHashMap<PathBuf, Found<Rc<[u8]>>>,
    listings: FxHashMap<PathBuf, Found<Vec<OsString>>>,
    permissions: FxHashMap<(PathBuf, c_int), Found<()>>,
    file_systems: FxHashMap<PathBuf, Found<FileSystem>>,
    user: Option<User>,
    umask: Option<u32>,
    socket_buffer: Option<SocketBuffer>,
}

/// The words of a `struct statfs`.
#[derive(Clone, Copy)]
pub struct FileSystem(pub [u64; size_of::<statfs>() / 8]);

impl FileSystem {
    pub fn is_proc(self) -> bool {
        self.0[0] as c_long == PROC_SUPER_MAGIC
    }

    /// Whether the kernel makes its files up. Such a file system has no blocks.
    pub fn is_virtual(self) -> bool {
        self.0[2] == 0 && !self.is_ordinary()
    }

    /// Whether it is known to have the semantics that are modelled.
    pub fn is_ordinary(self) -> bool {
        const RAMFS: c_long = 0x8584_58f6;
        [EXT4_SUPER_MAGIC, TMPFS_MAGIC, XFS_SUPER_MAGIC, RAMFS].contains(&(self.0[0] as c_long))
    }

    pub fn has_flag(self, flag: c_ulong) -> bool {
        self.0[10] & flag != 0
    }
}

fn number(error: io::Error) -> c_int {
    error.raw_os_error().unwrap_or(EIO)
}

/// Makes a call that takes a path, and gives -1 if it fails.
fn with_path(path: &Path, call: impl FnOnce(*const c_char) -> c_long) -> Found<()> {
    let path = CString::new(path.as_os_str().as_bytes()).map_err(|_| EINVAL)?;
    if call(path.as_ptr()) < 0 { Err(number(io::Error::last_os_error())) } else { Ok(()) }
}

/// The model has allowed the access, so the real error says nothing of what the test would get.
fn needed<T>(found: Found<T>, path: &Path) -> Reply<T> {
    found.or_else(|error| {
        unsupported(format!("reading {}: {}", path.display(), io::Error::from_raw_os_error(error)))
    })
}

impl Disk {
    pub(super) fn rely_on(&mut self, assumption: &'static str) {
        self.assumed.insert(assumption);
    }

    pub(super) fn rely_on_files(&mut self) {
        self.was_read = true;
        self.rely_on(FILES);
    }

    /// Nothing if there is no such file. A link is not followed.
    pub(super) fn status(&mut self, path: &Path) -> Reply<Option<statx>> {
        self.rely_on_files();
        // SAFETY: all zeros is a valid `statx`, which is what the kernel fills in.
        let found = *self.statuses.entry(path.to_owned()).or_insert_with(|| unsafe {
            let mut status: statx = mem::zeroed();
            let mask = STATX_BASIC_STATS | STATX_BTIME | STATX_MNT_ID;
            let (flags, to) = (AT_SYMLINK_NOFOLLOW, &raw mut status);
            with_path(path, |path| syscall(SYS_statx, AT_FDCWD, path, flags, mask, to))?;
            Ok(status)
        });
        if matches!(found, Err(ENOENT)) { Ok(None) } else { needed(found, path).map(Some) }
    }

    pub(super) fn link_target(&mut self, path: &Path) -> Reply<Rc<[u8]>> {
        self.rely_on_files();
        needed(fs::read_link(path).map_err(number), path).map(|it| it.as_os_str().as_bytes().into())
    }

    pub(super) fn contents(&mut self, path: &Path) -> Reply<Rc<[u8]>> {
        self.rely_on_files();
        let read = || {
            use std::os::unix::fs::OpenOptionsExt;
            // Some of the kernel's own files would wait for ever.
            let file = fs::File::options().read(true).custom_flags(O_NONBLOCK).open(path)?;
            let mut bytes = Vec::new();
            file.take(MAX_FILE + 1).read_to_end(&mut bytes)?;
            Ok(bytes.into())
        };
        let found = self.contents.entry(path.to_owned()).or_insert_with(|| read().map_err(number));
        match needed(found.clone(), path)? {
            bytes if bytes.len() as u64 > MAX_FILE => unsupported("a file of more than 256 MiB"),
            bytes => Ok(bytes),
        }
    }

    pub(super) fn file_system(&mut self, path: &Path) -> Reply<FileSystem> {
        self.rely_on_files();
        let found = *self.file_systems.entry(path.to_owned()).or_insert_with(|| {
            let mut found = FileSystem(Default::default());
            // SAFETY: the words are as large as the structure.
            with_path(path, |path| unsafe { syscall(SYS_statfs, path, found.0.as_mut_ptr()) })?;
            Ok(found)
        });
        needed(found, path)
    }

    /// Whether the folder has a default access control list, which takes the place of the umask.
    pub(super) fn has_default_acl(&mut self, path: &Path) -> bool {
        self.rely_on_files();
        let (name, nowhere) = (c"system.posix_acl_default".as_ptr(), std::ptr::null_mut());
        // SAFETY: with no room, the call only gives a length.
        with_path(path, |path| unsafe { getxattr(path, name, nowhere, 0) } as c_long).is_ok()
    }

    pub(super) fn names(&mut self, path: &Path) -> Reply<Vec<OsString>> {
        self.rely_on_files();
        let list = || -> io::Result<_> {
            fs::read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect()
        };
        let found = self.listings.entry(path.to_owned()).or_insert_with(|| list().map_err(number));
        needed(found.clone(), path)
    }

    /// Whether this process may use the file in the ways that `wanted` names, as for `access`.
    pub(super) fn permits(&mut self, path: &Path, wanted: c_int) -> Reply<bool> {
        self.rely_on_files();
        let found = *self.permissions.entry((path.to_owned(), wanted)).or_insert_with(|| {
            // SAFETY: the path is a C string.
            with_path(path, |path| unsafe { faccessat(AT_FDCWD, path, wanted, AT_EACCESS) }.into())
        });
        if found == Err(EACCES) { Ok(false) } else { needed(found, path).map(|()| true) }
    }

    pub(super) fn working_folder(&mut self) -> Option<PathBuf> {
        self.was_read = true;
        std::env::current_dir().ok()
    }

    pub(super) fn user(&mut self) -> &User {
        self.was_read = true;
        self.user.get_or_insert_with(User::current)
    }

    /// The `umask` call cannot read it without changing it, which other threads would see.
    pub(super) fn umask(&mut self) -> Reply<u32> {
        self.was_read = true;
        self.umask = self.umask.or_else(|| {
            let status = fs::read("/proc/self/status").ok()?;
            let status = String::from_utf8_lossy(&status);
            let digits = status.lines().find_map(|line| line.strip_prefix("Umask:"))?;
            u32::from_str_radix(digits.trim(), 8).ok()
        });
        self.umask.map_or_else(|| unsupported("the umask, where /proc does not show it"), Ok)
    }

    pub(super) fn socket_buffer(&mut self) -> Reply<&mut SocketBuffer> {
        self.was_read = true;
        match &mut self.socket_buffer {
            Some(known) => Ok(known),
            unknown => Ok(unknown.insert(SocketBuffer::measure()?)),
        }
    }
}
