//! The types that `kani::any` gives.

use super::any;
use std::marker::{PhantomData, PhantomPinned};
use std::num::NonZero;
use std::ops::{Bound, Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

/// A type whose values a harness can ask for. A proof covers what [`Self::any`] can return.
pub trait Arbitrary: Sized {
    /// Any value.
    fn any() -> Self;

    /// Any `N` values.
    fn any_array<const N: usize>() -> [Self; N] {
        std::array::from_fn(|_| Self::any())
    }

    #[doc(hidden)]
    fn any_vec(max_len: usize) -> Vec<Self> {
        // The items take no room, so this only draws a length, and states its bound.
        crate::any_bounded::<Vec<()>>(max_len).iter().map(|()| Self::any()).collect()
    }
}

macro_rules! symbolic {
    ($($type:ty),*) => {$(
        impl Arbitrary for $type {
            fn any() -> Self {
                crate::any()
            }

            fn any_array<const N: usize>() -> [Self; N] {
                crate::any()
            }

            fn any_vec(max_len: usize) -> Vec<Self> {
                crate::any_bounded(max_len)
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty),*) => { symbolic!($($type, NonZero<$type>),*); };
}

integers!(u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize);
symbolic!(bool, char, f32, f64, std::time::Duration, std::cmp::Ordering);

macro_rules! composed {
    ($($type:ty $(where $($part:ident)+)? => $value:expr;)*) => {$(
        impl$(<$($part: Arbitrary),+>)? Arbitrary for $type {
            fn any() -> Self {
                $value
            }
        }
    )*};
}

composed! {
    PhantomPinned => PhantomPinned;
    RangeFull => ..;
    Box<T> where T => Box::new(any());
    Option<T> where T => any::<bool>().then(any);
    Result<T, E> where T E => if any() { Err(any()) } else { Ok(any()) };
    Range<T> where T => any()..any();
    RangeInclusive<T> where T => any()..=any();
    RangeFrom<T> where T => any()..;
    RangeTo<T> where T => ..any();
    RangeToInclusive<T> where T => ..=any();
    Bound<T> where T => match crate::any() {
        Bound::Unbounded => Bound::Unbounded,
        Bound::Included(()) => Bound::Included(any()),
        Bound::Excluded(()) => Bound::Excluded(any()),
    };
}

macro_rules! tuples {
    () => { symbolic!(()); };
    ($first:ident $($rest:ident)*) => {
        composed!(($first, $($rest,)*) where $first $($rest)* => (any(), $(any::<$rest>(),)*););
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

impl<T: ?Sized> Arbitrary for PhantomData<T> {
    fn any() -> Self {
        Self
    }
}

impl<T: Arbitrary, const N: usize> Arbitrary for [T; N] {
    fn any() -> Self {
        T::any_array()
    }
}

/// A collection whose values a harness can ask for, up to a length.
pub trait BoundedArbitrary {
    /// Any value with at most `N` items.
    fn bounded_any<const N: usize>() -> Self;
}

impl BoundedArbitrary for String {
    fn bounded_any<const N: usize>() -> Self {
        crate::any_bounded(N)
    }
}

impl<T: Arbitrary> BoundedArbitrary for Vec<T> {
    fn bounded_any<const N: usize>() -> Self {
        T::any_vec(N)
    }
}

impl<T: Arbitrary> BoundedArbitrary for Box<[T]> {
    fn bounded_any<const N: usize>() -> Self {
        T::any_vec(N).into()
    }
}
