//! The arguments that name a file, and the working folder that they start from.

use super::node::{Inode, Kind};
use super::tree::Tree;
use super::walk::{Place, Walk};
use super::{Handler, parts, prepare_output, view};
use crate::world::assumption::ENVIRONMENT;
use crate::world::system::{Reply, Request, errno, unsupported};
use libc::*;
use std::os::unix::ffi::OsStrExt;

/// Which arguments name a file.
#[derive(Clone, Copy)]
pub enum Name {
    /// A path.
    Plain(usize),
    /// A folder's descriptor, and in the next argument a path.
    At(usize),
}
use Name::{At, Plain};

/// What the arguments of a [`Name`] held.
pub struct Named {
    pub fd: c_int,
    pub path: Vec<u8>,
}

impl Name {
    /// The index of the first argument after the name.
    pub fn end(self) -> usize {
        match self {
            Plain(index) => index + 1,
            At(index) => index + 2,
        }
    }

    pub(super) fn read(self, request: &mut Request) -> Reply<Named> {
        let Some(start) = request.optional(self.end() - 1)? else { return errno(EFAULT) };
        let path = request.m.read_c_string(start)?;
        let fd = match self {
            At(index) if !path.starts_with(b"/") => request.int(index)?,
            _ => AT_FDCWD,
        };
        Ok(Named { fd, path })
    }
}

impl Named {
    pub(super) fn check_length(&self) -> Reply<()> {
        match self.path.len() {
            0 => errno(ENOENT),
            len if len < PATH_MAX as usize => Ok(()),
            _ => errno(ENAMETOOLONG),
        }
    }

    /// What a relative path starts from.
    fn start(&self, request: &mut Request) -> Reply<Inode> {
        let (files, disk) = parts(request);
        files.tree.prepare(disk)?;
        match (self.fd, files.tree.working_folder) {
            _ if self.path.starts_with(b"/") => Ok(Tree::ROOT),
            (AT_FDCWD, Some(folder)) => Ok(folder),
            (AT_FDCWD, None) => unsupported("a working folder that cannot be reached"),
            (fd, _) => match files.get_any(fd)?.target.node() {
                Some(node) => Ok(node),
                None if self.path.is_empty() => unsupported("an empty path on what is not a file"),
                None => errno(ENOTDIR),
            },
        }
    }

    /// Follows the path up to its last name.
    pub(super) fn walk<'a>(&self, request: &'a mut Request) -> Reply<(Walk<'a>, Place)> {
        self.check_length()?;
        let start = self.start(request)?;
        let (files, disk) = parts(request);
        disk.rely_on_files();
        let mut walk = Walk::new(&mut files.tree, disk);
        let place = walk.place(start, &self.path)?;
        Ok((walk, place))
    }

    /// The node, under `AT_SYMLINK_NOFOLLOW` and `AT_EMPTY_PATH`.
    pub(super) fn find(&self, request: &mut Request, flags: c_int) -> Reply<Inode> {
        if self.path.is_empty() && flags & AT_EMPTY_PATH != 0 {
            return self.start(request);
        }
        let (mut walk, place) = self.walk(request)?;
        walk.finish(place, flags & AT_SYMLINK_NOFOLLOW == 0)
    }
}

pub fn find(request: &mut Request, name: Name, flags: c_int) -> Reply<Inode> {
    name.read(request)?.find(request, flags)
}

/// The flags in argument `index`, which may only be among the `known` ones.
pub fn flags(request: &mut Request, index: usize, known: c_int) -> Reply<c_int> {
    match request.int(index)? {
        flags if flags & !known == 0 => Ok(flags),
        flags => unsupported(format!("the flags {:#x} of a call on descriptors", flags & !known)),
    }
}

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_getcwd => working_folder,
        SYS_chdir => |request| find(request, Plain(0), 0).and_then(|node| enter(request, node)),
        SYS_fchdir => |request| {
            let fd = request.int(0)?;
            let node = view(request).get_any(fd)?.target.node();
            node.map_or(errno(ENOTDIR), |node| enter(request, node))
        },
        SYS_readlink => |request| read_link(request, Plain(0)),
        SYS_readlinkat => |request| read_link(request, At(0)),
        _ => return None,
    })
}

fn working_folder(request: &mut Request) -> Reply {
    let (to, room) = (request.address(0)?, request.long(1)?);
    prepare_output(request, to, room.min(PATH_MAX as u64))?;
    let folder = Named { fd: AT_FDCWD, path: Vec::new() }.start(request)?;
    let (files, disk) = parts(request);
    disk.rely_on(ENVIRONMENT);
    if files.tree[folder].links == 0 {
        return errno(ENOENT);
    }
    let mut path = Vec::new();
    for above in files.tree.ancestors(folder) {
        if let Kind::Folder(_, name) = &files.tree[above].kind {
            path = [b"/", name.as_bytes(), &path].concat();
        }
    }
    path.extend(if path.is_empty() { &b"/\0"[..] } else { b"\0" });
    match path.len() {
        len if len > PATH_MAX as usize => errno(ENAMETOOLONG),
        len if len as u64 > room => errno(ERANGE),
        len => Ok(request.m.write_bytes(to, &path).map(|()| len as u64)?),
    }
}

fn enter(request: &mut Request, folder: Inode) -> Reply {
    let (files, disk) = parts(request);
    if !files.tree[folder].is_folder() {
        return errno(ENOTDIR);
    }
    files.tree[folder].permits(disk, X_OK)?;
    files.tree.working_folder = Some(folder);
    Ok(0)
}

fn read_link(request: &mut Request, name: Name) -> Reply {
    let (to, room) = (request.address(name.end())?, request.int(name.end() + 1)?);
    if room <= 0 {
        return errno(EINVAL);
    }
    prepare_output(request, to, room.min(PATH_MAX) as u64)?;
    let named = name.read(request)?;
    let node = named.find(request, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)?;
    let files = view(request);
    let Kind::Link(target) = &files.tree[node].kind else {
        return errno(if named.path.is_empty() { ENOENT } else { EINVAL });
    };
    let bytes = &target[..target.len().min(room as usize)];
    request.m.write_bytes(to, bytes)?;
    Ok(bytes.len() as u64)
}
