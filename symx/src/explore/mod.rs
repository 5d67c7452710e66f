//! The explore layer.
