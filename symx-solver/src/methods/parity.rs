//! A problem read bit by bit, each bit as the exclusive or of some unknowns.
//!
//! Shifting, masking, packing and checksums such as CRCs are linear in this sense, and Gaussian
//! elimination settles at once what a SAT solver needs exponential time for. Any other bit becomes a
//! new unknown, so a contradiction refutes the problem, and a solution is a guess to be confirmed.

use super::propagate::State;
use crate::expr::{BinOp, Node, Terms, UnOp, Width};
use crate::problem::{Kind, Problem, Step, Verdict};
use crate::tuning::{MAX_INDEX_BITS, PARITY_GUESSES, PARITY_VISITS_PER_STEP};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The index of a set of unknowns, shifted left, and in the low bit a constant to add to them.
type Bit = u32;
const ZERO: Bit = 0;
const ONE: Bit = 1;

/// Takes the work that it did from `budget`.
pub fn solve(
    terms: &Terms,
    problem: &Problem,
    state: &State,
    budget: &mut usize,
) -> Option<Verdict> {
    let mut bits = Bits { sets: vec![Rc::default()], ..Bits::default() };
    let verdict = bits.solve(terms, problem, state, budget.saturating_mul(PARITY_VISITS_PER_STEP));
    *budget = budget.saturating_sub(bits.visits / PARITY_VISITS_PER_STEP);
    verdict
}

#[derive(Default)]
struct Bits {
    /// Sorted lists of unknowns. The first is empty.
    sets: Vec<Rc<[u32]>>,
    set_ids: FxHashMap<Rc<[u32]>, Bit>,
    /// For each unknown, a bit that must be zero and has no greater unknown, if there is one.
    pivots: Vec<Option<Bit>>,
    /// Unknowns that tell whether all of some bits are zero.
    gates: Vec<(Bit, Vec<Bit>)>,
    gate_ids: FxHashMap<Vec<Bit>, Bit>,
    conflict: bool,
    /// Whether an equation was added since this was last cleared.
    learned: bool,
    visits: usize,
}

impl Bits {
    fn solve(
        &mut self,
        terms: &Terms,
        problem: &Problem,
        state: &State,
        limit: usize,
    ) -> Option<Verdict> {
        let mut inputs = Vec::new();
        for (index, input) in problem.inputs.iter().enumerate() {
            let (zeros, ones) = state.known_bits(problem, index);
            let bit = |at: u32| match (zeros | ones) >> at & 1 {
                1 => (ones >> at & 1) as Bit,
                _ => self.unknown(),
            };
            inputs.push((0..input.width.bits()).map(bit).collect::<Vec<_>>());
        }
        let mut values: Vec<Vec<Bit>> = Vec::with_capacity(problem.steps.len());
        for (step, facts) in problem.steps.iter().zip(&state.facts) {
            let mut value = self.step(terms, state, step, &inputs, &values);
            value.resize(step.width.bits() as usize, Bit::MAX);
            for (at, bit) in value.iter_mut().enumerate() {
                if (facts.zeros | facts.ones) >> at & 1 == 1 {
                    let known = (facts.ones >> at & 1) as Bit;
                    if *bit != Bit::MAX {
                        self.require_zero(*bit ^ known);
                    }
                    *bit = known;
                } else if *bit == Bit::MAX {
                    *bit = self.unknown();
                }
            }
            self.exclude(step, &value);
            self.visits += value.len();
            values.push(value);
            if self.conflict || self.visits > limit {
                return self.conflict.then_some(Verdict::Unsat);
            }
        }
        self.learned = true;
        while std::mem::take(&mut self.learned) && self.visits <= limit {
            self.propagate_gates(limit);
            if self.conflict {
                return Some(Verdict::Unsat);
            }
        }
        let mut guesses = (0..PARITY_GUESSES).map(|round| self.guess(problem, &inputs, round));
        guesses.find(|inputs| problem.accepts(terms, inputs, &mut Vec::new())).map(Verdict::Sat)
    }

