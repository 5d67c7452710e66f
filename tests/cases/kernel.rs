//! The system model beside the kernel, on seeded random sequences of system calls.
//!
//! Each sequence runs natively first, in a scratch folder of its own, and its results are saved.
//! The engine then explores [`replay`], which has one path for each sequence. A path makes the
//! same calls in the model, over an untouched copy of the folder, and compares every result.
//!
//! `KERNEL_SEEDS=1000..3000` picks other sequences, and `TMPDIR` another file system.

mod contents;
mod names;
mod native;
mod sequence;
mod streams;

use libtest_mimic::{Failed, Trial};
use sequence::{Record, STEPS, Sequence};
use serde_json::Value;
use std::collections::BTreeSet;
use std::ops::Range;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use symx::symbolic_test;

const SEEDS: Range<u64> = 0..120;
/// The percentage of sequences that may end at a call which the model does not support.
const MOST_UNSUPPORTED: usize = 25;
const NOBODY: u32 = 65534;
/// Where [`replay`] finds what the kernel did.
const RESULTS: &str = "KERNEL_RESULTS";

/// The tests that start processes of their own.
pub fn trials() -> Vec<Trial> {
    let has_engine = cfg!(all(target_arch = "x86_64", target_env = "gnu"));
    // SAFETY: it has no preconditions.
    let is_root = unsafe { libc::geteuid() } == 0;
    vec![
        Trial::test("kernel::agrees_for_this_user", || compare(None))
            .with_ignored_flag(!has_engine),
        Trial::test("kernel::agrees_for_an_unprivileged_user", || compare(Some(NOBODY)))
            .with_ignored_flag(!has_engine || !is_root),
    ]
}

fn seeds() -> Range<u64> {
    env::var("KERNEL_SEEDS").map_or(SEEDS, |text| {
        let (start, end) = text.split_once("..").expect("KERNEL_SEEDS is START..END");
        start.parse().unwrap()..end.parse().unwrap()
    })
}

/// Its labels say how each sequence ended. One that met something unsupported leaves none.
#[symbolic_test(merge = "off")]
#[ignore = "the trials of this module run it"]
fn replay(seed: u64) {
    symx::assume(seeds().contains(&seed));
    let seed = symx::concretize(seed);
    let folder = PathBuf::from(env::var_os(RESULTS).unwrap());
    let expected = fs::read(folder.join(seed.to_string())).unwrap();
    let mut sequence = Sequence::new(seed, false);
    let mut steps = expected.chunks(size_of::<Record>()).enumerate();
    let difference = steps.find_map(|(step, expected)| {
        let found = sequence.step();
        (found.map(i64::to_le_bytes).as_flattened() != expected).then_some((step, found))
    });
    let label = match difference {
        Some((step, [_, result, details])) => format!("{seed} {step} {result}, details {details}"),
        None => seed.to_string(),
    };
    symx::__private::expansion::cover(true, label.leak());
}

/// Explores [`replay`] in a copy of this executable, which any user can reach.
fn explore(scratch: &Path, user: Option<u32>) -> Result<Value, Failed> {
    let (executable, reports) = (scratch.join("cases"), native::shared_folder(scratch, "reports")?);
    // Copying it in this process could leave it open for writing in another test's child.
    assert!(Command::new("cp").arg(env::current_exe()?).arg(&executable).status()?.success());
    let mut command = Command::new(executable);
    command.args(["--exact", "kernel::replay", "--include-ignored"]).env("PLAIN_CASES", "1");
    command.env("SYMX_REPORT_DIR", &reports).env("SYMX_WRITE", "never");
    command.env("SYMX_DISABLE", "fuzzing").env("SYMX_JOBS", "1");
    command.env(RESULTS, scratch.join("results"));
    command.current_dir(native::prepare(scratch, "model", user)?);
    if let Some(user) = user {
        command.uid(user).gid(user);
    }
    let output = command.output()?;
    let Some(report) = fs::read_dir(reports)?.next() else {
        return Err(format!("no report: {output:?}").into());
    };
    Ok(serde_json::from_slice(&fs::read(report?.path())?)?)
}

fn compare(user: Option<u32>) -> Result<(), Failed> {
    let scratch = native::Scratch::new()?;
    let results = native::shared_folder(scratch.path(), "results")?;
    for seed in seeds() {
        let folder = native::prepare(scratch.path(), &seed.to_string(), user)?;
        native::run(seed, &folder, user, &results.join(seed.to_string()))?;
    }
    let report = explore(scratch.path(), user)?;
    let (mut agreed, mut differences, mut succeeded) = (0, Vec::new(), BTreeSet::new());
    for label in report["cover_labels"].as_array().ok_or("the report has no labels")? {
        let words: Vec<_> = label.as_str().unwrap_or_default().splitn(3, ' ').collect();
        let saved = results.join(words[0]);
        if let [seed, step, found] = words[..] {
            let log = fs::read_to_string(saved.with_extension("log"))?;
            let calls: Vec<_> = log.lines().take(step.parse::<usize>()? + 1).collect();
            differences.push(format!("{}\nseed {seed}: the model gave {found}", calls.join("\n")));
            continue;
        }
        agreed += 1;
        let bytes = fs::read(saved)?;
        let words: Vec<_> = bytes.as_chunks().0.iter().map(|&it| i64::from_le_bytes(it)).collect();
        assert_eq!(words.len(), 3 * STEPS);
        succeeded.extend(words.chunks(3).filter(|it| it[1] >= 0).map(|it| it[0] as usize));
    }
    let (count, reasons) = (seeds().count(), report["reasons"].as_array().ok_or("no reasons")?);
    let details: Vec<_> = reasons.iter().map(|reason| reason["detail"].to_string()).collect();
    let summary = format!("{agreed} of {count} sequences agree to the end; {details:#?}");
    println!("{summary}");
    let kinds = sequence::kinds().enumerate();
    let missing: Vec<_> = kinds.filter(|it| !succeeded.contains(&it.0)).map(|it| it.1.0).collect();
    if !differences.is_empty() {
        Err(format!("{}\n\n{} sequences differ", differences.join("\n\n"), differences.len())
            .into())
    } else if report["failures"] != Value::Array(Vec::new()) {
        Err(format!("a sequence failed in the model: {}", report["failures"]).into())
    } else if reasons.iter().any(|reason| reason["kind"] != "unsupported") {
        Err(format!("the search did not finish: {reasons:?}").into())
    } else if (count - agreed) * 100 > count * MOST_UNSUPPORTED {
        Err(format!("too much is unsupported: {summary}").into())
    } else if !missing.is_empty() {
        Err(format!("these calls never succeeded in a compared sequence: {missing:?}").into())
    } else {
        Ok(())
    }
}
