//! What a package that this command generates takes over from the user's: symx, and the patches.

use crate::workspace::{Workspace, read_manifest, symx_in};
use crate::{Result, about};
use cargo_metadata::{Dependency, Package};
use std::path::Path;
use toml_edit::{Array, InlineTable, Item};

/// The dependency on symx: the package's own if it has one, or else the symx of this command.
pub fn symx(package: &Package) -> Result<InlineTable> {
    symx_in(package).map_or_else(of_this_command, |dependency| Ok(restated(dependency)))
}

/// The dependency on the symx that this command was built from.
pub fn of_this_command() -> Result<InlineTable> {
    // `cargo install` notes where each program came from in this file, above the `bin` folder.
    let record = std::env::current_exe().ok().and_then(|program| {
        std::fs::read_to_string(program.parent()?.parent()?.join(".crates.toml")).ok()
    });
    if let Some(git) = record.as_deref().and_then(installed_from_git) {
        return Ok(git);
    }
    let sibling = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("symx");
    if !sibling.join("Cargo.toml").is_file() {
        return Ok(InlineTable::from_iter([("version", env!("CARGO_PKG_VERSION"))]));
    }
    let folder = std::fs::canonicalize(&sibling).map_err(about(&sibling))?;
    Ok(InlineTable::from_iter([("path", folder.display().to_string())]))
}

/// Reads `"cargo-symx 0.1.0 (git+URL?branch=NAME#COMMIT)" = [..]`.
fn installed_from_git(record: &str) -> Option<InlineTable> {
    let line = record.lines().find(|line| line.starts_with("\"cargo-symx "))?;
    let (address, commit) = line.split_once("(git+")?.1.split_once(")\"")?.0.rsplit_once('#')?;
    Some(match address.split_once('?') {
        Some((url, _)) => InlineTable::from_iter([("git", url), ("rev", commit)]),
        None => InlineTable::from_iter([("git", address)]),
    })
}

/// A dependency as a manifest in any folder would state it, under the crate's own name.
pub fn restated(dependency: &Dependency) -> InlineTable {
    let mut table = InlineTable::new();
    let source = dependency.source.as_ref().map_or("", |source| &source.repr);
    if let Some(path) = &dependency.path {
        table.insert("path", path.as_str().into());
    } else if let Some(address) = source.strip_prefix("git+") {
        let (url, query) = address.split_once('?').unwrap_or((address, ""));
        table.insert("git", url.into());
        table.extend(query.split_once('='));
    } else {
        table.insert("version", dependency.req.to_string().into());
        table.extend(dependency.registry.as_deref().map(|index| ("registry-index", index)));
    }
    if !dependency.uses_default_features {
        table.insert("default-features", false.into());
    }
    if !dependency.features.is_empty() {
        table.insert("features", Array::from_iter(&dependency.features).into());
    }
    table
}

/// The workspace's `[patch]` table, with absolute paths. Cargo reads only that of the root.
pub fn patches(workspace: &Workspace) -> Result<Option<Item>> {
    let mut patches = read_manifest(&workspace.root.join("Cargo.toml"))?.1.remove("patch");
    let sources = patches.iter_mut().filter_map(Item::as_table_like_mut);
    for (_, source) in sources.flat_map(|sources| sources.iter_mut()) {
        for (_, patch) in source.as_table_like_mut().into_iter().flat_map(|it| it.iter_mut()) {
            if let Some(path) = patch.as_table_like_mut().and_then(|it| it.get_mut("path"))
                && let Some(relative) = path.as_str()
            {
                *path = workspace.root.join(relative).display().to_string().into();
            }
        }
    }
    Ok(patches)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    fn workspace(folder: &Path, more: &str) -> Workspace {
        let manifest = folder.join("Cargo.toml");
        fs::write(&manifest, format!("package.name = 'a'\nlib.path = 'a.rs'\n{more}")).unwrap();
        Workspace::find(Some(&manifest)).unwrap()
    }

    #[test]
    fn the_packages_own_symx_comes_first() {
        let folder = tempfile::tempdir().unwrap();
        let stated = |more: &str| symx(&workspace(folder.path(), more).packages[0]).unwrap();
        for own in [
            r#"{ version = "^0.1", default-features = false, features = ["engine"] }"#,
            r#"{ git = "file:///a", branch = "b/c+d" }"#,
            r#"{ path = "/a/symx" }"#,
        ] {
            assert_eq!(stated(&format!("dev-dependencies.symx = {own}")).to_string(), own);
        }
        let ours = stated("");
        assert!(Path::new(ours["path"].as_str().unwrap()).join("src/harness").is_dir());
    }

    #[test]
    fn an_installed_command_names_its_commit() {
        let source = |origin: &str| {
            installed_from_git(&format!("[v1]\n\"cargo-symx 0.1.0 ({origin})\" = []"))
                .map(|git| git.to_string())
        };
        assert_eq!(source("git+file:///a#1f").unwrap(), r#"{ git = "file:///a" }"#);
        let tagged = source("git+file:///a?tag=v1#1f").unwrap();
        assert_eq!(tagged, r#"{ git = "file:///a", rev = "1f" }"#);
        assert_eq!(source("path+file:///a"), None);
    }

    #[test]
    fn patches_hold_from_any_folder() {
        let folder = tempfile::tempdir().unwrap();
        let workspace = workspace(folder.path(), "[patch.crates-io]\nb = { path = 'b' }");
        let patches = patches(&workspace).unwrap().unwrap();
        assert_eq!(patches["crates-io"]["b"]["path"].as_str(), workspace.root.join("b").to_str());
    }
}
