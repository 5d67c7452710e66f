//! Moving bytes from one descriptor to another, as `std::fs::copy` and `std::io::copy` do.

use super::assumption::FILE_SYSTEM;
use super::contents::Contents;
use super::epoll::ANY;
use super::names::flags;
use super::node::Inode;
use super::pipes::{CAPACITY, PAGE, Slot};
use super::transfer::{MAX_TRANSFER, store};
use super::{Device, Handler, Open, Target, inspect, parts, view, would_block};
use crate::expr::Width;
use crate::ir::Addr;
use crate::machine::Need;
use crate::world::system::{Reply, Request, errno, signals, threads, unsupported};
use libc::*;

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_copy_file_range => copy_range,
        SYS_sendfile => send_file,
        SYS_splice => splice,
        _ => return None,
    })
}

/// The source or the destination.
struct End {
    fd: c_int,
    open: Open,
    offset: u64,
    /// Where the offset is kept, if it is not the open file's own.
    cell: Option<Addr>,
}

impl End {
    /// From the indices of its arguments.
    fn of(request: &mut Request, fd: usize, cell: Option<usize>) -> Reply<Self> {
        let fd = request.int(fd)?;
        let open = inspect(request, fd)?;
        let cell = cell.map(|index| request.optional(index)).transpose()?.flatten();
        let mut offset = open.offset;
        if let Some(cell) = cell {
            offset = request.read_number(cell, Width::W64)?;
            // Any question that the store raises must come before the bytes move.
            request.write_words(cell, &[offset])?;
        }
        if offset > MAX_TRANSFER {
            return unsupported("copying at an offset that is negative, or 2 GiB or more");
        }
        Ok(Self { fd, open, offset, cell })
    }

    fn advance(&self, request: &mut Request, len: u64) -> Reply<()> {
        match (self.cell, self.open.target) {
            (Some(cell), _) => request.write_words(cell, &[self.offset + len])?,
            (None, Target::Node(_)) => {
                parts(request).0.get_mut(self.fd)?.offset = self.offset + len
            }
            (None, _) => {}
        }
        Ok(())
    }

    /// The regular file, if it is one.
    fn file(&self, request: &Request) -> Option<Inode> {
        self.open.target.node().filter(|&node| view(request).tree[node].is_file())
    }

    fn pipe(&self) -> Option<usize> {
        if let Target::Pipe(pipe) = self.open.target { Some(pipe) } else { None }
    }

    fn appends(&self) -> bool {
        self.open.flags & O_APPEND != 0
    }

    fn discards(&self) -> bool {
        matches!(self.open.target, Target::Output | Target::Device(_, Device::Null))
    }
}

fn other_kinds<T>() -> Reply<T> {
    unsupported("`sendfile` or `splice` between these kinds of descriptor")
}

fn length(request: &mut Request, index: usize) -> Reply {
    let len = request.value(index);
    match request.m.concrete(len, Need::Exact)? {
        len if len > i64::MAX as u64 - MAX_TRANSFER => unsupported("copying 2^63 bytes"),
        len => Ok(len.min(MAX_TRANSFER)),
    }
}

/// From a regular file, to another or to nowhere.
fn from_file(request: &mut Request, node: Inode, from: &End, to: &End, len: u64) -> Reply {
    let (files, disk) = parts(request);
    files.tree[node].check_stored(disk)?;
    let bytes = files.tree[node].read(disk, from.offset, len)?;
    // The kernel would read some of what it has just written.
    let overlaps = from.offset.abs_diff(to.offset) < len && bytes.len() > 0;
    let len = bytes.len();
    match to.file(request) {
        Some(same) if same == node && overlaps => {
            return unsupported("copying part of a file over itself");
        }
        Some(file) => drop(store(request, file, to.offset, &bytes)?),
        None if to.discards() => {}
        None => return other_kinds(),
    }
    from.advance(request, len)?;
    to.advance(request, len)?;
    Ok(len)
}

fn copy_range(request: &mut Request) -> Reply {
    let (from, to) = (End::of(request, 0, Some(1))?, End::of(request, 2, Some(3))?);
    let (len, flags) = (length(request, 4)?, request.int(5)?);
    let nodes = [&from, &to].map(|end| end.open.target.node());
    if flags != 0 {
        return errno(EINVAL);
    } else if nodes.into_iter().flatten().any(|node| view(request).tree[node].is_folder()) {
        return errno(EISDIR);
    }
    let (Some(source), Some(sink)) = (from.file(request), to.file(request)) else {
        return errno(EINVAL);
    };
    if !from.open.can_read() || !to.open.can_write() || to.appends() {
        return errno(EBADF);
    }
    let (files, disk) = parts(request);
    let left = files.tree[source].len().saturating_sub(from.offset).min(len);
    if files.tree[source].mount.device != files.tree[sink].mount.device {
        // A few kinds of file system can copy between two of their own.
        disk.rely_on(FILE_SYSTEM);
        return errno(EXDEV);
    } else if source == sink && from.offset.abs_diff(to.offset) < left {
        return errno(EINVAL);
    }
    from_file(request, source, &from, &to, left)
}

