//! Integers, with and without zero.

use super::pattern::Pattern;
use super::wrapper::Wrapped;
use super::{Len, Limits, Notes, Ranged, Scope, Source, no_value};
use crate::Symbolic;
use crate::hooks::{self, Flavor};
use crate::literal::{Integer, Literal, Misfit, Repeat};
use crate::saved::trail;
use std::mem::MaybeUninit;
use std::num::NonZero;
use std::ops::Bound;

/// A primitive integer type.
pub trait Primitive: Copy + Ord + TryFrom<u128> + TryFrom<i128> {
    const NAME: &str;
    const MIN: Self;
    const MAX: Self;
    const ZERO: Self;

    /// Draws a value in `low..=high`, which must not be empty.
    fn draw(low: Self, high: Self) -> Self;
    /// Notes the draws by which [`Self::draw`] gives this value.
    fn retrace(self, low: Self, high: Self);
    /// The same as `draw` without zero, for a range that does not begin or end there.
    fn draw_nonzero(low: Self, high: Self) -> Self;
    fn next(self) -> Option<Self>;
    fn previous(self) -> Option<Self>;
    fn widen(self) -> Integer;
}

/// The integers in `low..=high`.
pub struct Ints<T> {
    low: T,
    high: T,
    empty: bool,
    nonzero: bool,
}

impl<T: Primitive> Ints<T> {
    pub(crate) const ALL: Self = Self { low: T::MIN, high: T::MAX, empty: false, nonzero: false };

    pub(crate) fn new((start, end): Limits<T>) -> Self {
        let low = match start {
            Bound::Included(low) => Some(low),
            Bound::Excluded(low) => low.next(),
            Bound::Unbounded => Some(T::MIN),
        };
        let high = match end {
            Bound::Included(high) => Some(high),
            Bound::Excluded(high) => high.previous(),
            Bound::Unbounded => Some(T::MAX),
        };
        match (low, high) {
            (Some(low), Some(high)) => Self { low, high, empty: low > high, nonzero: false },
            _ => Self { empty: true, ..Self::ALL },
        }
    }

    fn without_zero(self) -> Self {
        let end = |end| if end == T::ZERO { Bound::Excluded(end) } else { Bound::Included(end) };
        let trimmed = Self::new((end(self.low), end(self.high)));
        Self { empty: self.empty || trimmed.empty, nonzero: true, ..trimmed }
    }

    pub(crate) fn ends(&self) -> Option<(T, T)> {
        (!self.empty).then_some((self.low, self.high))
    }

    fn text(&self) -> String {
        format!("{}..={}", literal(self.low), literal(self.high))
    }
}

pub(crate) fn literal<T: Primitive>(value: T) -> Literal {
    match size_of::<T>() {
        2.. if value == T::MAX => Literal::Path(format!("{}::MAX", T::NAME)),
        2.. if value == T::MIN && value != T::ZERO => Literal::Path(format!("{}::MIN", T::NAME)),
        _ => Literal::Int(value.widen()),
    }
}

impl<T: Primitive> Source for Ints<T> {
    type Value = T;

    fn is_flat(&self) -> bool {
        !self.empty
    }

    fn draw(&self, _: &Scope) -> T {
        if self.empty {
            no_value()
        } else if self.nonzero {
            T::draw_nonzero(self.low, self.high)
        } else {
            T::draw(self.low, self.high)
        }
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        literal(self.draw(scope))
    }

    fn build(&self, literal: &Literal, _: &Scope) -> Result<T, Misfit> {
        let Some(value) = literal.integer().and_then(Integer::to::<T>) else {
            return Err(Misfit::expected(&format!("a value of type `{}`", T::NAME), literal));
        };
        if self.nonzero && value == T::ZERO {
            Err(Misfit::expected("a value other than zero", literal))
        } else if self.empty || value < self.low || value > self.high {
            Err(Misfit::expected(&format!("a value in {}", self.text()), literal))
        } else {
            value.retrace(self.low, self.high);
            Ok(value)
        }
    }

    fn explain(&self, path: &str, _: &Scope, notes: &mut Notes) {
        let all = if self.nonzero { Self::ALL.without_zero() } else { Self::ALL };
        if self.ends() != all.ends() {
            notes.range(path, &self.text(), self.empty);
        }
    }
}

