//! Finds blocks that are freed or resized with another `Layout` than they were allocated with.
//!
//! Rust's allocator runs as it is written. Its layout is noted at the call, and put with the pointer
//! at the return. A heap block keeps its own, so that it counts only where the block does.

use super::heap::{describe, fault_in};
use super::{FrameEnd, Observer};
use crate::abi;
use crate::expr::{BinOp, Term};
use crate::ir::Addr;
use crate::machine::heap::Layout;
use crate::machine::relevance::Event;
use crate::machine::trie::Trie;
use crate::machine::{Frame, Machine, Stop, Value};
use crate::outcome::FailureKind;

#[derive(Clone, Default)]
pub struct Layouts {
    /// The calls of the allocator that have not returned, by the places of their return addresses.
    pending: Vec<(Addr, Request)>,
    /// Those of the pointers that start no heap block, by address.
    pooled: Trie<Layout>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Request {
    layout: Layout,
    /// Whether it goes to std's own allocator, which gives it one block from `malloc`.
    is_direct: bool,
}

impl Layouts {
    /// The alignment that Rust has asked for, if `malloc` is being called for just that.
    pub fn asked_alignment(&self) -> Option<u64> {
        self.pending.last().filter(|it| it.1.is_direct).map(|it| it.1.layout.align)
    }
}

impl Observer for Layouts {
    fn agrees_with(&self, other: &Self) -> bool {
        let Self { pending, pooled } = self;
        let is_same = |key: u64| pooled.get(key) == other.pooled.get(key);
        *pending == other.pending && pooled.unshared(&other.pooled).into_iter().all(is_same)
    }

    fn merge(&mut self, _: &Self, _: Term) {}

    fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self { pending, pooled } = self;
        pending.iter().for_each(|it| it.1.layout.each_term(visit));
        pooled.each(&mut |_, layout| layout.each_term(visit));
    }

    #[inline(always)]
    fn watches_frames(&self) -> bool {
        !self.pending.is_empty()
    }

    #[inline(always)]
    fn on_frame_end(m: &mut Machine, frame: Frame, end: FrameEnd) {
        let pending = &mut m.state.memory.observers.layouts.pending;
        if let Some(index) = pending.iter().rposition(|it| it.0 == frame.slot) {
            let (_, request) = pending.remove(index);
            if let (FrameEnd::Returned, Value::Known(start @ 1..)) = (end, m.get(abi::RESULT)) {
                m.set_layout(Addr(start), Some(request.layout));
            }
        }
    }
}

impl Machine {
    fn set_layout(&mut self, start: Addr, layout: Option<Layout>) {
        let memory = &mut self.state.memory;
        if memory.heap.block(start).is_some_and(|block| block.start == start) {
            memory.heap.block_mut(start).into_iter().for_each(|block| block.layout = layout);
        } else if let Some(layout) = layout {
            memory.observers.layouts.pooled.insert(start.0, layout);
        } else {
            memory.observers.layouts.pooled.remove(start.0);
        }
    }

    /// Hears that Rust's allocator has just been entered, to make a block.
    pub fn expect_block(&mut self, size: Value, align: u64, is_direct: bool) {
        if let Some(call) = self.state.frames.last() {
            let request = Request { layout: Layout { size, align }, is_direct };
            self.state.memory.observers.layouts.pending.push((call.slot, request));
        }
    }

    /// Checks and forgets the layout of a block that Rust's allocator is about to `free` or resize.
    pub fn give_back(
        &mut self,
        function: &str,
        start: Addr,
        size: Value,
        align: u64,
    ) -> Result<(), Stop> {
        self.recorder.hear(Event::Checked(start));
        let memory = &self.state.memory;
        let block = memory.heap.block(start).filter(|block| block.start == start).cloned();
        let made = match &block {
            Some(block) => block.layout.filter(|_| block.live),
            None => memory.observers.layouts.pooled.get(start.0).copied(),
        };
        let Some(made) = made else { return Ok(()) };
        let differs = match made.align == align {
            true => self.compute(BinOp::Ne, made.size, size),
            false => Value::Known(1),
        };
        if !self.is_violated(differs)? {
            self.set_layout(start, None);
            return Ok(());
        }
        let [given, made] = [(size, align), (made.size, made.align)]
            .map(|(size, align)| format!("size {} and alignment {align}", self.example(size)));
        let message =
            |of: &str| format!("wrong layout: `{function}` is given {given} for {of} with {made}");
        Err(match block {
            Some(block) => {
                let of = format!("{} that was made", describe(self, &block));
                fault_in(self, &block, FailureKind::WrongLayout, message(&of))
            }
            None => Stop::fault(FailureKind::WrongLayout, message("a block that was made")),
        })
    }
}
