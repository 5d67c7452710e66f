//! Decides whether two states at one point become one, and makes it so.

use super::Merger;
use super::queue::{Condition, Member};
use super::sites::{self, Sites};
use crate::analysis::{Function, Use};
use crate::exec::{Executor, Task};
use crate::ir::{Addr, Slot};
use crate::machine::{Difference, Machine, Place, State, Value};
use crate::tuning::merge::{MOST_DIFFERENCES, STACK_REACH};
use std::rc::Rc;

/// The call whose frame a place is in.
#[derive(Clone)]
pub struct Owner {
    pub function: Rc<Function>,
    /// Where it goes on, and its stack pointer there.
    pub pc: Addr,
    pub rsp: u64,
    /// Whether it is waiting for a call to return to `pc`.
    pub is_calling: bool,
    /// How many calls lead to it.
    depth: usize,
}

impl Owner {
    fn of(sites: &mut Sites, m: &mut Machine, state: &State, place: Place) -> Option<Self> {
        let Value::Known(rsp) = state.registers.get(Slot::RSP) else { return None };
        let depth = match place {
            Place::Register(_) => state.frames.len(),
            Place::Memory(addr, _) if addr.0.abs_diff(rsp) > STACK_REACH => return None,
            Place::Memory(addr, _) => state.frames.partition_point(|frame| frame.slot >= addr),
        };
        let call = state.frames.get(depth);
        let (inside, pc, rsp) = match call {
            Some(call) => (sites::call_site(call.returns_to), call.returns_to, call.slot.0 + 8),
            None => (state.pc, state.pc, rsp),
        };
        Some(Self {
            function: sites.function(m, inside)?,
            pc,
            rsp,
            is_calling: call.is_some(),
            depth,
        })
    }

    fn use_of(&self, place: Place) -> Use {
        let live = if self.is_calling {
            self.function.live_during_call(self.pc)
        } else {
            self.function.live(self.pc)
        };
        match place {
            Place::Register(slot) => live.register(slot),
            Place::Memory(addr, len) => live.memory(self.rsp, addr, len.into()),
        }
    }
}

/// A live place where two states hold different numbers, which merging would turn into a term.
#[cfg_attr(not(feature = "qce"), expect(dead_code))]
pub struct Loss {
    pub place: Place,
    pub distance: u64,
    pub owner: Option<Owner>,
    /// Tells apart the calls that keep their frames at the same addresses at different times.
    pub scope: u64,
}

/// How two states differ.
struct Comparison {
    /// In the places that may still be read.
    differences: Vec<Difference>,
    /// In the others.
    dead: Vec<Place>,
    losses: Vec<Loss>,
}

fn is_at_rest(task: &Task) -> bool {
    let Task { state, info } = task;
    state.resume.is_none()
        && state.answers.is_empty()
        && info.fixed.is_empty()
        && info.pending.is_none()
}

impl Merger {
    /// Makes `into` stand for both states, if they can be merged and it seems to be worth it.
    pub(super) fn try_merge<C: Condition>(
        &mut self,
        exec: &mut Executor,
        into: &mut Member<C>,
        other: &mut Member<C>,
    ) -> bool {
        let (a, b) = (&*into.task, &*other.task);
        let comparable = a.state.pc == b.state.pc
            && is_at_rest(a)
            && is_at_rest(b)
            && a.info.local.can_merge(&b.info.local);
        let Some(Comparison { differences, dead, losses }) =
            comparable.then(|| self.differences(&mut exec.m, [&a.state, &b.state])).flatten()
        else {
            return false;
        };
        let context = sites::context(&a.state);
        if self.estimator.objects(context, &differences, &losses) {
            tracing::trace!(pc = ?a.state.pc, "a hot place keeps two states apart");
            return false;
        }
        tracing::trace!(pc = ?a.state.pc, places = differences.len(), "merging two states");
        let guard = C::unite(exec, into, other);
        exec.m.join(&mut into.task.state, &other.task.state, guard, &differences, &dead);
        into.task.info.merged_paths += 1.0 + other.task.info.merged_paths;
        self.estimator.note_merge(&exec.m.terms, guard, context, &losses);
        true
    }

    fn differences(&mut self, m: &mut Machine, states: [&State; 2]) -> Option<Comparison> {
        let limit = if self.selective { MOST_DIFFERENCES } else { usize::MAX };
        let mut differences = m.differences(states, limit)?;
        let (mut dead, mut losses) = (Vec::new(), Vec::new());
        differences.retain(|&Difference { place, values, .. }| {
            let owner = Owner::of(&mut self.sites, m, states[0], place);
            let usage = owner.as_ref().map_or(Use::Live, |owner| owner.use_of(place));
            if let (Use::Live, [Value::Known(a), Value::Known(b)]) = (usage, values) {
                let calls = &states[0].frames[..owner.as_ref().map_or(0, |owner| owner.depth)];
                let scope = sites::scope(calls);
                losses.push(Loss { place, distance: a.abs_diff(b), owner, scope });
            }
            if usage == Use::Dead {
                dead.push(place);
            }
            usage != Use::Dead
        });
        Some(Comparison { differences, dead, losses })
    }
}
