//! Atoms with their definitions, and bounds on sums of them.
//!
//! Each constructor normalizes before it makes an atom, so that two ways of working out one number
//! tend to give the same sum: the digits of `x`, put together again, are `x`.

use super::sum::{self, Atom, Interval, Parts, Sum};
use crate::tuning::{MAX_DEGREE, MAX_MONOMIALS, MAX_UNFLOORED_PARTS};
use rustc_hash::FxHashMap;

/// An atom that is 0 or 1, and the value that makes the literal true.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Literal(pub Atom, pub bool);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    /// Only bounds are known. The problem's inputs come first, as atoms of this kind.
    Unknown,
    /// An unknown function of two numbers, named by a letter.
    Function(char, Sum, Sum),
    /// The product of these atoms, which are sorted and are not products.
    Product(Vec<Atom>),
    /// The quotient, rounded down, by a positive number.
    Floor(Sum, i128),
    /// The sum if the literal holds, or else zero.
    Choice(Literal, Sum),
    /// 1 if the sum is at least zero, or else 0. The next two are alike.
    IsNatural(Sum),
    IsZero(Sum),
    Both(Literal, Literal),
}

impl Definition {
    pub fn is_truth(&self) -> bool {
        matches!(self, Self::IsNatural(_) | Self::IsZero(_) | Self::Both(..))
    }
}

/// A sum, with bounds that may be sharper than those of its atoms give.
#[derive(Clone, Debug)]
pub struct Form {
    pub sum: Sum,
    pub range: Interval,
}

impl Form {
    pub fn constant(value: i128) -> Self {
        Self { sum: Sum::constant(value), range: Interval::only(value) }
    }

    /// `self + other * factor`.
    pub fn add(&self, other: &Self, factor: i128) -> Option<Self> {
        let sum = self.sum.add(&other.sum, factor)?;
        let range = self.range.add(other.range.scaled(factor));
        Some(Self { range: sum.as_constant().map_or(range, Interval::only), sum })
    }

    pub fn shifted(&self, by: i128) -> Option<Self> {
        self.add(&Self::constant(by), 1)
    }

    pub fn scaled(&self, factor: i128) -> Option<Self> {
        Self::constant(0).add(self, factor)
    }

    /// The negation of a truth value.
    pub fn not(&self) -> Option<Self> {
        Self::constant(1).add(self, -1)
    }
}

#[derive(Default)]
pub struct System {
    pub atoms: Vec<Definition>,
    pub ranges: Vec<Interval>,
    /// Normalized sums of several atoms.
    pub bounds: FxHashMap<Parts, Interval>,
    /// Whether the bounds already contradict each other.
    pub refuted: bool,
    /// Whether a back end is to multiply unknowns, and not only to bound their products.
    pub is_nonlinear: bool,
    known: FxHashMap<Definition, Atom>,
}

impl System {
    /// Makes it nonlinear, and says whether that changes anything.
    pub fn keep_products(&mut self) -> bool {
        self.is_nonlinear = self.atoms.iter().any(|atom| matches!(atom, Definition::Product(_)));
        self.is_nonlinear
    }

    pub fn unknown(&mut self, range: Interval) -> Form {
        self.atoms.push(Definition::Unknown);
        self.ranges.push(range);
        self.form_of(self.atoms.len() - 1)
    }

    /// The atom with this definition, whose value the caller knows to be in `range`.
    pub fn define(&mut self, definition: Definition, range: Interval) -> Form {
        let atom = *self.known.entry(definition).or_insert_with_key(|definition| {
            self.atoms.push(definition.clone());
            self.ranges.push(range);
            self.atoms.len() - 1
        });
        self.narrow(atom, range);
        self.form_of(atom)
    }

    pub fn form_of(&self, atom: Atom) -> Form {
        let range = self.ranges[atom];
        range.single().map_or_else(|| Form { sum: Sum::atom(atom), range }, Form::constant)
    }

    fn narrow(&mut self, atom: Atom, range: Interval) {
        self.ranges[atom] = self.ranges[atom].meet(range);
        self.refuted |= self.ranges[atom].is_empty();
    }

