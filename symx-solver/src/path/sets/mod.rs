//! Sets of values, and the persistent map that a path keeps them in.

mod bytes;
mod ranges;
mod trie;

pub use bytes::ByteSet;
pub use ranges::Ranges;
pub use trie::Trie;

#[cfg(test)]
mod tests;
