//! What a proof has to list as an assumption, and only the machine code of a block still shows.
//!
//! The lifter turns the answers of `cpuid` and `rdtsc` into constants, and folds arithmetic on a
//! static's address within the block that takes it.

use crate::image::{Image, Object};
use crate::ir::Block;
use iced_x86::{Decoder, DecoderOptions, Mnemonic, OpKind, Register};

/// What the blocks that have run do.
#[derive(Default)]
pub struct Peculiar {
    pub asks_processor: bool,
    pub reads_clock: bool,
    /// Only the test binary's own code counts.
    pub scrambles_address: bool,
}

impl Peculiar {
    pub fn note(&mut self, image: &Image, block: &Block) {
        let Some(code) = image.code(block.start) else { return };
        let code = &code[..code.len().min((block.end.0 - block.start.0) as usize)];
        let instructions =
            block.marks.iter().filter_map(|it| code.get((it.addr.0 - block.start.0) as usize..));
        for instruction in instructions.clone() {
            match instruction {
                [0x0f, 0xa2, ..] => self.asks_processor = true,
                [0x0f, 0x31, ..] | [0x0f, 0x01, 0xf9, ..] => self.reads_clock = true,
                _ => {}
            }
        }
        self.scrambles_address |= scrambles_an_address(instructions)
            && image.region(block.start).is_some_and(|region| region.object == Object::Main);
    }
}

/// Each of `instructions` is the code from one instruction to the end of the block.
fn scrambles_an_address<'a>(mut instructions: impl Iterator<Item = &'a [u8]>) -> bool {
    // Few blocks have `lea` from `rip` and then the opcode of a product or a rotation.
    let takes_address =
        |it: &&[u8]| matches!(it, [0x48 | 0x4c, 0x8d, form, ..] if form & 0xc7 == 5);
    let may_scramble = |it: &[u8]| {
        matches!(
            it,
            [0xc4, ..] | [0x48..=0x4f, 0xf7 | 0x69 | 0xc1, ..] | [0x48..=0x4f, 0x0f, 0xaf, ..]
        )
    };
    instructions.find(takes_address).is_some_and(|it| instructions.any(may_scramble) && follow(it))
}

fn follow(code: &[u8]) -> bool {
    use Mnemonic::*;
    // The registers that hold an address, or a number that was made from one.
    let mut derived = vec![Register::RIP];
    for instruction in Decoder::new(64, code, DecoderOptions::NONE) {
        let holds = |register: Register| derived.contains(&register.full_register());
        let is_register = |index| instruction.op_kind(index) == OpKind::Register;
        let operand = |index| {
            index < instruction.op_count()
                && is_register(index)
                && holds(instruction.op_register(index))
        };
        let is_derived = match (instruction.mnemonic(), instruction.op_count()) {
            (Mul | Imul, 1) if operand(0) || holds(Register::RAX) => return true,
            (Imul, 2) if operand(0) || operand(1) => return true,
            (Imul | Rorx, 3) if operand(1) => return true,
            (Mulx, _) if operand(2) || holds(Register::RDX) => return true,
            (Rol | Ror, _) if operand(0) => return true,
            (Mul | Imul | Div | Idiv, 1) => {
                derived.retain(|it| !matches!(it, Register::RAX | Register::RDX));
                continue;
            }
            (Cmp | Test | Push, _) | (_, 0) => continue,
            (Lea, _) => holds(instruction.memory_base()) || holds(instruction.memory_index()),
            (Mov, _) => operand(1),
            (Xor, _) if instruction.op0_register() == instruction.op1_register() => false,
            (Add | Xor | Or | Shl | Shr, _) => operand(0) || operand(1),
            _ => false,
        };
        if is_register(0) {
            let target = instruction.op0_register().full_register();
            derived.retain(|&it| it != target);
            derived.extend(is_derived.then_some(target));
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::follow;

    #[test]
    fn a_product_counts_only_while_a_register_holds_the_address() {
        let (lea_rax, mul_rcx) = ([0x48, 0x8d, 0x05, 1, 0, 0, 0], [0x48, 0xf7, 0xe1]);
        let (add_rax_rcx, load_rax) = ([0x48, 0x01, 0xc8], [0x48, 0x8b, 0x00]);
        assert!(follow(&[&lea_rax[..], &add_rax_rcx, &mul_rcx].concat()));
        assert!(!follow(&[&lea_rax[..], &load_rax, &mul_rcx].concat()));
    }
}
