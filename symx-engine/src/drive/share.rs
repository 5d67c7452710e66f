//! How much of the time a merging search gets beside a plain one.

use super::forecast::Forecast;
use crate::exec::Executor;
use crate::search::Search;
use crate::tuning::drive::{
    CLEAR_LEAD, DEPTH_BELIEVED_AFTER, DOUBTFUL, EVEN_SHARE, FAVOURED_SHARE, FORECASTS_AFTER,
    GREAT_LAG, GREAT_LEAD, IDLE_SHARE, OPENING, TOO_LONG, TRIAL_SHARE, TRIAL_TIME, WEIGHED_AFTER,
};

/// The share by how long each has taken over the small inputs, if that clearly favours one.
pub fn by_progress(exec: &Executor, merging: &Search, plain: &Search) -> Option<f64> {
    if plain.spent() < FORECASTS_AFTER {
        return None;
    }
    let lag = plain.least_busy()?.saturating_sub(merging.least_busy()?);
    if lag >= GREAT_LAG && merging.spent() > plain.spent() / CLEAR_LEAD {
        return Some(IDLE_SHARE);
    }
    let (merged, apart) = (merging.forecast(exec)?, plain.forecast(exec)?);
    // Small inputs flatter merging, as nothing has yet gone to the solver.
    if merged < apart / CLEAR_LEAD && lag <= 1 && !merging.is_stuck() {
        Some(FAVOURED_SHARE)
    } else {
        (apart < merged / CLEAR_LEAD).then_some(IDLE_SHARE)
    }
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
