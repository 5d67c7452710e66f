//! Removes the operations whose results nothing reads, and the copies that end each instruction.

use super::emitter::{EXIT, FIRST_TEMPORARY};
use crate::expr::Width;
use crate::ir::{Exit, Flag, Mark, Native, Op, Slot, Src};

/// A set of flags, one bit for each [`Flag`].
pub type FlagSet = u16;

pub const ALL_FLAGS: FlagSet = 0x1ff;
const GENERAL_REGISTERS: u64 = 0xffff;
const FIRST_FLAG: usize = Slot::flag(Flag::Overflow).index();

/// The slots whose values may still be read.
struct Live([u64; Slot::LIMIT / 64]);

impl Live {
    fn at_exit(exit: &Exit, flags: FlagSet) -> Self {
        let mut live = Self([0; Slot::LIMIT / 64]);
        live.0[0] = !(u64::from(ALL_FLAGS & !flags) << FIRST_FLAG);
        live.0[1] = u64::MAX >> (128 - Slot::REGISTERS);
        if let Some(slot) = exit_slot(exit) {
            live.insert(slot);
        }
        live
    }

    fn insert(&mut self, slot: Slot) {
        self.0[slot.index() / 64] |= 1 << (slot.0 % 64);
    }

    fn remove(&mut self, slot: Slot) -> bool {
        let (word, bit) = (&mut self.0[slot.index() / 64], 1 << (slot.0 % 64));
        let present = *word & bit != 0;
        *word &= !bit;
        present
    }

    /// Moves to before `op`, and says whether it is needed. A load always is, as it can fault.
    fn step_back(&mut self, op: &Op, native: &[Native]) -> bool {
        if let Op::Native { index } = *op {
            native[usize::from(index)].reads.iter().for_each(|&slot| self.insert(slot));
        }
        let needed = op.dst().is_none_or(|dst| self.remove(dst)) || matches!(op, Op::Load { .. });
        if needed {
            op.reads(|slot| self.insert(slot));
        }
        needed
    }
}

fn exit_slot(exit: &Exit) -> Option<Slot> {
    match *exit {
        Exit::Jump(Src::Slot(slot))
        | Exit::Call(Src::Slot(slot))
        | Exit::Return(slot)
        | Exit::Branch { cond: slot, .. } => Some(slot),
        _ => None,
    }
}

/// The flags that are live before `ops`, if `after` are live after the exit.
pub fn flags_before(ops: &[Op], native: &[Native], exit: &Exit, after: FlagSet) -> FlagSet {
    let mut live = Live::at_exit(exit, after);
    for op in ops.iter().rev() {
        live.step_back(op, native);
    }
    (live.0[0] >> FIRST_FLAG) as FlagSet & ALL_FLAGS
}

/// Optimizes a block, keeping its marks in step. Gives the number of slots that it uses.
pub fn tighten(
    ops: &mut Vec<Op>,
    marks: &mut [Mark],
    native: &[Native],
    exit: &Exit,
    flags_after: FlagSet,
) -> u16 {
    let mut live = Live::at_exit(exit, flags_after);
    let mut needed = vec![false; ops.len()];
    for (op, needed) in ops.iter().zip(&mut needed).rev() {
        // Merging stops states in the middle of a block, to go on in the block that starts there.
        // That one reads the registers which this one has replaced by the constants that they hold.
        live.0[0] |= GENERAL_REGISTERS;
        *needed = live.step_back(op, native);
    }

    // Without a native instruction, the slots that are set aside for one are free.
    let first_free = if native.is_empty() { EXIT.0 + 1 } else { FIRST_TEMPORARY };
    let mut slots = first_free;
    let mut kept = Vec::with_capacity(ops.len());
    let mut numbers = Vec::new();
    for index in 0..marks.len() {
        let end = marks.get(index + 1).map_or(ops.len(), |next| next.first_op as usize);
        let first = kept.len();
        let own = marks[index].first_op as usize..end;
        kept.extend(own.filter(|&at| needed[at]).map(|at| ops[at]));
        marks[index].first_op = first as u32;
        if kept.len() > first {
            coalesce(&mut kept, first);
            slots = slots.max(renumber(&mut kept[first..], first_free, &mut numbers));
        }
    }
    *ops = kept;
    slots
}

/// Computes straight into registers, in the instruction that is `ops[first..]`.
fn coalesce(ops: &mut Vec<Op>, first: usize) {
    let mut at = first + 1;
    while at < ops.len() {
        if let Op::Move { w: Width::W64, dst, a: Src::Slot(temporary) } = ops[at]
            && temporary.0 >= FIRST_TEMPORARY
            && dst.0 < FIRST_TEMPORARY
            && let Some(made) = definition(&ops[first..at], temporary, dst)
        {
            ops.remove(at);
            let rename = |slot: &mut Slot| *slot = if *slot == temporary { dst } else { *slot };
            for op in &mut ops[first + made..] {
                op.reads_mut(rename);
                op.dst_mut().map(rename);
            }
        } else {
            at += 1;
        }
    }
}

/// Where `temporary` is computed, unless `register` is still in use after that.
fn definition(ops: &[Op], temporary: Slot, register: Slot) -> Option<usize> {
    for (at, op) in ops.iter().enumerate().rev() {
        if op.dst() == Some(temporary) {
            return Some(at);
        }
        let mut in_use = matches!(op, Op::Native { .. }) || op.dst() == Some(register);
        op.reads(|slot| in_use |= slot == register);
        if in_use {
            return None;
        }
    }
    None
}

/// Numbers one instruction's temporaries from `next` on, and gives the next free number.
fn renumber(ops: &mut [Op], mut next: u16, numbers: &mut Vec<u16>) -> u16 {
    let index = |slot: &Slot| slot.0.checked_sub(FIRST_TEMPORARY).map(usize::from);
    for op in ops {
        op.reads_mut(|slot| slot.0 = index(slot).map_or(slot.0, |index| numbers[index]));
        if let Some(dst) = op.dst_mut()
            && let Some(index) = index(dst)
        {
            numbers.resize(numbers.len().max(index + 1), 0);
            (numbers[index], dst.0) = (next, next);
            next += 1;
        }
    }
    next
}
