//! The top loop of an exploration.

use super::collect::Collector;
use super::engine::Engine;
use super::portfolio::Portfolio;
use super::task::Task;
use super::workers::Crew;
use std::time::{Duration, Instant};

const PROGRESS_PERIOD: Duration = Duration::from_millis(250);

/// Explores all that follows from `tasks`.
pub fn explore(engine: &mut Engine, crew: &mut Crew, tasks: Vec<Task>) {
    let mut portfolio = Portfolio::new(engine, &tasks);
    let mut collector = Collector::new(engine.config);
    let mut reported = Instant::now();
    while !portfolio.is_done() {
        engine.report_minimized();
        engine.exchange();
        crew.attend(engine, &mut portfolio);
        if engine.has_enough_failures() || portfolio.is_done() {
            break;
        }
        if let Some(kind) = crew.spent(engine) {
            crew.abandon(engine, &mut portfolio, kind);
            break;
        }
        if !engine.speculate() {
            portfolio.step(engine);
        }
        collector.collect_if_due(engine, portfolio.tasks().chain(&tasks), portfolio.waiting());
        count_paths(engine, &portfolio);
        engine.stats.peak_states = engine.stats.peak_states.max(portfolio.waiting() as u64);
        restart_if_wanted(engine, crew, &mut portfolio, &tasks);
        if reported.elapsed() >= PROGRESS_PERIOD {
            reported = Instant::now();
            crew.report_progress(engine);
        }
    }
    count_paths(engine, &portfolio);
    crew.note_end(&portfolio);
    std::mem::forget(portfolio);
}

/// Replaces every lane, if the way in which paths are run has changed.
fn restart_if_wanted(engine: &mut Engine, crew: &Crew, portfolio: &mut Portfolio, tasks: &[Task]) {
    let constrains = std::mem::take(&mut engine.confirmed.restart);
    let changes_keys = engine.m.wants_other_hash_keys();
    // Either kind of key is sound, so a worker goes on with its part until the leader recalls it.
    if constrains || changes_keys && !crew.pass_on_restart(engine) {
        *portfolio = Portfolio::new(engine, tasks);
    }
}

fn count_paths(engine: &mut Engine, portfolio: &Portfolio) {
    let leader = portfolio.leader();
    (engine.stats.paths, engine.stats.path_multiplicity) = (leader.paths, leader.multiplicity);
}
