//! The key of an engine: two builds may share one if their keys are equal.
//!
//! It covers the text of symx's own crates, the features, the build settings, Z3 and the C library.
//! It leaves out the compiler, as only C types cross between a test and the engine, and the versions
//! that a lock file gives to published crates, or no two packages would share an engine.

use super::workspace::{self, Workspace};
use super::{Result, about, features, from_cargo, manifest};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

/// What a crate is built from, within its folder.
const PARTS: [&str; 3] = ["Cargo.toml", "build.rs", "src"];

/// The engine's crates whose text is not settled by a published version, by name.
#[derive(PartialEq)]
pub struct Sources(BTreeMap<String, Source>);

#[derive(PartialEq)]
struct Source {
    folder: Option<PathBuf>,
    hash: u64,
}

impl Sources {
    pub fn read(workspace: &Workspace) -> Result<Self> {
        let mut sources = BTreeMap::new();
        for line in workspace.crates()?.lines() {
            let line = line.trim_end_matches(" (*)").replacen(" (proc-macro)", "", 1);
            let (id, origin) = match line.split_once(" (") {
                Some((id, origin)) => (id, origin.strip_suffix(')')),
                None => (&*line, None),
            };
            let Some((name, version)) = id.split_once(" v") else { continue };
            let is_ours = name.starts_with("symx-");
            if sources.contains_key(name) || !is_ours && origin.is_none() {
                continue;
            }
            let path = origin.map(PathBuf::from).filter(|path| path.is_absolute());
            let folder = path.or_else(|| beside_symx(name, version).filter(|_| is_ours));
            let mut hasher = DefaultHasher::new();
            match &folder {
                Some(folder) => PARTS
                    .iter()
                    .try_for_each(|part| hash_files(&folder.join(part), &mut hasher))
                    .map_err(about(folder))?,
                // For a git source, this holds the commit.
                None => line.hash(&mut hasher),
            }
            sources.insert(name.to_owned(), Source { folder, hash: hasher.finish() });
        }
        Ok(Self(sources))
    }

    /// Has cargo run this script again after an edit.
    pub fn watch(&self) {
        let folders = self.0.values().filter_map(|source| source.folder.as_ref());
        for path in folders.flat_map(|folder| PARTS.map(|part| folder.join(part))) {
            if path.exists() {
                println!("cargo::rerun-if-changed={}", path.display());
            }
        }
    }

    pub fn key(&self, z3: &impl Hash) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.0.iter().for_each(|(name, source)| (name, source.hash).hash(&mut hasher));
        (features(), manifest::PROFILE, workspace::RUSTFLAGS, z3).hash(&mut hasher);
        // A home folder may be shared by machines, and a library needs a glibc as new as its own.
        let glibc = Command::new("getconf").arg("GNU_LIBC_VERSION").output();
        (from_cargo("HOST"), glibc.ok().map(|it| it.stdout)).hash(&mut hasher);
        hasher.finish()
    }

    /// Discards what was compiled from other text. Cargo goes by the dates of files, and an unpacked
    /// archive may have old ones: its mistake would then be stored for every package.
    pub fn forget_changed(&self, workspace: &Workspace) -> Result {
        let folder = workspace.target_folder().join("compiled-from");
        fs::create_dir_all(&folder).map_err(about(&folder))?;
        for (name, source) in &self.0 {
            let (note, hash) = (folder.join(name), source.hash.to_string());
            if fs::read_to_string(&note).is_ok_and(|old| old != hash) {
                workspace.forget(name)?;
            }
            fs::write(&note, hash).map_err(about(&note))?;
        }
        Ok(())
    }
}

/// Cargo unpacks the crates of one registry, repository or vendor folder side by side.
fn beside_symx(name: &str, version: &str) -> Option<PathBuf> {
    let symx = from_cargo("CARGO_MANIFEST_DIR");
    let folders = [format!("{name}-{version}"), name.to_owned()].map(|it| symx.with_file_name(it));
    folders.into_iter().find(|folder| folder.join("Cargo.toml").is_file())
}

fn hash_files(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    path.file_name().hash(hasher);
    if path.is_dir() {
        let entries = fs::read_dir(path)?.map(|entry| Ok(entry?.path()));
        let mut paths = entries.collect::<io::Result<Vec<_>>>()?;
        paths.sort();
        paths.len().hash(hasher);
        paths.iter().try_for_each(|path| hash_files(path, hasher))?;
    } else if path.exists() {
        fs::read(path)?.hash(hasher);
    }
    Ok(())
}
