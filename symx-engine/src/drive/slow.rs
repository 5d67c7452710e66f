//! Inputs that take long: which never end, which break `max_run_time`, and which are only slow.

use super::concrete;
use super::failures::Failures;
use crate::config::Config;
use crate::exec::{Executor, Ledger, Purpose};
use crate::native::End;
use crate::outcome::{Failure, FailureKind, Reason, ReasonKind, SLOW_INPUT, Tape, Witness};
use crate::tuning::drive::{
    DRAWING, HANG_STEPS, LONGEST_NAME, RUN_MINIMIZING, SLOW_INPUT_TIME, SLOW_OUTWEIGHED_BY,
};
use crate::tuning::exec::PATH_CYCLE_SHARE;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

pub struct Slow<'a> {
    config: &'a Config,
    /// Inputs that the fuzzer has cut off.
    waiting: VecDeque<Tape>,
    spent: Duration,
    /// One that did not end natively, and how long it had.
    slowest: Option<(Tape, Duration)>,
}

impl<'a> Slow<'a> {
    pub fn new(config: &'a Config) -> Self {
        Self { config, waiting: VecDeque::new(), spent: Duration::ZERO, slowest: None }
    }

    pub fn add(&mut self, tape: Tape) {
        self.waiting.push_back(tape);
    }

    /// Makes a fresh fork leave the fuzzer's inputs to the leader.
    pub fn after_fork(&mut self) {
        *self = Self::new(self.config);
    }

    /// Looks at the search's long paths, and at one of the fuzzer's inputs if it is time to.
    pub fn work(&mut self, exec: &mut Executor, failures: &mut Failures) {
        // A recorder of coverage would take the look for a path.
        if let Some(task) =
            exec.leads.take_long().filter(|_| exec.coverage().is_none() && !failures.any())
        {
            let (window, mut unused) = (task.info.steps / PATH_CYCLE_SHARE, Ledger::default());
            let mut run = exec.start(*task, Purpose::Search, &mut unused);
            if let Some(tape) = run.find_cycle(window).map(|_| run.input()) {
                failures.confirm_in_engine(exec, &tape);
            }
        }
        for tape in exec.leads.take_slow() {
            self.time(exec, failures, tape);
        }
        let began = exec.clock();
        if self.spent * SLOW_OUTWEIGHED_BY <= began
            && !failures.any()
            && let Some(tape) = self.waiting.pop_front()
        {
            self.examine(exec, failures, tape);
            self.spent += exec.clock() - began;
        }
    }

    fn examine(&mut self, exec: &mut Executor, failures: &mut Failures, tape: Tape) {
        let fails =
            |exec: &mut Executor, steps| concrete::first_fault(exec, &tape, steps).is_some();
        // A loop that starts late is worth more steps, once the processor has not finished either.
        if fails(exec, HANG_STEPS)
            || self.time(exec, failures, tape.clone()) && fails(exec, 16 * HANG_STEPS)
        {
            failures.confirm_in_engine(exec, &tape);
        }
    }

    /// Runs an input natively. Gives whether it is slow, and that is no failure.
    fn time(&mut self, exec: &mut Executor, failures: &mut Failures, tape: Tape) -> bool {
        let (least, most) = SLOW_INPUT_TIME;
        let limit = self
            .config
            .max_run_time
            .unwrap_or((exec.clock() / SLOW_OUTWEIGHED_BY).clamp(least, most));
        // A busy machine can hold one run up, so a failure takes two.
        for _ in 0..1 + usize::from(self.config.max_run_time.is_some()) {
            let began = Instant::now();
            let run = exec.runner.run_within(&tape, false, limit);
            if failures.any() || run.end != End::Hung || began.elapsed() < limit {
                failures.report_run(exec, run, RUN_MINIMIZING);
                return false;
            }
        }
        let Some(message) = self.config.overrun(Duration::MAX) else {
            self.slowest = Some((tape, limit));
            return true;
        };
        let case = exec.runner.run_within(&tape, true, DRAWING).case;
        let (kind, confirmed_by, output) = (FailureKind::Hang, Witness::Native, String::new());
        let failure =
            Failure { kind, message, location: None, case, confirmed_by, output, backtrace: None };
        failures.report(exec, failure);
        false
    }

    /// Says what a pass does not show.
    pub fn note(&self) -> Option<String> {
        let note = "`max_run_time` was checked only on the inputs that were run";
        self.config.max_run_time.map(|_| note.into())
    }

    /// Names the slow input, for a search that has not finished.
    pub fn reason(&self, exec: &Executor) -> Option<Reason> {
        let (tape, limit) = self.slowest.as_ref()?;
        let mut name =
            super::spot_check::name(&exec.runner.run_within(tape, true, DRAWING).case, tape);
        if let Some((end, _)) = name.char_indices().nth(LONGEST_NAME) {
            name.replace_range(end.., "..`");
        }
        let detail = format!("{SLOW_INPUT}: {name} ran for over {} ms", limit.as_millis());
        Some(Reason { kind: ReasonKind::Timeout, detail, location: None })
    }
}
