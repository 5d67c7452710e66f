use super::{Finding, Fuzzer};
use crate::image::Entry;
use crate::native::End;
use crate::native::testing::{bytes, capture, int};
use crate::outcome::{Draw, FailureKind, Tape};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// The first finding other than an interesting input.
fn fuzz(entry: Entry, seed: Option<Tape>) -> Finding {
    let runner = capture(entry);
    let mut fuzzer = Fuzzer::start(&runner, 1).unwrap();
    seed.iter().for_each(|seed| fuzzer.add_seed(seed));
    // The clock only keeps a dead fuzzer from hanging the suite.
    let given_up = Instant::now() + Duration::from_secs(120);
    while fuzzer.runs() < 5_000_000 && Instant::now() < given_up {
        let mut findings = fuzzer.poll().into_iter();
        if let Some(finding) = findings.find(|it| !matches!(it, Finding::Interesting(..))) {
            if let Finding::Failing(tape, _) = &finding {
                assert!(matches!(runner.run(tape, false).end, End::Failed { .. }));
            }
            return finding;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    panic!("nothing was found in {} runs", fuzzer.runs());
}

#[test]
fn coverage_and_constants_lead_through_nested_checks() {
    #[inline(never)]
    fn parse(text: &[u8]) {
        let Some(rest) = text.strip_prefix(black_box("key=".as_bytes())) else { return };
        let at = |index: usize| black_box(rest.get(index).copied().unwrap_or(0));
        assert!(!(at(0) == b'[' && at(1) == b'#' && at(2) == b'Q' && at(3) == b']'));
    }
    extern "C-unwind" fn test() {
        let (magic, text) = (int(32), bytes(12, true));
        if black_box(magic) == 0x1bad_b002 {
            parse(&text);
        }
    }
    let Finding::Failing(tape, _) = fuzz(test, None) else { panic!("no failure") };
    assert!(matches!(&tape[1], Draw::Bytes(text) if text.starts_with(b"key=[#Q]")));
}

#[test]
fn rejected_inputs_do_not_stop_it_and_crashes_are_found() {
    extern "C-unwind" fn test() {
        let (a, b) = (int(64), int(64));
        symx_runtime::hooks::assume((a > 1 << 40).into());
        if a.wrapping_add(1) == b {
            std::process::abort();
        }
    }
    assert!(matches!(fuzz(test, None), Finding::Failing(_, FailureKind::Abort)));
}

#[test]
fn state_left_by_earlier_runs_is_no_failure() {
    extern "C-unwind" fn test() {
        static RAN: AtomicBool = AtomicBool::new(false);
        assert!(!RAN.swap(true, Ordering::Relaxed));
        assert!(int(16) != 0xffff);
    }
    assert_eq!(fuzz(test, None), Finding::Failing(vec![Draw::Int(0xffff)], FailureKind::Panic));
}

#[test]
fn seeds_are_run_and_effects_are_handed_back() {
    extern "C-unwind" fn test() {
        if black_box(int(64).wrapping_mul(0x9e37_79b9_7f4a_7c15)) >> 8 == 0x00f5_1bb2_8bd6_1d3d {
            drop(std::os::unix::net::UnixDatagram::unbound());
        }
    }
    let inverse = 0xf1de_83e1_9937_733d_u64;
    let seed = vec![Draw::Int(0xf51b_b28b_d61d_3d00_u64.wrapping_mul(inverse))];
    assert_eq!(fuzz(test, Some(seed.clone())), Finding::Effect(seed));
}
