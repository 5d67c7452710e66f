//! Jumps, calls, and the instructions that test a condition code.

use crate::expr::Width;
use crate::ir::{Addr, Exit, Flag, Slot, Src};
use crate::x86::cpu::{Cpu, Operand};
use crate::x86::value::Value;
use iced_x86::Code;
use iced_x86::Mnemonic::{self, *};

/// The flag that a conditional instruction tests, and the value that it wants.
fn condition(mnemonic: Mnemonic) -> Option<(Flag, bool)> {
    Some(match mnemonic {
        Jo | Seto | Cmovo => (Flag::Overflow, true),
        Jno | Setno | Cmovno => (Flag::Overflow, false),
        Jb | Setb | Cmovb => (Flag::Carry, true),
        Jae | Setae | Cmovae => (Flag::Carry, false),
        Je | Sete | Cmove => (Flag::Zero, true),
        Jne | Setne | Cmovne => (Flag::Zero, false),
        Jbe | Setbe | Cmovbe => (Flag::BelowOrEqual, true),
        Ja | Seta | Cmova => (Flag::BelowOrEqual, false),
        Js | Sets | Cmovs => (Flag::Sign, true),
        Jns | Setns | Cmovns => (Flag::Sign, false),
        Jp | Setp | Cmovp => (Flag::Parity, true),
        Jnp | Setnp | Cmovnp => (Flag::Parity, false),
        Jl | Setl | Cmovl => (Flag::Less, true),
        Jge | Setge | Cmovge => (Flag::Less, false),
        Jle | Setle | Cmovle => (Flag::LessOrEqual, true),
        Jg | Setg | Cmovg => (Flag::LessOrEqual, false),
        _ => return None,
    })
}

impl<'a> Cpu<'a> {
    pub(super) fn control(&self) -> bool {
        let rcx = || self.get(Slot::RCX);
        match self.mnemonic {
            Jmp => self.exit(Exit::Jump(self.target(Code::Jmp_rm64))),
            Call => {
                self.exit(Exit::Call(self.target(Code::Call_rm64)));
                self.push(self.constant(Width::W64, self.next().0));
            }
            Ret => {
                let rsp = self.get(Slot::RSP);
                self.exit(Exit::Return(self.for_exit(rsp.place().load(Width::W64))));
                self.set(Slot::RSP, rsp + (8 + self.immediate().unwrap_or(0) as u64));
            }
            Jrcxz => self.branch_if(rcx().eq(0)),
            Jecxz => self.branch_if(rcx().low(Width::W32).eq(0)),
            Loop | Loope | Loopne => {
                let again = match self.instruction.code() {
                    Code::Loop_rel8_64_RCX => rcx().ne(1),
                    Code::Loope_rel8_64_RCX => rcx().ne(1) & self.flag(Flag::Zero),
                    Code::Loopne_rel8_64_RCX => rcx().ne(1) & !self.flag(Flag::Zero),
                    _ => return false,
                };
                self.set(Slot::RCX, rcx() - 1);
                self.branch_if(again);
            }
            other => match condition(other) {
                Some((flag, wanted)) => self.conditional(flag, wanted),
                None => return false,
            },
        }
        true
    }

    /// Where a jump or call goes. `near` is its one indirect form that stays in the code segment.
    fn target(&self, near: Code) -> Src {
        match self.operands[0] {
            Operand::Immediate(target) => return Src::Imm(target),
            _ if self.instruction.code() != near => self.refuse(),
            _ => {}
        }
        Src::Slot(self.for_exit(self.read_low(0, Width::W64)))
    }

    fn branch_if(&self, cond: Value<'a>) {
        let then = Addr(self.instruction.near_branch64());
        self.exit(Exit::Branch { cond: self.for_exit(cond), then, otherwise: self.next() });
    }

    fn conditional(&self, flag: Flag, wanted: bool) {
        let set = self.flag(flag);
        if let Operand::Immediate(target) = self.operands[0] {
            let (then, otherwise) = swap_unless(wanted, Addr(target), self.next());
            self.exit(Exit::Branch { cond: Slot::flag(flag), then, otherwise });
        } else if self.operand_count == 1 {
            self.write(0, if wanted { set } else { !set }.zero_extend(Width::W8));
        } else {
            let (then, otherwise) = swap_unless(wanted, self.read(1), self.read(0));
            self.write(0, set.select(then, otherwise));
        }
    }
}

fn swap_unless<T>(keep: bool, a: T, b: T) -> (T, T) {
    if keep { (a, b) } else { (b, a) }
}
