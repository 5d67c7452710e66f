//! The confirmed failures, one for each place, and how they reach the harness.

use super::{Sink, concrete};
use crate::exec::Executor;
use crate::ir::Addr;
use crate::native::{End, Minimizer, Run};
use crate::outcome::{Case, Event, Failure, FailureKind, Tape, Witness};
use crate::tuning::drive::DESCRIBING;
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::time::Duration;

pub struct Failures<'a> {
    sink: Sink<'a>,
    /// Those that the harness has been told of.
    reported: Vec<Failure>,
    /// The kind and location of each, whether it is reported or still being minimized.
    places: Vec<(FailureKind, Option<String>)>,
    minimizing: VecDeque<Run>,
    minimizer: Option<Minimizer>,
    /// A worker may have to wait for a core, so it reports at once.
    is_in_worker: bool,
    /// The call stacks and script locations at which a fault has led to a failure.
    pub(super) confirmed: FxHashSet<(Vec<Addr>, Option<u64>)>,
    pub(super) native_runs: u64,
}

impl<'a> Failures<'a> {
    pub fn new(sink: Sink<'a>) -> Self {
        Self {
            sink,
            reported: Vec::new(),
            places: Vec::new(),
            minimizing: VecDeque::new(),
            minimizer: None,
            is_in_worker: false,
            confirmed: FxHashSet::default(),
            native_runs: 0,
        }
    }

    pub fn any(&self) -> bool {
        !self.places.is_empty()
    }

    pub fn reported(&self) -> &[Failure] {
        &self.reported
    }

    pub fn into_reported(self) -> Vec<Failure> {
        self.reported
    }

    pub fn is_minimizing(&self) -> bool {
        !self.minimizing.is_empty()
    }

    pub fn native_runs(&self) -> u64 {
        self.native_runs
    }

    /// Makes a fresh fork report only what it finds from now on.
    pub fn after_fork(&mut self) {
        self.is_in_worker = true;
        self.reported.clear();
        self.native_runs = 0;
    }

    /// Reports a failure, unless there has been one at its place.
    pub fn report(&mut self, exec: &mut Executor, failure: Failure) {
        if self.claim(exec, failure.kind, &failure.location) {
            self.finish_minimizing(exec);
            self.publish(failure);
        }
    }

    /// Likewise for a failed native run, which is first minimized for up to `time`.
    pub fn report_run(&mut self, exec: &mut Executor, run: Run, time: Duration) {
        let End::Failed { kind, location, .. } = &run.end else { return };
        if !self.claim(exec, *kind, location) {
            return;
        }
        // A longer search could be stuck in a query when Ctrl-C comes, and would lose the failure.
        let can_wait = exec.budget.is_winding_down() && !self.is_in_worker;
        if can_wait && self.minimizer.is_none() {
            self.minimizer = exec.runner.minimizer();
        }
        match &self.minimizer {
            Some(minimizer) => {
                minimizer.add(run.clone(), time);
                self.minimizing.push_back(run);
            }
            None => {
                let small = exec.runner.minimize(&run, time);
                self.publish_run(exec, small);
            }
        }
    }

    /// Whether the run fails at the place of an earlier failure.
    pub fn knows(&self, run: &Run) -> bool {
        let End::Failed { kind, location, .. } = &run.end else { return false };
        self.places.contains(&(*kind, location.clone()))
    }

    /// Starts minimizing what may become the first failure, if a wind-down would follow it.
    pub fn head_start(&self, exec: &Executor, run: &Run, time: Duration) -> Option<Minimizer> {
        let is_first = matches!(run.end, End::Failed { .. }) && !self.any();
        let minimizer =
            (is_first && exec.budget.winds_down()).then(|| exec.runner.minimizer())??;
        minimizer.add(run.clone(), time);
        Some(minimizer)
    }

    /// Reports the run that has had a [`Self::head_start`].
    pub fn report_begun(&mut self, exec: &mut Executor, run: Run, minimizer: Minimizer) {
        if let End::Failed { kind, location, .. } = &run.end
            && self.claim(exec, *kind, location)
        {
            assert!(self.minimizer.replace(minimizer).is_none(), "no failure came before it");
            self.minimizing.push_back(run);
        }
    }

    /// Reports the failures that have been minimized by now.
    pub fn report_minimized(&mut self, exec: &mut Executor) {
        self.take_minimized(exec, |minimizer, _| minimizer.poll());
    }

    /// Waits for the rest. One that cannot be minimized is reported as it is.
    pub fn finish_minimizing(&mut self, exec: &mut Executor) {
        let runner = std::rc::Rc::clone(&exec.runner);
        self.take_minimized(exec, |minimizer, run| {
            Some(minimizer.wait().unwrap_or_else(|| runner.minimize(run, Duration::ZERO)))
        });
    }

    fn take_minimized(
        &mut self,
        exec: &mut Executor,
        next: impl Fn(&Minimizer, &Run) -> Option<Run>,
    ) {
        while let Some(run) = self.minimizing.front()
            && let Some(run) = self.minimizer.as_ref().and_then(|it| next(it, run))
        {
            self.minimizing.pop_front();
            self.publish_run(exec, run);
        }
    }

    /// Whether this is the first failure at its place.
    fn claim(&mut self, exec: &mut Executor, kind: FailureKind, location: &Option<String>) -> bool {
        let place = (kind, location.clone());
        let is_new = !self.places.contains(&place);
        if is_new {
            self.places.push(place);
            exec.budget.count_failure(&exec.m);
        }
        is_new
    }

    fn publish_run(&mut self, exec: &mut Executor, run: Run) {
        let End::Failed { kind, message, location } = run.end else {
            unreachable!("minimizing a failure gives a failure")
        };
        let (mut case, output, backtrace) = (run.case, run.output, run.backtrace);
        // The run that was to describe it ended otherwise, or could not be made.
        if !run.is_described {
            case = case_of(exec, &run.tape);
        }
        let confirmed_by = Witness::Native;
        self.publish(Failure { kind, message, location, case, confirmed_by, output, backtrace });
    }

    fn publish(&mut self, failure: Failure) {
        tracing::info!(kind = ?failure.kind, location = failure.location, "a failure is confirmed");
        (self.sink)(Event::Failure(Box::new(failure.clone())));
        self.reported.push(failure);
    }
}

/// The literals of an input that no native run has described.
pub fn case_of(exec: &mut Executor, tape: &Tape) -> Case {
    let (case, is_whole) = concrete::literals(exec, tape);
    if is_whole {
        return case;
    }
    // A native run has written the parameters by the time that it hangs or is stopped.
    let native = exec.runner.run_within(tape, true, DESCRIBING).case;
    std::cmp::max_by_key(case, native, |case| case.inputs.len() + case.any.len())
}
