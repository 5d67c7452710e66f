//! Waiting on a word of memory, and waking those who do.

use super::threads::{self, Wait};
use super::{Reply, Request, clock, errno, unsupported};
use crate::expr::{BinOp, Width};
use crate::ir::Addr;
use libc::*;

/// What a sleeper is found by. A private operation and a shared one never meet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Key {
    pub word: Addr,
    pub is_private: bool,
}

/// The checks come in the kernel's order, which decides the error if there are several.
pub fn futex(request: &mut Request) -> Reply {
    let (word, operation) = (request.address(0)?, request.int(1)?);
    let (command, is_date) = (operation & FUTEX_CMD_MASK, operation & FUTEX_CLOCK_REALTIME != 0);
    let bits = match command {
        FUTEX_WAIT | FUTEX_WAKE => u32::MAX,
        FUTEX_WAIT_BITSET | FUTEX_WAKE_BITSET => request.int(5)? as u32,
        _ => return unsupported(format!("futex operation {command}")),
    };
    let waits = matches!(command, FUTEX_WAIT | FUTEX_WAIT_BITSET);
    let mut deadline = None;
    if waits && let Some(time) = request.optional(3)? {
        let clock = if is_date { CLOCK_REALTIME } else { CLOCK_MONOTONIC };
        let absolute = (command == FUTEX_WAIT_BITSET).then_some(clock);
        deadline = Some(clock::deadline(request, time, absolute)?);
    }
    if is_date && command != FUTEX_WAIT_BITSET {
        return errno(ENOSYS);
    } else if bits == 0 || !word.0.is_multiple_of(4) {
        return errno(EINVAL);
    } else if word.0 >> 47 != 0 {
        return unsupported("a futex outside the address space");
    }
    let key = Key { word, is_private: operation & FUTEX_PRIVATE_FLAG != 0 };
    // The kernel needs the page of a shared word, which may well lie in a freed heap block.
    if !key.is_private && !request.m.is_modelled(word) && !is_writable(request, word) {
        return unsupported("a shared futex in memory that is not writable");
    }
    if !waits {
        let most = request.int(2)?.max(1) as u64;
        return Ok(threads::wake_futex(request, key, most, bits));
    }
    let values = [request.m.load(word, Width::W32)?, request.value(2)];
    let [found, expected] = values.map(|value| value.term(&mut request.m.terms, Width::W32));
    let unchanged = request.m.terms.bin(BinOp::Eq, found, expected);
    if !request.m.decide(unchanged)? {
        return errno(EAGAIN);
    }
    threads::wait(request, Wait::Futex { key, bits }, deadline)
}

fn is_writable(request: &Request, word: Addr) -> bool {
    let stack = request.m.image.stack();
    match request.m.mapped_parts(Addr(word.0 & !4095), 1) {
        Some(parts) => matches!(parts[..], [(_, crate::machine::Protection::Write)]),
        None if (stack.limit..stack.top).contains(&word) => true,
        None => request.m.image.region(word).is_some_and(|region| region.writable),
    }
}
