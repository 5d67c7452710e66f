//! The chain with stand-in methods, and the methods that ask a back end with a stand-in for it.

use super::chain::{Methods, Stages};
use super::method::{Method, Stage};
use super::propagate::State;
use super::stages::{Cones, SmtBits, SmtIntegers};
use super::*;
use crate::backend::{Backend, Budget};
use crate::expr::{BinOp, Facts, Terms, Width};
use crate::limits::Limits;
use crate::path::Path;
use crate::path::byte_table::ByteTables;
use crate::path::sets::Ranges;
use crate::path::slice::Slice;
use crate::problem::linear::system::System;
use crate::problem::{Problem, Tables, Verdict};
use crate::tuning::{FIRST_TURN, MAX_TIMED_ROUNDS, THOROUGH_BITS_LIMIT, TURN_GROWTH};
use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

/// The verdict of each procedure that can refute, where the complete ones get `work`.
pub fn each_refuting_procedure(
    terms: &Terms,
    problem: &Problem,
    root: &State,
    work: usize,
) -> Vec<Option<Verdict>> {
    vec![
        sweep::solve(terms, problem, root, work, None),
        pieces::solve(terms, problem, root, work.min(1 << 18), None),
        scan::solve(terms, problem, root, work, &|| false),
        split::by_halves(terms, problem, root, work),
        split::by_cases(terms, problem, root, 1 << 14),
        circuit::solve(terms, problem, root, 1 << 16),
        Cones::sharpen(terms, problem, &mut root.clone(), 1 << 16, 1 << 12),
        integer::solve(terms, problem, root, &mut (1 << 16)),
        parity::solve(terms, problem, root, &mut (1 << 16)),
    ]
}

/// The verdicts of decision diagrams and of the reading as integers.
pub fn exact_readings(terms: &Terms, problem: &Problem, root: &State) -> [Option<Verdict>; 2] {
    [
        circuit::solve(terms, problem, root, 1 << 18),
        integer::solve(terms, problem, root, &mut (1 << 18)),
    ]
}

pub fn read_as_integers(terms: &Terms, problem: &Problem, root: &State) -> System {
    let mut work = usize::MAX;
    integer::read(terms, problem, root, &mut work).expect("its work is not limited")
}

/// Longer than all the timed rounds together. The stand-ins spend none of it.
const AGES: Duration = Duration::from_secs(1 << 26);

thread_local! {
    /// The names of the stand-ins that were tried.
    static TRIED: RefCell<String> = const { RefCell::new(String::new()) };
    static TURNS: RefCell<Vec<Duration>> = const { RefCell::new(Vec::new()) };
    /// The stand-in that refutes whatever it is given.
    static WINNER: Cell<&'static str> = const { Cell::new("") };
}

/// One whose name is a capital uses the back end, and `!` rings the alarms.
struct StandIn(&'static str);

impl Method for StandIn {
    fn name(&self) -> &'static str {
        self.0
    }

    fn uses_backend(&self) -> bool {
        self.0.chars().all(char::is_uppercase)
    }

    fn solve(&self, attempt: &mut Attempt, stage: Stage) -> Option<Verdict> {
        TRIED.with_borrow_mut(|tried| tried.push_str(self.0));
        if let Stage::Timed(round) = stage {
            TURNS.with_borrow_mut(|turns| turns.push(round.turn));
        }
        if self.0 == "!" {
            attempt.resources.limits.alarms.iter().for_each(|it| it.store(1, Ordering::Relaxed));
        }
        (WINNER.get() == self.0).then_some(Verdict::Unsat)
    }
}

const NONE: Stages = Stages { cheap: &[], brief: &[], thorough: &[], timed: &[] };
const STAND_INS: Stages = Stages {
    cheap: &[&StandIn("c")],
    brief: &[&StandIn("a"), &StandIn("b"), &StandIn("X"), &StandIn("Y")],
    thorough: &[&StandIn("t"), &StandIn("Z")],
    timed: &[&StandIn("r")],
};

