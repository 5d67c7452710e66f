//! Veritesting: the code between a branch and its join becomes one formula, with no fork.

use super::speculate::Formula;
use crate::explore::engine::Engine;
use crate::explore::task::Info;
use crate::expr::{Support, Term};
use crate::ir::Addr;
use crate::machine::Value;
use crate::solver::{Answer, Effort};
use rustc_hash::FxHashMap;

/// How the attempts at one branch have gone.
#[derive(Clone, Copy, Default)]
struct Record {
    successes: u32,
    failures: u32,
}

pub struct Regions {
    enabled: bool,
    records: FxHashMap<Addr, Record>,
}

impl Regions {
    pub fn new(enabled: bool) -> Self {
        Self { enabled, records: FxHashMap::default() }
    }
}

impl Engine<'_> {
    /// Takes the running state past the join of its branch, or leaves it alone and gives false.
    pub(super) fn veritest(&mut self, info: &mut Info, cond: Term, targets: [Addr; 2]) -> bool {
        let branch = self.m.state.pc;
        let record = self.merger.regions.records.get(&branch).copied().unwrap_or_default();
        if !self.merger.regions.enabled || record.failures > 1 + record.successes / 2 {
            return false;
        }
        // A side that cannot be taken would only add to the formula. Where both sides keep turning
        // out to be possible, a search for the answer is not worth making.
        let asks = record.successes < 2 || self.m.terms.support(cond) != Support::Many;
        if asks && self.is_one_sided(cond) {
            return false;
        }
        let (entry, came_from) = (self.m.fork(), self.m.came_from);
        let accepted = self.m.accepted_address.take();
        let reports = std::mem::replace(&mut self.m.reports_merged, true);
        let formula = self.speculate_branch(cond, targets);
        (self.m.accepted_address, self.m.reports_merged) = (accepted, reports);
        self.m.enter(entry);
        let arrived_from = std::mem::replace(&mut self.m.came_from, came_from);

        let record = self.merger.regions.records.entry(branch).or_default();
        let Some(Formula { mut task, escape, merges }) = formula else {
            record.failures += 1;
            return false;
        };
        record.successes += 1;
        if !self.set_aside(info, escape) {
            return false;
        }
        task.state.path = self.m.state.path.clone();
        self.m.enter(task.state);
        self.m.came_from = arrived_from;
        self.count_merges(info, merges, task.info.merged_paths);
        true
    }

    pub(super) fn is_one_sided(&mut self, cond: Term) -> bool {
        let m = &mut self.m;
        let other = if m.example(Value::Term(cond)) != 0 { m.terms.not(cond) } else { cond };
        matches!(m.solver.check(&mut m.terms, &m.state.path, other, Effort::Cheap), Answer::Unsat)
    }

    /// Notes that the running state has gone through a formula that stands for `1 + paths` paths.
    pub(super) fn count_merges(&mut self, info: &mut Info, merges: u64, paths: f64) {
        info.merged_paths = ((1.0 + info.merged_paths) * (1.0 + paths) - 1.0).min(1e300);
        self.note_merges(info.context, merges);
    }
}
