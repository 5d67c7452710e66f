//! Problems as Z3 formulas, with each term only as wide as its range needs.
//!
//! A step's range follows from what is asserted of the steps below it, never of itself or of those
//! above, so narrowing loses no solution and adds none.

use super::float;
use crate::expr::{BinOp, Facts, Node, Terms, TriOp, UnOp, Width};
use crate::path::byte_table::{ByteTables, byte_support};
use crate::path::sets::Ranges;
use crate::problem::{Domain, Kind, Problem, Step};
use crate::tuning::{STEPS_PER_LOOK, Z3_STEP_BYTES};
use z3::ast::{BV, Bool};

pub struct Translation {
    pub assertions: Vec<Bool>,
    pub inputs: Vec<BV>,
    pub has_floats: bool,
}

/// A step's value. Bits that it lacks at the top are zero.
#[derive(Clone)]
enum Value {
    Truth(Bool),
    Bits(BV, u32),
}

impl Value {
    fn len(&self) -> u32 {
        match *self {
            Self::Truth(_) => 1,
            Self::Bits(_, len) => len,
        }
    }

    /// The low `len` bits.
    fn bits(&self, len: u32) -> BV {
        match *self {
            Self::Truth(ref truth) => truth.ite(&number(1, len), &number(0, len)),
            Self::Bits(ref bits, have) if have < len => bits.zero_ext(len - have),
            Self::Bits(ref bits, have) if have > len => bits.extract(len - 1, 0),
            Self::Bits(ref bits, _) => bits.clone(),
        }
    }

    fn truth(&self) -> Bool {
        match self {
            Self::Truth(truth) => truth.clone(),
            Self::Bits(..) => self.bits(1).eq(number(1, 1)),
        }
    }

    fn member(&self, values: &Ranges) -> Bool {
        if let (Self::Truth(truth), Some(value @ 0..=1)) = (self, values.single()) {
            return if value == 1 { truth.clone() } else { truth.not() };
        }
        let width = Width::new(self.len());
        let (len, bits) = (width.bits(), self.bits(width.bits()));
        let inside = values.intersect(&Ranges::between(0, width.mask()));
        let outside = inside.complement(width);
        let negate = outside.runs().len() < inside.runs().len();
        let tests =
            if negate { &outside } else { &inside }.runs().iter().map(|&(low, high)| match low {
                _ if low == high => bits.eq(number(low, len)),
                0 => bits.bvule(number(high, len)),
                _ if high == width.mask() => bits.bvuge(number(low, len)),
                _ => Bool::and(&[bits.bvuge(number(low, len)), bits.bvule(number(high, len))]),
            });
        let any = tests.collect::<Vec<_>>();
        let any = if any.is_empty() { Bool::from_bool(false) } else { Bool::or(&any) };
        if negate { any.not() } else { any }
    }
}

fn number(value: u64, len: u32) -> BV {
    BV::from_u64(value & Width::new(len.min(64)).mask(), len)
}

fn length(value: u64) -> u32 {
    (value | 1).ilog2() + 1
}

pub struct Translator<'a> {
    terms: &'a Terms,
    problem: &'a Problem,
    /// `None` turns narrowing off.
    byte_tables: Option<&'a mut ByteTables>,
    inputs: Vec<Value>,
    values: Vec<Value>,
    facts: Vec<Facts>,
    assertions: Vec<Bool>,
    has_floats: bool,
}

impl<'a> Translator<'a> {
    fn new(
        terms: &'a Terms,
        byte_tables: Option<&'a mut ByteTables>,
        problem: &'a Problem,
    ) -> Self {
        let (inputs, values, facts, assertions) = Default::default();
        Self { terms, problem, byte_tables, inputs, values, facts, assertions, has_floats: false }
    }

