//! `cargo symx`: the chores around symbolic tests. The tests themselves need only `cargo test`.

mod clean;
mod doctor;
mod features;
mod generate;
mod init;
mod own;
mod report;
mod scan;
mod spec;
mod suite;
mod toolchain;
mod trial;
mod workspace;

use clap::{ColorChoice, Parser, Subcommand};
use std::path::Path;
use std::process::ExitCode;

/// An error is a message for the user.
type Result<T = ()> = std::result::Result<T, String>;

/// Generates tests, reports coverage and sets up packages for symx.
#[derive(Parser)]
#[command(name = "cargo-symx", bin_name = "cargo symx", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// When to colour output
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: ColorChoice,
}

#[derive(Subcommand)]
enum Command {
    /// Add symx and a first test to a package
    Init(init::Arguments),
    /// Check the platform, Rust, Z3 and the engine, and say how to fix each
    Doctor(doctor::Arguments),
    /// Write and run tests for the public functions of a library
    Scan(scan::Arguments),
    /// Run a package's Kani harnesses, proptests and fuzz targets, and edit nothing
    Try(trial::Arguments),
    /// Write concrete tests that take every branch that exploring reaches
    GenTests(generate::Arguments),
    /// Write lcov and an HTML page, or check that proofs still hold
    Report(report::Arguments),
    /// Remove old engines from the cache that packages share
    Clean(clean::Arguments),
}

/// Names the file in an error about it.
fn about<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> String {
    move |error| format!("{}: {error}", path.display())
}

/// `path` as the user would type it from here.
fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

/// Replaces a file in one step.
fn write(path: &Path, text: &str) -> Result {
    let lock = symx_report::files::Lock::acquire(path);
    lock.and_then(|lock| lock.replace_durably(text)).map_err(about(path))
}

fn main() -> ExitCode {
    if let Some(code) = trial::serve_as_compiler() {
        return code;
    }
    // Cargo passes the subcommand's own name first.
    let words = std::env::args_os().enumerate().filter(|(at, word)| *at != 1 || word != "symx");
    let Cli { command, color } = Cli::parse_from(words.map(|(_, word)| word));
    let result = match command {
        Command::Init(arguments) => init::run(&arguments),
        Command::Clean(arguments) => clean::run(&arguments),
        Command::Doctor(arguments) => doctor::run(&arguments),
        Command::Scan(arguments) => scan::run(&arguments),
        Command::Try(arguments) => trial::run(&arguments),
        Command::GenTests(arguments) => generate::run(&arguments, color),
        Command::Report(arguments) => report::run(&arguments, color),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(problem) => {
            eprintln!("error: {problem}");
            ExitCode::FAILURE
        }
    }
}
