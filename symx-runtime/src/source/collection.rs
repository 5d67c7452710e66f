//! Arrays, lists, sets and maps.

use super::cow::Cows;
use super::deque::Deques;
use super::wrapper::Wrapped;
use super::{Container, Len, Notes, Scope, Source, no_value, state};
use crate::hooks::kept;
use crate::literal::{Literal, Misfit};
use crate::saved::trail::{self, Drawn};
use crate::{Symbolic, hooks};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::hash::{BuildHasher, Hash};
use std::rc::Rc;
use std::sync::Arc;

fn build_items<S: Source>(
    source: &S,
    literal: &Literal,
    len: Len,
    draws_len: bool,
    scope: &Scope,
) -> Result<Vec<S::Value>, Misfit> {
    if let Some(bytes) = source.build_bytes(literal) {
        len.check(bytes.len(), "item")?;
        trail::note(|| Drawn::Bytes(literal.bytes().unwrap_or_default()));
        return Ok(bytes);
    }
    let literals = literal.items().ok_or_else(|| Misfit::expected("a list", literal))?;
    len.check(literals.len(), "item")?;
    if draws_len && !source.is_byte() {
        trail::note(|| Drawn::Len(literals.len()));
    }
    let mut items = Vec::with_capacity(literals.len());
    for literal in literals.iter() {
        items.push(source.build(literal, scope)?);
    }
    if source.is_byte() {
        trail::join_bytes(items.len());
    }
    Ok(items)
}

fn boxed_array<T, const N: usize>(items: Vec<T>) -> Box<[T; N]> {
    items.try_into().unwrap_or_else(|_| unreachable!("the caller counts the items"))
}

struct Array<S, const N: usize>(S);

impl<S: Source, const N: usize> Source for Array<S, N> {
    type Value = [S::Value; N];

    fn draw(&self, scope: &Scope) -> Self::Value {
        self.0.draw_array(scope)
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        match self.0.sketch_array(N, scope) {
            bytes @ Literal::Bytes(_) => bytes.prefixed("*"),
            array => array,
        }
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<Self::Value, Misfit> {
        let items = build_items(&self.0, literal, Len { min: N, max: N }, false, scope)?;
        items.try_into().map_err(|_| Misfit::expected("an array", literal))
    }

    fn draw_boxed(&self, scope: &Scope) -> Box<Self::Value> {
        boxed_array(self.0.draw_items(N, scope))
    }

    fn build_boxed(&self, literal: &Literal, scope: &Scope) -> Result<Box<Self::Value>, Misfit> {
        build_items(&self.0, literal, Len { min: N, max: N }, false, scope).map(boxed_array)
    }

    fn boxes_in_place(&self) -> bool {
        true
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        notes.moves::<S::Value>();
        self.0.explain(&format!("{path}[_]"), scope, notes);
    }

    fn fits(&self, scope: &Scope) -> bool {
        N == 0 || self.0.fits(scope)
    }
}

impl<T: Symbolic, const N: usize> Symbolic for [T; N] {
    fn source() -> impl Source<Value = Self> {
        Array(T::source())
    }

    fn fix(&self) {
        self.iter().for_each(T::fix);
    }
}

impl<T, const N: usize> Container for [T; N] {
    type Item = T;

    fn of(item: impl Source<Value = T>) -> impl Source<Value = Self> {
        Array(item)
    }
}

/// Lists of another source's values, as long as the scope allows.
struct List<S>(S);

impl<S: Source> List<S> {
    /// A pattern reaches the items only if they are bytes, which are drawn at once.
    fn items<'a>(&self, scope: &Scope<'a>) -> Scope<'a> {
        match scope.pattern {
            Some(_) if self.0.is_byte() => Scope { pattern: scope.pattern, ..scope.items() },
            _ => scope.items(),
        }
    }

    fn len(&self, scope: &Scope) -> Len {
        if !scope.tight || self.0.fits(&scope.items()) {
            scope.len
        } else if scope.len.min == 0 {
            Len { min: 0, max: 0 }
        } else {
            no_value()
        }
    }
}

impl<S: Source> Source for List<S> {
    type Value = Vec<S::Value>;

    fn draw(&self, scope: &Scope) -> Self::Value {
        self.0.draw_list(self.len(scope), &self.items(scope))
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        self.0.sketch_list(self.len(scope), &self.items(scope))
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<Self::Value, Misfit> {
        if let Some(pattern) = self.items(scope).pattern {
            pattern.check(&literal.as_bytes().unwrap_or_default(), literal)?;
        }
        build_items(&self.0, literal, scope.len, true, &scope.items())
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        notes.len(path, scope.len, "item");
        self.items(scope).pattern.inspect(|pattern| pattern.explain(path, false, notes));
        notes.moves::<S::Value>();
        self.0.explain(&format!("{path}[_]"), &scope.items(), notes);
    }

    fn fits(&self, scope: &Scope) -> bool {
        scope.len.min == 0 || self.0.fits(&scope.items())
    }
}

/// A collection whose keys are all different.
trait Keyed: FromIterator<Self::Entry> {
    type Entry;

    /// The states that `from_iter` never gives. Safe code cannot see the shape of a B-tree.
    const STATES: &[&str];

    fn count(&self) -> usize;

    /// Whether `a` may be drawn just before `b`. Drawing ordered keys only in ascending order gives
    /// each collection once, where any order would give it once for every permutation.
    fn may_precede(_a: &Self::Entry, _b: &Self::Entry) -> bool {
        true
    }
}

/// A list, taken as a set or a map. Lists that repeat a key are dropped.
struct Distinct<S, C> {
    list: List<S>,
    constructor: &'static str,
    collection: std::marker::PhantomData<C>,
}

impl<S: Source, C: Keyed<Entry = S::Value>> Source for Distinct<S, C> {
    type Value = C;

