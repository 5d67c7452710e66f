//! The shape of lifted code. Its meaning is checked in `machine::processor_tests`.

use super::*;
use crate::expr::BinOp;
use crate::ir::{Flag, Op};
use iced_x86::CpuidFeature;
use std::collections::BTreeSet;

const RET: u8 = 0xc3;

fn lifted(code: &[u8]) -> Block {
    lift(Addr(0), &|at| code.get(at.0 as usize..))
}

/// The operations of the instructions before a final `ret`.
fn ops(code: &[u8]) -> Vec<Op> {
    let block = lifted(&[code, &[RET]].concat());
    block.ops[..block.marks.last().unwrap().first_op as usize].to_vec()
}

fn written_flags(block: &Block) -> Vec<Slot> {
    let flags = Slot::flag(Flag::Overflow)..=Slot::flag(Flag::Adjust);
    block.ops.iter().filter_map(|op| op.dst()).filter(|dst| flags.contains(dst)).collect()
}

#[test]
fn plain_instructions_are_one_operation() {
    let (w, rsp, rax) = (Width::W64, Src::Slot(Slot::RSP), Src::Slot(Slot::RAX));
    assert_eq!(ops(&[0x48, 0x89, 0x44, 0x24, 8]), [Op::Store { w, base: rsp, disp: 8, a: rax }]);
    assert_eq!(
        ops(&[0x48, 0x8b, 0x44, 0x24, 8]),
        [Op::Load { w, dst: Slot::RAX, base: rsp, disp: 8 }]
    );
    let add = Op::Bin { op: BinOp::Add, w, dst: Slot::RAX, a: rax, b: Src::Imm(8) };
    assert_eq!(ops(&[0x48, 0x83, 0xc0, 8]), [add]);
}

#[test]
fn idioms_do_not_read_the_old_value() {
    let xor: &[u8] = &[0x31, 0xc0];
    let (sbb, pxor, pcmpeqb) =
        (&[0x19, 0xc0], &[0x66, 0x0f, 0xef, 0xc0], &[0x66, 0x0f, 0x74, 0xc0]);
    for op in [xor, sbb, pxor, pcmpeqb].into_iter().flat_map(ops) {
        op.reads(|slot| assert!(slot != Slot::RAX && slot != Slot::vector(0, 0), "{op:?}"));
    }
}

#[test]
fn a_register_is_right_between_any_two_instructions() {
    // xor edi, edi; add rdi, 8
    let ops = ops(&[0x31, 0xff, 0x48, 0x83, 0xc7, 8]);
    assert_eq!(ops[0], Op::Move { w: Width::W64, dst: Slot::RDI, a: Src::Imm(0) });
}

#[test]
fn a_comparison_and_its_branch_are_one_operation() {
    // cmp rax, rcx; jl +1; ret; ret
    let block = lifted(&[0x48, 0x39, 0xc8, 0x7c, 1, RET, RET]);
    let (dst, a, b) = (Slot::flag(Flag::Less), Src::Slot(Slot::RAX), Src::Slot(Slot::RCX));
    assert_eq!(*block.ops, [Op::Bin { op: BinOp::Slt, w: Width::W64, dst, a, b }]);
    assert_eq!(block.exit, Exit::Branch { cond: dst, then: Addr(6), otherwise: Addr(5) });
}

#[test]
fn flags_stay_live_where_later_code_may_read_them() {
    // cmp rax, rcx; jl +2; je +0; ret
    let twice = [0x48, 0x39, 0xc8, 0x7c, 2, 0x74, 0, RET];
    assert_eq!(written_flags(&lifted(&twice)), [Flag::Zero, Flag::Less].map(Slot::flag));
    assert!(!lifted(&twice).reads_flags && lifted(&twice[5..]).reads_flags);
    // cmp rax, rcx; jmp rax
    assert_eq!(written_flags(&lifted(&[0x48, 0x39, 0xc8, 0xff, 0xe0])).len(), 9);
    assert!(!lifted(&[0xff, 0xe0]).reads_flags);
    // cmp rax, rcx; jmp +0; more instructions than are looked at
    let far = [&[0x48, 0x39, 0xc8, 0xeb, 0][..], &[0x90; 100], &[RET]].concat();
    assert_eq!(written_flags(&lifted(&far)).len(), 9);
}

#[test]
fn what_cannot_run_ends_the_block() {
    // nop; int 0x80
    let block = lifted(&[0x90, 0xcd, 0x80, RET]);
    assert_eq!((block.addr_of(0), &block.exit), (Addr(1), &Exit::Unsupported("int".into())));
    assert_eq!(lifted(&[0x06, RET]).exit, Exit::Trap(Trap::Illegal));
    assert_eq!(lifted(&[0x48]).exit, Exit::Trap(Trap::Illegal));
    assert_eq!(lifted(&[]).exit, Exit::Trap(Trap::Protection));
}

#[test]
fn cpuid_offers_only_x86_64_v3() {
    let answer = |leaf: u8, slot| {
        // mov eax, leaf; xor ecx, ecx; cpuid
        let ops = ops(&[0xb8, leaf, 0, 0, 0, 0x31, 0xc9, 0x0f, 0xa2]);
        match ops.iter().rfind(|op| op.dst() == Some(slot)) {
            Some(&Op::Move { a: Src::Imm(value), .. }) => value,
            other => panic!("{other:?}"),
        }
    };
    let (avx2, bmi, aes_and_rdrand) = (1 << 5, 1 << 3 | 1 << 8, 1 << 25 | 1 << 30);
    assert_eq!(
        answer(7, Slot::RBX) & !bmi,
        if is_x86_feature_detected!("avx2") { avx2 } else { 0 }
    );
    assert_eq!(answer(1, Slot::RCX) & aes_and_rdrand, 0);
    assert_eq!(answer(13, Slot::RAX), 0);
}

#[test]
fn the_vector_extensions_of_x86_64_v3_are_covered() {
    use CpuidFeature::*;
    let v3 = [MMX, SSE, SSE2, SSE3, SSSE3, SSE4_1, SSE4_2, AVX, AVX2, FMA, F16C, BMI1, BMI2];
    let (mut missing, mut concretized) = (BTreeSet::new(), BTreeSet::new());
    for form in check::all_forms().iter().filter(|form| form.runs_on_host()) {
        let instruction = &form.instruction;
        if instruction.cpuid_features().iter().all(|feature| v3.contains(feature)) {
            let block = form.lift();
            let name = family::name(instruction).trim_start_matches('v').to_owned();
            if matches!(block.exit, Exit::Unsupported(_)) {
                missing.insert(name);
            } else if !block.native.is_empty() && !native::is_mmx(instruction) {
                concretized.insert(name);
            }
        }
    }
    let list = |names: BTreeSet<String>| names.into_iter().collect::<Vec<_>>().join(" ");
    assert_eq!(list(missing), "");
    let allowed =
        "cvtph2ps cvtpi2pd cvtpi2ps cvtps2ph dppd dpps mpsadbw rcpps rcpss rsqrtps rsqrtss";
    concretized.retain(|name| !allowed.split(' ').any(|known| known == name));
    assert_eq!(list(concretized), "");
}
