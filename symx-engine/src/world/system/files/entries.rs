//! Adding, removing and moving the entries of folders. The checks come in the kernel's order,
//! which decides the error when several apply.

use super::disk::Disk;
use super::names::Name::{self, At, Plain};
use super::names::{Named, flags};
use super::node::{Inode, Kind};
use super::tree::Tree;
use super::walk::Last;
use super::{Handler, now, parts, umask};
use crate::world::system::{Refusal, Reply, Request, errno, unsupported};
use libc::*;
use std::ffi::OsString;

/// Beyond these, file systems differ in what they allow.
const PORTABLE_LINKS: u32 = 32_000;
const PORTABLE_TARGET: usize = 1023;

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_mkdir => |request| make_folder(request, Plain(0)),
        SYS_mkdirat => |request| make_folder(request, At(0)),
        SYS_symlink => |request| make_link(request, Plain(1)),
        SYS_symlinkat => |request| make_link(request, At(1)),
        SYS_link => |request| link(request, Plain(0), Plain(1), 0),
        SYS_linkat => |request| {
            flags(request, 4, AT_SYMLINK_FOLLOW).and_then(|it| link(request, At(0), At(2), it))
        },
        SYS_unlink => |request| remove(request, Plain(0), false),
        SYS_rmdir => |request| remove(request, Plain(0), true),
        SYS_unlinkat => {
            |request| flags(request, 2, AT_REMOVEDIR).and_then(|it| remove(request, At(0), it != 0))
        }
        SYS_rename => |request| rename(request, Plain(0), Plain(1), true),
        SYS_renameat => |request| rename(request, At(0), At(2), true),
        SYS_renameat2 => |request| {
            let flags = flags(request, 4, RENAME_NOREPLACE as c_int)?;
            rename(request, At(0), At(2), flags == 0)
        },
        _ => return None,
    })
}

/// A folder, and a name that it does not hold.
fn vacancy(request: &mut Request, named: &Named, is_folder: bool) -> Reply<(Inode, OsString)> {
    let (mut walk, place) = named.walk(request)?;
    match (walk.entry(&place)?, place.last) {
        (None, _) if place.has_final_slash && !is_folder => errno(ENOENT),
        (None, Last::Name(name)) => Ok((place.folder, name)),
        _ => errno(EEXIST),
    }
}

fn make_folder(request: &mut Request, name: Name) -> Reply {
    let permissions = request.int(name.end())? as u32 & 0o1777 & !umask(request)?;
    let named = name.read(request)?;
    let ((folder, name), now) = (vacancy(request, &named, true)?, now(request));
    let (files, disk) = parts(request);
    let node =
        files.tree.make(disk, folder, Kind::Folder(folder, name.clone()), permissions, now)?;
    files.tree.attach(folder, &name, node, now);
    Ok(0)
}

fn make_link(request: &mut Request, name: Name) -> Reply {
    let target = Plain(0).read(request)?;
    target.check_length()?;
    let named = name.read(request)?;
    let ((folder, name), now) = (vacancy(request, &named, false)?, now(request));
    if target.path.len() > PORTABLE_TARGET {
        return unsupported("a link to a path of 1,024 bytes or more");
    }
    let (files, disk) = parts(request);
    let node = files.tree.make(disk, folder, Kind::Link(target.path.into()), 0o777, now)?;
    files.tree.attach(folder, &name, node, now);
    Ok(0)
}

fn link(request: &mut Request, from: Name, to: Name, flags: c_int) -> Reply {
    let (from, to) = (from.read(request)?, to.read(request)?);
    let node = from.find(request, if flags == 0 { AT_SYMLINK_NOFOLLOW } else { 0 })?;
    let ((folder, name), now) = (vacancy(request, &to, false)?, now(request));
    let (files, disk) = parts(request);
    let tree = &mut files.tree;
    if !tree[node].shares_mount(&tree[folder]) {
        return errno(EXDEV);
    } else if !disk.user().acts_as(tree[node].owner[0]) || tree[node].links >= PORTABLE_LINKS {
        return unsupported("a hard link to another user's file, or to one with 32,000 names");
    }
    tree.check_writable(disk, folder)?;
    tree[node].check_changeable(disk)?;
    if tree[node].is_folder() {
        return errno(EPERM);
    }
    tree.attach(folder, &name, node, now);
    Ok(0)
}

