//! Printing forks nothing, and hides nothing.

use std::fmt;
use std::io::{BufWriter, Write};
use symx::symbolic_test;

//= proved forks<=0
#[symbolic_test]
fn numbers_and_characters(a: u64, b: i128, c: f64, d: char) {
    println!("{a} {a:#x} {a:>30b} {b:?} {c} {c:.3e} {d} {d:?}");
    eprint!("{a:?}");
    writeln!(std::io::stdout(), "{b:+}").unwrap();
}

//= proved forks<=0
#[symbolic_test]
fn nested_structures(a: u32, bytes: [u8; 4], #[symx(len = 4..=4)] text: &str) {
    dbg!((a, [bytes], text));
    std::io::stdout().lock().write_all(&bytes).unwrap();
}

//= proved forks<=0
#[symbolic_test]
fn locked_streams(a: u64, b: f32) {
    writeln!(std::io::stdout().lock(), "{a} {:#?}", (a, [b])).unwrap();
    let mut boxed: Box<dyn Write> = Box::new(std::io::stderr().lock());
    let mut borrowed = &mut boxed;
    write!(&mut borrowed, "{a:>30} {b}").unwrap();
}

//= proved forks<=0
#[symbolic_test]
fn a_short_write_takes_all_of_its_bytes(bytes: [u8; 20]) {
    assert_eq!(std::io::stdout().write(&bytes).unwrap(), 20);
    assert_eq!(std::io::stdout().lock().write(&bytes[3..]).unwrap(), 17);
}

//= failed "cut short" SYMX_DISABLE=fuzzing at (10,)
#[symbolic_test]
fn a_long_write_may_stop_at_the_end_of_a_line(first: u8) {
    let bytes = [&[first][..], &[b'.'; 1024]].concat();
    assert!(std::io::stdout().write(&bytes).unwrap() == bytes.len(), "cut short");
}

//= proved forks<=0 "a `BufWriter` prints at once"
//= optimized: skip the writer is inlined
#[symbolic_test(max_steps = 1_000_000)]
fn buffered_streams(a: u64, b: f32, bytes: [u8; 30]) {
    let mut output = BufWriter::new(std::io::stdout());
    writeln!(output, "{a} {b:?}").unwrap();
    output.write_all(&bytes).and_then(|()| output.flush()).unwrap();
    let mut boxed: Box<dyn Write> = Box::new(BufWriter::new(std::io::stderr().lock()));
    write!(boxed, "{a:x}").unwrap();
}

//= failed "kept" !"prints at once" SYMX_DISABLE=fuzzing at (42,)
#[symbolic_test]
fn any_other_buffered_writer_keeps_its_text(n: u8) {
    let mut output = BufWriter::new(Vec::new());
    write!(output, "{n}").unwrap();
    assert!(output.into_inner().unwrap() != b"42", "kept");
}

