//! Reading and writing through descriptors.

use super::{Handler, Target, parts, view};
use crate::expr::Width;
use crate::ir::Addr;
use crate::machine::Value;
use crate::world::assumption;
use crate::world::system::{Reply, Request, errno, random, threads, unsupported};
use libc::*;

const PIPE_CAPACITY: usize = 1 << 16;
/// Linux's default. It counts some overhead for each write too.
pub const SOCKET_CAPACITY: usize = 208 << 10;

/// The starts and lengths of the buffers of one call.
type Buffers = Vec<(Addr, u64)>;

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_read => |request| one(request).and_then(|to| read(request, to, false)),
        SYS_pread64 => |request| one(request).and_then(|to| read(request, to, true)),
        SYS_readv => |request| many(request).and_then(|to| read(request, to, false)),
        SYS_preadv => |request| many(request).and_then(|to| read(request, to, true)),
        SYS_write => |request| one(request).and_then(|from| write(request, from, false)),
        SYS_pwrite64 => |request| one(request).and_then(|from| write(request, from, true)),
        SYS_writev => |request| many(request).and_then(|from| write(request, from, false)),
        SYS_pwritev => |request| many(request).and_then(|from| write(request, from, true)),
        SYS_recvfrom => |request| as_socket(request, read),
        SYS_sendto => |request| as_socket(request, write),
        // std then copies by reading and writing.
        SYS_copy_file_range | SYS_sendfile | SYS_splice => |_| errno(ENOSYS),
        _ => return None,
    })
}

/// `recv` and `send`, where they are no more than `read` and `write`.
fn as_socket(request: &mut Request, transfer: fn(&mut Request, Buffers, bool) -> Reply) -> Reply {
    let (fd, flags, address) = (request.int(0)?, request.int(3)?, request.optional(4)?);
    if !matches!(view(request).get(fd)?.target, Target::Socket { .. }) {
        return errno(ENOTSOCK);
    } else if flags & !MSG_NOSIGNAL != 0 || address.is_some() {
        return unsupported("a socket's addresses and message flags");
    }
    one(request).and_then(|buffers| transfer(request, buffers, false))
}

fn one(request: &mut Request) -> Reply<Buffers> {
    Ok(vec![(request.pointer(1)?, request.number(2)?)])
}

fn many(request: &mut Request) -> Reply<Buffers> {
    let (list, count) = (request.address(1)?, request.int(2)?);
    if !(0..=UIO_MAXIOV).contains(&count) {
        return errno(EINVAL);
    }
    let mut word = |index: u64| request.read_number(list.offset(8 * index), Width::W64);
    (0..count as u64).map(|index| Ok((Addr(word(2 * index)?), word(2 * index + 1)?))).collect()
}

/// The descriptor, what it leads to, its flags, and where in the file the transfer starts.
fn start(request: &mut Request, not: c_int, at_offset: bool) -> Reply<(c_int, Target, c_int, u64)> {
    let (fd, files) = (request.int(0)?, view(request));
    let open = files.get(fd)?;
    let offset = if at_offset { request.long(3)? } else { open.offset };
    match open.target {
        _ if open.flags & O_ACCMODE == not || open.flags & O_PATH != 0 => errno(EBADF),
        Target::Pipe(_) | Target::Socket { .. } | Target::Counter { .. } if at_offset => {
            errno(ESPIPE)
        }
        _ if (offset as i64) < 0 => errno(EINVAL),
        _ => Ok((fd, open.target.clone(), open.flags, offset)),
    }
}

fn would_block(request: &mut Request, flags: c_int) -> Reply {
    if flags & O_NONBLOCK != 0 {
        return errno(EAGAIN);
    }
    threads::wait_for_descriptors(request, None)
}

pub fn changed(request: &mut Request) {
    parts(request).0.changes += 1;
    threads::descriptors_changed(request);
}

fn scatter(request: &mut Request, buffers: &Buffers, mut bytes: &[Value]) -> Reply {
    let total = bytes.len() as u64;
    for &(to, len) in buffers {
        let (part, rest) = bytes.split_at(bytes.len().min(len as usize));
        request.m.write_values(to, part)?;
        bytes = rest;
    }
    Ok(total)
}

