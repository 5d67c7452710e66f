//! Numbers the values of an unoptimized function, in one pass over its instructions.
//!
//! Such code keeps nothing in a register from one basic block to the next. What lives longer goes
//! to a slot of the frame, which a temporary has to itself. So no fixpoint is needed: a load from a
//! slot is noted as such, and [`Subject::resolve`](super::subject::Subject::resolve) later follows
//! it to the slot's only store.

use super::prologue::{Prologue, immediate};
use crate::image::{FrameBase, Function, Image};
use crate::ir::{Addr, Slot};
use iced_x86::{
    Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpAccess,
    OpKind, Register,
};
use rustc_hash::FxHashSet;

/// A value. Two that are equal are the same at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Val {
    /// What the register held when the function was entered.
    Entry(Slot),
    /// The address at this offset in the frame.
    Frame(i64),
    Number(u64),
    /// What the instruction with this index made.
    Made(usize),
    /// What a register held where jumps meet, by the instruction's index.
    Joined(usize, Slot),
    /// What it held at any other start of a basic block, or after a call or a side effect.
    Unknown(usize, Slot),
}

/// How an instruction made its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Making {
    /// A load from this offset in the frame.
    Local(i64),
    /// A load through this pointer.
    Load(Val),
    Sum(Val, Val),
    Difference(Val, Val),
    /// The lowest bit.
    Bit(Val),
    Other,
}

/// A memory operand.
#[derive(Clone, Copy)]
pub enum Place {
    /// At this offset in the frame.
    Local(i64),
    /// With the values of the base and of an index that is not scaled.
    Indirect(Val, Option<Val>),
}

/// An instruction, and what is known of it.
pub struct Step {
    pub instruction: Instruction,
    /// Equal for instructions that always run one after the other, if their calls return.
    pub run: usize,
    pub place: Option<Place>,
    pub writes_memory: bool,
    /// The values of its first two operands, where they are general registers or numbers.
    pub operands: [Option<Val>; 2],
    pub making: Making,
    /// Where it leads, if it is a call and that is known.
    pub target: Option<Addr>,
    /// What the general registers hold before it, if it is a call or a return.
    pub registers: Option<Box<[Val; 16]>>,
}

impl Step {
    pub fn addr(&self) -> Addr {
        Addr(self.instruction.ip())
    }

    pub fn is_call(&self) -> bool {
        self.instruction.mnemonic() == Mnemonic::Call
    }

    /// That of its memory operand.
    pub fn size(&self) -> i64 {
        self.instruction.memory_size().size() as i64
    }

    /// What it stores, if it is a plain move to memory.
    pub fn stored(&self) -> Option<Val> {
        self.operands[1]
            .filter(|_| self.writes_memory && self.instruction.mnemonic() == Mnemonic::Mov)
    }
}

pub struct Scan {
    pub prologue: Prologue,
    /// The instructions after the prologue.
    pub steps: Vec<Step>,
    /// The offsets whose addresses are taken.
    pub taken: Vec<i64>,
    /// Whether the frame pointer is computed with, so that any address may be taken.
    pub is_exposed: bool,
    /// Whether `rsp` changes between the prologue and the epilogue.
    moves_rsp: bool,
}

pub fn slot(register: Register) -> Option<Slot> {
    register.is_gpr().then(|| Slot(register.full_register().number() as u16))
}

struct Scanner<'a> {
    image: &'a Image,
    scan: Scan,
    registers: [Val; 16],
}

