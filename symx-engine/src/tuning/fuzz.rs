//! The tuning of `fuzz`.
