//! Values that their type's `arbitrary::Arbitrary` impl builds from bytes.

use super::integer::draw_matching;
use super::{Len, Notes, Scope, Source, no_value};
use crate::hooks;
use crate::literal::{Literal, Misfit};
use crate::saved::trail::{self, Drawn};
use arbitrary::{Arbitrary, Unstructured};
use std::fmt::Debug;
use std::marker::PhantomData;

/// The bytes beyond its least that a type of no fixed size gets, unless `max_len` is more.
const SPARE_BYTES: usize = 32;
/// The most bytes that a type's own hint may ask for.
const MOST_HINTED: usize = 4096;

/// The value that `T`'s `Arbitrary` impl builds from all of `bytes`, as a fuzz target would get it.
///
/// It is how symx writes down an input that has `#[symx(arbitrary)]`.
///
/// # Panics
/// If the impl refuses the bytes.
#[track_caller]
pub fn arbitrary<'a, T: Arbitrary<'a>>(bytes: &'a [u8]) -> T {
    T::arbitrary_take_rest(Unstructured::new(bytes)).expect("the impl takes these bytes")
}

struct FromBytes<T> {
    /// Whether a bound gives the number of bytes.
    has_len: bool,
    value: PhantomData<T>,
}

/// Applies `arbitrary`.
pub fn from_bytes<T: Arbitrary<'static> + Debug>(
    value: PhantomData<T>,
    has_len: bool,
) -> impl Source<Value = T> {
    FromBytes { has_len, value }
}

impl<T: Arbitrary<'static>> FromBytes<T> {
    fn len(&self, scope: &Scope) -> Len {
        let max = match T::size_hint(0) {
            _ if self.has_len => return scope.len,
            (_, Some(most)) => most.min(MOST_HINTED),
            (least, None) => least.min(MOST_HINTED) + SPARE_BYTES.max(scope.default_len),
        };
        Len { min: 0, max }
    }

    fn make(bytes: Vec<u8>) -> Option<T> {
        T::arbitrary_take_rest(Unstructured::new(crate::hooks::kept(bytes.leak()))).ok()
    }
}

impl<T: Arbitrary<'static> + Debug> Source for FromBytes<T> {
    type Value = T;

    fn draw(&self, scope: &Scope) -> T {
        Self::make(draw_matching(self.len(scope), 0, None)).unwrap_or_else(|| no_value())
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        Literal::Bytes(draw_matching(self.len(scope), 0, None)).passed_to("symx::arbitrary")
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<T, Misfit> {
        let bytes = match literal.core() {
            Literal::Call(_, arguments) if arguments.len() == 1 => arguments[0].as_bytes(),
            _ => None,
        };
        let bytes = bytes.ok_or_else(|| Misfit::expected("`symx::arbitrary(b\"..\")`", literal))?;
        self.len(scope).check(bytes.len(), "byte")?;
        trail::note(|| Drawn::Bytes(bytes.clone()));
        let refused = || Misfit::expected("bytes that its `Arbitrary` impl takes", literal);
        let value = Self::make(bytes).ok_or_else(refused)?;
        hooks::remark(format_args!("{value:?}"));
        Ok(value)
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        notes.bound(path, "what its `Arbitrary` impl builds from bytes");
        notes.len(path, self.len(scope), "byte");
    }
}
