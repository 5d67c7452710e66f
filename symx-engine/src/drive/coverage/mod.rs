//! Turns what an exploration has reached into inputs and source lines.

mod cases;
mod labels;
mod lines;

use crate::exec::Executor;
use crate::outcome::{Coverage, Outcome};

/// Fills in the outcome's `cover!` inputs, and its coverage if that is wanted.
pub fn finish(exec: &mut Executor, outcome: &mut Outcome) {
    let labels = labels::covered(&exec.runner, &exec.world.covered);
    let (mut cases, met): (Vec<_>, Vec<_>) = cases::choose(exec).into_iter().unzip();
    if let Some(recorder) = exec.coverage() {
        let image = &exec.m.image;
        cases.extend(labels.iter().filter(|label| label.passes).map(|label| label.case.clone()));
        let mut lines = lines::collect(image, recorder.goals(), &recorder.explored(), &met);
        lines.extend(lines::of_script(&exec.world.script, &met));
        outcome.coverage = Some(Coverage { cases, lines, steps: recorder.steps(image) });
    }
    outcome.covered = labels.into_iter().map(|label| (label.text, label.case)).collect();
}
