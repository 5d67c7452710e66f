//! The bytes of instructions. iced-x86 encodes each one once, as translations repeat a few thousand.

use iced_x86::{Code, IcedError, Instruction, MemoryOperand, Register};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy)]
pub enum Argument {
    None,
    Register(Register),
    /// A base, an index and a displacement.
    Memory(Register, Register, i32),
    Number(i32),
    /// The instruction's own address, as the target of a jump.
    Itself,
}

impl Argument {
    /// A number of 56 bits that no other argument has.
    #[inline(always)]
    fn key(self) -> u128 {
        let (kind, first, second, number) = match self {
            Self::None => (0, Register::None, Register::None, 0),
            Self::Register(register) => (1, register, Register::None, 0),
            Self::Memory(base, index, disp) => (2, base, index, disp),
            Self::Number(number) => (3, Register::None, Register::None, number),
            Self::Itself => (4, Register::None, Register::None, 0),
        };
        kind | (first as u128) << 8 | (second as u128) << 16 | u128::from(number as u32) << 24
    }
}

/// An instruction whose bytes do not depend on where it lies.
pub type Form = (Code, Argument, Argument);

/// Longer than any instruction, and quick to copy whole.
const ROOM: usize = 16;

#[derive(Default)]
pub struct Forms(FxHashMap<u128, ([u8; ROOM], u8)>);

impl Forms {
    #[inline(always)]
    pub fn append(&mut self, form: Form, code: &mut Vec<u8>) {
        let key = form.0 as u128 | form.1.key() << 16 | form.2.key() << 72;
        let (bytes, len) = match self.0.get(&key) {
            Some(&known) => known,
            None => *self.0.entry(key).or_insert(encode(form)),
        };
        let end = code.len() + usize::from(len);
        code.extend_from_slice(&bytes);
        code.truncate(end);
    }
}

#[cold]
fn encode(form: Form) -> ([u8; ROOM], u8) {
    let (mut encoder, mut bytes) = (iced_x86::Encoder::new(64), [0; ROOM]);
    let len = instruction(form).and_then(|it| encoder.encode(&it, 0));
    let len = len.expect("the translator uses only forms that exist");
    bytes[..len].copy_from_slice(&encoder.take_buffer());
    (bytes, len as u8)
}

fn instruction((code, first, second): Form) -> Result<Instruction, IcedError> {
    use Argument::*;
    // A size of 1 lets the encoder choose the shortest displacement.
    let memory = |base, index, disp: i32| {
        MemoryOperand::with_base_index_scale_displ_size(
            base,
            index,
            1,
            disp.into(),
            (disp != 0).into(),
        )
    };
    match (first, second) {
        (None, _) => Ok(Instruction::with(code)),
        (Itself, _) => Instruction::with_branch(code, 0),
        (Register(a), None) => Instruction::with1(code, a),
        (Register(a), Register(b)) => Instruction::with2(code, a, b),
        (Register(a), Number(b)) => Instruction::with2(code, a, b),
        (Register(a), Memory(base, index, disp)) => {
            Instruction::with2(code, a, memory(base, index, disp))
        }
        (Memory(base, index, disp), None) => Instruction::with1(code, memory(base, index, disp)),
        (Memory(base, index, disp), Register(b)) => {
            Instruction::with2(code, memory(base, index, disp), b)
        }
        (Memory(base, index, disp), Number(b)) => {
            Instruction::with2(code, memory(base, index, disp), b)
        }
        _ => unreachable!("no instruction has such operands"),
    }
}
