//! Writes the copy of one function.
//!
//! Added code keeps every register. It parks some just below the red zone, which is safe as the
//! only signal that can interrupt it has a stack of its own.

use super::View;
use super::copies::Copies;
use super::plan::{Plan, Step, Test, falls_through};
use crate::ir::Addr;
use iced_x86::{Code, Encoder, Instruction, MemoryOperand, Mnemonic, OpKind, Register};

const CALL: &[u8] = &[0xe8];
pub const JUMP: &[u8] = &[0xe9];
/// `mov [rsp - 136], rax`, and back.
const PARK_RAX: &[u8] = &[0x48, 0x89, 0x84, 0x24, 0x78, 0xff, 0xff, 0xff];
const FETCH_RAX: &[u8] = &[0x48, 0x8b, 0x84, 0x24, 0x78, 0xff, 0xff, 0xff];
/// `mov [rsp - 136], r11`
pub const PARK_R11: &[u8] = &[0x4c, 0x89, 0x9c, 0x24, 0x78, 0xff, 0xff, 0xff];
/// `lea rsp, [rsp - 144]`, which steps over what is parked.
const STEP_DOWN: &[u8] = &[0x48, 0x8d, 0xa4, 0x24, 0x70, 0xff, 0xff, 0xff];
const STEP_UP: &[u8] = &[0x48, 0x8d, 0xa4, 0x24, 0x90, 0, 0, 0];

/// Code that will lie at `start`.
pub struct Text {
    pub start: u64,
    pub bytes: Vec<u8>,
    /// Whether everything that it refers to is within reach.
    pub is_valid: bool,
}

impl Text {
    pub fn at(start: u64) -> Self {
        Self { start, bytes: Vec::new(), is_valid: true }
    }

