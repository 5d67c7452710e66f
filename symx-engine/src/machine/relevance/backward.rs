//! Carries relevance from the end of a trace to its start, byte by byte.

use super::cells::Cells;
use super::flow::{ALWAYS, Flow, Flows, Kind, MEMORY, WHOLE, bytes};
use super::record::{NUMBER, STACK, SYMBOLIC};
use super::relevant::{Relevant, ones, parts};
use super::trace::{Event, Point, Trace};
use crate::ir::Addr;
use crate::machine::heap::Heap;
use crate::machine::page::locate;
use crate::machine::{Code, Machine};
use crate::tuning::machine::TRACED_RUN;
use std::rc::Rc;

/// What all backward passes share.
pub struct Backward {
    cells: Cells,
    flows: Flows,
}

impl Machine {
    /// What is relevant before the trace, if `after` is at its end. `None` if it has too long a run.
    pub fn relevant_before(&mut self, trace: &Trace, after: Relevant) -> Option<Relevant> {
        let pass = self.backward.get_or_insert_with(|| {
            Box::new(Backward {
                cells: Cells::new(Rc::clone(&self.image)),
                flows: Flows::default(),
            })
        });
        pass.cells.begin(after);
        let is_whole = trace.events.iter().rev().all(|it| pass.undo(it, &trace.log, &self.code));
        Some(pass.cells.end()).filter(|_| is_whole)
    }
}

impl Backward {
    fn undo(&mut self, event: &Event, log: &[u64], code: &Code) -> bool {
        let cells = &mut self.cells;
        match *event {
            Event::Ran(from, to) => self.undo_blocks([from, to], log, code),
            Event::Registers { read, written } => {
                for (halves, bytes) in [(written, 0), (read, WHOLE)] {
                    let mut bits = u128::from(halves[0]) | u128::from(halves[1]) << 64;
                    while bits != 0 {
                        cells.all[bits.trailing_zeros() as usize] = bytes;
                        cells.slots_used = cells.slots_used.max(bits.trailing_zeros() as usize + 1);
                        bits &= bits - 1;
                    }
                }
            }
            Event::Read(_, len)
            | Event::Glanced(_, len)
            | Event::Wrote(_, len)
            | Event::Copied { len, .. }
                if len > TRACED_RUN =>
            {
                return false;
            }
            Event::Read(start, len) => {
                parts(start, len).for_each(|(at, run)| cells.mark(start.offset(at), ones(run)));
            }
            Event::Glanced(start, len) => {
                parts(start, len)
                    .for_each(|(at, it)| cells.mark_written(start.offset(at), ones(it)));
                cells.use_block(start);
            }
            Event::Wrote(start, len) => {
                parts(start, len).for_each(|(at, run)| _ = cells.take(start.offset(at), run));
            }
            Event::Copied { to, from, len } => {
                // The two may overlap, so all is taken before any is marked.
                let taken = parts(to, len).map(|(at, run)| (at, cells.take(to.offset(at), run)));
                for (at, [bits, written]) in taken.collect::<smallvec::SmallVec<[_; 8]>>() {
                    cells.mark(from.offset(at), bits);
                    cells.mark_written(from.offset(at), written);
                }
                cells.use_block(from);
            }
            Event::Checked(addr) => cells.use_block(addr),
            Event::Allocated(start, len) => cells.forget_block(start, len),
            Event::Used(slot, width) => cells.all[slot.index()] |= bytes(width),
            Event::Set(slot, width) => cells.all[slot.index()] &= !bytes(width),
            Event::Hashes(hashing, ref op) => {
                cells.rest.hashing = hashing.max(cells.rest.hashing);
                op.reads(|slot| {
                    cells.slots_used = cells.slots_used.max(slot.index() + 1);
                    cells.all[slot.index()] = WHOLE;
                });
            }
        }
        true
    }

