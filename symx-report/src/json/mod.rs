//! JSON for serde's types: reports, and the messages between processes.
//!
//! This is not left to `serde_json`, because a test that links symx sees the impls of all that symx
//! links. `serde_json` lets numbers be compared with its `Value`, after which the user's own
//! `assert_eq!(bytes, [])` or `assert_eq!(total, items.sum())` no longer compiles.

mod read;
#[cfg(test)]
mod tests;
mod write;

use serde::Serialize;
use serde::de::DeserializeOwned;
use std::{fmt, io};

/// Why a text is not the JSON that was expected.
#[derive(Debug)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

impl serde::de::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }
}

impl serde::ser::Error for Error {
    fn custom<T: fmt::Display>(message: T) -> Self {
        Self(message.to_string())
    }
}

impl From<Error> for io::Error {
    fn from(error: Error) -> Self {
        Self::new(io::ErrorKind::InvalidData, error)
    }
}

/// The value on one line. It fails for a path that is not UTF-8.
pub fn to_string(value: &impl Serialize) -> Result<String, Error> {
    write::Writer::text_of(value, false)
}

/// The value with each item on a line of its own.
pub fn to_string_pretty(value: &impl Serialize) -> Result<String, Error> {
    write::Writer::text_of(value, true)
}

/// Reads a whole document. An error says on which line it is.
pub fn from_slice<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, Error> {
    let text = str::from_utf8(bytes).map_err(|error| Error(error.to_string()))?;
    let mut reader = read::Reader::new(text);
    let value = T::deserialize(&mut reader).and_then(|value| reader.end().map(|()| value));
    value.map_err(|Error(problem)| {
        let line = 1 + text[..text.len() - reader.rest.len()].matches('\n').count();
        Error(format!("{problem} at line {line}"))
    })
}
