//! Runs a body on given values, for `call!` and saved cases, by standing in as the driver.

use crate::hooks::{self, Driver, Fault, Flavor, Stub};
use crate::host;
use crate::literal::Literal;
use crate::source::{Scope, Source};
use std::any::Any;
use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

/// A value for one call of `any`.
pub enum Given {
    /// Built once its type is known.
    Literal(Literal),
    /// Compiled into a `call!`.
    Value(Box<dyn Any + Send>),
}

/// Who wrote the values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A `call!` in an ordinary test, whose process runs other tests too.
    Call {
        max_len: usize,
    },
    Saved,
}

/// Why a run was cut short, other than by the test's own panic.
#[derive(Clone, Debug)]
pub(crate) enum Stop {
    Stale(String),
    /// It needs what symx cannot do here.
    Skipped(String),
    Fault(Fault, String),
}

/// The payload of the unwinding that a [`Stop`] starts.
pub(crate) struct Stopped;

struct Script {
    thread: ThreadId,
    origin: Origin,
    /// Where its stubs hold: see [`symx_abi::Patcher`].
    scope: u64,
    has_stubs: bool,
    is_past_the_end: bool,
    any: VecDeque<Given>,
    taken: usize,
    observed: VecDeque<(String, String)>,
    stop: Option<Stop>,
}

static SCRIPTS: Mutex<Vec<Script>> = Mutex::new(Vec::new());
/// The length of [`SCRIPTS`], which is cheaper to ask for.
static RUNNING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static IN_TEST: Cell<bool> = const { Cell::new(false) };
}

/// Marks this thread as running the body of a symbolic test, until it is dropped.
pub(crate) struct InTest(bool);

impl InTest {
    pub(crate) fn enter() -> Self {
        Self(IN_TEST.replace(true))
    }

    pub(crate) fn is_entered() -> bool {
        IN_TEST.get()
    }
}

impl Drop for InTest {
    fn drop(&mut self) {
        IN_TEST.set(self.0);
    }
}

pub(crate) fn any_running() -> bool {
    RUNNING.load(Ordering::Relaxed) != 0
}

fn scripts() -> MutexGuard<'static, Vec<Script>> {
    SCRIPTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Applies `f` to this thread's innermost script.
///
/// A thread that has none may have been started by a script's body. It is taken to be so only if
/// it has no name, since libtest names its threads, and if there is just one script.
fn current<R>(f: impl FnOnce(&mut Script) -> R) -> Option<R> {
    let thread = thread::current();
    let mut scripts = scripts();
    let own = scripts.iter().rposition(|script| script.thread == thread.id());
    let index = own.or((scripts.len() == 1 && thread.name().is_none()).then_some(0))?;
    Some(f(&mut scripts[index]))
}

/// Keeps a script running on this thread until it is dropped.
pub(crate) struct Running(());

impl Running {
    pub(crate) fn start(origin: Origin, any: Vec<Given>, observed: Vec<(String, String)>) -> Self {
        let (thread, any, observed) = (thread::current().id(), any.into(), observed.into());
        static SCOPES: AtomicU64 = AtomicU64::new(1);
        let is_alone = origin == Origin::Saved;
        scripts().push(Script {
            thread,
            origin,
            scope: if is_alone { 0 } else { SCOPES.fetch_add(1, Ordering::Relaxed) },
            has_stubs: false,
            is_past_the_end: false,
            any,
            taken: 0,
            observed,
            stop: None,
        });
        RUNNING.fetch_add(1, Ordering::Relaxed);
        Self(())
    }

    /// What cut the run short, even if the body caught the unwinding.
    pub(crate) fn stop(&self) -> Option<Stop> {
        stop()
    }

