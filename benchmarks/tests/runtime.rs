//! The rest of what real programs do, under the default `#[test]` harness.

#![allow(clippy::derived_hash_with_manual_eq, clippy::useless_vec, reason = "cases need them")]

use std::cell::RefCell;
use std::collections::HashMap;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, mpsc};
use symx::symbolic_test;

#[test]
fn ordinary_tests_live_beside_symbolic_ones() {
    assert_eq!(unsafe { native::mix(0) }, 7);
}

//= proved?
#[symbolic_test]
fn hash_map_with_symbolic_keys(keys: [u32; 3]) {
    let mut counts = HashMap::new();
    for key in keys {
        *counts.entry(key).or_insert(0) += 1;
    }
    assert_eq!(counts.values().sum::<i32>(), 3);
}

//= failed? "found the key" at ("admin",)
#[symbolic_test]
fn hash_map_with_string_keys(#[symx(max_len = 6)] user: &str) {
    let roles = HashMap::from([("guest", 0), ("admin", 9), ("staff", 3)]);
    assert!(roles.get(user) != Some(&9), "found the key");
}

//= failed? "equal keys" at (b'a', b'A')
#[symbolic_test]
fn hash_disagrees_with_eq(a: u8, b: u8) {
    #[derive(Hash, Eq)]
    struct Letter(u8);
    impl PartialEq for Letter {
        fn eq(&self, other: &Self) -> bool {
            self.0.eq_ignore_ascii_case(&other.0)
        }
    }
    symx::assume(Letter(a) == Letter(b));
    // Several maps, since any one of them can match by luck.
    for _ in 0..4 {
        assert!(HashMap::from([(Letter(a), ())]).contains_key(&Letter(b)), "equal keys");
    }
}

//= failed "absorbed" at (16777216.0,)
#[symbolic_test]
fn float_addition_absorbs(x: f32) {
    symx::assume((0.0..=2e7).contains(&x));
    assert!(x + 1.0 > x, "absorbed");
}

//= failed "None" at (f64::NAN, 0.0)
#[symbolic_test]
fn nan_has_no_order(a: f64, b: f64) {
    black_box(a.partial_cmp(&b).unwrap());
}

//= proved
#[symbolic_test]
fn small_integers_survive_floats(x: i16) {
    assert_eq!(f32::from(x) as i16, x);
}

//= proved
#[symbolic_test]
fn sse2_matches_scalar(bytes: [u8; 16], needle: u8) {
    use std::arch::x86_64::*;
    let mask = unsafe {
        let lanes = _mm_loadu_si128(bytes.as_ptr().cast());
        _mm_movemask_epi8(_mm_cmpeq_epi8(lanes, _mm_set1_epi8(needle as i8)))
    };
    let first = bytes.iter().position(|&b| b == needle);
    assert_eq!(first, (mask != 0).then(|| mask.trailing_zeros() as usize));
}

//= failed "lane" at ([0, 0, 0, 0, 0, 0x4000_0001, 0, 0],)
#[symbolic_test]
fn avx2_behind_feature_detection(words: [u32; 8]) {
    use std::arch::x86_64::*;
    if is_x86_feature_detected!("avx2") {
        let lane = unsafe {
            let v = _mm256_loadu_si256(words.as_ptr().cast());
            _mm256_extract_epi32::<5>(_mm256_add_epi32(v, v))
        };
        assert!(lane as u32 != 0x8000_0002, "lane");
    }
}

//= failed "in assembly" at (0x0807_0605_0403_0201,)
#[symbolic_test]
fn inline_assembly(mut x: u64) {
    unsafe { std::arch::asm!("bswap {0}", "add {0}, 1", inout(reg) x) };
    assert!(x != 0x0102_0304_0506_0709, "in assembly");
}

//= proved
#[symbolic_test]
fn caught_panics_are_not_failures(x: u8) {
    struct Guard<'a>(&'a AtomicU32);
    impl Drop for Guard<'_> {
        fn drop(&mut self) {
            self.0.fetch_add(1, Ordering::SeqCst);
        }
    }
    let drops = AtomicU32::new(0);
    let outcome = std::panic::catch_unwind(|| {
        let _guard = Guard(&drops);
        assert!(x != 77);
    });
    assert_eq!(outcome.is_err(), x == 77);
    assert_eq!(drops.load(Ordering::SeqCst), 1);
}

//= failed "borrowed" at (0xfeed,)
#[symbolic_test]
fn thread_local_cell_borrowed_twice(x: u16) {
    thread_local!(static LOG: RefCell<Vec<u16>> = const { RefCell::new(Vec::new()) });
    LOG.with(|log| {
        let reader = (x == 0xfeed).then(|| log.borrow());
        log.borrow_mut().push(x);
        drop(reader);
    });
}

