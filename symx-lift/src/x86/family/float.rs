//! Floating-point arithmetic, comparisons and conversions, in the default rounding mode.

use crate::expr::BinOp::{self, FAdd, FDiv, FEq, FLe, FLt, FMul, FSub, FUnordered};
use crate::expr::{Rounding, TriOp, UnOp, Width};
use crate::ir::Flag;
use crate::x86::cpu::Cpu;
use crate::x86::value::Value;
use crate::x86::vector::Lanes;
use iced_x86::Mnemonic::*;

const W32: Width = Width::W32;
const W64: Width = Width::W64;

/// Which lanes an instruction works on, as the last two letters of its name say.
#[derive(Clone, Copy)]
struct Shape {
    w: Width,
    scalar: bool,
}

const PS: Shape = Shape { w: W32, scalar: false };
const PD: Shape = Shape { w: W64, scalar: false };
const SS: Shape = Shape { w: W32, scalar: true };
const SD: Shape = Shape { w: W64, scalar: true };

impl<'a> Cpu<'a> {
    pub(super) fn float(&self) -> bool {
        // Finds the shape of a mnemonic that is among an operation's SSE and AVX forms.
        let among = |forms: &[iced_x86::Mnemonic]| {
            forms.iter().position(|&form| form == self.mnemonic).map(|at| [PS, PD, SS, SD][at % 4])
        };
        let arithmetic = [
            (FAdd, [Addps, Addpd, Addss, Addsd, Vaddps, Vaddpd, Vaddss, Vaddsd]),
            (FSub, [Subps, Subpd, Subss, Subsd, Vsubps, Vsubpd, Vsubss, Vsubsd]),
            (FMul, [Mulps, Mulpd, Mulss, Mulsd, Vmulps, Vmulpd, Vmulss, Vmulsd]),
            (FDiv, [Divps, Divpd, Divss, Divsd, Vdivps, Vdivpd, Vdivss, Vdivsd]),
        ];
        let min = [Minps, Minpd, Minss, Minsd, Vminps, Vminpd, Vminss, Vminsd];
        let max = [Maxps, Maxpd, Maxss, Maxsd, Vmaxps, Vmaxpd, Vmaxss, Vmaxsd];
        let compare = [Cmpps, Cmppd, Cmpss, Cmpsd, Vcmpps, Vcmppd, Vcmpss, Vcmpsd];
        let root = [Sqrtps, Sqrtpd, Sqrtss, Sqrtsd, Vsqrtps, Vsqrtpd, Vsqrtss, Vsqrtsd];
        let round = [Roundps, Roundpd, Roundss, Roundsd, Vroundps, Vroundpd, Vroundss, Vroundsd];

        if let Some((op, shape)) =
            arithmetic.iter().find_map(|(op, forms)| Some((*op, among(forms)?)))
        {
            self.binary(shape, |a, b| a.bin(op, b));
        } else if let Some(shape) = among(&min) {
            self.binary(shape, |a, b| a.bin(FLt, b).select(a, b));
        } else if let Some(shape) = among(&max) {
            self.binary(shape, |a, b| b.bin(FLt, a).select(a, b));
        } else if let Some(shape) = among(&compare) {
            let predicate = self.imm8() & if self.is_avx() { 15 } else { 7 };
            self.binary(shape, |a, b| holds(predicate, a, b).fill(shape.w));
        } else if let Some(shape) = among(&root) {
            self.unary(shape, |a| a.un(UnOp::FSqrt));
        } else if let Some(shape) = among(&round) {
            self.unary(shape, |a| a.un(UnOp::FRound(rounding(self.imm8()))));
        } else {
            return self.other_float() || self.conversion() || self.fused();
        }
        true
    }

    fn binary(&self, shape: Shape, f: impl Fn(Value<'a>, Value<'a>) -> Value<'a>) {
        if !shape.scalar {
            return self.zip_lanes(shape.w, f);
        }
        let (a, b) = self.sources();
        self.write_lane(a, 0, f(self.read_low(a, shape.w), self.read_low(b, shape.w)));
    }

