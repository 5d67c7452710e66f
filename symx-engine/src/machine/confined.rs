//! Runs one block under a restriction: only up to a join, or with no effect beyond its own stack.

use super::{Machine, Stop, Value};
use crate::expr::{BinOp, Term, Width};
use crate::ir::{Addr, Block, Exit, Op, Src};
use std::ops::Range;
use std::rc::Rc;

/// The memory that sealed code may use as usual, and what it has read elsewhere.
pub struct Seal {
    pub own: Range<u64>,
    pub reads: Vec<Read>,
    /// The variables that stand for numbers made from the addresses of its stack.
    pub unknown: rustc_hash::FxHashSet<Term>,
}

/// A variable that stands for whatever is at an address.
pub struct Read {
    pub address: Value,
    pub variable: Term,
}

impl Machine {
    /// Runs `cut`, a leading part of the block at `pc`. A stop inside it resumes in the whole block.
    pub fn run_cut(&mut self, cut: &Block) -> Stop {
        let foreign = self.begin(cut);
        if let Err(stop) = self.run_from(cut, 0, foreign) {
            return stop;
        }
        self.state.answers.clear();
        Stop::Watched
    }

    /// Runs the next block, or `cut` in its place. It may write only within the seal, and what it
    /// reads from other writable memory becomes a variable.
    pub fn run_sealed(&mut self, cut: Option<Rc<Block>>, seal: &mut Seal) -> Stop {
        let block = cut.unwrap_or_else(|| self.code.block(self.state.pc));
        if self.code.is_modelled(block.start) || block.reads_flags || self.begin(&block) {
            return Stop::unsupported("code that cannot be summarized");
        }
        for (index, op) in block.ops.iter().enumerate() {
            let is_ret = matches!(block.exit, Exit::Return(_))
                && block.addr_of(index) == block.addr_of(block.ops.len());
            if !is_ret && self.reads_return_address(op, seal) {
                return Stop::unsupported("a use of the function's return address");
            }
            let is_done = self.hide_place(op, seal);
            let stepped = match is_done.and_then(|done| Ok(done || self.seal_access(op, seal)?)) {
                Ok(false) => self.step(op, &block, false),
                other => other.map(drop),
            };
            if let Err(stop) = stepped {
                return stop;
            }
        }
        self.run_from(&block, block.ops.len(), false).err().unwrap_or(Stop::Watched)
    }

    /// Keeps the interpreter from being inlined at each use in this file.
    #[inline(never)]
    fn run_from(&mut self, block: &Block, first: usize, foreign: bool) -> Result<(), Stop> {
        self.run_block(block, first, foreign)
    }

    /// Counts the block as run, and says whether it is foreign.
    fn begin(&mut self, block: &Block) -> bool {
        self.steps += block.marks.len() as u64;
        self.came_from = block.start;
        let entry = self.code.entry(block.start);
        self.code.visit(&entry);
        entry.foreign
    }

    /// The sealed call's return address is made up, and each real call has its own.
    fn reads_return_address(&mut self, op: &Op, seal: &Seal) -> bool {
        let Op::Load { w, base, disp, .. } = *op else { return false };
        let slot = seal.own.end - 8 - (w.bytes() as u64 - 1)..seal.own.end;
        matches!(self.address(base, disp), Value::Known(addr) if slot.contains(&addr))
    }

    /// Carries out a read from beyond the seal. Gives false for an operation that can run as usual.
    fn seal_access(&mut self, op: &Op, seal: &mut Seal) -> Result<bool, Stop> {
        let (Op::Load { w, base, disp, .. } | Op::Store { w, base, disp, .. }) = *op else {
            return Ok(false);
        };
        let address = self.address(base, disp);
        if let Value::Known(addr) = address {
            let is_own = seal.own.contains(&addr) && addr + w.bytes() as u64 <= seal.own.end;
            if is_own || self.image.region(Addr(addr)).is_some_and(|region| !region.writable) {
                return Ok(false);
            }
        }
        if seal.may_be_local(&self.terms, self.cpu.read(base)) {
            // Such as an argument on the stack, which lies elsewhere in each real call.
            return Err(Stop::unsupported("an access through the stack's own address"));
        }
        let Op::Load { dst, .. } = *op else { return Err(Stop::unsupported("a side effect")) };
        let is_same =
            |read: &&Read| (read.address, self.terms.width(read.variable)) == (address, w);
        let variable = seal.reads.iter().find(is_same).map(|read| read.variable);
        let variable = variable.unwrap_or_else(|| {
            let variable = self.terms.new_var(w);
            seal.reads.push(Read { address, variable });
            variable
        });
        self.set(dst, Value::Term(variable));
        Ok(true)
    }

    fn address(&mut self, base: Src, disp: i32) -> Value {
        let base = self.cpu.read(base).term(&mut self.terms, Width::W64);
        let sum = self.terms.bin_const(BinOp::Add, base, i64::from(disp) as u64);
        Value::of(&self.terms, sum)
    }

    /// Whether a stack has `bytes` more below `rsp`.
    pub fn has_stack_room(&self, rsp: Addr, bytes: u64) -> bool {
        self.extent(rsp).is_some_and(|stack| rsp.0 - stack.start >= bytes)
    }
}
