//! The atomic integers, and `AtomicBool`.

use super::product::{Field, Shape, product};
use super::{Limits, Ranged, Source};
use crate::Symbolic;
use std::sync::atomic;

macro_rules! atomics {
    ($($type:ident: $of:ty $(, $ranged:ident)?;)*) => {$(
        impl Symbolic for atomic::$type {
            fn source() -> impl Source<Value = Self> {
                product(atomics!(@shape $type), Field(<$of>::source()), Self::new)
            }
        }

        $(impl $ranged for atomic::$type {
            type End = $of;

            fn within(limits: Limits<$of>) -> impl Source<Value = Self> {
                product(atomics!(@shape $type), Field(<$of>::within(limits)), Self::new)
            }
        })?
    )*};
    (@shape $type:ident) => {
        Shape::Positional(concat!("std::sync::atomic::", stringify!($type), "::new"), 1)
    };
}

atomics! {
    AtomicBool: bool;
    AtomicU8: u8, Ranged;
    AtomicU16: u16, Ranged;
    AtomicU32: u32, Ranged;
    AtomicUsize: usize, Ranged;
    AtomicI8: i8, Ranged;
    AtomicI16: i16, Ranged;
    AtomicI32: i32, Ranged;
    AtomicIsize: isize, Ranged;
}

#[cfg(target_has_atomic = "64")]
atomics! {
    AtomicU64: u64, Ranged;
    AtomicI64: i64, Ranged;
}
