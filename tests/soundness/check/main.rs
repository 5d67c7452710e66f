//! Checks symx's verdicts on claims about random functions, whose truth is known from native runs.
//!
//! docs/soundness.md lists the kinds of function and run. `cargo xtask soundness` runs larger batches.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `SOUNDNESS_FIRST`, `SOUNDNESS_COUNT` | the seeds of the functions to generate (0 and 180) |
//! | `SOUNDNESS_TURNS` | how many sets of options each claim is explored under (1; 42 is all) |

mod claim;
mod function;
#[allow(warnings, clippy::all, arithmetic_overflow, unconditional_panic)]
mod generated;
mod load;
mod reader;
mod run;
mod scanner;
mod subject;
mod tally;
mod tracker;
mod wide;

use claim::Claim;
use fastrand::Rng;
use function::Function;
use libtest_mimic::{Arguments, Failed, Trial};
use load::Load;
use reader::Reader;
use run::{Options, Verdict};
use scanner::Scanner;
use std::collections::BTreeMap;
use std::env;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use subject::Subject;
use tracker::Tracker;
use wide::Wide;

const HAS_ENGINE: bool = cfg!(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"));

/// One in this many narrow functions also runs against the clock, and one in this many with workers.
const RACED: usize = 5;
const SHARED: usize = 30;
/// There is a scanner for one in this many.
const SCANNED: usize = 8;
/// The busy work of a run with workers. It doubles, a few times at most, until one starts.
/// A turn of unoptimized code takes the engine about twenty times as long.
const LEAST_TURNS: u64 = if cfg!(debug_assertions) { 400_000 } else { 8_000_000 };
const MOST_DOUBLINGS: u32 = 6;

/// Claims about a narrow function, each with the first key that it fails on.
fn claims(function: &Function) -> Vec<(Claim, Option<u32>)> {
    let outputs = function.outputs();
    let claims = Claim::fit(&outputs, function.unwinds, &mut Rng::with_seed(!function.seed));
    let judged = |claim: Claim| {
        let failure = claim.first_failure(&outputs);
        (claim, failure)
    };
    claims.into_iter().map(judged).collect()
}

fn narrow(function: &Function, turns: u64) -> Result<(), Failed> {
    let (seed, keys) = (function.seed, function.shape.keys());
    for (index, (claim, failure)) in (0..).zip(claims(function)) {
        let subject = Subject::Narrow { seed, claim, load: None };
        for turn in 0..turns {
            let mut options = Options::for_turn(first_turn(seed) + 17 * index + turn, keys);
            // Only merging asks which slots of a frame are live.
            if function.unwinds && index == 0 {
                options.set("SYMX_MERGE", ["always", "static"][turn as usize % 2]);
            }
            tally::NARROW.check(&options, &subject, failure.is_none())?;
        }
    }
    Ok(())
}

/// Without a step budget, the clock decides which lane of `auto` runs and when a query is cut short.
fn race(function: &Function, number: u64) -> Result<(), Failed> {
    let mut options = Options::timed(number, ["10s", "0.03s", "0.1s"][number as usize % 3]);
    options.set("SYMX_MERGE", "auto");
    for (claim, failure) in claims(function) {
        let subject = Subject::Narrow { seed: function.seed, claim, load: None };
        tally::TIMED.check(&options, &subject, failure.is_none())?;
    }
    Ok(())
}

fn with_workers(function: &Function, number: u64) -> Result<(), Failed> {
    let restarts = number % 2 == 1;
    let mut options = Options::timed(number, "60s");
    options.set("SYMX_MERGE", ["off", "prune", "auto", "auto"][number as usize % 4]);
    options.set("SYMX_JOBS", ["2", "3", "4"][number as usize % 3]);
    // The other part has to outlast the hashing, so that its worker is still out at the restart.
    let (parts, least_turns) = if restarts { (2, 6 * LEAST_TURNS) } else { (8, LEAST_TURNS) };
    for (claim, failure) in claims(function) {
        // A claim about fewer keys may have nothing to share.
        if claim.keys.len() < parts as usize {
            continue;
        }
        let (slow, mut workers) = (failure.unwrap_or(number as u32 / 2) % parts, 0);
        for turns in (0..=MOST_DOUBLINGS).map(|doublings| least_turns << doublings) {
            let load = Some(Load { parts, slow, turns, restarts });
            let subject = Subject::Narrow { seed: function.seed, claim: claim.clone(), load };
            workers = tally::TIMED.check(&options, &subject, failure.is_none())?.workers;
            if workers > 0 {
                break;
            }
        }
        if workers == 0 {
            return Err("no worker started, however long the search".into());
        }
    }
    Ok(())
}

fn wide(function: &Wide, turns: u64) -> Result<(), Failed> {
    let seed = function.seed;
    for (index, (needle, holds)) in (0..).zip(function.claims(&mut Rng::with_seed(!seed))) {
        for turn in 0..turns {
            let mut options = Options::for_turn(first_turn(seed) + 17 * index + turn, u32::MAX);
            options.set("SYMX_TIMEOUT", "10s");
            tally::WIDE.check(&options, &Subject::Wide { seed, needle }, holds)?;
        }
    }
    Ok(())
}

/// What the scanners are for, each by what the engine logs when it uses it, and in how many runs it has.
static TECHNIQUES: [(&str, AtomicU64); 7] = [
    ("a trial starts", AtomicU64::new(0)),
    ("a loose trial starts", AtomicU64::new(0)),
    ("a function is a predicate", AtomicU64::new(0)),
    ("checked bytes become a text", AtomicU64::new(0)),
    ("without its condition passes=true", AtomicU64::new(0)),
    ("a detour is taken back", AtomicU64::new(0)),
    ("a copy runs out of turn", AtomicU64::new(0)),
];
const LOGGED: &str = "symx_engine::exec::prune::trial=trace,symx_engine::exec::prune::loose=trace,\
    symx_engine::merge::predicates=debug,symx_engine::search::bypass=debug,symx_engine::world::utf8=trace,\
    symx_engine::search::scouting=trace";
/// How many have pruned a path, and have ended with a bound.
static PRUNED: AtomicU64 = AtomicU64::new(0);
static BOUNDED: AtomicU64 = AtomicU64::new(0);

fn scan(seed: u64, turns: u64) -> Result<(), Failed> {
    let scanner = Scanner::new(seed);
    let outputs = scanner.outputs();
    if scanner.has_hard_side {
        let mut options = Options::timed(first_turn(seed), "1s");
        options.set("SYMX_MAX_LEN", 2);
        options.set("SYMX_MERGE", "prune");
        let outputs = outputs.keys().copied().collect();
        tally::TIMED.check(&options, &Subject::Scanner { seed, outputs, is_trap: true }, false)?;
    }
    let subject = |outputs| Subject::Scanner { seed, outputs, is_trap: false };
    claim_outputs((seed, turns), scanner::MAX_LEN, &outputs, subject)
}

fn read(seed: u64, turns: u64) -> Result<(), Failed> {
    let subject = |outputs| Subject::Reader { seed, outputs };
    claim_outputs((seed, turns), scanner::MAX_LEN, &Reader::new(seed).outputs(), subject)
}

fn track(seed: u64, turns: u64) -> Result<(), Failed> {
    let subject = |outputs| Subject::Tracker { seed, outputs };
    claim_outputs((seed, turns), tracker::MAX_LEN, &Tracker::new(seed).outputs(), subject)
}

/// Claims that a scanner has only its outputs, and that it lacks one of the two rarest.
fn claim_outputs(
    (seed, turns): (u64, u64),
    max_len: usize,
    outputs: &BTreeMap<u32, (usize, usize)>,
    subject: impl Fn(Vec<u32>) -> Subject,
) -> Result<(), Failed> {
    let mut rarest = Vec::from_iter(outputs);
    rarest.sort_by_key(|(_, (count, _))| count);
    let claims = rarest.into_iter().take(2).map(Some).chain([None]);
    for ((index, lacks), turn) in
        (0..).zip(claims).flat_map(|it| (0..turns).map(move |at| (it, at)))
    {
        let kept = outputs.keys().filter(|&output| lacks.is_none_or(|it| it.0 != output));
        let subject = subject(kept.copied().collect());
        let mut options = Options::for_turn(first_turn(seed) + 17 * index + turn, u32::MAX);
        options.set("SYMX_MAX_LEN", max_len);
        options
            .set("SYMX_MERGE", ["prune", "prune", "auto"][(seed / 3 + index + turn) as usize % 3]);
        options.set("SYMX_LOG", LOGGED);
        if max_len > scanner::MAX_LEN {
            // Only these finish a subtree soon, as pruning has to for so many paths.
            options.set("SYMX_SEARCH", ["auto", "dfs"][(seed + index + turn) as usize % 2]);
            options.set("SYMX_MERGE", "prune");
        }
        let run = tally::SCANNER.check(&options, &subject, lacks.is_none())?;
        for (message, count) in &TECHNIQUES {
            count.fetch_add(run.log.contains(message).into(), Relaxed);
        }
        PRUNED.fetch_add(run.pruned.min(1), Relaxed);

        // A search that is cut short must not claim the size of the smallest failure.
        let Some((_, &(_, least))) = lacks.filter(|_| run.verdict == Verdict::Failed) else {
            continue;
        };
        let mut options = Options::for_turn(first_turn(seed) + index + turn, u32::MAX);
        options.set("SYMX_MAX_LEN", max_len);
        options.set("SYMX_MAX_STEPS", run.steps * (2 + index) / 4 + 1);
        let size = tally::TIMED.check(&options, &subject, false)?.proved_up_to;
        BOUNDED.fetch_add(size.is_some().into(), Relaxed);
        if let Some(size) = size.filter(|&size| size >= least as u64) {
            let again = options.command_line(&serde_json::to_string(&subject)?);
            return Err(format!("proved up to {size}, but {least} fails\nagain: {again}").into());
        }
    }
    Ok(())
}

/// Whether the scanners have tried what they are for, if enough of them ran.
fn scanners_took_effect() -> bool {
    let [pruned, bounded] = [&PRUNED, &BOUNDED].map(|count| count.load(Relaxed));
    let has_run = tally::SCANNER.runs() >= 100;
    if has_run {
        println!("{pruned} scanner runs pruned a path, and {bounded} ended with a bound");
        TECHNIQUES.iter().for_each(|(message, count)| println!("{count:?} logged: {message}"));
    }
    !has_run || pruned > 0 && bounded > 0 && TECHNIQUES.iter().all(|it| it.1.load(Relaxed) > 0)
}

/// A seed's last digit gives the kind of function, and must not also fix the merge mode.
fn first_turn(seed: u64) -> u64 {
    seed + seed / 10
}

fn trials(turns: u64) -> Vec<Trial> {
    let mut trials = Vec::new();
    for function in generated::NARROW {
        let kind = if function.unwinds { "unwinding" } else { "narrow" };
        let name = format!("{kind}::f{}", function.seed);
        trials.push(Trial::test(name, move || narrow(function, turns)));
    }
    for (number, function) in (0..).zip(generated::NARROW.iter().step_by(RACED)) {
        let name = format!("race::f{}", function.seed);
        trials.push(Trial::test(name, move || race(function, number)));
    }
    for (number, function) in (0..).zip(generated::NARROW.iter().step_by(SHARED)) {
        let name = format!("workers::f{}", function.seed);
        trials.push(Trial::test(name, move || with_workers(function, number)));
    }
    for function in generated::WIDE {
        trials
            .push(Trial::test(format!("wide::f{}", function.seed), move || wide(function, turns)));
    }
    for seed in generated::NARROW.iter().step_by(SCANNED).map(|function| function.seed) {
        trials.push(Trial::test(format!("scanner::s{seed}"), move || scan(seed, turns)));
        trials.push(Trial::test(format!("reader::r{seed}"), move || read(seed, turns)));
        trials.push(Trial::test(format!("tracker::t{seed}"), move || track(seed, turns)));
    }
    trials.into_iter().map(|trial| trial.with_ignored_flag(!HAS_ENGINE)).collect()
}

fn main() -> ExitCode {
    if let Ok(subject) = env::var(subject::VARIABLE) {
        return serde_json::from_str::<Subject>(&subject).unwrap().explore_here();
    }
    let turns = env::var("SOUNDNESS_TURNS").map_or(1, |text| {
        text.parse().ok().filter(|turns| (1..=run::TURNS).contains(turns)).unwrap_or_else(|| {
            panic!("SOUNDNESS_TURNS must be from 1 to {}, not {text:?}", run::TURNS)
        })
    });
    // The functions panic on many inputs. Any other panic is reported with its trial.
    std::panic::set_hook(Box::new(|_| {}));
    let arguments = Arguments::from_args();
    let conclusion = libtest_mimic::run(&arguments, trials(turns));
    let settled =
        [&tally::NARROW, &tally::WIDE, &tally::SCANNER, &tally::TIMED].map(|tally| tally.report());
    if settled.contains(&false) || arguments.filter.is_none() && !scanners_took_effect() {
        ExitCode::FAILURE
    } else {
        conclusion.exit_code()
    }
}
