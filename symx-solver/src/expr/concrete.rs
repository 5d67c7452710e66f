//! What each operation means on machine integers. Operands are already masked to their width.

use super::{BinOp, Rounding, TriOp, UnOp, Width};

/// Evaluates `$body` with the named operands as floats of width `$w`, and gives its bits.
macro_rules! float {
    ($w:expr, |$($x:ident),+| $body:expr) => {
        if $w == Width::W32 {
            $(let $x = f32::from_bits($x as u32);)+
            u64::from($body.to_bits())
        } else {
            $(let $x = f64::from_bits($x);)+
            $body.to_bits()
        }
    };
}

impl UnOp {
    #[inline]
    pub fn result_width(self, w: Width) -> Width {
        match self {
            Self::FConvert(to) | Self::IntToFloat(to) | Self::FloatToInt(to) => to,
            _ => w,
        }
    }

    #[inline]
    pub fn eval(self, w: Width, a: u64) -> u64 {
        let unused = 64u32.wrapping_sub(w.bits());
        match self {
            Self::Not => a ^ w.mask(),
            Self::Neg => a.wrapping_neg() & w.mask(),
            Self::Popcount => a.count_ones().into(),
            Self::LeadingZeros => a.leading_zeros().wrapping_sub(unused).into(),
            Self::TrailingZeros => a.trailing_zeros().min(w.bits()).into(),
            Self::SwapBytes => a.swap_bytes().wrapping_shr(unused),
            Self::FSqrt => with_sse_nan(w, &[a], float!(w, |a| a.sqrt())),
            Self::FRound(rounding) => round(rounding, w, a),
            Self::FConvert(to) => convert(w, to, a),
            Self::IntToFloat(Width::W32) => (w.signed(a) as f32).to_bits().into(),
            Self::IntToFloat(_) => (w.signed(a) as f64).to_bits(),
            Self::FloatToInt(to) => truncate(widen(w, a), to),
        }
    }
}

impl BinOp {
    #[inline]
    pub fn result_width(self, w: Width) -> Width {
        use BinOp::*;
        match self {
            Eq | Ne | Ult | Ule | Slt | Sle | FEq | FLt | FLe | FUnordered => Width::BOOL,
            _ => w,
        }
    }

    #[inline]
    pub fn eval(self, w: Width, a: u64, b: u64) -> u64 {
        let bits = u64::from(w.bits());
        let value = match self {
            Self::Add => a.wrapping_add(b),
            Self::Sub => a.wrapping_sub(b),
            Self::Mul => a.wrapping_mul(b),
            Self::MulHighU => u128::from(a).wrapping_mul(b.into()).wrapping_shr(w.bits()) as u64,
            Self::MulHighS => i128::from(w.signed(a))
                .wrapping_mul(w.signed(b).into())
                .wrapping_shr(w.bits()) as u64,
            Self::UDiv => a.checked_div(b).unwrap_or(u64::MAX),
            Self::URem => a.checked_rem(b).unwrap_or(a),
            Self::SDiv if b == 0 && w.signed(a) < 0 => 1,
            Self::SDiv if b == 0 => u64::MAX,
            Self::SDiv => w.signed(a).wrapping_div(w.signed(b)) as u64,
            Self::SRem if b == 0 => a,
            Self::SRem => w.signed(a).wrapping_rem(w.signed(b)) as u64,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Shl | Self::LShr if b >= bits => 0,
            Self::Shl => a.wrapping_shl(b as u32),
            Self::LShr => a.wrapping_shr(b as u32),
            Self::AShr => w.signed(a).wrapping_shr(b.min(63) as u32) as u64,
            Self::RotateLeft => {
                let count = if b < bits { b } else { b % bits } as u32;
                a.wrapping_shl(count) | a.unbounded_shr(w.bits().wrapping_sub(count))
            }
            Self::Eq => (a == b).into(),
            Self::Ne => (a != b).into(),
            Self::Ult => (a < b).into(),
            Self::Ule => (a <= b).into(),
            Self::Slt => (w.signed(a) < w.signed(b)).into(),
            Self::Sle => (w.signed(a) <= w.signed(b)).into(),
            Self::FAdd => with_sse_nan(w, &[a, b], float!(w, |a, b| a + b)),
            Self::FSub => with_sse_nan(w, &[a, b], float!(w, |a, b| a - b)),
            Self::FMul => with_sse_nan(w, &[a, b], float!(w, |a, b| a * b)),
            Self::FDiv => with_sse_nan(w, &[a, b], float!(w, |a, b| a / b)),
            Self::FEq => (widen(w, a) == widen(w, b)).into(),
            Self::FLt => (widen(w, a) < widen(w, b)).into(),
            Self::FLe => (widen(w, a) <= widen(w, b)).into(),
            Self::FUnordered => (is_nan(w, a) || is_nan(w, b)).into(),
        };
        value & w.mask()
    }
}

