//! Hash-consed bit-vector terms of at most 64 bits.

mod op;

pub use op::{BinOp, Rounding, TriOp, UnOp, Width};
