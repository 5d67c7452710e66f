//! The searches that may prove a test, and how time is shared between them.
//!
//! No estimate tells reliably whether merging will help a program or harm it. So `merge = "auto"`
//! runs a plain search and a merging one side by side, and the first to finish decides the test.

use super::forecast::Forecast;
use super::share;
use super::spurt::Stage;
use crate::config::{Config, Merge, Technique};
use crate::exec::{Executor, Gain, Ledger};
use crate::expr::Term;
use crate::merge::Merger;
use crate::outcome::Stats;
use crate::search::{Generation, Origin, Part, Search, Settings, Style};
use crate::tuning::drive::{
    CLEAR_LEAD, EVEN_SHARE, FIRST_SIZES, FORKS_TO_MERGE, GREAT_LAG, IDLE_SHARE, LEARNING_TIME,
    LEAST_QUERY, PLAIN_HEAD_START, TRIAL_SHARE,
};
use crate::tuning::search::SHORT_SEARCH;
use std::rc::Rc;
use std::time::{Duration, Instant};

pub struct Portfolio {
    /// Each covers all of the inputs. The second, if there is one, merges.
    searches: Vec<Search>,
    /// Where they all start from. A worker has none, as it never starts again.
    root: Option<Rc<Origin>>,
    /// Those of the first search.
    settings: Settings,
    /// Present if there is, or will be, a second search.
    race: Option<Race>,
}

struct Race {
    /// Where the second search will start: the first one's last task that stood for all that was left.
    start: Option<Rc<Origin>>,
    /// How much more time than its share the second has had, in seconds.
    debt: f64,
    /// Its share as last estimated, which stands while its own work is all with workers.
    share: f64,
    /// Whether a worker has had all of the first search.
    is_plain_lent: bool,
    forecast: Forecast,
}

impl Race {
    fn from(root: &Rc<Origin>) -> Self {
        let start = Some(Rc::clone(root));
        Self {
            start,
            debt: 0.0,
            share: TRIAL_SHARE,
            is_plain_lent: false,
            forecast: Forecast::default(),
        }
    }

    /// The share of the time that the merging search should have now.
    fn judge(
        &mut self,
        exec: &Executor,
        merging: &Search,
        plain: &Search,
        holds_merging: bool,
    ) -> f64 {
        // The states of an interpreter soon part for good, however many merge within one instruction.
        let has_script = |search: &Search| !search.ledger().work.script_paths.is_empty();
        let is_interpreter = has_script(plain) || has_script(merging);
        if merging.waiting() == 0 {
            return self.share;
        }
        let share = if plain.waiting() == 0 && self.is_plain_lent {
            share::beside_workers(exec, merging, plain)
        } else if is_interpreter || holds_merging || plain.looks_short(exec) == Some(true) {
            IDLE_SHARE
        } else if let Some(share) = share::by_progress(exec, merging, plain) {
            share
        } else if plain.waiting() > 0 {
            self.forecast.update(plain);
            share::of(merging, plain, &self.forecast)
        } else if merging.least_busy() > plain.least_busy() {
            self.share
        } else {
            // Workers have the rest of the plain search, so its paths cannot be weighed.
            TRIAL_SHARE
        };
        share::within_reason(share, exec, merging, plain)
    }
}

/// The work that a new worker would get.
#[derive(Clone, Copy, Debug)]
pub struct Offer {
    index: usize,
    pub lender: Generation,
    pub part: Part,
}

impl Portfolio {
    pub fn new(exec: &Executor, config: &Config, mut origin: Origin) -> Self {
        let style = match config.merge {
            Merge::Auto | Merge::Off | Merge::Prune => Style::Plain,
            Merge::Static | Merge::Always => Style::InStep,
            Merge::Dynamic => Style::Dynamic,
        };
        let settings = Settings {
            style,
            order: config.search,
            seed: config.seed,
            timeout: config.timeout,
            prunes: config.merge != Merge::Off && config.uses(Technique::Pruning),
            prunes_late: config.merge == Merge::Auto,
        };
        let work = std::mem::take(&mut origin.ledger.work);
        let root = Rc::new(origin);
        let mut first = Search::new(exec, settings, &root);
        first.ledger_mut().work = work;
        let race = (config.merge == Merge::Auto).then(|| Race::from(&root));
        Self { searches: vec![first], root: Some(root), settings, race }
    }

    /// Starts again from the root.
    pub fn restart(&mut self, exec: &Executor) {
        let root = self.root.as_ref().expect("only the leader starts again");
        if let Some(mut rival) = self.searches.split_off(1).pop() {
            self.searches[0].ledger_mut().inherit(std::mem::take(rival.ledger_mut()));
        }
        self.searches[0].restart(exec, root);
        self.race = self.race.as_ref().map(|_| Race::from(root));
    }

    pub fn is_done(&self) -> bool {
        self.searches.iter().any(Search::is_done)
    }

