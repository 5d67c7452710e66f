//! The top loop of an exploration.

use super::engine::Engine;
use super::lane::Lane;
use crate::outcome::Event;
use std::time::{Duration, Instant};

const PROGRESS_PERIOD: Duration = Duration::from_millis(250);

pub fn explore(engine: &mut Engine) {
    let mut lane = Lane::new(engine.config.search, engine.config.seed);
    lane.add(engine, Box::new(engine.root.clone()));
    let mut reported = Instant::now();
    while !lane.is_done() {
        engine.exchange();
        if engine.has_enough_failures() {
            break;
        }
        if let Some(kind) = engine.budget.spent(engine.m.steps) {
            lane.abandon(engine, kind);
            break;
        }
        lane.step(engine);
        engine.stats.peak_states = engine.stats.peak_states.max(lane.waiting() as u64);
        if std::mem::take(&mut engine.confirmed.restart) {
            return explore(engine);
        }
        if reported.elapsed() >= PROGRESS_PERIOD {
            reported = Instant::now();
            let stats = engine.current_stats();
            (engine.sink)(Event::Progress(stats));
        }
    }
    std::mem::forget(lane);
}
