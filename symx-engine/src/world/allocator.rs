//! `malloc` and its relatives, on the machine's modelled heap.

use super::assumption::{self, OWN_MALLOC};
use super::{Call, Registry};
use crate::expr::{BinOp, Width};
use crate::ir::{Addr, Slot};
use crate::machine::{Contents, MIN_ALIGN, Need, Stop, Value};
use crate::outcome::FailureKind;

/// Whether a larger allocation succeeds depends on the machine.
const SURE_TO_FIT: u64 = 1 << 30;
/// A process has no more addresses than this.
const SURE_TO_FAIL: u64 = 1 << 47;
const HOST_PAGE: u64 = 4096;

pub fn register(registry: &mut Registry) {
    registry.replaceable(&["malloc"], OWN_MALLOC, |call| {
        allocate(call, call.m.argument(0), MIN_ALIGN, Contents::Uninit)
    });
    registry.replaceable(&["calloc"], OWN_MALLOC, calloc);
    registry.replaceable(&["realloc"], OWN_MALLOC, realloc);
    registry.replaceable(&["free"], OWN_MALLOC, |call| {
        let block = call.pointer(0)?;
        release(call, block)?;
        call.finish(0)
    });
    registry.replaceable(&["aligned_alloc", "memalign"], OWN_MALLOC, |call| {
        let align = call.number(0)?;
        if !align.is_power_of_two() {
            // Some versions of glibc round it up, and some refuse.
            return Err(Stop::unsupported("an alignment that is not a power of two"));
        }
        allocate(call, call.m.argument(1), align, Contents::Uninit)
    });
    registry.replaceable(&["valloc"], OWN_MALLOC, |call| {
        allocate(call, call.m.argument(0), HOST_PAGE, Contents::Uninit)
    });
    registry.replaceable(&["pvalloc"], OWN_MALLOC, |call| {
        let size = call.number(0)?.checked_next_multiple_of(HOST_PAGE).unwrap_or(u64::MAX);
        allocate(call, Value::Known(size), HOST_PAGE, Contents::Uninit)
    });
    // They would describe a heap that the test does not use.
    registry.replaceable(&["mallinfo", "mallinfo2", "malloc_info"], OWN_MALLOC, |_| {
        Err(Stop::unsupported("the allocator's statistics"))
    });
    registry.replaceable(&["posix_memalign"], OWN_MALLOC, posix_memalign);
    registry.replaceable(&["malloc_usable_size"], OWN_MALLOC, |call| {
        let block = call.pointer(0)?;
        let size = if block.0 == 0 { Value::Known(0) } else { call.m.size_to_free(block)? };
        call.m.finish_call(size)
    });
}

fn allocate(call: &mut Call, size: Value, align: u64, contents: Contents) -> Result<(), Stop> {
    let size = granted(call, size)?;
    match new_block(call, size, align, contents)? {
        Some(block) => call.finish(block.0),
        None => refuse(call),
    }
}

/// Returns a null pointer, with `errno` set.
fn refuse(call: &mut Call) -> Result<(), Stop> {
    set_errno(call)?;
    call.finish(0)
}

fn set_errno(call: &mut Call) -> Result<(), Stop> {
    // SAFETY: it has no preconditions.
    let errno = thread_local(call, unsafe { libc::__errno_location() } as u64);
    call.m.store(errno, Width::W32, Value::Known(libc::ENOMEM as u64))
}

/// Where the running thread has the variable of libc's that the engine's thread has at `ours`.
pub fn thread_local(call: &Call, ours: u64) -> Addr {
    // SAFETY: it has no preconditions. The variable lies as far from this pointer in any thread.
    let offset = ours.wrapping_sub(unsafe { libc::pthread_self() });
    Addr(call.m.example(call.m.get(Slot::FS_BASE))).offset(offset)
}

fn check_limit(call: &mut Call, size: Value) -> Result<(), Stop> {
    if let Some(limit) = call.world.max_allocation
        && !call.m.at_most(size, Value::Known(limit))?
    {
        let size = call.m.example(size);
        let message = format!("a request for {size} bytes, and `max_allocation` is {limit}");
        return Err(Stop::fault(FailureKind::Allocation, message));
    }
    Ok(())
}

/// The size of the block for a request, which a hint may round up.
fn granted(call: &mut Call, size: Value) -> Result<Value, Stop> {
    check_limit(call, size)?;
    Ok(super::script::allocation_size(call, size))
}

fn new_block(
    call: &mut Call,
    size: Value,
    align: u64,
    contents: Contents,
) -> Result<Option<Addr>, Stop> {
    let block = call.m.allocate(size, align, contents)?;
    let (least, most) = call.m.range(size);
    if most.max(align) > SURE_TO_FIT && least.max(align) < SURE_TO_FAIL {
        call.world.assumptions.insert(assumption::LARGE_ALLOCATIONS);
    }
    Ok(block)
}

fn calloc(call: &mut Call) -> Result<(), Stop> {
    let [count, each] =
        [0, 1].map(|index| call.m.argument(index).term(&mut call.m.terms, Width::W64));
    let excess = call.m.terms.bin(BinOp::MulHighU, count, each);
    let overflows = call.m.is_nonzero(Value::Term(excess), Width::W64);
    if call.m.decide(overflows)? {
        check_limit(call, Value::Known(u64::MAX))?;
        return refuse(call);
    }
    let size = call.m.terms.bin(BinOp::Mul, count, each);
    allocate(call, Value::of(&call.m.terms, size), MIN_ALIGN, Contents::Filled(0))
}

fn posix_memalign(call: &mut Call) -> Result<(), Stop> {
    let (result, align) = (call.pointer(0)?, call.number(1)?);
    if !align.is_power_of_two() || align < 8 {
        return call.finish(libc::EINVAL as u64);
    }
    call.m.check_write(result, 8)?;
    check_limit(call, call.m.argument(2))?;
    let Some(block) = new_block(call, call.m.argument(2), align, Contents::Uninit)? else {
        set_errno(call)?;
        return call.finish(libc::ENOMEM as u64);
    };
    call.m.store(result, Width::W64, Value::Known(block.0))?;
    call.finish(0)
}

/// Always moves the block, so that a pointer kept across the call shows.
fn realloc(call: &mut Call) -> Result<(), Stop> {
    let (old, size) = (call.pointer(0)?, call.m.argument(1));
    if old.0 == 0 {
        return allocate(call, size, MIN_ALIGN, Contents::Uninit);
    }
    let old_size = call.m.size_to_free(old)?;
    if call.m.at_most(size, Value::Known(0))? {
        release(call, old)?;
        return call.finish(0);
    }
    let size = granted(call, size)?;
    let has_default_alignment = old.0 % (2 * MIN_ALIGN) == MIN_ALIGN && !call.m.is_skewed();
    // Any other block is copied byte by byte, which needs both sizes.
    let (size, kept) = if call.m.is_modelled(old) && has_default_alignment {
        (size, None)
    } else {
        let size = call.m.concrete(size, Need::Exact)?;
        let kept = size.min(call.m.concrete(old_size, Need::Exact)?);
        call.m.check_read(old, kept)?;
        (Value::Known(size), Some(kept))
    };
    let Some(new) = new_block(call, size, MIN_ALIGN, Contents::Uninit)? else {
        return refuse(call);
    };
    match kept {
        Some(len) => call.m.copy(new, old, len)?,
        None => call.m.move_block(old, new)?,
    }
    release(call, old)?;
    call.finish(new.0)
}

fn release(call: &mut Call, block: Addr) -> Result<(), Stop> {
    if block.0 == 0 { Ok(()) } else { call.m.free(block) }
}
