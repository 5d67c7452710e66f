//! Signals, crashes and terminals.

use crate::support::{Folder, regression_file};
use std::fs::{self, File};
use std::io::Read;
use std::os::fd::FromRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Output, Stdio};
use std::time::Duration;

const TEST: &str = "fails_or_never_ends";

/// The processes, with their parents, that are running in `folder`.
pub fn processes(folder: &Folder) -> Vec<(u32, u32)> {
    let describe = |entry: fs::DirEntry| {
        let is_here = fs::read_link(entry.path().join("cwd")).ok()? == folder.root();
        let stat = fs::read_to_string(entry.path().join("stat")).ok().filter(|_| is_here)?;
        let parent = stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?;
        Some((entry.file_name().to_str()?.parse().ok()?, parent))
    };
    fs::read_dir("/proc").unwrap().flatten().filter_map(describe).collect()
}

#[track_caller]
fn wait_until(mut condition: impl FnMut() -> bool) {
    let held = (0..6000).any(|_| {
        std::thread::sleep(Duration::from_millis(10));
        condition()
    });
    assert!(held, "gave up waiting");
}

fn signal(process: u32, signal: i32) {
    // SAFETY: no memory is involved, and the process is one that this test started.
    assert_eq!(unsafe { libc::kill(process as i32, signal) }, 0);
}

/// A run that has found one failure and is looking for another. It ends when this is dropped.
struct Searching(Option<Child>);

impl Searching {
    fn start(folder: &Folder, output: impl Fn() -> Stdio) -> Self {
        let mut command = folder.test(TEST);
        command.env("TERM", "xterm").stdout(output()).stderr(output());
        // SAFETY: `signal` is async-signal-safe. A shell's background job inherits SIGINT ignored.
        unsafe {
            std::os::unix::process::CommandExt::pre_exec(&mut command, || {
                libc::signal(libc::SIGINT, libc::SIG_DFL);
                Ok(())
            });
        }
        let searching = Self(Some(command.spawn().unwrap()));
        wait_until(|| folder.path(&regression_file(TEST)).exists());
        searching
    }

    fn id(&self) -> u32 {
        self.0.as_ref().unwrap().id()
    }

    fn finish(mut self) -> Output {
        self.0.take().unwrap().wait_with_output().unwrap()
    }
}

impl Drop for Searching {
    fn drop(&mut self) {
        if let Some(mut runner) = self.0.take() {
            runner.kill().and_then(|()| runner.wait()).unwrap();
        }
    }
}

#[test]
fn ctrl_c_keeps_the_failures_and_leaves_no_process() {
    let folder = Folder::new();
    let runner = Searching::start(&folder, Stdio::piped);
    signal(runner.id(), libc::SIGINT);
    let output = runner.finish();
    assert_eq!(output.status.signal(), Some(libc::SIGINT));
    assert!(String::from_utf8_lossy(&output.stderr).contains("error[panic]: zero"));
    assert_eq!(folder.report()["verdict"], "failed");
    wait_until(|| processes(&folder).is_empty());
}

#[test]
fn a_killed_runner_leaves_no_process() {
    let folder = Folder::new();
    let runner = Searching::start(&folder, Stdio::null);
    assert!(processes(&folder).len() > 1);
    drop(runner);
    wait_until(|| processes(&folder).is_empty());
}

#[test]
fn a_dead_engine_is_reported_with_the_failures_that_it_found() {
    let folder = Folder::new();
    let runner = Searching::start(&folder, Stdio::piped);
    let (guest, _) =
        processes(&folder).into_iter().find(|(_, parent)| *parent == runner.id()).unwrap();
    signal(guest, libc::SIGKILL);
    let text = String::from_utf8(runner.finish().stdout).unwrap();
    assert!(text.contains("error[panic]: zero") && text.contains("ended early"), "{text}");
    wait_until(|| processes(&folder).is_empty());
}

#[test]
fn a_terminal_gets_live_progress() {
    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: `openpty` writes two new descriptors, which the files then own.
    let (mut screen, terminal) = unsafe {
        let (name, settings, size) = (std::ptr::null_mut(), std::ptr::null(), std::ptr::null());
        assert_eq!(libc::openpty(&mut screen, &mut terminal, name, settings, size), 0);
        (File::from_raw_fd(screen), File::from_raw_fd(terminal))
    };
    let folder = Folder::new();
    let _runner = Searching::start(&folder, move || terminal.try_clone().unwrap().into());
    let mut shown = String::new();
    while !(shown.contains(&format!("exploring {TEST}")) && shown.contains("1 failure")) {
        let mut buffer = [0; 4096];
        let len = screen.read(&mut buffer).ok().filter(|&len| len > 0).expect(&shown);
        shown += &String::from_utf8_lossy(&buffer[..len]);
    }
}
