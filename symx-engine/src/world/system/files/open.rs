//! Opening a file by its name.

use super::names::Name::{self, At, Plain};
use super::names::{Named, flags};
use super::node::{Inode, Kind, Time};
use super::walk::{Last, Place, Walk};
use super::{Device, Handler, LARGE_FILE, Target, now, parts, umask, view};
use crate::world::system::{Reply, Request, errno, unsupported};
use libc::*;
use std::rc::Rc;

/// `O_TMPFILE` includes `O_DIRECTORY`.
const UNNAMED: c_int = O_TMPFILE & !O_DIRECTORY;
/// The flags that `F_GETFL` shows afterwards, and those that only matter while opening.
const LASTING: c_int =
    O_ACCMODE | O_APPEND | O_NONBLOCK | O_SYNC | O_NOFOLLOW | O_TMPFILE | O_PATH | O_NOATIME;
const PASSING: c_int = O_CREAT | O_EXCL | O_NOCTTY | O_TRUNC;

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_open => |request| with_flags(request, Plain(0)),
        SYS_openat => |request| with_flags(request, At(0)),
        SYS_creat => |request| open(request, Plain(0), O_CREAT | O_WRONLY | O_TRUNC, 1),
        _ => return None,
    })
}

fn with_flags(request: &mut Request, name: Name) -> Reply {
    let flags = flags(request, name.end(), LASTING | PASSING | O_CLOEXEC | LARGE_FILE)?;
    open(request, name, flags, name.end() + 1)
}

fn open(request: &mut Request, name: Name, flags: c_int, mode_index: usize) -> Reply {
    let flags = match flags & O_PATH {
        0 => flags | LARGE_FILE,
        _ => flags & (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
    };
    let has = |wanted: c_int| flags & wanted == wanted;
    if has(UNNAMED) && (!has(O_DIRECTORY) || has(O_CREAT) || flags & O_ACCMODE == O_RDONLY) {
        return errno(EINVAL);
    } else if has(O_ACCMODE) || has(O_CREAT | O_DIRECTORY) || flags & O_SYNC == O_SYNC & !O_DSYNC {
        return unsupported(format!("opening a file with the flags {flags:#o}"));
    }
    let mut permissions = 0;
    if has(O_CREAT) || has(UNNAMED) {
        permissions = request.int(mode_index)? as u32 & 0o7777 & !umask(request)?;
    }
    let (named, now) = (name.read(request)?, now(request));
    named.check_length()?;
    view(request).lowest_free(0)?;
    let (node, is_new) = if has(O_CREAT) {
        let (mut walk, place) = named.walk(request)?;
        find_or_create(&mut walk, place, flags, permissions, now)?
    } else {
        find(request, &named, flags, permissions)?
    };
    let target = match is_new || has(O_PATH) {
        true => Target::Node(node),
        false => open_existing(request, node, flags)?,
    };
    parts(request).0.install(target, flags & !PASSING)
}

fn empty() -> Kind {
    Kind::File(Some(Rc::default()))
}

/// The node, and whether it is new.
fn find(request: &mut Request, named: &Named, flags: c_int, mode: u32) -> Reply<(Inode, bool)> {
    let node =
        named.find(request, if flags & O_NOFOLLOW == 0 { 0 } else { AT_SYMLINK_NOFOLLOW })?;
    let now = now(request);
    let (files, disk) = parts(request);
    if flags & O_DIRECTORY != 0 && !files.tree[node].is_folder() {
        errno(ENOTDIR)
    } else if flags & UNNAMED == 0 {
        Ok((node, false))
    } else if files.tree[node].links == 0 {
        unsupported("an unnamed file in a folder that was removed")
    } else {
        Ok((files.tree.make(disk, node, empty(), mode, now)?, true))
    }
}

fn find_or_create(
    walk: &mut Walk,
    place: Place,
    flags: c_int,
    permissions: u32,
    now: Time,
) -> Reply<(Inode, bool)> {
    let Last::Name(name) = &place.last else {
        return errno(if flags & O_EXCL != 0 { EEXIST } else { EISDIR });
    };
    if place.has_final_slash {
        return errno(EISDIR);
    }
    let Some(node) = walk.entry(&place)? else {
        let node = walk.tree.make(walk.disk, place.folder, empty(), permissions, now)?;
        walk.tree.attach(place.folder, name, node, now);
        return Ok((node, true));
    };
    if flags & O_EXCL != 0 {
        return errno(EEXIST);
    } else if flags & O_NOFOLLOW == 0
        && let Some(target) = walk.through(place.folder, node)?
    {
        return find_or_create(walk, target, flags, permissions, now);
    } else if walk.tree[node].is_folder() {
        return errno(EISDIR);
    }
    walk.check_unprotected(place.folder, node)?;
    Ok((node, false))
}

fn open_existing(request: &mut Request, node: Inode, flags: c_int) -> Reply<Target> {
    let now = now(request);
    let (files, disk) = parts(request);
    let found = &files.tree[node];
    let truncates = flags & O_TRUNC != 0;
    let wanted = [R_OK, W_OK, R_OK | W_OK][(flags & O_ACCMODE) as usize];
    let wanted = if truncates { wanted | W_OK } else { wanted };
    let target = match (&found.kind, found.mode & S_IFMT) {
        (Kind::Link(_), _) => return errno(ELOOP),
        (Kind::Folder(..), _) if wanted != R_OK => return errno(EISDIR),
        (Kind::Folder(..) | Kind::File(_), _) => Target::Node(node),
        (Kind::Special([1, 3]), S_IFCHR) => Target::Device(node, Device::Null),
        (Kind::Special([1, 5]), S_IFCHR) => Target::Device(node, Device::Zero),
        (Kind::Special([1, 7]), S_IFCHR) => Target::Device(node, Device::Full),
        (Kind::Special([1, 8 | 9]), S_IFCHR) => Target::Device(node, Device::Random),
        (Kind::Special(_), _) => {
            let path = found.real.as_ref().map_or(&found.mount.path, |real| &real.path);
            return unsupported(format!("the special file {}", path.display()));
        }
    };
    found.permits(disk, wanted)?;
    if wanted != R_OK {
        found.check_not_running()?;
    }
    if flags & O_NOATIME != 0 && !disk.user().acts_as(found.owner[0]) {
        return errno(EPERM);
    } else if truncates && found.is_file() {
        files.resize(disk, node, 0, now)?;
    }
    Ok(target)
}
