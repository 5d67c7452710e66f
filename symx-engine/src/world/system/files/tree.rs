//! The names and files that a path sees: its own changes, laid over the real file system.

use super::assumption::FILE_SYSTEM;
use super::disk::Disk;
use super::node::{Inode, Kind, Node, Time};
use crate::world::system::{Reply, errno, process, unsupported};
use libc::*;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::ops::{Index, IndexMut};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

const MAX_NAME: usize = 255;
/// What `/proc/self` holds that is the same for the test as for the engine.
const SHARED_WITH_ENGINE: [&str; 5] = ["exe", "cgroup", "mountinfo", "mounts", "cpuset"];

#[derive(Clone, Default, PartialEq)]
pub struct Tree {
    pub nodes: Vec<Node>,
    /// What has been looked up, made or removed in each folder.
    entries: BTreeMap<(Inode, OsString), Option<Inode>>,
    /// The real files that have several names, by their device and inode number.
    hard_linked: BTreeMap<([u32; 2], u64), Inode>,
    /// Absent if the real one cannot be reached from the root.
    pub working_folder: Option<Inode>,
}

impl Index<Inode> for Tree {
    type Output = Node;

    fn index(&self, node: Inode) -> &Node {
        &self.nodes[node]
    }
}

impl IndexMut<Inode> for Tree {
    fn index_mut(&mut self, node: Inode) -> &mut Node {
        &mut self.nodes[node]
    }
}

impl Tree {
    pub const ROOT: Inode = 0;

    /// Finds the root and the working folder, before anything can have moved them.
    pub(super) fn prepare(&mut self, disk: &mut Disk) -> Reply<()> {
        if self.nodes.is_empty() {
            self.add_real(disk, Self::ROOT, OsStr::new(""), Path::new("/").into())?;
            self.working_folder = disk.working_folder().and_then(|path| {
                let mut names = path.iter().skip(1);
                names.try_fold(Self::ROOT, |folder, name| self.entry(disk, folder, name).ok()?)
            });
        }
        Ok(())
    }

