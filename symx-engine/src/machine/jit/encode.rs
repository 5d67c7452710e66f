//! The few x86-64 forms that translation needs, by width.

use super::forms::{Argument, Forms};
use crate::expr::Width;
use iced_x86::Code::{self, *};
use iced_x86::Register;
// Not the instruction of that name.
use std::convert::Into;

/// A general register, at any width.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Reg(u32);

impl Reg {
    fn sized(self, w: Width) -> Argument {
        Argument::Register(self.named(w))
    }

    fn named(self, w: Width) -> Register {
        // iced lists `ah` to `bh` after `bl`.
        let byte = if self.0 < 4 { Register::AL } else { Register::AH };
        by_width(w, [byte, Register::AX, Register::EAX, Register::RAX]) + self.0
    }
}

/// Picks from the choices for 8, 16, 32 and 64 bits.
fn by_width<T: Copy>(w: Width, choices: [T; 4]) -> T {
    choices[w.bytes().ilog2() as usize]
}

pub const RAX: Reg = Reg(0);
pub const RCX: Reg = Reg(1);
pub const RDX: Reg = Reg(2);
pub const RBX: Reg = Reg(3);
pub const RBP: Reg = Reg(5);
pub const RSI: Reg = Reg(6);
pub const RDI: Reg = Reg(7);
pub const R8: Reg = Reg(8);
pub const R9: Reg = Reg(9);
pub const R10: Reg = Reg(10);
pub const R12: Reg = Reg(12);
pub const R13: Reg = Reg(13);
pub const R14: Reg = Reg(14);
pub const R15: Reg = Reg(15);

/// A register or memory operand.
#[derive(Clone, Copy)]
pub enum Operand {
    Reg(Reg),
    Memory { base: Reg, index: Option<Reg>, disp: i32 },
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

pub fn at(base: Reg, disp: i32) -> Operand {
    Operand::Memory { base, index: None, disp }
}

pub fn indexed(base: Reg, index: Reg, disp: i32) -> Operand {
    Operand::Memory { base, index: Some(index), disp }
}

#[derive(Clone, Copy)]
pub enum Alu {
    Add,
    Or,
    And,
    Sub,
    Xor,
    Cmp,
}

#[derive(Clone, Copy)]
pub enum Shift {
    RotateLeft,
    Left,
    Right,
    RightSigned,
}

#[derive(Clone, Copy)]
pub enum Unary {
    Not,
    Neg,
    Mul,
    MulSigned,
    Div,
}

#[derive(Clone, Copy)]
pub enum Cond {
    Below,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    NotNegative,
    Less,
    LessOrEqual,
}

/// The address of a jump's 32-bit displacement.
#[derive(Clone, Copy)]
pub struct Jump(pub usize);

impl Jump {
    pub fn displacement(self, target: usize) -> [u8; 4] {
        (target.wrapping_sub(self.0 + 4) as i32).to_le_bytes()
    }
}

impl Operand {
    #[inline(always)]
    fn sized(self, w: Width) -> Argument {
        match self {
            Self::Reg(reg) => reg.sized(w),
            Self::Memory { base, index, disp } => {
                let index = index.map_or(Register::None, |index| index.named(Width::W64));
                Argument::Memory(base.named(Width::W64), index, disp)
            }
        }
    }
}

impl Cond {
    /// The `setcc`, `cmovcc` and `jcc` for it.
    fn codes(self) -> [Code; 3] {
        match self {
            Self::Below => [Setb_rm8, Cmovb_r64_rm64, Jb_rel32_64],
            Self::AboveOrEqual => [Setae_rm8, Cmovae_r64_rm64, Jae_rel32_64],
            Self::Equal => [Sete_rm8, Cmove_r64_rm64, Je_rel32_64],
            Self::NotEqual => [Setne_rm8, Cmovne_r64_rm64, Jne_rel32_64],
            Self::BelowOrEqual => [Setbe_rm8, Cmovbe_r64_rm64, Jbe_rel32_64],
            Self::NotNegative => [Setns_rm8, Cmovns_r64_rm64, Jns_rel32_64],
            Self::Less => [Setl_rm8, Cmovl_r64_rm64, Jl_rel32_64],
            Self::LessOrEqual => [Setle_rm8, Cmovle_r64_rm64, Jle_rel32_64],
        }
    }
}

/// Code that is to be placed at `origin`.
#[derive(Default)]
pub struct Encoder {
    origin: usize,
    forms: Forms,
    pub bytes: Vec<u8>,
}

impl Encoder {
    pub fn begin(&mut self, origin: usize) {
        self.origin = origin;
        self.bytes.clear();
    }

    pub fn here(&self) -> usize {
        self.origin + self.bytes.len()
    }

