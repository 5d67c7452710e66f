//! Drives everything that works on one test: the searches that can prove it, the workers and shards
//! that share those, the fuzzer and other ways of finding failures, and confirming what is found.

mod collect;
mod concrete;
mod confirm;
mod coverage;
mod driver;
mod failures;
mod forecast;
mod guess;
mod hybrid;
mod literals;
mod portfolio;
mod shard;
mod share;
mod spot_check;
#[cfg(test)]
mod tests;
mod workers;

use crate::config::Config;
use crate::exec::Executor;
use crate::image::{Image, whole_test};
use crate::ir::Addr;
use crate::outcome::{Event, Failure, Outcome};
use driver::Driver;
use hybrid::Hybrid;
use std::time::Instant;
use symx_runtime::Test;

/// Hears news as it comes.
pub type Sink<'a> = &'a dyn Fn(Event);

/// Explores `test`, which must be about to run on this thread, until it is done or a budget is.
pub fn run(test: &'static Test, config: &Config, sink: Sink) -> Result<Outcome, String> {
    let started = Instant::now();
    let entry = (Addr(whole_test as *const () as u64), test.run as usize as u64);
    let image = Image::capture(test, config.max_memory)?;
    let hybrid = Hybrid::new(config, &image);
    let mut exec = Executor::new(image, entry, config, started)?;
    let ready = Instant::now();
    if test.has_setup() {
        exec.set_up();
    }
    Ok(Driver::new(exec, hybrid, config, sink, ready).explore())
}

/// Runs `case(argument)` in the machine, whose checks see what a native run does not.
pub fn replay(
    test: &'static Test,
    case: extern "C-unwind" fn(usize),
    argument: usize,
    config: &Config,
) -> Result<Option<Failure>, String> {
    let entry = (Addr(case as usize as u64), argument as u64);
    let image = Image::capture(test, config.max_memory)?;
    concrete::run(&mut Executor::new(image, entry, config, Instant::now())?, &Vec::new())
}
