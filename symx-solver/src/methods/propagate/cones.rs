//! Exact facts for the steps that are functions of one step with few values.
//!
//! Intervals forget that `x - x / 4` has one `x` in it. Where `x` is, say, a remainder of a much
//! wider input, trying each of its values gives the true ranges of all that follows from it.

use super::{Conflict, Narrowing, State};
use crate::expr::{Facts, Terms};
use crate::path::byte_table::apply_columns;
use crate::problem::{Kind, Problem};
use crate::tuning::{CONE_BATCH, LONGEST_CONE, USUAL_CONE};

/// Evaluates at most `work` steps.
pub fn sharpen(terms: &Terms, problem: &Problem, state: &mut State, mut work: usize) -> Narrowing {
    let mut sources: Vec<Option<usize>> = Vec::with_capacity(problem.steps.len());
    let mut cones = vec![Vec::new(); problem.steps.len()];
    for (index, step) in problem.steps.iter().enumerate() {
        let facts = &state.facts[index];
        let mut source = (facts.max - facts.min < (work / USUAL_CONE) as u64).then_some(index);
        if let Kind::Operation(operands) = step.kind {
            let open = operands.iter().filter(|&&each| state.facts[each].as_const().is_none());
            let mut theirs = open.map(|&each| sources[each]);
            let shared =
                theirs.next().flatten().filter(|&first| theirs.all(|each| each == Some(first)));
            source = shared.or(source);
        }
        source.iter().for_each(|&source| cones[source].push(index));
        sources.push(source);
    }
    let mut place = vec![usize::MAX; problem.steps.len()];
    for cone in cones.iter().filter(|cone| (3..=LONGEST_CONE).contains(&cone.len())) {
        let facts = state.facts[cone[0]];
        // A batch is evaluated whole, however few the values.
        let rows = ((facts.max - facts.min) as usize + 1).max(CONE_BATCH);
        if let Some(left) = work.checked_sub(cone.len() * rows) {
            work = if problem.is_overdue() { 0 } else { left };
            enumerate(terms, problem, state, cone, &mut place)?;
        }
    }
    state.propagate(terms, problem)
}

/// `place` has no column for any step, before and after.
fn enumerate(
    terms: &Terms,
    problem: &Problem,
    state: &mut State,
    cone: &[usize],
    place: &mut [usize],
) -> Narrowing {
    // The cone's columns come after those of the constants that it reads.
    let mut constants = Vec::new();
    let mut columns: Vec<[u64; CONE_BATCH]> = Vec::new();
    for &index in &cone[1..] {
        let Kind::Operation(operands) = problem.steps[index].kind else { continue };
        for operand in operands {
            if place[operand] == usize::MAX && cone.binary_search(&operand).is_err() {
                place[operand] = columns.len();
                constants.push(operand);
                columns.push([state.facts[operand].min; CONE_BATCH]);
            }
        }
    }
    for &index in cone {
        place[index] = columns.len();
        columns.push([0; CONE_BATCH]);
    }
    let mut found: Vec<Option<Facts>> = vec![None; cone.len()];
    let Facts { min, max, .. } = state.facts[cone[0]];
    for first in (min..=max).step_by(CONE_BATCH) {
        let mut alive = [true; CONE_BATCH];
        for &index in cone {
            let (step, (earlier, rest)) =
                (&problem.steps[index], columns.split_at_mut(place[index]));
            match step.kind {
                Kind::Operation(operands) if index != cone[0] => {
                    let sources = operands.map(|operand| &earlier[place[operand]][..]);
                    apply_columns(terms, step.node, step.width, sources, &mut rest[0]);
                }
                _ => rest[0] = std::array::from_fn(|row| first.saturating_add(row as u64).min(max)),
            }
            step.filter(&state.facts[index], &rest[0], &mut alive);
        }
        let Some(sample) = alive.iter().position(|&alive| alive) else { continue };
        for (&index, found) in cone.iter().zip(&mut found) {
            let (column, width) = (&columns[place[index]], problem.steps[index].width);
            let mut facts = found.unwrap_or(Facts::constant(width, column[sample]));
            for (&value, &alive) in column.iter().zip(&alive) {
                facts =
                    facts.join(Facts::constant(width, if alive { value } else { column[sample] }));
            }
            *found = Some(facts);
        }
    }
    cone.iter().chain(&constants).for_each(|&step| place[step] = usize::MAX);
    cone.iter()
        .zip(found)
        .try_for_each(|(&index, facts)| state.narrow(problem, index, facts.ok_or(Conflict)?))
}
