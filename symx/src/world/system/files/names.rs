//! The system calls that take the name of a file.

use super::tree::{Data, Inode, Kind, Node, Place};
use super::{Handler, Target, disk, parts, view};
use crate::world::assumption;
use crate::world::system::{Refusal, Reply, Request, errno, unsupported};
use libc::*;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::rc::Rc;

/// Which arguments name a file.
#[derive(Clone, Copy)]
pub enum Name {
    /// A path.
    Plain(usize),
    /// A folder's descriptor, and in the next argument a path.
    At(usize),
}
use Name::{At, Plain};

impl Name {
    /// The index of the first argument after the name.
    pub fn end(self) -> usize {
        match self {
            Plain(index) => index + 1,
            At(index) => index + 2,
        }
    }
}

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_open => |request| open(request, Plain(0)),
        SYS_openat => |request| open(request, At(0)),
        SYS_stat => |request| status(request, Plain(0), 0),
        SYS_lstat => |request| status(request, Plain(0), AT_SYMLINK_NOFOLLOW),
        SYS_newfstatat => |request| flagged(request, 3, |r, flags| status(r, At(0), flags)),
        SYS_fstat => |request| {
            let (fd, to) = (request.int(0)?, request.address(1)?);
            let words = describe_descriptor(request, fd)?;
            Ok(request.write_words(to, &words).map(|()| 0)?)
        },
        SYS_statx => extended_status,
        SYS_access => |request| access(request, Plain(0)),
        SYS_faccessat | SYS_faccessat2 => |request| access(request, At(0)),
        SYS_mkdir => |request| make_folder(request, Plain(0)),
        SYS_mkdirat => |request| make_folder(request, At(0)),
        SYS_unlink => |request| remove(request, Plain(0), 0),
        SYS_rmdir => |request| remove(request, Plain(0), AT_REMOVEDIR),
        SYS_unlinkat => |request| flagged(request, 2, |r, flags| remove(r, At(0), flags)),
        SYS_rename => |request| rename(request, Plain(0), Plain(1), 0),
        SYS_renameat => |request| rename(request, At(0), At(2), 0),
        SYS_renameat2 => |request| flagged(request, 4, |r, flags| rename(r, At(0), At(2), flags)),
        SYS_link => |request| link(request, Plain(0), Plain(1), 0),
        SYS_linkat => |request| flagged(request, 4, |r, flags| link(r, At(0), At(2), flags)),
        SYS_symlink => |request| make_link(request, Plain(1)),
        SYS_symlinkat => |request| make_link(request, At(1)),
        SYS_readlink => |request| read_link(request, Plain(0)),
        SYS_readlinkat => |request| read_link(request, At(0)),
        SYS_getcwd => |request| {
            let (to, room) = (request.address(0)?, request.long(1)?);
            request.world.assumptions.insert(assumption::ENVIRONMENT);
            let mut path = working_folder(request)?.into_os_string().into_vec();
            path.push(0);
            if path.len() as u64 > room {
                return errno(ERANGE);
            }
            Ok(request.m.write_bytes(to, &path).map(|()| path.len() as u64)?)
        },
        SYS_chdir => |request| {
            let place = find(request, Plain(0), true)?;
            enter(request, place.existing()?, place.path)
        },
        SYS_fchdir => |request| {
            let fd = request.int(0)?;
            match view(request).get(fd)?.target.clone() {
                Target::Node { node, path } => enter(request, node, path),
                _ => errno(ENOTDIR),
            }
        },
        SYS_truncate => |request| {
            let (node, len) = (existing(request, Plain(0))?, request.long(1)?);
            let now = request.local.system.clock.date();
            let (files, disk) = parts(request);
            files.tree.nodes[node].permits(W_OK)?;
            if (len as i64) < 0 {
                return errno(EINVAL);
            }
            files.edit(disk, node, len, now)?.truncate(len as usize);
            Ok(0)
        },
        _ => return None,
    })
}

fn flagged(request: &mut Request, index: usize, then: fn(&mut Request, c_int) -> Reply) -> Reply {
    let flags = request.int(index)?;
    then(request, flags)
}

fn working_folder(request: &Request) -> Reply<PathBuf> {
    match &view(request).working_folder {
        Some(folder) => Ok(folder.clone()),
        None => std::env::current_dir().map_err(|error| Refusal::Errno(disk::number(error))),
    }
}

fn enter(request: &mut Request, folder: Inode, path: PathBuf) -> Reply {
    let files = parts(request).0;
    if !files.tree.nodes[folder].is_folder() {
        return errno(ENOTDIR);
    }
    files.working_folder = Some(path);
    Ok(0)
}

fn text(request: &mut Request, index: usize) -> Reply<PathBuf> {
    let Some(start) = request.optional(index)? else { return errno(EFAULT) };
    let bytes = request.m.read_c_string(start)?;
    match bytes.len() {
        0 => errno(ENOENT),
        1..4096 => Ok(OsString::from_vec(bytes).into()),
        _ => errno(ENAMETOOLONG),
    }
}

