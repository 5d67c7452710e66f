//! A checkout whose engine compiles in a second, for the tests that must see one built.
//!
//! Every other crate in it is the real one. The engine has a dependency from the registry that
//! nothing else in the package has, as the real one does.

use crate::support::{Folder, Package, checkout, run, scratch};
use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{LazyLock, Mutex, MutexGuard};

const ENGINE: &str = r#"[package]
name = "symx-engine"
version.workspace = true
edition.workspace = true

[features]
qce = []
vendored = []
gh-release = []

[dependencies]
radsort = "0.1"
"#;

/// The folder of the crate `symx` in that checkout.
fn symx() -> &'static PathBuf {
    static SYMX: LazyLock<PathBuf> = LazyLock::new(|| {
        let root = scratch("stand-in/checkout");
        let _ = fs::remove_dir_all(&root);
        fs::create_dir_all(root.join("symx-engine/src")).unwrap();
        for name in ["", "-abi", "-macros", "-report", "-runtime", "-saved", "-setup"] {
            let name = format!("symx{name}");
            std::os::unix::fs::symlink(checkout().join(&name), root.join(name)).unwrap();
        }
        let manifest = fs::read_to_string(checkout().join("Cargo.toml")).unwrap();
        let shared = manifest.split("\n\n").find(|it| it.starts_with("[workspace.package]"));
        for (file, text) in [
            ("Cargo.toml", shared.unwrap()),
            ("symx-engine/Cargo.toml", ENGINE),
            ("symx-engine/build.rs", include_str!("build.rs.in")),
            ("symx-engine/src/lib.rs", include_str!("lib.rs.in")),
        ] {
            fs::write(root.join(file), text).unwrap();
        }
        root.join("symx")
    });
    &SYMX
}

/// A user's cache folder, and what the stand-in has noted on their machine.
pub struct Machine(Folder);

impl Machine {
    pub fn new() -> Self {
        Self(Folder::new())
    }

    pub fn cache(&self) -> PathBuf {
        self.0.path("cache")
    }

    fn files(folder: PathBuf, is_wanted: fn(&str) -> bool) -> Vec<PathBuf> {
        let files = fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap());
        files.filter(|it| is_wanted(it.file_name().to_str().unwrap())).map(|it| it.path()).collect()
    }

    pub fn stored(&self) -> Vec<PathBuf> {
        Self::files(self.cache().join("symx"), |name| name.ends_with(".so"))
    }

    /// How many builds of the engine have begun.
    pub fn builds(&self) -> usize {
        Self::files(self.0.root().into(), |name| name.starts_with("built-")).len()
    }

    /// Turns one of the stand-in's behaviours on or off.
    pub fn switch(&self, name: &str, on: bool) {
        if on { self.0.write(name, "") } else { fs::remove_file(self.0.path(name)).unwrap() }
    }

    /// Runs the package's test, and returns how the engine that it loaded was compiled.
    #[track_caller]
    pub fn loads(&self, test: &mut Command) -> String {
        let ran = run(test);
        let how = fs::read_to_string(self.0.path("loaded"));
        let how = how.unwrap_or_else(|_| panic!("no engine was loaded:\n{}", ran.text));
        self.switch("loaded", false);
        how
    }

    pub fn has_loaded(&self) -> bool {
        self.0.path("loaded").exists()
    }
}

/// The target folders. Each is one test's at a time, and keeps the compiled harness for the next.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    First,
    /// Its user has `RUSTFLAGS` of their own.
    Second,
    /// For a cargo home of the test's own.
    Elsewhere,
}

/// A package with one symbolic test, whose next build runs symx's build script.
pub struct User<'a> {
    pub package: Package,
    machine: &'a Machine,
    target: PathBuf,
    has_flags: bool,
    _turn: MutexGuard<'static, ()>,
}

impl<'a> User<'a> {
    pub fn new(machine: &'a Machine, target: Target) -> Self {
        static TURNS: [Mutex<()>; 3] = [const { Mutex::new(()) }; 3];
        let _turn = TURNS[target as usize].lock().unwrap_or_else(|it| it.into_inner());
        let package =
            Package::bare("user", &format!("[dev-dependencies]\nsymx.path = {:?}\n", symx()));
        package.write("src/lib.rs", "#[cfg(test)]\n#[symx::symbolic_test]\nfn any(_x: u8) {}\n");
        let (has_flags, target) =
            (matches!(target, Target::Second), scratch(&format!("stand-in/{target:?}")));
        let user = Self { package, machine, target, has_flags, _turn };
        user.forget_engine();
        user
    }

    /// Removes all that the build script has made. Compiling symx again is then incremental.
    pub fn forget_engine(&self) {
        let builds = Machine::files(self.target.join("debug/build"), |it| it.starts_with("symx-"));
        for build in builds.iter().filter(|build| build.join("out").exists()) {
            fs::remove_dir_all(build).unwrap();
        }
    }

    pub fn cargo(&self, arguments: &str) -> Command {
        let mut cargo = self.package.cargo(arguments);
        cargo.env("CARGO_TARGET_DIR", &self.target).env("CARGO_PROFILE_DEV_DEBUG", "false");
        cargo.env("XDG_CACHE_HOME", self.machine.cache()).env("CARGO_INCREMENTAL", "1");
        cargo.env("STAND_IN_NOTES", self.machine.0.root());
        cargo.envs(self.has_flags.then_some(("RUSTFLAGS", "--cfg=users_flag")));
        cargo
    }

    /// The engine beside the package's tests.
    pub fn own_engine(&self) -> PathBuf {
        let builds = Machine::files(self.target.join("debug/build"), |it| it.starts_with("symx-"));
        let mut engines = builds
            .iter()
            .flat_map(|build| Machine::files(build.join("out/lib"), |name| name.ends_with(".so")));
        engines.next().unwrap()
    }
}
