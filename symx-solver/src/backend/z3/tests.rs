//! Each float operation as the circuit that Z3 makes of it, against the processor.
//!
//! Z3 folds an operation on constants with other code than it uses for unknowns, so the operands
//! must stay unknown until the circuit has been built.

use super::{float, fresh, translate::Translation};
use crate::expr::{BinOp::*, *};
use fastrand::Rng;
use z3::ast::{Ast, BV, Bool};
use z3::{Goal, SatResult, Tactic};

/// How many sets of operands go through each circuit, and how many through the SAT solver too.
const EVALUATED: usize = 200;
const SOLVED: usize = 2;

/// Operands of a multiply-add that Z3's own circuit rounds the wrong way.
const LOST_STICKY_BIT: [u64; 3] = [0x3fc0_0007, 0x3ff0_0000, 0x3fc0_0005];

#[derive(Clone, Copy, Debug)]
enum Operation {
    Unary(UnOp),
    Arithmetic(BinOp),
    Comparison(BinOp),
    MulAdd,
}

impl Operation {
    fn all() -> impl Iterator<Item = (Self, Width)> {
        let widths = [Width::W32, Width::W64];
        let roundings = [Rounding::NearestEven, Rounding::Down, Rounding::Up, Rounding::TowardZero];
        let conversions = widths
            .into_iter()
            .flat_map(|to| [UnOp::FConvert(to), UnOp::IntToFloat(to), UnOp::FloatToInt(to)]);
        (conversions.chain(roundings.map(UnOp::FRound)).chain([UnOp::FSqrt]).map(Self::Unary))
            .chain([FAdd, FSub, FMul, FDiv].map(Self::Arithmetic))
            .chain([FEq, FLt, FLe, FUnordered].map(Self::Comparison))
            .chain([Self::MulAdd])
            .flat_map(move |operation| widths.map(|w| (operation, w)))
    }

    fn on_processor(self, w: Width, [a, b, c]: [u64; 3]) -> u64 {
        match self {
            Self::Unary(op) => op.eval(w, a),
            Self::Arithmetic(op) | Self::Comparison(op) => op.eval(w, a, b),
            Self::MulAdd => TriOp::FMulAdd.eval(w, a, b, c),
        }
    }

    /// Unknown operands, and the result.
    fn in_z3(self, w: Width) -> ([BV; 3], BV) {
        let unknowns = ["a", "b", "c"].map(|name| BV::new_const(name, w.bits()));
        let [a, b, c] = unknowns.clone();
        let result = match self {
            Self::Unary(op) => float::unary(op, w, &a),
            Self::Arithmetic(op) => float::arithmetic(op, w, [a, b]),
            Self::Comparison(op) => {
                float::compare(op, w, &a, &b).ite(&BV::from_u64(1, 1), &BV::from_u64(0, 1))
            }
            Self::MulAdd => float::mul_add(w, [a, b, c]),
        };
        (unknowns, result)
    }

    /// Operands at the edges of the format, or whose result is at an edge or close to a tie.
    fn operands(self, w: Width, rng: &mut Rng) -> [u64; 3] {
        let [a, b, c] = [(); 3].map(|()| edge(w, rng));
        let nudged = |value: u64, rng: &mut Rng| value.wrapping_add_signed(rng.i64(-2..=2));
        // Within a significand's length of `value`, so that the digits of the two overlap.
        let beside = |value: u64, rng: &mut Rng| {
            let places = rng.i64(-1..=1) * rng.i64(0..=i64::from(fraction_bits(w)) + 4);
            let moved = value.wrapping_add_signed(places << fraction_bits(w));
            moved ^ digits(fraction_bits(w), rng) ^ rng.u64(..2) << (w.bits() - 1)
        };
        let operands = match (self, rng.u8(..4)) {
            (Self::Unary(UnOp::IntToFloat(_)), 0) => [digits(w.bits(), rng), b, c],
            (Self::Unary(UnOp::IntToFloat(_)), _) => {
                let (top, tie) = (rng.u32(..w.bits()), [24, 53][rng.usize(..2)]);
                let size = nudged(1 << top | rng.u64(1..4) << top.saturating_sub(tie), rng);
                [if rng.bool() { size } else { size.wrapping_neg() }, b, c]
            }
            (_, 0) => [a, b, c],
            (Self::Unary(UnOp::FConvert(_)), _) if w == Width::W64 => {
                let below = UnOp::FConvert(w).eval(Width::W32, edge(Width::W32, rng));
                let above = UnOp::FConvert(Width::W32).eval(w, below).wrapping_add(1);
                let above = UnOp::FConvert(w).eval(Width::W32, above & Width::W32.mask());
                [nudged(FMul.eval(w, FAdd.eval(w, below, above), 0.5f64.to_bits()), rng), b, c]
            }
            (Self::Unary(UnOp::FSqrt), _) => [nudged(FMul.eval(w, a, a), rng), b, c],
            (Self::Unary(_), _) => {
                let power = [0, 0, 1, fraction_bits(w), 31, 62][rng.usize(..6)];
                let whole = UnOp::IntToFloat(w).eval(Width::W64, 1 << power);
                [beside(whole, rng), b, c]
            }
            (Self::Arithmetic(FMul), _) => [a, nudged(FDiv.eval(w, c, a), rng), c],
            (Self::Arithmetic(FDiv), _) => [nudged(FMul.eval(w, c, b), rng), b, c],
            (Self::Arithmetic(_) | Self::Comparison(_), _) => [a, beside(a, rng), c],
            (Self::MulAdd, 1) => [a, b, nudged(FSub.eval(w, 0, FMul.eval(w, a, b)), rng)],
            (Self::MulAdd, _) => [a, b, beside(FMul.eval(w, a, b), rng)],
        };
        operands.map(|operand| operand & w.mask())
    }
}

