//! The frozen process, and the servers that it forks.
//!
//! The frozen process is a fork of the guest that changes none of its memory, apart from the
//! unused part of its stack. For each client it forks a server, which forks the native runs.

use super::process::{close_from, die_with, leave};
use super::server::{Server, Subject};
use super::shared::Mapping;
use crate::image::FrozenMemory;
use crate::ir::Addr;
use rustix::io::retry_on_intr;
use rustix::net::{AddressFamily, SocketFlags, SocketType, socketpair};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use std::io::{self, IoSlice, IoSliceMut, Read};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

/// The whole life of a server. The snapshot is a fork, so it has the function at the same address.
pub type Service = fn(&Server);

/// A [`Service`], or else [`READ_MEMORY`] with an address and a length. It comes with two
/// descriptors: a stream to answer on, and shared memory.
type Request = [u64; 3];

/// No function has this address.
const READ_MEMORY: u64 = 0;

pub struct Snapshot {
    pid: libc::pid_t,
    owner: u32,
    control: OwnedFd,
}

/// A client's end of a server. Dropping it ends the server and its run.
pub struct Connection {
    pub stream: UnixStream,
    pub shared: Mapping,
    owner: u32,
}

impl Connection {
    /// Whether this process made it, and did not just inherit it.
    pub fn is_ours(&self) -> bool {
        self.owner == std::process::id()
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // Closing is not enough, as forked workers hold the socket too.
        if self.is_ours() {
            let _ = self.stream.shutdown(Shutdown::Both);
        }
    }
}

impl FrozenMemory for Snapshot {
    fn read(&self, addr: Addr, buffer: &mut [u8]) -> bool {
        let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let remote = libc::iovec { iov_base: addr.0 as *mut _, iov_len: buffer.len() };
        // SAFETY: only `buffer` is written.
        let copied = unsafe { libc::process_vm_readv(self.pid, &local, 1, &remote, 1, 0) };
        copied == buffer.len() as isize || self.read_by_asking(addr, buffer).is_ok()
    }
}

impl Snapshot {
    pub fn take(subject: Subject) -> Result<Self, String> {
        let failed = |error: io::Error| format!("cannot fork a snapshot: {error}");
        let owner = std::process::id();
        let (control, theirs) =
            socketpair(AddressFamily::UNIX, SocketType::SEQPACKET, SocketFlags::CLOEXEC, None)
                .map_err(|error| failed(error.into()))?;
        settle_thread_locals();
        // SAFETY: the child never returns.
        match unsafe { libc::fork() } {
            -1 => Err(failed(io::Error::last_os_error())),
            0 => stay_frozen(theirs.as_raw_fd(), owner, subject),
            pid => Ok(Self { pid, owner, control }),
        }
    }

    pub fn pid(&self) -> libc::pid_t {
        self.pid
    }

    /// For systems that do not let one process read another.
    pub fn read_by_asking(&self, addr: Addr, buffer: &mut [u8]) -> io::Result<()> {
        let (mut ours, theirs) = UnixStream::pair()?;
        let request = [READ_MEMORY, addr.0, buffer.len() as u64];
        self.send(request, [theirs.as_fd(); 2])?;
        drop(theirs);
        ours.read_exact(buffer)
    }

    /// Starts a server.
    pub fn connect(&self, service: Service) -> io::Result<Connection> {
        let (stream, theirs) = UnixStream::pair()?;
        let (shared, memory) = Mapping::create()?;
        self.send([service as usize as u64, 0, 0], [theirs.as_fd(), memory.as_fd()])?;
        Ok(Connection { stream, shared, owner: std::process::id() })
    }

    fn send(&self, request: Request, fds: [BorrowedFd; 2]) -> io::Result<()> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut rights = SendAncillaryBuffer::new(&mut space);
        assert!(rights.push(SendAncillaryMessage::ScmRights(&fds)), "there is room for two");
        let words = request.map(u64::to_ne_bytes);
        let data = [IoSlice::new(words.as_flattened())];
        retry_on_intr(|| sendmsg(&self.control, &data, &mut rights, SendFlags::NOSIGNAL))?;
        Ok(())
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if self.owner == std::process::id() {
            // SAFETY: the process is our child. Its descendants die with it, and waiting for it
            // would only delay the test's result.
            unsafe { libc::kill(self.pid, libc::SIGKILL) };
        }
    }
}

/// Loading the engine leaves this thread's table of thread-local blocks out of date, until it next
/// uses a thread-local of the engine's. glibc then updates the table and allocates the block. Left
/// until after the snapshot, the update would be repeated on every path that uses a thread-local of
/// a shared library.
fn settle_thread_locals() {
    thread_local!(static ANY: std::cell::Cell<u8> = const { std::cell::Cell::new(0) });
    ANY.with(|any| _ = std::hint::black_box(any));
}

/// The next request, with its descriptors unless they were lost. It does not allocate.
fn receive(control: BorrowedFd) -> Option<(Request, Option<[OwnedFd; 2]>)> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
    let mut rights = RecvAncillaryBuffer::new(&mut space);
    let mut words = [[0; 8]; 3];
    let mut data = [IoSliceMut::new(words.as_flattened_mut())];
    let received = retry_on_intr(|| recvmsg(control, &mut data, &mut rights, RecvFlags::empty()));
    if received.ok()?.bytes != size_of::<Request>() {
        return None;
    }
    let fds = rights.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut fds) => Some([fds.next()?, fds.next()?]),
        _ => None,
    });
    Some((words.map(u64::from_ne_bytes), fds))
}

/// The whole life of the frozen process. It must not allocate or take a lock.
fn stay_frozen(control: RawFd, parent: u32, subject: Subject) -> ! {
    const CONTROL: RawFd = 3;
    die_with(parent);
    // SAFETY: these change only this process, which never returns to the owners of its descriptors.
    unsafe {
        // Ctrl-C must not look like a crash of the test.
        libc::signal(libc::SIGINT, libc::SIG_IGN);
        libc::signal(libc::SIGHUP, libc::SIG_DFL);
        libc::signal(libc::SIGTERM, libc::SIG_DFL);
        libc::prctl(libc::PR_SET_PTRACER, libc::c_ulong::from(parent));
        libc::signal(libc::SIGCHLD, libc::SIG_IGN);
        libc::dup2(control, CONTROL);
        let null = libc::open(c"/dev/null".as_ptr(), libc::O_RDWR);
        for standard in 0..CONTROL {
            libc::dup2(null, standard);
        }
        close_from(CONTROL + 1);
    }
    let frozen = std::process::id();
    // SAFETY: it was opened above, and is never closed.
    let control = unsafe { BorrowedFd::borrow_raw(CONTROL) };
    loop {
        let Some(([service, addr, len], fds)) = receive(control) else { leave() };
        let Some([stream, memory]) = fds else { continue };
        if service == READ_MEMORY {
            // SAFETY: the kernel checks the address.
            unsafe { libc::send(stream.as_raw_fd(), addr as _, len as usize, libc::MSG_NOSIGNAL) };
            continue;
        }
        // SAFETY: there is one thread. glibc's `fork` would take locks while the engine reads them.
        if unsafe { libc::syscall(libc::SYS_fork) } == 0 {
            die_with(frozen);
            if let Ok(shared) = Mapping::open(memory.as_fd()) {
                // SAFETY: only `connect` sends such a request, from a process with the same code.
                let service = unsafe { std::mem::transmute::<*const (), Service>(service as _) };
                service(&Server::new(stream.into(), shared.leak(), subject));
            }
            leave();
        }
    }
}
