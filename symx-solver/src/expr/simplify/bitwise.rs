//! Masks, shifts and rotations. A right shift by a constant becomes an extraction.

use crate::expr::facts::{bit_length, low_mask};
use crate::expr::{BinOp, Node, Term, Terms, UnOp, Width};
use BinOp::*;

impl Terms {
    pub(super) fn simplify_un(&mut self, op: UnOp, a: Term) -> Option<Term> {
        let w = self.width(a);
        match (op, self.node(a)) {
            (UnOp::Neg, _) if w == Width::BOOL => rule!("negate a bit", a),
            (UnOp::Neg | UnOp::SwapBytes, Node::Un(inner, x)) if inner == op => {
                rule!("involution", x)
            }
            (UnOp::Neg, Node::Bin(Sub, x, y)) => rule!("negate a difference", self.bin(Sub, y, x)),
            (UnOp::Neg, Node::ZeroExtend(x)) if self.width(x) == Width::BOOL => {
                rule!("negate to a mask", self.sign_extend(x, w))
            }
            (UnOp::SwapBytes, _) if w == Width::W8 => rule!("swap one byte", a),
            (UnOp::SwapBytes, Node::Concat(..) | Node::ZeroExtend(_)) => {
                let mut swapped = self.extract(a, w.bits() - 8, Width::W8);
                for byte in (0..w.bits() / 8 - 1).rev() {
                    let byte = self.extract(a, byte * 8, Width::W8);
                    swapped = self.concat(byte, swapped);
                }
                rule!("swap separate bytes", swapped)
            }
            (UnOp::Popcount, Node::ZeroExtend(x)) => {
                let count = self.un(op, x);
                rule!("narrow popcount", self.zero_extend(count, w))
            }
            _ => self.simplify_float_un(op, a),
        }
    }

    pub(super) fn simplify_bitwise(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        let w = self.width(a);
        if a == b {
            rule!("bitwise with itself", if op == Xor { self.constant(w, 0) } else { a });
        }
        if self.node(a) == Node::Un(UnOp::Not, b) || self.node(b) == Node::Un(UnOp::Not, a) {
            rule!(
                "bitwise with its complement",
                self.constant(w, if op == And { 0 } else { u64::MAX })
            );
        }
        for (x, y) in [(a, b), (b, a)] {
            let (of_x, of_y) = (self.facts(x), self.facts(y));
            let unchanged = match op {
                And => of_x.zeros | of_y.ones,
                Or => of_x.ones | of_y.zeros,
                _ => of_y.zeros,
            };
            if unchanged == w.mask() {
                rule!("redundant mask", x);
            }
            if let Node::Bin(inner @ (And | Or | Xor), p, q) = self.node(x)
                && (p == y || q == y)
            {
                match (op, inner) {
                    (Xor, Xor) => rule!("xor twice", if p == y { q } else { p }),
                    (And, And) | (Or, Or) => rule!("repeated operand", x),
                    (And, Or) | (Or, And) => rule!("absorption", y),
                    _ => {}
                }
            }
        }
        if op == Xor && self.as_const(b) == Some(w.mask()) {
            rule!("xor with ones", self.not(a));
        }
        if w == Width::BOOL {
            return self.simplify_boolean(op, a, b);
        }
        if let Some(narrow) = self.narrow_bitwise_width(op, a, b) {
            rule!("narrow bitwise", self.narrowed(op, a, b, narrow));
        }
        match self.as_const(b) {
            Some(k) => self.simplify_mask(op, a, k),
            None => self.assemble(op, a, b).or_else(|| self.assemble(op, b, a)),
        }
    }

    fn narrow_bitwise_width(&self, op: BinOp, a: Term, b: Term) -> Option<Width> {
        if self.fits(a, Width::BOOL) && self.fits(b, Width::BOOL) {
            return Some(Width::BOOL);
        }
        match (op, self.node(a), self.node(b)) {
            (And, Node::ZeroExtend(x), Node::ZeroExtend(y)) => {
                Some(self.width(x).min(self.width(y)))
            }
            (And, Node::ZeroExtend(x), _) | (And, _, Node::ZeroExtend(x)) => Some(self.width(x)),
            _ => self.narrow_width(a, b),
        }
    }

