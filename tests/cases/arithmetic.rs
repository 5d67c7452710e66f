//! Queries on which bit-blasting does badly. Near misses beside the proofs must be found.

use std::hint::black_box;
use symx::{assume, symbolic_test};

//= proved z3_queries<=0 SYMX_MERGE=off
#[symbolic_test]
fn quotient_and_remainder_rebuild_the_dividend(a: u64, #[symx(range = 1..)] b: u64) {
    assert_eq!(a / b * b + a % b, a);
}

//= proved z3_queries<=0 SYMX_MERGE=off
#[symbolic_test]
fn clock_fields_add_up(seconds: u32) {
    assert_eq!(seconds / 3600 * 3600 + seconds / 60 % 60 * 60 + seconds % 60, seconds);
}

//= failed "lost an hour"
#[symbolic_test]
fn clock_fields_with_a_wrong_modulus(seconds: u32) {
    assume(seconds < 86_400);
    let total = seconds / 3600 % 23 * 3600 + seconds / 60 % 60 * 60 + seconds % 60;
    assert!(total == seconds, "lost an hour");
}

//= proved z3_queries<=0 SYMX_MERGE=off
#[symbolic_test]
fn a_transfer_keeps_the_total(from: u64, to: u64, amount: u64) {
    let Some(total) = from.checked_add(to) else { return };
    assume(amount <= from);
    assert_eq!((from - amount) + (to + amount), total);
}

//= failed "attempt to add with overflow"
#[symbolic_test]
fn a_transfer_of_one_too_many(from: u64, to: u64, amount: u64) {
    assume(from.checked_add(to).is_some() && amount <= from.saturating_add(1));
    black_box(to + amount);
}

//= proved z3_queries<=0 SYMX_MERGE=off
#[symbolic_test]
fn a_printed_number_parses_back(x: u32) {
    assert_eq!(x.to_string().parse(), Ok(x));
}

fn year_of_era(day: u32) -> u32 {
    (day - day / 1460 + day / 36_524 - day / 146_096) / 365
}

//= proved z3_queries<=0 SYMX_MERGE=off
#[symbolic_test]
fn an_era_has_400_years(days: u64) {
    assert!(year_of_era((days % 146_097) as u32) < 400);
}

//= failed "one day too many"
#[symbolic_test]
fn an_era_that_is_a_day_too_long(days: u64) {
    assert!(year_of_era((days % 146_098) as u32) < 400, "one day too many");
}

fn crc32(bytes: &[u8]) -> u32 {
    let shift = |crc: u32, _| crc >> 1 ^ 0xedb8_8320 & (crc & 1).wrapping_neg();
    !bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), shift))
}

//= proved
#[symbolic_test]
fn a_crc_notices_a_changed_byte(mut message: [u8; 6], #[symx(range = 1..)] noise: u8) {
    let before = crc32(&message);
    message[2] ^= noise;
    assert_ne!(crc32(&message), before);
}

//= failed "forged"
#[symbolic_test]
fn a_crc_can_be_forged(message: [u8; 8]) {
    assert!(crc32(&message) != 0x1234_5678, "forged");
}

//= proved z3_queries<=0 SYMX_MERGE=off
#[symbolic_test]
fn bits_counted_one_by_one(x: u32) {
    assert_eq!((0..32).map(|at| x >> at & 1).sum::<u32>(), x.count_ones());
}

//= proved
#[symbolic_test]
fn a_double_holds_every_i32(x: i32) {
    assert_eq!(f64::from(x) as i32, x);
}

//= failed "rounded"
#[symbolic_test]
fn a_float_does_not(#[symx(range = 0..=16_777_217)] x: i32) {
    assert!(x as f32 as i32 == x, "rounded");
}

//= proved
#[symbolic_test]
fn a_scaled_fraction_stays_in_range(x: f32) {
    assume((0.0..=1.0).contains(&x));
    assert!((0.0..256.0).contains(&(x * 255.0 + 0.5)));
}

//= failed "rounded up" SYMX_DISABLE=fuzzing at (0x6d5a_1c3b ^ 0x3fc0_0007,)
#[symbolic_test]
fn fma_behind_a_mask(key: u32) {
    let bits = key ^ 0x6d5a_1c3b;
    let sum = f32::from_bits(bits).mul_add(1.875, f32::from_bits(0x3fc0_0005));
    assert!(sum.to_bits().wrapping_mul(3) != 0x408a_0005 * 3 || bits % 8 != 7, "rounded up");
}

fn stir(word: u64) -> u64 {
    (0..8).fold(word, |word, _| (word ^ word >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

//= proved SYMX_MERGE=off
#[symbolic_test]
fn a_variable_with_one_value_left_is_that_number(word: u64, salt: u64) {
    if salt == 7 {
        assert_eq!(stir(word ^ salt), stir(word ^ 7));
    }
}
