//! Files and descriptors. What a path writes, symbolic bytes too, is seen by that path alone.

mod attributes;
mod descriptors;
mod disk;
pub mod mapped;
mod names;
mod poll;
mod sockets;
mod transfer;
mod tree;

pub use disk::Disk;

use super::{Refusal, Reply, Request, errno};
use crate::expr::Term;
use crate::machine::Value;
use crate::world::Call;
use libc::*;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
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
    /// One of a pair of stream sockets, as the pipes that it reads and writes.
    Socket {
        incoming: usize,
        outgoing: usize,
    },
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
    /// The pipes between sockets that have been shut down.
    shut: BTreeSet<usize>,
    mappings: Vec<mapped::Mapping>,
    working_folder: Option<PathBuf>,
    /// The permissions that a new file is denied.
    umask: u32,
    /// How often a pipe or a counter has changed, by which `epoll` tells edges.
    changes: u64,
}

/// Every descriptor is below this, as in the real process.
fn descriptor_limit() -> c_int {
    // SAFETY: it has no preconditions.
    unsafe { getdtablesize() }
}

impl Default for Files {
    fn default() -> Self {
        let mut files = Self {
            tree: Tree::default(),
            descriptors: BTreeMap::new(),
            open: BTreeMap::new(),
            pipes: Vec::new(),
            shut: BTreeSet::new(),
            mappings: Vec::new(),
            working_folder: None,
            umask: 0o022,
            changes: 0,
        };
        for target in [Target::Input, Target::Null, Target::Null] {
            // A process with no room for these could not have started the engine.
            let _ = files.install(target, O_RDWR);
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

    fn lowest_free(&self, from: c_int) -> Reply<c_int> {
        let taken = self.descriptors.range(from..).zip(i64::from(from)..);
        let run = taken.take_while(|&((&fd, _), next)| i64::from(fd) == next).count();
        let free = Some(from + run as c_int).filter(|&fd| fd < descriptor_limit());
        free.ok_or(Refusal::Errno(EMFILE))
    }

    fn install(&mut self, target: Target, flags: c_int) -> Reply {
        let (fd, key) = (self.lowest_free(0)?, self.open.keys().last().map_or(0, |last| last + 1));
        let kept = flags & (O_ACCMODE | O_APPEND | O_NONBLOCK | O_PATH);
        self.open.insert(key, Open { target, flags: kept, offset: 0, listing: None, lock: None });
        self.descriptors.insert(fd, (key, flags & O_CLOEXEC != 0));
        Ok(fd as u64)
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
        !self.shut.contains(&pipe) && self.open.values().any(|open| open.pipe(mode) == Some(pipe))
    }

    /// The bytes of a file, to change. There are at least `len` of them.
    fn edit(
        &mut self,
        disk: &mut Disk,
        node: Inode,
        len: u64,
        now: [u64; 2],
    ) -> Reply<&mut Vec<Value>> {
        self.check_unmapped(node)?;
        self.tree.nodes[node].edit(disk, len, now)
    }
}

impl Open {
    /// The pipe that this reads with `O_RDONLY`, or writes with `O_WRONLY`.
    fn pipe(&self, mode: c_int) -> Option<usize> {
        match self.target {
            Target::Pipe(pipe) if self.flags & O_ACCMODE == mode => Some(pipe),
            Target::Socket { incoming, .. } if mode == O_RDONLY => Some(incoming),
            Target::Socket { outgoing, .. } => Some(outgoing),
            _ => None,
        }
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

pub fn dispatch(request: &mut Request, number: c_long) -> Option<Reply> {
    let handlers = [
        transfer::handler,
        descriptors::handler,
        names::handler,
        attributes::handler,
        poll::handler,
        sockets::handler,
    ];
    handlers.into_iter().find_map(|find| find(number)).map(|handler| handler(request))
}

type Handler = fn(&mut Request) -> Reply;
