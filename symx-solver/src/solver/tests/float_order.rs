//! Comparisons of floats as those of integers and of bits, against the processor's.

use super::*;
use crate::expr::{Model, infinity};
use crate::methods::exact_readings;
use crate::methods::propagate::State;
use crate::path::sets::Ranges;
use crate::path::slice::Slice;
use crate::problem::{Tables, Verdict};
use BinOp::*;
use fastrand::Rng;

/// The floats on both sides of each edge: zeros, infinities and NaNs.
fn edges(width: Width) -> Vec<u64> {
    let (most, sign) = (infinity(width), width.mask() / 2 + 1);
    [0, 1, 2, most - 1, most, most + 1, sign - 1]
        .into_iter()
        .flat_map(|it| [it, it | sign])
        .collect()
}

/// How many readings have refuted some random comparisons, and how many have solved them.
fn play(seed: u64) -> [usize; 2] {
    let (mut bench, mut rng, mut path) = (Bench::new(), Rng::with_seed(seed), Path::default());
    let width = [Width::W32, Width::W64][rng.usize(..2)];
    let (vars, mut models) = (bench.vars(3, width), vec![Model::default()]);
    for &var in &vars {
        let values = rng.choose_multiple(edges(width), 5);
        path.record(&bench.terms, var, Ranges::collect(values.iter().map(|&it| (it, it))));
        let with = |model: &Model, value| {
            let mut model = model.clone();
            model.set(variable(&bench.terms, var), value);
            model
        };
        models = models.iter().flat_map(|it| values.iter().map(|&value| with(it, value))).collect();
    }
    let floats = [&vars[..], &[bench.op(Add, vars[0], 1)]].concat();
    let Bench { terms, solver } = &mut bench;
    let mut tests = Vec::new();
    for _ in 0..rng.usize(1..5) {
        let [a, b] = [(); 2].map(|()| floats[rng.usize(..floats.len())]);
        let test = terms.bin([FEq, FLt, FLe, FUnordered][rng.usize(..4)], a, b);
        if terms.as_const(test).is_none() && !tests.contains(&test) {
            let holds = rng.u64(..2);
            path.record(terms, test, Ranges::only(holds));
            models.retain(|model| terms.eval(test, model) == holds);
            tests.push(test);
        }
    }
    let slice = Slice::around(terms, &path, &tests, &[]);
    let problem =
        solver.compiler.compile(terms, &mut solver.byte_tables, &path, &slice, None, Tables::All);
    let mut counts = [0; 2];
    for root in State::new(terms, &problem).into_iter() {
        for verdict in exact_readings(terms, &problem, &root).into_iter().flatten() {
            assert_eq!(verdict == Verdict::Unsat, models.is_empty(), "seed {seed}");
            counts[usize::from(!models.is_empty())] += 1;
        }
    }
    counts
}

#[test]
fn both_readings_match_brute_force() {
    let counts = Vec::from_iter((0..600 * scale()).map(play));
    let settled_by_both = |kind: usize| counts.iter().filter(|it| it[kind] == 2).count();
    assert!(
        settled_by_both(0) > 30 && settled_by_both(1) > 30,
        "{:?}",
        [0, 1].map(settled_by_both)
    );
}

#[test]
fn the_next_float_is_greater_without_the_back_end() {
    let mut bench = Bench::new();
    let float = bench.terms.new_var(Width::W64);
    let is_finite_and_positive = bench.op(Ult, float, infinity(Width::W64));
    let path = bench.follow(&Path::default(), is_finite_and_positive).unwrap();
    let next = bench.op(Add, float, 1);
    let is_not_greater = bench.terms.bin(FLe, next, float);
    assert!(bench.follow(&path, is_not_greater).is_none());
    assert_eq!(bench.solver.stats().z3_queries, 0);
}
