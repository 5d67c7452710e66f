//! Shows the main job on `examples/demo`: a real bug, its regression test, and a proof.

use crate::{Result, cargo, packages_target, root};
use std::fs;
use std::process::Command;

const BUGGY: &str = "decoding_never_panics";
const SOUND: &str = "every_number_survives_a_round_trip";

fn heading(text: &str) {
    println!("\n==> {text}\n");
}

pub fn run() -> Result {
    let package = root().join("examples/demo");
    let reports = packages_target().join("demo-reports");
    let test = || -> Result<Command> {
        let mut command = cargo()?;
        command.current_dir(&package).arg("test").env("CARGO_TARGET_DIR", packages_target());
        command.env("SYMX_WRITE", "always").env("SYMX_REPORT_DIR", &reports);
        Ok(command)
    };
    // Runs one test, and checks that it ended as this story says.
    let expect = |verdict: &str, name: &str, mode: &str| -> Result {
        let _ = fs::remove_dir_all(&reports);
        let mut command = test()?;
        command.args(["--quiet", "--", "--exact", name, "--show-output"]).env("SYMX_MODE", mode);
        command.status().map_err(|error| format!("could not run cargo: {error}"))?;
        let files = fs::read_dir(&reports).into_iter().flatten().flatten();
        let mut texts = files.filter_map(|file| fs::read_to_string(file.path()).ok());
        let agrees = texts.any(|json| json.contains(&format!("\"verdict\": \"{verdict}\"")));
        agrees.then_some(()).ok_or(format!("expected `{name}` to be {verdict}"))
    };
    let show = |file: &str| -> Result {
        let text = fs::read_to_string(package.join(file));
        print!("{}", text.map_err(|error| format!("could not read {file}: {error}"))?);
        Ok(())
    };

    // The last demo's regression test would fail first, and then nothing would be explored.
    let _ = fs::remove_dir_all(package.join("symx-regressions"));
    heading(
        "Two tests of the published crate integer-encoding 1.0.4 (examples/demo/tests/varint.rs)",
    );
    show("tests/varint.rs")?;
    heading("Building them; the first build takes a minute or two");
    crate::run(test()?.arg("--no-run"))?;
    heading(&format!("cargo test {BUGGY}: symx finds a real bug"));
    expect("failed", BUGGY, "explore")?;
    heading("It wrote this regression test");
    show(&format!("symx-regressions/tests/varint/{BUGGY}.rs"))?;
    heading("SYMX_MODE=replay cargo test: the saved case fails without the engine, until a fix");
    expect("failed", BUGGY, "replay")?;
    heading(&format!("cargo test {SOUND}: symx proves it for all 2^64 inputs"));
    expect("proved", SOUND, "explore")?;
    heading("Done: one bug found and saved, and one property proved");
    Ok(())
}
