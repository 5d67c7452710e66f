//! Variables that stand in for the low byte of a number, so that a state has the futures of several.

use super::Probe;
use crate::expr::{Support, Term, Terms, Width};
use crate::machine::page::Byte;
use crate::machine::{Machine, Need, State, Stop, Value};
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// All that have been made. Only the states of a trial have any.
#[derive(Clone, Default)]
pub struct Loose(Rc<FxHashSet<Term>>);

impl Loose {
    pub fn has(&self, term: Term) -> bool {
        self.0.contains(&term)
    }

    /// Whether the term is one of them, or is computed from one alone.
    pub fn decides(&self, terms: &Terms, term: Term) -> bool {
        matches!(terms.support(term), Support::One(var) if self.has(terms.var_term(var)))
    }
}

impl Machine {
    /// Puts a new variable in place of the byte that the probe looks at. It may be anything, and has
    /// that byte's value in the path's model, which is given with it.
    pub fn loosen(&mut self, state: &mut State, at: Probe) -> (Term, u8) {
        let value = match self.probed(state, at) {
            Byte::Known(value) => value,
            Byte::Part(term, _) => {
                let whole = state.path.value(&self.terms, term);
                for part in 1..self.terms.width(term).bytes() as u8 {
                    let above = at.above(part);
                    if above.is_some_and(|it| self.probed(state, it) == Byte::Part(term, part)) {
                        self.put_part(
                            state,
                            above.expect("it was probed"),
                            Value::Known(whole),
                            part,
                        );
                    }
                }
                whole as u8
            }
            Byte::Uninit => unreachable!("only a number is made loose"),
        };
        let variable = self.solver.declare_like(&mut self.terms, &mut state.path, value);
        Rc::make_mut(&mut self.loose.0).insert(variable);
        self.put_part(state, at, Value::Term(variable), 0);
        (variable, value)
    }

    /// Whether the probe finds a number that has been computed from a loose one, as a counter is.
    pub fn has_counted(&mut self, state: &State, at: Probe) -> bool {
        matches!(self.probed(state, at), Byte::Part(term, 0)
            if !self.loose.has(term) && self.loose.decides(&self.terms, term))
    }

    /// The request to fix a loose number that the term depends on, if there is one.
    pub fn pin_loose(&self, term: Term) -> Option<Stop> {
        (!self.loose.0.is_empty()).then_some(())?;
        let mut variables = self.terms.vars(term).into_iter().map(|var| self.terms.var_term(var));
        variables.find(|&it| self.loose.has(it)).map(|it| Stop::Choose(it, Need::Exact))
    }
}

/// The two as terms of one byte each, if the later could be the earlier by a choice of loose numbers.
pub(super) fn pair(loose: &Loose, terms: &mut Terms, bytes: [Byte; 2]) -> Option<[Term; 2]> {
    let is_number = |byte| match byte {
        Byte::Part(term, _) => loose.decides(terms, term),
        other => other != Byte::Uninit,
    };
    let could_be = match bytes {
        [Byte::Part(old, _), new] => loose.has(old) && is_number(new),
        // That is what a counter may carry into.
        [Byte::Known(_), new @ Byte::Part(_, 1..)] => is_number(new),
        _ => false,
    };
    could_be.then(|| {
        bytes.map(|byte| match byte {
            Byte::Part(term, part) => {
                Value::Term(term).bits(terms, 8 * u32::from(part), Width::W8).term(terms, Width::W8)
            }
            Byte::Known(number) => terms.constant(Width::W8, number.into()),
            Byte::Uninit => unreachable!("both are numbers"),
        })
    })
}