    /// States that a step is not one of the few single values that its set leaves out.
    fn exclude(&mut self, step: &Step, value: &[Bit]) {
        let Some(allowed) = step.allowed.as_ref().filter(|_| step.width > Width::BOOL) else {
            return;
        };
        for &(low, high) in allowed.complement(step.width).runs().iter().take(4) {
            // A run that is an aligned block of values is a statement about the bits above it.
            let free = (low ^ high).trailing_ones();
            if (low ^ high).unbounded_shr(free) == 0 && low.trailing_zeros() >= free {
                let above = value.iter().enumerate().skip(free as usize);
                let equal = self.all_zero(above.map(|(at, bit)| bit ^ (low >> at & 1) as Bit));
                self.require_zero(equal);
            }
        }
    }

    /// The low bits of a step. `Bit::MAX`, and any that are left out, are not linear.
    fn step(
        &mut self,
        terms: &Terms,
        state: &State,
        step: &Step,
        inputs: &[Vec<Bit>],
        values: &[Vec<Bit>],
    ) -> Vec<Bit> {
        let len = step.width.bits() as usize;
        let operands = match step.kind {
            Kind::Constant(_) => return Vec::new(),
            Kind::Word(input) => return inputs[input].clone(),
            Kind::Table(input, _) if matches!(step.node, Node::Var(_)) => {
                return inputs[input].clone();
            }
            Kind::Table(input, ref table) => {
                return self.table(&inputs[input], len, |at| table.at(at as u8));
            }
            Kind::Operation(operands) => operands,
        };
        let [a, b, c] = operands.map(|operand| &values[operand][..]);
        let extended = |from: usize, fill: Bit| {
            (from..from + len).map(|at| a.get(at).copied().unwrap_or(fill)).collect()
        };
        let sign = a[a.len() - 1];
        let right = state.facts[operands[1]].as_const();
        let count = right.filter(|&count| count < len as u64).map(|count| count as usize);
        let pairs = a.iter().copied().zip(b.iter().copied());
        match (step.node, count) {
            (Node::Un(UnOp::Not, _), _) => a.iter().map(|bit| bit ^ ONE).collect(),
            (Node::Un(UnOp::Neg, _), _) => {
                let flipped: Vec<Bit> = a.iter().map(|bit| bit ^ ONE).collect();
                self.add(&flipped, &vec![ZERO; len], ONE)
            }
            (Node::Un(UnOp::SwapBytes, _), _) => a.rchunks(8).flatten().copied().collect(),
            (Node::Un(UnOp::Popcount, _), _) => {
                vec![a.iter().fold(ZERO, |parity, &bit| self.xor(parity, bit))]
            }
            (Node::Extract { low, .. }, _) => extended(low as usize, ZERO),
            (Node::ZeroExtend(_), _) => extended(0, ZERO),
            (Node::SignExtend(_), _) => extended(0, sign),
            (Node::Concat(..), _) => [b, a].concat(),
            (Node::Ite(..), _) => {
                let chosen = b.iter().zip(c).map(|(&then, &otherwise)| {
                    let change = self.xor(then, otherwise);
                    let change = self.and(sign, change);
                    self.xor(otherwise, change)
                });
                chosen.collect()
            }
            (Node::Lookup { table, .. }, _) => {
                let table = terms.table(table);
                self.table(a, len, |at| table[(at as usize).min(table.len() - 1)])
            }
            (Node::Bin(BinOp::Xor, ..), _) => pairs.map(|(a, b)| self.xor(a, b)).collect(),
            (Node::Bin(BinOp::And, ..), _) => pairs.map(|(a, b)| self.and(a, b)).collect(),
            (Node::Bin(BinOp::Or, ..), _) => pairs.map(|(a, b)| self.or(a, b)).collect(),
            (Node::Bin(BinOp::Add, ..), _) => self.add(a, b, ZERO),
            (Node::Bin(BinOp::Sub, ..), _) => {
                self.add(a, &b.iter().map(|bit| bit ^ ONE).collect::<Vec<_>>(), ONE)
            }
            (Node::Bin(BinOp::Shl, ..), Some(count)) => [&vec![ZERO; count], a].concat(),
            (Node::Bin(BinOp::LShr, ..), Some(count)) => extended(count, ZERO),
            (Node::Bin(BinOp::AShr, ..), Some(count)) => extended(count, sign),
            (Node::Bin(BinOp::RotateLeft, ..), Some(count)) => [&a[len - count..], a].concat(),
            (Node::Bin(BinOp::Mul, ..), _) if a[1..].iter().all(|&bit| bit == ZERO) => {
                b.iter().map(|&bit| self.and(a[0], bit)).collect()
            }
            (Node::Bin(BinOp::Eq, ..), _) => {
                let differences: Vec<Bit> = pairs.map(|(a, b)| self.xor(a, b)).collect();
                vec![self.all_zero(differences)]
            }
            (Node::Bin(BinOp::Slt, ..), _) if right == Some(0) => vec![sign],
            (Node::Bin(BinOp::Ult, ..), _) => match right.filter(|limit| limit.is_power_of_two()) {
                Some(limit) => vec![self.all_zero(a[limit.ilog2() as usize..].iter().copied())],
                None => Vec::new(),
            },
            _ => Vec::new(),
        }
    }

