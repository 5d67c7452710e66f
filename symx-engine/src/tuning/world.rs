//! The tuning of `world`.
