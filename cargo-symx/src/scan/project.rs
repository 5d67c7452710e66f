//! The generated package that holds the tests, and the cargo commands that run in it.

use crate::features::Features;
use crate::suite::read_reports;
use crate::workspace::{Workspace, cargo, root_of};
use crate::{Result, about, own, shown};
use cargo_metadata::{Package, Target};
use std::cell::Cell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use symx_report::files;
use symx_report::report::Report;
use toml_edit::{Array, DocumentMut, InlineTable, value};

/// The tests, relative to the generated package.
pub const TESTS: &str = "tests/scan.rs";

pub struct Project<'a> {
    pub package: &'a Package,
    pub library: &'a Target,
    pub folder: PathBuf,
    target_directory: PathBuf,
    /// Whether the versions came from the package's own lock file.
    is_locked: Cell<bool>,
    /// Held so that two scans of one package take turns.
    _lock: File,
}

/// The library that another package can depend on.
pub fn library(package: &Package) -> Option<&Target> {
    package.targets.iter().find(|target| target.is_lib() || target.is_rlib() || target.is_dylib())
}

pub fn launch_error(error: std::io::Error) -> String {
    format!("could not run cargo: {error}")
}

impl<'a> Project<'a> {
    pub fn create(
        workspace: &Workspace,
        package: &'a Package,
        library: &'a Target,
        features: &Features,
    ) -> Result<Self> {
        let manifest = manifest(workspace, package, features)?;
        let folder = workspace.target_directory.join("symx/scan").join(package.name.as_str());
        fs::create_dir_all(&folder).map_err(about(&folder))?;
        let lock = File::create(folder.join("scan.lock")).map_err(about(&folder))?;
        // Some network file systems cannot lock, and one scan at a time is the usual case.
        let _ = lock.lock();
        let target_directory = workspace.target_directory.clone();
        let versions = fs::read_to_string(workspace.root.join("Cargo.lock")).ok();
        let is_locked = Cell::new(versions.is_some());
        let project = Self { package, library, folder, target_directory, is_locked, _lock: lock };
        project.write("Cargo.toml", &manifest.to_string())?;
        if !project.folder.join(TESTS).exists() {
            project.write(TESTS, "")?;
        }
        // The package is tested with the versions that its own lock file names.
        if let Some(versions) = versions
            && project.write("Cargo.lock.original", &versions)?
        {
            project.write("Cargo.lock", &versions)?;
        }
        Ok(project)
    }

