//! The top loop of an exploration.

use super::engine::Engine;
use super::portfolio::Portfolio;
use crate::outcome::Event;
use std::time::{Duration, Instant};

const PROGRESS_PERIOD: Duration = Duration::from_millis(250);

pub fn explore(engine: &mut Engine) {
    let mut portfolio = Portfolio::new(engine, engine.root.clone());
    let mut reported = Instant::now();
    while !portfolio.is_done() {
        engine.exchange();
        if engine.has_enough_failures() {
            break;
        }
        if let Some(kind) = engine.budget.spent(engine.m.steps) {
            portfolio.leader().abandon(engine, kind);
            break;
        }
        if !engine.speculate() {
            portfolio.step(engine);
        }
        let leader = portfolio.leader();
        (engine.stats.paths, engine.stats.path_multiplicity) = (leader.paths, leader.multiplicity);
        engine.stats.peak_states = engine.stats.peak_states.max(portfolio.waiting() as u64);
        if std::mem::take(&mut engine.confirmed.restart) {
            return explore(engine);
        }
        if reported.elapsed() >= PROGRESS_PERIOD {
            reported = Instant::now();
            let stats = engine.current_stats();
            (engine.sink)(Event::Progress(stats));
        }
    }
    std::mem::forget(portfolio);
}
