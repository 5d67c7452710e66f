//! The process: its identity, and what the kernel has been told about it.

use super::signals::Action;
use super::{Reply, Request, errno, host, threads, unsupported};
use crate::ir::Addr;
use crate::world::{Call, Registry, assumption, exit};
use libc::*;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

/// The id of the process and of the test's thread.
pub const ID: u32 = 4_000_000;

#[derive(Clone, Default, PartialEq)]
pub struct Process {
    /// The start and length of what `sbrk` has handed out.
    pub data: Option<(Addr, u64)>,
    /// The actions that the path has set.
    pub actions: BTreeMap<c_int, Action>,
    /// The memory that has been locked, or mapped as shared and anonymous.
    pub special: Vec<Range<u64>>,
    /// The mapped pages that lie past the end of their file.
    pub past_files: Vec<Range<u64>>,
    /// The addresses at which the kernel may keep a mapping in two pieces.
    pub seams: BTreeSet<u64>,
    wants_barriers: bool,
}

pub fn of<'a>(call: &'a mut Call) -> &'a mut Process {
    Rc::make_mut(call.local.system.process.get_or_insert_default())
}

pub fn register(registry: &mut Registry) {
    registry.library(&["__cxa_atexit", "on_exit"], |call| {
        call.world.assumptions.insert(assumption::EXIT_HANDLERS);
        call.m.decline_intercept();
        Ok(())
    });
}

#[allow(non_upper_case_globals)]
pub fn dispatch(request: &mut Request, number: c_long) -> Option<Reply> {
    Some(match number {
        SYS_getpid | SYS_getppid => {
            request.world.assumptions.insert(assumption::PROCESS_ID);
            Ok(u64::from(ID) - u64::from(number == SYS_getppid))
        }
        SYS_getuid | SYS_geteuid | SYS_getgid | SYS_getegid => host::user(request, number),
        SYS_uname => host::describe(request, number, size_of::<utsname>()),
        SYS_sysinfo => host::describe(request, number, size_of::<sysinfo>()),
        SYS_sched_getaffinity => host::affinity(request),
        SYS_getcpu => host::current_processor(request),
        SYS_getrlimit | SYS_prlimit64 => limit(request, number),
        SYS_getrusage => unsupported("reading the use of resources"),
        SYS_membarrier => barrier(request),
        SYS_prctl => control(request),
        SYS_pause => threads::wait(request, threads::Wait::Time, None),
        SYS_exit_group => {
            let status = request.value(0);
            Err(exit::at_once(request, status).into())
        }
        _ => return None,
    })
}

fn limit(request: &mut Request, number: c_long) -> Reply {
    if number == SYS_getrlimit {
        let (resource, to) = (request.int(0)?, request.address(1)?);
        return host::limit(request, resource, Some(to));
    }
    let (process, resource) = (request.int(0)?, request.int(1)?);
    let (new, old) = (request.optional(2)?, request.optional(3)?);
    if new.is_some() {
        unsupported("changing a resource's limit")
    } else if process != 0 && threads::find(request, process).is_none() {
        unsupported("the limits of another process")
    } else {
        host::limit(request, resource, old)
    }
}

/// One thread runs at a time, so a barrier has nothing to do.
fn barrier(request: &mut Request) -> Reply {
    let (command, flags) = (request.int(0)?, request.int(1)?);
    let offered = host::barriers(request)?;
    let process = request.local.system.process.as_ref();
    let is_registered = process.is_some_and(|process| process.wants_barriers);
    match command {
        MEMBARRIER_CMD_QUERY if flags == 0 => Ok(offered as u64),
        _ if flags != 0 || offered & command == 0 => unsupported("this use of `membarrier`"),
        MEMBARRIER_CMD_PRIVATE_EXPEDITED if !is_registered => errno(EPERM),
        MEMBARRIER_CMD_GLOBAL | MEMBARRIER_CMD_PRIVATE_EXPEDITED => Ok(0),
        MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED => {
            of(request).wants_barriers = true;
            Ok(0)
        }
        _ => unsupported(format!("`membarrier` command {command}")),
    }
}

fn control(request: &mut Request) -> Reply {
    match request.int(0)? {
        PR_SET_NAME => threads::set_name(request),
        PR_GET_NAME => threads::get_name(request),
        // glibc labels its mappings, and does not care whether the kernel can.
        PR_SET_VMA if request.is_from_glibc() => Ok(0),
        option => unsupported(format!("`prctl` option {option}")),
    }
}
