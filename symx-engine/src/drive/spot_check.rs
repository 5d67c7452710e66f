//! Runs a few inputs of a finished proof on the processor, in case the engine saw the test wrongly.
//!
//! A proof says two things that a native run can refute. The input of a finished path passes, and
//! makes exactly the draws that the path made. And no input at all fails, so a path's input is
//! also varied at random, which reaches the other sides of merged states without a query.

use crate::config::Config;
use crate::native::{End, Run, Runner};
use crate::outcome::{Case, Draw, Outcome, Reason, ReasonKind, Stats, Tape};
use crate::tuning::drive::{
    MAX_CHECKED_DRAWS, NATIVE_RUN_COST, SERVER_COST, SPOT_CHECK_SHARE, VARIED_INPUTS,
};
use std::time::{Duration, Instant};
use symx_abi::BOUND;

/// If `outcome` is a proof that assumes nothing, checks it, and adds a reason if that fails.
pub fn check(runner: &Runner, config: &Config, samples: &[Tape], outcome: &mut Outcome) {
    if !(outcome.failures.is_empty()
        && outcome.reasons.is_empty()
        && outcome.assumptions.iter().all(|line| line.starts_with(BOUND)))
    {
        return;
    }
    // A step budget has to repeat exactly, so there the number of runs follows from the work.
    let is_counted = config.max_steps.is_some();
    let stats = &mut outcome.stats;
    let spent = if is_counted { work(stats) } else { Duration::from_millis(stats.wall_ms) };
    let allowed = spent / SPOT_CHECK_SHARE;
    let runs = allowed.saturating_sub(SERVER_COST).as_micros() / NATIVE_RUN_COST.as_micros();
    tracing::debug!(?allowed, samples = samples.len(), "checking the proof with native runs");
    let began = Instant::now();
    // A shard has proved nothing about the inputs of other shards.
    for (tape, is_of_path) in
        inputs(samples, config.seed, config.shard.is_none()).take(runs as usize)
    {
        let left = allowed.saturating_sub(began.elapsed());
        let run = match is_counted {
            true => runner.run(&tape, false),
            false if left < NATIVE_RUN_COST => return,
            false => runner.run_within(&tape, false, left),
        };
        stats.native_runs += 1;
        if let Some((what, location)) = disagreement(&run, is_of_path.then_some(&tape)) {
            let input = name(&runner.run(&tape, true).case, &tape);
            let detail = format!("the engine passed {input}, but a native run {what}");
            tracing::info!(detail, "a native run refutes the proof");
            outcome.reasons.push(Reason { kind: ReasonKind::Divergence, detail, location });
            return;
        }
    }
}

/// The inputs to run, each with whether a path had exactly that one.
fn inputs(samples: &[Tape], seed: u64, varies: bool) -> impl Iterator<Item = (Tape, bool)> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let samples: Vec<_> =
        samples.iter().filter(|tape| tape.len() <= MAX_CHECKED_DRAWS).cloned().collect();
    let originals = if varies { samples.clone() } else { Vec::new() };
    let varied = originals.into_iter().cycle().take(VARIED_INPUTS).filter_map(move |tape| {
        let varied = vary(&tape, &mut rng);
        (varied != tape).then_some((varied, false))
    });
    samples.into_iter().map(|tape| (tape, true)).chain(varied)
}

/// Roughly how long the counted work takes.
fn work(stats: &Stats) -> Duration {
    Duration::from_nanos(
        10 * stats.instructions + 2_000 * stats.queries + 1_000_000 * stats.z3_queries,
    )
}

/// An input of the same shape with other values. A native run fits each into its bounds.
fn vary(tape: &Tape, rng: &mut fastrand::Rng) -> Tape {
    let vary = |draw: &Draw| match draw {
        Draw::Int(_) => Draw::Int(rng.u64(..)),
        Draw::Bytes(bytes) => Draw::Bytes(bytes.iter().map(|_| rng.u8(..)).collect()),
        Draw::Choice(_) | Draw::Len(_) => draw.clone(),
    };
    tape.iter().map(vary).collect()
}

/// What the run did that the proof rules out, and where. `drawn` is what its path drew, if it has one.
fn disagreement(run: &Run, drawn: Option<&Tape>) -> Option<(String, Option<String>)> {
    match (&run.end, drawn) {
        (End::Failed { message, location, .. }, _) => {
            Some((format!("failed: {message}"), location.clone()))
        }
        (End::Rejected, Some(_)) => Some(("rejected it".into(), None)),
        (End::Passed, Some(drawn)) if run.tape != *drawn => {
            Some(("drew other values".into(), None))
        }
        // A run that was stopped shows nothing.
        (End::Passed | End::Rejected | End::Effect | End::Hung, _) => None,
    }
}

pub fn name(case: &Case, tape: &Tape) -> String {
    let parameters = case.inputs.iter().map(|input| format!("{} = {}", input.name, input.value));
    let drawn = case.any.iter().map(|value| format!("any = {value}"));
    match parameters.chain(drawn).collect::<Vec<_>>().join(", ") {
        values if !values.is_empty() => format!("`{values}`"),
        _ if tape.is_empty() => "the test".into(),
        _ => format!("the draws {tape:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use symx_runtime::hooks::{self, Flavor};

    extern "C-unwind" fn test() {
        let byte = hooks::int(8, 0, 255, Flavor::Unsigned);
        hooks::driver().input(Some("byte"), &byte.to_string());
        match byte {
            1 => hooks::assume(0),
            2 => _ = hooks::choice(2),
            3.. => panic!("too large"),
            0 => {}
        }
    }

    /// Checks a made-up proof, of so many instructions, with one path that drew `byte`.
    fn check(byte: u64, instructions: u64, edit: fn(&mut Config, &mut Outcome)) -> Outcome {
        let runner = crate::native::testing::capture(test);
        let mut config = Config { max_steps: Some(u64::MAX), ..Config::default() };
        let mut outcome = Outcome::default();
        outcome.stats.instructions = instructions;
        edit(&mut config, &mut outcome);
        super::check(&runner, &config, &[vec![Draw::Int(byte)]], &mut outcome);
        outcome
    }

    const LONG: u64 = 1 << 30;

    fn in_a_shard(config: &mut Config, _: &mut Outcome) {
        config.shard = Some(crate::config::Shard { index: 1, count: 2 });
    }

    #[test]
    fn each_disagreement_is_a_divergence_that_names_the_input() {
        for (byte, what) in [(1, "rejected it"), (2, "drew other values"), (3, "failed: too large")]
        {
            let reasons = check(byte, LONG, in_a_shard).reasons;
            let detail = format!("the engine passed `byte = {byte}`, but a native run {what}");
            assert_eq!((reasons[0].kind, &reasons[0].detail), (ReasonKind::Divergence, &detail));
        }
    }

    #[test]
    fn inputs_are_varied_unless_the_proof_is_of_one_shard() {
        let of_shard = check(0, LONG, in_a_shard);
        assert_eq!((of_shard.reasons.len(), of_shard.stats.native_runs), (0, 1));
        assert!(check(0, LONG, |_, _| {}).reasons[0].detail.ends_with("failed: too large"));
    }

    #[test]
    fn a_short_proof_and_one_with_an_assumption_are_left_alone() {
        let assuming = check(3, LONG, |_, outcome| outcome.assumptions.push("a clock".into()));
        for outcome in [check(3, 1000, |_, _| {}), assuming] {
            assert_eq!((outcome.reasons.len(), outcome.stats.native_runs), (0, 0));
        }
    }
}
