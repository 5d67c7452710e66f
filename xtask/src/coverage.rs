//! Measures with LLVM's own instrumentation how much of what exploring reached `gen-tests` keeps.

use crate::{Result, cargo, cargo_symx, packages_target, root, run};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

const CRATES: [&str; 3] = ["humantime", "semver", "shlex"];
const LEAST_PERCENT: usize = 95;

/// Whether each line of each file ran.
type Lines = BTreeMap<(String, u32), bool>;

fn read_lcov(text: &str) -> Lines {
    let (mut lines, mut file) = (Lines::new(), "");
    for record in text.lines() {
        file = record.strip_prefix("SF:").unwrap_or(file);
        if let Some((line, count)) =
            record.strip_prefix("DA:").and_then(|rest| rest.split_once(','))
        {
            *lines.entry((file.into(), line.parse().unwrap_or(0))).or_default() |= count != "0";
        }
    }
    lines
}

fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    match command.stderr(Stdio::inherit()).output() {
        Ok(output) if output.status.success() => Ok(String::from_utf8_lossy(&output.stdout).into()),
        Ok(output) => Err(format!("`{program}` failed ({})", output.status)),
        Err(error) => Err(format!("could not run `{program}`: {error}")),
    }
}

/// One of LLVM's tools: rustup's copy if there is one, and otherwise that on the `PATH`.
fn llvm(tool: &str) -> Result<Command> {
    let libraries = output(Command::new("rustc").args(["--print", "target-libdir"]))?;
    let bundled = Path::new(libraries.trim()).with_file_name("bin").join(tool);
    Ok(Command::new(if bundled.exists() { bundled } else { tool.into() }))
}

/// The lines that the saved cases run, in an instrumented build with no engine.
fn replayed_lines(package: &Path, scratch: &Path) -> Result<Lines> {
    let profiles = scratch.join("profiles");
    let _ = fs::remove_dir_all(&profiles);
    let test = |arguments: &[&str], profile: &str| -> Result<String> {
        let mut test = cargo()?;
        test.current_dir(package).args(["test", "--no-default-features", "--test=parsers"]);
        test.env("CARGO_TARGET_DIR", scratch.join("instrumented"));
        test.env("RUSTFLAGS", "-C instrument-coverage")
            .env("LLVM_PROFILE_FILE", profiles.join(profile));
        output(test.args(arguments))
    };
    let built = test(&["--no-run", "--message-format=json"], "build-%m.profraw")?;
    let binary = built.rsplit("\"executable\":\"").next().and_then(|rest| rest.split('"').next());
    let _ = fs::remove_dir_all(&profiles);
    test(&[], "%m.profraw")?;
    let merged = scratch.join("merged.profdata");
    run(llvm("llvm-profdata")?.args(["merge", "-o"]).arg(&merged).arg(&profiles)).map_err(|problem| {
        format!("{problem}\nit must be as new as rustc's LLVM: run `rustup component add llvm-tools`")
    })?;
    let mut export = llvm("llvm-cov")?;
    export.args(["export", "--format=lcov", "--instr-profile"]).arg(&merged).args(binary);
    Ok(read_lcov(&output(&mut export)?))
}

pub fn measure() -> Result {
    let (package, scratch) = (root().join("examples/coverage"), packages_target().join("coverage"));
    let symx = |subcommand: &str| -> Result<Command> {
        let mut command = cargo_symx(subcommand)?;
        command.current_dir(&package).env("CARGO_TARGET_DIR", packages_target());
        Ok(command)
    };
    let _ = fs::remove_dir_all(package.join("symx-regressions"));
    run(symx("report")?.arg("--out").arg(&scratch).arg("--baseline").arg(scratch.join("proved")))?;
    let lcov = fs::read_to_string(scratch.join("lcov.info")).map_err(|error| error.to_string())?;
    run(&mut symx("gen-tests")?)?;
    let (explored, replayed) = (read_lcov(&lcov), replayed_lines(&package, &scratch)?);

    println!(
        "\n| Crate | Lines that exploring reached | Of those, LLVM counts | Generated tests run |"
    );
    println!("|---|---|---|---|");
    let mut short = Vec::new();
    for name in CRATES {
        let folder = format!("/{name}-");
        let reached =
            explored.iter().filter(|((file, _), reached)| **reached && file.contains(&folder));
        let ran: Vec<_> = reached.map(|(line, _)| replayed.get(line)).collect();
        let counted = ran.iter().flatten().count();
        let kept = ran.iter().flatten().filter(|ran| ***ran).count();
        let percent = 100 * kept / counted.max(1);
        println!("| {name} | {} | {counted} | {kept} ({percent}%) |", ran.len());
        short.extend((percent < LEAST_PERCENT).then_some(name));
    }
    if short.is_empty() {
        Ok(())
    } else {
        Err(format!("under {LEAST_PERCENT}%: {}", short.join(", ")))
    }
}
