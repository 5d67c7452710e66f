//! Copying, positioning, locking and closing descriptors.

use super::names::flags;
use super::{Device, Files, Handler, Target, inspect, is_below_limit, parts, view, would_block};
use crate::expr::Width;
use crate::machine::Value;
use crate::world::system::{Reply, Request, errno, threads, unsupported};
use libc::*;

/// Beyond this offset, file systems differ in where they let a file be positioned.
const PORTABLE_OFFSET: i64 = 1 << 40;

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_close => |request| {
            let fd = request.int(0)?;
            close(request, fd)
        },
        SYS_lseek => seek,
        SYS_getdents64 => super::listing::list,
        SYS_fcntl => control,
        SYS_ioctl => device_control,
        SYS_flock => lock,
        SYS_fsync | SYS_fdatasync => synchronize,
        SYS_fadvise64 => advise,
        SYS_dup => |request| duplicate(request, 0, false),
        SYS_dup2 => |request| replace(request, false),
        SYS_dup3 => |request| match request.int(2)? {
            flags if flags & !O_CLOEXEC != 0 || request.int(0)? == request.int(1)? => errno(EINVAL),
            flags => replace(request, flags != 0),
        },
        SYS_eventfd => |request| counter(request, 0),
        SYS_eventfd2 => |request| {
            let flags = flags(request, 1, EFD_CLOEXEC | EFD_NONBLOCK | EFD_SEMAPHORE)?;
            counter(request, flags)
        },
        _ => return None,
    })
}

fn counter(request: &mut Request, flags: c_int) -> Reply {
    let count = u64::from(request.int(0)? as u32);
    let counter = Target::Counter { count, one_by_one: flags & EFD_SEMAPHORE != 0 };
    parts(request).0.install(counter, flags & !EFD_SEMAPHORE | O_RDWR)
}

impl Files {
    fn set_flags(&mut self, fd: c_int, flags: c_int) -> Reply {
        let (key, old) = (self.key(fd)?, self.get(fd)?.flags);
        // Some calls look at the flag only when they begin, and others each time that they wake.
        let has_sleeper = self.sleeping.values().any(|it| self.descriptors[&it.fd].0 == key);
        if has_sleeper && (old ^ flags) & O_NONBLOCK != 0 {
            return unsupported("changing `O_NONBLOCK` while another thread waits on the file");
        }
        self.get_mut(fd)?.flags = flags;
        Ok(0)
    }

    fn close(&mut self, fd: c_int) -> Reply<()> {
        let (key, open) = (self.key(fd)?, self.get_any(fd)?.clone());
        // The kernel keeps the file open for the sleeper or the mapping.
        let is_polled = self.polling.values().flatten().any(|&(polled, _)| polled == fd);
        if is_polled || self.sleeping.values().any(|sleep| sleep.fd == fd) {
            return unsupported("closing a descriptor that another thread waits on");
        } else if open.lock.and(open.target.node()).is_some_and(|node| self.is_mapped(node)) {
            return unsupported("closing a locked file that is mapped");
        }
        self.descriptors.remove(&fd);
        if self.descriptors.values().any(|other| other.0 == key) {
            return Ok(());
        }
        self.open.remove(&key);
        self.epolls.remove(&key);
        self.epolls.values_mut().for_each(|epoll| epoll.forget(key));
        match open.target {
            Target::Pipe(pipe) => self.close_pipe(pipe, key),
            Target::Socket => self.close_socket(key),
            _ => {}
        }
        Ok(())
    }
}

fn close(request: &mut Request, fd: c_int) -> Reply {
    if [STDOUT_FILENO, STDERR_FILENO].contains(&fd) {
        return unsupported("closing standard output");
    }
    parts(request).0.close(fd)?;
    threads::descriptors_changed(request);
    Ok(0)
}

