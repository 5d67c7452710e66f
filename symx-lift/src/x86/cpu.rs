//! The processor as one instruction sees it: its operands, the registers and the stack.

use super::emitter::{EXIT, Emitter};
use super::value::{Place, Value};
use crate::expr::Width;
use crate::ir::{Addr, Exit, Slot, Src};
use iced_x86::{Instruction, Mnemonic, OpKind, Register};
use std::cell::Cell;

/// An explicit operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    /// `w` bits of a general register, from bit `low` on.
    General {
        slot: Slot,
        w: Width,
        low: u32,
    },
    Vector {
        register: u16,
        bytes: usize,
    },
    Memory,
    /// The destination of a byte-masked store.
    AtRdi,
    Immediate(u64),
    /// Absent, or one that has no slots.
    Other,
}

impl Operand {
    pub fn register(register: Register) -> Self {
        let from = |first: Register| register as u16 - first as u16;
        let within = |first: Register, last: Register| {
            (first as u16..=last as u16).contains(&(register as u16))
        };
        let general = |index, w| Self::General { slot: Slot(index), w, low: 0 };
        if within(Register::RAX, Register::R15) {
            general(from(Register::RAX), Width::W64)
        } else if within(Register::EAX, Register::R15D) {
            general(from(Register::EAX), Width::W32)
        } else if within(Register::AL, Register::BL) {
            general(from(Register::AL), Width::W8)
        } else if within(Register::AH, Register::BH) {
            Self::General { slot: Slot(from(Register::AH)), w: Width::W8, low: 8 }
        } else if within(Register::SPL, Register::R15L) {
            general(from(Register::AH), Width::W8)
        } else if within(Register::AX, Register::R15W) {
            general(from(Register::AX), Width::W16)
        } else if within(Register::XMM0, Register::XMM15) {
            Self::Vector { register: from(Register::XMM0), bytes: 16 }
        } else if within(Register::YMM0, Register::YMM15) {
            Self::Vector { register: from(Register::YMM0), bytes: 32 }
        } else {
            Self::Other
        }
    }

    fn decode(instruction: &Instruction, index: u32) -> Self {
        use OpKind::*;
        match instruction.op_kind(index) {
            Register => Self::register(instruction.op_register(index)),
            Memory => Self::Memory,
            MemorySegRDI | MemorySegEDI => Self::AtRdi,
            NearBranch64 => Self::Immediate(instruction.near_branch64()),
            Immediate8 => Self::Immediate(instruction.immediate8().into()),
            Immediate8_2nd => Self::Immediate(instruction.immediate8_2nd().into()),
            Immediate16 => Self::Immediate(instruction.immediate16().into()),
            Immediate32 => Self::Immediate(instruction.immediate32().into()),
            Immediate64 => Self::Immediate(instruction.immediate64()),
            Immediate8to16 | Immediate8to32 | Immediate8to64 => {
                Self::Immediate(instruction.immediate8to64() as u64)
            }
            Immediate32to64 => Self::Immediate(instruction.immediate32to64() as u64),
            _ => Self::Other,
        }
    }
}

/// Reads give the state before the instruction, whatever it has written to registers since.
pub struct Cpu<'a> {
    pub emitter: &'a Emitter,
    pub instruction: &'a Instruction,
    pub mnemonic: Mnemonic,
    pub operands: [Operand; 5],
    pub operand_count: usize,
    memory: Cell<Option<Place<'a>>>,
    exit: Cell<Option<Exit>>,
    refused: Cell<bool>,
}

impl<'a> Cpu<'a> {
    pub fn new(emitter: &'a Emitter, instruction: &'a Instruction) -> Self {
        let operand_count = instruction.op_count() as usize;
        let mut operands = [Operand::Other; 5];
        for (index, operand) in operands[..operand_count].iter_mut().enumerate() {
            *operand = Operand::decode(instruction, index as u32);
        }
        Self {
            emitter,
            instruction,
            mnemonic: instruction.mnemonic(),
            operands,
            operand_count,
            memory: Cell::new(None),
            exit: Cell::new(None),
            refused: Cell::new(false),
        }
    }

