//! One file for each thing that is measured.

mod angr;
mod bugs;
mod build_time;
mod checks;
mod concrete;
mod coreutils;
mod coverage;
mod memory;
mod merging;
mod scripts;
mod speed;
mod start_up;
mod symbolic;
mod threads;
mod workers;

use super::options::Options;
use super::page::Page;
use crate::Result;

pub struct Section {
    pub name: &'static str,
    pub about: &'static str,
    pub run: fn(&Options) -> Result<Page>,
}

#[rustfmt::skip]
pub const ALL: &[Section] = &[
    Section { name: "bugs", about: "19 bugs in published crates, against libFuzzer and proptest", run: bugs::real },
    Section { name: "held-out", about: "further bugs in published crates, in the same way", run: bugs::held_out },
    Section { name: "unseen", about: "ten deep bugs that guided no tuning, against libFuzzer", run: bugs::unseen },
    Section { name: "coverage", about: "the lines covered in eight parsers and decoders, against libFuzzer", run: coverage::run },
    Section { name: "symbolic", about: "the 19 bugs with fuzzing off", run: symbolic::run },
    Section { name: "speed", about: "the speed cases, and how often they need Z3", run: speed::run },
    Section { name: "checks", about: "all checks for undefined behaviour, against the basic ones", run: checks::run },
    Section { name: "angr", about: "the speed and merging cases, against angr", run: angr::run },
    Section { name: "ablation", about: "each merge mode, and each part of merging switched off", run: merging::ablation },
    Section { name: "coreutils", about: "16 of the Rust Coreutils at growing sizes, with merging off and on", run: coreutils::run },
    Section { name: "harm", about: "what merging costs where it does not help", run: merging::harm },
    Section { name: "threads", about: "every schedule of eight programs, against loom and shuttle", run: threads::run },
    Section { name: "concrete", about: "concrete execution, against qemu-user", run: concrete::run },
    Section { name: "scripts", about: "Lua scripts, with and without CUPA and hints", run: scripts::run },
    Section { name: "build", about: "the first `cargo test` of a package, against proptest", run: build_time::run },
    Section { name: "start-up", about: "one trivial test, and 200", run: start_up::run },
    Section { name: "workers", about: "two workers against one", run: workers::run },
    Section { name: "states", about: "the memory of a waiting state", run: memory::per_state },
    Section { name: "growth", about: "memory over a long depth-first run", run: memory::growth },
    Section { name: "campaign", about: "lines and memory over a long run of the fuzzers", run: memory::campaign },
];
