//! What the processor does with every instruction form that lifts, for tests to compare against.
//!
//! `forms` searches the opcode space, so a form cannot be lifted without being checked. `operands`
//! makes seeded random and edge-case states, and `processor` single-steps them. The tests that run
//! the same trials on the engine are in `machine::processor_tests`.

mod forms;
mod operands;
mod processor;

use super::cpu::Operand;
use super::flags::RFLAGS;
use crate::ir::{Addr, Block, Exit, Flag, Slot};
pub use forms::{Form, all_forms};
use iced_x86::{Instruction, Mnemonic, Register, RflagsBits};
use processor::Arena;

/// The bytes of memory that a trial may touch. An inaccessible page follows them.
pub const WINDOW: usize = 256;

/// `jmp +0` ends the block, and `jmp rax` behind it keeps every flag live.
const EPILOGUE: [u8; 4] = [0xeb, 0x00, 0xff, 0xe0];

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Snapshot {
    pub pc: Addr,
    pub slots: [u64; Slot::REGISTERS],
    pub memory: [u8; WINDOW],
}

/// One or more instructions, a state to run them in, and what the processor made of it.
pub struct Trial {
    pub instructions: Vec<Instruction>,
    bytes: Vec<u8>,
    /// Where [`Snapshot::memory`] is.
    pub window: Addr,
    pub before: Snapshot,
    /// `None` if the processor raised an exception.
    pub after: Option<Snapshot>,
    /// In iced's [`RflagsBits`].
    undefined_flags: u32,
}

/// Instructions whose results are the engine's own choice, or that leave the process.
fn is_emulated(mnemonic: Mnemonic) -> bool {
    use Mnemonic::*;
    matches!(mnemonic, Cpuid | Xgetbv | Rdtsc | Rdtscp | Rdpid | Rdrand | Rdseed | Rdfsbase)
        || matches!(mnemonic, Syscall | Int1 | Int3)
}

/// `per_form` trials of each form that lifts, then `sequences` of several instructions.
/// Their code stays mapped, so an image that is captured afterwards holds it.
pub fn trials(seed: u64, per_form: usize, sequences: usize) -> Vec<Trial> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let forms: Vec<&Form> = all_forms()
        .iter()
        .filter(|form| !matches!(form.lift().exit, Exit::Unsupported(_)))
        .filter(|form| !is_emulated(form.instruction.mnemonic()) && form.runs_on_host())
        .collect();
    let mut arena = Arena::new(forms.len() * per_form * 20 + sequences * 200);
    let mut trials = Vec::new();
    for form in &forms {
        trials.extend((0..per_form).map(|_| operands::single(form, &mut rng, &mut arena)));
    }
    let simple: Vec<&Form> = forms.iter().copied().filter(|form| form.is_simple()).collect();
    trials.extend((0..sequences).map(|_| operands::sequence(&simple, &mut rng, &mut arena)));
    arena.run(&mut trials);
    trials
}

impl Trial {
    /// The block at `pc`, which is within the trial's code.
    pub fn lift(&self, pc: Addr) -> Block {
        let code = [&self.bytes[..], &EPILOGUE].concat();
        super::lift(pc, &|at| code.get(at.0.wrapping_sub(self.before.pc.0) as usize..))
    }

    /// Whether the engine is done once it is about to run the block at `pc`.
    pub fn ends_at(&self, pc: Addr) -> bool {
        self.instructions.len() == 1 || pc == self.epilogue().offset(2)
    }

