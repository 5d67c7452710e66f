//! Collects a block's operations.
//!
//! Within an instruction every result goes to a new temporary, and registers keep their old values
//! until [`Emitter::commit`]. Semantics therefore never have to mind the order of their writes;
//! `optimize` removes the copies that this makes.

use super::value::Value;
use crate::expr::Width;
use crate::ir::{Native, Op, Slot, Src};
use std::cell::{Cell, RefCell};

/// Holds the target or the condition of a block's exit.
pub const EXIT: Slot = Slot(Slot::REGISTERS as u16);
/// The first of the four slots that stand in for a native instruction's memory operand.
pub const NATIVE_MEMORY: Slot = Slot(EXIT.0 + 1);
/// RFLAGS, before and after a native instruction.
pub const NATIVE_FLAGS: Slot = Slot(NATIVE_MEMORY.0 + 4);
/// Slots from here on are written once, and read only by the instruction that wrote them.
pub const FIRST_TEMPORARY: u16 = NATIVE_FLAGS.0 + 1;

/// What a general register is known to hold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Nothing,
    Constant(u64),
    /// Copies of the sign bit of this many low bits of `rax`, as after `cdq`.
    SignOfRax(Width),
}

pub struct Emitter {
    ops: RefCell<Vec<Op>>,
    native: RefCell<Vec<Native>>,
    /// The current instruction's register writes.
    pending: RefCell<Vec<(Slot, Src)>>,
    next_temporary: Cell<u16>,
    known: [Cell<Known>; 16],
    /// Whether one instruction may use what an earlier one left in a register.
    propagates: bool,
}

impl Emitter {
    pub fn new(propagates: bool) -> Self {
        Self {
            ops: RefCell::new(Vec::with_capacity(if propagates { 128 } else { 0 })),
            native: RefCell::default(),
            pending: RefCell::default(),
            next_temporary: Cell::new(FIRST_TEMPORARY),
            known: [const { Cell::new(Known::Nothing) }; 16],
            propagates,
        }
    }

    pub fn len(&self) -> usize {
        self.ops.borrow().len()
    }

    pub fn finish(self) -> (Vec<Op>, Vec<Native>) {
        (self.ops.into_inner(), self.native.into_inner())
    }

    pub fn push(&self, op: Op) {
        self.ops.borrow_mut().push(op);
    }

    /// Emits the operation that `make` builds around a new temporary.
    pub fn compute(&self, make: impl FnOnce(Slot) -> Op) -> Slot {
        let dst = Slot(self.next_temporary.get());
        self.next_temporary.set(dst.0 + 1);
        self.push(make(dst));
        dst
    }

    /// Emits a native instruction. Unlike all others, its writes take effect at once.
    pub fn push_native(&self, native: Native) {
        native.reads.iter().for_each(|&slot| self.push(Op::Pin { slot }));
        native.writes.iter().for_each(|&slot| self.learn(slot, Known::Nothing));
        let mut all = self.native.borrow_mut();
        self.push(Op::Native { index: all.len() as u16 });
        all.push(native);
    }

    /// What the slot held before this instruction.
    pub fn get(&self, slot: Slot) -> Value<'_> {
        match self.known.get(slot.index()).map(Cell::get) {
            Some(Known::Constant(value)) => Value::constant(self, Width::W64, value),
            _ => Value::whole(self, Width::W64, Src::Slot(slot)),
        }
    }

    /// What this instruction has so far written to the slot.
    pub fn written(&self, slot: Slot) -> Option<Src> {
        self.pending.borrow().iter().find(|write| write.0 == slot).map(|write| write.1)
    }

    pub fn has_writes(&self) -> bool {
        !self.pending.borrow().is_empty()
    }

    /// Gives the slot this value, zero-extended, when the instruction ends.
    pub fn set(&self, slot: Slot, value: Value<'_>) {
        let src = value.zero_extend(Width::W64).src();
        let mut pending = self.pending.borrow_mut();
        match pending.iter_mut().find(|write| write.0 == slot) {
            Some(write) => write.1 = src,
            None => pending.push((slot, src)),
        }
    }

    /// Ends an instruction: makes all its writes, as if at once.
    pub fn commit(&self) {
        let mut pending = self.pending.borrow_mut();
        pending.retain(|&(dst, a)| a != Src::Slot(dst));
        for index in 1..pending.len() {
            let a = pending[index].1;
            let is_register = matches!(a, Src::Slot(slot) if slot.0 < FIRST_TEMPORARY);
            if is_register && pending[..index].iter().any(|write| Src::Slot(write.0) == a) {
                pending[index].1 =
                    Src::Slot(self.compute(|dst| Op::Move { w: Width::W64, dst, a }));
            }
        }
        for (dst, a) in pending.drain(..) {
            self.push(Op::Move { w: Width::W64, dst, a });
            match a {
                Src::Imm(value) => self.learn(dst, Known::Constant(value)),
                Src::Slot(_) => self.learn(dst, Known::Nothing),
            }
        }
        self.next_temporary.set(FIRST_TEMPORARY);
    }

    /// Takes back an instruction whose operations start at `first_op`.
    pub fn abandon(&self, first_op: usize) {
        self.ops.borrow_mut().truncate(first_op);
        self.pending.borrow_mut().clear();
    }

    /// Ends an instruction that has filled `rdx` with the sign of `rax`.
    pub fn commit_sign_fill(&self, w: Width) {
        self.commit();
        self.learn(Slot::RDX, Known::SignOfRax(w));
    }

    pub fn rdx_is_sign_of_rax(&self, w: Width) -> bool {
        self.known[Slot::RDX.index()].get() == Known::SignOfRax(w)
    }

    fn learn(&self, slot: Slot, fact: Known) {
        let Some(known) = self.known.get(slot.index()).filter(|_| self.propagates) else { return };
        known.set(fact);
        let rdx = &self.known[Slot::RDX.index()];
        if slot == Slot::RAX && matches!(rdx.get(), Known::SignOfRax(_)) {
            rdx.set(Known::Nothing);
        }
    }
}
