//! Lifts x86-64 machine code to the IR. iced-x86 decodes; the semantics are in `family`.

#[cfg(any(test, feature = "check"))]
pub mod check;
mod cpu;
mod emitter;
mod family;
mod flags;
mod lookahead;
mod native;
mod optimize;
#[cfg(test)]
mod tests;
mod value;
mod vector;

use crate::expr::Width;
use crate::ir::{Addr, Block, Exit, Mark, Slot, Src, Trap};
use cpu::Operand;
use emitter::Emitter;
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic};
pub use native::run_native;

/// Gives the executable bytes from an address to the end of its mapping.
type Fetch<'f, 'code> = &'f dyn Fn(Addr) -> Option<&'code [u8]>;

/// The most instructions in a block.
const MAX_INSTRUCTIONS: usize = 64;
/// A block ends once it has this many operations, which a few vector instructions can reach.
const MAX_OPS: usize = 2048;

/// Lifts the straight-line code at `start`. What cannot be run becomes the block's exit.
pub fn lift<'code>(start: Addr, code: &dyn Fn(Addr) -> Option<&'code [u8]>) -> Block {
    let emitter = Emitter::new(true);
    let mut marks = Vec::with_capacity(16);
    let mut end = start;
    let exit = match decoder(start, code) {
        None => {
            marks.push(Mark { addr: start, first_op: 0 });
            Exit::Trap(Trap::Protection)
        }
        Some(mut decoder) => {
            let mut instruction = Instruction::default();
            loop {
                decoder.decode_out(&mut instruction);
                marks.push(Mark { addr: end, first_op: emitter.len() as u32 });
                end = Addr(instruction.next_ip());
                if let Some(exit) = family::lift(&emitter, &instruction) {
                    break exit;
                }
                if marks.len() == MAX_INSTRUCTIONS || emitter.len() >= MAX_OPS {
                    break Exit::Jump(Src::Imm(end.0));
                }
            }
        }
    };

    let (mut ops, native) = emitter.finish();
    let after = lookahead::flags_after(&exit, end, code);
    let reads_flags = optimize::flags_before(&ops, &native, &exit, after.surely) != 0;
    let slots = optimize::tighten(&mut ops, &mut marks, &native, &exit, after.maybe);
    let (ops, marks, native) = (ops.into(), marks.into(), native.into());
    Block { start, end, ops, exit, marks, native, slots, reads_flags }
}

/// Whether the instruction that `code` starts with reads or writes a whole vector in memory.
pub fn is_vector_access(code: &[u8]) -> bool {
    Decoder::new(64, code, DecoderOptions::NONE).decode().memory_size().size() >= 16
}

/// Whether `code` starts with a comparison whose outcome the next instruction keeps as a number.
pub fn keeps_comparison(code: &[u8]) -> bool {
    use Mnemonic::{Cmp, Sub, Test, Ucomisd, Ucomiss};
    let mut decoder = Decoder::new(64, code, DecoderOptions::NONE);
    let (first, second) = (decoder.decode(), decoder.decode());
    matches!(first.mnemonic(), Cmp | Sub | Test | Ucomisd | Ucomiss)
        && second.condition_code() != iced_x86::ConditionCode::None
        && second.op_count() == 1
        && !second.is_jcc_short_or_near()
}

/// The register that `rdrand` or `rdseed` fills, if that is what `code` starts with.
pub fn random_destination(code: &[u8]) -> Option<(Slot, Width)> {
    let instruction = Decoder::new(64, code, DecoderOptions::NONE).decode();
    match (instruction.mnemonic(), Operand::register(instruction.op0_register())) {
        (Mnemonic::Rdrand | Mnemonic::Rdseed, Operand::General { slot, w, .. }) => Some((slot, w)),
        _ => None,
    }
}

fn decoder<'code>(at: Addr, code: Fetch<'_, 'code>) -> Option<Decoder<'code>> {
    let bytes = code(at).filter(|bytes| !bytes.is_empty())?;
    Some(Decoder::with_ip(64, bytes, at.0, DecoderOptions::NONE))
}

/// Whether a block may move to another stack: it sets `rsp` other than by a constant step, and other
/// than from `rbp` on its way out of a function.
pub fn replaces_rsp(code: &[u8]) -> bool {
    use iced_x86::{OpKind, Register};
    let instructions = || Decoder::new(64, code, DecoderOptions::NONE).into_iter();
    let leaves = || {
        instructions()
            .last()
            .is_some_and(|it| matches!(it.mnemonic(), Mnemonic::Ret | Mnemonic::Jmp))
    };
    let is_frame = |register| register == Register::RSP || register == Register::RBP && leaves();
    instructions().any(|it| match it.mnemonic() {
        Mnemonic::Leave => !leaves(),
        Mnemonic::Xchg => [it.op0_register(), it.op1_register()].contains(&Register::RSP),
        _ if it.op0_register() != Register::RSP => false,
        Mnemonic::Mov => !is_frame(it.op1_register()),
        Mnemonic::Lea => !is_frame(it.memory_base()) || it.memory_index() != Register::None,
        Mnemonic::Add | Mnemonic::Sub | Mnemonic::And => {
            matches!(it.op1_kind(), OpKind::Register | OpKind::Memory)
        }
        Mnemonic::Cmp | Mnemonic::Test | Mnemonic::Push => false,
        _ => true,
    })
}