    fn unary(&self, shape: Shape, f: impl Fn(Value<'a>) -> Value<'a>) {
        if !shape.scalar {
            return self.map_lanes(shape.w, f);
        }
        let (rest, source) = self.sources();
        self.write_lane(rest, 0, f(self.read_low(source, shape.w)));
    }

    fn other_float(&self) -> bool {
        match self.mnemonic {
            Ucomiss | Comiss | Vucomiss | Vcomiss => self.compare_to_flags(W32),
            Ucomisd | Comisd | Vucomisd | Vcomisd => self.compare_to_flags(W64),
            Haddps | Vhaddps => self.horizontal(W32, |a, b| a.bin(FAdd, b)),
            Haddpd | Vhaddpd => self.horizontal(W64, |a, b| a.bin(FAdd, b)),
            Hsubps | Vhsubps => self.horizontal(W32, |a, b| a.bin(FSub, b)),
            Hsubpd | Vhsubpd => self.horizontal(W64, |a, b| a.bin(FSub, b)),
            Addsubps | Vaddsubps => self.alternate(W32, [FSub, FAdd]),
            Addsubpd | Vaddsubpd => self.alternate(W64, [FSub, FAdd]),
            _ => return false,
        }
        true
    }

    fn alternate(&self, w: Width, ops: [BinOp; 2]) {
        self.zip_halves(w, |a, b| (0..a.len()).map(|at| a[at].bin(ops[at % 2], b[at])).collect());
    }

    fn compare_to_flags(&self, w: Width) {
        let (a, b) = (self.read_low(0, w), self.read_low(1, w));
        let unordered = a.bin(FUnordered, b);
        self.set_flag(Flag::Parity, unordered);
        self.set_flag(Flag::Zero, a.bin(FEq, b) | unordered);
        self.set_flag(Flag::Carry, !b.bin(FLe, a));
        self.set_flag(Flag::BelowOrEqual, !b.bin(FLt, a));
        self.clear_flags(&[Flag::Overflow, Flag::Sign, Flag::Adjust]);
    }

    fn conversion(&self) -> bool {
        use UnOp::{FConvert, FloatToInt, IntToFloat};
        let nearest = |a: Value<'a>| a.un(UnOp::FRound(Rounding::NearestEven));
        let to_register = |a: Value<'a>| self.write(0, a.un(FloatToInt(self.width(0))));
        let from_integer = |w| {
            let (rest, source) = self.sources();
            self.write_lane(rest, 0, self.read(source).un(IntToFloat(w)));
        };
        let widen = |op| {
            let used = self.lanes(1, W32).into_iter().take(self.size(0) / 8);
            self.write_lanes(0, &used.map(|a| a.un(op)).collect::<Lanes<'a>>());
        };
        match self.mnemonic {
            Cvtsi2ss | Vcvtsi2ss => from_integer(W32),
            Cvtsi2sd | Vcvtsi2sd => from_integer(W64),
            Cvttss2si | Vcvttss2si => to_register(self.read_low(1, W32)),
            Cvttsd2si | Vcvttsd2si => to_register(self.read_low(1, W64)),
            Cvtss2si | Vcvtss2si => to_register(nearest(self.read_low(1, W32))),
            Cvtsd2si | Vcvtsd2si => to_register(nearest(self.read_low(1, W64))),
            Cvtss2sd | Vcvtss2sd => self.unary(SS, |a| a.un(FConvert(W64))),
            Cvtsd2ss | Vcvtsd2ss => self.unary(SD, |a| a.un(FConvert(W32))),
            Cvtps2pd | Vcvtps2pd => widen(FConvert(W64)),
            Cvtdq2pd | Vcvtdq2pd => widen(IntToFloat(W64)),
            Cvtdq2ps | Vcvtdq2ps => self.map_lanes(W32, |a| a.un(IntToFloat(W32))),
            Cvttps2dq | Vcvttps2dq => self.map_lanes(W32, |a| a.un(FloatToInt(W32))),
            Cvtps2dq | Vcvtps2dq => self.map_lanes(W32, |a| nearest(a).un(FloatToInt(W32))),
            // The length of a broadcast source does not follow from the destination's.
            _ if self.instruction.is_broadcast() => return false,
            Cvtpd2ps | Vcvtpd2ps => self.map_lanes(W64, |a| a.un(FConvert(W32))),
            Cvttpd2dq | Vcvttpd2dq => self.map_lanes(W64, |a| a.un(FloatToInt(W32))),
            Cvtpd2dq | Vcvtpd2dq => self.map_lanes(W64, |a| nearest(a).un(FloatToInt(W32))),
            _ => return false,
        }
        true
    }

    /// The 60 fused multiply-adds, told apart by the parts of their names: `vfnmsub` `213` `pd`.
    fn fused(&self) -> bool {
        let name = super::name(self.instruction);
        let Some((kind, rest)) = name.split_at_checked(name.len().saturating_sub(5)) else {
            return false;
        };
        let (negate_product, subtract) = match kind {
            "vfmadd" => (false, [false, false]),
            "vfmsub" => (false, [true, true]),
            "vfnmadd" => (true, [false, false]),
            "vfnmsub" => (true, [true, true]),
            "vfmaddsub" => (false, [true, false]),
            "vfmsubadd" => (false, [false, true]),
            _ => return false,
        };
        let order = match &rest[..3] {
            "132" => [0, 2, 1],
            "213" => [1, 0, 2],
            "231" => [1, 2, 0],
            _ => return false,
        };
        let shapes = [("ps", PS), ("pd", PD), ("ss", SS), ("sd", SD)];
        let Some(&(_, shape)) = shapes.iter().find(|shape| shape.0 == &rest[3..]) else {
            return false;
        };
        let [a, b, c] = order.map(|index| self.lanes(index, shape.w));
        let lane = |at: usize| {
            let addend = negate_if(subtract[at % 2], c[at]);
            negate_if(negate_product, a[at]).tri(TriOp::FMulAdd, b[at], addend)
        };
        if shape.scalar {
            self.write_lane(0, 0, lane(0));
        } else {
            self.write_lanes(0, &(0..a.len()).map(lane).collect::<Lanes<'a>>());
        }
        true
    }
}

/// A NaN keeps its sign, as it does in a fused operation.
fn negate_if(negate: bool, a: Value<'_>) -> Value<'_> {
    if negate { a.bin(FUnordered, a).select(a, a ^ a.sign_bit()) } else { a }
}

/// The predicates of `cmpps`. Bit 2 negates.
fn holds<'a>(predicate: usize, a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let positive = match predicate & !4 {
        0 => a.bin(FEq, b),
        1 => a.bin(FLt, b),
        2 => a.bin(FLe, b),
        3 => a.bin(FUnordered, b),
        8 => a.bin(FEq, b) | a.bin(FUnordered, b),
        9 => !b.bin(FLe, a),
        10 => !b.bin(FLt, a),
        _ => a.ne(a),
    };
    if predicate & 4 == 0 { positive } else { !positive }
}

/// The mode that an immediate names. Bit 2 asks for MXCSR's.
fn rounding(control: usize) -> Rounding {
    match control & 7 {
        1 => Rounding::Down,
        2 => Rounding::Up,
        3 => Rounding::TowardZero,
        _ => Rounding::NearestEven,
    }
}
