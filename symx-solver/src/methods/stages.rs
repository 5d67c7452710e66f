//! The methods that the solver has, the stages in which each is tried, and what each gets there.

use super::attempt::{Attempt, Resources};
use super::chain::Stages;
use super::method::{Method, Stage};
use super::propagate::{State, cones};
use super::{algebra, circuit, integer, nearby, pieces, scan, split, sweep};
use crate::backend::Budget;
use crate::expr::Terms;
use crate::problem::{Problem, Tables, Verdict};
use crate::tuning::{
    BRIEF_DIAGRAM_WORK, BRIEF_EVALUATIONS, BRIEF_INTEGERS_LIMIT, BRIEF_PIECES, BRIEF_SCAN,
    BRIEF_WORK, CHEAP_WORK, LONG_DIAGRAM_TIME, LONG_DIAGRAM_WORK, NONLINEAR_LIMIT, READING_WORK,
    SCAN_OF_PRODUCTS, STEPS_PER_MICROSECOND, THOROUGH_BITS_LIMIT, TURN_GROWTH,
};
use std::time::Instant;

/// A new method implements [`Method`], and is named here in each stage that it joins.
pub const STAGES: Stages = Stages {
    cheap: &[&Guess, &Search],
    brief: &[
        &Cones,
        &Search,
        &CaseSplits,
        &Enumeration,
        &Pieces,
        &Diagrams,
        &Scan,
        &SmtIntegers,
        &SmtBits,
    ],
    thorough: &[
        &Cones,
        &Enumeration,
        &Pieces,
        &Diagrams,
        &CaseSplits,
        &Scan,
        &SmtIntegers,
        &SmtProducts,
        &SmtReals,
        &SmtBits,
        &Search,
    ],
    timed: &[&Enumeration, &Pieces, &Diagrams, &SmtIntegers, &SmtProducts, &SmtReals, &SmtBits],
};

/// About how many steps of the problem a search may visit.
fn work(problem: &Problem, stage: Stage) -> usize {
    let allowance = if matches!(stage, Stage::Cheap) { CHEAP_WORK } else { BRIEF_WORK };
    stage.scale() * allowance.for_steps(problem.steps.len())
}

/// The inputs that are closest to the path's model, the least and the greatest.
struct Guess;

impl Method for Guess {
    fn name(&self) -> &'static str {
        "guess"
    }

    fn solve(&self, attempt: &mut Attempt, _: Stage) -> Option<Verdict> {
        attempt.root.guess(attempt.terms, attempt.problem).map(Verdict::Sat)
    }
}

/// Short tries of local search, algebra, enumeration and bisection.
struct Search;

impl Method for Search {
    fn name(&self) -> &'static str {
        "search"
    }

    fn solve(&self, attempt: &mut Attempt, stage: Stage) -> Option<Verdict> {
        let Attempt { terms, problem, ref root, .. } = *attempt;
        if problem.is_overdue() {
            return None;
        }
        let work = work(problem, stage);
        // Local search and enumeration still have a chance on a long problem, such as merging makes.
        let long = work + 8 * problem.steps.len();
        let by = |part: &'static str| move |_: &Verdict| tracing::trace!(part, "search succeeded");
        (nearby::solve(terms, problem, root, long / 8).inspect(by("nearby")))
            .or_else(|| {
                algebra::solve(terms, problem, root, &mut (2 * work)).inspect(by("algebra"))
            })
            .or_else(|| {
                sweep::solve(terms, problem, root, long * 16, problem.deadline).inspect(by("sweep"))
            })
            .or_else(|| split::by_halves(terms, problem, root, work).inspect(by("bisection")))
    }
}

/// Narrows what later methods start from. If that shows anything new, guesses and tries algebra again.
pub(super) struct Cones;

impl Cones {
    pub(super) fn sharpen(
        terms: &Terms,
        problem: &Problem,
        root: &mut State,
        evaluations: usize,
        mut work: usize,
    ) -> Option<Verdict> {
        let before = root.facts.clone();
        if cones::sharpen(terms, problem, root, evaluations).is_err() {
            return Some(Verdict::Unsat);
        } else if root.facts == before {
            return None;
        }
        let guess = root.guess(terms, problem).map(Verdict::Sat);
        guess.or_else(|| algebra::solve(terms, problem, root, &mut work))
    }
}

