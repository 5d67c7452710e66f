//! Steps on open files.

use super::names::{adopt, descriptor_status, mode, times};
use super::sequence::Class::{self, *};
use super::sequence::{Kind, LONGEST, Path, Sequence};
use libc::*;
use std::ptr::null_mut;

pub const EVERY_CLASS: &[Class] = &[File, Folder, Reader, Writer, Socket, Counter, Epoll];

pub const KINDS: &[Kind] = &[
    ("open a plain name", 5, |s| {
        let path = Path(vec![s.pick(b"bbefg"), 0]);
        let flags = s.pick(&[O_RDWR, O_RDWR, O_RDWR, O_RDONLY, O_WRONLY, O_RDWR | O_APPEND]);
        let fd = s.call(SYS_open, &[&path, &(flags | O_CREAT), &0o644]);
        adopt(s, fd)
    }),
    ("read a file", 4, |s| read(s, &[File])),
    ("write a file", 4, |s| write(s, &[File])),
    ("pread", 2, |s| {
        let (fd, to, len, offset) = (s.descriptor(&[File]), s.buffer, s.length(), offset(s));
        let len = s.call(SYS_pread64, &[&fd, &to, &len, &offset]);
        s.note_buffer(len)
    }),
    ("pwrite", 2, |s| {
        let (fd, from, len, offset) = (s.descriptor(&[File]), s.pattern(), s.length(), offset(s));
        s.call(SYS_pwrite64, &[&fd, &from, &len, &offset])
    }),
    ("lseek", 3, |s| {
        let fd = s.strictly(&[File, File, Reader, Socket, Counter, Epoll]);
        let (distance, from) = (offset(s) * s.pick(&[1, 1, -1, 0]), s.pick(&[0, 0, 1, 1, 2, 2, 9]));
        s.call(SYS_lseek, &[&fd, &distance, &from])
    }),
    ("ftruncate", 1, |s| {
        let (fd, len) = (s.descriptor(&[File]), offset(s));
        s.call(SYS_ftruncate, &[&fd, &len])
    }),
    ("fallocate", 1, |s| {
        let fd = s.strictly(&[File, Folder, Writer, Socket]);
        let (mode, start, len) = (s.flags(3, &[FALLOC_FL_KEEP_SIZE]), offset(s), offset(s));
        s.call(SYS_fallocate, &[&fd, &mode, &start, &len])
    }),
    ("fstat", 3, |s| {
        let fd = s.strictly(&[File, Folder, Reader, Writer, Socket]);
        descriptor_status(s, fd).0
    }),
    ("fchmod", 1, |s| {
        let (fd, mode) = (s.strictly(&[File, Folder]), mode(s));
        s.call(SYS_fchmod, &[&fd, &mode])
    }),
    ("fchown", 1, |s| {
        let fd = s.strictly(&[File]);
        let owner = descriptor_status(s, fd).1.st_uid as c_int;
        let owner = s.pick(&[owner, -1]);
        s.call(SYS_fchown, &[&fd, &owner, &-1])
    }),
    ("futimens", 1, |s| {
        let (fd, mut times) = (s.strictly(&[File, Folder]), times(s));
        s.call(SYS_utimensat, &[&fd, &0, &&raw mut times, &0])
    }),
    ("flock", 3, |s| {
        let (fd, kind) = (s.strictly(&[File, Folder]), s.pick(&[LOCK_SH, LOCK_EX, LOCK_UN, 3]));
        s.call(SYS_flock, &[&fd, &(kind | LOCK_NB)])
    }),
    ("fdatasync", 1, |s| {
        // A real disk is slow, so few of these get as far as one.
        let fd = if s.one_in(4) { s.strictly(&[File]) } else { s.strictly(&EVERY_CLASS[2..]) };
        s.call(SYS_fdatasync, &[&fd])
    }),
    ("fadvise", 1, |s| {
        let (fd, len, advice) = (s.descriptor(EVERY_CLASS), offset(s), s.pick(&[0, 1, 2, 5, 6]));
        s.call(SYS_fadvise64, &[&fd, &0, &len, &advice])
    }),
    ("copy_file_range", 2, |s| {
        let (from, to, len) = (s.descriptor(&[File]), s.descriptor(&[File]), s.length());
        with_offsets(s, |s, [a, b]| s.call(SYS_copy_file_range, &[&from, &a, &to, &b, &len, &0]))
    }),
    ("send from a file", 2, |s| {
        let (from, to, len) = (s.strictly(&[File]), s.strictly(&[File, Writer]), s.length());
        let (splices, flags) = (s.one_in(3), SPLICE_F_NONBLOCK);
        let result = with_offsets(s, |s, [at, _]| match splices {
            _ if from == to => s.call(SYS_sendfile, &[&to, &from, &at, &0]),
            true => s.call(SYS_splice, &[&from, &at, &to, &0, &len, &flags]),
            false => s.call(SYS_sendfile, &[&to, &from, &at, &len]),
        });
        // Changing a file while a pipe holds its pages is unsupported.
        super::streams::drain_all(s, to);
        result
    }),
    ("mmap", 2, map),
    ("use a device", 1, device),
    ("close a file", 2, close),
    ("duplicate a file", 2, duplicate),
    ("control a file", 2, control),
];

fn offset(s: &mut Sequence) -> i64 {
    if s.one_in(20) { -1 } else { s.length() as i64 % 10_000 }
}

