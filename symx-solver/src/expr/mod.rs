//! Hash-consed bit-vector terms of at most 64 bits.
//!
//! Every constructor of [`Terms`] rewrites, so equal values are usually the same [`Term`], and every
//! term carries [`Facts`] that hold for all values of its variables.

mod arena;
mod concrete;
mod facts;
mod floats;
mod model;
mod node;
mod op;
mod simplify;
#[cfg(test)]
mod tests;
mod transfer;
mod walk;

pub use arena::Terms;
pub use facts::Facts;
pub use floats::{finite_range, infinity};
pub use model::Model;
pub use node::{Node, Support, TableId, Term, Var};
pub use op::{BinOp, Rounding, TriOp, UnOp, Width};
pub use walk::Memo;
