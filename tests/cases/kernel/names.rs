//! Steps that take the name of a file.

use super::sequence::{Class, Kind, Path, Sequence};
use libc::*;
use std::mem::zeroed;

pub const KINDS: &[Kind] = &[
    ("open", 8, open),
    ("open a folder", 2, |s| {
        let ((at, path), flags) = (s.place(), O_DIRECTORY | s.flags(4, &[O_PATH, O_NOFOLLOW]));
        let fd = s.call(SYS_openat, &[&at, &path, &flags]);
        s.assign(fd, Some(Class::Folder))
    }),
    ("open an unnamed file", 1, |s| {
        let ((at, path), flags) = (s.place(), O_TMPFILE | s.pick(&[O_RDWR, O_WRONLY, O_RDONLY]));
        let fd = s.call(SYS_openat, &[&at, &path, &flags, &0o640]);
        s.assign(fd, Some(Class::File))
    }),
    ("mkdir", 4, |s| {
        let ((at, path), mode) = (s.place(), mode(s));
        s.call(SYS_mkdirat, &[&at, &path, &mode])
    }),
    ("symlink", 4, |s| {
        let (target, (at, path)) = (s.path(true), s.place());
        s.call(SYS_symlinkat, &[&target, &at, &path])
    }),
    ("link", 3, |s| {
        let ((a, from), (b, to), flags) = (s.place(), s.place(), s.flags(2, &[AT_SYMLINK_FOLLOW]));
        s.call(SYS_linkat, &[&a, &from, &b, &to, &flags])
    }),
    ("rename", 6, |s| {
        let ((a, from), (b, to)) = (s.place(), s.place());
        let flags = s.flags(4, &[RENAME_NOREPLACE as c_int]);
        s.call(SYS_renameat2, &[&a, &from, &b, &to, &flags])
    }),
    ("unlink", 2, |s| {
        let (at, path) = s.place();
        s.call(SYS_unlinkat, &[&at, &path, &0])
    }),
    ("rmdir", 3, |s| {
        let (at, path) = s.place();
        s.call(SYS_unlinkat, &[&at, &path, &AT_REMOVEDIR])
    }),
    ("readlink", 2, |s| {
        let ((at, path), room, to) = (s.place(), s.pick(&[0, 2, 500, 500]), s.buffer);
        let len = s.call(SYS_readlinkat, &[&at, &path, &to, &room]);
        s.note_buffer(len)
    }),
    ("stat", 5, |s| {
        let ((at, path), flags) = (s.place(), s.flags(2, &[AT_SYMLINK_NOFOLLOW]));
        status(s, at, &path, flags).0
    }),
    ("statx", 2, extended_status),
    ("compare two files", 2, |s| {
        let [(first, a), (second, b)] = [s.place(), s.place()].map(|it| status(s, it.0, &it.1, 0));
        s.note(((a.st_dev, a.st_ino) == (b.st_dev, b.st_ino)).into());
        first.min(second)
    }),
    ("access", 2, |s| {
        let ((at, path), wanted) = (s.place(), s.random.i32(0..9));
        let flags = s.flags(3, &[AT_SYMLINK_NOFOLLOW, AT_EACCESS]);
        s.call(SYS_faccessat2, &[&at, &path, &wanted, &flags])
    }),
    ("chmod", 3, |s| {
        let ((at, path), mode) = (s.place(), mode(s));
        s.call(SYS_fchmodat, &[&at, &path, &mode])
    }),
    ("utimensat", 3, |s| {
        let ((at, path), flags) = (s.place(), s.flags(3, &[AT_SYMLINK_NOFOLLOW]));
        let mut times = times(s);
        s.call(SYS_utimensat, &[&at, &path, &&raw mut times, &flags])
    }),
    ("truncate", 1, |s| {
        let (path, len) = (s.path(false), s.length() as i64 - 1);
        s.call(SYS_truncate, &[&path, &len])
    }),
    ("umask", 1, |s| {
        let mask = s.pick(&[0, 0o022, 0o077, 0o027, 0o222]);
        s.call(SYS_umask, &[&mask])
    }),
    ("chdir", 1, change_folder),
    ("list", 2, list),
];

pub fn mode(s: &mut Sequence) -> c_int {
    s.pick(&[0o777, 0o777, 0o755, 0o700, 0o666, 0o600, 0o500, 0o400, 0o300, 0o070, 0, 0o1777])
}

/// Two `timespec`s, from long before any file was made.
pub fn times(s: &mut Sequence) -> [[i64; 2]; 2] {
    let parts = [0, 7, 7, 999_999_999, UTIME_NOW, UTIME_NOW, UTIME_OMIT, 1_000_000_000];
    [(); 2].map(|()| [s.random.i64(1..1000), s.pick(&parts)])
}