/// Every `u8`. Lists of them are drawn in one step.
struct Bytes;

/// Nobody reads more bytes than this one by one, and a byte string is the quickest to parse.
const LONG: usize = 256;

/// Draws bytes, or UTF-8 if `text` is nonzero.
fn draw_bytes(len: Len, text: u64) -> Vec<u8> {
    let len = hooks::bytes_len(len.min, len.max, text);
    let mut bytes = Vec::with_capacity(len);
    // SAFETY: there is room for `len` bytes, and `fill` initializes them all.
    unsafe {
        hooks::fill(bytes.as_mut_ptr(), len, text);
        bytes.set_len(len);
    }
    bytes
}

/// The same, but matching a pattern if there is one.
pub(crate) fn draw_matching(len: Len, text: u64, pattern: Option<&'static Pattern>) -> Vec<u8> {
    let Some(pattern) = pattern else { return draw_bytes(len, text) };
    pattern.announce(text != 0);
    let bytes = draw_bytes(len, text);
    pattern.require(&bytes);
    bytes
}

impl Source for Bytes {
    type Value = u8;

    fn is_flat(&self) -> bool {
        true
    }

    fn draw(&self, _: &Scope) -> u8 {
        hooks::int(8, 0, 255, Flavor::Unsigned) as u8
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        Literal::byte(self.draw(scope))
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<u8, Misfit> {
        Ints::ALL.build(literal, scope)
    }

    fn build_bytes(&self, literal: &Literal) -> Option<Vec<u8>> {
        literal.bytes()
    }

    fn is_byte(&self) -> bool {
        true
    }

    fn draw_list(&self, len: Len, scope: &Scope) -> Vec<u8> {
        draw_matching(len, 0, scope.pattern)
    }

    fn sketch_list(&self, len: Len, scope: &Scope) -> Literal {
        let bytes = self.draw_list(len, scope);
        let is_printable = |byte: &u8| matches!(byte, b' '..=b'~' | b'\n' | b'\r');
        // One or two printable bytes are more often numbers than text.
        if bytes.len() > 2 && bytes.len() <= LONG && bytes.iter().all(is_printable) {
            Literal::Bytes(bytes)
        } else if let Some(list) = Repeat::of(&bytes, |byte| Literal::byte(*byte)) {
            list
        } else if bytes.len() > LONG {
            Literal::Bytes(bytes)
        } else {
            Literal::Bytes(bytes).into_array()
        }
    }

    fn draw_array<const N: usize>(&self, _: &Scope) -> [u8; N] {
        let mut bytes = MaybeUninit::<[u8; N]>::uninit();
        hooks::bytes_len(N, N, 0);
        // SAFETY: there is room for `N` bytes, and `fill` initializes them all.
        unsafe {
            hooks::fill(bytes.as_mut_ptr().cast(), N, 0);
            bytes.assume_init()
        }
    }

    fn draw_items(&self, len: usize, _: &Scope) -> Vec<u8> {
        draw_bytes(Len { min: len, max: len }, 0)
    }

    fn sketch_array(&self, len: usize, scope: &Scope) -> Literal {
        self.sketch_list(Len { min: len, max: len }, &Scope { pattern: None, ..*scope })
    }
}

/// The parts of [`Primitive`] that are the same at every width, and the impls that follow from it.
macro_rules! primitive {
    ($type:ident as $widest:ty, $nonzero:literal, $all:expr, { $($draw:tt)* }) => {
        impl Primitive for $type {
            const NAME: &str = stringify!($type);
            const MIN: Self = <$type>::MIN;
            const MAX: Self = <$type>::MAX;
            const ZERO: Self = 0;

            $($draw)*

            fn draw_nonzero(low: Self, high: Self) -> Self {
                if Self::BITS <= 64 && low == Self::MIN && high == Self::MAX {
                    // A signed type: counting up from 1 wraps round, and gets to -1 last.
                    return Self::draw(1, !0);
                }
                let value = Self::draw(low, high);
                hooks::assume((value != 0) as u64);
                value
            }

            fn next(self) -> Option<Self> {
                self.checked_add(1)
            }

            fn previous(self) -> Option<Self> {
                self.checked_sub(1)
            }

            fn widen(self) -> Integer {
                (self as $widest).into()
            }
        }

        impl Symbolic for $type {
            fn source() -> impl Source<Value = Self> {
                $all
            }
        }

        impl Ranged for $type {
            type End = Self;

            fn within(limits: Limits<Self>) -> impl Source<Value = Self> {
                Ints::new(limits)
            }
        }

        impl Symbolic for NonZero<$type> {
            fn source() -> impl Source<Value = Self> {
                Self::within((Bound::Unbounded, Bound::Unbounded))
            }
        }

        impl Ranged for NonZero<$type> {
            type End = $type;

            #[expect(clippy::transmute_int_to_non_zero, reason = "`new_unchecked` branches")]
            fn within(limits: Limits<$type>) -> impl Source<Value = Self> {
                Wrapped {
                    inner: Ints::new(limits).without_zero(),
                    // SAFETY: the source gives no zero.
                    make: |value| unsafe { std::mem::transmute::<$type, Self>(value) },
                    dress: |value| {
                        let function = concat!("std::num::", $nonzero, "::new");
                        value.passed_to(function).followed_by(".unwrap()")
                    },
                    states: &[],
                }
            }
        }
    };
}

macro_rules! narrow {
    ($($type:ident as $widest:ty, $flavor:ident, $nonzero:literal, $all:expr;)*) => {$(
        primitive!($type as $widest, $nonzero, $all, {
            fn draw(low: Self, high: Self) -> Self {
                const MASK: u64 = u64::MAX >> (64 - $type::BITS);
                let (low, high) = (low as u64 & MASK, high as u64 & MASK);
                hooks::int(Self::BITS as u64, low, high, Flavor::$flavor) as Self
            }

            fn retrace(self, _: Self, _: Self) {
                trail::int(self as u64 & (u64::MAX >> (64 - $type::BITS)));
            }
        });
    )*};
}

narrow! {
    u8 as u128, Unsigned, "NonZeroU8", Bytes;
    u16 as u128, Unsigned, "NonZeroU16", Ints::ALL;
    u32 as u128, Unsigned, "NonZeroU32", Ints::ALL;
    u64 as u128, Unsigned, "NonZeroU64", Ints::ALL;
    usize as u128, Unsigned, "NonZeroUsize", Ints::ALL;
    i8 as i128, Signed, "NonZeroI8", Ints::ALL;
    i16 as i128, Signed, "NonZeroI16", Ints::ALL;
    i32 as i128, Signed, "NonZeroI32", Ints::ALL;
    i64 as i128, Signed, "NonZeroI64", Ints::ALL;
    isize as i128, Signed, "NonZeroIsize", Ints::ALL;
}

macro_rules! wide {
    ($type:ident, $half:ident, $nonzero:literal) => {
        primitive!($type as $type, $nonzero, Ints::ALL, {
            fn draw(low: Self, high: Self) -> Self {
                // Narrow ranges take one draw, since few pairs of halves would lie within them.
                if low >= $half::MIN as Self && high <= $half::MAX as Self {
                    return <$half>::draw(low as $half, high as $half) as Self;
                }
                let span = high.abs_diff(low);
                if span <= u64::MAX as u128 {
                    return low.wrapping_add(u64::draw(0, span as u64) as Self);
                }
                let upper = <$half>::draw((low >> 64) as $half, (high >> 64) as $half);
                let value = (upper as Self) << 64 | u64::draw(0, u64::MAX) as Self;
                if span != u128::MAX {
                    hooks::assume(((value >= low) & (value <= high)) as u64);
                }
                value
            }

            fn retrace(self, low: Self, high: Self) {
                if low >= $half::MIN as Self && high <= $half::MAX as Self {
                    trail::int(self as u64);
                } else if high.abs_diff(low) <= u64::MAX as u128 {
                    trail::int(self.abs_diff(low) as u64);
                } else {
                    trail::int((self >> 64) as u64);
                    trail::int(self as u64);
                }
            }
        });
    };
}

wide!(u128, u64, "NonZeroU128");
wide!(i128, i64, "NonZeroI128");
