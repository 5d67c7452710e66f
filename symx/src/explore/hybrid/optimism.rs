//! Optimistic solving, as in QSYM: meets a branch's condition alone when its path rules it out.
//!
//! An earlier fork often narrows a value by accident. After `trim`, a path knows that its first byte
//! lies between two kinds of white space, and none of its descendants can ever match a keyword there.
//! Changing only that byte leads down another path, which most likely gets to the same place.

use crate::explore::engine::Engine;
use crate::explore::task::Info;
use crate::expr::Term;
use crate::ir::Addr;
use crate::solver::{Answer, Effort, Path};
use rustc_hash::FxHashMap;

/// A block is tried when so many paths have passed it by. A short search never gets that far.
const TRY_AT: [u32; 4] = [3, 24, 200, 1600];

/// For each block that has never run, how many paths could not take the branch to it.
#[derive(Default)]
pub struct Optimism(FxHashMap<Addr, u32>);

impl Engine<'_> {
    /// Hears that no input on the running path satisfies `cond`, which would lead to `block`.
    pub fn note_blocked(&mut self, info: &Info, cond: Term, block: Addr) {
        let (m, Some(Optimism(blocked))) = (&mut self.m, &mut self.hybrid.optimism) else { return };
        if m.code.visits(block) > 0 {
            return;
        }
        let count = blocked.entry(block).or_default();
        *count = count.saturating_add(1);
        if !TRY_AT.contains(count) {
            return;
        }
        let (mut free, always) = (Path::default(), m.terms.truth(true));
        m.solver.add(&mut m.terms, &mut free, always, Some(m.state.path.model().clone()));
        if let Answer::Sat(model) = m.solver.check(&mut m.terms, &free, cond, Effort::Cheap) {
            let tape = info.local.inputs.tape(&m.terms, &model);
            self.hybrid.scout.add(tape, Some(vec![block]));
        }
    }
}
