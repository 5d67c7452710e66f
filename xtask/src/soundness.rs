//! Runs the soundness test on many more functions than `cargo xtask test` does.

use crate::{Result, cargo, run};

/// More functions than this in one executable make it slow to compile and to start.
const BATCH: u64 = 500;

pub fn run_batches(arguments: &[String]) -> Result {
    let (mut first, mut count, mut turns) = (1000, 5000, 3);
    let mut words = arguments.iter();
    while let Some(option) = words.next() {
        let setting: &mut u64 = match option.as_str() {
            "--first" => &mut first,
            "--count" => &mut count,
            "--turns" => &mut turns,
            _ => return Err(format!("expected --first, --count or --turns, not `{option}`")),
        };
        let value = words.next().and_then(|word| word.parse::<u32>().ok());
        *setting = value.ok_or(format!("{option} needs a whole number"))?.into();
    }
    if count == 0 {
        return Err("--count must be at least 1".into());
    }
    for start in (first..first + count).step_by(BATCH as usize) {
        let len = BATCH.min(first + count - start);
        println!("functions {start} to {}", start + len - 1);
        let settings = [("FIRST", start), ("COUNT", len), ("TURNS", turns)];
        run(cargo()?
            .args(["test", "--workspace", "--no-fail-fast", "--quiet"])
            .args(["--test=soundness", "--test=soundness_optimized"])
            .envs(settings.map(|(name, value)| (format!("SOUNDNESS_{name}"), value.to_string()))))?;
    }
    Ok(())
}