impl TriOp {
    /// Division by zero is as in SMT-LIB at twice the width.
    #[inline]
    pub fn eval(self, w: Width, a: u64, b: u64, c: u64) -> u64 {
        let unsigned = u128::from(a) << w.bits() | u128::from(b);
        let signed = i128::from(w.signed(a)) << w.bits() | i128::from(b);
        let value = match self {
            Self::UDivWide => unsigned.checked_div(c.into()).unwrap_or(u128::MAX) as u64,
            Self::URemWide => unsigned.checked_rem(c.into()).unwrap_or(unsigned) as u64,
            Self::SDivWide if c == 0 && signed < 0 => 1,
            Self::SDivWide if c == 0 => u64::MAX,
            Self::SDivWide => signed.wrapping_div(w.signed(c).into()) as u64,
            Self::SRemWide if c == 0 => b,
            Self::SRemWide => signed.wrapping_rem(w.signed(c).into()) as u64,
            Self::FMulAdd => with_sse_nan(w, &[a, b, c], float!(w, |a, b, c| a.mul_add(b, c))),
        };
        value & w.mask()
    }
}

#[inline]
fn widen(w: Width, a: u64) -> f64 {
    if w == Width::W32 { f32::from_bits(a as u32).into() } else { f64::from_bits(a) }
}

#[inline]
fn is_nan(w: Width, a: u64) -> bool {
    widen(w, a).is_nan()
}

/// Rust leaves the bits of a NaN open, so they are chosen here.
#[inline]
fn with_sse_nan(w: Width, operands: &[u64], result: u64) -> u64 {
    if !is_nan(w, result) {
        return result;
    }
    let (quiet, default) =
        if w == Width::W32 { (1 << 22, 0xffc << 20) } else { (1 << 51, 0xfff8 << 48) };
    operands.iter().find(|&&a| is_nan(w, a)).map_or(default, |nan| nan | quiet)
}

fn round(rounding: Rounding, w: Width, a: u64) -> u64 {
    let result = match rounding {
        Rounding::NearestEven => float!(w, |a| a.round_ties_even()),
        Rounding::Down => float!(w, |a| a.floor()),
        Rounding::Up => float!(w, |a| a.ceil()),
        Rounding::TowardZero => float!(w, |a| a.trunc()),
    };
    with_sse_nan(w, &[a], result)
}

/// A NaN keeps its sign and the top of its payload.
fn convert(from: Width, to: Width, a: u64) -> u64 {
    match (is_nan(from, a), to) {
        _ if from == to => with_sse_nan(from, &[a], a),
        (false, Width::W32) => (widen(from, a) as f32).to_bits().into(),
        (false, _) => widen(from, a).to_bits(),
        (true, Width::W32) => (a >> 63) << 31 | 0x7fc << 20 | (a >> 29) & 0x3f_ffff,
        (true, _) => (a >> 31) << 63 | 0x7ff8 << 48 | (a & 0x3f_ffff) << 29,
    }
}

fn truncate(value: f64, to: Width) -> u64 {
    let least = 1u64 << (to.bits() - 1);
    if value.abs() < least as f64 { value as i64 as u64 & to.mask() } else { least }
}
