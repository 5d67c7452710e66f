//! An observer that records what it hears, and tests that each kind of event reaches it.

use super::{FrameEnd, Observer};
use crate::config::Config;
use crate::expr::{BinOp, Term, Width};
use crate::image::Image;
use crate::ir::{Addr, Block, Exit, Mark, Op, Slot, Src};
use crate::machine::heap;
use crate::machine::memory::Access::{self, Read, Write};
use crate::machine::{Code, Contents, Frame, Machine, Mode, Stop, Value};
use crate::outcome::FailureKind;
use crate::solver::Solver;
use crate::tuning::machine::{HOT_VISITS, INSPECTED_BLOCKS, REMEMBERED_FREES};
use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;
use std::time::Instant;

#[derive(Clone, Debug, PartialEq)]
enum Event {
    Accessed(Access, Addr, u64),
    Indexed(Access, Range<u64>),
    Called(Addr),
    Ended(Addr, FrameEnd),
    Allocated(Addr),
    Freed(Addr),
    Forgotten(Addr),
}
use Event::*;

/// It is in every machine of a test build, and does nothing until it is given something to watch.
#[derive(Clone, Default)]
pub struct Recorder {
    watched: Option<Range<u64>>,
    events: Vec<Event>,
    kept: Option<Term>,
}

fn recorder(m: &mut Machine) -> &mut Recorder {
    &mut m.state.memory.observers.recorder
}

fn record(m: &mut Machine, event: Event) {
    if recorder(m).watched.is_some() {
        recorder(m).events.push(event);
    }
}

impl Observer for Recorder {
    fn agrees_with(&self, other: &Self) -> bool {
        self.watched == other.watched
    }

    fn merge(&mut self, other: &Self, is_own: Term) {
        if self.watched.is_some() {
            self.events.extend_from_slice(&other.events);
            self.kept = Some(is_own);
        }
    }

    fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        self.kept.into_iter().for_each(visit);
    }

    fn guard(&self, _: Addr, _: Option<&heap::Block>, guard: &mut impl FnMut(Range<u64>)) {
        self.watched.clone().into_iter().for_each(guard);
    }

    fn watches_uninit(&self) -> bool {
        self.watched.is_some()
    }

    fn watches_frames(&self) -> bool {
        self.watched.is_some()
    }

    fn on_access(m: &mut Machine, addr: Addr, len: u64, access: Access) -> Result<(), Stop> {
        record(m, Accessed(access, addr, len));
        Ok(())
    }

    fn on_indexed_access(
        m: &mut Machine,
        _: Term,
        reach: Range<u64>,
        access: Access,
    ) -> Result<(), Stop> {
        record(m, Indexed(access, reach));
        Ok(())
    }

    fn on_call(m: &mut Machine, frame: Frame) {
        record(m, Called(frame.returns_to));
    }

    fn on_frame_end(m: &mut Machine, frame: Frame, end: FrameEnd) {
        record(m, Ended(frame.returns_to, end));
    }

    fn on_allocate(m: &mut Machine, start: Addr) {
        record(m, Allocated(start));
    }

    fn on_free(m: &mut Machine, start: Addr) {
        record(m, Freed(start));
    }

    fn on_forget(m: &mut Machine, start: Addr) {
        record(m, Forgotten(start));
    }
}

const CALLER: Addr = Addr(0x1000);
const AFTER_CALL: Addr = Addr(0x1010);
const CALLEE: Addr = Addr(0x2000);
const W64: Width = Width::W64;

fn machine() -> Machine {
    extern "C-unwind" fn nothing() {}
    let image = Rc::new(Image::capture_entry(nothing, env!("CARGO_MANIFEST_DIR")).unwrap());
    let code = Code::new(Rc::clone(&image), Default::default(), Box::new(|_| false), true);
    let solver = Solver::new(&Config::default(), Instant::now());
    Machine::new(image, solver, code, (CALLER, 0), Addr(1)).unwrap()
}

fn watch(m: &mut Machine, start: Addr, len: u64) {
    recorder(m).watched = Some(start.0..start.0 + len);
    m.update_guards(start.0..start.0 + len);
}

fn heard(m: &mut Machine) -> Vec<Event> {
    std::mem::take(&mut recorder(m).events)
}

fn allocate(m: &mut Machine, size: u64, contents: Contents) -> Addr {
    m.allocate(Value::Known(size), 1, contents).unwrap().unwrap()
}

fn add_block(m: &mut Machine, start: Addr, ops: &[Op], exit: Exit) {
    m.code.add(Block {
        start,
        end: start.offset(0x10),
        ops: ops.into(),
        exit,
        marks: [Mark { addr: start, first_op: 0 }].into(),
        native: Box::default(),
        slots: Slot::REGISTERS as u16,
        reads_flags: false,
    });
}

