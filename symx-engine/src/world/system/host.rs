//! The real process and machine. Files apart, whatever the models know of them they learn here.
//!
//! A proof may be cached, so each fact is of one of two kinds. Those that ordinary tests rest on
//! are part of the cache's fingerprint, and a new one must be added there: the signals that are
//! ignored or blocked, the processors, the limits, and the variables that std reads for itself.
//! Reading any other lists [`assumption::ENVIRONMENT`], which keeps the proof out of the cache.

use super::signals::{Action, AlternateStack};
use super::{Reply, Request, errno, threads, unsupported};
use crate::expr::Width;
use crate::image::Image;
use crate::ir::Addr;
use crate::machine::{Machine, Stop, Value};
use crate::world::{Call, Registry, assumption};
use libc::*;
use std::collections::BTreeMap;
use std::ops::Range;
use std::ptr::null;

/// std reads these for itself.
const STD_VARIABLES: [&str; 3] = ["RUST_BACKTRACE", "RUST_LIB_BACKTRACE", "RUST_MIN_STACK"];
/// The most processors that a kernel can be built for, as bytes of a mask.
const LONGEST_MASK: u64 = 1 << 10;

/// The process as the test finds it.
pub struct Host {
    pub(super) thread_id: u32,
    pub(super) thread_name: [u8; 16],
    pub(super) blocked: u64,
    pub(super) alternate_stack: AlternateStack,
    /// For the signals from 1 on.
    pub(super) actions: [Action; 64],
    /// Where the kernel has put the arguments, the variables and the auxiliary vector.
    arguments: Range<u64>,
    /// The first answer of each call that describes the machine, so that all paths agree.
    descriptions: BTreeMap<c_long, Vec<u8>>,
}

impl Host {
    /// To be called on the test's thread, before the engine starts any worker.
    pub fn new(image: &Image) -> Self {
        let (mut thread_name, mut blocked, mut stack) = ([0; 16], 0u64, [0u64; 3]);
        let mut actions = [[0u64; 4]; 64];
        let stack_end = image.library_symbol("__libc_stack_end");
        // SAFETY: each call only fills in a buffer of the size that the kernel expects, and the
        // symbol is a pointer that the loader has set.
        let (thread_id, arguments) = unsafe {
            prctl(PR_GET_NAME, thread_name.as_mut_ptr());
            syscall(SYS_rt_sigprocmask, SIG_BLOCK, null::<u64>(), &raw mut blocked, 8usize);
            syscall(SYS_sigaltstack, null::<u64>(), stack.as_mut_ptr());
            // The handler of SIGHUP is the harness's own, which a native run does not have.
            for (signal, action) in (1..).zip(&mut actions).filter(|it| it.0 != SIGHUP) {
                syscall(SYS_rt_sigaction, signal, null::<u64>(), action.as_mut_ptr(), 8usize);
            }
            let last = getauxval(AT_EXECFN);
            let first = stack_end.map_or(last, |symbol| *(symbol.0 as *const u64));
            (syscall(SYS_gettid) as u32, first..last + 1)
        };
        Self {
            thread_id,
            thread_name,
            blocked,
            alternate_stack: AlternateStack { start: stack[0], len: stack[2] },
            actions: actions.map(Action::from_words),
            arguments,
            descriptions: BTreeMap::new(),
        }
    }

    /// Whether a path has read the arguments or the variables, by whatever route.
    pub fn arguments_were_read(&self, m: &Machine) -> bool {
        m.has_touched(&self.arguments)
    }
}

pub fn register(registry: &mut Registry) {
    registry.library(&["getenv", "secure_getenv"], getenv);
    // The engine and its libraries are among the objects. The unwinder only looks for its own.
    registry.library(&["dl_iterate_phdr"], |call| {
        let caller = call.m.state.frames.last().and_then(|it| call.m.image.region(it.returns_to));
        if caller.is_some_and(|region| region.object == crate::image::Object::Main) {
            call.world.assumptions.insert(assumption::ENVIRONMENT);
        }
        call.m.decline_intercept();
        Ok(())
    });
    registry.library(&["getauxval"], auxiliary_value);
    registry.library(&["sched_getcpu"], |call| {
        let processor = first_processor(call);
        call.finish(processor.into())
    });
}

fn observe(call: &mut Call) {
    call.world.assumptions.insert(assumption::ENVIRONMENT);
}

