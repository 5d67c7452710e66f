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

//= failed "all" SYMX_MERGE=static SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
#[symbolic_test]
fn a_summary_does_not_keep_its_own_depth(bytes: [u8; 20]) {
    let local = 0;
    let base = address_of(&local);
    assert!(bytes.iter().map(|&byte| guarded_weight(base, byte)).sum::<u32>() != 20, "all");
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

#[inline(never)]
fn place_or_marker(byte: u8) -> usize {
    let local = 0;
    let place = if byte == 1 {
        black_box(0)
    } else if byte == 2 {
        black_box(usize::MAX)
    } else {
        address_of(&local)
    };
    black_box(place)
}

//= proved SYMX_MERGE=static
#[symbolic_test]
fn nor_an_address_that_is_merged_with_numbers(bytes: [u8; 12]) {
    let local = 0;
    let base = address_of(&local);
    for byte in bytes {
        assert!((base.wrapping_sub(place_or_marker(byte)) < 4096) ^ matches!(byte, 1 | 2));
    }
}

/// Its return address, or the number after that if the byte is 77.
#[unsafe(naked)]
extern "C" fn caller(byte: u8) -> usize {
    std::arch::naked_asm!("mov rax, [rsp]", "cmp dil, 77", "jne 2f", "inc rax", "2: ret")
}

//= proved SYMX_MERGE=static
#[symbolic_test]
fn nor_its_own_return_address(bytes: [u8; 40]) {
    let function = caller as *const () as usize;
    assert!(bytes.iter().all(|&byte| caller(byte).abs_diff(function) < 1 << 30));
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Weights([u64; 2050], u32);

#[inline(never)]
extern "C" fn last_weight(weights: Weights, byte: u8) -> u32 {
    if byte == 77 { black_box(weights.1) } else { 0 }
}

//= failed "all" SYMX_MERGE=static SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0
#[symbolic_test]
fn nor_the_place_of_a_far_argument(bytes: [u8; 20]) {
    let weigh = black_box(last_weight as extern "C" fn(Weights, u8) -> u32);
    let weights = Weights([0; 2050], 1);
    assert!(bytes.iter().map(|&byte| weigh(weights, byte)).sum::<u32>() != 20, "all");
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

#[inline(never)]
fn count_after_a_step(stack: &mut Stack, bytes: &[u8; 24]) -> u32 {
    let mut total = 0;
    // SAFETY: as above.
    unsafe {
        std::arch::asm!(
            "sub r12, rsp", "add rsp, r12", "call {count}", "sub rsp, r12",
            inout("r12") stack.0.as_mut_ptr_range().end => _, count = sym count,
            in("rdi") &raw mut total, in("rsi") bytes, clobber_abi("C"),
        );
    }
    total
}

//= failed "half" SYMX_MERGE=static SYMX_DISABLE=fuzzing
#[symbolic_test]
fn also_when_it_is_reached_by_a_step(bytes: [u8; 24]) {
    assert!(count_after_a_step(&mut Stack([0; 8192]), &bytes) != 12, "half");
}

#[repr(align(16))]
struct ThreadStack([u8; 1 << 18]);

#[inline(never)]
fn count_in_a_thread(stack: &mut ThreadStack, bytes: &[u8; 24]) -> u32 {
    extern "C" fn start(job: *mut libc::c_void) -> *mut libc::c_void {
        // SAFETY: the thread is joined while the job is live.
        let (total, bytes) = unsafe { &mut *job.cast::<(u32, &[u8; 24])>() };
        count(total, bytes);
        job
    }
    let mut job = (0u32, bytes);
    // SAFETY: the stack and the job outlive the thread.
    unsafe {
        let (mut attributes, mut thread) = (std::mem::zeroed(), 0);
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstack(&mut attributes, stack.0.as_mut_ptr().cast(), stack.0.len());
        assert_eq!(libc::pthread_create(&mut thread, &attributes, start, (&raw mut job).cast()), 0);
        libc::pthread_join(thread, std::ptr::null_mut());
    }
    job.0
}

//= failed "half" SYMX_MERGE=static SYMX_DISABLE=fuzzing
#[symbolic_test]
fn also_when_a_thread_runs_in_it(bytes: [u8; 24]) {
    assert!(count_in_a_thread(&mut ThreadStack([0; 1 << 18]), &bytes) != 12, "half");
}
