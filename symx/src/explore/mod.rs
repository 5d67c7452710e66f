//! Explores a test's paths: forking, search, merging, and confirming what is found.

// A task is large, and moves between lists far more often than it is made.
#![allow(clippy::vec_box)]

mod advance;
mod batch;
mod budget;
mod collect;
mod concrete;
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
mod literals;
mod merging;
mod portfolio;
mod retry;
mod schedule;
mod search;
mod setup;
mod shard;
mod share;
mod spot_check;
mod task;
mod workers;

use crate::config::Config;
use crate::image::{Image, whole_test};
use crate::ir::Addr;
use crate::outcome::{Event, Failure, Outcome};
use engine::Engine;
use hybrid::Hybrid;
use spot_check::SpotCheck;
use std::rc::Rc;
use std::time::Instant;
use symx_runtime::Test;

/// Explores `test`, which must be about to run on this thread, until it is done or a budget is.
pub fn run(
    test: &'static Test,
    config: &Config,
    sink: &mut dyn FnMut(Event),
) -> Result<Outcome, String> {
    let started = Instant::now();
    let entry = (Addr(whole_test as *const () as u64), test.run as usize as u64);
    let image = Image::capture(test, config.max_memory)?;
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
    let image = Rc::clone(&engine.m.image);
    let spot_check = std::mem::replace(&mut engine.spot_check, SpotCheck::new(config.seed));
    let mut outcome = Outcome { division, ..crew.conclude(engine) };
    spot_check.check(&image, config, &mut outcome);
    Ok(outcome)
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
        Image::capture(test, config.max_memory)?,
        Hybrid::default(),
        entry,
        config,
        Instant::now(),
        &mut ignore,
    )?;
    engine.run_concretely(Vec::new())
}
