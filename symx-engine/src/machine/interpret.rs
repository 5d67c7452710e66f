//! The interpreter's loop and its fast paths, which work on plain numbers.

use super::Value::{Known, Term};
use super::heap::Heap;
use super::jit::Left;
use super::{Frame, Machine, Need, Stop};
use crate::expr::Width;
use crate::ir::{Addr, Block, Exit, Op, Slot, Trap, When};
use crate::outcome::FailureKind;

impl Machine {
    /// Runs until something needs attention, `self.steps` reaches `until`, or a block ends with at
    /// most `watch` frames on the call stack.
    pub fn run(&mut self, until: u64, watch: usize) -> Stop {
        let mut flags_dropped = false;
        loop {
            let mut entry = self.code.entry(self.state.pc);
            let left = match self.state.resume.take() {
                Some(index) => Left::Within(index as usize),
                None => {
                    if let Some(intercept) = entry.intercept.get() {
                        return Stop::Intercept(intercept);
                    } else if flags_dropped && entry.block.reads_flags {
                        return Stop::unsupported("flags that stay live across a call or return");
                    } else if let Some(predicate) = entry.predicate.get()
                        && self.takes_shortcuts
                        && self.call_predicate(predicate).is_some()
                    {
                        self.steps += entry.block.marks.len() as u64;
                        flags_dropped = true;
                        if self.state.frames.len() <= watch
                            && !self.code.entry(self.state.pc).block.reads_flags
                        {
                            return Stop::Watched;
                        }
                        continue;
                    }
                    self.code.visit(&entry);
                    self.steps += entry.block.marks.len() as u64;
                    match entry.translated.get() {
                        Some(translated)
                            if self.code.inspections == 0 && self.suits_translated_code() =>
                        {
                            self.run_translated(&mut entry, translated, until, watch)
                        }
                        _ => Left::Within(0),
                    }
                }
            };
            let block = &*entry.block;
            self.came_from = block.start;
            let ended = match left {
                Left::After => Ok(()),
                Left::Within(first) if self.recorder.is_on => self.run_traced(&entry, first),
                Left::Within(first) if self.code.inspections > 0 => {
                    self.code.inspections -= 1;
                    self.run_inspected(block, first, entry.foreign)
                }
                Left::Within(first) => self.run_block(block, first, entry.foreign),
                Left::Stopped(stop) => Err(stop),
            };
            if let Err(stop) = ended {
                return stop;
            }
            self.state.answers.clear();
            flags_dropped = block.drops_flags();
            let stop = if self.state.frames.len() <= watch {
                Stop::Watched
            } else if self.steps >= until {
                Stop::Paused
            } else {
                continue;
            };
            if !(flags_dropped && self.code.entry(self.state.pc).block.reads_flags) {
                return stop;
            }
        }
    }

    /// Runs the block from operation `first`. On success `pc` is the next block.
    #[inline(always)]
    pub(super) fn run_block(
        &mut self,
        block: &Block,
        first: usize,
        foreign: bool,
    ) -> Result<(), Stop> {
        for (index, op) in block.ops.iter().enumerate().skip(first) {
            if let Err(stop) = self.step(op, block, foreign) {
                self.state.resume = Some(index as u32);
                return Err(stop);
            }
        }
        match self.exit(block) {
            Ok(next) => {
                self.state.pc = next;
                Ok(())
            }
            Err(stop) => {
                self.state.resume = Some(block.ops.len() as u32);
                Err(stop)
            }
        }
    }