    #[inline(always)]
    fn put(&mut self, code: Code, first: Argument, second: Argument) {
        self.forms.append((code, first, second), &mut self.bytes);
    }

    /// Replaces the number that the last instruction ends in.
    fn end_with<const N: usize>(&mut self, number: [u8; N]) {
        *self.bytes.last_chunk_mut().expect("there is an instruction") = number;
    }

    /// Zero-extends.
    pub fn load(&mut self, w: Width, to: Reg, from: impl Into<Operand>) {
        let code = by_width(w, [Movzx_r32_rm8, Movzx_r32_rm16, Mov_r32_rm32, Mov_r64_rm64]);
        let to = to.sized(if w == Width::W64 { w } else { Width::W32 });
        self.put(code, to, from.into().sized(w));
    }

    pub fn store(&mut self, w: Width, to: Operand, from: Reg) {
        let code = by_width(w, [Mov_rm8_r8, Mov_rm16_r16, Mov_rm32_r32, Mov_rm64_r64]);
        self.put(code, to.sized(w), from.sized(w));
    }

    /// Leaves the flags alone.
    pub fn constant(&mut self, to: Reg, value: u64) {
        if let Ok(value) = u32::try_from(value) {
            self.put(Mov_r32_imm32, to.sized(Width::W32), Argument::Number(0));
            self.end_with(value.to_le_bytes());
        } else {
            self.put(Mov_r64_imm64, to.sized(Width::W64), Argument::Number(0));
            self.end_with(value.to_le_bytes());
        }
    }

    pub fn lea(&mut self, to: Reg, address: Operand) {
        self.put(Lea_r64_m, to.sized(Width::W64), address.sized(Width::W64));
    }

    pub fn alu(&mut self, op: Alu, w: Width, to: Reg, from: impl Into<Operand>) {
        let codes = match op {
            Alu::Add => [Add_r8_rm8, Add_r16_rm16, Add_r32_rm32, Add_r64_rm64],
            Alu::Or => [Or_r8_rm8, Or_r16_rm16, Or_r32_rm32, Or_r64_rm64],
            Alu::And => [And_r8_rm8, And_r16_rm16, And_r32_rm32, And_r64_rm64],
            Alu::Sub => [Sub_r8_rm8, Sub_r16_rm16, Sub_r32_rm32, Sub_r64_rm64],
            Alu::Xor => [Xor_r8_rm8, Xor_r16_rm16, Xor_r32_rm32, Xor_r64_rm64],
            Alu::Cmp => [Cmp_r8_rm8, Cmp_r16_rm16, Cmp_r32_rm32, Cmp_r64_rm64],
        };
        self.put(by_width(w, codes), to.sized(w), from.into().sized(w));
    }

    /// Only for 32 and 64 bits, unless `value` fits a signed byte.
    pub fn alu_constant(&mut self, op: Alu, w: Width, to: impl Into<Operand>, value: i32) {
        let code = if i8::try_from(value).is_ok() {
            let codes = match op {
                Alu::Add => [Add_rm8_imm8, Add_rm16_imm8, Add_rm32_imm8, Add_rm64_imm8],
                Alu::Or => [Or_rm8_imm8, Or_rm16_imm8, Or_rm32_imm8, Or_rm64_imm8],
                Alu::And => [And_rm8_imm8, And_rm16_imm8, And_rm32_imm8, And_rm64_imm8],
                Alu::Sub => [Sub_rm8_imm8, Sub_rm16_imm8, Sub_rm32_imm8, Sub_rm64_imm8],
                Alu::Xor => [Xor_rm8_imm8, Xor_rm16_imm8, Xor_rm32_imm8, Xor_rm64_imm8],
                Alu::Cmp => [Cmp_rm8_imm8, Cmp_rm16_imm8, Cmp_rm32_imm8, Cmp_rm64_imm8],
            };
            by_width(w, codes)
        } else {
            let [narrow, wide] = match op {
                Alu::Add => [Add_rm32_imm32, Add_rm64_imm32],
                Alu::Or => [Or_rm32_imm32, Or_rm64_imm32],
                Alu::And => [And_rm32_imm32, And_rm64_imm32],
                Alu::Sub => [Sub_rm32_imm32, Sub_rm64_imm32],
                Alu::Xor => [Xor_rm32_imm32, Xor_rm64_imm32],
                Alu::Cmp => [Cmp_rm32_imm32, Cmp_rm64_imm32],
            };
            by_width(w, [INVALID, INVALID, narrow, wide])
        };
        self.put(code, to.into().sized(w), Argument::Number(value));
    }

