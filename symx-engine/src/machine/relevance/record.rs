//! What a trace logs of one run of a block.
//!
//! A *record* has the addresses that only the run can tell, then the stack pointer at the block's
//! start, then the block's number. So a log is read from its end. Most accesses are at a fixed distance
//! from the stack pointer, and need no word of their own.

use crate::expr::{BinOp, Width};
use crate::image::Image;
use crate::ir::{Addr, Block, Op, Slot, Src};
use crate::tuning::machine::NEAR_STACK;

/// Stands for a symbolic address. What that access read has events of its own.
pub const SYMBOLIC: u64 = u64::MAX;

/// Where these words are, counted back from the end of a record.
pub const NUMBER: usize = 1;
pub const STACK: usize = 2;

/// How the address of an operation is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Whereabouts {
    /// It has none, or loads what no state can write.
    Nowhere,
    /// It is this far from the record's stack pointer.
    Stack(i32),
    /// It is this many words before the end of the record.
    Logged(u16),
}

pub struct Record {
    pub number: u32,
    pub words: usize,
    /// One for each operation.
    pub accesses: Box<[Whereabouts]>,
}

impl Record {
    pub fn of(block: &Block, number: u32, image: &Image) -> Self {
        const RSP: Src = Src::Slot(Slot::RSP);
        let (mut words, mut moved) = (STACK as u16, Some(0i64));
        let accesses = block.ops.iter().map(|op| {
            let access = match *op {
                Op::Load { base: Src::Imm(base), disp, .. }
                    if image.is_read_only_word(Addr(base).offset(i64::from(disp) as u64)) =>
                {
                    Whereabouts::Nowhere
                }
                Op::Load { base, disp, .. } | Op::Store { base, disp, .. } => {
                    match moved.filter(|_| base == RSP).map(|it| it.wrapping_add(disp.into())) {
                        Some(offset) if offset.unsigned_abs() < NEAR_STACK => {
                            Whereabouts::Stack(offset as i32)
                        }
                        _ => {
                            words += 1;
                            Whereabouts::Logged(words)
                        }
                    }
                }
                _ => Whereabouts::Nowhere,
            };
            moved = match *op {
                Op::Bin { op, w: Width::W64, dst: Slot::RSP, a: RSP, b: Src::Imm(by) }
                    if matches!(op, BinOp::Add | BinOp::Sub) =>
                {
                    moved.map(|it| op.eval(Width::W64, it as u64, by) as i64)
                }
                Op::Native { .. } => None,
                _ => moved.filter(|_| op.dst() != Some(Slot::RSP)),
            };
            access
        });
        let accesses = accesses.collect();
        Self { number, words: words.into(), accesses }
    }
}
