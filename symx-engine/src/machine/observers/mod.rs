//! The one way to observe what the guest does: its memory accesses, frames and allocations.
//!
//! To add a check, implement [`Observer`] and add a line to the list at the end of this file. The
//! list is expanded at compile time, so a hook that no observer implements costs nothing.
//!
//! # Data
//! The type that implements [`Observer`] is the observer's data for one state, and is found at
//! `m.state.memory.observers`. Each fork clones it, so anything large belongs in a `Trie` or an `Rc`.
//! Two states merge only if [`Observer::agrees_with`] says so. What all states share goes in [`Shared`].
//!
//! # Which accesses arrive
//! Loads, stores and scans of strings, interpreted or translated, take a fast path that tests only
//! the bytes' shadow. They leave it for a *guarded* byte, and an observer says which those are in
//! [`Observer::guard`]. Copies, fills, system calls' buffers and accesses at symbolic addresses always
//! arrive, once for the whole range. An observer must thus expect more than it asked for. It cannot
//! guard the snapshot's read-only memory, whose contents translated code takes for constants.
//!
//! # Which frames arrive
//! Translated code keeps the call stack by itself, unless some observer [`Observer::watches_frames`].
//! Then it leaves each call and return to the interpreter.
//!
//! # Asking
//! A hook that returns a [`Stop`] may fail the path or ask a question. The operation then starts
//! again, so hearing of one access twice must do no harm.

mod heap;
mod keyed;
mod layouts;
mod stacks;
#[cfg(test)]
mod tests;

pub use heap::{describe as describe_block, fault_in as fault_in_block};
pub use keyed::{Hashed, Hashing};

use super::heap::Block;
use super::memory::Access;
use super::page::{GUARDED, PAGE, Page};
use super::{Frame, Machine, Stop, Value};
use crate::expr::{BinOp, Term, Width};
use crate::ir::Addr;
use std::ops::Range;

/// How a frame ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameEnd {
    Returned,
    /// A panic or `longjmp` went past it. This is noticed by the next call, return or fork.
    Unwound,
}

/// An object that a symbolic address must not leave.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub start: u64,
    pub size: Value,
    /// The greatest value of `size`.
    pub most: u64,
}

/// A check, and its data for one state.
#[expect(unused_variables, reason = "the hooks do nothing by default")]
pub trait Observer: Clone + Default {
    /// Whether pruning compares its data by itself, up to the names of variables.
    const IS_RENAMED: bool = false;

    /// Whether one value can stand for both states. Two that agree must guard the same bytes.
    fn agrees_with(&self, other: &Self) -> bool;

    /// Makes it stand for `other` too, where the one-bit `is_own` is false. The two agree.
    fn merge(&mut self, other: &Self, is_own: Term);

    /// Visits every term that it holds, so that none is collected.
    fn each_term(&self, visit: &mut dyn FnMut(Term));

    /// Names the addresses whose accesses must arrive. Only those in the page at `page` count, and
    /// `block` is the heap block there. Call [`Machine::update_guards`] when the answer changes.
    fn guard(&self, page: Addr, block: Option<&Block>, guard: &mut impl FnMut(Range<u64>)) {}

    /// Whether loads of heap bytes that were never written must arrive too.
    fn watches_uninit(&self) -> bool {
        false
    }

    /// Whether every call and return must arrive.
    fn watches_frames(&self) -> bool {
        false
    }

    /// Whether such an access would be allowed. It may never happen, so nothing is to be recorded.
    fn check_access(m: &mut Machine, addr: Addr, len: u64, access: Access) -> Result<(), Stop> {
        Ok(())
    }

    /// An allowed access is about to happen. For a whole block of symbolic size, `len` is its greatest.
    fn on_access(m: &mut Machine, addr: Addr, len: u64, access: Access) -> Result<(), Stop> {
        Ok(())
    }

    /// The object at `addr`. Where a symbolic address can leave it, the path forks, and an address
    /// outside comes to [`Self::check_access`].
    fn bounds(m: &Machine, addr: Addr) -> Option<Bounds> {
        None
    }

