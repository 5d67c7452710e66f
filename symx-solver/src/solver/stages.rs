//! The order in which procedures are tried on a problem, cheapest first.

use super::cases::is_tall;
use super::local::Local;
use super::path::Path;
use super::problem::{Problem, Tables, Verdict};
use super::slice::Slice;
use super::smt::Mode;
use super::{Effort, LONG_PASS, Solver, symmetry};
use crate::expr::Terms;
use std::time::{Duration, Instant};

/// The work of a cheap attempt, in steps visited, beside some for each step of the problem.
const CHEAP_WORK: usize = 2_000;
/// A brief attempt gives each method a few milliseconds, and a thorough one this many times that.
const THOROUGH: usize = 12;
/// No one method suits every hard query, so they take turns. This is the length of the first.
const FIRST_TURN: Duration = Duration::from_millis(100);
const TURN_GROWTH: u32 = 4;
/// A long query's turns at diagrams of its cases, each with the turn that the other methods then get.
const CASES_TURNS: [[Duration; 2]; 2] =
    [[FIRST_TURN, FIRST_TURN.saturating_mul(2)], [FIRST_TURN.saturating_mul(15), Duration::MAX]];
const MAX_ROUNDS: u32 = 12;
/// About how many steps enumeration evaluates in a microsecond.
const STEPS_PER_MICROSECOND: usize = 600;
/// The one long attempt at decision diagrams, which cannot be interrupted, and the time that it may take.
const LONG_DIAGRAMS: (usize, Duration) = (2_500_000, Duration::from_millis(700));
/// The most work that goes into reading a problem as integers for Z3.
const READING_WORK: usize = 200_000;

/// The methods whose work is counted, so that their answers do not depend on the clock.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Method {
    Cones,
    Search,
    Cases,
    Enumeration,
    Diagrams,
    Z3Integers,
    Z3Bits,
}

/// For brief and for thorough attempts, the order of the methods. A program asks much the same thing
/// again and again, so whichever settles a query moves to the front, but never Z3 ahead of the rest
/// in a brief attempt.
pub struct Agenda([[Method; 7]; 2]);

impl Default for Agenda {
    fn default() -> Self {
        use Method::*;
        Self([
            [Cones, Search, Cases, Enumeration, Diagrams, Z3Integers, Z3Bits],
            [Cones, Enumeration, Diagrams, Cases, Z3Integers, Z3Bits, Search],
        ])
    }
}

/// What has been tried on a problem without settling it.
#[derive(Clone, Copy, Default)]
pub struct Progress {
    cheap: bool,
    /// One bit for each method, briefly and thoroughly.
    tried: [u8; 2],
    /// How many rounds of turns.
    rounds: u8,
    /// Whether its reading as integers has a solution that is not one of the problem.
    integers_fail: bool,
}

