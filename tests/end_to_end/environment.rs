//! Resource limits, users and other properties of the environment.
