//! A problem as a decision diagram for each bit of each step.
//!
//! With the inputs' bits interleaved, sums, comparisons, counts of bits and most bit tricks have small
//! diagrams at any width. With one input after another, so do state machines.

use super::bdd::{Diagrams, FALSE, Function, TRUE};
use super::propagate::State;
use crate::expr::{BinOp, Node, Terms, UnOp, Width, infinity};
use crate::path::sets::Ranges;
use crate::problem::{Domain, Kind, Problem, Step, Verdict};
use crate::tuning::MAX_DIAGRAM_LEVELS;

/// The bits of a number, the lowest first.
type Word = Vec<Function>;

/// How the bits of the inputs are arranged, from the top of a diagram down.
#[derive(Clone, Copy)]
enum Order {
    Interleaved,
    Forward,
    Backward,
}

pub fn solve(terms: &Terms, problem: &Problem, state: &State, work: usize) -> Option<Verdict> {
    let bytes = problem.inputs.iter().filter(|input| matches!(input.domain, Domain::Byte(..)));
    let has_numbers =
        |step: &Step| matches!((step.node, &step.kind), (Node::Var(_), Kind::Table(..)));
    let orders: &[Order] = match bytes.count() {
        _ if problem.traits.floats => &[],
        0 | 1 => &[Order::Interleaved],
        _ if problem.steps.iter().any(has_numbers) => &[Order::Interleaved, Order::Forward],
        _ => &[Order::Backward],
    };
    orders.iter().find_map(|&order| {
        let mut circuit = Circuit { diagrams: Diagrams::new(work / orders.len()) };
        circuit.solve(terms, problem, state, &levels(problem, order)?)
    })
}

/// The input and the bit of each level. High bits come first, which lets carries share their diagrams.
fn levels(problem: &Problem, order: Order) -> Option<Vec<(usize, u32)>> {
    let bits: usize = problem.inputs.iter().map(|input| input.width.bits() as usize).sum();
    if bits > MAX_DIAGRAM_LEVELS {
        return None;
    }
    // What steers a shift must be decided before what is shifted.
    let mut steers = vec![false; problem.steps.len()];
    let mut leads = vec![false; problem.inputs.len()];
    for (index, step) in problem.steps.iter().enumerate().rev() {
        match step.kind {
            Kind::Operation(operands) if steers[index] => {
                operands.iter().for_each(|&each| steers[each] = true)
            }
            Kind::Operation([_, count, _]) => steers[count] |= step.is_shift(),
            Kind::Word(input) | Kind::Table(input, _) => leads[input] |= steers[index],
            Kind::Constant(_) => {}
        }
    }
    let each = problem.inputs.iter().enumerate();
    let mut levels: Vec<(usize, u32)> = each
        .flat_map(|(index, input)| (0..input.width.bits()).map(move |bit| (index, bit)))
        .collect();
    levels.sort_by_key(|&(input, bit)| {
        let rank = match order {
            Order::Interleaved => 0,
            Order::Forward => input,
            Order::Backward => !input,
        };
        (!leads[input], rank, !bit, input)
    });
    Some(levels)
}

fn constant(value: u64, len: usize) -> Word {
    (0..len).map(|at| (value.unbounded_shr(at as u32) & 1) as Function).collect()
}

/// `len` bits from `from` upward, with `fill` past the end.
fn slice(word: &[Function], from: usize, len: usize, fill: Function) -> Word {
    (from..from + len).map(|at| word.get(at).copied().unwrap_or(fill)).collect()
}

struct Circuit {
    diagrams: Diagrams,
}

