//! Pairs of connected stream sockets, which lead nowhere outside.

use super::contents::Contents;
use super::descriptors::announce_pair;
use super::epoll::{ANY, READABLE, WRITABLE};
use super::transfer::{Buffers, scatter};
use super::{Files, Handler, Key, Sleep, Target, inspect, parts, sleep, slept, view, would_block};
use crate::machine::Value;
use crate::world::assumption::ENVIRONMENT;
use crate::world::system::{Reply, Request, errno, signals, threads, unsupported};
use libc::*;
use std::collections::VecDeque;

/// Below this charge, no usual setting of the buffer's size makes a difference.
const MODEST_CHARGE: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq)]
struct Packet {
    unread: usize,
    charge: usize,
}

#[derive(Clone, Default, PartialEq)]
pub struct Socket {
    /// Until it is closed.
    peer: Option<Key>,
    /// What has been received and not yet read.
    bytes: VecDeque<Value>,
    packets: VecDeque<Packet>,
    /// For the packets that this socket has sent, and that its peer still holds.
    charged: usize,
    capacity: usize,
    stopped_receiving: bool,
    stopped_sending: bool,
    /// Whether the peer was closed with bytes unread, and no call has reported that yet.
    is_reset: bool,
}

impl Socket {
    pub fn bytes(&self) -> &VecDeque<Value> {
        let Self {
            bytes,
            peer: _,
            packets: _,
            charged: _,
            capacity: _,
            stopped_receiving: _,
            stopped_sending: _,
            is_reset: _,
        } = self;
        bytes
    }

    /// It takes more bytes for much longer than it says so.
    fn is_writable(&self) -> bool {
        4 * (self.charged + 1) <= self.capacity
    }

    pub fn events(&self) -> c_int {
        let events = [
            (!self.bytes.is_empty(), READABLE),
            (self.stopped_receiving, READABLE | EPOLLRDHUP),
            (self.stopped_receiving && self.stopped_sending, EPOLLHUP),
            (self.is_writable(), WRITABLE | EPOLLWRBAND),
            (self.is_reset, EPOLLERR),
        ];
        events.into_iter().filter(|event| event.0).fold(0, |all, event| all | event.1)
    }
}

impl Files {
    fn socket_mut(&mut self, key: Key) -> &mut Socket {
        self.sockets.get_mut(&key).expect("a socket lasts while it is open")
    }

    pub(super) fn close_socket(&mut self, key: Key) {
        let Some(Socket { peer: Some(key), bytes, .. }) = self.sockets.remove(&key) else { return };
        let peer = self.socket_mut(key);
        peer.peer = None;
        peer.charged = 0;
        peer.stopped_receiving = true;
        peer.stopped_sending = true;
        peer.is_reset = !bytes.is_empty();
        self.signal(Some(key), ANY);
    }

    /// Drops bytes that have been read, and refunds the sender for each packet that this ends.
    fn consume(&mut self, key: Key, mut len: usize) {
        let socket = self.socket_mut(key);
        socket.bytes.drain(..len);
        let mut refund = 0;
        while let Some(first) = socket.packets.front_mut() {
            if first.unread > len {
                first.unread -= len;
                break;
            }
            len -= first.unread;
            refund += first.charge;
            socket.packets.pop_front();
        }
        if let Some(key) = socket.peer.filter(|_| refund > 0) {
            let sender = self.socket_mut(key);
            sender.charged -= refund;
            if sender.is_writable() {
                self.signal(Some(key), WRITABLE | EPOLLWRBAND);
            }
        }
    }
}

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_socketpair => pair,
        SYS_shutdown => shut_down,
        _ => return None,
    })
}

