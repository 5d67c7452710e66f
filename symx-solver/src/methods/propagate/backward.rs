//! What the facts of a result imply about its operands.

use super::{Conflict, Narrowing, State};
use crate::expr::{BinOp, Facts, Node, Terms, UnOp};
use crate::methods::inverse::reciprocal;
use crate::problem::Problem;
use crate::tuning::MAX_TABLE_SCAN;

pub fn narrow_operands(
    terms: &Terms,
    problem: &Problem,
    state: &mut State,
    index: usize,
    operands: [usize; 3],
) -> Narrowing {
    let step = &problem.steps[index];
    let [a, b, c] = operands;
    let (result, x, y) = (state.facts[index], state.facts[a], state.facts[b]);
    let w = problem.steps[a].width;
    let mut rules = Rules { problem, state };
    match step.node {
        Node::Un(op @ (UnOp::Not | UnOp::Neg | UnOp::SwapBytes), _) => {
            rules.narrow(a, Facts::un(op, w, result))
        }
        Node::Bin(op @ (BinOp::Eq | BinOp::Ult | BinOp::Slt), ..) => match result.as_const() {
            Some(holds) => rules.comparison(op, holds == 1, a, b),
            None => Ok(()),
        },
        Node::Bin(op, ..) => rules.arithmetic(op, result, a, b),
        Node::Extract { low, .. } => {
            rules.bits(a, result.zeros << low, result.ones << low)?;
            let above = u64::MAX.unbounded_shl(low + step.width.bits());
            if x.min & above != x.max & above {
                return Ok(());
            }
            let top = x.min & above;
            rules.between(a, top | result.min << low, top | result.max << low | low_bits(low))
        }
        Node::Concat(..) => {
            let low = problem.steps[b].width;
            let (shift, mask) = (low.bits(), low.mask());
            rules.bits(a, result.zeros >> shift, result.ones >> shift)?;
            rules.bits(b, result.zeros & mask, result.ones & mask)?;
            rules.between(a, result.min >> shift, result.max >> shift)?;
            if result.min >> shift != result.max >> shift {
                return Ok(());
            }
            rules.between(b, result.min & mask, result.max & mask)
        }
        Node::ZeroExtend(_) => {
            rules.bits(a, result.zeros & w.mask(), result.ones & w.mask())?;
            rules.between(a, result.min, result.max)
        }
        Node::SignExtend(_) => {
            rules.bits(a, result.zeros & w.mask(), result.ones & w.mask())?;
            rules.narrow(
                a,
                Facts { signed_min: result.signed_min, signed_max: result.signed_max, ..x },
            )
        }
        Node::Ite(..) => {
            let fits = |side: Facts| {
                side.meet(step.width, result).is_some()
                    && side.as_const().is_none_or(|value| step.allows(value))
            };
            match (x.max == 1 && fits(y), x.min == 0 && fits(rules.state.facts[c])) {
                (true, true) => Ok(()),
                (false, false) => Err(Conflict),
                (taken, _) => {
                    rules.narrow(a, Facts::constant(w, taken.into()))?;
                    rules.narrow(if taken { b } else { c }, result)
                }
            }
        }
        Node::Lookup { table, .. } if x.max - x.min <= MAX_TABLE_SCAN => {
            let table = terms.table(table);
            let mut fitting = (x.min..=x.max).filter(|&at| {
                let value = table[(at as usize).min(table.len() - 1)];
                result.contains(step.width, value) && step.allows(value)
            });
            let first = fitting.next().ok_or(Conflict)?;
            rules.between(a, first, fitting.next_back().unwrap_or(first))
        }
        _ => Ok(()),
    }
}

fn low_bits(count: u32) -> u64 {
    !u64::MAX.unbounded_shl(count)
}

struct Rules<'a> {
    problem: &'a Problem,
    state: &'a mut State,
}

