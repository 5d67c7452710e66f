//! Builds the tests, and leaves out those that the compiler rejects.

use super::plan::{Piece, Plan, Rejected};
use super::project::{Project, TESTS, launch_error};
use crate::Result;
use cargo_metadata::Message;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use std::io::{BufReader, IsTerminal};
use std::path::Path;
use std::process::Stdio;

/// Plans and builds until the tests compile. Each round rejects at least one piece.
pub fn settle(project: &Project, plan: impl Fn(&Rejected) -> Plan) -> Result<Plan> {
    let mut rejected = Rejected::new();
    loop {
        let plan = plan(&rejected);
        if plan.tests.is_empty() {
            project.write(TESTS, &plan.source())?;
            return Ok(plan);
        }
        let is_first = rejected.is_empty();
        let errors = build(project, &plan.source(), is_first)?;
        if errors.is_empty() {
            return Ok(plan);
        }
        let mut blamed = blame(&plan, &errors);
        if blamed.is_empty() {
            let fails = |source: &str| Ok(build(project, source, false)?.first().map(headline));
            blamed.extend([bisect(&plan, headline(&errors[0]), fails)?]);
        }
        rejected.extend(blamed);
    }
}

fn headline(error: &Diagnostic) -> String {
    error.message.lines().next().unwrap_or_default().to_owned()
}

/// The errors in the tests. Any other cause of a failed build is an `Err`.
fn build(project: &Project, source: &str, shows_progress: bool) -> Result<Vec<Diagnostic>> {
    project.write(TESTS, source)?;
    let mut command = project.cargo_test();
    command.args(["--no-run", "--message-format=json"]).stdout(Stdio::piped());
    // The first build may take minutes, so a person sees cargo's progress.
    if !(shows_progress && std::io::stderr().is_terminal()) {
        command.arg("--quiet").stderr(Stdio::piped());
    }
    let output =
        command.spawn().and_then(|cargo| cargo.wait_with_output()).map_err(launch_error)?;
    let (mut ours, mut others) = (Vec::new(), String::new());
    let mut blames_dependency = false;
    for message in Message::parse_stream(BufReader::new(&output.stdout[..])).flatten() {
        match message {
            Message::CompilerMessage(it) if it.message.level != DiagnosticLevel::Error => {}
            Message::CompilerMessage(it) if it.target.is_test() => ours.push(it.message),
            Message::CompilerMessage(it) => {
                blames_dependency |= it.package_id != project.package.id;
                others.extend(it.message.rendered);
            }
            _ => {}
        }
    }
    if blames_dependency && project.unlock()? {
        return build(project, source, shows_progress);
    }
    if !output.status.success() && ours.is_empty() {
        others += &String::from_utf8_lossy(&output.stderr);
        return Err(format!("{} did not build\n{}", project.package.name, others.trim_end()));
    }
    Ok(ours)
}

/// The pieces that these errors point at. A broken recipe may break the tests that use it, so those
/// get another chance.
fn blame(plan: &Plan, errors: &[Diagnostic]) -> Rejected {
    let culprit = |error: &Diagnostic| {
        let mut spans: Vec<_> = error.spans.iter().collect();
        spans.sort_by_key(|span| !span.is_primary);
        spans.extend(error.children.iter().flat_map(|note| &note.spans));
        let mut pieces = spans.into_iter().filter_map(|span| plan.piece_at(offset_in_tests(span)?));
        Some((pieces.find(|piece| piece.key.is_some())?, headline(error)))
    };
    let mut culprits: Vec<(&Piece, String)> = errors.iter().filter_map(culprit).collect();
    if culprits.iter().any(|(piece, _)| !piece.is_test) {
        culprits.retain(|(piece, _)| !piece.is_test);
    }
    // In reverse, so that a piece keeps its first error.
    culprits.into_iter().rev().filter_map(|(piece, why)| Some((piece.key.clone()?, why))).collect()
}

/// Where a span, or the macro call that it came from, lies in the tests.
fn offset_in_tests(span: &DiagnosticSpan) -> Option<usize> {
    if Path::new(&span.file_name) == Path::new(TESTS) {
        return Some(span.byte_start as usize);
    }
    offset_in_tests(&span.expansion.as_ref()?.span)
}

/// Finds the first test that breaks the build when no error names a line, as with the linker's.
fn bisect(
    plan: &Plan,
    mut error: String,
    fails: impl Fn(&str) -> Result<Option<String>>,
) -> Result<(String, String)> {
    let first =
        |count: usize| -> String { plan.pieces[..count].iter().map(|it| &*it.text).collect() };
    let mut good = plan.pieces.iter().take_while(|piece| !piece.is_test).count();
    let mut bad = plan.pieces.len();
    if let Some(error) = fails(&first(good))? {
        return Err(format!("even without any test, the generated file does not build: {error}"));
    }
    while bad - good > 1 {
        let middle = good.midpoint(bad);
        match fails(&first(middle))? {
            Some(found) => {
                bad = middle;
                error = found;
            }
            None => good = middle,
        }
    }
    Ok((plan.pieces[good].key.clone().unwrap_or_default(), error))
}

#[test]
fn an_error_without_a_line_is_traced_to_its_test() {
    let piece =
        |text: &str| Piece { key: Some(text.into()), is_test: text != "-", text: text.into() };
    let pieces = ["-", "a", "b", "c", "d"].map(piece).into();
    let plan = Plan { tests: Vec::new(), skipped: Vec::new(), pieces };
    let culprit = |bad: &str| {
        bisect(&plan, "linking".into(), |source| Ok(source.contains(bad).then(|| "linking".into())))
    };
    for bad in ["a", "b", "c", "d"] {
        assert_eq!(culprit(bad), Ok((bad.into(), "linking".into())));
    }
    assert!(culprit("-").unwrap_err().contains("even without any test"));
}
