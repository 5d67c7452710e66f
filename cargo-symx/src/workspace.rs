//! What cargo knows about the user's workspace.

use crate::{Result, about, spec};
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::Command;
use toml_edit::DocumentMut;

/// The cargo that started this command.
pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

/// The part of `cargo metadata` that matters here.
#[derive(Deserialize)]
pub struct Workspace {
    #[serde(rename = "workspace_root")]
    pub root: PathBuf,
    pub target_directory: PathBuf,
    pub packages: Vec<Package>,
    workspace_default_members: Vec<String>,
}

#[derive(Deserialize)]
pub struct Package {
    pub id: String,
    pub name: String,
    pub version: String,
    pub rust_version: Option<String>,
    pub edition: String,
    pub manifest_path: PathBuf,
    pub dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
pub struct Dependency {
    pub name: String,
    pub uses_default_features: bool,
    pub features: Vec<String>,
}

impl Package {
    pub fn root(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(Path::new("."))
    }

    /// The package's dependency on symx.
    pub fn symx(&self) -> Option<&Dependency> {
        self.dependencies.iter().find(|dependency| dependency.name == "symx")
    }
}

impl Workspace {
    /// The workspace around `manifest`, or around the current folder.
    pub fn find(manifest: Option<&Path>) -> Result<Self> {
        let mut command = cargo();
        command.args(["metadata", "--no-deps", "--format-version=1"]);
        if let Some(manifest) = manifest {
            command.arg("--manifest-path").arg(manifest);
        }
        let output = command.output().map_err(|error| format!("could not run cargo: {error}"))?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            return Err(complaint.trim().trim_start_matches("error: ").to_owned());
        }
        serde_json::from_slice(&output.stdout).map_err(|error| format!("cargo metadata: {error}"))
    }

    /// The packages that `specs` name, or with none those that a bare cargo command works on.
    pub fn select(&self, specs: &[String]) -> Result<Vec<&Package>> {
        if specs.is_empty() {
            let is_default =
                |package: &&Package| self.workspace_default_members.contains(&package.id);
            return Ok(self.packages.iter().filter(is_default).collect());
        }
        let names_none =
            |spec: &&String| !self.packages.iter().any(|package| spec::matches(spec, package));
        if let Some(spec) = specs.iter().find(names_none) {
            let members = self.packages.iter().map(|it| format!("{}@{}", it.name, it.version));
            let members = members.collect::<Vec<_>>().join(", ");
            return Err(format!("no package `{spec}` in this workspace, which has {members}"));
        }
        let is_named = |package: &&Package| specs.iter().any(|spec| spec::matches(spec, package));
        Ok(self.packages.iter().filter(is_named).collect())
    }
}

/// The text of a manifest, and the same parsed.
pub fn read_manifest(path: &Path) -> Result<(String, DocumentMut)> {
    let text = std::fs::read_to_string(path).map_err(about(path))?;
    let document = text.parse().map_err(about(path))?;
    Ok((text, document))
}
