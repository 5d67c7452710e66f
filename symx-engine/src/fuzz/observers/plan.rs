//! Reads a function, and decides which of its edges to count and which comparisons to log.

use super::program::{Program, is_quiet};
use crate::image::Function;
use crate::ir::Addr;
use crate::tuning::fuzz::{LOOKAHEAD, MAX_CASES};
use iced_x86::{
    Code, ConditionCode, Decoder, FlowControl, Instruction, Mnemonic, OpKind, Register,
};

/// What is asked about two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    Equal,
    Order,
    /// Whether their sum or product fits.
    Overflow,
    /// The first picks one of this many cases of a jump table.
    Switch(u16),
}

/// A comparison in the code.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub addr: Addr,
    pub test: Test,
    pub bytes: u8,
    pub has_constant: bool,
    /// The counted edges of the branch that follows it.
    pub leads_to: [Option<Addr>; 2],
    /// Whether one of them ends in a panic.
    pub is_guard: bool,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub instruction: Instruction,
    /// Where its displacement from `rip` is, if it has one.
    pub displacement: Option<u8>,
    /// The index of its branch's target, if that is in the function.
    pub local: Option<usize>,
    /// How many ways lead here. Landing pads have none, and are not copied.
    pub ways_in: u32,
    /// Whether a jump table names it.
    pub is_case: bool,
    is_target: bool,
    /// Whether its branch's taken and untaken edges are counted.
    pub counts: [bool; 2],
    pub site: Option<Site>,
}

pub struct Plan {
    pub function: Function,
    pub steps: Vec<Step>,
    pub is_quiet: bool,
}

impl Plan {
    /// `None` if the function cannot be moved.
    pub fn of(program: &Program, function: Function) -> Option<Self> {
        let steps = decode(program, function)?;
        let mut plan = Self { function, steps, is_quiet: is_quiet(function) };
        for index in 0..plan.steps.len() {
            let target = plan.steps[index].instruction.near_branch_target();
            let is_call = plan.steps[index].instruction.is_call_near();
            if (function.start.0 + u64::from(is_call)..function.end.0).contains(&target) {
                // A call into the middle of a function is there to read its return address.
                let local = plan.index_of(target).filter(|_| !is_call)?;
                plan.steps[index].local = Some(local);
                plan.steps[local].is_target = true;
            }
        }
        let tables = plan.mark_cases(program);
        plan.mark_reachable();
        if !plan.is_quiet {
            plan.choose_edges(program);
            for index in 0..plan.steps.len() {
                plan.steps[index].site = plan.site_at(index, &tables);
            }
        }
        Some(plan)
    }

    fn index_of(&self, addr: u64) -> Option<usize> {
        self.steps.binary_search_by_key(&addr, |step| step.instruction.ip()).ok()
    }

    /// Gives the index of each instruction that loads a jump table's address, and the table's length.
    fn mark_cases(&mut self, program: &Program) -> Vec<(usize, u16)> {
        let mut tables = Vec::new();
        if !self.steps.iter().any(|step| step.instruction.is_jmp_near_indirect()) {
            return tables;
        }
        for index in 0..self.steps.len() {
            let Step { instruction, displacement, .. } = self.steps[index];
            if displacement.is_none() || instruction.mnemonic() != Mnemonic::Lea {
                continue;
            }
            let table = instruction.ip_rel_memory_address();
            let entries = program.constants(Addr(table)).unwrap_or_default().as_chunks().0.iter();
            let targets =
                entries.map(|&it| table.wrapping_add_signed(i32::from_le_bytes(it).into()));
            let cases: Vec<usize> = targets.map_while(|target| self.index_of(target)).collect();
            for &case in &cases {
                (self.steps[case].is_case, self.steps[case].is_target) = (true, true);
            }
            tables.extend((!cases.is_empty()).then(|| (index, cases.len().min(MAX_CASES) as u16)));
        }
        tables
    }

    fn mark_reachable(&mut self) {
        let cases = (0..self.steps.len()).filter(|&index| self.steps[index].is_case);
        let mut waiting: Vec<usize> = cases.chain([0]).collect();
        while let Some(index) = waiting.pop() {
            let Some(step) = self.steps.get_mut(index) else { continue };
            step.ways_in += 1;
            if step.ways_in == 1 {
                waiting.extend(step.local);
                waiting.extend(falls_through(&step.instruction).then_some(index + 1));
            }
        }
    }

    /// The edge past a check is left out, as it is taken whenever the check is reached.
    fn choose_edges(&mut self, program: &Program) {
        for index in 0..self.steps.len() {
            let Step { instruction, local, ways_in, .. } = self.steps[index];
            if ways_in > 0 && instruction.is_jcc_short_or_near() {
                let taken = local.is_some_and(|target| self.panics(program, target));
                let untaken = self.panics(program, index + 1);
                self.steps[index].counts = [taken || !untaken, untaken || !taken];
            }
        }
    }

    /// The next few instructions that are sure to run from `index` on, with their indexes.
    fn ahead(&self, index: usize) -> impl Iterator<Item = (usize, &Instruction)> {
        let next = |&index: &usize| {
            let step = self.steps.get(index)?;
            match step.instruction.flow_control() {
                FlowControl::Next => Some(index + 1),
                FlowControl::UnconditionalBranch => step.local,
                _ => None,
            }
        };
        let indexes = std::iter::successors(Some(index), next).take(LOOKAHEAD);
        indexes.map_while(|index| Some((index, &self.steps.get(index)?.instruction)))
    }

