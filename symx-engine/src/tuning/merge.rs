//! The tuning of `merge`.
