//! Finds accesses outside heap blocks, uses after free and bad frees.
//!
//! The heap never reuses an address, so the address alone says which block an access was meant for.
//! Only live blocks have pages, and the bytes of those that may lie outside the block are guarded.
//! So an access that stays on the fast path is within a live block.

use super::{Bounds, Observer};
use crate::expr::Term;
use crate::ir::Addr;
use crate::machine::heap::{Block, Heap};
use crate::machine::memory::Access;
use crate::machine::trie::Trie;
use crate::machine::{Fault, Machine, Mode, Stop, Value};
use crate::outcome::FailureKind;
use crate::tuning::machine::HISTORY_FRAMES;
use std::ops::Range;
use std::rc::Rc;

#[derive(Clone, Default)]
pub struct HeapChecks {
    /// By [`Heap::key`]. Only a concrete run keeps these, as only its faults are shown.
    histories: Trie<History>,
}

/// The call stacks that allocated and freed a block.
#[derive(Clone, Default)]
struct History {
    allocated: Option<Rc<[Addr]>>,
    freed: Option<Rc<[Addr]>>,
}

impl Observer for HeapChecks {
    /// Histories only add to messages.
    fn agrees_with(&self, _: &Self) -> bool {
        let Self { histories: _ } = self;
        true
    }

    fn merge(&mut self, _: &Self, _: Term) {}

    fn each_term(&self, _: &mut dyn FnMut(Term)) {}

    #[inline]
    fn guard(&self, _: Addr, block: Option<&Block>, guard: &mut impl FnMut(Range<u64>)) {
        if let Some(block) = block {
            guard(0..block.start.0);
            guard(block.start.0 + block.least..u64::MAX);
        }
    }

    #[inline]
    fn check_access(m: &mut Machine, addr: Addr, len: u64, access: Access) -> Result<(), Stop> {
        if !Heap::spans(addr) || is_within_block(m, addr, len)? {
            return Ok(());
        }
        Err(bad_access(m, addr, &access.describe(len)))
    }

    fn bounds(m: &Machine, addr: Addr) -> Option<Bounds> {
        let block = m.state.memory.heap.block(addr)?;
        Some(Bounds { start: block.start.0, size: block.size, most: block.most })
    }

    #[inline]
    fn on_allocate(m: &mut Machine, start: Addr) {
        record(m, start, |history| &mut history.allocated);
    }

    fn check_free(m: &mut Machine, start: Addr) -> Result<(), Stop> {
        let heap = &m.state.memory.heap;
        match heap.block(start) {
            Some(block) if block.start == start && !block.live => {
                let message = format!("double free of {}", describe(m, block));
                Err(fault_in(m, block, FailureKind::DoubleFree, message))
            }
            None if heap.has_forgotten(start) || heap.has_freed_inherited(start) => {
                Err(Stop::fault(FailureKind::DoubleFree, "double free"))
            }
            _ => Ok(()),
        }
    }

    #[inline]
    fn on_free(m: &mut Machine, start: Addr) {
        record(m, start, |history| &mut history.freed);
    }

    fn on_forget(m: &mut Machine, start: Addr) {
        if let (Mode::Concrete, Some(key)) = (m.mode(), Heap::key(start)) {
            m.state.memory.observers.heap.histories.remove(key);
        }
    }
}

/// Puts the call stack into one field of the block's history.
#[inline]
fn record(m: &mut Machine, start: Addr, field: fn(&mut History) -> &mut Option<Rc<[Addr]>>) {
    if m.mode() == Mode::Concrete
        && let Some(key) = Heap::key(start)
    {
        let stack = m.backtrace().into_iter().take(HISTORY_FRAMES).collect();
        let histories = &mut m.state.memory.observers.heap.histories;
        let mut history = histories.get(key).cloned().unwrap_or_default();
        *field(&mut history) = Some(stack);
        histories.insert(key, history);
    }
}

fn is_within_block(m: &mut Machine, addr: Addr, len: u64) -> Result<bool, Stop> {
    let Some(block) = m.state.memory.heap.block(addr).filter(|block| block.live) else {
        return Ok(false);
    };
    match addr.0.checked_sub(block.start.0).and_then(|offset| offset.checked_add(len)) {
        Some(end) if end <= block.least => Ok(true),
        Some(end) if end <= block.most => m.at_most(Value::Known(end), block.size),
        _ => Ok(false),
    }
}

/// The fault for an access, such as a "read of 4 bytes", that is not within a live block.
#[cold]
fn bad_access(m: &Machine, addr: Addr, what: &str) -> Stop {
    let heap = &m.state.memory.heap;
    let Some(block) = heap.block(addr) else {
        return if heap.has_forgotten(addr) {
            Stop::fault(FailureKind::UseAfterFree, format!("use after free: {what}"))
        } else {
            let message = format!("out-of-bounds {what}, far from any heap block");
            Stop::fault(FailureKind::OutOfBounds, message)
        };
    };
    let offset = addr.0.wrapping_sub(block.start.0) as i64;
    let place = format!("{what} at offset {offset} of {}", describe(m, block));
    if block.live {
        fault_in(m, block, FailureKind::OutOfBounds, format!("out-of-bounds {place}"))
    } else {
        fault_in(m, block, FailureKind::UseAfterFree, format!("use after free: {place}"))
    }
}

pub fn describe(m: &Machine, block: &Block) -> String {
    let size = m.example(block.size);
    format!("a heap block of {size} byte{}", if size == 1 { "" } else { "s" })
}

pub fn fault_in(m: &Machine, block: &Block, kind: FailureKind, message: String) -> Stop {
    let histories = &m.state.memory.observers.heap.histories;
    let history = Heap::key(block.start).and_then(|key| histories.get(key));
    let History { allocated, freed } = history.cloned().unwrap_or_default();
    Stop::Fault(Box::new(Fault { kind, message, allocated, freed }))
}
