//! The operations that terms and the IR share.
//!
//! Each has a width `w`, that of its operands. Values are zero-extended to 64 bits. Floats are their
//! bits (`w` is 32 or 64), round to nearest even, and make NaNs exactly as SSE does.

/// A number of bits, from 1 to 64. A truth value has one bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Width(u8);

impl Width {
    pub const BOOL: Self = Self(1);
    pub const W8: Self = Self(8);
    pub const W16: Self = Self(16);
    pub const W32: Self = Self(32);
    pub const W64: Self = Self(64);

    #[inline]
    pub const fn new(bits: u32) -> Self {
        debug_assert!(bits >= 1 && bits <= 64);
        Self(bits as u8)
    }

    #[inline]
    pub const fn bits(self) -> u32 {
        self.0 as u32
    }

    #[inline]
    pub const fn bytes(self) -> usize {
        (self.0 as usize).div_ceil(8)
    }

    /// The largest value of this width.
    #[inline]
    pub const fn mask(self) -> u64 {
        u64::MAX.wrapping_shr(64u32.wrapping_sub(self.0 as u32))
    }

    /// Reads the low bits of `value` as a two's complement number.
    #[inline]
    pub const fn signed(self, value: u64) -> i64 {
        let unused = 64u32.wrapping_sub(self.0 as u32);
        (value as i64).wrapping_shl(unused).wrapping_shr(unused)
    }
}

/// How a float becomes a whole number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    NearestEven,
    Down,
    Up,
    TowardZero,
}

/// An operation on one value. The result has width `w` unless the variant names another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnOp {
    Not,
    Neg,
    Popcount,
    /// Gives `w` for zero.
    LeadingZeros,
    /// Gives `w` for zero.
    TrailingZeros,
    SwapBytes,
    FSqrt,
    /// To a whole number, still a float.
    FRound(Rounding),
    /// To the float of the given width.
    FConvert(Width),
    /// From a signed integer to the float of the given width.
    IntToFloat(Width),
    /// Truncates to a signed integer of the given width. NaN and overflow give the least integer.
    FloatToInt(Width),
}

/// An operation on two values of width `w`. Comparisons give one bit, the rest `w` bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    /// The high half of the unsigned product.
    MulHighU,
    /// The high half of the signed product.
    MulHighS,
    /// Division by zero is as in SMT-LIB, here and in the next three. The lifter traps before it.
    UDiv,
    URem,
    SDiv,
    SRem,
    And,
    Or,
    Xor,
    /// A count of `w` or more shifts everything out, here and in the next two.
    Shl,
    LShr,
    AShr,
    /// The count is taken modulo `w`.
    RotateLeft,
    Eq,
    Ne,
    Ult,
    Ule,
    Slt,
    Sle,
    /// A NaN operand comes back quieted, the first if both are. An invalid operation gives the
    /// negative default NaN. The same goes for the next three.
    FAdd,
    FSub,
    FMul,
    FDiv,
    /// False if either is NaN, here and in the next two.
    FEq,
    FLt,
    FLe,
    /// Whether either is NaN.
    FUnordered,
}

/// An operation on three values of width `w`, with a result of that width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TriOp {
    /// The low `w` bits of `(a:b) / c`, where `a` is the high half. The next three are alike.
    UDivWide,
    URemWide,
    SDivWide,
    SRemWide,
    /// `a * b + c`, rounded once. The first NaN of the three comes back quieted.
    FMulAdd,
}
