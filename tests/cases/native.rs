//! What native runs confirm and check.
