//! The system model beside the kernel.