    /// The sharpest bounds that are at hand.
    pub fn range(&self, form: &Form) -> Interval {
        let Sum { parts, constant } = &form.sum;
        let each = parts.iter().map(|&(atom, factor)| self.ranges[atom].scaled(factor));
        let range = each.fold(Interval::only(*constant), Interval::add).meet(form.range);
        if parts.len() < 2 {
            return range;
        }
        let range = self.unfloored(&form.sum).map_or(range, |other| other.meet(range));
        let mut parts = parts.clone();
        let factor = sum::normalize(&mut parts);
        let bound = self.bounds.get(&parts);
        bound.map_or(range, |bound| bound.scaled(factor).shifted(*constant).meet(range))
    }

    /// Bounds from putting each quotient's dividend in its place, which find the remainders in a sum.
    fn unfloored(&self, sum: &Sum) -> Option<Interval> {
        // The sum, times `scale`, is that of `parts` plus a number in `slack`.
        let mut parts = (sum.parts.len() <= MAX_UNFLOORED_PARTS).then(|| sum.parts.clone())?;
        let (mut slack, mut scale, mut best) = (Interval::only(sum.constant), 1, None);
        for _ in 0..MAX_UNFLOORED_PARTS {
            let Some((atom, factor)) = parts.pop() else { break };
            let Definition::Floor(inner, divisor) = &self.atoms[atom] else {
                slack = slack.add(self.ranges[atom].scaled(factor));
                continue;
            };
            let common = sum::gcd(factor, *divisor);
            let (p, q) = (divisor / common, factor / common);
            let Some(next) = sum::combine(&parts, p, &inner.parts, q).zip(sum::times(scale, p))
            else {
                break;
            };
            (parts, scale) = next;
            slack = slack
                .scaled(p)
                .add(Interval::new(1 - divisor, 0).shifted(inner.constant).scaled(q));
            let each = parts.iter().map(|&(atom, factor)| self.ranges[atom].scaled(factor));
            best = Some(
                each.fold(slack, Interval::add).unscaled(scale).meet(best.unwrap_or(Interval::ALL)),
            );
        }
        best
    }

    /// `x / y`, if `y` is an atom that is a factor of each part of `x`.
    pub fn exact_quotient(&mut self, x: &Sum, y: &Sum) -> Option<Form> {
        let (&[(divisor, 1)], 0, 0) = (&y.parts[..], x.constant, y.constant) else { return None };
        x.parts.iter().try_fold(Form::constant(0), |total, &(atom, factor)| {
            match &self.atoms[atom] {
                _ if atom == divisor => total.shifted(factor),
                Definition::Product(factors) => match factors[..] {
                    [a, b] if a == divisor || b == divisor => {
                        total.add(&self.form_of(a + b - divisor), factor)
                    }
                    _ => None,
                },
                _ => None,
            }
        })
    }

    /// Records that every solution has `sum` in `range`.
    pub fn require(&mut self, sum: &Sum, range: Interval) {
        let mut pending = Vec::new();
        self.bound(sum, range, &mut pending);
        while let Some(Literal(atom, holds)) = pending.pop() {
            match (self.atoms[atom].clone(), holds) {
                (Definition::IsNatural(sum), _) => {
                    let side = if holds { Interval::NATURAL } else { Interval::NEGATIVE };
                    self.bound(&sum, side, &mut pending);
                }
                (Definition::IsZero(sum), true) => {
                    self.bound(&sum, Interval::only(0), &mut pending)
                }
                (Definition::Both(a, b), true) => {
                    for Literal(atom, value) in [a, b] {
                        self.bound(&Sum::atom(atom), Interval::only(value.into()), &mut pending);
                    }
                }
                _ => {}
            }
        }
    }

    /// Adds the truth value that this decides, if any, to `decided`.
    fn bound(&mut self, sum: &Sum, range: Interval, decided: &mut Vec<Literal>) {
        let mut parts = sum.parts.clone();
        let range = range.shifted(-sum.constant).unscaled(sum::normalize(&mut parts));
        match parts[..] {
            [] => self.refuted |= !range.meets(Interval::only(0)),
            [(atom, _)] => {
                let was_open = self.ranges[atom].single().is_none();
                self.narrow(atom, range);
                let value = self.ranges[atom].single().filter(|_| was_open);
                decided.extend(value.map(|value| Literal(atom, value == 1)));
            }
            _ => {
                let bound = self.bounds.entry(parts).or_insert(range);
                *bound = bound.meet(range);
                self.refuted |= bound.is_empty();
            }
        }
    }

