//! The copy of a workspace, in its target folder.

use crate::workspace::Workspace;
use crate::{Result, about};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use walkdir::{DirEntry, WalkDir};

/// What is not needed to build or to run tests. A fuzzer's corpus may be huge.
const LEFT_OUT: [&str; 4] = [".git", "node_modules", "fuzz/corpus", "fuzz/artifacts"];

pub struct Copy {
    pub original: PathBuf,
    pub folder: PathBuf,
    /// Where it is built. A folder of its own keeps its flags apart from the user's builds.
    pub target_directory: PathBuf,
    /// By each file's path in the workspace: the text of one that may be edited.
    files: BTreeMap<PathBuf, Option<String>>,
    /// Held so that two runs take turns.
    _lock: File,
}

impl Copy {
    pub fn read(workspace: &Workspace) -> Result<Self> {
        let home = workspace.target_directory.join("symx/try");
        fs::create_dir_all(&home).map_err(about(&home))?;
        let lock = File::create(home.join("lock")).map_err(about(&home))?;
        lock.lock().map_err(about(&home))?;
        // Workspaces may share a target folder, and dates do not tell their files apart.
        let (owner, root) = (home.join("owner"), workspace.root.display().to_string());
        let folder = home.join("copy");
        if folder.exists() && !fs::read_to_string(&owner).is_ok_and(|last| last == root) {
            fs::remove_dir_all(&folder).map_err(about(&folder))?;
        }
        update(&owner, &root)?;
        let is_kept = |entry: &DirEntry| {
            let path = entry.path();
            entry.depth() == 0
                || path != workspace.target_directory
                    && !LEFT_OUT.iter().any(|name| path.ends_with(name))
                    && !path.join("CACHEDIR.TAG").exists()
        };
        let mut files = BTreeMap::new();
        let entries = WalkDir::new(&workspace.root).follow_links(true).into_iter();
        // A link that leads nowhere, or round in a circle, is no use to the compiler either.
        for entry in entries.filter_entry(is_kept).flatten().filter(|it| it.file_type().is_file()) {
            let path = entry.path();
            let is_edited = path.ends_with("Cargo.toml") || path.extension() == Some("rs".as_ref());
            let text = is_edited.then(|| fs::read_to_string(path).ok()).flatten();
            files.insert(path.strip_prefix(&workspace.root).unwrap_or(path).to_owned(), text);
        }
        Ok(Self {
            original: workspace.root.clone(),
            folder,
            target_directory: home.join("target"),
            files,
            _lock: lock,
        })
    }

    /// Where a file or a folder of the workspace lies in the copy.
    pub fn of(&self, original: &Path) -> PathBuf {
        self.folder.join(original.strip_prefix(&self.original).unwrap_or(original))
    }

    /// A folder beside the copy.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.folder.with_file_name(name)
    }

    /// The text of a file, given its path in the copy.
    pub fn text(&mut self, path: &Path) -> Option<&mut String> {
        self.files.get_mut(path.strip_prefix(&self.folder).ok()?)?.as_mut()
    }

    /// The Rust sources under a folder of the copy.
    pub fn sources_in(&self, folder: &Path) -> impl Iterator<Item = &str> {
        let is_inside = move |path: &Path| self.folder.join(path).starts_with(folder);
        let sources = self.files.iter().filter(move |(path, _)| is_source(path) && is_inside(path));
        sources.filter_map(|(_, text)| text.as_deref())
    }

    pub fn edit_sources(&mut self, edit: fn(&mut String)) {
        let sources = self.files.iter_mut().filter(|(path, _)| is_source(path));
        sources.filter_map(|(_, text)| text.as_mut()).for_each(edit);
    }

    /// Brings the folder up to date. A file that has not changed keeps its date, for cargo.
    pub fn write(&self) -> Result {
        for entry in WalkDir::new(&self.folder).into_iter().flatten() {
            let path = entry.path().strip_prefix(&self.folder).unwrap_or(entry.path());
            let is_known = self.files.contains_key(path) || path.ends_with("Cargo.lock");
            if entry.file_type().is_file() && !is_known {
                fs::remove_file(entry.path()).map_err(about(entry.path()))?;
            }
        }
        for (path, text) in &self.files {
            let (from, to) = (self.original.join(path), self.folder.join(path));
            let date = |path: &Path| path.metadata().and_then(|it| it.modified()).ok();
            match text {
                Some(text) => update(&to, text)?,
                // That keeps what cargo has added to a lock file, too.
                None if date(&to) >= date(&from) => {}
                None => {
                    create_parent(&to)?;
                    // The old one may be read-only.
                    let _ = fs::remove_file(&to);
                    fs::copy(&from, &to).map_err(about(&from))?;
                }
            }
        }
        Ok(())
    }
}

fn is_source(path: &Path) -> bool {
    path.extension() == Some("rs".as_ref())
}

fn create_parent(path: &Path) -> Result {
    path.parent().map_or(Ok(()), fs::create_dir_all).map_err(about(path))
}

/// Writes a file, unless it holds this text already.
pub fn update(path: &Path, text: &str) -> Result {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    create_parent(path)?;
    fs::write(path, text).map_err(about(path))
}
