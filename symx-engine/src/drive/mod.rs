//! Drives everything that works on one test: the searches that can prove it, the workers and shards
//! that share those, the fuzzer and other ways of finding failures, and confirming what is found.

mod collect;
mod concrete;
mod confirm;
mod coverage;
mod driver;
mod duty;
mod failures;
mod forecast;
mod guess;
mod hybrid;
mod load;
mod patience;
mod portfolio;
mod samples;
mod schedules;
mod shard;
mod share;
mod skewed;
mod slow;
mod spot_check;
mod spurt;
mod stride;
#[cfg(test)]
mod tests;
mod workers;

use crate::config::Config;
use crate::exec::Executor;
use crate::ir::Addr;
use crate::native::Runner;
use crate::outcome::{Event, Failure, Outcome};
use driver::Driver;
use hybrid::Hybrid;
use std::time::Instant;

/// Hears news as it comes.
pub type Sink<'a> = &'a dyn Fn(Event);

/// Explores the test, which starts as `entry.0(entry.1)`, until it is done or a budget is.
pub fn run(
    runner: Runner,
    entry: (Addr, u64),
    has_setup: bool,
    config: &Config,
    started: Instant,
    sink: Sink,
) -> Result<Outcome, String> {
    let samples::Loaded { tapes, notes } = samples::load(&runner, config)?;
    let hybrid = Hybrid::new(config, &runner, tapes);
    let mut exec = Executor::new(runner, entry, config, started)?;
    let ready = Instant::now();
    if has_setup {
        exec.set_up();
    }
    let mut outcome = Driver::new(exec, hybrid, config, sink, ready).explore();
    outcome.notes.extend(notes);
    Ok(outcome)
}

/// Runs `entry.0(entry.1)` in the machine, whose checks see what a native run does not.
pub fn replay(
    runner: Runner,
    entry: (Addr, u64),
    config: &Config,
) -> Result<Option<Failure>, String> {
    let exec = &mut Executor::new(runner, entry, config, Instant::now())?;
    match &config.schedule {
        Some(turns) => schedules::replay(exec, config, turns),
        None => concrete::run(exec, &Vec::new()),
    }
}
