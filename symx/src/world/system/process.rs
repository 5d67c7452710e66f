//! The process: its identity, environment and limits.

use super::{Reply, Request, errno, threads, unsupported};
use crate::expr::Width;
use crate::ir::Addr;
use crate::machine::{Stop, Value};
use crate::outcome::FailureKind;
use crate::world::{Call, Registry, assumption};
use libc::*;
use std::collections::BTreeMap;
use std::rc::Rc;

/// The id of the process and of the test's thread.
pub const ID: u32 = 4_000_000;

#[derive(Clone, Default, PartialEq)]
pub struct Process {
    /// The start and length of what `sbrk` has handed out.
    pub data: Option<(Addr, u64)>,
    /// What `sigaction` was told.
    pub actions: BTreeMap<c_int, Vec<u8>>,
}

pub fn of<'a>(call: &'a mut Call) -> &'a mut Process {
    Rc::make_mut(call.local.system.process.get_or_insert_default())
}

pub fn register(registry: &mut Registry) {
    registry.library(&["getenv", "secure_getenv"], |call| {
        let name = call.pointer(0)?;
        // std reads a few for itself.
        let name = call.m.read_c_string(name)?;
        if [&b"RUST_BACKTRACE"[..], b"RUST_LIB_BACKTRACE", b"RUST_MIN_STACK"].contains(&&name[..]) {
            call.m.decline_intercept();
            return Ok(());
        }
        read_environment(call)
    });
    for function in [std::env::vars_os as *const (), std::env::vars as *const ()] {
        registry.function(function, read_environment);
    }
    registry.library(&["sched_getcpu"], |call| call.finish(0));
}

fn read_environment(call: &mut Call) -> Result<(), Stop> {
    call.world.read_outside = true;
    call.world.assumptions.insert(assumption::ENVIRONMENT);
    call.m.decline_intercept();
    Ok(())
}

#[allow(non_upper_case_globals)]
pub fn dispatch(request: &mut Request, number: c_long) -> Option<Reply> {
    Some(match number {
        SYS_getpid | SYS_getppid => {
            request.world.assumptions.insert(assumption::PROCESS_ID);
            Ok(u64::from(ID) - u64::from(number == SYS_getppid))
        }
        SYS_getuid | SYS_geteuid | SYS_getgid | SYS_getegid => {
            request.world.assumptions.insert(assumption::ENVIRONMENT);
            // SAFETY: these take no arguments and change nothing.
            Ok(unsafe { syscall(number) } as u64)
        }
        SYS_uname => describe_host(request, number, size_of::<utsname>()),
        SYS_sysinfo => describe_host(request, number, size_of::<sysinfo>()),
        SYS_sched_getaffinity => affinity(request),
        SYS_getrlimit => limit(request, 0, 1),
        SYS_prlimit64 if request.value(2) == Value::Known(0) => limit(request, 1, 3),
        SYS_getrusage => zeros(request, 1, size_of::<rusage>()),
        SYS_getcpu => zeros(request, 0, 4).and_then(|_| zeros(request, 1, 4)),
        SYS_prctl => match request.int(0) {
            Ok(PR_SET_VMA) => Ok(0),
            Ok(PR_SET_NAME) => threads::set_name(request),
            Ok(PR_GET_NAME) => threads::get_name(request),
            Ok(option) => unsupported(format!("`prctl` option {option}")),
            Err(stop) => Err(stop.into()),
        },
        SYS_pause => threads::wait(request, threads::Wait::Time, None),
        SYS_exit_group => {
            let status = request.m.example(request.value(0)) as i32;
            let message = format!("the process exited with status {status}");
            Err(Stop::fault(FailureKind::Exit, message).into())
        }
        _ => return None,
    })
}

/// Fills the structure that argument `index` points to, if any, with zeros.
fn zeros(request: &mut Request, index: usize, len: usize) -> Reply {
    if let Some(to) = request.optional(index)? {
        request.m.fill(to, Value::Known(0), len as u64)?;
    }
    Ok(0)
}

/// Makes a call that only fills in the `len` bytes that its argument points to.
fn describe_host(request: &mut Request, number: c_long, len: usize) -> Reply {
    let to = request.address(0)?;
    let answer = request.world.host.entry(number).or_insert_with(|| {
        let mut bytes = vec![0u8; len];
        // SAFETY: the buffer is as large as the structure.
        unsafe { syscall(number, bytes.as_mut_ptr()) };
        bytes
    });
    let answer = answer.clone();
    request.m.write_bytes(to, &answer)?;
    request.world.assumptions.insert(assumption::ENVIRONMENT);
    Ok(0)
}

fn affinity(request: &mut Request) -> Reply {
    let (len, to) = (request.long(1)?, request.address(2)?);
    let mut mask = vec![0u8; len.min(1 << 12) as usize];
    // SAFETY: the buffer is as large as the kernel is told.
    let written = unsafe { syscall(SYS_sched_getaffinity, 0, mask.len(), mask.as_mut_ptr()) };
    let Ok(written) = usize::try_from(written) else { return errno(EINVAL) };
    request.m.write_bytes(to, &mask[..written])?;
    Ok(written as u64)
}

fn limit(request: &mut Request, resource: usize, result: usize) -> Reply {
    let (resource, to) = (request.int(resource)?, request.address(result)?);
    let mut limit = rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the kernel checks the resource.
    if unsafe { getrlimit(resource as _, &mut limit) } != 0 {
        return errno(EINVAL);
    }
    request.write_words(to, &[limit.rlim_cur, limit.rlim_max])?;
    Ok(0)
}

impl Call<'_> {
    pub(super) fn write_int(&mut self, addr: Addr, number: u32) -> Result<(), Stop> {
        self.m.store(addr, Width::W32, Value::Known(number.into()))
    }
}
