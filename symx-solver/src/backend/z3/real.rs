//! Finite floats as real numbers, for Z3's nonlinear arithmetic.
//!
//! Each rounded result is an unknown. It is close to the exact one, and as rounding is monotonic it is
//! on the same side of every float that the problem has. That shows `x * y <= x` for `y <= 1`, which
//! as a circuit takes minutes. Every solution of the problem satisfies this, but not the converse.

use crate::expr::{BinOp, Facts, Node, UnOp, Width, finite_range};
use crate::problem::{Kind, Problem};
use crate::tuning::MAX_ROUNDINGS;
use z3::ast::{Bool, Real};

/// The assertions, given `facts` about each step. `None` if nothing is rounded, or too much is.
pub fn translate(problem: &Problem, facts: &[Facts]) -> Option<Vec<Bool>> {
    let count = problem.steps.len();
    let (numbers, truths) = (vec![None; count], vec![None; count]);
    let (assertions, rounded) = Default::default();
    let mut out = Translator { problem, facts, numbers, truths, assertions, rounded };
    for step in (0..count).filter(|&step| problem.steps[step].width == Width::BOOL) {
        out.truths[step] = Some(out.truth(step));
    }
    for &step in &problem.demands {
        // A comparison with a constant has become a range of bits.
        if out.is_rounded(step) {
            out.number(step, 0);
        }
    }
    if !(1..=MAX_ROUNDINGS).contains(&out.rounded.len()) {
        return None;
    }
    Some([out.order(), out.assertions].concat())
}

struct Translator<'a> {
    problem: &'a Problem,
    facts: &'a [Facts],
    numbers: Vec<Option<Real>>,
    truths: Vec<Option<Bool>>,
    assertions: Vec<Bool>,
    /// Each rounded step, with its exact value.
    rounded: Vec<(usize, Real)>,
}

/// Every finite float has at most this many decimal places.
const PLACES: usize = 1074;

fn exactly(value: f64) -> Real {
    let text = format!("{value:.PLACES$}");
    let (whole, fraction) = text.trim_end_matches('0').split_once('.').expect("it has places");
    let denominator = format!("1{}", "0".repeat(fraction.len()));
    Real::from_rational_str(&format!("{whole}{fraction}"), &denominator).expect("it is a fraction")
}

fn size(number: &Real) -> Real {
    number.ge(exactly(0.0)).ite(number, &-number)
}