//= proved
#[symbolic_test]
fn statics_start_fresh_on_every_path(x: u8) {
    static CALLS: Mutex<u32> = Mutex::new(0);
    if x.count_ones() > 3 {
        println!("many bits in {x}");
    }
    let mut calls = CALLS.lock().unwrap();
    *calls += 1;
    assert_eq!(*calls, 1);
}

//= failed "from the worker" at (0x0bad_cafe,)
#[symbolic_test]
fn values_cross_threads(x: u32) {
    let (send, receive) = mpsc::channel();
    let worker = std::thread::spawn(move || send.send(x ^ 0xffff).unwrap());
    assert!(receive.recv().unwrap() != 0x0bad_3501, "from the worker");
    worker.join().unwrap();
}

//= failed "exact size" at (77,)
#[symbolic_test]
fn allocation_of_symbolic_size(#[symx(range = 0..=4096)] len: usize) {
    let buffer = vec![1u8; len];
    assert!(buffer.get(76).is_none() || buffer.get(77).is_some(), "exact size");
}

//= failed kind=out-of-bounds
#[symbolic_test]
fn unsafe_read_past_the_heap_block(index: usize) {
    let items = vec![1u32; 5];
    if index <= items.len() {
        black_box(unsafe { black_box(items.as_ptr()).add(index).read_volatile() });
    }
}

//= failed kind=use-after-free
#[symbolic_test]
fn unsafe_read_after_free(x: u32) {
    let raw = black_box(Box::into_raw(Box::new(x)));
    if x == 0xdead_0001 {
        drop(unsafe { Box::from_raw(raw) });
        black_box(unsafe { raw.read_volatile() });
    } else {
        drop(unsafe { Box::from_raw(raw) });
    }
}

//= failed kind=abort
#[symbolic_test]
fn abort_does_not_take_the_runner_down(x: u32) {
    if x == 31337 {
        std::process::abort();
    }
}

//= failed kind=stack-overflow
#[symbolic_test]
fn endless_recursion(x: u32) {
    fn descend(n: u32) -> u32 {
        if black_box(n) == 0xabcd_ef01 { black_box(descend(n)).wrapping_add(1) } else { n }
    }
    black_box(descend(x));
}

//= failed "through C" at (0,)
#[symbolic_test]
fn linked_c_stays_symbolic(x: u32) {
    assert!(
        unsafe { native::mix(x ^ 0x1234_5678) } != unsafe { native::mix(0x1234_5678) },
        "through C"
    );
}

//= failed kind=out-of-bounds
#[symbolic_test]
fn linked_c_writes_past_a_rust_buffer(#[symx(max_len = 12)] packet: &[u8]) {
    let mut out = vec![0u8; 8];
    unsafe { native::copy_record(packet.as_ptr(), packet.len(), out.as_mut_ptr(), out.len()) };
}

//= proved
#[symbolic_test]
fn libc_string_functions_stay_symbolic(bytes: [u8; 6]) {
    let mut text = [0u8; 7];
    text[..6].copy_from_slice(&bytes);
    let len = unsafe { std::ffi::CStr::from_ptr(text.as_ptr().cast()) }.count_bytes();
    assert_eq!(Some(len), text.iter().position(|&b| b == 0));
}

//= incomplete reason=concretized
#[symbolic_test(timeout = "5s")]
fn concretized_call_is_not_a_proof(x: u32) {
    assert!(f64::from(x).sin() <= 1.0);
}

//= incomplete reason=concretized
#[symbolic_test(timeout = "5s")]
fn concretization_adds_its_constraint(x: u32) {
    // The second call sees whatever the first one fixed `x` to, so they cannot differ.
    let first = f64::from(x).tan();
    if x > 1000 {
        assert_eq!(first, f64::from(black_box(x)).tan());
    }
}

//= failed "still free" at (0, 0x7777_0001)
#[symbolic_test]
fn concretization_leaves_other_inputs_free(x: u32, y: u32) {
    black_box(f64::from(x).sin());
    assert!(y != 0x7777_0001, "still free");
}

//= proved
#[symbolic_test]
fn files_written_are_private_to_a_path(byte: u8) {
    let path = std::env::temp_dir().join(format!("symx-acceptance-{}", std::process::id()));
    std::fs::write(&path, [byte, if byte > 9 { b'+' } else { b'-' }]).unwrap();
    let back = std::fs::read(&path).unwrap();
    std::fs::remove_file(&path).unwrap();
    assert_eq!((back[0], back[1] == b'+'), (byte, byte > 9));
}
