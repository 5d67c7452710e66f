//! Runs a saved case.

use super::SavedCase;
use crate::hooks::Fault;
use crate::job::{Job, panic_text};
use crate::script::{self, Given, Origin, Running, Stop};
use crate::test::Test;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// How a saved case ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Replayed {
    /// The test passed.
    Passed,
    /// The case no longer fits the test's types, bounds or assumptions, for this reason.
    Stale(String),
    /// The case needs what symx cannot do here, such as a stub with no engine.
    Skipped(String),
    /// The test failed.
    Failed {
        /// `None` for a panic, which the panic hook has seen.
        fault: Option<Fault>,
        /// What went wrong.
        message: String,
    },
}

impl Replayed {
    /// How this thread's case ends, if symx has begun to unwind it. That aborts in a frame which
    /// cannot unwind, such as that of a stub for a C function, so a panic hook asks this too.
    pub fn cut_short() -> Option<Self> {
        Some(match script::stop()? {
            // What the case recorded has passed. The values after it were made up.
            Stop::Stale(_) if script::is_past_the_end() => Self::Passed,
            Stop::Stale(reason) => Self::Stale(reason),
            Stop::Skipped(reason) => Self::Skipped(reason),
            Stop::Fault(fault, message) => Self::Failed { fault: Some(fault), message },
        })
    }
}

/// A saved case together with its test.
#[derive(Debug)]
pub struct Replay<'a> {
    test: &'a Test,
    case: &'a SavedCase,
}

impl<'a> Replay<'a> {
    /// Runs the case whose [`Self::address`] it is given, catching nothing.
    ///
    /// It is for the engine, which must see the values being built to know their heap blocks.
    /// A case that turns out to be stale ends in a false assumption.
    pub const ENTRY: extern "C-unwind" fn(usize) = enter;

    /// Pairs a case with the test that it calls.
    pub fn new(test: &'a Test, case: &'a SavedCase) -> Self {
        Self { test, case }
    }

    /// The argument for [`Self::ENTRY`], which is valid while `self` stays where it is.
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    /// Builds the parameters without running the body.
    ///
    /// # Errors
    /// With the reason, if the case does not fit their types or bounds.
    pub fn fits(&self) -> Result<(), String> {
        match self.attempt(|_| (self.test.perform)(Job::Build(&self.case.inputs))) {
            Replayed::Stale(reason) => Err(reason),
            Replayed::Passed | Replayed::Skipped(_) | Replayed::Failed { .. } => Ok(()),
        }
    }

    /// Builds the parameters and runs the body, on this thread.
    pub fn run(&self) -> Replayed {
        self.attempt(|script| {
            (self.test.perform)(Job::Replay(&self.case.inputs));
            script.check_observations();
        })
    }

    fn start(&self) -> Running {
        let any = self.case.any.iter().cloned().map(Given::Literal).collect();
        Running::start(Origin::Saved, any, self.case.observed.clone())
    }

    fn attempt(&self, work: impl FnOnce(&Running)) -> Replayed {
        let (called, own) = (&self.case.function, self.test.function);
        if called != own {
            return Replayed::Stale(format!("it calls `{called}`, not `{own}`"));
        }
        let script = self.start();
        let result = catch_unwind(AssertUnwindSafe(|| work(&script)));
        match (Replayed::cut_short(), result) {
            (Some(replayed), _) => replayed,
            (None, Err(panic)) => {
                let message = panic_text(&*panic).unwrap_or("Box<dyn Any>").to_owned();
                Replayed::Failed { fault: None, message }
            }
            (None, Ok(())) => Replayed::Passed,
        }
    }
}

extern "C-unwind" fn enter(address: usize) {
    // SAFETY: `ENTRY` is only given what `Replay::address` returned, while that replay lives.
    let replay = unsafe { &*std::ptr::with_exposed_provenance::<Replay>(address) };
    let _script = replay.start();
    (replay.test.perform)(Job::Replay(&replay.case.inputs));
}
