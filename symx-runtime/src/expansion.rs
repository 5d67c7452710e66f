//! What the macros' expansions refer to. None of it is stable.

pub use crate::body::note_bounds;
pub use crate::executor::block_on;
pub use crate::job::{Job, Returned};
pub use crate::script::Given;
pub use crate::setup::SetupSite;
pub use crate::source::Source;
pub use crate::source::adapter::{accepted, computed_len, filter, len, max_len, skipped};
#[cfg(feature = "arbitrary")]
pub use crate::source::arbitrary::from_bytes;
pub use crate::source::dependent::dependent;
pub use crate::source::listed::{one_of_ranges, one_of_values};
pub use crate::source::pattern::{Pattern, regex};
pub use crate::source::product::{Field, Shape, product};
pub use crate::source::sum::{Constructed, Derive, Derived, Variant};
pub use crate::source::tuple::Spread;
pub use crate::stub::{is_optimized, stub};
pub use crate::symbolic::fix_bytes;
pub use crate::test::{CoverSite, Registration, Test};
pub use inventory::submit;

use crate::host::{Host, Settings};
use crate::script::{InTest, Origin, Running, Stop};
use crate::source::erased::{Erased, borrowed, erase};
use crate::source::tuple::Constructor;
use crate::source::wrapper::lent;
use crate::source::{Container, Limits, Ranged};
use crate::{Symbolic, hooks, job};
use std::borrow::Borrow;
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// Names a type as an argument, so that it is known before the user's closures are checked.
pub type Type<T> = PhantomData<T>;

/// A type with no bounds.
pub fn whole<T: Symbolic>(_: Type<T>) -> Erased<(), T> {
    erase!((), T::fix, |()| T::source())
}

/// Applies `range`.
pub fn range<T: Ranged, R: RangeBounds<T::End>>(_: Type<T>, range: R) -> Erased<R, T> {
    erase!(range, fix_bytes, |range| {
        T::within((range.start_bound().cloned(), range.end_bound().cloned()))
    })
}

/// The ends of a range in a `one_of`.
pub fn limits<T: Copy>(range: impl RangeBounds<T>) -> Limits<T> {
    (range.start_bound().cloned(), range.end_bound().cloned())
}

/// Ends the run with no verdict, as symx cannot do `what`.
pub fn unsupported(what: &str) -> ! {
    hooks::unsupported(&symx_abi::Text::new(what))
}

/// Applies `each`.
pub fn each<T: Container, S: Source<Value = T::Item>>(
    _: Type<T>,
    item: impl FnOnce(Type<T::Item>) -> S,
) -> Erased<S, T> {
    erase!(item(PhantomData), fix_bytes, |item| T::of(borrowed(item)))
}

/// Applies `with`. `name` is the function as the user wrote it.
pub fn with<T, A>(
    _: Type<T>,
    name: &'static str,
    function: impl Constructor<A, T>,
) -> impl Source<Value = T> {
    function.results(name)
}

/// Applies `with` to a function of one argument, which has bounds of its own.
pub fn with_one<T, A, S: Source<Value = A>>(
    _: Type<T>,
    name: &'static str,
    function: impl Fn(A) -> T,
    argument: impl FnOnce(Type<A>) -> S,
) -> impl Source<Value = T> {
    product(Shape::Call(name, 1), Field(argument(PhantomData)), function)
}

/// Lends the values of `owned` to a `&T`.
pub fn lend<'a, T: ?Sized, S: Source<Value: Borrow<T> + 'a>>(
    _: Type<&'a T>,
    owned: S,
) -> impl Source<Value = &'a T> {
    let make = |value: Box<S::Value>| Borrow::<T>::borrow(&*crate::hooks::kept(Box::leak(value)));
    lent(owned, make, |value| value.prefixed("&"))
}

/// Lends the values of `owned` to a `&mut T`.
pub fn lend_mut<'a, T: ?Sized, S: Source<Value: std::borrow::BorrowMut<T> + 'a>>(
    _: Type<&'a mut T>,
    owned: S,
) -> impl Source<Value = &'a mut T> {
    let make = |value: Box<S::Value>| {
        std::borrow::BorrowMut::<T>::borrow_mut(crate::hooks::kept(Box::leak(value)))
    };
    lent(owned, make, |value| value.prefixed("&mut "))
}

/// Runs a `cover!`.
pub fn cover(condition: bool, label: &'static str) {
    // SAFETY: the pointer and the length are the parts of a static string.
    unsafe { hooks::cover(condition as u64, label.as_ptr(), label.len()) }
}

/// A value in a `call!`'s `any = (..)` that is written as a literal, and so may leave its type out.
#[track_caller]
pub fn given_literal(text: &str) -> Given {
    match crate::literal::read(text) {
        Some(literal) => Given::Literal(literal),
        None => panic!("`any = (..)` cannot read `{text}`; put it in a variable and give that"),
    }
}

/// A value in a `call!`'s `any = (..)` that is computed.
pub fn given_value<T: Send + 'static>(value: T) -> Given {
    Given::Value(Box::new(value))
}

/// Runs a `call!`.
#[track_caller]
pub fn call<R: Returned, const N: usize>(
    test: &Test,
    host: &'static Host,
    any: [Given; N],
    observed: &[(&str, &str)],
    body: impl FnOnce() -> R,
) {
    if InTest::is_entered() {
        // Inside a symbolic test the call is part of that test, and shares its inputs and verdict.
        let own_values = N != 0 || !observed.is_empty();
        assert!(!own_values, "inside a symbolic test, `call!` takes no `any` or `observed`");
        return job::judge(test, body);
    }
    let observed = observed.iter().map(|&(label, text)| (label.into(), text.into())).collect();
    host.introduce();
    // Only `any` needs them, and looking them up reads the manifests.
    let settings = if N == 0 { Settings::DEFAULT } else { (host.settings)(test) };
    let script = Running::start(Origin::Call { max_len: settings.max_len }, any.into(), observed);
    let result = catch_unwind(AssertUnwindSafe(|| {
        crate::readings::start(&settings);
        job::judge(test, body);
    }));
    match (script.stop(), result) {
        (Some(Stop::Stale(why)), _) => panic!("this case does not fit `{}`: {why}", test.function),
        (Some(Stop::Skipped(why)), _) => eprintln!("symx: skipped `{}`: {why}", test.function),
        (Some(Stop::Fault(_, message)), _) => panic!("{message}"),
        (None, Err(panic)) => resume_unwind(panic),
        (None, Ok(())) => script.check_observations(),
    }
}

/// Stands in for the source of `#[symx(arbitrary)]`, so that the error names the feature.
#[cfg(not(feature = "arbitrary"))]
pub fn from_bytes<T: NeedsFeature>(marker: Type<T>, _has_len: bool) -> Erased<(), T> {
    whole(marker)
}

/// Nothing implements it.
#[cfg(not(feature = "arbitrary"))]
#[diagnostic::on_unimplemented(message = "`arbitrary` needs symx's cargo feature `arbitrary`")]
pub trait NeedsFeature: Symbolic {}
