//! The inputs that are shown for `cover!` labels.

use crate::native::{End, Run, Runner};
use crate::outcome::{Case, Tape};
use crate::tuning::drive::{LABEL_RUNS, LABELS_TIME};
use crate::tuning::native::DRAWING_PATIENCE;
use std::collections::BTreeMap;
use std::time::Instant;

/// A label that held.
pub struct Label {
    pub text: String,
    /// A simple input that makes it hold.
    pub case: Case,
    /// Whether that input goes on to pass the test.
    pub passes: bool,
}

/// The labels that `inputs` satisfy, each with the simplest input that is found for it.
pub fn covered(runner: &Runner, inputs: &BTreeMap<String, Tape>) -> Vec<Label> {
    let deadline = Instant::now() + LABELS_TIME;
    let describe = |(label, tape): (&String, &Tape)| {
        let run = simplest_run(runner, label, tape, deadline);
        Label { text: label.clone(), case: run.case, passes: run.end == End::Passed }
    };
    inputs.iter().map(describe).collect()
}

fn simplest_run(runner: &Runner, label: &str, tape: &Tape, deadline: Instant) -> Run {
    let first = runner.run(tape, true);
    let is_as_good = |run: &Run| {
        run.end == first.end && run.covers.iter().any(|(reached, held)| *held && reached == label)
    };
    if first.end != End::Passed || !is_as_good(&first) {
        return first;
    }
    let mut runs = 0;
    let simplest = runner.minimize_with(&first.tape, (deadline, DRAWING_PATIENCE), &mut |tape| {
        runs += 1;
        runs <= LABEL_RUNS && is_as_good(&runner.run(tape, true))
    });
    Some(runner.run(&simplest, true)).filter(is_as_good).unwrap_or(first)
}
