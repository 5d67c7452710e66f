//! The running task, and what is done about whatever stops the machine.

use super::retry::Before;
use super::{Executor, Faulted, Info, Ledger, Task};
use crate::expr::Term;
use crate::machine::{Fault, Machine, Mode, Stop};
use crate::outcome::{ReasonKind, Tape};
use crate::tuning::exec::BUDGET_PERIOD;

/// What a task is run for. It holds for the whole run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Covering its inputs. The other side of a fork is asked about only when its turn comes.
    Search,
    /// The same, in step with other tasks. Only a state with a model can keep in step, so a fork asks
    /// Z3 about its other side at once. If it `splits`, the run stops at addresses that a merge made.
    Merge { splits: bool },
    /// Running one input with all checks on, for the failure and its message.
    Confirm,
    /// The same, with the test writing the input's literals.
    Describe,
    /// The same, for the goals of coverage that it meets.
    Trace,
}

/// Why the caller has control again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The quantum or a budget is spent.
    Paused,
    /// The task is at the start of a block, with no more frames than were watched for.
    Watched,
    /// The task goes on, and there may be new ones in [`Run::take_forks`].
    Forked,
    /// The task is over. It may have left another in [`Run::take_forks`].
    Ended,
}

/// A task whose state is in the machine. Dropping it gives the task up.
pub struct Run<'a> {
    pub exec: &'a mut Executor,
    pub ledger: &'a mut Ledger,
    pub info: Info,
    pub(super) purpose: Purpose,
    /// The other sides of its forks.
    pub(super) forks: Vec<Box<Task>>,
    /// The conditions for which an eager fork needed Z3.
    pub(super) hard_conditions: Vec<Term>,
}

impl Executor {
    /// Makes `task` the running one. Every setting that depends on the purpose is made here.
    pub fn start<'a>(
        &'a mut self,
        task: Task,
        purpose: Purpose,
        ledger: &'a mut Ledger,
    ) -> Run<'a> {
        let mode = match purpose {
            Purpose::Search | Purpose::Merge { splits: false } => Mode::Symbolic,
            Purpose::Merge { splits: true } => Mode::Merging,
            Purpose::Confirm | Purpose::Describe | Purpose::Trace => Mode::Concrete,
        };
        if let Some(recorder) = &mut self.coverage {
            recorder.begin(purpose);
        }
        self.world.caught.clear();
        let Task { state, info } = task;
        self.m.enter(state, mode);
        let (forks, hard_conditions) = Default::default();
        let mut run = Run { exec: self, ledger, info, purpose, forks, hard_conditions };
        run.apply_fixed();
        run
    }
}

