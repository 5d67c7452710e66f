//! Terms, path conditions and queries, for the engine of `symx`. None of it is stable.
//!
//! Each layer uses only those before it, and `tuning` and `limits`:
//!
//! | Layer | Holds |
//! |---|---|
//! | [`expr`] | terms, their rewriting and their facts |
//! | `path` | path conditions as sets of values, and the slice of one that a query affects |
//! | `problem` | a slice compiled to an array of steps, and systems of linear integer arithmetic |
//! | `backend` | the interface to an SMT solver, and Z3 behind it |
//! | `methods` | the ways of settling a problem, and the chain that tries them in stages |
//! | [`solver`] | what the engine asks: queries, merges, bounds and small models |

mod backend;
pub mod expr;
mod limits;
mod methods;
mod path;
mod problem;
pub mod solver;
mod tuning;

use symx_report::config;

/// How many times longer than usual the random tests run.
#[cfg(test)]
fn test_scale() -> u64 {
    std::env::var("SYMX_TEST_SCALE").map_or(1, |scale| scale.parse().expect("a whole number"))
}
