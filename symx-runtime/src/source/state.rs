//! The states of std's types that safe code can observe but that are never drawn, in the words of
//! the result line. Whatever a source leaves out must be named here, and stated by that source.

/// Growing a collection always reallocates. A full deque has no states but those that are drawn.
pub const FULL: &str = "no spare capacity";
/// Neither other strong pointers nor weak ones.
pub const ONE_OWNER: &str = "each Rc or Arc has one owner";
/// No two references are equal or overlap, and none starts at an odd address.
pub const APART: &str = "references are unshared and aligned";
pub const UNLOCKED: &str = "locks are free and not poisoned";
pub const UNBORROWED: &str = "no RefCell is borrowed";
/// Capacity, deleted entries and the hasher's keys decide the order of iteration.
pub const NEW_TABLE: &str = "hash tables are newly built with a default hasher";
/// Iterating to the end sets a flag that `is_empty` and `contains` read.
pub const UNEXHAUSTED: &str = "no `a..=b` is exhausted";
