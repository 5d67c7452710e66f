//! One bug case as a libFuzzer target. `--cfg case="NAME"` says which, so that the fuzzer has no
//! other case's counters to scan.
//!
//! Parameters are read from the input in order, so its bytes are the values that the code compares.

#![no_main]
#![allow(unexpected_cfgs, reason = "every case's name is a value of `case`")]
#![cfg_attr(clippy, allow(dead_code, reason = "clippy is given no case"))]

extern crate stand_in as symx;

trait Decode: Sized {
    /// The most bytes that it takes.
    fn size(_max_len: usize) -> usize {
        size_of::<Self>()
    }

    /// `later` is how many bytes the parameters after this one can take.
    fn decode(input: &mut &[u8], max_len: usize, later: usize) -> Self;
}

fn take<'a>(input: &mut &'a [u8], count: usize) -> &'a [u8] {
    let taken;
    (taken, *input) = input.split_at(count.min(input.len()));
    taken
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Decode for $type {
            fn decode(input: &mut &[u8], _: usize, _: usize) -> Self {
                let (mut bytes, given) = ([0; size_of::<Self>()], take(input, size_of::<Self>()));
                bytes[..given.len()].copy_from_slice(given);
                Self::from_le_bytes(bytes)
            }
        }
    )*};
}

numbers!(u8, u16, u32, u64, usize, i8, i16, i32, i64, f32, f64);

impl Decode for bool {
    fn decode(input: &mut &[u8], _: usize, _: usize) -> Self {
        u8::decode(input, 0, 0) & 1 == 1
    }
}

impl<T: Decode, const N: usize> Decode for [T; N] {
    fn decode(input: &mut &[u8], _: usize, _: usize) -> Self {
        std::array::from_fn(|_| T::decode(input, 0, 0))
    }
}

/// The last parameter takes the rest of the input, and any other has a length byte before it.
impl Decode for Vec<u8> {
    fn size(max_len: usize) -> usize {
        max_len + 1
    }

    fn decode(input: &mut &[u8], max_len: usize, later: usize) -> Self {
        let len = match later {
            0 => max_len,
            _ => usize::from(u8::decode(input, 0, 0)) % (max_len + 1),
        };
        take(input, len).to_vec()
    }
}

/// The part that is valid UTF-8, as with the `arbitrary` crate.
impl Decode for String {
    fn size(max_len: usize) -> usize {
        Vec::size(max_len)
    }

    fn decode(input: &mut &[u8], max_len: usize, later: usize) -> Self {
        let bytes = Vec::decode(input, max_len, later);
        bytes.utf8_chunks().next().map_or("", |chunk| chunk.valid()).to_owned()
    }
}

macro_rules! case {
    ($function:ident $name:literal ($($argument:ident: $type:ty = $max_len:expr),*)) => {
        #[cfg(case = $name)]
        const _: () = {
            use crate::Decode;

            fn size() -> usize {
                0 $(+ <$type>::size($max_len))*
            }

            libfuzzer_sys::fuzz_target!(
                init: {
                    // The benchmark asks for the value of `-max_len`.
                    if std::env::var_os("PRINT_SIZE").is_some() {
                        println!("{}", size());
                        std::process::exit(0);
                    }
                },
                |input: &[u8]| {
                    let (mut rest, mut later) = (input, size());
                    $(
                        later -= <$type>::size($max_len);
                        let $argument = <$type as Decode>::decode(&mut rest, $max_len, later);
                    )*
                    $function($($argument),*);
                }
            );
        };
    };
}

#[path = "../tests/held_out.rs"]
mod held_out;
#[path = "../tests/real_bugs.rs"]
mod real_bugs;
#[path = "../tests/unseen_bugs.rs"]
mod unseen_bugs;
