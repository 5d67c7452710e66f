//! Explores a test's paths: forking, search, merging, and confirming what is found.

// A task is large, and moves between lists far more often than it is made.
#![allow(clippy::vec_box)]

mod advance;
mod batch;
mod budget;
mod collect;
mod confirm;
mod coverage;
mod encore;
mod engine;
mod failures;
mod findings;
mod flow;
mod footprint;
mod forecast;
mod fork;
mod frontier;
mod guess;
mod hybrid;
mod lane;
mod merging;
mod portfolio;
mod retry;
mod schedule;
mod search;
mod setup;
mod shard;
mod share;
mod task;
mod workers;

use crate::config::Config;
use crate::image::Image;
use crate::ir::Addr;
use crate::outcome::{Event, Failure, Outcome};
use engine::Engine;
use hybrid::Hybrid;
use std::time::Instant;
use symx_runtime::Test;

/// Explores `test`, which must be about to run on this thread, until it is done or a budget is.
pub fn run(
    test: &'static Test,
    config: &Config,
    sink: &mut dyn FnMut(Event),
) -> Result<Outcome, String> {
    let started = Instant::now();
    let entry = (Addr(test.run as usize as u64), 0);
    let image = Image::capture(test)?;
    let hybrid = Hybrid::new(config, &image);
    let mut engine = Engine::new(image, hybrid, entry, config, started, sink)?;
    if test.has_setup() {
        engine.set_up();
    }
    let (tasks, division) = match config.shard.filter(|shard| shard.count > 1) {
        Some(shard) => {
            let (tasks, division) = engine.divide(shard);
            (tasks, Some(division))
        }
        None => (vec![engine.root.clone()], None),
    };
    let mut crew = workers::Crew::new();
    schedule::explore(&mut engine, &mut crew, tasks);
    engine.finish_fuzzing();
    engine.finish_minimizing();
    Ok(Outcome { division, ..crew.conclude(engine) })
}

/// Runs `case(argument)` in the machine, whose checks see what a native run does not.
pub fn replay(
    test: &'static Test,
    case: extern "C-unwind" fn(usize),
    argument: usize,
    config: &Config,
) -> Result<Option<Failure>, String> {
    let entry = (Addr(case as usize as u64), argument as u64);
    let mut ignore = |_| {};
    let mut engine = Engine::new(
        Image::capture(test)?,
        Hybrid::default(),
        entry,
        config,
        Instant::now(),
        &mut ignore,
    )?;
    engine.run_concretely(Vec::new())
}
