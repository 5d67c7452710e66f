//! Gives each step a sum that its value is congruent to, modulo two to the power of its width.
//!
//! Wrapping costs an atom, so it is put off until an operation needs the exact value.

use crate::expr::{BinOp, Facts, Node, Terms, TriOp, UnOp, Width, infinity};
use crate::methods::propagate::State;
use crate::path::sets::Ranges;
use crate::problem::linear::sum::Interval;
use crate::problem::linear::system::{Definition, Form, System};
use crate::problem::{Domain, Kind, Problem, Step};
use crate::tuning::{MAX_GAPS, MAX_JUMPS, MAX_MASK_RUNS, MAX_READ_TABLE, MAX_SUM_PARTS};

/// What every solution within `state` satisfies. Takes the work that it did from `budget`.
pub fn read(terms: &Terms, problem: &Problem, state: &State, budget: &mut usize) -> Option<System> {
    let mut reader =
        Reader { terms, problem, state, system: System::default(), forms: Vec::new(), points: 0 };
    // One bit for each width at which some operation is signed.
    let signs = problem.steps.iter().fold(0u64, |signs, step| match (step.node, &step.kind) {
        (
            Node::SignExtend(a)
            | Node::Bin(BinOp::Slt | BinOp::SDiv | BinOp::SRem | BinOp::MulHighS, a, _),
            Kind::Operation(_),
        ) => signs | 1 << (terms.width(a).bits() - 1),
        _ => signs,
    });
    for (index, input) in problem.inputs.iter().enumerate() {
        let range = match input.domain {
            Domain::Byte(..) => {
                let (low, high) = Ranges::from(state.sets[index]).hull().unwrap_or_default();
                Interval::new(low.into(), high.into())
            }
            Domain::Word(step) => {
                let facts = &state.facts[step];
                let spans = [facts.signed_max.abs_diff(facts.signed_min), facts.max - facts.min];
                let either = facts.signed_min < 0 && facts.signed_max >= 0;
                let is_signed = either
                    && (spans[0] < spans[1] / 2 || signs >> (input.width.bits() - 1) & 1 == 1);
                if is_signed { signed(facts) } else { unsigned(facts) }
            }
        };
        reader.system.unknown(range);
    }
    for (index, input) in problem.inputs.iter().enumerate() {
        if let Domain::Byte(..) = input.domain {
            reader.avoid_gaps(&reader.system.form_of(index), &state.sets[index].into());
        }
    }
    for (index, step) in problem.steps.iter().enumerate() {
        let form = reader.step(step).filter(|form| form.sum.parts.len() <= MAX_SUM_PARTS);
        let form = form.unwrap_or_else(|| reader.system.unknown(unsigned(&state.facts[index])));
        let work = 3 + form.sum.parts.len() + std::mem::take(&mut reader.points) / 8;
        *budget = budget.saturating_sub(work);
        if *budget == 0 {
            return None;
        }
        reader.forms.push(form);
        // What cannot be stated is left out, which only admits more solutions.
        let _ = reader.constrain(index, step);
        if reader.system.refuted {
            break;
        }
    }
    Some(reader.system)
}

fn unsigned(facts: &Facts) -> Interval {
    Interval::new(facts.min.into(), facts.max.into())
}

fn signed(facts: &Facts) -> Interval {
    Interval::new(facts.signed_min.into(), facts.signed_max.into())
}

fn modulus(w: Width) -> i128 {
    1 << w.bits()
}

struct Reader<'a> {
    terms: &'a Terms,
    problem: &'a Problem,
    state: &'a State,
    system: System,
    forms: Vec<Form>,
    /// The entries of tables that the current step has read.
    points: usize,
}