    /// Marks this form of the instruction as unsupported. What it emits is thrown away.
    pub fn refuse(&self) {
        self.refused.set(true);
    }

    pub fn is_refused(&self) -> bool {
        self.refused.get()
    }

    /// Whether every explicit operand has slots.
    pub fn has_plain_operands(&self) -> bool {
        !self.operands[..self.operand_count].contains(&Operand::Other)
    }

    /// Ends the block after this instruction.
    pub fn exit(&self, exit: Exit) {
        self.exit.set(Some(exit));
    }

    pub fn take_exit(&self) -> Option<Exit> {
        self.exit.take()
    }

    /// Keeps a value for the block's exit.
    pub fn for_exit(&self, value: Value<'a>) -> Slot {
        self.emitter.set(EXIT, value);
        EXIT
    }

    pub fn next(&self) -> Addr {
        Addr(self.instruction.next_ip())
    }

    pub fn constant(&self, w: Width, value: u64) -> Value<'a> {
        Value::constant(self.emitter, w, value)
    }

    pub fn get(&self, slot: Slot) -> Value<'a> {
        self.emitter.get(slot)
    }

    /// Writes a general register. As on the processor, 8 and 16 bits leave the rest alone.
    pub fn set(&self, slot: Slot, value: Value<'a>) {
        self.set_part(slot, 0, value);
    }

    pub fn set_part(&self, slot: Slot, low: u32, value: Value<'a>) {
        if value.w >= Width::W32 {
            return self.emitter.set(slot, value);
        }
        self.emitter.set(slot, self.latest(slot).insert(low, value));
    }

    /// Writes a general register, or leaves all 64 bits of it alone.
    pub fn set_if(&self, cond: Value<'a>, slot: Slot, low: u32, value: Value<'a>) {
        let old = self.latest(slot);
        self.set_part(slot, low, value);
        self.emitter.set(slot, cond.select(self.latest(slot), old));
    }

    fn latest(&self, slot: Slot) -> Value<'a> {
        let written = self.emitter.written(slot);
        written.map_or_else(|| self.get(slot), |src| Value::whole(self.emitter, Width::W64, src))
    }

    /// The size of an operand in bytes.
    pub fn size(&self, index: usize) -> usize {
        match self.operands[index] {
            Operand::General { w, .. } => w.bytes(),
            Operand::Vector { bytes, .. } => bytes,
            Operand::Memory | Operand::AtRdi => self.instruction.memory_size().size(),
            Operand::Immediate(_) | Operand::Other => 8,
        }
    }

    /// The width of an integer operand. An immediate has that of the first operand.
    pub fn width(&self, index: usize) -> Width {
        match self.operands[index] {
            Operand::General { w, .. } => w,
            Operand::Immediate(_) if index > 0 => self.width(0),
            _ => Width::new(8 * self.size(index).clamp(1, 8) as u32),
        }
    }

    /// An integer operand.
    pub fn read(&self, index: usize) -> Value<'a> {
        self.read_low(index, self.width(index))
    }

    /// The low `w` bits of any operand.
    pub fn read_low(&self, index: usize, w: Width) -> Value<'a> {
        match self.operands[index] {
            Operand::General { slot, low, .. } => self.get(slot).extract(low, w),
            Operand::Vector { register, .. } => self.get(Slot::vector(register, 0)).low(w),
            Operand::Memory => self.memory().load(w),
            Operand::Immediate(value) => self.constant(w, value),
            Operand::AtRdi | Operand::Other => {
                self.refuse();
                self.constant(w, 0)
            }
        }
    }

    /// Writes an integer operand.
    pub fn write(&self, index: usize, value: Value<'a>) {
        match self.operands[index] {
            Operand::General { slot, low, .. } => self.set_part(slot, low, value),
            Operand::Memory => self.memory().store(value),
            _ => self.refuse(),
        }
    }

    /// The last operand, if it is an immediate.
    pub fn immediate(&self) -> Option<usize> {
        match self.operands[self.operand_count.saturating_sub(1)] {
            Operand::Immediate(value) => Some(value as usize),
            _ => None,
        }
    }

    /// The control byte of an instruction that always has one.
    pub fn imm8(&self) -> usize {
        self.instruction.immediate8().into()
    }

    /// Where the memory operand is.
    pub fn memory(&self) -> Place<'a> {
        let place = self.memory.get().unwrap_or_else(|| self.place(self.index_register()));
        self.memory.set(Some(place));
        place
    }

    /// Where the memory operand is, given the value of its index.
    pub fn place(&self, index: Option<Value<'a>>) -> Place<'a> {
        let (sum, disp) = self.address_parts(self.address_width(), index);
        let offset = match sum.w {
            Width::W64 => sum.place().offset(disp as i64),
            _ => (sum + disp).place(),
        };
        self.in_segment(offset)
    }

    pub fn in_segment(&self, offset: Place<'a>) -> Place<'a> {
        match self.instruction.segment_prefix() {
            Register::FS => return (self.get(Slot::FS_BASE) + offset.address()).place(),
            Register::GS => self.refuse(),
            _ => {}
        }
        offset
    }

    /// The memory operand's offset, as `lea` gives it.
    pub fn effective_address(&self, w: Width) -> Value<'a> {
        let (sum, disp) = self.address_parts(w.min(self.address_width()), self.index_register());
        (sum + disp).zero_extend(w)
    }

    fn address_width(&self) -> Width {
        let is_narrow =
            |register| (Register::EAX as u16..=Register::R15D as u16).contains(&register);
        let (base, index) = (self.instruction.memory_base(), self.instruction.memory_index());
        let absolute = base == Register::None && self.instruction.memory_displ_size() == 4;
        let narrow = is_narrow(base as u16) || is_narrow(index as u16) || base == Register::EIP;
        if narrow || absolute { Width::W32 } else { Width::W64 }
    }

    fn index_register(&self) -> Option<Value<'a>> {
        match Operand::register(self.instruction.memory_index()) {
            Operand::General { slot, w: Width::W8, .. } => {
                Some(self.get(slot).low(Width::W8).zero_extend(Width::W64))
            }
            Operand::General { slot, .. } => Some(self.get(slot)),
            _ => None,
        }
    }

    /// Base plus scaled index, and the displacement, to which the decoder has added any `rip`.
    fn address_parts(&self, w: Width, index: Option<Value<'a>>) -> (Value<'a>, u64) {
        let mut sum = match Operand::register(self.instruction.memory_base()) {
            Operand::General { slot, .. } => self.get(slot).low(w),
            _ => self.constant(w, 0),
        };
        if let Some(index) = index {
            let scale = self.instruction.memory_index_scale();
            sum = sum + (index.low(w) << u64::from(scale.trailing_zeros()));
        }
        (sum, self.instruction.memory_displacement64())
    }

    /// `place` if `active`, else the top of the stack, where it is harmless to read and to write
    /// back. This is how an access that may not happen is lifted.
    pub fn place_if(&self, active: Value<'a>, place: Place<'a>) -> Place<'a> {
        active.select(place.address(), self.get(Slot::RSP)).place()
    }

    /// Stores only if `active`, which should be pinned so that the address does not depend on it.
    pub fn store_if(&self, active: Value<'a>, place: Place<'a>, value: Value<'a>) {
        if active.src() == Src::Imm(1) {
            return place.store(value);
        }
        let unchanged = self.get(Slot::RSP).place().load(value.w);
        self.place_if(active, place).store(active.select(value, unchanged));
    }

    pub fn push(&self, value: Value<'a>) {
        let (rsp, bytes) = (self.get(Slot::RSP), value.w.bytes() as i64);
        rsp.place().offset(-bytes).store(value);
        self.set(Slot::RSP, rsp - bytes as u64);
    }

    pub fn pop(&self, w: Width) -> Value<'a> {
        let rsp = self.get(Slot::RSP);
        let value = rsp.place().load(w);
        self.set(Slot::RSP, rsp + w.bytes() as u64);
        value
    }
}
