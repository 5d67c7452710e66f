//! What to try when a search is incomplete.

use crate::outcome::{ReasonKind, hard};
use crate::report::Report;

/// What the test could make smaller, of the bounds that it has.
fn smaller(report: &Report) -> &'static str {
    let has = |part| report.bounds.iter().any(|bound| bound.contains(part));
    match (has(" item") || has(" byte"), has(": in ")) {
        (true, true) => "lower a `max_len` or `range`",
        (true, false) => "lower a `max_len`",
        (false, true) => "narrow a `range`",
        (false, false) => "give a number a `range`",
    }
}

/// What to do about the query that was not settled, if its cause is known.
fn for_hard_query(report: &Report) -> Option<&'static str> {
    let steps = [
        (hard::HASHER, "the map's hasher is solved exactly, so use std's `RandomState`"),
        (hard::HASH, "a hash of many bytes cannot be inverted, so hash fewer"),
        (hard::PRODUCT, "give one operand of the product or quotient a small `range`"),
        (hard::FLOATS, "use `f32`, or make one operand of the float arithmetic a constant"),
    ];
    let unsettled = report.reasons.iter().filter(|it| it.kind == ReasonKind::SolverUnknown);
    let mut known =
        unsettled.filter_map(|it| steps.iter().find(|step| it.detail.ends_with(step.0)));
    known.next().map(|(_, step)| *step)
}

/// Where the work went, and the step that is most likely to finish the search.
pub fn advice(report: &Report) -> Option<String> {
    let kind = report.reasons.iter().map(|reason| reason.kind).min()?;
    let stats = &report.stats;
    let solver_ms = report.hot_spots.iter().map(|spot| spot.solver_us).sum::<u64>() / 1000;
    let solver_bound = solver_ms.max(stats.z3_ms) * 2 > stats.wall_ms;
    let call = report.reasons.iter().find(|reason| reason.kind == ReasonKind::Concretized);
    let budget = if kind == ReasonKind::Steps { "max_steps" } else { "timeout" };
    let smaller = smaller(report);
    let step = match (kind, call, for_hard_query(report)) {
        _ if report.reasons.iter().any(|it| it.detail == crate::outcome::OPEN_SCHEDULES) => {
            format!("use fewer threads or steps, set `max_preemptions`, or raise `{budget}`")
        }
        (ReasonKind::Timeout | ReasonKind::Steps | ReasonKind::Concretized, Some(call), _) => {
            format!("narrow the values that reach `{}`, or set `ffi = \"symbolic\"`", call.detail)
        }
        (ReasonKind::Timeout | ReasonKind::SolverUnknown, _, Some(step))
            if solver_bound || kind == ReasonKind::SolverUnknown =>
        {
            step.into()
        }
        (ReasonKind::Timeout | ReasonKind::Steps, ..) if stats.forks == 0 && !solver_bound => {
            "nothing forked, so look for a very long loop, or raise the budget".into()
        }
        (ReasonKind::Timeout, ..) if report.stopped_early => {
            format!("{smaller}, or set a `timeout` to search for longer")
        }
        (
            ReasonKind::Timeout
            | ReasonKind::Steps
            | ReasonKind::SolverUnknown
            | ReasonKind::Concretized,
            ..,
        ) => {
            format!("{smaller}, or raise `{budget}`")
        }
        (ReasonKind::Memory, ..) => {
            format!("{smaller}, set `search = \"dfs\"`, or raise `max_memory`")
        }
        (ReasonKind::Unsupported, ..) => {
            "keep that operation out of the test, or `assume` it away".into()
        }
        (ReasonKind::Divergence, ..) => {
            "unless the test is nondeterministic, this is a bug in symx".into()
        }
        (ReasonKind::Shard, ..) => "combine the shards with `cargo symx report --from DIR`".into(),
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