impl Progress {
    pub fn has_used(self, effort: Effort) -> bool {
        match effort {
            Effort::Cheap => self.cheap,
            Effort::Brief => self.tried[0].count_ones() == 7,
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
    /// As [`Self::run_stages`], with diagrams of the cases before each effort.
    pub(super) fn run_stages_with_cases(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        slice: &Slice,
        effort: Effort,
        progress: &mut Progress,
    ) -> Option<Verdict> {
        if !progress.cheap {
            let verdict = (self.by_favourite_cases(terms, path, slice))
                .or_else(|| self.run_stages(terms, path, slice, Effort::Cheap, progress))
                .or_else(|| self.by_cases(terms, path, slice, Effort::Cheap));
            if verdict.is_some() || effort == Effort::Cheap {
                return verdict;
            }
        }
        let Effort::Full(time) = effort else {
            return (self.by_cases(terms, path, slice, effort))
                .or_else(|| self.run_stages(terms, path, slice, effort, progress));
        };
        let start = Instant::now();
        // Where diagrams have served, Z3 is seldom the one to finish a long query.
        let (first, part) = if self.cases.have_served() { (1, 1) } else { (0, 2) };
        CASES_TURNS[first..].iter().find_map(|&[ours, theirs]| {
            let left = || Some(time.saturating_sub(start.elapsed())).filter(|left| !left.is_zero());
            self.by_cases(terms, path, slice, Effort::Full(ours.min(left()? / part))).or_else(
                || self.run_stages(terms, path, slice, Effort::Full(theirs.min(left()?)), progress),
            )
        })
    }

    pub(super) fn run_stages(
        &mut self,
        terms: &Terms,
        path: &Path,
        slice: &Slice,
        effort: Effort,
        progress: &mut Progress,
    ) -> Option<Verdict> {
        let problem = self.compile(terms, path, slice, Tables::All)?;
        self.stats.problem_steps += problem.steps.len() as u64;
        if is_tall(terms, slice) {
            self.cases.note_steps(problem.steps.len());
        }
        let Some(local) = Local::new(terms, &problem) else { return Some(Verdict::Unsat) };
        Attempt { solver: self, terms, path, slice, problem: &problem, local, progress }.run(effort)
    }

    /// `None` if the problem is too long for the time or the memory that is left.
    fn compile(
        &mut self,
        terms: &Terms,
        path: &Path,
        slice: &Slice,
        tables: Tables,
    ) -> Option<Problem> {
        let Self { compiler, lanes, smt, .. } = self;
        let must_stop = |bytes| smt.is_over_limit(bytes);
        let mut problem =
            compiler.compile_unless(terms, lanes, (path, slice), None, tables, &must_stop)?;
        problem.deadline = (problem.steps.len() >= LONG_PASS).then_some(smt.deadline);
        symmetry::shrink(terms, &mut problem);
        Some(problem)
    }

    fn timing_z3(&mut self, query: impl FnOnce(&mut Self) -> Option<Verdict>) -> Option<Verdict> {
        let start = Instant::now();
        let verdict = query(self);
        self.stats.z3_queries += 1;
        self.stats.z3_time += start.elapsed();
        verdict
    }
}

impl Attempt<'_> {
    fn run(&mut self, effort: Effort) -> Option<Verdict> {
        if !std::mem::replace(&mut self.progress.cheap, true)
            && let Some(verdict) = self
                .local
                .glance()
                .or_else(|| self.local.attempt(CHEAP_WORK + 16 * self.problem.steps.len().min(200)))
        {
            return Some(verdict);
        }
        let start = Instant::now();
        match effort {
            Effort::Cheap => None,
            Effort::Brief => self.each_method(0),
            Effort::Full(time) => {
                let end = start
                    .checked_add(time)
                    .map_or(self.solver.smt.deadline, |end| end.min(self.solver.smt.deadline));
                self.each_method(0).or_else(|| self.each_method(1)).or_else(|| self.take_turns(end))
            }
        }
    }

    fn each_method(&mut self, level: usize) -> Option<Verdict> {
        for (at, method) in self.solver.agenda.0[level].into_iter().enumerate() {
            let bit = 1 << method as u8;
            if self.progress.tried[level] & bit != 0 || self.solver.smt.must_stop() {
                continue;
            }
            if let Some(verdict) = self.apply(method, [1, THOROUGH][level]) {
                let is_z3 = matches!(method, Method::Z3Integers | Method::Z3Bits);
                let first = if is_z3 && level == 0 { 5 } else { 0 };
                self.solver.agenda.0[level][first..=at].rotate_right(1);
                return Some(verdict);
            }
            // A method that the clock cut short has not had its chance.
            if !self.solver.smt.must_stop() {
                self.progress.tried[level] |= bit;
            }
        }
        None
    }

    fn apply(&mut self, method: Method, scale: usize) -> Option<Verdict> {
        let work = scale * (20_000 + 60 * self.problem.steps.len().min(300));
        match method {
            Method::Cones => self.local.sharpen(scale * 6_000_000, work),
            Method::Search => self.local.attempt(work),
            Method::Cases => self.local.split_cases(work),
            Method::Enumeration => self.local.enumerate(scale * 6_000_000, None),
            Method::Diagrams => self.local.as_diagrams(scale * 50_000),
            Method::Z3Integers => self.as_integers(Mode::Limited(scale.isqrt() as u32 * 15_000)),
            Method::Z3Bits if scale == 1 => self.as_bits(Mode::Incremental),
            Method::Z3Bits => self.as_bits(Mode::Limited(600_000)),
        }
    }

    fn take_turns(&mut self, end: Instant) -> Option<Verdict> {
        let left = || end.saturating_duration_since(Instant::now());
        while !left().is_zero() && !self.solver.smt.must_stop() {
            let turn =
                FIRST_TURN * TURN_GROWTH.pow(u32::from(self.progress.rounds).min(MAX_ROUNDS));
            let is_whole = left() >= 2 * turn;
            let sweep = (4 * turn).min(left() / 2);
            let (rows, until) =
                (sweep.as_micros() as usize * STEPS_PER_MICROSECOND, Instant::now() + sweep);
            let draws = self.progress.rounds == 1 && left() > LONG_DIAGRAMS.1;
            let verdict = (self.local.enumerate(rows, Some(until)))
                .or_else(|| draws.then(|| self.local.as_diagrams(LONG_DIAGRAMS.0))?)
                .or_else(|| self.as_integers(Mode::Timed((turn / 2).min(left() / 3))))
                .or_else(|| {
                    // A round that would leave too little for the next one takes it all.
                    let time = if left() < turn * TURN_GROWTH { left() } else { turn };
                    self.as_bits(Mode::Timed(time))
                });
            self.progress.rounds += u8::from(is_whole);
            if verdict.is_some() || !is_whole || u32::from(self.progress.rounds) > MAX_ROUNDS {
                return verdict;
            }
        }
        None
    }

    fn as_bits(&mut self, mode: Mode) -> Option<Verdict> {
        let Self { terms, path, slice, .. } = *self;
        self.solver.timing_z3(|solver| {
            let problem = solver.compile(terms, path, slice, Tables::Simple)?;
            solver.smt.solve(terms, &mut solver.lanes, &problem, mode)
        })
    }

    fn as_integers(&mut self, mode: Mode) -> Option<Verdict> {
        let Self { terms, problem, .. } = *self;
        if !problem.traits.sums || problem.traits.floats || self.progress.integers_fail {
            return None;
        }
        let system = self.local.as_integers(READING_WORK)?;
        let verdict =
            self.solver.timing_z3(|solver| solver.smt.solve_integers(problem, &system, mode))?;
        if let Verdict::Sat(inputs) = &verdict {
            self.progress.integers_fail = !problem.accepts(terms, inputs, &mut Vec::new());
        }
        (!self.progress.integers_fail).then_some(verdict)
    }
}
