//! What a term is made of.

use super::{BinOp, TriOp, UnOp};
use std::num::NonZeroU32;

/// A term in a [`Terms`](super::Terms) arena. Ids are reused after a collection, so their order
/// says nothing about which term contains which.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Term(pub(super) NonZeroU32);

impl Term {
    /// A small nonzero number, for side tables.
    #[inline]
    pub const fn index(self) -> usize {
        self.0.get() as usize
    }
}

/// A variable. They are numbered from zero in the order they were made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Var(pub(super) u32);

impl Var {
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize
    }
}

/// A table of constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TableId(pub(super) u32);

/// The top of a term.
///
/// A commutative operation has its constant on the right. `Ne`, `Ule` and `Sle` never appear: they
/// are the `Not` of `Eq`, `Ult` and `Slt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Const(u64),
    Var(Var),
    Un(UnOp, Term),
    Bin(BinOp, Term, Term),
    Tri(TriOp, Term, Term, Term),
    /// As many bits as the term is wide, starting at bit `low`.
    Extract {
        of: Term,
        low: u32,
    },
    /// The high part, then the low part.
    Concat(Term, Term),
    ZeroExtend(Term),
    SignExtend(Term),
    Ite(Term, Term, Term),
    /// An index past the end gives the last value.
    Lookup {
        table: TableId,
        index: Term,
    },
}

impl Node {
    /// The same operation on other operands.
    pub fn map(self, mut child: impl FnMut(Term) -> Term) -> Self {
        match self {
            Self::Const(_) | Self::Var(_) => self,
            Self::Un(op, a) => Self::Un(op, child(a)),
            Self::Bin(op, a, b) => Self::Bin(op, child(a), child(b)),
            Self::Tri(op, a, b, c) => Self::Tri(op, child(a), child(b), child(c)),
            Self::Extract { of, low } => Self::Extract { of: child(of), low },
            Self::Concat(high, low) => Self::Concat(child(high), child(low)),
            Self::ZeroExtend(a) => Self::ZeroExtend(child(a)),
            Self::SignExtend(a) => Self::SignExtend(child(a)),
            Self::Ite(c, a, b) => Self::Ite(child(c), child(a), child(b)),
            Self::Lookup { table, index } => Self::Lookup { table, index: child(index) },
        }
    }

    /// The operands, in order.
    #[inline]
    pub fn children(self) -> impl DoubleEndedIterator<Item = Term> + Clone + use<> {
        let none = Term(NonZeroU32::MIN);
        let (children, count) = match self {
            Self::Const(_) | Self::Var(_) => ([none; 3], 0),
            Self::Un(_, a)
            | Self::Extract { of: a, .. }
            | Self::ZeroExtend(a)
            | Self::SignExtend(a)
            | Self::Lookup { index: a, .. } => ([a, none, none], 1),
            Self::Bin(_, a, b) | Self::Concat(a, b) => ([a, b, none], 2),
            Self::Tri(_, a, b, c) | Self::Ite(a, b, c) => ([a, b, c], 3),
        };
        children.into_iter().take(count)
    }
}

/// Which variables a term mentions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    None,
    One(Var),
    Many,
}

impl Support {
    #[inline]
    pub fn union(self, other: Self) -> Self {
        match (self, other) {
            (Self::None, only) | (only, Self::None) => only,
            _ if self == other => self,
            _ => Self::Many,
        }
    }
}
