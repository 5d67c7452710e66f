//! Hashing for the harness, which is seldom optimized, and whose crates reach the user's test.

use symx_abi::Slice;

const _: symx_abi::Digest = symx_engine_digest;

/// See [`symx_abi::Digest`].
#[unsafe(no_mangle)]
pub extern "C" fn symx_engine_digest(bytes: Slice<u8>, hash: &mut [u8; 32]) {
    *hash = blake3::hash(bytes.get()).into();
}
