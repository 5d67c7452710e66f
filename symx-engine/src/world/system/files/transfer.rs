//! Reading and writing through descriptors.

use super::contents::Contents;
use super::names::flags;
use super::node::Inode;
use super::{Device, Handler, Open, Target, inspect, now, parts, pipes, slept, sockets};
use super::{view, would_block};
use crate::expr::Width;
use crate::ir::Addr;
use crate::machine::Value;
use crate::tuning::world::TRANSFER_BATCH;
use crate::world::assumption::NO_INPUT;
use crate::world::system::{Reply, Request, errno, random, threads, unsupported};
use libc::*;

/// The kernel moves no more than this in one call.
pub const MAX_TRANSFER: u64 = 0x7fff_f000;

/// The starts and lengths of the buffers of one call.
pub struct Buffers {
    parts: Vec<(Addr, u64)>,
    /// Whether the call is one that takes a list of them.
    is_vector: bool,
}

impl Buffers {
    pub fn len(&self) -> u64 {
        self.parts.iter().fold(0, |sum, part| sum.saturating_add(part.1))
    }

    /// Where the number of an `eventfd` is, or goes.
    fn word(&self) -> Reply<Addr> {
        match self.parts[..] {
            _ if self.len() < 8 => errno(EINVAL),
            [(start, _)] => Ok(start),
            _ => unsupported("several buffers for an `eventfd`"),
        }
    }
}

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_read => |request| one(request).and_then(|to| read(request, &to, false)),
        SYS_pread64 => |request| one(request).and_then(|to| read(request, &to, true)),
        SYS_readv => |request| many(request).and_then(|to| read(request, &to, false)),
        SYS_preadv => |request| many(request).and_then(|to| read(request, &to, true)),
        SYS_write => |request| one(request).and_then(|from| write(request, &from, false)),
        SYS_pwrite64 => |request| one(request).and_then(|from| write(request, &from, true)),
        SYS_writev => |request| many(request).and_then(|from| write(request, &from, false)),
        SYS_pwritev => |request| many(request).and_then(|from| write(request, &from, true)),
        SYS_recvfrom => |request| {
            let (fd, to, flags) = message(request, MSG_PEEK)?;
            sockets::receive(request, fd, &to, flags)
        },
        SYS_sendto => |request| {
            let (fd, from, flags) = message(request, 0)?;
            send(request, fd, &from, flags)
        },
        _ => return None,
    })
}

/// The arguments of `recv` and `send`.
fn message(request: &mut Request, also_known: c_int) -> Reply<(c_int, Buffers, c_int)> {
    let fd = request.int(0)?;
    let open = inspect(request, fd)?;
    if open.target != Target::Socket {
        return errno(ENOTSOCK);
    } else if request.optional(4)?.is_some() {
        return unsupported("a socket's addresses");
    }
    let flags = flags(request, 3, MSG_NOSIGNAL | MSG_DONTWAIT | also_known)?;
    Ok((fd, one(request)?, flags | message_flags(&open)))
}

fn message_flags(open: &Open) -> c_int {
    if open.blocks() { 0 } else { MSG_DONTWAIT }
}

fn one(request: &mut Request) -> Reply<Buffers> {
    Ok(Buffers { parts: vec![(request.pointer(1)?, request.number(2)?)], is_vector: false })
}

fn many(request: &mut Request) -> Reply<Buffers> {
    let (list, count) = (request.address(1)?, request.int(2)?);
    if !(0..=UIO_MAXIOV).contains(&count) {
        let fd = request.int(0)?;
        return view(request).get(fd).and(errno(EINVAL));
    }
    let mut word = |index: u64| request.read_number(list.offset(8 * index), Width::W64);
    let parts = (0..count as u64).map(|index| Ok((Addr(word(2 * index)?), word(2 * index + 1)?)));
    Ok(Buffers { parts: parts.collect::<Reply<_>>()?, is_vector: true })
}

