//! The tuning of `machine`.
