//! The strategies that choose which waiting task runs next.
//!
//! Except under `bfs`, a chosen task follows its model for a whole quantum, usually to its end.

mod classes;
mod cupa;
mod ordered;
mod random_path;

use super::task::Task;
use crate::config::Search;
use crate::ir::Addr;
use crate::world::Instruction;
use classes::LeastTried;
use cupa::{Aim, Cupa};
use ordered::{BreadthFirst, DepthFirst, Generational};
use random_path::RandomPath;

/// Names a waiting task.
pub type Ticket = u64;

/// What a strategy may know about a task.
#[derive(Clone, Debug, Default)]
pub struct Traits {
    pub pc: Addr,
    /// How often the block at `pc` has run.
    pub visits: u32,
    /// A hash of the call stack at the task's last fork.
    pub context: u64,
    pub depth: u32,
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
            depth: info.depth,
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

pub fn strategy(search: Search, seed: u64) -> Box<dyn Strategy> {
    match search {
        Search::Dfs => Box::new(DepthFirst::default()),
        Search::Bfs => Box::new(BreadthFirst::default()),
        Search::RandomPath => Box::new(RandomPath::new(seed)),
        Search::Coverage => Box::new(LeastTried::new(seed)),
        Search::Cupa => Box::new(Cupa::new(Aim::Paths, seed)),
        Search::CupaCoverage => Box::new(Cupa::new(Aim::Coverage, seed)),
        Search::Concolic => Box::new(Generational::default()),
        Search::Auto => {
            let parts = [Search::Coverage, Search::Cupa, Search::RandomPath, Search::Dfs];
            Box::new(Interleaved { parts: parts.map(|part| strategy(part, seed)), turn: 0 })
        }
    }
}

/// Strategies that take turns, as each has programs that it is lost in.
struct Interleaved {
    parts: [Box<dyn Strategy>; 4],
    turn: usize,
}

impl Strategy for Interleaved {
    fn add(&mut self, ticket: Ticket, traits: &Traits) {
        self.parts.iter_mut().for_each(|part| part.add(ticket, traits));
    }

    fn pick(&mut self) -> Option<Ticket> {
        self.parts[self.turn].pick()
    }

    fn ran(&mut self, new_blocks: usize) {
        self.parts.iter_mut().for_each(|part| part.ran(new_blocks));
        self.turn = (self.turn + 1) % self.parts.len();
    }
}
