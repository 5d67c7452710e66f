//! Lets a proof that is nearly done have the cores to itself.
//!
//! In a large program, each input that the fuzzer passes on costs the engine a long run up to the
//! first branch, and a short proof would lose a third of its time to those and to the fuzzer. They wait
//! while the proof is due within a few times what its start took. So a small test never holds them up.
//! Meanwhile the search prunes, and takes the sizes strictly in turn.

use crate::tuning::drive::{LONGEST_SPURT, LOOK_PERIOD, SPURT_LENGTH, WORKERS_DELAY};
use std::time::Duration;

#[derive(Default)]
pub struct Spurt {
    /// When it ends at the latest. That is fixed once some size is covered.
    end: Option<Duration>,
    is_on: bool,
    next_look: Duration,
}

impl Spurt {
    /// Whether the search is to work alone. It has covered the sizes below `open`, and `forecast` gives
    /// the age at which it will be done.
    pub fn is_on(
        &mut self,
        now: Duration,
        open: impl FnOnce() -> usize,
        forecast: impl FnOnce() -> Option<Duration>,
    ) -> bool {
        if self.end.is_none() && open() > 0 {
            self.end = Some(LONGEST_SPURT.min(now * SPURT_LENGTH));
        }
        let Some(end) = self.end.filter(|&end| (WORKERS_DELAY..end).contains(&now)) else {
            return false;
        };
        if now >= self.next_look {
            self.next_look = now + LOOK_PERIOD;
            self.is_on = forecast().is_none_or(|time| time < end);
        }
        self.is_on
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The first and last millisecond of the spurt, if a size is covered at `start`.
    fn span(start: u64, forecast: impl Fn(u64) -> u64) -> Option<(u64, u64)> {
        let (mut spurt, time) = (Spurt::default(), Duration::from_millis);
        let mut is_on =
            |now| spurt.is_on(time(now), || (now >= start).into(), || Some(time(forecast(now))));
        let all = Vec::from_iter((0..5000).step_by(10).filter(|&now| is_on(now)));
        Some((*all.first()?, *all.last()?))
    }

    #[test]
    fn a_wrong_forecast_holds_the_fuzzer_up_for_a_bounded_time() {
        let spans = [20, 50, 150, 600, 2000].map(|start| span(start, |now| now));
        assert_eq!(spans, [None, Some((100, 190)), Some((150, 590)), Some((600, 990)), None]);
    }

    #[test]
    fn it_ends_as_soon_as_the_proof_recedes() {
        assert_eq!(span(150, |now| 2 * now), Some((150, 290)));
        assert_eq!(span(150, |_| 700), None);
    }
}