/// Gives `call` two pointers to offsets, which may be null, and notes where they end up.
pub fn with_offsets(s: &mut Sequence, call: impl Fn(&mut Sequence, [*mut i64; 2]) -> i64) -> i64 {
    let mut offsets = [offset(s).abs(), offset(s).abs()];
    let pointers =
        offsets.each_mut().map(|it| if s.one_in(3) { it as *mut i64 } else { null_mut() });
    let result = call(s, pointers);
    offsets.into_iter().for_each(|offset| s.note(offset));
    result
}

/// One buffer, or for the `vector` form of the call the same bytes in two.
fn transfer(s: &mut Sequence, fd: i64, start: *mut u8, [plain, vector]: [c_long; 2]) -> i64 {
    let is_counter = s.class(fd) == Some(Counter);
    let len = if is_counter { s.pick(&[0, 7, 8, 8]) } else { s.length().min(LONGEST) };
    if is_counter || !s.one_in(4) {
        return s.call(plain, &[&fd, &start, &len]);
    }
    let first = s.random.usize(..=len);
    s.note(len as i64);
    let mut parts = [start as usize, first, start as usize + first, len - first];
    s.call(vector, &[&fd, &&raw mut parts, &2])
}

pub fn read(s: &mut Sequence, classes: &[Class]) -> i64 {
    let (fd, to) = (s.descriptor(classes), s.buffer);
    let len = transfer(s, fd, to, [SYS_read, SYS_readv]);
    s.note_buffer(len)
}

pub fn write(s: &mut Sequence, classes: &[Class]) -> i64 {
    let (fd, from) = (s.descriptor(classes), s.pattern());
    transfer(s, fd, from, [SYS_write, SYS_writev])
}

pub fn close(s: &mut Sequence) -> i64 {
    let fd = s.descriptor(EVERY_CLASS);
    s.assign(fd, None);
    s.call(SYS_close, &[&fd])
}

pub fn duplicate(s: &mut Sequence) -> i64 {
    let (fd, other) = (s.descriptor(EVERY_CLASS), s.any_descriptor());
    let (flags, command) = (s.pick(&[0, O_CLOEXEC, 1]), s.pick(&[F_DUPFD, F_DUPFD_CLOEXEC]));
    let copy = match s.random.u8(..4) {
        0 => s.call(SYS_dup, &[&fd]),
        1 => s.call(SYS_dup2, &[&fd, &other]),
        2 => s.call(SYS_dup3, &[&fd, &other, &flags]),
        _ => s.call(SYS_fcntl, &[&fd, &command, &other]),
    };
    s.assign(copy, s.class(fd))
}

/// Changes a descriptor's flags or asks about it, and notes the flags afterwards.
pub fn control(s: &mut Sequence) -> i64 {
    let (fd, mut number, to) = (s.descriptor(EVERY_CLASS), 1, s.buffer);
    let (flags, closes) = (s.flags(3, &[O_APPEND, O_RDWR, O_TRUNC]), s.random.i32(0..4));
    let result = match (s.random.u8(..8), s.class(fd)) {
        (0, _) => s.call(SYS_fcntl, &[&fd, &F_SETFL, &(flags | O_NONBLOCK)]),
        (1, _) => s.call(SYS_fcntl, &[&fd, &F_SETFD, &closes]),
        (2, _) => s.call(SYS_fcntl, &[&fd, &F_GETPIPE_SZ]),
        (3, _) => s.call(SYS_ioctl, &[&fd, &([FIOCLEX, FIONCLEX][closes as usize % 2] as i64)]),
        (4, _) => s.call(SYS_ioctl, &[&fd, &(FIONBIO as i64), &&raw mut number]),
        (_, Some(Epoll)) => 0,
        (5, _) | (_, Some(Folder | Counter)) => s.call(SYS_ioctl, &[&fd, &(TCGETS as i64), &to]),
        _ => s.call(SYS_ioctl, &[&fd, &(FIONREAD as i64), &&raw mut number]),
    };
    s.note(number.into());
    for command in [F_GETFL, F_GETFD] {
        let found = s.call(SYS_fcntl, &[&fd, &command]);
        s.note(found);
    }
    result
}

/// Maps a page, and notes its bytes if the file reaches into it.
fn map(s: &mut Sequence) -> i64 {
    let (fd, offset) = (s.descriptor(&[File]), s.pick(&[0, 0, 4096, 8192, 1]));
    let sharing = s.pick(&[MAP_PRIVATE, MAP_SHARED]);
    let start = s.call(SYS_mmap, &[&0, &4096, &PROT_READ, &sharing, &fd, &offset]);
    if start < 0 {
        return start;
    } else if descriptor_status(s, fd).1.st_size > offset {
        // SAFETY: the page is mapped, and the buffer is larger.
        unsafe { s.buffer.copy_from(start as *const u8, 4096) };
        s.note_buffer(4096);
    }
    s.call(SYS_munmap, &[&start, &4096])
}

/// The descriptor is closed again, so that no other step can change the real device's attributes.
fn device(s: &mut Sequence) -> i64 {
    let path = Path(s.pick(&[b"/dev/null\0", b"/dev/zero\0", b"/dev/full\0"]).to_vec());
    let (flags, to, len) = (s.pick(&[O_RDONLY, O_WRONLY, O_RDWR]), s.buffer, s.random.i32(0..9));
    let fd = s.call(SYS_open, &[&path, &flags]);
    let read = s.call(SYS_read, &[&fd, &to, &len]);
    let written = s.call(SYS_write, &[&fd, &to, &len]);
    s.note_buffer(read);
    s.note(read * 100 + written);
    let position = s.call(SYS_lseek, &[&fd, &5, &SEEK_SET]);
    let device = descriptor_status(s, fd).1.st_rdev;
    s.note(position);
    s.note(device as i64);
    s.call(SYS_close, &[&fd])
}