    fn undo_blocks(&mut self, [from, to]: [Point; 2], log: &[u64], code: &Code) {
        let Self { cells, flows } = self;
        let (mut log, mut until) = (&log[..to.word as usize], to.op);
        while log.len() > from.word as usize {
            let number = log[log.len() - NUMBER] as usize;
            if flows.plans.get(number).is_none_or(|plan| plan.words == 0) {
                let entry = code.numbered(number);
                flows.add(&entry.block, &entry.record);
            }
            let plan = &flows.plans[number];
            let (earlier, record) = log.split_at(log.len() - usize::from(plan.words));
            let first = if earlier.len() == from.word as usize { from.op } else { 0 };
            let range = match (first, until) {
                (0, Point::END) => plan.flows.clone(),
                _ => flows.between(plan, first..until),
            };
            let steps = &flows.all[range.start as usize..range.end as usize];
            cells.slots_used = cells.slots_used.max(plan.slots.into());
            let stack = Addr(record[record.len() - STACK]);
            // Only bytes of the heap can have to be written.
            if stack.0.is_multiple_of(8) && !Heap::spans(stack) {
                let page = |word: i16| locate(stack.offset((8 * i64::from(word)) as u64)).0;
                let pages = page(plan.stack.start)..page(plan.stack.end) + 1;
                undo_flows(cells, steps, &flows.tables, record, pages);
            } else {
                steps.iter().for_each(|&flow| undo_anywhere(cells, flow, &flows.tables, record));
            }
            (log, until) = (earlier, Point::END);
        }
    }
}

/// The stack is aligned, and all that the flows use of it is in these `pages`.
#[inline(always)]
fn undo_flows(
    cells: &mut Cells,
    flows: &[Flow],
    tables: &[[u8; 256]],
    record: &[u64],
    pages: std::ops::Range<u64>,
) {
    let stack = (record[record.len() - STACK] / 8) as u16;
    let place = |cell: u16| {
        let base = stack & (cell.cast_signed() >> 15).cast_unsigned();
        usize::from(cell.wrapping_add(base) | cell & MEMORY)
    };
    cells.hold_stack(pages.clone());
    for &flow in flows {
        if flow.kind == Kind::Plain {
            let wanted = cells.all[place(flow.from)];
            cells.all[place(flow.from)] = wanted & flow.kept;
            cells.all[place(flow.to)] |= tables[usize::from(flow.table)][usize::from(wanted)];
        } else {
            undo_access(cells, flow, record);
            if !cells.holds_stack() {
                cells.hold_stack(pages.clone());
            }
        }
    }
}

#[inline(always)]
fn undo_access(cells: &mut Cells, Flow { from, to, kept: bytes, kind, .. }: Flow, record: &[u64]) {
    let logged =
        |at: u16| Some(record[record.len() - usize::from(at)]).filter(|&it| it != SYMBOLIC);
    if kind == Kind::Load {
        let wanted = std::mem::take(&mut cells.all[usize::from(from)]) & bytes;
        cells.all[usize::from(ALWAYS)] = WHOLE;
        logged(to).into_iter().for_each(|addr| cells.mark(Addr(addr), wanted.into()));
    } else {
        let taken = logged(from).map(|addr| cells.take(Addr(addr), bytes.count_ones()));
        cells.all[usize::from(to)] |= taken.map_or(bytes, |[bits, written]| (bits | written) as u8);
    }
}

/// The same as [`undo_flows`], wherever the stack lies.
fn undo_anywhere(cells: &mut Cells, flow: Flow, tables: &[[u8; 256]], record: &[u64]) {
    if flow.kind != Kind::Plain {
        return undo_access(cells, flow, record);
    }
    let address = |cell: u16| {
        let offset = 8 * i64::from((cell << 1).cast_signed() >> 1);
        (cell >= MEMORY).then(|| Addr(record[record.len() - STACK]).offset(offset as u64))
    };
    let wanted = match address(flow.from) {
        Some(word) => {
            let skipped = flow.kept.trailing_ones();
            let [bits, written] = cells.take(word.offset(skipped.into()), flow.kept.count_zeros());
            ((bits | written) << skipped) as u8
        }
        None => {
            let cell = &mut cells.all[usize::from(flow.from)];
            std::mem::replace(cell, *cell & flow.kept)
        }
    };
    let bytes = tables[usize::from(flow.table)][usize::from(wanted)];
    match address(flow.to) {
        Some(word) => cells.mark(word, bytes.into()),
        None => cells.all[usize::from(flow.to)] |= bytes,
    }
}
