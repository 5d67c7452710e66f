//! The transfer functions, against every value that their operands' facts allow.

use crate::expr::BinOp::*;
use crate::expr::{Facts, TriOp, UnOp, Width};

/// The facts of every nonempty set of `w`-bit values, each with all the values that it allows.
fn all_facts(w: Width) -> Vec<(Facts, Vec<u64>)> {
    let mut all: Vec<(Facts, Vec<u64>)> = Vec::new();
    for set in 1..1u32 << (1 << w.bits()) {
        let members = (0..=w.mask()).filter(|value| set >> value & 1 == 1);
        let facts = members.map(|value| Facts::constant(w, value)).reduce(Facts::join).unwrap();
        if all.iter().all(|known| known.0 != facts) {
            all.push((facts, (0..=w.mask()).filter(|&value| facts.contains(w, value)).collect()));
        }
    }
    all
}

fn small_widths() -> impl Iterator<Item = Width> {
    (1..=3).map(Width::new)
}

#[test]
fn binary_operations_are_sound() {
    let ops = [
        Add, Sub, Mul, MulHighU, MulHighS, UDiv, URem, SDiv, SRem, And, Or, Xor, Shl, LShr, AShr,
        RotateLeft, Eq, Ne, Ult, Ule, Slt, Sle,
    ];
    for w in small_widths() {
        let all = all_facts(w);
        for ((a, xs), (b, ys)) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
            let (both, joined) = (a.meet(w, *b), a.concat(*b, w));
            let results = ops.map(|op| Facts::bin(op, w, *a, *b));
            for (&x, &y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                for (op, result) in ops.iter().zip(&results) {
                    assert!(
                        result.contains(op.result_width(w), op.eval(w, x, y)),
                        "{op:?} {a:?} {b:?}"
                    );
                }
                assert!(x != y || both.is_some_and(|both| both.contains(w, x)), "meet {a:?} {b:?}");
                assert!(
                    joined.contains(Width::new(2 * w.bits()), x << w.bits() | y),
                    "concat {a:?} {b:?}"
                );
            }
        }
    }
}

#[test]
fn unary_operations_are_sound() {
    let table = [5, 1, 7, 2, 4, 6];
    for w in small_widths() {
        for (a, xs) in all_facts(w) {
            for x in xs {
                for op in
                    [UnOp::Not, UnOp::Neg, UnOp::Popcount, UnOp::LeadingZeros, UnOp::TrailingZeros]
                {
                    assert!(Facts::un(op, w, a).contains(w, op.eval(w, x)), "{op:?} {a:?}");
                }
                for (low, bits) in
                    (0..w.bits()).flat_map(|low| (1..=w.bits() - low).map(move |bits| (low, bits)))
                {
                    let part = Width::new(bits);
                    assert!(
                        a.extract(low, part).contains(part, x >> low & part.mask()),
                        "extract {a:?}"
                    );
                }
                assert!(a.zero_extend(w, Width::W8).contains(Width::W8, x));
                assert!(a.sign_extend(w, Width::W64).contains(Width::W64, w.signed(x) as u64));
                assert!(a.lookup(&table, Width::W8).contains(Width::W8, table[x.min(5) as usize]));
            }
        }
    }
}

#[test]
fn wide_divisions_are_sound() {
    let w = Width::new(2);
    let cases: Vec<_> = all_facts(w)
        .into_iter()
        .flat_map(|(facts, xs)| xs.into_iter().map(move |x| (facts, x)))
        .collect();
    for op in [TriOp::UDivWide, TriOp::URemWide, TriOp::SDivWide, TriOp::SRemWide] {
        for (&(a, x), &(b, y)) in cases.iter().flat_map(|a| cases.iter().map(move |b| (a, b))) {
            for &(c, z) in &cases {
                assert!(
                    Facts::tri(op, w, a, b, c).contains(w, op.eval(w, x, y, z)),
                    "{op:?} {a:?} {b:?} {c:?}"
                );
            }
        }
    }
}

#[test]
fn a_wrapped_difference_keeps_its_signed_interval() {
    let digit = Facts::bin(
        Sub,
        Width::W64,
        Facts::range(Width::W64, 0, 255),
        Facts::constant(Width::W64, 48),
    );
    assert_eq!((digit.signed_min, digit.signed_max), (-48, 207));
    let checked = digit.meet(Width::W64, Facts::range(Width::W64, 0, 1000)).unwrap();
    assert_eq!((checked.min, checked.max, checked.zeros), (0, 207, !0xff));
}

#[test]
fn a_meet_is_none_exactly_when_no_value_fits() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut answers = [0; 2];
    for _ in 0..100_000 {
        // The values that matter are few, at the top or the bottom of the width.
        let w = Width::new([4, 6, 64][rng.usize(..3)]);
        let shift = w.bits().saturating_sub(6);
        let values = || (0..=w.mask() >> shift).map(|value| value << shift);
        let mut any = || rng.u64(..=w.mask()) >> shift << shift;
        let (known, bits) = (any() | !(u64::MAX << shift), any());
        let masked = Facts { zeros: known & !bits, ones: known & bits, ..Facts::unknown(w) };
        let ([a, b], [c, d]) = ([any(), any()], [any(), any()].map(|end| w.signed(end)));
        let (min, max, signed_min, signed_max) = (a.min(b), a.max(b), c.min(d), c.max(d));
        let bounded = Facts { min, max, signed_min, signed_max, ..Facts::unknown(w) };
        let fits = values().any(|value| masked.contains(w, value) && bounded.contains(w, value));
        assert_eq!(masked.meet(w, bounded).is_some(), fits, "{masked:?} {bounded:?}");
        answers[usize::from(fits)] += 1;
    }
    assert!(answers.iter().all(|&count| count > 1000), "{answers:?}");
}
