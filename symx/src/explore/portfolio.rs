//! The lanes that search a test, and how time is shared between them.
//!
//! No estimate tells reliably whether merging will help a program or harm it. So `merge = "auto"`
//! runs a plain search and a merging one side by side, and the first to finish decides the test.

use super::engine::Engine;
use super::forecast::Forecast;
use super::lane::{Lane, Style};
use super::share;
use super::task::Task;
use crate::config::Merge;
use std::time::{Duration, Instant};

/// A test that the plain search finishes within this time pays nothing for merging.
const HEAD_START: Duration = Duration::from_micros(1500);
/// While its share is small, one step of the merging lane has Z3 for this long, or for its share of the time so far.
const LEAST_QUERY: Duration = Duration::from_millis(15);

pub struct Portfolio {
    /// Each covers all of the inputs that are left. The second, if there is one, merges.
    pub lanes: Vec<Lane>,
    /// Where the second lane will start: the plain lane's last task that stood for all that was left.
    trunk: Option<Lane>,
    /// How much more time than its share the second lane has had, in seconds.
    debt: f64,
    /// Its share as last estimated, which stands while either lane's work is all with workers.
    share: f64,
    /// Whether there is, or will be, a second lane.
    is_race: bool,
    forecast: Forecast,
}

/// The work that a new worker would get.
#[derive(Clone, Copy)]
pub struct Offer {
    pub lane: usize,
    /// All of the lane, or else half.
    pub is_whole: bool,
}

impl Portfolio {
    pub fn new(engine: &Engine, tasks: &[Task]) -> Self {
        let style = match engine.config.merge {
            Merge::Auto | Merge::Off => Style::Plain,
            Merge::Static | Merge::Always => Style::InStep,
            Merge::Dynamic => Style::Dynamic(Box::default()),
        };
        let lane = |style| {
            let mut lane = Lane::new(engine.config, style);
            tasks.iter().for_each(|task| lane.add(engine, Box::new(task.clone())));
            lane
        };
        let is_race = engine.config.merge == Merge::Auto;
        let trunk = (is_race && tasks.len() > 1).then(|| lane(Style::InStep));
        let (lanes, forecast) = (vec![lane(style)], Forecast::default());
        Self { lanes, trunk, debt: 0.0, share: share::TRIAL, is_race, forecast }
    }

    pub fn is_done(&self) -> bool {
        self.lanes.iter().any(Lane::is_done)
    }

    pub fn waiting(&self) -> usize {
        self.lanes.iter().map(Lane::waiting).sum()
    }

    /// The lane that has finished, or else the one that has got through more paths.
    pub fn leader(&self) -> &Lane {
        let progress = |lane: &Lane| (lane.is_done(), lane.multiplicity.to_bits());
        self.lanes.iter().rev().max_by_key(|lane| progress(lane)).expect("there is a lane")
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.lanes.iter().chain(&self.trunk).flat_map(Lane::roots)
    }

    /// Does one quantum of work in one lane.
    pub fn step(&mut self, engine: &mut Engine) {
        let [plain, merging] = &mut self.lanes[..] else {
            self.prepare_rival(engine);
            return self.lanes[0].step(engine, self.is_race);
        };
        if plain.waiting() > 0 && merging.waiting() > 0 {
            // The states of an interpreter soon part for good, however many merge within one instruction.
            self.share = if engine.script_paths.is_empty() && !engine.guess.is_searching() {
                self.forecast.update(plain);
                share::of(merging, plain, &self.forecast)
            } else {
                share::IDLE
            };
        }
        let share = self.share;
        // A long query cannot be interrupted, so it waits until its lane has saved up for it.
        let costs = [
            plain.next_cost().as_secs_f64() * share,
            merging.next_cost().as_secs_f64() * (1.0 - share),
        ];
        let mut query_time = None;
        let is_due = self.debt + costs[1] / 2.0 < costs[0] / 2.0;
        let (lane, rate) = if share == 1.0 || share > 0.0 && is_due {
            if share < share::EVEN && !engine.budget.is_counted() {
                query_time =
                    Some(LEAST_QUERY.max(plain.spent().mul_f64(share)) + merging.next_cost());
            }
            (merging, 1.0 - share)
        } else {
            (plain, -share)
        };
        let before = lane.spent();
        let deadline = engine.budget.deadline;
        let soon = query_time.map_or(deadline, |time| deadline.min(Instant::now() + time));
        engine.m.solver.set_deadline(soon);
        lane.step(engine, true);
        engine.m.solver.set_deadline(deadline);
        self.debt += (lane.spent() - before).as_secs_f64() * rate;
    }

    fn favoured(&self) -> usize {
        usize::from(self.lanes.len() > 1 && self.share > 0.5)
    }

    pub fn is_waiting_for_workers(&self) -> bool {
        self.lanes[self.favoured()].waiting() == 0
    }

    /// Half of the favoured lane or, if that cannot be divided, all of the other.
    pub fn offer(&self) -> Option<Offer> {
        let (lane, other) = (self.favoured(), 1 - self.favoured());
        if self.lanes[lane].can_be_halved() {
            return Some(Offer { lane, is_whole: false });
        }
        let has_work = self.lanes.get(other)?.waiting() > 0;
        has_work.then_some(Offer { lane: other, is_whole: true })
    }

    /// Drops what a fork of this process has taken.
    pub fn give(&mut self, Offer { lane, is_whole }: Offer) {
        self.lanes[lane].retain(&mut |position| !is_whole && position % 2 == 1);
        if is_whole {
            (self.share, self.debt) = (if lane == 0 { 1.0 } else { 0.0 }, 0.0);
        }
    }

    /// In the fork, drops all else.
    pub fn take(&mut self, Offer { lane, is_whole }: Offer) {
        let mut lane = self.lanes.swap_remove(lane);
        lane.retain(&mut |position| is_whole || position % 2 == 0);
        (lane.paths, lane.multiplicity, lane.loans, lane.left_by_workers) = (0, 0.0, 0, 0);
        (self.lanes, self.trunk, self.is_race) = (vec![lane], None, false);
    }

    fn prepare_rival(&mut self, engine: &Engine) {
        let plain = &self.lanes[0];
        if !self.is_race {
            return;
        }
        if let Some(trunk) = plain.copy_of_trunk(engine, Style::InStep) {
            self.trunk = Some(trunk);
        } else if plain.spent() >= HEAD_START {
            self.lanes.extend(self.trunk.take());
        }
    }
}
