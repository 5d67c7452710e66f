//! Workers, shards, memory limits, and runs that repeat.

use crate::processes::{processes, signal, wait_until};
use crate::support::{Folder, run};
use serde_json::Value;
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::process::{Command, Stdio};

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

#[test]
fn workers_visit_every_path_once() {
    for search in ["dfs", "random-path"] {
        let report = report("many_paths", &format!("JOBS=4 SEARCH={search}"));
        assert_eq!(report["verdict"], "proved", "{report:#}");
        assert_eq!(count(&report, "paths"), PATHS);
        assert!(count(&report, "workers") > 0);
    }
    assert_eq!(report("many_paths", "JOBS=3 MERGE=auto")["verdict"], "proved");
}

#[test]
fn the_failures_of_every_worker_are_reported() {
    assert_eq!(texts(&report("three_needles", "JOBS=4")["failures"], "message"), NEEDLES);
}

#[test]
fn workers_stop_at_the_timeout() {
    let report = report("endless_paths", "JOBS=3 TIMEOUT=1s");
    assert_eq!(texts(&report["reasons"], "kind"), ["timeout"]);
    assert!(texts(&report["reasons"], "detail")[0].contains("left unexplored"), "{report:#}");
}

#[test]
fn a_worker_that_dies_is_reported() {
    let folder = Folder::new();
    let mut test = command(&folder, "endless_paths", "JOBS=2 TIMEOUT=3s SEARCH=dfs");
    let mut runner = test.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let shares_cores = |process: u32| {
        let files = fs::read_dir(format!("/proc/{process}/fd")).into_iter().flatten().flatten();
        let mut names = files.filter_map(|file| fs::read_link(file.path()).ok());
        names.any(|name| name.to_string_lossy().contains("symx-cores"))
    };
    wait_until(|| {
        let is_worker = |&(it, parent): &(u32, u32)| parent != runner.id() && shares_cores(it);
        let worker = processes(&folder).into_iter().find(is_worker);
        worker.inspect(|&(worker, _)| signal(worker, libc::SIGKILL)).is_some()
    });
    runner.wait().unwrap();
    let details = texts(&folder.report()["reasons"], "detail");
    assert!(details.iter().any(|detail| detail.contains("worker process died")), "{details:?}");
}

#[test]
fn only_idle_cores_get_workers() {
    let folder = Folder::new();
    let workers = || {
        run(&mut command(&folder, "endless_paths", "TIMEOUT=1s SEARCH=dfs"));
        count(&folder.report(), "workers")
    };
    assert_eq!(workers() > 0, std::thread::available_parallelism().unwrap().get() > 1);
    // SAFETY: neither call involves memory.
    let _every_core = unsafe {
        let file = File::create(folder.path(&format!("symx-cores-{}.lock", libc::geteuid())));
        file.inspect(|file| assert_eq!(libc::lockf(file.as_raw_fd(), libc::F_LOCK, 0), 0)).unwrap()
    };
    assert_eq!(workers(), 0);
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
