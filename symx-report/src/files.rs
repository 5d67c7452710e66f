//! Writing files so that a reader, a kill or a full disk never sees half of one, and
//! keeping their line ends.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The right to change the files of one folder. Other writers, in any process, wait for it.
pub struct Lock {
    /// The folder itself is locked, which leaves no file behind. Windows cannot open a folder.
    _folder: Option<File>,
    path: PathBuf,
}

impl Lock {
    /// Waits until `path` may be changed, and makes its folder.
    pub fn acquire(path: &Path) -> io::Result<Self> {
        // A link stays a link: the file that it points to changes.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        fs::create_dir_all(folder_of(&path))?;
        let folder = cfg!(unix).then(|| File::open(folder_of(&path))).transpose()?;
        // Some network file systems cannot lock. Writing is still atomic there.
        let folder = folder.filter(|folder| folder.lock().is_ok());
        Ok(Self { _folder: folder, path })
    }

    /// Gives the file new contents, and makes sure that they are on the disk first.
    pub fn replace_durably(&self, text: &str) -> io::Result<()> {
        self.write(text, true)
    }

    fn write(&self, text: &str, durable: bool) -> io::Result<()> {
        // The lock makes a fixed name safe, and the next writer then replaces what a kill left.
        let name = self.path.file_name().unwrap_or_default().display();
        let draft = folder_of(&self.path).join(format!(".{name}.tmp"));
        let written = File::create(&draft).and_then(|mut file| {
            file.write_all(text.as_bytes())?;
            if let Ok(old) = fs::metadata(&self.path) {
                file.set_permissions(old.permissions())?;
            }
            if durable {
                file.sync_all()?;
            }
            drop(file);
            fs::rename(&draft, &self.path)
        });
        if written.is_err() {
            // The first error is the one to report.
            let _ = fs::remove_file(&draft);
        }
        written
    }
}

/// Writes a file that can be made again, so need not survive a power cut.
pub fn replace(path: &Path, text: &str) -> io::Result<()> {
    Lock::acquire(path)?.write(text, false)
}

/// The lines of a user's text, each with its end, which may be LF, CRLF or CR.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split_inclusive('\n').flat_map(|line| {
        let body = line.strip_suffix("\r\n").unwrap_or(line);
        let (ended, last) = line.split_at(body.rfind('\r').map_or(0, |at| at + 1));
        ended.split_inclusive('\r').chain((!last.is_empty()).then_some(last))
    })
}

/// The line end with which to add to `text`.
pub fn line_end(text: &str) -> &'static str {
    ["\r\n", "\n", "\r"].into_iter().find(|end| text.contains(end)).unwrap_or("\n")
}