/// The descriptor, its open file, and where in the file the transfer starts.
fn start(
    request: &mut Request,
    buffers: &Buffers,
    is_allowed: fn(&Open) -> bool,
    at_offset: bool,
) -> Reply<(c_int, Open, u64)> {
    let (fd, given) = (request.int(0)?, at_offset.then(|| request.long(3)).transpose()?);
    if given.is_some_and(|offset| (offset as i64) < 0) {
        return errno(EINVAL);
    }
    let open = if at_offset { inspect(request, fd)? } else { view(request).get(fd)?.clone() };
    let offset = given.unwrap_or(open.offset);
    match open.target {
        Target::Pipe(_) | Target::Socket | Target::Counter { .. } | Target::Epoll if at_offset => {
            errno(ESPIPE)
        }
        _ if !is_allowed(&open) => errno(EBADF),
        Target::Epoll => errno(EINVAL),
        _ if buffers.len() > MAX_TRANSFER => unsupported("moving 2 GiB or more in one call"),
        _ if (offset as i64).checked_add(buffers.len() as i64).is_none() => errno(EINVAL),
        _ => Ok((fd, open, offset)),
    }
}

/// The buffers' bytes from `skip` on, as starts and lengths of at most [`TRANSFER_BATCH`].
fn batches(buffers: &Buffers, mut skip: u64) -> impl Iterator<Item = (Addr, u64)> {
    buffers.parts.iter().flat_map(move |&(start, len)| {
        let skipped = skip.min(len);
        skip -= skipped;
        let offsets = (skipped..len).step_by(TRANSFER_BATCH as usize);
        offsets.map(move |offset| (start.offset(offset), TRANSFER_BATCH.min(len - offset)))
    })
}

pub fn scatter(request: &mut Request, buffers: &Buffers, bytes: &Contents) -> Reply<()> {
    let mut done = 0;
    for (to, len) in batches(buffers, 0) {
        if done >= bytes.len() {
            break;
        }
        let part = bytes.part(done, len);
        match part.as_known() {
            Some(known) => request.m.write_bytes(to, known)?,
            None => request.m.write_values(to, &part.values())?,
        }
        done += len;
    }
    Ok(())
}

/// At least `most` of the bytes that earlier tries of this call have not written, or all of them.
fn gather(request: &mut Request, buffers: &Buffers, most: usize) -> Reply<Contents> {
    let mut bytes = Contents::default();
    for (from, len) in batches(buffers, slept(request).map_or(0, |sleep| sleep.written as u64)) {
        if bytes.len() >= most as u64 {
            break;
        }
        match request.m.read_known(from, len)? {
            Some(known) => bytes.extend_known(&known),
            None => {
                let values = request.m.read_values(from, len)?;
                values.iter().try_for_each(|&byte| request.m.check_passed(byte))?;
                bytes.extend(&values);
            }
        }
    }
    Ok(bytes)
}

/// Checks bytes that go nowhere.
fn discard(request: &mut Request, buffers: &Buffers) -> Reply {
    for (from, len) in batches(buffers, 0) {
        let values = request.m.glance(from, len)?.unwrap_or_default();
        values.into_iter().try_for_each(|byte| request.m.check_passed(byte))?;
    }
    Ok(buffers.len())
}

/// A socket takes less than twice its capacity at once, so a try reads no further than that.
fn send(request: &mut Request, fd: c_int, from: &Buffers, flags: c_int) -> Reply {
    let most = 2 * request.world.disk.socket_buffer()?.capacity;
    let next = gather(request, from, most)?.values();
    sockets::send(request, fd, &next, from.len() as usize, flags)
}

