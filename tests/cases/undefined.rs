//! Undefined behaviour that a native run does not show, and correct code that looks like it.

mod allocator;
mod correct;
// The rest needs unoptimized code, and an optimizer may make anything of it.
#[cfg(debug_assertions)]
mod bounds;
#[cfg(debug_assertions)]
mod in_c;
#[cfg(debug_assertions)]
mod merged;
#[cfg(debug_assertions)]
mod uninit;
#[cfg(debug_assertions)]
mod values;
