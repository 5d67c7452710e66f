//! The models of libc's string and memory functions, compared with the real ones.
//!
//! Each case checks a function against its definition and then panics with "all agree". To report
//! that, the engine must get there with the model, and a native run with glibc.

use libc::{c_char, c_int, c_void};
use std::hint::black_box;
use symx::symbolic_test;

unsafe extern "C" {
    fn rawmemchr(start: *const c_void, byte: c_int) -> *mut c_void;
    fn strcasecmp_l(a: *const c_char, b: *const c_char, locale: libc::locale_t) -> c_int;
    fn wcscmp(a: *const i32, b: *const i32) -> c_int;
    fn wmemcmp(a: *const i32, b: *const i32, len: usize) -> c_int;
    fn wcsrchr(start: *const i32, wanted: i32) -> *const i32;
}

/// `memcmp`, but only its sign for a short run. Near the end of a page, glibc subtracts several bytes.
unsafe fn compare(a: *const c_void, b: *const c_void, len: usize) -> c_int {
    // SAFETY: the caller's runs are readable.
    let result = unsafe { libc::memcmp(a, b, black_box(len)) };
    if len < 32 { result.signum() } else { result }
}

/// Checks every search on `len` copies of `filler`, then "\xe9bc" twice, then a zero.
fn check_searches(len: usize, filler: u8) {
    let text = black_box([&vec![filler; len][..], b"\xe9bc\xe9bc\0"].concat());
    let (start, total) = (text.as_ptr().cast::<c_char>(), len + 6);
    let at = |found: *mut c_void| (!found.is_null()).then(|| found.addr() - start.addr());
    let in_string = |found: *mut c_char| at(found.cast());
    // SAFETY: the text ends with a zero, and no length exceeds it.
    unsafe {
        assert_eq!(libc::strlen(start), total);
        assert_eq!([len, usize::MAX].map(|most| libc::strnlen(start, most)), [len, total]);
        assert_eq!(at(libc::memchr(start.cast(), 0x1e9, total)), Some(len));
        assert_eq!(at(libc::memchr(start.cast(), 0xe9, len)), None);
        assert_eq!(at(rawmemchr(start.cast(), b'c'.into())), Some(len + 2));
        assert_eq!(at(libc::memrchr(start.cast(), 0xe9, total)), Some(len + 3));
        assert_eq!(at(libc::memrchr(start.cast(), 0xe9, len)), None);
        assert_eq!(in_string(libc::strchr(start, -23)), Some(len));
        assert_eq!(in_string(libc::strchr(start, 0)), Some(total));
        assert_eq!(in_string(libc::strchr(start, b'd'.into())), None);
        assert_eq!(in_string(libc::strchrnul(start, b'd'.into())), Some(total));
        assert_eq!(in_string(libc::strrchr(start, b'b'.into())), Some(len + 4));
        assert_eq!(libc::strcspn(start, c"cb".as_ptr()), len + 1);
        assert_eq!(libc::strspn(start.add(len), c"b\xe9".as_ptr()), 2);
        assert_eq!(in_string(libc::strpbrk(start, c"d".as_ptr())), None);
        assert_eq!(in_string(libc::strstr(start, c"c\xe9".as_ptr())), Some(len + 2));
        assert_eq!(in_string(libc::strstr(start, c"".as_ptr())), Some(0));
        assert_eq!(
            at(libc::memmem(start.cast(), total + 1, c"c".as_ptr().cast(), 2)),
            Some(len + 5)
        );
        assert_eq!(at(libc::memmem(start.cast(), total, c"c".as_ptr().cast(), 2)), None);
    }
}

/// Checks the comparisons of two texts that differ only after `len` copies of `filler`.
fn check_comparisons(len: usize, filler: u8) {
    let texts = [b"A\xe9\0", b"ab\0"].map(|end| black_box([&vec![filler; len][..], end].concat()));
    let [a, b] = texts.each_ref().map(|text| text.as_ptr().cast::<c_char>());
    let mut copy = vec![1u8; len + 6];
    // SAFETY: the texts end with a zero, no length exceeds them, and the copy has room.
    unsafe {
        assert_eq!(libc::strcmp(a, b), -32);
        assert_eq!(compare(b.cast(), a.cast(), len + 2), if len < 30 { 1 } else { 32 });
        assert_eq!([len, len + 1].map(|most| libc::strncmp(a, b, most)), [0, -32]);
        assert_eq!(libc::strcasecmp(a, b), 0xe9 - 0x62);
        assert_eq!(libc::strncasecmp(a, b, len + 1), 0);
        let locale = libc::newlocale(libc::LC_ALL_MASK, c"C".as_ptr(), std::ptr::null_mut());
        assert_eq!(strcasecmp_l(b, a, locale), 0x62 - 0xe9);
        libc::strncpy(copy.as_mut_ptr().cast(), b, len + 4);
        assert_eq!(copy[len..], *b"ab\0\0\x01\x01");
        libc::strncat(copy.as_mut_ptr().cast(), c"cdef".as_ptr(), 3);
        assert_eq!(copy[len..], *b"abcde\0");
    }
}

