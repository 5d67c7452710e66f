//! The system model beside the kernel.

use libtest_mimic::Trial;

/// The tests that start processes of their own.
pub fn trials() -> Vec<Trial> {
    Vec::new()
}