    /// A sum, in which a carry is a new unknown unless two of the three bits that make it are tied.
    fn add(&mut self, a: &[Bit], b: &[Bit], mut carry: Bit) -> Vec<Bit> {
        let mut sum = Vec::with_capacity(a.len());
        for (&a, &b) in a.iter().zip(b) {
            let tied = [(a, b, carry), (a, carry, b), (b, carry, a)];
            let tied = tied.into_iter().find(|&(x, y, _)| x ^ y <= ONE);
            let partial = self.xor(a, b);
            sum.push(self.xor(partial, carry));
            carry = tied.map_or_else(|| self.unknown(), |(x, y, z)| if x == y { x } else { z });
        }
        sum
    }

    /// The bits of `entry(index)`, as far as they are linear in those of the index.
    fn table(&mut self, index: &[Bit], len: usize, entry: impl Fn(u64) -> u64) -> Vec<Bit> {
        let places = |wanted: fn(Bit) -> bool| {
            (0..)
                .zip(index)
                .filter(|&(_, &bit)| wanted(bit))
                .fold(0u64, |all, (at, _)| all | 1 << at)
        };
        let (fixed, free) = (places(|bit| bit == ONE), places(|bit| bit > ONE));
        if free.count_ones() > MAX_INDEX_BITS {
            return Vec::new();
        }
        let first = entry(fixed);
        let column = |bit: u64| entry(fixed | bit) ^ first;
        let (mut subset, mut bent) = (free, 0);
        while subset != 0 {
            let lowest = subset & subset.wrapping_neg();
            bent |= column(subset) ^ column(lowest) ^ column(subset ^ lowest);
            subset = (subset - 1) & free;
        }
        self.visits += (1 << free.count_ones()) / 4;
        let mut bits: Vec<Bit> = (0..len)
            .map(|at| if bent >> at & 1 == 1 { Bit::MAX } else { (first >> at & 1) as Bit })
            .collect();
        for (place, &source) in index.iter().enumerate().filter(|&(_, &bit)| bit > ONE) {
            let mut touched = column(1 << place) & !bent;
            while touched != 0 {
                let at = touched.trailing_zeros() as usize;
                bits[at] = self.xor(bits[at], source);
                touched &= touched - 1;
            }
        }
        bits
    }

    fn unknown(&mut self) -> Bit {
        self.pivots.push(None);
        self.intern(&[self.pivots.len() as u32 - 1])
    }

    fn intern(&mut self, set: &[u32]) -> Bit {
        self.visits += 8 + set.len() / 4;
        if let Some(&bit) = self.set_ids.get(set) {
            return bit;
        }
        let (set, bit): (Rc<[u32]>, _) = (set.into(), (self.sets.len() as Bit) << 1);
        self.sets.push(set.clone());
        self.set_ids.insert(set, bit);
        bit
    }

    fn set(&self, bit: Bit) -> &[u32] {
        &self.sets[bit as usize >> 1]
    }

    fn xor(&mut self, a: Bit, b: Bit) -> Bit {
        if a <= ONE || b <= ONE || a ^ b <= ONE {
            return a ^ b;
        }
        let set = symmetric_difference(self.set(a), self.set(b));
        self.intern(&set) | (a ^ b) & ONE
    }

    fn and(&mut self, a: Bit, b: Bit) -> Bit {
        match (a.min(b), a.max(b)) {
            (ZERO, _) => ZERO,
            (ONE, other) => other,
            _ => self.all_zero([a ^ ONE, b ^ ONE]),
        }
    }

    fn or(&mut self, a: Bit, b: Bit) -> Bit {
        self.and(a ^ ONE, b ^ ONE) ^ ONE
    }