    /// Whether a search is done and has dropped nothing.
    pub fn is_proof(&self) -> bool {
        self.searches.iter().any(|search| search.is_done() && search.ledger().is_complete())
    }

    pub fn waiting(&self) -> usize {
        self.searches.iter().map(Search::waiting).sum()
    }

    /// The least size that the best search has left open.
    pub fn least_open(&self) -> Option<usize> {
        self.searches[self.best_index()].least_open()
    }

    /// The least size that the furthest search still works on.
    pub fn least_busy(&self) -> usize {
        self.searches.iter().filter_map(Search::least_busy).max().unwrap_or(0)
    }

    pub fn stage(&self, exec: &Executor) -> Stage {
        let has_sizes = !exec.world.length_limits().is_empty();
        match self.least_busy() {
            0 if has_sizes && self.plain().ledger().paths() == 0 => Stage::Starting,
            0 => Stage::Searching,
            open if self.is_closing(exec, open) => Stage::Closing,
            _ => Stage::Growing,
        }
    }

    fn is_closing(&self, exec: &Executor, open: usize) -> bool {
        self.plain().gain() == Gain::Clear
            && self.searches[1..].iter().all(|it| it.least_busy() < Some(open))
            && 2 * open >= self.last_size(exec, open).max(FIRST_SIZES)
    }

    /// The size up to which the cost will go on growing after `open`.
    pub fn last_size(&self, exec: &Executor, open: usize) -> usize {
        self.searches.iter().filter_map(|it| it.last_size(exec, open)).min().unwrap_or(open)
    }

    /// The time that the plain search has spent on this size, or else the one that has left it behind.
    /// That a merging search is slow says nothing of how soon the plain one will be.
    pub fn cost_of(&self, size: usize) -> Duration {
        let has_come = |search: &&Search| search.least_busy().is_none_or(|it| it >= size);
        self.searches.iter().find(has_come).map_or(Duration::ZERO, |search| search.cost_of(size))
    }

    pub fn proved_up_to(&self) -> Option<usize> {
        self.searches.iter().filter_map(Search::proved_up_to).max()
    }

    /// The least time that any search is likely to need. One that has no forecast does not count while
    /// it is far behind one that has.
    pub fn forecast(&self, exec: &Executor) -> Option<Duration> {
        let plain = &self.searches[0];
        let deepens = plain.forks_more_when_larger();
        let forecast = |it: &Search| it.forecast(exec, deepens);
        let known = || self.searches.iter().filter_map(|it| Some((forecast(it)?, it)));
        let furthest = known().filter_map(|(_, search)| search.least_busy()).max()?;
        // What a merging search learns can make it several times faster.
        let keeps_up = |it: &Search| it.least_busy().is_none_or(|size| size + GREAT_LAG > furthest);
        let is_judged = |it: &Search| forecast(it).is_some() || !keeps_up(it);
        let may_gain = |it: &Search| it.merges() && keeps_up(it);
        let times = known().map(|(time, it)| if may_gain(it) { time / CLEAR_LEAD } else { time });
        times.min().filter(|_| self.searches.iter().all(is_judged))
    }

    pub fn plain(&self) -> &Search {
        &self.searches[0]
    }

    pub fn searches(&mut self) -> &mut [Search] {
        &mut self.searches
    }

    /// The search that has finished, or else the one that has got through more paths.
    pub fn best(&mut self) -> &mut Search {
        let index = self.best_index();
        &mut self.searches[index]
    }

    fn best_index(&self) -> usize {
        let progress = |&index: &usize| {
            let (search, ledger) = (&self.searches[index], self.searches[index].ledger());
            let is_done = search.is_done();
            (is_done, is_done && ledger.is_complete(), ledger.multiplicity().to_bits())
        };
        (0..self.searches.len()).rev().max_by_key(progress).expect("there is a search")
    }

    /// The counters that the searches keep. They cover the same paths, so only the best one's count.
    pub fn stats(&self) -> Stats {
        let work = || self.searches.iter().map(|search| &search.ledger().work);
        let scripts: rustc_hash::FxHashSet<_> = work().flat_map(|it| &it.script_paths).collect();
        let best = self.searches[self.best_index()].ledger();
        Stats {
            paths: best.paths(),
            path_multiplicity: best.multiplicity(),
            forks: work().map(|work| work.forks).sum(),
            merges: work().map(|work| work.merges).sum(),
            pruned: work().map(|work| work.pruned).sum(),
            high_level_paths: scripts.len() as u64,
            ..Stats::default()
        }
    }

