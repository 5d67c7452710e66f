//! Veritesting: the code between a branch and its join becomes one formula, with no fork.

use super::Merger;
use super::speculate::Formula;
use crate::exec::Run;
use crate::expr::{Support, Term};
use crate::ir::Addr;
use crate::machine::{Machine, Value};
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

impl Merger {
    /// Takes the running state past the join of its branch, or leaves it alone and gives false.
    pub(super) fn veritest(&mut self, run: &mut Run, cond: Term, targets: [Addr; 2]) -> bool {
        let branch = run.exec.m.state.pc;
        let record = self.regions.records.get(&branch).copied().unwrap_or_default();
        if !self.regions.enabled || record.failures > 1 + record.successes / 2 {
            return false;
        }
        // A side that cannot be taken would only add to the formula. Where both sides keep turning
        // out to be possible, a search for the answer is not worth making.
        let asks = record.successes < 2 || run.exec.m.terms.support(cond) != Support::Many;
        if asks && is_one_sided(run.m(), cond) {
            return false;
        }
        let (formula, arrived_from) =
            run.aside(|exec| (self.speculate_branch(exec, cond, targets), exec.m.came_from));

        let record = self.regions.records.entry(branch).or_default();
        let Some(Formula { mut task, escape, merges, postponed: _ }) = formula else {
            record.failures += 1;
            return false;
        };
        record.successes += 1;
        if !run.set_aside(escape) {
            return false;
        }
        task.state.path = run.exec.m.state.path.clone();
        run.exec.m.enter(task.state, run.exec.m.mode());
        run.exec.m.came_from = arrived_from;
        count_merges(run, merges, task.info.merged_paths);
        true
    }
}

/// Whether the cheap checks show that `cond` has one value on the running path.
pub fn is_one_sided(m: &mut Machine, cond: Term) -> bool {
    let other = if m.example(Value::Term(cond)) != 0 { m.terms.not(cond) } else { cond };
    matches!(m.solver.check(&mut m.terms, &m.state.path, other, Effort::Cheap), Answer::Unsat)
}

/// Notes that the running state has gone through a formula that stands for `1 + paths` paths.
pub fn count_merges(run: &mut Run, merges: u64, paths: f64) {
    let info = &mut run.info;
    info.merged_paths = ((1.0 + info.merged_paths) * (1.0 + paths) - 1.0).min(1e300);
    run.ledger.work.count_merges(info.context, merges);
}