    pub fn test(&mut self, w: Width, a: impl Into<Operand>, b: Reg) {
        let code = by_width(w, [Test_rm8_r8, Test_rm16_r16, Test_rm32_r32, Test_rm64_r64]);
        self.put(code, a.into().sized(w), b.sized(w));
    }

    pub fn test_low_bit(&mut self, a: Operand) {
        self.put(Test_rm8_imm8, a.sized(Width::W8), Argument::Number(1));
    }

    pub fn shift(&mut self, op: Shift, w: Width, reg: Reg, count: u32) {
        let codes = match op {
            Shift::RotateLeft => [Rol_rm8_imm8, Rol_rm16_imm8, Rol_rm32_imm8, Rol_rm64_imm8],
            Shift::Left => [Shl_rm8_imm8, Shl_rm16_imm8, Shl_rm32_imm8, Shl_rm64_imm8],
            Shift::Right => [Shr_rm8_imm8, Shr_rm16_imm8, Shr_rm32_imm8, Shr_rm64_imm8],
            Shift::RightSigned => [Sar_rm8_imm8, Sar_rm16_imm8, Sar_rm32_imm8, Sar_rm64_imm8],
        };
        if count != 0 {
            self.put(by_width(w, codes), reg.sized(w), Argument::Number((count as u8).into()));
        }
    }

    pub fn shift_by_cl(&mut self, op: Shift, w: Width, reg: Reg) {
        let codes = match op {
            Shift::RotateLeft => [Rol_rm8_CL, Rol_rm16_CL, Rol_rm32_CL, Rol_rm64_CL],
            Shift::Left => [Shl_rm8_CL, Shl_rm16_CL, Shl_rm32_CL, Shl_rm64_CL],
            Shift::Right => [Shr_rm8_CL, Shr_rm16_CL, Shr_rm32_CL, Shr_rm64_CL],
            Shift::RightSigned => [Sar_rm8_CL, Sar_rm16_CL, Sar_rm32_CL, Sar_rm64_CL],
        };
        self.put(by_width(w, codes), reg.sized(w), RCX.sized(Width::W8));
    }

    pub fn unary(&mut self, op: Unary, reg: Reg) {
        let code = match op {
            Unary::Not => Not_rm64,
            Unary::Neg => Neg_rm64,
            Unary::Mul => Mul_rm64,
            Unary::MulSigned => Imul_rm64,
            Unary::Div => Div_rm64,
        };
        self.one(code, reg);
    }

    /// An instruction with one operand of 64 bits.
    fn one(&mut self, code: Code, operand: impl Into<Operand>) {
        self.put(code, operand.into().sized(Width::W64), Argument::None);
    }

    pub fn multiply(&mut self, to: Reg, by: Reg) {
        self.put(Imul_r64_rm64, to.sized(Width::W64), by.sized(Width::W64));
    }

    pub fn set_if(&mut self, cond: Cond, to: Reg) {
        let [set, _, _] = cond.codes();
        self.put(set, to.sized(Width::W8), Argument::None);
        self.load(Width::W8, to, to);
    }

    pub fn move_if(&mut self, cond: Cond, to: Reg, from: Reg) {
        let [_, code, _] = cond.codes();
        self.put(code, to.sized(Width::W64), from.sized(Width::W64));
    }

    pub fn push(&mut self, reg: Reg) {
        self.one(Push_r64, reg);
    }

    pub fn pop(&mut self, reg: Reg) {
        self.one(Pop_r64, reg);
    }

    pub fn ret(&mut self) {
        self.put(Retnq, Argument::None, Argument::None);
    }

    pub fn call_through(&mut self, target: Reg) {
        self.one(Call_rm64, target);
    }

    pub fn jump_through(&mut self, target: impl Into<Operand>) {
        self.one(Jmp_rm64, target);
    }

    pub fn call(&mut self, target: usize) {
        let call = self.unaimed(Call_rel32_64);
        self.aim(call, target);
    }

    pub fn jump_to(&mut self, target: usize) {
        let jump = self.jump();
        self.aim(jump, target);
    }

    pub fn jump(&mut self) -> Jump {
        self.unaimed(Jmp_rel32_64)
    }

    pub fn jump_if(&mut self, cond: Cond) -> Jump {
        let [_, _, code] = cond.codes();
        self.unaimed(code)
    }

    fn unaimed(&mut self, code: Code) -> Jump {
        self.put(code, Argument::Itself, Argument::None);
        Jump(self.here() - 4)
    }

    pub fn aim(&mut self, jump: Jump, target: usize) {
        self.bytes[jump.0 - self.origin..][..4].copy_from_slice(&jump.displacement(target));
    }

    pub fn aim_here(&mut self, jump: Jump) {
        self.aim(jump, self.here());
    }
}
