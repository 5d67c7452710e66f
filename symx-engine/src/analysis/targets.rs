//! Where indirect jumps and calls go, found by following constants through registers.

use crate::expr::{BinOp, Width};
use crate::image::Image;
use crate::ir::{Addr, Block, Exit, Op, Slot, Src};

/// The general registers that a call preserves under the System V ABI.
pub const CALLEE_SAVED: [usize; 7] = [3, 4, 5, 12, 13, 14, 15];

/// Where a block's exit leads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Known(Addr),
    Table(Table),
    Unknown,
}

/// A jump table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Table {
    pub start: Addr,
    /// Whether its entries are 32-bit distances from its start, or else addresses.
    relative: bool,
}

impl Table {
    pub fn entry_address(self, index: u64) -> Addr {
        self.start.offset(index * if self.relative { 4 } else { 8 })
    }

    pub fn entry(self, image: &Image, index: u64) -> Option<Addr> {
        let at = self.entry_address(index);
        if self.relative {
            Some(self.start.offset(i32::from_le_bytes(read_constant(image, at)?) as u64))
        } else {
            Some(Addr(u64::from_le_bytes(read_constant(image, at)?)))
        }
    }
}

fn read_constant<const N: usize>(image: &Image, addr: Addr) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    (!image.region(addr)?.writable && image.read(addr, &mut bytes)).then_some(bytes)
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Value {
    #[default]
    Unknown,
    Constant(u64),
    /// The 64 bits at this address.
    Stored(u64),
    /// This address plus an index.
    Indexed(u64),
    /// A 32-bit entry of the table at this address.
    Distance(u64),
    Entry(Table),
}

/// What the general registers are known to hold.
#[derive(Clone, Default)]
pub struct Constants([Value; 16]);

impl Constants {
    /// Keeps what `other` agrees with, and tells whether anything was lost.
    pub fn meet(&mut self, other: &Self) -> bool {
        let before = self.0;
        for (own, other) in self.0.iter_mut().zip(other.0) {
            if *own != other {
                *own = Value::Unknown;
            }
        }
        self.0 != before
    }

    /// Moves to after `block`, and gives the target of its jump or call.
    pub fn run(&mut self, block: &Block, image: &Image) -> Target {
        let mut slots = vec![Value::Unknown; usize::from(block.slots).max(Slot::REGISTERS)];
        slots[..16].copy_from_slice(&self.0);
        for op in &block.ops {
            if let Some(dst) = op.dst() {
                slots[dst.index()] = result(op, |src| read(&slots, src));
            } else if let Op::Native { index } = *op {
                block.native[usize::from(index)]
                    .writes
                    .iter()
                    .for_each(|slot| slots[slot.index()] = Value::Unknown);
            }
        }
        let clobbers = matches!(block.exit, Exit::Call(_) | Exit::Syscall);
        self.0 = std::array::from_fn(|register| match slots[register] {
            _ if clobbers && !CALLEE_SAVED.contains(&register) => Value::Unknown,
            Value::Indexed(_) => Value::Unknown,
            value => value,
        });
        let (Exit::Jump(target) | Exit::Call(target)) = block.exit else { return Target::Unknown };
        match read(&slots, target) {
            Value::Constant(addr) => Target::Known(Addr(addr)),
            Value::Stored(at) => read_constant(image, Addr(at))
                .map_or(Target::Unknown, |bytes| Target::Known(Addr(u64::from_le_bytes(bytes)))),
            Value::Entry(table) => Target::Table(table),
            _ => Target::Unknown,
        }
    }
}

fn read(slots: &[Value], src: Src) -> Value {
    match src {
        Src::Imm(value) => Value::Constant(value),
        Src::Slot(slot) => slots[slot.index()],
    }
}

fn result(op: &Op, read: impl Fn(Src) -> Value) -> Value {
    use Value::*;
    match *op {
        Op::Move { w: Width::W64, a, .. } => read(a),
        Op::SignExtend { from: Width::W32, w: Width::W64, a, .. } => match read(Src::Slot(a)) {
            Distance(table) => Distance(table),
            _ => Unknown,
        },
        Op::Bin { op: BinOp::Add, w: Width::W64, a, b, .. } => match (read(a), read(b)) {
            (Constant(a), Constant(b)) => Constant(a.wrapping_add(b)),
            (Constant(base), Distance(table)) | (Distance(table), Constant(base))
                if base == table =>
            {
                Entry(Table { start: Addr(table), relative: true })
            }
            (Constant(base), _) | (_, Constant(base)) => Indexed(base),
            _ => Unknown,
        },
        Op::Load { w, base, disp, .. } => match (read(base), w) {
            (Constant(base), Width::W64) => Stored(base.wrapping_add(disp as u64)),
            (Indexed(table), Width::W32) if disp == 0 => Distance(table),
            (Indexed(table), Width::W64) if disp == 0 => {
                Entry(Table { start: Addr(table), relative: false })
            }
            // Code that is not position-independent has its table's address as the displacement.
            (Unknown, Width::W64) if disp >= 1 << 16 => {
                Entry(Table { start: Addr(disp as u64), relative: false })
            }
            _ => Unknown,
        },
        _ => Unknown,
    }
}