    /// The quotient, rounded down, by a positive divisor.
    pub fn floor(&mut self, form: &Form, divisor: i128) -> Option<Form> {
        let range = self.range(form).floored(divisor);
        if let Some(value) = range.single() {
            return Some(Form::constant(value));
        }
        // Multiples of the divisor come out of the quotient.
        let (mut whole, mut rest) = (Sum::default(), Sum::default());
        for &(atom, factor) in &form.sum.parts {
            let times = sum::floor(factor + (divisor - 1) / 2, divisor);
            whole.parts.extend((times != 0).then_some((atom, times)));
            let left = factor - times * divisor;
            rest.parts.extend((left != 0).then_some((atom, left)));
        }
        whole.constant = sum::floor(form.sum.constant, divisor);
        rest.constant = form.sum.constant - whole.constant * divisor;
        let common = rest.parts.iter().fold(divisor, |all, part| sum::gcd(all, part.1));
        if common > 1 {
            rest.parts.iter_mut().for_each(|part| part.1 /= common);
            rest.constant /= common;
        }
        let whole = Form { sum: whole, range: Interval::ALL };
        let bounds = range.add(self.range(&whole).scaled(-1));
        let quotient = self.reduced_floor(rest, divisor / common, bounds)?;
        let total = whole.add(&quotient, 1)?;
        Some(Form { range: self.range(&total).meet(range), ..total })
    }

    fn reduced_floor(&mut self, sum: Sum, divisor: i128, bounds: Interval) -> Option<Form> {
        let form = Form { sum, range: Interval::ALL };
        let range = self.range(&form).floored(divisor);
        if let Some(value) = range.single() {
            return Some(Form::constant(value));
        }
        if let [(atom, 1)] = form.sum.parts[..]
            && let Definition::Floor(inner, first) = &self.atoms[atom]
            && let Some(both) = sum::times(*first, divisor)
            && let Some(sum) = inner.add(&Sum::constant(form.sum.constant), *first)
        {
            let quotient = self.floor(&Form { sum, range: Interval::ALL }, both)?;
            self.require(&quotient.sum, range.meet(bounds));
            return Some(quotient);
        }
        Some(self.define(Definition::Floor(form.sum, divisor), range.meet(bounds)))
    }

    /// The number from `least` to `least + modulus - 1` that `form` is congruent to.
    pub fn residue(&mut self, form: &Form, modulus: i128, least: i128) -> Option<Form> {
        let form = Form { sum: form.sum.clone(), range: self.range(form) };
        let window = Interval::new(least, least + modulus - 1);
        if form.range.is_within(window) {
            return Some(form);
        }
        let laps = self.floor(&form.shifted(-least)?, modulus)?;
        let rest = form.add(&laps, -modulus)?;
        Some(Form { range: self.range(&rest).meet(window), ..rest })
    }

    pub fn is_natural(&mut self, form: &Form) -> Option<Form> {
        let range = self.range(form);
        if !range.meets(Interval::NEGATIVE) || !range.meets(Interval::NATURAL) {
            return Some(Form::constant(range.meets(Interval::NATURAL).into()));
        }
        let mut parts = form.sum.parts.clone();
        let factor = sum::normalize(&mut parts);
        let holds = Interval::NATURAL.shifted(-form.sum.constant).unscaled(factor);
        let least = holds.low.or(holds.high.map(|high| high + 1))?;
        let above = match parts[..] {
            [(atom, _)] if self.atoms[atom].is_truth() && least == 1 => self.form_of(atom),
            _ => self.define(Definition::IsNatural(Sum { parts, constant: -least }), Interval::BIT),
        };
        if factor > 0 { Some(above) } else { above.not() }
    }

    pub fn is_zero(&mut self, form: &Form) -> Option<Form> {
        let range = self.range(form);
        if !range.meets(Interval::NEGATIVE) {
            return self.is_natural(&form.scaled(-1)?);
        } else if !range.meets(Interval::POSITIVE) {
            return self.is_natural(form);
        }
        let mut parts = form.sum.parts.clone();
        let factor = sum::normalize(&mut parts);
        if form.sum.constant % factor != 0 {
            return Some(Form::constant(0));
        }
        let sum = Sum { parts, constant: form.sum.constant / factor };
        Some(self.define(Definition::IsZero(sum), Interval::BIT))
    }

    /// A truth value as a literal, or as the constant that it is.
    fn literal(&mut self, truth: &Form) -> Option<Result<Literal, bool>> {
        let plain = self.is_natural(&truth.shifted(-1)?)?.sum;
        Some(match plain.parts.first() {
            Some(&(atom, factor)) => Ok(Literal(atom, factor == 1)),
            None => Err(plain.constant == 1),
        })
    }

