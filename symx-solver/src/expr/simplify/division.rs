//! Division, and the multiplications by a reciprocal that compilers write in its place. One of those
//! is taken for a division only if it is exact over the whole range of its operand.

use super::holds_signed;
use crate::expr::{BinOp, Node, Term, Terms, TriOp, Width};
use crate::tuning::RECIPROCAL_DEPTH;
use BinOp::*;

/// The integer `floor(x * factor / 2^shift)`.
#[derive(Clone, Copy)]
struct Fraction {
    x: Term,
    factor: i128,
    shift: u32,
}

impl Fraction {
    fn shifted(self, by: u32) -> Self {
        Self { shift: self.shift + by, ..self }
    }

    /// The `d` for which `n * factor / 2^shift` lies in `n / d .. n / d + 1` for all `n` up to `limit`,
    /// and the excess of `factor * d` over `2^shift`. If `closed`, the upper end is allowed.
    fn divisor(self, limit: u64, closed: bool) -> Option<(u64, u128)> {
        let factor = u128::try_from(self.factor)
            .ok()
            .filter(|&factor| factor > 0 && !factor.is_power_of_two())?;
        // The scale may be 2^128, so it is held less one.
        let scale = u128::MAX.checked_shr(128u32.checked_sub(self.shift)?)?;
        let divisor = u64::try_from(scale / factor + 1).ok().filter(|&d| d > 2 && d <= limit)?;
        let excess = factor - 1 - scale % factor;
        // The error matters most for the last operand that is just below a multiple.
        let worst = limit - (limit % divisor + 1) % divisor;
        let error = excess.checked_mul(worst.into())?;
        (error.saturating_sub(closed.into()) <= scale).then_some((divisor, excess))
    }
}

impl Terms {
    pub(super) fn simplify_division(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        let (of_a, of_b) = (self.facts(a), self.facts(b));
        match (op, of_b.as_const()) {
            (SDiv | SRem, _) if of_a.signed_min >= 0 && of_b.signed_min >= 0 => {
                rule!("divide non-negatives", self.bin(if op == SDiv { UDiv } else { URem }, a, b))
            }
            (SDiv | SRem, _) => return None,
            (URem, _) if of_a.max < of_b.min => rule!("remainder of a small value", a),
            (UDiv, Some(k)) if k.is_power_of_two() => {
                rule!(
                    "divide by a power of two",
                    self.bin_const(LShr, a, k.trailing_zeros().into())
                )
            }
            (URem, Some(k)) if k.is_power_of_two() => {
                rule!("remainder by a power of two", self.bin_const(And, a, k - 1))
            }
            _ => {}
        }
        let narrow = self.narrow_width(a, b).filter(|_| op == URem || of_b.min > 0)?;
        rule!("narrow division", self.narrowed(op, a, b, narrow))
    }

    pub(super) fn simplify_wide_division(
        &mut self,
        op: TriOp,
        high: Term,
        low: Term,
        by: Term,
    ) -> Option<Term> {
        let sign = u64::from(self.width(low).bits() - 1);
        match op {
            TriOp::UDivWide | TriOp::URemWide if self.as_const(high) == Some(0) => {
                rule!(
                    "divide with a zero high half",
                    self.bin(if op == TriOp::UDivWide { UDiv } else { URem }, low, by)
                )
            }
            TriOp::SDivWide | TriOp::SRemWide if self.bin_const(AShr, low, sign) == high => {
                rule!(
                    "divide with a sign high half",
                    self.bin(if op == TriOp::SDivWide { SDiv } else { SRem }, low, by)
                )
            }
            _ => None,
        }
    }

    /// The high half of `x * factor`, if that is a quotient.
    pub(super) fn high_quotient(&mut self, x: Term, factor: u64) -> Option<Term> {
        let w = self.width(x);
        let quotient = self.quotient(Fraction { x, factor: factor.into(), shift: w.bits() })?;
        rule!("quotient from a high half", self.resize(quotient, w))
    }

    /// The top bits of `of`, if they are a quotient.
    pub(super) fn extract_quotient(&mut self, of: Term, low: u32, w: Width) -> Option<Term> {
        if low == 0 || self.facts(of).max >> low > w.mask() {
            return None;
        }
        if let Some((x, divisor)) = self.with_const(UDiv, of).filter(|&(_, divisor)| divisor != 0) {
            // The facts have shown that some quotient reaches bit `low`, so this does not overflow.
            let quotient = self.bin_const(UDiv, x, divisor << low);
            rule!("shift a quotient", self.resize(quotient, w));
        }
        let fraction = self.fraction(of, RECIPROCAL_DEPTH)?.shifted(low);
        let quotient = self.quotient(fraction)?;
        rule!("quotient from top bits", self.resize(quotient, w))
    }

    fn quotient(&mut self, fraction: Fraction) -> Option<Term> {
        let (divisor, _) = fraction.divisor(self.facts(fraction.x).max, false)?;
        // An even divisor's twos may have been shifted out of the operand first.
        let narrow = if let Node::ZeroExtend(x) = self.node(fraction.x) { x } else { fraction.x };
        Some(match self.node(narrow) {
            Node::Extract { of, low }
                if (divisor..=self.width(narrow).mask()).contains(&(self.facts(of).max >> low)) =>
            {
                self.bin_const(UDiv, of, divisor << low)
            }
            _ => self.bin_const(UDiv, fraction.x, divisor),
        })
    }