fn send_file(request: &mut Request) -> Reply {
    let from = End::of(request, 1, Some(2))?;
    if !from.open.can_read() {
        return errno(EBADF);
    }
    let Some(node) = from.file(request) else { return other_kinds() };
    let (to, len) = (End::of(request, 0, None)?, length(request, 3)?);
    match to.pipe() {
        _ if !to.open.can_write() => errno(EBADF),
        Some(pipe) => file_to_pipe(request, node, &from, (&to, pipe), len, to.open.blocks()),
        None if to.appends() => errno(EINVAL),
        None => from_file(request, node, &from, &to, len),
    }
}

fn splice(request: &mut Request) -> Reply {
    let len = length(request, 4)?;
    if len == 0 {
        return Ok(0);
    }
    let flags = flags(request, 5, (SPLICE_F_MOVE | SPLICE_F_NONBLOCK | SPLICE_F_MORE) as c_int)?;
    let (from, to) = (End::of(request, 0, Some(1))?, End::of(request, 2, Some(3))?);
    let pipes = || [&from, &to].into_iter().filter(|end| end.pipe().is_some());
    let blocks = flags as u32 & SPLICE_F_NONBLOCK == 0 && pipes().all(|end| end.open.blocks());
    if pipes().any(|end| end.cell.is_some()) {
        return errno(ESPIPE);
    } else if !from.open.can_read() || !to.open.can_write() {
        return errno(EBADF);
    }
    match (from.pipe(), to.pipe(), from.file(request)) {
        (Some(source), Some(sink), _) if source != sink => {
            between_pipes(request, (&from, source), (&to, sink), len, blocks)
        }
        (Some(pipe), None, _) => from_pipe(request, (&from, pipe), &to, len, blocks),
        (None, Some(pipe), Some(node)) => {
            file_to_pipe(request, node, &from, (&to, pipe), len, blocks)
        }
        (None, Some(_), None) => other_kinds(),
        _ => errno(EINVAL),
    }
}

fn broken_pipe(request: &mut Request) -> Reply {
    signals::raise(request, SIGPIPE).and(errno(EPIPE))
}

/// The pipe borrows the file's pages, each in a slot of its own.
fn file_to_pipe(
    request: &mut Request,
    node: Inode,
    from: &End,
    (to, index): (&End, usize),
    len: u64,
    blocks: bool,
) -> Reply {
    let (files, disk) = parts(request);
    files.tree[node].check_stored(disk)?;
    let bytes = files.tree[node].read(disk, from.offset, len.min(CAPACITY as u64))?.values();
    let pipe = files.pipe_mut(index);
    let (reader, mut moved) = (pipe.reader, 0);
    if reader.is_none() {
        return broken_pipe(request);
    } else if pipe.is_full() {
        return would_block(request, to.fd, blocks);
    }
    while moved < bytes.len() && !pipe.is_full() {
        let len = (PAGE - (from.offset as usize + moved) % PAGE).min(bytes.len() - moved);
        pipe.push(Slot { len, room: 0, file: Some(node) }, &bytes[moved..][..len]);
        moved += len;
    }
    files.signal(reader.filter(|_| moved > 0), ANY);
    threads::descriptors_changed(request);
    from.advance(request, moved as u64).map(|()| moved as u64)
}

fn from_pipe(
    request: &mut Request,
    (from, index): (&End, usize),
    to: &End,
    len: u64,
    blocks: bool,
) -> Reply {
    let file = to.file(request);
    if file.is_none() && !to.discards() {
        return other_kinds();
    } else if to.appends() {
        return errno(EINVAL);
    }
    let pipe = parts(request).0.pipe_mut(index);
    let (bytes, writer) = (pipe.peek(len), pipe.writer);
    let ends_page = pipe.first_slot().is_some_and(|slot| slot.len <= bytes.len());
    if bytes.is_empty() && writer.is_some() {
        return would_block(request, from.fd, blocks);
    } else if let Some(file) = file {
        store(request, file, to.offset, &Contents::of_values(&bytes))?;
    }
    let files = parts(request).0;
    files.pipe_mut(index).discard(bytes.len());
    files.signal(writer.filter(|_| ends_page), ANY);
    threads::descriptors_changed(request);
    let len = bytes.len() as u64;
    to.advance(request, len).map(|()| len)
}

/// Whole slots move as they are. Part of one is shared, so nothing can be added to it.
fn between_pipes(
    request: &mut Request,
    (from, source): (&End, usize),
    (to, sink): (&End, usize),
    len: u64,
    blocks: bool,
) -> Reply {
    let files = parts(request).0;
    let (writer, reader) = (files.pipes[&source].writer, files.pipes[&sink].reader);
    if files.pipes[&source].bytes().is_empty() && writer.is_some() {
        return would_block(request, from.fd, blocks);
    } else if reader.is_none() {
        return broken_pipe(request);
    } else if files.pipes[&sink].is_full() {
        return would_block(request, to.fd, blocks);
    }
    let (mut left, mut ends_page) = (len as usize, false);
    while let Some(slot) = files.pipes[&source].first_slot()
        && left > 0
        && !files.pipes[&sink].is_full()
    {
        ends_page |= slot.len <= left;
        let slot = if slot.len <= left { slot } else { Slot { len: left, room: 0, ..slot } };
        let bytes = files.pipes[&source].peek(slot.len as u64);
        files.pipe_mut(source).discard(slot.len);
        files.pipe_mut(sink).push(slot, &bytes);
        left -= slot.len;
    }
    let moved = len - left as u64;
    files.signal(reader.filter(|_| moved > 0), ANY);
    files.signal(writer.filter(|_| ends_page), ANY);
    threads::descriptors_changed(request);
    Ok(moved)
}