    fn panics(&self, program: &Program, index: usize) -> bool {
        self.ahead(index).last().is_some_and(|(index, last)| match last.flow_control() {
            FlowControl::Exception => true,
            FlowControl::Call | FlowControl::IndirectCall => {
                self.known_target(program, index).is_some_and(|it| program.is_fatal(Addr(it)))
            }
            _ => false,
        })
    }

    /// Where a call or a jump leads, if that is always the same place.
    pub fn known_target(&self, program: &Program, index: usize) -> Option<u64> {
        let Step { instruction, is_target, .. } = &self.steps[index];
        match instruction.op0_kind() {
            OpKind::NearBranch64 => Some(instruction.near_branch_target()),
            OpKind::Register if !is_target => {
                let load = &self.steps[index.checked_sub(1)?].instruction;
                if load.op0_register() != instruction.op0_register() {
                    None
                } else if load.code() == Code::Lea_r64_m && load.is_ip_rel_memory_operand() {
                    Some(load.ip_rel_memory_address())
                } else {
                    program.word_read_by(load).filter(|_| load.code() == Code::Mov_r64_rm64)
                }
            }
            _ => program.word_read_by(instruction),
        }
    }

    /// Whether code from `index` on may read the flags as they are.
    pub fn needs_flags(&self, index: usize) -> bool {
        const STATUS: u32 = 0x3f;
        let mut old = STATUS;
        for (_, instruction) in self.ahead(index) {
            if instruction.rflags_read() & old != 0 {
                return true;
            }
            old &= !instruction.rflags_modified();
            let leaves = instruction.is_call_near() || instruction.is_call_near_indirect();
            if old == 0 || leaves || instruction.flow_control() == FlowControl::Return {
                return false;
            }
        }
        true
    }

    fn site_at(&self, index: usize, tables: &[(usize, u16)]) -> Option<Site> {
        let instruction = &self.steps[index].instruction;
        let bytes = match instruction.op0_kind() {
            OpKind::Register if instruction.op0_register().is_gpr() => {
                instruction.op0_register().size()
            }
            OpKind::Memory => instruction.memory_size().size(),
            _ => return None,
        };
        let test = self.test_at(index, tables)?;
        let branch = self.ahead(index).last().map(|(index, _)| &self.steps[index])?;
        let targets = [branch.instruction.near_branch_target(), branch.instruction.next_ip()];
        Some(Site {
            addr: Addr(instruction.ip()),
            test,
            bytes: bytes as u8,
            has_constant: instruction.try_immediate(1).is_ok()
                || instruction.mnemonic() == Mnemonic::Test,
            leads_to: [0, 1].map(|side| branch.counts[side].then_some(Addr(targets[side]))),
            is_guard: branch.counts[0] != branch.counts[1],
        })
    }

    fn test_at(&self, index: usize, tables: &[(usize, u16)]) -> Option<Test> {
        use ConditionCode::*;
        use Mnemonic::{Add, Cmp, Imul, Movsxd, Mul, Sub};
        let instruction = &self.steps[index].instruction;
        let (mnemonic, first) = (instruction.mnemonic(), instruction.op0_register());
        if mnemonic == Movsxd && instruction.memory_index_scale() == 4 {
            let (_, last) = self.ahead(index).last()?;
            let &(_, cases) = tables.iter().rfind(|&&(at, _)| at < index)?;
            let jumps = last.is_jmp_near_indirect() && !self.needs_flags(index);
            return jumps.then_some(Test::Switch(cases));
        }
        let with_itself = first != Register::None && first == instruction.op1_register();
        let is_wanted = matches!(mnemonic, Cmp | Sub | Add | Mul | Imul) && first != Register::RSP;
        if !(is_wanted || mnemonic == Mnemonic::Test && with_itself) {
            return Option::None;
        }
        let mut later = self.ahead(index + 1).map(|(_, it)| it);
        let reader = later.find(|it| it.rflags_read() | it.rflags_modified() != 0)?;
        match (mnemonic, reader.condition_code()) {
            (_, None) => Option::None,
            (_, o | no) | (Add | Mul | Imul, b | ae) => Some(Test::Overflow),
            (Add | Mul | Imul, _) => Option::None,
            (_, e | ne) => Some(Test::Equal),
            _ => Some(Test::Order),
        }
    }
}

pub fn falls_through(instruction: &Instruction) -> bool {
    use FlowControl::*;
    !matches!(instruction.flow_control(), UnconditionalBranch | IndirectBranch | Return | Exception)
}

fn decode(program: &Program, function: Function) -> Option<Vec<Step>> {
    let code = program.code(function.start).get(..(function.end.0 - function.start.0) as usize)?;
    let mut decoder = Decoder::with_ip(64, code, function.start.0, 0);
    let mut steps = Vec::with_capacity(code.len() / 4);
    while decoder.can_decode() {
        let instruction = decoder.decode();
        let has_no_long_form = instruction.op0_kind() == OpKind::NearBranch64
            && !(instruction.is_jcc_short_or_near()
                || instruction.is_jmp_short_or_near()
                || instruction.is_call_near());
        if instruction.is_invalid() || has_no_long_form {
            return None;
        }
        let offset = || decoder.get_constant_offsets(&instruction).displacement_offset() as u8;
        steps.push(Step {
            instruction,
            displacement: instruction.is_ip_rel_memory_operand().then(offset),
            local: None,
            ways_in: 0,
            is_case: false,
            is_target: false,
            counts: [false; 2],
            site: None,
        });
    }
    (!steps.is_empty()).then_some(steps)
}
