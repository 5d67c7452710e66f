//! The facts of an operation's result, from those of its operands.

use super::facts::{bit_length, low_mask, sign_bit};
use super::{BinOp, Facts, Node, Term, Terms, TriOp, UnOp, Width, floats};

impl Facts {
    /// The facts of `node`, of width `w`, given those of its children. A variable is unknown.
    #[inline]
    pub fn of(terms: &Terms, node: Node, w: Width, mut child: impl FnMut(Term) -> Self) -> Self {
        match node {
            Node::Const(value) => Self::constant(w, value),
            Node::Var(_) => Self::unknown(w),
            Node::Un(op, a) => Self::un(op, terms.width(a), child(a)),
            Node::Bin(BinOp::Mul, a, b) if a == b => child(a).square(w),
            Node::Bin(op, a, b) => Self::bin(op, terms.width(a), child(a), child(b)),
            Node::Tri(op, a, b, c) => Self::tri(op, w, child(a), child(b), child(c)),
            Node::Extract { of, low } => child(of).extract(low, w),
            Node::Concat(high, low) => child(high).concat(child(low), terms.width(low)),
            Node::ZeroExtend(a) => child(a).zero_extend(terms.width(a), w),
            Node::SignExtend(a) => child(a).sign_extend(terms.width(a), w),
            Node::Ite(c, a, b) => match child(c).as_const() {
                Some(0) => child(b),
                Some(_) => child(a),
                None => child(a).join(child(b)),
            },
            Node::Lookup { table, index } => child(index).lookup(terms.table(table), w),
        }
    }

    pub fn un(op: UnOp, w: Width, a: Self) -> Self {
        let to = op.result_width(w);
        if let Some(a) = a.as_const() {
            return Self::constant(to, op.eval(w, a));
        }
        let possible = !a.zeros & w.mask();
        match op {
            UnOp::Not => a.not(w),
            UnOp::Neg => Self::bin(BinOp::Sub, w, Self::constant(w, 0), a),
            UnOp::Popcount => Self::range(w, op.eval(w, a.ones), op.eval(w, possible)),
            UnOp::LeadingZeros => Self::range(w, op.eval(w, a.max), op.eval(w, a.min)),
            UnOp::TrailingZeros => {
                let limit = if a.min > 0 { bit_length(a.max) - 1 } else { w.bits() };
                Self::range(w, op.eval(w, possible), op.eval(w, a.ones).min(limit.into()))
            }
            UnOp::SwapBytes => Self::bits(w, op.eval(w, a.zeros), op.eval(w, a.ones)).tighten(w),
            _ => floats::unary(op, w, a).unwrap_or(Self::unknown(to)),
        }
    }

    pub fn bin(op: BinOp, w: Width, a: Self, b: Self) -> Self {
        if let (Some(a), Some(b)) = (a.as_const(), b.as_const()) {
            return Self::constant(op.result_width(w), op.eval(w, a, b));
        }
        let loose = match op {
            BinOp::Eq => return Self::verdict(false, a.excludes(w, &b)),
            BinOp::Ne => return Self::verdict(a.excludes(w, &b), false),
            BinOp::Ult => return Self::verdict(a.max < b.min, a.min >= b.max),
            BinOp::Ule => return Self::verdict(a.max <= b.min, a.min > b.max),
            BinOp::Slt => {
                return Self::verdict(a.signed_max < b.signed_min, a.signed_min >= b.signed_max);
            }
            BinOp::Sle => {
                return Self::verdict(a.signed_max <= b.signed_min, a.signed_min > b.signed_max);
            }
            BinOp::Add => a.add(w, b, 0),
            BinOp::Sub => a.add(w, b.not(w), 1),
            BinOp::Mul => a.mul(w, b),
            BinOp::MulHighU => Self {
                min: op.eval(w, a.min, b.min),
                max: op.eval(w, a.max, b.max),
                ..Self::unknown(w)
            },
            BinOp::MulHighS => {
                let (low, high) = a.exact_signed(BinOp::Mul, &b);
                Self::unknown(w).with_signed(w, low >> w.bits(), high >> w.bits())
            }
            BinOp::UDiv => {
                let min = a.min.checked_div(b.max).unwrap_or(0);
                Self { min, max: op.eval(w, a.max, b.min), ..Self::unknown(w) }
            }
            BinOp::URem if a.max < b.min => a,
            BinOp::URem => {
                let max = if b.min == 0 { a.max } else { a.max.min(b.max - 1) };
                Self { max, ..Self::unknown(w) }
            }
            BinOp::SDiv => a.signed_quotient(w, b),
            BinOp::SRem => a.signed_remainder(w, b),
            BinOp::And => {
                Self { max: a.max.min(b.max), ..Self::bits(w, a.zeros | b.zeros, a.ones & b.ones) }
            }
            BinOp::Or => Self {
                min: a.min.max(b.min),
                max: a.max.saturating_add(b.max),
                ..Self::bits(w, a.zeros & b.zeros, a.ones | b.ones)
            },
            BinOp::Xor => Self::bits(
                w,
                a.zeros & b.zeros | a.ones & b.ones,
                a.zeros & b.ones | a.ones & b.zeros,
            ),
            BinOp::Shl => a.shift_left(w, b),
            BinOp::LShr | BinOp::AShr => a.shift_right(op, w, b),
            BinOp::RotateLeft if b.min == b.max => {
                Self::bits(w, op.eval(w, a.zeros, b.min), op.eval(w, a.ones, b.min))
            }
            BinOp::RotateLeft => return Self::unknown(w),
            _ => return floats::binary(op, w, a, b).unwrap_or(Self::unknown(op.result_width(w))),
        };
        loose.tighten(w)
    }

