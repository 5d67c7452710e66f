//! Takes a merged state apart again, when a value that should be a number depends only on its guards.

use super::Merger;
use super::veritest::is_one_sided;
use crate::exec::Run;
use crate::expr::{Memo, Node, Term, Terms, Width};
use crate::machine::{Machine, Value};
use crate::tuning::merge::{
    SEARCHED_NODES, SPLIT_BITS, SPLIT_NODES, WEIGHT_OF_A_NUMBER, WEIGHT_OF_A_QUERY,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// The truth values that `roots` are computed from, if they are few and no other input is used.
fn deciding_bits(terms: &Terms, roots: impl Iterator<Item = Term>) -> SmallVec<[Term; SPLIT_BITS]> {
    let mut bits = SmallVec::new();
    let mut open: SmallVec<[Term; 16]> = roots.collect();
    for _ in 0..SPLIT_NODES {
        let Some(term) = open.pop() else { return bits };
        match terms.node(term) {
            Node::Const(_) => {}
            _ if bits.contains(&term) => {}
            _ if terms.width(term) == Width::BOOL && bits.len() < SPLIT_BITS => bits.push(term),
            _ if terms.width(term) == Width::BOOL => break,
            Node::Var(_) => break,
            node => open.extend(node.children()),
        }
    }
    SmallVec::new()
}

/// A truth value, and how far it moves a value that depends on it, if that is known.
pub type Bit = (Term, Option<u64>);

fn buried_bits(terms: &Terms, root: Term) -> Vec<Bit> {
    let (mut bits, mut seen, mut open) = (Vec::new(), FxHashSet::default(), vec![root]);
    while let Some(term) = open.pop().filter(|_| seen.len() < SEARCHED_NODES) {
        match terms.node(term) {
            _ if !seen.insert(term) => {}
            _ if terms.width(term) == Width::BOOL => bits.push((term, Some(1))),
            Node::Ite(bit, a, b) => {
                bits.push((
                    bit,
                    terms.as_const(a).zip(terms.as_const(b)).map(|(a, b)| a.abs_diff(b)),
                ));
                open.extend([a, b]);
            }
            node => open.extend(node.children()),
        }
    }
    bits
}

/// What a comparison, or its negation, compares.
fn operands(terms: &Terms, cond: Term) -> impl Iterator<Item = Term> + use<> {
    match terms.node(cond) {
        Node::Un(_, test) => terms.children(test),
        _ => terms.children(cond),
    }
}

impl Merger {
    /// Splits on a bit of `term`, which is needed as an address or a number, if that helps.
    pub(super) fn split_for(&mut self, run: &mut Run, term: Term, is_address: bool) -> bool {
        if !self.selective || run.exec.m.terms.width(term) == Width::BOOL {
            return false;
        }
        // A value that only one side of a merge has set comes with the other side's stale one, even
        // after a branch has ruled that side out.
        let outermost = buried_bits(&run.exec.m.terms, term).first().map(|&(bit, _)| bit);
        if let Some(bit) = outermost.filter(|&bit| is_one_sided(run.m(), bit)) {
            // If the operation has made the bit itself, it would only make it again.
            return run.exec.m.specialize(&[(bit, run.exec.m.example(Value::Term(bit)))]);
        }
        let bits = deciding_bits(&run.exec.m.terms, [term].into_iter());
        let Some(&bit) = bits.first() else {
            self.charge_merges(run.m(), term, if is_address { 1 } else { WEIGHT_OF_A_NUMBER });
            return false;
        };
        let [set, clear] = [true, false].map(|value| {
            let fixed = run.exec.m.terms.rewrite(term, &mut Memo::default(), &mut |terms, part| {
                (part == bit).then(|| terms.truth(value)).or(bits.contains(&part).then_some(part))
            });
            run.exec.m.state.path.value(&run.exec.m.terms, fixed)
        });
        self.has_erred |=
            self.estimator.learn(&mut run.exec.m, (bit, Some(set.abs_diff(clear))), term);
        run.split(bit);
        true
    }

    /// Counts a branch that only a long query settles against the merges that made its operands.
    pub(super) fn charge_hard_branch(&mut self, m: &mut Machine, cond: Term) {
        for operand in operands(&m.terms, cond) {
            self.charge_merges(m, operand, WEIGHT_OF_A_QUERY);
        }
    }

    fn charge_merges(&mut self, m: &mut Machine, term: Term, uses: u32) {
        let bits = buried_bits(&m.terms, term);
        self.has_erred |= self.estimator.charge(m, &bits, term, uses);
    }

    /// Splits on a guard that has cost too many branches like the one on `cond`.
    pub(super) fn split_for_branch(&mut self, run: &mut Run, cond: Term) -> bool {
        let terms = &run.exec.m.terms;
        // A guard is the program's own test, so a branch on the bit itself is no sign of a merge.
        let numbers = operands(terms, cond).filter(|&it| terms.width(it) != Width::BOOL);
        let mut bits = deciding_bits(terms, numbers).into_iter();
        let Some(bit) = bits.find(|&bit| self.estimator.should_split(terms, bit)) else {
            return false;
        };
        self.has_erred |= self.estimator.learn(&mut run.exec.m, (bit, None), cond);
        run.split(bit);
        true
    }
}
