//! Takes merged terms apart into their cases again, as diagrams that last from query to query.
//!
//! Merging a loop over bytes makes terms that grow with each iteration, but have few values: a
//! cursor, a count, the state of a scanner. Their diagrams stay small, and show at once which values
//! go together. A diagram branches on sets of values of one byte, and has terms as leaves. A test that
//! is not about one byte is an *atom*, which may be true or false regardless of the others.
//!
//! # Why it is right
//!
//! Each input picks one route through a diagram, by its bytes and by the truth of the atoms, and the
//! leaf there equals the term for that input. That holds for a term which is left whole, and
//! operations keep it, as they are applied leaf by leaf. So every solution has a route to `true`, and
//! "no route" refutes. The converse fails, since a route's atoms may contradict each other. A route
//! is therefore only a smaller problem, without merges, which `solver::routes` gives to the chain.
//!
//! # Example
//!
//! After two merges a count of commas is `n = ite(a == ',', 1, 0) + ite(b == ',', 1, 0)`. Its diagram
//! tests `a` and then `b`, and has the leaves 0, 1 and 2. That of `n == 2` has one route to `true`,
//! on which both bytes are commas. On a path where `a` is a digit, that route is closed.

pub mod build;
mod bytewise;
pub mod store;
pub mod walk;