impl Rules<'_> {
    fn narrow(&mut self, step: usize, facts: Facts) -> Narrowing {
        self.state.narrow(self.problem, step, facts)
    }

    fn bits(&mut self, step: usize, zeros: u64, ones: u64) -> Narrowing {
        let mask = self.problem.steps[step].width.mask();
        self.narrow(
            step,
            Facts { zeros: zeros & mask, ones: ones & mask, ..self.state.facts[step] },
        )
    }

    fn between(&mut self, step: usize, min: u64, max: u64) -> Narrowing {
        self.narrow(step, Facts { min, max, ..self.state.facts[step] })
    }

    /// Requires a step to be at most `span` above `start`, counting round past the largest value.
    fn cyclic(&mut self, step: usize, start: u64, span: Option<u64>) -> Narrowing {
        let (mask, now) = (self.problem.steps[step].width.mask(), self.state.facts[step]);
        let Some(span) = span.filter(|&span| span < mask) else { return Ok(()) };
        let (start, end) = (start & mask, start.wrapping_add(span) & mask);
        if start <= end {
            return self.between(step, start, end);
        }
        let min = if now.min > end { start } else { 0 };
        self.between(step, min, if now.max < start { end } else { mask })
    }

    fn comparison(&mut self, op: BinOp, holds: bool, a: usize, b: usize) -> Narrowing {
        // Equality aside, this reads as `low + gap <= high`.
        let (low, high, gap) = if holds { (a, b, 1) } else { (b, a, 0) };
        let (x, y) = (self.state.facts[low], self.state.facts[high]);
        match op {
            BinOp::Eq if holds => self.narrow(low, y).and_then(|()| self.narrow(high, x)),
            BinOp::Eq => self.differs(low, y).and_then(|()| self.differs(high, x)),
            BinOp::Ult => {
                self.between(low, 0, y.max.checked_sub(gap).ok_or(Conflict)?)?;
                self.between(high, x.min.checked_add(gap).ok_or(Conflict)?, u64::MAX)
            }
            _ => {
                let signed_max = y.signed_max.checked_sub(gap as i64).ok_or(Conflict)?;
                let signed_min = x.signed_min.checked_add(gap as i64).ok_or(Conflict)?;
                self.narrow(low, Facts { signed_max, ..x })?;
                self.narrow(high, Facts { signed_min, ..y })
            }
        }
    }

    fn differs(&mut self, step: usize, other: Facts) -> Narrowing {
        let Some(value) = other.as_const() else { return Ok(()) };
        let span = self.problem.steps[step].width.mask() - 1;
        self.cyclic(step, value.wrapping_add(1), Some(span))
    }

    fn arithmetic(&mut self, op: BinOp, result: Facts, a: usize, b: usize) -> Narrowing {
        let w = self.problem.steps[a].width;
        let (x, y) = (self.state.facts[a], self.state.facts[b]);
        let sides = [(a, y), (b, x)];
        let count = y.as_const().filter(|&count| count < w.bits().into()).map(|count| count as u32);
        match (op, count) {
            (BinOp::Add, _) => {
                sides.into_iter().try_for_each(|(step, other)| self.difference(step, result, other))
            }
            (BinOp::Sub, _) => {
                self.difference(a, result, Facts::un(UnOp::Neg, w, y))?;
                self.difference(b, x, result)
            }
            (BinOp::Xor, _) => sides
                .into_iter()
                .try_for_each(|(step, other)| self.narrow(step, Facts::bin(op, w, result, other))),
            (BinOp::And, _) => sides.into_iter().try_for_each(|(step, other)| {
                self.bits(step, result.zeros & other.ones, result.ones)?;
                self.between(step, result.min, u64::MAX)
            }),
            (BinOp::Or, _) => sides.into_iter().try_for_each(|(step, other)| {
                self.bits(step, result.zeros, result.ones & other.zeros)?;
                self.between(step, result.min.saturating_sub(other.max), result.max)
            }),
            (BinOp::Mul, _) => {
                sides.into_iter().try_for_each(|(step, other)| self.factor(step, result, other))
            }
            (BinOp::Shl, Some(count)) => {
                self.bits(a, result.zeros >> count, result.ones >> count)?;
                self.factor(a, result, Facts::constant(w, 1 << count))
            }
            (BinOp::LShr, Some(count)) => {
                self.bits(a, result.zeros << count, result.ones << count)?;
                self.dividend(a, result, Facts::constant(w, 1 << count))
            }
            (BinOp::AShr, Some(count)) => self.bits(a, result.zeros << count, result.ones << count),
            (BinOp::RotateLeft, Some(count)) => {
                let back = |bits| op.eval(w, bits, (w.bits() - count).into());
                self.bits(a, back(result.zeros), back(result.ones))
            }
            (BinOp::UDiv, _) if y.min > 0 => self.dividend(a, result, y),
            (BinOp::URem, _) => self.between(a, result.min, u64::MAX),
            _ => Ok(()),
        }
    }

    /// Requires a step to be `x - y`.
    fn difference(&mut self, step: usize, x: Facts, y: Facts) -> Narrowing {
        assert!(!x.is_empty() && !y.is_empty(), "no value fits {x:?} or {y:?}");
        self.cyclic(step, x.min.wrapping_sub(y.max), (x.max - x.min).checked_add(y.max - y.min))?;
        self.narrow(step, Facts::bin(BinOp::Sub, self.problem.steps[step].width, x, y))
    }

    /// Requires that a step times `other` is `product`.
    fn factor(&mut self, step: usize, product: Facts, other: Facts) -> Narrowing {
        let mask = self.problem.steps[step].width.mask();
        if other.max > 0
            && self.state.facts[step].max.checked_mul(other.max).is_some_and(|max| max <= mask)
        {
            let max = product.max.checked_div(other.min).unwrap_or(mask);
            self.between(step, product.min.div_ceil(other.max), max)?;
        }
        let Some(other @ 1..) = other.as_const() else { return Ok(()) };
        let twos = other.trailing_zeros();
        let known = low_bits((product.zeros | product.ones).trailing_ones().saturating_sub(twos));
        let value = (product.ones >> twos).wrapping_mul(reciprocal(other >> twos));
        self.bits(step, !value & known, value & known)
    }

    /// Requires that a step over `divisor`, which is not zero, is `quotient`.
    fn dividend(&mut self, step: usize, quotient: Facts, divisor: Facts) -> Narrowing {
        let min = quotient.min.checked_mul(divisor.min).ok_or(Conflict)?;
        self.between(
            step,
            min,
            quotient.max.saturating_mul(divisor.max).saturating_add(divisor.max - 1),
        )
    }
}