impl Circuit {
    fn solve(
        &mut self,
        terms: &Terms,
        problem: &Problem,
        state: &State,
        levels: &[(usize, u32)],
    ) -> Option<Verdict> {
        let mut inputs: Vec<Word> =
            problem.inputs.iter().map(|input| constant(0, input.width.bits() as usize)).collect();
        let known: Vec<(u64, u64)> =
            (0..inputs.len()).map(|input| state.known_bits(problem, input)).collect();
        for (level, &(input, bit)) in (0..).zip(levels) {
            let (zeros, ones) = known[input];
            inputs[input][bit as usize] = match (zeros | ones) >> bit & 1 {
                1 => (ones >> bit & 1) as Function,
                _ => self.diagrams.variable(level),
            };
        }
        let mut demands = Vec::new();
        for (index, input) in problem.inputs.iter().enumerate() {
            if let Domain::Byte(..) = input.domain {
                demands.push(self.member(&inputs[index], &state.sets[index].into())?);
            }
        }
        let mut words: Vec<Word> = Vec::with_capacity(problem.steps.len());
        for step in &problem.steps {
            let word = self.step(terms, step, &inputs, &words)?;
            if let Some(allowed) = &step.allowed {
                demands.push(self.member(&word, allowed)?);
            }
            words.push(word);
        }
        // The latest demand is usually the query, which may well be false by itself.
        let all =
            demands.into_iter().rev().try_fold(TRUE, |all, each| self.diagrams.and(all, each))?;
        if all == FALSE {
            return Some(Verdict::Unsat);
        }
        let hinted = |&(input, bit): &(usize, u32)| {
            (problem.inputs[input].hint & !known[input].0 | known[input].1) >> bit & 1 == 1
        };
        let mut bits: Vec<bool> = levels.iter().map(hinted).collect();
        self.diagrams.satisfy(all, &mut bits);
        let mut values = vec![0; inputs.len()];
        for (&(input, bit), value) in levels.iter().zip(bits) {
            values[input] |= u64::from(value) << bit;
        }
        problem.accepts(terms, &values, &mut Vec::new()).then_some(Verdict::Sat(values))
    }

    fn step(
        &mut self,
        terms: &Terms,
        step: &Step,
        inputs: &[Word],
        words: &[Word],
    ) -> Option<Word> {
        let len = step.width.bits() as usize;
        let [a, b, c] = match step.kind {
            Kind::Constant(value) => return Some(constant(value, len)),
            Kind::Word(input) => return Some(inputs[input].clone()),
            Kind::Table(input, _) if matches!(step.node, Node::Var(_)) => {
                return Some(inputs[input].clone());
            }
            Kind::Table(input, ref table) => {
                let table: Vec<u64> = (0..=255).map(|at| table.at(at)).collect();
                return self.select(&table, &inputs[input], len);
            }
            Kind::Operation(operands) => operands.map(|operand| &words[operand][..]),
        };
        let sign = a[a.len() - 1];
        Some(match step.node {
            Node::Un(UnOp::Not, _) => self.not(a)?,
            Node::Un(UnOp::Neg, _) => self.negate_if(TRUE, a)?,
            Node::Un(UnOp::SwapBytes, _) => a.rchunks(8).flatten().copied().collect(),
            Node::Un(UnOp::Popcount, _) => {
                let zero = constant(0, len);
                a.iter().try_fold(zero.clone(), |count, &bit| self.add(&count, &zero, bit))?
            }
            Node::Un(op @ (UnOp::LeadingZeros | UnOp::TrailingZeros), _) => {
                (0..len).rev().try_fold(constant(len as u64, len), |rest, count| {
                    let at = if op == UnOp::LeadingZeros { len - 1 - count } else { count };
                    self.choose(a[at], &constant(count as u64, len), &rest)
                })?
            }
            Node::Bin(op, ..) => self.binary(op, a, b)?,
            Node::Extract { low, .. } => slice(a, low as usize, len, FALSE),
            Node::ZeroExtend(_) => slice(a, 0, len, FALSE),
            Node::SignExtend(_) => slice(a, 0, len, sign),
            Node::Concat(..) => [b, a].concat(),
            Node::Ite(..) => self.choose(sign, b, c)?,
            Node::Lookup { table, .. } => self.select(terms.table(table), a, len)?,
            _ => return None,
        })
    }

