//! Files and descriptors. What a path writes, symbolic bytes too, is seen by that path alone.

mod descriptors;
mod disk;
mod names;
mod poll;
mod transfer;
mod tree;

pub use disk::Disk;

use super::{Refusal, Reply, Request, errno, unsupported};
use crate::expr::Term;
use crate::machine::Value;
use crate::world::Call;
use libc::*;
use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsString;
use std::path::PathBuf;
use std::rc::Rc;
use tree::{Data, Inode, Kind, Tree};

/// What a descriptor leads to.
#[derive(Clone, PartialEq)]
enum Target {
    /// Standard input, which is empty.
    Input,
    /// Standard output or error, or `/dev/null`.
    Null,
    Zeros,
    Random,
    Node {
        node: Inode,
        /// Where it was when it was opened.
        path: PathBuf,
    },
    /// An index into [`Files::pipes`].
    Pipe(usize),
    /// An `eventfd`.
    Counter {
        count: u64,
        one_by_one: bool,
    },
    Epoll(BTreeMap<c_int, poll::Interest>),
}

/// An open file, which duplicated descriptors share.
#[derive(Clone, PartialEq)]
struct Open {
    target: Target,
    flags: c_int,
    offset: u64,
    /// A folder's names when its listing began, so that removing entries does not skip others.
    listing: Option<Rc<[OsString]>>,
    /// `LOCK_SH` or `LOCK_EX`.
    lock: Option<c_int>,
}

#[derive(Clone, PartialEq)]
pub struct Files {
    tree: Tree,
    /// The key in `open` of each descriptor, and whether it closes on `exec`.
    descriptors: BTreeMap<c_int, (usize, bool)>,
    open: BTreeMap<usize, Open>,
    pipes: Vec<VecDeque<Value>>,
    working_folder: Option<PathBuf>,
    /// How often a pipe or a counter has changed, by which `epoll` tells edges.
    changes: u64,
}

impl Default for Files {
    fn default() -> Self {
        let mut files = Self {
            tree: Tree::default(),
            descriptors: BTreeMap::new(),
            open: BTreeMap::new(),
            pipes: Vec::new(),
            working_folder: None,
            changes: 0,
        };
        for target in [Target::Input, Target::Null, Target::Null] {
            files.install(target, O_RDWR);
        }
        files
    }
}

impl Files {
    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let written = self.tree.nodes.iter().filter_map(|node| match &node.kind {
            Kind::File(Data::Written(bytes)) => Some(bytes.iter()),
            _ => None,
        });
        for value in written.flatten().chain(self.pipes.iter().flatten()) {
            if let Value::Term(term) = value {
                visit(*term);
            }
        }
    }

    fn lowest_free(&self, from: c_int) -> c_int {
        (from..).find(|fd| !self.descriptors.contains_key(fd)).unwrap_or(from)
    }

    fn install(&mut self, target: Target, flags: c_int) -> u64 {
        let (fd, key) = (self.lowest_free(0), self.open.keys().last().map_or(0, |last| last + 1));
        let kept = flags & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_PATH);
        self.open.insert(key, Open { target, flags: kept, offset: 0, listing: None, lock: None });
        self.descriptors.insert(fd, (key, flags & O_CLOEXEC != 0));
        fd as u64
    }

    fn get(&self, fd: c_int) -> Reply<&Open> {
        let open = self.descriptors.get(&fd).and_then(|(key, _)| self.open.get(key));
        open.ok_or(Refusal::Errno(EBADF))
    }

    fn get_mut(&mut self, fd: c_int) -> Reply<&mut Open> {
        let open = self.descriptors.get(&fd).and_then(|(key, _)| self.open.get_mut(key));
        open.ok_or(Refusal::Errno(EBADF))
    }

    fn node(&self, fd: c_int) -> Reply<Inode> {
        match self.get(fd)?.target {
            Target::Node { node, .. } => Ok(node),
            _ => errno(EINVAL),
        }
    }

    /// Whether the end of a pipe that has this access mode is still open.
    fn has_end(&self, pipe: usize, mode: c_int) -> bool {
        let is_end = |open: &Open| open.flags & O_ACCMODE == mode;
        self.open.values().any(|open| open.target == Target::Pipe(pipe) && is_end(open))
    }
}

/// The path's files, to look at. Taking them leaves the path as it is, and so able to merge.
fn view(call: &Call) -> Rc<Files> {
    call.local.system.files.clone().unwrap_or_default()
}

/// The path's files to change, and the disk beneath them.
fn parts<'a>(call: &'a mut Call) -> (&'a mut Files, &'a mut Disk) {
    (Rc::make_mut(call.local.system.files.get_or_insert_default()), &mut call.world.disk)
}

pub fn contents_to_map(call: &mut Call, fd: c_int, offset: u64, len: u64) -> Reply<Vec<Value>> {
    let files = view(call);
    let open = files.get(fd)?;
    match open.target {
        Target::Zeros => Ok(Vec::new()),
        // A later write through this descriptor would have to show in the mapping.
        Target::Node { .. } if open.flags & O_ACCMODE != O_RDONLY => {
            unsupported("a mapping of a file that is open for writing")
        }
        Target::Node { node, .. } => {
            files.tree.nodes[node].read(&mut call.world.disk, offset, len.next_multiple_of(4096))
        }
        _ => errno(ENODEV),
    }
}

pub fn dispatch(request: &mut Request, number: c_long) -> Option<Reply> {
    let handlers = [transfer::handler, descriptors::handler, names::handler, poll::handler];
    handlers.into_iter().find_map(|find| find(number)).map(|handler| handler(request))
}

type Handler = fn(&mut Request) -> Reply;
