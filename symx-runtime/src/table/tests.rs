//! Runs the formatters and writers that are skipped, to see that they do what their models say.

use super::print::Nowhere;
use std::fmt::Write;
use std::io::Write as _;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::panic::catch_unwind;
use std::time::Duration;
use symx_abi::LINE_BUFFER;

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

/// It runs again in a process whose standard output is not the terminal.
#[test]
fn standard_output_takes_all_of_a_write_below_its_capacity() {
    const IS_QUIET: &str = "SYMX_TEST_IS_QUIET";
    if std::env::var_os(IS_QUIET).is_none() {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        again.args(["--exact", std::thread::current().name().unwrap()]).env(IS_QUIET, "1");
        let output = again.output().unwrap();
        assert!(output.status.success() && output.stdout.len() > LINE_BUFFER * LINE_BUFFER);
        return;
    }
    let takes_all = |kept: usize, len: usize, end_of_line: usize| {
        let bytes = Vec::from_iter((0..len).map(|at| if at == end_of_line { b'\n' } else { b'.' }));
        let mut stream = std::io::stdout().lock();
        stream.flush().and_then(|()| stream.write_all(&vec![b'.'; kept])).unwrap();
        stream.write(&bytes).unwrap() == len
    };
    for (kept, len) in
        [0, 1, 700, 1023].into_iter().flat_map(|it| std::iter::repeat(it).zip(0..LINE_BUFFER))
    {
        assert!(
            [0, len / 2, len.saturating_sub(1), len].iter().all(|&at| takes_all(kept, len, at))
        );
    }
    assert!(!takes_all(0, LINE_BUFFER + 1, 0));
}