    pub fn tri(op: TriOp, w: Width, a: Self, b: Self, c: Self) -> Self {
        match (a.as_const(), b.as_const(), c.as_const(), op) {
            (Some(a), Some(b), Some(c), _) => Self::constant(w, op.eval(w, a, b, c)),
            (.., TriOp::URemWide) if c.min > 0 => Self::range(w, 0, c.max - 1),
            (.., TriOp::UDivWide) if a.max < c.min => {
                Self::range(w, op.eval(w, a.min, b.min, c.max), op.eval(w, a.max, b.max, c.min))
            }
            _ => Self::unknown(w),
        }
    }

    pub fn extract(self, low: u32, w: Width) -> Self {
        Self::bits(w, self.zeros >> low & w.mask(), self.ones >> low & w.mask())
            .with_unsigned(w, (self.min >> low).into(), (self.max >> low).into())
            .with_signed(w, (self.signed_min >> low).into(), (self.signed_max >> low).into())
            .tighten(w)
    }

    pub fn concat(self, low: Self, low_width: Width) -> Self {
        let shift = low_width.bits();
        Self {
            zeros: self.zeros << shift | low.zeros,
            ones: self.ones << shift | low.ones,
            min: self.min << shift | low.min,
            max: self.max << shift | low.max,
            signed_min: self.signed_min << shift | low.min as i64,
            signed_max: self.signed_max << shift | low.max as i64,
        }
    }

    /// To a greater width.
    pub fn zero_extend(self, from: Width, to: Width) -> Self {
        let zeros = self.zeros | to.mask() & !from.mask();
        Self { zeros, signed_min: self.min as i64, signed_max: self.max as i64, ..self }
    }

    pub fn sign_extend(self, from: Width, to: Width) -> Self {
        let extend = |value| from.signed(value) as u64 & to.mask();
        let (zeros, ones) = (extend(self.zeros), extend(self.ones));
        Self { zeros, ones, min: extend(self.min), max: extend(self.max), ..self }
    }

    /// The facts of the values that this index can select.
    pub fn lookup(self, values: &[u64], w: Width) -> Self {
        let last = values.len() as u64 - 1;
        (self.min.min(last)..=self.max.min(last))
            .filter(|&at| at == last || (at & self.zeros == 0 && !at & self.ones == 0))
            .map(|at| Self::constant(w, values[at as usize]))
            .reduce(Self::join)
            .unwrap_or(Self::unknown(w))
    }

    /// The bounds of the sum, difference or product of the two as signed numbers, without wrapping.
    pub(super) fn exact_signed(&self, op: BinOp, other: &Self) -> (i128, i128) {
        match op {
            BinOp::Add => self.corners(other, i128::wrapping_add),
            BinOp::Sub => self.corners(other, i128::wrapping_sub),
            _ => self.corners(other, i128::wrapping_mul),
        }
    }

    fn corners(&self, other: &Self, f: impl Fn(i128, i128) -> i128) -> (i128, i128) {
        let (a, b) = (self.signed_min.into(), self.signed_max.into());
        let (c, d) = (other.signed_min.into(), other.signed_max.into());
        let (p, q, r, s) = (f(a, c), f(a, d), f(b, c), f(b, d));
        (p.min(q).min(r).min(s), p.max(q).max(r).max(s))
    }

    fn bits(w: Width, zeros: u64, ones: u64) -> Self {
        Self { zeros, ones, ..Self::unknown(w) }
    }

    fn verdict(always: bool, never: bool) -> Self {
        if always || never {
            Self::constant(Width::BOOL, always.into())
        } else {
            Self::unknown(Width::BOOL)
        }
    }

    fn excludes(&self, w: Width, other: &Self) -> bool {
        (self.zeros & other.ones | self.ones & other.zeros) & w.mask() != 0
            || self.max < other.min
            || other.max < self.min
            || self.signed_max < other.signed_min
            || other.signed_max < self.signed_min
    }

    /// Takes the interval of an exact result, if wrapping it to `w` bits keeps it in one piece.
    #[inline]
    fn with_unsigned(mut self, w: Width, low: i128, high: i128) -> Self {
        if low >> w.bits() == high >> w.bits() {
            (self.min, self.max) = (low as u64 & w.mask(), high as u64 & w.mask());
        }
        self
    }

    #[inline]
    fn with_signed(mut self, w: Width, low: i128, high: i128) -> Self {
        let lap = |value: i128| value.wrapping_add(sign_bit(w).into()) >> w.bits();
        if lap(low) == lap(high) {
            (self.signed_min, self.signed_max) = (w.signed(low as u64), w.signed(high as u64));
        }
        self
    }

