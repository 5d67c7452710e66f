//! The inputs that are shown for `cover!` labels.

use crate::image::{End, Image, Run, Tape};
use crate::outcome::Case;
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

const SIMPLIFYING_RUNS: u32 = 100;
/// The time for simplifying all of a test's labels.
const TIME: Duration = Duration::from_secs(3);

/// A label that held.
pub struct Label {
    pub text: String,
    /// A simple input that makes it hold.
    pub case: Case,
    /// Whether that input goes on to pass the test.
    pub passes: bool,
}

/// The labels that `inputs` satisfy, each with the simplest input that is found for it.
pub fn covered(image: &Image, inputs: &BTreeMap<String, Tape>) -> Vec<Label> {
    let deadline = Instant::now() + TIME;
    let describe = |(label, tape): (&String, &Tape)| {
        let run = simplest_run(image, label, tape, deadline);
        Label { text: label.clone(), case: run.case, passes: run.end == End::Passed }
    };
    inputs.iter().map(describe).collect()
}

fn simplest_run(image: &Image, label: &str, tape: &Tape, deadline: Instant) -> Run {
    let first = image.run(tape, true);
    let is_as_good = |run: &Run| {
        run.end == first.end && run.covers.iter().any(|(reached, held)| *held && reached == label)
    };
    if first.end != End::Passed || !is_as_good(&first) {
        return first;
    }
    let mut runs = 0;
    let simplest = image.minimize_with(&first.tape, deadline, &mut |tape| {
        runs += 1;
        runs <= SIMPLIFYING_RUNS && is_as_good(&image.run(tape, true))
    });
    Some(image.run(&simplest, true)).filter(is_as_good).unwrap_or(first)
}
