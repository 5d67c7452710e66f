//! Where a simpler model of files, pipes and sockets would prove what is false.

use std::fs::{self, File, Permissions};
use std::io::{ErrorKind, Read, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use symx::symbolic_test;

fn folder(name: &str) -> std::path::PathBuf {
    let path = super::scratch(name);
    fs::create_dir(&path).unwrap();
    path
}

//= failed kind=deadlock at (true,)
#[symbolic_test]
fn one_large_write_fills_a_pipe(large: bool) {
    let (_reader, mut writer) = std::io::pipe().unwrap();
    assert!(writer.write(&vec![0; if large { 70_000 } else { 7 }]).unwrap() > 0);
}

//= failed "WouldBlock" at (true,)
#[symbolic_test]
fn many_small_writes_fill_a_socket(many: bool) {
    let (mut near, _far) = std::os::unix::net::UnixStream::pair().unwrap();
    near.set_nonblocking(true).unwrap();
    for _ in 0..if many { 1000 } else { 1 } {
        near.write_all(b"x").unwrap();
    }
}

/// An `epoll` instance that watches `watched` for input, by edges.
fn watch_edges(watched: &impl AsRawFd) -> OwnedFd {
    let epoll = unsafe { OwnedFd::from_raw_fd(libc::epoll_create1(0)) };
    let mut interest = libc::epoll_event { events: (libc::EPOLLIN | libc::EPOLLET) as u32, u64: 0 };
    let added = unsafe {
        libc::epoll_ctl(epoll.as_raw_fd(), libc::EPOLL_CTL_ADD, watched.as_raw_fd(), &mut interest)
    };
    assert!(added == 0, "cannot watch");
    epoll
}

fn has_event(epoll: &OwnedFd) -> bool {
    let mut event = libc::epoll_event { events: 0, u64: 0 };
    unsafe { libc::epoll_wait(epoll.as_raw_fd(), &mut event, 1, 0) == 1 }
}

// Panic, a lost wake-up. Reading part of a pipe makes no new edge.
//= failed "never woken" at (0x5151,)
#[symbolic_test]
fn an_edge_triggered_reader_does_not_drain(x: u32) {
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    let epoll = watch_edges(&reader);
    let mut left = if x == 0x5151 { 6 } else { 4 };
    writer.write_all(&[0; 6][..left]).unwrap();
    while left > 0 {
        assert!(has_event(&epoll), "never woken");
        left -= reader.read(&mut [0; 4]).unwrap();
    }
}

//= proved "sorted order"
#[symbolic_test]
fn a_listing_is_not_sorted(check: bool) {
    let dir = folder("listing");
    (0..12).for_each(|n| fs::write(dir.join(n.to_string()), "").unwrap());
    let names: Vec<_> = fs::read_dir(&dir).unwrap().map(|it| it.unwrap().file_name()).collect();
    assert!(!check || names.is_sorted(), "unsorted");
}

//= failed "IsADirectory" at (true,)
#[symbolic_test]
fn file_name_with_a_final_slash(slash: bool) {
    let name = if slash { "notes/" } else { "notes" };
    std::fs::write(folder("slash").join(name), "x").unwrap();
}

//= incomplete reason=unsupported "/proc/self/fd" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn counts_its_descriptors(leak: bool) {
    let count = || fs::read_dir("/proc/self/fd").unwrap().count();
    let before = count();
    if leak {
        std::mem::forget(File::create(folder("leak").join("file")).unwrap());
    }
    assert!(count() == before, "leaked");
}

//= failed kind=signal at (4096,)
#[symbolic_test]
fn reads_a_mapping_past_the_file(#[symx(range = 0..=4096)] at: usize) {
    let path = folder("map").join("short");
    fs::write(&path, "abc").unwrap();
    let file = File::open(path).unwrap();
    unsafe {
        let map = libc::mmap(
            std::ptr::null_mut(),
            8192,
            libc::PROT_READ,
            libc::MAP_PRIVATE,
            file.as_raw_fd(),
            0,
        );
        map.cast::<u8>().add(at).read_volatile();
    }
}

//= failed kind=signal at (0x1234_5678,)
#[symbolic_test]
fn writes_to_a_closed_pipe(x: u32) {
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
    let (reader, mut writer) = std::io::pipe().unwrap();
    let _kept = (x != 0x1234_5678).then_some(reader);
    let _ = writer.write(b"x");
}

