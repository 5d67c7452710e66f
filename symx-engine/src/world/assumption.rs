//! What a verdict may rest on, in the words of the result line.

use crate::machine::Machine;

pub const SCHEDULE: &str = "one thread schedule";
pub const CLOCK: &str = "the clock is fixed";
pub const RANDOM: &str = "random bytes are fixed";
pub const PROCESS_ID: &str = "the process id is fixed";
pub const HASH_ORDER: &str = "hash map iteration order is fixed";
pub const HASH_COLLISIONS: &str = "no hash collisions";
pub const ENVIRONMENT: &str = "the environment is as in this run";
pub const FILES: &str = "files are as in this run, and writing them succeeds";
pub const BACKTRACES: &str = "backtraces are empty";
pub const NO_INPUT: &str = "standard input is empty";
pub const LARGE_ALLOCATIONS: &str = "allocations of up to 64 GiB succeed";
pub const LARGE_MAPPINGS: &str = "mappings and stacks of over 1 GiB succeed";
pub const HOLES: &str = "nothing else lies between the test's mappings";
pub const MANY_MAPPINGS: &str = "making over 4,000 mappings succeeds";
pub const LOCKED_MEMORY: &str = "locking memory succeeds";
pub const HUGE_PAGES: &str = "advice on huge pages succeeds";
pub const FREED_PAGES: &str = "pages given up with MADV_FREE keep their contents";
pub const MANY_THREADS: &str = "starting over 1,000 threads succeeds";
pub const ONE_PROCESSOR: &str = "every thread runs on one processor";
pub const EXIT_HANDLERS: &str = "exit handlers do not fail";
pub const OWN_MALLOC: &str = "the `malloc` that replaces glibc's behaves as it does";
pub const OWN_UNWINDER: &str = "the unwinder that replaces libgcc's behaves as it does";
pub const MEMCHR: &str = "the `memchr` crate is as published";
pub const BUFFERED_PRINTING: &str = "a `BufWriter` prints at once";
pub const PROCESSOR: &str = "the processor offers this one's features, up to x86-64-v3";

/// The fixed values that have been used as randomness.
pub fn of_seeds(m: &Machine) -> impl Iterator<Item = &'static str> {
    let all = [
        "randomness from RandomState is fixed",
        "randomness from the clock is fixed",
        "randomness from addresses is fixed",
    ];
    all.into_iter().zip(m.used_as_seeds()).filter_map(|(text, is_used)| is_used.then_some(text))
}

/// What the instructions that have run rest on. The lifter answers these two for the processor.
pub fn of_instructions(m: &Machine) -> impl Iterator<Item = &'static str> {
    let peculiar = &m.code.peculiar;
    let all = [(peculiar.asks_processor, PROCESSOR), (peculiar.reads_clock, CLOCK)];
    all.into_iter().filter_map(|(is_used, assumption)| is_used.then_some(assumption))
}
