//! Extraction, concatenation and extension: what partial registers and bytewise memory make.

use crate::expr::{BinOp, Node, Term, Terms, TriOp, UnOp, Width};

impl Terms {
    pub(super) fn simplify_extract(&mut self, of: Term, low: u32, w: Width) -> Option<Term> {
        let facts = self.facts(of);
        if (facts.zeros | facts.ones) >> low & w.mask() == w.mask() {
            rule!("extract known bits", self.constant(w, facts.ones >> low));
        }
        let (end, full) = (low + w.bits(), self.width(of).bits());
        match self.node(of) {
            Node::Extract { of, low: inner } => {
                rule!("extract of extract", self.extract(of, inner + low, w))
            }
            Node::Tri(TriOp::UDivWide, _, x, by) if self.as_const(by) == Some(1) => {
                rule!("extract of a wide division by one", self.extract(x, low, w))
            }
            Node::Concat(high, rest) => {
                rule!("extract of concat", self.extract_across(high, rest, low, w))
            }
            // The known bits have covered a range that lies wholly in the extension.
            Node::ZeroExtend(x) => {
                let inside = self.bits(x, low, end.min(self.width(x).bits()));
                rule!("extract of zero extension", self.zero_extend(inside, w))
            }
            Node::SignExtend(x) => {
                let top = self.width(x).bits();
                let inside = self.bits(x, low.min(top - 1), end.min(top));
                rule!("extract of sign extension", self.sign_extend(inside, w))
            }
            _ => {}
        }
        if w == Width::BOOL && end == full {
            rule!("top bit is the sign", self.bin_const(BinOp::Slt, of, 0));
        }
        self.extract_of_operation(of, low, w).or_else(|| self.extract_quotient(of, low, w))
    }

    fn extract_of_operation(&mut self, of: Term, low: u32, w: Width) -> Option<Term> {
        use BinOp::*;
        let (end, full) = (low + w.bits(), self.width(of).bits());
        match self.node(of) {
            Node::Bin(op @ (And | Or | Xor), a, b) => {
                let neutral = |x| {
                    let facts = self.facts(x);
                    (if op == And { facts.ones } else { facts.zeros }) >> low & w.mask() == w.mask()
                };
                if neutral(a) || neutral(b) {
                    rule!(
                        "extract past a mask",
                        self.extract(if neutral(a) { b } else { a }, low, w)
                    );
                }
                let (free_a, free_b) = (self.is_sliced(a), self.is_sliced(b));
                if (free_a && free_b) || (w == Width::BOOL && (free_a || free_b)) {
                    let (a, b) = (self.extract(a, low, w), self.extract(b, low, w));
                    rule!("extract of bitwise", self.bin(op, a, b));
                }
            }
            Node::Un(UnOp::Not, a) if w == Width::BOOL || self.is_sliced(a) => {
                let a = self.extract(a, low, w);
                rule!("extract of not", self.not(a));
            }
            Node::Bin(op @ (Add | Sub | Mul), a, b)
                if low == 0 && self.comes_from(a, w) && self.comes_from(b, w) =>
            {
                let (a, b) = (self.extract(a, 0, w), self.extract(b, 0, w));
                rule!("truncate arithmetic", self.bin(op, a, b));
            }
            Node::Bin(Add, a, k) if low > 0 => {
                let ((x, count), k) = (self.with_const(Shl, a)?, self.as_const(k)?);
                if count == u64::from(low) {
                    let x = self.extract(x, 0, w);
                    rule!("extract of a scaled offset", self.bin_const(Add, x, k >> low));
                }
            }
            Node::Bin(Shl, a, count) => match self.as_const(count)? as u32 {
                count if low >= count => rule!("extract of shift", self.extract(a, low - count, w)),
                count if low == 0 && self.comes_from(a, w) => {
                    let a = self.extract(a, 0, w);
                    rule!("truncate shift", self.bin_const(Shl, a, count.into()));
                }
                _ => {}
            },
            Node::Bin(RotateLeft, a, count) => {
                let start = (low + full - (self.as_const(count)? % u64::from(full)) as u32) % full;
                if start + w.bits() <= full {
                    rule!("extract of rotation", self.extract(a, start, w));
                }
            }
            Node::Un(UnOp::SwapBytes, a) if low / 8 == (end - 1) / 8 => {
                rule!("extract of swap", self.extract(a, full - 8 - (low & !7) + low % 8, w));
            }
            Node::Lookup { .. } => return self.extract_lookup(of, low, w),
            Node::Ite(c, a, b) => {
                let is_pieces = |x| matches!(self.node(x), Node::Concat(..));
                let has_const = self.as_const(a).is_some() || self.as_const(b).is_some();
                if is_pieces(a)
                    || is_pieces(b)
                    || self.is_among_constants(of)
                    || (w == Width::BOOL && has_const)
                {
                    let (a, b) = (self.extract(a, low, w), self.extract(b, low, w));
                    rule!("extract of ite", self.ite(c, a, b));
                }
            }
            _ => {}
        }
        None
    }

    /// Bits `start..end` of `a`.
    pub(super) fn bits(&mut self, a: Term, start: u32, end: u32) -> Term {
        self.extract(a, start, Width::new(end - start))
    }