pub fn find(request: &mut Request, name: Name, follow: bool) -> Reply<Place> {
    let mut path = text(request, name.end() - 1)?;
    if path.is_relative() {
        let fd = if let At(index) = name { request.int(index)? } else { AT_FDCWD };
        path = match fd {
            AT_FDCWD => working_folder(request)?.join(path),
            _ => match &view(request).get(fd)?.target {
                Target::Node { path: folder, .. } => folder.join(path),
                _ => return errno(ENOTDIR),
            },
        };
    }
    request.world.read_outside = true;
    request.world.assumptions.insert(assumption::FILES);
    let (files, disk) = parts(request);
    files.tree.resolve(disk, &path, follow)
}

fn existing(request: &mut Request, name: Name) -> Reply<Inode> {
    find(request, name, true)?.existing()
}

fn open(request: &mut Request, name: Name) -> Reply {
    let flags = request.int(name.end())?;
    let is_unnamed = flags & O_TMPFILE == O_TMPFILE;
    let is_exclusive = flags & (O_CREAT | O_EXCL) == O_CREAT | O_EXCL;
    let creates = flags & O_CREAT != 0 || is_unnamed;
    let permissions = if creates { permissions(request, name.end() + 1)? } else { 0 };
    let place = find(request, name, flags & O_NOFOLLOW == 0 && !is_exclusive)?;
    let now = request.local.system.clock.date();
    if let Some(node) = place.node.filter(|_| flags & O_TRUNC != 0) {
        view(request).check_unmapped(node)?;
    }
    let (tree, empty) = (&mut parts(request).0.tree, Kind::File(Data::Written(Rc::default())));
    let node = match place.node {
        None if flags & O_CREAT != 0 => tree.create(&place, Node::new(empty, permissions, now))?,
        None => return errno(ENOENT),
        Some(_) if is_exclusive => return errno(EEXIST),
        Some(node) if flags & O_DIRECTORY != 0 && !tree.nodes[node].is_folder() => {
            return errno(ENOTDIR);
        }
        Some(folder) if is_unnamed => {
            tree.nodes[folder].permits(W_OK)?;
            tree.add(Node::new(empty, permissions, now))
        }
        Some(node) if flags & O_PATH != 0 => node,
        Some(node) => {
            let found = &mut tree.nodes[node];
            let wanted = [R_OK, W_OK, R_OK | W_OK, R_OK | W_OK][(flags & O_ACCMODE) as usize];
            match found.kind {
                Kind::Link(_) => return errno(ELOOP),
                Kind::Folder(_) if wanted != R_OK || creates => return errno(EISDIR),
                Kind::Special => return open_device(request, &place, flags),
                Kind::Folder(_) | Kind::File(_) => found.permits(wanted)?,
            }
            if flags & O_TRUNC != 0 && wanted != R_OK {
                (found.kind, found.modified) = (empty, now);
            }
            node
        }
    };
    parts(request).0.install(Target::Node { node, path: place.path }, flags)
}

fn open_device(request: &mut Request, place: &Place, flags: c_int) -> Reply {
    let target = match place.path.to_str() {
        Some("/dev/null") => Target::Null,
        Some("/dev/zero") => Target::Zeros,
        Some("/dev/random" | "/dev/urandom") => Target::Random,
        _ => return unsupported(format!("the special file {}", place.path.display())),
    };
    parts(request).0.install(target, flags)
}

/// The words of a `struct stat`.
type Status = [u64; 18];

fn describe(node: &Node, inode: Inode) -> Status {
    let len = node.len();
    let mut words = [0; 18];
    words[..3].copy_from_slice(&[1, inode as u64 + 1, node.links.into()]);
    words[3] = u64::from(node.mode) | u64::from(node.owner[0]) << 32;
    words[4..9].copy_from_slice(&[node.owner[1].into(), 0, len, 4096, len.div_ceil(4096) * 8]);
    let accessed = node.accessed.unwrap_or(node.modified);
    words[9..15].copy_from_slice(&[accessed, node.modified, node.modified].concat());
    words
}

fn describe_descriptor(request: &Request, fd: c_int) -> Reply<Status> {
    let files = view(request);
    let format = match files.get(fd)?.target {
        Target::Node { node, .. } => return Ok(describe(&files.tree.nodes[node], node)),
        Target::Pipe(_) => S_IFIFO,
        Target::Socket { .. } => S_IFSOCK,
        Target::Counter { .. } | Target::Epoll(_) => 0,
        Target::Input | Target::Null | Target::Zeros | Target::Random => S_IFCHR,
    };
    let empty = Node::new(Kind::File(Data::Written(Rc::default())), 0, [0; 2]);
    Ok(describe(&Node { mode: format | 0o666, links: 1, ..empty }, 1 << 32))
}

fn describe_named(request: &mut Request, name: Name, flags: c_int) -> Reply<Status> {
    if flags & AT_EMPTY_PATH != 0
        && text(request, 1).is_err_and(|it| matches!(it, Refusal::Errno(ENOENT)))
    {
        let fd = request.int(0)?;
        return describe_descriptor(request, fd);
    }
    let node = find(request, name, flags & AT_SYMLINK_NOFOLLOW == 0)?.existing()?;
    Ok(describe(&view(request).tree.nodes[node], node))
}

