//! Files, which each path has to itself.

use std::fs::{self, File};
use std::io::{BufRead, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use symx::symbolic_test;

fn scratch(name: &str) -> PathBuf {
    std::env::temp_dir().join(format!("symx-case-{}-{name}", std::process::id()))
}

//= proved "files are as in this run"
#[symbolic_test(merge = "off")]
fn no_path_sees_the_files_of_another(byte: u8) {
    let path = scratch("private");
    if byte % 2 == 0 {
        File::create_new(&path).unwrap().write_all(b"even").unwrap();
    }
    assert_eq!(path.exists(), byte % 2 == 0);
}

//= failed "read back" at (*b"ok",)
#[symbolic_test]
fn contents_stay_symbolic(bytes: [u8; 2]) {
    let path = scratch("symbolic");
    let mut file = File::options().read(true).write(true).create_new(true).open(&path).unwrap();
    file.write_all(b"12345").unwrap();
    file.seek(SeekFrom::End(-4)).unwrap();
    file.write_all(&bytes).unwrap();
    file.set_len(4).unwrap();
    File::options().append(true).open(&path).unwrap().write_all(b"!").unwrap();
    assert!(fs::read(path).unwrap() != b"1ok4!", "read back");
}

#[symbolic_test]
fn folders_links_and_renaming(byte: u8) {
    let root = scratch("tree");
    fs::create_dir_all(root.join("a/b")).unwrap();
    fs::write(root.join("a/b/one"), [byte]).unwrap();
    fs::copy(root.join("a/b/one"), root.join("a/two")).unwrap();
    fs::rename(root.join("a"), root.join("c")).unwrap();
    std::os::unix::fs::symlink("c/b/../two", root.join("link")).unwrap();
    assert_eq!(fs::read(root.join("link")).unwrap(), [byte]);
    assert!(fs::canonicalize(root.join("link")).unwrap().ends_with("c/two"));
    let entries = fs::read_dir(root.join("c")).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["b", "two"]);
    assert_eq!(fs::metadata(root.join("c/b/one")).unwrap().len(), 1);
    assert_eq!(fs::remove_dir(&root).unwrap_err().kind(), ErrorKind::DirectoryNotEmpty);
    assert_eq!(fs::read(root.join("c")).unwrap_err().kind(), ErrorKind::IsADirectory);
    assert_eq!(fs::read(root.join("a/two")).unwrap_err().kind(), ErrorKind::NotFound);
    fs::remove_dir_all(&root).unwrap();
    assert!(!root.exists());
}

//= failed "first line" at (b'[',)
#[symbolic_test]
fn real_files_can_be_read(byte: u8) {
    let manifest = File::open(concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml")).unwrap();
    let line = std::io::BufReader::new(manifest).lines().next().unwrap().unwrap();
    assert!(line.as_bytes()[0] != byte, "first line");
}

#[symbolic_test]
fn a_pipe_between_threads(bytes: [u8; 3]) {
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    std::thread::spawn(move || writer.write_all(&bytes));
    let mut received = Vec::new();
    reader.read_to_end(&mut received).unwrap();
    assert_eq!(received, bytes);
}

//= proved "standard input is empty"
#[symbolic_test]
fn standard_input_ends_at_once() {
    assert_eq!(std::io::stdin().lines().count(), 0);
}
