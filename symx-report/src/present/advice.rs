//! What to try when a search is incomplete.

use crate::outcome::ReasonKind;
use crate::report::Report;

/// Where the work went, and the step that is most likely to finish the search.
pub fn advice(report: &Report) -> Option<String> {
    let kinds = report.reasons.iter().map(|reason| reason.kind);
    let kind = kinds.min()?;
    let stats = &report.stats;
    let solver_bound = stats.z3_ms * 2 > stats.wall_ms;
    let step = match kind {
        ReasonKind::Timeout | ReasonKind::Steps if stats.forks == 0 && !solver_bound => {
            "nothing forked, so look for an endless loop, or raise the budget"
        }
        ReasonKind::Timeout if solver_bound => "narrow a `range` or a type, or raise `timeout`",
        ReasonKind::Timeout => "lower a `max_len` or `range`, or raise `timeout`",
        ReasonKind::Steps => "lower a `max_len` or `range`, or raise `max_steps`",
        ReasonKind::Memory => "lower a `max_len`, set `search = \"dfs\"`, or raise `max_memory`",
        ReasonKind::Concretized => "narrow the values that get there, or set `ffi = \"symbolic\"`",
        ReasonKind::SolverUnknown => "narrow a `range` or a type, or raise `timeout`",
        ReasonKind::Unsupported => "keep that operation out of the test, or `assume` it away",
        ReasonKind::Divergence => "unless the test is nondeterministic, this is a bug in symx",
        ReasonKind::Shard => "combine the shards with `cargo symx report --from DIR`",
    };
    let over_budget = matches!(kind, ReasonKind::Timeout | ReasonKind::Steps | ReasonKind::Memory);
    let spots = report.hot_spots.iter().filter(|_| over_budget);
    let hottest = if solver_bound {
        spots.max_by_key(|spot| spot.solver_us).map(|spot| ("solver time", spot))
    } else {
        spots
            .filter(|spot| spot.forks > 0)
            .max_by_key(|spot| spot.forks)
            .map(|spot| ("forks", spot))
    };
    Some(match hottest {
        Some((cost, spot)) => {
            format!("most {cost} at {}; help: {step}", super::without_cargo_home(&spot.location))
        }
        None => format!("help: {step}"),
    })
}
