//! Making the running state concrete again, once the path fixes a term that it holds.

use super::page::Byte;
use super::{Machine, Value};
use crate::abi;
use crate::expr::{Memo, Term, Terms, Width};
use crate::ir::Slot;

impl Machine {
    /// Replaces each of the `known` terms by its number, throughout registers and memory.
    pub fn specialize(&mut self, known: &[(Term, u64)]) {
        let mut memo = Memo::default();
        let mut replace = |terms: &mut Terms, term: Term| {
            let rebuilt = terms.rewrite(term, &mut memo, &mut |terms, part| {
                let &(_, number) = known.iter().find(|(term, _)| *term == part)?;
                Some(terms.constant(terms.width(part), number))
            });
            (rebuilt != term).then(|| Value::of(terms, rebuilt))
        };
        for slot in (0..self.slots_in_use()).map(Slot) {
            if let Value::Term(term) = self.cpu.get(slot)
                && let Some(value) = replace(&mut self.terms, term)
            {
                self.cpu.set(slot, value);
            }
        }
        let dead = self.dead_stack(self.get(Slot::RSP));
        let mut changes = Vec::new();
        self.state.memory.pages.each(&mut |number, page| {
            for (at, term) in page.terms() {
                if !dead.contains(&(number * super::page::PAGE as u64 + at as u64))
                    && let (Byte::Part(_, part), Some(value)) =
                        (page.byte(at), replace(&mut self.terms, term))
                {
                    changes.push((number, at, Byte::of(&self.terms, value, part.into())));
                }
            }
        });
        for (number, at, byte) in changes {
            if let Some(page) = self.page_mut(number) {
                page.set_byte(at, byte);
            }
        }
    }

    /// The part of the main stack below `rsp` and its red zone. Code that switches stacks may be
    /// running in an array in an outer frame, with live frames below it, so then no part is.
    pub(super) fn dead_stack(&self, rsp: Value) -> std::ops::Range<u64> {
        let stack = self.image.stack();
        match rsp {
            _ if self.code.switches_stacks => 0..0,
            Value::Known(rsp) if (stack.limit.0..=stack.top.0).contains(&rsp) => {
                stack.limit.0..rsp - abi::RED_ZONE
            }
            _ => 0..0,
        }
    }

    /// Notes where a new thread's stack begins, as that may be an array on the main stack.
    pub fn note_thread_stack(&mut self, top: u64) {
        let main = self.image.stack();
        self.reuse_stacks(top.saturating_sub(1)..top);
        self.code.switches_stacks |= (main.limit.0..=main.top.0).contains(&top);
    }

    /// The terms that the machine itself keeps, apart from the running state's.
    pub fn roots(&self) -> impl Iterator<Item = Term> {
        self.backing.symbols().chain(self.shared.terms())
    }

    /// The one-bit term for `value != 0`, where `value` has `width` bits.
    pub fn is_nonzero(&mut self, value: Value, width: Width) -> Term {
        let [value, zero] =
            [value, Value::Known(0)].map(|value| value.term(&mut self.terms, width));
        self.terms.bin(crate::expr::BinOp::Ne, value, zero)
    }
}
