//! Pipes. Linux keeps a pipe's bytes in up to 16 pages, and it is full when all are in use,
//! however little each of them holds.

use super::contents::Contents;
use super::descriptors::announce_pair;
use super::epoll::{ANY, READABLE, WRITABLE};
use super::names::flags;
use super::node::Inode;
use super::transfer::{Buffers, scatter};
use super::{Files, Handler, Key, Sleep, Target, parts, sleep, slept, view, would_block};
use crate::machine::Value;
use crate::world::system::{Reply, Request, errno, signals, threads, unsupported};
use libc::*;
use std::collections::VecDeque;

pub const PAGE: usize = 4096;
const SLOTS: usize = 16;
pub const CAPACITY: usize = SLOTS * PAGE;
/// A user who has about this many pipes gets smaller ones.
const MAX_PIPES: usize = 1000;

/// The unread part of one page.
#[derive(Clone, Copy, PartialEq)]
pub struct Slot {
    pub len: usize,
    /// How many bytes a later write may add.
    pub room: usize,
    /// The file that the page belongs to, if it was not copied.
    pub file: Option<Inode>,
}

#[derive(Clone, PartialEq)]
pub struct Pipe {
    bytes: VecDeque<Value>,
    slots: VecDeque<Slot>,
    pub reader: Option<Key>,
    pub writer: Option<Key>,
}

impl Pipe {
    pub fn bytes(&self) -> &VecDeque<Value> {
        let Self { bytes, slots: _, reader: _, writer: _ } = self;
        bytes
    }

    pub fn first_slot(&self) -> Option<Slot> {
        self.slots.front().copied()
    }

    pub fn is_full(&self) -> bool {
        self.slots.len() == SLOTS
    }

    pub fn borrows_from(&self, node: Inode) -> bool {
        self.slots.iter().any(|slot| slot.file == Some(node))
    }

    pub fn push(&mut self, slot: Slot, bytes: &[Value]) {
        debug_assert!(!self.is_full() && slot.len == bytes.len());
        self.slots.push_back(slot);
        self.bytes.extend(bytes);
    }

    pub fn peek(&self, most: u64) -> Vec<Value> {
        self.bytes.iter().take(most as usize).copied().collect()
    }

    /// Takes what fits, and counts it. The first `odd` bytes, by which a write exceeds whole pages,
    /// go into the last page if all of them fit. So up to `PIPE_BUF` bytes stay in one piece.
    fn write(&mut self, bytes: &[Value], odd: usize) -> usize {
        let mut taken = 0;
        if let Some(last) = self.slots.back_mut().filter(|last| odd <= last.room) {
            last.len += odd;
            last.room -= odd;
            self.bytes.extend(&bytes[..odd]);
            taken = odd;
        }
        for page in bytes[taken..].chunks(PAGE).take(SLOTS - self.slots.len()) {
            self.push(Slot { len: page.len(), room: PAGE - page.len(), file: None }, page);
            taken += page.len();
        }
        taken
    }

    pub fn discard(&mut self, mut len: usize) {
        self.bytes.drain(..len);
        while let Some(first) = self.slots.front_mut() {
            if first.len > len {
                first.len -= len;
                break;
            }
            len -= first.len;
            self.slots.pop_front();
        }
    }

    /// The events that hold for the end that is open as `key`.
    pub fn events(&self, key: Key) -> c_int {
        let when = |holds: bool, events: c_int| if holds { events } else { 0 };
        if self.reader == Some(key) {
            when(!self.bytes.is_empty(), READABLE) | when(self.writer.is_none(), EPOLLHUP)
        } else {
            when(!self.is_full(), WRITABLE) | when(self.reader.is_none(), EPOLLERR)
        }
    }
}

impl Files {
    pub(super) fn pipe_mut(&mut self, pipe: usize) -> &mut Pipe {
        self.pipes.get_mut(&pipe).expect("a pipe lasts while either end is open")
    }

    pub(super) fn close_pipe(&mut self, index: usize, key: Key) {
        let pipe = self.pipe_mut(index);
        pipe.reader.take_if(|end| *end == key);
        pipe.writer.take_if(|end| *end == key);
        match pipe.reader.or(pipe.writer) {
            Some(other) => self.signal(Some(other), ANY),
            None => drop(self.pipes.remove(&index)),
        }
    }
}

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_pipe => |request| make(request, 0),
        SYS_pipe2 => {
            |request| flags(request, 1, O_CLOEXEC | O_NONBLOCK).and_then(|it| make(request, it))
        }
        _ => return None,
    })
}

fn make(request: &mut Request, flags: c_int) -> Reply {
    announce_pair(request, 0)?;
    let files = parts(request).0;
    if files.pipes.len() >= MAX_PIPES {
        return unsupported("more than 1,000 pipes at a time");
    }
    let (index, key) =
        (files.pipes.keys().next_back().map_or(0, |last| last + 1), files.next_key());
    let (reader, writer) = (Some(key), Some(key + 1));
    files
        .pipes
        .insert(index, Pipe { bytes: VecDeque::new(), slots: VecDeque::new(), reader, writer });
    for mode in [O_RDONLY, O_WRONLY] {
        files.install(Target::Pipe(index), flags | mode)?;
    }
    Ok(0)
}

pub fn read(request: &mut Request, fd: c_int, index: usize, to: &Buffers, blocks: bool) -> Reply {
    let (bytes, has_writer) = {
        let pipe = &view(request).pipes[&index];
        (pipe.peek(to.len()), pipe.writer.is_some())
    };
    if bytes.is_empty() {
        return if has_writer && to.len() > 0 { would_block(request, fd, blocks) } else { Ok(0) };
    }
    scatter(request, to, &Contents::of_values(&bytes))?;
    let files = parts(request).0;
    let pipe = files.pipe_mut(index);
    let was_full = pipe.is_full();
    pipe.discard(bytes.len());
    let writer = pipe.writer.filter(|_| was_full && !pipe.is_full());
    files.signal(writer, WRITABLE);
    threads::descriptors_changed(request);
    Ok(bytes.len() as u64)
}

/// `next` is what earlier tries have left of `total` bytes, or more of it than a pipe can take.
pub fn write(
    request: &mut Request,
    fd: c_int,
    index: usize,
    next: &[Value],
    total: usize,
    blocks: bool,
) -> Reply {
    let before = slept(request).map_or(0, |sleep| sleep.written);
    if total == 0 {
        return Ok(0);
    } else if view(request).pipes[&index].reader.is_none() {
        signals::raise(request, SIGPIPE)?;
        return if before == 0 { errno(EPIPE) } else { Ok(before as u64) };
    }
    let files = parts(request).0;
    let pipe = files.pipe_mut(index);
    let (taken, reader) =
        (pipe.write(next, if before == 0 { total % PAGE } else { 0 }), pipe.reader);
    if taken > 0 || !blocks {
        // Even a write that is refused makes an edge.
        files.signal(reader, READABLE);
        threads::descriptors_changed(request);
    }
    match before + taken {
        written if written < total && blocks => sleep(request, Sleep { fd, written }, None),
        0 => errno(EAGAIN),
        written => Ok(written as u64),
    }
}