/// If one of std's own variables is not set, says so without reading the others.
fn getenv(call: &mut Call) -> Result<(), Stop> {
    unsafe extern "C" {
        static environ: u64;
    }
    let name = call.pointer(0)?;
    let name = call.m.read_c_string(name)?;
    let list = call.m.load(Addr(&raw const environ as u64), Width::W64)?;
    // SAFETY: the engine sets no variable. A path has to read the list in order to change it.
    let is_unchanged =
        list == Value::Known(unsafe { environ }) && !call.world.host.arguments_were_read(call.m);
    let own = STD_VARIABLES.iter().find(|own| own.as_bytes() == name);
    if is_unchanged && own.is_some_and(|name| std::env::var_os(name).is_none()) {
        return call.finish(0);
    }
    observe(call);
    call.m.decline_intercept();
    Ok(())
}

fn auxiliary_value(call: &mut Call) -> Result<(), Stop> {
    let key = call.number(0)?;
    // SAFETY: it has no preconditions.
    let value = unsafe { getauxval(key) };
    match key {
        // These follow from the processor's features. std asks whenever it starts a thread.
        AT_MINSIGSTKSZ | AT_PAGESZ | AT_HWCAP => return call.finish(value),
        AT_RANDOM => _ = call.world.assumptions.insert(assumption::RANDOM),
        _ => {}
    }
    observe(call);
    call.m.decline_intercept();
    Ok(())
}

/// `getuid` and its relatives.
pub fn user(request: &mut Request, number: c_long) -> Reply {
    observe(request);
    // SAFETY: these take no arguments and change nothing.
    Ok(unsafe { syscall(number) } as u64)
}

/// Makes a call that only fills in the `len` bytes that its argument points to.
pub fn describe(request: &mut Request, number: c_long, len: usize) -> Reply {
    let to = request.address(0)?;
    let answer = request.world.host.descriptions.entry(number).or_insert_with(|| {
        let mut bytes = vec![0u8; len];
        // SAFETY: the buffer is as large as the structure.
        unsafe { syscall(number, bytes.as_mut_ptr()) };
        bytes
    });
    let answer = answer.clone();
    request.m.write_bytes(to, &answer)?;
    observe(request);
    Ok(0)
}

/// The processors that the test may run on, if `len` bytes suit the kernel.
fn processors(len: u64) -> Option<Vec<u8>> {
    let mut mask = vec![0u8; len.min(LONGEST_MASK + len % 8) as usize];
    // SAFETY: the buffer is as large as the kernel is told.
    let written = unsafe { syscall(SYS_sched_getaffinity, 0, mask.len(), mask.as_mut_ptr()) };
    mask.truncate(usize::try_from(written).ok()?);
    Some(mask)
}

pub fn affinity(request: &mut Request) -> Reply {
    let (thread, len, to) = (request.int(0)?, request.int(1)? as u32, request.address(2)?);
    if thread != 0 && threads::find(request, thread).is_none() {
        return unsupported("the affinity of another process");
    }
    let Some(mask) = processors(len.into()) else { return errno(EINVAL) };
    request.m.write_bytes(to, &mask)?;
    // std gets a new thread's attributes only in order to find its stack.
    if !request.is_within("pthread_getattr_np") {
        observe(request);
    }
    Ok(mask.len() as u64)
}

fn first_processor(call: &mut Call) -> u32 {
    call.world.assumptions.insert(assumption::ONE_PROCESSOR);
    let mask = processors(LONGEST_MASK).unwrap_or_default();
    let first = (0..).zip(mask).find(|&(_, byte)| byte != 0);
    first.map_or(0, |(index, byte)| 8 * index + byte.trailing_zeros())
}

pub fn current_processor(request: &mut Request) -> Reply {
    let (to, node) = (request.optional(0)?, request.optional(1)?);
    if node.is_some() {
        return unsupported("the processor's memory node");
    }
    let processor = first_processor(request);
    to.map(|to| request.write_int(to, processor)).transpose()?;
    Ok(0)
}

/// Writes the limit of a resource.
pub fn limit(request: &mut Request, resource: c_int, to: Option<Addr>) -> Reply {
    let mut limit = rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the kernel checks the resource.
    if unsafe { getrlimit(resource as _, &mut limit) } != 0 {
        return errno(EINVAL);
    }
    to.map(|to| request.write_words(to, &[limit.rlim_cur, limit.rlim_max])).transpose()?;
    observe(request);
    Ok(0)
}

/// The nanoseconds between two readings of a coarse clock.
pub fn coarse_resolution(call: &mut Call) -> u64 {
    let mut span = timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only fills in the span.
    unsafe { clock_getres(CLOCK_MONOTONIC_COARSE, &mut span) };
    observe(call);
    span.tv_nsec as u64
}

/// The set of `membarrier` commands that the kernel offers.
pub fn barriers(call: &mut Call) -> Reply<c_int> {
    observe(call);
    // SAFETY: the query changes nothing.
    match unsafe { syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0) } {
        ..0 => unsupported("`membarrier`, which this kernel refuses"),
        offered => Ok(offered as c_int),
    }
}
