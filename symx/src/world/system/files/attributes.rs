//! A file's permissions, owner and times, and the file system that it is on.

use super::names::Name::{self, At, Plain};
use super::names::find;
use super::tree::{Data, Inode, Kind};
use super::{Handler, Target, parts, view};
use crate::expr::Width;
use crate::world::system::{Reply, Request, errno, unsupported};
use libc::*;
use std::path::Path;

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_chmod => |request| named(request, Plain(0), 0).and_then(|it| chmod(request, it, 1)),
        SYS_fchmodat => |request| named(request, At(0), 0).and_then(|it| chmod(request, it, 2)),
        SYS_fchmod => |request| opened(request).and_then(|it| chmod(request, it, 1)),
        SYS_chown => |request| named(request, Plain(0), 0).and_then(|it| chown(request, it, 1)),
        SYS_lchown => |request| {
            named(request, Plain(0), AT_SYMLINK_NOFOLLOW).and_then(|it| chown(request, it, 1))
        },
        SYS_fchownat => |request| {
            let flags = request.int(4)?;
            named(request, At(0), flags).and_then(|it| chown(request, it, 2))
        },
        SYS_fchown => |request| opened(request).and_then(|it| chown(request, it, 1)),
        SYS_utimensat => set_times,
        SYS_statfs => |request| {
            let place = find(request, Plain(0), true)?;
            place.existing().and_then(|_| describe_file_system(request, &place.path))
        },
        SYS_fstatfs => |request| {
            let fd = request.int(0)?;
            match &view(request).get(fd)?.target {
                Target::Node { path, .. } => describe_file_system(request, path),
                _ => unsupported("the file system of what is not a file"),
            }
        },
        SYS_umask => |request| {
            let new = request.int(0)? as u32 & 0o777;
            Ok(std::mem::replace(&mut parts(request).0.umask, new).into())
        },
        _ => return None,
    })
}

fn named(request: &mut Request, name: Name, flags: c_int) -> Reply<Inode> {
    find(request, name, flags & AT_SYMLINK_NOFOLLOW == 0)?.existing()
}

fn opened(request: &mut Request) -> Reply<Inode> {
    let fd = request.int(0)?;
    view(request).node(fd)
}

fn check_owner(request: &Request, node: Inode) -> Reply<()> {
    // SAFETY: it has no preconditions.
    let user = unsafe { geteuid() };
    if [0, view(request).tree.nodes[node].owner[0]].contains(&user) { Ok(()) } else { errno(EPERM) }
}

fn chmod(request: &mut Request, node: Inode, mode: usize) -> Reply {
    let permissions = request.int(mode)? as u32;
    check_owner(request, node)?;
    let (files, disk) = parts(request);
    let node = &mut files.tree.nodes[node];
    if matches!(node.kind, Kind::File(Data::Real(_))) {
        node.edit(disk, 0, node.modified)?;
    }
    (node.mode, node.real) = (node.mode & S_IFMT | permissions & 0o7777, None);
    Ok(0)
}

/// Who may give a file away, and to whom, is up to the real system.
fn chown(request: &mut Request, node: Inode, first: usize) -> Reply {
    let wanted = [request.int(first)?, request.int(first + 1)?];
    let owner = view(request).tree.nodes[node].owner;
    if wanted.into_iter().zip(owner).any(|(new, old)| new != -1 && new as u32 != old) {
        return unsupported("changing the owner of a file");
    }
    if wanted == [-1; 2] { Ok(0) } else { check_owner(request, node).map(|()| 0) }
}

fn set_times(request: &mut Request) -> Reply {
    let (flags, now) = (request.int(3)?, request.local.system.clock.date());
    let node = match request.optional(1)? {
        Some(_) => named(request, At(0), flags)?,
        None => opened(request)?,
    };
    let mut times = [Some(now); 2];
    if let Some(list) = request.optional(2)? {
        for (time, at) in times.iter_mut().zip([list, list.offset(16)]) {
            *time = match request.read_number(at.offset(8), Width::W64)? as c_long {
                UTIME_NOW => Some(now),
                UTIME_OMIT => None,
                part @ 0..1_000_000_000 => {
                    Some([request.read_number(at, Width::W64)?, part as u64])
                }
                _ => return errno(EINVAL),
            };
        }
    }
    if times != [Some(now); 2] || view(request).tree.nodes[node].permits(W_OK).is_err() {
        check_owner(request, node)?;
    }
    let node = &mut parts(request).0.tree.nodes[node];
    node.accessed = times[0].or(node.accessed).or(Some(node.modified));
    node.modified = times[1].unwrap_or(node.modified);
    Ok(0)
}

/// What the path has made lies on the file system of the nearest real folder.
fn describe_file_system(request: &mut Request, path: &Path) -> Reply {
    let (to, disk) = (request.address(1)?, &mut request.world.disk);
    let Some(words) = path.ancestors().find_map(|path| disk.file_system(path)) else {
        return errno(EIO);
    };
    Ok(request.write_words(to, &words).map(|()| 0)?)
}