//= failed "all agree" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn on_numbers_across_pages_and_parts() {
    for len in [0, 1, 238, 239, 240, 241, (1 << 18) - 3, 1 << 18] {
        check_searches(len, b'x');
        check_comparisons(len, b'x');
    }
    panic!("all agree");
}

//= failed "all agree" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn on_symbolic_bytes_across_parts(#[symx(range = b'x'..=b'z')] filler: u8) {
    for len in [1, 31, 32, 33, 100] {
        check_searches(len, filler);
        check_comparisons(len, filler);
    }
    panic!("all agree");
}

#[symbolic_test]
fn a_string_may_end_anywhere(bytes: [u8; 70]) {
    let text = [&bytes[..], &[0]].concat();
    // SAFETY: the text ends with a zero.
    let len = unsafe { libc::strlen(black_box(text.as_ptr()).cast()) };
    assert_eq!(Some(len), text.iter().position(|&byte| byte == 0));
}

//= failed "all agree" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn on_wide_characters() {
    let (a, b) = (black_box(vec![7, -5, 7, 0]), black_box(vec![7, 900, 0]));
    // SAFETY: both end with a zero.
    unsafe {
        assert_eq!(libc::wcslen(a.as_ptr()), 3);
        assert_eq!([wcscmp(a.as_ptr(), b.as_ptr()), wcscmp(b.as_ptr(), a.as_ptr())], [-1, 1]);
        assert_eq!([1, 2].map(|len| wmemcmp(b.as_ptr(), a.as_ptr(), len)), [0, 1]);
        assert_eq!(wcsrchr(a.as_ptr(), 7), &raw const a[2]);
    }
    panic!("all agree");
}

/// Makes random calls on three blocks, and digests all that they return and leave behind.
fn digest_of_random_calls(seed: u64) -> u64 {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut digest = 0u64;
    let mut note = |number: u64| digest = (digest ^ number).wrapping_mul(0x100_0000_01b3);
    // Within a page, across pages, moved by pages, and copied in parts.
    let size = |random: &mut fastrand::Rng| {
        random.usize(..16) + [1, 230, 70_000, 300_000][random.usize(..4)]
    };
    // SAFETY: each run lies within its block, whose bytes are all initialized.
    unsafe {
        let mut blocks = [(); 3].map(|()| size(&mut random)).map(|len| (libc::calloc(len, 1), len));
        for _ in 0..60 {
            let (index, byte) = (random.usize(..3), random.i32(0..3));
            let ((a, a_len), (b, b_len)) = (blocks[index], blocks[random.usize(..3)]);
            let shorter = a_len.min(b_len);
            let len = [shorter, random.usize(..=shorter), shorter.min(9)][random.usize(..3)];
            let to = a.byte_add(random.usize(..=a_len - len));
            let from = b.byte_add(random.usize(..=b_len - len));
            match random.u8(..5) {
                0 => _ = libc::memset(to, byte, len),
                1 => _ = libc::memmove(to, from, len),
                2 => note(compare(to, from, len) as u64),
                3 => note(libc::strnlen(to.cast(), len) as u64),
                _ => {
                    let len = size(&mut random);
                    let moved = libc::realloc(a, len);
                    libc::memset(moved.byte_add(a_len.min(len)), byte, len.saturating_sub(a_len));
                    blocks[index] = (moved, len);
                }
            }
            let (start, len) = blocks[index];
            for at in [0, len - 1, random.usize(..len), random.usize(..len)] {
                note(start.cast::<u8>().add(at).read().into());
            }
        }
        blocks.into_iter().for_each(|(start, _)| libc::free(start));
    }
    digest
}

// The input that the engine finds is its own digest. It fails natively only if glibc's is the same.
//= failed "all agree" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn on_random_sequences_of_calls(guess: u64) {
    assert!(guess != (0..4).map(digest_of_random_calls).fold(0, u64::wrapping_add), "all agree");
}

//= incomplete reason=unsupported "over itself"
#[symbolic_test]
fn a_string_is_not_shifted_in_place() {
    let mut text = *b"a string\0";
    let start = std::hint::black_box(text.as_mut_ptr().cast::<libc::c_char>());
    // SAFETY: both strings end within the array.
    unsafe { libc::strcpy(start, std::hint::black_box(start.add(1))) };
}

//= incomplete reason=unsupported "over itself" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn nor_appended_to_itself() {
    let mut text = *b"ab\0\0\0\0\0\0";
    let start = black_box(text.as_mut_ptr().cast::<c_char>());
    // SAFETY: the array has room for both.
    unsafe { libc::strncat(start, black_box(start), black_box(3)) };
}

//= incomplete reason=unsupported "over itself" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn nor_is_a_wide_one_shifted() {
    unsafe extern "C" {
        fn wcscpy(to: *mut i32, from: *const i32) -> *mut i32;
    }
    let mut text = [1, 2, 3, 0];
    let start = black_box(text.as_mut_ptr());
    // SAFETY: both strings end within the array.
    unsafe { wcscpy(start, black_box(start.add(1))) };
}
