//! The states of std's types that are drawn, and the bounds that are stated.
