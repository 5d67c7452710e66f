//! The names and files that a path sees: its own changes, laid over the real file system.

use super::disk::{self, Disk, MAX_FILE};
use crate::machine::Value;
use crate::world::system::{Refusal, Reply, errno, unsupported};
use libc::*;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

const MAX_LINKS: u32 = 40;

/// The bytes of a file.
#[derive(Clone, PartialEq)]
pub enum Data {
    /// Those of this real file, which are read when they are needed.
    Real(PathBuf),
    Written(Rc<Vec<Value>>),
}

#[derive(Clone, PartialEq)]
pub enum Kind {
    File(Data),
    /// With the real folder whose entries show through, if any.
    Folder(Option<PathBuf>),
    Link(PathBuf),
    /// A device, a socket or a named pipe.
    Special,
}

#[derive(Clone, PartialEq)]
pub struct Node {
    pub kind: Kind,
    /// The type and the permissions, as in `st_mode`.
    pub mode: u32,
    pub owner: [u32; 2],
    pub modified: [u64; 2],
    /// Once it has been set. Reading does not change it.
    pub accessed: Option<[u64; 2]>,
    /// How many names it has.
    pub links: u32,
    /// The real file, while its permissions are still those of this node.
    pub real: Option<(PathBuf, u64)>,
}

/// An index into [`Tree::nodes`].
pub type Inode = usize;

#[derive(Clone, Default, PartialEq)]
pub struct Tree {
    pub nodes: Vec<Node>,
    /// What has been looked up, made or removed in each folder.
    entries: BTreeMap<(Inode, OsString), Option<Inode>>,
}

/// Where a path leads.
pub struct Place {
    /// With no links, `.` or `..` left.
    pub path: PathBuf,
    pub folder: Inode,
    pub node: Option<Inode>,
}

impl Place {
    pub fn existing(&self) -> Reply<Inode> {
        self.node.ok_or(Refusal::Errno(ENOENT))
    }

    fn key(&self) -> Reply<(Inode, OsString)> {
        Ok((self.folder, self.path.file_name().ok_or(Refusal::Errno(EBUSY))?.to_owned()))
    }
}

impl Node {
    pub fn new(kind: Kind, permissions: u32, modified: [u64; 2]) -> Self {
        let format = match kind {
            Kind::Folder(_) => S_IFDIR,
            Kind::Link(_) => S_IFLNK,
            Kind::File(_) | Kind::Special => S_IFREG,
        };
        // SAFETY: they have no preconditions.
        let owner = unsafe { [geteuid(), getegid()] };
        Self {
            kind,
            mode: format | permissions & 0o7777,
            owner,
            modified,
            accessed: None,
            links: 0,
            real: None,
        }
    }

    fn of_real(disk: &mut Disk, path: PathBuf) -> Result<Self, c_int> {
        let real = disk.metadata(&path)?;
        let kind = match real.mode() & S_IFMT {
            S_IFREG => Kind::File(Data::Real(path.clone())),
            S_IFDIR => Kind::Folder(Some(path.clone())),
            S_IFLNK => Kind::Link(std::fs::read_link(&path).map_err(disk::number)?),
            _ => Kind::Special,
        };
        Ok(Self {
            kind,
            mode: real.mode(),
            owner: [real.uid(), real.gid()],
            modified: [real.mtime() as u64, real.mtime_nsec() as u64],
            accessed: None,
            links: real.nlink() as u32,
            real: Some((path, real.len())),
        })
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.kind, Kind::Folder(_))
    }

    pub fn len(&self) -> u64 {
        match &self.kind {
            Kind::File(Data::Written(bytes)) => bytes.len() as u64,
            Kind::Link(target) => target.as_os_str().len() as u64,
            _ => self.real.as_ref().map_or(4096, |real| real.1),
        }
    }

    /// Checks for the `R_OK`, `W_OK` and `X_OK` in `wanted`.
    pub fn permits(&self, wanted: c_int) -> Reply<()> {
        // SAFETY: it has no preconditions.
        let is_root = unsafe { geteuid() } == 0;
        let granted = (self.mode >> 6) as c_int | if is_root { R_OK | W_OK } else { 0 };
        match &self.real {
            Some((path, _)) => disk::permits(path, wanted).map_err(Refusal::Errno),
            None if wanted & !granted == 0 => Ok(()),
            None => errno(EACCES),
        }
    }

    /// Up to `len` bytes from `offset` on.
    pub fn read(&self, disk: &mut Disk, offset: u64, len: u64) -> Reply<Vec<Value>> {
        fn part<T>(all: &[T], offset: u64, len: u64) -> &[T] {
            let rest = all.get(offset as usize..).unwrap_or_default();
            &rest[..rest.len().min(len as usize)]
        }
        match &self.kind {
            Kind::File(Data::Written(bytes)) => Ok(part(bytes, offset, len).to_vec()),
            Kind::File(Data::Real(path)) => {
                let bytes = disk.contents(path).map_err(Refusal::Errno)?;
                if bytes.len() as u64 > MAX_FILE {
                    return unsupported("a file of more than 256 MiB");
                }
                Ok(part(&bytes, offset, len).iter().map(|&b| Value::Known(b.into())).collect())
            }
            Kind::Folder(_) => errno(EISDIR),
            Kind::Link(_) | Kind::Special => errno(EINVAL),
        }
    }

    /// The file's bytes, as a copy that is the path's own and at least `len` long.
    pub fn edit(&mut self, disk: &mut Disk, len: u64, now: [u64; 2]) -> Reply<&mut Vec<Value>> {
        if len > MAX_FILE {
            return unsupported("a file of more than 256 MiB");
        } else if !matches!(self.kind, Kind::File(Data::Written(_))) {
            self.kind = Kind::File(Data::Written(self.read(disk, 0, u64::MAX)?.into()));
        }
        self.modified = now;
        let Kind::File(Data::Written(bytes)) = &mut self.kind else { return errno(EINVAL) };
        let bytes = Rc::make_mut(bytes);
        bytes.resize(bytes.len().max(len as usize), Value::Known(0));
        Ok(bytes)
    }
}

