//! Translates a block: its accounting, its exit, and the detours that its operations may take.

use super::abi::{self, Context, ENTRY, FRAMES, LOG, Routines, STACK, STEPS};
use super::encode::*;
use super::{Link, Target, Translated};
use crate::expr::Width;
use crate::image::Image;
use crate::ir::{Addr, Block, Exit, Slot, Src};
use crate::machine::Frame;
use crate::machine::code::Entry;
use crate::machine::relevance::record::{self, Whereabouts};
use crate::tuning::machine::JUMP_TARGETS;
use std::mem::offset_of;

const FRAME: i32 = size_of::<Frame>() as i32;
const INNERMOST_SLOT: i32 = offset_of!(Frame, slot) as i32 - FRAME;

/// What a slot is known to hold at one point of the block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fact {
    Anything,
    Number,
    Exactly(u64),
}

/// Jumps that have one operation interpreted, and where to go on after that.
struct Detour {
    jumps: Vec<Jump>,
    index: usize,
    back: usize,
}

pub struct Translator<'a> {
    pub code: &'a mut Encoder,
    pub image: &'a Image,
    pub routines: Routines,
    pub facts: Vec<Fact>,
    /// Taken when the operation or exit that is being translated needs the interpreter.
    pub escapes: Vec<Jump>,
    /// Where the address of the operation that is being translated is to be logged.
    pub logged: Option<Operand>,
    targets: *const Target,
    links: Vec<Link>,
}

/// Also gives the jumps that leave translated code until their block is translated too.
pub fn translate(
    code: &mut Encoder,
    entry: &Entry,
    image: &Image,
    routines: Routines,
    targets: *const Target,
) -> (Translated, Vec<Link>) {
    let block = &*entry.block;
    let chained = code.here();
    code.test(Width::W64, STEPS, STEPS);
    let refusal = code.jump_if(Cond::NotNegative);
    code.alu(Alu::Cmp, Width::W64, LOG, abi::in_context(offset_of!(Context, log_full)));
    let no_room = code.jump_if(Cond::AboveOrEqual);
    code.constant(ENTRY, std::ptr::from_ref(entry) as u64);
    code.alu_constant(Alu::Add, Width::W64, at(ENTRY, offset_of!(Entry, visits) as i32), 1);
    code.alu_constant(Alu::Add, Width::W64, STEPS, block.marks.len() as i32);
    let body = code.here();
    code.alu_constant(Alu::Add, Width::W64, LOG, 8 * entry.record.words as i32);
    code.constant(RAX, entry.record.number.into());
    code.store(Width::W64, abi::in_record(record::NUMBER), RAX);
    code.store(Width::W64, abi::in_record(record::STACK), STACK);

    let mut facts = vec![Fact::Anything; usize::from(block.slots).max(Slot::REGISTERS)];
    facts[Slot::RSP.index()] = Fact::Number;
    let (escapes, links) = (Vec::new(), Vec::new());
    let mut translator =
        Translator { code, image, routines, facts, escapes, logged: None, targets, links };
    let mut detours = Vec::new();
    for (index, op) in block.ops.iter().enumerate() {
        translator.logged = match entry.record.accesses[index] {
            Whereabouts::Logged(word) => Some(abi::in_record(word.into())),
            Whereabouts::Stack(_) | Whereabouts::Nowhere => None,
        };
        translator.operation(op, index);
        if !translator.escapes.is_empty() {
            let jumps = std::mem::take(&mut translator.escapes);
            detours.push(Detour { jumps, index, back: translator.code.here() });
        }
    }
    translator.exit(block);

    let Translator { code, escapes, links, .. } = translator;
    escapes.into_iter().for_each(|jump| code.aim_here(jump));
    code.constant(RAX, block.ops.len() as u64);
    code.jump_to(routines.leave);
    for Detour { jumps, index, back } in detours {
        jumps.into_iter().for_each(|jump| code.aim_here(jump));
        code.constant(RSI, index as u64);
        code.call(routines.interpret);
        code.jump_to(back);
    }
    code.aim_here(no_room);
    let onward = links.iter().map(|link| (link.jump, link.to));
    for (jump, next) in [(refusal, block.start)].into_iter().chain(onward) {
        code.aim_here(jump);
        code.constant(RAX, next.0);
        code.jump_to(routines.finish);
    }
    (Translated { chained, body, refusal }, links)
}

