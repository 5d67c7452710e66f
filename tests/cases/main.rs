//! Symbolic tests, each with its expected result written above it. There is one module per topic.
//!
//! ```text
//! //= failed kind=panic "attempt to add with overflow"
//! #[symbolic_test]
//! fn sum_overflows(a: u8, b: u8) { let _ = a + b; }
//! ```
//!
//! | After `//=` | The report must have |
//! |---|---|
//! | `proved`, `failed`, `incomplete`, `vacuous`, `error` | that verdict; `no-alarm` is `proved` or `incomplete` |
//! | `kind=KIND`, `reason=KIND` | a failure, or a reason, of that kind |
//! | `"text"` | the text in a failure, an input, a reason, a bound, an assumption, a note, an unchecked crate or the error |
//! | `!"text"` | the text in no assumption, note, unchecked crate or failure |
//! | `forks<=10`, `merges>=1` | that bound on a counter under `stats` |
//! | `SYMX_JOBS=2` | nothing: the case runs with that variable |
//! | `at (3, 4)` | nothing: the rest of the line names an input for the reader |
//!
//! `cases_optimized` runs the same cases, compiled with optimization. Three spellings say what
//! differs there:
//!
//! | Line | When optimized |
//! |---|---|
//! | `//= failed? ..` | `proved` and `incomplete` pass too, as the compiler may remove the fault |
//! | `//= optimized: proved ..` | this second line holds in place of the first |
//! | `//= optimized: skip WHY` | the case does not run |
//!
//! A case with no `//=` line must be proved. Give one that cannot finish a `max_steps`, as the
//! timeout here is too long to matter. CI has Z3 check the solver's shortcuts, so a case for which that
//! takes many seconds says `SYMX_CHECK_SOLVER=0`. A plain `#[test]` does not run in these files.

// Many cases are odd or wrong on purpose.
#![allow(clippy::all)]

mod support;

// One line for each topic, in alphabetical order.
mod arithmetic;
mod basics;
mod bridges;
mod budgets;
mod c_strings;
mod endless;
mod files;
mod foreign;
mod hashing;
mod hybrid;
mod inputs;
mod instructions;
mod kernel;
mod memchr;
mod memory_errors;
mod merging;
mod native;
mod needles;
mod options;
mod printing;
mod pruning;
mod randomness;
mod schedules;
mod scripts;
mod shapes;
mod stacks;
mod stubs;
mod system;
mod threads;
mod undefined;
mod unicode;
mod unwinding;
mod utf8;

fn main() -> std::process::ExitCode {
    support::main()
}