impl Run<'_> {
    /// Takes the task out of the machine.
    pub fn leave(self) -> Box<Task> {
        assert!(self.forks.is_empty(), "the inputs of a fork would be lost");
        Box::new(Task { state: self.exec.m.leave(), info: self.info })
    }

    pub fn m(&mut self) -> &mut Machine {
        &mut self.exec.m
    }

    /// The input that the path carries as its witness.
    pub fn input(&self) -> Tape {
        let m = &self.exec.m;
        self.info.local.inputs.tape(&m.terms, m.state.path.model())
    }

    /// Lets `work` run other states on the machine, and then puts the task back as it was.
    pub fn aside<T>(&mut self, work: impl FnOnce(&mut Executor) -> T) -> T {
        let suspended = self.m().suspend();
        let result = work(self.exec);
        self.m().resume(suspended);
        result
    }

    pub fn has_forks(&self) -> bool {
        !self.forks.is_empty()
    }

    /// The tasks that have been forked off since the last call. Their inputs are now the caller's.
    pub fn take_forks(&mut self) -> Vec<Box<Task>> {
        std::mem::take(&mut self.forks)
    }

    /// The conditions since the last call on which an eager fork had to ask Z3.
    pub fn take_hard_conditions(&mut self) -> Vec<Term> {
        std::mem::take(&mut self.hard_conditions)
    }

    /// Runs the machine and the world's models until they stop for any other reason.
    pub fn resume(&mut self, until: u64, watch: usize) -> Stop {
        self.apply_fixed();
        let began = self.exec.m.steps;
        loop {
            let pause = until.min(self.exec.m.steps + BUDGET_PERIOD);
            match self.run_with_models(pause, watch) {
                Stop::Paused if self.is_due_to_go_on(pause, until) => {}
                stop => {
                    self.info.steps += self.exec.m.steps - began;
                    self.exec.leads.note_stop(&mut self.exec.m, &self.info);
                    return stop;
                }
            }
        }
    }

    /// Puts numbers in place of the terms that the last fork fixed.
    pub fn apply_fixed(&mut self) {
        let (fixed, Executor { m, world, .. }) =
            (std::mem::take(&mut self.info.fixed), &mut *self.exec);
        // It may have taken several forks to leave a selector one value.
        for &(term, _) in fixed.iter().filter(|it| world.is_selector(it.0)) {
            m.solver.note_subject(&m.terms, &m.state.path, term);
        }
        if !fixed.is_empty() {
            m.specialize(&fixed);
        }
    }

    /// Whether a pause was only for a look at the budget, which has something left.
    fn is_due_to_go_on(&mut self, pause: u64, until: u64) -> bool {
        let steps = self.exec.m.steps;
        (pause..until).contains(&steps) && self.exec.budget.spent(steps).is_none()
    }

    fn run_with_models(&mut self, until: u64, watch: usize) -> Stop {
        loop {
            let stop = match self.exec.coverage {
                Some(_) => self.run_covering(until, watch),
                None => crate::world::run(&mut self.exec.m, &mut self.info.local, until, watch),
            };
            if !matches!(stop, Stop::Intercept(_) | Stop::Syscall(_)) {
                return stop;
            }
            let (Executor { m, world, checks_models, .. }, local) =
                (&mut *self.exec, &mut self.info.local);
            let before = checks_models.then(|| Before::take(m, local));
            let modelled = match stop {
                Stop::Intercept(which) => world.intercept(m, local, which),
                Stop::Syscall(next) => world.syscall(m, local, next),
                _ => unreachable!("only these stops are modelled"),
            };
            if let (Some(before), Err(stop)) = (before, &modelled) {
                before.check(m, local, stop);
            }
            match modelled {
                Err(stop) => return stop,
                Ok(()) if m.steps >= until => return Stop::Paused,
                Ok(()) => {}
            }
        }
    }

    /// Runs until the task forks, ends or is paused.
    pub fn advance(&mut self, until: u64, watch: usize) -> Progress {
        loop {
            let stop = self.resume(until, watch);
            if let Some(progress) = self.attend(stop, watch) {
                return progress;
            } else if self.exec.m.steps >= until || self.exec.must_stop() {
                return Progress::Paused;
            }
        }
    }

    /// Deals with one stop. Gives nothing if the task can simply go on.
    pub fn attend(&mut self, stop: Stop, watch: usize) -> Option<Progress> {
        self.cover_stop(&stop);
        self.dispatch(stop, watch)
    }

    /// The same, for a stop that has been given to [`Self::cover_stop`].
    pub fn dispatch(&mut self, stop: Stop, watch: usize) -> Option<Progress> {
        match stop {
            Stop::Paused => {
                self.exec.leads.note_pause(&mut self.exec.m, &mut self.info);
                return Some(Progress::Paused);
            }
            Stop::Watched => return Some(Progress::Watched),
            Stop::Branch { cond, then, otherwise } => {
                self.branch(cond, [then, otherwise], false);
                if !self.has_forks() && self.exec.m.state.frames.len() <= watch {
                    return Some(Progress::Watched);
                }
            }
            Stop::Decide(cond) => self.decide(cond),
            Stop::Choose(term, need) => self.choose(term, need),
            Stop::Merged(address) => self.exec.m.accept_address(address),
            Stop::Assume(cond) if self.assume(cond) => {}
            Stop::Assume(_) | Stop::Rejected => return Some(Progress::Ended),
            Stop::Finished => return Some(self.finish()),
            Stop::Fault(fault) => return Some(self.fail(fault)),
            Stop::Unsupported(what) => {
                let stack = self.exec.m.backtrace().into();
                let size = self.info.local.inputs.size();
                self.ledger.drop_from(size, ReasonKind::Unsupported, what, stack);
                return Some(Progress::Ended);
            }
            Stop::Intercept(_) | Stop::Syscall(_) => unreachable!("models do not stop for models"),
        }
        if self.has_forks() {
            return Some(Progress::Forked);
        }
        // Steps do not measure a quantum whose queries are slow.
        self.exec.is_turn_over().then_some(Progress::Paused)
    }

    fn finish(&mut self) -> Progress {
        let Executor { m, world, leads, .. } = &mut *self.exec;
        leads.note_end(m, &self.info);
        self.ledger.count_path(m, &self.info);
        if self.info.local.script.location.is_some() {
            world.script.measure();
        }
        Progress::Ended
    }

    fn fail(&mut self, fault: Box<Fault>) -> Progress {
        let m = &mut self.exec.m;
        tracing::debug!(kind = ?fault.kind, message = fault.message, "a path reached a fault");
        let (path, local) = (m.state.path.clone(), self.info.local.clone());
        self.ledger.add_fault(Faulted { fault, stack: m.backtrace(), path, local });
        Progress::Ended
    }
}
