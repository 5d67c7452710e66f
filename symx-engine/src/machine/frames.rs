//! The call stack, and calls and returns that no instruction makes.
//!
//! A frame lasts while its return address is at or above `rsp`. So unwinding and `longjmp` need no
//! model: the frames that they pass are found dead afterwards.

use super::observers::{FrameEnd, Observer, Observers};
use super::{Frame, Machine, Need, Stop, Value};
use crate::abi;
use crate::expr::Width;
use crate::ir::{Addr, Slot};

impl Machine {
    /// Notes the call that has just put its return address at `frame.slot`.
    #[inline(always)]
    pub(super) fn push_frame(&mut self, frame: Frame) {
        while let Some(dead) = self.state.frames.pop_if(|last| last.slot <= frame.slot) {
            Observers::on_frame_end(self, dead, FrameEnd::Unwound);
        }
        self.state.frames.push(frame);
        Observers::on_call(self, frame);
    }

    /// Ends the frames below `rsp`. One of them may have just returned to `target`.
    #[inline(always)]
    pub(super) fn pop_frames(&mut self, target: Option<Addr>) {
        let Value::Known(rsp) = self.get(Slot::RSP) else { return };
        // In the middle of a block, `ret` may have moved the stack pointer already.
        let lowest = if self.state.resume.is_some() { rsp.saturating_sub(8) } else { rsp };
        while let Some(frame) = self.state.frames.pop_if(|last| last.slot.0 < lowest) {
            let returned = Some(frame.returns_to) == target && rsp - frame.slot.0 == 8;
            let end = if returned { FrameEnd::Returned } else { FrameEnd::Unwound };
            Observers::on_frame_end(self, frame, end);
        }
    }

    /// Forgets the frames that unwinding or `longjmp` has left.
    #[inline]
    pub fn drop_dead_frames(&mut self) {
        self.pop_frames(None);
    }

    /// The current instruction, then the return addresses, innermost first.
    pub fn backtrace(&mut self) -> Vec<Addr> {
        self.drop_dead_frames();
        let here = match self.state.resume {
            Some(index) => self.code.block(self.state.pc).addr_of(index as usize),
            None => self.state.pc,
        };
        let calls = self.state.frames.iter().rev().map(|frame| frame.returns_to);
        std::iter::once(here).chain(calls).collect()
    }

    /// Calls `target` as a `call` instruction would.
    pub fn call(&mut self, target: Addr, returns_to: Addr) -> Result<(), Stop> {
        let slot = Addr(self.concrete(self.get(Slot::RSP), Need::Exact)?.wrapping_sub(8));
        self.store(slot, Width::W64, Value::Known(returns_to.0))?;
        self.set(Slot::RSP, Value::Known(slot.0));
        self.push_frame(Frame { returns_to, slot });
        self.jump(target);
        Ok(())
    }

    /// Returns from `frame` as a `ret` instruction would.
    pub fn return_from(&mut self, frame: Frame) {
        self.set(Slot::RSP, Value::Known(frame.slot.offset(8).0));
        self.jump(frame.returns_to);
        self.pop_frames(Some(frame.returns_to));
    }

    /// Returns `result` from the intercepted function that was just entered.
    pub fn finish_call(&mut self, result: Value) -> Result<(), Stop> {
        let slot = Addr(self.concrete(self.get(Slot::RSP), Need::Exact)?);
        let target = self.load(slot, Width::W64)?;
        let returns_to = Addr(self.concrete(target, Need::Exact)?);
        self.set(abi::RESULT, result);
        self.return_from(Frame { returns_to, slot });
        Ok(())
    }

    /// Runs the intercepted function's own code after all.
    pub fn decline_intercept(&mut self) {
        self.state.resume = Some(0);
    }

    /// Integer argument `index` (at most 5) of the function that was just entered.
    pub fn argument(&self, index: usize) -> Value {
        self.get(abi::ARGUMENTS[index])
    }

    /// Replaces the integer arguments from `first` on, for a jump to another function.
    pub fn set_arguments(&mut self, first: usize, values: &[Value]) {
        for (index, &value) in (first..).zip(values) {
            self.set(abi::ARGUMENTS[index], value);
        }
    }
}