    /// Gives up once `must_stop`, which is told about how many bytes Z3 has taken.
    pub fn run(
        terms: &'a Terms,
        byte_tables: Option<&'a mut ByteTables>,
        problem: &'a Problem,
        must_stop: impl Fn(usize) -> bool,
    ) -> Option<Translation> {
        let mut done = 0;
        let mut goes_on = || {
            done += 1;
            done % STEPS_PER_LOOK != 0 || !must_stop(done * Z3_STEP_BYTES)
        };
        let mut translator = Self::new(terms, byte_tables, problem);
        for input in &problem.inputs {
            if !goes_on() {
                return None;
            }
            let whole = Ranges::between(0, input.width.mask());
            let allowed = match input.domain {
                Domain::Byte(set, _) => Ranges::from(set),
                Domain::Word(step) => problem.steps[step].allowed.clone().unwrap_or(whole),
            };
            let len = length(allowed.hull().map_or(0, |(_, high)| high));
            let name = format!("v{}", input.var.index());
            let bits = allowed
                .single()
                .map_or_else(|| BV::new_const(name, len), |value| number(value, len));
            let value = Value::Bits(bits, len);
            if allowed.single().is_none() && allowed != Ranges::between(0, Width::new(len).mask()) {
                translator.assertions.push(value.member(&allowed));
            }
            translator.inputs.push(value);
        }
        for step in &problem.steps {
            if !goes_on() {
                return None;
            }
            translator.push(step);
        }
        let inputs = translator.inputs.iter().map(|input| input.bits(input.len())).collect();
        Some(Translation {
            assertions: translator.assertions,
            inputs,
            has_floats: translator.has_floats,
        })
    }

    /// The last step, with each input replaced by its hint.
    #[cfg(any(test, feature = "check"))]
    pub fn under_hints(terms: &'a Terms, problem: &'a Problem) -> BV {
        let mut translator = Self::new(terms, None, problem);
        for input in &problem.inputs {
            translator
                .inputs
                .push(Value::Bits(number(input.hint, input.width.bits()), input.width.bits()));
        }
        problem.steps.iter().for_each(|step| translator.push(step));
        translator.values[problem.steps.len() - 1].bits(64)
    }

    fn push(&mut self, step: &Step) {
        let mut facts = self.range(step);
        let len = length(facts.max);
        let mut value = match (&step.kind, facts.as_const()) {
            (&Kind::Constant(value), _) | (_, Some(value)) => {
                Value::Bits(number(value, length(value)), length(value))
            }
            (&Kind::Word(input), _) => self.inputs[input].clone(),
            (&Kind::Table(input, _), _) if matches!(step.node, Node::Var(_)) => {
                self.inputs[input].clone()
            }
            (Kind::Table(input, table), _) => {
                Value::Truth(self.inputs[*input].member(&table.truth.into()))
            }
            (&Kind::Operation(operands), _) => self.operation(step, operands, len),
        };
        if let Some(allowed) = &step.allowed {
            if !matches!(step.kind, Kind::Word(_)) {
                self.assertions.push(value.member(allowed));
            }
            if let (Some(_), Some((low, high))) = (&self.byte_tables, allowed.hull()) {
                facts =
                    facts.meet(step.width, Facts::range(step.width, low, high)).unwrap_or(facts);
            }
        }
        if value.len() > length(facts.max) {
            value = Value::Bits(value.bits(length(facts.max)), length(facts.max));
        }
        self.values.push(value);
        self.facts.push(facts);
    }

    /// What the steps below say about this one.
    fn range(&mut self, step: &Step) -> Facts {
        let Some(byte_tables) = &mut self.byte_tables else { return Facts::unknown(step.width) };
        let input = byte_support(self.terms, step.term).map(|var| {
            &self.problem.inputs[self.problem.inputs.partition_point(|input| input.var < var)]
                .domain
        });
        let own = self.terms.facts(step.term);
        match (input, &step.kind) {
            (Some(&Domain::Byte(set, _)), _) => {
                byte_tables.get(self.terms, step.term).facts(set, step.width)
            }
            (_, &Kind::Operation(operands)) => step
                .transfer(self.terms, operands, &self.facts)
                .meet(step.width, own)
                .unwrap_or(own),
            _ => own,
        }
    }