//= failed "three digits" at (100,)
#[symbolic_test]
fn a_writer_that_counts_what_it_prints(n: u8) {
    struct Counted(std::io::StdoutLock<'static>, usize);
    impl Write for Counted {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.write_all(bytes).map(|()| bytes.len())
        }
        fn write_all(&mut self, bytes: &[u8]) -> std::io::Result<()> {
            self.1 = self.1.wrapping_add(bytes.len());
            self.0.write_all(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let mut counted = Counted(std::io::stdout().lock(), 0);
    write!(counted, "{n}").unwrap();
    assert!(counted.1 < 3, "three digits");
}

//= proved paths<=1
#[symbolic_test(merge = "static")]
fn states_that_printed_different_text_merge(bits: u32) {
    for bit in 0..32 {
        if bits >> bit & 1 == 1 {
            println!("bit {bit} is set");
        }
    }
}

//= failed "divide by zero" at (0,)
#[symbolic_test]
fn an_impl_of_the_user_runs(parts: u32) {
    struct Share(u32);
    impl fmt::Display for Share {
        fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            write!(formatter, "{}%", 100 / self.0)
        }
    }
    println!("{}", Share(parts));
}

//= failed "inner text" at (42,)
#[symbolic_test]
fn formatting_to_a_string_while_printing_is_exact(n: u8) {
    struct Checked(u8);
    impl fmt::Display for Checked {
        fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            let text = format!("{}", self.0);
            assert!(text != "42", "inner text");
            formatter.pad(&text)
        }
    }
    println!("{:>5}", Checked(n));
}

//= failed kind=panic at (9,)
#[symbolic_test]
fn an_error_while_printing_panics(n: u8) {
    struct Picky(u8);
    impl fmt::Display for Picky {
        fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result {
            if self.0 == 9 { Err(fmt::Error) } else { Ok(()) }
        }
    }
    println!("{}", Picky(n));
}

//= failed kind=use-after-free
#[symbolic_test]
fn printing_freed_text(n: u8) {
    let text = String::from("gone");
    let stale: *const str = text.as_str();
    if n == 3 {
        drop(text);
    }
    // SAFETY: none; this is the bug.
    println!("{}", unsafe { &*stale });
}

/// Runs `print` on another thread while this one holds `lock`, if `x` is 7.
fn while_holding<T>(_lock: T, x: u8, print: fn(u8)) {
    if x == 7 {
        std::thread::spawn(move || print(x)).join().unwrap();
    }
}

//= failed kind=deadlock at (7,)
#[symbolic_test]
fn prints_while_stdout_is_locked(x: u8) {
    while_holding(std::io::stdout().lock(), x, |_| writeln!(std::io::stdout(), "hi").unwrap());
}

//= failed kind=deadlock at (7,)
#[symbolic_test]
fn println_takes_the_lock(x: u8) {
    while_holding(std::io::stdout().lock(), x, |x| println!("{x}"));
}

//= failed kind=deadlock at (7,)
#[symbolic_test]
fn writing_bytes_takes_the_lock(x: u8) {
    while_holding(std::io::stderr().lock(), x, |x| std::io::stderr().write_all(&[x]).unwrap());
}

//= failed kind=deadlock at (7,)
#[symbolic_test]
fn flushing_a_buffer_takes_the_lock(x: u8) {
    let print = |x| BufWriter::new(std::io::stdout()).write_all(&[x]).unwrap();
    while_holding(std::io::stdout().lock(), x, print);
}

//= failed kind=deadlock at (7,)
#[symbolic_test]
fn a_short_write_takes_the_lock(x: u8) {
    while_holding(std::io::stdout().lock(), x, |x| _ = std::io::stdout().write(&[x]));
}

//= failed kind=use-after-free
#[symbolic_test]
fn buffering_freed_bytes(n: u8) {
    let bytes = vec![n; 4];
    let stale: *const [u8] = &bytes[..];
    if n == 3 {
        drop(bytes);
    }
    // SAFETY: none; this is the bug.
    BufWriter::new(std::io::stdout()).write_all(unsafe { &*stale }).unwrap();
}

/// Does that with a writer that has been freed if `n` is 3, and never flushes it.
fn with_stale_writer(n: u8, write: fn(&mut BufWriter<std::io::Stdout>) -> std::io::Result<()>) {
    let writer = Box::into_raw(Box::new(BufWriter::new(std::io::stdout())));
    // SAFETY: none; this is the bug.
    unsafe {
        let stale = &mut *writer;
        if n == 3 {
            drop(Box::from_raw(writer));
        }
        write(stale).unwrap();
    }
}

//= failed kind=use-after-free SYMX_CHECKS=basic SYMX_DISABLE=fuzzing at (3,)
#[symbolic_test]
fn writing_to_a_freed_buffer(n: u8) {
    with_stale_writer(n, |writer| writer.write_all(b"late"));
}

//= failed kind=use-after-free SYMX_CHECKS=basic SYMX_DISABLE=fuzzing at (3,)
#[symbolic_test]
fn formatting_into_a_freed_buffer(n: u8) {
    with_stale_writer(n, |writer| write!(writer, "{}", std::hint::black_box(5)));
}

//= failed kind=deadlock at (7,)
#[symbolic_test]
fn a_skipped_number_takes_the_lock(x: u8) {
    struct Forwarding(std::io::Stderr);
    impl Write for Forwarding {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            self.0.write(bytes)
        }
        fn write_all(&mut self, bytes: &[u8]) -> std::io::Result<()> {
            self.0.write_all(bytes)
        }
        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let print = |x| write!(Forwarding(std::io::stderr()), "{x}").unwrap();
    while_holding(std::io::stderr().lock(), x, print);
}

//= failed kind=deadlock at (7,)
#[symbolic_test]
fn the_lock_is_held_while_formatting(x: u8) {
    struct Waits(u8);
    impl fmt::Display for Waits {
        fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result {
            while_holding((), self.0, |_| eprintln!());
            Ok(())
        }
    }
    eprintln!("{}", Waits(x));
}

#[symbolic_test]
fn a_lock_stops_only_other_threads_on_its_stream(x: u8) {
    struct Nested(u8);
    impl fmt::Display for Nested {
        fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result {
            println!("{}", self.0);
            assert!(self.0 != 7);
            Ok(())
        }
    }
    let lock = std::io::stdout().lock();
    let _ = std::panic::catch_unwind(|| println!("{}", Nested(x)));
    while_holding(lock, x, |x| eprintln!("{x}"));
    while_holding((), x, |x| println!("{x}"));
}

//= failed kind=deadlock at (7,)
#[symbolic_test]
fn c_prints_while_its_stdout_is_locked(x: u8) {
    unsafe extern "C" {
        safe static stdout: *mut libc::FILE;
        fn flockfile(stream: *mut libc::FILE);
    }
    // SAFETY: the stream is open, and `putchar` takes any number.
    unsafe {
        while_holding(flockfile(stdout), x, |x| _ = libc::printf(c"%d".as_ptr(), i32::from(x)))
    };
}

//= failed SYMX_DISABLE=fuzzing at (65535,)
#[symbolic_test]
fn prints_an_exponent_at_any_precision(digits: u16) {
    println!("{:.*e}", usize::from(digits), 1.0f64);
}

//= proved forks<=2
#[symbolic_test]
fn other_widths_and_precisions_are_skipped(width: u16, digits: u16, x: f32, n: u64) {
    let (width, digits) = (usize::from(width), usize::from(digits));
    println!("{x:width$.digits$} {n:width$.digits$e} {x:width$.*E}", digits / 2);
}

//= failed kind=abort SYMX_DISABLE=fuzzing at (65535, 0.0)
#[symbolic_test]
#[should_panic(expected = "too large")]
fn an_exponent_in_an_expected_panic(digits: u16, x: f32) {
    panic!("too large: {x:.*E}", usize::from(digits));
}

//= failed "out of range" SYMX_DISABLE=fuzzing at (65536,)
#[symbolic_test]
fn a_width_beyond_16_bits(width: usize) {
    println!("{:width$}", 1);
}

#[symbolic_test]
#[should_panic(expected = "returned an error when the underlying stream did not")]
fn an_error_while_printing_has_the_message_of_std() {
    struct Failing;
    impl fmt::Display for Failing {
        fn fmt(&self, _: &mut fmt::Formatter) -> fmt::Result {
            Err(fmt::Error)
        }
    }
    println!("{Failing}");
}

//= failed kind=out-of-bounds SYMX_DISABLE=fuzzing at (100,)
#[symbolic_test]
fn a_memory_error_is_confirmed_with_the_real_count(#[symx(range = 100..=200)] n: i32) {
    let marks = vec![0u8; 3];
    // SAFETY: none; three digits are one too many.
    unsafe {
        let count = libc::printf(c"%d".as_ptr(), n);
        if count == 3 {
            std::hint::black_box(marks.as_ptr().add(count as usize).read_volatile());
        }
    }
}

//= incomplete reason=divergence SYMX_DISABLE=fuzzing
#[symbolic_test]
fn a_count_that_cannot_be_is_no_failure(n: i32) {
    let marks = vec![0u8; 12];
    // SAFETY: an `int` has at most 11 characters.
    unsafe {
        let count = libc::printf(c"%d".as_ptr(), n);
        if count == 12 {
            std::hint::black_box(marks.as_ptr().add(count as usize).read_volatile());
        }
    }
}

unsafe extern "C" {
    #[link_name = "stdout"]
    static C_STDOUT: *mut libc::FILE;
    fn wprintf(format: *const libc::wchar_t, ...) -> libc::c_int;
}

//= failed "written"
#[symbolic_test]
fn c_prints_through_a_buffer_that_it_was_lent() {
    let buffer = Box::leak(Box::new([0_u8; 256]));
    // SAFETY: the buffer is never freed.
    unsafe {
        libc::setvbuf(C_STDOUT, buffer.as_mut_ptr().cast(), libc::_IOFBF, buffer.len());
        libc::puts(c"a".as_ptr());
        libc::puts(c"a".as_ptr());
    }
    assert!(std::hint::black_box(buffer)[0] == 0, "written");
}

//= incomplete reason=unsupported "wide and narrow" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn wide_printing_after_narrow_is_not_taken_to_succeed() {
    // SAFETY: both strings end in zero.
    unsafe {
        libc::puts(c"a".as_ptr());
        assert!(wprintf([97, 0].as_ptr()) >= 0);
    }
}
