//! Inputs that are only copied and compared with each other need no more values than there are of them.
//!
//! Replacing each by its rank keeps every comparison. A sort of six 64-bit numbers so becomes one of
//! six 3-bit numbers, for every procedure.

use super::{Domain, Kind, Problem};
use crate::expr::{BinOp, Node, Terms};
use crate::path::sets::{ByteSet, Ranges};

/// What is done with a group of steps that are copies of, or compared with, each other.
const OTHER: u8 = 1;
const UNSIGNED: u8 = 2;
const SIGNED: u8 = 4;

/// Narrows inputs in a way that leaves the problem a solution if it had one.
pub fn shrink(terms: &Terms, problem: &mut Problem) {
    if problem.inputs.len() < 2 {
        return;
    }
    let steps = problem.steps.len();
    // The inputs come after the steps.
    let mut leaders: Vec<usize> = (0..steps + problem.inputs.len()).collect();
    let mut uses = vec![0; leaders.len()];
    let mut join = |a: usize, b: usize| {
        let (a, b) = (leader(&mut leaders, a), leader(&mut leaders, b));
        leaders[a] = b;
    };
    for (index, step) in problem.steps.iter().enumerate() {
        uses[index] |= if step.allowed.is_some() { OTHER } else { 0 };
        match (&step.kind, step.node) {
            (&(Kind::Word(input) | Kind::Table(input, _)), Node::Var(_)) => {
                join(index, steps + input)
            }
            (&Kind::Table(input, _), node) => {
                let extends = matches!(node, Node::ZeroExtend(of) if terms.as_var(of).is_some());
                uses[index] |= if extends { UNSIGNED } else { OTHER };
                join(index, steps + input);
            }
            (&Kind::Operation([a, ..]), Node::ZeroExtend(_)) => {
                uses[a] |= UNSIGNED;
                join(index, a);
            }
            (&Kind::Operation([condition, a, b]), Node::Ite(..)) => {
                uses[condition] |= OTHER;
                join(index, a);
                join(index, b);
            }
            (
                &Kind::Operation([a, b, _]),
                Node::Bin(op @ (BinOp::Eq | BinOp::Ult | BinOp::Slt), ..),
            ) => {
                uses[index] |= OTHER;
                uses[a] |= match op {
                    BinOp::Ult => UNSIGNED,
                    BinOp::Slt => SIGNED,
                    _ => 0,
                };
                join(a, b);
            }
            (&Kind::Operation([a, b, c]), _) => {
                [index, a, b, c].into_iter().for_each(|each| uses[each] |= OTHER)
            }
            _ => uses[index] |= OTHER,
        }
    }
    // For each group, its uses, how many inputs it has, and the most that all of them can hold.
    let mut groups = vec![(0, 0, u64::MAX); leaders.len()];
    for (index, uses) in uses.into_iter().enumerate() {
        let group = &mut groups[leader(&mut leaders, index)];
        group.0 |= uses;
        if let Some(input) = index.checked_sub(steps).map(|input| &problem.inputs[input]) {
            let is_free = match input.domain {
                Domain::Byte(set, _) => u64::from(set.len()) > input.width.mask(),
                Domain::Word(_) => true,
            };
            *group = (
                group.0 | if is_free { 0 } else { OTHER },
                group.1 + 1,
                group.2.min(input.width.mask() / 2),
            );
        }
    }
    for (index, input) in problem.inputs.iter_mut().enumerate() {
        let (uses, count, most) = groups[leader(&mut leaders, steps + index)];
        if matches!(uses, 0 | UNSIGNED | SIGNED) && (2..=most).contains(&count) {
            match &mut input.domain {
                Domain::Byte(set, _) => *set = ByteSet::range(0, count as u8 - 1),
                Domain::Word(step) => {
                    problem.steps[*step].allowed = Some(Ranges::between(0, count - 1))
                }
            }
        }
    }
}

fn leader(leaders: &mut [usize], mut member: usize) -> usize {
    while leaders[member] != member {
        leaders[member] = leaders[leaders[member]];
        member = leaders[member];
    }
    member
}
