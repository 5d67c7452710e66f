//! The tuning of `drive`.
