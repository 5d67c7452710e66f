//! Turns goals into source lines.

use crate::exec::coverage::{Goal, GoalSet, Goals};
use crate::image::{Frame, Image};
use crate::ir::Addr;
use crate::outcome::Line;
use crate::world::Graph;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

/// Crates with none of the user's code, and so much of their own that reading it would be slow.
const OTHER_CRATES: &[&str] = &["alloc", "core", "std", "symx", "symx_runtime", "test"];

/// Every line with code in the files that were reached, and in the rest of the workspace.
/// `cases` has the goals that each case meets.
pub fn collect(image: &Image, goals: &Goals, explored: &GoalSet, cases: &[GoalSet]) -> Vec<Line> {
    let mut crates = BTreeSet::new();
    let met: GoalSet = cases.iter().chain([explored]).flatten().copied().collect();
    // A line's case is the one that runs the most of its code, and above all code that few others run.
    let mut scores: BTreeMap<(String, u32), BTreeMap<usize, u64>> = BTreeMap::new();
    for goal in met {
        let meeting: Vec<usize> =
            (0..cases.len()).filter(|&at| cases[at].contains(&goal)).collect();
        for (frame, bytes) in goals.code(goal).into_iter().flat_map(|code| frames(image, code)) {
            crates.extend(crates_in(&frame.function).map(String::from));
            let scores = scores.entry((frame.file, frame.line)).or_default();
            for &case in &meeting {
                *scores.entry(case).or_default() += 1024 * bytes / meeting.len() as u64;
            }
        }
    }
    let best =
        |scores: BTreeMap<usize, u64>| Some(scores.into_iter().rev().max_by_key(|it| it.1)?.0);
    let mut lines: BTreeMap<_, _> =
        scores.into_iter().map(|(line, scores)| (line, (true, best(scores)))).collect();

    let files: BTreeSet<_> = lines.keys().map(|(file, _)| file.clone()).collect();
    let is_wanted = |frame: &Frame| {
        let is_saved_case = frame.file.contains("symx-regressions/");
        // The test harness's `main` claims the first line of the crate.
        let is_harness = frame.line == 1 && frame.function.ends_with("::main");
        (files.contains(&frame.file) || Path::new(&frame.file).is_relative())
            && !is_saved_case
            && !is_harness
    };
    let needles: Vec<_> = crates.iter().map(String::as_str).collect();
    let mut functions = image.symbols().find(&needles);
    functions.dedup_by_key(|(_, function)| function.start);
    for (_, function) in functions {
        if crates_in(&function.name()).any(|name| crates.contains(name)) {
            let all = frames(image, function.start..function.end).map(|(frame, _)| frame);
            for frame in all.filter(is_wanted) {
                lines.entry((frame.file, frame.line)).or_insert((false, None));
            }
        }
    }
    lines
        .into_iter()
        .map(|((file, line), (reached, case))| Line { file, line, reached, case })
        .collect()
}

/// Every declared line of the scripts.
pub fn of_script(script: &Graph, cases: &[GoalSet]) -> Vec<Line> {
    let mut first_case = BTreeMap::new();
    for (case, goals) in cases.iter().enumerate() {
        for goal in goals {
            if let Goal::Script { to, .. } = *goal
                && let Some(place) = script.line(to)
            {
                first_case.entry(place).or_insert(case);
            }
        }
    }
    let mut lines = script.coverage().unwrap_or_default().lines;
    for line in &mut lines {
        line.case = first_case.get(&(line.file.as_str(), line.line)).copied();
    }
    lines
}

/// The user's lines that `code` comes from, with the calls that were inlined there, each with
/// how many of its bytes do.
fn frames(image: &Image, code: Range<Addr>) -> impl Iterator<Item = (Frame, u64)> {
    let rows = image.lines(code.clone());
    rows.into_iter().flat_map(move |row| {
        let (start, end) = (row.code.start.max(code.start), row.code.end.min(code.end));
        image.locate_user(start).into_iter().map(move |mut frame| {
            // Line tables alone name no function, and without names no other line would be found.
            if frame.function.is_empty() {
                frame.function = image.symbols().name(start).unwrap_or_default();
            }
            (frame, end.0.saturating_sub(start.0))
        })
    })
}

/// The crates that a function's name mentions, as `<a::T as b::Trait>::f` does `a` and `b`.
fn crates_in(name: &str) -> impl Iterator<Item = &str> {
    let paths = name.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
    let roots = paths.filter_map(|path| Some(path.split_once("::")?.0));
    roots.filter(|root| !root.is_empty() && !OTHER_CRATES.contains(root))
}

#[cfg(test)]
mod tests {
    use super::crates_in;

    #[test]
    fn a_name_gives_the_crates_of_its_type_and_its_trait() {
        let crates = |name| crates_in(name).collect::<Vec<_>>();
        assert_eq!(crates("roman::tests::parse::{{closure}}"), ["roman"]);
        assert_eq!(crates("<&a_b::T<core::X> as c::Trait>::f"), ["a_b", "c"]);
        assert_eq!(crates("c_function"), [""; 0]);
    }
}
