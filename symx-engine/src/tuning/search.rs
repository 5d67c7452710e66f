//! The tuning of `search`.
