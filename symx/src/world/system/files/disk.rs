//! The real file system, which is only ever read. Each answer is kept, so all paths agree.

use rustc_hash::FxHashMap;
use std::ffi::{CString, OsString};
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Larger files are not read.
pub const MAX_FILE: u64 = 1 << 28;

/// An error number.
type Found<T> = Result<T, libc::c_int>;

#[derive(Default)]
pub struct Disk {
    metadata: FxHashMap<PathBuf, Found<fs::Metadata>>,
    contents: FxHashMap<PathBuf, Found<Rc<[u8]>>>,
    listings: FxHashMap<PathBuf, Found<Vec<OsString>>>,
    file_systems: FxHashMap<PathBuf, Option<FileSystem>>,
}

/// The words of a `struct statfs`.
type FileSystem = [u64; size_of::<libc::statfs>() / 8];

pub fn number(error: std::io::Error) -> libc::c_int {
    error.raw_os_error().unwrap_or(libc::EIO)
}

impl Disk {
    pub(super) fn metadata(&mut self, path: &Path) -> Found<fs::Metadata> {
        let found = self.metadata.entry(path.to_owned());
        found.or_insert_with(|| fs::symlink_metadata(path).map_err(number)).clone()
    }

    /// At most one byte more than [`MAX_FILE`].
    pub(super) fn contents(&mut self, path: &Path) -> Found<Rc<[u8]>> {
        let read = || {
            let mut bytes = Vec::new();
            fs::File::open(path)?.take(MAX_FILE + 1).read_to_end(&mut bytes)?;
            Ok(bytes.into())
        };
        self.contents.entry(path.to_owned()).or_insert_with(|| read().map_err(number)).clone()
    }

    pub(super) fn file_system(&mut self, path: &Path) -> Option<FileSystem> {
        *self.file_systems.entry(path.to_owned()).or_insert_with(|| {
            let (path, mut words) =
                (CString::new(path.as_os_str().as_bytes()).ok()?, FileSystem::default());
            // SAFETY: the path is a C string, and the words are as large as the structure.
            (unsafe { libc::statfs(path.as_ptr(), words.as_mut_ptr().cast()) } == 0)
                .then_some(words)
        })
    }

    pub(super) fn names(&mut self, path: &Path) -> Found<Vec<OsString>> {
        let list = || fs::read_dir(path)?.map(|entry| Ok(entry?.file_name())).collect();
        let list = || -> std::io::Result<_> { list() };
        self.listings.entry(path.to_owned()).or_insert_with(|| list().map_err(number)).clone()
    }
}

/// Whether this process may use the file in the ways that `mode` names, as for `access`.
pub fn permits(path: &Path, mode: libc::c_int) -> Found<()> {
    let path = CString::new(path.as_os_str().as_bytes()).map_err(|_| libc::EINVAL)?;
    // SAFETY: the path is a C string.
    match unsafe { libc::access(path.as_ptr(), mode) } {
        0 => Ok(()),
        _ => Err(number(std::io::Error::last_os_error())),
    }
}
