//! The proof cache.
