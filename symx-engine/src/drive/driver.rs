//! The top loop of an exploration, and the outcome that it comes to.

use super::collect::Collector;
use super::duty::{Duty, Standing};
use super::failures::Failures;
use super::guess::HashGuess;
use super::hybrid::Hybrid;
use super::patience::Patience;
use super::portfolio::Portfolio;
use super::skewed::Skewed;
use super::slow::Slow;
use super::spurt::Spurt;
use super::workers::{Pool, Side};
use super::{Sink, coverage, schedules, shard, spot_check};
use crate::config::Config;
use crate::exec::{Executor, Ledger, Restart};
use crate::merge::Merger;
use crate::outcome::{Outcome, Partial, ReasonKind, Stats};
use crate::search::Origin;
use crate::tuning::drive::{LATEST_RESTART, LONGEST_TURN, LOOK_PERIOD, PROGRESS_PERIOD};
use std::rc::Rc;
use std::time::Instant;

pub struct Driver<'a> {
    config: &'a Config,
    sink: Sink<'a>,
    exec: Executor,
    merger: Merger,
    portfolio: Portfolio,
    pool: Pool,
    hybrid: Hybrid,
    guess: HashGuess,
    skewed: Skewed,
    slow: Slow<'a>,
    duty: Duty,
    spurt: Spurt,
    failures: Failures<'a>,
    collector: Collector,
    patience: Patience,
    has_stopped_early: bool,
    /// Equal for shards that divided the input in the same way.
    division: Option<u64>,
    /// When start-up ended.
    ready: Instant,
    peak_states: usize,
}

impl<'a> Driver<'a> {
    pub fn new(
        mut exec: Executor,
        hybrid: Hybrid,
        config: &'a Config,
        sink: Sink<'a>,
        ready: Instant,
    ) -> Self {
        hybrid.connect(&mut exec.m.solver);
        let (origin, division) = match config.shard.filter(|shard| shard.count > 1) {
            Some(shard) => {
                let (origin, division) = shard::divide(&mut exec, shard);
                (origin, Some(division))
            }
            None => (Origin { tasks: vec![exec.root()], ledger: Ledger::default() }, None),
        };
        Self {
            config,
            sink,
            merger: Merger::new(Rc::clone(&exec.m.image), config),
            portfolio: Portfolio::new(&exec, config, origin),
            pool: Pool::new(config),
            hybrid,
            guess: HashGuess::new(config),
            skewed: Skewed::default(),
            slow: Slow::new(config),
            duty: Duty::new(config),
            spurt: Spurt::default(),
            failures: Failures::new(sink),
            collector: Collector::new(config),
            patience: Patience::new(config),
            has_stopped_early: false,
            exec,
            division,
            ready,
            peak_states: 0,
        }
    }

    /// Works until a search is done or a budget is. In a worker this does not return.
    pub fn explore(mut self) -> Outcome {
        let mut reported = Instant::now();
        while !self.portfolio.is_done() && self.step() {
            if reported.elapsed() >= PROGRESS_PERIOD {
                reported = Instant::now();
                self.pool.report_progress(self.stats(), self.sink);
            }
        }
        if !self.portfolio.is_proof() && self.config.shard.is_none() && !self.has_stopped_early {
            self.hybrid.finish(&mut self.exec, &mut self.failures, &mut self.slow);
        }
        if !self.portfolio.is_proof() {
            self.hybrid.keep_inputs();
        }
        self.failures.finish_minimizing(&mut self.exec);
        self.conclude()
    }

