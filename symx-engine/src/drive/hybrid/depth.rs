//! Finds out whether the paths of large inputs fork more, long before the search gets to them.

use crate::exec::{Executor, Ledger, Progress, Purpose};
use crate::fuzz::Stored;
use crate::native::tape;
use crate::tuning::drive::{CONCOLIC_STEPS, SOUNDED_INPUTS, SOUNDING};
use crate::world::Inputs;

/// Follows the longest inputs. Gives the size of the first whose path has over so many forks.
pub fn find_deeper(exec: &mut Executor, mut inputs: Vec<Stored>, forks: u32) -> Option<usize> {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::testing::*;
    use crate::outcome::Draw;

    #[test]
    fn a_deep_path_is_found_behind_a_longer_input_that_ends_at_once() {
        extern "C-unwind" fn test() {
            if is_seven(byte()) == 0 {
                std::hint::black_box(sevens::<6>());
            }
        }
        let exec = &mut executor(test, &config());
        let input = |first, len| {
            let tape = tape::encode(&vec![Draw::Int(first); len]);
            Stored { is_studied: false, tape }
        };
        assert_eq!(find_deeper(exec, vec![input(7, 9)], 6), None);
        assert_eq!(find_deeper(exec, vec![input(7, 9), input(0, 7)], 6), Some(0));
        assert_eq!(find_deeper(exec, vec![input(7, 9), input(0, 7)], 7), None);
    }
}
