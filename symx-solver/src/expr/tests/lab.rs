//! Builds each expression twice, as a term and as plain values under several models, and compares.

use crate::expr::{BinOp, Model, Node, Term, Terms, TriOp, UnOp, Width};
use fastrand::Rng;
use std::cell::RefCell;

const MODELS: usize = 24;

pub struct Lab {
    seed: u64,
    pub terms: RefCell<Terms>,
    models: RefCell<[Model; MODELS]>,
    rng: RefCell<Rng>,
}

/// A term, and the values that it must have.
#[derive(Clone, Copy)]
pub struct Sample<'a> {
    lab: &'a Lab,
    pub term: Term,
    pub w: Width,
    values: [u64; MODELS],
}

impl Lab {
    pub fn new(seed: u64) -> Self {
        Self {
            seed,
            terms: RefCell::default(),
            models: RefCell::default(),
            rng: Rng::with_seed(seed).into(),
        }
    }

    pub fn below(&self, limit: u32) -> u32 {
        self.rng.borrow_mut().u32(..limit)
    }

    pub fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize]
    }

    /// A value that is often at an edge.
    pub fn value(&self, w: Width) -> u64 {
        let any = self.rng.borrow_mut().u64(..);
        let small = self.below(4).into();
        let (bit, half) = (1u64 << self.below(w.bits()), w.mask() >> 1);
        let count = self.below(w.bits() + 2).into();
        self.pick(&[
            any,
            any,
            any % bit,
            small,
            small,
            !small,
            bit,
            bit - 1,
            !(bit - 1),
            half,
            half + 1,
            count,
        ]) & w.mask()
    }

    pub fn var(&self, bits: u32) -> Sample<'_> {
        let w = Width::new(bits);
        let term = self.terms.borrow_mut().new_var(w);
        let var = self.terms.borrow().as_var(term).unwrap();
        let values = std::array::from_fn(|_| self.value(w));
        self.models
            .borrow_mut()
            .iter_mut()
            .zip(values)
            .for_each(|(model, value)| model.set(var, value));
        Sample { lab: self, term, w, values }
    }

    fn check(
        &self,
        w: Width,
        build: impl FnOnce(&mut Terms) -> Term,
        plain: impl Fn(usize) -> u64,
    ) -> Sample<'_> {
        let terms = &mut *self.terms.borrow_mut();
        let (term, values) = (build(terms), std::array::from_fn(|at| plain(at) & w.mask()));
        assert_eq!(terms.width(term), w, "seed {}: the width of {}", self.seed, show(terms, term));
        for (model, value) in self.models.borrow().iter().zip(values) {
            assert_eq!(
                terms.eval(term, model),
                value,
                "seed {}: {} under {model:?}",
                self.seed,
                show(terms, term)
            );
            assert!(
                terms.facts(term).contains(w, value),
                "seed {}: the facts of {}",
                self.seed,
                show(terms, term)
            );
        }
        Sample { lab: self, term, w, values }
    }
}

fn show(terms: &Terms, term: Term) -> String {
    let head = match terms.node(term) {
        Node::Const(value) => return format!("{value:#x}"),
        Node::Var(var) => return format!("v{}:{}", var.index(), terms.width(term).bits()),
        Node::Extract { low, .. } => format!("Extract@{low}"),
        Node::Un(op, _) => format!("{op:?}"),
        Node::Bin(op, ..) => format!("{op:?}"),
        node => format!("{node:?}").chars().take_while(char::is_ascii_alphabetic).collect(),
    };
    let children: Vec<_> = terms.children(term).map(|child| show(terms, child)).collect();
    format!("{head}:{}({})", terms.width(term).bits(), children.join(", "))
}

impl std::fmt::Debug for Sample<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&show(&self.lab.terms.borrow(), self.term))
    }
}

impl PartialEq for Sample<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.term == other.term
    }
}

impl Sample<'_> {
    pub fn bits(self) -> u32 {
        self.w.bits()
    }

    /// A constant of the same width.
    pub fn of(self, value: u64) -> Self {
        self.lab.check(self.w, |terms| terms.constant(self.w, value), |_| value)
    }

    /// A value that this takes under one of the models, or one next to it.
    pub fn likely_value(self) -> u64 {
        self.lab.pick(&self.values).wrapping_add(self.lab.pick(&[0, 0, 1, u64::MAX]))
    }

    pub fn un(self, op: UnOp) -> Self {
        self.lab.check(
            op.result_width(self.w),
            |terms| terms.un(op, self.term),
            |at| op.eval(self.w, self.values[at]),
        )
    }

    pub fn not(self) -> Self {
        self.un(UnOp::Not)
    }

    pub fn bin(self, op: BinOp, b: Self) -> Self {
        let plain = |at| op.eval(self.w, self.values[at], b.values[at]);
        self.lab.check(op.result_width(self.w), |terms| terms.bin(op, self.term, b.term), plain)
    }

    pub fn with(self, op: BinOp, k: u64) -> Self {
        self.bin(op, self.of(k))
    }

    pub fn tri(self, op: TriOp, b: Self, c: Self) -> Self {
        let plain = |at| op.eval(self.w, self.values[at], b.values[at], c.values[at]);
        self.lab.check(self.w, |terms| terms.tri(op, self.term, b.term, c.term), plain)
    }

    pub fn extract(self, low: u32, bits: u32) -> Self {
        let w = Width::new(bits);
        self.lab.check(w, |terms| terms.extract(self.term, low, w), |at| self.values[at] >> low)
    }

    pub fn concat(self, low: Self) -> Self {
        let plain = |at| self.values[at] << low.bits() | low.values[at];
        self.lab.check(
            Width::new(self.bits() + low.bits()),
            |terms| terms.concat(self.term, low.term),
            plain,
        )
    }

    pub fn resize(self, bits: u32) -> Self {
        let w = Width::new(bits);
        self.lab.check(w, |terms| terms.resize(self.term, w), |at| self.values[at])
    }

    pub fn sign_extend(self, bits: u32) -> Self {
        let w = Width::new(bits);
        self.lab.check(
            w,
            |terms| terms.sign_extend(self.term, w),
            |at| self.w.signed(self.values[at]) as u64,
        )
    }

    pub fn ite(self, a: Self, b: Self) -> Self {
        let plain = |at| if self.values[at] == 1 { a.values[at] } else { b.values[at] };
        self.lab.check(a.w, |terms| terms.ite(self.term, a.term, b.term), plain)
    }

    pub fn lookup(self, table: &[u64], w: Width) -> Self {
        let plain = |at: usize| table[(self.values[at] as usize).min(table.len() - 1)];
        self.lab.check(w, |terms| terms.lookup(table, w, self.term), plain)
    }

    /// Stores this byte by byte, and loads it again.
    pub fn reloaded(self, from_the_top: bool) -> Self {
        let bytes = (0..self.bits() / 8).map(|byte| self.extract(8 * byte, 8));
        let whole = if from_the_top {
            bytes.rev().reduce(Self::concat)
        } else {
            bytes.reduce(|low, high| high.concat(low))
        };
        whole.unwrap()
    }
}
