//! The clock and randomness as inputs: stubs of libc's functions that draw what they return.
//!
//! So a reading is like any other value of `any`: it is fuzzed, minimized, saved and replayed.

#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod clock;
#[cfg(all(target_arch = "x86_64", target_os = "linux"))]
mod system;

use crate::host::Settings;

/// Installs the stubs that the settings ask for.
pub(crate) fn start(settings: &Settings) {
    if settings.any_clock || settings.any_random {
        #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
        system::install(settings);
        #[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
        crate::expansion::unsupported("readings as inputs, which need the engine");
    }
}
