//! Restarts the fuzzing process when it dies, and confirms each failure in a fresh one.

use super::campaign::Campaign;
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
    let Some(&[seed]) = shared.requests.records().next().map(|first| first.words) else { return };
    let mut seeds = fastrand::Rng::with_seed(seed);
    let mut patience = FIRST_PATIENCE;
    let mut objective = Objective::default();
    let mut effects = 0;
    let mut false_alarms = 0;
    let mut has_exited = false;
    let pace = Pace::start();
    let mut careful = Campaign::new(server, seeds.fork(), pace);
    for restarts in 0_u64.. {
        // A test that keeps failing only after other runs has state, and needs a process per input.
        // An allowed `exit` ends a shared process, perhaps at the same seed each time. The careful
        // campaign outlives its runs, so it then gets every other turn.
        let shares_process = false_alarms < MAX_FALSE_ALARMS && !has_exited;
        let mut ending = if shares_process {
            let campaign = Campaign::new(server, seeds.fork(), pace.resumed());
            server.supervise(patience, || campaign.run_in_this_process(&objective))
        } else {
            careful.run_one_fresh(patience)
        };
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
                Status::of(shared).alarm.store(1, Ordering::SeqCst);
            }
            Ending::Effect if effects < MAX_EFFECTS => {
                effects += 1;
                shared.results.push(result::EFFECT, &[], &tape::encode(&tape));
            }
            Ending::Hung => patience = (patience + patience / 4).min(RUN_LIMIT),
            Ending::Passed | Ending::Rejected => {}
            Ending::Failed(_) | Ending::Effect => {
                let millis = (restarts / RESTARTS_PER_BACKOFF_MS).min(MAX_BACKOFF_MS);
                std::thread::sleep(Duration::from_millis(millis));
            }
        }
    }
}
