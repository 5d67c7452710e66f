//! Turns x86-64 code into the IR that the engine of `symx` runs. None of it is stable.

pub mod abi;
pub mod ir;
pub mod x86;

use symx_solver::expr;
