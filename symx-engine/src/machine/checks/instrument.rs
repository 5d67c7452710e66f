//! Puts a function's checks into its lifted blocks.
//!
//! Their operands are computed by ordinary operations, so that liveness, relevance and the
//! translator see each read.

use crate::analysis::checks::{Catalog, Check, Operand, Rule, Site};
use crate::expr::{BinOp, Width};
use crate::ir::{Block, Op, Slot, Src, When};
use std::rc::Rc;

const W64: Width = Width::W64;
/// More than the operands of one check need.
const TEMPORARIES: usize = 12;

pub struct Instrumenter {
    pub catalog: Catalog,
    /// By the number that [`Op::Check`] has.
    pub checks: Vec<Rc<Check>>,
}

struct Emitter<'a> {
    ops: &'a mut Vec<Op>,
    next: u16,
}

impl Instrumenter {
    pub fn new(catalog: Catalog) -> Self {
        Self { catalog, checks: Vec::new() }
    }

    pub fn instrument(&mut self, block: Block) -> Block {
        let plan = self.catalog.plan(block.start);
        let sites = &plan.sites[plan.sites.partition_point(|site| site.at < block.start)..];
        let sites = &sites[..sites.partition_point(|site| site.at < block.end)];
        let first_free = block.slots.max(Slot::REGISTERS as u16);
        if sites.is_empty() || usize::from(first_free) + TEMPORARIES > Slot::LIMIT {
            return block;
        }
        let (mut ops, mut marks, mut slots) = (Vec::new(), block.marks.clone(), first_free);
        for (index, mark) in marks.iter_mut().enumerate() {
            let end = block.marks.get(index + 1).map_or(block.ops.len(), |it| it.first_op as usize);
            let own = &block.ops[mark.first_op as usize..end];
            mark.first_op = ops.len() as u32;
            for is_after in [false, true] {
                for site in sites.iter().filter(|it| (it.at, it.is_after) == (mark.addr, is_after))
                {
                    let mut emitter = Emitter { ops: &mut ops, next: first_free };
                    emitter.check(site, self.checks.len() as u32);
                    slots = slots.max(emitter.next);
                    self.checks.push(Rc::clone(&site.check));
                }
                ops.extend(own.iter().filter(|_| !is_after));
            }
        }
        Block { ops: ops.into(), marks, slots, ..block }
    }
}

impl Emitter<'_> {
    fn check(&mut self, site: &Site, rule: u32) {
        let when = match &site.check.rule {
            Rule::Span(it) if !it.is_reference && it.align == 1 && it.fields.is_empty() => {
                When::OffHeap
            }
            Rule::Alignment(_) => When::Interpreted,
            _ => When::Always,
        };
        let [first, second, third] = [0, 1, 2].map(|index| site.operands.get(index).copied());
        let a = first.map_or(Slot::FS_BASE, |it| self.slot(it));
        let b = second.map_or(Src::Imm(0), |it| self.source(it));
        let c = third.filter(|_| third != first).map_or(a, |it| self.slot(it));
        self.ops.push(Op::Check { rule, when, a, b, c });
    }

    fn push(&mut self, op: impl FnOnce(Slot) -> Op) -> Slot {
        let dst = Slot(self.next);
        self.next += 1;
        self.ops.push(op(dst));
        dst
    }

    fn bin(&mut self, op: BinOp, a: Src, b: Src) -> Src {
        Src::Slot(self.push(|dst| Op::Bin { op, w: W64, dst, a, b }))
    }

    fn slot(&mut self, operand: Operand) -> Slot {
        match self.source(operand) {
            Src::Slot(slot) => slot,
            a => self.push(|dst| Op::Move { w: W64, dst, a }),
        }
    }

    fn source(&mut self, operand: Operand) -> Src {
        match operand {
            Operand::Number(number) => Src::Imm(number),
            Operand::Register(slot, W64) => Src::Slot(slot),
            Operand::Register(slot, w) => {
                Src::Slot(self.push(|dst| Op::Move { w, dst, a: Src::Slot(slot) }))
            }
            Operand::Stored { base, disp, width: w } => {
                Src::Slot(self.push(|dst| Op::Load { w, dst, base: Src::Slot(base), disp }))
            }
            Operand::Address { base, index, disp } => {
                let mut sum = base.map_or(Src::Imm(0), Src::Slot);
                if let Some((index, shift)) = index {
                    let scaled = self.bin(BinOp::Shl, Src::Slot(index), Src::Imm(shift.into()));
                    sum = self.bin(BinOp::Add, sum, scaled);
                }
                if disp == 0 { sum } else { self.bin(BinOp::Add, sum, Src::Imm(disp as u64)) }
            }
        }
    }
}