    fn simplify_mask(&mut self, op: BinOp, a: Term, k: u64) -> Option<Term> {
        let w = self.width(a);
        if let Some((x, inner)) = self.with_const(op, a) {
            rule!("gather masks", self.bin_const(op, x, op.eval(w, inner, k)));
        }
        let kept = bit_length(k);
        if op == And
            && (1..w.bits()).contains(&kept)
            && (k | self.facts(a).zeros).trailing_ones() >= kept
        {
            let low = self.bits(a, 0, kept);
            rule!("low mask", self.zero_extend(low, w));
        }
        if let Node::Concat(high, low) = self.node(a) {
            let (high_width, low_width) = (self.width(high), self.width(low));
            let (high_mask, low_mask) = (k >> low_width.bits(), k & low_width.mask());
            if [0, high_width.mask()].contains(&high_mask)
                || [0, low_width.mask()].contains(&low_mask)
            {
                let (high, low) =
                    (self.bin_const(op, high, high_mask), self.bin_const(op, low, low_mask));
                rule!("mask one part", self.concat(high, low));
            }
        }
        None
    }

    /// Recognizes a value that is put together from parts, or chosen by a mask.
    fn assemble(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        let w = self.width(a);
        if op == And {
            let Node::SignExtend(c) = self.node(a) else { return None };
            if self.width(c) == Width::BOOL {
                let zero = self.constant(w, 0);
                rule!("mask by a condition", self.ite(c, b, zero));
            }
            return None;
        }
        let seam = self.facts(a).zeros.trailing_ones();
        if (1..w.bits()).contains(&seam) && self.facts(b).max <= low_mask(seam) {
            let (high, low) = (self.bits(a, seam, w.bits()), self.bits(b, 0, seam));
            rule!("or of separate parts", self.concat(high, low));
        }
        None
    }

    pub(super) fn simplify_shift(&mut self, op: BinOp, a: Term, count: Term) -> Option<Term> {
        let w = self.width(a);
        let Some(count) = self.as_const(count) else {
            if op == AShr && self.facts(a).signed_min >= 0 {
                rule!("shift non-negative", self.bin(LShr, a, count));
            }
            return None;
        };
        let bits = u64::from(w.bits());
        let effective = match op {
            RotateLeft => count % bits,
            AShr => count.min(bits - 1),
            _ => count.min(bits),
        };
        match op {
            _ if effective == 0 => rule!("shift by nothing", a),
            _ if effective == bits => rule!("shift everything out", self.constant(w, 0)),
            LShr | AShr => {
                let high = self.bits(a, effective as u32, w.bits());
                rule!(
                    "shift right",
                    if op == LShr { self.zero_extend(high, w) } else { self.sign_extend(high, w) }
                )
            }
            Shl => self.simplify_shift_left(a, effective as u32),
            _ if effective != count => rule!("reduce rotation", self.bin_const(op, a, effective)),
            _ => self.simplify_rotation(a, effective as u32),
        }
    }

    fn simplify_shift_left(&mut self, a: Term, count: u32) -> Option<Term> {
        let w = self.width(a);
        if let Some((x, factor)) = self.scaled(a) {
            rule!("gather shifts", self.bin_const(Mul, x, factor << count));
        }
        if let Node::ZeroExtend(x) = self.node(a)
            && let Node::Extract { of, low } = self.node(x)
            && low == count
            && self.width(of) == w
        {
            rule!("shift back", self.bin_const(And, of, self.width(x).mask() << count));
        }
        None
    }

    fn simplify_rotation(&mut self, a: Term, count: u32) -> Option<Term> {
        let bits = self.width(a).bits();
        if let Some((x, inner)) = self.with_const(RotateLeft, a) {
            rule!(
                "gather rotations",
                self.bin_const(
                    RotateLeft,
                    x,
                    (inner % u64::from(bits) + u64::from(count)) % u64::from(bits)
                )
            );
        }
        if let Node::Concat(..) = self.node(a) {
            let (high, low) = (self.bits(a, 0, bits - count), self.bits(a, bits - count, bits));
            rule!("rotate parts", self.concat(high, low));
        }
        None
    }
}
