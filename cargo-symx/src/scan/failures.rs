//! Groups the tests' failures by where they happen, and ranks them.

use super::plan::{Claim, Test};
use super::project::TESTS;
use std::path::Path;
use symx_report::outcome::FailureKind;
use symx_report::report::{Finding, Report};

/// The likelier a failure is to be a bug, the earlier it comes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// A memory error, a signal or the like.
    Crash,
    /// A panic in a function that could have refused its text or bytes.
    Parser,
    Panic,
    Disagreement,
    /// An `assert!` or `panic!`, which may be a check that only lacks its `# Panics`.
    Deliberate,
}

/// What goes wrong at one place.
pub struct Failure<'a> {
    pub rank: Rank,
    /// The innermost line of the library, relative to the package. None for a disagreement.
    pub place: Option<String>,
    /// The test that shows it most plainly, and what that found.
    pub test: &'a Test,
    pub finding: &'a Finding,
    pub also: Vec<&'a Test>,
}

pub fn ranked<'a>(root: &Path, results: &[(&'a Test, &'a Report)]) -> Vec<Failure<'a>> {
    let mut all = Vec::new();
    for &(test, report) in results {
        for finding in &report.failures {
            let place = place(root, finding);
            let rank = rank(root, test, finding, place.as_deref());
            all.push(Failure { rank, place, test, finding, also: Vec::new() });
        }
    }
    all.sort_by_key(|it| {
        let size: usize = it.finding.inputs.iter().map(|input| input.value.len()).sum();
        (it.rank, it.test.claim == Claim::Agree, size)
    });
    let mut distinct: Vec<Failure> = Vec::new();
    for failure in all {
        let is_same = |known: &&mut Failure| match failure.place {
            Some(_) => known.place == failure.place,
            None => known.place.is_none() && known.test.name == failure.test.name,
        };
        match distinct.iter_mut().find(is_same) {
            Some(known) => {
                if known.also.iter().chain([&known.test]).all(|it| it.name != failure.test.name) {
                    known.also.push(failure.test);
                }
            }
            None => distinct.push(failure),
        }
    }
    distinct
}

/// A panic within std or a dependency is placed at the library's call.
fn place(root: &Path, finding: &Finding) -> Option<String> {
    let frames = finding.backtrace.iter().flat_map(|text| text.lines());
    let callers = frames.filter_map(|line| line.trim().strip_prefix("at "));
    let mut places = finding.location.as_deref().into_iter().chain(callers);
    let is_generated = |place: &str| place.contains(TESTS);
    let in_library = places.find_map(|place| {
        let relative = Path::new(place).strip_prefix(root).ok()?;
        Some(relative.display().to_string()).filter(|_| !is_generated(place))
    });
    in_library.or_else(|| finding.location.clone().filter(|place| !is_generated(place)))
}

fn rank(root: &Path, test: &Test, finding: &Finding, place: Option<&str>) -> Rank {
    let is_deliberate = |code: String| code.starts_with("assert") || code.starts_with("panic!");
    match test.claim {
        _ if finding.kind != FailureKind::Panic => Rank::Crash,
        Claim::ParserReturns => Rank::Parser,
        Claim::Agree if place.is_none() => Rank::Disagreement,
        _ if place.and_then(|place| code_at(root, place)).is_some_and(is_deliberate) => {
            Rank::Deliberate
        }
        _ => Rank::Panic,
    }
}

/// The rest of the line at `file:line:column`.
fn code_at(root: &Path, place: &str) -> Option<String> {
    let (rest, column) = place.rsplit_once(':')?;
    let (file, line) = rest.rsplit_once(':')?;
    let text = std::fs::read_to_string(root.join(file)).ok()?;
    let line = text.lines().nth(line.parse::<usize>().ok()?.checked_sub(1)?)?;
    Some(line.chars().skip(column.parse::<usize>().ok()?.checked_sub(1)?).collect())
}
