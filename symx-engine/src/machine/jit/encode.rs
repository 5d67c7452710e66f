//! Encodes the few x86-64 forms that translation needs.
//!
//! iced-x86 has an encoder, but users build dependencies unoptimized, and with it translating a
//! block would cost more than interpreting it a thousand times.

use crate::expr::Width;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Reg(u8);

pub const RAX: Reg = Reg(0);
pub const RCX: Reg = Reg(1);
pub const RDX: Reg = Reg(2);
pub const RBX: Reg = Reg(3);
pub const RSP: Reg = Reg(4);
pub const RBP: Reg = Reg(5);
pub const RSI: Reg = Reg(6);
pub const RDI: Reg = Reg(7);
pub const R8: Reg = Reg(8);
pub const R9: Reg = Reg(9);
pub const R12: Reg = Reg(12);
pub const R13: Reg = Reg(13);
pub const R14: Reg = Reg(14);
pub const R15: Reg = Reg(15);

/// A register or memory operand. Of the first eight registers, only `al`, `cl` and `dl` may be used
/// as bytes.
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
    Add = 0,
    Or = 1,
    And = 4,
    Sub = 5,
    Xor = 6,
    Cmp = 7,
}

#[derive(Clone, Copy)]
pub enum Shift {
    RotateLeft = 0,
    Left = 4,
    Right = 5,
    RightSigned = 7,
}

#[derive(Clone, Copy)]
pub enum Unary {
    Not = 2,
    Neg = 3,
    Mul = 4,
    MulSigned = 5,
    Div = 6,
}

#[derive(Clone, Copy)]
pub enum Cond {
    Below = 2,
    AboveOrEqual = 3,
    Equal = 4,
    NotEqual = 5,
    BelowOrEqual = 6,
    NotNegative = 9,
    Less = 12,
    LessOrEqual = 14,
}

/// The address of a jump's 32-bit displacement.
#[derive(Clone, Copy)]
pub struct Jump(pub usize);

impl Jump {
    pub fn displacement(self, target: usize) -> [u8; 4] {
        (target.wrapping_sub(self.0 + 4) as i32).to_le_bytes()
    }
}

/// Code that is to be placed at `origin`.
pub struct Encoder {
    origin: usize,
    pub bytes: Vec<u8>,
}

impl Encoder {
    pub fn new(origin: usize) -> Self {
        Self { origin, bytes: Vec::with_capacity(2048) }
    }

    pub fn here(&self) -> usize {
        self.origin + self.bytes.len()
    }

    /// `field` is a register's number or part of the opcode.
    fn form(&mut self, w: Width, opcode: &[u8], field: u8, operand: Operand) {
        let (base, index) = match operand {
            Operand::Reg(reg) => (reg.0, None),
            Operand::Memory { base, index, .. } => (base.0, index.map(|index| index.0)),
        };
        if w == Width::W16 {
            self.bytes.push(0x66);
        }
        let high = |number: u8| number >> 3;
        let rex = u8::from(w == Width::W64) << 3
            | high(field) << 2
            | index.map_or(0, high) << 1
            | high(base);
        if rex != 0 {
            self.bytes.push(0x40 | rex);
        }
        self.bytes.extend_from_slice(opcode);
        let (field, base) = ((field & 7) << 3, base & 7);
        let Operand::Memory { disp, .. } = operand else {
            return self.bytes.push(0xc0 | field | base);
        };
        let (mode, len) = match disp {
            0 if base != RBP.0 => (0x00, 0),
            -128..=127 => (0x40, 1),
            _ => (0x80, 4),
        };
        if index.is_some() || base == RSP.0 {
            let index = index.unwrap_or(RSP.0) & 7;
            self.bytes.extend([mode | field | RSP.0, index << 3 | base]);
        } else {
            self.bytes.push(mode | field | base);
        }
        self.bytes.extend_from_slice(&disp.to_le_bytes()[..len]);
    }

    /// An opcode whose lowest bit is clear for bytes.
    fn sized(&mut self, w: Width, opcode: u8, field: u8, operand: impl Into<Operand>) {
        self.form(w, &[opcode | u8::from(w != Width::W8)], field, operand.into());
    }

    /// Zero-extends.
    pub fn load(&mut self, w: Width, to: Reg, from: impl Into<Operand>) {
        match w {
            Width::W8 => self.form(Width::W32, &[0x0f, 0xb6], to.0, from.into()),
            Width::W16 => self.form(Width::W32, &[0x0f, 0xb7], to.0, from.into()),
            _ => self.sized(w, 0x8a, to.0, from),
        }
    }