    fn extract_across(&mut self, high: Term, low: Term, start: u32, w: Width) -> Term {
        let (seam, end) = (self.width(low).bits(), start + w.bits());
        if end <= seam {
            self.extract(low, start, w)
        } else if start >= seam {
            self.extract(high, start - seam, w)
        } else {
            let (high, low) = (self.bits(high, 0, end - seam), self.bits(low, start, seam));
            self.concat(high, low)
        }
    }

    /// Whether extracting from `term` makes something smaller.
    fn is_sliced(&self, term: Term) -> bool {
        matches!(
            self.node(term),
            Node::Const(_) | Node::Concat(..) | Node::ZeroExtend(_) | Node::SignExtend(_)
        )
    }

    /// Whether truncating `term` to `w` bits only undoes its widening.
    fn comes_from(&self, term: Term, w: Width) -> bool {
        match self.node(term) {
            Node::Const(_) => true,
            // Compilers work on small values in 32 bits.
            Node::ZeroExtend(x) | Node::SignExtend(x) => {
                self.width(x) == w || (self.width(x) < w && w == Width::W32)
            }
            Node::Concat(_, x) => self.width(x) == w,
            _ => false,
        }
    }

    /// Concatenations lean to the right, and neighbours that are one value are joined.
    pub(super) fn simplify_concat(&mut self, high: Term, low: Term, w: Width) -> Option<Term> {
        if let Some(joined) = self.join(high, low, w) {
            return Some(joined);
        }
        match (self.node(high), self.node(low)) {
            (Node::Concat(top, middle), _) => {
                let low = self.concat(middle, low);
                rule!("concat leans right", self.concat(top, low))
            }
            (Node::ZeroExtend(x), _) => {
                let narrow = self.concat(x, low);
                rule!("concat of zero extension", self.zero_extend(narrow, w))
            }
            (_, Node::Concat(middle, bottom)) => {
                let high =
                    self.join(high, middle, Width::new(w.bits() - self.width(bottom).bits()))?;
                rule!("concat joins its neighbour", self.concat(high, bottom))
            }
            (Node::Const(k), Node::ZeroExtend(x)) => {
                let zeros = self.width(low).bits() - self.width(x).bits();
                let high = self.constant(Width::new(self.width(high).bits() + zeros), k << zeros);
                rule!("concat gathers zeros", self.concat(high, x))
            }
            _ => None,
        }
    }

    /// The concatenation, if it can be had without a `Concat` between these two.
    fn join(&mut self, high: Term, low: Term, w: Width) -> Option<Term> {
        let (high_width, low_width) = (self.width(high), self.width(low));
        let seam = low_width.bits();
        let nodes = (self.node(high), self.node(low));
        // The other side may have been simplified, so it is compared with what it would be.
        if let Node::Extract { of, low: start } = nodes.0
            && start >= seam
            && self.extract(of, start - seam, low_width) == low
        {
            rule!("join below an extract", self.extract(of, start - seam, w));
        }
        if let Node::Extract { of, low: start } = nodes.1
            && start + w.bits() <= self.width(of).bits()
            && self.extract(of, start + seam, high_width) == high
        {
            rule!("join above an extract", self.extract(of, start, w));
        }
        match nodes {
            (Node::Const(0), _) => rule!("join zeros", self.zero_extend(low, w)),
            (Node::Const(a), Node::Const(b)) => {
                rule!("join constants", self.constant(w, a << seam | b))
            }
            (Node::Extract { of, low: 0 }, Node::Const(0)) if self.width(of) == w => {
                rule!("join to a shift", self.bin_const(BinOp::Shl, of, seam.into()))
            }
            (Node::Ite(c, a, b), Node::Ite(d, x, y)) if c == d => {
                let (then, otherwise) = (self.concat(a, x), self.concat(b, y));
                if self.shared_seam(then, otherwise).is_some() {
                    return None;
                }
                rule!("join ites", self.ite(c, then, otherwise))
            }
            (Node::SignExtend(sign), _)
                if self.width(sign) == Width::BOOL && self.bits(low, seam - 1, seam) == sign =>
            {
                rule!("join a sign", self.sign_extend(low, w))
            }
            (Node::SignExtend(x), _) => {
                let narrow = self.join(x, low, Width::new(self.width(x).bits() + seam))?;
                rule!("join under a sign", self.sign_extend(narrow, w))
            }
            _ => None,
        }
    }

    pub(super) fn simplify_zero_extend(&mut self, a: Term, w: Width) -> Option<Term> {
        match self.node(a) {
            Node::ZeroExtend(x) => rule!("zero-extend twice", self.zero_extend(x, w)),
            Node::Extract { of, low: 0 } if self.fits(of, self.width(a)) => {
                rule!("zero-extend undoes truncation", self.resize(of, w))
            }
            _ => None,
        }
    }

    pub(super) fn simplify_sign_extend(&mut self, a: Term, w: Width) -> Option<Term> {
        match self.node(a) {
            _ if self.facts(a).signed_min >= 0 => {
                rule!("sign-extend non-negative", self.zero_extend(a, w))
            }
            Node::SignExtend(x) => rule!("sign-extend twice", self.sign_extend(x, w)),
            Node::Extract { of, low: 0 } if self.fits_signed(of, self.width(a)) => {
                rule!("sign-extend undoes truncation", self.resize_signed(of, w))
            }
            _ => None,
        }
    }
}
