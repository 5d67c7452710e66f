//! Random conditions over inputs that are few enough to enumerate.

use super::*;
use crate::backend::Budget;
use crate::expr::{Rounding, TriOp, UnOp};
use crate::methods::propagate::State;
use crate::methods::{each_refuting_procedure, read_as_integers};
use crate::path::slice::Slice;
use crate::problem::{Tables, Verdict, symmetry};
use BinOp::*;
use fastrand::Rng;

const ARITHMETIC: [BinOp; 20] = [
    Add, Add, Sub, Sub, Mul, Mul, MulHighU, MulHighS, UDiv, URem, SDiv, SRem, And, And, Or, Xor,
    Shl, LShr, AShr, RotateLeft,
];
const COMPARISONS: [BinOp; 6] = [Eq, Ne, Ult, Ule, Slt, Sle];
const WIDE: [TriOp; 4] = [TriOp::UDivWide, TriOp::URemWide, TriOp::SDivWide, TriOp::SRemWide];

struct Game {
    bench: Bench,
    rng: Rng,
    vars: Vec<Term>,
    widths: &'static [u32],
}

/// A path, and every input that takes it.
type Known = (Path, Vec<Model>);

impl Game {
    /// Three variables, one of them wide, with a few hundred assignments in all.
    fn numbers(seed: u64, widths: &'static [u32]) -> (Self, Known) {
        let mut game =
            Self { bench: Bench::new(), rng: Rng::with_seed(seed), vars: Vec::new(), widths };
        let (mut path, mut inputs) = (Path::default(), vec![Model::default()]);
        for (bits, count) in [(3, 8), (8, 10), (widths[widths.len() - 1], 6)] {
            let width = Width::new(bits);
            let var = game.bench.terms.new_var(width);
            let low = game.number(width);
            game.bench.solver.declare_range(
                &mut game.bench.terms,
                &mut path,
                var,
                low,
                low.wrapping_add(count - 1),
            );
            let values: Vec<u64> =
                (0..count).map(|step| low.wrapping_add(step) & width.mask()).collect();
            inputs = game.extend(&inputs, var, &values);
        }
        (game, (path, inputs))
    }

    /// Variables with too many values to enumerate, and one assignment of them.
    fn planted(seed: u64) -> (Self, Known) {
        let widths: &[u32] = [&[8, 16][..], &[32], &[64], &[8, 32, 64]][seed as usize % 4];
        let mut game =
            Self { bench: Bench::new(), rng: Rng::with_seed(seed), vars: Vec::new(), widths };
        let (mut path, mut inputs) = (Path::default(), vec![Model::default()]);
        for _ in 0..game.rng.usize(1..4) {
            let width = Width::new(game.pick(widths));
            let (var, value) = (game.bench.terms.new_var(width), game.number(width));
            if game.rng.bool() {
                let [below, above] = [(); 2].map(|()| {
                    (game.rng.u64(..) & width.mask() >> 2) >> game.rng.u32(..width.bits())
                });
                let Bench { terms, solver } = &mut game.bench;
                solver.declare_range(
                    terms,
                    &mut path,
                    var,
                    value.wrapping_sub(below),
                    value.wrapping_add(above),
                );
            }
            inputs = game.extend(&inputs, var, &[value]);
        }
        (game, (path, inputs))
    }

    /// Four bytes of UTF-8, each from a few values around the boundaries of the encoding.
    fn text(seed: u64) -> (Self, Known) {
        let edges = [
            0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc1, 0xc2, 0xdf, 0xe0, 0xed, 0xef, 0xf0,
            0xf4, 0xf5,
        ];
        let mut game =
            Self { bench: Bench::new(), rng: Rng::with_seed(seed), vars: Vec::new(), widths: &[8] };
        let (mut path, mut inputs) = (Path::default(), vec![Model::default()]);
        let bytes = game.bench.vars(4, Width::W8);
        game.bench.solver.declare_utf8(&mut game.bench.terms, &mut path, &bytes);
        for &byte in &bytes {
            let values: Vec<u64> =
                edges.into_iter().filter(|_| game.rng.u8(..3) > 0).chain([0x41]).collect();
            let allowed = Ranges::collect(values.iter().map(|&value| (value, value)));
            let condition = restriction::member(&mut game.bench.terms, byte, &allowed);
            path = game.bench.follow(&path, condition).unwrap();
            inputs = game.extend(&inputs, byte, &values);
        }
        let terms = &game.bench.terms;
        inputs.retain(|model| {
            String::from_utf8(bytes.iter().map(|&byte| terms.eval(byte, model) as u8).collect())
                .is_ok()
        });
        (game, (path, inputs))
    }

