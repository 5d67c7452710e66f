//! Where a path is in the script that an interpreter under test is running.

/// What `log_hlpc` has reported on one path.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Script {
    /// The latest location.
    pub location: Option<u64>,
    /// A hash of all locations so far, which names a node of the script's execution tree.
    pub trace: u64,
}

impl Script {
    pub(super) fn advance(&mut self, location: u64) {
        self.location = Some(location);
        self.trace = (self.trace.rotate_left(23) ^ location)
            .wrapping_add(1)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
    }
}
