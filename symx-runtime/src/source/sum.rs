//! Values that are one of several variants: `Option`, `Result`, and every derived type.

use super::product::{Field, Fields, Product, Shape, product};
use super::scope::{Explained, Level};
use super::{Container, Limits, Notes, Ranged, Scope, Source, no_value};
use crate::literal::{Literal, Misfit, tail};
use crate::saved::trail::{self, Drawn};
use crate::{Symbolic, hooks};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Bound;

/// The source of one variant's values.
pub trait Variant: Source {
    fn shape(&self) -> Shape;
}

impl<F: Fields, M: Fn(F::Values) -> T, T> Variant for Product<F, M> {
    fn shape(&self) -> Shape {
        self.shape
    }
}

/// The only variant of a type that has a constructor: whatever that gives.
pub struct Constructed<S>(pub Field<S>);

impl<S: Source> Source for Constructed<S> {
    type Value = S::Value;

    fn draw(&self, scope: &Scope) -> S::Value {
        self.0.0.draw(scope)
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        self.0.0.sketch(scope)
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<S::Value, Misfit> {
        self.0.0.build(literal, scope)
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        self.0.0.explain(path, scope, notes);
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.0.0.fits(scope)
    }
}

impl<S: Source> Variant for Constructed<S> {
    fn shape(&self) -> Shape {
        Shape::Call("", 0)
    }
}

/// A list of variants, the simplest first.
trait Variants {
    type Value;
    const COUNT: usize;

    fn visit<R>(&self, index: usize, f: impl FnOnce(&dyn Variant<Value = Self::Value>) -> R) -> R;
}

struct Sum<V>(V);

impl<V: Variants> Sum<V> {
    fn fitting(&self, scope: &Scope) -> impl Iterator<Item = usize> {
        (0..V::COUNT).filter(|index| self.0.visit(*index, |variant| variant.fits(scope)))
    }

    fn choose(&self, scope: &Scope) -> usize {
        if V::COUNT == 1 {
            0
        } else if scope.tight {
            let index = match self.fitting(scope).count() {
                0 | 1 => 0,
                count => hooks::choice(count),
            };
            self.fitting(scope).nth(index).unwrap_or_else(|| no_value())
        } else {
            hooks::choice(V::COUNT)
        }
    }

    /// Draws every variant, which must be flat, and has the engine make one value of them.
    fn draw_all(&self, scope: &Scope) -> V::Value {
        let mut whole = MaybeUninit::<V::Value>::uninit();
        hooks::variants(V::COUNT);
        let mut index = 0;
        while index < V::COUNT {
            let mut value = MaybeUninit::new(self.0.visit(index, |variant| variant.draw(scope)));
            hooks::variant((&raw mut whole).cast(), (&raw mut value).cast(), size_of::<V::Value>());
            index += 1;
        }
        // SAFETY: only the engine sets `blends`, and for each input it has copied one variant here.
        unsafe { whole.assume_init() }
    }

    /// Notes the draw by which [`Self::choose`] gives `index`, if it makes one.
    fn retrace(&self, index: usize, scope: &Scope) {
        if !scope.tight && V::COUNT > 1 {
            trail::note(|| Drawn::Choice(index));
        } else if scope.tight && self.fitting(scope).count() > 1 {
            trail::note(|| Drawn::Choice(self.fitting(scope).take_while(|&it| it < index).count()));
        }
    }
}

impl<V: Variants> Source for Sum<V> {
    type Value = V::Value;

    fn is_flat(&self) -> bool {
        (1..=256).contains(&V::COUNT)
            && (0..V::COUNT).all(|index| self.0.visit(index, |variant| variant.is_flat()))
    }

