//! Random programs, for tests that compare two ways of running one.

use crate::config::Config;
use crate::expr::{BinOp, TriOp, UnOp, Width};
use crate::image::Image;
use crate::ir::{Addr, Block, Exit, Mark, Op, Slot, Src, Trap};
use crate::machine::{Code, Contents, Machine, Value};
use crate::solver::Solver;
use crate::tuning::machine::HOT_VISITS;
use fastrand::Rng;
use std::rc::Rc;
use std::time::Instant;

pub const BLOCKS: u64 = 6;
pub const SLOTS: [u16; 8] = [0, 1, 7, 15, 17, 40, 111, 300];
/// Points to a heap block that ends within its second page.
const HEAP: Slot = Slot(9);
const HEAP_SIZE: i32 = 300;
const TARGET: Slot = Slot(110);
static CONSTANT: [u64; 2] = [0x8877_6655_4433_2211, 0x0123_4567_89ab_cdef];

pub fn start(index: u64) -> Addr {
    Addr(0x1000 + 0x40 * index)
}

pub struct Generator(pub Rng);

impl Generator {
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.0.usize(..items.len())]
    }

    pub fn number(&mut self) -> u64 {
        let (random, power) = (self.0.u64(..), 1u64 << self.0.u32(..64));
        self.pick(&[0, 1, u64::MAX, power, power - 1, !power, random, random % 70])
    }

    fn slot(&mut self) -> Slot {
        Slot(self.pick(&SLOTS))
    }

    fn src(&mut self) -> Src {
        match self.0.u8(..12) {
            0..3 => Src::Imm(self.number()),
            3 => Src::Slot(Slot::RSP),
            _ => Src::Slot(self.slot()),
        }
    }

    fn place(&mut self) -> (Src, i32) {
        match self.0.u8(..40) {
            0 => (Src::Slot(HEAP), HEAP_SIZE - self.0.i32(0..10)),
            1..12 => (Src::Slot(HEAP), self.0.i32(240..270)),
            _ => (Src::Slot(Slot::RSP), self.0.i32(-20..20)),
        }
    }

    fn op(&mut self) -> Op {
        use BinOp::*;
        let whole = Width::new(self.pick(&[8, 16, 32, 64]));
        let w = if self.0.u8(..4) == 0 { Width::new(self.0.u32(1..=64)) } else { whole };
        let (dst, slot, a, b) = (self.slot(), self.slot(), self.src(), self.src());
        let (low, (base, disp)) = (self.0.u32(..=64 - w.bits()) as u8, self.place());
        match self.0.u8(..40) {
            0..4 => Op::Move { w, dst, a },
            4..7 => Op::Move { w: Width::W64, dst, a: Src::Imm(self.number()) },
            7..9 => Op::Un { op: self.pick(&[UnOp::Not, UnOp::Neg, UnOp::Popcount]), w, dst, a },
            9 => Op::Extract { w, low, dst, a: slot },
            10 | 11 => Op::Insert { w, low, dst, into: b, a },
            12 => Op::SignExtend { from: Width::new(self.0.u32(1..=w.bits())), w, dst, a: slot },
            13 => Op::Select { w, dst, cond: slot, a, b },
            14 => Op::Tri { op: TriOp::UDivWide, w: whole, dst, a: slot, b: dst, c: self.slot() },
            15..19 => Op::Load { w: whole, dst, base, disp },
            19..23 => Op::Store { w: whole, base, disp, a },
            23 => {
                let base = Src::Imm(CONSTANT.as_ptr() as u64);
                Op::Load { w: whole, dst, base, disp: self.0.i32(0..8) }
            }
            24 if self.0.u8(..8) == 0 => Op::TrapIf { cond: slot, trap: Trap::Divide },
            24 if self.0.u8(..8) == 0 => Op::Pin { slot },
            _ => {
                let op = self.pick(&[
                    Add, Sub, Mul, MulHighU, MulHighS, UDiv, URem, SDiv, SRem, And, Or, Xor, Shl,
                    LShr, AShr, RotateLeft, Eq, Ne, Ult, Ule, Slt, Sle,
                ]);
                Op::Bin { op, w, dst, a, b }
            }
        }
    }

    fn block(&mut self, index: u64) -> Block {
        let mut ops: Vec<Op> = (0..self.0.usize(..10)).map(|_| self.op()).collect();
        let [then, otherwise] = [(); 2].map(|()| start(self.0.u64(..BLOCKS)));
        let (w, cond) = (Width::W64, self.slot());
        let (a, b) = (Src::Imm(then.0), Src::Imm(otherwise.0));
        ops.push(Op::Select { w, dst: TARGET, cond, a, b });
        let target = self.pick(&[a, Src::Slot(TARGET)]);
        let (exit, moved) = match self.0.u8(..8) {
            0 => (Exit::Jump(target), 0),
            1..4 => (Exit::Call(target), self.pick(&[-8, -8, -8, 8i64])),
            4 | 5 => (Exit::Return(TARGET), self.pick(&[8, 8, 8, 0, 16])),
            _ => (Exit::Branch { cond, then, otherwise }, 0),
        };
        let (a, b) = (Src::Slot(Slot::RSP), Src::Imm(moved as u64));
        ops.push(Op::Bin { op: BinOp::Add, w, dst: Slot::RSP, a, b });
        Block {
            start: start(index),
            end: start(index + 1),
            ops: ops.into(),
            exit,
            marks: vec![Mark { addr: start(index), first_op: 0 }; self.0.usize(1..5)].into(),
            native: Box::default(),
            slots: 301,
            reads_flags: self.0.u8(..20) == 0,
        }
    }

    /// A machine at the start of a program, and the bytes that its first steps may use.
    pub fn machine(&mut self, image: &Rc<Image>, translates: bool) -> (Machine, Vec<Addr>) {
        let mut code =
            Code::new(Rc::clone(image), Default::default(), Box::new(|_| false), translates);
        for index in 0..BLOCKS {
            let entry = code.add(self.block(index));
            if self.0.u8(..8) != 0 {
                entry.visits.set(HOT_VISITS);
                code.translate(&entry);
                assert_eq!(entry.translated.get().is_some(), translates);
            }
        }
        let solver = Solver::new(&Config::default(), Instant::now());
        let mut m = Machine::new(Rc::clone(image), solver, code, (start(0), 0), Addr(1)).unwrap();
        let heap =
            m.allocate(Value::Known(HEAP_SIZE as u64), 1, Contents::Filled(7)).unwrap().unwrap();
        m.set(HEAP, Value::Known(heap.0));
        let stack = match self.0.u8(..8) {
            0 => m
                .allocate(Value::Known(0x2000), 8, Contents::Filled(0))
                .unwrap()
                .unwrap()
                .offset(0x1000),
            1 => Addr(image.stack().top.0 - 0x2003),
            _ => Addr(image.stack().top.0 - 0x2000),
        };
        m.set(Slot::RSP, Value::Known(stack.0 + 24));
        (0..3).for_each(|_| m.call(start(0), start(1)).unwrap());

        let places = (0..128).map(|at| Addr(stack.0 - 80 + at));
        (m, places.chain((240..HEAP_SIZE as u64).map(|at| heap.offset(at))).collect())
    }
}

pub fn image() -> Rc<Image> {
    extern "C-unwind" fn nothing() {}
    Rc::new(Image::capture_entry(nothing, env!("CARGO_MANIFEST_DIR")).unwrap())
}
