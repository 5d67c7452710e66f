//! Solves a slice once for each value of the variables that make it nonlinear, where those are few.
//!
//! A decimal's scale picks the power of ten that its digits are multiplied by. With the scale a number,
//! rewriting leaves only products with constants.

use super::check::Touched;
use super::{Effort, Solver};
use crate::expr::{BinOp, Memo, Node, Support, Term, Terms, Var};
use crate::methods::decided;
use crate::path::Path;
use crate::path::byte_table::is_byte;
use crate::path::restriction::member;
use crate::path::sets::Ranges;
use crate::path::slice::Slice;
use crate::problem::Verdict;
use crate::tuning::{MAX_INSTANCES, SEARCHED_FOR_PRODUCTS};
use rustc_hash::FxHashSet;

fn values(terms: &Terms, path: &Path, var: Var) -> Ranges {
    match is_byte(terms, var) {
        true => path.byte_set(terms, var).into(),
        false => path.domain(terms, terms.var_term(var)),
    }
}

/// How many values the variables have together.
fn combinations(terms: &Terms, path: &Path, vars: &[Var]) -> u64 {
    let count = |&var| {
        let values = values(terms, path, var);
        values
            .runs()
            .iter()
            .fold(0, |sum, run| (run.1 - run.0).saturating_add(sum).saturating_add(1))
    };
    vars.iter().map(count).fold(1, u64::saturating_mul)
}

/// Variables with few values, which are all that some factors and divisors depend on.
fn controls(terms: &Terms, path: &Path, slice: &Slice) -> Vec<Var> {
    use BinOp::*;
    let mut open: Vec<Term> = slice.relations.iter().map(|relation| relation.term).collect();
    let (mut seen, mut chosen) = (FxHashSet::default(), Vec::new());
    while let Some(term) = open.pop().filter(|_| seen.len() < SEARCHED_FOR_PRODUCTS) {
        if terms.support(term) != Support::Many || !seen.insert(term) {
            continue;
        }
        open.extend(terms.children(term));
        let factors = match terms.node(term) {
            Node::Bin(Mul | MulHighU | MulHighS, a, b) if terms.as_const(b).is_none() => [a, b],
            Node::Bin(UDiv | URem | SDiv | SRem, _, b) => [b, b],
            _ => continue,
        };
        let with = factors.map(|factor| {
            let mut all = [terms.vars(factor), chosen.clone()].concat();
            all.sort_unstable();
            all.dedup();
            (combinations(terms, path, &all), all)
        });
        if let Some((..=MAX_INSTANCES, all)) = with.into_iter().min() {
            chosen = all;
        }
    }
    chosen
}

impl Solver {
    /// `None` if the slice has no such variables.
    pub(super) fn by_instances(
        &mut self,
        terms: &mut Terms,
        (path, slice): (&Path, &Slice),
        effort: Effort,
    ) -> Option<Option<Verdict>> {
        let controls = Some(controls(terms, path, slice)).filter(|all| !all.is_empty())?;
        let count = combinations(terms, path, &controls) as u32;
        let effort = if let Effort::Full(time) = effort {
            Effort::Full(time / count.isqrt())
        } else {
            effort
        };
        let mut instances = vec![Vec::new()];
        for var in controls {
            let values = values(terms, path, var);
            let each = values.runs().iter().flat_map(|&(low, high)| low..=high);
            let longer = each.flat_map(|value| {
                instances.iter().map(move |it| [it, &[(var, value)][..]].concat())
            });
            instances = longer.collect();
        }
        for instance in instances {
            match self.solve_instance(terms, (path, slice), &instance, effort) {
                Some(Verdict::Unsat) => {}
                verdict => return Some(verdict),
            }
        }
        Some(Some(decided("instances", Verdict::Unsat)))
    }

    fn solve_instance(
        &mut self,
        terms: &mut Terms,
        (path, slice): (&Path, &Slice),
        instance: &[(Var, u64)],
        effort: Effort,
    ) -> Option<Verdict> {
        let (mut memo, mut conditions) = (Memo::default(), Vec::new());
        for &(var, value) in instance {
            let variable = terms.var_term(var);
            memo.insert(variable, terms.constant(terms.width(variable), value));
            conditions.push(terms.bin_const(BinOp::Eq, variable, value));
        }
        for relation in &slice.relations {
            let term = terms.rewrite(relation.term, &mut memo, &mut |_, _| None);
            conditions.push(member(terms, term, &relation.values));
        }
        let (mut own, mut touched) =
            (path.without_relations(terms, &slice.vars), Touched::default());
        if !conditions.into_iter().all(|it| self.narrow(terms, &mut own, it, &mut touched)) {
            return Some(Verdict::Unsat);
        }
        own.settle_all(terms, &slice.vars);
        let part = Slice::around(terms, &own, &touched.relations, &[]);
        if !part.relations.is_empty() {
            let Verdict::Sat(values) = self.solve(terms, &own, &part, effort, false)? else {
                return Some(Verdict::Unsat);
            };
            own.model.set_all(part.vars.iter().copied().zip(values));
        }
        let holds = slice.relations.iter().all(|it| it.values.contains(own.value(terms, it.term)));
        holds.then(|| Verdict::Sat(slice.vars.iter().map(|&var| own.model.get(var)).collect()))
    }
}