#[test]
fn guarded_bytes_of_every_kind_of_memory_leave_the_fast_path() {
    static DATA: [AtomicU64; 2] = [const { AtomicU64::new(5) }; 2];
    let mut m = machine();
    let stack = Addr(m.image.stack().top.0 - 0x2000);
    let heap = allocate(&mut m, 4096, Contents::Filled(0)).offset(1024);
    for addr in [stack, heap, m.map(4096, false).unwrap(), Addr(DATA.as_ptr() as u64)] {
        let before = m.load(addr, W64).unwrap();
        watch(&mut m, addr, 8);
        heard(&mut m);
        assert_eq!(m.load(addr, W64).unwrap(), before);
        m.store(addr, W64, Value::Known(7)).unwrap();
        assert_eq!(m.load(addr.offset(1), Width::W8).unwrap(), Value::Known(0));
        let expected =
            [Accessed(Read, addr, 8), Accessed(Write, addr, 8), Accessed(Read, addr.offset(1), 1)];
        assert_eq!(heard(&mut m), expected);
        m.store(addr.offset(8), W64, Value::Known(7)).unwrap();
        m.load(addr.offset(8), W64).unwrap();
        assert_eq!(heard(&mut m), [], "the next word is not guarded");
    }
}

#[test]
fn a_load_of_unwritten_bytes_arrives() {
    let mut m = machine();
    let block = allocate(&mut m, 16, Contents::Uninit);
    watch(&mut m, Addr(0), 0);
    m.store(block, W64, Value::Known(1)).unwrap();
    m.load(block, W64).unwrap();
    m.load(block.offset(8), W64).unwrap();
    assert_eq!(heard(&mut m), [Accessed(Read, block.offset(8), 8)]);
}

#[test]
fn bulk_operations_arrive_whole_and_scans_stop_at_guards() {
    let mut m = machine();
    let [a, b] = [(); 2].map(|()| allocate(&mut m, 4096, Contents::Filled(1)));
    watch(&mut m, a.offset(1030), 1);
    assert_eq!(m.plain(a.offset(1024), 100).len(), 6, "though the page was untouched");
    m.copy(b, a, 600).unwrap();
    m.fill(b, Value::Known(0), 10).unwrap();
    m.write_bytes(b, b"abc").unwrap();
    m.read_bytes(b, 2).unwrap();
    m.check_write(b, 50).unwrap();
    assert!(m.copy_block(a, b, Value::Known(4096)).unwrap());
    let expected = [
        Accessed(Read, a, 600),
        Accessed(Write, b, 600),
        Accessed(Write, b, 10),
        Accessed(Write, b, 3),
        Accessed(Read, b, 2),
        Accessed(Read, b, 4096),
        Accessed(Write, a, 4096),
    ];
    assert_eq!(heard(&mut m), expected);
    assert_eq!(m.plain(a.offset(1024), 100).len(), 6, "guards outlast the block's pages");
}

#[test]
fn an_access_at_a_symbolic_address_arrives_with_its_reach() {
    let mut m = machine();
    let block = allocate(&mut m, 64, Contents::Filled(0));
    watch(&mut m, Addr(0), 0);
    let index = m.terms.new_var(Width::new(2));
    let index = m.terms.zero_extend(index, W64);
    let addr = m.terms.bin_const(BinOp::Add, index, block.0);
    m.store_indexed(addr, 8, Width::W16, Value::Known(1)).unwrap();
    assert_eq!(heard(&mut m), [Indexed(Write, block.0 + 8..block.0 + 13)]);
}

#[test]
fn translated_code_reports_what_the_interpreter_does() {
    let mut m = machine();
    let (rsp, word) = (Src::Slot(Slot::RSP), allocate(&mut m, 8, Contents::Filled(0)));
    let move_rsp = |op| Op::Bin { op, w: W64, dst: Slot::RSP, a: rsp, b: Src::Imm(8) };
    let push = Op::Store { w: W64, base: rsp, disp: 0, a: Src::Imm(AFTER_CALL.0) };
    add_block(&mut m, CALLER, &[move_rsp(BinOp::Sub), push], Exit::Call(Src::Imm(CALLEE.0)));
    let body = [
        Op::Load { w: W64, dst: Slot::RAX, base: Src::Imm(word.0), disp: 0 },
        Op::Store { w: W64, base: Src::Imm(word.0), disp: 0, a: rsp },
        Op::Load { w: W64, dst: Slot::RCX, base: rsp, disp: 0 },
        move_rsp(BinOp::Add),
    ];
    add_block(&mut m, CALLEE, &body, Exit::Return(Slot::RCX));
    add_block(&mut m, AFTER_CALL, &[], Exit::Jump(Src::Imm(CALLER.0)));
    // Enough rounds that all three blocks are translated and chained before anything is watched.
    let warm = 3 * (HOT_VISITS + u64::from(INSPECTED_BLOCKS));
    assert!(matches!(m.run(warm, 0), Stop::Paused));
    assert!(m.code.entry(CALLEE).translated.get().is_some() && m.code.inspections == 0);

    watch(&mut m, word, 8);
    assert!(matches!(m.run(warm + 30, 0), Stop::Paused));
    let round = [
        Called(AFTER_CALL),
        Accessed(Read, word, 8),
        Accessed(Write, word, 8),
        Ended(AFTER_CALL, FrameEnd::Returned),
    ];
    assert_eq!(heard(&mut m), vec![round; 10].concat());
}

