//! What translated code keeps in which register, and its ways in from and out to Rust.

use super::encode::*;
use crate::expr::Width;
use crate::ir::{Addr, Slot};
use crate::machine::code::Entry;
use crate::machine::cpu::Cpu;
use crate::machine::page::GUARDED;
use crate::machine::{Frame, Machine};
use std::mem::offset_of;

/// Points into [`Cpu::numbers`], so that the general registers and flags are within a byte's reach.
pub const NUMBERS: Reg = RBX;
/// The same for [`Cpu::terms`].
const TERMS: Reg = RBP;
const BIAS: i32 = 128;
/// Points past the innermost [`Frame`].
pub const FRAMES: Reg = R12;
/// The [`Entry`] of the block that is running or ran last.
pub const ENTRY: Reg = R13;
/// A copy of the guest's `rsp`, which is never symbolic in translated code.
pub const STACK: Reg = R14;
/// Steps beyond the limit. No block is entered once it has stopped being negative.
pub const STEPS: Reg = R15;
/// Points past the record of the block that is running or ran last.
pub const LOG: Reg = R10;
pub const ZERO: Reg = R8;
/// [`GUARDED`] in every byte.
pub const GUARDS: Reg = R9;

/// What translated code gives back when it has finished a block. Otherwise it gives the index of the
/// operation that the interpreter is to go on with.
pub const FINISHED: u32 = u32::MAX;

/// What is passed in and out of translated code.
#[repr(C)]
pub struct Context {
    pub machine: *mut Machine,
    pub entry: *const Entry,
    pub steps: i64,
    pub frames: *mut Frame,
    /// The end of the room for frames.
    pub frames_end: *mut Frame,
    /// The value of `frames` at the watched depth.
    pub frames_watched: *mut Frame,
    pub log: *mut u64,
    /// No block is entered once `log` has come to this. Any one record fits after it.
    pub log_full: *mut u64,
    /// With [`FINISHED`], the block to run next.
    pub next: Addr,
}

/// The displacement from [`NUMBERS`] of a byte of the [`Cpu`].
pub const fn in_cpu(offset: usize) -> i32 {
    (offset - offset_of!(Cpu, numbers)) as i32 - BIAS
}

pub fn in_context(offset: usize) -> Operand {
    at(NUMBERS, in_cpu(offset_of!(Cpu, context) + offset))
}

pub fn number(slot: Slot) -> Operand {
    at(NUMBERS, 8 * i32::from(slot.0) - BIAS)
}

pub fn term(slot: Slot) -> Operand {
    at(TERMS, 4 * i32::from(slot.0) - BIAS)
}

/// A word of the running block's record, counted from its end.
pub fn in_record(word: usize) -> Operand {
    at(LOG, -8 * word as i32)
}

/// Runs translated code, starting at the given address.
pub type Enter = unsafe extern "sysv64" fn(*mut Cpu, usize) -> u32;

/// Interprets one operation. Gives [`FINISHED`] if translated code may go on after it.
pub type Helper = unsafe extern "sysv64" fn(*mut Machine, u32, *const Entry, *mut Frame) -> u32;

/// The addresses of the code that all blocks share.
#[derive(Clone, Copy)]
pub struct Routines {
    /// An [`Enter`].
    pub enter: usize,
    /// Leaves, with the result in `eax`.
    pub leave: usize,
    /// Leaves between two blocks, with the guest's next address in `rax`.
    pub finish: usize,
    /// Is called with an operation's index in `esi`, to have it interpreted.
    pub interpret: usize,
}

impl Routines {
    pub fn emit(code: &mut Encoder, helper: Helper) -> Self {
        const SAVED: [Reg; 6] = [NUMBERS, TERMS, FRAMES, ENTRY, STACK, STEPS];
        const PASSED: [(Reg, usize); 4] = [
            (LOG, offset_of!(Context, log)),
            (ENTRY, offset_of!(Context, entry)),
            (STEPS, offset_of!(Context, steps)),
            (FRAMES, offset_of!(Context, frames)),
        ];
        let restore = |code: &mut Encoder| {
            code.load(Width::W64, STACK, number(Slot::RSP));
            code.constant(ZERO, 0);
            code.constant(GUARDS, u64::from_le_bytes([GUARDED; 8]));
        };

        // After six pushes and one more call, the stack is aligned as the helper needs.
        let enter = code.here();
        SAVED.iter().for_each(|&reg| code.push(reg));
        code.lea(NUMBERS, at(RDI, offset_of!(Cpu, numbers) as i32 + BIAS));
        code.lea(TERMS, at(RDI, offset_of!(Cpu, terms) as i32 + BIAS));
        PASSED.iter().for_each(|&(reg, field)| code.load(Width::W64, reg, in_context(field)));
        restore(code);
        code.jump_through(RSI);

        let finish = code.here();
        code.store(Width::W64, in_context(offset_of!(Context, next)), RAX);
        code.constant(RAX, FINISHED.into());
        let leave = code.here();
        PASSED.iter().for_each(|&(reg, field)| code.store(Width::W64, in_context(field), reg));
        SAVED.iter().rev().for_each(|&reg| code.pop(reg));
        code.ret();

        let interpret = code.here();
        let log = in_context(offset_of!(Context, log));
        code.store(Width::W64, log, LOG);
        code.load(Width::W64, RDI, in_context(offset_of!(Context, machine)));
        code.load(Width::W64, RDX, ENTRY);
        code.load(Width::W64, RCX, FRAMES);
        code.constant(RAX, helper as usize as u64);
        code.call_through(RAX);
        code.load(Width::W64, LOG, log);
        code.alu_constant(Alu::Cmp, Width::W32, RAX, FINISHED as i32);
        let stopped = code.jump_if(Cond::NotEqual);
        restore(code);
        code.ret();
        code.aim_here(stopped);
        code.pop(RCX);
        code.jump_to(leave);

        Self { enter, leave, finish, interpret }
    }
}
