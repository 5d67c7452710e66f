//! How much of the time a merging search gets beside a plain one.

use super::forecast::Forecast;
use crate::search::Search;
use std::time::Duration;

/// Its share while it is behind, until it shows something, when neither search looks better, and once
/// it stands for far more paths than the plain search could visit.
pub const IDLE: f64 = 0.06;
pub const TRIAL: f64 = 0.22;
pub const EVEN: f64 = 0.5;
const FAVOURED: f64 = 0.88;

/// The first part of its time comes at an even share, as that shows whether states merge at all.
const OPENING: Duration = Duration::from_millis(6);
/// Until it has had this long, it is not called behind, and a great lead in paths is enough to favour it.
const TRIAL_TIME: Duration = Duration::from_millis(60);
const GREAT_LEAD: f64 = 1e4;
/// The plain search is given up on if it seems to need this many seconds, and this many times what it has had.
const TOO_LONG: f64 = 8.0;
const DOUBTFUL: f64 = 20.0;
/// How long the plain search runs before the weight of its tree, or the depth alone, is believed.
const WEIGHED_AFTER: Duration = Duration::from_millis(100);
const PATIENCE: Duration = Duration::from_secs(1);

pub fn of(merging: &Search, plain: &Search, forecast: &Forecast) -> f64 {
    let lead = merging.reach() / (plain.ledger().multiplicity() + 1.0);
    let is_on_trial = merging.spent() < TRIAL_TIME;
    // Multiplicity counts combinations that no input takes, depth overrates a lopsided tree, and
    // weight underrates one. So no estimate decides alone.
    let bearable = TOO_LONG.max(DOUBTFUL * plain.spent().as_secs_f64());
    let is_too_many = |paths: f64| paths * forecast.seconds_per_path > bearable;
    let is_deep = is_too_many(plain.typical_depth().exp2());
    let is_heavy = forecast.seconds_left > bearable;
    let is_late = plain.spent() > PATIENCE;
    if is_on_trial && lead > GREAT_LEAD
        || is_deep && (is_heavy || is_late) && is_too_many(merging.reach())
    {
        if merging.is_stuck() { EVEN } else { FAVOURED }
    } else if merging.spent() < OPENING
        || is_deep && (is_heavy && plain.spent() > WEIGHED_AFTER || is_late)
    {
        EVEN
    } else if lead < 1.0 && !is_on_trial {
        IDLE
    } else {
        TRIAL
    }
}
