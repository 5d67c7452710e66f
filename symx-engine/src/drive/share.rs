//! How much of the time a merging search gets beside a plain one.

use super::forecast::Forecast;
use crate::exec::{Executor, Gain};
use crate::search::Search;
use crate::tuning::drive::{
    CLEAR_LEAD, DEPTH_BELIEVED_AFTER, DOUBTFUL, EVEN_SHARE, FAVOURED_SHARE, FORECASTS_AFTER,
    GREAT_LAG, GREAT_LEAD, IDLE_SHARE, LARGEST_STAKE, OPENING, TOO_LONG, TRIAL_SHARE, TRIAL_TIME,
    WEIGHED_AFTER,
};
use std::time::Duration;

/// The share by how long each has taken over the small inputs, if that clearly favours one.
pub fn by_progress(exec: &Executor, merging: &Search, plain: &Search) -> Option<f64> {
    let lag = plain.least_busy()?.saturating_sub(merging.least_busy()?);
    if plain.spent() < FORECASTS_AFTER {
        return (lag >= GREAT_LAG && merging.spent() > 3 * OPENING).then_some(TRIAL_SHARE);
    }
    let has_had_its_part = merging.spent() > plain.spent() / CLEAR_LEAD;
    if lag >= GREAT_LAG && (has_had_its_part || is_outrun(exec, merging, plain)) {
        return Some(IDLE_SHARE);
    }
    if lag > 0 && merging.spent() > plain.spent() * 2 {
        return Some(TRIAL_SHARE);
    }
    let deepens = plain.forks_more_when_larger();
    let (merged, apart) = (merging.forecast(exec, deepens)?, plain.forecast(exec, deepens)?);
    // A forecast that has run out only says what has been spent. As much again is likely.
    let merged = if merged <= merging.spent() { merged.saturating_mul(2) } else { merged };
    let has_had_more = merging.spent() > plain.spent();
    // Small inputs flatter merging, as nothing has yet gone to the solver.
    if merged < apart / CLEAR_LEAD && lag <= 1 && !merging.is_stuck() {
        Some(if lag == 1 && has_had_more { EVEN_SHARE } else { FAVOURED_SHARE })
    } else if apart < merged / CLEAR_LEAD {
        Some(IDLE_SHARE)
    } else {
        (has_had_more && merging.least_busy() <= plain.least_busy()).then_some(TRIAL_SHARE)
    }
}

/// Cuts a share down, if the merging search has not got ahead of a plain one that prunes, or that will
/// end in time. Beside one that prunes but will not end, it can still earn a larger share by getting ahead.
pub fn within_reason(share: f64, exec: &Executor, merging: &Search, plain: &Search) -> f64 {
    let is_outpaced = plain.gain() > Gain::None && merging.least_busy() <= plain.least_busy();
    let share = if is_outpaced && merging.spent() > TRIAL_TIME / 2 {
        share.min(TRIAL_SHARE)
    } else {
        share
    };
    let forecast = (share > IDLE_SHARE).then(|| plain.forecast(exec, false)).flatten();
    let searches = [merging, plain].map(|it| (it.least_busy().unwrap_or(0), it.spent()));
    let in_time = forecast.filter(|&time| time / 2 < exec.budget.time_left());
    in_time.map_or(share, |time| share.min(ceiling(searches, time)))
}

/// The most that it then gets, from the open size and the time of each search. With no more than an
/// even share it gets no worker, which could not be made to rest.
fn ceiling(searches: [(usize, Duration); 2], forecast: Duration) -> f64 {
    let [(open, spent), (plain_open, plain_spent)] = searches;
    // One that keeps up may be a single hard query from the end.
    let stake = (forecast / CLEAR_LEAD).clamp(TRIAL_TIME, LARGEST_STAKE);
    if open > plain_open || spent < if open + 1 >= plain_open { stake } else { TRIAL_TIME } {
        1.0
    } else if spent < (spent + plain_spent).mul_f64(TRIAL_SHARE) {
        EVEN_SHARE
    } else {
        IDLE_SHARE
    }
}

/// The share of this process, while workers have all that is left of the plain search. A small one
/// leaves its core to them.
pub fn beside_workers(exec: &Executor, merging: &Search, plain: &Search) -> f64 {
    if is_outrun(exec, merging, plain) { IDLE_SHARE } else { 1.0 }
}

/// Whether the plain search is far ahead, or is ahead and may well finish.
fn is_outrun(exec: &Executor, merging: &Search, plain: &Search) -> bool {
    let is_ahead = |by| plain.least_busy() >= merging.least_busy().map(|size| size + by);
    let forecast = |search: &Search| search.forecast(exec, false);
    is_ahead(2 * GREAT_LAG)
        || is_ahead(1)
            && forecast(plain).is_some_and(|apart| {
                apart < exec.budget.time_left().saturating_mul(CLEAR_LEAD)
                    && (is_ahead(GREAT_LAG)
                        || forecast(merging).is_some_and(|merged| apart < merged))
            })
}

/// The share by the number of paths, which is only ever estimated.
pub fn of(merging: &Search, plain: &Search, forecast: &Forecast) -> f64 {
    let lead = merging.reach() / (plain.ledger().multiplicity() + 1.0);
    let is_on_trial = merging.spent() < TRIAL_TIME;
    // Multiplicity counts combinations that no input takes, depth overrates a lopsided tree, and
    // weight underrates one. So no estimate decides alone.
    let bearable = TOO_LONG.max(DOUBTFUL * plain.spent().as_secs_f64());
    let is_too_many = |paths: f64| paths * forecast.seconds_per_path > bearable;
    let is_deep = is_too_many(plain.typical_depth().exp2());
    let is_heavy = forecast.seconds_left > bearable;
    let is_late = plain.spent() > DEPTH_BELIEVED_AFTER;
    if is_on_trial && lead > GREAT_LEAD
        || is_deep && (is_heavy || is_late) && is_too_many(merging.reach())
    {
        if merging.is_stuck() { EVEN_SHARE } else { FAVOURED_SHARE }
    } else if merging.spent() < OPENING
        || is_deep && (is_heavy && plain.spent() > WEIGHED_AFTER || is_late)
    {
        EVEN_SHARE
    } else if lead < 1.0 && !is_on_trial {
        IDLE_SHARE
    } else {
        TRIAL_SHARE
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The part of ten seconds that a favoured merging search takes, if it is always `lead` sizes ahead.
    fn taken(lead: isize) -> f64 {
        let (mut merging, mut plain) = (Duration::ZERO, Duration::ZERO);
        for turn in [Duration::from_millis(1); 10_000] {
            let searches = [((4 + lead) as usize, merging), (4, plain)];
            let most = ceiling(searches, Duration::from_secs(20));
            assert!(most <= EVEN_SHARE || lead > 0 || merging < LARGEST_STAKE);
            merging += turn.mul_f64(FAVOURED_SHARE.min(most));
            plain += turn.mul_f64(1.0 - FAVOURED_SHARE.min(most));
        }
        merging.div_duration_f64(merging + plain)
    }

    #[test]
    fn only_a_search_that_gets_ahead_keeps_most_of_the_time() {
        assert!([-2, -1, 0].into_iter().all(|lead| (0.1..0.17).contains(&taken(lead))));
        assert!(taken(1) > 0.8);
    }
}
