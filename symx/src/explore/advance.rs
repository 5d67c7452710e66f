//! Runs the current task, and deals with whatever stops the machine.

use super::engine::Engine;
use super::retry::Before;
use super::task::Info;
use crate::machine::{Machine, Need, Stop};
use crate::outcome::ReasonKind;

/// Why the scheduler has control again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// The quantum or a budget is spent.
    Paused,
    /// The task is at the start of a block, with no more frames than were watched for.
    Watched,
    /// The task goes on, and there may be new ones in [`Engine::spawned`].
    Forked,
    /// The task is over. It may have left another in [`Engine::spawned`].
    Ended,
}

impl Engine<'_> {
    /// Runs the machine and the world's models until they stop for any other reason.
    pub fn run_machine(&mut self, info: &mut Info, until: u64, watch: usize) -> Stop {
        loop {
            let stop = if self.config.coverage {
                self.run_covering(info, until, watch)
            } else {
                crate::world::run(&mut self.m, &mut info.local, until, watch)
            };
            if !matches!(stop, Stop::Intercept(_) | Stop::Syscall(_)) {
                return stop;
            }
            let before = self.config.check_solver.then(|| Before::take(&mut self.m, &info.local));
            let modelled = match stop {
                Stop::Intercept(which) => self.world.intercept(&mut self.m, &mut info.local, which),
                Stop::Syscall(next) => self.world.syscall(&mut self.m, &mut info.local, next),
                _ => unreachable!("only these stops are modelled"),
            };
            if let (Some(before), Err(stop)) = (before, &modelled) {
                before.check(&mut self.m, &info.local, stop);
            }
            match modelled {
                Err(stop) => return stop,
                Ok(()) if self.m.steps >= until => return Stop::Paused,
                Ok(()) => {}
            }
        }
    }

    pub fn advance(&mut self, info: &mut Info, until: u64, watch: usize) -> Progress {
        loop {
            let stop = self.run_machine(info, until, watch);
            if let Some(progress) = self.attend(info, stop, watch) {
                return progress;
            } else if self.m.steps >= until || self.must_stop() {
                return Progress::Paused;
            }
        }
    }

    /// Deals with one stop. Gives nothing if the task can simply go on.
    pub fn attend(&mut self, info: &mut Info, stop: Stop, watch: usize) -> Option<Progress> {
        self.cover_stop(info, &stop);
        match stop {
            Stop::Paused => return Some(Progress::Paused),
            Stop::Watched => return Some(Progress::Watched),
            Stop::Branch { cond, then, otherwise } => {
                if self.merging {
                    self.branch_merging(info, cond, [then, otherwise]);
                } else {
                    self.branch(info, cond, [then, otherwise], false);
                }
                // While merging, a branch can change what is worth watching for.
                if self.spawned.is_empty() && (self.merging || self.m.state.frames.len() <= watch) {
                    return Some(Progress::Watched);
                }
            }
            Stop::Decide(cond) => self.decide(info, cond),
            Stop::Choose(term, Need::Exact) if self.split_for(info, term, false) => {}
            Stop::Merged(address) if self.split_for(info, address, true) => {}
            Stop::Choose(term, need) => self.choose(info, term, need),
            Stop::Merged(address) => self.m.accepted_address = Some(address),
            Stop::Assume(cond) if self.assume(info, cond) => {}
            Stop::Assume(_) | Stop::Rejected => return Some(Progress::Ended),
            Stop::Finished => {
                self.offer_input(info);
                let Machine { terms, state, .. } = &self.m;
                self.spot_check.offer(|| info.local.inputs.tape(terms, state.path.model()));
                self.stats.paths += 1;
                self.stats.path_multiplicity += 1.0 + info.merged_paths;
                if info.local.script.location.is_some() {
                    self.script_paths.insert(info.local.script.trace);
                    self.world.script.measure();
                }
                return Some(Progress::Ended);
            }
            Stop::Fault(fault) => {
                self.confirm(info, &fault);
                return Some(Progress::Ended);
            }
            Stop::Unsupported(what) => {
                self.drop_here(ReasonKind::Unsupported, what);
                return Some(Progress::Ended);
            }
            Stop::Intercept(_) | Stop::Syscall(_) => {
                unreachable!("models do not stop for models")
            }
        }
        (!self.spawned.is_empty()).then_some(Progress::Forked)
    }
}