    /// Gives every part its turn, and one search a quantum. Says whether to go on.
    fn step(&mut self) -> bool {
        let Self { exec, merger, portfolio, pool, hybrid, guess, failures, collector, .. } = self;
        failures.report_minimized(exec);
        let forecast = || Some(portfolio.plain().forecast(exec, false)? / pool.most() as u32);
        exec.is_spurting = !exec.budget.is_counted()
            && self.spurt.is_on(exec.budget.elapsed(), || portfolio.stage(exec), forecast);
        hybrid.stand_back(exec.is_spurting, exec.clock());
        hybrid.exchange(exec, failures, &mut self.slow);
        if pool.attend(exec, portfolio, failures) == Side::NewWorker {
            // The fuzzer's process and its connection are the leader's.
            std::mem::forget(std::mem::take(hybrid));
            guess.give_up();
            self.slow.after_fork();
            self.peak_states = 0;
        }
        if exec.has_enough_failures() || portfolio.is_done() {
            return false;
        }
        self.has_stopped_early = !pool.is_worker()
            && !failures.any()
            && self.patience.is_over(exec, portfolio, hybrid, failures);
        let is_hopeless = self.has_stopped_early.then_some(ReasonKind::Timeout);
        if let Some(kind) = pool.spent(exec).or(is_hopeless) {
            tracing::debug!(?kind, early = self.has_stopped_early, "a budget is spent");
            hybrid.set_cores(exec, 0);
            pool.abandon(exec, portfolio, failures, kind);
            return false;
        }
        let is_judge = !pool.is_worker() && !failures.any();
        if is_judge && self.duty.is_due(exec.budget.elapsed()) {
            let standing = standing(exec, portfolio, hybrid, pool);
            // A merging search that has no forecast cannot make the plain one's proof any less near.
            let forecast = standing.forecast.or_else(|| portfolio.plain().forecast(exec, false));
            hybrid.await_proof(forecast.is_some_and(|time| time < standing.budget));
            let lead = self.duty.judge(standing);
            hybrid.set_cores(exec, pool.let_fuzzers_lead(lead));
        }
        let fuzzers_lead = pool.do_fuzzers_lead() && !failures.any();
        if fuzzers_lead && (self.duty.is_resting() || exec.budget.is_full()) {
            std::thread::sleep(LOOK_PERIOD);
        } else {
            let began = fuzzers_lead.then(Instant::now);
            if exec.budget.is_winding_down() || !guess.step(exec, merger, failures) {
                exec.turn_ends = (!exec.budget.is_counted()).then(|| Instant::now() + LONGEST_TURN);
                // A test with a hash to guess is most likely an interpreter.
                let holds_merging = guess.is_searching()
                    || exec.is_spurting && self.spurt.holds_merging(exec.budget.elapsed());
                let search = portfolio.step(exec, merger, holds_merging);
                exec.turn_ends = None;
                failures.confirm_all(exec, search.ledger_mut());
            }
            self.duty.has_worked(began);
        }
        self.skewed.follow_leads(exec, failures);
        self.slow.work(exec, failures);
        hybrid.hold_fuzzers(exec, failures);
        collector.collect_if_due(exec, merger, portfolio.waiting(), |visit| {
            portfolio.each_term(visit);
            guess.each_term(visit);
        });
        self.peak_states = self.peak_states.max(portfolio.waiting());
        match exec.take_restart() {
            // A worker goes on with its part until the leader recalls it.
            Some(Restart::HashKeys) if pool.pass_on_restart(exec) => {}
            // Later, more would be lost than gained.
            Some(Restart::Utf8) if pool.is_worker() || exec.clock() > LATEST_RESTART => {}
            Some(cause) => {
                tracing::debug!(?cause, "every search starts again");
                portfolio.restart(exec);
            }
            None => {}
        }
        true
    }

    /// What this process has done.
    fn stats(&self) -> Stats {
        let (exec, solver) = (&self.exec, self.exec.m.solver.stats());
        let covering_runs = exec.coverage().map_or(0, |recorder| recorder.native_runs());
        Stats {
            wall_ms: exec.budget.elapsed().as_millis() as u64,
            explore_us: self.ready.elapsed().as_micros() as u64,
            instructions: exec.m.steps,
            queries: solver.queries,
            z3_queries: solver.z3_queries,
            z3_ms: solver.z3_time.as_millis() as u64,
            native_runs: self.hybrid.native_runs() + self.failures.native_runs() + covering_runs,
            edges: self.hybrid.edges(),
            workers: self.pool.forked(),
            peak_states: self.peak_states as u64,
            peak_memory_bytes: exec.budget.peak_memory(),
            ..self.portfolio.stats()
        }
    }