#[symbolic_test]
fn sendfile_works(byte: u8) {
    let dir = folder("send");
    fs::write(dir.join("from"), [byte]).unwrap();
    let (from, to) = (File::open(dir.join("from")).unwrap(), File::create(dir.join("to")).unwrap());
    assert_eq!(unsafe { libc::sendfile(to.as_raw_fd(), from.as_raw_fd(), &mut 0, 1) }, 1);
}

#[symbolic_test]
fn a_blocking_write_is_whole(large: bool) {
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    let drain = std::thread::spawn(move || std::io::copy(&mut reader, &mut std::io::sink()));
    let len = if large { 100_000 } else { 10 };
    assert_eq!(std::io::Write::write(&mut writer, &vec![0; len]).unwrap(), len);
    drop(writer);
    drain.join().unwrap().unwrap();
}

#[symbolic_test]
fn a_folder_must_be_searchable(locked: bool) {
    let folder = folder("search");
    fs::write(folder.join("file"), "").unwrap();
    fs::set_permissions(&folder, Permissions::from_mode(if locked { 0o600 } else { 0o700 }))
        .unwrap();
    let is_root = unsafe { libc::geteuid() } == 0;
    assert_eq!(fs::read(folder.join("file")).is_err(), locked && !is_root);
}

#[symbolic_test]
fn a_blocking_write_to_a_socket_is_whole(last: u8) {
    let (mut near, mut far) = UnixStream::pair().unwrap();
    let drain = std::thread::spawn(move || {
        let mut received = Vec::new();
        far.read_to_end(&mut received).map(|_| received)
    });
    let mut sent = vec![7; 500_000];
    sent[499_999] = last;
    assert_eq!(near.write(&sent).unwrap(), sent.len());
    drop(near);
    assert!(drain.join().unwrap().unwrap() == sent);
}

#[symbolic_test]
fn a_write_counts_what_it_took_before_the_reader_left() {
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    std::thread::spawn(move || reader.read(&mut [0]));
    assert_eq!(writer.write(&vec![0; 100_000]).unwrap(), 65_536);
    assert_eq!(writer.write(&[0]).unwrap_err().kind(), ErrorKind::BrokenPipe);
}

// No two of these writes share a page.
//= failed kind=deadlock at (17,)
#[symbolic_test]
fn a_pipe_is_full_at_half_its_size(#[symx(range = 16..=17)] count: u8) {
    let (_reader, mut writer) = std::io::pipe().unwrap();
    (0..count).for_each(|_| writer.write_all(&[0; 2049]).unwrap());
}

//= incomplete reason=unsupported "another thread waits on" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn closing_does_not_wake_a_reader() {
    let (reader, _writer) = std::io::pipe().unwrap();
    let fd = reader.as_raw_fd();
    let thread =
        std::thread::spawn(move || unsafe { libc::read(fd, [0u8].as_mut_ptr().cast(), 1) });
    std::thread::sleep(std::time::Duration::from_millis(100));
    drop(reader);
    thread.join().unwrap();
}

#[symbolic_test]
fn std_copies_between_descriptors(bytes: [u8; 3]) {
    let dir = folder("copies");
    let ((mut first, mut writer), (mut second, mut relay)) =
        (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    fs::write(dir.join("from"), bytes).unwrap();
    std::io::copy(&mut File::open(dir.join("from")).unwrap(), &mut writer).unwrap();
    drop(writer);
    std::io::copy(&mut first, &mut relay).unwrap();
    drop(relay);
    std::io::copy(&mut second, &mut File::create(dir.join("to")).unwrap()).unwrap();
    assert_eq!(fs::read(dir.join("to")).unwrap(), bytes);
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    fs::copy(manifest, dir.join("manifest")).unwrap();
    assert_eq!(fs::read(dir.join("manifest")).unwrap(), fs::read(manifest).unwrap());
}

#[symbolic_test]
fn temporary_files(byte: u8) {
    let dir = tempfile::tempdir().unwrap();
    let mut named = tempfile::NamedTempFile::new_in(&dir).unwrap();
    named.write_all(&[byte]).unwrap();
    named.persist_noclobber(dir.path().join("kept")).unwrap();
    tempfile::tempfile().unwrap().write_all(&[byte]).unwrap();
    assert_eq!(fs::read(dir.path().join("kept")).unwrap(), [byte]);
    dir.close().unwrap();
}

#[symbolic_test]
fn what_std_reads_of_its_own_process() {
    assert!(std::env::current_exe().unwrap().is_file());
    assert!(std::thread::available_parallelism().is_ok());
    let id = std::process::id().to_string();
    assert_eq!(fs::read_link("/proc/self").unwrap().to_str(), Some(&*id));
}

//= incomplete reason=unsupported "/proc/self/status" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn the_engines_own_status_is_not_shown() {
    fs::read("/proc/self/status").unwrap();
}