    #[inline(always)]
    pub(super) fn step(&mut self, op: &Op, block: &Block, foreign: bool) -> Result<(), Stop> {
        let cpu = &mut *self.cpu;
        let (dst, value) = match *op {
            Op::Load { w, dst, base, disp } => match cpu.read(base) {
                Known(base) => {
                    (dst, self.load_unheard(Addr(base).offset(i64::from(disp) as u64), w)?)
                }
                Term(_) => return self.step_symbolic(op, block, foreign),
            },
            Op::Store { w, base, disp, a } => {
                return match (cpu.read(base), cpu.read(a)) {
                    (Known(base), value) => {
                        self.store_unheard(Addr(base).offset(i64::from(disp) as u64), w, value)
                    }
                    _ => self.step_symbolic(op, block, foreign),
                };
            }
            Op::Move { w, dst, a } => (dst, cpu.read(a).bits(&mut self.terms, 0, w)),
            Op::Extract { w, low, dst, a } => {
                (dst, cpu.get(a).bits(&mut self.terms, low.into(), w))
            }
            Op::Bin { op: bin, w, dst, a, b } => match (cpu.read(a), cpu.read(b)) {
                (Known(a), Known(b)) => (dst, Known(bin.eval(w, a & w.mask(), b & w.mask()))),
                _ => return self.step_symbolic(op, block, foreign),
            },
            Op::Un { op: un, w, dst, a } => match cpu.read(a) {
                Known(a) => (dst, Known(un.eval(w, a & w.mask()))),
                Term(_) => return self.step_symbolic(op, block, foreign),
            },
            Op::Tri { op: tri, w, dst, a, b, c } => match [a, b, c].map(|slot| cpu.get(slot)) {
                [Known(a), Known(b), Known(c)] => {
                    (dst, Known(tri.eval(w, a & w.mask(), b & w.mask(), c & w.mask())))
                }
                _ => return self.step_symbolic(op, block, foreign),
            },
            Op::Insert { w, low, dst, into, a } => match (cpu.read(into), cpu.read(a)) {
                (Known(into), Known(a)) => {
                    (dst, Known(into & !(w.mask() << low) | (a & w.mask()) << low))
                }
                _ => return self.step_symbolic(op, block, foreign),
            },
            Op::SignExtend { from, w, dst, a } => match cpu.get(a) {
                Known(a) => (dst, Known(from.signed(a) as u64 & w.mask())),
                Term(_) => return self.step_symbolic(op, block, foreign),
            },
            Op::Select { w, dst, cond, a, b } => match cpu.get(cond) {
                Known(cond) => {
                    (dst, cpu.read(if cond & 1 == 1 { a } else { b }).bits(&mut self.terms, 0, w))
                }
                Term(_) => return self.step_symbolic(op, block, foreign),
            },
            Op::TrapIf { cond, .. } if cpu.get(cond) == Known(0) => return Ok(()),
            Op::Check { rule, when, a, b, c } => {
                let operands = [cpu.get(a), cpu.read(b), cpu.get(c)];
                return match (when, operands[0]) {
                    (When::OffHeap, Known(addr)) if Heap::spans(Addr(addr)) => Ok(()),
                    _ => self.run_check(rule, operands),
                };
            }
            Op::TrapIf { .. } | Op::Pin { .. } | Op::Native { .. } => {
                return self.step_symbolic(op, block, foreign);
            }
        };
        self.cpu.set(dst, value);
        Ok(())
    }

    #[inline(always)]
    fn exit(&mut self, block: &Block) -> Result<Addr, Stop> {
        match block.exit {
            Exit::Branch { cond, then, otherwise } => {
                match self.cpu.get(cond).bits(&mut self.terms, 0, Width::BOOL) {
                    Known(0) => Ok(otherwise),
                    Known(_) => Ok(then),
                    Term(cond) => {
                        Err(Stop::Branch { cond: self.branches_on(cond)?, then, otherwise })
                    }
                }
            }
            Exit::Jump(target) => self.concrete(self.cpu.read(target), Need::Exact).map(Addr),
            Exit::Call(target) => {
                let target = self.concrete(self.cpu.read(target), Need::Exact)?;
                let slot = Addr(self.concrete(self.cpu.get(Slot::RSP), Need::Exact)?);
                self.push_frame(Frame { returns_to: block.end, slot });
                Ok(Addr(target))
            }
            Exit::Return(target) => {
                let target = self.concrete(self.cpu.get(target), Need::Exact)?;
                self.pop_frames(Some(Addr(target)));
                Ok(Addr(target))
            }
            Exit::Syscall => Err(Stop::Syscall(block.end)),
            Exit::Trap(trap) => Err(trapped(trap)),
            Exit::Unsupported(ref what) => Err(Stop::Unsupported(what.clone())),
        }
    }
}

#[cold]
pub(super) fn trapped(trap: Trap) -> Stop {
    let message = match trap {
        Trap::FloatMode => {
            return Stop::unsupported("a floating-point mode other than the default");
        }
        Trap::Divide => "SIGFPE: division by zero, or a quotient that does not fit",
        Trap::Protection => "SIGSEGV: a misaligned access, a privileged instruction or a wild jump",
        Trap::Illegal => "SIGILL: illegal instruction",
        Trap::Breakpoint => "SIGTRAP: breakpoint",
    };
    Stop::fault(FailureKind::Signal, message)
}
