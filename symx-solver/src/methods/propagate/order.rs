//! Transitivity of comparisons, which intervals cannot see: `a < b`, `b <= c` and `c <= a` conflict.

use super::{Narrowing, State};
use crate::expr::{BinOp, Facts, Node, Width};
use crate::problem::{Kind, Problem};
use crate::tuning::MAX_ORDER_ROUNDS;
use smallvec::SmallVec;

/// Comparisons between further values are ignored.
const MAX_VALUES: usize = 64;

/// A comparison step, with its operands as indexes of values.
#[derive(Clone, Copy)]
struct Comparison {
    step: usize,
    op: BinOp,
    left: usize,
    right: usize,
}

/// A value that is one of two others, and the comparison that picks the first, if one does.
struct Choice {
    value: usize,
    arms: [usize; 2],
    test: Option<Comparison>,
}

/// Decides the comparisons that follow from those already decided.
pub fn deduce(problem: &Problem, state: &mut State) -> Narrowing {
    let mut values: SmallVec<[usize; 16]> = SmallVec::new();
    let mut comparisons: SmallVec<[Comparison; 32]> = SmallVec::new();
    for (index, step) in problem.steps.iter().enumerate() {
        let (
            Node::Bin(op @ (BinOp::Eq | BinOp::Ult | BinOp::Slt), ..),
            &Kind::Operation([a, b, _]),
        ) = (step.node, &step.kind)
        else {
            continue;
        };
        let constant = |step: usize| matches!(problem.steps[step].kind, Kind::Constant(_));
        if constant(a) || constant(b) || values.len() + 2 > MAX_VALUES {
            continue;
        }
        let [left, right] = [a, b].map(|operand| {
            let source = source(problem, state, operand);
            values.iter().position(|&known| known == source).unwrap_or_else(|| {
                values.push(source);
                values.len() - 1
            })
        });
        comparisons.push(Comparison { step: index, op, left, right });
    }
    let mut choices: SmallVec<[Choice; 8]> = SmallVec::new();
    for (value, &step) in values.iter().enumerate() {
        if let (Node::Ite(..), &Kind::Operation([condition, a, b])) =
            (problem.steps[step].node, &problem.steps[step].kind)
            && let [Some(then), Some(otherwise)] = [a, b]
                .map(|arm| values.iter().position(|&known| known == source(problem, state, arm)))
        {
            let test = comparisons.iter().find(|each| each.step == condition).copied();
            choices.push(Choice { value, arms: [then, otherwise], test });
        }
    }
    state.work += comparisons.len() + values.len() * (values.len() + choices.len()) / 16;
    let signed = comparisons.iter().any(|each| each.op == BinOp::Slt);
    if signed {
        close(problem, state, &comparisons, &choices, values.len(), BinOp::Slt)?;
    }
    if !comparisons.is_empty() {
        close(problem, state, &comparisons, &choices, values.len(), BinOp::Ult)?;
    }
    Ok(())
}

/// The step whose value `step` copies, looking through choices that are decided.
fn source(problem: &Problem, state: &State, mut step: usize) -> usize {
    while let (Node::Ite(..), &Kind::Operation([condition, then, otherwise])) =
        (problem.steps[step].node, &problem.steps[step].kind)
    {
        match state.facts[condition].as_const() {
            Some(taken) => step = if taken == 1 { then } else { otherwise },
            None => break,
        }
    }
    step
}

/// Works out the closure of the order that `less` stands for, and applies it.
fn close(
    problem: &Problem,
    state: &mut State,
    comparisons: &[Comparison],
    choices: &[Choice],
    count: usize,
    less: BinOp,
) -> Narrowing {
    // Bit `b` of entry `a` says that `a <= b`, or that `a < b`.
    let mut at_most: SmallVec<[u64; 16]> = (0..count).map(|value| 1 << value).collect();
    let mut below: SmallVec<[u64; 16]> = (0..count).map(|_| 0).collect();
    let relevant = comparisons.iter().filter(|each| each.op == less || each.op == BinOp::Eq);
    for &Comparison { step, op, left, right } in relevant.clone() {
        match (op, state.facts[step].as_const()) {
            (BinOp::Eq, Some(1)) => {
                at_most[left] |= 1 << right;
                at_most[right] |= 1 << left;
            }
            (BinOp::Eq, _) | (_, None) => {}
            (_, Some(0)) => at_most[right] |= 1 << left,
            (_, Some(_)) => {
                at_most[left] |= 1 << right;
                below[left] |= 1 << right;
            }
        }
    }
    for &Choice { value, arms: [a, b], test } in choices {
        match test.filter(|test| test.op == less).map(|test| (test.left, test.right)) {
            Some(pair) if pair == (a, b) => at_most[value] |= 1 << a | 1 << b,
            Some(pair) if pair == (b, a) => {
                [a, b].into_iter().for_each(|arm| at_most[arm] |= 1 << value)
            }
            _ => {}
        }
    }
    for round in 0.. {
        for via in 0..count {
            for from in 0..count {
                if at_most[from] >> via & 1 == 1 {
                    below[from] |=
                        if below[from] >> via & 1 == 1 { at_most[via] } else { below[via] };
                    at_most[from] |= at_most[via];
                }
            }
        }
        // What holds of both arms holds of the choice.
        let mut learned = 0;
        for &Choice { value, arms: [a, b], .. } in
            choices.iter().filter(|_| round < MAX_ORDER_ROUNDS)
        {
            for order in [&mut at_most, &mut below] {
                learned |= order[a] & order[b] & !order[value];
                order[value] |= order[a] & order[b];
                for above in order.iter_mut() {
                    let follows = (*above >> a & *above >> b & 1) << value;
                    learned |= follows & !*above;
                    *above |= follows;
                }
            }
        }
        if learned == 0 {
            break;
        }
    }
    let has = |order: &[u64], a: usize, b: usize| order[a] >> b & 1 == 1;
    for &Comparison { step, op, left, right } in relevant {
        let (holds, fails) = match op {
            BinOp::Eq => (
                has(&at_most, left, right) && has(&at_most, right, left),
                has(&below, left, right) || has(&below, right, left),
            ),
            _ => (has(&below, left, right), has(&at_most, right, left)),
        };
        for (follows, value) in [(holds, 1), (fails, 0)] {
            if follows {
                state.narrow(problem, step, Facts::constant(Width::BOOL, value))?;
            }
        }
    }
    Ok(())
}
