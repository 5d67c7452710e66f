//! Tests on assembled functions, whose labels name the points in question, and on this test
//! program's own compiled code.

use super::*;
use crate::ir::{Flag, Slot};
use std::hint::black_box;

/// Assembles functions, and declares their labels as `label!(name)`.
macro_rules! assemble {
    ($($name:literal: [$($line:literal),* $(,)?])*) => {
        std::arch::global_asm!(
            ".pushsection .text.flow_tests,\"ax\",@progbits",
            ".macro point name", ".globl flow_\\name", ".hidden flow_\\name", "flow_\\name:", ".endm",
            $(
                // The name is mangled so that the function is held to rustc's conventions.
                concat!(".type _Rflow_", $name, ",@function"),
                concat!("_Rflow_", $name, ":"),
                concat!("point ", $name),
                $($line,)*
                concat!(".size _Rflow_", $name, ", . - _Rflow_", $name),
            )*
            ".purgem point",
            ".popsection",
        );
    };
}

macro_rules! label {
    ($name:literal) => {{
        unsafe extern "C" {
            #[link_name = concat!("flow_", $name)]
            static LABEL: u8;
        }
        Addr(&raw const LABEL as u64)
    }};
}

assemble! {
    "fatal": ["push rax", "call qword ptr [rip + abort@GOTPCREL]"]
    "helper": ["mov rax, [rsp + 8]", "ret"]
    "count": [
        "xor eax, eax", "xor ecx, ecx",
        "point head", "cmp byte ptr [rdi + rcx], 66", "jne flow_skip",
        "point bump", "add eax, 1", "jo flow_overflow",
        "point bumped", "mov r8d, eax",
        "point skip", "add rcx, 1", "cmp rcx, rsi", "jb flow_head",
        "point done", "jmp flow_out",
        "point overflow", "lea r11, [rip + flow_fatal]", "call r11",
        "point out", "ret",
    ]
    "nested": [
        "point outer", "test rdi, rdi", "jz flow_after",
        "point inner", "dec rsi", "jnz flow_inner",
        "point latch", "dec rdi", "jmp flow_outer",
        "point after", "ret",
    ]
    "switch": [
        "lea r8, [rip + 2f]", "lea r9, [rip + 3f]", "jmp flow_dispatch",
        "point dispatch", "movsxd rax, dword ptr [r8 + 4*rdi]", "add rax, r8", "jmp rax",
        "point first", "mov eax, r10d", "jmp flow_cases_meet",
        "point second", "movsxd rax, dword ptr [r9 + 4*rsi]", "add rax, r9", "jmp rax",
        "point third", "mov eax, 3",
        "point cases_meet", "ret",
        ".pushsection .rodata", ".p2align 2",
        "2: .long flow_first - 2b, flow_second - 2b",
        "3: .long flow_third - 3b, flow_cases_meet - 3b, 0x7fffffff",
        ".popsection",
    ]
    "spills": [
        "push rbx", "sub rsp, 48", "mov [rsp], rdi", "mov [rsp + 8], rsi", "mov [rsp + 16], rdx",
        "mov [rsp + 24], rcx", "mov [rsp + 32], r8", "mov rax, [rsp + 8]", "jmp flow_spilled",
        "point spilled", "mov dword ptr [rsp + 16], 0", "call flow_helper",
        "point returned", "mov rax, [rsp + 16]", "mov rcx, [rsp + 24]", "cmp byte ptr [rsp + 32], 0", "je 2f",
        "add rax, [rcx]",
        "2: add rsp, 48", "pop rbx", "ret",
    ]
    "lends": [
        "sub rsp, 40", "mov [rsp], rdi", "mov [rsp + 8], rdi", "mov [rsp + 24], rsi", "mov rax, [rsp]", "jmp flow_lending",
        "point lending", "lea rdi, [rsp + 16]", "call flow_helper", "add rsp, 40", "ret",
    ]
    "decides": ["test rsi, rsi", "jz 2f", "inc rdi", "2: ret"]
    "passes_on": ["push rax", "call flow_decides", "pop rax", "ret"]
    "asks": ["push rax", "jmp flow_asking", "point asking", "call flow_passes_on", "pop rax", "ret"]
    "carries": ["cmp rdi, rsi", "jmp flow_carried", "point carried", "adc rax, 0", "jmp r11"]
}

