//! The live slots and address cache, laid out so that generated code can reach them.

use super::jit::Context;
use super::tlb::Tlb;
use super::{Registers, Value};
use crate::expr::Term;
use crate::ir::{Slot, Src};

#[repr(C)]
pub struct Cpu {
    pub numbers: [u64; Slot::LIMIT],
    /// Where there is a term, the number means nothing.
    pub terms: [Option<Term>; Slot::LIMIT],
    pub context: Context,
    pub tlb: Tlb,
}

/// Masking spares a bounds check. The lifter keeps slots below the limit.
#[inline(always)]
fn index(slot: Slot) -> usize {
    slot.index() % Slot::LIMIT
}

impl Cpu {
    pub fn new() -> Box<Self> {
        // SAFETY: all zeros is valid for every field, and the layout is that of a `Box<Self>`.
        let mut cpu = unsafe {
            let layout = std::alloc::Layout::new::<Self>();
            let memory = std::ptr::NonNull::new(std::alloc::alloc_zeroed(layout));
            let memory = memory.unwrap_or_else(|| std::alloc::handle_alloc_error(layout));
            Box::from_raw(memory.cast::<Self>().as_ptr())
        };
        cpu.tlb.prepare();
        cpu
    }

    #[inline(always)]
    pub fn get(&self, slot: Slot) -> Value {
        match self.terms[index(slot)] {
            None => Value::Known(self.numbers[index(slot)]),
            Some(term) => Value::Term(term),
        }
    }

    #[inline(always)]
    pub fn read(&self, src: Src) -> Value {
        match src {
            Src::Slot(slot) => self.get(slot),
            Src::Imm(number) => Value::Known(number),
        }
    }

    #[inline(always)]
    pub fn set(&mut self, slot: Slot, value: Value) {
        match value {
            Value::Known(number) => {
                self.numbers[index(slot)] = number;
                self.terms[index(slot)] = None;
            }
            Value::Term(term) => self.terms[index(slot)] = Some(term),
        }
    }

    pub fn registers(&self) -> Registers {
        let mut registers = Registers::default();
        registers.numbers.copy_from_slice(&self.numbers[..Slot::REGISTERS]);
        registers.terms.copy_from_slice(&self.terms[..Slot::REGISTERS]);
        registers
    }

    pub fn set_registers(&mut self, registers: &Registers) {
        self.numbers[..Slot::REGISTERS].copy_from_slice(&registers.numbers);
        self.terms[..Slot::REGISTERS].copy_from_slice(&registers.terms);
    }
}
