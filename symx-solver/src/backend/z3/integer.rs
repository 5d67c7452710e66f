//! A system of linear integer arithmetic as Z3 formulas.

use crate::problem::linear::sum::{Atom, Interval, Sum};
use crate::problem::linear::system::{Definition, Literal, System, envelope};
use z3::ast::{Bool, Int};

/// The assertions, and the first `inputs` atoms.
pub fn translate(system: &System, inputs: usize) -> (Vec<Bool>, Vec<Int>) {
    let mut out = Translator::default();
    for (atom, (definition, &range)) in system.atoms.iter().zip(&system.ranges).enumerate() {
        let unknown = || Int::new_const(format!("n{atom}"));
        let zero = Int::from_i64(0);
        let truth = match definition {
            Definition::IsNatural(sum) => Some(out.sum(sum).ge(&zero)),
            Definition::IsZero(sum) => Some(out.sum(sum).eq(&zero)),
            &Definition::Both(a, b) => Some(Bool::and(&[out.literal(a), out.literal(b)])),
            _ => None,
        };
        let number = match (&truth, definition) {
            (Some(truth), _) => truth.ite(&Int::from_i64(1), &zero),
            (_, Definition::Choice(when, sum)) => out.literal(*when).ite(&out.sum(sum), &zero),
            _ => unknown(),
        };
        out.numbers.push(number.clone());
        out.truths.push(truth.clone());
        if let Definition::Floor(sum, divisor) = definition {
            let multiple = out.parts(&[(atom, *divisor)], 0);
            out.bound(&Int::sub(&[out.sum(sum), multiple]), Interval::new(0, divisor - 1));
        }
        if let Definition::Product(factors) = definition {
            for plane in envelope(atom, factors, &system.ranges) {
                out.bound(&out.sum(&plane), Interval::NATURAL);
            }
        }
        match (truth, range.single()) {
            (Some(_), Some(value)) => out.assertions.push(out.literal(Literal(atom, value == 1))),
            (Some(_), None) => {}
            (None, _) => out.bound(&number, range),
        }
    }
    for (parts, &range) in &system.bounds {
        out.bound(&out.parts(parts, 0), range);
    }
    out.numbers.truncate(inputs);
    (out.assertions, out.numbers)
}

#[derive(Default)]
struct Translator {
    numbers: Vec<Int>,
    truths: Vec<Option<Bool>>,
    assertions: Vec<Bool>,
}

impl Translator {
    fn literal(&self, Literal(atom, value): Literal) -> Bool {
        let truth = self.truths[atom].clone().expect("a literal is about a truth value");
        if value { truth } else { truth.not() }
    }

    fn sum(&self, sum: &Sum) -> Int {
        self.parts(&sum.parts, sum.constant)
    }

    fn parts(&self, parts: &[(Atom, i128)], constant: i128) -> Int {
        let multiples = parts.iter().map(|&(atom, factor)| match factor {
            1 => self.numbers[atom].clone(),
            _ => Int::mul(&[&Int::from_i128(factor), &self.numbers[atom]]),
        });
        Int::add(&multiples.chain([Int::from_i128(constant)]).collect::<Vec<_>>())
    }

    fn bound(&mut self, value: &Int, range: Interval) {
        self.assertions.extend(range.low.map(|low| value.ge(Int::from_i128(low))));
        self.assertions.extend(range.high.map(|high| value.le(Int::from_i128(high))));
    }
}
