//! The proof cache.

use crate::support::{Folder, Ran, command, run};

const CACHED: &str = "proved: cached";

/// A folder with its own copy of the fixture, and so its own cache.
fn folder() -> Folder {
    let folder = Folder::new();
    // Copied by another process, so that no thread of this one has it open when it is started.
    run(command("cp").arg(env!("CARGO_BIN_EXE_fixture")).arg(folder.path("fixture"))).passes();
    folder
}

/// Runs a test after a shell command has changed its surroundings.
fn after(folder: &Folder, change: &str, test: &str) -> Ran {
    let mut shell = command("sh");
    folder.host(&mut shell);
    shell.args(["-c", &format!("{change} && exec \"$0\" --exact {test}")]);
    run(shell.arg(folder.path("fixture")).envs([("SYMX_CACHE", "1"), ("SYMX_WRITE", "never")]))
}

#[test]
fn a_proof_that_asked_about_its_surroundings_is_not_kept() {
    let folder = folder();
    for test in
        ["reads_its_arguments", "reads_the_user", "reads_environ", "reads_the_working_folder"]
    {
        for _ in 0..2 {
            let ran = after(&folder, "true", &format!("outside::{test}")).passes();
            ran.says("the environment is as in this run").never_says(CACHED);
        }
    }
    after(&folder, "mkdir scratch && cd scratch", "outside::reads_the_working_folder").fails();
}

#[test]
fn a_proof_is_reused_only_with_what_the_process_inherited() {
    let (folder, test) = (folder(), "outside::needs_a_large_stack");
    after(&folder, "true", test).passes().never_says(CACHED);
    after(&folder, "export UNRELATED=1", test).passes().says(CACHED);
    after(&folder, "export RUST_MIN_STACK=262144", test).fails();
    // Each differs from the one before it in one more way.
    let mut changes = String::from("true");
    for change in ["ulimit -s 4000", "ulimit -n 200", "umask 071", "trap '' USR1"] {
        changes = format!("{changes} && {change}");
        after(&folder, &changes, test).passes().never_says(CACHED);
    }
    after(&folder, &changes, test).passes().says(CACHED);
}
