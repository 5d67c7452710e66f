//! Bounds: what they let through, what they leave out, and how they are stated.

use crate::random::{accepted, note};
use crate::test_named;
use std::collections::BTreeSet;
use std::num::{NonZeroI8, NonZeroU16};
use std::time::Duration;
use symx::symbolic_test;

const HUGE: u128 = 1 << 100;

#[symbolic_test]
fn integer_ranges(
    #[symx(range = -3..2)] signed: i8,
    #[symx(range = 4..)] open: Option<Box<usize>>,
    #[symx(range = -5..=5)] narrow: i128,
    #[symx(range = HUGE..HUGE + 9)] offset: u128,
    #[symx(range = -(1 << 70)..=1 << 90)] wide: i128,
    #[symx(range = -1..=1)] sign: NonZeroI8,
    #[symx(range = ..3)] small: NonZeroU16,
) {
    assert!((-3..2).contains(&signed) && open.as_deref().is_none_or(|open| *open >= 4));
    assert!(narrow.abs() <= 5 && offset - HUGE < 9 && (-(1 << 70)..=1 << 90).contains(&wide));
    assert!(sign.get().abs() == 1 && matches!(small.get(), 1 | 2));
    note(&(signed, narrow, offset, wide, sign, small));
}

#[symbolic_test]
fn other_ranges(
    #[symx(range = 'a'..'\u{e000}')] letter: char,
    #[symx(range = 0.5..2.0)] positive: f32,
    #[symx(range = ..-1.0)] negative: f64,
    #[symx(range = -1.0..=1e9)] mixed: f64,
    #[symx(range = Duration::from_millis(1500)..Duration::from_millis(3200))] time: Duration,
) {
    assert!(('a'..='\u{d7ff}').contains(&letter) && (1500..3200).contains(&time.as_millis()));
    assert!((0.5..2.0).contains(&positive) && negative < -1.0 && (-1.0..=1e9).contains(&mixed));
    note(&(letter, positive, negative, mixed, time));
}

#[symbolic_test]
fn lengths(
    #[symx(len = 2)] exact: &[u8],
    #[symx(len = 10..)] long: Option<String>,
    #[symx(len = 1.., max_len = 2, each(max_len = 5, each(range = 'a'..='é')))] words: Vec<String>,
    #[symx(max_len = 1)] pair: (Vec<Vec<u8>>, [String; 2]),
    #[symx(each(range = 1..=6, filter = |n| n % 2 == 0))] dice: [u8; 2],
) {
    assert!(exact.len() == 2 && long.as_ref().is_none_or(|long| long.len() == 10));
    assert!((1..=2).contains(&words.len()) && pair.0.len() <= 1 && pair.1[1].len() <= 1);
    assert!(words.iter().all(|word| word.len() <= 5 && word.chars().all(|c| c >= 'a')));
    assert!(dice.iter().all(|n| matches!(n, 2 | 4 | 6)));
    note(&(exact, long, words, pair, dice));
}

#[symbolic_test]
fn zeros(#[symx(range = 0.0..=f32::from_bits(1))] tiny: f32, #[symx(range = -1..1)] n: i16) {
    note(&(tiny, n));
}

#[test]
fn a_range_covers_all_of_its_values() {
    let runs = accepted(test_named("zeros"), 2000);
    let seen: BTreeSet<_> = runs.map(|(_, mut run)| run.trace.pop().unwrap()).collect();
    let expected =
        ["(-0.0, -1)", "(-0.0, 0)", "(0.0, -1)", "(0.0, 0)", "(1e-45, -1)", "(1e-45, 0)"];
    assert_eq!(Vec::from_iter(seen), expected);
}

#[test]
fn bounds_are_stated() {
    let expected = [
        "exact: exactly 2 items",
        "long: exactly 10 bytes",
        "words: 1 to 2 items",
        "words[_]: at most 5 bytes",
        "words[_][_]: in 'a'..='é'",
        "pair.0: at most 1 item",
        "pair.0[_]: at most 3 items",
        "pair.1[_]: at most 1 byte",
        "dice[_]: in 1..=6",
        "dice[_]: satisfies `|n| n % 2 == 0`",
        "references are unshared and aligned",
        "no spare capacity",
    ];
    assert_eq!(test_named("lengths").bounds(8), expected);
    let expected = [
        "Tree: recursion at most 2 deep",
        "Block: recursion at most 3 deep",
        "tree.Block.rest: at most 1 item",
    ];
    assert_eq!(test_named("recursive").bounds(8)[..3], expected);
    assert_eq!(test_named("nonzero").bounds(8), [""; 0]);
}

const NONE: u8 = 0;

#[symbolic_test]
#[ignore = "its bounds are wrong"]
fn misbounded(
    #[symx(range = ..NONE)] _a: u8,
    #[symx(max_len = usize::MAX)] _b: Vec<u8>,
    #[symx(len = 3, max_len = 2)] _c: String,
    #[symx(max_len = 2)] _d: Option<u8>,
    #[symx(range = 1.0..1.0)] _e: f32,
) {
}

#[test]
fn wrong_bounds_are_refused() {
    let expected = format!(
        "`_a`: its range is empty\n\
         `_b`: a length of {} is over the limit of 1048576\n\
         `_c`: no length is within its bounds\n\
         `_d`: it has a length bound, but holds no collection or string\n\
         `_e`: its range is empty",
        usize::MAX
    );
    assert_eq!(test_named("misbounded").check(8), Err(expected));
    assert_eq!(test_named("misbounded").ignore, Some("its bounds are wrong"));
}
