//! Instructions that only intrinsics and assembly reach.

#![cfg(target_arch = "x86_64")]

use std::arch::asm;
use std::arch::x86_64::*;
use symx::symbolic_test;

/// Runs `rdrand` or `rdseed` on a register until it succeeds. Gives the register and the status flags.
macro_rules! draw {
    ($instruction:literal, $old:expr) => {{
        let (mut word, flags): (u64, u64);
        word = $old;
        // SAFETY: it changes only its operands and the flags.
        unsafe {
            asm!("2:", $instruction, "jnc 2b", "pushfq", "pop {1}", inout(reg) word, out(reg) flags)
        };
        (word, flags & 0x8d5)
    }};
}

// The native run that confirms the last line has made the other checks on the processor.
//= failed "all checked" "random bytes are fixed" at (0x1234_5678_9abc_def0,)
#[symbolic_test]
fn random_numbers_from_the_processor(old: u64) {
    let short = [draw!("rdrand {0:x}", old), draw!("rdseed {0:x}", old)];
    let half = [draw!("rdrand {0:e}", old), draw!("rdseed {0:e}", old)];
    let whole = [draw!("rdrand {0:r}", old), draw!("rdseed {0:r}", old)];
    assert!([short, half, whole].as_flattened().iter().all(|&(_, flags)| flags == 1));
    assert!(short.iter().all(|&(word, _)| word >> 16 == old >> 16));
    assert!(half.iter().all(|&(word, _)| word >> 32 == 0));
    assert!(whole[0] != whole[1]);
    assert!(old != 0x1234_5678_9abc_def0, "all checked");
}

#[symbolic_test]
fn mmx_saturates(#[symx(range = 190..210)] byte: u8) {
    let mut word = u64::from(byte);
    // SAFETY: it leaves the x87 stack empty.
    unsafe {
        asm!(
            "movq mm3, rax", "movq mm1, rcx", "paddusb mm3, mm1", "movq rax, mm3", "emms",
            inout("rax") word, in("rcx") 55u64, clobber_abi("C"),
        );
    }
    assert_eq!(word, u64::from(byte.saturating_add(55)));
}

//= failed kind=out-of-bounds "write of 1 byte at offset 1 of a heap block of 1 byte," at (_, true)
#[symbolic_test]
fn a_masked_store_touches_only_its_bytes(byte: i8, two: bool) {
    let mut block = Box::new(0);
    // SAFETY: none if `two`; this is the bug.
    unsafe {
        let mask = _mm_cvtsi32_si128(0x80 | i32::from(two) << 15);
        _mm_maskmoveu_si128(_mm_set1_epi8(byte), mask, &raw mut *block);
    }
    assert_eq!(*block, byte);
}

#[symbolic_test]
fn the_floating_point_environment_is_saved_and_restored() {
    #[link(name = "m")]
    unsafe extern "C" {
        fn feholdexcept(saved: *mut [u32; 8]) -> i32;
        fn feclearexcept(which: i32) -> i32;
        fn fesetenv(saved: *const [u32; 8]) -> i32;
    }
    let mut saved = [0; 8];
    // SAFETY: `fenv_t` has 32 bytes, and the modes stay as they are.
    let results = unsafe { [feholdexcept(&mut saved), feclearexcept(0x3d), fesetenv(&saved)] };
    assert_eq!((results, saved[0] & 0xffff), ([0; 3], 0x37f));
}