    fn draw(&self, scope: &Scope) -> V::Value {
        if scope.blends && V::COUNT > 1 {
            return self.draw_all(scope);
        }
        self.0.visit(self.choose(scope), |variant| variant.draw(scope))
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        self.0.visit(self.choose(scope), |variant| variant.sketch(scope))
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<V::Value, Misfit> {
        let shapes = || (0..V::COUNT).map(|index| self.0.visit(index, |variant| variant.shape()));
        if let Some(Shape::Call(..)) = shapes().next() {
            return self.0.visit(0, |variant| variant.build(literal, scope));
        }
        match shapes().position(|shape| shape.names(literal.core())) {
            Some(index) => {
                self.retrace(index, scope);
                self.0.visit(index, |variant| variant.build(literal.core(), scope))
            }
            None => {
                let names: Vec<_> = shapes().map(|shape| format!("`{}`", shape.name())).collect();
                Err(Misfit::expected(&names.join(" or "), literal))
            }
        }
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        for index in 0..V::COUNT {
            self.0.visit(index, |variant| match variant.shape().name() {
                name if V::COUNT == 1 || name == "Some" => variant.explain(path, scope, notes),
                name => variant.explain(&format!("{path}.{}", tail(name).1), scope, notes),
            });
        }
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.fitting(scope).next().is_some()
    }
}

macro_rules! variant_lists {
    ($($count:literal: $($type:ident $index:tt)*;)*) => {$(
        impl<T, $($type: Variant<Value = T>),*> Variants for ($($type,)*) {
            type Value = T;
            const COUNT: usize = $count;

            fn visit<R>(&self, index: usize, f: impl FnOnce(&dyn Variant<Value = T>) -> R) -> R {
                match index {
                    $($index => f(&self.$index),)*
                    _ => unreachable!("a choice is below its count"),
                }
            }
        }
    )*};
}

variant_lists! {
    2: A 0 B 1;
    3: A 0 B 1 C 2;
}

pub(super) fn either<T>(
    first: impl Variant<Value = T>,
    second: impl Variant<Value = T>,
) -> impl Source<Value = T> {
    Sum((first, second))
}

pub(super) fn holding<S: Source, T>(
    name: &'static str,
    source: S,
    make: fn(S::Value) -> T,
) -> impl Variant<Value = T> {
    product(Shape::Positional(name, 1), Field(source), make)
}

fn optional<S: Source>(source: S) -> impl Source<Value = Option<S::Value>> {
    Sum((product(Shape::Unit("None"), (), |()| None), holding("Some", source, Some)))
}

impl<T: Symbolic> Symbolic for Option<T> {
    fn source() -> impl Source<Value = Self> {
        optional(T::source())
    }

    fn fix(&self) {
        self.iter().for_each(T::fix);
    }
}

impl<T: Ranged> Ranged for Option<T> {
    type End = T::End;

    fn within(limits: Limits<T::End>) -> impl Source<Value = Self> {
        optional(T::within(limits))
    }
}

impl<T: Container> Container for Option<T> {
    type Item = T::Item;

    fn of(item: impl Source<Value = T::Item>) -> impl Source<Value = Self> {
        optional(T::of(item))
    }
}

impl<T: Symbolic, E: Symbolic> Symbolic for Result<T, E> {
    fn source() -> impl Source<Value = Self> {
        Sum((holding("Ok", T::source(), Ok), holding("Err", E::source(), Err)))
    }

    fn fix(&self) {
        self.as_ref().map_or_else(E::fix, T::fix);
    }
}

impl<T: Symbolic> Symbolic for Bound<T> {
    fn source() -> impl Source<Value = Self> {
        Sum((
            product(Shape::Unit("std::ops::Bound::Unbounded"), (), |()| Bound::Unbounded),
            holding("std::ops::Bound::Included", T::source(), Bound::Included),
            holding("std::ops::Bound::Excluded", T::source(), Bound::Excluded),
        ))
    }

    fn fix(&self) {
        if let Bound::Included(end) | Bound::Excluded(end) = self {
            end.fix();
        }
    }
}

/// What `#[derive(Symbolic)]` says about a type. A struct is one variant.
pub trait Derive: Sized {
    const VARIANTS: usize;
    /// How many times the type may recur below an outermost value of it.
    const MAX_DEPTH: usize;
    /// The paths of the variants that have `skip`.
    const SKIPPED: &[&str];

    /// Hands `f` a variant's source. It is made on demand, as it may hold this type's own.
    fn visit<R>(index: usize, f: impl FnOnce(&dyn Variant<Value = Self>) -> R) -> R;
}

/// The values of a derived type, down to its greatest depth.
pub struct Derived<T>(pub PhantomData<T>);

impl<T: Derive> Variants for Derived<T> {
    type Value = T;
    const COUNT: usize = T::VARIANTS;