    fn extend(&mut self, inputs: &[Model], var: Term, values: &[u64]) -> Vec<Model> {
        self.vars.push(var);
        let var = variable(&self.bench.terms, var);
        let with = |model: &Model, value| {
            let mut model = model.clone();
            model.set(var, value);
            model
        };
        inputs
            .iter()
            .flat_map(|model| values.iter().map(move |&value| with(model, value)))
            .collect()
    }

    fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())]
    }

    fn number(&mut self, width: Width) -> u64 {
        let near = [0, 0, width.mask() / 2, self.rng.u64(..), 1 << self.rng.u32(..width.bits())];
        self.pick(&near).wrapping_add(self.rng.u64(..12)).wrapping_sub(3) & width.mask()
    }

    fn term(&mut self, width: Width, depth: u32) -> Term {
        if depth == 0 {
            let var = self.vars[self.rng.usize(..self.vars.len())];
            let terms = &mut self.bench.terms;
            let signed = terms.width(var) < width && self.rng.u8(..4) == 0;
            return if signed { terms.sign_extend(var, width) } else { terms.resize(var, width) };
        }
        let depth = self.rng.u32(depth.saturating_sub(2)..depth);
        let (a, b) = (self.term(width, depth), self.term(width, depth));
        let (op, number) = (self.pick(&ARITHMETIC), self.number(width));
        match self.rng.u8(..20) {
            0 | 1 => {
                let unary = [
                    UnOp::Not,
                    UnOp::Neg,
                    UnOp::Popcount,
                    UnOp::LeadingZeros,
                    UnOp::TrailingZeros,
                    UnOp::SwapBytes,
                ];
                let op = self.pick(&unary[..5 + usize::from(width.bits().is_multiple_of(8))]);
                self.bench.terms.un(op, a)
            }
            2 | 3 => {
                let (op, left) = (self.pick(&COMPARISONS), self.term(width, depth));
                let condition = self.bench.terms.bin(op, left, b);
                self.bench.terms.ite(condition, a, b)
            }
            4 | 5 => {
                let cut = self.rng.u32(1..width.bits());
                let high = self.bench.terms.extract(
                    a,
                    self.rng.u32(..=cut),
                    Width::new(width.bits() - cut),
                );
                let low = self.term(Width::new(cut.max(2)), depth);
                let low = self.bench.terms.resize(low, Width::new(cut));
                if self.rng.bool() {
                    self.bench.terms.concat(high, low)
                } else {
                    self.bench.terms.sign_extend(high, width)
                }
            }
            6 => {
                let table: Vec<u64> =
                    (0..self.rng.usize(1..20)).map(|_| self.number(width)).collect();
                self.bench.terms.lookup(&table, width, a)
            }
            7 if width <= Width::W16 => {
                let (op, c) = (self.pick(&WIDE), self.term(width, 0));
                self.bench.terms.tri(op, a, b, c)
            }
            7..=12 => self.bench.op(op, a, number),
            _ => self.bench.terms.bin(op, a, b),
        }
    }

    /// A condition whose constants are values that its terms really take, or next to them.
    fn condition(&mut self, inputs: &[Model], depth: u32) -> Term {
        if depth > 0 && self.rng.u8(..4) == 0 {
            let (a, b) = (self.condition(inputs, depth - 1), self.condition(inputs, depth - 1));
            let op = self.pick(&[And, Or, Xor]);
            return self.bench.terms.bin(op, a, b);
        }
        let (width, depth) = (Width::new(self.pick(self.widths)), self.rng.u32(..4));
        let is_float = width >= Width::W32 && self.rng.u8(..6) == 0;
        let op = if is_float {
            self.pick(&[FEq, FLt, FLe, FUnordered])
        } else {
            self.pick(&COMPARISONS)
        };
        let left = self.term(width, depth);
        if self.rng.u8(..3) == 0 {
            let right = self.term(width, depth / 2);
            return self.bench.terms.bin(op, left, right);
        }
        let value = self.bench.terms.eval(left, &inputs[self.rng.usize(..inputs.len())]);
        let value = value.wrapping_add(self.pick(&[0, 0, 1, u64::MAX])) & width.mask();
        self.bench.op(op, left, value)
    }

    fn restricted(&mut self, (path, inputs): &Known, condition: Term) -> Option<Known> {
        let holds = |model: &&Model| self.bench.terms.eval(condition, model) == 1;
        let inputs: Vec<Model> = inputs.iter().filter(holds).cloned().collect();
        let path = self.bench.follow(path, condition);
        assert_eq!(path.is_some(), !inputs.is_empty());
        assert!(path.iter().all(|path| inputs.contains(path.model())));
        Some((path?, inputs))
    }

    /// Forks and merges at random, and compares each answer with the inputs that take the path.
    fn play(&mut self, start: Known) {
        let everything = start.1.clone();
        let mut states = vec![start];
        let mut guards = Vec::new();
        for _ in 0..24 {
            let state = states.swap_remove(self.rng.usize(..states.len()));
            if !states.is_empty() && self.rng.u8(..5) < 2 {
                let other = states
                    .swap_remove(self.rng.usize(states.len().saturating_sub(2)..states.len()));
                let terms = &mut self.bench.terms;
                let merge::Merged { path, guard, .. } =
                    self.bench.solver.merge(terms, &state.0, &other.0);
                let conditions = path.conditions(terms);
                let inputs = [&state.1[..], &other.1[..]].concat();
                let taking = everything
                    .iter()
                    .filter(|model| conditions.iter().all(|&each| terms.eval(each, model) == 1));
                assert_eq!(taking.count(), inputs.len());
                assert!(state.1.iter().all(|model| terms.eval(guard, model) == 1));
                assert!(other.1.iter().all(|model| terms.eval(guard, model) == 0));
                guards.push(guard);
                states.push((path, inputs));
                continue;
            }
            self.compare_bounds(&state);
            let guard = if self.rng.u8(..3) == 0 { guards.pop() } else { None };
            let condition = guard.unwrap_or_else(|| self.condition(&state.1, 2));
            for side in [condition, self.bench.terms.not(condition)] {
                states.extend(self.restricted(&state, side));
            }
        }
    }

    fn compare_bounds(&mut self, (path, inputs): &Known) {
        let width = Width::new(self.pick(self.widths));
        let term = self.term(width, 2);
        let Bench { terms, solver } = &mut self.bench;
        let (low, high) = solver.range(terms, path, term);
        let values = solver.values(terms, path, term, 64);
        for value in inputs.iter().map(|model| terms.eval(term, model)) {
            assert!((low..=high).contains(&value));
            assert!(values.as_ref().is_none_or(|values| values.contains(&value)));
        }
    }

    /// Gives one problem to each procedure by itself, since the first would hide the faults of the rest.
    fn compare_procedures(&mut self, (mut path, inputs): Known, with_z3: bool) {
        let mut conditions: Vec<Term> =
            (0..self.rng.usize(1..5)).map(|_| self.condition(&inputs, 1)).collect();
        let Bench { terms, solver } = &mut self.bench;
        // With only one input known, the conditions are made to fit it.
        let is_planted = inputs.len() == 1;
        for condition in conditions.iter_mut().filter(|_| is_planted) {
            if terms.eval(*condition, &inputs[0]) == 0 {
                *condition = terms.not(*condition);
            }
        }
        let satisfiable =
            inputs.iter().any(|model| conditions.iter().all(|&each| terms.eval(each, model) == 1));
        for restriction in conditions.iter().flat_map(|&each| solver.restrictions(terms, each)) {
            if path.restrict(terms, &restriction) == Effect::Contradiction {
                return assert!(!satisfiable);
            }
        }
        let vars: Vec<Var> = self.vars.iter().map(|&var| variable(terms, var)).collect();
        let slice = Slice::around(terms, &path, &path.roots(), &vars);
        let mut problem = solver.compiler.compile(
            terms,
            &mut solver.byte_tables,
            &path,
            &slice,
            None,
            Tables::All,
        );
        symmetry::shrink(terms, &mut problem);
        let mut verdicts = vec![Some(Verdict::Unsat)];
        if let Ok(root) = State::new(terms, &problem) {
            let work = if is_planted { 1 << 11 } else { 1 << 24 };
            verdicts = each_refuting_procedure(terms, &problem, &root, work);
            if with_z3 {
                let [linear, mut products] =
                    [(); 2].map(|()| read_as_integers(terms, &problem, &root));
                let products = products.keep_products().then_some(products);
                for system in products.into_iter().chain([linear]) {
                    let (budget, limits) = (Budget::Limited(100_000), &solver.limits);
                    let verdict = solver.backend.solve_integers(&problem, &system, budget, limits);
                    let is_refuted = system.refuted || verdict == Some(Verdict::Unsat);
                    verdicts.push(is_refuted.then_some(Verdict::Unsat));
                }
            }
        }
        if with_z3 && !is_planted {
            let problem = solver.compiler.compile(
                terms,
                &mut solver.byte_tables,
                &path,
                &slice,
                None,
                Tables::Simple,
            );
            let Solver { backend, byte_tables, limits, .. } = solver;
            let mut solve =
                |budget| backend.solve_bits(terms, byte_tables, &problem, budget, limits);
            let answers = [solve(Budget::Limited(0)), solve(Budget::Incremental)];
            assert!(answers[0].is_some());
            assert!(answers.iter().flatten().all(|verdict| problem.confirms(terms, verdict)));
            verdicts.extend(answers);
        }
        for verdict in verdicts.into_iter().flatten() {
            assert_eq!(verdict != Verdict::Unsat, satisfiable);
        }
    }
}

