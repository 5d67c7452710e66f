//! Finds out whether the paths of large inputs fork more, long before the search gets to them.

use super::crew::Crew;
use crate::exec::{Executor, Ledger, Progress, Purpose};
use crate::native::tape;
use crate::tuning::drive::{CONCOLIC_STEPS, SOUNDED_INPUTS, SOUNDING};
use crate::world::Inputs;

/// Follows the fuzzer's longest inputs. Gives the size of the first whose path has over so many forks.
pub fn find_deeper(exec: &mut Executor, crew: &Crew, forks: u32) -> Option<usize> {
    let mut inputs = crew.first()?.corpus();
    inputs.sort_by_key(|it| std::cmp::Reverse(it.tape.len()));
    let end = exec.clock() + SOUNDING;
    inputs.iter().take(SOUNDED_INPUTS).find_map(|input| {
        // These paths are also the main search's, so nothing of them is kept.
        let (mut task, mut ledger) = (exec.root(), Ledger::default());
        task.info.local.inputs = Inputs::seeded(tape::decode(&input.tape));
        let until = exec.pause_at(CONCOLIC_STEPS);
        let mut run = exec.start(task, Purpose::Search, &mut ledger);
        while run.info.depth <= forks {
            let is_over = run.exec.clock() > end || run.exec.must_stop();
            if is_over || matches!(run.advance(until, 0), Progress::Ended | Progress::Paused) {
                return None;
            }
            run.take_forks();
        }
        Some(run.info.local.inputs.size())
    })
}
