//! Floats, given and returned as their bits.
//!
//! Z3 has one NaN and does not say which bits it has, so every NaN result is chosen here, as SSE does.

use super::fused;
use crate::expr::{BinOp, Rounding, UnOp, Width};
use z3::Sort;
use z3::ast::{Ast, BV, Bool, Float, RoundingMode};

fn sort(w: Width) -> Sort {
    if w == Width::W32 { Sort::float32() } else { Sort::double() }
}

fn nearest() -> RoundingMode {
    RoundingMode::round_nearest_ties_to_even()
}

fn from_bits(w: Width, bits: &BV) -> Float {
    let (context, sort) = (bits.get_ctx(), sort(w));
    // SAFETY: the term and the sort are alive and belong to this context, and `bits` is `w` wide.
    unsafe {
        let float = z3_sys::Z3_mk_fpa_to_fp_bv(
            context.get_z3_context(),
            bits.get_z3_ast(),
            sort.get_z3_sort(),
        );
        Float::wrap(context, float.expect("the bits have the float's width"))
    }
}

fn from_signed(w: Width, integer: &BV) -> Float {
    let (context, sort, rounding) = (integer.get_ctx(), sort(w), nearest());
    // SAFETY: the terms and the sort are alive and belong to this context.
    unsafe {
        let float = z3_sys::Z3_mk_fpa_to_fp_signed(
            context.get_z3_context(),
            rounding.get_z3_ast(),
            integer.get_z3_ast(),
            sort.get_z3_sort(),
        );
        Float::wrap(context, float.expect("any bit-vector converts to a float"))
    }
}

/// The bits of a result: the first NaN operand quieted, or the default NaN if the result is one.
fn to_bits(w: Width, result: &Float, operands: &[BV]) -> BV {
    with_nans(w, &result.to_ieee_bv(), &result.is_nan(), operands)
}

fn with_nans(w: Width, result: &BV, is_nan: &Bool, operands: &[BV]) -> BV {
    let (quiet, default) =
        if w == Width::W32 { (1 << 22, 0xffc << 20) } else { (1 << 51, 0xfff8 << 48) };
    let own = is_nan.ite(&BV::from_u64(default, w.bits()), result);
    operands.iter().rev().fold(own, |rest, operand| {
        from_bits(w, operand).is_nan().ite(&operand.bvor(BV::from_u64(quiet, w.bits())), &rest)
    })
}

pub fn unary(op: UnOp, w: Width, bits: &BV) -> BV {
    let (float, operands) = (|| from_bits(w, bits), std::slice::from_ref(bits));
    match op {
        UnOp::IntToFloat(to) => from_signed(to, bits).to_ieee_bv(),
        UnOp::FloatToInt(to) => {
            let least = 1u64 << (to.bits() - 1);
            let limit = if w == Width::W32 {
                Float::from_f32(least as f32)
            } else {
                Float::from_f64(least as f64)
            };
            let integer =
                float().to_sbv_with_rounding_mode(&RoundingMode::round_towards_zero(), to.bits());
            float().unary_abs().lt(limit).ite(&integer, &BV::from_u64(least, to.bits()))
        }
        UnOp::FConvert(to) if to != w => {
            let sign = bits.extract(w.bits() - 1, w.bits() - 1);
            let nan = if to == Width::W32 {
                sign.concat(BV::from_u64(0x1ff, 9)).concat(bits.extract(50, 29))
            } else {
                sign.concat(BV::from_u64(0xfff, 12))
                    .concat(bits.extract(21, 0))
                    .concat(BV::from_u64(0, 29))
            };
            float()
                .is_nan()
                .ite(&nan, &float().to_fp_with_rounding_mode(&nearest(), &sort(to)).to_ieee_bv())
        }
        UnOp::FRound(rounding) => {
            let mode = match rounding {
                Rounding::NearestEven => nearest(),
                Rounding::Down => RoundingMode::round_towards_negative(),
                Rounding::Up => RoundingMode::round_towards_positive(),
                Rounding::TowardZero => RoundingMode::round_towards_zero(),
            };
            to_bits(w, &float().round_to_integral_with_rounding_mode(&mode), operands)
        }
        UnOp::FSqrt => to_bits(w, &float().sqrt(), operands),
        _ => to_bits(w, &float(), operands),
    }
}

pub fn arithmetic(op: BinOp, w: Width, operands: [BV; 2]) -> BV {
    let [a, b] = operands.each_ref().map(|bits| from_bits(w, bits));
    let result = match op {
        BinOp::FAdd => nearest().add(a, b),
        BinOp::FSub => nearest().sub(a, b),
        BinOp::FMul => nearest().mul(a, b),
        _ => nearest().div(a, b),
    };
    to_bits(w, &result, &operands)
}

pub fn mul_add(w: Width, operands: [BV; 3]) -> BV {
    let (result, is_invalid) = fused::mul_add(w, &operands);
    with_nans(w, &result, &is_invalid, &operands)
}

pub fn compare(op: BinOp, w: Width, a: &BV, b: &BV) -> Bool {
    let (a, b) = (from_bits(w, a), from_bits(w, b));
    match op {
        BinOp::FEq => a.eq_fpa(b),
        BinOp::FLt => a.lt(b),
        BinOp::FLe => a.le(b),
        _ => Bool::or(&[a.is_nan(), b.is_nan()]),
    }
}
