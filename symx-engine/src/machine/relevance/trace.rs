//! Records the operations that a state runs, and what models read and write meanwhile.
//!
//! Every read must be recorded, or a state could be taken for another that differs there. A write that
//! is left out only makes more bytes relevant.

use crate::expr::Width;
use crate::ir::{Addr, Op, Slot};
use crate::machine::code::Entry;
use crate::machine::observers::Hashing;
use crate::machine::{Machine, Touch};
use std::cell::Cell;
use std::ops::Range;

/// A place in the log, and an operation of the block whose record is next to it.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Point {
    pub word: u32,
    pub op: u32,
}

impl Point {
    /// The operation that comes after a block's exit.
    pub const END: u32 = u32::MAX;
}

pub enum Event {
    /// The blocks whose records lie between the two points, but for what comes before the operation of
    /// the first, and from that of the second on.
    Ran(Point, Point),
    /// Something other than an operation has used registers, a bit for each.
    Registers {
        read: [u64; 2],
        written: [u64; 2],
    },
    /// The same for the low bytes of one register.
    Used(Slot, Width),
    Set(Slot, Width),
    Read(Addr, u64),
    /// Only that these bytes were written has mattered.
    Glanced(Addr, u64),
    Wrote(Addr, u64),
    Copied {
        to: Addr,
        from: Addr,
        len: u64,
    },
    /// The size of the heap block here has mattered, and that it is live.
    Checked(Addr),
    Allocated(Addr, u64),
    /// This operation, which runs next, gives a word to a keyed hasher.
    Hashes(Hashing, Op),
}

#[derive(Default)]
pub struct Trace {
    pub(super) events: Vec<Event>,
    pub(super) log: Vec<u64>,
}

#[derive(Default)]
pub struct Recorder {
    pub(in crate::machine) is_on: bool,
    /// Whether the machine's functions record what they do. They do not for a plain operation.
    pub(super) listens: bool,
    /// Whether the run has depended on something that no event describes.
    is_spoilt: bool,
    read: Cell<u128>,
    written: u128,
    /// That of the running operation.
    pub(super) hashing: Hashing,
    /// Its log has room to spare.
    trace: Trace,
    /// How many words of the log are in use.
    logged: usize,
    /// Where the operations start that are in no event yet.
    from: Point,
}

impl Recorder {
    #[inline]
    pub(in crate::machine) fn hear(&mut self, event: Event) {
        if self.listens {
            self.trace.events.push(event);
        }
    }

    /// The same for an event about a register, which has to keep its place among the others.
    pub(in crate::machine) fn hear_in_order(&mut self, event: Event) {
        self.flush_registers();
        self.hear(event);
    }

    #[inline]
    pub(in crate::machine) fn hear_get(&self, slot: Slot) {
        if self.listens {
            self.read.update(|read| read | 1u128.unbounded_shl(slot.0.into()));
        }
    }

    #[inline]
    pub(in crate::machine) fn hear_set(&mut self, slot: Slot) {
        if self.listens {
            self.written |= 1u128.unbounded_shl(slot.0.into());
        }
    }

    pub(in crate::machine) fn hear_hashing(&mut self, hashing: Hashing) {
        self.hashing = hashing.max(self.hashing);
    }

    /// A place among the events.
    pub(super) fn mark(&self) -> usize {
        self.trace.events.len()
    }

    /// Forgets the reads since `mark` that lie within the run.
    pub(super) fn retract_reads(&mut self, mark: usize, start: Addr, len: u64) {
        let is_within = |it: &mut Event| matches!(*it, Event::Read(at, count) if start <= at && at.0 + count <= start.0 + len);
        self.trace.events.extract_if(mark.., is_within).for_each(drop);
    }

    /// Says that the trace will not tell all that the run has depended on.
    pub(in crate::machine) fn spoil(&mut self) {
        self.is_spoilt = true;
    }

    fn flush_registers(&mut self) {
        let halves = |bits: u128| [bits as u64, (bits >> 64) as u64];
        if self.read.get() | self.written != 0 {
            let [read, written] = [self.read.take(), std::mem::take(&mut self.written)].map(halves);
            self.trace.events.push(Event::Registers { read, written });
        }
    }

    /// Says that blocks are about to run, from this operation on.
    #[inline(always)]
    fn open(&mut self, op: usize) {
        self.flush_registers();
        self.listens = false;
        self.from = Point { word: self.logged as u32, op: op as u32 };
    }

    #[inline(always)]
    fn make_room(&mut self, room: usize) {
        if self.trace.log.len() < self.logged + room {
            self.trace.log.resize(2 * (self.logged + room), 0);
        }
    }

    /// The same for one block, whose record of so many words is then the last.
    #[inline(always)]
    pub(super) fn open_record(&mut self, op: usize, words: usize) {
        self.open(op);
        self.make_room(words);
        self.logged += words;
    }

