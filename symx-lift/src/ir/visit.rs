//! The slots that an operation reads and writes.
//!
//! Those of [`Op::Native`] are listed in its [`Native`](super::Native), not here.

use super::{Op, Slot, Src};

impl Op {
    /// The slot that gets the result.
    #[inline]
    pub fn dst(mut self) -> Option<Slot> {
        self.dst_mut().copied()
    }

    #[inline]
    pub fn dst_mut(&mut self) -> Option<&mut Slot> {
        match self {
            Self::Move { dst, .. }
            | Self::Un { dst, .. }
            | Self::Bin { dst, .. }
            | Self::Tri { dst, .. }
            | Self::Extract { dst, .. }
            | Self::Insert { dst, .. }
            | Self::SignExtend { dst, .. }
            | Self::Select { dst, .. }
            | Self::Load { dst, .. } => Some(dst),
            Self::Check { .. }
            | Self::Store { .. }
            | Self::TrapIf { .. }
            | Self::Pin { .. }
            | Self::Native { .. } => None,
        }
    }

    /// Calls `visit` with each slot that is read.
    #[inline]
    pub fn reads(mut self, mut visit: impl FnMut(Slot)) {
        self.reads_mut(|slot| visit(*slot));
    }

    #[inline]
    pub fn reads_mut(&mut self, mut visit: impl FnMut(&mut Slot)) {
        fn slot(src: &mut Src) -> Option<&mut Slot> {
            match src {
                Src::Slot(slot) => Some(slot),
                Src::Imm(_) => None,
            }
        }
        let slots = match self {
            Self::Move { a, .. } | Self::Un { a, .. } | Self::Load { base: a, .. } => {
                [slot(a), None, None]
            }
            Self::Bin { a, b, .. }
            | Self::Insert { into: a, a: b, .. }
            | Self::Store { base: a, a: b, .. } => [slot(a), slot(b), None],
            Self::Tri { a, b, c, .. } => [Some(a), Some(b), Some(c)],
            Self::Check { a, b, c, .. } => [Some(a), slot(b), Some(c)],
            Self::Select { cond, a, b, .. } => [Some(cond), slot(a), slot(b)],
            Self::Extract { a, .. }
            | Self::SignExtend { a, .. }
            | Self::TrapIf { cond: a, .. }
            | Self::Pin { slot: a } => [Some(a), None, None],
            Self::Native { .. } => return,
        };
        let [first, second, third] = slots;
        first.map(&mut visit);
        second.map(&mut visit);
        third.map(&mut visit);
    }
}
