//! What an instruction refers to: numbers, strings and tables to try in inputs, and functions.
//!
//! These are all guesses from the shape of compiled code. A wrong one only wastes some runs.

use crate::fuzz::dictionary::Dictionary;
use crate::image::{Region, find_region};
use crate::ir::Addr;
use crate::tuning::fuzz::{MAX_TOKEN, MIN_TABLE_ROWS, VTABLE_WORDS};
use iced_x86::{Instruction, Mnemonic, OpKind};

pub struct Operands {
    /// The test binary's mappings.
    regions: Vec<Region>,
}

impl Operands {
    pub fn new(regions: Vec<Region>) -> Self {
        Self { regions }
    }

    /// The addresses that may be of functions: the instruction's operand, and what is stored there.
    pub fn pointers(&self, instruction: &Instruction) -> Vec<Addr> {
        if !instruction.is_ip_rel_memory_operand() {
            return Vec::new();
        }
        let target = Addr(instruction.ip_rel_memory_address());
        let count = if instruction.mnemonic() == Mnemonic::Lea { VTABLE_WORDS } else { 1 };
        let stored = (0..count).filter_map(|index| self.word(target.offset(8 * index)));
        std::iter::once(target).chain(stored.map(Addr)).collect()
    }

    /// Adds the constants that one of a function's instructions uses.
    pub fn collect(&self, function: &[Instruction], index: usize, hints: &mut Dictionary) {
        let instruction = &function[index];
        if let Some(constant) = compared_constant(instruction) {
            hints.add_constant(constant);
        }
        if instruction.is_ip_rel_memory_operand() {
            let nearby = &function[index.saturating_sub(1)..function.len().min(index + 5)];
            self.collect_data(instruction, nearby, hints);
        }
    }

    fn collect_data(
        &self,
        instruction: &Instruction,
        nearby: &[Instruction],
        hints: &mut Dictionary,
    ) {
        let target = Addr(instruction.ip_rel_memory_address());
        let takes_address = instruction.mnemonic() == Mnemonic::Lea;
        let (first, second) = (self.word(target), self.word(target.offset(8)));
        let tables = [Some(target).filter(|_| takes_address), first.map(Addr)];
        for table in tables.map(|start| self.character_table(start?)).into_iter().flatten() {
            hints.add_table(table);
        }
        if let Some(text) = first.zip(second).and_then(|(at, len)| self.constant(Addr(at), len)) {
            // A `&str` constant, unless it starts a panic's location.
            if !text.ends_with(b".rs") {
                hints.add_token(text);
            }
        } else if takes_address {
            // A literal's length is loaded next to its address.
            let moves = nearby.iter().filter(|other| other.mnemonic() == Mnemonic::Mov);
            let lens = moves.filter_map(immediate).filter(|&len| len <= MAX_TOKEN as u64);
            lens.filter_map(|len| self.constant(target, len)).for_each(|it| hints.add_token(it));
        } else if let Some(word) = first
            && find_region(&self.regions, Addr(word)).is_none()
            && let Some(bytes) = self.constant(target, instruction.memory_size().size() as u64)
        {
            match *bytes {
                [a, b, c, d] => hints.add_constant(u32::from_le_bytes([a, b, c, d]).into()),
                [_, _, _, _, _, _, _, _] => hints.add_constant(word),
                _ => hints.add_token(bytes),
            }
        }
    }

    fn constant(&self, addr: Addr, len: u64) -> Option<&'static [u8]> {
        let region = find_region(&self.regions, addr).filter(|region| !region.executable)?;
        region.constant_bytes(addr)?.get(..len as usize)
    }

    fn word(&self, addr: Addr) -> Option<u64> {
        Some(u64::from_le_bytes(self.constant(addr, 8)?.try_into().ok()?))
    }

    /// The data at `start`, if it looks like rows that are sorted by a character.
    fn character_table(&self, start: Addr) -> Option<&'static [u8]> {
        let region = find_region(&self.regions, start).filter(|region| !region.executable)?;
        let bytes = region.constant_bytes(start).filter(|_| start.0.is_multiple_of(4))?;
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
