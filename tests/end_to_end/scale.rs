//! Workers, shards, memory limits, and runs that repeat.

use crate::processes::processes;
use crate::support::{Folder, run};
use serde_json::Value;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::process::{Command, Stdio};
use std::time::Duration;

const PATHS: u64 = 19_683;

/// The test's command, with `variables` as `NAME=value` words that leave out `SYMX_`.
fn command(folder: &Folder, test: &str, variables: &str) -> Command {
    let mut command = folder.test(&format!("scale::{test}"));
    // With its own temporary folder it does not see the cores that other tests have taken.
    command.env_remove("SYMX_CHECK_SOLVER").env("TMPDIR", folder.root());
    let usual = "MERGE=off DISABLE=fuzzing CACHE=0 WRITE=never";
    for word in usual.split(' ').chain(variables.split_whitespace()) {
        let (name, value) = word.split_once('=').unwrap();
        command.env(format!("SYMX_{name}"), value);
    }
    command
}

fn report(test: &str, variables: &str) -> Value {
    let folder = Folder::new();
    run(&mut command(&folder, test, &format!("TIMEOUT=5min {variables}")));
    folder.report()
}

fn count(report: &Value, name: &str) -> u64 {
    report["stats"][name].as_u64().unwrap()
}

fn texts(list: &Value, field: &str) -> Vec<String> {
    let items = list.as_array().unwrap().iter();
    let mut texts: Vec<_> = items.map(|item| item[field].as_str().unwrap().to_owned()).collect();
    texts.sort();
    texts
}

const NEEDLES: [&str; 3] = ["first needle", "second needle", "third needle"];

/// A search gets workers only once it has run for a while, so how long one must be depends on the
/// machine. This makes longer and longer attempts, and gives the first length that is enough.
#[track_caller]
fn long_enough(
    lengths: impl IntoIterator<Item = u32>,
    mut attempt: impl FnMut(u32) -> bool,
) -> u32 {
    lengths.into_iter().find(|&length| attempt(length)).expect("no attempt was long enough")
}

/// In milliseconds, up to four minutes.
fn timeouts() -> impl Iterator<Item = u32> {
    (0..10).map(|doublings| 500 << doublings)
}

#[test]
fn workers_visit_every_path_once() {
    for search in ["dfs", "random-path"] {
        long_enough(9..16, |bytes| {
            let (folder, variables) = (Folder::new(), format!("JOBS=4 SEARCH={search}"));
            run(command(&folder, "many_paths", &variables).env("PATH_BYTES", bytes.to_string()));
            let report = folder.report();
            assert_eq!(report["verdict"], "proved", "{report:#}");
            assert_eq!(count(&report, "paths"), 3u64.pow(bytes));
            count(&report, "workers") > 0
        });
    }
    assert_eq!(report("many_paths", "JOBS=3 MERGE=auto")["verdict"], "proved");
}

#[test]
fn the_failures_of_every_worker_are_reported() {
    assert_eq!(texts(&report("three_needles", "JOBS=4")["failures"], "message"), NEEDLES);
}

#[test]
fn a_restart_does_not_take_old_workers_for_new_ones() {
    for seed in 0..3 {
        let report = report("restarts_late", &format!("JOBS=4 SEED={seed}"));
        assert_eq!(texts(&report["failures"], "message"), ["needle"], "{report:#}");
    }
}

#[test]
fn workers_stop_at_the_timeout() {
    long_enough(timeouts(), |timeout| {
        let report = report("endless_paths", &format!("JOBS=3 TIMEOUT={timeout}ms"));
        assert_eq!(texts(&report["reasons"], "kind"), ["timeout"]);
        count(&report, "workers") > 0
            && texts(&report["reasons"], "detail")[0].contains("left unexplored")
    });
}

