//! Sources: a type together with its bounds.
//!
//! [`Source::draw`] runs as unoptimized code under the engine, so it is kept short, allocates
//! nothing but the value, and never branches on a drawn number.

pub mod adapter;
#[cfg(feature = "arbitrary")]
pub mod arbitrary;
mod atomic;
pub mod collection;
mod cow;
pub mod dependent;
mod deque;
pub mod erased;
pub mod float;
pub mod integer;
pub mod listed;
pub mod moment;
mod net;
mod os;
pub mod pattern;
pub mod product;
pub mod scalar;
mod scope;
mod state;
pub mod sum;
pub mod text;
pub mod tuple;
pub mod wrapper;

pub use scope::{DEFAULT_LEN, Len, MAX_LEN, Notes, Scope, set_max_len};

use crate::hooks;
use crate::literal::{Literal, Misfit};
use std::ops::Bound;

/// The variants of a larger item would make too many terms.
const BLENDED_SIZE: usize = 128;

/// The values of one type that lie within some bounds.
pub trait Source {
    /// The type.
    type Value;

    /// Draws a value through the hooks.
    fn draw(&self, scope: &Scope) -> Self::Value;

    /// Makes the same draws as [`Self::draw`], but writes the value down. It runs none of the
    /// user's code, so an input can be shown even if its constructor panics.
    fn sketch(&self, scope: &Scope) -> Literal;

    /// Builds the value that a literal stands for, if it is within the bounds.
    fn build(&self, literal: &Literal, scope: &Scope) -> Result<Self::Value, Misfit>;

    /// States the bounds of the value that is called `path`, and anything wrong with them.
    fn explain(&self, _path: &str, _scope: &Scope, _notes: &mut Notes) {}

    /// Whether there is a value that needs no more recursion than `scope` has left.
    fn fits(&self, _scope: &Scope) -> bool {
        true
    }

    /// [`Self::draw`] into a box. An array goes straight there, however large it is.
    fn draw_boxed(&self, scope: &Scope) -> Box<Self::Value> {
        Box::new(self.draw(scope))
    }

    /// [`Self::build`] into a box, likewise.
    fn build_boxed(&self, literal: &Literal, scope: &Scope) -> Result<Box<Self::Value>, Misfit> {
        self.build(literal, scope).map(Box::new)
    }

    /// Whether those two keep the value off the stack.
    fn boxes_in_place(&self) -> bool {
        false
    }

    /// Builds a whole list at once, if these values are bytes and it is written as such.
    fn build_bytes(&self, _literal: &Literal) -> Option<Vec<Self::Value>> {
        None
    }

    /// Whether a list or an array of these values is drawn as one string of bytes.
    fn is_byte(&self) -> bool {
        false
    }

    /// Whether drawing only puts numbers together, with no allocation and none of the user's code.
    fn is_flat(&self) -> bool {
        false
    }

    /// Draws a list of values, with no spare capacity so that reading past its end shows.
    fn draw_list(&self, len: Len, scope: &Scope) -> Vec<Self::Value> {
        let mut left = hooks::len(len.min, len.max);
        let mut items = Vec::with_capacity(left);
        // Forking on each item's variant here would repeat the test for every sequence of them.
        let blends = size_of::<Self::Value>() <= BLENDED_SIZE
            && !scope.tight
            && left > 1
            && hooks::blends() != 0
            && self.is_flat();
        let scope = &Scope { blends, ..*scope };
        while left != 0 {
            hooks::item(1);
            items.push(self.draw(scope));
            hooks::item(0);
            left -= 1;
        }
        items
    }

    /// Writes down what [`Self::draw_list`] draws.
    fn sketch_list(&self, len: Len, scope: &Scope) -> Literal {
        let item = |_| {
            hooks::item(1);
            let literal = self.sketch(scope);
            hooks::item(0);
            literal
        };
        Literal::array((0..hooks::len(len.min, len.max)).map(item).collect())
    }

    /// Draws a fixed number of values.
    fn draw_array<const N: usize>(&self, scope: &Scope) -> [Self::Value; N]
    where
        Self: Sized,
    {
        std::array::from_fn(|_| self.draw(scope))
    }

    /// Makes the draws of [`Self::draw_array`], onto the heap.
    fn draw_items(&self, len: usize, scope: &Scope) -> Vec<Self::Value> {
        (0..len).map(|_| self.draw(scope)).collect()
    }

    /// Writes down what [`Self::draw_array`] draws.
    fn sketch_array(&self, len: usize, scope: &Scope) -> Literal {
        Literal::array((0..len).map(|_| self.sketch(scope)).collect())
    }
}

/// The two ends of a `range = ..`.
pub type Limits<T> = (Bound<T>, Bound<T>);

/// A type that takes `#[symx(range = ..)]`.
#[diagnostic::on_unimplemented(
    message = "`range` does not apply to `{Self}`",
    label = "not a number, a `char` or a `Duration`",
    note = "to bound the items of a collection, write `each(range = ..)`"
)]
pub trait Ranged: Sized {
    /// The type of the range's ends.
    type End: Copy;

    /// The values within `limits`.
    fn within(limits: Limits<Self::End>) -> impl Source<Value = Self>;
}

/// A type that takes `#[symx(each(..))]`.
#[diagnostic::on_unimplemented(
    message = "`each` does not apply to `{Self}`",
    label = "not a collection, an array or a string"
)]
pub trait Container: Sized {
    /// What it holds.
    type Item;

    /// The collections whose items all come from `item`.
    fn of(item: impl Source<Value = Self::Item>) -> impl Source<Value = Self>;
}

/// Drops every input that gets here, because the bounds leave no value to draw.
pub(crate) fn no_value() -> ! {
    hooks::assume(0);
    unreachable!("a false assumption does not return")
}