    fn add(&mut self, node: Node) -> Inode {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    fn add_real(
        &mut self,
        disk: &mut Disk,
        folder: Inode,
        name: &OsStr,
        path: Rc<Path>,
    ) -> Reply<Option<Inode>> {
        let Some(status) = disk.status(&path)? else { return Ok(None) };
        let kind = match u32::from(status.stx_mode) & S_IFMT {
            S_IFREG => Kind::File(None),
            S_IFDIR => Kind::Folder(folder, name.to_owned()),
            S_IFLNK if *path == *Path::new("/proc/self") => {
                Kind::Link(process::ID.to_string().as_bytes().into())
            }
            S_IFLNK => Kind::Link(disk.link_target(&path)?),
            _ => Kind::Special([status.stx_rdev_major, status.stx_rdev_minor]),
        };
        let mut node = Node::of_real(kind, path, &status);
        if self.nodes.get(folder).is_some_and(|folder| folder.shares_mount(&node)) {
            node.mount.path = Rc::clone(&self[folder].mount.path);
        }
        if node.is_folder() || node.links == 1 {
            return Ok(Some(self.add(node)));
        }
        let (identity, next) = ((node.mount.device, status.stx_ino), self.nodes.len());
        let first = *self.hard_linked.entry(identity).or_insert(next);
        Ok(Some(if first == next { self.add(node) } else { first }))
    }

    /// The real folder whose entries show through, if any, and whether it is `/proc` or the
    /// process's own folder there. The entries of those two would describe the engine.
    fn beneath(&self, disk: &mut Disk, folder: Inode) -> Reply<Option<(Rc<Path>, bool)>> {
        let Some(real) = &self[folder].real else { return Ok(None) };
        if !self[folder].file_system(disk)?.is_proc() {
            return Ok(Some((Rc::clone(&real.path), false)));
        } else if !real.path.starts_with("/proc") {
            return unsupported("a second /proc");
        }
        let is_personal = ["/proc", "/proc/self"].iter().any(|it| *real.path == *Path::new(it));
        Ok(Some((Rc::clone(&real.path), is_personal)))
    }

    pub(super) fn entry(
        &mut self,
        disk: &mut Disk,
        folder: Inode,
        name: &OsStr,
    ) -> Reply<Option<Inode>> {
        let key = (folder, name.to_owned());
        if self[folder].links == 0 {
            return errno(ENOENT);
        } else if name.len() > MAX_NAME {
            self[folder].check_stored(disk)?;
            return errno(ENAMETOOLONG);
        } else if let Some(&known) = self.entries.get(&key) {
            return Ok(known);
        }
        let Some((real, is_personal)) = self.beneath(disk, folder)? else { return Ok(None) };
        let path = real.join(name);
        if is_personal {
            let text = name.to_string_lossy();
            let is_known = match real.ends_with("self") {
                true => SHARED_WITH_ENGINE.contains(&&*text),
                false => text != "thread-self" && text.parse::<u32>().is_err(),
            };
            if !real.ends_with("self") && text == process::ID.to_string() {
                return self.add_own_process(disk, key);
            } else if !is_known {
                return unsupported(format!("{}, which describes a process", path.display()));
            }
        }
        let found = self.add_real(disk, folder, name, path.into())?;
        if found.is_some() {
            self.entries.insert(key, found);
        }
        Ok(found)
    }

    /// The folder that `/proc/self` leads to, which has the model's process id for its name.
    fn add_own_process(&mut self, disk: &mut Disk, key: (Inode, OsString)) -> Reply<Option<Inode>> {
        let path =
            Path::new("/proc").join(OsStr::from_bytes(&disk.link_target("/proc/self".as_ref())?));
        let found = self.add_real(disk, key.0, &key.1, path.into())?;
        if let Some(real) = found.and_then(|node| self[node].real.as_mut()) {
            real.path = Path::new("/proc/self").into();
        }
        self.entries.insert(key, found);
        Ok(found)
    }

    /// The folder that `..` leads to.
    pub fn parent(&self, folder: Inode) -> Inode {
        match self[folder].kind {
            Kind::Folder(parent, _) => parent,
            _ => folder,
        }
    }

    /// The folder and those above it, but for the root.
    pub fn ancestors(&self, folder: Inode) -> impl Iterator<Item = Inode> {
        std::iter::successors(Some(folder), |&it| Some(self.parent(it)))
            .take_while(|&it| it != Self::ROOT)
    }

    /// Checks that the folder's entries may change.
    pub(super) fn check_writable(&self, disk: &mut Disk, folder: Inode) -> Reply<()> {
        self[folder].permits(disk, W_OK | X_OK)
    }

    /// Makes a node with no name yet, which belongs in `folder`.
    pub(super) fn make(
        &mut self,
        disk: &mut Disk,
        folder: Inode,
        kind: Kind,
        permissions: u32,
        now: Time,
    ) -> Reply<Inode> {
        self.check_writable(disk, folder)?;
        let parent = &self[folder];
        if parent.real.as_ref().is_some_and(|real| disk.has_default_acl(&real.path)) {
            disk.rely_on(FILE_SYSTEM);
        }
        let inherited = parent.mode & S_ISGID;
        if inherited & permissions != 0 {
            return unsupported("a new set-group-id file in a set-group-id folder");
        }
        let (format, links) = match kind {
            Kind::Folder(..) => (S_IFDIR | inherited, 1),
            Kind::Link(_) => (S_IFLNK, 0),
            Kind::File(_) | Kind::Special(_) => (S_IFREG, 0),
        };
        let user = disk.user();
        Ok(self.add(Node {
            kind,
            mode: format | permissions,
            owner: [user.id, if inherited == 0 { user.group } else { parent.owner[1] }],
            accessed: now,
            modified: now,
            changed: now,
            born: now,
            links,
            mount: parent.mount.clone(),
            real: None,
        }))
    }

    /// Gives the node a name that is not in use.
    pub fn attach(&mut self, folder: Inode, name: &OsStr, node: Inode, now: Time) {
        self.entries.insert((folder, name.to_owned()), Some(node));
        self[folder].touch(now);
        self[node].changed = now;
        self[node].links += 1;
        if self[node].is_folder() {
            self[node].kind = Kind::Folder(folder, name.to_owned());
            self[folder].links += 1;
        }
    }

    /// Takes one of the node's names away, as the first half of moving or removing it.
    pub fn detach(&mut self, folder: Inode, name: &OsStr, node: Inode, now: Time) {
        let key = (folder, name.to_owned());
        if self[folder].real.is_some() {
            self.entries.insert(key, None);
        } else {
            self.entries.remove(&key);
        }
        self[folder].touch(now);
        self[node].changed = now;
        self[node].links = self[node].links.saturating_sub(1);
        if self[node].is_folder() {
            // Some file systems count 1 for every folder, and 0 would mean that it was removed.
            self[folder].links = self[folder].links.saturating_sub(1).max(1);
        }
    }

    pub fn remove(&mut self, folder: Inode, name: &OsStr, node: Inode, now: Time) {
        self.detach(folder, name, node, now);
        if self[node].is_folder() {
            self[node].links = 0;
        }
    }

    /// The names in a folder, sorted.
    pub(super) fn list(&self, disk: &mut Disk, folder: Inode) -> Reply<Vec<OsString>> {
        let mut names = match self.beneath(disk, folder)? {
            Some((real, true)) => return unsupported(format!("listing {}", real.display())),
            Some((real, false)) => disk.names(&real)?,
            None => Vec::new(),
        };
        names.retain(|name| !self.entries.contains_key(&(folder, name.clone())));
        let known = self.entries.range((folder, OsString::new())..(folder + 1, OsString::new()));
        names.extend(known.filter(|(_, node)| node.is_some()).map(|(key, _)| key.1.clone()));
        names.sort();
        Ok(names)
    }
}