    pub fn here(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    pub fn put(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    /// An instruction that ends in its distance to `target`.
    pub fn refer(&mut self, opcode: &[u8], target: u64) {
        self.put(opcode);
        self.put(&[0; 4]);
        self.aim(self.here() - 4, self.here(), target);
    }

    fn aim(&mut self, field: u64, from: u64, target: u64) {
        let distance = i32::try_from(target.wrapping_sub(from) as i64);
        self.is_valid &= distance.is_ok();
        let at = (field - self.start) as usize;
        self.bytes[at..at + 4].copy_from_slice(&distance.unwrap_or(0).to_le_bytes());
    }

    /// A jump to any address.
    pub fn leap(&mut self, target: u64) {
        self.put(&[0xff, 0x25, 0, 0, 0, 0]);
        self.put(&target.to_le_bytes());
    }

    /// With `r11` parked: has `routine` translate the address in it, and jumps there.
    pub fn jump_through(&mut self, routine: u64) {
        self.put(STEP_DOWN);
        self.refer(CALL, routine);
        self.put(&[0x4c, 0x89, 0x1c, 0x24]); // mov [rsp], r11
        self.put(&[0x4c, 0x8b, 0x5c, 0x24, 0x08]); // mov r11, [rsp + 8]
        self.put(STEP_UP);
        self.put(&[0xff, 0xa4, 0x24, 0x70, 0xff, 0xff, 0xff]); // jmp [rsp - 144]
    }

    fn encode(&mut self, instruction: Result<Instruction, iced_x86::IcedError>) {
        let mut encoder = Encoder::new(64);
        self.is_valid &= instruction.and_then(|it| encoder.encode(&it, self.here())).is_ok();
        self.put(&encoder.take_buffer());
    }

    /// Loads an operand into `r11` or `rax`, with zeros above it.
    fn load(&mut self, to: Register, instruction: &Instruction, operand: u32) {
        let choose = |size: usize| match size {
            1 => (Code::Movzx_r32_rm8, to.full_register32()),
            2 => (Code::Movzx_r32_rm16, to.full_register32()),
            4 => (Code::Mov_r32_rm32, to.full_register32()),
            _ => (Code::Mov_r64_rm64, to),
        };
        self.encode(match instruction.op_kind(operand) {
            OpKind::Register => {
                let from = instruction.op_register(operand);
                let (code, to) = choose(from.size());
                Instruction::with2(code, to, from)
            }
            OpKind::Memory => {
                let (code, to) = choose(instruction.memory_size().size());
                let from = MemoryOperand::new(
                    instruction.memory_base(),
                    instruction.memory_index(),
                    instruction.memory_index_scale(),
                    instruction.memory_displacement64() as i64,
                    instruction.memory_displ_size(),
                    false,
                    instruction.segment_prefix(),
                );
                Instruction::with2(code, to, from)
            }
            _ => Instruction::with2(Code::Mov_r64_imm64, to, instruction.immediate(operand)),
        });
    }
}

/// A function's copy, before it is put in place.
pub struct Draft {
    /// It starts with the way in for indirect calls, which is counted.
    pub text: Text,
    /// The way in for direct ones.
    pub direct: u64,
    /// The original and the copy of each case of a jump table, and of each return address.
    pub cases: Vec<(u64, u64)>,
    pub returns: Vec<(u64, u64)>,
    /// Where an instruction ends whose target is outside the function, and that target.
    pub exits: Vec<(u64, u64)>,
}

struct Emitter<'a> {
    copies: &'a mut Copies,
    plan: &'a Plan,
    view: View,
    draft: Draft,
    /// Where a jump ends, and the index of its target.
    jumps: Vec<(u64, usize)>,
    /// Where a branch ends that has its counter out of line, and its own index.
    detours: Vec<(u64, usize)>,
}

pub fn copy(copies: &mut Copies, plan: &Plan, view: View, start: u64) -> Draft {
    let [cases, returns, exits] = Default::default();
    let draft = Draft { text: Text::at(start), direct: 0, cases, returns, exits };
    Emitter { copies, plan, view, draft, jumps: Vec::new(), detours: Vec::new() }.function()
}

impl Emitter<'_> {
    fn function(mut self) -> Draft {
        let steps = &self.plan.steps;
        self.count(self.plan.function.start.0, Edge::Entry, 0);
        self.draft.direct = self.draft.text.here();
        // A copy that is replaced gets a jump here.
        self.draft.text.put(&[0x0f, 0x1f, 0x44, 0, 0]);
        let mut only_way_in = vec![None; steps.len()];
        for step in steps.iter().filter(|step| step.counts[0]) {
            if let Some(target) = step.local.filter(|&target| steps[target].ways_in == 1) {
                only_way_in[target] = Some(step.instruction.ip());
            }
        }
        let mut starts = vec![0; steps.len()];
        for (index, step) in steps.iter().enumerate().filter(|(_, step)| step.ways_in > 0) {
            starts[index] = self.draft.text.here();
            if step.is_case {
                self.draft.cases.push((step.instruction.ip(), starts[index]));
                self.count(step.instruction.ip(), Edge::Case, index);
            } else if let Some(branch) = only_way_in[index] {
                self.count(branch, Edge::Taken, index);
            }
            self.log(step);
            self.instruction(index);
        }
        if steps.last().is_some_and(|last| last.ways_in > 0 && falls_through(&last.instruction)) {
            self.draft.text.refer(JUMP, self.plan.function.end.0);
        }
        for (end, index) in std::mem::take(&mut self.detours) {
            let Step { instruction, local: Some(target), .. } = steps[index] else { continue };
            self.draft.text.aim(end - 4, end, self.draft.text.here());
            self.count(instruction.ip(), Edge::Taken, target);
            self.branch(JUMP, index);
        }
        for (end, target) in self.jumps {
            self.draft.text.aim(end - 4, end, starts[target]);
        }
        self.draft
    }

    /// Counts an edge from the instruction at `from` to the one at index `to`.
    fn count(&mut self, from: u64, edge: Edge, to: usize) {
        let Some(target) = self.plan.steps.get(to).map(|step| Addr(step.instruction.ip())) else {
            return;
        };
        let is_wanted = self.view == View::Edges && !self.plan.is_quiet;
        let counter = is_wanted.then(|| self.copies.counter((from, edge), target));
        let (Some(Some(counter)), text) = (counter, &mut self.draft.text) else { return };
        if edge != Edge::Entry && self.plan.needs_flags(to) {
            text.put(PARK_RAX);
            text.refer(&[0x8a, 0x05], counter); // mov al, [counter]
            text.put(&[0x8d, 0x40, 0x01]); // lea eax, [rax + 1]
            text.refer(&[0x88, 0x05], counter); // mov [counter], al
            text.put(FETCH_RAX);
        } else {
            text.refer(&[0xfe, 0x05], counter); // inc byte [counter]
        }
    }