fn read(request: &mut Request, to: &Buffers, at_offset: bool) -> Reply {
    let (fd, open, offset) = start(request, to, Open::can_read, at_offset)?;
    match open.target {
        _ if to.is_vector && to.len() == 0 => Ok(0),
        Target::Input => {
            request.world.disk.rely_on(NO_INPUT);
            Ok(0)
        }
        Target::Output => inspect(request, fd).map(|_| 0),
        Target::Device(_, Device::Null) => Ok(0),
        Target::Device(_, Device::Zero | Device::Full) => {
            for &(start, len) in &to.parts {
                request.m.fill(start, Value::Known(0), len)?;
            }
            Ok(to.len())
        }
        Target::Device(_, Device::Random) => match to.parts[..] {
            [(start, len)] => Ok(random::fill(request, start, len)?),
            _ => unsupported("several buffers for random bytes"),
        },
        // An offset in a folder is a token, which may be too large to read from.
        Target::Node(_) if !at_offset && open.listing.is_some() => {
            unsupported("`read` on a folder that is being listed")
        }
        Target::Node(node) => {
            let bytes = view(request).tree[node].read(&mut request.world.disk, offset, to.len())?;
            scatter(request, to, &bytes)?;
            if !at_offset {
                parts(request).0.get_mut(fd)?.offset += bytes.len();
            }
            Ok(bytes.len())
        }
        Target::Pipe(pipe) => pipes::read(request, fd, pipe, to, open.blocks()),
        Target::Socket if to.len() == 0 => Ok(0),
        Target::Socket => sockets::receive(request, fd, to, message_flags(&open)),
        Target::Counter { count, one_by_one } => {
            let to = to.word()?;
            if count == 0 {
                return would_block(request, fd, open.blocks());
            }
            let taken = if one_by_one { 1 } else { count };
            request.write_words(to, &[taken])?;
            set_counter(request, fd, Target::Counter { count: count - taken, one_by_one }, EPOLLOUT)
        }
        Target::Epoll => errno(EINVAL),
    }
}

fn set_counter(request: &mut Request, fd: c_int, counter: Target, event: c_int) -> Reply {
    let files = parts(request).0;
    files.get_mut(fd)?.target = counter;
    files.signal(Some(files.key(fd)?), event);
    threads::descriptors_changed(request);
    Ok(8)
}

/// Writes to a regular file, and gives the offset after the bytes.
pub fn store(request: &mut Request, node: Inode, offset: u64, bytes: &Contents) -> Reply {
    let (end, now) = (offset + bytes.len(), now(request));
    if bytes.len() > 0 {
        request.m.charge(bytes.len());
        let (files, disk) = parts(request);
        files.edit(disk, node, end, now)?.overwrite(offset, bytes);
    }
    Ok(end)
}

fn write(request: &mut Request, from: &Buffers, at_offset: bool) -> Reply {
    let (fd, open, offset) = start(request, from, Open::can_write, at_offset)?;
    match open.target {
        _ if from.is_vector && from.len() == 0 => Ok(0),
        Target::Device(_, Device::Full) => errno(ENOSPC),
        Target::Output | Target::Device(..) => discard(request, from),
        Target::Input => inspect(request, fd).map(|_| from.len()),
        Target::Node(_) if from.len() == 0 => Ok(0),
        Target::Node(node) => {
            let bytes = gather(request, from, usize::MAX)?;
            let appends = open.flags & O_APPEND != 0;
            let offset = if appends { view(request).tree[node].len() } else { offset };
            let end = store(request, node, offset, &bytes)?;
            if !at_offset {
                parts(request).0.get_mut(fd)?.offset = end;
            }
            Ok(from.len())
        }
        Target::Pipe(pipe) => {
            let next = gather(request, from, pipes::CAPACITY + pipes::PAGE)?.values();
            pipes::write(request, fd, pipe, &next, from.len() as usize, open.blocks())
        }
        Target::Socket => send(request, fd, from, message_flags(&open)),
        Target::Counter { .. } if from.len() > 8 => {
            unsupported("writing more than 8 bytes to an `eventfd`, which only some kernels allow")
        }
        Target::Counter { count, one_by_one } => {
            let added = request.read_number(from.word()?, Width::W64)?;
            match count.checked_add(added).filter(|&count| count < u64::MAX) {
                Some(count) => {
                    set_counter(request, fd, Target::Counter { count, one_by_one }, EPOLLIN)
                }
                None if added == u64::MAX => errno(EINVAL),
                None => would_block(request, fd, open.blocks()),
            }
        }
        Target::Epoll => errno(EINVAL),
    }
}
