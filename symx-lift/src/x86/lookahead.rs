//! Finds which flags the code after a block reads, by following it for a few instructions.

use super::emitter::Emitter;
use super::optimize::{self, ALL_FLAGS, FlagSet};
use super::{Fetch, decoder, family};
use crate::ir::{Addr, Exit, Src};
use iced_x86::{Instruction, Mnemonic};

/// How many instructions to read behind each of a block's exits.
const REACH: u32 = 40;

/// The flags that are read before they are written.
#[derive(Clone, Copy)]
pub struct LiveFlags {
    /// All that could be, as far as was seen.
    pub maybe: FlagSet,
    /// Those for which a read was seen.
    pub surely: FlagSet,
}

const DEAD: LiveFlags = LiveFlags { maybe: 0, surely: 0 };
const UNKNOWN: LiveFlags = LiveFlags { maybe: ALL_FLAGS, surely: 0 };

/// The flags that are live once a block that ends at `end` has taken its exit.
pub fn flags_after(exit: &Exit, end: Addr, code: Fetch<'_, '_>) -> LiveFlags {
    after(exit, end, code, REACH)
}

fn after(exit: &Exit, end: Addr, code: Fetch<'_, '_>, reach: u32) -> LiveFlags {
    match *exit {
        Exit::Jump(Src::Imm(target)) | Exit::Call(Src::Imm(target)) => {
            before(Addr(target), code, reach)
        }
        Exit::Syscall => before(end, code, reach),
        Exit::Branch { then, otherwise, .. } => {
            let (a, b) = (before(then, code, reach), before(otherwise, code, reach));
            LiveFlags { maybe: a.maybe | b.maybe, surely: a.surely | b.surely }
        }
        // Stubs for calls into shared libraries end here too, but so do jump tables.
        Exit::Jump(Src::Slot(_)) => UNKNOWN,
        Exit::Call(Src::Slot(_)) | Exit::Return(_) | Exit::Trap(_) | Exit::Unsupported(_) => DEAD,
    }
}

fn before(start: Addr, code: Fetch<'_, '_>, mut reach: u32) -> LiveFlags {
    use Mnemonic::*;
    let Some(mut decoder) = decoder(start, code) else { return UNKNOWN };
    let emitter = Emitter::new(false);
    let mut instruction = Instruction::default();
    let (exit, live) = loop {
        let straight_on = Exit::Jump(Src::Imm(0));
        if reach == 0 {
            break (straight_on, UNKNOWN);
        }
        reach -= 1;
        decoder.decode_out(&mut instruction);
        // The commonest instructions need not be lifted to know what they do to the flags.
        match instruction.mnemonic() {
            Mov | Lea | Movzx | Movups | Movaps | Push | Pop | Nop => {}
            Cmp | Test | Add | Sub | And | Or | Xor | Ret => break (straight_on, DEAD),
            _ => {
                if let Some(exit) = family::lift(&emitter, &instruction) {
                    let reach = if matches!(exit, Exit::Branch { .. }) { reach / 2 } else { reach };
                    let live = after(&exit, Addr(instruction.next_ip()), code, reach);
                    break (exit, live);
                }
            }
        }
    };
    let (ops, native) = emitter.finish();
    let through = |flags| optimize::flags_before(&ops, &native, &exit, flags);
    let maybe = through(live.maybe);
    LiveFlags { maybe, surely: if maybe == 0 { 0 } else { through(live.surely) } }
}
