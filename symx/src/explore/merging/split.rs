//! Takes a merged state apart again, when a value that should be a number depends only on its guards.

use crate::explore::engine::Engine;
use crate::explore::task::Info;
use crate::expr::{Memo, Node, Term, Terms, Width};
use crate::machine::Value;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// Each bit doubles the states, so a value with more of them, or a larger one, stays a term.
const MOST_BITS: usize = 3;
const MOST_NODES: usize = 48;

/// The truth values that `roots` are computed from, if they are few and no other input is used.
fn deciding_bits(terms: &Terms, roots: impl Iterator<Item = Term>) -> SmallVec<[Term; MOST_BITS]> {
    let mut bits = SmallVec::new();
    let mut open: SmallVec<[Term; 16]> = roots.collect();
    for _ in 0..MOST_NODES {
        let Some(term) = open.pop() else { return bits };
        match terms.node(term) {
            Node::Const(_) => {}
            _ if bits.contains(&term) => {}
            _ if terms.width(term) == Width::BOOL && bits.len() < MOST_BITS => bits.push(term),
            _ if terms.width(term) == Width::BOOL => break,
            Node::Var(_) => break,
            node => open.extend(node.children()),
        }
    }
    SmallVec::new()
}

/// How much of a term is searched for guards that are too many to split on.
const SEARCHED_NODES: usize = 600;
/// A length or a jump target forks on each of its values, which is worse than this many addresses.
const WEIGHT_OF_A_NUMBER: u32 = 4;
const WEIGHT_OF_A_QUERY: u32 = 2;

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

impl Engine<'_> {
    /// Splits on a bit of `term`, which is needed as an address or a number, if that helps.
    pub fn split_for(&mut self, info: &mut Info, term: Term, is_address: bool) -> bool {
        if !(self.merging && self.merger.selective) || self.m.terms.width(term) == Width::BOOL {
            return false;
        }
        // A value that only one side of a merge has set comes with the other side's stale one, even
        // after a branch has ruled that side out.
        let outermost = buried_bits(&self.m.terms, term).first().map(|&(bit, _)| bit);
        if let Some(bit) = outermost.filter(|&bit| self.is_one_sided(bit)) {
            self.m.specialize(&[(bit, self.m.example(Value::Term(bit)))]);
            return true;
        }
        let bits = deciding_bits(&self.m.terms, [term].into_iter());
        let Some(&bit) = bits.first() else {
            self.charge_merges(term, if is_address { 1 } else { WEIGHT_OF_A_NUMBER });
            return false;
        };
        let [set, clear] = [true, false].map(|value| {
            let fixed = self.m.terms.rewrite(term, &mut Memo::default(), &mut |terms, part| {
                (part == bit).then(|| terms.truth(value)).or(bits.contains(&part).then_some(part))
            });
            self.m.state.path.value(&self.m.terms, fixed)
        });
        self.merger.has_regrets |=
            self.merger.estimator.learn(&mut self.m, (bit, Some(set.abs_diff(clear))), term);
        self.split(info, bit);
        true
    }

    /// Counts a branch that only a long query settles against the merges that made its operands.
    pub fn charge_hard_branch(&mut self, cond: Term) {
        for operand in operands(&self.m.terms, cond) {
            self.charge_merges(operand, WEIGHT_OF_A_QUERY);
        }
    }

    fn charge_merges(&mut self, term: Term, uses: u32) {
        let bits = buried_bits(&self.m.terms, term);
        self.merger.has_regrets |= self.merger.estimator.charge(&mut self.m, &bits, term, uses);
    }

    /// Splits on a guard that has cost too many branches like the one on `cond`.
    pub(super) fn split_for_branch(&mut self, info: &mut Info, cond: Term) -> bool {
        let terms = &self.m.terms;
        // A guard is the program's own test, so a branch on the bit itself is no sign of a merge.
        let numbers = operands(terms, cond).filter(|&it| terms.width(it) != Width::BOOL);
        let mut bits = deciding_bits(terms, numbers).into_iter();
        let Some(bit) = bits.find(|&bit| self.merger.estimator.regrets(terms, bit)) else {
            return false;
        };
        self.merger.has_regrets |= self.merger.estimator.learn(&mut self.m, (bit, None), cond);
        self.split(info, bit);
        true
    }

    /// Forks on `bit`, and puts its value in its place throughout both states.
    fn split(&mut self, info: &mut Info, bit: Term) {
        let before = self.spawned.len();
        self.decide(info, bit);
        let value = self.m.state.path.value(&self.m.terms, bit);
        for task in &mut self.spawned[before..] {
            // The paths that were counted into the state are shared out, not doubled.
            info.merged_paths = ((info.merged_paths - 1.0) / 2.0).max(0.0);
            task.info.merged_paths = info.merged_paths;
            task.info.fixed.push((bit, 1 - value));
        }
        self.m.specialize(&[(bit, value)]);
    }
}
