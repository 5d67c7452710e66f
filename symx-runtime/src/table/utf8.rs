//! What std's checks for UTF-8 give for bytes that the engine knows to be valid.

use std::borrow::Cow;
use std::str::Utf8Error;
use symx_abi::{Address, Utf8Check};

type Strict = fn(&[u8]) -> Result<&str, Utf8Error>;
type Lossy = fn(&[u8]) -> Cow<'_, str>;

pub const CHECKS: [Utf8Check; 2] = [
    Utf8Check {
        function: Address(std::str::from_utf8 as Strict as *const ()),
        if_valid: Address(strict as Strict as *const ()),
    },
    Utf8Check {
        function: Address(String::from_utf8_lossy as Lossy as *const ()),
        if_valid: Address(lossy as Lossy as *const ()),
    },
];

const _: () = assert!(size_of::<Result<&str, Utf8Error>>() > 16 && size_of::<Cow<str>>() > 16);

fn strict(bytes: &[u8]) -> Result<&str, Utf8Error> {
    // SAFETY: only the engine calls this, and only with valid bytes.
    Ok(unsafe { std::str::from_utf8_unchecked(bytes) })
}

fn lossy(bytes: &[u8]) -> Cow<'_, str> {
    // SAFETY: as above. They are never empty, for which std would give another address.
    Cow::Borrowed(unsafe { std::str::from_utf8_unchecked(bytes) })
}
