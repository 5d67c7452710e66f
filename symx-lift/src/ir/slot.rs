//! The register file, as numbered 64-bit slots.

/// A register, a flag, a quarter of a vector register, or a temporary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u16);

/// A status flag, or a condition that is made from several.
///
/// Every x86 condition code is one of these or its negation, so `cmp` and `jcc` lift to a single
/// comparison once the flags that nothing reads are removed. Each holds 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flag {
    Overflow,
    Carry,
    Zero,
    BelowOrEqual,
    Sign,
    Parity,
    Less,
    LessOrEqual,
    Adjust,
}

impl Slot {
    pub const RAX: Self = Self(0);
    pub const RCX: Self = Self(1);
    pub const RDX: Self = Self(2);
    pub const RBX: Self = Self(3);
    pub const RSP: Self = Self(4);
    pub const RBP: Self = Self(5);
    pub const RSI: Self = Self(6);
    pub const RDI: Self = Self(7);
    pub const R8: Self = Self(8);
    pub const R9: Self = Self(9);
    pub const R10: Self = Self(10);
    pub const R11: Self = Self(11);
    pub const R12: Self = Self(12);
    pub const R13: Self = Self(13);
    pub const R14: Self = Self(14);
    pub const R15: Self = Self(15);
    /// The slots of the [`Flag`]s.
    pub const FLAGS: std::ops::RangeInclusive<Self> =
        Self::flag(Flag::Overflow)..=Self::flag(Flag::Adjust);
    pub const DIRECTION: Self = Self(25);
    pub const FS_BASE: Self = Self(26);
    pub const MXCSR: Self = Self(27);
    pub const X87_CONTROL: Self = Self(28);
    /// The first of the 14 slots that hold the x87 stack. All zeros is an empty one.
    pub const X87: Self = Self(96);

    /// The slots that outlive a block. Temporaries follow them.
    pub const REGISTERS: usize = 110;
    /// No block uses more slots than this.
    pub const LIMIT: usize = 2048;

    pub const fn flag(flag: Flag) -> Self {
        Self(16 + flag as u16)
    }

    /// Bits `64 * quarter` and up of `ymm<register>`.
    pub const fn vector(register: u16, quarter: u16) -> Self {
        Self(32 + 4 * register + quarter)
    }

    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}
