//! Making, copying, positioning and closing descriptors.

use super::transfer::changed;
use super::{Files, Handler, Target, parts, view};
use crate::world::system::{Refusal, Reply, Request, errno, threads, unsupported};
use libc::*;
use std::collections::VecDeque;
use std::ffi::OsString;

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_close => close,
        SYS_lseek => seek,
        SYS_ftruncate => truncate,
        SYS_fallocate => allocate,
        SYS_getdents64 => list,
        SYS_fcntl => control,
        SYS_ioctl => device_control,
        SYS_flock => lock,
        SYS_fsync | SYS_fdatasync | SYS_fadvise64 => |request| {
            let fd = request.int(0)?;
            view(request).get(fd).map(|_| 0)
        },
        SYS_dup => |request| duplicate(request, 0, false),
        SYS_dup2 => |request| replace(request, 0),
        SYS_dup3 => |request| {
            let flags = request.int(2)?;
            replace(request, flags)
        },
        SYS_pipe => |request| pipe(request, 0),
        SYS_pipe2 => |request| {
            let flags = request.int(1)?;
            pipe(request, flags)
        },
        SYS_eventfd2 => |request| {
            let (count, flags) = (u64::from(request.int(0)? as u32), request.int(1)?);
            let counter = Target::Counter { count, one_by_one: flags & EFD_SEMAPHORE != 0 };
            parts(request).0.install(counter, flags & !O_ACCMODE | O_RDWR)
        },
        _ => return None,
    })
}

impl Files {
    fn close(&mut self, fd: c_int) -> Reply {
        let (key, _) = self.descriptors.remove(&fd).ok_or(Refusal::Errno(EBADF))?;
        if self.descriptors.values().all(|other| other.0 != key) {
            self.open.remove(&key);
        }
        for open in self.open.values_mut() {
            if let Target::Epoll(interests) = &mut open.target {
                interests.remove(&fd);
            }
        }
        Ok(0)
    }
}

fn close(request: &mut Request) -> Reply {
    let fd = request.int(0)?;
    if [STDOUT_FILENO, STDERR_FILENO].contains(&fd) {
        return unsupported("closing standard output");
    }
    let files = parts(request).0;
    let open = files.get(fd)?;
    let is_awaited =
        matches!(open.target, Target::Pipe(_) | Target::Socket { .. }) || open.lock.is_some();
    files.close(fd)?;
    if is_awaited {
        changed(request);
    }
    Ok(0)
}

fn duplicate(request: &mut Request, from: c_int, closes: bool) -> Reply {
    let fd = request.int(0)?;
    let files = parts(request).0;
    let &(key, _) = files.descriptors.get(&fd).ok_or(Refusal::Errno(EBADF))?;
    let copy = files.lowest_free(from)?;
    files.descriptors.insert(copy, (key, closes));
    Ok(copy as u64)
}

fn replace(request: &mut Request, flags: c_int) -> Reply {
    let (fd, copy) = (request.int(0)?, request.int(1)?);
    let files = parts(request).0;
    files.get(fd)?;
    if !(0..super::descriptor_limit()).contains(&copy) {
        return errno(EBADF);
    } else if copy == fd {
        return Ok(copy as u64);
    } else if [STDOUT_FILENO, STDERR_FILENO].contains(&copy) {
        // Printing does not get as far as these descriptors.
        return unsupported("redirecting standard output");
    }
    let _ = files.close(copy);
    changed(request);
    duplicate(request, copy, flags & O_CLOEXEC != 0)
}

/// Writes the next two descriptors that will be made to where argument `index` points.
pub fn announce_pair(request: &mut Request, index: usize) -> Reply<()> {
    let (to, files) = (request.address(index)?, view(request));
    let first = files.lowest_free(0)?;
    Ok(request.write_words(to, &[first as u64 | (files.lowest_free(first + 1)? as u64) << 32])?)
}

fn pipe(request: &mut Request, flags: c_int) -> Reply {
    announce_pair(request, 0)?;
    let files = parts(request).0;
    files.pipes.push(VecDeque::new());
    for mode in [O_RDONLY, O_WRONLY] {
        files.install(Target::Pipe(files.pipes.len() - 1), flags | mode)?;
    }
    Ok(0)
}

fn seek(request: &mut Request) -> Reply {
    let (fd, distance, from) = (request.int(0)?, request.long(1)? as i64, request.int(2)?);
    let files = parts(request).0;
    let open = files.get(fd)?;
    let base = match (&open.target, from) {
        (Target::Pipe(_) | Target::Socket { .. }, _) => return errno(ESPIPE),
        (Target::Node { .. }, SEEK_SET) => 0,
        (Target::Node { .. }, SEEK_CUR) => open.offset,
        (Target::Node { node, .. }, SEEK_END) => files.tree.nodes[*node].len(),
        (Target::Node { .. }, _) => return unsupported("seeking for holes in a file"),
        _ => return Ok(0),
    };
    let offset = (base as i64).checked_add(distance).and_then(|it| u64::try_from(it).ok());
    let open = files.get_mut(fd)?;
    open.offset = offset.ok_or(Refusal::Errno(EINVAL))?;
    open.listing.take_if(|_| offset == Some(0));
    Ok(open.offset)
}