impl Tree {
    /// Checks that a call which expects a folder, or one which does not, may take `node` away.
    fn check_removable(
        &self,
        disk: &mut Disk,
        folder: Inode,
        node: Inode,
        expects_folder: bool,
    ) -> Reply<()> {
        self.check_writable(disk, folder)?;
        let (folder, node, user) = (&self[folder], &self[node], disk.user());
        if folder.mode & S_ISVTX != 0 && user.id != folder.owner[0] && !user.acts_as(node.owner[0])
        {
            errno(EPERM)
        } else if node.is_folder() != expects_folder {
            errno(if expects_folder { ENOTDIR } else { EISDIR })
        } else if !node.shares_mount(folder) {
            unsupported("moving or removing a mount point")
        } else {
            node.check_changeable(disk)
        }
    }

    fn check_empty(&self, disk: &mut Disk, node: Inode) -> Reply<()> {
        if self[node].is_folder() && !self.list(disk, node)?.is_empty() {
            return errno(ENOTEMPTY);
        }
        Ok(())
    }
}

fn remove(request: &mut Request, name: Name, expects_folder: bool) -> Reply {
    let now = now(request);
    let (mut walk, place) = name.read(request)?.walk(request)?;
    let name = match &place.last {
        Last::Name(name) => name,
        _ if !expects_folder => return errno(EISDIR),
        Last::Dot => return errno(EINVAL),
        Last::DotDot => return errno(ENOTEMPTY),
        Last::Root => return errno(EBUSY),
    };
    let node = walk.entry(&place)?.ok_or(Refusal::Errno(ENOENT))?;
    if place.has_final_slash && !expects_folder {
        return errno(if walk.tree[node].is_folder() { EISDIR } else { ENOTDIR });
    }
    walk.tree.check_removable(walk.disk, place.folder, node, expects_folder)?;
    walk.tree.check_empty(walk.disk, node)?;
    walk.tree.remove(place.folder, name, node, now);
    Ok(0)
}

fn rename(request: &mut Request, from: Name, to: Name, may_replace: bool) -> Reply {
    let (from, to) = (from.read(request)?, to.read(request)?);
    let (from, to, now) = (from.walk(request)?.1, to.walk(request)?.1, now(request));
    let (files, disk) = parts(request);
    let tree = &mut files.tree;
    let (old_name, new_name) = match (&from.last, &to.last) {
        _ if !tree[from.folder].shares_mount(&tree[to.folder]) => return errno(EXDEV),
        (Last::Name(old), Last::Name(new)) => (old, new),
        (Last::Name(_), _) if !may_replace => return errno(EEXIST),
        _ => return errno(EBUSY),
    };
    let node = tree.entry(disk, from.folder, old_name)?.ok_or(Refusal::Errno(ENOENT))?;
    let replaced = tree.entry(disk, to.folder, new_name)?;
    let is_folder = tree[node].is_folder();
    let replaces_ancestor = tree.ancestors(from.folder).any(|above| Some(above) == replaced);
    if replaced.is_some() && !may_replace {
        return errno(EEXIST);
    } else if !is_folder && (from.has_final_slash || to.has_final_slash) {
        if replaces_ancestor {
            return unsupported("a `rename` with two faults, which kernels report differently");
        }
        return errno(ENOTDIR);
    } else if tree.ancestors(to.folder).any(|above| above == node) {
        return errno(EINVAL);
    } else if replaces_ancestor {
        return errno(ENOTEMPTY);
    } else if replaced == Some(node) {
        return Ok(0);
    }
    tree.check_removable(disk, from.folder, node, is_folder)?;
    match replaced {
        Some(replaced) => tree.check_removable(disk, to.folder, replaced, is_folder)?,
        None => tree.check_writable(disk, to.folder)?,
    }
    if is_folder && from.folder != to.folder {
        // Its `..` changes.
        tree[node].permits(disk, W_OK)?;
    }
    if let Some(replaced) = replaced {
        tree.check_empty(disk, replaced)?;
        tree.remove(to.folder, new_name, replaced, now);
    }
    tree.detach(from.folder, old_name, node, now);
    tree.attach(to.folder, new_name, node, now);
    Ok(0)
}
