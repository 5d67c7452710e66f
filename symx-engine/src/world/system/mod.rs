//! The operating system as one path sees it. Nothing here has an effect outside the path.
//!
//! To model a system call, add an arm to [`dispatch`] and a handler to the file for its concern.
//! A handler may be run again after it asks a question, and touching memory may ask one. So it
//! reads its arguments, then writes its results, and changes the [`System`] last.

mod clock;
mod files;
mod futex;
mod host;
mod mapping;
mod process;
mod random;
mod signals;
mod threads;

pub use files::Disk;
pub use host::Host;
pub use threads::{run, vet, were_started as has_started_threads};

use super::{Call, Registry};
use crate::abi;
use crate::expr::{Term, Width};
use crate::image::Object;
use crate::ir::Addr;
use crate::machine::{Need, Stop, Value};
use crate::outcome::FailureKind;
use libc::*;
use std::rc::Rc;

/// What the kernel would keep for the process.
#[derive(Clone, Default, PartialEq)]
pub struct System {
    clock: clock::Clock,
    /// For how many of its nanoseconds every thread was waiting.
    idle: u64,
    random: random::Stream,
    /// The next three are shared between paths, and absent until they are first changed.
    threads: Option<Rc<threads::Threads>>,
    files: Option<Rc<files::Files>>,
    process: Option<Rc<process::Process>>,
    slice: threads::Slice,
}

impl System {
    /// What the registers of the threads that are not running hold.
    pub fn registers(&self) -> Vec<Value> {
        self.threads.iter().flat_map(|threads| threads.registers()).collect()
    }

    pub fn elapsed(&self) -> std::time::Duration {
        std::time::Duration::from_nanos(self.clock.since(clock::Clock::default()))
    }

    pub fn switches(&self) -> u32 {
        self.slice.switches
    }

    /// Whether only time has passed, which nobody has looked at or waits for, and every thread
    /// that could run has. Ready threads take turns, so after one switch they have all come round.
    pub fn repeats(&self, earlier: &Self) -> bool {
        let Self { clock: _, idle: _, random, threads, files, process, slice } = self;
        let (has_ready, has_deadline) = threads.as_ref().map_or((false, false), |it| it.outlook());
        (random, threads, files, process)
            == (&earlier.random, &earlier.threads, &earlier.files, &earlier.process)
            && slice.clock_readings == earlier.slice.clock_readings
            && !has_deadline
            && (!has_ready || slice.switches != earlier.slice.switches)
    }

    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self { clock: _, idle: _, random: _, threads, files, process: _, slice: _ } = self;
        threads.iter().for_each(|threads| threads.each_term(visit));
        files.iter().for_each(|files| files.each_term(visit));
    }
}

/// Why a system call has no ordinary result.
enum Refusal {
    Errno(c_int),
    /// The thread sleeps, and another one has been made to run.
    Switched,
    Stop(Stop),
}

impl From<Stop> for Refusal {
    /// The kernel answers a bad pointer with `EFAULT`, perhaps after doing part of the work.
    fn from(stop: Stop) -> Self {
        Self::Stop(match stop {
            Stop::Fault(fault)
                if matches!(fault.kind, FailureKind::Signal | FailureKind::StackOverflow) =>
            {
                Stop::unsupported("a system call with a bad pointer")
            }
            stop => stop,
        })
    }
}

type Reply<T = u64> = Result<T, Refusal>;

fn errno<T>(number: c_int) -> Reply<T> {
    Err(Refusal::Errno(number))
}

fn unsupported<T>(what: impl Into<String>) -> Reply<T> {
    Err(Stop::unsupported(what).into())
}

/// A system call in progress.
struct Request<'a, 'b> {
    call: &'a mut Call<'b>,
    /// Where the thread goes on afterwards.
    next: Addr,
}

impl<'b> std::ops::Deref for Request<'_, 'b> {
    type Target = Call<'b>;

    fn deref(&self) -> &Call<'b> {
        self.call
    }
}

impl std::ops::DerefMut for Request<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        self.call
    }
}

impl Request<'_, '_> {
    fn value(&self, index: usize) -> Value {
        self.m.get(abi::SYSCALL_ARGUMENTS[index])
    }

    fn long(&mut self, index: usize) -> Result<u64, Stop> {
        let value = self.value(index);
        self.m.check_passed(value)?;
        self.m.concrete(value, Need::Foreign)
    }

    fn int(&mut self, index: usize) -> Result<c_int, Stop> {
        let value = self.value(index).bits(&mut self.m.terms, 0, Width::W32);
        self.m.check_passed(value)?;
        Ok(self.m.concrete(value, Need::Foreign)? as c_int)
    }

    fn address(&mut self, index: usize) -> Result<Addr, Stop> {
        self.long(index).map(Addr)
    }

    /// A pointer that may be null.
    fn optional(&mut self, index: usize) -> Result<Option<Addr>, Stop> {
        Ok(Some(self.address(index)?).filter(|addr| addr.0 != 0))
    }

    /// Whether glibc makes the call for its own ends, and not as the wrapper that the test called.
    fn is_from_glibc(&self) -> bool {
        let is_glibc = |addr| {
            let object = self.m.image.region(addr).map(|region| &region.object);
            matches!(object, Some(Object::Library(name))
                if ["libc.", "libc-", "libpthread"].iter().any(|it| name.starts_with(it)))
        };
        // A callback that ends in a tail call also returns to glibc, but after an indirect call.
        let called = |after: Addr| match *self.m.image.code(Addr(after.0.checked_sub(5)?))? {
            [0xe8, a, b, c, d, ..] => Some(after.offset(i32::from_le_bytes([a, b, c, d]) as u64)),
            _ => None,
        };
        let caller = self.m.state.frames.last().map(|frame| frame.returns_to);
        is_glibc(self.next)
            && caller.is_some_and(|after| is_glibc(after) && called(after).is_some_and(is_glibc))
    }