#[test]
fn a_worker_that_dies_is_reported() {
    let shares_cores = |process: u32| {
        let files = fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
        let mut names = files.filter_map(|file| fs::read_link(file.path()).ok());
        names.any(|name| name.to_string_lossy().contains("symx-cores"))
    };
    long_enough(timeouts(), |timeout| {
        let (folder, variables) = (Folder::new(), format!("JOBS=2 TIMEOUT={timeout}ms SEARCH=dfs"));
        let mut test = command(&folder, "endless_paths", &variables);
        let mut runner = test.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        while runner.try_wait().unwrap().is_none() {
            let is_worker = |&(it, parent): &(u32, u32)| parent != runner.id() && shares_cores(it);
            if let Some((worker, _)) = processes(&folder).into_iter().find(is_worker) {
                // SAFETY: no memory is involved. It fails if the worker has just ended by itself.
                unsafe { libc::kill(worker as i32, libc::SIGKILL) };
                break;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        runner.wait().unwrap();
        let details = texts(&folder.report()["reasons"], "detail");
        details.iter().any(|detail| detail.contains("worker process died"))
    });
}

#[test]
fn only_idle_cores_get_workers() {
    let folder = Folder::new();
    let has_workers = |timeout: u32| {
        run(&mut command(&folder, "endless_paths", &format!("TIMEOUT={timeout}ms SEARCH=dfs")));
        count(&folder.report(), "workers") > 0
    };
    let has_spare_core = std::thread::available_parallelism().unwrap().get() > 1;
    let timeout = long_enough(timeouts(), |timeout| has_workers(timeout) == has_spare_core);
    // SAFETY: neither call involves memory.
    let _every_core = unsafe {
        let file = File::create(folder.path(&format!("symx-cores-{}.lock", libc::geteuid())));
        file.inspect(|file| assert_eq!(libc::lockf(file.as_raw_fd(), libc::F_LOCK, 0), 0)).unwrap()
    };
    assert!(!has_workers(timeout));
}

#[test]
fn shards_divide_the_paths_whatever_their_strategies() {
    let searches = ["dfs", "bfs", "auto"];
    let shards = [1, 2, 3].map(|index| {
        report("three_needles", &format!("SHARD={index}/3 SEARCH={}", searches[index - 1]))
    });
    let paths = shards.each_ref().map(|shard| count(shard, "paths"));
    assert_eq!(paths.iter().sum::<u64>(), PATHS - 3);
    assert!(paths.iter().all(|&paths| paths > PATHS / 5), "{paths:?}");
    let mut found = shards.map(|shard| texts(&shard["failures"], "message")).concat();
    found.sort();
    assert_eq!(found, NEEDLES);
}

#[test]
fn a_step_budget_repeats_exactly_with_or_without_translation() {
    let counters = |variables: &str| {
        let report = report("endless_paths", &format!("MAX_STEPS=3000000 MERGE=auto {variables}"));
        ["instructions", "forks", "merges", "paths", "queries"].map(|name| count(&report, name))
    };
    let first = counters("JOBS=1");
    assert_eq!(counters("JOBS=2"), first);
    assert_eq!(counters("DISABLE=jit"), first);
}

#[test]
fn a_waiting_state_is_small() {
    let report = report("endless_paths", "SEARCH=bfs MAX_STEPS=4000000");
    let (states, bytes) = (count(&report, "peak_states"), count(&report, "peak_memory_bytes"));
    assert!(states > 20_000 && bytes / states < 32 << 10, "{states} states in {bytes} bytes");
}

#[test]
fn a_depth_first_search_does_not_grow() {
    let peak = |steps: u64| {
        let report = report("endless_terms", &format!("SEARCH=dfs MAX_STEPS={steps}"));
        count(&report, "peak_memory_bytes")
    };
    let (short, long) = (peak(30_000_000), peak(90_000_000));
    assert!(long < short + short / 4, "{short} bytes, then {long}");
}

#[test]
fn a_search_that_is_short_of_memory_goes_on_depth_first() {
    let report = report("endless_paths", "SEARCH=bfs MAX_STEPS=20000000 MAX_MEMORY=128MiB");
    assert_eq!(texts(&report["reasons"], "kind"), ["steps"]);
    assert!(count(&report, "paths") > 0 && count(&report, "peak_memory_bytes") <= 128 << 20);
}

#[test]
fn a_path_that_needs_too_much_memory_is_incomplete() {
    let report = report("hoards_memory", "MAX_MEMORY=128MiB");
    assert_eq!(texts(&report["reasons"], "kind"), ["memory"]);
}
