use super::testing::{bytes, capture, int};
use super::{End, run};
use crate::image::{Landing, Object};
use crate::ir::Addr;
use crate::outcome::{Draw, FailureKind, Tape};
use std::hint::black_box;
use std::io::Write;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use symx_runtime::hooks::{self, Fault, Flavor};

fn print(text: &str) {
    // SAFETY: the text has that length. Another test may have held std's lock during the fork.
    unsafe { libc::write(1, text.as_ptr().cast(), text.len()) };
}

fn descend(depth: u64) -> u64 {
    if black_box(true) { black_box(descend(depth + 1)) + 1 } else { depth }
}

extern "C" fn cannot_unwind() {
    assert!(black_box(false), "first");
}

extern "C-unwind" fn endings() {
    let case = int(8);
    hooks::driver().input(Some("case"), &case.to_string());
    print("before\n");
    match case {
        1 => panic!("case {case}"),
        2 => drop(std::panic::catch_unwind(|| panic!("caught"))),
        3 => hooks::assume(0),
        4 => hooks::fail(Fault::ErrorReturned, &(&(|| "Err(4)".to_string()) as _)),
        5 => std::process::abort(),
        6 => std::process::exit(0),
        // SAFETY: it is meant to end the run.
        7 => unsafe { libc::_exit(3) },
        // SAFETY: it is meant to end the run.
        8 => unsafe { black_box(8 as *mut u8).write_volatile(1) },
        9 => _ = black_box(descend(0)),
        10 => cannot_unwind(),
        11 => std::thread::sleep(Duration::MAX),
        12 => (0..100_000).for_each(|line| print(&format!("line {line}\n"))),
        _ => {}
    }
}

#[test]
fn every_ending_is_reported_with_its_literals_and_output() {
    let runner = capture(endings);
    let failures = [
        (1, FailureKind::Panic, "case 1"),
        (4, FailureKind::ErrorReturned, "Err(4)"),
        (5, FailureKind::Abort, "the process aborted"),
        (6, FailureKind::Exit, "the process exited with status 0"),
        (7, FailureKind::Exit, "the process exited with status 3"),
        (8, FailureKind::Signal, "SIGSEGV: invalid memory access at 0x8"),
        (9, FailureKind::StackOverflow, "the stack overflowed"),
        (10, FailureKind::Abort, "the process aborted while panicking: first"),
    ];
    for (case, expected_kind, expected_message) in failures {
        let run = runner.run(&vec![Draw::Int(case)], false);
        let End::Failed { kind, message, location } = run.end else { panic!("{run:?}") };
        assert_eq!((kind, &*message), (expected_kind, expected_message));
        assert!(case != 1 || location.unwrap().contains("native/tests.rs:"));
        assert_eq!(run.case.inputs[0].value, case.to_string());
        assert_eq!(run.output.lines().next(), Some("before"));
    }
    assert_eq!(runner.run(&vec![], false).end, End::Passed);
    assert_eq!(runner.run(&vec![Draw::Int(2)], false).end, End::Passed);
    assert_eq!(runner.run(&vec![Draw::Int(3)], false).end, End::Rejected);
    let hung = runner.run_within(&vec![Draw::Int(11)], false, Duration::from_millis(30));
    assert_eq!(hung.end, End::Hung);
    let output = runner.run(&vec![Draw::Int(12)], false).output;
    assert!(output.len() < 128 << 10 && output.ends_with("line 99999\n"));
}

fn scratch_file() -> std::path::PathBuf {
    std::env::current_exe().unwrap().with_extension("sandbox-probe")
}

extern "C-unwind" fn effects() {
    match int(8) {
        0 => assert!(!std::fs::read("/proc/self/status").unwrap().is_empty()),
        1 => {
            let (_reader, mut writer) = std::io::pipe().unwrap();
            writer.write_all(b"inside").unwrap();
        }
        // SAFETY: no signal is sent.
        2 => assert_eq!(unsafe { libc::kill(0, 0) }, 0),
        3 => std::fs::write(scratch_file(), "outside").unwrap(),
        4 => drop(std::fs::remove_file(scratch_file())),
        5 => drop(std::os::unix::net::UnixDatagram::unbound()),
        // SAFETY: the sandbox stops it, and processes ignore this signal.
        6 => _ = unsafe { libc::kill(0, libc::SIGURG) },
        // SAFETY: the sandbox stops it.
        _ => _ = unsafe { libc::fork() },
    }
}

#[test]
fn effects_outside_stop_a_run() {
    let runner = capture(effects);
    for case in 0..8 {
        let expected = if case < 3 { End::Passed } else { End::Effect };
        assert_eq!(runner.run(&vec![Draw::Int(case)], false).end, expected, "case {case}");
    }
    assert!(!scratch_file().exists());
}

static COUNTER: AtomicU64 = AtomicU64::new(7);

extern "C-unwind" fn counts() {
    assert_eq!(COUNTER.fetch_add(1, Ordering::Relaxed), 7);
}

