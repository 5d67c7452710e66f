//! Code that looks at where its stack lies, or moves to another.

use std::hint::black_box;
use symx::symbolic_test;

fn address_of(local: &u8) -> usize {
    std::ptr::from_ref(black_box(local)).addr()
}

#[inline(never)]
fn guarded_weight(base: usize, byte: u8) -> u32 {
    let local = 0;
    if base.abs_diff(address_of(&local)) > 100_000 {
        return 0;
    }
    if byte == 77 { black_box(1) } else { 0 }
}

//= failed "all" SYMX_MERGE=static SYMX_DISABLE=fuzzing
#[symbolic_test]
fn a_summary_does_not_keep_its_own_depth(bytes: [u8; 40]) {
    let local = 0;
    let base = address_of(&local);
    assert!(bytes.iter().map(|&byte| guarded_weight(base, byte)).sum::<u32>() != 40, "all");
}

#[inline(never)]
fn low_half_of_the_stack(byte: u8) -> u32 {
    let local = 0;
    let address = black_box(address_of(&local));
    if byte == 77 { black_box(address as u32) } else { address as u32 }
}

//= proved SYMX_MERGE=static
#[symbolic_test]
fn nor_a_part_of_its_address(bytes: [u8; 40]) {
    let local = 0;
    let base = address_of(&local) as u32;
    assert!(bytes.iter().all(|&byte| base.wrapping_sub(low_half_of_the_stack(byte)) < 4096));
}

extern "C" fn count(total: *mut u32, bytes: &[u8; 24]) {
    for &byte in bytes {
        if byte == 77 {
            // SAFETY: the caller's counter is live.
            unsafe { total.write_volatile(total.read_volatile() + 1) }
        }
    }
}

#[repr(align(16))]
struct Stack([u8; 8192]);

#[inline(never)]
fn count_on(stack: &mut Stack, bytes: &[u8; 24]) -> u32 {
    let mut total = 0;
    // SAFETY: the stack is aligned and large enough, and `rsp` is put back.
    unsafe {
        std::arch::asm!(
            "mov r12, rsp", "mov rsp, {top}", "call {count}", "mov rsp, r12",
            top = in(reg) stack.0.as_mut_ptr_range().end, count = sym count,
            in("rdi") &raw mut total, in("rsi") bytes, out("r12") _, clobber_abi("C"),
        );
    }
    total
}

//= failed "half" SYMX_MERGE=static SYMX_DISABLE=fuzzing
#[symbolic_test]
fn frames_below_a_stack_in_an_array_are_live(bytes: [u8; 24]) {
    assert!(count_on(&mut Stack([0; 8192]), &bytes) != 12, "half");
}