impl Scan {
    /// `None` if the offsets of the frame cannot be followed.
    pub fn of(image: &Image, function: Function) -> Option<Self> {
        let code =
            image.code(function.start)?.get(..(function.end.0 - function.start.0) as usize)?;
        let decoder = Decoder::with_ip(64, code, function.start.0, DecoderOptions::NONE);
        let all: Vec<Instruction> = decoder.into_iter().collect();
        let prologue = Prologue::read(&all);
        let body = &all[prologue.len..];
        let moves_rsp = body.iter().any(|it| {
            it.stack_pointer_increment() < 0 && it.mnemonic() != Mnemonic::Call
                || it.op0_register() == Register::RSP
                    && matches!(it.mnemonic(), Mnemonic::Sub | Mnemonic::And)
        });
        if moves_rsp && prologue.offset_of(FrameBase::FramePointer).is_none()
            || body.iter().any(Instruction::is_invalid)
        {
            return None;
        }
        let (steps, taken) = (Vec::with_capacity(body.len()), Vec::new());
        let scan = Self { prologue, steps, taken, is_exposed: false, moves_rsp };
        let registers = std::array::from_fn(|at| Val::Entry(Slot(at as u16)));
        let mut scanner = Scanner { image, scan, registers };
        let joins: FxHashSet<u64> = body.iter().map(Instruction::near_branch_target).collect();
        let (mut factory, mut run, mut flow) =
            (InstructionInfoFactory::new(), 0, FlowControl::Next);
        for (index, instruction) in body.iter().enumerate() {
            let goes_on =
                matches!(flow, FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall);
            let is_join = joins.contains(&instruction.ip())
                || !goes_on && flow != FlowControl::ConditionalBranch;
            if is_join {
                let unknown =
                    if joins.contains(&instruction.ip()) { Val::Joined } else { Val::Unknown };
                scanner.registers = std::array::from_fn(|at| unknown(index, Slot(at as u16)));
            }
            run += usize::from(is_join || !goes_on);
            scanner.step(instruction, run, &mut factory);
            flow = instruction.flow_control();
        }
        Some(scanner.scan)
    }

    /// The register and displacement by which the body reaches an offset.
    pub fn reach(&self, offset: i64) -> (Slot, i64) {
        match self.prologue.offset_of(FrameBase::FramePointer) {
            Some(base) => (Slot::RBP, offset - base),
            None => (Slot::RSP, offset),
        }
    }

    pub fn making(&self, value: Val) -> Making {
        match value {
            Val::Made(index) => self.steps[index].making,
            _ => Making::Other,
        }
    }
}

