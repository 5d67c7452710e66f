//! Local search from the path's model.
//!
//! Each move takes a demand that fails, and pushes a value that would satisfy it down through the
//! operations until it reaches an input.

use super::inverse::{self, Operand};
use super::propagate::{State, fit};
use crate::expr::{Node, Terms, Width};
use crate::problem::{Kind, Problem, Verdict};
use crate::tuning::{MAX_MOVES, MOVES_PER_START};

pub fn solve(terms: &Terms, problem: &Problem, root: &State, budget: usize) -> Option<Verdict> {
    let mut walk = Walk { terms, problem, root, values: Vec::new(), random: 0 };
    let mut inputs = vec![0; problem.inputs.len()];
    // Evaluating a step is several times cheaper than propagating through it.
    for moves in 0..(4 * budget / (problem.steps.len() + 16)).min(MAX_MOVES) {
        if moves % MOVES_PER_START == 0 {
            for (index, input) in problem.inputs.iter().enumerate() {
                let wanted = if moves == 0 { input.hint } else { walk.notable(input.width) };
                inputs[index] = root.closest(problem, index, wanted);
            }
        }
        if problem.accepts(terms, &inputs, &mut walk.values) {
            return Some(Verdict::Sat(inputs));
        }
        if let Some((input, value)) = walk.propose(&inputs) {
            inputs[input] = root.closest(problem, input, value);
        }
    }
    None
}

struct Walk<'a> {
    terms: &'a Terms,
    problem: &'a Problem,
    root: &'a State,
    /// Each step's value under the current inputs.
    values: Vec<u64>,
    random: u64,
}

impl Walk<'_> {
    /// SplitMix64, from a fixed seed so that answers repeat.
    fn random(&mut self) -> u64 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.random ^ self.random >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, limit: usize) -> usize {
        (self.random() % limit as u64) as usize
    }

    /// A boundary value, or a random one of a random size.
    fn notable(&mut self, width: Width) -> u64 {
        let (mask, bits) = (width.mask(), width.bits() as usize);
        match self.below(8) {
            0 => self.random() & 1,
            1 => mask,
            2 => mask / 2 + (self.random() & 1),
            3 => 1 << self.below(bits),
            4 | 5 => (self.random() & mask) >> self.below(bits),
            _ => self.random() & mask,
        }
    }

    /// An input, and the value to give it.
    fn propose(&mut self, inputs: &[u64]) -> Option<(usize, u64)> {
        let problem = self.problem;
        let start = self.below(problem.demands.len().max(1));
        let mut demands = problem.demands[start..].iter().chain(&problem.demands[..start]).copied();
        let mut index = demands.find(|&step| !problem.steps[step].allows(self.values[step]))?;
        let near = if self.below(3) == 0 {
            self.notable(problem.steps[index].width)
        } else {
            self.values[index]
        };
        let mut wanted = problem.steps[index].allowed.as_ref()?.nearest(self.fitted(index, near));
        loop {
            match problem.steps[index].kind {
                Kind::Constant(_) => return None,
                Kind::Word(input) => return Some((input, wanted)),
                Kind::Table(input, _) if matches!(problem.steps[index].node, Node::Var(_)) => {
                    return Some((input, wanted));
                }
                Kind::Table(input, ref table) => {
                    let shuffle = self.random() as u8;
                    let others = self.root.sets[input]
                        .iter()
                        .filter(|&byte| u64::from(byte) != inputs[input]);
                    let best = others
                        .min_by_key(|&byte| (table.at(byte).abs_diff(wanted), byte ^ shuffle))?;
                    return Some((input, best.into()));
                }
                Kind::Operation(operands) => {
                    (index, wanted) = self.descend(index, operands, wanted)?
                }
            }
        }
    }

    fn fitted(&self, step: usize, wanted: u64) -> u64 {
        fit(&self.root.facts[step], self.problem.steps[step].width, wanted)
    }

    /// An operand, and a value for it that moves the step toward `wanted`.
    fn descend(&mut self, index: usize, operands: [usize; 3], wanted: u64) -> Option<(usize, u64)> {
        let arity = self.problem.steps[index].node.children().count();
        let first = self.below(arity);
        let mut fallback = None;
        for position in (0..arity).map(|turn| (first + turn) % arity) {
            let operand = operands[position];
            if self.root.facts[operand].as_const() == Some(self.values[operand]) {
                continue;
            }
            let exact = self.invert(index, operands, position, wanted);
            let value = exact.unwrap_or_else(|| self.notable(self.problem.steps[operand].width));
            let fitted = self.fitted(operand, value);
            if fitted != self.values[operand] {
                if exact == Some(fitted) {
                    return Some((operand, fitted));
                }
                fallback = fallback.or(Some((operand, fitted)));
            }
        }
        fallback
    }

    fn invert(
        &mut self,
        index: usize,
        operands: [usize; 3],
        position: usize,
        wanted: u64,
    ) -> Option<u64> {
        let step = &self.problem.steps[index];
        let w = self.problem.steps[operands[position]].width;
        let value = self.values[operands[position]];
        Some(match step.node {
            Node::Un(op, _) => inverse::unary(op, w, wanted),
            Node::Bin(op, ..) => {
                let slack = if self.below(2) == 0 { 0 } else { self.notable(w) };
                let other = self.values[operands[1 - position]];
                inverse::binary(
                    op,
                    w,
                    Operand { is_left: position == 0, value, other },
                    wanted,
                    slack,
                )?
            }
            Node::Extract { low, .. } => value & !(step.width.mask() << low) | wanted << low,
            Node::Concat(..) if position == 0 => wanted >> (step.width.bits() - w.bits()),
            Node::Concat(..) | Node::ZeroExtend(_) | Node::SignExtend(_) => wanted & w.mask(),
            Node::Ite(..) => {
                let taken = 2 - self.values[operands[0]] as usize;
                let miss = |position: usize| self.values[operands[position]].abs_diff(wanted);
                match position {
                    0 if miss(3 - taken) < miss(taken) => value ^ 1,
                    0 => return None,
                    _ if position == taken => wanted,
                    _ => value,
                }
            }
            Node::Lookup { table, .. } => {
                let table = self.terms.table(table);
                let start = self.below(table.len());
                (start..table.len()).chain(0..start).take(4096).find(|&at| table[at] == wanted)?
                    as u64
                    & w.mask()
            }
            _ => return None,
        })
    }
}
