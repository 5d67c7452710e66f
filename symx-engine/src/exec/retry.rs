//! Checks that a model asks before it acts.
//!
//! A model that stops with a question runs again from its start, once in each copy of the state. So
//! whatever it changed before asking would happen twice. It may only have written to memory, as
//! writing the same results again does no harm. `SYMX_CHECK_SOLVER` turns this check on.

use crate::machine::{Machine, State, Stop};
use crate::world::Local;

/// A path as a model finds it.
pub struct Before {
    state: State,
    local: Local,
}

impl Before {
    pub fn take(m: &mut Machine, local: &Local) -> Self {
        Self { state: m.fork(), local: local.clone() }
    }

    /// Panics if the model that gave `stop` has asked a question after changing something.
    pub fn check(self, m: &mut Machine, local: &Local, stop: &Stop) {
        if !matches!(stop, Stop::Decide(_) | Stop::Choose(..) | Stop::Merged(_)) {
            return;
        }
        let changed = match self.state.first_change(&m.fork()) {
            None if !self.local.can_merge(local) => Some("the system"),
            changed => changed,
        };
        if let Some(what) = changed {
            let name = m.image.symbols().name(self.state.pc).unwrap_or_default();
            panic!("the model at {:?} {name} changed {what} before it asked", self.state.pc);
        }
    }
}
