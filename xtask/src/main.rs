//! The repository's chores. Each one first obtains Z3 if it is missing.

mod bench;
mod coverage;
mod cxx;
mod demo;
mod lint;
mod soundness;
mod z3;

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const USAGE: &str = "\
usage: cargo xtask COMMAND

  demo               find a bug in a published crate, save it as a test, and prove a property
  test [ARGS]        run every test; ARGS go to `cargo test`
  bench [SECTION..]  measure symx beside its peers; `bench --help` lists sections and options
  coverage           measure the lines that generated tests run, in three published crates
  soundness [--first SEED] [--count FUNCTIONS] [--turns OPTION_SETS]
                     compare verdicts on random functions with trying every input
  lint               check formatting, clippy and rustdoc
  gen-tests [ARGS]   run `cargo symx gen-tests ARGS`, by default on examples/roman";

type Result<T = ()> = std::result::Result<T, String>;

/// The root of the checkout.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the workspace")
}

/// The workspace's target folder.
fn target() -> PathBuf {
    let executable = env::current_exe().ok();
    let target = executable.as_deref().and_then(|path| path.ancestors().nth(2));
    target.map_or_else(|| root().join("target"), PathBuf::from)
}

/// The target folder that the examples and the end-to-end tests' packages share.
fn packages_target() -> PathBuf {
    target().join("tmp/packages")
}

/// Cargo, at the root of the checkout and able to find Z3.
fn cargo() -> Result<Command> {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(root()).envs(z3::obtain()?);
    Ok(command)
}

fn run(command: &mut Command) -> Result {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let shown = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
    match command.status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("`{shown}` failed ({status})")),
        Err(error) => Err(format!("could not run `{shown}`: {error}")),
    }
}

/// This checkout's `cargo symx SUBCOMMAND`.
fn cargo_symx(subcommand: &str) -> Result<Command> {
    run(cargo()?.args(["build", "--quiet", "--package", "cargo-symx"]))?;
    let mut command = Command::new(target().join("debug/cargo-symx"));
    command.args(["symx", subcommand]).envs(z3::obtain()?);
    Ok(command)
}

fn gen_tests(arguments: &[String]) -> Result {
    let mut command = cargo_symx("gen-tests")?;
    command.args(arguments);
    let chooses = ["--manifest-path", "--package", "-p", "--workspace"];
    if !arguments.iter().any(|word| chooses.iter().any(|option| word.starts_with(option))) {
        command
            .current_dir(root().join("examples/roman"))
            .env("CARGO_TARGET_DIR", packages_target());
    }
    run(&mut command)
}

fn dispatch(command: &str, arguments: &[String]) -> Result {
    if matches!(command, "test" | "lint") {
        cxx::obtain()?;
    }
    match (command, arguments) {
        ("demo", []) => demo::run(),
        ("test", _) => {
            run(cargo()?.args(["test", "--workspace", "--no-fail-fast"]).args(arguments))
        }
        ("bench", _) => bench::run(arguments),
        ("coverage", []) => coverage::measure(),
        ("soundness", _) => soundness::run_batches(arguments),
        ("lint", []) => lint::everything(),
        ("gen-tests", _) => gen_tests(arguments),
        ("help" | "--help" | "-h", _) => {
            println!("{USAGE}");
            Ok(())
        }
        _ => Err(format!("expected one of these commands\n\n{USAGE}")),
    }
}

fn main() -> ExitCode {
    let mut arguments = env::args().skip(1);
    let command = arguments.next().unwrap_or_default();
    match dispatch(&command, &arguments.collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            eprintln!("error: {problem}");
            ExitCode::FAILURE
        }
    }
}
