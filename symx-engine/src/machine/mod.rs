//! One state of the guest, and the interpreter that advances it.
//!
//! The machine never forks. When it needs to know something about a symbolic value it stops with a
//! question ([`Stop::Decide`], [`Stop::Choose`]). The explorer forks, records the answer in each
//! copy, and the same operation is tried again. So ask every question before changing anything.

mod access;
mod bulk;
mod checks;
mod code;
mod confined;
mod cpu;
mod foreign;
mod frames;
mod heap;
mod indexed;
mod interpret;
mod jit;
mod memory;
mod merge;
mod observers;
mod page;
mod peculiar;
mod placement;
mod poison;
mod predicate;
mod prefetch;
#[cfg(test)]
mod processor_tests;
#[cfg(test)]
mod programs;
mod recurrence;
mod relevance;
mod sparse;
mod specialize;
mod state;
mod stop;
mod symbolic;
mod tlb;
mod trie;
mod value;
mod watched;

pub use checks::{Doubts, Postponed, Replay};
pub use code::{Code, Intercept};
pub use confined::{Read, Seal};
pub use heap::{Contents, MIN_ALIGN};
pub use memory::{Access, Protection};
pub use merge::{Difference, Place};
pub use predicate::Predicate;
pub use relevance::{Pair, Probe, Relevant, Trace};
pub use state::{Frame, Registers, State};
pub use stop::{Fault, Need, Stop};
pub use trie::Trie;
pub use value::Value;
pub use watched::{Position, Touch, Watcher};

use crate::expr::{Term, Terms};
use crate::image::Image;
use crate::ir::{Addr, Slot};
use crate::solver::Solver;
use cpu::Cpu;
use memory::Backing;
use std::rc::Rc;

/// How a state is run. It is given with the state, and holds until another is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Symbolic,
    /// The same, but each symbolic address is reported as [`Stop::Merged`] before it is used.
    Merging,
    /// On one input, for a failure that will be shown. Nothing is skipped or abridged.
    Concrete,
}

/// A state that was running, and goes on at [`Machine::resume`] exactly where it was.
pub struct Suspended {
    state: State,
    mode: Mode,
    accepted_address: Option<Term>,
    came_from: Addr,
    replay: Replay,
}

/// The running state, and everything that all states share.
pub struct Machine {
    pub terms: Terms,
    pub solver: Solver,
    pub image: Rc<Image>,
    pub code: Code,
    /// The running state. Its registers are stale: the live ones are in `cpu`.
    pub state: State,
    /// Instructions run so far, over all states.
    pub steps: u64,
    /// The start of the block that ran last.
    pub came_from: Addr,
    /// Whether a leak would be news.
    pub minds_leaks: bool,
    /// Whether pruning is in charge, so that a [`Predicate`] or a model that forks may stand for a function.
    pub takes_shortcuts: bool,
    pub loose: relevance::Loose,
    mode: Mode,
    /// The last answer to [`Stop::Merged`].
    accepted_address: Option<Term>,
    shared: observers::Shared,
    checks: checks::Checks,
    cpu: Box<Cpu>,
    backing: Backing,
    poison: poison::Poison,
    /// Every path may free the same block from before the test, and checking one takes many reads.
    inherited_sizes: std::cell::RefCell<rustc_hash::FxHashMap<Addr, u64>>,
    reusable: Option<Box<heap::Reusable>>,
    scratch: bulk::Scratch,
    recorder: relevance::Recorder,
    /// Made for the first backward pass.
    backward: Option<Box<relevance::Backward>>,
}

impl Machine {
    /// A machine about to call `entry(argument)`, which returns to `exit`.
    pub fn new(
        image: Rc<Image>,
        solver: Solver,
        code: Code,
        (entry, argument): (Addr, u64),
        exit: Addr,
    ) -> Result<Self, Stop> {
        let backing = Backing::new(Rc::clone(&image), code.instrumenter.is_some());
        let mut machine = Self {
            terms: Terms::default(),
            solver,
            code,
            state: State::default(),
            steps: 0,
            minds_leaks: false,
            takes_shortcuts: false,
            mode: Mode::Symbolic,
            shared: observers::Shared::default(),
            accepted_address: None,
            came_from: Addr(0),
            cpu: Cpu::new(),
            poison: poison::Poison::default(),
            inherited_sizes: Default::default(),
            backing,
            checks: checks::Checks::default(),
            reusable: None,
            scratch: bulk::Scratch::default(),
            recorder: relevance::Recorder::default(),
            backward: None,
            loose: relevance::Loose::default(),
            image,
        };
        machine.set(Slot::RSP, Value::Known(machine.image.stack().top.0));
        machine.set(Slot::FS_BASE, Value::Known(machine.image.fs_base().0));
        machine.set(Slot::X87_CONTROL, Value::Known(0x37f));
        machine.set_arguments(0, &[Value::Known(argument)]);
        machine.call(entry, exit)?;
        Ok(machine)
    }

    #[inline]
    pub fn get(&self, slot: Slot) -> Value {
        self.recorder.hear_get(slot);
        self.cpu.get(slot)
    }

    #[inline]
    pub fn set(&mut self, slot: Slot, value: Value) {
        self.recorder.hear_set(slot);
        self.cpu.set(slot, value);
    }

    /// A copy of the live registers.
    pub fn registers(&mut self) -> Registers {
        self.recorder.spoil();
        self.cpu.registers()
    }

    pub fn set_registers(&mut self, registers: &Registers) {
        self.recorder.spoil();
        self.cpu.set_registers(registers);
    }

