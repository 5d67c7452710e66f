//! Terms, path conditions and queries, for the engine of `symx`. None of it is stable.

pub mod expr;
pub mod solver;

use symx_report::config;