const RSP: u64 = 0x7000_0000;

extern "C-unwind" fn nothing() {}

struct Program {
    image: Rc<Image>,
    flow: Flow,
}

impl Program {
    fn new() -> Self {
        let image = Rc::new(Image::capture_entry(nothing, env!("CARGO_MANIFEST_DIR")).unwrap());
        Self { flow: Flow::new(image.clone(), &[]), image }
    }

    fn block(&self, start: Addr) -> Block {
        crate::x86::lift(start, &|addr| self.image.code(addr))
    }

    fn function(&mut self, pc: Addr) -> Rc<Function> {
        self.flow.function(pc, &mut |start| {
            Rc::new(crate::x86::lift(start, &|addr| self.image.code(addr)))
        })
    }
}

#[test]
fn a_panic_edge_is_doomed() {
    let count = Program::new().function(label!("bump"));
    assert!(count.doomed(label!("overflow")) && !count.doomed(label!("bump")));
    assert_eq!(count.rank(label!("overflow")), 0);
    assert!(count.is_join(label!("skip")) && count.is_join(label!("head")));
    assert!(!count.is_join(label!("out")), "the call before it never returns");
}

#[test]
fn a_block_is_cut_at_the_join_that_it_falls_into() {
    let mut program = Program::new();
    let count = program.function(label!("count"));
    let cut = count.cut(&program.block(label!("bumped"))).unwrap();
    assert_eq!((cut.marks.len(), cut.exit), (1, Exit::Jump(Src::Imm(label!("skip").0))));
    assert!(count.cut(&program.block(label!("skip"))).is_none());
}

#[test]
fn states_wait_at_the_end_of_each_loop() {
    let nested = Program::new().function(label!("nested"));
    let ranks = [
        nested.rank(label!("outer")),
        nested.rank(label!("inner").offset(1)),
        nested.back_edge(label!("inner"), label!("inner")).unwrap(),
        nested.rank(label!("latch")),
        nested.back_edge(label!("latch"), label!("outer")).unwrap(),
        nested.rank(label!("after")),
    ];
    assert!(ranks.is_sorted_by(|a, b| a < b), "{ranks:?}");
    assert_eq!(nested.back_edge(label!("outer"), label!("inner")), None);
}

#[test]
fn adjacent_jump_tables_are_told_apart() {
    let switch = Program::new().function(label!("switch"));
    let cases = [label!("first"), label!("second"), label!("third"), label!("cases_meet")];
    assert_eq!(switch.starts().skip(2).collect::<Vec<_>>(), cases);
    let live = switch.live(label!("dispatch"));
    assert_eq!([Slot::R10, Slot::R11].map(|slot| live.register(slot)), [Use::Live, Use::Dead]);
}

#[test]
fn registers_are_dead_only_if_no_way_on_reads_them() {
    let mut program = Program::new();
    let count = program.function(label!("count"));
    let live = count.live(label!("skip"));
    let slots = [Slot::RAX, Slot::RSI, Slot::RBX, Slot::R9, Slot::R11, Slot::flag(Flag::Zero)];
    assert_eq!(
        slots.map(|slot| live.register(slot)),
        [Use::Live, Use::Live, Use::Live, Use::Unlikely, Use::Dead, Use::Dead]
    );
    assert_eq!(count.live(label!("skip").offset(1)).register(Slot::R11), Use::Live);

    let carries = program.function(label!("carries"));
    let live = carries.live(label!("carried"));
    assert_eq!(live.register(Slot::flag(Flag::Carry)), Use::Live);
    assert_ne!(live.register(Slot::vector(15, 0)), Use::Dead, "the jump could go anywhere");
}