#[test]
fn frames_end_by_returning_or_by_being_unwound() {
    let mut m = machine();
    watch(&mut m, Addr(0), 0);
    let (outside, [a, b, c]) = (m.get(Slot::RSP), [Addr(10), Addr(20), Addr(30)]);
    [a, b, c].into_iter().for_each(|returns_to| m.call(CALLEE, returns_to).unwrap());
    m.finish_call(Value::Known(0)).unwrap();
    m.set(Slot::RSP, outside);
    m.drop_dead_frames();
    let ends =
        [Ended(c, FrameEnd::Returned), Ended(b, FrameEnd::Unwound), Ended(a, FrameEnd::Unwound)];
    assert_eq!(heard(&mut m), [[Called(a), Called(b), Called(c)], ends].concat());
}

#[test]
fn a_block_is_allocated_freed_and_at_last_forgotten() {
    let mut m = machine();
    watch(&mut m, Addr(0), 0);
    let block = allocate(&mut m, 8, Contents::Uninit);
    m.free(block).unwrap();
    assert_eq!(heard(&mut m), [Allocated(block), Freed(block)]);
    (0..REMEMBERED_FREES).for_each(|_| _ = allocate(&mut m, 8, Contents::Uninit));
    assert!(heard(&mut m).contains(&Forgotten(block)));
    let Err(Stop::Fault(fault)) = m.free(block) else { panic!("it was freed twice") };
    assert_eq!(fault.kind, FailureKind::DoubleFree);
}

#[test]
fn data_is_forked_compared_merged_and_kept_from_the_collector() {
    let mut m = machine();
    let unwatched = m.fork();
    watch(&mut m, Addr(0), 0);
    let mut first = m.fork();
    record(&mut m, Called(CALLEE));
    let second = m.leave();
    assert!(first.memory.observers.recorder.events.is_empty());
    assert!(m.differences([&first, &unwatched], 10).is_none());

    let differences = m.differences([&first, &second], 10).unwrap();
    let is_first = m.terms.new_var(Width::BOOL);
    m.join(&mut first, &second, is_first, &differences, &[]);
    assert_eq!(first.memory.observers.recorder.events, [Called(CALLEE)]);
    let mut terms = Vec::new();
    first.each_term(&mut |term| terms.push(term));
    assert_eq!(terms, [is_first]);
}

#[test]
fn the_heap_checks_fail_bad_accesses_and_frees() {
    fn failure<T: std::fmt::Debug>(result: Result<T, Stop>) -> (String, [bool; 2]) {
        let Err(Stop::Fault(fault)) = result else { panic!("{result:?} is no fault") };
        (fault.message, [fault.allocated.is_some(), fault.freed.is_some()])
    }
    let mut m = machine();
    let start = m.fork();
    for mode in [Mode::Symbolic, Mode::Concrete] {
        m.enter(start.clone(), mode);
        let (block, traced) = (allocate(&mut m, 10, Contents::Filled(0)), mode == Mode::Concrete);
        m.load(block.offset(2), W64).unwrap();
        let message = "out-of-bounds read of 8 bytes at offset 3 of a heap block of 10 bytes";
        assert_eq!(failure(m.load(block.offset(3), W64)), (message.into(), [traced, false]));
        let message = "out-of-bounds write of 1 byte at offset -1 of a heap block of 10 bytes";
        assert_eq!(failure(m.write_bytes(Addr(block.0 - 1), b"x")).0, message);
        assert_eq!(
            failure(m.free(block.offset(1))).0,
            "free of an address that starts no heap block"
        );
        m.free(block).unwrap();
        let message = "use after free: read of 8 bytes at offset 0 of a heap block of 10 bytes";
        assert_eq!(failure(m.load(block, W64)), (message.into(), [traced; 2]));
        let message = "double free of a heap block of 10 bytes";
        assert_eq!(failure(m.free(block)), (message.into(), [traced; 2]));
    }
}