    fn all_zero(&mut self, bits: impl IntoIterator<Item = Bit>) -> Bit {
        let mut bits: Vec<Bit> = bits.into_iter().filter(|&bit| bit != ZERO).collect();
        bits.sort_unstable();
        bits.dedup();
        match bits[..] {
            [] => ONE,
            [only] => only ^ ONE,
            _ if bits[0] == ONE || bits.windows(2).any(|pair| pair[0] ^ pair[1] == ONE) => ZERO,
            _ => self.gate_ids.get(&bits).copied().unwrap_or_else(|| {
                let gate = self.unknown();
                self.gates.push((gate, bits.clone()));
                self.gate_ids.insert(bits, gate);
                gate
            }),
        }
    }

    /// An equal bit that is constant, or whose greatest unknown no equation fixes.
    fn reduced(&mut self, bit: Bit) -> Bit {
        let pivot = |bits: &Self, set: &[u32]| bits.pivots[*set.last()? as usize];
        if pivot(self, self.set(bit)).is_none() {
            return bit;
        }
        let (mut set, mut constant) = (self.set(bit).to_vec(), bit & ONE);
        while let Some(equation) = pivot(self, &set) {
            set = symmetric_difference(&set, self.set(equation));
            constant ^= equation & ONE;
            self.visits += 2 + set.len() / 4;
        }
        if set.is_empty() { constant } else { self.intern(&set) | constant }
    }

    fn require_zero(&mut self, bit: Bit) {
        let bit = self.reduced(bit);
        match self.set(bit).last() {
            Some(&greatest) => (self.pivots[greatest as usize], self.learned) = (Some(bit), true),
            None => self.conflict |= bit == ONE,
        }
    }

    /// Turns the gates that the equations have made linear into equations.
    fn propagate_gates(&mut self, limit: usize) {
        for (gate, mut bits) in std::mem::take(&mut self.gates) {
            if self.visits > limit {
                return;
            }
            self.visits += bits.len();
            bits.iter_mut().for_each(|bit| *bit = self.reduced(*bit));
            bits.retain(|&bit| bit != ZERO);
            match bits[..] {
                _ if bits.contains(&ONE) => self.require_zero(gate),
                [] => self.require_zero(gate ^ ONE),
                [only] => {
                    let same = self.xor(gate, only);
                    self.require_zero(same ^ ONE);
                }
                _ if self.reduced(gate) == ONE => {
                    bits.into_iter().for_each(|bit| self.require_zero(bit))
                }
                _ => self.gates.push((gate, bits)),
            }
        }
    }

    /// Inputs that meet the equations. The first round stays close to the hints.
    fn guess(&self, problem: &Problem, inputs: &[Vec<Bit>], round: u64) -> Vec<u64> {
        let mut random = fastrand::Rng::with_seed(round);
        let mut values: Vec<bool> = self.pivots.iter().map(|_| random.bool()).collect();
        for (input, bits) in problem.inputs.iter().zip(inputs).filter(|_| round == 0) {
            for (at, &bit) in bits.iter().enumerate().filter(|&(_, &bit)| bit > ONE) {
                values[self.set(bit)[0] as usize] = input.hint >> at & 1 == 1;
            }
        }
        let value = |values: &[bool], bit: Bit| {
            self.set(bit).iter().fold(bit & ONE == ONE, |sum, &each| sum ^ values[each as usize])
        };
        for (unknown, pivot) in self.pivots.iter().enumerate() {
            values[unknown] ^= pivot.is_some_and(|equation| value(&values, equation));
        }
        let number = |bits: &Vec<Bit>| {
            bits.iter().rev().fold(0, |number, &bit| number << 1 | u64::from(value(&values, bit)))
        };
        inputs.iter().map(number).collect()
    }
}

fn symmetric_difference(a: &[u32], b: &[u32]) -> Vec<u32> {
    let mut merged = Vec::with_capacity(a.len() + b.len());
    let (mut i, mut j) = (0, 0);
    while let (Some(&x), Some(&y)) = (a.get(i), b.get(j)) {
        if x != y {
            merged.push(x.min(y));
        }
        i += usize::from(x <= y);
        j += usize::from(y <= x);
    }
    merged.extend_from_slice(&a[i..]);
    merged.extend_from_slice(&b[j..]);
    merged
}
