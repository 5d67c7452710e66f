//! String instructions. With a `rep` prefix, one iteration that branches back to itself.

use crate::expr::Width;
use crate::ir::Flag::*;
use crate::ir::{Addr, Exit, Slot, Src};
use crate::x86::cpu::Cpu;
use crate::x86::value::Value;
use iced_x86::Mnemonic::*;
use iced_x86::OpKind;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Action {
    Move,
    Store,
    Load,
    Compare,
    Scan,
}

impl<'a> Cpu<'a> {
    pub(super) fn string(&self) -> bool {
        let action = match self.mnemonic {
            Movsb | Movsw | Movsd | Movsq => Action::Move,
            Stosb | Stosw | Stosd | Stosq => Action::Store,
            Lodsb | Lodsw | Lodsd | Lodsq => Action::Load,
            Cmpsb | Cmpsw | Cmpsd | Cmpsq => Action::Compare,
            Scasb | Scasw | Scasd | Scasq => Action::Scan,
            _ => return false,
        };
        // This leaves out 32-bit addresses, and SSE's `movsd` and `cmpsd`.
        let kinds = [self.instruction.op0_kind(), self.instruction.op1_kind()];
        let is_string =
            kinds.contains(&OpKind::MemorySegRSI) || kinds.contains(&OpKind::MemoryESRDI);
        if is_string {
            self.iterate(action);
        }
        is_string
    }

    fn iterate(&self, action: Action) {
        let bytes = self.instruction.memory_size().size() as u64;
        let w = Width::new(8 * bytes as u32);
        let repeats = self.instruction.has_rep_prefix() || self.instruction.has_repne_prefix();
        let rcx = self.get(Slot::RCX);
        let active = if repeats { rcx.ne(0).pinned() } else { self.constant(Width::BOOL, 1) };

        let backward = self.get(Slot::DIRECTION).bit(0);
        let step = active.select(backward.select(rcx.of(bytes.wrapping_neg()), bytes), 0);
        let advance = |slot| {
            self.set(slot, self.get(slot) + step);
            self.get(slot).place()
        };
        let source = || self.place_if(active, self.in_segment(advance(Slot::RSI))).load(w);
        let destination = || self.place_if(active, advance(Slot::RDI));
        let accumulator = self.get(Slot::RAX).low(w);

        let mut again = rcx.above(1);
        match action {
            // When idle, this copies the top of the stack onto itself.
            Action::Move => destination().store(source()),
            Action::Store => self.store_if(active, advance(Slot::RDI), accumulator),
            Action::Load => self.set_if(active, Slot::RAX, 0, source()),
            Action::Compare | Action::Scan => {
                let a = if action == Action::Scan { accumulator } else { source() };
                let b = destination().load(w);
                self.compare_if(active, a, b);
                again = again & if self.instruction.has_repne_prefix() { a.ne(b) } else { a.eq(b) };
            }
        }
        if repeats {
            self.set(Slot::RCX, rcx - active.zero_extend(Width::W64));
            let (cond, then) = (self.for_exit(again), Addr(self.instruction.ip()));
            self.exit(Exit::Branch { cond, then, otherwise: self.next() });
        }
    }

    fn compare_if(&self, active: Value<'a>, a: Value<'a>, b: Value<'a>) {
        self.subtract_with_flags(a, b, true);
        for flag in [Overflow, Carry, Zero, BelowOrEqual, Sign, Parity, Less, LessOrEqual, Adjust] {
            let new = self.emitter.written(Slot::flag(flag)).unwrap_or(Src::Imm(0));
            let new = Value::whole(self.emitter, Width::BOOL, new);
            self.set_flag(flag, active.select(new, self.flag(flag)));
        }
    }
}
