//! Making the running state concrete again, once the path fixes a term that it holds.

use super::page::Byte;
use super::{Machine, Value};
use crate::abi;
use crate::expr::{BinOp, Memo, Support, Term, Terms, Var, Width};
use crate::ir::Slot;

impl Machine {
    /// Replaces each of the `known` terms by its number, throughout registers and memory. Says whether
    /// there was any.
    pub fn specialize(&mut self, known: &[(Term, u64)]) -> bool {
        let number =
            |&(term, it): &(Term, u64)| (term, self.terms.constant(self.terms.width(term), it));
        let replacements = known.iter().map(number).collect();
        self.substitute(replacements)
    }

    /// Puts the earlier of two variables in place of the later, if `equation`, which holds, is of two.
    pub(super) fn apply_equation(&mut self, equation: Term) {
        if let Some([later, earlier]) = self.terms.as_equal_variables(equation)
            && !self.terms.is_tainted(equation)
        {
            self.substitute([(later, earlier)].into_iter().collect());
        }
    }

    fn substitute(&mut self, mut memo: Memo) -> bool {
        let mut has_changed = false;
        let only: Option<Vec<Var>> = memo.keys().map(|&it| self.terms.as_var(it)).collect();
        let mut replace = |terms: &mut Terms, term: Term| {
            if let (Support::One(var), Some(only)) = (terms.support(term), &only)
                && !only.contains(&var)
            {
                return None;
            }
            let known = memo.get(&term).copied();
            let rebuilt = known.unwrap_or_else(|| terms.rewrite(term, &mut memo, &mut |_, _| None));
            has_changed |= rebuilt != term;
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
        has_changed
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
        self.terms.bin(BinOp::Ne, value, zero)
    }
}
