//! What a register or a run of memory holds.

use crate::expr::{Node, Term, Terms, Width};

/// A number, or a term that stands for its zero extension to any width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Known(u64),
    Term(Term),
}

impl Value {
    /// The plainest value equal to `term`.
    #[inline]
    pub fn of(terms: &Terms, term: Term) -> Self {
        match terms.node(term) {
            Node::Const(number) => Self::Known(number),
            Node::ZeroExtend(narrow) => Self::Term(narrow),
            _ => Self::Term(term),
        }
    }

    /// The low `width` bits, as a term of exactly that width.
    #[inline]
    pub fn term(self, terms: &mut Terms, width: Width) -> Term {
        match self {
            Self::Known(number) => terms.constant(width, number & width.mask()),
            Self::Term(term) if terms.width(term) == width => term,
            Self::Term(term) => terms.resize(term, width),
        }
    }

    /// The `width` bits that start at bit `low`.
    #[inline]
    pub fn bits(self, terms: &mut Terms, low: u32, width: Width) -> Self {
        match self {
            Self::Known(number) => Self::Known((number >> low) & width.mask()),
            Self::Term(term) => {
                let present = terms.width(term).bits();
                if low == 0 && present <= width.bits() {
                    self
                } else if low >= present {
                    Self::Known(0)
                } else {
                    let part =
                        terms.extract(term, low, Width::new(width.bits().min(present - low)));
                    Self::of(terms, part)
                }
            }
        }
    }

    /// `self` placed above the `width` bits of `low`. The result must fit in 64 bits.
    pub fn above(self, terms: &mut Terms, low: Self, width: Width) -> Self {
        let high = match (self, low) {
            (Self::Known(0), _) => return low,
            (Self::Known(high), Self::Known(low)) => {
                return Self::Known(high << width.bits() | low);
            }
            (Self::Known(high), _) => terms.constant(Width::new(64 - high.leading_zeros()), high),
            (Self::Term(high), _) => high,
        };
        let low = low.term(terms, width);
        let joined = terms.concat(high, low);
        Self::of(terms, joined)
    }

    /// `then` where the one-bit `cond` holds, else `otherwise`.
    pub fn select(terms: &mut Terms, cond: Term, then: Self, otherwise: Self) -> Self {
        if then == otherwise {
            return then;
        }
        let width = then.width(terms).max(otherwise.width(terms));
        let (then, otherwise) = (then.term(terms, width), otherwise.term(terms, width));
        let chosen = terms.ite(cond, then, otherwise);
        Self::of(terms, chosen)
    }

    /// A usual width that holds the value.
    fn width(self, terms: &Terms) -> Width {
        match self {
            Self::Known(0 | 1) => Width::BOOL,
            Self::Known(number) => {
                Width::new((64 - number.leading_zeros()).next_power_of_two().max(8))
            }
            Self::Term(term) => terms.width(term),
        }
    }
}
