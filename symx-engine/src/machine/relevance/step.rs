//! Interprets operations while a trace is kept.

use super::record::{NUMBER, STACK, SYMBOLIC, Whereabouts};
use super::trace::Point;
use crate::ir::{Op, Slot};
use crate::machine::code::Entry;
use crate::machine::observers::Hashing;
use crate::machine::{Machine, Stop, Value};

impl Machine {
    /// [`Self::run_block`], with a record of it.
    #[inline(never)]
    pub(in crate::machine) fn run_traced(
        &mut self,
        entry: &Entry,
        first: usize,
    ) -> Result<(), Stop> {
        let (block, inspects) = (&*entry.block, self.code.inspections > 0);
        self.code.inspections -= u32::from(inspects);
        self.recorder.open_record(first, entry.record.words);
        *self.recorder.word(NUMBER) = entry.record.number.into();
        *self.recorder.word(STACK) = self.cpu.numbers[Slot::RSP.index()];
        for (index, op) in block.ops.iter().enumerate().skip(first) {
            if inspects {
                self.inspect(op, !entry.foreign);
            }
            if let Err(stop) = self.step_traced(entry, index) {
                self.state.resume = Some(index as u32);
                self.recorder.close(index as u32);
                return Err(stop);
            }
        }
        let ended = self.run_block(block, block.ops.len(), entry.foreign);
        self.recorder.close(Point::END);
        ended
    }

    /// [`Self::step`] in the block whose record is the last in the log.
    #[inline(always)]
    pub(in crate::machine) fn step_traced(
        &mut self,
        entry: &Entry,
        index: usize,
    ) -> Result<(), Stop> {
        let (op, mut pin) = (&entry.block.ops[index], None);
        let mut is_heard = matches!(op, Op::Check { .. });
        if let Op::Load { base, disp, .. } | Op::Store { base, disp, .. } = *op {
            let address = match self.cpu.read(base) {
                Value::Known(base) => base.wrapping_add(i64::from(disp) as u64),
                Value::Term(base) => {
                    (pin, is_heard) = (self.pin_loose(base), true);
                    SYMBOLIC
                }
            };
            match entry.record.accesses[index] {
                Whereabouts::Logged(at) => *self.recorder.word(at.into()) = address,
                _ if is_heard => self.recorder.spoil(),
                // The block may have been entered in its middle.
                Whereabouts::Stack(offset) => {
                    *self.recorder.word(STACK) = address.wrapping_sub(i64::from(offset) as u64);
                }
                Whereabouts::Nowhere => {}
            }
        }
        let mark = self.recorder.mark();
        self.recorder.listens = is_heard;
        let stepped = pin.map_or_else(|| self.step(op, &entry.block, entry.foreign), Err);
        if is_heard || self.recorder.hashing != Hashing::Nothing {
            self.recorder.put_before(entry, index, mark);
        }
        stepped
    }
}
