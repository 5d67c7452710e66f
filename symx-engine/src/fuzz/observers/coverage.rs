//! Which blocks a run was the first to reach.
//!
//! Every block that has not run yet starts with a breakpoint, which is removed when it is hit, so
//! known code runs at full speed. A function is decoded when it is first entered. That sets
//! breakpoints on its blocks and its callees, and shows which constants each block uses.
//!
//! Say that the test calls `parse`. The first run hits only the test's entry. The same input then
//! hits the test's blocks and the entry of `parse`, and a third time the blocks of `parse`. Code
//! that no input reaches is never decoded. Breakpoints go only where a symbol starts or where
//! decoding from one has found an instruction, so none lands inside another.

use super::breakpoints::Breakpoints;
use super::operands::Operands;
use crate::fuzz::dictionary::Dictionary;
use crate::image::{Entry, Function, Object, Stack, Symbols, find_region, regions_of};
use crate::ir::Addr;
use iced_x86::{Decoder, FlowControl, Instruction};
use rustc_hash::FxHashMap;

pub struct Coverage {
    symbols: Symbols,
    breakpoints: Breakpoints,
    operands: Operands,
    /// The functions that have a breakpoint at their start, and have not been decoded.
    unopened: FxHashMap<Addr, Function>,
    /// The constants of each block that has some.
    hints: FxHashMap<Addr, Dictionary>,
}

impl Coverage {
    /// Sets the first breakpoint, unless the system forbids writing to code.
    pub fn start(entry: Entry) -> Option<Self> {
        let entry = Addr(entry as usize as u64);
        let symbols = Symbols::of_this_program().ok()?;
        let no_stack = Stack { top: Addr(0), limit: Addr(0) };
        let mut regions = regions_of(std::process::id() as i32, no_stack).ok()?;
        regions.retain(|region| region.object == Object::Main);
        let mut coverage = Self {
            symbols,
            breakpoints: Breakpoints::install(find_region(&regions, entry)?.clone())?,
            operands: Operands::new(regions),
            unopened: FxHashMap::default(),
            hints: FxHashMap::default(),
        };
        coverage.expect_call(entry);
        Some(coverage)
    }

    /// Forgets the hits so far. `watched` is a known block that gets its breakpoint back, to see
    /// whether this run gets there.
    pub fn begin_run(&mut self, watched: Option<Addr>) {
        self.breakpoints.forget_hits();
        if let Some(block) = watched {
            self.breakpoints.rearm(block);
        }
    }

    /// Whether the latest run reached the watched block, which then does not count as new.
    pub fn unwatch(&mut self, block: Addr) -> bool {
        self.breakpoints.disarm(block);
        self.breakpoints.forget_hit(block)
    }

    /// Adds the latest run's new blocks, and their constants. Gives whether it entered a function
    /// for the first time, and so passed blocks that had no breakpoint yet.
    pub fn take_hits(&mut self, blocks: &mut Vec<Addr>, hints: &mut Dictionary) -> bool {
        let known = blocks.len();
        blocks.extend(self.breakpoints.hits());
        let mut entered_function = false;
        for hit in &blocks[known..] {
            if let Some(function) = self.unopened.remove(hit) {
                self.open(function);
                entered_function = true;
            }
            if let Some(used) = self.hints.remove(hit) {
                hints.extend(&used);
            }
        }
        entered_function
    }

    /// Watches for calls to `addr`, if a function starts there.
    fn expect_call(&mut self, addr: Addr) {
        if !self.breakpoints.is_untouched(addr) {
            return;
        }
        let function = self.symbols.own_function_at(addr).filter(|function| function.start == addr);
        if let Some(function) = function.filter(|f| !f.raw.contains("12symx_runtime5hooks"))
            && self.breakpoints.arm(addr)
        {
            self.unopened.insert(addr, function);
        }
    }

    fn open(&mut self, function: Function) {
        let code = self.breakpoints.original_code(function);
        let decoded = Decoder::with_ip(64, &code, function.start.0, 0).into_iter();
        let instructions: Vec<Instruction> = decoded.take_while(|it| !it.is_invalid()).collect();
        let is_local = |addr: u64| (function.start.0..function.end.0).contains(&addr);
        let mut starts = Vec::new();
        for instruction in &instructions {
            let (flow, target) = (instruction.flow_control(), instruction.near_branch_target());
            if flow == FlowControl::ConditionalBranch && is_local(target) {
                starts.push(target);
            } else if target != 0 && !is_local(target) {
                self.expect_call(Addr(target));
            }
            if !matches!(flow, FlowControl::Next | FlowControl::Call | FlowControl::IndirectCall) {
                starts.push(instruction.next_ip());
            }
        }
        starts.sort_unstable();

        let mut block = function.start;
        for (index, instruction) in instructions.iter().enumerate() {
            let here = Addr(instruction.ip());
            if starts.binary_search(&here.0).is_ok() {
                block = here;
                self.breakpoints.arm(here);
            }
            for pointer in self.operands.pointers(instruction) {
                self.expect_call(pointer);
            }
            let mut used = Dictionary::default();
            self.operands.collect(&instructions, index, &mut used);
            if !used.is_empty() {
                self.hints.entry(block).or_default().extend(&used);
            }
        }
    }
}