    /// An access at the symbolic `addr` is about to touch some of the bytes in `reach`. To hear of
    /// each address by itself, answer with [`Stop::Choose`].
    fn on_indexed_access(
        m: &mut Machine,
        addr: Term,
        reach: Range<u64>,
        access: Access,
    ) -> Result<(), Stop> {
        Ok(())
    }

    /// `frame` has become the innermost.
    fn on_call(m: &mut Machine, frame: Frame) {}

    /// `frame` has been taken off the call stack.
    fn on_frame_end(m: &mut Machine, frame: Frame, end: FrameEnd) {}

    /// A heap block has been made at `start`.
    fn on_allocate(m: &mut Machine, start: Addr) {}

    /// Whether `start`, which may be any address, could be freed.
    fn check_free(m: &mut Machine, start: Addr) -> Result<(), Stop> {
        Ok(())
    }

    /// The block at `start` has been freed. It may date from before the test.
    fn on_free(m: &mut Machine, start: Addr) {}

    /// The heap has dropped its record of the block that was freed at `start` long ago.
    fn on_forget(m: &mut Machine, start: Addr) {}

    /// An operation has a symbolic operand. A value that is given back is taken for its result.
    fn on_symbolic_operation(
        m: &mut Machine,
        op: BinOp,
        width: Width,
        operands: [Value; 2],
    ) -> Result<Option<Value>, Stop> {
        Ok(None)
    }
}

/// The observers' data that belongs to no one state.
#[derive(Default)]
pub struct Shared {
    keys: keyed::HashKeys,
}

impl Shared {
    pub fn terms(&self) -> impl Iterator<Item = Term> {
        let Self { keys } = self;
        keys.marker().into_iter()
    }
}

impl Observers {
    /// See [`layouts::Layouts::asked_alignment`].
    pub fn asked_alignment(&self) -> Option<u64> {
        self.layouts.asked_alignment()
    }

    pub fn hashed(&self) -> &Hashed {
        &self.hashed
    }

    /// Gives `guarded` the offsets of each run of guarded bytes in the page at `start`.
    #[inline]
    fn each_guard(
        &self,
        start: Addr,
        block: Option<&Block>,
        mut guarded: impl FnMut(Range<usize>),
    ) {
        let offset = |addr: u64| addr.saturating_sub(start.0).min(PAGE as u64) as usize;
        self.guard(start, block, &mut |range| {
            let offsets = offset(range.start)..offset(range.end);
            if !offsets.is_empty() {
                guarded(offsets);
            }
        });
    }

    #[inline]
    pub fn guards_any(&self, start: Addr, block: Option<&Block>) -> bool {
        let mut any = false;
        self.each_guard(start, block, |_| any = true);
        any
    }

    /// Marks the guarded bytes of the page that lies at `start`.
    #[inline]
    pub fn mark_guards(&self, start: Addr, block: Option<&Block>, page: &mut Page) {
        self.each_guard(start, block, |offsets| {
            page.shadow[offsets].iter_mut().for_each(|shadow| *shadow |= GUARDED);
        });
    }
}

impl Machine {
    /// Asks the observers again which bytes they guard, in the pages that `range` touches.
    fn update_guards(&mut self, range: Range<u64>) {
        // The cache may hold pages of the snapshot, which have no guards.
        self.cpu.tlb.forget_all();
        let numbers = range.start / PAGE as u64..range.end.div_ceil(PAGE as u64);
        for number in self.written_pages(numbers) {
            let (memory, start) = (&mut self.state.memory, Addr(number * PAGE as u64));
            if let Some(page) = memory.pages.get_mut(number) {
                page.shadow.iter_mut().for_each(|shadow| *shadow &= !GUARDED);
                memory.observers.mark_guards(start, memory.heap.block(start), page);
            }
        }
    }
}

