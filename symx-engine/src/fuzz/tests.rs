use super::{Finding, Fuzzer, Start};
use crate::image::Entry;
use crate::native::End;
use crate::native::testing::{bytes, capture, int};
use crate::outcome::{Draw, FailureKind, Tape};
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// The first failure or effect.
fn fuzz(entry: Entry, seed: Option<Tape>) -> Finding {
    fuzz_until(entry, seed, |it| matches!(it, Finding::Failing(..) | Finding::Effect(_)))
}

fn fuzz_until(
    entry: Entry,
    seed: Option<Tape>,
    mut is_wanted: impl FnMut(&Finding) -> bool,
) -> Finding {
    let runner = capture(entry);
    let mut fuzzer = Fuzzer::start(&runner, Start { seed: 1, ..Start::default() }).unwrap();
    seed.iter().for_each(|seed| fuzzer.add_seed(seed, false));
    // The clock only keeps a dead fuzzer from hanging the suite.
    let given_up = Instant::now() + Duration::from_secs(120);
    while fuzzer.runs() < 5_000_000 && Instant::now() < given_up {
        let mut findings = fuzzer.poll().into_iter();
        if let Some(finding) = findings.find(&mut is_wanted) {
            if let Finding::Failing(tape, _) = &finding {
                assert!(matches!(runner.run(tape, false).end, End::Failed { .. }));
            }
            return finding;
        }
        fuzzer.hold(false);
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

#[test]
fn fields_are_solved_through_offsets_and_in_any_encoding() {
    extern "C-unwind" fn test() {
        let data = bytes(64, false);
        let Some(&[a, b, c, d, x, y, z]) = data.get(20..).and_then(|rest| rest.first_chunk())
        else {
            return;
        };
        if black_box(u64::from(u32::from_be_bytes([a, b, c, d])) * 3 + 1001)
            == 0x9abc_def1 * 3 + 1001
        {
            assert!(black_box(u32::from_le_bytes([x, y, z, 0]).wrapping_sub(77)) != 0x00ab_cdef);
        }
    }
    assert!(matches!(fuzz(test, None), Finding::Failing(_, FailureKind::Panic)));
}

/// Only a repair can get to the failure, as it takes a body that no new edge leads to.
#[test]
fn checksums_are_repaired() {
    fn digest(bytes: &[u8]) -> u32 {
        bytes.iter().fold(7_u32, |sum, &byte| {
            (sum ^ u32::from(byte)).wrapping_mul(0x9e37_79b1).rotate_left(13)
        })
    }
    extern "C-unwind" fn test() {
        let data = bytes(24, false);
        let Some((body, &stored)) = data.split_last_chunk().filter(|it| it.0.len() >= 4) else {
            return;
        };
        if u32::from_be_bytes(stored) == digest(body) {
            assert!(digest(&body[1..]) >> 22 != 0x155);
        }
    }
    assert!(matches!(fuzz(test, None), Finding::Failing(_, FailureKind::Panic)));
}

#[test]
fn records_that_were_found_apart_are_joined() {
    extern "C-unwind" fn test() {
        let (data, mut is_declared) = (bytes(40, false), false);
        let Some(records) = data.strip_prefix(black_box(b"HEAD")) else { return };
        for record in records.as_chunks::<9>().0 {
            let key = u64::from_le_bytes(*record.last_chunk().unwrap());
            match record[0] {
                1 if black_box(key) == 0x1122_3344_5566_7788 => is_declared = true,
                2 if black_box(key) == 0x99aa_bbcc_ddee_ff00 && black_box(is_declared) => {
                    std::panic::panic_any(black_box(0));
                }
                _ => return,
            }
        }
    }
    assert!(matches!(fuzz(test, None), Finding::Failing(_, FailureKind::Panic)));
}

#[test]
fn a_run_that_never_ends_is_reported_and_fuzzing_goes_on() {
    extern "C-unwind" fn test() {
        let (kind, key) = (int(8), int(64));
        while black_box(kind) == 0 {}
        assert!(black_box(key) != 0x1122_3344_5566_7788);
    }
    let mut slow = Vec::new();
    fuzz_until(test, None, |finding| {
        slow.extend(if let Finding::Slow(tape) = finding { Some(tape[0].clone()) } else { None });
        matches!(finding, Finding::Failing(..))
    });
    assert!(slow.contains(&Draw::Int(0)));
}
