//! Builds one package of the copy, less the tests that do not compile.

use super::copy::Copy;
use super::manifests::{Tools, normalized};
use super::summary::Summary;
use super::{Arguments, compiler, sources};
use crate::Result;
use crate::workspace::{cargo, root_of};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel, DiagnosticSpan};
use cargo_metadata::{CompilerMessage, Message, Package};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// An executable that may hold symbolic tests.
pub struct Binary {
    pub executable: PathBuf,
    /// Its package's folder, in the copy.
    pub root: PathBuf,
}

/// Each round takes out at least one piece, so the rounds end.
pub fn build(
    copy: &mut Copy,
    package: &Package,
    tools: Tools,
    arguments: &Arguments,
    summary: &mut Summary,
) -> Result<Vec<Binary>> {
    let root = copy.of(root_of(package));
    loop {
        let output =
            command(copy, &root, tools, arguments)?.spawn().and_then(|it| it.wait_with_output());
        let output = output.map_err(|error| format!("could not run cargo: {error}"))?;
        let (mut binaries, mut errors) = (Vec::new(), Vec::new());
        for message in Message::parse_stream(&output.stdout[..]).flatten() {
            match message {
                Message::CompilerArtifact(it) if it.profile.test || tools.libfuzzer => {
                    let binary =
                        |path| Binary { executable: PathBuf::from(path), root: root.clone() };
                    binaries.extend(it.executable.map(binary));
                }
                Message::CompilerMessage(it) if it.message.level == DiagnosticLevel::Error => {
                    errors.push(it);
                }
                _ => {}
            }
        }
        if !output.status.success() && errors.is_empty() {
            summary.fail(package.name.to_string(), String::from_utf8_lossy(&output.stderr).trim());
        }
        // Taking a fuzz target's code out would leave nothing to run.
        if !tools.libfuzzer && take_out(copy, &root, &errors, summary) {
            copy.write()?;
            continue;
        }
        errors.dedup_by_key(|error| error.target.name.clone());
        for CompilerMessage { target, message, .. } in errors {
            let why = message.rendered.unwrap_or(message.message);
            summary.fail(format!("all of `{}`", target.name), &format!("it does not build\n{why}"));
        }
        binaries.sort_by(|a, b| a.executable.cmp(&b.executable));
        return Ok(binaries);
    }
}

fn command(copy: &Copy, root: &Path, tools: Tools, arguments: &Arguments) -> Result<Command> {
    let mut command = cargo();
    command.args(["build", "--keep-going", "--message-format=json"]);
    command.arg("--manifest-path").arg(root.join("Cargo.toml"));
    command.arg("--target-dir").arg(&copy.target_directory);
    let cfg = if tools.libfuzzer {
        command.arg("--bins");
        Some("fuzzing")
    } else {
        command.arg("--tests");
        command.args(arguments.features.flags());
        tools.kani.then_some("kani")
    };
    compiler::wrap(&mut command, &copy.folder, cfg)?;
    // The first build may take minutes, so a person sees cargo's progress.
    if !std::io::stderr().is_terminal() {
        command.arg("--quiet").stderr(Stdio::piped());
    }
    command.stdin(Stdio::null()).stdout(Stdio::piped());
    Ok(command)
}

/// Where an error is, and then each macro call that led there.
fn places(error: &Diagnostic) -> Vec<&DiagnosticSpan> {
    let primary = error.spans.iter().find(|span| span.is_primary);
    std::iter::successors(primary, |span| span.expansion.as_ref().map(|it| &it.span)).collect()
}

/// Blanks the test code that the errors are in. Gives whether there was any.
fn take_out(
    copy: &mut Copy,
    root: &Path,
    errors: &[CompilerMessage],
    summary: &mut Summary,
) -> bool {
    let mut found = Vec::new();
    for CompilerMessage { message, target, .. } in errors {
        let piece = places(message).into_iter().rev().find_map(|span| {
            // The compiler's paths start at the root of the package's workspace.
            let mut paths =
                root.ancestors().map(|folder| normalized(&folder.join(&span.file_name)));
            let path = paths.find(|path| path.is_file())?;
            let text = copy.text(&path)?;
            let is_test = target.is_test() || is_test_module(&span.file_name);
            let piece = sources::piece_at(text, span.byte_start as usize, is_test)?;
            Some((path, piece, &span.file_name))
        });
        found.extend(piece.map(|piece| (piece, &message.message)));
    }
    let mut blanked = Vec::new();
    for ((path, piece, file), why) in found {
        if !blanked.contains(&(path.clone(), piece.bytes.start)) {
            blanked.push((path.clone(), piece.bytes.start));
            copy.text(&path).into_iter().for_each(|text| sources::blank(text, piece.bytes.clone()));
            let label = format!("{} at {file}:{}", piece.name, piece.line);
            summary.leave_out(label, &format!("it does not compile: {why}"));
        }
    }
    !blanked.is_empty()
}

/// Whether a file's path says that it holds only tests.
fn is_test_module(file: &str) -> bool {
    let words = file.split(|c: char| !c.is_alphanumeric());
    let known = ["test", "tests", "proptests", "kani", "proofs", "verification"];
    words.into_iter().any(|word| known.contains(&word))
}
