//! References, smart pointers and other types that hold exactly one value.
//!
//! What a reference points to is leaked. A run makes few of them, and so a reference can be drawn
//! anywhere, such as inside an `Option` or a derived type.

use super::{Container, Limits, Notes, Ranged, Scope, Source, state};
use crate::Symbolic;
use crate::hooks::kept;
use crate::literal::{Literal, Misfit, tail};
use std::cell::{Cell, RefCell};
use std::cmp::Reverse;
use std::num::{Saturating, Wrapping};
use std::rc::Rc;
use std::sync::{Arc, Mutex, RwLock};

/// Another source's values, converted.
pub struct Wrapped<S: Source, T> {
    pub inner: S,
    pub make: fn(S::Value) -> T,
    /// Turns the inner value's literal into this one's.
    pub dress: fn(Literal) -> Literal,
    /// The states of a `T` that `make` never gives.
    pub states: &'static [&'static str],
}

impl<S: Source, T> Source for Wrapped<S, T> {
    type Value = T;

    fn draw(&self, scope: &Scope) -> T {
        (self.make)(self.inner.draw(scope))
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        (self.dress)(self.inner.sketch(scope))
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<T, Misfit> {
        // Every source looks through conversions, but not through constructors like `Wrapping(..)`.
        let inner = match (literal.core(), (self.dress)(Literal::Array(Vec::new()))) {
            (Literal::Call(written, arguments), Literal::Call(own, _))
                if arguments.len() == 1 && tail(written).1 == tail(&own).1 && is_type(&own) =>
            {
                &arguments[0]
            }
            _ => literal,
        };
        self.inner.build(inner, scope).map(self.make)
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        notes.moves::<S::Value>();
        self.inner.explain(path, scope, notes);
        notes.states(self.states);
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.inner.fits(scope)
    }
}

fn is_type(path: &str) -> bool {
    tail(path).1.starts_with(char::is_uppercase)
}

/// Another source's values, on the heap.
struct Boxed<S>(S);

impl<S: Source> Source for Boxed<S> {
    type Value = Box<S::Value>;

    fn draw(&self, scope: &Scope) -> Self::Value {
        self.0.draw_boxed(scope)
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        self.0.sketch(scope)
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<Self::Value, Misfit> {
        self.0.build_boxed(literal, scope)
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        if !self.0.boxes_in_place() {
            notes.moves::<S::Value>();
        }
        self.0.explain(path, scope, notes);
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.0.fits(scope)
    }
}

/// A type that holds one value, and through which bounds reach that value.
macro_rules! wrapper {
    ($type:ty $(, from $held_in:ident)?: $make:expr, called $name:literal, $($rest:tt)*) => {
        wrapper!($type $(, from $held_in)?: $make, |value| value.passed_to($name), $($rest)*);
    };
    (
        $type:ty $(, from $held_in:ident)?: $make:expr, $dress:expr, [$($state:ident)?],
        |$held:ident| $fix:expr
    ) => {
        impl<T: Symbolic> Symbolic for $type {
            fn source() -> impl Source<Value = Self> {
                let inner = $($held_in)?(T::source());
                Wrapped { inner, make: $make, dress: $dress, states: &[$(state::$state)?] }
            }

            fn fix(&self) {
                let $held = self;
                $fix;
            }
        }

        impl<T: Ranged> Ranged for $type {
            type End = T::End;

            fn within(limits: Limits<T::End>) -> impl Source<Value = Self> {
                let inner = $($held_in)?(T::within(limits));
                Wrapped { inner, make: $make, dress: $dress, states: &[$(state::$state)?] }
            }
        }

        impl<T: Container> Container for $type {
            type Item = T::Item;

            fn of(item: impl Source<Value = T::Item>) -> impl Source<Value = Self> {
                let inner = $($held_in)?(T::of(item));
                Wrapped { inner, make: $make, dress: $dress, states: &[$(state::$state)?] }
            }
        }
    };
}

/// Lends another source's values to references that `make` gives.
pub(crate) fn lent<S: Source, T>(
    inner: S,
    make: fn(Box<S::Value>) -> T,
    dress: fn(Literal) -> Literal,
) -> impl Source<Value = T> {
    Wrapped { inner: Boxed(inner), make, dress, states: &[state::APART] }
}

/// `Box::new` would put a large array on the stack of a test that the literal is pasted into.
fn box_literal(value: Literal) -> Literal {
    const LARGE: usize = 4096;
    let list = match value {
        Literal::Repeat(ref list) if !list.vec && list.len >= LARGE => value,
        Literal::Prefix("*", bytes) if matches!(&*bytes, Literal::Bytes(it) if it.len() >= LARGE) => {
            *bytes
        }
        _ => return value.passed_to("Box::new"),
    };
    list.into_vec().followed_by(".try_into()").followed_by(".unwrap()")
}

wrapper!(&T, from Boxed: |value| &*kept(Box::leak(value)), |value| value.prefixed("&"), [APART], |held| {
    T::fix(held)
});
wrapper!(&mut T, from Boxed: |value| kept(Box::leak(value)), |value| value.prefixed("&mut "), [APART], |held| {
    T::fix(held)
});
wrapper!(Box<T>, from Boxed: |value| value, box_literal, [], |held| T::fix(held));
wrapper!(Rc<T>, from Boxed: Rc::from, called "std::rc::Rc::new", [ONE_OWNER], |held| T::fix(held));
wrapper!(Arc<T>, from Boxed: Arc::from, called "std::sync::Arc::new", [ONE_OWNER], |held| {
    T::fix(held)
});
wrapper!(Wrapping<T>: Wrapping, called "std::num::Wrapping", [], |held| held.0.fix());
wrapper!(Saturating<T>: Saturating, called "std::num::Saturating", [], |held| held.0.fix());
wrapper!(Reverse<T>: Reverse, called "std::cmp::Reverse", [], |held| held.0.fix());
wrapper!(Cell<T>: Cell::new, called "std::cell::Cell::new", [], |held| {
    crate::symbolic::fix_bytes(held)
});
wrapper!(RefCell<T>: RefCell::new, called "std::cell::RefCell::new", [UNBORROWED], |held| {
    held.try_borrow().iter().for_each(|value| T::fix(value))
});
wrapper!(Mutex<T>: Mutex::new, called "std::sync::Mutex::new", [UNLOCKED], |held| {
    held.try_lock().iter().for_each(|value| T::fix(value))
});
wrapper!(RwLock<T>: RwLock::new, called "std::sync::RwLock::new", [UNLOCKED], |held| {
    held.try_read().iter().for_each(|value| T::fix(value))
});
