//! Comparisons between variables, against every way of giving them a few values.

use super::*;
use crate::path::offsets::Offsets;
use crate::path::order::{Comparison, Order};
use crate::path::restriction::member;
use crate::path::sets::Ranges;
use BinOp::*;
use fastrand::Rng;

const COUNT: usize = 4;

/// Follows random comparisons of variables, to each of which one of the `offsets` is added. Gives how many
/// sides a chain has ruled out: a plain one, one that needs an inequality, one of sums, and one to an end.
fn play(seed: u64, values: [u32; 5], ops: &[BinOp], offsets: &[i32]) -> [usize; 4] {
    let (mut bench, mut rng) = (Bench::new(), Rng::with_seed(seed));
    let (vars, mut path) = (bench.vars(COUNT, Width::W32), Path::default());
    let mut everything = vec![Model::default()];
    for &var in &vars {
        // Most lack the last value, which for floats is a NaN.
        let allowed = values.iter().take(4 + usize::from(rng.u8(..4) == 0));
        let allowed = Ranges::collect(allowed.map(|&it| (it.into(), it.into())));
        let condition = member(&mut bench.terms, var, &allowed);
        path = bench.follow(&path, condition).unwrap();
        let with = |model: &Model, value: u32| {
            let mut model = model.clone();
            model.set(variable(&bench.terms, var), value.into());
            model
        };
        everything = everything.iter().flat_map(|it| values.map(|value| with(it, value))).collect();
    }
    let mut chains = [0; 4];
    for _ in 0..12 {
        let [a, mut b] = [(); 2].map(|()| {
            let offset = offsets[rng.usize(..offsets.len())] as u32;
            bench.terms.bin_const(Add, vars[rng.usize(..COUNT)], offset.into())
        });
        if offsets.len() > 1 && rng.u8(..4) == 0 {
            b = bench.terms.constant(Width::W32, values[rng.usize(..values.len())].into());
        }
        let test = bench.terms.bin(ops[rng.usize(..ops.len())], a, b);
        let mut sides = Vec::new();
        for side in [test, bench.terms.not(test)] {
            bench.solver.keep_notes(true);
            let followed = bench.follow(&path, side);
            let (premises, terms) = (bench.solver.take_premises(0), &mut bench.terms);
            let conditions = path.conditions(terms);
            let mut takers = everything.iter().filter(|&it| terms.eval(side, it) == 1);
            if let Some(followed) = followed {
                let model = followed.model();
                assert!(conditions.iter().chain([&side]).all(|&it| terms.eval(it, model) == 1));
                sides.push(followed);
                continue;
            }
            // What it says that it has relied on is true, and is enough.
            let meets = |model: &Model| {
                premises
                    .terms
                    .iter()
                    .all(|(term, values)| values.contains(terms.eval(*term, model)))
            };
            let takes_path = |it: &&Model| conditions.iter().all(|&each| terms.eval(each, it) == 1);
            assert!(everything.iter().filter(takes_path).all(meets), "seed {seed}");
            assert!(!takers.any(meets), "seed {seed}");
            let (terms, path, order) = (&*terms, &path, &Order::of(terms, &path));
            let by_sums = || order.in_use().map(|op| Offsets { terms, path, order, op });
            let query = Comparison::of(terms, path, test, &Ranges::only((side == test).into()));
            match query.and_then(|query| order.refute(query)) {
                Some(chain) if chain.iter().any(|it| it.restrictions().count() > 1) => {
                    chains[1] += 1
                }
                Some(chain) => chains[0] += usize::from(chain.len() > 1),
                None => chains[2] += by_sums().filter_map(|it| it.refute(query?)).count(),
            }
            let end = || Some((terms.as_var(a).map(|_| a)?, terms.as_const(b)?));
            chains[3] += by_sums().filter_map(|it| it.refute_end(end()?.0, end()?.1)).count();
        }
        path = sides.swap_remove(rng.usize(..sides.len()));
    }
    chains
}

fn count(values: [u32; 5], ops: &[BinOp], offsets: &[i32]) -> [usize; 4] {
    let games = (0..200 * scale()).map(|seed| play(seed, values, ops, offsets));
    games.fold([0; 4], |sum, it| std::array::from_fn(|at| sum[at] + it[at]))
}

#[test]
fn chains_of_integers_match_brute_force() {
    let (values, ops) = ([0, 1, 1 << 31, u32::MAX, 2], [Eq, Ne, Ult, Ule, Slt, Sle]);
    let [plain, unequal, ..] = count(values, &ops, &[0]);
    assert!(plain > 20 && unequal > 0, "{plain} {unequal}");
}

#[test]
fn chains_of_sums_match_brute_force_where_they_wrap() {
    for (least, ops) in [(0, [Eq, Ult, Ult, Ule]), (1 << 31, [Eq, Slt, Slt, Sle])] {
        let values = [0, 1, -2, -1, 2].map(|it: i32| u32::wrapping_add_signed(least, it));
        let [.., sums, ends] = count(values, &ops, &[0, 0, 0, 1, 1, -1, 2, -2]);
        assert!(sums > 10 && ends > 0, "{sums} {ends}");
    }
}

#[test]
fn a_comparison_that_holds_rules_out_nans_without_the_back_end() {
    for op in [FEq, FLt, FLe] {
        let mut bench = Bench::new();
        let vars = bench.vars(2, Width::W64);
        let holds = bench.terms.bin(op, vars[0], vars[1]);
        let fails = bench.terms.not(holds);
        let paths = [holds, fails].map(|it| bench.follow(&Path::default(), it).unwrap());
        for var in vars {
            let is_nan = bench.terms.bin(FUnordered, var, var);
            let answer = bench.solver.check(&mut bench.terms, &paths[0], is_nan, Effort::Cheap);
            assert!(matches!(answer, Answer::Unsat), "{op:?}");
            assert!(bench.follow(&paths[1], is_nan).is_some(), "{op:?}");
        }
    }
}

#[test]
fn chains_of_floats_match_brute_force() {
    let values = [0.0, -0.0, 1.0, f32::NEG_INFINITY, f32::NAN].map(f32::to_bits);
    let ops = [Eq, FEq, FLt, FLt, FLe, FLe];
    assert!(count(values, &ops, &[0])[0] > 20);
}
