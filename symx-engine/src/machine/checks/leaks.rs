//! Finds the heap blocks that nothing points to.
//!
//! As in a conservative collector, any word that looks like a pointer into a block keeps it, whatever
//! its alignment and its top bits. The roots are all memory outside the heap that the test has
//! written, but for the dead parts of stacks, and the inputs that it is lent.

use crate::expr::Width;
use crate::ir::{Addr, Slot};
use crate::machine::heap::{Block, Heap};
use crate::machine::observers::{describe_block, fault_in_block};
use crate::machine::page::{Byte, GUARDED, PAGE, Page, assemble, locate};
use crate::machine::{Machine, Stop, Value};
use crate::outcome::FailureKind;
use crate::tuning::machine::{LEAK_SEARCH_ALLOWANCE, STEPS_PER_SEARCHED_PAGE};
use std::collections::BTreeMap;

const ADDRESS_BITS: u64 = (1 << 47) - 1;

struct Search<'a> {
    m: &'a mut Machine,
    /// The live blocks that have not been reached, by their starts.
    lost: BTreeMap<u64, Block>,
    /// The pages that are yet to be read.
    pending: Vec<u64>,
    /// Whether a symbolic word keeps a block only once it does so for all of the path's inputs.
    is_exact: bool,
}

impl Machine {
    /// Whether the searches so far have taken a small enough share of the work for one more.
    pub fn affords_leak_search(&self) -> bool {
        self.checks.searched_pages <= LEAK_SEARCH_ALLOWANCE + self.steps / STEPS_PER_SEARCHED_PAGE
    }

    /// The fault for a block that is lost on the input of the path's model. If it `is_exact`, there
    /// is none only if no input of the path loses one. `roots` are held outside the state.
    pub fn find_leak(&mut self, roots: &[Value], is_exact: bool) -> Result<Option<Stop>, Stop> {
        let lost: BTreeMap<_, _> =
            self.state.memory.heap.live_blocks().map(|it| (it.start.0, it)).collect();
        let mut pages = Vec::new();
        if !lost.is_empty() {
            self.state.memory.pages.each(&mut |number, _| pages.push(number));
        }
        pages.retain(|number| !Heap::spans(Addr(number * PAGE as u64)));
        // `exit` ends a test within its frames.
        let in_use = if self.state.frames.is_empty() { 0 } else { 16 };
        let mut own: Vec<Value> = (0..in_use).map(|it| self.get(Slot(it))).collect();
        own.extend(lost.values().filter(|it| it.is_kept).map(|it| Value::Known(it.start.0)));
        let mut search = Search { m: self, lost: lost.clone(), pending: Vec::new(), is_exact };
        // Nearly every pointer is aligned.
        for stride in [8, 1] {
            (search.lost, search.pending) = (lost.clone(), pages.clone());
            roots.iter().chain(&own).try_for_each(|&it| search.follow(it))?;
            while let Some(number) = search.pending.pop().filter(|_| !search.lost.is_empty()) {
                search.read(number, stride)?;
            }
            if search.lost.is_empty() {
                return Ok(None);
            }
        }
        let (count, first) = (search.lost.len(), search.lost.pop_first());
        Ok(first.map(|(_, block)| {
            let others = if count > 1 {
                format!("{count} blocks leak, among them")
            } else {
                "leak of".into()
            };
            let message = format!("{others} {}", describe_block(self, &block));
            fault_in_block(self, &block, FailureKind::Leak, message)
        }))
    }
}

impl Search<'_> {
    fn read(&mut self, number: u64, stride: usize) -> Result<(), Stop> {
        self.m.checks.searched_pages += 8 / stride as u64;
        let pages = [number, number + 1].map(|it| self.m.state.memory.pages.get(it).cloned());
        let (start, stack) = (number * PAGE as u64, self.m.image.stack());
        let dead = stack.limit.0..self.m.example(self.m.get(Slot::RSP)).min(stack.top.0);
        let Some(page) = &pages[0] else { return Ok(()) };
        for at in (0..PAGE).step_by(stride) {
            // Outside the heap, what is guarded is the stack of a thread that has ended.
            let addr = Addr(start + at as u64);
            if dead.contains(&addr.0) || page.shadow[at] & GUARDED != 0 && !Heap::spans(addr) {
                continue;
            }
            let byte = |at: usize| {
                pages[at / PAGE].as_ref().map_or(Byte::Uninit, |it: &Page| it.byte(at % PAGE))
            };
            let word = match page.number(at, Width::W64) {
                Some(number) => Value::Known(number),
                None => {
                    assemble(&mut self.m.terms, &std::array::from_fn::<_, 8, _>(|it| byte(at + it)))
                }
            };
            self.follow(word)?;
        }
        Ok(())
    }

    fn follow(&mut self, word: Value) -> Result<(), Stop> {
        let m = &mut *self.m;
        let addr = m.example(word) & ADDRESS_BITS;
        let before = self.lost.range(..=addr).next_back();
        let Some((&start, &Block { most, .. })) =
            before.filter(|(start, it)| addr - *start <= it.most)
        else {
            return Ok(());
        };
        if self.is_exact && matches!(word, Value::Term(_)) {
            let addr = m.compute(crate::expr::BinOp::And, word, Value::Known(ADDRESS_BITS));
            let keeps = m.is_among(addr, Value::Known(start), Value::Known(most + 1));
            let keeps = keeps.term(&mut m.terms, Width::BOOL);
            if !m.ask(keeps)? {
                return Ok(());
            }
        }
        self.lost.remove(&start);
        self.pending
            .extend(m.written_pages(locate(Addr(start)).0..(start + most).div_ceil(PAGE as u64)));
        Ok(())
    }
}
