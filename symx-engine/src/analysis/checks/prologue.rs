//! Reads how an unoptimized function sets up its frame.
//!
//! An *offset* in a frame counts from the stack pointer as the prologue leaves it.

use crate::image::FrameBase;
use crate::ir::Addr;
use iced_x86::{Instruction, Mnemonic, OpKind, Register};

/// The instructions of a loop that probes each page of a large frame.
const PROBE_LOOP: usize = 4;

#[derive(Clone, Copy, Default)]
pub struct Prologue {
    /// How many instructions it has.
    pub len: usize,
    /// How far `rsp` had moved when it was rounded down, and the mask for that.
    realigned: Option<(i64, u64)>,
    /// How far `rsp` moves, after any rounding.
    depth: i64,
    /// How much of that holds saved registers.
    saved: i64,
    /// How far `rsp` had moved when it was copied to `rbp`.
    frame_pointer: Option<i64>,
}

pub fn immediate(instruction: &Instruction) -> Option<i64> {
    let last = instruction.op_count().checked_sub(1)?;
    instruction.try_immediate(last).ok().map(|it| it as i64)
}

impl Prologue {
    pub fn read(code: &[Instruction]) -> Self {
        use Register::{R11, R12, R13, R14, R15, RBP, RBX, RSP};
        let mut it = Self::default();
        while let Some(next) = code.get(it.len) {
            // A large frame is made a page at a time, and each is touched.
            let is_probe = code.get(it.len + 1).is_some_and(|after| {
                matches!(
                    (after.mnemonic(), after.op0_register()),
                    (Mnemonic::Sub, RSP) | (Mnemonic::Mov, R11)
                )
            }) && next.op0_kind() == OpKind::Memory
                && (next.memory_base(), next.memory_displacement64()) == (RSP, 0);
            match (next.mnemonic(), next.op0_register(), next.op1_register(), immediate(next)) {
                (Mnemonic::Endbr64, ..) => {}
                (Mnemonic::Mov | Mnemonic::Or, .., Some(0)) if is_probe => {}
                (Mnemonic::Push, RBX | RBP | R12 | R13 | R14 | R15, ..) if it.depth == it.saved => {
                    it.depth += 8;
                    it.saved += 8;
                }
                (Mnemonic::Push, Register::RAX, ..) => it.depth += 8,
                (Mnemonic::Mov, RBP, RSP, _) if it.len <= 2 => it.frame_pointer = Some(it.depth),
                (Mnemonic::Sub, RSP, _, Some(size)) => it.depth += size,
                (Mnemonic::Add, RSP, _, Some(size @ ..0)) => it.depth -= size,
                (Mnemonic::And, RSP, _, Some(mask)) if it.realigned.is_none() => {
                    it.realigned = Some((std::mem::take(&mut it.depth), mask as u64));
                    it.saved = 0;
                }
                (Mnemonic::Mov, R11, RSP, _) => {
                    let sub = code.get(it.len + 1).filter(|it| it.mnemonic() == Mnemonic::Sub);
                    let jump = code.get(it.len + 1 + PROBE_LOOP).map(Instruction::mnemonic);
                    let (Some(size), Some(Mnemonic::Jne)) = (sub.and_then(immediate), jump) else {
                        break;
                    };
                    it.depth += size;
                    it.len += 1 + PROBE_LOOP;
                }
                _ => break,
            }
            it.len += 1;
        }
        it
    }

    /// The address of offset zero, in the call whose return address is at `slot`.
    pub fn origin(&self, slot: Addr) -> u64 {
        let (before, mask) = self.realigned.unwrap_or((0, u64::MAX));
        (slot.0.wrapping_sub(before as u64) & mask).wrapping_sub(self.depth as u64)
    }

    /// The offset at which the function's own data ends.
    pub fn top(&self) -> i64 {
        self.depth - self.saved
    }

    pub fn is_realigned(&self) -> bool {
        self.realigned.is_some()
    }

    pub fn has_frame_pointer(&self) -> bool {
        self.frame_pointer.is_some()
    }

    /// The offset that `base` points to, if it is the same in every call.
    pub fn offset_of(&self, base: FrameBase) -> Option<i64> {
        match base {
            FrameBase::StackPointer => Some(0),
            _ if self.realigned.is_some() => None,
            FrameBase::FramePointer => Some(self.depth - self.frame_pointer?),
            FrameBase::Call(beyond) => Some(self.depth + 8 + beyond),
        }
    }
}
