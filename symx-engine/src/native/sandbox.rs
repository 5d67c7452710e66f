//! The seccomp filter that stops a native run before it has an effect outside.
//!
//! It guards against accidents, such as a test that removes a file named by its input. Writing is
//! allowed because a run holds no descriptor that leads outside, and cannot open one.

use libc::*;

/// System calls that only read, wait, or change the process itself.
#[rustfmt::skip]
const HARMLESS: &[c_long] = &[
    SYS_write, SYS_futex, SYS_mmap, SYS_munmap, SYS_brk, SYS_mprotect, SYS_mremap, SYS_madvise,
    SYS_rt_sigreturn, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_sigaltstack, SYS_exit,
    SYS_exit_group, SYS_read, SYS_readv, SYS_pread64, SYS_preadv, SYS_writev, SYS_lseek, SYS_close,
    SYS_stat, SYS_fstat, SYS_lstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_access,
    SYS_faccessat, SYS_faccessat2, SYS_readlink, SYS_readlinkat, SYS_getdents64, SYS_getcwd,
    SYS_chdir, SYS_fchdir, SYS_dup, SYS_dup2, SYS_dup3, SYS_pipe, SYS_pipe2, SYS_eventfd2, SYS_poll,
    SYS_ppoll, SYS_select, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_wait,
    SYS_epoll_pwait, SYS_getpid, SYS_getppid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid,
    SYS_getegid, SYS_uname, SYS_sysinfo, SYS_getrlimit, SYS_getrusage, SYS_times, SYS_getrandom,
    SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_time, SYS_nanosleep,
    SYS_clock_nanosleep, SYS_restart_syscall, SYS_sched_yield, SYS_sched_getaffinity, SYS_getcpu,
    SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_membarrier, SYS_mincore, SYS_pause,
    SYS_rt_sigpending, SYS_munlock,
];

/// Offsets in the kernel's `seccomp_data`.
const NUMBER: u32 = 0;
const ARCHITECTURE: u32 = 4;
const fn argument(index: u32) -> u32 {
    16 + 8 * index
}

const X86_64: u32 = 0xc000_003e;

/// A filter under construction. It has a fixed size, so that starting a run leaves the heap alone.
struct Filter {
    code: [sock_filter; 320],
    len: usize,
}

impl Filter {
    fn emit(&mut self, code: u32, k: u32, jt: u8, jf: u8) {
        self.code[self.len] = sock_filter { code: code as u16, jt, jf, k };
        self.len += 1;
    }

    fn load(&mut self, offset: u32) {
        self.emit(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    }

    fn answer(&mut self, action: u32) {
        self.emit(BPF_RET | BPF_K, action, 0, 0);
    }

    /// Allows the call if the loaded word is one of `values`.
    fn allow_any(&mut self, values: impl ExactSizeIterator<Item = u32>) {
        let count = values.len();
        for (index, value) in values.enumerate() {
            let left = (count - 1 - index) as u8;
            self.emit(BPF_JMP | BPF_JEQ | BPF_K, value, left, (left == 0).into());
        }
        self.answer(SECCOMP_RET_ALLOW);
    }

    /// Allows `call` only if the word at `offset`, under `mask`, is one of `values`.
    fn allow_if(&mut self, call: c_long, offset: u32, mask: u32, values: &[u32]) {
        self.emit(BPF_JMP | BPF_JEQ | BPF_K, call as u32, 0, values.len() as u8 + 4);
        self.load(offset);
        self.emit(BPF_ALU | BPF_AND | BPF_K, mask, 0, 0);
        self.allow_any(values.iter().copied());
        self.answer(SECCOMP_RET_TRAP);
    }
}

/// Confines this process and its future threads. A forbidden call then raises `SIGSYS`.
pub fn enter() -> bool {
    let mut filter = Filter { code: [sock_filter { code: 0, jt: 0, jf: 0, k: 0 }; 320], len: 0 };
    // The kernel tries a new filter on every call's number, which takes longer than most runs. It
    // gives that up on meeting an argument.
    filter.load(argument(0));
    filter.load(ARCHITECTURE);
    filter.emit(BPF_JMP | BPF_JEQ | BPF_K, X86_64, 1, 0);
    filter.answer(SECCOMP_RET_TRAP);
    filter.load(NUMBER);
    filter.allow_any(HARMLESS.iter().map(|&call| call as u32));

    let writing = (O_ACCMODE | O_CREAT | O_TRUNC) as u32;
    filter.allow_if(SYS_open, argument(1), writing, &[0]);
    filter.allow_if(SYS_openat, argument(2), writing, &[0]);
    filter.allow_if(SYS_clone, argument(0), CLONE_THREAD as u32, &[CLONE_THREAD as u32]);
    // Signal 0 is not sent. It only asks whether there is such a process.
    filter.emit(BPF_JMP | BPF_JEQ | BPF_K, SYS_kill as u32, 0, 4);
    filter.load(argument(1));
    filter.allow_any(std::iter::once(0));
    filter.load(NUMBER);
    for call in [SYS_kill, SYS_tgkill] {
        filter.allow_if(call, argument(0), !0, &[std::process::id()]);
    }
    let queries = [TCGETS, TCGETS2, TIOCGWINSZ, FIONREAD, FIONBIO, FIOCLEX];
    filter.allow_if(SYS_ioctl, argument(1), !0, &queries.map(|request| request as u32));
    let commands = [F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL];
    filter.allow_if(SYS_fcntl, argument(1), !0, &commands.map(|command| command as u32));
    filter.allow_if(SYS_prctl, argument(0), !0, &[PR_SET_NAME as u32, PR_GET_NAME as u32]);
    filter.allow_if(SYS_prlimit64, argument(0), !0, &[0]);
    // A filter cannot read the flags of `clone3`. Without it, glibc uses `clone`.
    filter.emit(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3 as u32, 0, 1);
    filter.answer(SECCOMP_RET_ERRNO | ENOSYS as u32);
    filter.answer(SECCOMP_RET_TRAP);

    let program = sock_fprog { len: filter.len as u16, filter: filter.code.as_mut_ptr() };
    // SAFETY: the program outlives the call that copies it.
    unsafe {
        prctl(PR_SET_NO_NEW_PRIVS, 1_u64, 0_u64, 0_u64, 0_u64) == 0
            && prctl(PR_SET_SECCOMP, c_ulong::from(SECCOMP_MODE_FILTER), &program) == 0
    }
}
