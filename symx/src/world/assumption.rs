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
pub const PROCESSOR: &str = "the processor offers this one's features, up to x86-64-v3";

/// What the instructions that have run rest on. The lifter answers these two for the processor.
pub fn of_instructions(m: &Machine) -> impl Iterator<Item = &'static str> {
    let instructions = m.code.reached.iter().filter_map(|&start| m.code.lifted(start));
    instructions.flat_map(|block| {
        let bytes = m.image.code(block.start).unwrap_or_default();
        block.marks.iter().filter_map(move |mark| {
            match bytes.get((mark.addr.0 - block.start.0) as usize..)? {
                [0x0f, 0xa2, ..] => Some(PROCESSOR),
                [0x0f, 0x31, ..] | [0x0f, 0x01, 0xf9, ..] => Some(CLOCK),
                _ => None,
            }
        })
    })
}