fn fraction_bits(w: Width) -> u32 {
    infinity(w).trailing_zeros()
}

/// Mostly long runs of equal bits, which make ties and carries.
fn digits(len: u32, rng: &mut Rng) -> u64 {
    let all = Width::new(len).mask();
    let (bit, run) = (1 << rng.u32(..len), all >> rng.u32(..len));
    let ends = rng.u64(..8) << (len - 3) | rng.u64(..8);
    [0, 0, all, bit, run, all ^ run, all ^ bit, ends, ends, rng.u64(..=all)][rng.usize(..10)]
}

fn edge(w: Width, rng: &mut Rng) -> u64 {
    let top = infinity(w) >> fraction_bits(w);
    let exponent = match rng.u8(..12) {
        0 | 1 => 0,
        2 => top,
        3 => rng.u64(1..4),
        4 => top - rng.u64(1..4),
        5 | 6 => rng.u64(..top),
        _ => top / 2 + rng.u64(..5) - 2,
    };
    rng.u64(..2) << (w.bits() - 1) | exponent << fraction_bits(w) | digits(fraction_bits(w), rng)
}

fn samples(operation: Operation, w: Width, count: usize) -> Vec<[u64; 3]> {
    let mut rng = Rng::with_seed(count as u64);
    let known = matches!((operation, w), (Operation::MulAdd, Width::W32));
    let count = count * crate::test_scale() as usize;
    let random = (0..count).map(|_| operation.operands(w, &mut rng));
    random.chain(known.then_some(LOST_STICKY_BIT)).collect()
}

#[test]
fn float_circuits_give_the_results_of_the_processor() {
    let mut wrong = Vec::new();
    for (operation, w) in Operation::all() {
        let (unknowns, result) = operation.in_z3(w);
        let output = BV::new_const("output", result.get_size());
        let goal = Goal::new(false, false, false);
        goal.assert(&output.ne(&result));
        let to_circuit = Tactic::new("simplify").and_then(&Tactic::new("fpa2bv"));
        let circuit = to_circuit.apply(&goal, None).unwrap().list_subgoals().next().unwrap();
        let differs = Bool::and(&circuit.get_formulas());
        for operands in samples(operation, w, EVALUATED) {
            let values = operands.map(|value| BV::from_u64(value, w.bits()));
            let pairs: Vec<_> = unknowns.iter().zip(&values).collect();
            let differs = differs.substitute(&pairs).simplify();
            let rules_out = |value: u64| {
                let value = BV::from_u64(value, output.get_size());
                differs.substitute(&[(&output, &value)]).simplify().as_bool() == Some(false)
            };
            let expected = operation.on_processor(w, operands);
            if !rules_out(expected) || rules_out(expected ^ 1) {
                wrong.push(format!("{operation:?} {w:?} of {operands:x?} is {expected:x}"));
            }
        }
    }
    assert!(wrong.is_empty(), "Z3 disagrees:\n{}", wrong.join("\n"));
}

/// The operands are given by their Gray codes, which only the SAT solver undoes.
#[test]
fn bit_blasted_floats_give_the_results_of_the_processor() {
    let gray = |bits: &BV| bits.bvxor(bits.bvlshr(BV::from_u64(1, bits.get_size())));
    for (operation, w) in Operation::all() {
        let (unknowns, result) = operation.in_z3(w);
        for operands in samples(operation, w, SOLVED) {
            let query = Translation { assertions: vec![], inputs: vec![], has_floats: true };
            let (solver, output) = (fresh(&query), BV::new_const("output", result.get_size()));
            for (unknown, value) in unknowns.iter().zip(operands) {
                solver.assert(gray(unknown).eq(gray(&BV::from_u64(value, w.bits()))));
            }
            let expected = BV::from_u64(operation.on_processor(w, operands), output.get_size());
            solver.assert(gray(&output).eq(gray(&expected)));
            solver.assert(output.eq(&result));
            assert_eq!(solver.check(), SatResult::Sat, "{operation:?} {w:?} of {operands:x?}");
        }
    }
}