    /// The flags are free here, as the instruction is about to set them.
    fn log(&mut self, Step { instruction, site, .. }: &Step) {
        let Some(site) = site else { return };
        let Some(number) = self.copies.logged(self.view, site) else { return };
        let text = &mut self.draft.text;
        let count = instruction.op_count();
        text.put(PARK_RAX);
        if let Test::Switch(_) = site.test {
            let index = instruction.memory_index().full_register();
            text.encode(Instruction::with2(Code::Mov_r64_rm64, Register::RAX, index));
        } else if count > 1 {
            text.load(Register::RAX, instruction, count - 2);
        }
        text.put(&[0x48, 0x89, 0x84, 0x24, 0x70, 0xff, 0xff, 0xff]); // mov [rsp - 144], rax
        if matches!(site.test, Test::Switch(_)) || instruction.mnemonic() == Mnemonic::Test {
            text.put(&[0x31, 0xc0]); // xor eax, eax
        } else {
            text.put(FETCH_RAX);
            text.load(Register::RAX, instruction, count - 1);
        }
        text.put(STEP_DOWN);
        text.put(&[0x68]); // push number
        text.put(&(number | u32::from(site.bytes) << 24).to_le_bytes());
        text.refer(CALL, self.copies.routines.log);
    }

    fn branch(&mut self, opcode: &[u8], index: usize) {
        let Step { instruction, local, .. } = self.plan.steps[index];
        self.draft.text.refer(opcode, self.draft.text.start);
        let end = self.draft.text.here();
        match local {
            Some(target) => self.jumps.push((end, target)),
            None => self.draft.exits.push((end, instruction.near_branch_target())),
        }
    }

    fn instruction(&mut self, index: usize) {
        let steps = &self.plan.steps;
        let Step { instruction, local, counts, .. } = steps[index];
        let is_call = instruction.is_call_near() || instruction.is_call_near_indirect();
        if instruction.is_jcc_short_or_near() {
            // iced counts conditions from 1, in the processor's order.
            let opcode = [0x0f, 0x7f + instruction.condition_code() as u8];
            if counts[0] && local.is_some_and(|target| steps[target].ways_in > 1) {
                self.draft.text.refer(&opcode, self.draft.text.start);
                self.detours.push((self.draft.text.here(), index));
            } else {
                self.branch(&opcode, index);
            }
            if counts[1] {
                self.count(instruction.ip(), Edge::Untaken, index + 1);
            }
        } else if instruction.is_jmp_short_or_near() {
            let next = (index + 1..steps.len()).find(|&next| steps[next].ways_in > 0);
            if local.is_none() || local != next {
                self.branch(JUMP, index);
            }
        } else if is_call || instruction.is_jmp_near_indirect() {
            self.transfer(index, is_call);
        } else {
            self.relocate(index);
        }
    }

    fn transfer(&mut self, index: usize, is_call: bool) {
        let (instruction, text) = (&self.plan.steps[index].instruction, &mut self.draft.text);
        let look_up = self.copies.routines.look_up[self.view as usize];
        if let Some(target) = self.plan.known_target(&self.copies.program, index) {
            text.refer(if is_call { CALL } else { JUMP }, text.start);
            self.draft.exits.push((text.here(), target));
        } else if is_call {
            text.load(Register::R11, instruction, 0);
            text.refer(CALL, look_up);
            text.put(&[0x41, 0xff, 0xd3]); // call r11
        } else {
            text.put(PARK_R11);
            text.load(Register::R11, instruction, 0);
            text.jump_through(look_up);
        }
        self.draft.returns.extend(is_call.then(|| (instruction.next_ip(), text.here())));
    }

    fn relocate(&mut self, index: usize) {
        let Step { instruction, displacement, .. } = &self.plan.steps[index];
        let (program, text) = (&self.copies.program, &mut self.draft.text);
        let replaced = program
            .word_read_by(instruction)
            .and_then(|it| super::routines::stand_in(self.view, it));
        if let Some(stand_in) = replaced {
            let to = instruction.op0_register();
            return text.encode(Instruction::with2(Code::Mov_r64_imm64, to, stand_in));
        }
        let start = text.here();
        text.put(&program.code(Addr(instruction.ip()))[..instruction.len()]);
        if let Some(offset) = *displacement {
            text.aim(start + u64::from(offset), text.here(), instruction.ip_rel_memory_address());
        }
    }
}

/// Tells apart the counters of one instruction.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Edge {
    Entry,
    Case,
    Taken,
    Untaken,
}

impl Edge {
    pub fn opposite(self) -> Option<Self> {
        match self {
            Self::Taken => Some(Self::Untaken),
            Self::Untaken => Some(Self::Taken),
            Self::Entry | Self::Case => None,
        }
    }
}