    fn visit<R>(&self, index: usize, f: impl FnOnce(&dyn Variant<Value = T>) -> R) -> R {
        T::visit(index, f)
    }
}

impl<T: Derive> Derived<T> {
    const VARIANTS: Sum<Self> = Sum(Self(PhantomData));

    /// Runs `f` in the scope of a new value's fields, or `too_deep` if there can be no such value.
    fn enter<R>(
        scope: &Scope,
        trial: bool,
        f: impl FnOnce(&Scope) -> R,
        too_deep: impl FnOnce() -> R,
    ) -> R {
        let type_name = std::any::type_name::<T>();
        let (mut depth, mut outer) = (0, scope.level);
        while let Some(level) = outer {
            if level.type_name == type_name {
                depth += 1;
                // The smallest value of a type never holds that type, so a trial need not recur.
                if depth > T::MAX_DEPTH || level.trial {
                    return too_deep();
                }
            }
            outer = level.outer;
        }
        let level = Level { type_name, outer: scope.level, trial };
        let tight = scope.tight || depth == T::MAX_DEPTH;
        f(&Scope { level: Some(&level), tight, pattern: None, ..*scope })
    }
}

impl<T: Derive> Source for Derived<T> {
    type Value = T;

    fn is_flat(&self) -> bool {
        T::MAX_DEPTH > 0 && Self::VARIANTS.is_flat()
    }

    fn draw(&self, scope: &Scope) -> T {
        Self::enter(scope, false, |scope| Self::VARIANTS.draw(scope), || no_value())
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        Self::enter(scope, false, |scope| Self::VARIANTS.sketch(scope), || no_value())
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<T, Misfit> {
        let too_deep = || Err(Misfit(format!("it recurs more than {} deep", T::MAX_DEPTH)));
        Self::enter(scope, false, |scope| Self::VARIANTS.build(literal, scope), too_deep)
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        let type_name = std::any::type_name::<T>();
        let key = (type_name, scope.len, scope.nested);
        let recurs = note_cycle(type_name, scope, notes);
        if let Some(first) = notes.explained.iter().find(|first| first.key == key) {
            let returns_to = first.returns_to.clone();
            notes.collections += usize::from(first.has_collections);
            if first.has_bounds && !recurs {
                notes.bound(path, format!("as for {}", first.path));
            }
            for outer in returns_to {
                note_cycle(outer, scope, notes);
            }
            return;
        }
        let (index, bounds, collections) =
            (notes.explained.len(), notes.bounds.len(), notes.collections);
        notes.explained.push(Explained {
            key,
            path: path.into(),
            has_bounds: false,
            has_collections: true,
            max_depth: T::MAX_DEPTH,
            returns_to: Vec::new(),
        });
        let level = Level { type_name, outer: scope.level, trial: false };
        T::SKIPPED.iter().for_each(|name| notes.bound(path, format_args!("never `{name}`")));
        Self::VARIANTS.explain(
            path,
            &Scope { level: Some(&level), pattern: None, ..*scope },
            notes,
        );
        notes.explained[index].has_bounds = notes.bounds.len() > bounds;
        notes.explained[index].has_collections = notes.collections > collections;
    }

    fn fits(&self, scope: &Scope) -> bool {
        Self::enter(scope, true, |scope| Self::VARIANTS.fits(scope), || false)
    }
}

/// If a value of the type `target` encloses `scope`, it recurs, and so does each type between the
/// two. Any of their depths may be the one that cuts a value short, so all are stated.
fn note_cycle(target: &'static str, scope: &Scope, notes: &mut Notes) -> bool {
    let levels = std::iter::successors(scope.level, |level| level.outer);
    let enclosing: Vec<_> = levels.map(|level| level.type_name).collect();
    let Some(last) = enclosing.iter().position(|name| *name == target) else { return false };
    for known in notes.explained.iter_mut().filter(|it| enclosing[..=last].contains(&it.key.0)) {
        if !known.returns_to.contains(&target) {
            known.returns_to.push(target);
        }
        let name = tail(known.key.0.split('<').next().unwrap_or_default()).1;
        let line = format!("{name}: recursion at most {} deep", known.max_depth);
        if !notes.bounds.contains(&line) {
            notes.bounds.push(line);
        }
    }
    true
}