fn duplicate(request: &mut Request, from: c_int, closes: bool) -> Reply {
    let fd = request.int(0)?;
    let files = parts(request).0;
    let (key, copy) = (files.key(fd)?, files.lowest_free(from)?);
    files.descriptors.insert(copy, (key, closes));
    Ok(copy as u64)
}

fn replace(request: &mut Request, closes: bool) -> Reply {
    let (fd, copy) = (request.int(0)?, request.int(1)?);
    view(request).key(fd)?;
    if copy == fd {
        return Ok(copy as u64);
    } else if !is_below_limit(request, copy) {
        return errno(EBADF);
    } else if [STDOUT_FILENO, STDERR_FILENO].contains(&copy) {
        // Printing does not get as far as these descriptors.
        return unsupported("redirecting standard output");
    } else if view(request).key(copy).is_ok() {
        close(request, copy)?;
    }
    duplicate(request, copy, closes)
}

/// Writes the next two descriptors that will be made to where argument `index` points.
pub fn announce_pair(request: &mut Request, index: usize) -> Reply<()> {
    let (to, files) = (request.address(index)?, view(request));
    let first = files.lowest_free(0)?;
    Ok(request.write_words(to, &[first as u64 | (files.lowest_free(first + 1)? as u64) << 32])?)
}

fn seek(request: &mut Request) -> Reply {
    let (fd, distance, from) = (request.int(0)?, request.long(1)? as i64, request.int(2)?);
    let open = inspect(request, fd)?;
    let node = match open.target {
        _ if !(SEEK_SET..=SEEK_HOLE).contains(&from) => return errno(EINVAL),
        Target::Pipe(_) | Target::Socket => return errno(ESPIPE),
        Target::Node(node) => node,
        _ => return Ok(0),
    };
    let (files, disk) = parts(request);
    let node = &files.tree[node];
    let base = match from {
        // Any other position in a folder is a token that only the file system understands.
        _ if node.is_folder() && (from, distance) != (SEEK_SET, 0) => {
            return unsupported("seeking within a folder");
        }
        SEEK_SET => 0,
        SEEK_CUR => open.offset,
        SEEK_END => node.check_stored(disk).map(|()| node.len())?,
        _ => return unsupported("seeking for holes in a file"),
    };
    let offset = match (base as i64).wrapping_add(distance) {
        ..0 => return errno(EINVAL),
        PORTABLE_OFFSET.. => return unsupported("seeking beyond 1 TiB"),
        offset => offset as u64,
    };
    let open = files.get_mut(fd)?;
    open.offset = offset;
    open.listing = None;
    Ok(offset)
}

fn synchronize(request: &mut Request) -> Reply {
    let fd = request.int(0)?;
    let Target::Node(node) = inspect(request, fd)?.target else { return errno(EINVAL) };
    view(request).tree[node].check_stored(&mut request.world.disk).map(|()| 0)
}

fn advise(request: &mut Request) -> Reply {
    let (fd, offset, len) = (request.int(0)?, request.long(1)? as i64, request.long(2)? as i64);
    match (inspect(request, fd)?.target, request.int(3)?) {
        (Target::Pipe(_), _) => errno(ESPIPE),
        _ if offset < 0 => unsupported("advice about a negative offset"),
        (_, POSIX_FADV_NORMAL..=POSIX_FADV_NOREUSE) if len >= 0 => Ok(0),
        _ => errno(EINVAL),
    }
}

fn close_on_exec(request: &mut Request, fd: c_int, closes: bool) -> Reply {
    parts(request).0.descriptors.entry(fd).and_modify(|entry| entry.1 = closes);
    Ok(0)
}

