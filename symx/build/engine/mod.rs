//! Takes the engine from the user's store, or builds it, and gives the tests their copy.

mod caller;
mod key;
mod manifest;
mod workspace;
mod z3;

use caller::Caller;
use key::Sources;
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::time::Instant;
use std::{env, fs};
use symx_setup::library::{self, Library};
use symx_setup::store::Store;
use workspace::Workspace;

/// An error is a message for the user.
type Result<T = ()> = std::result::Result<T, String>;

/// Set for a build that runs no tests, such as an editor's or a linter's.
const SKIP: &str = "SYMX_SKIP_ENGINE";

/// Names the file in an error about it.
fn about<E: Display>(path: &Path) -> impl Fn(E) -> String {
    move |error| format!("{}: {error}", path.display())
}

/// A variable that cargo sets for every build script.
fn from_cargo(name: &str) -> PathBuf {
    env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}")).into()
}

/// The features of symx that the engine has too.
fn features() -> Vec<&'static str> {
    let all = [
        ("qce", cfg!(feature = "qce")),
        ("vendored", cfg!(feature = "vendored")),
        ("gh-release", cfg!(feature = "gh-release")),
    ];
    all.into_iter().filter_map(|(name, on)| on.then_some(name)).collect()
}

pub fn provide() -> Result {
    println!("cargo::rerun-if-env-changed={SKIP}");
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty() && value != "0");
    if is_set(SKIP) || is_set("DOCS_RS") {
        println!("cargo::rustc-env=SYMX_BUILT_ENGINE=");
        return Ok(());
    }
    let out = from_cargo("OUT_DIR");
    let libraries = out.join("lib");
    // What it holds may be from another engine or another Z3, and it may not exist.
    let _ = fs::remove_dir_all(&libraries);
    fs::create_dir_all(&libraries).map_err(about(&libraries))?;
    let z3 = z3::find(&out, &libraries)?;

    let caller = Caller::find();
    let workspace = Workspace::create(&out.join("workspace"), &caller)?;
    let sources = Sources::read(&workspace)?;
    sources.watch();
    let name = library::name(sources.key(&z3));
    let build = || build(&workspace, &sources, &name, &caller);
    let library = match Store::of_user() {
        Some(store) => through(&store, &name, &caller, build)?,
        None => build()?,
    };
    library.install(&libraries).map_err(about(&libraries))?;

    let installed = libraries.join(name);
    println!("cargo::rerun-if-changed={}", installed.display());
    println!("cargo::rustc-env=SYMX_BUILT_ENGINE={}", installed.display());
    // This gets the folder into a nextest archive, and into the tests' `LD_LIBRARY_PATH`.
    println!("cargo::rustc-link-search=native={}", libraries.display());
    Ok(())
}

/// Takes the engine from the store. If it is not there, one process builds it while the rest wait.
fn through(
    store: &Store,
    name: &str,
    caller: &Caller,
    build: impl FnOnce() -> Result<Library>,
) -> Result<Library> {
    if let Some(library) = store.take(name) {
        return Ok(library);
    }
    let lock = store.lock(name, || caller.say("Waiting", "for another build of symx's engine"));
    if let Some(library) = store.take(name) {
        return Ok(library);
    }
    let library = build()?;
    let folder = store.folder().display();
    match lock.and_then(|_lock| library.write(store.folder())) {
        Ok(()) => caller.say("Stored", &format!("symx's engine in {folder} for other packages")),
        Err(why) => {
            caller.say("Kept", &format!("symx's engine for this build alone ({folder}: {why})"));
        }
    }
    Ok(library)
}

fn build(workspace: &Workspace, sources: &Sources, name: &str, caller: &Caller) -> Result<Library> {
    let started = Instant::now();
    let wait = if cfg!(feature = "vendored") { "long, with Z3" } else { "a minute or two" };
    caller.say("Building", &format!("symx's engine, once for this machine (it takes {wait})"));
    sources.forget_changed(workspace)?;
    let library = workspace.build()?;
    if Sources::read(workspace)? != *sources {
        return Err("the sources of symx's engine changed while it was built; build again".into());
    }
    caller.say("Built", &format!("symx's engine in {} s", started.elapsed().as_secs()));
    Ok(Library::seal(name, library))
}
