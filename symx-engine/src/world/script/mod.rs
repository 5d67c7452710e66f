//! The script that an interpreter under test is running: where each path is in it, and its hints.

mod graph;
mod hints;

pub use graph::{Graph, Instruction};
pub use hints::Hinted;
pub(super) use hints::allocation_size;

use super::{Call, Registry};
use crate::guest::table;
use crate::ir::Addr;
use crate::machine::Stop;
use hints::Hints;
use std::rc::Rc;

/// What one path has told about its script. Paths for which it differs never merge.
#[derive(Clone, Default)]
pub struct Script {
    /// The latest instruction that `log_hlpc` reported.
    pub location: Option<Rc<Instruction>>,
    /// A hash of all locations so far, which names a node of the script's execution tree.
    pub trace: u64,
    /// Whether the test's `setup!`s have run.
    pub is_set_up: bool,
    hints: Rc<Hints>,
    /// Whether the next call of a replaced function reaches the function itself.
    wants_original: bool,
}

impl PartialEq for Script {
    fn eq(&self, other: &Self) -> bool {
        (self.trace, self.wants_original) == (other.trace, other.wants_original)
            && self.hints == other.hints
    }
}

impl Script {
    fn advance(&mut self, next: Rc<Instruction>) {
        self.trace = (self.trace.rotate_left(23) ^ next.pc)
            .wrapping_add(1)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        self.location = Some(next);
    }

    /// Makes the function at `start` return zero on this path. It must be [`Hinted::watch`]ed.
    pub fn neutralize(&mut self, start: Addr) {
        Rc::make_mut(&mut self.hints).neutralize(start);
    }
}

pub fn register(registry: &mut Registry, follows_hints: bool) -> Hinted {
    registry.function(table().hooks.hlpc, log);
    registry.function(table().hooks.hint, hints::take);
    Hinted::new(registry.unplaced(hints::divert), follows_hints)
}

fn log(call: &mut Call) -> Result<(), Stop> {
    // The opcode only guides the search, so one of its values will do.
    let (pc, opcode) = (call.number(0)?, call.m.example(call.m.argument(1)));
    call.finish(0)?;
    let script = &mut call.local.script;
    let next = call.world.script.step(script.location.as_deref(), pc, opcode as u32);
    script.advance(next);
    Ok(())
}
