//! Runs input after input in one process, and reports those that take too long or ask for too much.

use super::feedback::Objective;
use super::observers::{Comparison, Observer, Pair, Site, View};
use super::pace::Pace;
use super::protocol::{Status, result};
use crate::native::{Ending, Server, resident, tape};
use crate::outcome::Tape;
use crate::tuning::fuzz::{LEAST_PATIENCE, MAX_LEAK, MAX_SUSPECTS, MEMORY_PERIOD, SLOW_FACTOR};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::{Duration, Instant};

/// The process must run no more inputs. Either the latest met the objective, and what it left in
/// shared memory is for the supervisor to read, or runs have lost too much memory.
pub struct Stop;

pub struct Executor<'a> {
    server: &'a Server,
    objective: &'a Objective,
    pub pace: Pace,
    pub observer: Option<Observer>,
    /// The runs that have ended, and about how long each took.
    runs: u32,
    mean: Duration,
    /// Where runs were cut off, and how often.
    stalls: Vec<(u64, u32)>,
    /// The memory that the process may hold, and when to look next.
    memory: (u64, Instant),
}

impl<'a> Executor<'a> {
    /// One that observes nothing yet.
    pub fn new(server: &'a Server, objective: &'a Objective, pace: Pace) -> Self {
        let memory = (u64::MAX, Instant::now() + MEMORY_PERIOD);
        Self {
            server,
            objective,
            pace,
            observer: None,
            runs: 0,
            mean: Duration::ZERO,
            stalls: Vec::new(),
            memory,
        }
    }

    /// Observes from now on, unless the system forbids it.
    pub fn start_observing(&mut self) {
        let limit = Status::of(self.server.shared).max_allocation.load(Relaxed);
        self.observer = Observer::start(self.server.entry, Some(limit).filter(|&it| it != 0));
        self.server.shared.wants_nudges.store(self.observer.is_some().into(), Relaxed);
    }

    /// About how long a run takes.
    pub fn mean(&self) -> Duration {
        self.mean
    }

    /// Runs an input with counters. Gives false if it was cut off.
    pub fn run(&mut self, tape: Tape) -> Result<bool, Stop> {
        let has_ended = self.run_under(View::Edges, tape)?;
        if has_ended && Ending::of(self.server.shared) == Ending::Passed {
            let passes = &Status::of(self.server.shared).passes;
            passes[self.server.latest_size().min(passes.len() - 1)].fetch_add(1, Relaxed);
        }
        Ok(has_ended)
    }

    /// Runs an input for its comparisons.
    pub fn trace(&mut self, tape: Tape) -> Result<Option<&[Comparison]>, Stop> {
        let has_ended = self.run_under(View::Comparisons, tape)?;
        Ok(self.observer.as_ref().filter(|_| has_ended).map(Observer::comparisons))
    }

    pub fn pairs(&self) -> Vec<Pair> {
        self.observer.as_ref().map(Observer::pairs).unwrap_or_default()
    }

    pub fn site(&self, site: u32) -> Site {
        self.observer.as_ref().expect("only an observer logs a site").site(site)
    }

    fn run_under(&mut self, view: View, tape: Tape) -> Result<bool, Stop> {
        let (server, began) = (self.server, self.pace.rest(self.server));
        self.check_memory(began)?;
        Status::of(server.shared).runs.fetch_add(1, Relaxed);
        let mut tape = Some(tape);
        let mut run = |entry| server.run_copy(entry, tape.take().unwrap_or_default());
        // A slow test is not to be cut off every time.
        let stalls = self.stalls.iter().map(|it| it.1).sum::<u32>();
        let patience = LEAST_PATIENCE.max(SLOW_FACTOR * self.mean)
            * (1 << (stalls / (self.runs / 4 + 1)).min(8));
        let limit = Duration::from_micros(Status::of(server.shared).max_run_time.load(Relaxed));
        let patience = patience.min(limit.max(LEAST_PATIENCE));
        let Some(observer) = &mut self.observer else {
            run(server.entry);
            return self.ended(view, began);
        };
        let escaped = observer.observe(view, patience, &mut run);
        if observer.was_greedy() {
            self.report(result::GREEDY);
        }
        let Some(escaped) = escaped else { return self.ended(view, began) };
        self.observer.iter_mut().for_each(|observer| observer.results().0.fill(0));
        self.note_stall(escaped.0.0);
        self.memory.1 = began;
        Ok(false)
    }

    fn ended(&mut self, view: View, began: Instant) -> Result<bool, Stop> {
        // Reading the clock would cost a short run too much.
        if view == View::Edges && (self.runs < 16 || self.runs.is_multiple_of(16)) {
            self.mean = (self.mean * 31 + began.elapsed()) / 32;
        }
        self.runs = self.runs.saturating_add(1);
        if self.objective.is_met(self.server.shared) { Err(Stop) } else { Ok(true) }
    }

    /// One loop is reported ever more seldom, so that it leaves the engine time for others.
    fn note_stall(&mut self, at: u64) {
        let known = self.stalls.iter().position(|&(page, _)| page == at / 4096);
        let index = known.unwrap_or_else(|| {
            self.stalls.push((at / 4096, 0));
            self.stalls.len() - 1
        });
        self.stalls[index].1 += 1;
        if self.stalls[index].1.is_power_of_two() {
            self.report(result::SLOW);
        }
    }

    fn report(&self, tag: u8) {
        report_suspect(self.server, tag, &self.server.shared.trace.read().0);
    }

    fn check_memory(&mut self, now: Instant) -> Result<(), Stop> {
        if now < self.memory.1 {
            return Ok(());
        }
        let held = resident(std::process::id() as libc::pid_t).unwrap_or(0);
        self.memory = (self.memory.0.min(held + MAX_LEAK), now + MEMORY_PERIOD);
        if held > self.memory.0 {
            Status::of(self.server.shared).has_retired.store(1, Relaxed);
            return Err(Stop);
        }
        Ok(())
    }
}

/// Asks the engine to look at an input that is slow or greedy.
pub fn report_suspect(server: &Server, tag: u8, input: &Tape) {
    let results = &server.shared.results;
    let earlier = results.records().filter(|record| record.tag == tag).count();
    if earlier < MAX_SUSPECTS && results.push(tag, &[], &tape::encode(input)) && earlier == 0 {
        Status::of(server.shared).alarm.store(1, SeqCst);
    }
}