//= proved "the standard streams"
#[symbolic_test]
fn asks_for_a_terminal() {
    std::hint::black_box(std::io::IsTerminal::is_terminal(&std::io::stdout()));
}

// Each of these calls looks a name up, and has to ask about an argument besides.
//= proved SYMX_CHECK_SOLVER=1
#[symbolic_test]
fn arguments_that_are_symbolic(#[symx(range = b'a'..=b'b')] letter: u8, writable: bool) {
    let dir = folder("arguments");
    let (first, second) = (dir.join("a"), dir.join(std::ffi::OsStr::from_bytes(&[letter])));
    fs::write(&first, "").unwrap();
    let manifest = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    let mode = 0o400 | u32::from(writable) << 7;
    assert!(fs::rename(format!("{manifest}.missing"), &second).is_err());
    fs::rename(&first, &second).unwrap();
    fs::set_permissions(&second, Permissions::from_mode(mode)).unwrap();
    assert_eq!(fs::metadata(&second).unwrap().permissions().readonly(), !writable);
}

#[symbolic_test]
fn symbolic_bytes_in_a_large_file(bytes: [u8; 2]) {
    let file = File::create_new(super::scratch("large")).unwrap();
    file.set_len(32 << 20).unwrap();
    file.write_all_at(&bytes, 20 << 20).unwrap();
    file.write_all_at(&[9], 20 << 20).unwrap();
    let mut found = vec![1; 20 << 20];
    file.read_exact_at(&mut found, 2).unwrap();
    assert_eq!(found[found.len() - 3..], [0, 9, bytes[1]]);
    file.set_len((20 << 20) + 1).and_then(|()| file.set_len(21 << 20)).unwrap();
    file.read_exact_at(&mut found[..2], 20 << 20).unwrap();
    assert_eq!(found[..2], [9, 0]);
}

//= incomplete reason=unsupported "another thread waits on" "O_NONBLOCK" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn changing_what_a_thread_sleeps_on(polls: bool) {
    let (mut ours, _theirs) = UnixStream::pair().unwrap();
    let fd = ours.as_raw_fd();
    let twin = ours.try_clone().unwrap();
    if polls {
        let mut item = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        // SAFETY: the list has one item.
        std::thread::spawn(move || unsafe { libc::poll(&mut item, 1, -1) });
        std::thread::sleep(std::time::Duration::from_millis(5));
        drop(ours);
    } else {
        std::thread::spawn(move || ours.read(&mut [0]).is_ok());
        std::thread::sleep(std::time::Duration::from_millis(5));
        twin.set_nonblocking(true).unwrap();
    }
}

//= incomplete reason=unsupported "the running program" "mapping of a device" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn access_that_depends_on_more_than_the_mode(maps: bool) {
    if maps {
        let zero = File::open("/dev/zero").unwrap();
        let (to, fd) = (std::ptr::null_mut(), zero.as_raw_fd());
        // SAFETY: the mapping is new.
        unsafe { libc::mmap(to, 4096, libc::PROT_READ, libc::MAP_SHARED, fd, 0) };
    } else {
        let _ = File::options().write(true).open(std::env::current_exe().unwrap());
    }
}

//= proved "inode numbers"
#[symbolic_test]
fn a_listing_shows_made_up_inode_numbers() {
    let dir = folder("inodes");
    File::create_new(dir.join("a")).unwrap();
    assert_eq!(fs::read_dir(dir).unwrap().count(), 1);
}
