//! What code refers to: numbers, strings and tables to try in inputs.
//!
//! These are all guesses from the shape of compiled code. A wrong one only wastes some runs.

use super::plan::falls_through;
use super::program::Program;
use crate::fuzz::dictionary::Dictionary;
use crate::ir::Addr;
use crate::tuning::fuzz::{HINTED_INSTRUCTIONS, MAX_TOKEN, MIN_TABLE_ROWS};
use iced_x86::{Decoder, Instruction, Mnemonic, OpKind};

/// Adds the constants that the code at `start` uses, up to where it stops or has to choose.
pub fn collect(program: &Program, start: Addr, hints: &mut Dictionary) {
    let (mut code, mut next) = (Vec::new(), start.0);
    while code.len() < HINTED_INSTRUCTIONS {
        let instruction = Decoder::with_ip(64, program.code(Addr(next)), next, 0).decode();
        if instruction.is_jmp_short_or_near() {
            next = instruction.near_branch_target();
        } else if falls_through(&instruction) && !instruction.is_jcc_short_or_near() {
            next = instruction.next_ip();
        } else {
            break;
        }
        code.push(instruction);
    }
    for (index, instruction) in code.iter().enumerate() {
        if let Some(constant) = compared_constant(instruction) {
            hints.add_constant(constant);
        }
        if instruction.is_ip_rel_memory_operand() {
            let nearby = &code[index.saturating_sub(1)..code.len().min(index + 5)];
            collect_data(program, instruction, nearby, hints);
        }
    }
}

fn collect_data(
    program: &Program,
    instruction: &Instruction,
    nearby: &[Instruction],
    hints: &mut Dictionary,
) {
    let constant = |addr: Addr, len: u64| program.constants(addr)?.get(..len as usize);
    let target = Addr(instruction.ip_rel_memory_address());
    let takes_address = instruction.mnemonic() == Mnemonic::Lea;
    let (first, second) = (program.word(target), program.word(target.offset(8)));
    let tables = [Some(target).filter(|_| takes_address), first.map(Addr)];
    for table in tables.map(|start| character_table(program, start?)).into_iter().flatten() {
        hints.add_table(table);
    }
    if let Some(text) = first.zip(second).and_then(|(at, len)| constant(Addr(at), len)) {
        // A `&str` constant, unless it starts a panic's location.
        if !text.ends_with(b".rs") {
            hints.add_token(text);
        }
    } else if takes_address {
        // A literal's length is loaded next to its address.
        let moves = nearby.iter().filter(|other| other.mnemonic() == Mnemonic::Mov);
        let lens = moves.filter_map(immediate).filter(|&len| len <= MAX_TOKEN as u64);
        lens.filter_map(|len| constant(target, len)).for_each(|it| hints.add_token(it));
    } else if let Some(word) = first
        && !program.holds(Addr(word))
        && !instruction.is_call_near_indirect()
        && let Some(bytes) = constant(target, instruction.memory_size().size() as u64)
    {
        match *bytes {
            [a, b, c, d] => hints.add_constant(u32::from_le_bytes([a, b, c, d]).into()),
            [_, _, _, _, _, _, _, _] => hints.add_constant(word),
            _ => hints.add_token(bytes),
        }
    }
}

/// The data at `start`, if it looks like rows that are sorted by a character.
fn character_table(program: &Program, start: Addr) -> Option<&'static [u8]> {
    let bytes = program.constants(start).filter(|_| start.0.is_multiple_of(4))?;
    let words = bytes.as_chunks::<4>().0;
    let sorted_words = |row: usize| {
        let keys = || words.iter().step_by(row).map(|&word| u32::from_le_bytes(word));
        let rising =
            keys().zip(keys().skip(1)).take_while(|&(a, b)| a < b && b <= char::MAX.into());
        let rows = rising.count();
        (rows >= MIN_TABLE_ROWS).then_some(rows * row)
    };
    Some(&bytes[..4 * (1..=4).filter_map(sorted_words).max()?])
}

fn immediate(instruction: &Instruction) -> Option<u64> {
    instruction.try_immediate(1).ok().filter(|_| instruction.op_count() == 2)
}

/// A number that an instruction may test the input against. Unoptimized code passes it as an
/// argument, and optimized code adds its negation to check a range.
fn compared_constant(instruction: &Instruction) -> Option<u64> {
    let value = immediate(instruction)?;
    let on_stack_pointer = instruction.op0_kind() == OpKind::Register
        && instruction.op0_register() == iced_x86::Register::RSP;
    match instruction.mnemonic() {
        _ if on_stack_pointer => None,
        Mnemonic::Cmp | Mnemonic::Sub | Mnemonic::Xor => Some(value),
        Mnemonic::Mov if value > 8 => Some(value),
        Mnemonic::Add if (value as i64) < 0 => Some(value.wrapping_neg()),
        _ => None,
    }
}
