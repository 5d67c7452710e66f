//! Finds accesses to the stack and the thread-local values of a thread that has ended.
//!
//! glibc keeps that memory for the next thread, and prepares it before it starts one. So only the
//! test binary's own code is refused.

use super::{FrameEnd, Observer};
use crate::expr::Term;
use crate::image::Object;
use crate::ir::{Addr, Slot};
use crate::machine::heap::Block;
use crate::machine::memory::Access;
use crate::machine::{Frame, Machine, Stop};
use crate::outcome::FailureKind;
use std::ops::Range;

#[derive(Clone, Default)]
pub struct Stacks {
    ended: Vec<Range<u64>>,
}

impl Observer for Stacks {
    fn agrees_with(&self, other: &Self) -> bool {
        let Self { ended } = self;
        *ended == other.ended
    }

    fn merge(&mut self, _: &Self, _: Term) {}

    fn each_term(&self, _: &mut dyn FnMut(Term)) {}

    #[inline]
    fn guard(&self, _: Addr, _: Option<&Block>, guard: &mut impl FnMut(Range<u64>)) {
        self.ended.iter().cloned().for_each(guard);
    }

    #[inline]
    fn check_access(m: &mut Machine, addr: Addr, len: u64, access: Access) -> Result<(), Stop> {
        if !m.state.memory.observers.stacks.ended.iter().any(|it| it.contains(&addr.0))
            || m.image.region(m.acting_at()).is_none_or(|it| it.object != Object::Main)
        {
            return Ok(());
        }
        let place = "in the stack or a thread-local value of a thread that has ended";
        let message = format!("dangling pointer: {} {place}", access.describe(len));
        Err(Stop::fault(FailureKind::Dangling, message))
    }

    #[inline(always)]
    fn on_frame_end(m: &mut Machine, frame: Frame, end: FrameEnd) {
        if end == FrameEnd::Returned {
            m.note_return(frame);
        }
    }
}

impl Machine {
    /// Hears that the running thread is ending. What lies from its thread pointer on is glibc's.
    pub fn end_thread(&mut self) {
        let [rsp, thread] = [Slot::RSP, Slot::FS_BASE].map(|it| self.example(self.get(it)));
        if let Some(stack) =
            self.guarded_stack(rsp).filter(|it| self.checks_all() && it.contains(&thread))
        {
            self.state.memory.observers.stacks.ended.push(stack.start..thread);
            self.update_guards(stack);
        }
    }

    /// Hears that the memory in `range` is put to a new use.
    pub(in crate::machine) fn reuse_stacks(&mut self, range: Range<u64>) {
        let meets = |it: &Range<u64>| it.start < range.end && range.start < it.end;
        while let Some(index) = self.state.memory.observers.stacks.ended.iter().position(meets) {
            let stack = self.state.memory.observers.stacks.ended.remove(index);
            self.update_guards(stack);
        }
    }
}
