//! Translates hot blocks to native code, and chains them together.
//!
//! Translated code does what the interpreter would, step for step, on the same slots and pages. It
//! handles only plain numbers in cached pages. For anything else it calls the interpreter on that one
//! operation, and goes on afterwards. It always logs a record of each block, so traced runs use it too.

mod abi;
mod arena;
mod block;
mod encode;
mod forms;
mod operation;
#[cfg(test)]
mod tests;

pub use abi::Context;

use super::code::Entry;
use super::observers::Observer;
use super::{Frame, Machine, Replay, Stop, Value};
use crate::image::Image;
use crate::ir::{Addr, Slot};
use crate::tuning::machine::{JUMP_TARGETS, LOG_ROOM};
use abi::{FINISHED, Routines};
use arena::Arena;
use encode::{Encoder, Jump};
use rustc_hash::FxHashMap;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

/// Where a block's translation starts.
#[derive(Clone, Copy)]
pub struct Translated {
    /// Where other blocks jump to.
    chained: usize,
    /// Where Rust enters, having counted the block's steps itself.
    body: usize,
    /// Taken instead of entering the block, when the steps are spent.
    refusal: Jump,
}

/// A jump from one block to another.
struct Link {
    jump: Jump,
    to: Addr,
    drops_flags: bool,
}

/// An entry of the direct-mapped cache that returns and indirect jumps go through.
#[derive(Clone, Copy)]
#[repr(C)]
struct Target {
    start: Addr,
    chained: usize,
}

impl Target {
    fn index(start: Addr) -> usize {
        (start.0 ^ start.0 >> 4) as usize % JUMP_TARGETS
    }
}

pub struct Jit {
    arena: Arena,
    code: Encoder,
    routines: Routines,
    targets: Box<[Target]>,
    /// The links to each block that has no translation yet.
    waiting: FxHashMap<Addr, Vec<Link>>,
    /// The words of the longest record that a translated block has.
    longest_record: usize,
    /// Why the last operation that translated code had interpreted did not go through.
    failure: Option<std::thread::Result<Stop>>,
}

impl Jit {
    pub fn new() -> Option<Self> {
        let mut arena = Arena::new()?;
        let mut code = Encoder::default();
        code.begin(arena.end());
        let routines = Routines::emit(&mut code, interpret);
        arena.add(&code)?;
        let vacant = Target { start: Addr(0), chained: routines.finish };
        let targets = vec![vacant; JUMP_TARGETS].into();
        Some(Self {
            arena,
            code,
            routines,
            targets,
            waiting: FxHashMap::default(),
            longest_record: 0,
            failure: None,
        })
    }

    /// `entry` must stay where it is for as long as `self` lives.
    pub fn translate(&mut self, entry: &Entry, known: &FxHashMap<Addr, Rc<Entry>>, image: &Image) {
        self.code.begin(self.arena.end());
        let (translated, links) =
            block::translate(&mut self.code, entry, image, self.routines, self.targets.as_ptr());
        if self.arena.add(&self.code).is_none() {
            return;
        }
        entry.translated.set(Some(translated));
        self.longest_record = self.longest_record.max(entry.record.words);
        let incoming = self.waiting.remove(&entry.block.start).unwrap_or_default();
        for link in links.into_iter().chain(incoming) {
            match known.get(&link.to).and_then(|to| Some((to, to.translated.get()?))) {
                // The interpreter reports this.
                Some((to, _)) if link.drops_flags && to.block.reads_flags => {}
                Some((_, translated)) => self.arena.aim(link.jump, translated.chained),
                None => self.waiting.entry(link.to).or_default().push(link),
            }
        }
    }

    /// Makes whatever is chained to this block leave translated code instead.
    pub fn retire(&mut self, translated: Translated) {
        self.arena.make_unconditional(translated.refusal);
    }
}

/// Where translated code stopped.
pub enum Left {
    /// At the end of the block. The state's `pc` is the next one.
    After,
    /// At this operation of the block, which the interpreter is to go on with.
    Within(usize),
    Stopped(Stop),
}

impl Machine {
    /// Whether what translated code takes for granted holds.
    #[inline]
    pub(super) fn suits_translated_code(&self) -> bool {
        matches!(self.cpu.get(Slot::RSP), Value::Known(_))
            && self.state.answers.is_empty()
            && !self.state.frames.is_empty()
    }