impl Reader<'_> {
    fn constrain(&mut self, index: usize, step: &Step) -> Option<()> {
        let facts = self.state.facts[index];
        let decided = facts.as_const().filter(|_| !matches!(step.kind, Kind::Constant(_)));
        if step.allowed.is_none() && decided.is_none() {
            return Some(());
        }
        let (w, range) = (step.width, self.system.range(&self.forms[index]));
        let allowed = step.allowed.clone().unwrap_or_else(|| Ranges::between(0, w.mask()));
        // A value around zero is one range as a signed number, and two as an unsigned one.
        let around_zero = facts.signed_min < 0
            && w > Width::BOOL
            && facts.signed_max >= 0
            && !range.is_within(Interval::new(0, modulus(w) - 1))
            && (facts.signed_max.abs_diff(facts.signed_min) < (facts.max - facts.min) / 2
                || self.is_signed(index));
        let (exact, bounds) = if around_zero {
            let exact = self.signed(index)?;
            let half = w.mask() / 2 + 1;
            let allowed = allowed.intersect(&Ranges::between(facts.min, facts.max));
            self.avoid_gaps(&exact.shifted(half.into())?, &allowed.shifted(half, w));
            (exact, signed(&facts))
        } else {
            let exact = self.unsigned(index)?;
            self.avoid_gaps(&exact, &allowed);
            (exact, unsigned(&facts))
        };
        self.system.require(&exact.sum, bounds);
        let exact = Form { range: exact.range.meet(bounds), ..exact };
        // Keeping the sum lets it cancel later, but a truth value is of more use as a constant.
        self.forms[index] = match decided {
            Some(value) if w == Width::BOOL => Form::constant(value.into()),
            _ => exact,
        };
        Some(())
    }

    fn avoid_gaps(&mut self, value: &Form, allowed: &Ranges) -> Option<()> {
        for pair in allowed.runs().windows(2).take(MAX_GAPS) {
            let (first, last) = (i128::from(pair[0].1) + 1, i128::from(pair[1].0) - 1);
            let offset = value.shifted(-first)?;
            let inside = if first == last {
                self.system.is_zero(&offset)?
            } else {
                let from = self.system.is_natural(&offset)?;
                let to = self.system.is_natural(&Form::constant(last).add(value, -1)?)?;
                self.system.both(&from, &to)?
            };
            self.system.require(&inside.sum, Interval::only(0));
        }
        Some(())
    }

    fn width(&self, step: usize) -> Width {
        self.problem.steps[step].width
    }

    fn unsigned(&mut self, step: usize) -> Option<Form> {
        let facts = &self.state.facts[step];
        if facts.signed_min >= 0 && self.is_signed(step) {
            return self.exact(step, -modulus(self.width(step)) / 2, unsigned(facts));
        }
        self.exact(step, 0, unsigned(facts))
    }

    fn signed(&mut self, step: usize) -> Option<Form> {
        self.exact(step, -modulus(self.width(step)) / 2, signed(&self.state.facts[step]))
    }

    /// Whether the step's sum is its value as a signed number.
    fn is_signed(&self, step: usize) -> bool {
        let half = modulus(self.width(step)) / 2;
        self.forms[step].range.is_within(Interval::new(-half, half - 1))
    }

    /// The step's value, read from `least` upward, which the facts put within `bounds`.
    fn exact(&mut self, step: usize, least: i128, bounds: Interval) -> Option<Form> {
        let modulus = modulus(self.width(step));
        let mut exact = self.system.residue(&self.forms[step], modulus, least)?;
        if !exact.range.is_within(bounds) {
            self.system.require(&exact.sum, bounds);
            exact.range = exact.range.meet(bounds);
        }
        Some(exact)
    }

    fn step(&mut self, step: &Step) -> Option<Form> {
        let w = step.width;
        let [a, b, c] = match step.kind {
            Kind::Constant(value) if w == Width::BOOL => return Some(Form::constant(value.into())),
            Kind::Constant(value) => return Some(Form::constant(w.signed(value).into())),
            Kind::Word(input) => return Some(self.system.form_of(input)),
            Kind::Table(input, _) if matches!(step.node, Node::Var(_)) => {
                return Some(self.system.form_of(input));
            }
            Kind::Table(input, ref table) => {
                let points = self.state.sets[input].iter().map(|at| (at.into(), table.at(at)));
                return self.table(&self.system.form_of(input), points.collect(), w);
            }
            Kind::Operation(operands) => operands,
        };
        match step.node {
            Node::Un(UnOp::Not, _) if w == Width::BOOL => self.unsigned(a)?.not(),
            Node::Un(UnOp::Not, _) => Form::constant(-1).add(&self.forms[a], -1),
            Node::Un(UnOp::Neg, _) => self.forms[a].scaled(-1),
            Node::Bin(op, ..) => self.binary(op, a, b),
            Node::Tri(op @ (TriOp::UDivWide | TriOp::URemWide), ..) => {
                let dividend = self.unsigned(b)?.add(&self.unsigned(a)?, modulus(w))?;
                let divisor = self.unsigned(c)?;
                let (quotient, remainder) = self.divide(&dividend, &divisor)?;
                Some(if op == TriOp::UDivWide { quotient } else { remainder })
            }
            Node::Extract { low, .. } => self.system.floor(&self.forms[a], 1 << low),
            Node::Concat(..) => self.unsigned(b)?.add(&self.forms[a], modulus(self.width(b))),
            Node::ZeroExtend(_) => self.unsigned(a),
            Node::SignExtend(_) => self.signed(a),
            Node::Ite(..) if w == Width::BOOL => {
                let [a, b, c] = [self.unsigned(a)?, self.unsigned(b)?, self.unsigned(c)?];
                let (then, otherwise) =
                    (self.system.both(&a, &b)?, self.system.both(&a.not()?, &c)?);
                self.system.both(&then.not()?, &otherwise.not()?)?.not()
            }
            Node::Ite(..) => {
                let condition = self.unsigned(a)?;
                let facts = &self.state.facts[self.forms.len()];
                let [then, otherwise] = [b, c].map(|arm| match self.problem.steps[arm].kind {
                    Kind::Constant(value) if facts.signed_min < 0 && facts.min > 0 => {
                        Form::constant(value.into())
                    }
                    _ => self.forms[arm].clone(),
                });
                self.system.choose(&condition, &then, &otherwise)
            }
            Node::Lookup { table, .. } => {
                let (table, index) = (self.terms.table(table), self.unsigned(a)?);
                let (low, high) =
                    index.range.ends().filter(|(low, high)| high - low < MAX_READ_TABLE)?;
                let fits = |&at: &u64| {
                    self.state.facts[a].contains(self.width(a), at)
                        && self.problem.steps[a].allows(at)
                };
                let points = (low..=high).map(|at| at as u64).filter(fits);
                let points =
                    points.map(|at| (at, table[(at as usize).min(table.len() - 1)])).collect();
                self.table(&index, points, w)
            }
            _ => None,
        }
    }

    fn binary(&mut self, op: BinOp, a: usize, b: usize) -> Option<Form> {
        use BinOp::*;
        let w = self.width(a);
        match op {
            Add => self.forms[a].add(&self.forms[b], 1),
            Sub => self.forms[a].add(&self.forms[b], -1),
            Mul => self.system.multiply(&self.forms[a], &self.forms[b]),
            Shl | LShr | AShr => {
                let count = self.state.facts[b].as_const().filter(|&n| n < w.bits().into())?;
                let value = match op {
                    Shl => return self.forms[a].scaled(1 << count),
                    LShr => self.unsigned(a)?,
                    _ => self.signed(a)?,
                };
                self.system.floor(&value, 1 << count)
            }
            And | Or | Xor if w == Width::BOOL => {
                let (x, y) = (self.unsigned(a)?, self.unsigned(b)?);
                match op {
                    And => self.system.both(&x, &y),
                    Or => self.system.both(&x.not()?, &y.not()?)?.not(),
                    _ => self.system.is_zero(&x.add(&y, -1)?)?.not(),
                }
            }
            And => self.shared_bits(a, b),
            Or | Xor => {
                let shared = self.shared_bits(a, b)?;
                let total = self.unsigned(a)?.add(&self.unsigned(b)?, 1)?;
                let exact = total.add(&shared, if op == Or { -1 } else { -2 })?;
                Some(Form { range: exact.range.meet(Interval::new(0, modulus(w) - 1)), ..exact })
            }
            Eq => {
                let difference = self.forms[a].add(&self.forms[b], -1)?;
                let near = Interval::new(1 - modulus(w), modulus(w) - 1);
                if self.system.range(&difference).is_within(near) {
                    return self.system.is_zero(&difference);
                }
                let difference = self.system.residue(&difference, modulus(w), 0)?;
                self.system.is_zero(&difference)
            }
            MulHighU | UDiv | URem | Ult => {
                let (x, y) = (self.unsigned(a)?, self.unsigned(b)?);
                self.on_exact(op, w, &x, &y)
            }
            MulHighS | SDiv | SRem | Slt => {
                let (x, y) = (self.signed(a)?, self.signed(b)?);
                if matches!(op, MulHighS | Slt) {
                    return self.on_exact(op, w, &x, &y);
                }
                let may_be = |step: usize, value| {
                    self.state.facts[step].contains(w, value)
                        && self.problem.steps[step].allows(value)
                };
                let overflows = may_be(a, w.mask() / 2 + 1) && may_be(b, w.mask());
                let range = Interval::new(-modulus(w) / 2, modulus(w) / 2 - i128::from(!overflows));
                // Division by zero has a value of its own.
                let (quotient, remainder) =
                    (!may_be(b, 0)).then(|| self.divide_signed(&x, &y, range))??;
                Some(if op == SDiv { quotient } else { remainder })
            }
            FEq | FLt | FLe | FUnordered => {
                let ((x, x_is_number), (y, y_is_number)) = (self.rank(a)?, self.rank(b)?);
                let (ordered, gap) =
                    (self.system.both(&x_is_number, &y_is_number)?, y.add(&x, -1)?);
                let holds = match op {
                    FEq => self.system.is_zero(&gap)?,
                    FLt => self.system.is_natural(&gap.shifted(-1)?)?,
                    FLe => self.system.is_natural(&gap)?,
                    _ => return ordered.not(),
                };
                self.system.both(&ordered, &holds)
            }
            _ => None,
        }
    }

    /// How many floats above zero the step's is, and whether it is a number at all.
    fn rank(&mut self, step: usize) -> Option<(Form, Form)> {
        let (bits, w) = (self.unsigned(step)?, self.width(step));
        let magnitude = bits.shifted(-modulus(w) / 2)?;
        let is_negative = self.system.is_natural(&magnitude)?;
        let rank = self.system.choose(&is_negative, &magnitude.scaled(-1)?, &bits)?;
        let most = Form::constant(infinity(w).into());
        let is_not_above = self.system.is_natural(&most.add(&rank, -1)?)?;
        let is_not_below = self.system.is_natural(&most.add(&rank, 1)?)?;
        Some((rank, self.system.both(&is_not_above, &is_not_below)?))
    }

    fn on_exact(&mut self, op: BinOp, w: Width, x: &Form, y: &Form) -> Option<Form> {
        use BinOp::*;
        let (quotient, remainder) = match op {
            Ult | Slt => return self.system.is_natural(&x.add(y, -1)?)?.not(),
            UDiv | URem => self.divide(x, y)?,
            _ => {
                let product = self.system.multiply(x, y)?;
                // The product's own bounds may be too large to hold.
                let least = if op == MulHighS { -modulus(w) / 2 } else { 0 };
                let range = Interval::new(least, least + modulus(w) - 1);
                let high = self.system.floor(&product, modulus(w))?;
                self.system.require(&high.sum, range);
                return Some(Form { range: high.range.meet(range), ..high });
            }
        };
        Some(if op == UDiv { quotient } else { remainder })
    }

    /// The quotient and remainder of numbers that are not negative, unless `y` may be zero.
    fn divide(&mut self, x: &Form, y: &Form) -> Option<(Form, Form)> {
        let (least, most) = y.range.ends().filter(|&(least, most)| 0 < least && least <= most)?;
        if least == most {
            return Some((self.system.floor(x, least)?, self.system.residue(x, least, 0)?));
        }
        if let Some(quotient) = self.system.exact_quotient(&x.sum, &y.sum) {
            return Some((quotient, Form::constant(0)));
        }
        let range = x.range.floored(least).join(x.range.floored(most)).meet(Interval::NATURAL);
        let quotient =
            self.system.define(Definition::Function('/', x.sum.clone(), y.sum.clone()), range);
        let multiple = self.system.multiply(&quotient, y)?;
        let remainder = x.add(&multiple, -1)?;
        self.system.require(&remainder.sum, Interval::NATURAL);
        self.system.require(&multiple.sum, x.range.join(Interval::only(0)));
        self.system.require(&remainder.sum.add(&y.sum, -1)?, Interval::NEGATIVE);
        Some((quotient, Form { range: Interval::new(0, most - 1), ..remainder }))
    }

    /// The same for any numbers, rounding toward zero. `y` is not zero, and the quotient is in `range`.
    fn divide_signed(&mut self, x: &Form, y: &Form, range: Interval) -> Option<(Form, Form)> {
        let is_natural = self.system.is_natural(x)?;
        if let Some(divisor) = y.range.single().filter(|&divisor| divisor != 0) {
            let size = divisor.abs();
            let biased = x.add(&is_natural.not()?, size - 1)?;
            let quotient = self.system.floor(&biased, size)?;
            let remainder = x.add(&quotient, -size)?;
            let range = Interval::new(1 - size, size - 1);
            return Some((quotient.scaled(divisor.signum())?, Form { range, ..remainder }));
        }
        let [of_x, of_y] = [x, y].map(|form| form.range.join(form.range.scaled(-1)));
        let quotient = self
            .system
            .define(Definition::Function('\\', x.sum.clone(), y.sum.clone()), of_x.meet(range));
        let multiple = self.system.multiply(&quotient, y)?;
        let remainder = Form { range: of_y, ..x.add(&multiple, -1)? };
        self.system.require(&multiple.sum, x.range.join(Interval::only(0)));
        let size = self.system.choose(&is_natural, &remainder, &remainder.scaled(-1)?)?;
        let is_natural = self.system.is_natural(y)?;
        let limit = self.system.choose(&is_natural, y, &y.scaled(-1)?)?;
        self.system.require(&size.sum, Interval::NATURAL);
        self.system.require(&size.sum.add(&limit.sum, -1)?, Interval::NEGATIVE);
        Some((quotient, remainder))
    }

    /// The exact value of `a & b`.
    fn shared_bits(&mut self, a: usize, b: usize) -> Option<Form> {
        let (of_a, of_b, all) = (self.state.facts[a], self.state.facts[b], self.width(a).mask());
        if of_a.zeros | of_b.zeros == all {
            return Some(Form::constant(0));
        }
        if let Some(mask) = of_b.as_const()
            && (mask & !(mask << 1)).count_ones() <= MAX_MASK_RUNS
        {
            let (mut total, mut rest) = (Form::constant(0), mask);
            while rest != 0 {
                let start = rest.trailing_zeros();
                let len = (rest >> start).trailing_ones();
                let above = self.system.floor(&self.forms[a], 1 << start)?;
                total = total.add(&self.system.residue(&above, 1 << len, 0)?, 1 << start)?;
                rest &= u64::MAX.unbounded_shl(start + len);
            }
            return Some(total);
        }
        let (x, y) = (self.unsigned(a)?, self.unsigned(b)?);
        let range = unsigned(&Facts::bin(BinOp::And, self.width(a), of_a, of_b));
        let shared = Definition::Function('&', x.sum.clone(), y.sum.clone());
        let shared = self.system.define(shared, range);
        for operand in [&x, &y] {
            self.system.require(&operand.sum.add(&shared.sum, -1)?, Interval::NATURAL);
        }
        let either = x.sum.add(&y.sum, 1)?.add(&shared.sum, -1)?;
        self.system.require(&either, Interval::new(0, all.into()));
        Some(shared)
    }

    /// The function through `points` as a line with jumps, which must be few or evenly spaced.
    fn table(&mut self, index: &Form, points: Vec<(u64, u64)>, w: Width) -> Option<Form> {
        self.points += points.len();
        let span = |read: &dyn Fn(u64) -> i128| {
            let each = points.iter().map(|point| Interval::only(read(point.1)));
            each.reduce(Interval::join)?.ends()
        };
        let (plain, signed) = (span(&i128::from)?, span(&|value| w.signed(value).into())?);
        let is_signed = signed.1 - signed.0 < plain.1 - plain.0;
        let (low, high) = if is_signed { signed } else { plain };
        let read = |&(at, value): &(u64, u64)| {
            (i128::from(at), if is_signed { w.signed(value).into() } else { i128::from(value) })
        };
        let steps = || points.windows(2).map(|pair| (read(&pair[0]), read(&pair[1])));
        // The slope that most neighbours have, if more than half agree.
        let (mut slope, mut lead) = (0, 0);
        for (from, to) in steps().filter(|(from, to)| to.0 == from.0 + 1) {
            if lead == 0 {
                slope = to.1 - from.1;
            }
            lead += if slope == to.1 - from.1 { 1 } else { -1 };
        }
        let jumps = steps().map(|(from, to)| (to.0, to.1 - from.1 - slope * (to.0 - from.0)));
        let jumps: Vec<(i128, i128)> = jumps.filter(|jump| jump.1 != 0).collect();
        let ((start, first), (end, _)) = (read(points.first()?), read(points.last()?));
        let mut line = index.shifted(-start)?.scaled(slope)?.shifted(first)?;
        match jumps[..] {
            [(at, height), (next, _), ..]
                if (jumps.iter().zip(0..))
                    .all(|(&jump, nth)| jump == (at + nth * (next - at), height))
                    && at - start <= next - at
                    && end < at + jumps.len() as i128 * (next - at) =>
            {
                let passed = self.system.floor(&index.shifted(next - 2 * at)?, next - at)?;
                line = line.add(&passed, height)?;
            }
            _ if jumps.len() > MAX_JUMPS => return None,
            _ => {
                for (at, height) in jumps {
                    line = line.add(&self.system.is_natural(&index.shifted(-at)?)?, height)?;
                }
            }
        }
        Some(Form { range: Interval::new(low, high), ..line })
    }
}