impl Translator<'_> {
    fn is_rounded(&self, step: usize) -> bool {
        use BinOp::*;
        let node = self.problem.steps[step].node;
        matches!(node, Node::Bin(FAdd | FSub | FMul | FDiv, ..) | Node::Un(UnOp::FConvert(_), _))
    }

    fn truth(&mut self, index: usize) -> Bool {
        let defined = self.defined_truth(index);
        let truth = defined.unwrap_or_else(|| Bool::new_const(format!("b{index}")));
        let Some(value) = self.facts[index].as_const() else { return truth };
        self.assertions.push(if value == 1 { truth } else { truth.not() });
        Bool::from_bool(value == 1)
    }

    fn defined_truth(&mut self, index: usize) -> Option<Bool> {
        use BinOp::*;
        let step = &self.problem.steps[index];
        let Kind::Operation([a, b, c]) = step.kind else { return None };
        let truth = |step: usize| self.truths[step].clone();
        Some(match step.node {
            Node::Un(UnOp::Not, _) => truth(a)?.not(),
            Node::Bin(And, ..) => truth(a)? & truth(b)?,
            Node::Bin(Or, ..) => truth(a)? | truth(b)?,
            Node::Bin(Xor, ..) => truth(a)? ^ truth(b)?,
            Node::Ite(..) => truth(a)?.ite(&truth(b)?, &truth(c)?),
            Node::Bin(FLt, ..) => self.number(a, 0)?.lt(self.number(b, 0)?),
            Node::Bin(FLe, ..) => self.number(a, 0)?.le(self.number(b, 0)?),
            Node::Bin(FEq, ..) => self.number(a, 0)?.eq(self.number(b, 0)?),
            _ => return None,
        })
    }

    /// The step read as a float, if that is finite in every solution.
    fn number(&mut self, index: usize, depth: usize) -> Option<Real> {
        if self.numbers[index].is_none() {
            let width = Some(self.problem.steps[index].width);
            let width = width.filter(|&width| width == Width::W32 || width == Width::W64)?;
            let range = finite_range(self.facts[index], width);
            // What only passes a finite float on is finite, whatever its facts say.
            let is_followed =
                depth < 4 * MAX_ROUNDINGS && (range.is_some() || !self.is_rounded(index));
            let number =
                match (is_followed.then(|| self.defined(index, depth + 1)).flatten(), range) {
                    (Some(number), _) => number,
                    (None, range) if range?[0] == range?[1] => exactly(range?[0]),
                    (None, _) => Real::new_const(format!("r{index}")),
                };
            if let Some([low, high]) = range {
                self.assertions.extend([number.ge(exactly(low)), number.le(exactly(high))]);
            }
            self.numbers[index] = Some(number);
        }
        self.numbers[index].clone()
    }

    fn defined(&mut self, index: usize, depth: usize) -> Option<Real> {
        use BinOp::*;
        let step = &self.problem.steps[index];
        let Kind::Operation([a, b, c]) = step.kind else { return None };
        let (all, known) = (step.width.mask(), [a, b].map(|it| self.facts[it].as_const()));
        let exact = match (step.node, known) {
            (Node::Ite(..), [Some(taken), _]) => {
                return self.number(if taken == 1 { b } else { c }, depth);
            }
            (Node::Ite(..), _) => {
                let arms = [self.number(b, depth)?, self.number(c, depth)?];
                return Some(self.truths[a].as_ref()?.ite(&arms[0], &arms[1]));
            }
            // Compilers choose between floats with masks, and change their signs with them.
            (Node::Bin(op @ (And | Or | Xor), ..), [None, Some(mask)] | [Some(mask), None]) => {
                let number = self.number(if known[0].is_none() { a } else { b }, depth)?;
                return match op {
                    And if mask == all => Some(number),
                    And if mask == all >> 1 => Some(size(&number)),
                    Or | Xor if mask == 0 => Some(number),
                    Xor if mask == all ^ all >> 1 => Some(-number),
                    _ => None,
                };
            }
            (Node::ZeroExtend(_), _) => {
                let part = &self.problem.steps[a];
                let (Node::Extract { low: 0, .. }, &Kind::Operation([whole, ..])) =
                    (part.node, &part.kind)
                else {
                    return None;
                };
                let is_size =
                    part.width.mask() == all >> 1 && self.problem.steps[whole].width == step.width;
                return is_size.then(|| self.number(whole, depth))?.map(|number| size(&number));
            }
            (Node::Un(UnOp::FConvert(Width::W64), _), _) => return self.number(a, depth),
            (Node::Un(UnOp::FConvert(_), _), _) => self.number(a, depth)?,
            (Node::Bin(FAdd, ..), _) => self.number(a, depth)? + self.number(b, depth)?,
            (Node::Bin(FSub, ..), _) => self.number(a, depth)? - self.number(b, depth)?,
            (Node::Bin(FMul, ..), _) => self.number(a, depth)? * self.number(b, depth)?,
            // The result is finite, so the divisor is not zero.
            (Node::Bin(FDiv, ..), _) => {
                let [dividend, divisor] = [self.number(a, depth)?, self.number(b, depth)?];
                let quotient = Real::new_const(format!("q{index}"));
                self.assertions.push((&quotient * divisor).eq(dividend));
                quotient
            }
            _ => return None,
        };
        // The second is at least half of the gap between subnormal numbers.
        let [relative, least] = match step.width {
            Width::W32 => [f64::from(f32::EPSILON) / 2.0, 2f64.powi(-120)],
            _ => [f64::EPSILON / 2.0, 2f64.powi(-200)],
        };
        let result = Real::new_const(format!("r{index}"));
        let error = exactly(relative) * size(&exact) + exactly(least);
        self.assertions.extend([(&result - &exact).le(&error), (&exact - &result).le(&error)]);
        self.rounded.push((index, exact));
        Some(result)
    }

    /// Rounding never passes zero, a float of its own width or a narrower one, or the double of that.
    fn order(&self) -> Vec<Bool> {
        let mut all = Vec::new();
        let width = |step: usize| self.problem.steps[step].width;
        let is_source = |step: usize| {
            self.is_rounded(step) || !matches!(self.problem.steps[step].kind, Kind::Operation(_))
        };
        for (step, exact) in &self.rounded {
            let Some(result) = &self.numbers[*step] else { continue };
            let others = (0..*step).filter(|&it| width(it) <= width(*step) && is_source(it));
            let others = others.filter_map(|other| self.numbers[other].as_ref());
            let marks = others.flat_map(|other| [other.clone(), -other, other + other]);
            for mark in marks.chain([exactly(0.0)]) {
                all.push(exact.le(&mark).implies(result.le(&mark)));
                all.push(exact.ge(&mark).implies(result.ge(&mark)));
            }
            for (other, theirs) in self.rounded.iter().filter(|it| width(it.0) == width(*step)) {
                let order =
                    self.numbers[*other].iter().map(|it| exact.le(theirs).implies(result.le(it)));
                all.extend(order);
            }
        }
        all
    }
}