fn control(request: &mut Request) -> Reply {
    let (fd, command) = (request.int(0)?, request.int(1)?);
    let old = view(request).get_any(fd)?.flags;
    match command {
        F_GETFD => Ok(view(request).descriptors[&fd].1.into()),
        F_SETFD => {
            let closes = request.int(2)? & FD_CLOEXEC != 0;
            close_on_exec(request, fd, closes)
        }
        F_DUPFD | F_DUPFD_CLOEXEC => match request.int(2)? {
            from if !is_below_limit(request, from) => errno(EINVAL),
            from => duplicate(request, from, command == F_DUPFD_CLOEXEC),
        },
        F_GETFL if old & O_PATH != 0 => Ok(old as u64),
        F_GETFL => inspect(request, fd).map(|open| open.flags as u64),
        F_SETFL => {
            let (changeable, new) = (O_APPEND | O_NONBLOCK, request.int(2)?);
            inspect(request, fd)?;
            if (old ^ new) & (O_ASYNC | O_DIRECT | O_NOATIME) != 0 {
                return unsupported("changing `O_ASYNC`, `O_DIRECT` or `O_NOATIME`");
            }
            parts(request).0.set_flags(fd, old & !changeable | new & changeable)
        }
        F_GETPIPE_SZ => match inspect(request, fd)?.target {
            Target::Pipe(_) => Ok(super::pipes::CAPACITY as u64),
            _ => errno(EBADF),
        },
        _ => unsupported(format!("`fcntl` command {command}")),
    }
}

fn device_control(request: &mut Request) -> Reply {
    let (fd, command) = (request.int(0)?, Ioctl::from(request.int(1)? as u32));
    let open = inspect(request, fd)?;
    match (command, open.target) {
        (FIOCLEX | FIONCLEX, _) => close_on_exec(request, fd, command == FIOCLEX),
        (FIONBIO, _) => {
            let argument = request.address(2)?;
            let is_on = request.read_number(argument, Width::W32)? != 0;
            let flags = if is_on { open.flags | O_NONBLOCK } else { open.flags & !O_NONBLOCK };
            parts(request).0.set_flags(fd, flags)
        }
        (FIONREAD, target) => {
            let (to, files) = (request.address(2)?, view(request));
            let left = match target {
                Target::Pipe(pipe) => files.pipes[&pipe].bytes().len() as u64,
                Target::Socket => files.sockets[&files.key(fd)?].bytes().len() as u64,
                Target::Node(node) if files.tree[node].is_file() => {
                    files.tree[node].len().wrapping_sub(open.offset)
                }
                _ => return unsupported("`FIONREAD` on this kind of descriptor"),
            };
            Ok(request.m.store(to, Width::W32, Value::Known(left & 0xffff_ffff)).map(|()| 0)?)
        }
        (TCGETS | TCGETS2 | TIOCGWINSZ | TIOCGPGRP, target) if target != Target::Epoll => {
            errno(if matches!(target, Target::Device(_, Device::Random)) { EINVAL } else { ENOTTY })
        }
        _ => unsupported(format!("`ioctl` request {command:#x}")),
    }
}

fn lock(request: &mut Request) -> Reply {
    let (fd, operation) = (request.int(0)?, flags(request, 1, 0xf)?);
    let wanted = match operation & !LOCK_NB {
        LOCK_UN => None,
        kind @ (LOCK_SH | LOCK_EX) => Some(kind),
        _ => return errno(EINVAL),
    };
    let files = parts(request).0;
    let Some(node) = files.get(fd)?.target.node() else {
        return unsupported("locking what is not a file");
    };
    // Converting a lock gives up the old one first, even if the new one is then refused.
    let old = files.get_mut(fd)?.lock.take();
    let conflicts = files.open.values().any(|other| {
        other.target.node() == Some(node)
            && wanted.zip(other.lock).is_some_and(|both| both != (LOCK_SH, LOCK_SH))
    });
    if !conflicts {
        files.get_mut(fd)?.lock = wanted;
    }
    if old.is_some() {
        threads::descriptors_changed(request);
    }
    if conflicts { would_block(request, fd, operation & LOCK_NB == 0) } else { Ok(0) }
}
