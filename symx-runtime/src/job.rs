//! The things that can be done with a test's parameters and body.

use crate::hooks::{self, Fault};
use crate::literal::{Literal, Misfit};
use crate::script::{self, InTest, Stopped};
use crate::source::product::Fields;
use crate::source::{Notes, Scope};
use crate::test::Test;
use std::any::Any;
use std::cell::Cell;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

/// A request to the code that `#[symbolic_test]` generates, which alone knows the types.
#[derive(Debug)]
pub enum Job<'a> {
    /// Draws the parameters and runs the body.
    Run,
    /// States the parameters' bounds, given the test's `max_len`.
    Explain(&'a mut Notes, usize),
    /// Builds the parameters and runs the body.
    Replay(&'a [Literal]),
    /// Only builds the parameters.
    Build(&'a [Literal]),
}

impl Job<'_> {
    /// Does the job.
    pub fn perform<F: Fields, R: Returned>(
        self,
        test: &Test,
        parameters: &F,
        body: impl FnOnce(F::Values) -> R,
    ) {
        match self {
            Self::Explain(notes, max_len) => {
                let mut names = test.parameters.iter().map(ToString::to_string);
                parameters.explain(&mut names, &Scope::within(max_len), notes);
            }
            job => job.with_values(test, parameters, body),
        }
    }

    /// Its frame holds the values. The runner's thread, which only explains, may have no room for it.
    #[inline(never)]
    fn with_values<F: Fields, R: Returned>(
        self,
        test: &Test,
        parameters: &F,
        body: impl FnOnce(F::Values) -> R,
    ) {
        if matches!(self, Self::Run | Self::Replay(_)) {
            test.set_up();
            if let Some(settings) = crate::host::guest_settings() {
                crate::readings::start(settings);
            }
        }
        let values = match self {
            Self::Run if hooks::describing() == 0 => parameters.draw(&Scope::top()),
            Self::Run => describe(test, parameters),
            Self::Replay(literals) => build(test, parameters, literals),
            Self::Build(literals) => return drop(build(test, parameters, literals)),
            Self::Explain(..) => return,
        };
        let _in_test = InTest::enter();
        judge(test, || body(values));
    }
}

fn describe<F: Fields>(test: &Test, parameters: &F) -> F::Values {
    let mut names = test.parameters.iter().copied();
    let mut report =
        |literal: Literal| hooks::driver().input(names.next(), &literal.coerced().to_string());
    parameters.describe(&mut report).unwrap_or_else(|panic| resume_unwind(panic))
}

fn build<F: Fields>(test: &Test, parameters: &F, literals: &[Literal]) -> F::Values {
    let (wanted, given) = (test.parameters.len(), literals.len());
    if wanted != given {
        let plural = if wanted == 1 { "" } else { "s" };
        script::stale(format!("the test takes {wanted} parameter{plural}, but it gives {given}"));
    }
    let named: Vec<_> = test.parameters.iter().copied().map(Some).zip(literals).collect();
    let built = parameters.build(&mut named.into_iter(), &Scope::top());
    built.unwrap_or_else(|Misfit(reason)| script::stale(reason))
}

/// Runs a body, and fails if it does not end as the test says that it must.
pub(crate) fn judge<R: Returned>(test: &Test, body: impl FnOnce() -> R) {
    match test.should_panic {
        None => body().check(),
        Some(expected) => {
            let mut body = Some(body);
            let payload = catch_panic(expected, &mut || drop(body.take().map(|body| body())));
            check_panic(payload, expected);
        }
    }
}

thread_local! {
    static EXPECTED: Cell<Option<&'static str>> = const { Cell::new(None) };
}

/// The text that `#[should_panic]` will look for, if this thread is in the body of such a test.
pub fn expected_panic() -> Option<&'static str> {
    EXPECTED.get()
}

fn catch_panic(expected: &'static str, body: &mut dyn FnMut()) -> Option<Box<dyn Any + Send>> {
    let outer = EXPECTED.replace(Some(expected));
    // The engine counts the frames that catch, so the body's own must not be inlined into this one.
    let payload = catch_unwind(AssertUnwindSafe(std::hint::black_box(body))).err();
    EXPECTED.set(outer);
    payload
}

fn check_panic(payload: Option<Box<dyn Any + Send>>, expected: &str) {
    let Some(payload) = payload else {
        let message = || "the test did not panic as expected".to_owned();
        hooks::fail(Fault::DidNotPanic, &(&message as _))
    };
    if payload.is::<Stopped>() {
        resume_unwind(payload);
    }
    if expected.is_empty() {
        return;
    }
    let text = panic_text(&*payload);
    let found = text.map_or(0, |text| {
        // SAFETY: each pointer and length are the parts of a string.
        unsafe { hooks::contains(text.as_ptr(), text.len(), expected.as_ptr(), expected.len()) }
    });
    if found == 0 {
        let message = || match text {
            Some(text) => format!("the panic message {text:?} does not contain {expected:?}"),
            None => format!("the panic has no message, but one with {expected:?} was expected"),
        };
        hooks::fail(Fault::DidNotPanic, &(&message as _));
    }
}

pub(crate) fn panic_text(payload: &dyn Any) -> Option<&str> {
    match payload.downcast_ref::<&str>() {
        Some(text) => Some(text),
        None => payload.downcast_ref::<String>().map(String::as_str),
    }
}

/// What a test may return.
#[diagnostic::on_unimplemented(
    message = "a symbolic test cannot return `{Self}`",
    label = "return `()`, or `Result<(), E>` where `E: Debug`"
)]
pub trait Returned {
    /// Fails the test if the value says so.
    fn check(self);
}

impl Returned for () {
    fn check(self) {}
}

impl<E: Debug> Returned for Result<(), E> {
    fn check(self) {
        if let Err(error) = self {
            let message = || format!("the test returned Err({error:?})");
            hooks::fail(Fault::ErrorReturned, &(&message as _));
        }
    }
}
