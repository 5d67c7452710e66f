//! The frozen process, and the servers that it forks.
//!
//! The frozen process is a fork of the guest that changes none of its memory, apart from the
//! unused part of its stack. For each client it forks a server, which forks the native runs.

use super::shared::Mapping;
use super::{fuzz, native};
use crate::ir::Addr;
use std::io::{self, Read};
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixStream;

/// What the frozen process can be asked for.
#[derive(Clone, Copy)]
#[repr(u64)]
pub enum Service {
    Memory,
    Runs,
    Fuzzing,
}

/// A service, and for [`Service::Memory`] an address and a length. It comes with two descriptors:
/// a stream to answer on, and shared memory.
type Request = [u64; 3];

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

impl Snapshot {
    pub fn take(subject: native::Subject) -> Result<Self, String> {
        let failed = || format!("cannot fork a snapshot: {}", io::Error::last_os_error());
        let owner = std::process::id();
        let mut ends = [0; 2];
        // SAFETY: the new descriptors have no other owner, and the child never returns.
        unsafe {
            let kind = libc::SOCK_SEQPACKET | libc::SOCK_CLOEXEC;
            if libc::socketpair(libc::AF_UNIX, kind, 0, ends.as_mut_ptr()) != 0 {
                return Err(failed());
            }
            let [control, theirs] = ends.map(|fd| OwnedFd::from_raw_fd(fd));
            match libc::fork() {
                -1 => Err(failed()),
                0 => stay_frozen(theirs.as_raw_fd(), owner, subject),
                pid => Ok(Self { pid, owner, control }),
            }
        }
    }

    pub fn pid(&self) -> libc::pid_t {
        self.pid
    }

    pub fn read(&self, addr: Addr, buffer: &mut [u8]) -> bool {
        let local = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
        let remote = libc::iovec { iov_base: addr.0 as *mut _, iov_len: buffer.len() };
        // SAFETY: only `buffer` is written.
        let copied = unsafe { libc::process_vm_readv(self.pid, &local, 1, &remote, 1, 0) };
        copied == buffer.len() as isize || self.read_by_asking(addr, buffer).is_ok()
    }

    /// For systems that do not let one process read another.
    pub fn read_by_asking(&self, addr: Addr, buffer: &mut [u8]) -> io::Result<()> {
        let (mut ours, theirs) = UnixStream::pair()?;
        let request = [Service::Memory as u64, addr.0, buffer.len() as u64];
        self.send(request, [theirs.as_fd(); 2])?;
        drop(theirs);
        ours.read_exact(buffer)
    }

    /// Starts a server.
    pub fn connect(&self, service: Service) -> io::Result<Connection> {
        let (stream, theirs) = UnixStream::pair()?;
        let (shared, memory) = Mapping::create()?;
        self.send([service as u64, 0, 0], [theirs.as_fd(), memory.as_fd()])?;
        Ok(Connection { stream, shared, owner: std::process::id() })
    }

    fn send(&self, request: Request, fds: [BorrowedFd; 2]) -> io::Result<()> {
        let mut message = Message::new(request, fds.map(|fd| fd.as_raw_fd()));
        // SAFETY: the header points into `message`.
        message.transfer(|header| unsafe {
            libc::sendmsg(self.control.as_raw_fd(), header, libc::MSG_NOSIGNAL)
        })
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

/// A request and the descriptors that travel with it.
#[repr(C)]
struct Message {
    rights: libc::cmsghdr,
    fds: [RawFd; 2],
    request: Request,
}

impl Message {
    const RIGHTS_LEN: usize = std::mem::offset_of!(Self, request);

    fn new(request: Request, fds: [RawFd; 2]) -> Self {
        let rights = libc::cmsghdr {
            cmsg_len: Self::RIGHTS_LEN,
            cmsg_level: libc::SOL_SOCKET,
            cmsg_type: libc::SCM_RIGHTS,
        };
        Self { rights, fds, request }
    }

    fn transfer(&mut self, call: impl Fn(*mut libc::msghdr) -> isize) -> io::Result<()> {
        let this = &raw mut *self;
        let mut data = libc::iovec {
            iov_base: this.wrapping_byte_add(Self::RIGHTS_LEN).cast(),
            iov_len: size_of::<Request>(),
        };
        let mut header = libc::msghdr {
            msg_name: std::ptr::null_mut(),
            msg_namelen: 0,
            msg_iov: &mut data,
            msg_iovlen: 1,
            msg_control: this.cast(),
            msg_controllen: Self::RIGHTS_LEN,
            msg_flags: 0,
        };
        loop {
            match call(&mut header) {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                1.. => return Ok(()),
                _ if io::Error::last_os_error().kind() == io::ErrorKind::Interrupted => {}
                _ => return Err(io::Error::last_os_error()),
            }
        }
    }
}

/// Ends this process without running anything that the guest registered.
pub fn leave() -> ! {
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(0) }
}

/// Makes this process, a fresh fork of `parent`, die when that does.
pub fn die_with(parent: u32) {
    // SAFETY: it changes only this process.
    unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) };
    if std::os::unix::process::parent_id() != parent {
        leave();
    }
}

/// Closes every descriptor from `first` on.
///
/// # Safety
/// Their owners must never use them again.
pub unsafe fn close_from(first: RawFd) {
    // SAFETY: the caller gives the descriptors up.
    unsafe {
        if libc::syscall(libc::SYS_close_range, first, u32::MAX, 0) != 0 {
            for fd in first..libc::sysconf(libc::_SC_OPEN_MAX).min(1 << 16) as RawFd {
                libc::close(fd);
            }
        }
    }
}

/// The whole life of the frozen process. It must not allocate or take a lock.
fn stay_frozen(control: RawFd, parent: u32, subject: native::Subject) -> ! {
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
    loop {
        let mut message = Message::new([0; 3], [-1; 2]);
        // SAFETY: the header points into `message`.
        if message.transfer(|header| unsafe { libc::recvmsg(CONTROL, header, 0) }).is_err() {
            leave();
        }
        if message.fds.contains(&-1) {
            continue;
        }
        // SAFETY: the descriptors were just received.
        let [stream, memory] = message.fds.map(|fd| unsafe { OwnedFd::from_raw_fd(fd) });
        let [service, addr, len] = message.request;
        if service == Service::Memory as u64 {
            // SAFETY: the kernel checks the address.
            unsafe { libc::send(stream.as_raw_fd(), addr as _, len as usize, libc::MSG_NOSIGNAL) };
            continue;
        }
        // SAFETY: there is one thread. glibc's `fork` would take locks while the engine reads them.
        if unsafe { libc::syscall(libc::SYS_fork) } == 0 {
            die_with(frozen);
            if let Ok(shared) = Mapping::open(memory.as_fd()) {
                let server = native::Server::new(stream.into(), shared.leak(), subject);
                if service == Service::Fuzzing as u64 {
                    fuzz::serve(&server);
                } else {
                    server.serve_runs();
                }
            }
            leave();
        }
    }
}
