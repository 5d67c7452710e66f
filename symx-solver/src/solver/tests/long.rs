//! Problems with very many inputs.

use super::*;
use BinOp::*;

const MANY: usize = 1 << 15;

/// Whether many words and bytes, mixed together, can give 300.
fn long_sum(mut bench: Bench) -> Answer {
    let zero = bench.terms.constant(Width::W64, 0);
    let sum = bench
        .vars(MANY, Width::W64)
        .into_iter()
        .fold(zero, |sum, word| bench.terms.bin(Add, sum, word));
    let mixed = bench.vars(MANY, Width::W8).into_iter().fold(sum, |sum, byte| {
        let wide = bench.terms.zero_extend(byte, Width::W64);
        bench.terms.bin(Xor, sum, wide)
    });
    let condition = bench.op(Eq, mixed, 300);
    bench.solver.check(&mut bench.terms, &Path::default(), condition, FULL)
}

#[test]
fn a_long_problem_is_unknown_once_a_limit_is_reached() {
    assert!(matches!(long_sum(Bench::new()), Answer::Sat(_)));
    let mut late = Bench::new();
    late.solver.set_deadline(Instant::now());
    assert!(matches!(long_sum(late), Answer::Unknown));
    let small = Bench::with(&Config { max_memory: 100 << 20, ..Config::default() });
    assert!(matches!(long_sum(small), Answer::Unknown));
}

#[test]
fn a_slice_follows_a_long_chain_up_to_a_fixed_variable() {
    let (mut bench, mut path) = (Bench::new(), Path::default());
    let vars = bench.vars(MANY, Width::W32);
    for pair in vars.windows(2) {
        let ordered = bench.terms.bin(Ule, pair[0], pair[1]);
        bench.solver.add(&mut bench.terms, &mut path, ordered, None);
    }
    let fixed = bench.op(Eq, vars[MANY - 10], 0);
    bench.solver.add(&mut bench.terms, &mut path, fixed, None);
    let vars: Vec<Var> = vars.iter().map(|&var| variable(&bench.terms, var)).collect();
    let slice = crate::path::slice::Slice::around(&bench.terms, &path, &[], &vars[..1]);
    assert!(slice.vars == vars[..=MANY - 10]);
    assert_eq!(slice.relations.len(), MANY - 10);
}

#[test]
fn setting_many_values_is_like_setting_each() {
    let (mut rng, mut bench) = (fastrand::Rng::with_seed(1), Bench::new());
    let mut vars = bench.vars(500, Width::W8);
    let (mut together, mut singly) = (Model::default(), Model::default());
    for _ in 0..20 {
        rng.shuffle(&mut vars);
        let some = vars[..rng.usize(..vars.len())].iter();
        let values: Vec<_> = some.map(|&var| (variable(&bench.terms, var), rng.u64(..3))).collect();
        values.iter().for_each(|&(var, value)| singly.set(var, value));
        together.set_all(values);
        assert_eq!(together, singly);
    }
}