#[test]
fn the_snapshot_stays_frozen_for_the_engine_and_its_workers() {
    let runner = capture(counts);
    let image = runner.image();
    COUNTER.store(100, Ordering::Relaxed);
    let addr = Addr(COUNTER.as_ptr() as u64);
    let pristine = || {
        let (mut direct, mut asked) = ([0; 8], [0; 8]);
        image.read(addr, &mut direct)
            && runner.snapshot.read_by_asking(addr, &mut asked).is_ok()
            && [direct, asked] == [7u64.to_le_bytes(); 2]
            && (0..20).all(|_| runner.run(&vec![], false).end == End::Passed)
    };
    assert!(pristine());
    // SAFETY: the child only checks and exits.
    unsafe {
        let worker = libc::fork();
        if worker == 0 {
            libc::_exit((!pristine()).into());
        }
        assert!(pristine());
        let mut status = -1;
        libc::waitpid(worker, &mut status, 0);
        assert_eq!(status, 0);
    }
    assert!(!image.read(Addr(8), &mut [0]));
    assert!(image.read(image.stack().limit, &mut [0; 4096]));
}

extern "C-unwind" fn draws() {
    hooks::int(8, 250, 3, Flavor::Signed);
    hooks::choice(3);
    hooks::len(2, 4);
    bytes(2, true);
}

#[test]
fn a_misfitting_tape_is_clamped() {
    let runner = capture(draws);
    let given = vec![Draw::Bytes("aé".into()), Draw::Choice(9), Draw::Int(255)];
    let drawn = [Draw::Int(255), Draw::Choice(2), Draw::Len(2), Draw::Bytes("aC".into())];
    assert_eq!(runner.run(&given, false).tape, drawn);
}

#[inline(never)]
fn _underscored() {
    std::hint::black_box(());
}

#[test]
fn functions_are_found_by_name_and_by_address() {
    let runner = capture(counts);
    let image = runner.image();
    let (symbols, addr) = (image.symbols(), Addr(counts as *const () as u64));
    _underscored();
    let paths = [
        "symx_engine::native::tests::counts",
        "core::panicking::panic_fmt",
        "main",
        "std::io::stdio::_print",
        "symx_engine::native::tests::_underscored",
    ];
    let mut found = symbols.named(&paths);
    found.sort_by_key(|(index, _)| *index);
    assert_eq!(found.iter().map(|(index, _)| paths[*index]).collect::<Vec<_>>(), paths);
    assert_eq!(symbols.function_at(addr.offset(1)), Some(found[0].1));
    for needle in ["fmt", "drop_in_place", "9panicking"] {
        let expected = symbols.functions().filter(|function| function.raw.contains(needle));
        assert_eq!(symbols.find(&[needle]).len(), expected.count());
    }
    let qsort = image.library_symbol("qsort").unwrap();
    assert_eq!(symbols.name(qsort.offset(1)).as_deref(), Some("qsort"));
    assert_eq!(image.region(qsort).unwrap().object, Object::Library("libc.so.6".into()));
    assert_eq!(image.region(addr).unwrap().object, Object::Main);
    assert_eq!(image.locate(addr).last().unwrap().file, "src/native/tests.rs");
}

#[test]
#[inline(never)] // The walk of the stack ends at its symbol.
fn only_catch_unwind_catches() {
    /// What each frame between here and `outer` does with a panic.
    #[inline(never)]
    fn landings(outer: &str) -> Vec<Landing> {
        let runner = capture(counts);
        let image = runner.image();
        let mut stack = [std::ptr::null_mut(); 32];
        // SAFETY: the array has that length.
        let len = unsafe { libc::backtrace(stack.as_mut_ptr(), 32) } as usize;
        let callers = stack[1..len].iter().map(|&addr| Addr(addr as u64));
        let inside =
            callers.take_while(|&addr| !image.symbols().name(addr).unwrap().ends_with(outer));
        inside.map(|addr| image.landing(addr)).collect()
    }
    #[inline(never)]
    fn catching() -> Vec<Landing> {
        std::panic::catch_unwind(|| landings("only_catch_unwind_catches")).unwrap()
    }
    #[inline(never)]
    fn cleaning() -> Vec<Landing> {
        let _guard = black_box(String::from("dropped"));
        landings("only_catch_unwind_catches")
    }
    #[inline(never)]
    extern "C" fn terminating(found: &mut Vec<Landing>) {
        *found = landings("only_catch_unwind_catches");
    }
    assert!(catching().iter().any(|landing| matches!(landing, Landing::Catch(_))));
    assert!(matches!(cleaning()[..], [Landing::Cleanup(_)]));
    let mut found = Vec::new();
    terminating(&mut found);
    assert_eq!(found, [Landing::Terminate]);
}

#[test]
fn a_backtrace_starts_below_the_panic_hook() {
    let names = [
        "symx_engine::native::hook",
        "core::ops::function::Fn::call",
        "std::panicking::rust_panic_with_hook",
        "core::panicking::panic_fmt",
        "core::ops::function::Fn::call",
        "a::parse",
    ];
    let frames = (0..).map(Addr).zip(names.map(String::from)).collect();
    let kept: Vec<_> = run::frames_of_test(frames).iter().map(|frame| frame.0).collect();
    assert_eq!(kept, [Addr(4), Addr(5)]);
}

#[test]
fn a_run_is_stopped_at_its_share_of_max_memory() {
    extern "C-unwind" fn fills_memory() {
        let held = black_box(vec![1u8; 200 << 20]);
        std::thread::sleep(Duration::from_millis(200));
        assert!(held.is_empty());
    }
    let end = |max_memory| {
        let runner = super::testing::capture_within(fills_memory, "", max_memory);
        runner.run_within(&Tape::new(), false, Duration::from_secs(600)).end
    };
    assert_eq!(end(100 << 20), End::Hung);
    assert!(matches!(end(u64::MAX), End::Failed { .. }));
}
