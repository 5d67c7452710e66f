//! `cargo symx doctor`: checks what exploring needs, and says how to fix what is missing.

use crate::workspace::{Workspace, symx_in};
use crate::{Result, toolchain};
use std::path::PathBuf;
use symx_report::present;
use symx_setup::library::Library;
use symx_setup::store::Store;
use symx_setup::z3;

#[derive(clap::Args)]
pub struct Arguments {
    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
}

/// What one check found.
enum Health {
    Fine(String),
    /// Nothing to fix, but less works than could.
    Limited(String),
    Broken(String),
}

const HAS_ENGINE: bool = cfg!(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu"));

fn platform() -> Health {
    if HAS_ENGINE {
        return Health::Fine("x86-64 Linux".into());
    }
    Health::Limited(format!(
        "{} {}: saved cases run here; to explore, use x86-64 Linux with glibc, such as in CI",
        std::env::consts::ARCH,
        std::env::consts::OS,
    ))
}

fn z3(workspace: Option<&Workspace>) -> Health {
    let uses: Vec<_> =
        workspace.iter().flat_map(|found| &found.packages).filter_map(symx_in).collect();
    let has =
        |feature: &str| uses.iter().any(|symx| symx.features.iter().any(|name| name == feature));
    if has("vendored") || has("gh-release") {
        return Health::Fine("comes with one of symx's features".into());
    }
    let explores =
        uses.is_empty() || has("engine") || uses.iter().any(|symx| symx.uses_default_features);
    if !HAS_ENGINE || !explores {
        return Health::Limited("not needed, because the engine is not built".into());
    }
    let rustflags = std::env::var("RUSTFLAGS").unwrap_or_default();
    let flags: Vec<_> = rustflags.split_whitespace().map(String::from).collect();
    let scratch = tempfile::tempdir().map_err(|error| format!("no temporary folder: {error}"));
    match scratch.and_then(|scratch| z3::check(scratch.path(), &flags)) {
        Ok(Some(folder)) => Health::Fine(format!("in {}", folder.display())),
        Ok(None) => Health::Fine("installed on this system".into()),
        Err(advice) => Health::Broken(advice),
    }
}

fn dependency(workspace: &Workspace) -> Health {
    let users = workspace.packages.iter().filter(|package| symx_in(package).is_some());
    match users.map(|package| package.name.as_str()).collect::<Vec<_>>().join(", ") {
        names if names.is_empty() => {
            Health::Broken("no package uses symx; run `cargo symx init`".into())
        }
        names => Health::Fine(format!("symx is used by {names}")),
    }
}

fn engines() -> Health {
    let alone = "so each package and profile builds its own; set XDG_CACHE_HOME to share one";
    let Some(store) = Store::of_user() else {
        return Health::Limited(format!("there is no home folder, {alone}"));
    };
    let folder = store.folder();
    let engines = match store.list() {
        Ok(engines) => engines,
        Err(error) => return Health::Limited(format!("{}: {error}, {alone}", folder.display())),
    };
    if engines.is_empty() {
        return Health::Fine(format!("the first `cargo test` builds it in {}", folder.display()));
    }
    let mut text = format!("in {}; `cargo symx clean` removes old ones", folder.display());
    for engine in engines {
        let days = engine.used.elapsed().unwrap_or_default().as_secs() / (24 * 60 * 60);
        let state = match Library::read(folder, &engine.name) {
            Ok(_) => format!("last taken by a build {} ago", present::amount(days, "day")),
            Err(error) => format!("{error}, and will be built again"),
        };
        text += &format!("\n{}: {} MiB, {state}", engine.name, engine.bytes.div_ceil(1 << 20));
    }
    Health::Fine(text)
}

pub fn run(arguments: &Arguments) -> Result {
    let workspace = Workspace::find(arguments.manifest_path.as_deref());
    let rust = toolchain::compiler().map_or_else(Health::Broken, Health::Fine);
    let mut checks =
        vec![("platform", platform()), ("Rust", rust), ("Z3", z3(workspace.as_ref().ok()))];
    if HAS_ENGINE {
        checks.push(("engine", engines()));
    }
    match &workspace {
        Ok(found) => {
            checks.push(("package", dependency(found)));
            // Before `init`, any of the packages may be the one that will use symx.
            let is_unused = found.packages.iter().all(|package| symx_in(package).is_none());
            let users = found.packages.iter().filter(|it| is_unused || symx_in(it).is_some());
            let notes = users.filter_map(toolchain::broken_promise);
            checks.extend(notes.map(|note| ("rust-version", Health::Limited(note))));
        }
        Err(problem) if arguments.manifest_path.is_none() && problem.contains("could not find") => {
            checks.push((
                "package",
                Health::Limited("run this inside a package to check it too".into()),
            ));
        }
        Err(problem) => checks.push(("package", Health::Broken(problem.clone()))),
    }
    for (subject, health) in &checks {
        let (label, text) = match health {
            Health::Fine(text) => ("ok", text),
            Health::Limited(text) => ("note", text),
            Health::Broken(text) => ("FIX", text),
        };
        println!("{label:4} {subject}: {}", text.replace('\n', "\n     "));
    }
    match checks.iter().filter(|(_, health)| matches!(health, Health::Broken(_))).count() {
        0 => Ok(()),
        count => Err(format!("{} to fix", present::amount(count as u64, "problem"))),
    }
}
