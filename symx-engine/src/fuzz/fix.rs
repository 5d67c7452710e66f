//! An edit that is expected to change the outcome of one comparison.

use crate::outcome::{Draw, Tape};
use smallvec::SmallVec;

pub type Bytes = SmallVec<[u8; 16]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fix {
    /// A new value for an integer or a length.
    Number { draw: usize, value: u64 },
    /// New bytes in place of `len` old ones. A string that ends before them is filled up with zeros.
    Bytes { draw: usize, at: usize, len: usize, new: Bytes },
}

impl Fix {
    pub fn overwrite(draw: usize, at: usize, new: &[u8]) -> Self {
        Self::Bytes { draw, at, len: new.len(), new: new.into() }
    }

    /// It does nothing to a tape that has another kind of draw there.
    pub fn apply(&self, tape: &mut Tape) {
        let (Self::Number { draw, .. } | Self::Bytes { draw, .. }) = *self;
        match (self, tape.get_mut(draw)) {
            (&Self::Number { value, .. }, Some(Draw::Int(old))) => *old = value,
            (&Self::Number { value, .. }, Some(Draw::Len(old))) => *old = value as usize,
            (&Self::Bytes { at, len, ref new, .. }, Some(Draw::Bytes(bytes))) => {
                bytes.resize(bytes.len().max(at), 0);
                bytes.splice(at..bytes.len().min(at + len), new.iter().copied());
            }
            _ => {}
        }
    }
}

/// The low `len` bytes of a number.
pub fn encode(value: u64, len: usize, is_big_endian: bool) -> Bytes {
    let mut bytes = Bytes::from_slice(&value.to_le_bytes()[..len]);
    if is_big_endian {
        bytes.reverse();
    }
    bytes
}

/// Each draw and offset at which the tape has these bytes.
pub fn places<'a>(tape: &'a Tape, wanted: &'a [u8]) -> impl Iterator<Item = (usize, usize)> {
    tape.iter().enumerate().flat_map(move |(draw, it)| {
        let bytes = if let Draw::Bytes(bytes) = it { &bytes[..] } else { &[] };
        let windows = bytes.windows(wanted.len().max(1)).enumerate();
        windows.filter(move |&(_, window)| window == wanted).map(move |(at, _)| (draw, at))
    })
}
