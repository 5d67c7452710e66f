//! Names what is likely to have made a query hard, for the advice to the user.

use crate::exec::{Executor, Task, mixes};
use crate::expr::{BinOp, Node, Term, Terms, TriOp};
use crate::ir::Addr;
use crate::outcome::hard;
use crate::tuning::search::{TERMS_EXAMINED, WIDE_OPERAND};

/// The detail of the reason for giving up on the task's pending condition, which `stack` asked.
pub fn describe(exec: &Executor, task: &Task, stack: &[Addr]) -> String {
    let (terms, symbols) = (&exec.m.terms, exec.m.image.symbols());
    let Some(cond) = task.info.pending.as_ref().map(|pending| pending.cond) else {
        return hard::QUERY.into();
    };
    let roots = task.state.path.roots().into_iter().chain([cond]);
    let (mut todo, mut seen): (Vec<Term>, _) = (roots.collect(), rustc_hash::FxHashSet::default());
    let mut cause = None;
    while let Some(term) = todo.pop().filter(|_| cause.is_none() && seen.len() < TERMS_EXAMINED) {
        cause = cause_in(terms, term);
        todo.extend(terms.children(term).filter(|&child| seen.insert(child)));
    }
    let is_in_table = |name: String| name.starts_with("hashbrown::") || name.contains("HashMap");
    if stack.iter().filter_map(|&addr| symbols.name(addr)).any(is_in_table) {
        cause = Some(hard::HASHER);
    } else if cause.is_none() && mixes(terms, cond) {
        cause = Some(hard::HASH);
    }
    cause.map_or(hard::QUERY.into(), |cause| format!("{} about {cause}", hard::QUERY))
}

fn cause_in(terms: &Terms, term: Term) -> Option<&'static str> {
    use BinOp::*;
    let is_wide = |term| terms.facts(term).max - terms.facts(term).min > WIDE_OPERAND;
    match terms.node(term) {
        Node::Bin(FAdd | FSub | FMul | FDiv, ..) => Some(hard::FLOATS),
        Node::Bin(Mul | MulHighU | MulHighS | UDiv | URem | SDiv | SRem, a, b)
        | Node::Tri(TriOp::UDivWide | TriOp::URemWide, _, a, b) => {
            (is_wide(a) && is_wide(b)).then_some(hard::PRODUCT)
        }
        _ => None,
    }
}
