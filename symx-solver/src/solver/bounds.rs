//! Which values a term can have on a path, without Z3.

use super::Solver;
use crate::expr::{Facts, Node, Term, Terms, Width};
use crate::methods::propagate::State;
use crate::path::Path;
use crate::path::byte_table::{apply_columns, byte_support};
use crate::path::restriction::member;
use crate::path::sets::Ranges;
use crate::path::slice::Slice;
use crate::problem::{Kind, Problem, Tables};
use crate::tuning::MAX_COMBINATIONS;

/// A term's values on a path where they come cheaply, and otherwise what bears on them.
enum Survey {
    /// Sorted, and never empty.
    Values(Vec<u64>),
    Slice(Slice),
}

impl Solver {
    /// Unsigned bounds that hold for `term` on the path.
    pub fn range(&mut self, terms: &mut Terms, path: &Path, term: Term) -> (u64, u64) {
        let (min, max) = match self.survey(terms, path, term) {
            Survey::Values(values) => (values[0], values[values.len() - 1]),
            Survey::Slice(slice) => {
                let facts = (self.propagated(terms, path, &slice, term))
                    .map_or(terms.facts(term), |(_, state, step)| state.facts[step]);
                (facts.min, facts.max)
            }
        };
        self.audit_values(terms, path, term, || Ranges::between(min, max));
        if (min, max) != (terms.facts(term).min, terms.facts(term).max) {
            self.note_values(terms, path, term, |value| (min..=max).contains(&value));
        }
        (min, max)
    }

    /// A sorted list that has every value of `term` on the path, if one of at most `limit` is found.
    pub fn values(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        term: Term,
        limit: usize,
    ) -> Option<Vec<u64>> {
        let values = match self.survey(terms, path, term) {
            Survey::Values(values) => values,
            Survey::Slice(slice) => {
                let (problem, state, step) = self.propagated(terms, path, &slice, term)?;
                listed(terms, &problem, &state, step, limit.max(256))?
            }
        };
        self.audit_values(terms, path, term, || {
            Ranges::collect(values.iter().map(|&value| (value, value)))
        });
        let values = Some(values).filter(|values| values.len() <= limit)?;
        self.note_values(terms, path, term, |value| values.binary_search(&value).is_ok());
        Some(values)
    }

    fn survey(&mut self, terms: &mut Terms, path: &Path, term: Term) -> Survey {
        if let Some(var) = byte_support(terms, term) {
            let table = self.byte_tables.get(terms, term);
            let each = path.byte_set(terms, var).iter().map(|byte| table.at(byte));
            return Survey::Values(distinct(each.collect()));
        }
        let slice = Slice::around(terms, path, &[], &terms.vars(term));
        let cases = self.list_cases(terms, path, &slice, term);
        let numbers = cases.and_then(|all| all.into_iter().map(|it| terms.as_const(it)).collect());
        numbers.map_or(Survey::Slice(slice), |numbers| Survey::Values(distinct(numbers)))
    }

    /// The slice around `term` after propagation, and the term's step.
    fn propagated(
        &mut self,
        terms: &Terms,
        path: &Path,
        slice: &Slice,
        term: Term,
    ) -> Option<(Problem, State, usize)> {
        let Self { compiler, byte_tables, limits, .. } = self;
        let is_too_large = |bytes| limits.is_too_large(bytes);
        let problem = compiler.compile_unless(
            terms,
            byte_tables,
            (path, slice),
            Some(term),
            Tables::All,
            &is_too_large,
        )?;
        let (state, step) =
            (State::new(terms, &problem).ok()?, self.compiler.place(&problem, term)?);
        Some((problem, state, step))
    }

    fn audit_values(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        term: Term,
        values: impl Fn() -> Ranges,
    ) {
        if self.audited {
            let outside = member(terms, term, &values().complement(terms.width(term)));
            self.audit_unsat(terms, path, outside);
        }
    }
}

fn distinct(mut values: Vec<u64>) -> Vec<u64> {
    values.sort_unstable();
    values.dedup();
    values
}