/// A back end that gives one answer to everything.
#[derive(Default)]
struct Scripted {
    answer: Option<Verdict>,
    budgets: Vec<Budget>,
}

impl Backend for Scripted {
    fn solve_bits(
        &mut self,
        _: &Terms,
        _: &mut ByteTables,
        _: &Problem,
        budget: Budget,
        _: &Limits,
    ) -> Option<Verdict> {
        self.budgets.push(budget);
        self.answer.clone()
    }

    fn refutes_as_reals(&mut self, _: &Problem, _: &[Facts], _: Budget, _: &Limits) -> bool {
        false
    }

    fn solve_integers(
        &mut self,
        _: &Problem,
        _: &System,
        budget: Budget,
        _: &Limits,
    ) -> Option<Verdict> {
        self.budgets.push(budget);
        self.answer.clone()
    }

    fn solve_plainly(&mut self, _: &Terms, _: &Problem, _: u32) -> Option<Verdict> {
        self.answer.clone()
    }

    fn reset(&mut self) {}
}

/// A chain, and what it has tried on the problem `x + y == 10`.
struct Bench {
    chain: Chain,
    backend: Scripted,
    limits: Limits,
    progress: Progress,
    stats: SolverStats,
}

impl Bench {
    fn new(stages: Stages) -> Self {
        Self {
            chain: Chain::new(stages),
            backend: Scripted::default(),
            limits: Limits::new(Instant::now() + AGES, 1 << 30),
            progress: Progress::default(),
            stats: SolverStats::default(),
        }
    }

    fn run(&mut self, effort: Effort) -> Option<Verdict> {
        let (terms, mut path) = (&mut Terms::new(), Path::default());
        let [x, y] = [(); 2].map(|()| terms.new_var(Width::W32));
        let sum = terms.bin(BinOp::Add, x, y);
        path.record(terms, sum, Ranges::only(10));
        let slice = Slice::around(terms, &path, &[sum], &[]);
        let Self { chain, backend, limits, progress, stats } = self;
        let (compiler, byte_tables) = (&mut Default::default(), &mut Default::default());
        let mut resources = Resources { compiler, byte_tables, backend, limits, stats };
        let source = (&path, &slice);
        let problem = &resources.compile(terms, source, Tables::All).unwrap();
        let root = State::new(terms, problem).ok().unwrap();
        chain.run(&mut Attempt { terms, source, problem, root, progress, resources }, effort)
    }

    /// The stand-ins that a query tries, if `winner` is the one that can settle it.
    fn tries(&mut self, effort: Effort, winner: &'static str) -> String {
        WINNER.set(winner);
        assert_eq!(self.run(effort).is_some(), !winner.is_empty());
        TRIED.take()
    }

    /// The same, for a problem that is new to the chain.
    fn tries_afresh(&mut self, effort: Effort, winner: &'static str) -> String {
        self.progress = Progress::default();
        self.tries(effort, winner)
    }
}

#[test]
fn an_effort_tries_its_stages_in_order_until_a_verdict() {
    let tries = |effort, winner| Bench::new(STAND_INS).tries(effort, winner);
    assert_eq!(tries(Effort::Cheap, ""), "c");
    assert_eq!(tries(Effort::Brief, ""), "cabXY");
    assert_eq!(tries(Effort::Full(AGES), "r"), "cabXYtZr");
    assert_eq!(tries(Effort::Full(AGES), "b"), "cab");
    assert_eq!(tries(Effort::Full(Duration::MAX), "c"), "c");
}

#[test]
fn a_greater_effort_goes_on_where_a_lesser_one_stopped() {
    let mut bench = Bench::new(STAND_INS);
    for (effort, tried) in [(Effort::Cheap, "c"), (Effort::Brief, "abXY")] {
        assert!(!bench.chain.has_spent(bench.progress, effort));
        assert_eq!(bench.tries(effort, ""), tried);
        assert!(bench.chain.has_spent(bench.progress, effort));
    }
    assert_eq!(bench.tries(Effort::Full(Duration::ZERO), ""), "tZ");
    assert_eq!(bench.tries(Effort::Full(AGES), "r"), "r");
}

