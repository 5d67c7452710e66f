//! What a place holds once a merge has dropped it as dead.
//!
//! Liveness is a static analysis of machine code, and can be wrong. If a merged state kept one side's
//! value in a dead place, a wrong answer would hide the other side's inputs, and give a false proof.
//! So the place gets a variable that nothing constrains. Should it be read after all, the search
//! covers every value, the true one among them. A failure that needs another value does not
//! reproduce, and is reported as a divergence.

use super::{Machine, Place, Value};
use crate::abi;
use crate::expr::{Memo, Term, Width};
use crate::ir::Slot;

/// Variables are never freed, so they are used again after this many. That could only matter if two
/// places were both wrongly dropped, exactly this far apart, and then read together.
const VARIABLES: usize = 1 << 12;

#[derive(Default)]
pub struct Poison {
    variables: Vec<Term>,
    used: usize,
}

impl Machine {
    /// A value that may be anything that fits in `place`.
    pub fn poison(&mut self, place: Place) -> Value {
        let Poison { variables, used } = &mut self.poison;
        let index = *used % VARIABLES;
        *used += 1;
        if index == variables.len() {
            variables.push(self.terms.new_var(Width::W64));
        }
        let width = match place {
            Place::Register(slot) if Slot::FLAGS.contains(&slot) => Width::BOOL,
            Place::Register(_) => Width::W64,
            Place::Memory(_, len) => Width::new(8 * u32::from(len)),
        };
        Value::Term(variables[index]).bits(&mut self.terms, 0, width)
    }

    /// Gives each of the `variables` a value that may be anything.
    pub fn bind_to_poison(&mut self, variables: &[Term], memo: &mut Memo) {
        for &variable in variables {
            let (poison, width) =
                (self.poison(Place::Register(abi::RESULT)), self.terms.width(variable));
            let low = poison.bits(&mut self.terms, 0, width);
            memo.insert(variable, low.term(&mut self.terms, width));
        }
    }
}
