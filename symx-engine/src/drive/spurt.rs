//! Lets a proof that is soon due have the cores to itself.
//!
//! In a large program, each input that the fuzzer passes on costs the engine a long run up to the first
//! branch, and so does a merging search. A short proof would lose a third of its time to those and to the
//! fuzzer. They wait during a slow start, and while the proof is due within a few times what that took.
//! In any test the fuzzer also waits once a search that prunes is closing in, but merging does not, as it
//! may yet overtake. Meanwhile the search prunes, and takes the sizes strictly in turn.

use crate::tuning::drive::{CLOSING_SPURT, LONGEST_SPURT, LOOK_PERIOD, SLOW_START, SPURT_LENGTH};
use crate::tuning::search::SHORT_SEARCH;
use std::time::Duration;

/// How far a search has got.
#[derive(Clone, Copy)]
pub enum Stage {
    /// It has sizes ahead of it, and no path has passed yet.
    Starting,
    Searching,
    /// It has covered a size.
    Growing,
    /// It has covered half of them, by pruning, and has left any other search behind.
    Closing,
}

#[derive(Default)]
pub struct Spurt {
    /// When a large program's ends at the latest. That is fixed once some size is covered.
    end: Option<Duration>,
    is_on: bool,
    next_look: Duration,
}

impl Spurt {
    /// Whether the search is to work alone. `forecast` gives the age at which it will be done.
    pub fn is_on(
        &mut self,
        now: Duration,
        stage: impl FnOnce() -> Stage,
        forecast: impl FnOnce() -> Option<Duration>,
    ) -> bool {
        if now >= CLOSING_SPURT {
            return false;
        } else if now < self.next_look {
            return self.is_on;
        }
        let (due, end) = match (stage(), self.end) {
            (Stage::Starting, None) => return (SLOW_START..SHORT_SEARCH).contains(&now),
            (Stage::Searching, None) => return false,
            (Stage::Closing, Some(end)) if now >= end => (LONGEST_SPURT, CLOSING_SPURT),
            (_, Some(end)) => (end, end),
            (_, None) => {
                let length = if now < SLOW_START { 1 } else { SPURT_LENGTH };
                let end = *self.end.insert(LONGEST_SPURT.min(now * length));
                (end, end)
            }
        };
        self.next_look = now + LOOK_PERIOD;
        self.is_on = now < end && forecast().is_none_or(|time| time < due);
        self.is_on
    }

    /// Whether merging waits too, if it is on.
    pub fn holds_merging(&self, now: Duration) -> bool {
        self.end.is_none_or(|end| now < end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first and last millisecond of the spurt, if a size is covered at `start`.
    fn span(before: Stage, start: u64, forecast: impl Fn(u64) -> u64) -> Option<(u64, u64)> {
        let (mut spurt, time) = (Spurt::default(), Duration::from_millis);
        let stage = |now| if now < start { before } else { Stage::Growing };
        let mut is_on = |now| spurt.is_on(time(now), || stage(now), || Some(time(forecast(now))));
        let all = Vec::from_iter((0..5000).step_by(10).filter(|&now| is_on(now)));
        Some((*all.first()?, *all.last()?))
    }

    #[test]
    fn a_wrong_forecast_holds_the_fuzzer_up_for_a_bounded_time() {
        let spans = [20, 50, 150, 600, 2000].map(|start| span(Stage::Searching, start, |now| now));
        assert_eq!(spans, [None, Some((50, 240)), Some((150, 740)), Some((600, 990)), None]);
    }

    #[test]
    fn so_does_a_start_that_never_ends() {
        let spans = [20, 50, 2000].map(|start| span(Stage::Starting, start, |now| now));
        assert_eq!(spans, [None, Some((30, 240)), Some((30, 240))]);
    }

    #[test]
    fn a_small_test_spurts_only_while_it_closes_in_and_is_due() {
        let span = |closing_from: u64, forecast: u64| {
            let (mut spurt, time) = (Spurt::default(), Duration::from_millis);
            let stage = |now| if now < closing_from { Stage::Growing } else { Stage::Closing };
            let mut is_on = |now| spurt.is_on(time(now), || stage(now), || Some(time(forecast)));
            let all = Vec::from_iter((10..5000).step_by(10).filter(|&now| is_on(now)));
            assert!(all.iter().all(|&now| !spurt.holds_merging(time(now))));
            Some((*all.first()?, *all.last()?))
        };
        assert_eq!(
            [span(150, 900), span(150, 1100), span(2500, 900)],
            [Some((150, 1990)), None, None]
        );
    }

    #[test]
    fn it_ends_as_soon_as_the_proof_recedes() {
        assert_eq!(span(Stage::Searching, 150, |now| 2 * now), Some((150, 370)));
        assert_eq!(span(Stage::Searching, 150, |_| 800), None);
    }
}