fn open(s: &mut Sequence) -> i64 {
    let ((at, path), mode) = (s.place(), mode(s));
    let flags = s.pick(&[O_RDONLY, O_WRONLY, O_RDWR, O_RDWR])
        | s.pick(&[0, 0, O_CREAT, O_CREAT, O_CREAT, O_CREAT | O_EXCL, O_EXCL, O_DIRECTORY])
        | s.flags(6, &[O_TRUNC, O_APPEND, O_NOFOLLOW, O_CLOEXEC, O_NONBLOCK])
        | s.flags(20, &[O_PATH, O_SYNC, O_DSYNC, O_NOCTTY]);
    let fd = s.call(SYS_openat, &[&at, &path, &flags, &mode]);
    adopt(s, fd)
}

/// Records a descriptor that was opened by name.
pub fn adopt(s: &mut Sequence, fd: i64) -> i64 {
    if fd < 0 {
        return fd;
    }
    let is_folder = descriptor_status(s, fd).1.st_mode & S_IFMT == S_IFDIR;
    s.assign(fd, Some(if is_folder { Class::Folder } else { Class::File }))
}

pub fn descriptor_status(s: &mut Sequence, fd: i64) -> (i64, stat) {
    status(s, fd, &Path(vec![0]), AT_EMPTY_PATH)
}

/// Notes what no assumption covers. A time counts only while it is one that a step has set.
fn note_status(s: &mut Sequence, mode: u32, owner: [u32; 2], links: u64, len: i64, time: [i64; 2]) {
    [mode, owner[0], owner[1]].into_iter().for_each(|number| s.note(number.into()));
    if mode & S_IFMT != S_IFDIR {
        s.note(len);
    }
    s.note(links as i64);
    s.note(if (1..1000).contains(&time[0]) { time[0] << 32 | time[1] } else { 0 });
}

fn status(s: &mut Sequence, at: i64, path: &Path, flags: c_int) -> (i64, stat) {
    // SAFETY: all zeros is a valid `stat`.
    let mut it: stat = unsafe { zeroed() };
    let result = s.call(SYS_newfstatat, &[&at, path, &&raw mut it, &flags]);
    let (owner, time) = ([it.st_uid, it.st_gid], [it.st_mtime, it.st_mtime_nsec]);
    note_status(s, it.st_mode, owner, it.st_nlink, it.st_size, time);
    (result, it)
}

fn extended_status(s: &mut Sequence) -> i64 {
    let ((at, path), flags) = (s.place(), s.flags(2, &[AT_SYMLINK_NOFOLLOW]));
    // SAFETY: all zeros is a valid `statx`.
    let mut it: statx = unsafe { zeroed() };
    let result = s.call(SYS_statx, &[&at, &path, &flags, &STATX_BASIC_STATS, &&raw mut it]);
    let (owner, time) =
        ([it.stx_uid, it.stx_gid], [it.stx_mtime.tv_sec, it.stx_mtime.tv_nsec.into()]);
    note_status(s, it.stx_mode.into(), owner, it.stx_nlink.into(), it.stx_size as i64, time);
    result
}

/// The two runs start in different folders, so it notes how the working folder's path has grown.
fn change_folder(s: &mut Sequence) -> i64 {
    let (to, fd, path) = (s.buffer, s.descriptor(&[Class::Folder]), s.path(false));
    let before = s.call(SYS_getcwd, &[&to, &4096]);
    let result = if s.one_in(2) { s.call(SYS_fchdir, &[&fd]) } else { s.call(SYS_chdir, &[&path]) };
    let after = s.call(SYS_getcwd, &[&to, &4096]);
    s.note(if before.min(after) < 0 { before.min(0) * 100 + after.min(0) } else { after - before });
    result
}

/// Notes the names and types, in a way that their order does not change.
fn list(s: &mut Sequence) -> i64 {
    let (fd, room, to) = (s.descriptor(&[Class::Folder]), s.pick(&[300, 4096]), s.buffer);
    let mut sum = 0i64;
    loop {
        let len = s.call(SYS_getdents64, &[&fd, &to, &room]);
        if len <= 0 {
            s.note(sum);
            s.call(SYS_lseek, &[&fd, &0, &SEEK_SET]);
            return len;
        }
        let mut rest = s.bytes(len);
        while !rest.is_empty() {
            let (entry, after) = rest.split_at(u16::from_le_bytes([rest[16], rest[17]]).into());
            let kind_and_name = entry[18..].iter().take_while(|&&byte| byte != 0);
            let hash = kind_and_name.fold(1i64, |hash, &it| hash.wrapping_mul(257) ^ i64::from(it));
            sum = sum.wrapping_add(hash.wrapping_mul(hash));
            rest = after;
        }
    }
}