    fn draw(&self, scope: &Scope) -> C {
        let entries = self.list.draw(scope);
        let count = entries.len();
        for pair in entries.windows(2) {
            hooks::assume(C::may_precede(&pair[0], &pair[1]) as u64);
        }
        let collection = C::from_iter(entries);
        hooks::assume((collection.count() == count) as u64);
        collection
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        self.list.sketch(scope).into_array().passed_to(self.constructor)
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<C, Misfit> {
        let entries = self.list.build(literal, scope)?;
        let count = entries.len();
        let collection = C::from_iter(entries);
        if collection.count() == count {
            Ok(collection)
        } else {
            Err(Misfit::expected("keys that are all different", literal))
        }
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        self.list.explain(path, scope, notes);
        notes.states(C::STATES);
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.list.fits(scope)
    }
}

macro_rules! list {
    ($type:ty $(where T: $bound:path)?, $make:expr, $dress:expr, [$($state:ident)?]) => {
        list!($type $(where T: $bound)?, |inner| Wrapped {
            inner,
            make: $make,
            dress: $dress,
            states: &[$(state::$state)?]
        });
    };
    ($type:ty $(where T: $bound:path)?, |$list:ident| $source:expr) => {
        impl<T: Symbolic $(+ $bound)?> Symbolic for $type {
            fn source() -> impl Source<Value = Self> {
                Self::of(T::source())
            }

            fn fix(&self) {
                self.iter().for_each(T::fix);
            }
        }

        impl<T $(: $bound)?> Container for $type {
            type Item = T;

            fn of(item: impl Source<Value = T>) -> impl Source<Value = Self> {
                let $list = List(item);
                $source
            }
        }
    };
}

fn converted(list: Literal) -> Literal {
    list.into_vec().followed_by(".into()")
}

fn mutable(list: Literal) -> Literal {
    list.into_array().followed_by("[..]").prefixed("&mut ")
}

fn linked(list: Literal) -> Literal {
    list.into_array().passed_to("std::collections::LinkedList::from")
}

fn heap(list: Literal) -> Literal {
    list.into_array().passed_to("std::collections::BinaryHeap::from")
}

list!(Vec<T>, |items| items, Literal::into_vec, [FULL]);
list!(&[T], |items| &*kept(items.leak()), |list| list.followed_by("[..]").prefixed("&"), [APART]);
list!(&mut [T], |items| kept(items.leak()), mutable, [APART]);
list!(Box<[T]>, Into::into, converted, []);
list!(Rc<[T]>, Into::into, converted, [ONE_OWNER]);
list!(Arc<[T]>, Into::into, converted, [ONE_OWNER]);
list!(Cow<'_, [T]> where T: Clone, |contents| Cows::<_, [T]> {
    contents,
    leak: |items| kept(items.leak()),
    dress: |list, borrowed| match borrowed {
        true => list.into_vec().followed_by(".leak()"),
        false => converted(list),
    },
});
list!(VecDeque<T>, |lists| Deques(lists));
list!(LinkedList<T>, LinkedList::from_iter, linked, []);
// Making a heap of a list that is one already moves nothing, so every layout is drawn.
list!(BinaryHeap<T> where T: Ord, Into::into, heap, [FULL]);

macro_rules! keyed {
    (
        [$($generics:tt)*] $type:ty, of $entry:ty, made of [$($part:ident),*], $constructor:literal,
        [$($state:ident)?],
        fix |$fixed:pat_param| $fix:expr $(, ordered |$a:ident, $b:ident| $precedes:expr)?
    ) => {
        impl<$($generics)*> Keyed for $type {
            type Entry = $entry;

            const STATES: &[&str] = &[$(state::$state)?];

            fn count(&self) -> usize {
                self.len()
            }

            $(fn may_precede($a: &$entry, $b: &$entry) -> bool {
                $precedes
            })?
        }

        impl<$($generics)*> Symbolic for $type where $($part: Symbolic),* {
            fn source() -> impl Source<Value = Self> {
                Self::of(<$entry>::source())
            }

            fn fix(&self) {
                for $fixed in self {
                    $fix;
                }
            }
        }

        impl<$($generics)*> Container for $type {
            type Item = $entry;

            fn of(item: impl Source<Value = $entry>) -> impl Source<Value = Self> {
                let constructor = concat!("std::collections::", $constructor);
                Distinct { list: List(item), constructor, collection: std::marker::PhantomData }
            }
        }
    };
}

keyed! {
    [K: Ord] BTreeSet<K>, of K, made of [K], "BTreeSet::from", [],
    fix |key| key.fix(), ordered |a, b| a < b
}
keyed! {
    [K: Ord, V] BTreeMap<K, V>, of (K, V), made of [K, V], "BTreeMap::from", [],
    fix |entry| entry.fix(), ordered |a, b| a.0 < b.0
}
// `from` exists only for the default hasher.
keyed! {
    [K: Eq + Hash, H: BuildHasher + Default] HashSet<K, H>, of K, made of [K], "HashSet::from_iter",
    [NEW_TABLE], fix |key| key.fix()
}
keyed! {
    [K: Eq + Hash, V, H: BuildHasher + Default] HashMap<K, V, H>, of (K, V), made of [K, V],
    "HashMap::from_iter", [NEW_TABLE], fix |entry| entry.fix()
}
