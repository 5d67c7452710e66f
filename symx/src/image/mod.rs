//! The image layer.
