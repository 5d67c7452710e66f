//! Files and descriptors. What a path writes, symbolic bytes too, is seen by that path alone.
//!
//! A call gives what Linux gives, or names what it assumed, or is unsupported. The tests in
//! `tests/cases/kernel` compare the two on random sequences of calls.

mod assumption;
mod attributes;
mod contents;
mod copy;
mod descriptors;
mod disk;
mod entries;
mod epoll;
mod listing;
pub mod mapped;
mod names;
mod node;
mod open;
mod pipes;
mod poll;
mod socket_buffer;
mod sockets;
mod status;
mod transfer;
mod tree;
mod user;
mod walk;

pub use disk::Disk;

use super::{Refusal, Reply, Request, errno, threads, unsupported};
use crate::expr::Term;
use crate::ir::Addr;
use crate::machine::{Stop, Value};
use crate::world::Call;
use libc::*;
use node::{Inode, Kind, Time};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::rc::Rc;
use tree::Tree;

/// `O_LARGEFILE` as the kernel has it. It sets the flag on every file that is opened by name.
const LARGE_FILE: c_int = 0o100_000;
/// POSIX lets every process have this many descriptors, so the real limit only matters beyond.
const CERTAIN_DESCRIPTORS: c_int = 20;

/// A key in [`Files::open`].
type Key = usize;

#[derive(Clone, Copy, PartialEq)]
enum Device {
    Null,
    Zero,
    Full,
    Random,
}

/// What a descriptor leads to.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    /// Standard input, which is empty.
    Input,
    /// Standard output or error.
    Output,
    Device(Inode, Device),
    Node(Inode),
    /// A key in [`Files::pipes`].
    Pipe(usize),
    /// One of [`Files::sockets`].
    Socket,
    /// An `eventfd`.
    Counter {
        count: u64,
        one_by_one: bool,
    },
    /// One of [`Files::epolls`].
    Epoll,
}

impl Target {
    fn node(self) -> Option<Inode> {
        match self {
            Self::Node(node) | Self::Device(node, _) => Some(node),
            _ => None,
        }
    }
}

/// An open file, which duplicated descriptors share.
#[derive(Clone, PartialEq)]
struct Open {
    target: Target,
    /// As `F_GETFL` gives them.
    flags: c_int,
    offset: u64,
    /// A folder's names when its listing began, so that removing entries does not skip others.
    listing: Option<Rc<[OsString]>>,
    /// `LOCK_SH` or `LOCK_EX`.
    lock: Option<c_int>,
}

impl Open {
    fn can_read(&self) -> bool {
        self.flags & O_ACCMODE != O_WRONLY
    }

    fn can_write(&self) -> bool {
        self.flags & O_ACCMODE != O_RDONLY
    }

    fn blocks(&self) -> bool {
        self.flags & O_NONBLOCK == 0
    }
}

/// A call in which a thread sleeps. The thread makes it again whenever a descriptor changes.
#[derive(Clone, Copy, PartialEq)]
struct Sleep {
    fd: c_int,
    /// The bytes that a write has already taken.
    written: usize,
}

#[derive(Clone, PartialEq)]
pub struct Files {
    tree: Tree,
    /// What each descriptor has open, and whether it closes on `exec`.
    descriptors: BTreeMap<c_int, (Key, bool)>,
    open: BTreeMap<Key, Open>,
    pipes: BTreeMap<usize, pipes::Pipe>,
    sockets: BTreeMap<Key, sockets::Socket>,
    epolls: BTreeMap<Key, epoll::Epoll>,
    mappings: Vec<mapped::Mapping>,
    /// The permissions that a new file is denied, once they differ from the real process's.
    umask: Option<u32>,
    /// By thread id.
    sleeping: BTreeMap<u32, Sleep>,
    /// By thread id, the descriptors and events for which a thread sleeps in `poll`.
    polling: BTreeMap<u32, Vec<(c_int, c_int)>>,
}

/// Every descriptor is below this, as in the real process.
fn descriptor_limit() -> c_int {
    // SAFETY: it has no preconditions.
    unsafe { getdtablesize() }
}

/// Whether the process may have a descriptor with this number.
fn is_below_limit(call: &mut Call, fd: c_int) -> bool {
    call.world.disk.was_read |= fd >= CERTAIN_DESCRIPTORS;
    (0..descriptor_limit()).contains(&fd)
}

impl Default for Files {
    fn default() -> Self {
        let mut files = Self {
            tree: Tree::default(),
            descriptors: BTreeMap::new(),
            open: BTreeMap::new(),
            pipes: BTreeMap::new(),
            sockets: BTreeMap::new(),
            epolls: BTreeMap::new(),
            mappings: Vec::new(),
            umask: None,
            sleeping: BTreeMap::new(),
            polling: BTreeMap::new(),
        };
        for target in [Target::Input, Target::Output, Target::Output] {
            // A process with no room for these could not have started the engine.
            let _ = files.install(target, O_RDWR | LARGE_FILE);
        }
        files
    }
}

