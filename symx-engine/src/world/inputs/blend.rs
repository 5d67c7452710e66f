//! Draws every variant of a list's item on one path, so that the path forks only once the test
//! looks at which it is.
//!
//! The runtime draws each variant in turn. Their bytes become choices by a new variable, the
//! *selector*, and each variant's draws are on the tape only where that selects it.

use super::{Drawn, Inputs};
use crate::expr::{BinOp, Term, Terms, Var, Width};
use crate::machine::{Stop, Value};
use crate::world::Call;
use std::rc::Rc;

/// A value whose variants are being drawn, within any others that are.
#[derive(Clone)]
pub struct Blend {
    selector: Term,
    /// The variant that is being drawn, of how many.
    index: u64,
    count: u64,
    /// How long the log was when that variant began.
    first_draw: usize,
    outer: Option<Rc<Blend>>,
}

impl Blend {
    fn nest(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |blend| blend.outer.as_deref())
    }

    /// The inputs for which the present draws happen.
    pub fn guard(&self, terms: &mut Terms) -> Term {
        self.nest().fold(terms.truth(true), |all, blend| {
            let is_selected = terms.bin_const(BinOp::Eq, blend.selector, blend.index);
            terms.and(all, is_selected)
        })
    }

    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        self.nest().for_each(|blend| visit(blend.selector));
    }
}

impl Inputs {
    /// The variables of the draws from `first` on.
    fn drawn_since(&self, terms: &Terms, first: usize) -> Vec<Var> {
        let drawn = self.log.iter_from(first).filter_map(|entry| match entry.drawn {
            Drawn::Int(term, _) | Drawn::Variant(term) => terms.as_var(term),
            Drawn::Choice(_) | Drawn::Len(_) | Drawn::Bytes { .. } => None,
        });
        drawn.collect()
    }
}

/// A tape has the draws of only one variant, so a path that follows one forks as usual.
pub fn is_wanted(call: &mut Call) -> Result<(), Stop> {
    let is_wanted = call.world.blends && call.local.inputs.guide.is_none() && !call.is_confirming();
    call.finish(is_wanted.into())
}

pub fn begin(call: &mut Call) -> Result<(), Stop> {
    let count = call.number(0)?;
    let selector = call.ranged(Width::W8, (0, count - 1), None, None);
    call.world.variables.selectors.insert(selector);
    call.record(Drawn::Variant(selector));
    let inputs = &mut call.local.inputs;
    let (first_draw, outer) = (inputs.log.len(), inputs.blend.take());
    inputs.blend = Some(Rc::new(Blend { selector, index: 0, count, first_draw, outer }));
    call.finish(0)
}

/// Adds the variant that has just been drawn to the value.
pub fn add(call: &mut Call) -> Result<(), Stop> {
    let (to, from, len) = (call.pointer(0)?, call.pointer(1)?, call.number(2)?);
    let blend = call.local.inputs.blend.clone();
    let blend = blend.ok_or_else(|| Stop::unsupported("a variant outside any value"))?;
    // Its padding holds whatever was on the stack, which would tie the value to earlier inputs.
    let own = call.local.inputs.drawn_since(&call.m.terms, blend.first_draw);
    let mut bytes = call.m.read_values(from, len)?;
    let is_stale = |byte: &Value| match *byte {
        Value::Term(term) => call.m.terms.vars(term).iter().any(|var| !own.contains(var)),
        Value::Known(_) => false,
    };
    bytes.iter_mut().filter(|byte| is_stale(byte)).for_each(|byte| *byte = Value::Known(0));
    for (offset, &byte) in (0..).zip(&bytes).filter(|it| *it.1 == Value::Known(0)) {
        call.m.store(from.offset(offset), Width::W8, byte)?;
    }
    if blend.index == 0 {
        call.m.copy(to, from, len)?;
    } else {
        let is_selected = call.m.terms.bin_const(BinOp::Eq, blend.selector, blend.index);
        call.m.copy_if(is_selected, to, from, len)?;
    }
    let (index, first_draw) = (blend.index + 1, call.local.inputs.log.len());
    call.local.inputs.blend = match index < blend.count {
        true => Some(Rc::new(Blend { index, first_draw, ..Blend::clone(&blend) })),
        false => blend.outer.clone(),
    };
    call.finish(0)
}
