//! Runs a test's `setup!`s once, so that every search starts after them.

use super::engine::Engine;
use crate::machine::Stop;

const QUANTUM_STEPS: u64 = 1 << 22;

impl Engine<'_> {
    /// Moves the root past the set-up. If that forks, fails or draws an input, the root stays where
    /// it is, and the search meets the same thing in the ordinary way.
    pub fn set_up(&mut self) {
        let mut info = self.enter(self.root.clone());
        while !info.local.script.is_set_up {
            let until = self.budget.pause_at(self.m.steps, QUANTUM_STEPS);
            if !matches!(self.run_machine(&mut info, until, 0), Stop::Paused) || self.must_stop() {
                return;
            }
        }
        if info.local.inputs.tape(&self.m.terms, self.m.state.path.model()).is_empty() {
            self.root = *self.leave(info);
            self.coverage.end_set_up();
        }
    }
}
