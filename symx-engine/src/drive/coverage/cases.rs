//! Picks a few witnesses that meet every goal between them, and makes each as simple as it can be.

use crate::exec::Executor;
use crate::exec::coverage::GoalSet;
use crate::native::End;
use crate::outcome::{Case, Tape};
use crate::tuning::drive::{CASE_RUNS, CASE_STEPS, CASES_TIME};
use crate::tuning::native::DRAWING_PATIENCE;
use std::cmp::Reverse;
use std::rc::Rc;
use std::time::Instant;

/// Passing cases, each with the goals that it meets.
pub fn choose(exec: &mut Executor) -> Vec<(Case, GoalSet)> {
    let deadline = Instant::now() + CASES_TIME;
    let mut candidates = exec.coverage().map_or_else(Vec::new, |it| it.witnesses().to_vec());
    for (tape, goals) in &mut candidates {
        // With no time to trace it, a witness is still good for what it was taken for.
        if let Some(met) = goals_met(exec, tape, deadline) {
            *goals = met;
        }
    }
    let mut left: GoalSet = candidates.iter().flat_map(|(_, goals)| goals).copied().collect();
    let mut chosen = Vec::new();
    while let Some(best) = best(&candidates, &left) {
        let (tape, goals) = candidates.remove(best);
        let needed = &goals & &left;
        let simpler = simplified(exec, &tape, &needed, deadline);
        if let Some((case, goals)) = simpler.or_else(|| Some((case_of(exec, &tape)?, goals))) {
            left = &left - &goals;
            chosen.push((case, goals));
        }
    }
    drop_redundant(&mut chosen);
    chosen
}

/// The goals that a passing input meets, unless it does not pass or the time is up.
fn goals_met(exec: &mut Executor, tape: &Tape, deadline: Instant) -> Option<GoalSet> {
    if Instant::now() > deadline {
        return None;
    }
    exec.trace(tape.clone())
}

fn simplified(
    exec: &mut Executor,
    tape: &Tape,
    needed: &GoalSet,
    deadline: Instant,
) -> Option<(Case, GoalSet)> {
    let runner = Rc::clone(&exec.runner);
    let (mut runs, last_step) = (0, exec.m.steps + CASE_STEPS);
    let simplest = runner.minimize_with(tape, (deadline, DRAWING_PATIENCE), &mut |tape| {
        runs += 1;
        runs <= CASE_RUNS
            && exec.m.steps <= last_step
            && goals_met(exec, tape, deadline).is_some_and(|met| met.is_superset(needed))
            && runner.run(tape, false).end == End::Passed
    });
    let met = goals_met(exec, &simplest, deadline).filter(|met| met.is_superset(needed))?;
    Some((case_of(exec, &simplest)?, met))
}

/// The input as literals, if it passes. Describing runs the test's `Debug` impls, which may not.
fn case_of(exec: &Executor, tape: &Tape) -> Option<Case> {
    let run = exec.runner.run(tape, true);
    (run.end == End::Passed).then_some(run.case)
}

/// The earliest candidate that meets the most goals that are left, unless none meets any.
fn best(candidates: &[(Tape, GoalSet)], left: &GoalSet) -> Option<usize> {
    let gains = candidates.iter().map(|(_, goals)| goals.intersection(left).count());
    let (index, gain) = gains.enumerate().min_by_key(|&(_, gain)| Reverse(gain))?;
    (gain > 0).then_some(index)
}

/// Later choices may between them meet all that an earlier one does.
fn drop_redundant<T>(chosen: &mut Vec<(T, GoalSet)>) {
    let mut index = 0;
    while index < chosen.len() {
        let is_shared =
            |goal| chosen.iter().filter(|(_, goals)| goals.contains(goal)).nth(1).is_some();
        if chosen[index].1.iter().all(is_shared) {
            chosen.remove(index);
        } else {
            index += 1;
        }
    }
}
