//! Choosing what to fix when code with no symbolic semantics reads a symbolic value.

use super::{Machine, Need, Stop, Value};
use crate::expr::{BinOp, Node, Term, Terms, TriOp, UnOp};
use crate::tuning::machine::FLOAT_SOURCE_NODES;
use rustc_hash::FxHashSet;

impl Machine {
    /// A float is fixed through the values that it was computed from. They have about as many
    /// values as it has, and finding the next one needs no floating-point query.
    pub(super) fn concretize(&mut self, term: Term) -> Result<u64, Stop> {
        let Some(sources) = float_sources(&self.terms, term) else {
            return self.only_value(term).ok_or(Stop::Choose(term, Need::Foreign));
        };
        match sources.into_iter().find(|&source| self.only_value(source).is_none()) {
            Some(open) => Err(Stop::Choose(open, Need::Foreign)),
            None => Ok(self.example(Value::Term(term))),
        }
    }
}

/// The operands beneath the float arithmetic in `term`, if it has any.
fn float_sources(terms: &Terms, term: Term) -> Option<Vec<Term>> {
    let (mut sources, mut seen) = (Vec::new(), FxHashSet::default());
    let (mut left, mut has_arithmetic) = (vec![(term, true)], false);
    while let Some((term, is_float)) = left.pop() {
        if !seen.insert(term) {
            continue;
        }
        (seen.len() <= FLOAT_SOURCE_NODES).then_some(())?;
        let node = terms.node(term);
        let is_arithmetic = matches!(
            node,
            Node::Un(UnOp::FSqrt | UnOp::FConvert(_) | UnOp::IntToFloat(_), _)
                | Node::Bin(BinOp::FAdd | BinOp::FSub | BinOp::FMul | BinOp::FDiv, ..)
                | Node::Tri(TriOp::FMulAdd, ..)
        );
        // These take a float apart, or change its sign.
        let is_on_bits = matches!(
            node,
            Node::Extract { .. }
                | Node::Concat(..)
                | Node::ZeroExtend(_)
                | Node::Bin(BinOp::And | BinOp::Or | BinOp::Xor, ..)
        );
        if is_float && (is_arithmetic || is_on_bits) {
            has_arithmetic |= is_arithmetic;
            let takes_floats = !matches!(node, Node::Un(UnOp::IntToFloat(_), _));
            left.extend(node.children().map(|child| (child, takes_floats)));
        } else if !matches!(node, Node::Const(_)) {
            sources.push(term);
        }
    }
    has_arithmetic.then_some(sources)
}
