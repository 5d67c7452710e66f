//! The order in which procedures are tried on a problem, cheapest first.

use super::local::Local;
use super::path::Path;
use super::problem::{Problem, Tables, Verdict};
use super::slice::Slice;
use super::smt::Mode;
use super::{Effort, Solver};
use crate::expr::Terms;
use std::time::{Duration, Instant};

/// How many steps the local procedures may visit at each stage. The second is about what the
/// easiest query to Z3 costs.
const CHEAP_WORK: usize = 2_000;
const BRIEF_WORK: usize = 30_000;
const FULL_WORK: usize = 600_000;
/// The same for enumeration and for decision diagrams, whose steps are cheaper.
const BRIEF_ENUMERATION: usize = 8_000_000;
const BRIEF_DIAGRAMS: usize = 200_000;
/// Z3's resource limits for a brief query, on bit-vectors and on integers.
const BRIEF_LIMIT: u32 = 400_000;
const BRIEF_INTEGER_LIMIT: u32 = 30_000;
/// No one method suits every hard query, so they take turns. This is the length of the first.
const FIRST_TURN: Duration = Duration::from_millis(50);
const TURN_GROWTH: u32 = 4;
/// About how many steps enumeration evaluates in a microsecond.
const STEPS_PER_MICROSECOND: usize = 600;
/// Enumeration cannot be interrupted, so it gets no longer a turn than this.
const LONGEST_ENUMERATION: Duration = Duration::from_secs(2);

/// What has been tried on a problem without settling it.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    /// How many of the stages that do not depend on the clock.
    stages: u8,
    /// How many rounds of turns.
    rounds: u8,
    /// Whether its reading as integers has a solution that is not one of the problem.
    integers_fail: bool,
}

impl Progress {
    pub fn has_used(self, effort: Effort) -> bool {
        match effort {
            Effort::Cheap => self.stages >= 1,
            Effort::Brief => self.stages >= 2,
            Effort::Full(_) => false,
        }
    }
}

struct Attempt<'a> {
    solver: &'a mut Solver,
    terms: &'a Terms,
    path: &'a Path,
    slice: &'a Slice,
    problem: &'a Problem,
    local: Local<'a>,
    progress: &'a mut Progress,
}

impl Solver {
    pub(super) fn run_stages(
        &mut self,
        terms: &Terms,
        path: &Path,
        slice: &Slice,
        effort: Effort,
        progress: &mut Progress,
    ) -> Option<Verdict> {
        let problem =
            &self.compiler.compile(terms, &mut self.lanes, path, slice, None, Tables::All);
        let Some(local) = Local::new(terms, problem) else { return Some(Verdict::Unsat) };
        Attempt { solver: self, terms, path, slice, problem, local, progress }.run(effort)
    }
}

impl Attempt<'_> {
    fn run(&mut self, effort: Effort) -> Option<Verdict> {
        let stages: [fn(&mut Self) -> Option<Verdict>; 3] =
            [Self::cheap, Self::brief, Self::thorough];
        while let Some(stage) = stages.get(usize::from(self.progress.stages)) {
            if self.progress.has_used(effort) {
                return None;
            }
            self.progress.stages += 1;
            if let Some(verdict) = stage(self) {
                return Some(verdict);
            }
        }
        let Effort::Full(time) = effort else { return None };
        let start = Instant::now();
        let left = |solver: &Solver| {
            time.saturating_sub(start.elapsed())
                .min(solver.smt.deadline.saturating_duration_since(Instant::now()))
        };
        while self.progress.rounds < 12
            && !left(self.solver).is_zero()
            && !self.solver.smt.must_stop()
        {
            let turn = FIRST_TURN * TURN_GROWTH.pow(self.progress.rounds.into());
            let is_whole = left(self.solver) >= 2 * turn;
            let sweep = (4 * turn).min(left(self.solver) / 2).min(LONGEST_ENUMERATION);
            let verdict = (self
                .local
                .enumerate(sweep.as_micros() as usize * STEPS_PER_MICROSECOND))
            .or_else(|| self.as_integers(Mode::Timed((turn / 2).min(left(self.solver) / 3))))
            .or_else(|| {
                // A round that would leave too little for the next one takes it all.
                let left = left(self.solver);
                self.as_bits(&[Mode::Timed(if left < turn * TURN_GROWTH { left } else { turn })])
            });
            self.progress.rounds += u8::from(is_whole);
            if verdict.is_some() || !is_whole {
                return verdict;
            }
        }
        None
    }

    fn cheap(&mut self) -> Option<Verdict> {
        self.local
            .glance()
            .or_else(|| self.local.attempt(CHEAP_WORK + 16 * self.problem.steps.len()))
    }

    fn brief(&mut self) -> Option<Verdict> {
        let work = BRIEF_WORK + 80 * self.problem.steps.len();
        let (integers, bits) = (Mode::Limited(BRIEF_INTEGER_LIMIT), Mode::Limited(BRIEF_LIMIT));
        let verdict = (self.local.sharpen(8 * work, work))
            .or_else(|| self.local.attempt(work))
            .or_else(|| self.local.split_cases(work))
            .or_else(|| self.local.enumerate(BRIEF_ENUMERATION))
            .or_else(|| self.local.sharpen(BRIEF_ENUMERATION, work))
            .or_else(|| self.local.as_diagrams(BRIEF_DIAGRAMS));
        if self.problem.traits.products {
            verdict
                .or_else(|| self.as_integers(integers))
                .or_else(|| self.as_bits(&[Mode::Incremental, bits]))
        } else {
            (verdict.or_else(|| self.as_bits(&[Mode::Incremental])))
                .or_else(|| self.as_integers(integers))
                .or_else(|| self.as_bits(&[bits]))
        }
    }

    fn thorough(&mut self) -> Option<Verdict> {
        (self.local.sharpen(8 * BRIEF_ENUMERATION, BRIEF_WORK))
            .or_else(|| self.local.split_cases(FULL_WORK))
            .or_else(|| self.local.as_diagrams(8 * BRIEF_DIAGRAMS))
            .or_else(|| self.local.attempt(FULL_WORK))
    }

    fn as_bits(&mut self, modes: &[Mode]) -> Option<Verdict> {
        let Self { terms, path, slice, .. } = *self;
        self.solver.timing_z3(|Solver { compiler, lanes, smt, .. }| {
            let problem = compiler.compile(terms, lanes, path, slice, None, Tables::Simple);
            modes.iter().find_map(|&mode| smt.solve(terms, lanes, &problem, mode))
        })
    }

    fn as_integers(&mut self, mode: Mode) -> Option<Verdict> {
        let Self { terms, problem, .. } = *self;
        if !problem.traits.sums || problem.traits.floats || self.progress.integers_fail {
            return None;
        }
        let system = self.local.as_integers();
        let verdict =
            self.solver.timing_z3(|solver| solver.smt.solve_integers(problem, &system, mode))?;
        if let Verdict::Sat(inputs) = &verdict {
            self.progress.integers_fail = !problem.accepts(terms, inputs, &mut Vec::new());
        }
        (!self.progress.integers_fail).then_some(verdict)
    }
}

impl Solver {
    fn timing_z3(&mut self, query: impl FnOnce(&mut Self) -> Option<Verdict>) -> Option<Verdict> {
        let start = Instant::now();
        let verdict = query(self);
        self.stats.z3_queries += 1;
        self.stats.z3_time += start.elapsed();
        verdict
    }
}
