//! What the runtime needs from the harness, which lies above it.

use crate::source::DEFAULT_LEN;
use crate::test::Test;
use std::sync::OnceLock;
use symx_abi::Patcher;

/// The options that decide what a test draws.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The option of that name.
    pub max_len: usize,
    /// Whether `clock` is `any`.
    pub any_clock: bool,
    /// Whether `random` is `any`.
    pub any_random: bool,
}

impl Settings {
    /// With no option given.
    pub const DEFAULT: Self = Self { max_len: DEFAULT_LEN, any_clock: false, any_random: false };
}

/// The harness.
#[derive(Debug)]
pub struct Host {
    /// Reads a test's options.
    pub settings: fn(&Test) -> Settings,
    /// Loads the engine, or says why there is none.
    pub patcher: fn() -> Result<&'static Patcher, String>,
}

static HOST: OnceLock<&'static Host> = OnceLock::new();
static GUEST: OnceLock<Settings> = OnceLock::new();

/// Says that this process runs one test, with these settings.
pub fn become_guest(host: &'static Host, settings: Settings) {
    host.introduce();
    GUEST.get_or_init(|| settings);
    crate::source::set_max_len(settings.max_len);
}

/// What [`become_guest`] was given.
pub(crate) fn guest_settings() -> Option<&'static Settings> {
    GUEST.get()
}

pub(crate) fn patcher() -> Result<&'static Patcher, String> {
    (HOST.get().ok_or("there is no engine")?.patcher)()
}

impl Host {
    pub(crate) fn introduce(&'static self) {
        HOST.get_or_init(|| self);
    }
}
