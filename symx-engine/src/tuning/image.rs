//! The tuning of `image`.
