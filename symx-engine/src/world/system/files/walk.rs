//! Following a path, one name at a time and with the checks in the kernel's order.
//!
//! Calls differ only in what they do with the last name, so the walk stops before it.

use super::disk::Disk;
use super::node::{Inode, Kind};
use super::tree::Tree;
use crate::world::system::{Refusal, Reply, errno, unsupported};
use libc::*;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

const MAX_LINKS: u32 = 40;

/// How a path ends.
#[derive(PartialEq)]
pub enum Last {
    Name(OsString),
    Dot,
    DotDot,
    /// The path is nothing but slashes.
    Root,
}

/// A path that has been followed up to its last name.
pub struct Place {
    pub folder: Inode,
    pub last: Last,
    pub has_final_slash: bool,
}

pub struct Walk<'a> {
    pub tree: &'a mut Tree,
    pub disk: &'a mut Disk,
    links: u32,
}

impl<'a> Walk<'a> {
    pub fn new(tree: &'a mut Tree, disk: &'a mut Disk) -> Self {
        Self { tree, disk, links: 0 }
    }

    pub(super) fn place(&mut self, start: Inode, path: &[u8]) -> Reply<Place> {
        let folder = if path.starts_with(b"/") { Tree::ROOT } else { start };
        if !self.tree[folder].is_folder() {
            return errno(ENOTDIR);
        }
        let mut place = Place { folder, last: Last::Root, has_final_slash: true };
        for name in path.split(|&byte| byte == b'/').filter(|name| !name.is_empty()) {
            let folder = self.finish(place, true)?;
            self.tree[folder].permits(self.disk, X_OK)?;
            let last = match name {
                b"." => Last::Dot,
                b".." => Last::DotDot,
                _ => Last::Name(OsStr::from_bytes(name).to_owned()),
            };
            place = Place { folder, last, has_final_slash: true };
        }
        Ok(Place { has_final_slash: path.ends_with(b"/"), ..place })
    }

    /// What the last name stands for. A link is not followed.
    pub(super) fn entry(&mut self, place: &Place) -> Reply<Option<Inode>> {
        match &place.last {
            Last::Name(name) => self.tree.entry(self.disk, place.folder, name),
            Last::Dot | Last::Root => Ok(Some(place.folder)),
            Last::DotDot => Ok(Some(self.tree.parent(place.folder))),
        }
    }

    /// Where the node points, if it is a link in `folder`.
    pub(super) fn through(&mut self, folder: Inode, node: Inode) -> Reply<Option<Place>> {
        let Kind::Link(target) = &self.tree[node].kind else { return Ok(None) };
        let target = Rc::clone(target);
        self.links += 1;
        if self.links > MAX_LINKS {
            return errno(ELOOP);
        }
        self.check_unprotected(folder, node)?;
        self.place(folder, &target).map(Some)
    }

    /// Settings of the kernel decide what may be done with a stranger's file in a folder like `/tmp`.
    pub(super) fn check_unprotected(&mut self, folder: Inode, node: Inode) -> Reply<()> {
        let (folder, owner) = (&self.tree[folder], self.tree[node].owner[0]);
        let is_shared = folder.mode & S_ISVTX != 0 && folder.mode & (S_IWOTH | S_IWGRP) != 0;
        if is_shared && ![folder.owner[0], self.disk.user().id].contains(&owner) {
            return unsupported("another user's file in a sticky folder");
        }
        Ok(())
    }

    /// The node at the place, which must exist. A final slash asks for a folder, even behind a link.
    pub(super) fn finish(&mut self, place: Place, follow: bool) -> Reply<Inode> {
        let mut node = self.entry(&place)?.ok_or(Refusal::Errno(ENOENT))?;
        if (follow || place.has_final_slash)
            && let Some(target) = self.through(place.folder, node)?
        {
            node = self.finish(target, true)?;
        }
        if place.has_final_slash && !self.tree[node].is_folder() {
            return errno(ENOTDIR);
        }
        Ok(node)
    }
}