impl Tree {
    const ROOT: Inode = 0;

    pub fn add(&mut self, node: Node) -> Inode {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn entry(
        &mut self,
        disk: &mut Disk,
        folder: Inode,
        name: OsString,
    ) -> Reply<Option<Inode>> {
        let Kind::Folder(real) = &self.nodes[folder].kind else { return errno(ENOTDIR) };
        if name.len() > 255 {
            return errno(ENAMETOOLONG);
        }
        let (real, key) = (real.as_ref().map(|real| real.join(&name)), (folder, name));
        if let Some(&known) = self.entries.get(&key) {
            return Ok(known);
        }
        let found = match real.map(|real| Node::of_real(disk, real)) {
            Some(Ok(node)) => self.add(node),
            None | Some(Err(ENOENT)) => return Ok(None),
            Some(Err(error)) => return errno(error),
        };
        self.entries.insert(key, Some(found));
        Ok(Some(found))
    }

    /// Follows an absolute path. Only its last name may be missing.
    pub fn resolve(&mut self, disk: &mut Disk, path: &Path, follow: bool) -> Reply<Place> {
        if self.nodes.is_empty() {
            self.add(Node::of_real(disk, "/".into()).map_err(Refusal::Errno)?);
        }
        let wants_folder = path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let names = |path: &Path| -> Vec<OsString> {
            let parts = path.components().rev().filter(|part| *part != Component::CurDir);
            parts.map(|part| part.as_os_str().to_owned()).collect()
        };
        let (mut left, mut links) = (names(path), 0);
        let (mut path, mut trail) = (PathBuf::from("/"), vec![Self::ROOT]);
        while let Some(name) = left.pop() {
            let folder = trail[trail.len() - 1];
            if name == "/" {
                (path, trail) = ("/".into(), vec![Self::ROOT]);
                continue;
            } else if name == ".." && self.nodes[folder].is_folder() {
                trail.truncate(trail.len() - usize::from(path.pop()));
                continue;
            }
            let found = self.entry(disk, folder, name.clone())?;
            match found.map(|node| (node, &self.nodes[node].kind)) {
                Some((_, Kind::Link(_))) if links == MAX_LINKS => return errno(ELOOP),
                Some((_, Kind::Link(target))) if follow || wants_folder || !left.is_empty() => {
                    links += 1;
                    left.extend(names(target));
                }
                Some((node, _)) => {
                    path.push(name);
                    trail.push(node);
                }
                None if left.is_empty() => {
                    return Ok(Place { path: path.join(name), folder, node: None });
                }
                None => return errno(ENOENT),
            }
        }
        let (node, folder) = (trail[trail.len() - 1], trail[trail.len().saturating_sub(2)]);
        if wants_folder && !self.nodes[node].is_folder() {
            return errno(ENOTDIR);
        }
        Ok(Place { path, folder, node: Some(node) })
    }

    /// Makes the place name `node`, or nothing.
    pub fn link(&mut self, place: &Place, node: Option<Inode>, now: [u64; 2]) -> Reply<()> {
        self.nodes[place.folder].permits(W_OK)?;
        self.entries.insert(place.key()?, node);
        self.nodes[place.folder].modified = now;
        node.iter().for_each(|&new| self.nodes[new].links += 1);
        if let Some(old) = place.node {
            self.nodes[old].links = self.nodes[old].links.saturating_sub(1);
        }
        Ok(())
    }

    /// Gives a new node a name that is not in use.
    pub fn create(&mut self, place: &Place, node: Node) -> Reply<Inode> {
        if place.node.is_some() {
            return errno(EEXIST);
        }
        let (now, node) = (node.modified, self.add(node));
        self.link(place, Some(node), now)?;
        Ok(node)
    }

    /// The names in a folder, sorted.
    pub fn list(&self, disk: &mut Disk, folder: Inode) -> Reply<Vec<OsString>> {
        let mut names = match &self.nodes[folder].kind {
            Kind::Folder(Some(real)) => disk.names(real).map_err(Refusal::Errno)?,
            Kind::Folder(None) => Vec::new(),
            _ => return errno(ENOTDIR),
        };
        names.retain(|name| !self.entries.contains_key(&(folder, name.clone())));
        let known = self.entries.range((folder, OsString::new())..(folder + 1, OsString::new()));
        names.extend(known.filter(|(_, node)| node.is_some()).map(|(key, _)| key.1.clone()));
        names.sort();
        Ok(names)
    }
}
