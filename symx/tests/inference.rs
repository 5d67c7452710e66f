//! Naming symx changes no type inference, and causes no warning.
//!
//! When a type has just one impl of a generic trait, rustc infers the trait's parameter from it. It
//! counts the impls of every crate that is linked, however indirectly. So a dependency that adds a
//! second impl for a type of std breaks code that never mentions symx. Each expression here rests on
//! such a single impl, and this file must not name any crate but symx.

#![deny(warnings)]
#![forbid(unsafe_code)]
#![allow(clippy::useless_asref, clippy::useless_conversion, reason = "they are what is tested")]

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::time::{Duration, SystemTime};

/// A value whose type only its use can tell.
fn unknown<T: Default>() -> T {
    T::default()
}

/// winnow and bstr add `AsRef` impls.
#[test]
fn views_are_inferred() {
    let packet: &[u8] = &[1, 2];
    let view = packet.as_ref();
    assert_eq!(view.len(), 2);
    let buffer: &mut [u8] = &mut [1, 2];
    let view = buffer.as_mut();
    assert_eq!(view.len(), 2);
    let number = 7u32;
    let borrowed = Borrow::borrow(&number);
    assert_eq!(std::mem::size_of_val(borrowed), 4);
}

/// serde_json lets each of these be compared with its `Value`.
#[test]
fn comparisons_are_inferred() {
    macro_rules! compare {
        ($($type:ty),*) => {$(
            assert!(<$type>::default() == unknown());
            assert_eq!(<$type>::default().partial_cmp(&unknown()), Some(Ordering::Equal));
            assert_eq!(Vec::<$type>::new(), []);
        )*};
    }
    compare!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64);
    compare!(bool, char, (), Duration, Option<u8>, (u8, u8));
    assert_eq!(3u32, [1u32, 2].iter().sum());
    let bytes: &[u8] = &[1];
    assert_eq!(bytes.partial_cmp(unknown::<&_>()), Some(Ordering::Greater));
}

/// humantime and parse-size convert their own types to these.
#[test]
fn conversions_are_inferred() {
    assert_eq!(Duration::from(unknown()), Duration::ZERO);
    assert!(!bool::from(unknown()));
    assert_eq!(None.map(SystemTime::from), None);
    assert_eq!(None.map(std::num::IntErrorKind::from), None);
}

/// time and chrono add their durations to these, and deranged its integers.
#[test]
fn operands_are_inferred() {
    assert_eq!(Duration::from_secs(1) + unknown(), Duration::from_secs(1));
    assert_eq!(SystemTime::UNIX_EPOCH + unknown(), SystemTime::UNIX_EPOCH);
    assert_eq!(String::from("a") + unknown(), "a");
}

#[test]
fn items_are_inferred() {
    assert_eq!([unknown()].into_iter().collect::<Vec<u8>>(), [0]);
    assert_eq!([unknown()].into_iter().collect::<Box<[u8]>>().len(), 1);
}

/// Links symx, and uses each macro that registers something.
#[symx::symbolic_test]
fn halving_makes_no_number_larger(number: u8) {
    let divisor = symx::setup!(u8 = 2);
    symx::cover!(number > 0);
    assert!(number / divisor <= number);
}
