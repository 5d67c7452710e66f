//! What cargo knows about the user's workspace.

use crate::{Result, about, spec};
use cargo_metadata::{Dependency, MetadataCommand, Package, PackageId};
use std::path::{Path, PathBuf};
use std::process::Command;
use toml_edit::DocumentMut;

/// The cargo that started this command.
pub fn cargo() -> Command {
    Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
}

pub struct Workspace {
    pub root: PathBuf,
    pub target_directory: PathBuf,
    pub packages: Vec<Package>,
    default_members: Vec<PackageId>,
}

/// The folder of the package's manifest.
pub fn root_of(package: &Package) -> &Path {
    package.manifest_path.as_std_path().parent().unwrap_or(Path::new("."))
}

/// The package's dependency on symx.
pub fn symx_in(package: &Package) -> Option<&Dependency> {
    package.dependencies.iter().find(|dependency| dependency.name == "symx")
}

impl Workspace {
    /// The workspace around `manifest`, or around the current folder.
    pub fn find(manifest: Option<&Path>) -> Result<Self> {
        let mut command = MetadataCommand::new();
        if let Some(manifest) = manifest {
            command.manifest_path(manifest);
        }
        let metadata = command.no_deps().exec().map_err(|error| match error {
            cargo_metadata::Error::CargoMetadata { stderr } => {
                stderr.trim().trim_start_matches("error: ").to_owned()
            }
            error => error.to_string(),
        })?;
        Ok(Self {
            root: metadata.workspace_root.into(),
            target_directory: metadata.target_directory.into(),
            packages: metadata.packages,
            default_members: metadata.workspace_default_members.to_vec(),
        })
    }

    /// The packages that `specs` name, or with none those that a bare cargo command works on.
    pub fn select(&self, specs: &[String]) -> Result<Vec<&Package>> {
        if specs.is_empty() {
            let is_default = |package: &&Package| self.default_members.contains(&package.id);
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
