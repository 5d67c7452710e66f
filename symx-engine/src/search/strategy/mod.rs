//! The strategies that choose which waiting task runs next.
//!
//! Except under `bfs`, a chosen task follows its model for a whole quantum, usually to its end.

mod auto;
mod classes;
mod cupa;
mod ordered;
mod random_path;

use crate::config::Search;
use crate::exec::Task;
use crate::ir::Addr;
use crate::merge::Ticket;
use crate::world::Instruction;
use auto::Auto;
use classes::{Grain, LeastTried};
use cupa::{Aim, Cupa};
use ordered::{BreadthFirst, DepthFirst, Generational};
use random_path::RandomPath;

/// What a strategy may know about a task.
#[derive(Clone, Debug, Default)]
pub struct Traits {
    pub pc: Addr,
    /// How often the block at `pc` has run.
    pub visits: u32,
    /// A hash of the call stack at the task's last fork.
    pub context: u64,
    /// How far the task is into the loop that it last forked in. See [`crate::exec::Turns::class`].
    pub turn: u16,
    /// The last `log_hlpc` location.
    pub script_location: Option<std::rc::Rc<Instruction>>,
    /// Names the task's node in the script's execution tree.
    pub script_trace: u64,
}

impl Traits {
    pub fn of(task: &Task, visits: u32) -> Self {
        let info = &task.info;
        Self {
            pc: task.state.pc,
            visits,
            context: info.context,
            turn: info.turns.class(),
            script_location: info.local.script.location.clone(),
            script_trace: info.local.script.trace,
        }
    }
}

pub trait Strategy {
    fn add(&mut self, ticket: Ticket, traits: &Traits);

    /// Gives each ticket once. The caller skips those that it has had from elsewhere.
    fn pick(&mut self) -> Option<Ticket>;

    /// The last pick has run, and reached this many blocks for the first time.
    fn ran(&mut self, _new_blocks: usize) {}
}

pub fn new(search: Search, seed: u64) -> Box<dyn Strategy> {
    match search {
        Search::Dfs => Box::new(DepthFirst::default()),
        Search::Bfs => Box::new(BreadthFirst::default()),
        Search::RandomPath => Box::new(RandomPath::new(seed)),
        Search::Coverage => Box::new(LeastTried::new(Grain::CallStack, seed)),
        Search::Cupa => Box::new(Cupa::new(Aim::Paths, seed)),
        Search::CupaCoverage => Box::new(Cupa::new(Aim::Coverage, seed)),
        Search::Concolic => Box::new(Generational::default()),
        Search::Auto => Box::new(Auto::new(seed)),
    }
}
