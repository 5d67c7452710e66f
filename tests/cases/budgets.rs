//! Time and memory inside long operations.