    fn conclude(mut self) -> Outcome {
        self.exec.budget.measure();
        let stats = self.stats();
        let Self {
            config,
            sink,
            mut exec,
            merger,
            portfolio,
            pool,
            failures,
            division,
            hybrid,
            ..
        } = self;
        let (left, least_open) = (portfolio.waiting(), portfolio.least_open());
        // A shard has only a part of each size.
        let mut proved_up_to = portfolio.proved_up_to().filter(|_| division.is_none());
        let is_cut_short = !portfolio.is_done();
        let mut ledger = portfolio.finish();
        let failed = failures.any();
        tracing::info!(
            paths = stats.paths,
            left,
            failed,
            is_complete = ledger.is_complete(),
            "the search has ended"
        );
        if !failed && ledger.is_complete() {
            assert!(
                !is_cut_short || pool.is_worker(),
                "a search stopped early, and gave no reason"
            );
        }
        let claims = !failed && (ledger.is_complete() || proved_up_to.is_some());
        let has_escape = claims && refuse_escapes(&exec, &mut ledger);
        let least_open = if has_escape { Some(0) } else { least_open };
        let image = Rc::clone(&exec.m.image);
        let explains = !pool.is_worker()
            && (config.coverage || !(failed || ledger.is_complete() && !is_cut_short));
        let reasons = ledger.reasons(&image);
        let diverged = reasons.iter().any(|reason| reason.kind == ReasonKind::Divergence);
        proved_up_to.take_if(|_| failed || diverged || has_escape || reasons.is_empty());
        let partial = proved_up_to.and_then(|size| {
            let limits = exec.world.length_limits();
            let of = limits.last().map(|&(limit, _)| limit).filter(|&limit| limit > size)?;
            let in_bytes = limits.iter().all(|&(_, is_bytes)| is_bytes);
            Some(Partial { size, of, in_bytes, larger_runs: hybrid.passes_over(size) })
        });
        let mut outcome = Outcome {
            partial,
            stopped_early: self.has_stopped_early && is_cut_short,
            satisfiable: stats.paths > 0 || failed,
            failures: failures.into_reported(),
            reasons,
            assumptions: exec.world.relied_on(&exec.m),
            unchecked: exec.m.unchecked_crates().into_iter().collect(),
            notes: exec.world.notes.iter().map(|&note| note.to_owned()).collect(),
            read_outside: exec.world.has_read_outside(&exec.m),
            cover_labels: exec.world.cover_labels.iter().cloned().collect(),
            covered: Vec::new(),
            script: exec.world.script.coverage(),
            hot_spots: if explains { ledger.work.hot_spots(&image) } else { Vec::new() },
            coverage: None,
            division,
            stats,
        };
        coverage::finish(&mut exec, &mut outcome);
        let mut outcome = pool.conclude(&mut exec, outcome, &ledger.work, (left, least_open));
        let reached = exec.m.code.reached.len();
        schedules::explore(&mut exec, config, sink, &mut outcome);
        if exec.m.code.reached.len() > reached && outcome.failures.is_empty() {
            add_later_code(&mut exec, &mut outcome);
        }
        if !outcome.reasons.is_empty() && outcome.failures.is_empty() {
            outcome.reasons.extend(self.slow.reason(&exec));
        }
        if outcome.failures.is_empty() {
            outcome.notes.extend(self.slow.note());
        }
        spot_check::check(&exec.runner, config, ledger.sample(), &mut outcome);
        // The process is about to end, and freeing every term and page one by one takes a while.
        std::mem::forget((exec, merger));
        outcome
    }
}

fn standing(exec: &Executor, portfolio: &Portfolio, hybrid: &Hybrid, pool: &Pool) -> Standing {
    let now = exec.budget.elapsed();
    Standing {
        now,
        budget: (exec.budget.time_left() + now).saturating_mul(pool.most() as u32),
        open: portfolio.least_busy(),
        longest: exec.world.length_limits().last().map_or(0, |&(limit, _)| limit),
        forecast: portfolio.forecast(exec),
        gained: hybrid.gained(),
        is_full: exec.budget.is_full(),
    }
}

/// Other schedules may reach code that the first did not, and what is claimed must hold of that too.
fn add_later_code(exec: &mut Executor, outcome: &mut Outcome) {
    let mut ledger = Ledger::default();
    if refuse_escapes(exec, &mut ledger) {
        outcome.partial = None;
    }
    let (unchecked, notes) = (exec.m.unchecked_crates(), exec.world.notes.iter());
    outcome.absorb(Outcome {
        reasons: ledger.reasons(&exec.m.image),
        unchecked: unchecked.into_iter().collect(),
        notes: notes.map(|&note| note.to_owned()).collect(),
        ..Outcome::default()
    });
}

/// Neither a hint nor a stub reaches a copy of its function that was inlined, so a proof cannot rest
/// on it. Says whether there is one.
fn refuse_escapes(exec: &Executor, ledger: &mut Ledger) -> bool {
    let code = &exec.m.code;
    let blocks = code.reached.iter().filter_map(|&start| code.lifted(start));
    let instructions = blocks.flat_map(|block| block.marks.iter().map(|mark| mark.addr));
    let hinted = exec.world.hinted.find_inlined(&exec.m.image, instructions.clone());
    let hinted =
        hinted.map(|(name, at)| (format!("a hint for `{name}`, which is also inlined"), at));
    let Some((detail, at)) =
        hinted.or_else(|| exec.world.stubbed.find_escape(&exec.m, instructions))
    else {
        return false;
    };
    ledger.drop_inputs(ReasonKind::Unsupported, detail, [at].into());
    true
}