impl Scanner<'_> {
    fn is_frame(&self, register: Register) -> bool {
        register == Register::RSP
            || register == Register::RBP && self.scan.prologue.has_frame_pointer()
    }

    /// The offset that a register of the frame points to.
    fn offset_in(&self, register: Register) -> Option<i64> {
        match register {
            Register::RSP => (!self.scan.moves_rsp).then_some(0),
            _ => self.scan.prologue.offset_of(FrameBase::FramePointer),
        }
    }

    fn take(&mut self, offset: i64) -> Val {
        self.scan.taken.push(offset);
        Val::Frame(offset)
    }

    fn read(&mut self, register: Register) -> Option<Val> {
        if !self.is_frame(register) {
            return Some(self.registers[slot(register)?.index()]);
        }
        self.scan.is_exposed |= register == Register::RBP;
        self.offset_in(register).map(|offset| self.take(offset))
    }

    fn operand(&mut self, instruction: &Instruction, index: u32) -> Option<Val> {
        if index >= instruction.op_count() || self.is_frame(instruction.op0_register()) {
            return None;
        } else if instruction.op_kind(index) == OpKind::Register {
            return self.read(instruction.op_register(index));
        }
        instruction.try_immediate(index).ok().map(Val::Number)
    }

    fn place(&mut self, it: &Instruction) -> Option<Place> {
        let (base, disp) = (it.memory_base(), it.memory_displacement64() as i64);
        if it.has_segment_prefix() || it.is_vsib() || it.is_ip_rel_memory_operand() {
            return None;
        }
        let index = self.read(it.memory_index());
        let unscaled = index.filter(|_| it.memory_index_scale() == 1);
        if !self.is_frame(base) {
            return Some(Place::Indirect(self.read(base)?, unscaled));
        }
        let offset = self.offset_in(base)? + disp;
        Some(match index {
            Some(_) => Place::Indirect(self.take(offset), None),
            None => Place::Local(offset),
        })
    }

    /// The word at a fixed address in memory that cannot change, such as the global offset table.
    fn constant(&self, it: &Instruction) -> Option<u64> {
        let addr = it.is_ip_rel_memory_operand().then(|| Addr(it.ip_rel_memory_address()))?;
        let bytes = self.image.region(addr)?.constant_bytes(addr)?;
        Some(u64::from_le_bytes(*bytes.first_chunk()?)).filter(|_| it.memory_size().size() == 8)
    }

    fn step(&mut self, it: &Instruction, run: usize, factory: &mut InstructionInfoFactory) {
        let index = self.scan.steps.len();
        let memory = (0..it.op_count()).find(|&at| it.op_kind(at) == OpKind::Memory);
        // `lea rsp, [rbp - 16]` is a part of an epilogue.
        let memory = memory.filter(|_| !self.is_frame(it.op0_register()));
        let place = memory.filter(|_| it.mnemonic() != Mnemonic::Nop).and_then(|_| self.place(it));
        let operands = [0, 1].map(|at| self.operand(it, at));
        let (value, making) = self.result(it, place, operands);
        let leaves = matches!(it.mnemonic(), Mnemonic::Call | Mnemonic::Ret);
        let (mut target, registers) = (None, leaves.then(|| Box::new(self.registers)));
        if it.mnemonic() == Mnemonic::Call {
            target = match (it.op0_kind(), operands[0]) {
                (OpKind::NearBranch64, _) => Some(Addr(it.near_branch_target())),
                (_, Some(Val::Number(target))) => Some(Addr(target)),
                _ => self.constant(it).map(Addr),
            };
            self.registers = std::array::from_fn(|at| Val::Unknown(index + 1, Slot(at as u16)));
        }
        let info = factory.info(it);
        let reads_only = |access| {
            matches!(
                access,
                OpAccess::Read | OpAccess::CondRead | OpAccess::NoMemAccess | OpAccess::None
            )
        };
        for used in info.used_registers().iter().filter(|it| !reads_only(it.access())) {
            if let Some(slot) = slot(used.register()) {
                self.registers[slot.index()] = Val::Unknown(index + 1, slot);
            }
        }
        if let Some(slot) = slot(it.op0_register()).filter(|_| !reads_only(info.op0_access())) {
            self.registers[slot.index()] = value.unwrap_or(Val::Made(index));
        }
        let access = memory.map_or(OpAccess::None, |at| info.op_access(at));
        let is_access = matches!(access, OpAccess::Read | OpAccess::Write | OpAccess::ReadWrite)
            || access == OpAccess::ReadCondWrite;
        let (place, writes_memory) = (place.filter(|_| is_access), !reads_only(access));
        let instruction = *it;
        self.scan.steps.push(Step {
            instruction,
            run,
            place,
            writes_memory,
            operands,
            making,
            target,
            registers,
        });
    }

    /// The value that the first operand gets if that is not a new one, and else how it is made.
    fn result(
        &mut self,
        it: &Instruction,
        place: Option<Place>,
        operands: [Option<Val>; 2],
    ) -> (Option<Val>, Making) {
        use Mnemonic::{Add, And, Lea, Mov, Movzx, Sub, Xor};
        let is_wide = it.op0_register().size() == 8;
        let same = |value| (Some(value), Making::Other);
        let made = |making| (None, making);
        // What is not followed.
        let other = Val::Unknown(usize::MAX, Slot::RAX);
        match (it.mnemonic(), place, operands) {
            (Lea, ..) if it.is_ip_rel_memory_operand() => {
                same(Val::Number(it.ip_rel_memory_address()))
            }
            (Lea, Some(Place::Local(offset)), _) => same(self.take(offset)),
            (Lea, Some(Place::Indirect(base, index)), _) if is_wide => {
                let has_index = it.memory_index() != Register::None;
                let disp = if has_index { other } else { Val::Number(it.memory_displacement64()) };
                made(Making::Sum(base, index.unwrap_or(disp)))
            }
            (Mov | Movzx, Some(Place::Local(offset)), _) => made(Making::Local(offset)),
            (Mov | Movzx, Some(Place::Indirect(base, _)), _) => made(Making::Load(base)),
            (Mov, _, [_, Some(Val::Frame(_))]) if !is_wide => made(Making::Other),
            (Mov | Movzx, _, [_, Some(value)]) => same(value),
            (Mov, ..) => (self.constant(it).map(Val::Number), Making::Other),
            (Xor, ..) if it.op0_register() == it.op1_register() => same(Val::Number(0)),
            (And, _, [Some(value), _]) if immediate(it) == Some(1) => made(Making::Bit(value)),
            (Add, _, [Some(a), b]) if is_wide => made(Making::Sum(a, b.unwrap_or(other))),
            (Sub, _, [Some(a), b]) if is_wide => made(Making::Difference(a, b.unwrap_or(other))),
            _ => made(Making::Other),
        }
    }
}