    /// Whether std asks for a thread's id to name it in a message. Its generic functions do not
    /// count, as the test's own code may be inlined into them.
    fn is_from_std(&self) -> bool {
        const ASKERS: [&str; 4] = [
            "std::sys::thread::",
            "std::sys::pal::",
            "std::thread::current::",
            "std::panicking::default_hook",
        ];
        let caller = self.m.state.frames.last().map(|frame| frame.returns_to);
        let name = caller.and_then(|addr| self.m.image.symbols().name(addr));
        name.is_some_and(|name| {
            ASKERS.iter().any(|it| name.trim_start_matches('<').starts_with(it))
        })
    }

    /// Whether std is cleaning up before the process exits.
    fn is_exiting(&self) -> bool {
        let mut callers = self.m.state.frames.iter().map(|frame| frame.returns_to);
        callers.any(|addr| {
            let name = self.m.image.symbols().name(addr);
            name.is_some_and(|name| {
                name == "std::process::exit" || name.contains("std::rt::cleanup")
            })
        })
    }

    /// Whether the library function with this name has called the system call's wrapper.
    fn is_within(&self, name: &str) -> bool {
        let image = &self.m.image;
        let caller = self.m.state.frames.last().map(|frame| frame.returns_to);
        let caller = caller.and_then(|addr| image.symbols().function_at(addr));
        caller.is_some_and(|function| Some(function.start) == image.library_symbol(name))
    }
}

impl Call<'_> {
    fn read_number(&mut self, addr: Addr, width: Width) -> Result<u64, Stop> {
        let value = self.m.load(addr, width)?;
        self.m.concrete(value, Need::Foreign)
    }

    fn write_int(&mut self, addr: Addr, number: u32) -> Result<(), Stop> {
        self.m.store(addr, Width::W32, Value::Known(number.into()))
    }

    fn write_words(&mut self, addr: Addr, words: &[u64]) -> Result<(), Stop> {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        self.m.write_bytes(addr, &bytes)
    }
}

pub fn register(registry: &mut Registry) {
    clock::register(registry);
    host::register(registry);
    mapping::register(registry);
    process::register(registry);
    random::register(registry);
}

pub fn make(call: &mut Call, next: Addr) -> Result<(), Stop> {
    if random::answer_instruction(call) {
        call.m.jump(next);
        return Ok(());
    }
    let number = call.m.concrete(call.m.get(abi::SYSCALL_NUMBER), Need::Foreign)?;
    let result = match dispatch(&mut Request { call, next }, number as c_long) {
        Ok(result) => result,
        Err(Refusal::Errno(number)) => -i64::from(number) as u64,
        Err(Refusal::Switched) => return Ok(()),
        Err(Refusal::Stop(stop)) => return Err(stop),
    };
    call.m.set(abi::SYSCALL_RESULT, Value::Known(result));
    call.m.jump(next);
    Ok(())
}

#[allow(non_upper_case_globals)]
fn dispatch(request: &mut Request, number: c_long) -> Reply {
    match number {
        SYS_clock_gettime | SYS_clock_getres | SYS_gettimeofday | SYS_time => {
            clock::read(request, number)
        }
        SYS_nanosleep => clock::sleep(request, CLOCK_MONOTONIC, 0, 0),
        SYS_clock_nanosleep => {
            let (clock, flags) = (request.int(0)?, request.int(1)?);
            clock::sleep(request, clock, flags, 2)
        }
        SYS_getrandom => random::getrandom(request),
        SYS_mmap => mapping::map(request),
        SYS_munmap => mapping::unmap(request),
        SYS_mprotect => mapping::protect(request),
        SYS_mremap => mapping::remap(request),
        SYS_madvise => mapping::advise(request),
        SYS_mlock | SYS_munlock => mapping::lock(request, number == SYS_mlock),
        SYS_msync => mapping::sync(request),
        SYS_clone => threads::spawn(request),
        SYS_exit => threads::exit(request),
        SYS_futex => futex::futex(request),
        SYS_sched_yield => threads::step_aside(request),
        SYS_gettid => {
            if !request.is_from_glibc() && !request.is_from_std() {
                request.world.assumptions.insert(super::assumption::PROCESS_ID);
            }
            Ok(threads::id(request).into())
        }
        SYS_rt_sigaction => signals::set_action(request),
        SYS_rt_sigprocmask => signals::set_mask(request),
        SYS_rt_sigpending => signals::pending(request),
        SYS_sigaltstack => signals::alternate_stack(request),
        SYS_kill | SYS_tkill | SYS_tgkill => signals::kill(request, number),
        SYS_set_robust_list => threads::set_robust_list(request),
        // glibc then uses `clone`, to the same effect. The guest is started with `rseq` turned off.
        SYS_clone3 if request.is_from_glibc() => errno(ENOSYS),
        SYS_socket => unsupported("a socket"),
        SYS_setsockopt | SYS_getsockopt | SYS_getsockname | SYS_getpeername | SYS_sendmsg
        | SYS_recvmsg => unsupported("a socket's options, addresses and messages"),
        SYS_fork | SYS_vfork | SYS_execve | SYS_execveat => unsupported("a child process"),
        _ => {
            match files::dispatch(request, number).or_else(|| process::dispatch(request, number)) {
                Some(reply) => reply,
                None => unsupported(format!("system call {number}")),
            }
        }
    }
}
