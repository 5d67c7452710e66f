//! The file of a built engine, and the seal by which it is known to be whole.
//!
//! The file is a shared library followed by a CRC-32 of the file's name and the library, which the
//! dynamic loader never reads. The name holds the key of what was built. So a file that was cut
//! short, overwritten or renamed breaks its seal. This guards against accidents, not against someone
//! who can write to the user's folders.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// The file name of the engine that `key` describes.
pub fn name(key: u64) -> String {
    format!("symx-engine-{}-{key:016x}.so", env!("CARGO_PKG_VERSION"))
}

fn seal_of(name: &str, library: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new();
    hasher.update(name.as_bytes());
    hasher.update(library);
    hasher.finalize().to_le_bytes()
}

/// An engine whose seal is whole.
pub struct Library {
    name: String,
    /// With the seal.
    bytes: Vec<u8>,
}

impl Library {
    /// Seals a library that has just been built.
    pub fn seal(name: &str, mut bytes: Vec<u8>) -> Self {
        bytes.extend(seal_of(name, &bytes));
        Self { name: name.to_owned(), bytes }
    }

    /// Reads the engine called `name` from `folder`.
    pub fn read(folder: &Path, name: &str) -> io::Result<Self> {
        let bytes = fs::read(folder.join(name))?;
        match bytes.split_last_chunk() {
            Some((library, seal)) if *seal == seal_of(name, library) => {
                Ok(Self { name: name.to_owned(), bytes })
            }
            _ => Err(io::Error::new(io::ErrorKind::InvalidData, "it is damaged")),
        }
    }

    /// Puts the engine in `folder`, in one step. Only one process at a time may do so.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        let draft = folder.join(format!("{}.tmp", self.name));
        let written = File::create(&draft)
            .and_then(|mut file| file.write_all(&self.bytes))
            .and_then(|()| fs::rename(&draft, folder.join(&self.name)));
        if written.is_err() {
            // On a full disk, half a file should not hold the last room.
            let _ = fs::remove_file(&draft);
        }
        written
    }

    /// Writes the copy that a package's tests load. It is dated long ago, so that cargo takes any
    /// later change to it for a reason to run the build script again.
    pub fn install(&self, folder: &Path) -> io::Result<()> {
        self.write(folder)?;
        let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
        File::options().write(true).open(folder.join(&self.name))?.set_modified(long_ago)?;
        check(folder, &self.name)
    }
}

/// Checks the seal of the engine called `name` in `folder`.
///
/// Unoptimized, that takes longer than a small proof. So, as in git's index, a note beside the file
/// tells which state of it was found whole. The kernel moves the file's change time with every
/// write, and no program can set it back.
pub fn check(folder: &Path, name: &str) -> io::Result<()> {
    let note = folder.join(format!("{name}.checked"));
    let state = state_of(&fs::metadata(folder.join(name))?);
    if state.is_some() && fs::read_to_string(&note).ok() == state {
        return Ok(());
    }
    Library::read(folder, name)?;
    // Without the note, the next process checks the seal again.
    let _ = state.map(|state| fs::write(note, state));
    Ok(())
}

#[cfg(unix)]
fn state_of(file: &fs::Metadata) -> Option<String> {
    use std::os::unix::fs::MetadataExt;
    let times = (file.mtime(), file.mtime_nsec(), file.ctime(), file.ctime_nsec());
    Some(format!("{:?}", (file.dev(), file.ino(), file.len(), times)))
}

#[cfg(not(unix))]
fn state_of(_: &fs::Metadata) -> Option<String> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    fn installed() -> (tempfile::TempDir, String) {
        let (folder, name) = (tempfile::tempdir().unwrap(), name(7));
        Library::seal(&name, b"a library".to_vec()).install(folder.path()).unwrap();
        (folder, name)
    }

    #[test]
    fn any_changed_byte_and_any_shorter_file_is_refused() {
        let (folder, name) = installed();
        let path = folder.path().join(&name);
        let whole = fs::read(&path).unwrap();
        assert!(whole.starts_with(b"a library"));
        for at in 0..whole.len() {
            let mut changed = whole.clone();
            changed[at] ^= 1;
            for damaged in [&changed[..], &whole[..at]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(check(folder.path(), &name).unwrap_err().to_string(), "it is damaged");
            }
        }
        fs::write(&path, whole).unwrap();
        check(folder.path(), &name).unwrap();
    }

    #[test]
    fn an_engine_under_the_name_of_another_is_refused() {
        let (folder, ours) = installed();
        fs::rename(folder.path().join(ours), folder.path().join(name(8))).unwrap();
        assert!(check(folder.path(), &name(8)).is_err());
    }
}
