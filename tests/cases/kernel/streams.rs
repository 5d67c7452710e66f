//! Steps on pipes, sockets and counters, none of which blocks, and on what waits for them.

use super::contents::{EVERY_CLASS, close, control, duplicate, read, with_offsets, write};
use super::sequence::Class::{self, *};
use super::sequence::{Kind, LONGEST, Sequence};
use libc::*;

const STREAMS: &[Class] = &[Reader, Writer, Socket, Counter];

pub const KINDS: &[Kind] = &[
    ("pipe", 2, |s| {
        let (mut ends, flags) = ([0; 2], O_NONBLOCK | s.flags(2, &[O_CLOEXEC]));
        let result = s.call(SYS_pipe2, &[&&raw mut ends, &flags]);
        adopt_pair(s, ends, [Reader, Writer]);
        result
    }),
    ("socketpair", 2, |s| {
        let (mut ends, kind) = ([0; 2], SOCK_STREAM | SOCK_NONBLOCK | s.flags(2, &[SOCK_CLOEXEC]));
        let result = s.call(SYS_socketpair, &[&AF_UNIX, &kind, &0, &&raw mut ends]);
        adopt_pair(s, ends, [Socket; 2]);
        result
    }),
    ("eventfd", 1, |s| {
        let (count, flags) = (s.random.i32(0..3), s.flags(2, &[EFD_SEMAPHORE, EFD_CLOEXEC]));
        let fd = s.call(SYS_eventfd2, &[&count, &(flags | EFD_NONBLOCK)]);
        s.assign(fd, Some(Counter))
    }),
    ("read a stream", 10, |s| read(s, &[Reader, Socket, Counter])),
    ("write a stream", 10, |s| write(s, &[Writer, Socket])),
    ("add to a counter", 2, |s| {
        let (fd, mut added) = (s.strictly(&[Counter]), s.pick(&[0, 1, 1, 2, -1, -2, -3i64]));
        s.note(added);
        s.call(SYS_write, &[&fd, &&raw mut added, &8])
    }),
    ("fill a stream", 2, fill),
    ("recv", 2, |s| {
        let (fd, to, len) = (s.descriptor(&[Socket]), s.buffer, s.length());
        let flags = s.flags(2, &[MSG_PEEK, MSG_DONTWAIT]);
        let len = s.call(SYS_recvfrom, &[&fd, &to, &len, &flags]);
        s.note_buffer(len)
    }),
    ("send", 2, |s| {
        let (fd, from, len) = (s.descriptor(&[Socket]), s.pattern(), s.length());
        let flags = s.flags(2, &[MSG_NOSIGNAL, MSG_DONTWAIT]);
        s.call(SYS_sendto, &[&fd, &from, &len, &flags])
    }),
    ("shutdown", 1, |s| {
        let (fd, which) = (s.descriptor(&[Socket]), s.random.i32(0..4));
        s.call(SYS_shutdown, &[&fd, &which])
    }),
    ("splice", 3, |s| {
        let (from, to) = (s.strictly(&[Reader]), s.strictly(&[Writer, Writer, File]));
        let (len, flags) = (s.length(), SPLICE_F_NONBLOCK);
        with_offsets(s, |s, [_, at]| s.call(SYS_splice, &[&from, &0, &to, &at, &len, &flags]))
    }),
    ("poll", 4, |s| {
        let mut list = [(); 4].map(|()| {
            let fd = if s.one_in(20) { -1 } else { s.descriptor(EVERY_CLASS) };
            pollfd { fd: fd as c_int, events: events(s) as i16, revents: -1 }
        });
        let result = s.call(SYS_poll, &[&&raw mut list, &list.len(), &0]);
        list.iter().for_each(|it| s.note(i64::from(it.fd) * 100_000 + i64::from(it.revents)));
        result
    }),
    ("epoll_ctl", 8, |s| {
        let (epoll, fd) = (instance(s), s.descriptor(STREAMS));
        let fd = if s.class(fd) == Some(Epoll) { epoll } else { fd };
        let (add, modify) = (EPOLL_CTL_ADD, EPOLL_CTL_MOD);
        let operation = s.pick(&[add, add, add, add, add, modify, modify, EPOLL_CTL_DEL, 9]);
        let modes = s.pick(&[0, EPOLLET, EPOLLET, EPOLLET, EPOLLONESHOT, EPOLLET | EPOLLONESHOT]);
        let mut event = epoll_event { events: (events(s) | modes) as u32, u64: fd as u64 };
        s.note(event.events.into());
        s.call(SYS_epoll_ctl, &[&epoll, &operation, &fd, &&raw mut event])
    }),
    ("epoll_wait", 12, |s| {
        let (epoll, room) = (instance(s), s.pick(&[1, 2, 8, 8, 8]));
        wait(s, epoll, room)
    }),
    ("follow the edges of one stream", 2, follow_edges),
    ("close a stream", 2, close),
    ("duplicate a stream", 1, duplicate),
    ("control a stream", 2, control),
];