    /// The ledger that the verdict rests on: that of the search which is done, or else of them all.
    pub fn finish(mut self) -> Ledger {
        let is_done = self.is_done();
        let mut ledger = self.searches.swap_remove(self.best_index()).finish();
        for other in self.searches.drain(..).map(Search::finish) {
            if is_done { ledger.inherit(other) } else { ledger.explain_with(other) }
        }
        ledger
    }

    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self { searches, root, race, settings: _ } = self;
        searches.iter().for_each(|search| search.each_term(visit));
        let origins = root.iter().chain(race.iter().flat_map(|race| &race.start));
        origins.flat_map(|origin| &origin.tasks).for_each(|task| task.each_term(visit));
    }

    /// Does one quantum of work in one search, and gives that search. If it `holds_merging`, that
    /// does not start, and has its least share.
    pub fn step(
        &mut self,
        exec: &mut Executor,
        merger: &mut Merger,
        holds_merging: bool,
    ) -> &mut Search {
        if self.searches.len() == 1 {
            self.prepare_rival(exec, holds_merging);
            self.searches[0].step(exec, merger, self.race.is_some());
            return &mut self.searches[0];
        }
        let ([plain, merging], Some(race)) = (&mut self.searches[..], &mut self.race) else {
            unreachable!("two searches are a race")
        };
        let share = race.judge(exec, merging, plain, holds_merging);
        if std::mem::replace(&mut race.share, share) != share {
            tracing::debug!(share, open = ?[plain.least_busy(), merging.least_busy()], "the merging search's share of the time has changed");
        }
        // A long query cannot be interrupted, so it waits until its search has saved up for it.
        let plain_cost = plain.next_cost().as_secs_f64() * share;
        let merging_cost = merging.next_cost().as_secs_f64() * (1.0 - share);
        let is_due = race.debt + merging_cost / 2.0 < plain_cost / 2.0;
        let deadline = exec.budget.deadline();
        let (search, rate) = if share == 1.0 || share > 0.0 && is_due {
            if share < EVEN_SHARE && !exec.budget.is_counted() {
                let time = LEAST_QUERY.max(plain.spent().mul_f64(share)) + merging.next_cost();
                exec.m.solver.set_deadline(deadline.min(Instant::now() + time));
            }
            (merging, 1.0 - share)
        } else {
            (plain, -share)
        };
        let before = search.spent();
        search.step(exec, merger, true);
        exec.m.solver.set_deadline(deadline);
        race.debt += (search.spent() - before).as_secs_f64() * rate;
        search
    }

    fn prepare_rival(&mut self, exec: &Executor, holds_merging: bool) {
        let (plain, Some(race)) = (&self.searches[0], &mut self.race) else { return };
        if let Some(origin) = plain.as_origin() {
            race.start = Some(Rc::new(origin));
        } else if plain.spent() >= PLAIN_HEAD_START
            && (plain.ledger().work.forks >= FORKS_TO_MERGE || plain.spent() >= SHORT_SEARCH)
            && !exec.budget.is_winding_down()
            && !holds_merging
            && plain.looks_short(exec) != Some(true)
            && let Some(origin) = race.start.take()
        {
            tracing::debug!("a merging search joins the plain one");
            let settings = Settings { style: Style::InStep, ..self.settings };
            self.searches.push(Search::new(exec, settings, &origin));
        }
    }

    fn favoured(&self) -> usize {
        let favours_merging = self.race.as_ref().is_some_and(|race| race.share > EVEN_SHARE);
        usize::from(self.searches.len() > 1 && favours_merging)
    }

    pub fn is_waiting_for_workers(&self) -> bool {
        self.searches[self.favoured()].waiting() == 0
    }

    /// Half of the favoured search or, if that cannot be divided, all of the other. A merging search
    /// cannot start again once any of it has been lent, so the plain one goes first.
    pub fn offer(&self) -> Option<Offer> {
        let (index, part) = match self.favoured() {
            1 if self.searches[1].spent() < LEARNING_TIME => (0, Part::Whole),
            favoured if self.searches[favoured].can_be_halved() => (favoured, Part::Half),
            0 if self.searches.len() > 1 && self.searches[0].gain() == Gain::Clear => {
                (0, Part::Whole)
            }
            favoured => (1 - favoured, Part::Whole),
        };
        let search = self.searches.get(index).filter(|search| search.waiting() > 0)?;
        Some(Offer { index, lender: search.generation(), part })
    }

    /// Drops what a fork of this process has taken, and gives the search that it was part of.
    pub fn give(&mut self, exec: &Executor, Offer { index, part, .. }: Offer) -> &mut Search {
        if let Some(race) = self.race.as_mut().filter(|_| part == Part::Whole) {
            race.share = if index == 0 { 1.0 } else { 0.0 };
            race.debt = 0.0;
            race.is_plain_lent |= index == 0;
        }
        self.searches[index].give(exec, part);
        &mut self.searches[index]
    }

    /// In the fork, drops all else.
    pub fn take(&mut self, exec: &Executor, Offer { index, part, .. }: Offer) {
        let mut search = self.searches.swap_remove(index);
        search.take(exec, part);
        *self = Self { searches: vec![search], root: None, settings: self.settings, race: None };
    }
}
