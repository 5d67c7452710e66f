//! Comparisons between variables, against every way of giving them a few values.

use super::*;
use crate::path::order::{Comparison, Order};
use crate::path::restriction::member;
use crate::path::sets::Ranges;
use BinOp::*;
use fastrand::Rng;

const COUNT: usize = 4;

/// Follows random comparisons, and gives how many sides a chain has ruled out.
fn play(seed: u64, values: [u32; 5], ops: &[BinOp]) -> usize {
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
    let mut chains = 0;
    for _ in 0..12 {
        let [a, b] = [(); 2].map(|()| vars[rng.usize(..COUNT)]);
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
            let query = Comparison::of(terms, &path, test, &Ranges::only((side == test).into()));
            let chain = query.and_then(|query| Order::of(terms, &path).refute(query));
            chains += usize::from(chain.is_some_and(|chain| chain.len() > 1));
        }
        path = sides.swap_remove(rng.usize(..sides.len()));
    }
    chains
}

#[test]
fn chains_of_integers_match_brute_force() {
    let (values, ops) = ([0, 1, 1 << 31, u32::MAX, 2], [Eq, Ne, Ult, Ule, Slt, Sle]);
    assert!((0..200 * scale()).map(|seed| play(seed, values, &ops)).sum::<usize>() > 20);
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
    assert!((0..200 * scale()).map(|seed| play(seed, values, &ops)).sum::<usize>() > 20);
}
