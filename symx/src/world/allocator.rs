//! `malloc` and its relatives, on the machine's modelled heap.

use super::{Call, Registry, assumption};
use crate::expr::{BinOp, Width};
use crate::ir::{Addr, Slot};
use crate::machine::{Contents, MIN_ALIGN, Need, Stop, Value};
use crate::outcome::FailureKind;

/// Whether a larger allocation succeeds depends on the machine.
const SURE_TO_FIT: u64 = 1 << 30;

pub fn register(registry: &mut Registry) {
    registry.library(&["malloc"], |call| {
        allocate(call, call.m.argument(0), MIN_ALIGN, Contents::Uninit)
    });
    registry.library(&["calloc"], calloc);
    registry.library(&["realloc"], realloc);
    registry.library(&["free"], |call| {
        let block = call.pointer(0)?;
        release(call, block)?;
        call.finish(0)
    });
    registry.library(&["aligned_alloc", "memalign"], |call| {
        let align = call.number(0)?.checked_next_power_of_two().unwrap_or(1 << 63);
        allocate(call, call.m.argument(1), align, Contents::Uninit)
    });
    registry.library(&["posix_memalign"], posix_memalign);
    registry.library(&["malloc_usable_size"], |call| {
        let block = call.pointer(0)?;
        let size = if block.0 == 0 { Value::Known(0) } else { size_of(call, block)? };
        call.m.finish_call(size)
    });
}

fn allocate(call: &mut Call, size: Value, align: u64, contents: Contents) -> Result<(), Stop> {
    let size = super::script::allocation_size(call, size);
    match new_block(call, size, align, contents)? {
        Some(block) => call.finish(block.0),
        None => refuse(call),
    }
}

/// Returns a null pointer, with `errno` set.
fn refuse(call: &mut Call) -> Result<(), Stop> {
    // SAFETY: they have no preconditions. `errno` lies as far from the thread pointer in any thread.
    let offset = unsafe { (libc::__errno_location() as u64).wrapping_sub(libc::pthread_self()) };
    let thread = Addr(call.m.example(call.m.get(Slot::FS_BASE)));
    call.m.store(thread.offset(offset), Width::W32, Value::Known(libc::ENOMEM as u64))?;
    call.finish(0)
}

fn new_block(
    call: &mut Call,
    size: Value,
    align: u64,
    contents: Contents,
) -> Result<Option<Addr>, Stop> {
    let block = call.m.allocate(size, align, contents)?;
    if block.is_some() && call.m.range(size).1 > SURE_TO_FIT {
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
    let Some(block) = new_block(call, call.m.argument(2), align, Contents::Uninit)? else {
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
    let old_size = size_of(call, old)?;
    if call.m.at_most(size, Value::Known(0))? {
        release(call, old)?;
        return call.finish(0);
    }
    let size = super::script::allocation_size(call, size);
    if !old.0.wrapping_sub(MIN_ALIGN).is_multiple_of(2 * MIN_ALIGN) && call.m.is_modelled(old) {
        // Moving an over-aligned block needs both sizes. Ask before allocating.
        call.m.concrete(old_size, Need::Exact).and(call.m.concrete(size, Need::Exact))?;
    }
    let kept =
        if call.m.is_modelled(old) { None } else { Some(call.m.concrete(size, Need::Exact)?) };
    let Some(new) = new_block(call, kept.map_or(size, Value::Known), MIN_ALIGN, Contents::Uninit)?
    else {
        return refuse(call);
    };
    match kept {
        Some(size) => call.m.copy(new, old, size.min(call.m.example(old_size)))?,
        None => call.m.move_block(old, new)?,
    }
    release(call, old)?;
    call.finish(new.0)
}

fn size_of(call: &mut Call, block: Addr) -> Result<Value, Stop> {
    if call.m.is_modelled(block) {
        return call.m.size_to_free(block);
    }
    // glibc made this block before the test began. Its header holds its size and three flag bits.
    let header = call.m.load(Addr(block.0.wrapping_sub(8)), Width::W64)?;
    let header = call.m.concrete(header, Need::Exact)?;
    let is_mapped = header & 2 != 0;
    Ok(Value::Known((header & !7).saturating_sub(if is_mapped { 16 } else { 8 })))
}

/// A block from before the test began stays where it is, unchecked.
fn release(call: &mut Call, block: Addr) -> Result<(), Stop> {
    let stack = call.m.image.stack();
    let may_be_old = block.0.is_multiple_of(MIN_ALIGN)
        && !(stack.limit..stack.top).contains(&block)
        && call.m.image.region(block).is_some_and(|region| region.writable);
    if call.m.is_modelled(block) {
        call.m.free(block)
    } else if block.0 == 0 || may_be_old {
        Ok(())
    } else {
        Err(Stop::fault(FailureKind::OutOfBounds, "free of an address that is not in the heap"))
    }
}
