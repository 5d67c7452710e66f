//! Trials in which a number is *loose*.
//!
//! A scanner that notes where it saw a separator has a state for each such position, although it may
//! only ever compare that with a constant. A trial puts a variable in the number's place, and takes
//! only the sides that the real number would. Its premises then say which other numbers do likewise,
//! and its future fits every state that has one of them.

use super::Pruner;
use super::numbers::Number;
use super::table::Table;
use super::tree::Need;
use super::trial::Kind;
use crate::exec::{Executor, Run};
use crate::machine::{Machine, Stop};
use crate::solver::{Path, Premises};
use crate::tuning::exec::LOOSE_SHARE;

impl Pruner {
    /// A counter is made loose again after each step, as what it has become would fit no other state.
    pub(super) fn start_looser(&mut self, run: &mut Run, near: usize) -> bool {
        let (m, Table { unmet, numbers, .. }) = (&mut run.exec.m, &mut self.table);
        unmet.retain(|&probe| near == 0 && numbers.is_due(probe, self.traced));
        let mut open = self.trials.loose().rev().map(|it| it.probe).peekable();
        if self.credit <= 0.0 || unmet.is_empty() && open.peek().is_none() {
            return false;
        }
        let probe = m.with_state(|m, state| {
            let counter = open.find(|&probe| m.has_counted(state, probe));
            counter.or_else(|| {
                let is_fit = |&probe: &_| {
                    m.probed_number(state, probe).is_some_and(|it| !numbers.is_pinned(probe, it))
                };
                unmet.drain(..).rfind(is_fit)
            })
        });
        drop(open);
        let Some(probe) = probe else { return false };
        tracing::trace!(at = m.image.symbols().name(m.state.pc), ?probe, "a loose trial starts");
        let mut state = m.fork();
        let (variable, value) = m.loosen(&mut state, probe);
        self.open_trial(
            run,
            state,
            Kind::Loose(Number { probe, variable, value, began: self.traced }),
            self.traced / LOOSE_SHARE,
        );
        true
    }

    /// What the running task asks in place of `stop`. A loose number is fixed before anything that is made
    /// of it, and before the path would tie it to another variable.
    pub(super) fn pin_loose(&mut self, m: &Machine, stop: Stop) -> Stop {
        let term = match stop {
            Stop::Choose(term, _) => term,
            Stop::Branch { cond, .. } | Stop::Decide(cond)
                if self.has_trial() && !m.loose.decides(&m.terms, cond) =>
            {
                cond
            }
            _ => return stop,
        };
        let Some(pin @ Stop::Choose(variable, _)) = m.pin_loose(term) else { return stop };
        let numbers = self.trials.loose().filter(|it| it.variable == variable);
        numbers.for_each(|number| self.table.numbers.pin(number));
        pin
    }

    /// Ends a task that has begun, if the real value of a loose number does not lead to it.
    pub(super) fn excuse(&mut self, exec: &mut Executor, path: &Path) -> bool {
        let terms = &exec.m.terms;
        let other = self.trials.loose().find(|it| !path.may_have(terms, it.variable, it.value));
        let Some(Number { variable, .. }) = other else { return false };
        let premises = Premises::against(terms, variable);
        self.finish(exec, Need { premises, ..Need::default() }, Some(path));
        true
    }
}