    pub fn store(&mut self, w: Width, to: Operand, from: Reg) {
        self.sized(w, 0x88, from.0, to);
    }

    /// Leaves the flags alone.
    pub fn constant(&mut self, to: Reg, value: u64) {
        let wide = value > u64::from(u32::MAX);
        if wide || to.0 > 7 {
            self.bytes.push(0x40 | u8::from(wide) << 3 | to.0 >> 3);
        }
        self.bytes.push(0xb8 | to.0 & 7);
        self.bytes.extend_from_slice(&value.to_le_bytes()[..if wide { 8 } else { 4 }]);
    }

    pub fn lea(&mut self, to: Reg, address: Operand) {
        self.form(Width::W64, &[0x8d], to.0, address);
    }

    pub fn alu(&mut self, op: Alu, w: Width, to: Reg, from: impl Into<Operand>) {
        self.sized(w, (op as u8) << 3 | 2, to.0, from);
    }

    /// Only for 32 and 64 bits, unless `value` fits a signed byte.
    pub fn alu_constant(&mut self, op: Alu, w: Width, to: impl Into<Operand>, value: i32) {
        let short = i8::try_from(value).is_ok();
        let opcode = if short && w != Width::W8 { 0x82 } else { 0x80 };
        self.sized(w, opcode, op as u8, to);
        self.bytes.extend_from_slice(&value.to_le_bytes()[..if short { 1 } else { 4 }]);
    }

    pub fn test(&mut self, w: Width, a: impl Into<Operand>, b: Reg) {
        self.sized(w, 0x84, b.0, a);
    }

    pub fn test_low_bit(&mut self, a: Operand) {
        self.sized(Width::W8, 0xf6, 0, a);
        self.bytes.push(1);
    }

    pub fn shift(&mut self, op: Shift, w: Width, reg: Reg, count: u32) {
        if count != 0 {
            self.sized(w, 0xc0, op as u8, reg);
            self.bytes.push(count as u8);
        }
    }

    pub fn shift_by_cl(&mut self, op: Shift, w: Width, reg: Reg) {
        self.sized(w, 0xd2, op as u8, reg);
    }

    pub fn unary(&mut self, op: Unary, reg: Reg) {
        self.sized(Width::W64, 0xf6, op as u8, reg);
    }

    pub fn multiply(&mut self, to: Reg, by: Reg) {
        self.form(Width::W64, &[0x0f, 0xaf], to.0, by.into());
    }

    pub fn set_if(&mut self, cond: Cond, to: Reg) {
        self.form(Width::W8, &[0x0f, 0x90 | cond as u8], 0, to.into());
        self.load(Width::W8, to, to);
    }

    pub fn move_if(&mut self, cond: Cond, to: Reg, from: Reg) {
        self.form(Width::W64, &[0x0f, 0x40 | cond as u8], to.0, from.into());
    }

    pub fn push(&mut self, reg: Reg) {
        self.form(Width::W32, &[0xff], 6, reg.into());
    }

    pub fn pop(&mut self, reg: Reg) {
        self.form(Width::W32, &[0x8f], 0, reg.into());
    }

    pub fn ret(&mut self) {
        self.bytes.push(0xc3);
    }

    pub fn call_through(&mut self, target: Reg) {
        self.form(Width::W32, &[0xff], 2, target.into());
    }

    pub fn jump_through(&mut self, target: impl Into<Operand>) {
        self.form(Width::W32, &[0xff], 4, target.into());
    }

    pub fn call(&mut self, target: usize) {
        let call = self.relative(&[0xe8]);
        self.aim(call, target);
    }

    pub fn jump(&mut self) -> Jump {
        self.relative(&[0xe9])
    }

    pub fn jump_if(&mut self, cond: Cond) -> Jump {
        self.relative(&[0x0f, 0x80 | cond as u8])
    }

    pub fn jump_to(&mut self, target: usize) {
        let jump = self.jump();
        self.aim(jump, target);
    }

    fn relative(&mut self, opcode: &[u8]) -> Jump {
        self.bytes.extend_from_slice(opcode);
        self.bytes.extend([0; 4]);
        Jump(self.here() - 4)
    }

    pub fn aim(&mut self, jump: Jump, target: usize) {
        self.bytes[jump.0 - self.origin..][..4].copy_from_slice(&jump.displacement(target));
    }

    pub fn aim_here(&mut self, jump: Jump) {
        self.aim(jump, self.here());
    }
}