impl Method for Cones {
    fn name(&self) -> &'static str {
        "cones"
    }

    fn solve(&self, attempt: &mut Attempt, stage: Stage) -> Option<Verdict> {
        let Attempt { terms, problem, ref mut root, .. } = *attempt;
        Self::sharpen(terms, problem, root, stage.scale() * BRIEF_EVALUATIONS, work(problem, stage))
    }
}

/// Algebra on each combination of the problem's truth values.
struct CaseSplits;

impl Method for CaseSplits {
    fn name(&self) -> &'static str {
        "case splits"
    }

    fn solve(&self, attempt: &mut Attempt, stage: Stage) -> Option<Verdict> {
        split::by_cases(attempt.terms, attempt.problem, &attempt.root, work(attempt.problem, stage))
    }
}

/// Every input, if there are few enough.
struct Enumeration;

impl Method for Enumeration {
    fn name(&self) -> &'static str {
        "enumeration"
    }

    fn solve(&self, attempt: &mut Attempt, stage: Stage) -> Option<Verdict> {
        let (evaluations, until) = match stage {
            // It gives up at once if the time is too short, so it can be offered more than a turn.
            Stage::Timed(round) => {
                let time = (4 * round.turn).min(round.left() / 2);
                let evaluations = (time.as_micros() as usize).saturating_mul(STEPS_PER_MICROSECOND);
                (evaluations, Some(Instant::now() + time))
            }
            _ => (stage.scale() * BRIEF_EVALUATIONS, attempt.problem.deadline),
        };
        sweep::solve(attempt.terms, attempt.problem, &attempt.root, evaluations, until)
    }
}

/// Every value of a problem's one input.
struct Scan;

impl Method for Scan {
    fn name(&self) -> &'static str {
        "scan"
    }

    fn solve(&self, attempt: &mut Attempt, stage: Stage) -> Option<Verdict> {
        let Attempt { terms, problem, ref root, .. } = *attempt;
        let limits = attempt.resources.limits;
        // Z3 is quicker on anything but products, if it is given as long.
        let scale =
            if problem.traits.products { stage.scale() * SCAN_OF_PRODUCTS } else { stage.scale() };
        scan::solve(terms, problem, root, scale * BRIEF_SCAN, &|| limits.must_stop())
    }
}

/// Cells of inputs on which every step is affine.
struct Pieces;

impl Method for Pieces {
    fn name(&self) -> &'static str {
        "affine pieces"
    }

    fn solve(&self, attempt: &mut Attempt, stage: Stage) -> Option<Verdict> {
        let Attempt { terms, problem, ref root, .. } = *attempt;
        let (work, until) = match stage {
            _ if !problem.traits.products || problem.traits.floats || problem.inputs.is_empty() => {
                return None;
            }
            Stage::Timed(round) => {
                let time = round.turn.min(round.left() / 2) / problem.inputs.len().pow(2) as u32;
                (usize::MAX, Some(Instant::now() + time))
            }
            // Sums of several inputs seldom come apart into few cells.
            _ => (stage.scale() * BRIEF_PIECES / problem.inputs.len().pow(4), problem.deadline),
        };
        pieces::solve(terms, problem, root, work, until)
    }
}

/// A binary decision diagram for each bit.
struct Diagrams;

impl Method for Diagrams {
    fn name(&self) -> &'static str {
        "decision diagrams"
    }

    fn solve(&self, attempt: &mut Attempt, stage: Stage) -> Option<Verdict> {
        let work = match stage {
            // They cannot be interrupted, so they get one long try, and only if it fits.
            Stage::Timed(round) if round.number == 1 && round.available > LONG_DIAGRAM_TIME => {
                LONG_DIAGRAM_WORK
            }
            Stage::Timed(_) => return None,
            _ => stage.scale() * BRIEF_DIAGRAM_WORK,
        };
        circuit::solve(attempt.terms, attempt.problem, &attempt.root, work)
    }
}

/// The back end, on the problem's reading as integers.
pub(super) struct SmtIntegers;

