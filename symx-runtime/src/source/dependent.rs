//! A parameter whose bounds name earlier ones.
//!
//! Its source may borrow their values, so the macro's closure takes those, lends the source to a
//! visitor, and gives them back.

use super::product::{Field, Fields, Literals};
use super::{Notes, Scope, Source};
use crate::literal::{Literal, Misfit};
use std::marker::PhantomData;

/// Is lent the source.
type Visitor<'a, T> = &'a mut dyn FnMut(&dyn Source<Value = T>);

/// Some parameters, and one after them.
pub struct Dependent<E, M, O, T> {
    earlier: E,
    lend: M,
    /// Explains the bounds that name no parameter.
    others: Option<O>,
    /// The bounds that do.
    written: &'static [&'static str],
    value: PhantomData<T>,
}

/// Adds a parameter whose bounds name some of the `earlier` ones.
pub fn dependent<E, M, O, T>(
    _: PhantomData<T>,
    earlier: E,
    written: &'static [&'static str],
    others: Option<O>,
    lend: M,
) -> Dependent<E, M, O, T>
where
    E: Fields,
    M: Fn(E::Values, Visitor<T>) -> E::Values,
    O: Fields,
{
    Dependent { earlier, lend, others, written, value: PhantomData }
}

impl<E: Fields, M: Fn(E::Values, Visitor<T>) -> E::Values, O, T> Dependent<E, M, O, T> {
    fn with_field<R>(
        &self,
        earlier: E::Values,
        mut work: impl FnMut(Field<Lent<T>>) -> R,
    ) -> (E::Values, R) {
        let mut result = None;
        let earlier = (self.lend)(earlier, &mut |source| result = Some(work(Field(Lent(source)))));
        (earlier, result.expect("the macro's closure calls its visitor"))
    }
}

impl<E: Fields, M: Fn(E::Values, Visitor<T>) -> E::Values, O: Fields, T> Fields
    for Dependent<E, M, O, T>
{
    type Values = (E::Values, T);

    fn draw(&self, scope: &Scope) -> Self::Values {
        self.with_field(self.earlier.draw(scope), |field| field.draw(scope))
    }

    fn sketch(&self, _: &Scope, literals: &mut Vec<Literal>) {
        drop(self.describe(&mut |literal| literals.push(literal)));
    }

    fn build(&self, literals: &mut Literals, scope: &Scope) -> Result<Self::Values, Misfit> {
        let earlier = self.earlier.build(literals, scope)?;
        let (earlier, value) = self.with_field(earlier, |field| field.build(literals, scope));
        Ok((earlier, value?))
    }

    fn explain(&self, paths: &mut dyn Iterator<Item = String>, scope: &Scope, notes: &mut Notes) {
        self.earlier.explain(paths, scope, notes);
        let path = paths.next().unwrap_or_default();
        self.written.iter().for_each(|bound| notes.bound(&path, bound));
        if let Some(others) = &self.others {
            others.explain(&mut std::iter::once(path), scope, notes);
        }
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.earlier.fits(scope)
    }

    fn is_flat(&self) -> bool {
        false
    }

    fn describe(&self, report: &mut dyn FnMut(Literal)) -> std::thread::Result<Self::Values> {
        let earlier = self.earlier.describe(report)?;
        let (earlier, value) = self.with_field(earlier, |field| field.describe(report));
        Ok((earlier, value?))
    }
}

struct Lent<'a, T>(&'a dyn Source<Value = T>);

impl<T> Source for Lent<'_, T> {
    type Value = T;

    fn draw(&self, scope: &Scope) -> T {
        self.0.draw(scope)
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        self.0.sketch(scope)
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<T, Misfit> {
        self.0.build(literal, scope)
    }
}
