//! What each register is for under the System V ABI for x86-64, and in Linux's system calls.

use crate::ir::Slot;

/// How many general registers there are. They are the first slots.
pub const GENERAL_REGISTERS: usize = 16;

/// A general register and its roles.
#[derive(Clone, Copy, Debug)]
pub struct Register {
    pub slot: Slot,
    /// Its number in unwind tables and debug information.
    pub dwarf: u16,
    /// Whether a call leaves it as it was.
    pub is_callee_saved: bool,
    /// Which integer argument of a function it holds.
    pub argument: Option<usize>,
    /// Which word of an integer result it holds.
    pub result: Option<usize>,
    /// Which argument of a system call it holds.
    pub syscall_argument: Option<usize>,
}

const fn row(slot: Slot, dwarf: u16, is_callee_saved: bool, roles: [Option<usize>; 3]) -> Register {
    let [argument, result, syscall_argument] = roles;
    Register { slot, dwarf, is_callee_saved, argument, result, syscall_argument }
}

/// In the order of their slots, which is that of their encodings.
#[rustfmt::skip]
pub const REGISTERS: [Register; GENERAL_REGISTERS] = [
    //           DWARF  saved  argument  result  system call
    row(Slot::RAX,  0, false, [None,    Some(0), None   ]),
    row(Slot::RCX,  2, false, [Some(3), None,    None   ]),
    row(Slot::RDX,  1, false, [Some(2), Some(1), Some(2)]),
    row(Slot::RBX,  3, true,  [None,    None,    None   ]),
    row(Slot::RSP,  7, true,  [None,    None,    None   ]),
    row(Slot::RBP,  6, true,  [None,    None,    None   ]),
    row(Slot::RSI,  4, false, [Some(1), None,    Some(1)]),
    row(Slot::RDI,  5, false, [Some(0), None,    Some(0)]),
    row(Slot::R8,   8, false, [Some(4), None,    Some(4)]),
    row(Slot::R9,   9, false, [Some(5), None,    Some(5)]),
    row(Slot::R10, 10, false, [None,    None,    Some(3)]),
    row(Slot::R11, 11, false, [None,    None,    None   ]),
    row(Slot::R12, 12, true,  [None,    None,    None   ]),
    row(Slot::R13, 13, true,  [None,    None,    None   ]),
    row(Slot::R14, 14, true,  [None,    None,    None   ]),
    row(Slot::R15, 15, true,  [None,    None,    None   ]),
];

/// The slots that have a role, in its order.
macro_rules! column {
    ($role:ident) => {{
        let (mut slots, mut at) = ([Slot::RSP; _], 0);
        while at < GENERAL_REGISTERS {
            if let Some(index) = REGISTERS[at].$role {
                slots[index] = REGISTERS[at].slot;
            }
            at += 1;
        }
        slots
    }};
}

pub const ARGUMENTS: [Slot; 6] = column!(argument);
pub const RESULTS: [Slot; 2] = column!(result);
pub const SYSCALL_ARGUMENTS: [Slot; 6] = column!(syscall_argument);

/// A result of one word.
pub const RESULT: Slot = RESULTS[0];
pub const SYSCALL_NUMBER: Slot = Slot::RAX;
pub const SYSCALL_RESULT: Slot = Slot::RAX;
/// Tells a variadic function how many vector registers hold arguments.
pub const VECTOR_COUNT: Slot = Slot::RAX;
/// Points to the frame that encloses a nested function.
pub const STATIC_CHAIN: Slot = Slot::R10;

/// How many vector registers, from the first on, hold arguments. None is callee-saved.
pub const VECTOR_ARGUMENTS: usize = 8;
/// The same for results.
pub const VECTOR_RESULTS: usize = 2;

/// Between Rust functions, LLVM returns a larger aggregate in a third word and in two more vectors.
pub const LLVM_THIRD_RESULT: Slot = Slot::RCX;
pub const LLVM_VECTOR_RESULTS: usize = 4;

/// How many bytes below `rsp` a function may use without moving it.
pub const RED_ZONE: u64 = 128;

/// Whether the slot with this index is a general register that a call preserves.
pub const fn is_callee_saved(index: usize) -> bool {
    index < GENERAL_REGISTERS && REGISTERS[index].is_callee_saved
}

/// The general registers that a call may change.
pub fn caller_saved() -> impl Iterator<Item = Slot> {
    REGISTERS.iter().filter(|register| !register.is_callee_saved).map(|register| register.slot)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_gives_the_orders_of_the_specification() {
        use Slot as S;
        assert!(REGISTERS.iter().enumerate().all(|(at, register)| register.slot.index() == at));
        assert_eq!(ARGUMENTS, [S::RDI, S::RSI, S::RDX, S::RCX, S::R8, S::R9]);
        assert_eq!(SYSCALL_ARGUMENTS, [S::RDI, S::RSI, S::RDX, S::R10, S::R8, S::R9]);
        assert_eq!(RESULTS, [S::RAX, S::RDX]);
        let mut by_dwarf = REGISTERS;
        by_dwarf.sort_by_key(|register| register.dwarf);
        let first = [S::RAX, S::RDX, S::RCX, S::RBX, S::RSI, S::RDI, S::RBP, S::RSP];
        assert_eq!(by_dwarf.map(|register| register.slot)[..8], first);
    }
}
