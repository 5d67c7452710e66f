//! Floats. Few laws survive rounding and NaNs, so these are mostly about conversions that lose nothing.

use crate::expr::facts::sign_bit;
use crate::expr::{BinOp, Node, Term, Terms, UnOp, Width, infinity};
use crate::tuning::WHOLE_FLOAT_DEPTH;
use BinOp::*;

impl Terms {
    pub(super) fn simplify_float_un(&mut self, op: UnOp, a: Term) -> Option<Term> {
        if let UnOp::FloatToInt(to) = op {
            let whole = self
                .whole_number(a, WHOLE_FLOAT_DEPTH)
                .filter(|&whole| self.fits_signed(whole, to))?;
            rule!("integer through a float", self.resize_signed(whole, to));
        }
        let Node::Un(inner, x) = self.node(a) else { return None };
        match (op, inner) {
            (UnOp::FRound(_), UnOp::IntToFloat(_) | UnOp::FRound(_)) => {
                rule!("round a whole number", a)
            }
            (UnOp::FConvert(Width::W32), UnOp::FConvert(Width::W64))
                if self.width(x) == Width::W32 =>
            {
                let (is_nan, quiet) = (self.bin(FUnordered, x, x), self.bin_const(Or, x, 1 << 22));
                rule!("float through a wider one", self.ite(is_nan, quiet, x))
            }
            _ => None,
        }
    }

    pub(super) fn simplify_float_bin(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        let w = self.width(a);
        match (op, self.node(a), self.node(b)) {
            (FLt, ..) if a == b => rule!("float below itself", self.truth(false)),
            (FEq | FLe, ..) if a == b => {
                let is_nan = self.bin(FUnordered, a, a);
                rule!("float equal to itself", self.not(is_nan))
            }
            (FUnordered, ..) if a != b => {
                let (a, b) = (self.bin(FUnordered, a, a), self.bin(FUnordered, b, b));
                rule!("either is a NaN", self.or(a, b))
            }
            (FUnordered, Node::Un(UnOp::FConvert(_) | UnOp::FRound(_), x), _) => {
                rule!("NaN before converting", self.bin(FUnordered, x, x))
            }
            // Only the bits of a NaN depend on the order of the operands, and no comparison sees them.
            (FEq | FLt | FLe | FUnordered, Node::Bin(inner @ (FAdd | FMul), x, y), _) if x > y => {
                let sorted = self.bin(inner, y, x);
                rule!("commute a left float", self.bin(op, sorted, if a == b { sorted } else { b }))
            }
            (FEq | FLt | FLe, _, Node::Bin(inner @ (FAdd | FMul), x, y)) if x > y => {
                let sorted = self.bin(inner, y, x);
                rule!("commute a right float", self.bin(op, a, sorted))
            }
            (FLt, Node::Bin(FMul, x, y), Node::Const(k))
                if x == y && (k == 0 || k >= sign_bit(w)) =>
            {
                rule!("a square is not negative", self.truth(false))
            }
            (FEq | FLt | FLe, ..) => {
                let (x, y) = (
                    self.whole_number(a, WHOLE_FLOAT_DEPTH)?,
                    self.whole_number(b, WHOLE_FLOAT_DEPTH)?,
                );
                rule!(
                    "compare whole floats",
                    self.bin(
                        match op {
                            FEq => Eq,
                            FLt => Slt,
                            _ => Sle,
                        },
                        x,
                        y
                    )
                )
            }
            _ => None,
        }
    }

    /// The signed integer that a float is exactly, if it was converted from one or is such a constant.
    fn whole_number(&mut self, float: Term, depth: u32) -> Option<Term> {
        let w = self.width(float);
        let exact = Width::new(infinity(w).trailing_zeros() + 2);
        match self.node(float) {
            Node::Un(UnOp::IntToFloat(_), x) if self.fits_signed(x, exact) => {
                Some(self.sign_extend(x, Width::W64))
            }
            Node::Ite(c, a, b) if depth > 0 => {
                let (a, b) = (self.whole_number(a, depth - 1)?, self.whole_number(b, depth - 1)?);
                Some(self.ite(c, a, b))
            }
            Node::Const(bits) => {
                let whole = UnOp::FloatToInt(Width::W64).eval(w, bits);
                let same = FEq.eval(w, UnOp::IntToFloat(w).eval(Width::W64, whole), bits) == 1;
                same.then(|| self.constant(Width::W64, whole))
            }
            _ => None,
        }
    }
}