fn truncate(request: &mut Request) -> Reply {
    let (fd, len, now) = (request.int(0)?, request.long(1)?, request.local.system.clock.date());
    let (files, disk) = parts(request);
    let node = files.node(fd)?;
    if files.get(fd)?.flags & O_ACCMODE == O_RDONLY || (len as i64) < 0 {
        return errno(EINVAL);
    }
    files.edit(disk, node, len, now)?.truncate(len as usize);
    Ok(0)
}

fn allocate(request: &mut Request) -> Reply {
    let (fd, mode, now) = (request.int(0)?, request.int(1)?, request.local.system.clock.date());
    let (offset, len) = (request.long(2)? as i64, request.long(3)? as i64);
    let (files, disk) = parts(request);
    let node = files.node(fd)?;
    match mode {
        _ if offset < 0 || len <= 0 => errno(EINVAL),
        _ if files.get(fd)?.flags & O_ACCMODE == O_RDONLY => errno(EBADF),
        0 => files.edit(disk, node, offset as u64 + len as u64, now).map(|_| 0),
        FALLOC_FL_KEEP_SIZE => Ok(0),
        _ => unsupported("making holes in a file"),
    }
}

fn list(request: &mut Request) -> Reply {
    let (fd, to, room) = (request.int(0)?, request.address(1)?, request.int(2)? as usize);
    let (files, disk) = parts(request);
    let (folder, open) = (files.node(fd)?, files.get(fd)?.clone());
    let names = match open.listing {
        Some(names) => names,
        None => {
            let names = files.tree.list(disk, folder)?;
            [".", ".."].map(OsString::from).into_iter().chain(names).collect()
        }
    };
    let (mut bytes, mut next) = (Vec::new(), open.offset);
    while let Some(name) = names.get(next as usize) {
        let found =
            if next < 2 { Some(folder) } else { files.tree.entry(disk, folder, name.clone())? };
        let len = (20 + name.len()).next_multiple_of(8);
        if bytes.len() + len > room {
            break;
        }
        next += 1;
        if let Some(node) = found {
            let end = bytes.len() + len;
            bytes.extend([node as u64 + 1, next].into_iter().flat_map(u64::to_le_bytes));
            bytes.extend((len as u16).to_le_bytes());
            bytes.push((files.tree.nodes[node].mode >> 12) as u8);
            bytes.extend(name.as_encoded_bytes());
            bytes.resize(end, 0);
        }
    }
    request.m.write_bytes(to, &bytes)?;
    let open = parts(request).0.get_mut(fd)?;
    (open.offset, open.listing) = (next, Some(names));
    Ok(bytes.len() as u64)
}

fn control(request: &mut Request) -> Reply {
    let (fd, command, files) = (request.int(0)?, request.int(1)?, view(request));
    let flags = files.get(fd)?.flags;
    match command {
        F_GETFD => Ok(files.descriptors[&fd].1.into()),
        F_GETFL => Ok(flags as u64),
        F_SETFD => {
            let closes = request.int(2)? & FD_CLOEXEC != 0;
            parts(request).0.descriptors.entry(fd).and_modify(|entry| entry.1 = closes);
            Ok(0)
        }
        F_SETFL => {
            let (changeable, new) = (O_APPEND | O_NONBLOCK, request.int(2)?);
            parts(request).0.get_mut(fd)?.flags = flags & !changeable | new & changeable;
            Ok(0)
        }
        F_DUPFD | F_DUPFD_CLOEXEC => match request.int(2)? {
            from if !(0..super::descriptor_limit()).contains(&from) => errno(EINVAL),
            from => duplicate(request, from, command == F_DUPFD_CLOEXEC),
        },
        _ => unsupported(format!("`fcntl` command {command}")),
    }
}

fn device_control(request: &mut Request) -> Reply {
    let (fd, command) = (request.int(0)?, request.int(1)? as u32);
    view(request).get(fd)?;
    match Ioctl::from(command) {
        FIOCLEX => Ok(0),
        FIONBIO => {
            let argument = request.address(2)?;
            let is_on = request.read_number(argument, crate::expr::Width::W32)? != 0;
            let flags = &mut parts(request).0.get_mut(fd)?.flags;
            *flags = if is_on { *flags | O_NONBLOCK } else { *flags & !O_NONBLOCK };
            Ok(0)
        }
        TCGETS | TCGETS2 | TIOCGWINSZ | TIOCGPGRP => errno(ENOTTY),
        _ => unsupported(format!("`ioctl` request {command:#x}")),
    }
}

fn lock(request: &mut Request) -> Reply {
    let (fd, operation) = (request.int(0)?, request.int(1)?);
    let files = parts(request).0;
    let (node, key) = (files.node(fd)?, files.descriptors[&fd].0);
    let wanted = Some(operation & !LOCK_NB).filter(|&kind| kind != LOCK_UN);
    let conflicts = files.open.iter().any(|(&other, open)| {
        other != key
            && matches!(open.target, Target::Node { node: theirs, .. } if theirs == node)
            && wanted.zip(open.lock).is_some_and(|both| both != (LOCK_SH, LOCK_SH))
    });
    if !conflicts {
        files.get_mut(fd)?.lock = wanted;
        changed(request);
        Ok(0)
    } else if operation & LOCK_NB != 0 {
        errno(EWOULDBLOCK)
    } else {
        threads::wait_for_descriptors(request, None)
    }
}