#[test]
fn a_winner_moves_to_the_front_but_the_back_end_stays_last_in_the_brief_stage() {
    let mut bench = Bench::new(STAND_INS);
    assert_eq!(bench.tries_afresh(Effort::Brief, "b"), "cab");
    assert_eq!(bench.tries_afresh(Effort::Brief, "Y"), "cbaXY");
    assert_eq!(bench.tries_afresh(Effort::Full(AGES), "Z"), "cbaYXtZ");
    assert_eq!(bench.tries_afresh(Effort::Full(AGES), "r"), "cbaYXZtr");
}

#[test]
fn a_method_that_an_alarm_cut_short_is_tried_again() {
    static ALARM: AtomicU64 = AtomicU64::new(0);
    let brief: Methods = &[&StandIn("a"), &StandIn("!"), &StandIn("b")];
    let mut bench = Bench::new(Stages { brief, ..STAND_INS });
    bench.limits.alarms.push(&ALARM);
    assert_eq!(bench.tries(Effort::Full(AGES), ""), "ca!");
    assert!(!bench.chain.has_spent(bench.progress, Effort::Brief));
    bench.limits.alarms.clear();
    assert_eq!(bench.tries(Effort::Brief, ""), "!b");
}

#[test]
fn timed_rounds_grow_and_come_to_an_end() {
    let mut bench = Bench::new(STAND_INS);
    bench.tries(Effort::Full(AGES), "");
    let turns = (0..=MAX_TIMED_ROUNDS).map(|round| FIRST_TURN * TURN_GROWTH.pow(round));
    assert_eq!(TURNS.take(), turns.collect::<Vec<_>>());
    // However often the problem comes back, it gets one round of the greatest length.
    for _ in 0..300 {
        assert_eq!(bench.tries(Effort::Full(AGES), ""), "r");
    }
}

#[test]
#[should_panic(expected = "a cheap method uses the back end")]
fn the_cheap_stage_never_has_the_back_end() {
    Chain::new(Stages { cheap: &[&SmtBits], ..NONE });
}

#[test]
fn a_solution_of_the_back_end_counts_only_if_it_solves_the_problem() {
    let lists: [Methods; 2] = [&[&SmtBits], &[&SmtIntegers]];
    let sat = |x, y| Verdict::Sat(vec![x, y]);
    for brief in lists {
        for (answer, counts) in [(sat(3, 7), true), (sat(3, 8), false), (Verdict::Unsat, true)] {
            let mut bench = Bench::new(Stages { brief, ..NONE });
            bench.backend.answer = Some(answer.clone());
            assert_eq!(bench.run(Effort::Brief), counts.then_some(answer));
            assert_eq!(bench.stats.z3_queries, 1);
        }
    }
}

#[test]
fn integers_are_not_asked_about_again_after_a_false_solution() {
    let list: Methods = &[&SmtIntegers];
    let mut bench = Bench::new(Stages { cheap: &[], brief: list, thorough: list, timed: list });
    bench.backend.answer = Some(Verdict::Sat(vec![3, 8]));
    assert_eq!(bench.run(Effort::Full(AGES)), None);
    assert_eq!(bench.backend.budgets.len(), 1);
}

#[test]
fn the_back_end_gets_more_at_each_stage() {
    let list: Methods = &[&SmtBits];
    let mut bench = Bench::new(Stages { cheap: &[], brief: list, thorough: list, timed: list });
    assert_eq!(bench.run(Effort::Full(AGES)), None);
    let counted = [Budget::Incremental, Budget::Limited(THOROUGH_BITS_LIMIT)];
    let timed = [FIRST_TURN, FIRST_TURN * TURN_GROWTH].map(Budget::Timed);
    assert_eq!(bench.backend.budgets[..4], [counted, timed].concat());
}
