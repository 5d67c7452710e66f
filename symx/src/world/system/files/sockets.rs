//! Pairs of connected stream sockets, which lead nowhere outside. Each is a pipe in either direction.

use super::descriptors::announce_pair;
use super::transfer::{SOCKET_CAPACITY, changed};
use super::{Files, Handler, Target, parts};
use crate::world::system::{Reply, Request, errno, unsupported};
use libc::*;

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_socketpair => pair,
        SYS_shutdown => shut_down,
        _ => return None,
    })
}

fn pair(request: &mut Request) -> Reply {
    let (domain, kind) = (request.int(0)?, request.int(1)?);
    let flags = kind & (SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (domain, kind & !flags) != (AF_UNIX, SOCK_STREAM) {
        return unsupported("a socket");
    }
    announce_pair(request, 3)?;
    let files = parts(request).0;
    let first = files.pipes.len();
    files.pipes.resize(first + 2, Default::default());
    for (incoming, outgoing) in [(first, first + 1), (first + 1, first)] {
        files.install(Target::Socket { incoming, outgoing }, flags | O_RDWR)?;
    }
    Ok(0)
}

fn shut_down(request: &mut Request) -> Reply {
    let (fd, which) = (request.int(0)?, request.int(1)?);
    let files = parts(request).0;
    let Target::Socket { incoming, outgoing } = files.get(fd)?.target else {
        return errno(ENOTSOCK);
    };
    match which {
        SHUT_RD => files.shut.extend([incoming]),
        SHUT_WR => files.shut.extend([outgoing]),
        SHUT_RDWR => files.shut.extend([incoming, outgoing]),
        _ => return errno(EINVAL),
    }
    changed(request);
    Ok(0)
}

impl Files {
    /// Whether the other socket was closed with bytes unread, and this one has nothing left to read.
    pub(super) fn is_reset(&self, incoming: usize, outgoing: usize) -> bool {
        self.pipes[incoming].is_empty()
            && !self.pipes[outgoing].is_empty()
            && self.open.values().all(|open| open.pipe(O_RDONLY) != Some(outgoing))
    }

    /// The `epoll` events that hold for a socket.
    pub(super) fn socket_events(&self, incoming: usize, outgoing: usize) -> c_int {
        let [is_over, is_refused] = [(incoming, O_WRONLY), (outgoing, O_RDONLY)]
            .map(|(pipe, mode)| !self.has_end(pipe, mode));
        let events = [
            (!self.pipes[incoming].is_empty(), EPOLLIN),
            (is_over, EPOLLIN | EPOLLRDHUP),
            (is_over && is_refused, EPOLLHUP),
            (is_refused || self.pipes[outgoing].len() <= SOCKET_CAPACITY / 4, EPOLLOUT),
        ];
        events.into_iter().filter(|event| event.0).fold(0, |all, event| all | event.1)
    }
}