#[test]
fn frame_bytes_are_dead_only_in_a_frame_that_lends_no_address() {
    let mut program = Program::new();
    let spills = program.function(label!("spills"));
    let uses = |live: Live<'_>| {
        [0, 8, 16, 20, 48, 56].map(|offset| live.memory(RSP, Addr(RSP + offset), 4))
    };
    // An argument, a spent spill, two halves of a word, a saved register and the return address.
    assert_eq!(
        uses(spills.live(label!("spilled"))),
        [Use::Live, Use::Dead, Use::Dead, Use::Live, Use::Live, Use::Live]
    );
    let during = spills.live_during_call(label!("returned"));
    assert_eq!(uses(during), [Use::Live, Use::Dead, Use::Live, Use::Live, Use::Live, Use::Live]);
    assert_eq!(during.memory(RSP, Addr(RSP - 16), 8), Use::Live);

    let lends = program.function(label!("lends"));
    let live = lends.live(label!("lending"));
    assert_eq!(
        [8, 24].map(|offset| live.memory(RSP, Addr(RSP + offset), 8)),
        [Use::Unlikely, Use::Live]
    );
}

#[cfg(feature = "qce")]
#[test]
fn what_decides_branches_and_addresses_is_hot() {
    let mut program = Program::new();
    let count = program.function(label!("count"));
    let hot = count.hot(label!("skip"));
    // The counter in `rax` reaches only an overflow check.
    assert_eq!(
        [Slot::RCX, Slot::RSI, Slot::RDI, Slot::RAX].map(|slot| hot.register(slot)),
        [true, true, true, false]
    );

    let spills = program.function(label!("spills"));
    let hot = spills.hot(label!("spilled"));
    assert_eq!(
        [8, 16, 24, 32, 33].map(|offset| hot.memory(RSP, Addr(RSP + offset), 1)),
        [false, false, true, true, false]
    );
}

#[cfg(feature = "qce")]
#[test]
fn what_a_callee_branches_on_is_hot() {
    let asks = Program::new().function(label!("asks"));
    let hot = asks.hot(label!("asking"));
    assert_eq!([Slot::RDI, Slot::RSI].map(|slot| hot.register(slot)), [false, true]);
}

#[inline(never)]
fn indexes_and_drops(items: &[u8], at: usize) -> u8 {
    let owned = black_box(items.to_vec());
    items[at] ^ owned.len() as u8
}

#[test]
fn compiled_code_has_doomed_checks_and_landing_pads() {
    let function = Program::new().function(Addr(black_box(indexes_and_drops as *const ()) as u64));
    assert!(function.starts().any(|start| function.doomed(start)));
    assert!(!function.doomed(function.starts().next().unwrap()));
    let with_pads = &function.data().graph;
    let pad = with_pads.nodes.iter().find_map(|node| node.pad).unwrap();
    assert!(function.graph.containing(with_pads.nodes[pad].start).is_none());
}

/// On a sample of real functions, every edge goes forwards in rank or repeats a loop.
#[test]
fn compiled_functions_are_ordered() {
    let mut program = Program::new();
    let sample: Vec<_> = program.image.symbols().functions().step_by(40).take(400).collect();
    let (mut loops, mut doomed) = (0, 0);
    for symbol in sample {
        let function = program.function(symbol.start);
        let nodes = &function.graph.nodes;
        for (node, next) in nodes
            .iter()
            .flat_map(|node| node.successors.iter().map(move |&next| (node, &nodes[next])))
        {
            let repeats = function.order.back_edge(
                function.graph.at_or_before(node.start),
                function.graph.at_or_before(next.start),
            );
            let forwards = function.rank(node.start) < function.rank(next.start);
            assert!(
                forwards != repeats.is_some() || (next.doomed && !node.doomed),
                "{}",
                symbol.name()
            );
            assert!(next.doomed || !node.doomed, "{}", symbol.name());
            loops += usize::from(repeats.is_some());
            doomed += usize::from(next.doomed);
        }
        assert_ne!(function.live(symbol.start).register(Slot::RSP), Use::Dead);
    }
    assert!(loops > 0 && doomed > 0);
}
