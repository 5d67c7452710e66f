//! The tuning of `exec`.
