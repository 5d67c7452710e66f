//! The scratch folders, and running a sequence on the kernel.

use super::sequence::{STEPS, Sequence};
use libtest_mimic::Failed;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, lchown, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io, panic};

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let scratch = Self(tempfile::tempdir()?);
        fs::set_permissions(scratch.path(), Permissions::from_mode(0o755))?;
        Ok(scratch)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for Scratch {
    /// Sequences leave folders that their owner cannot enter, and so could not remove.
    fn drop(&mut self) {
        let _ = Command::new("chmod").args(["-R", "u+rwx"]).arg(self.path()).status();
    }
}

/// A folder that every user can write to.
pub fn shared_folder(scratch: &Path, name: &str) -> io::Result<PathBuf> {
    let folder = scratch.join(name);
    fs::create_dir(&folder)?;
    fs::set_permissions(&folder, Permissions::from_mode(0o777))?;
    Ok(folder)
}

/// Makes the real files that a sequence starts with. For another user, some stay root's.
pub fn prepare(scratch: &Path, name: &str, user: Option<u32>) -> io::Result<PathBuf> {
    let root = scratch.join(name);
    for folder in ["a/a", "d"] {
        fs::create_dir_all(root.join(folder))?;
    }
    fs::write(root.join("b"), &super::sequence::PATTERN[..9000])?;
    fs::write(root.join("d/b"), "a stranger's")?;
    fs::write(root.join("d/c"), "the group's")?;
    fs::hard_link(root.join("b"), root.join("a/b"))?;
    symlink("a", root.join("a/c"))?;
    for name in ["", "a", "a/a", "a/c", "b"] {
        lchown(root.join(name), user, user)?;
    }
    lchown(root.join("d/c"), None, user)?;
    for (name, mode) in [("d", 0o1777), ("d/b", 0o604), ("d/c", 0o664), ("a/a", 0o2755)] {
        fs::set_permissions(root.join(name), Permissions::from_mode(mode))?;
    }
    Ok(root)
}

/// Saves the records of a sequence as `saved`, and beside it a log of its calls.
pub fn run(seed: u64, folder: &Path, user: Option<u32>, saved: &Path) -> Result<(), Failed> {
    let child = || {
        // SAFETY: the child uses none of the descriptors that it closes.
        unsafe {
            assert_eq!(libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0), 0);
            if let Some(user) = user {
                assert_eq!(libc::setgroups(0, std::ptr::null()), 0);
                assert_eq!((libc::setgid(user), libc::setuid(user)), (0, 0));
            }
        }
        env::set_current_dir(folder).unwrap();
        let mut sequence = Sequence::new(seed, true);
        let records: Vec<_> = (0..STEPS).flat_map(|_| sequence.step()).collect();
        // SAFETY: no memory is involved.
        unsafe { libc::umask(0o022) };
        fs::write(saved, records.into_iter().flat_map(i64::to_le_bytes).collect::<Vec<_>>())
            .unwrap();
        fs::write(saved.with_extension("log"), sequence.log.unwrap()).unwrap();
    };
    let mut status = -1;
    // SAFETY: the child only allocates, which glibc allows after `fork`, and makes system calls.
    unsafe {
        match libc::fork() {
            0 => libc::_exit(panic::catch_unwind(child).is_err().into()),
            -1 => return Err(io::Error::last_os_error().into()),
            process => libc::waitpid(process, &mut status, 0),
        };
    }
    if status == 0 { Ok(()) } else { Err(format!("seed {seed} ended with {status}").into()) }
}
