//! A system of linear integer arithmetic as Z3 formulas.

use crate::problem::linear::sum::{Atom, Interval, Sum};
use crate::problem::linear::system::{Definition, Literal, System, envelope};
use crate::tuning::MAX_ORDERED_PRODUCTS;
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
            (_, Definition::Product(factors)) if system.is_nonlinear => {
                Int::mul(&factors.iter().map(|&factor| &out.numbers[factor]).collect::<Vec<_>>())
            }
            _ => unknown(),
        };
        out.numbers.push(number.clone());
        out.truths.push(truth.clone());
        if let Definition::Floor(sum, divisor) = definition {
            let multiple = out.parts(&[(atom, *divisor)], 0);
            out.bound(&Int::sub(&[out.sum(sum), multiple]), Interval::new(0, divisor - 1));
        }
        if let (Definition::Product(factors), false) = (definition, system.is_nonlinear) {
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
    out.order_products(system);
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
    /// Among numbers that are not negative, larger factors give a larger product. That is linear, and
    /// is all that `a * b / c <= a` needs.
    fn order_products(&mut self, system: &System) {
        let products = system.atoms.iter().enumerate().filter_map(|(atom, it)| match it {
            Definition::Product(factors) => Some((atom, <[Atom; 2]>::try_from(&factors[..]).ok()?)),
            _ => None,
        });
        let products: Vec<_> = products.take(MAX_ORDERED_PRODUCTS).collect();
        let pairs = products.iter().flat_map(|low| products.iter().map(move |high| (low, high)));
        let zero = Int::from_i64(0);
        for (&(low, [x, y]), &(high, factors)) in pairs.filter(|(low, high)| low.0 != high.0) {
            for [u, v] in [factors, [factors[1], factors[0]]] {
                let [low, x, y, high, u, v] =
                    [low, x, y, high, u, v].map(|atom| &self.numbers[atom]);
                let is_below = Bool::and(&[x.ge(&zero), y.ge(&zero), x.le(u), y.le(v)]);
                let gaps =
                    [x.lt(u).implies((low + v).le(high)), y.lt(v).implies((low + u).le(high))];
                self.assertions.push(is_below.implies(low.le(high) & Bool::and(&gaps)));
            }
        }
    }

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