    /// The unsigned value of `term`, as a fraction of another's.
    fn fraction(&mut self, term: Term, depth: u32) -> Option<Fraction> {
        let (w, depth) = (self.width(term), depth.checked_sub(1)?);
        match self.node(term) {
            Node::ZeroExtend(x) => self.fraction(x, depth),
            Node::Extract { of, low } if self.facts(of).max >> low <= w.mask() => {
                Some(self.fraction(of, depth)?.shifted(low))
            }
            Node::Bin(Mul, x, k) if self.is_exact(Mul, term) => {
                Some(Fraction { x, factor: self.as_const(k)?.into(), shift: 0 })
            }
            Node::Bin(MulHighU, x, k) => {
                Some(Fraction { x, factor: self.as_const(k)?.into(), shift: w.bits() })
            }
            Node::Bin(Add, a, b) => {
                self.averaged(a, b, depth).or_else(|| self.averaged(b, a, depth))
            }
            _ => None,
        }
    }

    /// Recognizes `half + t` as `(x - t) / 2 + t`, by which a factor gets one bit more than a register has.
    fn averaged(&mut self, half: Term, t: Term, depth: u32) -> Option<Fraction> {
        let w = self.width(t);
        let Node::ZeroExtend(_) = self.node(half) else { return None };
        let Fraction { x, factor, shift } = self.fraction(t, depth)?;
        if shift > 64 || factor >> shift != 0 || !self.fits(x, w) {
            return None;
        }
        let resized = self.resize(x, w);
        let difference = self.bin(Sub, resized, t);
        (self.bin_const(LShr, difference, 1) == half).then_some(Fraction {
            x,
            factor: factor + (1 << shift),
            shift: shift + 1,
        })
    }

    /// Recognizes a signed quotient: a fraction, which rounds down, plus one if it is negative.
    pub(super) fn corrected_quotient(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        let (rounded, negative) = match (op, self.node(a), self.node(b)) {
            (Add, Node::ZeroExtend(sign), _) if self.width(sign) == Width::BOOL => (b, sign),
            (Add, _, Node::ZeroExtend(sign)) | (Sub, _, Node::SignExtend(sign)) => (a, sign),
            _ => return None,
        };
        let (signed, 0) = self.with_const(Slt, negative)? else { return None };
        let fraction = self.signed_fraction(rounded, RECIPROCAL_DEPTH)?;
        let x = fraction.x;
        if signed != x
            && !self
                .signed_fraction(signed, RECIPROCAL_DEPTH)
                .is_some_and(|other| other.x == x && other.factor > 0)
        {
            return None;
        }
        let facts = self.facts(x);
        let magnitude = facts.signed_min.unsigned_abs().max(facts.signed_max.unsigned_abs());
        let (divisor, _) = fraction.divisor(magnitude, true).filter(|&(_, excess)| excess > 0)?;
        fraction.divisor(facts.signed_max.max(divisor as i64) as u64, false)?;
        if divisor > self.width(x).mask() >> 1 {
            return None;
        }
        let quotient = self.bin_const(SDiv, x, divisor);
        rule!("signed quotient", self.resize_signed(quotient, self.width(a)))
    }

    /// The signed value of `term`, as a fraction of another's.
    fn signed_fraction(&self, term: Term, depth: u32) -> Option<Fraction> {
        let (w, depth) = (self.width(term), depth.checked_sub(1)?);
        let product = |x, k, shift| {
            let x = if let Node::SignExtend(narrow) = self.node(x) { narrow } else { x };
            Some(Fraction { x, factor: w.signed(self.as_const(k)?).into(), shift })
        };
        match self.node(term) {
            Node::SignExtend(x) => self.signed_fraction(x, depth),
            Node::Extract { of, low } => {
                let facts = self.facts(of);
                let whole = holds_signed(
                    w,
                    (facts.signed_min >> low).into(),
                    (facts.signed_max >> low).into(),
                );
                Some(self.signed_fraction(of, depth).filter(|_| whole)?.shifted(low))
            }
            Node::Bin(Mul, x, k) if !self.overflows_signed(Mul, x, k) => product(x, k, 0),
            Node::Bin(MulHighS, x, k) => product(x, k, w.bits()),
            // A factor that reads as negative is put right by adding the operand once.
            Node::Bin(Add, a, b) => [(a, b), (b, a)].into_iter().find_map(|(part, added)| {
                let fraction =
                    self.signed_fraction(part, depth).filter(|fraction| fraction.shift <= 64)?;
                let same = added == fraction.x || self.node(added) == Node::SignExtend(fraction.x);
                let factor = fraction.factor + (1 << fraction.shift);
                (same && fraction.factor < 0 && factor > 0)
                    .then_some(Fraction { factor, ..fraction })
            }),
            _ => None,
        }
    }
}
