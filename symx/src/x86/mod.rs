//! The x86 layer.