impl Files {
    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self {
            tree,
            pipes,
            sockets,
            descriptors: _,
            open: _,
            epolls: _,
            mappings: _,
            umask: _,
            sleeping: _,
            polling: _,
        } = self;
        for node in &tree.nodes {
            match &node.kind {
                Kind::File(Some(bytes)) => bytes.each_term(visit),
                Kind::File(None) | Kind::Folder(..) | Kind::Link(_) | Kind::Special(_) => {}
            }
        }
        let queued = pipes.values().map(pipes::Pipe::bytes);
        let queued = queued.chain(sockets.values().map(sockets::Socket::bytes));
        for value in queued.flatten() {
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

    /// The key that the next open file gets.
    fn next_key(&self) -> Key {
        self.open.keys().next_back().map_or(0, |last| last + 1)
    }

    fn install(&mut self, target: Target, flags: c_int) -> Reply {
        let (fd, key) = (self.lowest_free(0)?, self.next_key());
        let open = Open { target, flags: flags & !O_CLOEXEC, offset: 0, listing: None, lock: None };
        self.open.insert(key, open);
        self.descriptors.insert(fd, (key, flags & O_CLOEXEC != 0));
        Ok(fd as u64)
    }

    fn key(&self, fd: c_int) -> Reply<Key> {
        self.descriptors.get(&fd).map(|entry| entry.0).ok_or(Refusal::Errno(EBADF))
    }

    /// For the few calls that accept a descriptor which was opened with `O_PATH`.
    fn get_any(&self, fd: c_int) -> Reply<&Open> {
        Ok(&self.open[&self.key(fd)?])
    }

    fn get(&self, fd: c_int) -> Reply<&Open> {
        let open = self.get_any(fd)?;
        if open.flags & O_PATH == 0 { Ok(open) } else { errno(EBADF) }
    }

    fn get_mut(&mut self, fd: c_int) -> Reply<&mut Open> {
        let key = self.key(fd)?;
        self.open.get_mut(&key).ok_or(Refusal::Errno(EBADF))
    }

    /// The bytes of a file, to change. There are at least `len` of them.
    fn edit(
        &mut self,
        disk: &mut Disk,
        node: Inode,
        len: u64,
        now: Time,
    ) -> Reply<&mut contents::Contents> {
        self.check_unshared(node)?;
        self.tree[node].edit(disk, len, now)
    }

    fn resize(&mut self, disk: &mut Disk, node: Inode, len: u64, now: Time) -> Reply<()> {
        self.check_unshared(node)?;
        if len == 0 {
            // This spares reading the real file, which may not even be allowed.
            self.tree[node].kind = Kind::File(Some(Rc::default()));
        }
        self.tree[node].edit(disk, len, now).map(|bytes| bytes.resize(len))
    }

    /// The kernel shares a file's pages with mappings and pipes, where the model has copies.
    fn check_unshared(&self, node: Inode) -> Reply<()> {
        if self.is_mapped(node) {
            return unsupported("a change to a file that is mapped");
        } else if self.pipes.values().any(|pipe| pipe.borrows_from(node)) {
            return unsupported("a change to a file whose pages are in a pipe");
        }
        Ok(())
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

/// The open file, for a call whose outcome depends on what kind of file it is.
fn inspect(call: &mut Call, fd: c_int) -> Reply<Open> {
    let open = view(call).get(fd)?.clone();
    if matches!(open.target, Target::Input | Target::Output) {
        call.world.disk.rely_on(assumption::STANDARD_STREAMS);
    }
    Ok(open)
}

/// Asks now what writing a result would ask. Looking up a name changes the tree, so it comes
/// after every question. A fault is left for the write, which may be shorter or never happen.
fn prepare_output(call: &mut Call, to: Addr, len: u64) -> Reply<()> {
    match call.m.check_write(to, len) {
        Err(Stop::Fault(_)) => Ok(()),
        asked => Ok(asked?),
    }
}

fn now(call: &Call) -> Time {
    call.local.system.clock.date()
}

fn umask(call: &mut Call) -> Reply<u32> {
    view(call).umask.map_or_else(|| call.world.disk.umask(), Ok)
}

/// What the running thread had done when this call last put it to sleep.
fn slept(call: &Call) -> Option<Sleep> {
    call.local.system.files.as_ref()?.sleeping.get(&threads::id(call)).copied()
}

/// Waits for any descriptor to change, and makes the call again. Gives 0 after `timeout`.
fn sleep(request: &mut Request, sleep: Sleep, timeout: Option<u64>) -> Reply {
    let thread = threads::id(request);
    parts(request).0.sleeping.insert(thread, sleep);
    threads::wait_for_descriptors(request, timeout)
}

/// For a call that has done nothing, and can do nothing yet.
fn would_block(request: &mut Request, fd: c_int, blocks: bool) -> Reply {
    if blocks { sleep(request, Sleep { fd, written: 0 }, None) } else { errno(EAGAIN) }
}

type Handler = fn(&mut Request) -> Reply;

pub fn dispatch(request: &mut Request, number: c_long) -> Option<Reply> {
    let handlers = [
        transfer::handler,
        descriptors::handler,
        open::handler,
        status::handler,
        names::handler,
        entries::handler,
        attributes::handler,
        poll::handler,
        epoll::handler,
        pipes::handler,
        sockets::handler,
        copy::handler,
    ];
    let handler = handlers.into_iter().find_map(|find| find(number))?;
    let reply = handler(request);
    if matches!(reply, Ok(_) | Err(Refusal::Errno(_))) && slept(request).is_some() {
        let thread = threads::id(request);
        parts(request).0.sleeping.remove(&thread);
    }
    request.world.disk.was_read |= matches!(reply, Err(Refusal::Errno(EMFILE)));
    disclose(request);
    Some(reply)
}

/// Tells the world what the call has read of the real machine, and what it has assumed.
fn disclose(call: &mut Call) {
    let count = call.local.system.files.as_ref().map_or(0, |files| files.descriptors.len());
    let world = &mut *call.world;
    world.read_outside |= world.disk.was_read || count > CERTAIN_DESCRIPTORS as usize;
    world.assumptions.extend(std::mem::take(&mut world.disk.assumed));
}
