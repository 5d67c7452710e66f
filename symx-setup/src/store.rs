//! The folder in which one user's packages share their engines.

use crate::library::Library;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, io};

/// `symx` in the user's cache folder. It need not exist.
pub struct Store(PathBuf);

/// An engine in the store.
pub struct Stored {
    pub name: String,
    pub bytes: u64,
    /// When a build last took it.
    pub used: SystemTime,
}

/// The sole right to build, replace or remove one engine. The kernel takes it from a killed process.
pub struct Lock {
    _file: File,
}

impl Store {
    /// The store, if the user has a cache folder.
    pub fn of_user() -> Option<Self> {
        let folder = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
        let cache = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")))?;
        Some(Self(cache.join("symx")))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    /// The engine called `name`, if it is here and whole. It then counts as used.
    pub fn take(&self, name: &str) -> Option<Library> {
        let library = Library::read(&self.0, name).ok()?;
        // A store that is read-only is still of use.
        let _ = File::open(self.0.join(name)).and_then(|it| it.set_modified(SystemTime::now()));
        Some(library)
    }

    /// Locks the engine called `name`. If another process has the lock, calls `waiting` and waits.
    pub fn lock(&self, name: &str, waiting: impl FnOnce()) -> io::Result<Lock> {
        fs::create_dir_all(&self.0)?;
        let file = File::create(self.0.join(format!("{name}.lock")))?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) => {
                waiting();
                file.lock()?;
            }
        }
        Ok(Lock { _file: file })
    }

    /// Every engine, with the last used first.
    pub fn list(&self) -> io::Result<Vec<Stored>> {
        let entries = match fs::read_dir(&self.0) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let mut engines = Vec::new();
        for entry in entries {
            let entry = entry?;
            let name = entry.file_name().display().to_string();
            if name.starts_with("symx-engine-") && name.ends_with(".so") {
                let file = entry.metadata()?;
                engines.push(Stored { name, bytes: file.len(), used: file.modified()? });
            }
        }
        engines.sort_by_key(|engine| std::cmp::Reverse(engine.used));
        Ok(engines)
    }

    /// Removes an engine. Packages that are built keep their own copies.
    pub fn remove(&self, name: &str) -> io::Result<()> {
        // The lock's empty file stays, as another process may be waiting on it.
        let _lock = self.lock(name, || {})?;
        fs::remove_file(self.0.join(name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::library::name;
    use std::sync::mpsc;

    #[test]
    fn taking_an_engine_puts_it_first_and_only_engines_are_listed() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store(folder.path().join("symx"));
        let names = || store.list().unwrap().into_iter().map(|it| it.name).collect::<Vec<_>>();
        assert!(names().is_empty());
        for key in [1, 2] {
            let _lock = store.lock(&name(key), || unreachable!()).unwrap();
            Library::seal(&name(key), vec![0; 8]).install(store.folder()).unwrap();
        }
        assert!(store.take(&name(2)).is_some() && store.take(&name(3)).is_none());
        assert_eq!(names(), [name(2), name(1)]);
        store.remove(&name(2)).unwrap();
        assert_eq!(names(), [name(1)]);
    }

    #[test]
    fn a_second_builder_is_told_to_wait_for_the_first() {
        let folder = tempfile::tempdir().unwrap();
        let store = Store(folder.path().to_owned());
        let first = store.lock("engine", || unreachable!()).unwrap();
        let (sender, waiting) = mpsc::channel();
        std::thread::scope(|scope| {
            let second = scope.spawn(|| store.lock("engine", move || sender.send(()).unwrap()));
            waiting.recv().unwrap();
            assert!(!second.is_finished());
            drop(first);
            second.join().unwrap().unwrap();
        });
    }
}
