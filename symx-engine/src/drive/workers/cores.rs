//! Shares the machine's cores between all of a user's tests, whichever processes they run in.
//!
//! A core is taken by locking one byte of an empty file. Such a lock ends with its process, and a
//! fork does not inherit it.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;

/// Tests that have no core share a lock on this byte, which asks spare workers to give one up.
const WANTED: usize = libc::CPU_SETSIZE as usize;

pub struct Cores {
    /// Without the file, every core counts as free.
    file: Option<File>,
    cores: Vec<usize>,
    taken: Option<usize>,
    is_asking: bool,
}

impl Cores {
    pub fn new() -> Self {
        // SAFETY: it has no preconditions.
        let name = format!("symx-cores-{}.lock", unsafe { libc::geteuid() });
        let mut options = File::options();
        options.read(true).write(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
        let file = options.open(std::env::temp_dir().join(name)).ok();
        Self { file, cores: usable_cores(), taken: None, is_asking: false }
    }

    pub fn count(&self) -> usize {
        self.cores.len()
    }

    pub fn after_fork(&mut self) {
        (self.taken, self.is_asking) = (None, false);
    }

    /// Whether this process now has a core.
    pub fn take(&mut self) -> bool {
        if self.taken.is_none() {
            self.taken = self.cores.iter().copied().find(|&core| self.set(core, libc::F_WRLCK));
        }
        self.taken.is_some()
    }

    pub fn take_or_ask(&mut self) -> bool {
        let has_one = self.take();
        self.ask(!has_one);
        has_one
    }

    pub fn give_up(&mut self) {
        self.ask(false);
        if let Some(core) = self.taken.take() {
            self.set(core, libc::F_UNLCK);
        }
    }

    pub fn is_wanted(&self) -> bool {
        self.is_locked(WANTED)
    }

    /// How many cores nobody has or is asking for.
    pub fn spare(&self) -> usize {
        let is_free = |&&core: &&usize| Some(core) != self.taken && !self.is_locked(core);
        if self.is_wanted() { 0 } else { self.cores.iter().filter(is_free).count() }
    }

    fn ask(&mut self, asks: bool) {
        if std::mem::replace(&mut self.is_asking, asks) != asks {
            self.set(WANTED, if asks { libc::F_RDLCK } else { libc::F_UNLCK });
        }
    }

    fn set(&self, byte: usize, kind: libc::c_int) -> bool {
        let is_refusal = |code| matches!(code, Some(libc::EAGAIN | libc::EACCES));
        !self.control(libc::F_SETLK, byte, kind).is_err_and(|it| is_refusal(it.raw_os_error()))
    }

    /// Whether another process has a lock on the byte.
    fn is_locked(&self, byte: usize) -> bool {
        self.control(libc::F_GETLK, byte, libc::F_WRLCK).is_ok_and(|kind| kind != libc::F_UNLCK)
    }

    fn control(&self, command: i32, byte: usize, kind: i32) -> std::io::Result<libc::c_int> {
        let Some(file) = &self.file else { return Ok(libc::F_UNLCK) };
        let mut lock = libc::flock {
            l_type: kind as i16,
            l_whence: libc::SEEK_SET as i16,
            l_start: byte as i64,
            l_len: 1,
            l_pid: 0,
        };
        // SAFETY: these commands take a `flock`.
        match unsafe { libc::fcntl(file.as_raw_fd(), command, &mut lock) } {
            -1 => Err(std::io::Error::last_os_error()),
            _ => Ok(lock.l_type.into()),
        }
    }
}

/// The numbers of the cores that this process may run on, but no more than its quota allows.
fn usable_cores() -> Vec<usize> {
    let quota = std::thread::available_parallelism().map_or(1, usize::from);
    // SAFETY: all zeros is an empty set, and every number below `WANTED` is within it.
    unsafe {
        let mut allowed = std::mem::zeroed();
        let is_known = libc::sched_getaffinity(0, size_of::<libc::cpu_set_t>(), &mut allowed) == 0;
        let cores = (0..WANTED).filter(|&core| !is_known || libc::CPU_ISSET(core, &allowed));
        cores.take(quota).collect()
    }
}