    /// The conjunction of two truth values.
    pub fn both(&mut self, a: &Form, b: &Form) -> Option<Form> {
        Some(match (self.literal(a)?, self.literal(b)?) {
            (Err(false), _) | (_, Err(false)) => Form::constant(0),
            (Err(true), _) => b.clone(),
            (_, Err(true)) => a.clone(),
            (Ok(x), Ok(y)) if x == y => a.clone(),
            (Ok(x), Ok(y)) if x.0 == y.0 => Form::constant(0),
            (Ok(x), Ok(y)) => self.define(Definition::Both(x.min(y), x.max(y)), Interval::BIT),
        })
    }

    /// `then` if the truth value holds, or else `otherwise`.
    pub fn choose(&mut self, truth: &Form, then: &Form, otherwise: &Form) -> Option<Form> {
        let (atom, then, otherwise) = match self.literal(truth)? {
            Err(holds) => return Some(if holds { then } else { otherwise }.clone()),
            Ok(Literal(atom, true)) => (atom, then, otherwise),
            Ok(Literal(atom, false)) => (atom, otherwise, then),
        };
        let mut change = then.add(otherwise, -1)?;
        let constant = std::mem::take(&mut change.sum.constant);
        let mut total = otherwise.add(&self.form_of(atom), constant)?;
        if !change.sum.parts.is_empty() {
            change.range = change.range.shifted(-constant);
            let range = self.range(&change).join(Interval::only(0));
            let factor = sum::normalize(&mut change.sum.parts);
            let choice = Definition::Choice(Literal(atom, true), change.sum);
            total = total.add(&self.define(choice, range.unscaled(factor)), factor)?;
        }
        Some(Form { range: then.range.join(otherwise.range), ..total })
    }

    pub fn multiply(&mut self, a: &Form, b: &Form) -> Option<Form> {
        if a.sum.parts.len() * b.sum.parts.len() > MAX_MONOMIALS {
            return None;
        }
        let mut sum = Sum::default().add(&a.sum, b.sum.constant)?;
        sum = sum.add(&Sum { constant: 0, ..b.sum.clone() }, a.sum.constant)?;
        for &(x, p) in &a.sum.parts {
            for &(y, q) in &b.sum.parts {
                sum = sum.add(&self.monomial(x, y)?.sum, sum::times(p, q)?)?;
            }
        }
        Some(Form { sum, range: self.range(a).multiplied(self.range(b)) })
    }

    fn monomial(&mut self, x: Atom, y: Atom) -> Option<Form> {
        let forms = [x, y].map(|atom| self.form_of(atom));
        let factors = |atom: Atom| match &self.atoms[atom] {
            Definition::Product(factors) => factors.clone(),
            _ => vec![atom],
        };
        let mut all = [factors(x), factors(y)].concat();
        all.sort_unstable();
        for (a, b) in [(0, 1), (1, 0)] {
            if let Some(value) = forms[a].sum.as_constant() {
                return forms[b].scaled(value);
            } else if forms[a].range == Interval::BIT {
                return self.choose(&forms[a], &forms[b], &Form::constant(0));
            }
        }
        let mut range = forms[0].range.multiplied(forms[1].range);
        if x == y {
            range = range.meet(Interval::NATURAL);
        }
        let product = (all.len() <= MAX_DEGREE).then_some(Definition::Product(all))?;
        Some(self.define(product, range))
    }
}

/// For the product of two atoms in the given ranges: sums that are not negative. They are exact once
/// either is fixed.
pub fn envelope(product: Atom, factors: &[Atom], ranges: &[Interval]) -> Vec<Sum> {
    let &[x, y] = factors else { return Vec::new() };
    let ends = |atom: Atom| [(ranges[atom].low, 1), (ranges[atom].high, -1)];
    let corners = ends(x).into_iter().flat_map(|a| ends(y).map(|b| (a, b)));
    let plane = |((a, p), (b, q)): ((Option<i128>, i128), (Option<i128>, i128))| {
        let corner = Sum { constant: sum::times(a?, b?)?, ..Sum::atom(product) };
        Sum::default().add(&corner.add(&Sum::atom(x), -b?)?.add(&Sum::atom(y), -a?)?, p * q)
    };
    corners.filter_map(plane).collect()
}
