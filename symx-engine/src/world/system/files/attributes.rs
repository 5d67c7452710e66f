//! Changing a file's permissions, owner, times and length.

use super::names::Name::{At, Plain};
use super::names::{find, flags};
use super::node::{Inode, Kind};
use super::user::Privilege;
use super::{Handler, Target, now, parts, umask, view};
use crate::expr::Width;
use crate::world::system::{Reply, Request, errno, unsupported};
use libc::*;

/// The seconds that every file system can store.
const PORTABLE_TIMES: std::ops::RangeInclusive<i64> = i32::MIN as i64 + 1..=i32::MAX as i64 - 1;

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_chmod => |request| chmod(request, 1, |request| find(request, Plain(0), 0)),
        SYS_fchmodat => |request| chmod(request, 2, |request| find(request, At(0), 0)),
        SYS_fchmod => |request| chmod(request, 1, opened),
        SYS_chown => |request| chown(request, 1, |request| find(request, Plain(0), 0)),
        SYS_lchown => |request| chown(request, 1, |it| find(it, Plain(0), AT_SYMLINK_NOFOLLOW)),
        SYS_fchownat => |request| {
            chown(request, 2, |request| {
                let flags = flags(request, 4, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)?;
                find(request, At(0), flags)
            })
        },
        SYS_fchown => |request| chown(request, 1, opened),
        SYS_utimensat => set_times,
        SYS_truncate => truncate_named,
        SYS_ftruncate => truncate,
        SYS_fallocate => allocate,
        SYS_umask => |request| {
            let (new, old) = (request.int(0)? as u32 & 0o777, umask(request)?);
            parts(request).0.umask = Some(new);
            Ok(old.into())
        },
        _ => return None,
    })
}

/// Finds the file that a call is about.
type Finder = fn(&mut Request) -> Reply<Inode>;

fn opened(request: &mut Request) -> Reply<Inode> {
    let fd = request.int(0)?;
    let node = view(request).get(fd)?.target.node();
    node.map_or_else(|| unsupported("changing the attributes of what is not a file"), Ok)
}

fn chmod(request: &mut Request, mode: usize, find: Finder) -> Reply {
    let (mut permissions, now) = (request.int(mode)? as u32 & 0o7777, now(request));
    let node = find(request)?;
    let (files, disk) = parts(request);
    let node = &mut files.tree[node];
    node.check_changeable(disk)?;
    let user = disk.user();
    if !user.acts_as(node.owner[0]) {
        return errno(EPERM);
    } else if !user.is_in(node.owner[1]) && !user.may(Privilege::KeepSetId) {
        permissions &= !S_ISGID;
    }
    node.mode = node.mode & S_IFMT | permissions;
    node.changed = now;
    node.real.iter_mut().for_each(|real| real.decides_access = false);
    Ok(0)
}

/// Who may give a file away, and to whom, is up to the real system.
fn chown(request: &mut Request, first: usize, find: Finder) -> Reply {
    let (wanted, now) = ([request.int(first)?, request.int(first + 1)?], now(request));
    let node = find(request)?;
    let (files, disk) = parts(request);
    let node = &mut files.tree[node];
    node.check_changeable(disk)?;
    if wanted.into_iter().zip(node.owner).any(|(new, old)| new != -1 && new as u32 != old)
        || disk.user().id != node.owner[0]
        || !node.is_folder() && node.mode & (S_ISUID | S_ISGID) != 0
    {
        return unsupported("changing the owner of a file");
    }
    node.changed = now;
    Ok(0)
}

fn set_times(request: &mut Request) -> Reply {
    let now = now(request);
    let mut given = [[0, UTIME_NOW]; 2];
    if let Some(list) = request.optional(2)? {
        for (index, word) in (0..).zip(given.as_flattened_mut()) {
            *word = request.read_number(list.offset(8 * index), Width::W64)? as i64;
        }
    }
    let both_are = |special| given.iter().all(|time| time[1] == special);
    if both_are(UTIME_OMIT) {
        return Ok(0);
    }
    let flags = flags(request, 3, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)?;
    let node = match request.optional(1)? {
        None if request.int(0)? == AT_FDCWD => return errno(EFAULT),
        None if flags != 0 => return errno(EINVAL),
        None => opened(request)?,
        Some(_) => find(request, At(0), flags)?,
    };
    let (files, disk) = parts(request);
    let node = &mut files.tree[node];
    let mut times = [node.accessed, node.modified];
    for (time, [seconds, part]) in times.iter_mut().zip(given) {
        match part {
            UTIME_NOW => *time = now,
            UTIME_OMIT => {}
            ..0 | 1_000_000_000.. => return errno(EINVAL),
            _ => *time = [seconds as u64, part as u64],
        }
    }
    node.check_changeable(disk)?;
    if times.iter().any(|time| !PORTABLE_TIMES.contains(&(time[0] as i64))) {
        disk.rely_on(super::assumption::FILE_STATUS);
    }
    if !disk.user().acts_as(node.owner[0]) {
        if !both_are(UTIME_NOW) {
            return errno(EPERM);
        }
        node.permits(disk, W_OK)?;
    }
    [node.accessed, node.modified] = times;
    node.changed = now;
    Ok(0)
}

fn length(request: &mut Request) -> Reply<u64> {
    let len = request.long(1)?;
    if (len as i64) < 0 { errno(EINVAL) } else { Ok(len) }
}

fn truncate_named(request: &mut Request) -> Reply {
    let (len, node, now) = (length(request)?, find(request, Plain(0), 0)?, now(request));
    let (files, disk) = parts(request);
    match files.tree[node].kind {
        Kind::File(_) => files.tree[node].permits(disk, W_OK)?,
        Kind::Folder(..) => return errno(EISDIR),
        Kind::Link(_) | Kind::Special(_) => return errno(EINVAL),
    }
    files.tree[node].check_not_running()?;
    files.resize(disk, node, len, now).map(|()| 0)
}

fn truncate(request: &mut Request) -> Reply {
    let (len, fd, now) = (length(request)?, request.int(0)?, now(request));
    let open = super::inspect(request, fd)?;
    let (files, disk) = parts(request);
    match open.target {
        Target::Node(node) if open.can_write() => files.resize(disk, node, len, now).map(|()| 0),
        _ => errno(EINVAL),
    }
}

fn allocate(request: &mut Request) -> Reply {
    let (fd, mode, now) = (request.int(0)?, flags(request, 1, FALLOC_FL_KEEP_SIZE)?, now(request));
    let (offset, len) = (request.long(2)? as i64, request.long(3)? as i64);
    let open = super::inspect(request, fd)?;
    let (files, disk) = parts(request);
    match open.target {
        _ if offset < 0 || len <= 0 => errno(EINVAL),
        _ if !open.can_write() => errno(EBADF),
        Target::Node(node) => {
            let (end, old) = (offset as u64 + len as u64, files.tree[node].len());
            if end > crate::tuning::world::MAX_FILE {
                return unsupported("a file of more than 256 MiB");
            }
            files.resize(disk, node, if mode == 0 { end.max(old) } else { old }, now).map(|()| 0)
        }
        Target::Pipe(_) => errno(ESPIPE),
        Target::Counter { .. } | Target::Epoll => unsupported("`fallocate` on what is not a file"),
        _ => errno(ENODEV),
    }
}
