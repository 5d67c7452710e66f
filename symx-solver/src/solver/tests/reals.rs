//! Floats as real numbers, against the processor's rounding.

use super::*;
use crate::backend::Budget;
use crate::expr::UnOp;
use crate::methods::propagate::State;
use crate::path::slice::Slice;
use crate::problem::Tables;
use BinOp::*;
use fastrand::Rng;

fn bits(width: Width, float: f64) -> u64 {
    if width == Width::W32 { (float as f32).to_bits().into() } else { float.to_bits() }
}

impl Bench {
    /// The conditions that a float lies from `low` to `high`.
    fn between(&mut self, float: Term, [low, high]: [f64; 2]) -> [Term; 2] {
        let width = self.terms.width(float);
        let [low, high] = [low, high].map(|it| self.terms.constant(width, bits(width, it)));
        [self.terms.bin(FLe, low, float), self.terms.bin(FLe, float, high)]
    }

    /// `None` if propagation alone refutes the conditions.
    fn refutes_as_reals(&mut self, conditions: &[Term]) -> Option<bool> {
        let (Self { terms, solver }, mut path) = (self, Path::default());
        for restriction in conditions.iter().flat_map(|&each| solver.restrictions(terms, each)) {
            (path.restrict(terms, &restriction) != Effect::Contradiction).then_some(())?;
        }
        let slice = Slice::around(terms, &path, &path.roots(), &[]);
        let Solver { compiler, byte_tables, backend, limits, .. } = solver;
        let problem = compiler.compile(terms, byte_tables, &path, &slice, None, Tables::All);
        let root = State::new(terms, &problem).ok()?;
        Some(backend.refutes_as_reals(&problem, &root.facts, Budget::Limited(50_000), limits))
    }
}

#[test]
fn a_fraction_of_a_float_is_no_larger() {
    let mut bench = Bench::new();
    let [x, y] = [(); 2].map(|()| bench.terms.new_var(Width::W64));
    let product = bench.terms.bin(FMul, x, y);
    let ranges = [bench.between(x, [0.0, 1e9]), bench.between(y, [0.0, 1.0])].concat();
    for (op, is_refuted) in [(FLt, true), (FLe, false)] {
        let conditions = [&ranges[..], &[bench.terms.bin(op, x, product)]].concat();
        assert_eq!(bench.refutes_as_reals(&conditions), Some(is_refuted));
    }
}

/// The inputs are such that sums absorb, products underflow and results tie.
#[test]
fn no_planted_rounding_is_refuted() {
    for seed in 0..150 * scale() {
        let (mut bench, mut rng) = (Bench::new(), Rng::with_seed(seed));
        let (width, other, tiny) =
            [(Width::W32, Width::W64, 1.4e-45), (Width::W64, Width::W32, 5e-324)][rng.usize(..2)];
        let notable =
            [0.0, tiny, 3.0 * tiny, 1e-25, 0.1, 0.5, 1.0, 1.0 + 1e-7, 3.0, 16777216.0, 1e16];
        let (mut floats, mut model, mut conditions) =
            (bench.vars(2, width), Model::default(), vec![]);
        for &float in &floats {
            let value = notable[rng.usize(..notable.len())] * [1.0, -1.0][rng.usize(..2)];
            model.set(variable(&bench.terms, float), bits(width, value));
            let range = [[-1e17, 1e17], [value.min(value / 2.0), value.max(value / 2.0)]];
            conditions.extend(bench.between(float, range[rng.usize(..2)]));
        }
        for _ in 0..rng.usize(1..4) {
            let ([a, b], terms) =
                ([(); 2].map(|()| floats[rng.usize(..floats.len())]), &mut bench.terms);
            floats.push(match rng.u8(..8) {
                0 => terms.bin_const(And, a, width.mask() >> 1),
                1 => {
                    let converted = terms.un(UnOp::FConvert(other), a);
                    terms.un(UnOp::FConvert(width), converted)
                }
                _ => terms.bin([FAdd, FSub, FMul, FDiv][rng.usize(..4)], a, b),
            });
        }
        // They say how each result compares with each float before it.
        for (at, op) in (2..floats.len()).flat_map(|at| [(at, FLt), (at, FLe)]) {
            for &earlier in &floats[..at] {
                let test = bench.terms.bin(op, floats[at], earlier);
                let holds = bench.terms.eval(test, &model) == 1;
                conditions.push(if holds { test } else { bench.terms.not(test) });
            }
        }
        assert_eq!(bench.refutes_as_reals(&conditions), Some(false), "seed {seed}");
    }
}
