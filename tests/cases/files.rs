//! Files, which each path has to itself.

mod corners;

use std::fs::{self, File};
use std::io::{BufRead, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};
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

#[symbolic_test]
fn a_pair_of_sockets(bytes: [u8; 2]) {
    let (mut near, mut far) = UnixStream::pair().unwrap();
    let echo = std::thread::spawn(move || {
        let mut received = Vec::new();
        far.read_to_end(&mut received).unwrap();
        far.write_all(&received).unwrap();
    });
    near.write_all(&bytes).unwrap();
    near.shutdown(std::net::Shutdown::Write).unwrap();
    assert_eq!(near.write(b"!").unwrap_err().kind(), ErrorKind::BrokenPipe);
    let mut echoed = Vec::new();
    near.read_to_end(&mut echoed).unwrap();
    assert_eq!(echoed, bytes);
    echo.join().unwrap();

    let (mut near, far) = UnixStream::pair().unwrap();
    near.set_nonblocking(true).unwrap();
    assert_eq!(near.read(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
    near.write_all(&bytes).unwrap();
    drop(far);
    assert_eq!(near.read(&mut [0]).unwrap_err().kind(), ErrorKind::ConnectionReset);
    assert_eq!(near.read(&mut [0]).unwrap(), 0);
}

#[symbolic_test]
fn times_permissions_and_length() {
    let (path, long_ago) = (scratch("attributes"), UNIX_EPOCH + Duration::new(5, 7));
    // SAFETY: no memory is involved.
    unsafe { libc::umask(0o077) };
    let file = File::create(&path).unwrap();
    // SAFETY: no memory is involved.
    assert_eq!(unsafe { libc::posix_fallocate(file.as_raw_fd(), 90, 10) }, 0);
    file.set_times(fs::FileTimes::new().set_accessed(UNIX_EPOCH)).unwrap();
    file.set_modified(long_ago).unwrap();
    let found = fs::metadata(&path).unwrap();
    assert_eq!((found.accessed().unwrap(), found.modified().unwrap()), (UNIX_EPOCH, long_ago));
    assert_eq!((found.mode() & 0o777, found.len()), (0o600, 100));
    chown(&path, Some(found.uid()), None).unwrap();
    // SAFETY: all zeros is a valid `statvfs`.
    let block_size = unsafe {
        let mut file_system = std::mem::zeroed();
        assert_eq!(libc::fstatvfs(file.as_raw_fd(), &mut file_system), 0);
        file_system.f_bsize
    };
    assert!(block_size >= 512);
}

#[symbolic_test]
fn a_folder_changes_with_its_entries() {
    let folder = scratch("dated");
    let modified = || fs::metadata(&folder).unwrap().modified().unwrap();
    fs::create_dir(&folder).unwrap();
    let before = modified();
    std::thread::sleep(Duration::from_secs(1));
    fs::write(folder.join("new"), "").unwrap();
    assert!(modified() > before);
}

/// Maps a file's first byte, and unmaps it again once `then` has run.
fn with_mapping(file: &File, then: impl FnOnce(*const u8)) {
    let (nowhere, fd) = (std::ptr::null_mut(), file.as_raw_fd());
    // SAFETY: the mapping is new, and is not used after this.
    unsafe {
        let start = libc::mmap(nowhere, 1, libc::PROT_READ, libc::MAP_SHARED, fd, 0);
        then(start.cast());
        libc::munmap(start, 1);
    }
}

#[symbolic_test]
fn a_file_may_change_between_mappings(bytes: [u8; 2]) {
    let mut file = File::create_new(scratch("remapped")).unwrap();
    for byte in bytes {
        file.rewind().and_then(|()| file.write_all(&[byte])).unwrap();
        // SAFETY: the byte is mapped.
        with_mapping(&file, |start| assert_eq!(unsafe { *start }, byte));
    }
}

//= incomplete reason=unsupported "a file that is mapped"
#[symbolic_test]
fn a_mapping_never_shows_stale_bytes() {
    let path = scratch("mapped");
    fs::write(&path, [1]).unwrap();
    with_mapping(&File::open(&path).unwrap(), |start| {
        File::options().write(true).open(&path).unwrap().write_all(&[2]).unwrap();
        // SAFETY: the byte is mapped.
        assert_eq!(unsafe { start.read_volatile() }, 1);
    });
}

//= proved "standard input is empty"
#[symbolic_test]
fn standard_input_ends_at_once() {
    assert_eq!(std::io::stdin().lines().count(), 0);
}

//= failed "too many are open" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn descriptors_run_out(leaks: bool) {
    unsafe extern "C" {
        safe fn getdtablesize() -> i32;
        fn dup2(from: i32, to: i32) -> i32;
        fn fcntl(fd: i32, command: i32, ...) -> i32;
    }
    const F_DUPFD: i32 = 0;
    let (file, limit) = (File::open("/dev/null").unwrap(), getdtablesize());
    assert_eq!(unsafe { dup2(file.as_raw_fd(), limit) }, -1);
    let take_last = || unsafe { fcntl(file.as_raw_fd(), F_DUPFD, limit - 1) };
    if leaks {
        take_last();
    }
    assert!(take_last() >= 0, "too many are open");
}