fn adopt_pair(s: &mut Sequence, ends: [c_int; 2], classes: [Class; 2]) {
    for (fd, class) in ends.into_iter().zip(classes) {
        s.note(fd.into());
        s.assign(fd.into(), Some(class));
    }
}

fn events(s: &mut Sequence) -> c_int {
    s.pick(&[EPOLLIN, EPOLLOUT, EPOLLIN | EPOLLOUT, EPOLLIN | EPOLLOUT, 0])
        | s.flags(5, &[EPOLLRDHUP, EPOLLPRI, EPOLLRDNORM, EPOLLWRNORM, EPOLLWRBAND])
}

/// An `epoll` descriptor, which is new if there is none and now and then besides.
fn instance(s: &mut Sequence) -> i64 {
    let fd = s.descriptor(&[Epoll]);
    if s.class(fd).is_some() && !s.one_in(40) {
        return fd;
    }
    let fd = s.call(SYS_epoll_create1, &[&0]);
    s.assign(fd, Some(Epoll))
}

fn wait(s: &mut Sequence, epoll: i64, room: c_int) -> i64 {
    let mut list = [epoll_event { events: 0, u64: 0 }; 8];
    let count = s.call(SYS_epoll_wait, &[&epoll, &&raw mut list, &room, &0]);
    for event in &list[..count.max(0) as usize] {
        s.note(event.u64 as i64 * 100_000 + i64::from(event.events));
    }
    count
}

/// Takes the edges of a new pipe or pair of sockets after every call, so that none hides another.
fn follow_edges(s: &mut Sequence) -> i64 {
    let mut ends = [0; 2];
    match s.one_in(2) {
        true => s.call(SYS_pipe2, &[&&raw mut ends, &O_NONBLOCK]),
        false => {
            s.call(SYS_socketpair, &[&AF_UNIX, &(SOCK_STREAM | O_NONBLOCK), &0, &&raw mut ends])
        }
    };
    let epoll = s.call(SYS_epoll_create1, &[&0]);
    for fd in ends {
        let events = (EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET) as u32;
        let mut event = epoll_event { events, u64: fd as u64 };
        s.call(SYS_epoll_ctl, &[&epoll, &EPOLL_CTL_ADD, &fd, &&raw mut event]);
    }
    for _ in 0..8 {
        let len = if s.one_in(4) { LONGEST } else { s.length() };
        let (to, from) = (s.buffer, s.pattern());
        let result = match s.one_in(2) {
            true => s.call(SYS_read, &[&ends[0], &to, &len]),
            false => s.call(SYS_write, &[&ends[1], &from, &len]),
        };
        s.note(result);
        wait(s, epoll, 8);
    }
    s.random.shuffle(&mut ends);
    for fd in ends {
        s.call(SYS_close, &[&fd]);
        wait(s, epoll, 8);
    }
    s.call(SYS_close, &[&epoll])
}

/// Writes pieces of one size until it is refused, and counts the bytes.
fn fill(s: &mut Sequence) -> i64 {
    let (fd, from, len) = (s.strictly(&[Writer, Socket]), s.pattern(), s.length());
    let (log, mut total) = (s.log.take(), 0);
    for _ in 0..300 {
        match s.call(SYS_write, &[&fd, &from, &len]) {
            written @ 1.. => total += written,
            _ => break,
        }
    }
    s.log = log;
    s.note(fd);
    s.note(len as i64);
    s.note(total);
    if total > 0 { total } else { -1 }
}

/// If `fd` writes to a pipe, empties every pipe that can be read, and notes what it held.
pub fn drain_all(s: &mut Sequence, fd: i64) {
    if s.class(fd) == Some(Writer) {
        for reader in (0..100).filter(|&fd| s.class(fd) == Some(Reader)).collect::<Vec<_>>() {
            let to = s.buffer;
            let len = s.call(SYS_read, &[&reader, &to, &LONGEST]);
            s.note_buffer(len);
        }
    }
}
