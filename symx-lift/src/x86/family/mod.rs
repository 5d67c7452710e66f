//! What each instruction does, a file for each family.
//!
//! To add an instruction, add an arm for its mnemonic to its family's `match`. Read operands with
//! `read` or `lanes`, combine the [`Value`](super::value::Value)s as the manual's pseudo-code does,
//! and write with `write`, `write_lanes` and `set_flag`. Registers change only when the instruction
//! ends, so the order of reads and writes is free. Call `refuse` for a form that is not handled.
//!
//! There is no test to write: `machine::processor_tests` finds every encoding that lifts and compares it with the
//! processor.

mod arithmetic;
mod bits;
mod control;
mod float;
mod moves;
mod packed;
mod shifts;
mod shuffles;
mod string;
mod system;
mod text;
mod vector_moves;

use super::cpu::Cpu;
use super::emitter::Emitter;
use crate::ir::Exit;
use iced_x86::{Instruction, Register, RoundingControl};

/// Emits one instruction, and gives the exit if it ends the block.
pub fn lift(emitter: &Emitter, instruction: &Instruction) -> Option<Exit> {
    let first_op = emitter.len();
    let cpu = Cpu::new(emitter, instruction);
    let known = cpu.moves()
        || cpu.control()
        || cpu.arithmetic()
        || cpu.shifts()
        || cpu.bits()
        || cpu.string()
        || cpu.system()
        || fits_slots(&cpu)
            && (cpu.vector_moves() || cpu.packed() || cpu.shuffles() || cpu.float() || cpu.text())
        || cpu.native();
    if !known || cpu.is_refused() {
        emitter.abandon(first_op);
        return Some(Exit::Unsupported(name(instruction)));
    }
    if emitter.has_writes() {
        cpu.combine_flags();
    }
    emitter.commit();
    cpu.take_exit()
}

/// Whether a vector instruction stays within AVX2's registers and rounding. Those AVX-512 forms that
/// do are lifted like their older twins.
fn fits_slots(cpu: &Cpu<'_>) -> bool {
    cpu.has_plain_operands()
        && cpu.instruction.op_mask() == Register::None
        && cpu.instruction.rounding_control() == RoundingControl::None
}

/// The instruction's mnemonic, for reports.
pub fn name(instruction: &Instruction) -> Box<str> {
    format!("{:?}", instruction.mnemonic()).to_lowercase().into()
}