    fn binary(&mut self, op: BinOp, a: &[Function], b: &[Function]) -> Option<Word> {
        use BinOp::*;
        let (len, signs) = (a.len(), [a[a.len() - 1], b[b.len() - 1]]);
        let mut each = |gate: fn(&mut Diagrams, Function, Function) -> Option<Function>| {
            a.iter().zip(b).map(|(&a, &b)| gate(&mut self.diagrams, a, b)).collect::<Option<Word>>()
        };
        Some(match op {
            And => each(Diagrams::and)?,
            Or => each(Diagrams::or)?,
            Xor => each(Diagrams::xor)?,
            Eq => {
                let differences = each(Diagrams::xor)?;
                vec![
                    differences
                        .into_iter()
                        .try_fold(TRUE, |all, bit| self.diagrams.ite(bit, FALSE, all))?,
                ]
            }
            Add => self.add(a, b, FALSE)?,
            Sub => self.subtract(a, b)?,
            Ult => vec![self.below(a, b)?],
            Slt => {
                let swapped = [(a, signs[1]), (b, signs[0])]
                    .map(|(word, top)| [&word[..len - 1], &[top]].concat());
                vec![self.below(&swapped[0], &swapped[1])?]
            }
            Mul => self.multiply(a, b)?,
            MulHighU | MulHighS => {
                let [x, y] = if op == MulHighS { signs } else { [FALSE; 2] };
                self.multiply(&slice(a, 0, 2 * len, x), &slice(b, 0, 2 * len, y))?.split_off(len)
            }
            UDiv => self.divide(a, b)?.0,
            URem => self.divide(a, b)?.1,
            SDiv | SRem => {
                let (x, y) = (self.negate_if(signs[0], a)?, self.negate_if(signs[1], b)?);
                let (quotient, remainder) = self.divide(&x, &y)?;
                let differ = self.diagrams.xor(signs[0], signs[1])?;
                if op == SDiv {
                    self.negate_if(differ, &quotient)?
                } else {
                    self.negate_if(signs[0], &remainder)?
                }
            }
            Shl | LShr | AShr | RotateLeft => {
                (0..).zip(b).try_fold(a.to_vec(), |word, (at, &bit)| {
                    let (by, turn) = (
                        (1u64 << at).min(len as u64) as usize,
                        ((1u64 << at) % len as u64) as usize,
                    );
                    let moved = match op {
                        Shl => [&constant(0, by), &word[..len - by]].concat(),
                        RotateLeft => [&word[len - turn..], &word[..len - turn]].concat(),
                        _ => slice(&word, by, len, if op == AShr { signs[0] } else { FALSE }),
                    };
                    self.choose(bit, &moved, &word)
                })?
            }
            FEq | FLt | FLe | FUnordered => vec![self.compare_floats(op, a, b)?],
            _ => return None,
        })
    }

    fn compare_floats(&mut self, op: BinOp, a: &[Function], b: &[Function]) -> Option<Function> {
        let top = a.len() - 1;
        let most = constant(infinity(Width::new(a.len() as u32)), top);
        let nans = [self.below(&most, &a[..top])?, self.below(&most, &b[..top])?];
        let unordered = self.diagrams.or(nans[0], nans[1])?;
        let mut rank =
            |word: &[Function]| self.negate_if(word[top], &[&word[..top], &[FALSE]].concat());
        let (x, y) = (rank(a)?, rank(b)?);
        let holds = match op {
            BinOp::FEq => self.binary(BinOp::Eq, &x, &y)?[0],
            BinOp::FLt => self.binary(BinOp::Slt, &x, &y)?[0],
            BinOp::FLe => {
                let is_above = self.binary(BinOp::Slt, &y, &x)?[0];
                self.diagrams.not(is_above)?
            }
            _ => return Some(unordered),
        };
        self.diagrams.ite(unordered, FALSE, holds)
    }

    fn not(&mut self, a: &[Function]) -> Option<Word> {
        a.iter().map(|&bit| self.diagrams.not(bit)).collect()
    }

    fn choose(&mut self, c: Function, a: &[Function], b: &[Function]) -> Option<Word> {
        a.iter().zip(b).map(|(&a, &b)| self.diagrams.ite(c, a, b)).collect()
    }

