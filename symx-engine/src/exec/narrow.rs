//! Follows one input with only a few of its cells symbolic, and gathers the turns that it did not take.
//!
//! Nothing forks, and lengths and offsets are fixed at their values, so it costs little more than a
//! concrete run and leaves Z3 no reads at unknown places. It covers no inputs: it only finds some.

use super::{Executor, Ledger, Purpose, Run};
use crate::expr::{BinOp, Term};
use crate::fuzz::Cell;
use crate::ir::Addr;
use crate::machine::{Stop, Value};
use crate::outcome::Tape;
use crate::solver::Path;
use crate::tuning::exec::{OPEN_ACCESSES, REPLAY_QUANTUM};
use crate::world::Inputs;
use rustc_hash::FxHashMap;

/// A way that the input might have gone.
pub struct Turn {
    pub path: Path,
    pub cond: Term,
    /// The block that it leads to. Where there is none, it breaks a check of the engine's own.
    pub leads_to: Option<Addr>,
    /// The block that it starts from.
    pub from: Addr,
}

/// Adds a branch of a run. Of those at one place in a loop, only the first and the last stay: a sum
/// or an index is then nearest to going too far.
pub fn keep_first_and_last<T, P: PartialEq>(all: &mut Vec<T>, new: T, place: impl Fn(&T) -> P) {
    if let Some(second) = (0..all.len()).filter(|&at| place(&all[at]) == place(&new)).nth(1) {
        all.remove(second);
    }
    all.push(new);
}

impl Executor {
    /// Gives what the run drew, and its `wanted` turns.
    pub fn follow_narrowly(
        &mut self,
        (tape, free): (Tape, &[Cell]),
        steps: u64,
        wanted: &dyn Fn(Addr, Option<Addr>) -> bool,
    ) -> (Inputs, Vec<Turn>) {
        let (mut task, mut unused, mut turns) =
            (self.root(), Ledger::default(), Vec::<Turn>::new());
        task.info.local.inputs = Inputs::varying(tape, free);
        let until = self.pause_at(steps);
        let mut run = self.start(task, Purpose::Merge { splits: true }, &mut unused);
        let mut accesses = FxHashMap::default();
        while run.exec.m.steps < until && !run.exec.must_stop() {
            let stop = run.resume(until.min(run.exec.m.steps + REPLAY_QUANTUM), 0);
            let (from, path) = (run.exec.m.state.pc, run.exec.m.state.path.clone());
            let Ok(other) = run.go_narrowly(stop, &mut accesses) else { break };
            if let Some((cond, leads_to)) = other.filter(|&(_, to)| wanted(from, to)) {
                let turn = Turn { path, cond, leads_to, from };
                keep_first_and_last(&mut turns, turn, |it| (it.from, it.leads_to));
            }
        }
        (std::mem::take(&mut run.info.local.inputs), turns)
    }
}

impl Run<'_> {
    /// Answers a stop from the model. Gives the other answer's condition, and where it would lead.
    fn go_narrowly(
        &mut self,
        stop: Stop,
        accesses: &mut FxHashMap<Addr, u8>,
    ) -> Result<Option<(Term, Option<Addr>)>, Stop> {
        let (cond, targets) = match stop {
            Stop::Paused | Stop::Watched => return Ok(None),
            Stop::Branch { cond, then, otherwise } => (cond, Some([otherwise, then])),
            Stop::Decide(cond) | Stop::Assume(cond) => (cond, None),
            Stop::Merged(address) if self.stays_open(address, accesses) => {
                return self.follow_model(stop).map(|_| None);
            }
            Stop::Merged(term) | Stop::Choose(term, _) => {
                let value = self.exec.m.example(Value::Term(term));
                let equal = self.compare(BinOp::Eq, term, value);
                self.constrain(equal);
                self.exec.m.state.answers.push((term, value));
                return Ok(None);
            }
            _ => return Err(stop),
        };
        let ((holds, other), is_assumed) = (self.sides(cond), matches!(stop, Stop::Assume(_)));
        self.follow_model(stop)?;
        self.constrain(holds);
        Ok((!is_assumed).then_some((other, targets.map(|it| it[usize::from(holds != cond)]))))
    }

    /// A look-up in a constant table is part of a computation, such as a CRC. Any other access stays
    /// symbolic only at first, which shows whether it can leave its object.
    fn stays_open(&mut self, address: Term, accesses: &mut FxHashMap<Addr, u8>) -> bool {
        let m = &self.exec.m;
        let count = accesses.entry(m.state.pc).or_default();
        *count = count.saturating_add(1);
        let region = m.image.region(Addr(m.example(Value::Term(address))));
        *count <= OPEN_ACCESSES || region.is_some_and(|it| !it.writable)
    }
}