    /// Panics if the body has not made every observation that was pinned.
    pub(crate) fn check_observations(&self) {
        if let Some((label, _)) = current(|script| script.observed.pop_front()).flatten() {
            panic!("the test no longer observes {label:?}");
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let mut scripts = scripts();
        let own = scripts.iter().rposition(|script| script.thread == thread::current().id());
        let script = own.map(|index| scripts.remove(index));
        RUNNING.fetch_sub(1, Ordering::Relaxed);
        // Unused values run the user's destructors, which must not find the lock held.
        drop(scripts);
        if let Some(Script { scope, has_stubs: true, .. }) = script
            && let Ok(patcher) = host::patcher()
        {
            (patcher.clear)(scope);
        }
        drop(script);
    }
}

fn record(stop: Stop) {
    current(|script| _ = script.stop.get_or_insert(stop));
}

/// Ends the run because the case does not fit the test.
pub(crate) fn stale(reason: String) -> ! {
    record(Stop::Stale(reason));
    // The engine ends a replay here. Natively, the call unwinds.
    hooks::assume(0);
    std::panic::resume_unwind(Box::new(Stopped))
}

/// The value for a call of `any`. `None` if it is to be drawn instead.
pub(crate) fn next_value<T: 'static>(source: &impl Source<Value = T>) -> Option<Box<T>> {
    let (given, number, origin) = current(|script| {
        script.taken += 1;
        script.is_past_the_end = script.any.is_empty();
        (script.any.pop_front(), script.taken, script.origin)
    })?;
    let built = match given {
        Some(Given::Literal(literal)) => {
            let scope = match origin {
                Origin::Call { max_len } => Scope::within(max_len),
                Origin::Saved => Scope::top(),
            };
            source.build_boxed(&literal, &scope).map_err(|why| why.0)
        }
        Some(Given::Value(value)) => value
            .downcast()
            .map_err(|_| format!("expected a value of type `{}`", std::any::type_name::<T>())),
        None if origin != Origin::Saved => {
            Err("it is missing; give one value for each call of `any`".to_owned())
        }
        // A saved failure has values only up to where it failed, and a fixed test goes further.
        None => return None,
    };
    Some(built.unwrap_or_else(|why| stale(format!("value {number} of `any = (..)`: {why}"))))
}

/// The next value of `any`, unread. `None` if it is to be drawn instead.
#[cfg(feature = "proptest")]
pub(crate) fn next_literal() -> Option<Literal> {
    /// It builds each literal as itself.
    struct Verbatim;

    impl Source for Verbatim {
        type Value = Literal;

        fn draw(&self, _: &Scope) -> Literal {
            Literal::Tuple(Vec::new())
        }

        fn sketch(&self, scope: &Scope) -> Literal {
            self.draw(scope)
        }

        fn build(&self, literal: &Literal, _: &Scope) -> Result<Literal, crate::literal::Misfit> {
            Ok(literal.clone())
        }
    }

    next_value(&Verbatim).map(|literal| *literal)
}

/// The driver that this thread's scripts call for, if there is one.
pub(crate) fn driver() -> Option<&'static dyn Driver> {
    (any_running() && current(|_| ()).is_some()).then_some(&Scripted)
}

/// Answers each draw with its simplest value, and ends runs by unwinding.
struct Scripted;

impl Driver for Scripted {
    fn int(&self, _: u32, low: u64, high: u64, _: Flavor) -> u64 {
        if low > high { 0 } else { low }
    }

    fn choice(&self, _: usize) -> usize {
        0
    }

    fn len(&self, min: usize, _: usize) -> usize {
        min
    }

    fn item(&self, _: bool) {}

    fn bytes_len(&self, min: usize, _: usize, _: bool) -> usize {
        min
    }

    fn fill(&self, _: &mut [u8], _: bool) {}

    fn reject(&self) -> ! {
        record(Stop::Stale("an assumption of the test is false for it".to_owned()));
        std::panic::resume_unwind(Box::new(Stopped))
    }

    fn unsupported(&self, what: &str) -> ! {
        record(Stop::Skipped(format!("it reaches {what}")));
        std::panic::resume_unwind(Box::new(Stopped))
    }

    fn stub(&self, stub: &Stub) -> Result<(), String> {
        crate::stub::paused(|| {
            let name = stub.name.get();
            let patcher =
                host::patcher().map_err(|why| format!("a stub of `{name}`, and {why}"))?;
            current(|script| script.has_stubs = true);
            // SAFETY: whoever made the stub vouches that its two functions have one type.
            crate::stub::outcome(unsafe { (patcher.add)(stub, scope()) })
        })
    }

    fn fail(&self, fault: Fault, message: &str) -> ! {
        record(Stop::Fault(fault, message.to_owned()));
        std::panic::resume_unwind(Box::new(Stopped))
    }

    fn describing(&self) -> bool {
        current(|script| !script.observed.is_empty()) == Some(true)
    }

    fn input(&self, _: Option<&str>, _: &str) {}

    fn observed(&self, label: &str, text: &str) {
        let Some(Some((pinned, was))) = current(|script| script.observed.pop_front()) else {
            return;
        };
        assert!(pinned == label, "the test observed {label:?} where it used to observe {pinned:?}");
        assert!(was == text, "the observed value {label:?} changed\n  was: {was}\n  now: {text}");
    }

    fn cover(&self, _: bool, _: &str) {}
}

/// Whether the latest value of `any` was made up, as the saved case had none left.
pub(crate) fn is_past_the_end() -> bool {
    any_running() && current(|script| script.is_past_the_end) == Some(true)
}

/// The scope of this thread's stubs.
pub(crate) fn scope() -> u64 {
    if any_running() { current(|script| script.scope).unwrap_or(0) } else { 0 }
}

/// What has cut this thread's run short.
pub(crate) fn stop() -> Option<Stop> {
    current(|script| script.stop.clone()).flatten()
}