impl Translator<'_> {
    pub fn escape_if(&mut self, cond: Cond) {
        let jump = self.code.jump_if(cond);
        self.escapes.push(jump);
    }

    pub fn fact(&self, src: Src) -> Fact {
        match src {
            Src::Slot(slot) => self.facts[slot.index()],
            Src::Imm(number) => Fact::Exactly(number),
        }
    }

    /// Escapes if `src` is symbolic.
    pub fn expect_number(&mut self, src: Src) {
        if let (Src::Slot(slot), Fact::Anything) = (src, self.fact(src)) {
            self.code.alu_constant(Alu::Cmp, Width::W32, abi::term(slot), 0);
            self.escape_if(Cond::NotEqual);
        }
    }

    /// Falls through to the interpreter, for exits that are not translated.
    fn exit(&mut self, block: &Block) {
        let drops_flags = block.drops_flags();
        match block.exit {
            Exit::Branch { cond, then, otherwise } => {
                self.expect_number(Src::Slot(cond));
                self.code.test_low_bit(abi::number(cond));
                let jump = self.code.jump_if(Cond::NotEqual);
                self.links.push(Link { jump, to: then, drops_flags });
                self.go_to(Src::Imm(otherwise.0), drops_flags);
            }
            Exit::Jump(target) => {
                self.expect_number(target);
                self.go_to(target, drops_flags);
            }
            Exit::Call(target) => {
                self.expect_number(target);
                self.push_frame(block.end);
                self.go_to(target, drops_flags);
            }
            Exit::Return(target) => {
                self.expect_number(Src::Slot(target));
                self.pop_frame();
                self.go_to(Src::Slot(target), drops_flags);
            }
            Exit::Syscall | Exit::Trap(_) | Exit::Unsupported(_) => {}
        }
    }

    /// Escapes if there is no room, or dead frames have to go first.
    fn push_frame(&mut self, returns_to: Addr) {
        self.code.alu(Alu::Cmp, Width::W64, STACK, at(FRAMES, INNERMOST_SLOT));
        self.escape_if(Cond::AboveOrEqual);
        let end = abi::in_context(offset_of!(Context, frames_end));
        self.code.alu(Alu::Cmp, Width::W64, FRAMES, end);
        self.escape_if(Cond::AboveOrEqual);
        self.code.constant(RAX, returns_to.0);
        self.code.store(Width::W64, at(FRAMES, offset_of!(Frame, returns_to) as i32), RAX);
        self.code.store(Width::W64, at(FRAMES, offset_of!(Frame, slot) as i32), STACK);
        self.code.alu_constant(Alu::Add, Width::W64, FRAMES, FRAME);
    }

    /// Escapes unless exactly one frame ends, and more remain than are watched for.
    fn pop_frame(&mut self) {
        self.code.alu(Alu::Cmp, Width::W64, STACK, at(FRAMES, INNERMOST_SLOT));
        self.escape_if(Cond::BelowOrEqual);
        self.code.lea(RAX, at(FRAMES, -FRAME));
        let watched = abi::in_context(offset_of!(Context, frames_watched));
        self.code.alu(Alu::Cmp, Width::W64, RAX, watched);
        self.escape_if(Cond::BelowOrEqual);
        self.code.load(Width::W64, RCX, at(RAX, INNERMOST_SLOT));
        self.code.alu(Alu::Cmp, Width::W64, RCX, STACK);
        self.escape_if(Cond::Below);
        self.code.load(Width::W64, FRAMES, RAX);
    }

    fn go_to(&mut self, target: Src, drops_flags: bool) {
        if let Fact::Exactly(to) = self.fact(target) {
            let jump = self.code.jump();
            return self.links.push(Link { jump, to: Addr(to), drops_flags });
        }
        self.read(RAX, target, Width::W64);
        // This is `Target::index`.
        let code = &mut *self.code;
        code.load(Width::W32, RCX, RAX);
        code.shift(Shift::Right, Width::W32, RCX, 4);
        code.alu(Alu::Xor, Width::W32, RCX, RAX);
        code.alu_constant(Alu::And, Width::W32, RCX, JUMP_TARGETS as i32 - 1);
        code.shift(Shift::Left, Width::W32, RCX, size_of::<Target>().ilog2());
        code.constant(RDX, self.targets as u64);
        code.alu(Alu::Cmp, Width::W64, RAX, indexed(RDX, RCX, offset_of!(Target, start) as i32));
        let missed = code.jump_if(Cond::NotEqual);
        code.aim(missed, self.routines.finish);
        code.jump_through(indexed(RDX, RCX, offset_of!(Target, chained) as i32));
    }
}
