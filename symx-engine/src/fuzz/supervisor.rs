//! Restarts the fuzzing process when it dies, and confirms each failure in a fresh one.

use super::campaign::Campaign;
use super::executor::{Executor, report_suspect};
use super::feedback::Objective;
use super::pace::Pace;
use super::protocol::{Status, result};
use crate::native::{Ending, Server, tape};
use crate::tuning::fuzz::{
    FIRST_PATIENCE, MAX_BACKOFF_MS, MAX_EFFECTS, MAX_FALSE_ALARMS, RESTARTS_PER_BACKOFF_MS,
};
use crate::tuning::native::RUN_LIMIT;
use std::sync::atomic::Ordering;
use std::time::Duration;

/// The life of the fuzzer's server. It ends when the client goes away.
pub fn serve(server: &Server) {
    let shared = server.shared;
    if !server.wait() {
        return;
    }
    let status = Status::of(shared);
    let mut seeds = fastrand::Rng::with_seed(status.seed.load(Ordering::Relaxed));
    // The stored inputs that ended a process when they were run again, and their generation.
    let mut fatal = (Vec::new(), 0);
    let mut patience = FIRST_PATIENCE;
    let mut objective = Objective::default();
    let mut effects = 0;
    let mut false_alarms = 0;
    let mut has_exited = false;
    let mut pace = Pace::start();
    let mut careful = Campaign::new(server, seeds.fork());
    for restarts in 0_u64.. {
        // A test that keeps failing only after other runs has state, and needs a process per input.
        // An allowed `exit` ends a shared process, perhaps at the same seed each time. The careful
        // campaign outlives its runs, so it then gets every other turn.
        let shares_process = false_alarms < MAX_FALSE_ALARMS && !has_exited;
        let mut ending = if shares_process {
            let campaign = Campaign::new(server, seeds.fork());
            let executor = Executor::new(server, &objective, pace.resumed());
            server.supervise(patience, || campaign.run_in_this_process(executor, &fatal.0))
        } else {
            pace.rest(server);
            careful.run_one_fresh(patience)
        };
        if fatal.1 != status.store.generation() {
            fatal = (Vec::new(), status.store.generation());
        }
        fatal.0.extend((status.replaying.swap(0, Ordering::Relaxed) as usize).checked_sub(1));
        if status.has_retired.swap(0, Ordering::Relaxed) != 0 {
            continue;
        }
        has_exited = shares_process && ending == Ending::Passed;
        let (tape, _) = shared.trace.read();
        if shares_process && matches!(ending, Ending::Failed(_)) {
            ending = server.run_fresh(tape.clone(), patience);
            false_alarms += usize::from(!matches!(ending, Ending::Failed(_)));
        }
        match ending {
            Ending::Failed(_) if objective.is_met(shared) => {
                objective.remember(shared);
                shared.results.push(result::FAILING, &[ending.tag().into()], &tape::encode(&tape));
                // The engine mostly wants no other failure, and needs the core for this one.
                status.held.store(1, Ordering::SeqCst);
                status.alarm.store(1, Ordering::SeqCst);
                server.wait_while(|| status.held.load(Ordering::Relaxed) != 0);
            }
            Ending::Effect if effects < MAX_EFFECTS => {
                effects += 1;
                shared.results.push(result::EFFECT, &[], &tape::encode(&tape));
            }
            Ending::Hung => {
                report_suspect(server, result::SLOW, &tape);
                patience = (patience + patience / 4).min(RUN_LIMIT);
            }
            Ending::Passed | Ending::Rejected => {}
            Ending::Failed(_) | Ending::Effect => {
                let millis = (restarts / RESTARTS_PER_BACKOFF_MS).min(MAX_BACKOFF_MS);
                std::thread::sleep(Duration::from_millis(millis));
            }
        }
    }
}
