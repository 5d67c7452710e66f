//! The tuning of `native`.