    /// An operation whose result fits in `len` bits.
    fn operation(&mut self, step: &Step, operands: [usize; 3], len: u32) -> Value {
        let [a, b, c] = operands.map(|operand| self.values[operand].clone());
        let w = self.problem.steps[operands[0]].width;
        let (full, is_truth) = (w.bits(), step.width == Width::BOOL);
        let bits = match step.node {
            Node::Un(UnOp::Not, _) if is_truth => return Value::Truth(a.truth().not()),
            Node::Un(op, _) => return self.unary(op, w, &a, len),
            Node::Bin(op, ..) => return self.binary(op, w, operands, len),
            Node::Tri(TriOp::FMulAdd, ..) => {
                self.has_floats = true;
                return Value::Bits(float::mul_add(w, [a, b, c].map(|each| each.bits(full))), full);
            }
            Node::Tri(op, ..) => {
                let (dividend, divisor) = (a.bits(full).concat(b.bits(full)), c.bits(full));
                let wide = match op {
                    TriOp::UDivWide => dividend.bvudiv(divisor.zero_ext(full)),
                    TriOp::URemWide => dividend.bvurem(divisor.zero_ext(full)),
                    TriOp::SDivWide => dividend.bvsdiv(divisor.sign_ext(full)),
                    _ => dividend.bvsrem(divisor.sign_ext(full)),
                };
                wide.extract(len - 1, 0)
            }
            Node::Extract { low, .. } => a.bits(low + len).extract(low + len - 1, low),
            Node::Concat(..) => {
                let low = step.width.bits() - full;
                return Value::Bits(a.bits(a.len()).concat(b.bits(low)), a.len() + low);
            }
            Node::SignExtend(_) if a.len() == full && len > full => {
                a.bits(full).sign_ext(len - full)
            }
            Node::Ite(..) if is_truth => {
                return Value::Truth(a.truth().ite(&b.truth(), &c.truth()));
            }
            Node::Ite(..) => a.truth().ite(&b.bits(len), &c.bits(len)),
            Node::Lookup { table, .. } => {
                let index = self.facts[operands[0]];
                let tree = Tree { table: self.terms.table(table), index: &a.bits(a.len()), len };
                tree.select(index.min, index.max.min(Width::new(a.len()).mask()))
            }
            Node::ZeroExtend(_) | Node::SignExtend(_) | Node::Const(_) | Node::Var(_) => return a,
        };
        Value::Bits(bits, len)
    }

    fn unary(&mut self, op: UnOp, w: Width, a: &Value, len: u32) -> Value {
        let (full, whole) = (w.bits(), a.bits(w.bits()));
        let bit = |at: u32| whole.extract(at, at);
        let first_set = |order: &mut dyn Iterator<Item = (u32, u32)>| {
            order.fold(number(full.into(), len), |rest, (at, count)| {
                bit(at).eq(number(1, 1)).ite(&number(count.into(), len), &rest)
            })
        };
        let bits = match op {
            UnOp::Not => a.bits(len).bvnot(),
            UnOp::Neg => a.bits(len).bvneg(),
            UnOp::Popcount => return popcount(&whole, 0, a.len()),
            UnOp::LeadingZeros => first_set(&mut (0..a.len()).map(|at| (at, full - 1 - at))),
            UnOp::TrailingZeros => first_set(&mut (0..a.len()).rev().map(|at| (at, at))),
            UnOp::SwapBytes => {
                let bytes = (0..full / 8).map(|byte| whole.extract(8 * byte + 7, 8 * byte));
                return Value::Bits(
                    bytes.reduce(|high, low| high.concat(low)).unwrap_or(whole.clone()),
                    full,
                );
            }
            _ => {
                self.has_floats = true;
                return Value::Bits(float::unary(op, w, &whole), op.result_width(w).bits());
            }
        };
        Value::Bits(bits, len)
    }

