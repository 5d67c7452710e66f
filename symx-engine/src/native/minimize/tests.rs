use super::shrink::{Input, shrink};
use crate::image::Entry;
use crate::native::End;
use crate::native::tape::{IntShape, Layout, Shape};
use crate::native::testing::{bytes, capture, int};
use crate::outcome::{Draw, Tape};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use symx_runtime::hooks::{self, Flavor};

fn far() -> Instant {
    Instant::now() + Duration::from_secs(600)
}

fn minimized(entry: Entry, tape: Tape) -> Tape {
    let runner = capture(entry);
    let run = runner.run(&tape, false);
    assert!(matches!(run.end, End::Failed { .. }), "{run:?}");
    runner.minimize(&run, far() - Instant::now()).tape
}

fn list() -> Vec<u64> {
    let item = |_| {
        hooks::item(1);
        let value = int(32);
        hooks::item(0);
        value
    };
    (0..hooks::len(0, 8)).map(item).collect()
}

#[test]
fn collections_shorten_and_numbers_shrink() {
    extern "C-unwind" fn test() {
        let (items, signed) = (list(), hooks::int(16, 0x8000, 0x7fff, Flavor::Signed) as i16);
        assert!(items.iter().all(|&item| item < 1000) || signed > -70);
    }
    let tape =
        vec![Draw::Len(3), Draw::Int(5), Draw::Int(987_654), Draw::Int(9), Draw::Int(0x9000)];
    assert_eq!(minimized(test, tape), [Draw::Len(1), Draw::Int(1000), Draw::Int(0x1_0000 - 70)]);
}

#[test]
fn text_becomes_short_and_printable() {
    extern "C-unwind" fn test() {
        let text = String::from_utf8(bytes(16, true)).unwrap();
        assert!(text.chars().count() < 3 || text.is_char_boundary(2));
    }
    let tape = vec![Draw::Bytes("\x01\u{7ff}\u{10fff}\x7f\0".into())];
    assert_eq!(minimized(test, tape), [Draw::Bytes("aéa".into())]);
}

#[test]
fn an_offset_moves_with_what_is_removed_before_it() {
    extern "C-unwind" fn text() {
        let (text, offset) = (String::from_utf8(bytes(16, true)).unwrap(), int(64) as usize);
        assert!(offset > text.len() || text.is_char_boundary(offset));
    }
    let tape = vec![Draw::Bytes("abé".into()), Draw::Int(3)];
    assert_eq!(minimized(text, tape), [Draw::Bytes("é".into()), Draw::Int(1)]);

    extern "C-unwind" fn items() {
        assert_ne!(list().get(int(64) as usize), Some(&77));
    }
    let tape = [vec![Draw::Len(3)], [0, 0, 77, 2].map(Draw::Int).into()].concat();
    assert_eq!(minimized(items, tape), [Draw::Len(1), Draw::Int(77), Draw::Int(0)]);
}

#[test]
fn the_failure_stays_the_same_one() {
    extern "C-unwind" fn test() {
        let (a, b) = (int(32), int(32));
        assert!(a > 100);
        assert!(a + 1 != b);
    }
    let tape = vec![Draw::Int(77_777), Draw::Int(77_778)];
    assert_eq!(minimized(test, tape), [Draw::Int(101), Draw::Int(102)]);
}

#[test]
fn crashes_and_tests_with_state_shrink_too() {
    extern "C-unwind" fn crashes() {
        if int(16) >= 300 {
            std::process::abort();
        }
    }
    extern "C-unwind" fn remembers() {
        static RAN: AtomicBool = AtomicBool::new(false);
        assert!(int(16) < 300 && !RAN.swap(true, Ordering::Relaxed));
    }
    assert_eq!(minimized(crashes, vec![Draw::Int(9999)]), [Draw::Int(300)]);
    assert_eq!(minimized(remembers, vec![Draw::Int(9999)]), [Draw::Int(300)]);
}

#[test]
fn the_caller_can_decide_what_fails() {
    extern "C-unwind" fn test() {
        bytes(8, false);
    }
    let mut fails = |tape: &Tape| matches!(&tape[0], Draw::Bytes(b) if b.iter().any(|&x| x > 40));
    let tape = capture(test).minimize_with(
        &vec![Draw::Bytes(vec![1, 200, 3])],
        (far(), crate::tuning::native::DRAWING_PATIENCE),
        &mut fails,
    );
    assert_eq!(tape, [Draw::Bytes(vec![41])]);
}

/// The attempts that shrinking takes, and its result, where a tape is drawn just as it is given.
fn shrunk(tape: Tape, shapes: &[Shape], fails: impl Fn(&Tape) -> bool) -> (usize, Tape) {
    let input = |tape| Input { tape, layout: Layout { shapes: shapes.into(), items: Vec::new() } };
    let mut attempts = 0;
    let tape = shrink(input(tape), usize::MAX, far(), &mut |tape| {
        attempts += 1;
        fails(tape).then(|| input(tape.clone()))
    });
    (attempts, tape)
}

#[test]
fn long_inputs_take_few_attempts() {
    const LEN: usize = 20_000;
    let needle = |at| if at == 12_345 { 200 } else { 0 };
    let shape = Shape::Int(IntShape { bits: 8, low: 0, high: 255, flavor: Flavor::Unsigned });
    let fails = |tape: &Tape| matches!(tape[12_345], Draw::Int(200..));
    let (attempts, tape) = shrunk(vec![Draw::Int(222); LEN], &vec![shape; LEN], fails);
    assert!(attempts < 100 && tape.into_iter().eq((0..LEN).map(needle).map(Draw::Int)));

    let shape = Shape::Bytes { min: LEN, max: LEN, text: false };
    let fails = |tape: &Tape| matches!(&tape[0], Draw::Bytes(bytes) if bytes[12_345] >= 200);
    let (attempts, tape) = shrunk(vec![Draw::Bytes(vec![222; LEN])], &[shape], fails);
    assert!(attempts < 100 && tape == [Draw::Bytes((0..LEN).map(|at| needle(at) as u8).collect())]);
}
