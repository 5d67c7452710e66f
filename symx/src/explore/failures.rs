//! The confirmed failures, one for each place, and how they reach the harness.

use super::encore::Encore;
use super::engine::Engine;
use crate::image::{End, Minimizer, Run};
use crate::outcome::{Event, Failure, FailureKind, Witness};
use std::collections::VecDeque;
use std::time::Duration;

#[derive(Default)]
pub struct Failures {
    /// Those that the harness has been told of.
    pub reported: Vec<Failure>,
    pub encore: Encore,
    /// The kind and location of each, whether it is reported or still being minimized.
    places: Vec<(FailureKind, Option<String>)>,
    minimizing: VecDeque<Run>,
    minimizer: Option<Minimizer>,
    /// Set in a worker. It may have to wait for a core, so it reports at once.
    pub is_forked: bool,
}

impl Failures {
    pub fn count(&self) -> usize {
        self.places.len()
    }

    pub fn any(&self) -> bool {
        !self.places.is_empty()
    }
}

impl Engine<'_> {
    /// Whether the search is only looking for further failures, for a moment.
    pub fn is_in_encore(&self) -> bool {
        self.config.max_failures.is_none() && self.failures.any()
    }

    /// Reports a failure, unless there has been one at its place.
    pub fn report(&mut self, failure: Failure) {
        if self.claim(failure.kind, &failure.location) {
            self.finish_minimizing();
            self.publish(failure);
        }
    }

    /// Likewise for a failed native run, which is first minimized for up to `time`.
    pub fn report_run(&mut self, run: Run, time: Duration) {
        let End::Failed { kind, location, .. } = &run.end else { return };
        if !self.claim(*kind, location) {
            return;
        }
        // A longer search could be stuck in a query when Ctrl-C comes, and would lose the failure.
        let can_wait = self.is_in_encore() && !self.failures.is_forked;
        if can_wait && self.failures.minimizer.is_none() {
            self.failures.minimizer = self.m.image.minimizer();
        }
        match &self.failures.minimizer {
            Some(minimizer) => {
                minimizer.add(run.clone(), time);
                self.failures.minimizing.push_back(run);
                self.hybrid.hold_fuzzer(true);
            }
            None => self.publish_run(self.m.image.minimize(&run, time)),
        }
    }

    /// Reports the failures that have been minimized by now. No state may be running.
    pub fn report_minimized(&mut self) {
        self.take_minimized(|minimizer, _| minimizer.poll());
    }

    /// Waits for the rest. One that cannot be minimized is reported as it is.
    pub fn finish_minimizing(&mut self) {
        let image = std::rc::Rc::clone(&self.m.image);
        self.take_minimized(|minimizer, run| {
            Some(minimizer.wait().unwrap_or_else(|| image.minimize(run, Duration::ZERO)))
        });
    }

    fn take_minimized(&mut self, next: impl Fn(&Minimizer, &Run) -> Option<Run>) {
        while let Some(run) = self.failures.minimizing.front()
            && let Some(run) = self.failures.minimizer.as_ref().and_then(|it| next(it, run))
        {
            self.failures.minimizing.pop_front();
            self.hybrid.hold_fuzzer(!self.failures.minimizing.is_empty());
            self.publish_run(run);
        }
    }

    /// Whether this is the first failure at its place.
    fn claim(&mut self, kind: FailureKind, location: &Option<String>) -> bool {
        let place = (kind, location.clone());
        let is_new = !self.failures.places.contains(&place);
        if is_new {
            self.failures.places.push(place);
            self.failures.encore.failure_found(&self.m);
        }
        is_new
    }

    fn publish_run(&mut self, run: Run) {
        let End::Failed { kind, message, location } = run.end else {
            unreachable!("minimizing a failure gives a failure")
        };
        let (mut case, output, backtrace) = (run.case, run.output, run.backtrace);
        // The run that was to describe it ended otherwise, or could not be made.
        if !run.is_described {
            case = self.case_of_failure(&run.tape);
        }
        let confirmed_by = Witness::Native;
        self.publish(Failure { kind, message, location, case, confirmed_by, output, backtrace });
    }

    fn publish(&mut self, failure: Failure) {
        (self.sink)(Event::Failure(Box::new(failure.clone())));
        self.failures.reported.push(failure);
    }
}
