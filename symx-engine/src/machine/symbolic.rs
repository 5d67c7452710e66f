//! The interpreter's slow path: operations that build terms or ask the explorer.

use super::checks::Decision;
use super::interpret::trapped;
use super::observers::{Observer, Observers};
use super::{Machine, Need, Stop, Value};
use crate::expr::{Term, Width};
use crate::ir::{Addr, Block, Op, Slot, Src};
use crate::x86;

impl Machine {
    /// Foreign code may move symbolic values around, but what it computes with is concretized.
    #[inline(never)]
    pub(super) fn step_symbolic(
        &mut self,
        op: &Op,
        block: &Block,
        foreign: bool,
    ) -> Result<(), Stop> {
        let whole = op;
        let (dst, term) = match *op {
            Op::Un { op, w, dst, a } => {
                let a = self.operand(a, w, foreign)?;
                (dst, self.terms.un(op, a))
            }
            Op::Bin { op, w, dst, a, b } => {
                let operands = [a, b].map(|it| self.cpu.read(it));
                if let Some(result) = Observers::on_symbolic_operation(self, op, w, operands)? {
                    self.cpu.set(dst, result);
                    return Ok(());
                }
                let (a, b) = (self.operand(a, w, foreign)?, self.operand(b, w, foreign)?);
                let result = self.terms.bin(op, a, b);
                (dst, self.compares(result, block, whole)?)
            }
            Op::Tri { op, w, dst, a, b, c } => {
                let [a, b, c] = [a, b, c].map(|slot| self.operand(Src::Slot(slot), w, foreign));
                (dst, self.terms.tri(op, a?, b?, c?))
            }
            Op::SignExtend { from, w, dst, a } => {
                let a = self.operand(Src::Slot(a), from, false)?;
                (dst, if from == w { a } else { self.terms.sign_extend(a, w) })
            }
            Op::Select { w, dst, cond, a, b } => {
                let cond = self.operand(Src::Slot(cond), Width::BOOL, foreign)?;
                let [a, b] = [a, b].map(|src| self.cpu.read(src).bits(&mut self.terms, 0, w));
                let chosen = Value::select(&mut self.terms, cond, a, b);
                self.cpu.set(dst, chosen);
                return Ok(());
            }
            Op::Insert { w, low, dst, into, a } => {
                let inserted = self.insert(self.cpu.read(into), self.cpu.read(a), low.into(), w);
                self.cpu.set(dst, inserted);
                return Ok(());
            }
            Op::Load { w, dst, base, disp } => {
                let value = match self.base(base, foreign)? {
                    Value::Known(base) => {
                        self.load(Addr(base).offset(i64::from(disp) as u64), w)?
                    }
                    Value::Term(base) => self.load_indexed(base, disp, w)?,
                };
                self.cpu.set(dst, value);
                return Ok(());
            }
            Op::Store { w, base, disp, a } => {
                let value = self.cpu.read(a);
                return match self.base(base, foreign)? {
                    Value::Known(base) => {
                        self.store(Addr(base).offset(i64::from(disp) as u64), w, value)
                    }
                    Value::Term(base) => self.store_indexed(base, disp, w, value),
                };
            }
            Op::TrapIf { cond, trap } => {
                let cond = self.operand(Src::Slot(cond), Width::BOOL, false)?;
                return if self.decide(cond)? { Err(trapped(trap)) } else { Ok(()) };
            }
            Op::Pin { slot } => return self.pin(slot),
            Op::Native { index } => {
                let native = &block.native[usize::from(index)];
                native.reads.iter().try_for_each(|&slot| self.pin(slot))?;
                x86::run_native(native, &mut self.cpu.numbers);
                native.writes.iter().for_each(|slot| self.cpu.terms[slot.index()] = None);
                return Ok(());
            }
            Op::Move { .. } | Op::Extract { .. } | Op::Check { .. } => {
                unreachable!("the fast path takes terms too")
            }
        };
        self.cpu.set(dst, Value::of(&self.terms, term));
        Ok(())
    }

    #[inline]
    fn operand(&mut self, src: Src, width: Width, foreign: bool) -> Result<Term, Stop> {
        let mut value = self.unseeded(self.cpu.read(src));
        if foreign {
            let read = value.bits(&mut self.terms, 0, width);
            value = Value::Known(self.concrete(read, Need::Foreign)?);
        }
        Ok(value.term(&mut self.terms, width))
    }

    fn base(&mut self, src: Src, foreign: bool) -> Result<Value, Stop> {
        let value = self.unseeded(self.cpu.read(src));
        match value {
            _ if foreign => self.concrete(value, Need::Foreign).map(Value::Known),
            Value::Term(base) => {
                self.decides(base, Decision::Address).map(|it| Value::of(&self.terms, it))
            }
            Value::Known(_) => Ok(value),
        }
    }

    fn pin(&mut self, slot: Slot) -> Result<(), Stop> {
        let number = match self.cpu.get(slot) {
            Value::Term(bit) if self.terms.width(bit) == Width::BOOL => self.decide(bit)?.into(),
            value => self.concrete(value, Need::Foreign)?,
        };
        self.cpu.set(slot, Value::Known(number));
        Ok(())
    }

    pub(super) fn insert(&mut self, into: Value, part: Value, low: u32, width: Width) -> Value {
        let terms = &mut self.terms;
        let top = low + width.bits();
        let mut value = part.bits(terms, 0, width);
        if top < 64 {
            value = into.bits(terms, top, Width::new(64 - top)).above(terms, value, width);
        }
        if low > 0 {
            let below = into.bits(terms, 0, Width::new(low));
            value = value.above(terms, below, Width::new(low));
        }
        value
    }
}
