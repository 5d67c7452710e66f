//! Executors for functions of this test program, for the tests of this layer and those above it.

use super::Executor;
use crate::config::Config;
use crate::image::Entry;
use crate::ir::Addr;
use std::time::{Duration, Instant};
use symx_runtime::hooks::{self, Flavor};

/// Options under which a run repeats exactly, however slow the machine is.
pub fn config() -> Config {
    Config {
        max_steps: Some(50_000_000),
        timeout: Duration::from_secs(600),
        max_memory: u64::MAX,
        ..Config::default()
    }
}

pub fn executor(entry: Entry, config: &Config) -> Executor {
    let runner = crate::native::testing::capture(entry);
    Executor::new(runner, (Addr(entry as usize as u64), 0), config, Instant::now()).unwrap()
}

pub fn byte() -> u64 {
    hooks::int(8, 0, 255, Flavor::Unsigned)
}

/// Gives 0 or 1 by a branch that no optimizer removes.
#[inline(always)]
pub fn is_seven(value: u64) -> u64 {
    let result;
    // SAFETY: it only uses its operands.
    unsafe {
        std::arch::asm!(
            "xor {result}, {result}",
            "cmp {value}, 7",
            "jne 2f",
            "inc {result}",
            "2:",
            value = in(reg) value,
            result = out(reg) result,
            options(nomem, nostack),
        );
    }
    result
}

/// Draws `N` bytes, and then counts the sevens among them on one of `2^N` paths.
pub fn sevens<const N: usize>() -> u64 {
    let bytes: [u64; N] = std::array::from_fn(|_| byte());
    let (mut count, mut at) = (0u64, 0);
    while at < N {
        count = count.wrapping_add(is_seven(bytes[at]));
        at += 1;
    }
    count
}

/// Has 64 paths, which all pass.
pub extern "C-unwind" fn six_branches() {
    std::hint::black_box(sevens::<6>());
}

/// Fails on one of its 16 paths.
pub extern "C-unwind" fn fails_on_four_sevens() {
    assert!(sevens::<4>() != 4, "four sevens");
}

/// Reaches a system call that has no model if its byte is 7, and otherwise has 8 paths that pass.
pub extern "C-unwind" fn drops_one_input() {
    if is_seven(byte()) == 1 {
        // SAFETY: it runs only in the machine.
        unsafe { libc::syscall(libc::SYS_vhangup) };
    }
    std::hint::black_box(sevens::<3>());
}

/// One side of its first branch takes a long way round to the rest.
pub extern "C-unwind" fn detour() {
    if is_seven(byte()) == 1 {
        std::hint::black_box(sevens::<120>());
    }
    std::hint::black_box(sevens::<200>());
}
