//! Integer moves, the stack, and exchanges. Threads never overlap, so `lock` changes nothing.

use crate::expr::{UnOp, Width};
use crate::ir::{Flag, Slot};
use crate::x86::cpu::{Cpu, Operand};
use iced_x86::Mnemonic::*;

impl Cpu<'_> {
    pub(super) fn moves(&self) -> bool {
        match self.mnemonic {
            Mov | Movnti => {
                // A register's width is quicker to find than that of memory.
                let from_register = matches!(self.operands[1], Operand::General { .. });
                self.write(0, self.read_low(1, self.width(from_register.into())));
            }
            Lea => self.write(0, self.effective_address(self.width(0))),
            Movzx => self.write(0, self.read(1).zero_extend(self.width(0))),
            Movsx | Movsxd => self.write(0, self.read(1).sign_extend(self.width(0))),
            Movbe => self.write(0, self.read(1).un(UnOp::SwapBytes)),
            Xlatb => self.set(Slot::RAX, self.read(0)),
            Push => self.push(self.read_low(0, self.stack_width())),
            Pop => self.pop_operand(),
            Leave if self.instruction.code() == iced_x86::Code::Leaveq => {
                let frame = self.get(Slot::RBP);
                self.set(Slot::RBP, frame.place().load(Width::W64));
                self.set(Slot::RSP, frame + 8);
            }
            Cbw => self.widen_accumulator(Width::W8, Width::W16),
            Cwde => self.widen_accumulator(Width::W16, Width::W32),
            Cdqe => self.widen_accumulator(Width::W32, Width::W64),
            Cwd => self.fill_rdx(Width::W16),
            Cdq => self.fill_rdx(Width::W32),
            Cqo => self.fill_rdx(Width::W64),
            Xchg => {
                let (a, b) = (self.read(0), self.read(1));
                self.write(0, b);
                self.write(1, a);
            }
            Xadd => {
                let old = self.read(0);
                let sum = self.add_with_flags(old, self.read(1), true);
                self.write(1, old);
                self.write(0, sum);
            }
            Cmpxchg => self.compare_exchange(),
            Cmpxchg8b => self.compare_exchange_pair(Width::W32),
            Cmpxchg16b => self.compare_exchange_pair(Width::W64),
            _ => return false,
        }
        true
    }

    fn stack_width(&self) -> Width {
        match self.operands[0] {
            Operand::General { w, .. } => w,
            _ if self.instruction.stack_pointer_increment().abs() == 2 => Width::W16,
            _ => Width::W64,
        }
    }

    fn pop_operand(&self) {
        let value = self.pop(self.stack_width());
        let base = Operand::register(self.instruction.memory_base());
        match (self.operands[0], base) {
            // The address is that after the pop.
            (Operand::Memory, Operand::General { slot: Slot::RSP, .. }) => {
                self.memory().offset(value.w.bytes() as i64).store(value);
            }
            _ => self.write(0, value),
        }
    }

    fn widen_accumulator(&self, from: Width, to: Width) {
        self.set(Slot::RAX, self.get(Slot::RAX).low(from).sign_extend(to));
    }

    fn fill_rdx(&self, w: Width) {
        let value = self.get(Slot::RAX).low(w);
        self.set(Slot::RDX, value.sar(value.bits() - 1));
        self.emitter.commit_sign_fill(w);
    }

    fn compare_exchange(&self) {
        let (found, new) = (self.read(0), self.read(1));
        let expected = self.get(Slot::RAX).low(found.w);
        self.subtract_with_flags(expected, found, true);
        let equal = expected.eq(found);
        match self.operands[0] {
            Operand::General { slot, low, .. } => self.set_if(equal, slot, low, new),
            _ => self.write(0, equal.select(new, found)),
        }
        self.set_if(!equal, Slot::RAX, 0, found);
    }

    fn compare_exchange_pair(&self, w: Width) {
        let places = [self.memory(), self.memory().offset(w.bytes() as i64)];
        if w == Width::W64 {
            places[0].require_alignment(16);
        }
        let register = |slot| self.get(slot).low(w);
        let [low, high] = places.map(|place| place.load(w));
        let equal = low.eq(register(Slot::RAX)) & high.eq(register(Slot::RDX));
        places[0].store(equal.select(register(Slot::RBX), low));
        places[1].store(equal.select(register(Slot::RCX), high));
        self.set_if(!equal, Slot::RAX, 0, low);
        self.set_if(!equal, Slot::RDX, 0, high);
        self.set_flag(Flag::Zero, equal);
    }
}