fn pair(request: &mut Request) -> Reply {
    let (domain, kind, protocol) = (request.int(0)?, request.int(1)?, request.int(2)?);
    let flags = kind & (SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (domain, kind & !flags, protocol) != (AF_UNIX, SOCK_STREAM, 0) {
        return unsupported("a socket");
    }
    announce_pair(request, 3)?;
    let (files, disk) = parts(request);
    let (first, capacity) = (files.next_key(), disk.socket_buffer()?.capacity);
    for (key, peer) in [(first, first + 1), (first + 1, first)] {
        files.sockets.insert(key, Socket { peer: Some(peer), capacity, ..Socket::default() });
        files.install(Target::Socket, flags | O_RDWR)?;
    }
    Ok(0)
}

fn shut_down(request: &mut Request) -> Reply {
    let (fd, which) = (request.int(0)?, request.int(1)?);
    if inspect(request, fd)?.target != Target::Socket {
        return errno(ENOTSOCK);
    } else if !(SHUT_RD..=SHUT_RDWR).contains(&which) {
        return errno(EINVAL);
    }
    let files = parts(request).0;
    let near = files.key(fd)?;
    let (reads, writes) = (which != SHUT_WR, which != SHUT_RD);
    for (key, receiving, sending) in
        [(Some(near), reads, writes), (files.sockets[&near].peer, writes, reads)]
    {
        if let Some(socket) = key.map(|key| files.socket_mut(key)) {
            socket.stopped_receiving |= receiving;
            socket.stopped_sending |= sending;
        }
        files.signal(key, ANY);
    }
    threads::descriptors_changed(request);
    Ok(0)
}

/// `flags` are those of `recv`.
pub fn receive(request: &mut Request, fd: c_int, to: &Buffers, flags: c_int) -> Reply {
    let key = view(request).key(fd)?;
    let socket = parts(request).0.socket_mut(key);
    if socket.bytes.is_empty() {
        return match std::mem::take(&mut socket.is_reset) {
            true => errno(ECONNRESET),
            false if socket.stopped_receiving => Ok(0),
            false => would_block(request, fd, flags & MSG_DONTWAIT == 0),
        };
    }
    let bytes: Vec<_> = socket.bytes.iter().take(to.len() as usize).copied().collect();
    scatter(request, to, &Contents::of_values(&bytes))?;
    if flags & MSG_PEEK == 0 {
        parts(request).0.consume(key, bytes.len());
        threads::descriptors_changed(request);
    }
    Ok(bytes.len() as u64)
}

/// `next` is what earlier tries have left of `total` bytes, or more of it than a socket can take.
/// `flags` are those of `send`.
pub fn send(request: &mut Request, fd: c_int, next: &[Value], total: usize, flags: c_int) -> Reply {
    let (key, earlier) = (view(request).key(fd)?, slept(request));
    let before = earlier.map_or(0, |sleep| sleep.written);
    let (files, disk) = parts(request);
    let socket = files.socket_mut(key);
    let Some(peer) = socket.peer.filter(|_| !socket.stopped_sending) else {
        // A sleeper is told of a reset, and gets no signal.
        let is_reset = earlier.is_some() && std::mem::take(&mut socket.is_reset);
        if earlier.is_none() && flags & MSG_NOSIGNAL == 0 {
            signals::raise(request, SIGPIPE)?;
        }
        let error = if is_reset { ECONNRESET } else { EPIPE };
        return if before == 0 { errno(error) } else { Ok(before as u64) };
    };
    // A sleeper is only woken once the socket says that it is writable.
    let is_awake = earlier.is_none() || socket.is_writable();
    let (mut packets, mut taken) = (Vec::new(), 0);
    while is_awake && before + taken < total && socket.charged < socket.capacity {
        let (len, charge) = disk.socket_buffer()?.packet(total - before - taken)?;
        packets.push(Packet { unread: len, charge });
        socket.charged += charge;
        taken += len;
    }
    if socket.charged > MODEST_CHARGE || !socket.is_writable() {
        disk.rely_on(ENVIRONMENT);
    }
    if taken > 0 {
        let receiver = files.socket_mut(peer);
        receiver.packets.extend(packets);
        receiver.bytes.extend(&next[..taken]);
        files.signal(Some(peer), READABLE | EPOLLPRI | EPOLLRDBAND);
        threads::descriptors_changed(request);
    }
    match before + taken {
        written if written == total => Ok(written as u64),
        written if flags & MSG_DONTWAIT == 0 => sleep(request, Sleep { fd, written }, None),
        0 => errno(EAGAIN),
        written => Ok(written as u64),
    }
}