/// Lists the values of each step below `root` from those of its operands, where they are few.
fn listed(
    terms: &Terms,
    problem: &Problem,
    state: &State,
    root: usize,
    limit: usize,
) -> Option<Vec<u64>> {
    let mut needed = vec![false; root + 1];
    needed[root] = true;
    for index in (0..=root).rev() {
        if let (true, Kind::Operation(operands)) = (needed[index], &problem.steps[index].kind) {
            let simple = state.facts[index].max - state.facts[index].min <= 1;
            operands.iter().for_each(|&operand| needed[operand] |= !simple);
        }
    }
    let mut lists: Vec<Option<Vec<u64>>> = vec![None; root + 1];
    for index in (0..=root).filter(|&index| needed[index]) {
        let (step, facts) = (&problem.steps[index], &state.facts[index]);
        let derived = match step.kind {
            Kind::Table(input, ref table) => {
                Some(state.sets[input].iter().map(|byte| table.at(byte)).collect())
            }
            Kind::Operation(operands) => combined(
                terms,
                step.node,
                step.width,
                operands.map(|operand| lists[operand].as_deref()),
            ),
            _ => None,
        };
        let fitting = |mut values: Vec<u64>| {
            values.retain(|&value| facts.contains(step.width, value) && step.allows(value));
            Some(distinct(values)).filter(|values| values.len() <= limit)
        };
        lists[index] = derived
            .and_then(fitting)
            .or_else(|| fitting(spanned(facts, step.allowed.as_ref(), limit)?));
    }
    lists.pop()?
}

fn combined(
    terms: &Terms,
    node: Node,
    width: Width,
    operands: [Option<&[u64]>; 3],
) -> Option<Vec<u64>> {
    if let (Node::Ite(..), [condition, then, otherwise]) = (node, operands) {
        let side =
            |taken: u64, values| if condition?.contains(&taken) { values } else { Some(&[][..]) };
        return Some([side(1, then)?, side(0, otherwise)?].concat());
    }
    let (a, b) = match node.children().count() {
        1 => (operands[0]?, &[0][..]),
        2 => (operands[0]?, operands[1]?),
        _ => return None,
    };
    if a.len().min(b.len()) > 1 && a.len() * b.len() > MAX_COMBINATIONS {
        return None;
    }
    let (left, right): (Vec<u64>, Vec<u64>) =
        a.iter().flat_map(|&a| b.iter().map(move |&b| (a, b))).unzip();
    let mut out = vec![0; left.len()];
    apply_columns(terms, node, width, [&left, &right, &right], &mut out);
    Some(out)
}

/// A superset of the values that fit `facts`, from its unknown bits or from its interval.
fn spanned(facts: &Facts, allowed: Option<&Ranges>, limit: usize) -> Option<Vec<u64>> {
    let free = !(facts.zeros | facts.ones)
        & u64::MAX.unbounded_shr((facts.min ^ facts.max).leading_zeros());
    let stride = free.trailing_zeros().min(63);
    let hull = Ranges::between(facts.min, facts.max);
    let ranges = allowed.map_or(hull.clone(), |allowed| allowed.intersect(&hull));
    let blocks = || ranges.runs().iter().map(|&(low, high)| (low >> stride, high >> stride));
    if free == 0 {
        Some(vec![facts.min])
    } else if blocks().map(|(low, high)| u128::from(high - low) + 1).sum::<u128>()
        <= limit as u128 + 1
    {
        let low_bits = facts.ones & ((1 << stride) - 1);
        Some(
            blocks()
                .flat_map(|(low, high)| low..=high)
                .map(|block| block << stride | low_bits)
                .collect(),
        )
    } else if 1u128 << free.count_ones() <= limit as u128 {
        let subsets =
            std::iter::successors(Some(free), |&subset| Some(subset.checked_sub(1)? & free));
        Some(subsets.map(|subset| facts.ones | subset).collect())
    } else {
        None
    }
}