    /// Runs `entry`, whose visit and steps are counted already, and the blocks that it is chained to,
    /// no further than [`Self::run`] would. Leaves the last block that was entered in `entry`.
    #[inline]
    pub(super) fn run_translated(
        &mut self,
        entry: &mut Rc<Entry>,
        translated: Translated,
        until: u64,
        watch: usize,
    ) -> Left {
        let Some(jit) = self.code.jit() else { return Left::Within(0) };
        if !entry.block.reads_flags {
            let start = entry.block.start;
            jit.targets[Target::index(start)] = Target { start, chained: translated.chained };
        }
        let enter = jit.routines.enter;
        let log = self.recorder.lend_log(LOG_ROOM + jit.longest_record);
        let log_full = log.end.wrapping_sub(jit.longest_record);
        let frames = &mut self.state.frames;
        let allowed = if frames.len() > watch { until.saturating_sub(self.steps) } else { 0 };
        let allowed = allowed.min(i64::MAX as u64) as i64;
        let first = frames.as_mut_ptr();
        // With no room for a frame, and every depth watched, each call and return is interpreted.
        let recalls = self.checks.replay == Replay::Recalling;
        let (room, watched) = if recalls || self.state.memory.observers.watches_frames() {
            (frames.len(), frames.len())
        } else {
            (frames.capacity(), watch.min(frames.len()))
        };
        self.cpu.context = Context {
            entry: Rc::as_ptr(entry),
            steps: -allowed,
            frames: first.wrapping_add(frames.len()),
            frames_end: first.wrapping_add(room),
            frames_watched: first.wrapping_add(watched),
            log: log.start,
            log_full,
            next: Addr(0),
            machine: self,
        };
        // SAFETY: `enter` is what `Routines::emit` made. The code touches only the `Cpu`, the pages in
        // its cache, and the room for records and frames, which it fills from the start. The block that it ends in
        // is one that `Code` keeps in an `Rc`.
        let result = unsafe {
            let enter = std::mem::transmute::<usize, abi::Enter>(enter);
            let result = enter(&raw mut *self.cpu, translated.body);
            self.set_frames_end(self.cpu.context.frames);
            Rc::increment_strong_count(self.cpu.context.entry);
            *entry = Rc::from_raw(self.cpu.context.entry);
            result
        };
        self.steps += (allowed + self.cpu.context.steps) as u64;
        self.recorder.take_log_back(self.cpu.context.log, (result != FINISHED).then_some(result));
        if result == FINISHED {
            self.state.pc = self.cpu.context.next;
            return Left::After;
        }
        self.state.pc = entry.block.start;
        match self.code.jit().and_then(|jit| jit.failure.take()) {
            None => Left::Within(result as usize),
            Some(Ok(stop)) => {
                self.state.resume = Some(result);
                Left::Stopped(stop)
            }
            Some(Err(payload)) => panic::resume_unwind(payload),
        }
    }

    /// # Safety
    /// `end` must lie within the room for frames, and all before it must have been written.
    #[inline]
    unsafe fn set_frames_end(&mut self, end: *mut Frame) {
        let frames = &mut self.state.frames;
        // SAFETY: the caller has made sure of it.
        unsafe { frames.set_len(end.offset_from_unsigned(frames.as_ptr())) };
    }
}

/// An [`abi::Helper`].
unsafe extern "sysv64" fn interpret(
    machine: *mut Machine,
    index: u32,
    entry: *const Entry,
    frames: *mut Frame,
) -> u32 {
    // SAFETY: these come from `run_translated`, which waits for the translated code to return.
    let (machine, entry) = unsafe {
        (*machine).set_frames_end(frames);
        (&mut *machine, &*entry)
    };
    let block = &*entry.block;
    machine.state.pc = block.start;
    // A panic cannot unwind through translated code.
    let step = || {
        if machine.recorder.is_on {
            machine.recorder.note_logged(machine.cpu.context.log);
            machine.step_traced(entry, index as usize)
        } else {
            machine.step(&block.ops[index as usize], block, entry.foreign)
        }
    };
    let failure = match panic::catch_unwind(AssertUnwindSafe(step)) {
        Ok(Ok(())) if matches!(machine.cpu.get(Slot::RSP), Value::Known(_)) => return FINISHED,
        Ok(Ok(())) => return index + 1,
        Ok(Err(stop)) => Ok(stop),
        Err(payload) => Err(payload),
    };
    if let Some(jit) = machine.code.jit() {
        jit.failure = Some(failure);
    }
    index
}