    fn binary(&mut self, op: BinOp, w: Width, operands: [usize; 3], len: u32) -> Value {
        use BinOp::*;
        let [a, b, _] = operands.map(|operand| self.values[operand].clone());
        let (full, right) = (w.bits(), self.facts[operands[1]]);
        let common = a.len().max(b.len());
        // With both sign bits clear, a signed operation is the unsigned one.
        let op = match op {
            Slt if common < full => Ult,
            Sle if common < full => Ule,
            SDiv if common < full => UDiv,
            SRem if common < full => URem,
            MulHighS if common < full => MulHighU,
            AShr if a.len() < full => LShr,
            _ => op,
        };
        let at = |len: u32, build: &dyn Fn(BV, BV) -> BV| {
            Value::Bits(build(a.bits(len), b.bits(len)), len)
        };
        let test =
            |build: &dyn Fn(BV, BV) -> Bool| Value::Truth(build(a.bits(common), b.bits(common)));
        match (op, right.as_const()) {
            (And, _) if full == 1 => Value::Truth(Bool::and(&[a.truth(), b.truth()])),
            (Or, _) if full == 1 => Value::Truth(Bool::or(&[a.truth(), b.truth()])),
            (Xor, _) if full == 1 => Value::Truth(a.truth().xor(b.truth())),
            // The low bits of these depend only on the low bits of their operands.
            (Add, _) => at(len, &|a, b| a.bvadd(b)),
            (Sub, _) => at(len, &|a, b| a.bvsub(b)),
            (Mul, _) => at(len, &|a, b| a.bvmul(b)),
            (And, _) => at(len, &|a, b| a.bvand(b)),
            (Or, _) => at(len, &|a, b| a.bvor(b)),
            (Xor, _) => at(len, &|a, b| a.bvxor(b)),
            (Shl, _) => at(len.max(b.len()), &|a, b| a.bvshl(b)),
            (LShr, _) => at(common, &|a, b| a.bvlshr(b)),
            (AShr, _) => at(full, &|a, b| a.bvashr(b)),
            (RotateLeft, _) => at(full, &|a, b| {
                let count = b.bvurem(number(full.into(), full));
                a.bvshl(&count).bvor(a.bvlshr(number(full.into(), full).bvsub(count)))
            }),
            (MulHighU, _) => {
                let wide = full + len;
                Value::Bits(a.bits(wide).bvmul(b.bits(wide)).extract(wide - 1, full), len)
            }
            (MulHighS, _) => at(full, &|a, b| {
                a.sign_ext(full).bvmul(b.sign_ext(full)).extract(2 * full - 1, full)
            }),
            (UDiv | URem, Some(divisor @ 1..)) => {
                let (quotient, remainder) = self.divide(operands[0], divisor);
                if op == UDiv { quotient } else { remainder }
            }
            (UDiv, _) => at(if right.min > 0 { common } else { full }, &|a, b| a.bvudiv(b)),
            (URem, _) => at(common, &|a, b| a.bvurem(b)),
            (SDiv, _) => at(full, &|a, b| a.bvsdiv(b)),
            (SRem, _) => at(full, &|a, b| a.bvsrem(b)),
            (Eq, _) => test(&|a, b| a.eq(b)),
            (Ne, _) => test(&|a, b| a.ne(b)),
            (Ult, _) => test(&|a, b| a.bvult(b)),
            (Ule, _) => test(&|a, b| a.bvule(b)),
            (Slt, _) => test(&|a, b| a.bvslt(b)),
            (Sle, _) => test(&|a, b| a.bvsle(b)),
            (FAdd | FSub | FMul | FDiv, _) => {
                self.has_floats = true;
                at(full, &|a, b| float::arithmetic(op, w, [a, b]))
            }
            (FEq | FLt | FLe | FUnordered, _) => {
                self.has_floats = true;
                Value::Truth(float::compare(op, w, &a.bits(full), &b.bits(full)))
            }
        }
    }

    /// Names a quotient and a remainder and multiplies back, which is far smaller than a divider.
    fn divide(&mut self, step: usize, divisor: u64) -> (Value, Value) {
        let dividend = &self.values[step];
        let name = self.problem.steps[step].term.index();
        let unknown = |letter: char, max: u64| {
            Value::Bits(
                BV::new_const(format!("{letter}{name}/{divisor}"), length(max)),
                length(max),
            )
        };
        let (quotient, remainder) =
            (unknown('q', self.facts[step].max / divisor), unknown('r', divisor - 1));
        let wide = (quotient.len() + length(divisor)).max(dividend.len());
        let product = quotient.bits(wide).bvmul(number(divisor, wide));
        self.assertions.push(product.bvadd(remainder.bits(wide)).eq(dividend.bits(wide)));
        self.assertions.push(remainder.member(&Ranges::between(0, divisor - 1)));
        (quotient, remainder)
    }
}

/// Counts `count` bits from `low` with a tree of narrow adders.
fn popcount(bits: &BV, low: u32, count: u32) -> Value {
    if count == 1 {
        return Value::Bits(bits.extract(low, low), 1);
    }
    let (half, len) = (count / 2, length(count.into()));
    let sum = popcount(bits, low, half)
        .bits(len)
        .bvadd(popcount(bits, low + half, count - half).bits(len));
    Value::Bits(sum, len)
}

/// A table as a decision tree on the bits of its index.
struct Tree<'a> {
    table: &'a [u64],
    index: &'a BV,
    len: u32,
}

impl Tree<'_> {
    /// The entry, for an index from `low` to `high`.
    fn select(&self, low: u64, high: u64) -> BV {
        let last = self.table.len() - 1;
        let entries = &self.table[(low as usize).min(last)..=(high.max(low) as usize).min(last)];
        if entries.iter().all(|&entry| entry == entries[0]) {
            return number(entries[0], self.len);
        }
        let bit = (low ^ high).ilog2();
        let middle = high >> bit << bit;
        let upper = self.index.extract(bit, bit).eq(number(1, 1));
        upper.ite(&self.select(middle, high), &self.select(low, middle - 1))
    }
}