    fn not(self, w: Width) -> Self {
        Self {
            zeros: self.ones,
            ones: self.zeros,
            min: self.max ^ w.mask(),
            max: self.min ^ w.mask(),
            signed_min: !self.signed_max,
            signed_max: !self.signed_min,
        }
    }

    fn add(self, w: Width, b: Self, carry: u64) -> Self {
        let a = self;
        // A carry is known where the least and the greatest operands agree on it.
        let least = a.ones.wrapping_add(b.ones).wrapping_add(carry);
        let greatest = (!a.zeros).wrapping_add(!b.zeros).wrapping_add(carry);
        let carries = (least ^ a.ones ^ b.ones) | !(greatest ^ a.zeros ^ b.zeros);
        let known = (a.zeros | a.ones) & (b.zeros | b.ones) & carries;
        let sum = |x: i128, y: i128| x.wrapping_add(y).wrapping_add(carry.into());
        Self::bits(w, !least & known, least & known)
            .with_unsigned(w, sum(a.min.into(), b.min.into()), sum(a.max.into(), b.max.into()))
            .with_signed(
                w,
                sum(a.signed_min.into(), b.signed_min.into()),
                sum(a.signed_max.into(), b.signed_max.into()),
            )
    }

    fn mul(self, w: Width, b: Self) -> Self {
        let a = self;
        let known = low_mask(((a.zeros | a.ones) & (b.zeros | b.ones)).trailing_ones());
        let trailing = low_mask(a.zeros.trailing_ones() + b.zeros.trailing_ones()) & w.mask();
        let product = a.ones.wrapping_mul(b.ones);
        let (low, high) = a.exact_signed(BinOp::Mul, &b);
        let result =
            Self::bits(w, !product & known | trailing, product & known).with_signed(w, low, high);
        match a.max.checked_mul(b.max) {
            Some(max) => result.with_unsigned(w, a.min.wrapping_mul(b.min).into(), max.into()),
            None => result,
        }
    }

    fn square(self, w: Width) -> Self {
        let product = Self::bin(BinOp::Mul, w, self, self);
        let size = self.signed_min.unsigned_abs().max(self.signed_max.unsigned_abs());
        let most = size.checked_mul(size).filter(|&most| most <= w.mask());
        most.and_then(|most| product.meet(w, Self::range(w, 0, most))).unwrap_or(product)
    }

    fn signed_quotient(self, w: Width, b: Self) -> Self {
        if b.signed_min <= 0 && b.signed_max >= 0 {
            let limit = i128::from(self.signed_min).abs().max(self.signed_max.into()).max(1);
            return Self::unknown(w).with_signed(w, -limit, limit);
        }
        let (low, high) = self.corners(&b, |a, b| a.checked_div(b).unwrap_or(0));
        Self::unknown(w).with_signed(w, low, high)
    }

    fn signed_remainder(self, w: Width, b: Self) -> Self {
        let (mut signed_min, mut signed_max) = (self.signed_min.min(0), self.signed_max.max(0));
        if b.min > 0 {
            let limit =
                b.signed_min.unsigned_abs().max(b.signed_max.unsigned_abs()).saturating_sub(1)
                    as i64;
            (signed_min, signed_max) = (signed_min.max(-limit), signed_max.min(limit));
        }
        Self { signed_min, signed_max, ..Self::unknown(w) }
    }

    fn shift_left(self, w: Width, count: Self) -> Self {
        if count.min >= w.bits().into() {
            return Self::constant(w, 0);
        }
        let (least, most) = (count.min as u32, count.max.min(w.bits().into()) as u32);
        if least == most {
            return Self::bits(
                w,
                (self.zeros << least | low_mask(least)) & w.mask(),
                self.ones << least & w.mask(),
            )
            .with_unsigned(w, i128::from(self.min) << least, i128::from(self.max) << least)
            .with_signed(
                w,
                i128::from(self.signed_min) << least,
                i128::from(self.signed_max) << least,
            );
        }
        let result = Self::bits(w, low_mask(self.zeros.trailing_ones() + least) & w.mask(), 0);
        if bit_length(self.max) + most > w.bits() {
            return result;
        }
        Self { min: self.min << least, max: self.max.unbounded_shl(most), ..result }
    }

    fn shift_right(self, op: BinOp, w: Width, count: Self) -> Self {
        let (least, most) =
            (|value| op.eval(w, value, count.min), |value| op.eval(w, value, count.max));
        let mut result = Self::unknown(w);
        if count.min == count.max {
            (result.zeros, result.ones) = (least(self.zeros), least(self.ones));
        }
        if op == BinOp::LShr {
            return Self { min: most(self.min), max: least(self.max), ..result };
        }
        let (low, high) = (self.signed_min as u64 & w.mask(), self.signed_max as u64 & w.mask());
        result.signed_min = w.signed(least(low)).min(w.signed(most(low)));
        result.signed_max = w.signed(least(high)).max(w.signed(most(high)));
        result
    }
}
