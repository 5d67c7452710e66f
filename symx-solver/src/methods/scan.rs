//! Tries every value of a problem's one input, a few hundred at a time, with the processor's vectors.

use super::propagate::State;
use crate::expr::Terms;
use crate::path::byte_table::apply_columns;
use crate::path::sets::Ranges;
use crate::problem::{Domain, Kind, Problem, Verdict};
use crate::tuning::SCAN_BATCH;

/// Gives up at once unless it takes fewer than `budget` evaluations, and later if it `must_stop`.
pub fn solve(
    terms: &Terms,
    problem: &Problem,
    root: &State,
    budget: usize,
    must_stop: &dyn Fn() -> bool,
) -> Option<Verdict> {
    let [input] = &problem.inputs[..] else { return None };
    let Domain::Word(index) = input.domain else { return None };
    let (facts, width) = (root.facts[index], input.width);
    let signed = Ranges::wrapping(
        facts.signed_min as u64 & width.mask(),
        facts.signed_max as u64 & width.mask(),
        width,
    );
    let mut values = Ranges::between(facts.min, facts.max).intersect(&signed);
    problem.steps[index].allowed.iter().for_each(|allowed| values = values.intersect(allowed));
    let count: u128 = values.runs().iter().map(|&(low, high)| u128::from(high - low) + 1).sum();
    let cost: usize = problem.steps.iter().map(|step| super::sweep::cost(step.node)).sum();
    if count.max(SCAN_BATCH as u128) * cost as u128 > budget as u128 {
        return None;
    }
    let column =
        |kind: &Kind| [if let Kind::Constant(value) = *kind { value } else { 0 }; SCAN_BATCH];
    let mut columns: Vec<_> = problem.steps.iter().map(|step| column(&step.kind)).collect();
    let runs = values.runs().iter();
    let batches =
        runs.flat_map(|&(low, high)| (low..=high).step_by(SCAN_BATCH).map(move |it| (it, high)));
    for (number, batch) in batches.enumerate() {
        if number % 1024 == 1023 && must_stop() {
            return None;
        } else if let Some(value) = find(terms, problem, &mut columns, batch) {
            return problem
                .accepts(terms, &[value], &mut Vec::new())
                .then(|| Verdict::Sat(vec![value]));
        }
    }
    Some(Verdict::Unsat)
}

type Column = [u64; SCAN_BATCH];

fn find(
    terms: &Terms,
    problem: &Problem,
    columns: &mut [Column],
    batch: (u64, u64),
) -> Option<u64> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn wide(
            terms: &Terms,
            problem: &Problem,
            columns: &mut [Column],
            batch: (u64, u64),
        ) -> Option<u64> {
            find_in(terms, problem, columns, batch)
        }
        // SAFETY: the processor has the feature.
        return unsafe { wide(terms, problem, columns, batch) };
    }
    find_in(terms, problem, columns, batch)
}

/// A solution among the values from `first` on that fit in a column and are at most `last`.
#[inline(always)]
fn find_in(
    terms: &Terms,
    problem: &Problem,
    columns: &mut [Column],
    (first, last): (u64, u64),
) -> Option<u64> {
    let value = |row: usize| first + (row as u64).min(last - first);
    // A whole word for each row keeps the vectors all of one shape.
    let mut alive: Column = [1; SCAN_BATCH];
    for (index, step) in problem.steps.iter().enumerate() {
        let (earlier, [own, ..]) = columns.split_at_mut(index) else { break };
        match step.kind {
            Kind::Operation(operands) => {
                apply_columns(
                    terms,
                    step.node,
                    step.width,
                    operands.map(|it| &earlier[it][..]),
                    own,
                );
            }
            Kind::Word(_) => own.iter_mut().enumerate().for_each(|(row, cell)| *cell = value(row)),
            Kind::Constant(_) | Kind::Table(..) => {}
        }
        let Some(allowed) = &step.allowed else { continue };
        for &(low, high) in allowed.complement(step.width).runs() {
            for (alive, &value) in alive.iter_mut().zip(&*own) {
                *alive &= u64::from(value.wrapping_sub(low) > high - low);
            }
        }
        if alive.iter().fold(0, |any, alive| any | alive) == 0 {
            return None;
        }
    }
    alive.iter().position(|&alive| alive == 1).map(value)
}