fn status(request: &mut Request, name: Name, flags: c_int) -> Reply {
    let (words, to) = (describe_named(request, name, flags)?, request.address(name.end())?);
    request.write_words(to, &words)?;
    Ok(0)
}

fn extended_status(request: &mut Request) -> Reply {
    let (flags, to) = (request.int(2)?, request.address(4)?);
    let plain = describe_named(request, At(0), flags)?;
    let (mode, owner) = (plain[3] & 0xffff, plain[3] & !0xffff_ffff);
    let mut words = [0; 32];
    words[0] = u64::from(STATX_BASIC_STATS | STATX_BTIME) | plain[7] << 32;
    words[2..7].copy_from_slice(&[
        plain[2] | owner,
        plain[4] | mode << 32,
        plain[1],
        plain[6],
        plain[8],
    ]);
    words[8..10].copy_from_slice(&plain[9..11]);
    words[10..16].copy_from_slice(&plain[11..13].repeat(3));
    words[17] = plain[0] << 32;
    request.write_words(to, &words)?;
    Ok(0)
}

fn access(request: &mut Request, name: Name) -> Reply {
    let (node, wanted) = (existing(request, name)?, request.int(name.end())?);
    view(request).tree.nodes[node].permits(wanted).map(|()| 0)
}

fn create(request: &mut Request, name: Name, kind: Kind, permissions: u32) -> Reply {
    let (place, now) = (find(request, name, false)?, request.local.system.clock.date());
    parts(request).0.tree.create(&place, Node::new(kind, permissions, now)).map(|_| 0)
}

fn make_folder(request: &mut Request, name: Name) -> Reply {
    let permissions = permissions(request, name.end())?;
    create(request, name, Kind::Folder(None), permissions)
}

/// What a new file gets of the permissions in argument `index`.
fn permissions(request: &mut Request, index: usize) -> Reply<u32> {
    Ok(request.int(index)? as u32 & !view(request).umask)
}

fn make_link(request: &mut Request, name: Name) -> Reply {
    let target = text(request, 0)?;
    create(request, name, Kind::Link(target), 0o777)
}

fn read_link(request: &mut Request, name: Name) -> Reply {
    let node = find(request, name, false)?.existing()?;
    let (to, room) = (request.address(name.end())?, request.long(name.end() + 1)?);
    let files = view(request);
    let Kind::Link(target) = &files.tree.nodes[node].kind else { return errno(EINVAL) };
    let bytes = target.as_os_str().as_encoded_bytes();
    let bytes = &bytes[..bytes.len().min(room as usize)];
    request.m.write_bytes(to, bytes)?;
    Ok(bytes.len() as u64)
}

/// Checks that `node` can be removed by a call that expects a folder, or by one that does not.
fn check_removal(request: &mut Request, node: Inode, as_folder: bool) -> Reply<()> {
    let (files, disk) = parts(request);
    match as_folder {
        false if files.tree.nodes[node].is_folder() => errno(EISDIR),
        true if !files.tree.list(disk, node)?.is_empty() => errno(ENOTEMPTY),
        _ => Ok(()),
    }
}

fn remove(request: &mut Request, name: Name, flags: c_int) -> Reply {
    let place = find(request, name, false)?;
    check_removal(request, place.existing()?, flags & AT_REMOVEDIR != 0)?;
    let now = request.local.system.clock.date();
    parts(request).0.tree.link(&place, None, now).map(|()| 0)
}

fn rename(request: &mut Request, from: Name, to: Name, flags: c_int) -> Reply {
    let (from, to) = (find(request, from, false)?, find(request, to, false)?);
    let node = from.existing()?;
    match to.node {
        _ if flags as u32 & !RENAME_NOREPLACE != 0 => return unsupported("exchanging two files"),
        Some(_) if flags != 0 => return errno(EEXIST),
        Some(old) if old == node => return Ok(0),
        _ if to.path.starts_with(&from.path) => return errno(EINVAL),
        Some(old) => {
            let is_folder = view(request).tree.nodes[node].is_folder();
            check_removal(request, old, is_folder)?;
        }
        None => {}
    }
    let now = request.local.system.clock.date();
    let tree = &mut parts(request).0.tree;
    tree.nodes[from.folder].permits(W_OK)?;
    tree.link(&to, Some(node), now)?;
    tree.link(&from, None, now).map(|()| 0)
}

fn link(request: &mut Request, from: Name, to: Name, flags: c_int) -> Reply {
    let node = find(request, from, flags & AT_SYMLINK_FOLLOW != 0)?.existing()?;
    let to = find(request, to, false)?;
    let now = request.local.system.clock.date();
    let tree = &mut parts(request).0.tree;
    match to.node {
        Some(_) => errno(EEXIST),
        None if tree.nodes[node].is_folder() => errno(EPERM),
        None => tree.link(&to, Some(node), now).map(|()| 0),
    }
}
