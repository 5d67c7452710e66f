//! How a test gets its engine: building, sharing, moving and refusing it.

mod building;
mod real;
mod stand_in;
