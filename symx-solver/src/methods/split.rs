//! Case splits, with propagation after each.

use super::algebra;
use super::propagate::{Narrowing, State};
use crate::expr::{BinOp::*, Facts, Node, Terms, Width};
use crate::path::sets::ByteSet;
use crate::problem::{Domain, Kind, Problem, Verdict};
use crate::tuning::MAX_CONTROL_SPAN;

/// One side of a split.
enum Case {
    Step(usize, Facts),
    Byte(usize, ByteSet),
}

/// Splits on truth values and then on inputs, until propagation decides each part.
pub fn by_halves(terms: &Terms, problem: &Problem, root: &State, budget: usize) -> Option<Verdict> {
    solve(terms, problem, root, budget, false)
}

/// Splits on truth values and on small counts and factors, until algebra decides each part.
pub fn by_cases(terms: &Terms, problem: &Problem, root: &State, budget: usize) -> Option<Verdict> {
    solve(terms, problem, root, budget, true)
}

/// Searches depth first until `budget` is spent.
fn solve(
    terms: &Terms,
    problem: &Problem,
    root: &State,
    budget: usize,
    with_algebra: bool,
) -> Option<Verdict> {
    let hints: Vec<u64> = (0..problem.inputs.len())
        .map(|input| root.closest(problem, input, problem.inputs[input].hint))
        .collect();
    let mut hinted = Vec::new();
    problem.evaluate(terms, &hints, &mut hinted);

    let mut values = Vec::new();
    let mut spent = 0;
    let mut pending: Vec<(State, Option<Case>)> = vec![(root.clone(), None)];
    while let Some((mut state, case)) = pending.pop() {
        if spent > budget || problem.is_overdue() {
            return None;
        }
        state.work = 1 + problem.steps.len() / 4;
        let is_root = case.is_none();
        let alive = case.is_none_or(|case| enter(terms, problem, &mut state, case).is_ok());
        spent += state.work;
        if !alive {
            continue;
        }
        let inputs: Vec<u64> = hints
            .iter()
            .enumerate()
            .map(|(input, &hint)| state.closest(problem, input, hint))
            .collect();
        if problem.accepts(terms, &inputs, &mut values) {
            return Some(Verdict::Sat(inputs));
        }
        if with_algebra && !is_root {
            let mut left = budget / 8;
            let verdict = algebra::solve(terms, problem, &state, &mut left);
            spent += budget / 8 - left;
            match verdict {
                Some(Verdict::Unsat) => continue,
                Some(solution) => return Some(solution),
                None => {}
            }
        }
        let cases = match split_truth(problem, &state, &hinted) {
            None if with_algebra => Some(halve_control(problem, &state)?),
            cases => cases.or_else(|| halve_input(problem, &state)),
        };
        // With nothing left to split, the inputs just tried were the only ones.
        if let Some([first, second]) = cases {
            pending.push((state.clone(), Some(second)));
            pending.push((state, Some(first)));
        }
    }
    Some(Verdict::Unsat)
}

fn enter(terms: &Terms, problem: &Problem, state: &mut State, case: Case) -> Narrowing {
    match case {
        Case::Step(step, facts) => state.narrow(problem, step, facts)?,
        Case::Byte(input, set) => state.narrow_set(input, set)?,
    }
    state.propagate(terms, problem)
}

fn split_truth(problem: &Problem, state: &State, hinted: &[u64]) -> Option<[Case; 2]> {
    let step = (0..problem.steps.len()).find(|&step| {
        problem.steps[step].width == Width::BOOL && state.facts[step].as_const().is_none()
    })?;
    let sides = [hinted[step], hinted[step] ^ 1];
    Some(sides.map(|value| Case::Step(step, Facts::constant(Width::BOOL, value))))
}

/// Halves the narrowest operand that keeps an operation from being linear.
fn halve_control(problem: &Problem, state: &State) -> Option<[Case; 2]> {
    let span = |step: usize| state.facts[step].max - state.facts[step].min;
    let controls = problem.steps.iter().filter_map(|step| match (step.node, &step.kind) {
        (_, &Kind::Operation([_, b, _])) if step.is_shift() => Some(b),
        (Node::Bin(UDiv | URem | SDiv | SRem, ..), &Kind::Operation([_, b, _])) => Some(b),
        (Node::Bin(Mul | MulHighU | MulHighS, ..), &Kind::Operation([a, b, _])) => {
            Some(if span(a) < span(b) { a } else { b })
        }
        _ => None,
    });
    let step = controls
        .filter(|&step| (1..MAX_CONTROL_SPAN).contains(&span(step)))
        .min_by_key(|&step| span(step))?;
    Some(halves(step, state.facts[step]))
}

fn halves(step: usize, facts: Facts) -> [Case; 2] {
    let middle = facts.min + (facts.max - facts.min) / 2;
    [Facts { max: middle, ..facts }, Facts { min: middle + 1, ..facts }]
        .map(|half| Case::Step(step, half))
}

fn halve_input(problem: &Problem, state: &State) -> Option<[Case; 2]> {
    problem.inputs.iter().enumerate().find_map(|(index, input)| match input.domain {
        Domain::Byte(_, ref readers) => {
            let set = state.sets[index];
            let (low, high) = (set.first()?, set.last()?);
            let half = ByteSet::range(low, low + (high - low) / 2);
            let matters = low < high && readers.iter().any(|&step| problem.varies(step, set));
            matters.then_some([Case::Byte(index, half), Case::Byte(index, !half)])
        }
        Domain::Word(step) => {
            let facts = state.facts[step];
            facts.as_const().is_none().then(|| halves(step, facts))
        }
    })
}
