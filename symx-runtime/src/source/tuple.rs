//! Tuples, ranges, and functions that are called on a tuple of arguments.

use super::product::{Field, Shape, product};
use super::{Limits, Ranged, Source};
use crate::Symbolic;
use std::marker::PhantomData;
use std::ops::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

/// Nests expressions or patterns into the pairs that fields are made of.
macro_rules! pairs {
    () => { () };
    ($only:tt) => { $only };
    ($first:tt $($rest:tt)+) => { ($first, pairs!($($rest)+)) };
}

pub(super) use pairs;

/// A function that `with` can call on symbolic arguments.
#[diagnostic::on_unimplemented(
    message = "`with` needs a function that returns `{T}`",
    note = "it may have up to 12 parameters, each of a `Symbolic` type"
)]
pub trait Constructor<Arguments, T> {
    /// Its results. `name` is the function as the user wrote it.
    fn results(self, name: &'static str) -> impl Source<Value = T>;
}

macro_rules! tuples {
    ($($count:literal: $($type:ident $value:ident)*;)*) => {$(
        impl<$($type: Symbolic),*> Symbolic for ($($type,)*) {
            fn source() -> impl Source<Value = Self> {
                $(let $value = Field($type::source());)*
                let fields = pairs!($($value)*);
                product(Shape::Tuple($count), fields, |pairs!($($value)*)| ($($value,)*))
            }

            fn fix(&self) {
                let ($($value,)*) = self;
                $($value.fix();)*
            }
        }

        impl<M: Fn($($type),*) -> T, T, $($type: Symbolic),*> Constructor<($($type,)*), T> for M {
            fn results(self, name: &'static str) -> impl Source<Value = T> {
                $(let $value = Field($type::source());)*
                let fields = pairs!($($value)*);
                product(Shape::Call(name, $count), fields, move |pairs!($($value)*)| self($($value),*))
            }
        }
    )*};
}

tuples! {
    0: ;
    1: A a;
    2: A a B b;
    3: A a B b C c;
    4: A a B b C c D d;
    5: A a B b C c D d E e;
    6: A a B b C c D d E e F f;
    7: A a B b C c D d E e F f G g;
    8: A a B b C c D d E e F f G g H h;
    9: A a B b C c D d E e F f G g H h I i;
    10: A a B b C c D d E e F f G g H h I i J j;
    11: A a B b C c D d E e F f G g H h I i J j K k;
    12: A a B b C c D d E e F f G g H h I i J j K k L l;
}

macro_rules! range {
    ($type:ident, $start:literal, $end:literal, $inclusive:literal, |$($side:ident)*| $make:expr,
     |$range:ident| $sides:expr) => {
        impl<T: Symbolic> Symbolic for $type<T> {
            fn source() -> impl Source<Value = Self> {
                $(let $side = Field(T::source());)*
                let shape = Shape::Range { start: $start, end: $end, inclusive: $inclusive };
                product(shape, pairs!($($side)*), |pairs!($($side)*)| $make)
            }

            fn fix(&self) {
                let $range = self;
                $sides.fix();
            }
        }

        impl<T: Ranged> Ranged for $type<T> {
            type End = T::End;

            fn within(limits: Limits<T::End>) -> impl Source<Value = Self> {
                $(let $side = Field(T::within(limits));)*
                let shape = Shape::Range { start: $start, end: $end, inclusive: $inclusive };
                product(shape, pairs!($($side)*), |pairs!($($side)*)| $make)
            }
        }
    };
}

range!(Range, true, true, false, |a b| a..b, |range| (&range.start, &range.end));
range!(RangeInclusive, true, true, true, |a b| a..=b, |range| (range.start(), range.end()));
range!(RangeFrom, true, false, false, |a| a.., |range| range.start);
range!(RangeTo, false, true, false, |b| ..b, |range| range.end);
range!(RangeToInclusive, false, true, true, |b| ..=b, |range| range.end);

impl Symbolic for RangeFull {
    fn source() -> impl Source<Value = Self> {
        product(Shape::Range { start: false, end: false, inclusive: false }, (), |()| ..)
    }
}

impl<T: ?Sized> Symbolic for PhantomData<T> {
    fn source() -> impl Source<Value = Self> {
        product(Shape::Unit("std::marker::PhantomData"), (), |()| PhantomData)
    }
}

/// Declares [`Spread`], and implements it for functions of each number of arguments.
macro_rules! spread {
    ($($type:ident $source:ident $bound:ident),*) => {
        /// A function that `with` can call on arguments that have bounds.
        ///
        /// A macro cannot count a function's arguments, so it writes the bounds once for each that
        /// there may be. Those that are left over get the type of the first, and never run.
        #[diagnostic::on_unimplemented(
            message = "`with` needs a function that returns `{T}`",
            note = "beside a bound, it must have 1 to 12 parameters"
        )]
        pub trait Spread<Arguments, T> {
            $(#[doc(hidden)] type $type;)*

            /// Its results. `name` is the function as the user wrote it.
            #[allow(clippy::too_many_arguments)]
            fn over<$($source: Source<Value = Self::$type>),*>(
                self,
                marker: PhantomData<T>,
                name: &'static str,
                $($bound: impl FnOnce(PhantomData<Self::$type>) -> $source),*
            ) -> impl Source<Value = T>;
        }

        spread!(@ [] $($type $source $bound)*);
    };
    (@ [$($taken:tt)*]) => {};
    (@ [$($type:ident $source:ident $bound:ident)*] $t:ident $s:ident $b:ident $($rest:tt)*) => {
        spread!(@impl [$($type $source $bound)* $t $s $b] $($rest)*);
        spread!(@ [$($type $source $bound)* $t $s $b] $($rest)*);
    };
    (@impl [$($type:ident $source:ident $bound:ident)*] $($left:ident $unused:ident $idle:ident)*) => {
        impl<M: Fn($($type),*) -> T, T, $($type),*> Spread<($($type,)*), T> for M {
            $(type $type = $type;)*
            $(type $left = A;)*

            fn over<$($source: Source<Value = $type>,)* $($unused: Source<Value = A>),*>(
                self,
                _: PhantomData<T>,
                name: &'static str,
                $($bound: impl FnOnce(PhantomData<$type>) -> $source,)*
                $(_: impl FnOnce(PhantomData<A>) -> $unused,)*
            ) -> impl Source<Value = T> {
                let count = [$(stringify!($type)),*].len();
                $(let $bound = Field($bound(PhantomData));)*
                let call = move |pairs!($($bound)*)| self($($bound),*);
                product(Shape::Call(name, count), pairs!($($bound)*), call)
            }
        }
    };
}

spread!(
    A SA a, B SB b, C SC c, D SD d, E SE e, F SF f, G SG g, H SH h, I SI i, J SJ j, K SK k, L SL l
);
