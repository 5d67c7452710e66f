//! Printing forks nothing, and hides nothing.

use std::fmt;
use std::io::Write;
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
#[symbolic_test]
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
