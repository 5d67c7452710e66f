//! Diagrams of merged terms, alone, against brute force.

use super::*;
use crate::path::slice::Slice;
use crate::problem::Verdict;
use BinOp::*;
use fastrand::Rng;

/// The values that each input byte may have. They meet the borrows and masks of a word search.
const VALUES: [u64; 5] = [0, 1, 0x2c, 0x80, 0xff];
const BYTES: usize = 4;

struct Scanner {
    bench: Bench,
    rng: Rng,
    bytes: Vec<Term>,
    /// Byte-wide variables of a merged program.
    cells: Vec<Term>,
}

impl Scanner {
    fn new(seed: u64) -> (Self, Path, Vec<Model>) {
        let mut bench = Bench::new();
        let bytes = bench.vars(BYTES, Width::W8);
        let (mut path, mut inputs) = (Path::default(), vec![Model::default()]);
        for &byte in &bytes {
            let allowed = Ranges::collect(VALUES.map(|value| (value, value)));
            let condition = restriction::member(&mut bench.terms, byte, &allowed);
            path = bench.follow(&path, condition).unwrap();
            let var = variable(&bench.terms, byte);
            let with = |(mut model, value): (Model, u64)| {
                model.set(var, value);
                model
            };
            inputs = inputs.iter().flat_map(|it| VALUES.map(|v| with((it.clone(), v)))).collect();
        }
        let cells = (0..3).map(|value| bench.terms.constant(Width::W8, value)).collect();
        (Self { bench, rng: Rng::with_seed(seed), bytes, cells }, path, inputs)
    }

    fn value(&mut self) -> Term {
        match self.rng.u8(..4) {
            0 => self.rng.choice(self.bytes.clone()).unwrap(),
            1 => self.bench.terms.constant(Width::W8, self.rng.choice(VALUES).unwrap()),
            _ => self.rng.choice(self.cells.clone()).unwrap(),
        }
    }

    fn test(&mut self) -> Term {
        if self.rng.u8(..5) == 0 {
            return self.word_test();
        }
        let (a, b, op) = (self.value(), self.value(), self.rng.choice([Eq, Ne, Ult, Sle]).unwrap());
        self.bench.terms.bin(op, a, b)
    }

    fn word_test(&mut self) -> Term {
        let terms = &mut self.bench.terms;
        let word = self.bytes.iter().copied().reduce(|low, high| terms.concat(high, low)).unwrap();
        let word = self.bench.op(Xor, word, 0x0101_0101 * self.rng.choice(VALUES).unwrap());
        let moved = self.bench.op(self.rng.choice([Add, Sub]).unwrap(), word, 0x0101_0101);
        let other =
            if self.rng.bool() { self.bench.terms.un(crate::expr::UnOp::Not, word) } else { word };
        let mixed = self.bench.terms.bin(self.rng.choice([And, Or, Xor]).unwrap(), moved, other);
        let masked = self.bench.op(And, mixed, 0x8080_8080);
        self.bench.op(Eq, masked, self.rng.choice([0, 0x8080_8080, 0x8000]).unwrap())
    }

    /// One `if` of the program, merged.
    fn step(&mut self) {
        let (test, operand, cell) = (self.test(), self.value(), self.rng.usize(..self.cells.len()));
        let (old, terms) = (self.cells[cell], &mut self.bench.terms);
        let new = match self.rng.u8(..4) {
            0 => operand,
            1 => terms.bin(self.rng.choice([Add, Sub, Xor, Shl]).unwrap(), old, operand),
            _ => terms.bin_const(Add, old, 1),
        };
        self.cells[cell] = terms.ite(test, new, old);
    }
}

#[test]
fn diagrams_agree_with_brute_force() {
    let (mut solved, mut refuted, mut listed) = (0, 0, 0);
    for seed in 0..150 {
        let (mut scanner, mut path, mut inputs) = Scanner::new(seed);
        let vars: Vec<Var> =
            scanner.bytes.iter().map(|&it| variable(&scanner.bench.terms, it)).collect();
        scanner.bench.solver.cases.prefer(seed as usize % 2);
        for _ in 0..10 {
            (0..3).for_each(|_| scanner.step());
            let (test, cell) = (scanner.test(), scanner.cells[0]);
            let Bench { terms, solver } = &mut scanner.bench;
            let slice = Slice::around(terms, &path, &path.roots(), &vars);
            if let Some(cases) = solver.list_cases(terms, &path, &slice, cell) {
                let has =
                    |it: &Model| cases.iter().any(|&c| terms.eval(c, it) == terms.eval(cell, it));
                assert!(inputs.iter().all(has), "seed {seed}");
                listed += 1;
            }
            let taking: Vec<_> =
                inputs.iter().filter(|it| terms.eval(test, it) == 1).cloned().collect();
            let mut narrowed = path.clone();
            if !solver.narrow(terms, &mut narrowed, test, &mut Default::default()) {
                continue;
            }
            let slice = Slice::around(terms, &narrowed, &narrowed.roots(), &vars);
            match solver.by_cases(terms, &narrowed, &slice, Effort::Brief) {
                Some(Verdict::Sat(values)) => {
                    vars.iter()
                        .zip(values)
                        .for_each(|(&var, value)| narrowed.model.set(var, value));
                    assert!(taking.contains(&narrowed.model), "seed {seed}");
                    (path, inputs, solved) = (narrowed, taking, solved + 1);
                }
                Some(Verdict::Unsat) => {
                    assert!(taking.is_empty(), "seed {seed}");
                    refuted += 1;
                }
                None => {}
            }
        }
    }
    assert!(solved > 500 && refuted > 50 && listed > 200, "{solved}, {refuted}, {listed}");
}