/// `count` seeds, or that many times `SYMX_TEST_SCALE` for a longer run.
fn seeds(count: u64) -> impl Iterator<Item = u64> {
    (0..count * scale()).inspect(|seed| println!("seed {seed}"))
}

#[test]
fn forks_and_merges_match_brute_force() {
    for seed in seeds(200) {
        let (mut game, start) =
            Game::numbers(seed, if seed % 2 == 0 { &[4, 8, 16] } else { &[8, 32, 64] });
        game.play(start);
    }
}

#[test]
fn texts_match_brute_force() {
    for seed in seeds(60) {
        let (mut game, start) = Game::text(seed);
        game.play(start);
    }
}

#[test]
fn each_local_procedure_matches_brute_force() {
    for seed in seeds(4000) {
        let (mut game, start) =
            Game::numbers(seed, if seed % 2 == 0 { &[4, 8, 16] } else { &[8, 32, 64] });
        game.compare_procedures(start, false);
    }
}

#[test]
fn no_procedure_refutes_a_planted_solution() {
    for seed in seeds(3000) {
        let (mut game, start) = Game::planted(seed);
        game.compare_procedures(start, seed % 50 == 0);
    }
}

#[test]
fn narrowed_z3_queries_match_brute_force() {
    for seed in seeds(300) {
        let (mut game, start) = Game::numbers(seed, &[4, 8, 12]);
        game.compare_procedures(start, true);
    }
}