    fn add(&mut self, a: &[Function], b: &[Function], mut carry: Function) -> Option<Word> {
        let mut sum = Vec::with_capacity(a.len());
        for (&x, &y) in a.iter().zip(b) {
            let differ = self.diagrams.xor(x, y)?;
            sum.push(self.diagrams.xor(differ, carry)?);
            carry = self.diagrams.ite(differ, carry, x)?;
        }
        Some(sum)
    }

    fn subtract(&mut self, a: &[Function], b: &[Function]) -> Option<Word> {
        let flipped = self.not(b)?;
        self.add(a, &flipped, TRUE)
    }

    fn negate_if(&mut self, negate: Function, a: &[Function]) -> Option<Word> {
        let flipped: Word =
            a.iter().map(|&bit| self.diagrams.xor(negate, bit)).collect::<Option<_>>()?;
        self.add(&flipped, &constant(0, a.len()), negate)
    }

    fn below(&mut self, a: &[Function], b: &[Function]) -> Option<Function> {
        a.iter().zip(b).try_fold(FALSE, |lower, (&x, &y)| {
            let differ = self.diagrams.xor(x, y)?;
            self.diagrams.ite(differ, y, lower)
        })
    }

    fn multiply(&mut self, a: &[Function], b: &[Function]) -> Option<Word> {
        let mut total = constant(0, a.len());
        for (at, &bit) in b.iter().enumerate().filter(|&(_, &bit)| bit != FALSE) {
            let added = self.choose(bit, a, &constant(0, a.len() - at))?;
            let high = self.add(&total[at..], &added, FALSE)?;
            total[at..].copy_from_slice(&high);
        }
        Some(total)
    }

    /// Long division, which gives a zero divisor its defined results too.
    fn divide(&mut self, a: &[Function], b: &[Function]) -> Option<(Word, Word)> {
        let used = b.iter().rposition(|&bit| bit != FALSE).filter(|_| b.contains(&TRUE));
        let len = used.map_or(b.len(), |top| top + 1) + 1;
        let (divisor, mut rest) = (slice(b, 0, len, FALSE), constant(0, len));
        let mut quotient = constant(0, a.len());
        for at in (0..a.len()).rev() {
            rest = [&[a[at]], &rest[..len - 1]].concat();
            let (short, reduced) = (self.below(&rest, &divisor)?, self.subtract(&rest, &divisor)?);
            (quotient[at], rest) =
                (self.diagrams.not(short)?, self.choose(short, &rest, &reduced)?);
        }
        Some((quotient, slice(&rest, 0, a.len(), FALSE)))
    }

    fn member(&mut self, word: &[Function], values: &Ranges) -> Option<Function> {
        values.runs().iter().try_fold(FALSE, |any, &(low, high)| {
            let inside = if low == high {
                self.binary(BinOp::Eq, word, &constant(low, word.len()))?[0]
            } else {
                let under = self.below(word, &constant(low, word.len()))?;
                let over = self.below(&constant(high, word.len()), word)?;
                let outside = self.diagrams.or(under, over)?;
                self.diagrams.not(outside)?
            };
            self.diagrams.or(any, inside)
        })
    }

    /// `table[index]`, or the last entry if the index is past the end.
    fn select(&mut self, table: &[u64], index: &[Function], len: usize) -> Option<Word> {
        let Some((&top, lower)) = index.split_last() else { return Some(constant(table[0], len)) };
        let half = (1u64 << lower.len()).min(table.len() as u64) as usize;
        if table.iter().all(|&entry| entry == table[0]) {
            return Some(constant(table[0], len));
        }
        let (low, high) = (&table[..half], &table[half.min(table.len() - 1)..]);
        match top {
            FALSE => self.select(low, lower, len),
            TRUE => self.select(high, lower, len),
            _ => {
                let (high, low) = (self.select(high, lower, len)?, self.select(low, lower, len)?);
                self.choose(top, &high, &low)
            }
        }
    }
}