    /// A copy of the running state, which shares its memory until either writes.
    pub fn fork(&mut self) -> State {
        self.save();
        self.cpu.tlb.forget_writable();
        self.state.clone()
    }

    /// Takes the running state out. Nothing may run until [`Self::enter`].
    pub fn leave(&mut self) -> State {
        self.save();
        self.cpu.tlb.forget_all();
        std::mem::take(&mut self.state)
    }

    /// Makes `state` the running state.
    pub fn enter(&mut self, state: State, mode: Mode) {
        self.mode = mode;
        self.checks.replay = Replay::Plain;
        self.reusable = None;
        self.cpu.tlb.forget_all();
        self.state = state;
        self.cpu.set_registers(&self.state.registers);
        for (index, value) in self.state.temporaries.drain(..).enumerate() {
            self.cpu.set(Slot((Slot::REGISTERS + index) as u16), value);
        }
    }

    #[inline]
    pub fn mode(&self) -> Mode {
        self.mode
    }

    /// Makes way for other states. None of them is spared [`Stop::Merged`] by this one's answer.
    pub fn suspend(&mut self) -> Suspended {
        Suspended {
            state: self.fork(),
            mode: self.mode,
            accepted_address: self.accepted_address.take(),
            came_from: self.came_from,
            replay: self.checks.replay,
        }
    }

    pub fn resume(&mut self, suspended: Suspended) {
        let Suspended { state, mode, accepted_address, came_from, replay } = suspended;
        self.enter(state, mode);
        self.checks.replay = replay;
        self.accepted_address = accepted_address;
        self.came_from = came_from;
    }

    /// Answers [`Stop::Merged`]: accesses go ahead with this symbolic address.
    pub fn accept_address(&mut self, address: Term) {
        self.accepted_address = Some(address);
    }

    /// Frees every term but those of `roots` and the machine's own. No state may be running.
    pub fn collect(&mut self, mut roots: Vec<Term>) {
        self.enter(State::default(), self.mode);
        self.cpu.terms.fill(None);
        self.accepted_address = None;
        roots.extend(self.roots());
        self.code.each_term(&mut |term| roots.push(term));
        self.terms.collect(roots);
        self.solver.forget();
        self.checks.forget_terms();
    }

    fn save(&mut self) {
        self.drop_dead_frames();
        self.state.registers = self.cpu.registers();
        self.state.temporaries.clear();
        let temporaries = Slot::REGISTERS as u16..self.slots_in_use();
        self.state.temporaries.extend(temporaries.map(|slot| self.cpu.get(Slot(slot))));
    }

    fn slots_in_use(&mut self) -> u16 {
        match self.state.resume {
            Some(_) => self.code.block(self.state.pc).slots,
            None => Slot::REGISTERS as u16,
        }
    }

    /// Continues at the start of the block at `target`.
    pub fn jump(&mut self, target: Addr) {
        self.state.pc = target;
        self.state.resume = None;
        self.state.answers.clear();
    }

    /// The number that `value` is on this path, or a request to fork on it.
    #[inline]
    pub fn concrete(&mut self, value: Value, need: Need) -> Result<u64, Stop> {
        match self.unseeded(value) {
            Value::Known(number) => Ok(number),
            value if need == Need::Foreign => match self.settle_stack(value) {
                Value::Known(number) => Ok(number),
                Value::Term(term) => self.concretize(term),
            },
            Value::Term(term) => {
                let term = self.decides(term, checks::Decision::Address)?;
                self.only_value(term).ok_or(Stop::Choose(term, need))
            }
        }
    }

    /// Whether the one-bit `cond` holds on this path, or a request to fork on it.
    pub fn decide(&mut self, cond: Term) -> Result<bool, Stop> {
        let cond = self.decides(cond, checks::Decision::Branch)?;
        self.ask(cond)
    }

    /// The same, where both answers are likely. It spares the search for a reason why one is not.
    fn decide_by_fork(&mut self, cond: Term) -> Result<bool, Stop> {
        let cond = self.decides(cond, checks::Decision::Branch)?;
        let answer = self.state.answers.iter().rfind(|answer| answer.0 == cond).map(|it| it.1);
        answer.or(self.terms.as_const(cond)).map(|value| value != 0).ok_or(Stop::Decide(cond))
    }

    /// The same as [`Self::decide`], for a question that is the engine's and not the program's.
    fn ask(&mut self, cond: Term) -> Result<bool, Stop> {
        self.only_value(cond).map(|value| value != 0).ok_or(Stop::Decide(cond))
    }

    /// Sound bounds of `value` on this path.
    pub fn range(&mut self, value: Value) -> (u64, u64) {
        match value {
            Value::Known(number) => (number, number),
            Value::Term(term) => self.solver.range(&mut self.terms, &self.state.path, term),
        }
    }

    /// What `value` is for the one input that the state carries as a witness.
    pub fn example(&self, value: Value) -> u64 {
        match value {
            Value::Known(number) => number,
            Value::Term(term) => self.state.path.value(&self.terms, term),
        }
    }

    fn only_value(&mut self, term: Term) -> Option<u64> {
        if let Some(&(_, value)) = self.state.answers.iter().rfind(|answer| answer.0 == term) {
            return Some(value);
        }
        let mark = self.solver.notes_mark();
        let (low, high) = self.range(Value::Term(term));
        if low != high {
            self.solver.drop_notes(mark);
        }
        (low == high).then_some(low)
    }
}