    /// Addresses stay concrete: how memory is reached through a term is not the lifter's doing.
    pub fn may_be_symbolic(&self, slot: Slot) -> bool {
        let instruction = &self.instructions[0];
        let holds = |register: Register| match Operand::register(register) {
            Operand::General { slot: home, .. } => home == slot,
            Operand::Vector { register, .. } => (0..4).any(|at| Slot::vector(register, at) == slot),
            _ => false,
        };
        let implicit = match instruction.mnemonic() {
            Mnemonic::Leave => slot == Slot::RBP,
            Mnemonic::Maskmovq | Mnemonic::Maskmovdqu | Mnemonic::Vmaskmovdqu => slot == Slot::RDI,
            Mnemonic::Clzero => slot == Slot::RAX,
            Mnemonic::Bt | Mnemonic::Bts | Mnemonic::Btr | Mnemonic::Btc => {
                forms::has_memory(instruction) && holds(instruction.op1_register())
            }
            _ => instruction.is_string_instruction() && [Slot::RSI, Slot::RDI].contains(&slot),
        };
        let fixed = [Slot::RSP, Slot::FS_BASE, Slot::MXCSR].contains(&slot);
        !(fixed
            || implicit
            || holds(instruction.memory_base())
            || holds(instruction.memory_index()))
    }

    fn epilogue(&self) -> Addr {
        self.before.pc.offset(self.bytes.len() as u64)
    }

    /// How the engine's result differs from the processor's, if it does.
    pub fn mismatch(&self, engine: Option<&Snapshot>) -> Option<String> {
        let differences = match (&self.after, engine) {
            (None, None) => return None,
            (None, Some(_)) => vec!["only the processor faulted".to_owned()],
            // A gather that is about to fault first traps, with some of its lanes done.
            (Some(after), None) if self.instructions[0].is_vsib() && after.pc == self.before.pc => {
                return None;
            }
            (Some(_), None) => vec!["only the engine faulted".to_owned()],
            (Some(processor), Some(engine)) => self.differences(processor, engine),
        };
        let codes: Vec<_> = self.instructions.iter().map(Instruction::code).collect();
        (!differences.is_empty())
            .then(|| format!("{codes:?} {:02x?}: {}", self.bytes, differences.join("; ")))
    }

    fn differences(&self, processor: &Snapshot, engine: &Snapshot) -> Vec<String> {
        let mut found = Vec::new();
        let mut expected = *processor;
        if expected.pc == self.epilogue() && engine.pc == expected.pc.offset(2) {
            expected.pc = engine.pc;
        }
        // Between two iterations of `rep cmps`, a processor need not have updated the flags.
        let undefined = if expected.pc == self.before.pc { u32::MAX } else { self.undefined_flags };
        let iced_bits = [RflagsBits::CF, RflagsBits::PF, RflagsBits::AF].into_iter().chain([
            RflagsBits::ZF,
            RflagsBits::SF,
            RflagsBits::OF,
        ]);
        for ((flag, _), _) in RFLAGS.iter().zip(iced_bits).filter(|(_, bit)| undefined & bit != 0) {
            expected.slots[Slot::flag(*flag).index()] = engine.flag(*flag);
        }
        expected.combine_flags();
        let mut engine = *engine;
        processor::tidy_x87(&mut engine);

        if expected.pc != engine.pc {
            found.push(format!("pc is {:?}, not {:?}", engine.pc, expected.pc));
        }
        for slot in (0..Slot::REGISTERS).filter(|&slot| expected.slots[slot] != engine.slots[slot])
        {
            let [was, is, not] = [&self.before, &engine, &expected].map(|state| state.slots[slot]);
            found.push(format!("slot {slot} went from {was:#x} to {is:#x}, not {not:#x}"));
        }
        if let Some(at) = (0..WINDOW).find(|&at| expected.memory[at] != engine.memory[at]) {
            let (is, not) = (engine.memory[at], expected.memory[at]);
            found.push(format!("byte {at} is {is:#x}, not {not:#x}"));
        }
        found
    }
}

impl Snapshot {
    fn flag(&self, flag: Flag) -> u64 {
        self.slots[Slot::flag(flag).index()]
    }

    fn combine_flags(&mut self) {
        let less = self.flag(Flag::Sign) ^ self.flag(Flag::Overflow);
        let zero = self.flag(Flag::Zero);
        self.slots[Slot::flag(Flag::BelowOrEqual).index()] = self.flag(Flag::Carry) | zero;
        self.slots[Slot::flag(Flag::Less).index()] = less;
        self.slots[Slot::flag(Flag::LessOrEqual).index()] = less | zero;
    }
}
