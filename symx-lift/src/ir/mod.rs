//! The small language that machine code is lifted to: straight-line operations on 64-bit slots.
//!
//! An operation of width `w` reads only the low `w` bits of its operands, and writes its whole
//! destination, zero-extended.

mod slot;
mod visit;

use crate::expr::{BinOp, TriOp, UnOp, Width};
pub use slot::{Flag, Slot};

/// An address in the guest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Default)]
pub struct Addr(pub u64);

impl Addr {
    #[inline]
    pub const fn offset(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes))
    }
}

impl std::fmt::Debug for Addr {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

/// An operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Src {
    Slot(Slot),
    Imm(u64),
}

/// A processor exception.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    /// Division by zero, or a quotient that does not fit.
    Divide,
    /// A misaligned vector access or a privileged instruction.
    Protection,
    /// `ud2`, or bytes that are no instruction.
    Illegal,
    Breakpoint,
    /// No exception, but the end of what can be run: MXCSR is about to leave its default mode.
    FloatMode,
}

/// When an [`Op::Check`] has anything to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Always,
    /// Unless its first operand is an address in the heap.
    OffHeap,
    /// Until its block is translated.
    Interpreted,
}

/// One step of a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Copies the low `w` bits.
    Move {
        w: Width,
        dst: Slot,
        a: Src,
    },
    Un {
        op: UnOp,
        w: Width,
        dst: Slot,
        a: Src,
    },
    Bin {
        op: BinOp,
        w: Width,
        dst: Slot,
        a: Src,
        b: Src,
    },
    Tri {
        op: TriOp,
        w: Width,
        dst: Slot,
        a: Slot,
        b: Slot,
        c: Slot,
    },
    /// The `w` bits of `a` that start at bit `low`.
    Extract {
        w: Width,
        low: u8,
        dst: Slot,
        a: Slot,
    },
    /// All of `into`, with the `w` bits that start at bit `low` replaced by `a`.
    Insert {
        w: Width,
        low: u8,
        dst: Slot,
        into: Src,
        a: Src,
    },
    SignExtend {
        from: Width,
        w: Width,
        dst: Slot,
        a: Slot,
    },
    /// `a` if bit 0 of `cond` is set, else `b`.
    Select {
        w: Width,
        dst: Slot,
        cond: Slot,
        a: Src,
        b: Src,
    },
    /// Reads 8, 16, 32 or 64 bits at `base + disp`.
    Load {
        w: Width,
        dst: Slot,
        base: Src,
        disp: i32,
    },
    Store {
        w: Width,
        base: Src,
        disp: i32,
        a: Src,
    },
    /// Raises the trap if bit 0 of `cond` is set.
    TrapIf {
        cond: Slot,
        trap: Trap,
    },
    /// Concretizes the slot, for an instruction that has no symbolic semantics.
    Pin {
        slot: Slot,
    },
    /// Runs the block's `native[index]` on the processor. Its inputs were pinned.
    Native {
        index: u16,
    },
    /// Checks the rule with this number. No instruction lifts to it: the engine adds it afterwards.
    Check {
        rule: u32,
        when: When,
        a: Slot,
        b: Src,
        c: Slot,
    },
}

/// How a block ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exit {
    Jump(Src),
    /// To `then` if bit 0 of `cond` is set.
    Branch {
        cond: Slot,
        then: Addr,
        otherwise: Addr,
    },
    /// The operations have pushed the return address, which is the block's `end`.
    Call(Src),
    /// The operations have popped the return address.
    Return(Slot),
    /// A system call, `rdrand` or `rdseed`, then the block's `end`.
    Syscall,
    Trap(Trap),
    /// The block's last instruction cannot be run. The text names it.
    Unsupported(Box<str>),
}

/// An instruction that the processor runs itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Native {
    /// The mnemonic, for reports.
    pub name: Box<str>,
    /// Machine code for an `extern "sysv64" fn(slots: *mut u64)` that touches only the slots below.
    pub code: Box<[u8]>,
    pub reads: Box<[Slot]>,
    pub writes: Box<[Slot]>,
}

/// Where an instruction's operations start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mark {
    pub addr: Addr,
    pub first_op: u32,
}

/// Lifted straight-line code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub start: Addr,
    /// The address after the last instruction.
    pub end: Addr,
    pub ops: Box<[Op]>,
    pub exit: Exit,
    /// One for each instruction, in order.
    pub marks: Box<[Mark]>,
    pub native: Box<[Native]>,
    /// One more than the highest slot used. Temporaries do not outlive the block.
    pub slots: u16,
    /// Whether a flag is read here before it is written. Flags are dropped at returns and indirect
    /// calls, so entering such a block by one is unsupported.
    pub reads_flags: bool,
}

impl Block {
    /// Whether the flags mean nothing after the exit; see [`Self::reads_flags`].
    #[inline]
    pub fn drops_flags(&self) -> bool {
        matches!(self.exit, Exit::Return(_) | Exit::Call(Src::Slot(_)))
    }

    /// The instruction that operation `index` belongs to. The exit belongs to the last one.
    pub fn addr_of(&self, index: usize) -> Addr {
        let after = self.marks.partition_point(|mark| mark.first_op as usize <= index);
        self.marks.get(after.wrapping_sub(1)).map_or(self.start, |mark| mark.addr)
    }
}