    /// Says that they have stopped at this operation of the last.
    #[inline(always)]
    pub(super) fn close(&mut self, op: u32) {
        let to = Point { word: self.logged as u32, op };
        match self.trace.events.last_mut() {
            Some(Event::Ran(_, end))
                if self.from.op == 0 && *end == (Point { op: Point::END, ..self.from }) =>
            {
                *end = to;
            }
            _ => self.trace.events.push(Event::Ran(self.from, to)),
        }
        self.listens = true;
    }

    /// Where translated code is to log its records: at least `room` words. It does so with no trace too.
    #[inline]
    pub(in crate::machine) fn lend_log(&mut self, room: usize) -> Range<*mut u64> {
        if self.is_on {
            self.open(0);
        }
        self.make_room(room);
        self.trace.log[self.logged..].as_mut_ptr_range()
    }

    /// Hears how far it has got in that room.
    #[inline]
    pub(in crate::machine) fn note_logged(&mut self, end: *mut u64) {
        self.logged = (end.addr() - self.trace.log.as_ptr().addr()) / size_of::<u64>();
    }

    /// Hears that it has stopped there, at an operation of its last block or after that.
    #[inline]
    pub(in crate::machine) fn take_log_back(&mut self, end: *mut u64, op: Option<u32>) {
        if self.is_on {
            self.note_logged(end);
            self.close(op.unwrap_or(Point::END));
        }
    }

    /// One of the last record, counted from its end.
    #[inline(always)]
    pub(super) fn word(&mut self, at: usize) -> &mut u64 {
        // Translated code has a pointer into the log, which a slice of all of it would invalidate.
        assert!((1..=self.logged).contains(&at) && self.logged <= self.trace.log.len());
        // SAFETY: the word is within the log.
        unsafe { &mut *self.trace.log.as_mut_ptr().add(self.logged - at) }
    }

    /// Puts what has been heard since `mark` before this operation of the last record's block.
    pub(super) fn put_before(&mut self, entry: &Entry, index: usize, mark: usize) {
        // What it writes is for the operation itself to say.
        (self.listens, self.written) = (false, 0);
        self.flush_registers();
        let events = &mut self.trace.events;
        match std::mem::take(&mut self.hashing) {
            Hashing::Nothing => {}
            hashing => events.push(Event::Hashes(hashing, entry.block.ops[index])),
        }
        if events.len() > mark {
            let (end, op) = (self.logged as u32, index as u32);
            events.insert(mark, Event::Ran(self.from, Point { word: end, op }));
            self.from = Point { word: end - entry.record.words as u32, op };
        }
    }
}

impl Machine {
    /// Starts an empty trace, or stops tracing.
    pub fn set_tracing(&mut self, is_on: bool) {
        let mut trace = std::mem::take(&mut self.recorder.trace);
        trace.events.clear();
        self.recorder = Recorder { is_on, listens: is_on, trace, ..Recorder::default() };
    }

    /// Whether nothing has been recorded, by the machine or the solver.
    pub fn has_empty_trace(&self) -> bool {
        // Whatever is logged is in an event by now.
        let Recorder {
            is_spoilt,
            read,
            written,
            trace,
            is_on: _,
            listens: _,
            hashing: _,
            logged: _,
            from: _,
        } = &self.recorder;
        !is_spoilt
            && read.get() | written == 0
            && trace.events.is_empty()
            && self.solver.notes_mark() == 0
    }

    /// The trace so far, unless it is spoilt. An empty one starts.
    pub fn take_trace(&mut self) -> Option<Trace> {
        let recorder = &mut self.recorder;
        recorder.flush_registers();
        let Trace { events, log } = &mut recorder.trace;
        // The copies have no room to spare, and the recorder keeps its buffers.
        let log = log[..std::mem::take(&mut recorder.logged)].to_vec();
        let mut trace = Trace { events: Vec::with_capacity(events.len()), log };
        trace.events.append(events);
        (!std::mem::take(&mut recorder.is_spoilt)).then_some(trace)
    }

    /// Does `work`, and gives the memory that it has read and written. No trace may be going on.
    pub fn touches_of<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Vec<Touch>) {
        self.recorder.listens = true;
        let result = work(self);
        let mut touches = Vec::new();
        for event in self.recorder.trace.events.drain(..) {
            match event {
                // A scan of a string is heard before it is known where the string ends.
                Event::Read(addr, len) => {
                    touches.push(Touch { is_exact: false, ..Touch::read(addr, len) });
                }
                Event::Glanced(addr, len) => touches.push(Touch::read(addr, len)),
                Event::Wrote(addr, len) => touches.push(Touch::write(addr, len)),
                Event::Copied { to, from, len } => {
                    touches.extend([Touch::read(from, len), Touch::write(to, len)]);
                }
                _ => {}
            }
        }
        self.set_tracing(false);
        (result, touches)
    }
}
