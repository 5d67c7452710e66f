//! The speed and merging cases as ordinary code, for angr and qemu-user.
//!
//! Each case is exported as `case_NAME(input)`, beside `size_NAME`, the number of bytes that it
//! reads. `plain NAME` runs one on zeros.

#![allow(unexpected_cfgs, reason = "inventory's macro names systems that rustc does not know")]

extern crate stand_in as symx;

struct Case {
    name: &'static str,
    size: &'static usize,
    run: unsafe extern "C" fn(*const u8),
}

inventory::collect!(Case);

/// A value that is made of input bytes without a branch, so that decoding costs angr no paths.
trait Plain: Sized {
    /// # Safety
    /// There must be `size_of::<Self>()` bytes to read.
    unsafe fn read(input: *const u8) -> Self {
        // SAFETY: the bytes are there, and any bytes are valid for the types that keep this body.
        unsafe { input.cast::<Self>().read_unaligned() }
    }
}

impl Plain for u8 {}
impl Plain for u32 {}
impl Plain for u64 {}
impl<const N: usize> Plain for [u8; N] {}
impl<const N: usize, const M: usize> Plain for [[u8; N]; M] {}

impl Plain for bool {
    unsafe fn read(input: *const u8) -> Self {
        // SAFETY: the byte is there.
        unsafe { *input & 1 == 1 }
    }
}

macro_rules! case {
    ($function:ident $name:literal ($($argument:ident: $type:ty = $max_len:expr),*)) => {
        const _: () = {
            #[unsafe(export_name = concat!("size_", $name))]
            static SIZE: usize = 0 $(+ size_of::<$type>())*;

            #[unsafe(export_name = concat!("case_", $name))]
            unsafe extern "C" fn run(input: *const u8) {
                let mut rest = input;
                $(
                    // SAFETY: the caller gives `SIZE` bytes.
                    let $argument = unsafe { <$type as crate::Plain>::read(rest) };
                    rest = rest.wrapping_add(size_of::<$type>());
                )*
                let _ = rest;
                $function($($argument),*);
            }

            inventory::submit!(crate::Case { name: $name, size: &SIZE, run });
        };
    };
}

#[path = "../tests/merging.rs"]
mod merging;
#[path = "../tests/speed.rs"]
mod speed;

fn main() {
    let name = std::env::args().nth(1).unwrap_or_default();
    let case = inventory::iter::<Case>().find(|case| case.name == name).expect("no such case");
    let input = vec![0; *case.size];
    // SAFETY: the input has the size that the case reads.
    unsafe { (case.run)(input.as_ptr()) };
}
