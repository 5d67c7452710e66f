//! The examples that test other people's code, run as a user runs them.

use crate::support::{cargo, checkout, run};
use std::process::Command;

fn cargo_test(example: &str) -> Command {
    let mut command = cargo(&checkout().join("examples").join(example));
    // Asking Z3 about every shortcut would take minutes on programs of this size.
    command.arg("test").env("SYMX_WRITE", "never").env_remove("SYMX_CHECK_SOLVER");
    command
}

#[test]
fn a_property_of_each_popular_crate_is_proved() {
    run(&mut cargo_test("crates")).passes().says("serde_json_round_trips ... ok");
}

#[test]
fn lua_scripts_are_explored_and_the_faulty_one_fails() {
    let scripts = |filter: &[&str]| {
        let mut command = cargo_test("lua");
        command.args(["--test", "scripts", "--", "--nocapture"]).args(filter);
        command
    };
    run(&mut scripts(&["email"])).passes().says("attempt to compare number with nil");
    // The readers have too many paths to finish.
    let ran = run(scripts(&["--skip", "email"]).env("SYMX_MAX_STEPS", "5M")).passes();
    ran.says("4 passed").says("script: ").never_says("divergence").never_says("unsupported");
}