/// Defines [`Observers`], which passes each event on to all of its fields in order.
macro_rules! observers {
    ($($(#[$when:meta])? $name:ident: $type:ty,)*) => {
        /// Every observer's data for one state.
        #[derive(Clone, Default)]
        pub struct Observers {
            $($(#[$when])? $name: $type,)*
        }

        /// Pruning renames the words that have been hashed, so it looks at those by itself.
        impl Observers {
            pub fn agrees_but_for_hashed(&self, other: &Self) -> bool {
                $($(#[$when])? if !<$type>::IS_RENAMED && !self.$name.agrees_with(&other.$name) {
                    return false;
                })*
                true
            }

            pub fn each_unhashed_term(&self, visit: &mut dyn FnMut(Term)) {
                $($(#[$when])? if !<$type>::IS_RENAMED { self.$name.each_term(visit); })*
            }
        }

        impl Observer for Observers {
            fn agrees_with(&self, other: &Self) -> bool {
                $($(#[$when])? if !self.$name.agrees_with(&other.$name) { return false; })*
                true
            }

            fn merge(&mut self, other: &Self, is_own: Term) {
                $($(#[$when])? self.$name.merge(&other.$name, is_own);)*
            }

            fn each_term(&self, visit: &mut dyn FnMut(Term)) {
                $($(#[$when])? self.$name.each_term(visit);)*
            }

            #[inline]
            fn guard(&self, page: Addr, block: Option<&Block>, guard: &mut impl FnMut(Range<u64>)) {
                $($(#[$when])? self.$name.guard(page, block, guard);)*
            }

            #[inline(always)]
            fn watches_uninit(&self) -> bool {
                $($(#[$when])? if self.$name.watches_uninit() { return true; })*
                false
            }

            #[inline(always)]
            fn watches_frames(&self) -> bool {
                $($(#[$when])? if self.$name.watches_frames() { return true; })*
                false
            }

            #[inline]
            fn check_access(m: &mut Machine, addr: Addr, len: u64, access: Access) -> Result<(), Stop> {
                $($(#[$when])? <$type>::check_access(m, addr, len, access)?;)*
                Ok(())
            }

            #[inline(always)]
            fn on_access(m: &mut Machine, addr: Addr, len: u64, access: Access) -> Result<(), Stop> {
                $($(#[$when])? <$type>::on_access(m, addr, len, access)?;)*
                Ok(())
            }

            fn bounds(m: &Machine, addr: Addr) -> Option<Bounds> {
                $($(#[$when])? if let found @ Some(_) = <$type>::bounds(m, addr) { return found; })*
                None
            }

            #[inline]
            fn on_indexed_access(
                m: &mut Machine,
                addr: Term,
                reach: Range<u64>,
                access: Access,
            ) -> Result<(), Stop> {
                $($(#[$when])? <$type>::on_indexed_access(m, addr, reach.clone(), access)?;)*
                Ok(())
            }

            #[inline(always)]
            fn on_call(m: &mut Machine, frame: Frame) {
                $($(#[$when])? <$type>::on_call(m, frame);)*
            }

            #[inline(always)]
            fn on_frame_end(m: &mut Machine, frame: Frame, end: FrameEnd) {
                $($(#[$when])? <$type>::on_frame_end(m, frame, end);)*
            }

            #[inline]
            fn on_allocate(m: &mut Machine, start: Addr) {
                $($(#[$when])? <$type>::on_allocate(m, start);)*
            }

            #[inline]
            fn check_free(m: &mut Machine, start: Addr) -> Result<(), Stop> {
                $($(#[$when])? <$type>::check_free(m, start)?;)*
                Ok(())
            }

            #[inline]
            fn on_free(m: &mut Machine, start: Addr) {
                $($(#[$when])? <$type>::on_free(m, start);)*
            }

            #[inline]
            fn on_forget(m: &mut Machine, start: Addr) {
                $($(#[$when])? <$type>::on_forget(m, start);)*
            }

            #[inline]
            fn on_symbolic_operation(
                m: &mut Machine,
                op: BinOp,
                width: Width,
                operands: [Value; 2],
            ) -> Result<Option<Value>, Stop> {
                $($(#[$when])?
                if let result @ Some(_) = <$type>::on_symbolic_operation(m, op, width, operands)? {
                    return Ok(result);
                })*
                Ok(None)
            }
        }
    };
}

observers! {
    heap: heap::HeapChecks,
    hashed: keyed::Hashed,
    layouts: layouts::Layouts,
    stacks: stacks::Stacks,
    #[cfg(test)]
    recorder: tests::Recorder,
}
