//! Checks that symx's verdict on random functions is what trying every input natively gives.
//!
//! Each function gets a claim that only just holds and one that only just fails. The merge modes and
//! search strategies take turns. `cargo xtask soundness` runs larger batches.
//!
//! | Variable | Meaning |
//! |---|---|
//! | `SOUNDNESS_FIRST`, `SOUNDNESS_COUNT` | the seeds of the functions to generate (0 and 300) |
//! | `SOUNDNESS_TURNS` | how many sets of options each claim is explored under (1; 35 is all) |

mod claim;
mod function;
mod run;

use claim::Claim;
use function::Function;
use libtest_mimic::{Arguments, Failed, Trial};
use run::{Options, SUBJECT, Verdict};
use std::env;
use std::process::ExitCode;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

const HAS_ENGINE: bool = cfg!(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"));

static CHOSEN: OnceLock<(&Function, Claim)> = OnceLock::new();

#[symx::symbolic_test]
fn claim_holds() {
    let (function, claim) = CHOSEN.get().unwrap();
    let (input, key) = function.shape.any();
    symx::assume((claim.keys.start <= key) & (key < claim.keys.end));
    assert!(claim.allows(key, (function.run)(&input)));
}

static RUNS: AtomicUsize = AtomicUsize::new(0);
static TRUE: AtomicUsize = AtomicUsize::new(0);
static NEARLY_TRUE: AtomicUsize = AtomicUsize::new(0);
static INCOMPLETE: AtomicUsize = AtomicUsize::new(0);

fn check(function: &Function, turns: u64) -> Result<(), Failed> {
    let outputs = function.outputs();
    let claims = Claim::fit(&outputs, &mut fastrand::Rng::with_seed(!function.seed));
    for (index, claim) in (0..).zip(claims) {
        let failures = claim.failures(&outputs);
        let expected = if failures == 0 { Verdict::Proved } else { Verdict::Failed };
        let subject = serde_json::to_string(&(function.seed, claim))?;
        for turn in 0..turns {
            RUNS.fetch_add(1, Relaxed);
            TRUE.fetch_add((failures == 0).into(), Relaxed);
            NEARLY_TRUE.fetch_add(matches!(failures, 1 | 2).into(), Relaxed);
            let options = Options::for_turn(function.seed + 17 * index + turn, outputs.len());
            match options.explore(&subject) {
                verdict if verdict == expected => {}
                Verdict::Incomplete(reasons) => {
                    INCOMPLETE.fetch_add(1, Relaxed);
                    eprintln!("incomplete: {reasons}\n{}", options.command_line(&subject));
                }
                verdict => {
                    let (source, again) = (function::SOURCE, options.command_line(&subject));
                    let problem = format!("{verdict:?}, but {failures} inputs fail");
                    return Err(format!("{problem}\nsource: {source}\nagain: {again}").into());
                }
            }
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    if let Ok(subject) = env::var(SUBJECT) {
        let (seed, claim): (u64, _) = serde_json::from_str(&subject).unwrap();
        let function = function::ALL.iter().find(|function| function.seed == seed).unwrap();
        CHOSEN.get_or_init(|| (function, claim));
        return symx::__private::main();
    }
    let turns = env::var("SOUNDNESS_TURNS").map_or(1, |text| {
        text.parse().ok().filter(|turns| (1..=run::TURNS).contains(turns)).unwrap_or_else(|| {
            panic!("SOUNDNESS_TURNS must be from 1 to {}, not {text:?}", run::TURNS)
        })
    });
    // The functions panic on many inputs. Any other panic is reported with its trial.
    std::panic::set_hook(Box::new(|_| {}));
    let trials = function::ALL.iter().map(|function| {
        Trial::test(format!("f{}", function.seed), move || check(function, turns))
            .with_ignored_flag(!HAS_ENGINE)
    });
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials.collect());
    let [runs, holding, nearly, incomplete] =
        [&RUNS, &TRUE, &NEARLY_TRUE, &INCOMPLETE].map(|count| count.load(Relaxed));
    if runs > 0 {
        println!(
            "{runs} runs: {holding} of true claims, {nearly} of claims that fail on one or two \
             inputs, {incomplete} incomplete"
        );
        if 50 * incomplete >= runs {
            println!("error: fewer than 2% may be incomplete");
            return ExitCode::FAILURE;
        }
    }
    conclusion.exit_code()
}
