//! Cuts the inputs into cells on which every step is an affine function of them.
//!
//! A calendar divides a count of days by 146,097, the rest by 365, and looks the year up in a table.
//! Written as `146097 * era + 365 * year + day`, the count makes both quotients affine, and only the
//! year has to be taken one value at a time. So a few thousand cells cover billions of inputs. On a
//! cell each value is exact, so this is enumeration, with whole cells in place of points.

mod affine;
mod steps;

use super::propagate::State;
use crate::expr::Terms;
use crate::path::sets::Ranges;
use crate::problem::linear::sum::times;
use crate::problem::{Domain, Problem, Verdict};
use crate::tuning::{MAX_FOLDS, MAX_PIECEWISE_INPUTS};
use affine::{Affine, Cell, Split};
use std::time::Instant;
use steps::Evaluation;

/// Gives up once `work` steps have been worked out, or at the time `until`.
pub fn solve(
    terms: &Terms,
    problem: &Problem,
    root: &State,
    work: usize,
    until: Option<Instant>,
) -> Option<Verdict> {
    if problem.inputs.len() > MAX_PIECEWISE_INPUTS {
        return None;
    }
    let (mut cell, mut inputs) = (Cell::default(), Vec::new());
    for (side, input) in problem.inputs.iter().enumerate() {
        cell.ends[side] = match input.domain {
            Domain::Byte(..) => {
                Ranges::from(root.sets[side]).hull().map(|it| (it.0.into(), it.1.into()))?
            }
            Domain::Word(step) => {
                let facts = root.facts[step];
                let is_signed =
                    facts.signed_max.abs_diff(facts.signed_min) <= facts.max - facts.min;
                match is_signed {
                    true => (facts.signed_min.into(), facts.signed_max.into()),
                    false => (facts.min.into(), facts.max.into()),
                }
            }
        };
        cell.sides += 1;
        inputs.push(Affine::default());
        inputs[side].slopes[side] = 1;
    }
    Search { terms, problem, root, work, until }.cover(cell, &inputs, 0)
}

struct Search<'a> {
    terms: &'a Terms,
    problem: &'a Problem,
    root: &'a State,
    work: usize,
    until: Option<Instant>,
}

impl Search<'_> {
    /// Solves the problem on a cell in whose coordinates the inputs are `inputs`.
    fn cover(&mut self, cell: Cell, inputs: &[Affine], folds: usize) -> Option<Verdict> {
        let Self { terms, problem, root, .. } = *self;
        let mut evaluation = Evaluation::new(terms, problem, root, inputs);
        // A part of a cell goes on from the step that cut it, as the earlier ones still hold there.
        let mut pending = vec![(cell, 0)];
        'cells: while let Some((cell, first)) = pending.pop() {
            if self.work.is_multiple_of(64)
                && self.until.is_some_and(|until| Instant::now() >= until)
            {
                return None;
            }
            for step in first..problem.steps.len() {
                self.work = self.work.checked_sub(1)?;
                match evaluation.step(&cell, step) {
                    Ok(true) => continue,
                    Ok(false) => {}
                    Err(Split::Cut(side, last)) => {
                        pending.extend(cut(cell, side, last).map(|it| (it, step)))
                    }
                    Err(Split::Fold(side, period, start)) if folds < MAX_FOLDS => {
                        let (folded, inputs, rest) = fold(cell, inputs, side, (period, start))?;
                        pending.extend(rest.map(|rest| (rest, step)));
                        match self.cover(folded, &inputs, folds + 1)? {
                            Verdict::Unsat => {}
                            solution => return Some(solution),
                        }
                    }
                    Err(Split::Fold(..) | Split::Hopeless) => return None,
                }
                continue 'cells;
            }
            let mut corner = cell;
            corner.ends.iter_mut().for_each(|ends| ends.1 = ends.0);
            let values = inputs.iter().zip(&problem.inputs);
            let values =
                values.map(|(form, it)| Some(corner.single(form).ok()? as u64 & it.width.mask()));
            let values: Vec<u64> = values.collect::<Option<_>>()?;
            return problem
                .accepts(terms, &values, &mut Vec::new())
                .then_some(Verdict::Sat(values));
        }
        Some(Verdict::Unsat)
    }
}

fn cut(cell: Cell, side: usize, last: i128) -> [Cell; 2] {
    let mut parts = [cell; 2];
    (parts[0].ends[side].0, parts[1].ends[side].1) = (last + 1, last);
    parts
}

/// The whole periods of a side as two sides, the inputs in those, and the parts left at either end.
fn fold(
    cell: Cell,
    inputs: &[Affine],
    side: usize,
    (period, start): (i128, i128),
) -> Option<(Cell, Vec<Affine>, impl Iterator<Item = Cell> + use<>)> {
    let (from, to) = cell.ends[side];
    let (first, end) =
        ((from - start + period - 1).div_euclid(period), (to - start + 1).div_euclid(period));
    let (mut folded, mut inputs) = (cell, inputs.to_vec());
    (folded.ends[side], folded.ends[cell.sides]) = ((start, start + period - 1), (first, end - 1));
    folded.sides += 1;
    for input in &mut inputs {
        input.slopes[cell.sides] = times(input.slopes[side], period)?;
    }
    let left = [(from, start + first * period - 1), (start + end * period, to)]
        .into_iter()
        .filter(|it| it.0 <= it.1);
    let left = left.map(move |ends| {
        let mut part = cell;
        part.ends[side] = ends;
        part
    });
    Some((folded, inputs, left))
}
