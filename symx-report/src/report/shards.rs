//! Joins the reports of one test's shards.

use super::Report;
use crate::outcome::{Coverage, HotSpot, ReasonKind};
use std::collections::BTreeMap;

/// One report for each test. It is `proved` only if every shard is there and left nothing out.
pub fn combine(reports: Vec<Report>) -> Vec<Report> {
    let mut tests: BTreeMap<String, Vec<Report>> = BTreeMap::new();
    for report in reports {
        tests.entry(report.id.key()).or_default().push(report);
    }
    tests.into_values().filter_map(join).collect()
}

fn join(mut parts: Vec<Report>) -> Option<Report> {
    if parts.iter().all(|part| part.shard.is_none()) {
        // Whole runs of one test: the least reassuring one stands.
        return parts.into_iter().min_by_key(|part| part.verdict);
    }
    parts.sort_by_key(|part| part.shard.map(|shard| shard.index));
    let gap = gap(&parts);
    let mut whole = parts.into_iter().reduce(add)?;
    whole.shard = None;
    whole.reasons.retain(|reason| reason.kind != ReasonKind::Shard);
    if let Some(gap) = gap {
        whole.add_reason(ReasonKind::Shard, gap);
    }
    whole.judge();
    Some(whole)
}

/// Why `parts` may not cover all of the input between them.
fn gap(parts: &[Report]) -> Option<String> {
    let run = |part: &Report| (part.shard.map(|shard| shard.count), part.fingerprint.clone());
    let first = run(&parts[0]);
    let (Some(count), true) =
        (first.0, first.1.is_some() && parts.iter().all(|part| run(part) == first))
    else {
        return Some("the shards come from different binaries, options or shard counts, or divided the input differently".into());
    };
    let is_there =
        |index| parts.iter().any(|part| part.shard.is_some_and(|shard| shard.index == index));
    let missing: Vec<_> = (1..=count)
        .filter(|&index| !is_there(index))
        .map(|index| format!("{index}/{count}"))
        .collect();
    (!missing.is_empty()).then(|| format!("no report for {}", missing.join(", ")))
}

fn extend_with_new<T, K: PartialEq>(all: &mut Vec<T>, more: Vec<T>, key: impl Fn(&T) -> K) {
    for item in more {
        if all.iter().all(|known| key(known) != key(&item)) {
            all.push(item);
        }
    }
}

fn add(mut whole: Report, part: Report) -> Report {
    whole.error = whole.error.or(part.error);
    whole.satisfiable |= part.satisfiable;
    whole.explored &= part.explored;
    extend_with_new(&mut whole.bounds, part.bounds, Clone::clone);
    extend_with_new(&mut whole.assumptions, part.assumptions, Clone::clone);
    extend_with_new(&mut whole.unchecked, part.unchecked, Clone::clone);
    extend_with_new(&mut whole.notes, part.notes, Clone::clone);
    extend_with_new(&mut whole.reasons, part.reasons, Clone::clone);
    extend_with_new(&mut whole.failures, part.failures, |found| {
        (found.kind, found.location.clone())
    });
    extend_with_new(&mut whole.covered, part.covered, |(label, _)| label.clone());
    whole.cover_labels.extend(part.cover_labels);
    if let Some(script) = part.script {
        whole.script.get_or_insert_default().absorb(script);
    }
    HotSpot::absorb_all(&mut whole.hot_spots, part.hot_spots);
    if let Some(coverage) = part.coverage {
        add_coverage(whole.coverage.get_or_insert_default(), coverage);
    }
    whole.stats.absorb(&part.stats);
    whole
}

fn add_coverage(whole: &mut Coverage, part: Coverage) {
    let offset = whole.cases.len();
    whole.cases.extend(part.cases);
    whole.lines.extend(part.lines.into_iter().map(|mut line| {
        line.case = line.case.map(|case| case + offset);
        line
    }));
    // Of the entries for one line, the first is then the one that says the most.
    whole
        .lines
        .sort_by_key(|line| (line.file.clone(), line.line, !line.reached, line.case.is_none()));
    whole.lines.dedup_by(|a, b| a.line == b.line && a.file == b.file);
    if whole.steps.is_empty() {
        whole.steps = part.steps;
    }
}