fn read(request: &mut Request, buffers: Buffers, at_offset: bool) -> Reply {
    let (fd, target, flags, offset) = start(request, O_WRONLY, at_offset)?;
    let wanted = buffers.iter().fold(0u64, |sum, buffer| sum.saturating_add(buffer.1));
    let first = buffers.iter().find(|buffer| buffer.1 > 0);
    let Some(&(first, first_len)) = first else { return Ok(0) };
    match target {
        Target::Input => {
            request.world.assumptions.insert(assumption::NO_INPUT);
            Ok(0)
        }
        Target::Null => Ok(0),
        Target::Zeros => {
            Ok(request.m.fill(first, Value::Known(0), first_len).map(|()| first_len)?)
        }
        Target::Random => Ok(random::fill(request, first, first_len)?),
        Target::Node { node, .. } => {
            let (files, disk) = parts(request);
            let bytes = files.tree.nodes[node].read(disk, offset, wanted)?;
            let len = scatter(request, &buffers, &bytes)?;
            parts(request).0.get_mut(fd)?.offset += if at_offset { 0 } else { len };
            Ok(len)
        }
        Target::Socket { incoming, outgoing } if view(request).is_reset(incoming, outgoing) => {
            parts(request).0.pipes[outgoing].clear();
            errno(ECONNRESET)
        }
        Target::Pipe(pipe) | Target::Socket { incoming: pipe, .. } => {
            let files = parts(request).0;
            let bytes: Vec<_> = files.pipes[pipe].iter().take(wanted as usize).copied().collect();
            if bytes.is_empty() && files.has_end(pipe, O_WRONLY) {
                return would_block(request, flags);
            }
            let len = scatter(request, &buffers, &bytes)?;
            parts(request).0.pipes[pipe].drain(..bytes.len());
            changed(request);
            Ok(len)
        }
        Target::Counter { .. } if first_len < 8 => errno(EINVAL),
        Target::Counter { count: 0, .. } => would_block(request, flags),
        Target::Counter { count, one_by_one } => {
            let taken = if one_by_one { 1 } else { count };
            request.write_words(first, &[taken])?;
            let count = count - taken;
            parts(request).0.get_mut(fd)?.target = Target::Counter { count, one_by_one };
            changed(request);
            Ok(8)
        }
        Target::Epoll(_) => errno(EINVAL),
    }
}

fn write(request: &mut Request, buffers: Buffers, at_offset: bool) -> Reply {
    let (fd, target, flags, offset) = start(request, O_RDONLY, at_offset)?;
    let mut bytes = Vec::new();
    for &(from, len) in &buffers {
        bytes.extend(request.m.read_values(from, len)?);
    }
    let (len, now) = (bytes.len() as u64, request.local.system.clock.date());
    match target {
        _ if len == 0 => Ok(0),
        Target::Input | Target::Null | Target::Zeros | Target::Random => Ok(len),
        Target::Node { node, .. } => {
            let (files, disk) = parts(request);
            let offset = if flags & O_APPEND != 0 { files.tree.nodes[node].len() } else { offset };
            files.edit(disk, node, offset + len, now)?[offset as usize..][..bytes.len()]
                .copy_from_slice(&bytes);
            if !at_offset {
                files.get_mut(fd)?.offset = offset + len;
            }
            Ok(len)
        }
        Target::Pipe(pipe) | Target::Socket { outgoing: pipe, .. } => {
            let files = parts(request).0;
            let capacity =
                if target == Target::Pipe(pipe) { PIPE_CAPACITY } else { SOCKET_CAPACITY };
            let room = capacity - files.pipes[pipe].len();
            if !files.has_end(pipe, O_RDONLY) {
                return errno(EPIPE);
            } else if room < bytes.len().min(PIPE_BUF) {
                return would_block(request, flags);
            }
            files.pipes[pipe].extend(bytes.iter().take(room));
            changed(request);
            Ok(len.min(room as u64))
        }
        Target::Counter { count, one_by_one } if buffers[0].1 >= 8 => {
            let added = request.read_number(buffers[0].0, Width::W64)?;
            let Some(count) = count.checked_add(added).filter(|&count| count < u64::MAX) else {
                return if added == u64::MAX { errno(EINVAL) } else { would_block(request, flags) };
            };
            parts(request).0.get_mut(fd)?.target = Target::Counter { count, one_by_one };
            changed(request);
            Ok(8)
        }
        Target::Counter { .. } | Target::Epoll(_) => errno(EINVAL),
    }
}
