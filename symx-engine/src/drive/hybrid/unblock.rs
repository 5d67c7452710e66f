//! Solves the branches that block the fuzzer.
//!
//! The fuzzer names an input, an edge that nothing has taken, and the cells that decide it. Only
//! those are symbolic. The edge may lead to new code, or to the panic of a check that has held so far.

use crate::exec::{Executor, Turn};
use crate::fuzz::Cell;
use crate::ir::Addr;
use crate::outcome::Tape;
use crate::solver::{Answer, Effort, Path};
use crate::tuning::drive::{CONCOLIC_STEPS, MAX_WAITING_SEEDS, TRIES_PER_BRANCH, UNBLOCKING_QUERY};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Unblocker {
    /// The blocks that the fuzzer has reached.
    pub reached: FxHashSet<Addr>,
    /// By how often their blocks had been asked for, and then newest first.
    waiting: BTreeMap<(u32, i64), (Tape, Addr, Vec<Cell>)>,
    asked: FxHashMap<Addr, u32>,
    added: i64,
    /// How often each check of the engine's own has been tried.
    tried: FxHashMap<Addr, u8>,
    pub spent: Duration,
}

/// An input that was solved for.
pub enum Solved {
    Branch(Tape),
    /// Only the engine can see it fail.
    Check(Tape),
}

impl Unblocker {
    pub fn add(&mut self, tape: Tape, block: Addr, cells: Vec<Cell>) {
        let asked = self.asked.entry(block).or_default();
        (*asked, self.added) = (*asked + 1, self.added + 1);
        self.waiting.insert((*asked, -self.added), (tape, block, cells));
        if self.waiting.len() > MAX_WAITING_SEEDS {
            self.waiting.pop_last();
        }
    }

    /// Works on one input. `None` if none is waiting.
    pub fn solve_next(&mut self, exec: &mut Executor) -> Option<Vec<Solved>> {
        let mut waiting = std::iter::from_fn(|| self.waiting.pop_first()).map(|(_, it)| it);
        let (tape, block, cells) = waiting.find(|(_, block, _)| !self.reached.contains(block))?;
        let began = exec.clock();
        let wanted = |from: Addr, to: Option<Addr>| match to {
            Some(to) => to == block,
            None => self.tried.get(&from).is_none_or(|&tries| tries < TRIES_PER_BRANCH),
        };
        let (inputs, turns) = exec.follow_narrowly((tape, &cells), CONCOLIC_STEPS, &wanted);
        let (mut solved, count) = (Vec::new(), turns.len());
        for Turn { path, cond, leads_to, from } in turns {
            let m = &mut exec.m;
            m.solver.set_deadline(exec.budget.deadline().min(Instant::now() + UNBLOCKING_QUERY));
            let mut answer = m.solver.check(&mut m.terms, &path, cond, Effort::Brief);
            if leads_to.is_none() {
                *self.tried.entry(from).or_default() += 1;
            } else if !matches!(answer, Answer::Sat(_)) {
                // What stands in the way may be a checksum, which the fuzzer repairs.
                let (mut free, always) = (Path::default(), m.terms.truth(true));
                m.solver.add(&mut m.terms, &mut free, always, Some(path.model().clone()));
                answer = m.solver.check(&mut m.terms, &free, cond, Effort::Cheap);
            }
            if let Answer::Sat(model) = answer {
                let tape = inputs.tape(&m.terms, &model);
                solved.push(if leads_to.is_some() {
                    Solved::Branch(tape)
                } else {
                    Solved::Check(tape)
                });
            }
        }
        exec.m.solver.set_deadline(exec.budget.deadline());
        let time = exec.clock() - began;
        tracing::trace!(
            ?time,
            cells = cells.len(),
            turns = count,
            solved = solved.len(),
            "a blocked input was followed"
        );
        self.spent += time;
        Some(solved)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::testing::*;
    use crate::outcome::Draw;

    #[test]
    fn only_the_named_cell_is_changed_and_only_for_a_block_that_is_not_reached() {
        extern "C-unwind" fn test() {
            let [a, b] = [byte(), byte()];
            std::hint::black_box(is_seven(a.wrapping_mul(3).wrapping_add(b) & 0xff));
        }
        let exec = &mut executor(test, &config());
        let (tape, cells) = (vec![Draw::Int(10), Draw::Int(0)], vec![Cell::Number(1)]);
        let (_, turns) =
            exec.follow_narrowly((tape.clone(), &cells), u32::MAX.into(), &|_, _| true);
        let block = turns.iter().rev().find_map(|turn| turn.leads_to).unwrap();
        let mut unblocker = Unblocker::default();
        unblocker.add(tape.clone(), block, cells.clone());
        let [Solved::Branch(solved)] = &unblocker.solve_next(exec).unwrap()[..] else {
            panic!("there is one way to the block");
        };
        assert_eq!(*solved, [Draw::Int(10), Draw::Int(233)]);
        unblocker.add(tape, block, cells);
        unblocker.reached.insert(block);
        assert!(unblocker.solve_next(exec).is_none());
    }
}
