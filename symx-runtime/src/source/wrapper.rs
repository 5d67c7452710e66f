//! References, smart pointers and other types that hold exactly one value.
//!
//! What a reference points to is leaked. A run makes few of them, and so a reference can be drawn
//! anywhere, such as inside an `Option` or a derived type.

use super::{Container, Limits, Notes, Ranged, Scope, Source};
use crate::Symbolic;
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
        self.inner.explain(path, scope, notes);
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.inner.fits(scope)
    }
}

fn is_type(path: &str) -> bool {
    tail(path).1.starts_with(char::is_uppercase)
}

/// A type that holds one value, and through which bounds reach that value.
macro_rules! wrapper {
    ($type:ty, $make:expr, called $name:literal, |$held:ident| $fix:expr) => {
        wrapper!($type, $make, |value| value.passed_to($name), |$held| $fix);
    };
    ($type:ty, $make:expr, $dress:expr, |$held:ident| $fix:expr) => {
        impl<T: Symbolic> Symbolic for $type {
            fn source() -> impl Source<Value = Self> {
                Wrapped { inner: T::source(), make: $make, dress: $dress }
            }

            fn fix(&self) {
                let $held = self;
                $fix;
            }
        }

        impl<T: Ranged> Ranged for $type {
            type End = T::End;

            fn within(limits: Limits<T::End>) -> impl Source<Value = Self> {
                Wrapped { inner: T::within(limits), make: $make, dress: $dress }
            }
        }

        impl<T: Container> Container for $type {
            type Item = T::Item;

            fn of(item: impl Source<Value = T::Item>) -> impl Source<Value = Self> {
                Wrapped { inner: T::of(item), make: $make, dress: $dress }
            }
        }
    };
}

pub(crate) fn leak<'a, T>(value: T) -> &'a mut T {
    Box::leak(Box::new(value))
}

wrapper!(&T, |value| &*leak(value), |value| value.prefixed("&"), |held| T::fix(held));
wrapper!(&mut T, leak, |value| value.prefixed("&mut "), |held| T::fix(held));
wrapper!(Box<T>, Box::new, called "Box::new", |held| T::fix(held));
wrapper!(Rc<T>, Rc::new, called "std::rc::Rc::new", |held| T::fix(held));
wrapper!(Arc<T>, Arc::new, called "std::sync::Arc::new", |held| T::fix(held));
wrapper!(Wrapping<T>, Wrapping, called "std::num::Wrapping", |held| held.0.fix());
wrapper!(Saturating<T>, Saturating, called "std::num::Saturating", |held| held.0.fix());
wrapper!(Reverse<T>, Reverse, called "std::cmp::Reverse", |held| held.0.fix());
wrapper!(Cell<T>, Cell::new, called "std::cell::Cell::new", |held| crate::symbolic::fix_bytes(held));
wrapper!(RefCell<T>, RefCell::new, called "std::cell::RefCell::new", |held| {
    held.try_borrow().iter().for_each(|value| T::fix(value))
});
wrapper!(Mutex<T>, Mutex::new, called "std::sync::Mutex::new", |held| {
    held.try_lock().iter().for_each(|value| T::fix(value))
});
wrapper!(RwLock<T>, RwLock::new, called "std::sync::RwLock::new", |held| {
    held.try_read().iter().for_each(|value| T::fix(value))
});