impl Method for SmtIntegers {
    fn name(&self) -> &'static str {
        "smt integers"
    }

    fn uses_backend(&self) -> bool {
        true
    }

    fn solve(&self, attempt: &mut Attempt, stage: Stage) -> Option<Verdict> {
        let Attempt { terms, problem, .. } = *attempt;
        if !problem.traits.suits_integers() || attempt.progress.integers_fail {
            return None;
        }
        let budget = match stage {
            Stage::Timed(round) => Budget::Timed((round.turn / 2).min(round.left() / 3)),
            _ => Budget::Limited(stage.scale().isqrt() as u32 * BRIEF_INTEGERS_LIMIT),
        };
        let mut work = READING_WORK;
        let system = integer::read(terms, problem, &attempt.root, &mut work)?;
        let verdict = attempt.resources.ask(|resources| {
            if system.refuted {
                return Some(Verdict::Unsat);
            }
            resources.backend.solve_integers(problem, &system, budget, resources.limits)
        })?;
        // The reading has solutions that the problem lacks. Asking again would only find another.
        attempt.progress.integers_fail = !problem.confirms(terms, &verdict);
        (!attempt.progress.integers_fail).then_some(verdict)
    }
}

/// What the back end gets for nonlinear arithmetic, on which it is quick or else never done.
fn nonlinear_budget(stage: Stage) -> Budget {
    match stage {
        Stage::Timed(round) => Budget::Timed((round.turn / 2).min(round.left() / 3)),
        _ => Budget::Limited(NONLINEAR_LIMIT),
    }
}

/// The same, with the products of unknowns kept as such.
struct SmtProducts;

impl Method for SmtProducts {
    fn name(&self) -> &'static str {
        "smt products"
    }

    fn uses_backend(&self) -> bool {
        true
    }

    fn solve(&self, attempt: &mut Attempt, stage: Stage) -> Option<Verdict> {
        let Attempt { terms, problem, .. } = *attempt;
        if !problem.traits.products || problem.traits.floats || attempt.progress.products_fail {
            return None;
        }
        let mut work = READING_WORK;
        let mut system = integer::read(terms, problem, &attempt.root, &mut work)?;
        system.keep_products().then_some(())?;
        let verdict = attempt.resources.ask(|resources| {
            resources.backend.solve_integers(
                problem,
                &system,
                nonlinear_budget(stage),
                resources.limits,
            )
        })?;
        attempt.progress.products_fail = !problem.confirms(terms, &verdict);
        (!attempt.progress.products_fail).then_some(verdict)
    }
}

/// The back end, on finite floats as real numbers that are rounded somehow.
struct SmtReals;

impl Method for SmtReals {
    fn name(&self) -> &'static str {
        "smt reals"
    }

    fn uses_backend(&self) -> bool {
        true
    }

    fn solve(&self, attempt: &mut Attempt, stage: Stage) -> Option<Verdict> {
        let Attempt { problem, ref root, ref mut resources, .. } = *attempt;
        problem.traits.floats.then_some(())?;
        resources.ask(|Resources { backend, limits, .. }| {
            let budget = nonlinear_budget(stage);
            backend.refutes_as_reals(problem, &root.facts, budget, limits).then_some(Verdict::Unsat)
        })
    }
}

/// The back end, on bit-vectors and floats.
pub(super) struct SmtBits;

impl Method for SmtBits {
    fn name(&self) -> &'static str {
        "smt bit-vectors"
    }

    fn uses_backend(&self) -> bool {
        true
    }

    fn solve(&self, attempt: &mut Attempt, stage: Stage) -> Option<Verdict> {
        let Attempt { terms, source, .. } = *attempt;
        let budget = match stage {
            Stage::Cheap | Stage::Brief => Budget::Incremental,
            Stage::Thorough => Budget::Limited(THOROUGH_BITS_LIMIT),
            // A round that would leave too little for the next one takes it all.
            Stage::Timed(round) => match round.left() {
                left if left < round.turn * TURN_GROWTH => Budget::Timed(left),
                _ => Budget::Timed(round.turn),
            },
        };
        attempt.resources.ask(|resources| {
            let problem = resources.compile(terms, source, Tables::Simple)?;
            let Resources { backend, byte_tables, limits, .. } = resources;
            let verdict = backend.solve_bits(terms, byte_tables, &problem, budget, limits)?;
            problem.confirms(terms, &verdict).then_some(verdict)
        })
    }
}
