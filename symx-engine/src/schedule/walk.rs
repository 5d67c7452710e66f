//! One run so far, and a state of one that a search comes back to.

use super::operation::{Kind, Operation};
use super::story::Choice;
use super::threads::{Next, Threads};
use crate::exec::Task;
use crate::ir::Addr;
use crate::machine::{Machine, Touch};
use crate::tuning::schedule::LONGEST_TURN;
use std::rc::Rc;

/// One run so far, apart from its machine state.
#[derive(Clone)]
pub struct Walk {
    pub threads: Threads,
    pub events: usize,
    pub choices: usize,
    /// The threads whose next operation has been tried in an equivalent place, with what it touched.
    pub sleep: Vec<(usize, Rc<[Touch]>)>,
    pub cost: usize,
    /// The thread of the last event, and how many it has had in a row.
    pub turn: (usize, u32),
    /// The number of events at which the test returned.
    pub returned_at: Option<usize>,
    /// Whether an assumption has failed. The other threads then go on, only to show what they share.
    pub is_rejected: bool,
    /// These belong to the latest choice.
    pub enabled: u64,
    pub node: Option<usize>,
    pub way: usize,
    pub preempts: Option<Addr>,
}

/// A state to come back to.
pub struct Node {
    pub task: Box<Task>,
    pub walk: Walk,
    /// None is enabled at a fork on the input.
    pub enabled: u64,
    pub todo: Vec<Choice>,
    /// The threads that have been tried here, or will be.
    pub chosen: u64,
    /// The thread that is being tried, and what it has touched, unless it may end the run.
    pub current: Option<(usize, Option<Vec<Touch>>)>,
}

impl Node {
    pub fn add(&mut self, thread: usize) {
        if self.chosen >> thread & 1 == 0 {
            self.chosen |= 1 << thread;
            let ways =
                self.walk.threads.ways(&self.task.info.local, thread, &self.walk.operation(thread));
            // The ways of one thread are tried one after the other.
            self.todo.splice(..0, (0..ways).rev().map(|way| Choice { thread, way }));
        }
    }
}

impl Walk {
    pub fn new(m: &Machine) -> Self {
        Self {
            threads: Threads::new(m),
            events: 0,
            choices: 0,
            sleep: Vec::new(),
            cost: 0,
            turn: (0, 0),
            returned_at: None,
            is_rejected: false,
            enabled: 0,
            node: None,
            way: 0,
            preempts: None,
        }
    }

    pub fn operation(&self, thread: usize) -> Operation {
        let Next::Does(operation) = self.threads.all[thread].next else {
            unreachable!("it is enabled")
        };
        operation
    }

    /// Whether fairness has the last thread let another run.
    pub fn must_give_way(&self, enabled: u64) -> bool {
        let (last, length) = self.turn;
        enabled >> last & 1 == 1
            && !enabled.is_power_of_two()
            && (length >= LONGEST_TURN || self.operation(last).kind == Kind::Pause)
    }

    /// Where the last thread has got to, if running `thread` preempts it.
    pub fn preemption(&self, enabled: u64, thread: usize) -> Option<Addr> {
        let (last, length) = self.turn;
        let could_go_on = thread != last && length > 0 && enabled >> last & 1 == 1;
        (could_go_on && !self.must_give_way(enabled)).then(|| self.operation(last).owner)
    }

    pub fn cost_of(&self, enabled: u64, Choice { thread, way }: Choice) -> usize {
        let deviates = way > 0 && !matches!(self.operation(thread).kind, Kind::Wake { .. });
        usize::from(self.preemption(enabled, thread).is_some()) + usize::from(deviates)
    }
}
