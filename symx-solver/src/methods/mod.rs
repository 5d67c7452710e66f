//! The ways of settling a [`Problem`](crate::problem::Problem), and the order in which they are tried.
//!
//! A `Method` looks at an [`Attempt`] and gives a verdict or nothing. The [`Chain`] tries methods in
//! stages of growing cost, which `stages.rs` lists. The other files are the algorithms.
//!
//! Until the timed rounds each method is bounded by a count of steps, so answers repeat. Only a very
//! long problem also has a deadline.

mod algebra;
mod attempt;
mod bdd;
pub mod cases;
mod chain;
mod circuit;
mod integer;
mod inverse;
mod method;
mod nearby;
mod parity;
mod pieces;
pub mod propagate;
mod scan;
mod split;
mod stages;
mod sweep;
#[cfg(test)]
mod tests;

pub use attempt::{Attempt, Progress, Resources, SolverStats};
pub use chain::{Chain, Effort};
pub use method::decided;
pub use stages::STAGES;
#[cfg(test)]
pub use tests::{each_refuting_procedure, exact_readings, read_as_integers};