#[test]
fn z3_agrees_with_evaluation_on_integers() {
    for seed in seeds(300) {
        let (mut game, (_, inputs)) = Game::numbers(seed, &[8, 32, 64]);
        let width = Width::new(game.pick(&[5, 8, 16, 32, 64]));
        let (term, model) = (game.term(width, 3), &inputs[game.rng.usize(..inputs.len())]);
        let terms = &game.bench.terms;
        assert_eq!(evaluate_with_z3(terms, term, model), Some(terms.eval(term, model)));
    }
}

#[test]
fn z3_agrees_with_evaluation_on_floats() {
    let notable = [
        0.0,
        -0.0,
        0.5,
        1.5,
        -2.5,
        3.0,
        1e-310,
        1e-40,
        2147483648.0,
        -9.3e18,
        1e300,
        f64::INFINITY,
        f64::NAN,
    ];
    let mut rng = Rng::with_seed(1);
    for width in [Width::W32, Width::W64] {
        let mut bench = Bench::new();
        let vars = bench.vars(3, width);
        let terms = &mut bench.terms;
        let mut unary = vec![UnOp::FSqrt];
        unary.extend(
            [Rounding::NearestEven, Rounding::Down, Rounding::Up, Rounding::TowardZero]
                .map(UnOp::FRound),
        );
        unary.extend(
            [Width::W32, Width::W64]
                .into_iter()
                .flat_map(|to| [UnOp::FConvert(to), UnOp::IntToFloat(to), UnOp::FloatToInt(to)]),
        );
        let mut all: Vec<Term> = unary.into_iter().map(|op| terms.un(op, vars[0])).collect();
        all.extend(
            [FAdd, FSub, FMul, FDiv, FEq, FLt, FLe, FUnordered]
                .map(|op| terms.bin(op, vars[0], vars[1])),
        );
        all.push(terms.tri(TriOp::FMulAdd, vars[0], vars[1], vars[2]));
        for _ in seeds(40) {
            let mut model = Model::default();
            for &var in &vars {
                let float = notable[rng.usize(..notable.len())];
                let bits = if width == Width::W32 {
                    (float as f32).to_bits().into()
                } else {
                    float.to_bits()
                };
                model.set(
                    variable(terms, var),
                    bits ^ [0, 0, 1, rng.u64(..) & width.mask()][rng.usize(..4)],
                );
            }
            for &term in &all {
                let node = terms.node(term);
                assert_eq!(
                    evaluate_with_z3(terms, term, &model),
                    Some(terms.eval(term, &model)),
                    "{node:?} {model:x?}"
                );
            }
        }
    }
}
