//! Runs the formatters that are skipped, to see that they fail only where the model lets them run.

use super::print::Nowhere;
use std::fmt::Write;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::panic::catch_unwind;
use std::time::Duration;

/// Around the limits of 8, 15 and 16 bits, and of std's buffer for digits.
const COUNTS: [usize; 10] = [0, 1, 10, 256, 1024, 1025, 32767, 32768, 65534, 65535];

macro_rules! check {
    ($may_panic:expr, $styles:tt for $($value:expr),+) => { $(check!(@each $may_panic, $value, $styles);)+ };
    (@each $may_panic:expr, $value:expr, [$($style:literal),+]) => {$(
        for (width, precision) in COUNTS.into_iter().flat_map(|it| [(0, it), (65535, it), (it, 3)]) {
            let ended = catch_unwind(|| {
                write!(Nowhere(0), concat!("{0:+#01$.2$", $style, "}{0:^1$", $style, "}"), $value, width, precision)
            });
            let is_run = $may_panic && precision == usize::from(u16::MAX);
            assert!(is_run || matches!(ended, Ok(Ok(()))), "{:?} {width} {precision}", $value);
        }
    )+};
}

#[test]
fn skipped_formatters_succeed() {
    check!(false, ["", "x", "X", "o", "b", "e", "E"] for 0u8, i64::MIN, u128::MAX);
    check!(false, ["", "?"] for 0f32, f64::MAX, 5e-324, f64::NAN, f32::NEG_INFINITY);
    check!(true, ["e", "E"] for 0f32, f64::MAX, 5e-324, f64::NAN, f32::NEG_INFINITY);
    check!(false, ["", "?"] for char::MAX, "", "é\n", true, Ipv4Addr::BROADCAST, Ipv6Addr::from(u128::MAX));
    check!(false, ["?"] for Duration::ZERO, Duration::MAX, Duration::from_nanos(999_999));
}
