//! Decides whether this build has the engine, and if so obtains it.
//!
//! The engine is never part of the user's build. It is a dependency for a platform that does not
//! exist, so cargo locks, fetches and vendors its crates and compiles none of them. This script
//! builds them as a shared library in a workspace of their own, once for each user and
//! key, and copies the library to `OUT_DIR`, from where the tests load it.

#[cfg(feature = "engine")]
mod engine;

use std::env;

fn is(name: &str, value: &str) -> bool {
    env::var(name).is_ok_and(|found| found == value)
}

fn main() {
    println!("cargo::rerun-if-changed=build");
    println!("cargo::rustc-check-cfg=cfg(engine)");
    let supported = is("CARGO_CFG_TARGET_ARCH", "x86_64")
        && is("CARGO_CFG_TARGET_OS", "linux")
        && is("CARGO_CFG_TARGET_ENV", "gnu");
    if supported && cfg!(feature = "engine") {
        println!("cargo::rustc-cfg=engine");
        #[cfg(feature = "engine")]
        if let Err(problem) = engine::provide() {
            problem.lines().for_each(|line| println!("cargo::error={line}"));
            // Cargo would remember a script that succeeded, and repeat its errors after the cure.
            println!("cargo::rerun-if-changed=the-engine-is-missing");
        }
    }
}
