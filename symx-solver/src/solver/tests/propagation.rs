//! Propagation where known bits and an interval leave few values or none, against brute force.

use super::*;
use BinOp::*;
use fastrand::Rng;

const W: Width = Width::new(10);

/// Whether `term` is in a short random range, and that range.
fn confined(bench: &mut Bench, term: Term, rng: &mut Rng) -> (Term, Ranges) {
    let low = rng.u64(..=W.mask()) >> rng.u32(..6);
    let range = Ranges::between(low, (low + (rng.u64(..=W.mask()) >> rng.u32(..9))).min(W.mask()));
    (restriction::member(&mut bench.terms, term, &range), range)
}

/// The middle operand is narrowed through one operation, and then read by the rule for the other.
#[test]
fn masked_operands_in_narrow_ranges_agree_with_brute_force() {
    let mut answers = [0; 2];
    for seed in 0..4000 * scale() {
        let (mut rng, mut bench) = (Rng::with_seed(seed), Bench::new());
        let [(a, xs), (b, ys), (c, zs)] = [0, 1, 2].map(|operand| {
            let any = rng.u64(..=W.mask());
            let mask = [any, any << rng.u32(..5) & W.mask(), any >> rng.u32(4..10)][operand];
            let var = bench.terms.new_var(W);
            (bench.op(And, var, mask), (0..=mask).filter(|it| it & !mask == 0).collect::<Vec<_>>())
        });
        let ops = [(); 2].map(|()| [Sub, Sub, Sub, Add, Xor, Mul, Or, UDiv][rng.usize(..8)]);
        let (first, second) = (bench.terms.bin(ops[0], a, b), bench.terms.bin(ops[1], b, c));
        let [(p, firsts), (q, seconds)] =
            [first, second].map(|it| confined(&mut bench, it, &mut rng));
        let expected = ys.iter().any(|&y| {
            zs.iter().any(|&z| seconds.contains(ops[1].eval(W, y, z)))
                && xs.iter().any(|&x| firsts.contains(ops[0].eval(W, x, y)))
        });
        let both = bench.terms.and(p, q);
        assert_eq!(bench.follow(&Path::default(), both).is_some(), expected, "seed {seed}");
        answers[usize::from(expected)] += 1;
    }
    assert!(answers.iter().all(|&count| count > 100), "{answers:?}");
}