    /// Gives whether the file changed. One that did not keeps its date, so cargo builds nothing.
    pub fn write(&self, file: &str, text: &str) -> Result<bool> {
        let path = self.folder.join(file);
        if fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
            return Ok(false);
        }
        files::replace(&path, text).map_err(about(&path))?;
        Ok(true)
    }

    /// Gives up the versions of the package's lock file, which may be too old for symx. Gives false
    /// if there are none, or if this run has already done so.
    pub fn unlock(&self) -> Result<bool> {
        if !self.is_locked.replace(false) {
            return Ok(false);
        }
        eprintln!("a dependency does not build with the versions in Cargo.lock; trying the newest");
        let path = self.folder.join("Cargo.lock");
        fs::remove_file(&path).map_err(about(&path))?;
        Ok(true)
    }

    /// It starts in the user's folder, whose toolchain and cargo configuration then hold.
    fn cargo(&self, subcommand: &str, target_directory: &Path) -> Command {
        let mut command = cargo();
        command.arg(subcommand).arg("--manifest-path").arg(self.folder.join("Cargo.toml"));
        command.arg("--target-dir").arg(target_directory).stdin(Stdio::null());
        command
    }

    pub fn cargo_test(&self) -> Command {
        let mut command = self.cargo("test", &self.target_directory);
        command.args(["--test", "scan"]);
        command
    }

    /// The library's interface, as rustdoc's JSON.
    pub fn describe(&self) -> Result<String> {
        // Build scripts watch RUSTC_BOOTSTRAP, so in a shared folder it would make them run again.
        let folder = self.target_directory.join("symx/rustdoc");
        let mut command = self.cargo("rustdoc", &folder);
        command.args(["--quiet", "--lib", "--package", &self.package.id.repr]);
        command.args(["--message-format=json-render-diagnostics", "--"]);
        command.args(["-Zunstable-options", "--output-format=json", "--cap-lints=allow"]);
        let output = command.env("RUSTC_BOOTSTRAP", &self.library.name).output();
        let output = output.map_err(launch_error)?;
        if !output.status.success() {
            let errors = String::from_utf8_lossy(&output.stderr);
            return Err(format!(
                "rustdoc could not read {}\n{}",
                self.package.name,
                errors.trim_end()
            ));
        }
        // With `build.target` set, the output lies under that target's name.
        let below = fs::read_dir(&folder).map_err(about(&folder))?.flatten().map(|it| it.path());
        let file = format!("doc/{}.json", self.library.name);
        let written = below.chain([folder.clone()]).map(|folder| folder.join(&file));
        let dated = written.filter_map(|path| Some((path.metadata().ok()?.modified().ok()?, path)));
        let path = dated.max().map_or_else(|| folder.join(&file), |(_, path)| path);
        fs::read_to_string(&path).map_err(about(&path))
    }

    /// The file that gets what the tests print.
    pub fn log(&self) -> PathBuf {
        self.folder.join("scan.log")
    }

    /// Runs the tests, which must be built.
    pub fn run(&self) -> Result<Vec<Report>> {
        let folder = self.folder.join("reports");
        if folder.exists() {
            fs::remove_dir_all(&folder).map_err(about(&folder))?;
        }
        fs::create_dir(&folder).map_err(about(&folder))?;
        let path = self.log();
        let log = File::create(&path).map_err(about(&path))?;
        let mut command = self.cargo_test();
        command.args(["--quiet", "--", "--color=never"]).env("SYMX_REPORT_DIR", &folder);
        command.stdout(log.try_clone().map_err(about(&path))?).stderr(log);
        // A failing test is no error here: its report says so.
        let status = command.status().map_err(launch_error)?;
        let reports = read_reports(&folder)?;
        if reports.is_empty() && !status.success() {
            let log = fs::read(&path).map_err(about(&path))?;
            let text = String::from_utf8_lossy(&log);
            let start: Vec<_> = text.lines().filter(|line| !line.is_empty()).take(20).collect();
            return Err(format!("no test ran; {} begins:\n{}", shown(&path), start.join("\n")));
        }
        if let Some(wanted) = std::env::var_os("SYMX_REPORT_DIR").filter(|it| !it.is_empty()) {
            let wanted = root_of(self.package).join(wanted);
            reports.iter().try_for_each(|report| report.write(&wanted))?;
        }
        Ok(reports)
    }
}

fn manifest(workspace: &Workspace, package: &Package, features: &Features) -> Result<DocumentMut> {
    let mut scanned = InlineTable::from_iter([("path", root_of(package).display().to_string())]);
    scanned.insert("default-features", (!features.no_default_features).into());
    scanned.insert("features", Array::from_iter(features.of(package)?).into());
    let mut manifest = DocumentMut::new();
    for table in ["package", "dependencies", "workspace"] {
        manifest[table] = toml_edit::table();
    }
    manifest["package"]["name"] = value(format!("{}-symx-scan", package.name));
    // The package's own edition, so that the tests which are kept are the ones which compiled.
    manifest["package"]["edition"] = value(package.edition.as_str());
    manifest["package"]["metadata"]["symx"]["write"] = value("never");
    manifest["workspace"]["resolver"] = value("3");
    manifest["dependencies"][package.name.as_str()] = value(scanned);
    manifest["dependencies"]["symx"] = value(own::symx(package)?);
    if let Some(patches) = own::patches(workspace)? {
        manifest["patch"] = patches;
    }
    Ok(manifest)
}
