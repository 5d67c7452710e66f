//! The lanes that search a test, and how time is shared between them.
//!
//! No estimate tells reliably whether merging will help a program or harm it. So `merge = "auto"`
//! runs a plain search and a merging one side by side, and the first to finish decides the test.

use super::engine::Engine;
use super::lane::{Lane, Style};
use super::task::Task;
use crate::config::Merge;
use std::time::{Duration, Instant};

/// A test that the plain search finishes within this time pays nothing for merging.
const HEAD_START: Duration = Duration::from_micros(1500);
/// The merging lane's share of the time: while it is behind, until it shows something, and once it
/// stands for far more paths than the plain lane could visit.
const IDLE_SHARE: f64 = 0.06;
const TRIAL_SHARE: f64 = 0.22;
const FAVOURED_SHARE: f64 = 0.88;
/// How long the merging lane runs before it can be called behind.
const TRIAL: Duration = Duration::from_millis(60);
/// Merging is favoured when the plain lane seems to need this many seconds. Estimates are far too
/// high at times, so a lower one, of some multiple of the time so far, counts only after a while.
const HOPELESS: f64 = 1e4;
const PATIENCE: Duration = Duration::from_secs(1);
const DOUBTFUL: f64 = 20.0;
/// Until then, one step of the merging lane has Z3 for this long, or for its share of the time so far.
const LEAST_QUERY: Duration = Duration::from_millis(15);

pub struct Portfolio {
    /// Each covers all of the inputs that are left. The second, if there is one, merges.
    pub lanes: Vec<Lane>,
    /// Where the second lane will start: the plain lane's last task that stood for all that was left.
    trunk: Option<Lane>,
    /// How much more time than its share the second lane has had, in seconds.
    debt: f64,
}

impl Portfolio {
    pub fn new(engine: &Engine, root: Task) -> Self {
        let style = match engine.config.merge {
            Merge::Auto | Merge::Off => Style::Plain,
            Merge::Static | Merge::Always => Style::InStep,
            Merge::Dynamic => Style::Dynamic(Box::default()),
        };
        let mut lane = Lane::new(engine.config, style);
        lane.add(engine, Box::new(root));
        Self { lanes: vec![lane], trunk: None, debt: 0.0 }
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
            let has_rival = engine.config.merge == Merge::Auto;
            return self.lanes[0].step(engine, has_rival);
        };
        // The states of an interpreter soon part for good, however many merge within one instruction.
        let share = if engine.script_paths.is_empty() { share(plain, merging) } else { IDLE_SHARE };
        // A long query cannot be interrupted, so it waits until its lane has saved up for it.
        let costs = [
            plain.next_cost().as_secs_f64() * share,
            merging.next_cost().as_secs_f64() * (1.0 - share),
        ];
        let mut query_time = None;
        let (lane, rate) = if self.debt + costs[1] / 2.0 < costs[0] / 2.0 {
            if share < FAVOURED_SHARE && !engine.budget.is_counted() {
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

    fn prepare_rival(&mut self, engine: &Engine) {
        let plain = &self.lanes[0];
        if engine.config.merge != Merge::Auto {
            return;
        }
        if let Some(trunk) = plain.copy_of_trunk(engine, Style::InStep) {
            self.trunk = Some(trunk);
        } else if plain.spent() >= HEAD_START {
            self.lanes.extend(self.trunk.take());
        }
    }
}

fn share(plain: &Lane, merging: &Lane) -> f64 {
    let visited = plain.multiplicity + 1.0;
    // Multiplicity counts combinations that no input takes, so the plain lane is asked as well: how
    // many forks its paths have, and whether more states wait than have finished.
    let paths = merging.reach.min(plain.typical_depth().exp2());
    let so_far = plain.spent().as_secs_f64();
    let bearable =
        if plain.spent() < PATIENCE { HOPELESS } else { HOPELESS.min(DOUBTFUL * so_far) };
    if paths / visited * so_far > bearable && plain.waiting() as f64 > visited {
        FAVOURED_SHARE
    } else if merging.reach < visited && merging.spent() > TRIAL {
        IDLE_SHARE
    } else {
        TRIAL_SHARE
    }
}
