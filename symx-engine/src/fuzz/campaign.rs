//! The fuzzer's loop.

use super::checksums::Checksums;
use super::closeness::Closeness;
use super::corpus::{self, Corpus, Drift, Entry, Input, Parent};
use super::dictionary::Dictionary;
use super::executor::{Executor, Stop};
use super::feedback::Feature;
use super::grafts::Grafts;
use super::kept::Stored;
use super::mutators::{self, Mutator};
use super::protocol::{Status, news};
use super::study::{Cell, NearMiss, Study};
use crate::ir::Addr;
use crate::native::{Ending, Server, tape};
use crate::outcome::{Draw, Tape};
use crate::tuning::fuzz::*;
use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};
use std::convert::Infallible;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// Where an input came from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// An earlier process had it, and whether that had studied it.
    Stored(bool),
    Seed,
    /// Another fuzzer has it.
    Shared,
    Mutant,
}

pub struct Campaign<'a> {
    server: &'a Server,
    rng: Rng,
    corpus: Corpus,
    /// The hints of every input that was kept, and the tokens of every study.
    dictionary: Dictionary,
    checksums: Checksums,
    closeness: Closeness,
    grafts: Grafts,
    /// The target of each edge that a run has taken.
    reached: FxHashSet<Addr>,
    /// How many studies have just missed each other target.
    misses: FxHashMap<Addr, u8>,
    /// The entries that took a new edge and have not been studied. The last is next.
    unstudied: Vec<(usize, Rc<Input>)>,
    /// The time spent on studies, and on mutants.
    spent: [Duration; 2],
    /// The index of the entry whose copy is drifting, and the latest run that has replaced it.
    drifting: Option<(usize, Drift, Option<Rc<Input>>)>,
}

impl<'a> Campaign<'a> {
    pub fn new(server: &'a Server, rng: Rng) -> Self {
        Self {
            server,
            rng,
            corpus: Corpus::default(),
            dictionary: Dictionary::default(),
            checksums: Checksums::default(),
            closeness: Closeness::default(),
            grafts: Grafts::default(),
            reached: FxHashSet::default(),
            misses: FxHashMap::default(),
            unstudied: Vec::new(),
            spent: [Duration::ZERO; 2],
            drifting: None,
        }
    }

    /// Fuzzes until the process has to end. The stored inputs at the indexes `fatal` are left out.
    pub fn run_in_this_process(mut self, mut executor: Executor, fatal: &[usize]) {
        let Err(Stop) = self.fuzz(&mut executor, fatal);
    }

    fn status(&self) -> &'a Status {
        Status::of(self.server.shared)
    }

    fn fuzz(&mut self, executor: &mut Executor, fatal: &[usize]) -> Result<Infallible, Stop> {
        let (status, started) = (self.status(), Instant::now());
        let is_blind = status.runs.load(Relaxed) == 0 && status.max_allocation.load(Relaxed) == 0;
        for _ in (0..BLIND_RUNS).take_while(|_| is_blind && started.elapsed() < BLIND_TIME) {
            let (tape, origin) = self.next_blind();
            executor.run(tape)?;
            self.keep_blind(origin);
        }
        executor.start_observing();
        for (index, input) in
            status.store.read().into_iter().enumerate().filter(|(index, _)| !fatal.contains(index))
        {
            status.replaying.store(index as u64 + 1, Relaxed);
            self.try_once(executor, tape::decode(&input.tape), Origin::Stored(input.is_studied))?;
        }
        status.replaying.store(0, Relaxed);
        for seed in self.corpus.seeds().cloned().chain([Tape::new()]).collect::<Vec<_>>() {
            self.try_once(executor, seed, Origin::Mutant)?;
        }
        let mut stored = Instant::now();
        for turn in (0..WEIGHING_PERIOD).cycle() {
            if let Some(observer) = executor.observer.as_ref().filter(|_| turn == 0) {
                observer.with_siblings(|siblings| {
                    self.corpus.features.weigh_edges(|edge| siblings[edge as usize])
                });
            }
            while let Some((seed, origin)) = self.next_seed() {
                self.try_input(executor, seed, origin)?;
            }
            self.take_turn(executor)?;
            for tape in self.grafts.next(&self.corpus, &self.reached, &mut self.rng) {
                if !self.try_input(executor, tape, Origin::Mutant)? {
                    break;
                }
            }
            if stored.elapsed() > STORE_PERIOD {
                status.store.replace(self.corpus.entries().map(as_stored));
                stored = Instant::now();
            }
        }
        unreachable!("a cycle has no end")
    }

    /// Tries one input in a process of its own, with no guidance but the engine's.
    pub fn run_one_fresh(&mut self, limit: Duration) -> Ending {
        let (tape, origin) = self.next_blind();
        self.status().runs.fetch_add(1, Relaxed);
        let ending = self.server.run_fresh(tape, limit);
        self.keep_blind(origin);
        ending
    }

    fn next_seed(&self) -> Option<(Tape, Origin)> {
        let origin = |tag| if tag == 0 { Origin::Seed } else { Origin::Shared };
        self.status().seeds.pop(|record| (tape::decode(record.bytes), origin(record.tag)))
    }

    fn next_blind(&mut self) -> (Tape, Origin) {
        if self.status().runs.load(Relaxed) == 0 {
            return (Tape::new(), Origin::Mutant);
        } else if let Some(seed) = self.next_seed() {
            return seed;
        }
        let parent = self.corpus.next_parent(&mut self.rng);
        (self.mutant(parent.as_ref().map(|it| &it.entry)), Origin::Mutant)
    }

    /// Keeps the input that just ran, if it is a seed or the walk's next step.
    fn keep_blind(&mut self, origin: Origin) {
        let shared = self.server.shared;
        if origin == Origin::Seed {
            self.corpus.add_seed(shared.trace.read(), &mut self.rng);
        }
        if self.corpus.walk.is_none()
            || self.rng.u8(..WALK_PERIOD) == 0 && Ending::of(shared) == Ending::Passed
        {
            self.corpus.walk = Some(Rc::new(shared.trace.read()));
        }
    }

    fn mutant(&mut self, parent: Option<&Entry>) -> Tape {
        let Self { rng, corpus, dictionary, .. } = self;
        let Some(Entry { input, hints, fixes, .. }) = parent else {
            return mutators::from_nothing(rng);
        };
        let (other, fixes) =
            (corpus.donor(rng).unwrap_or(input), fixes.as_deref().unwrap_or_default());
        Mutator { rng, dictionary, hints, fixes, other }.mutant(input)
    }

    /// One study, or one burst of mutants.
    fn take_turn(&mut self, executor: &mut Executor) -> Result<(), Stop> {
        let began = executor.pace.worked();
        let [studying, mutating] = self.spent;
        let due = (studying <= mutating).then(|| self.unstudied.pop()).flatten();
        let parent = self.corpus.next_parent(&mut self.rng).filter(|_| due.is_none());
        self.drifting = parent.as_ref().and_then(|it| Some((it.owner?.0, it.drift?, None)));
        let chosen = parent.as_ref().filter(|it| it.entry.fixes.is_none() || it.drift.is_some());
        let chosen = chosen.filter(|_| studying * IDLE_STUDY_SHARE <= mutating);
        let due =
            due.or_else(|| chosen.and_then(|it| Some((it.owner?.0, Rc::clone(&it.entry.input)))));
        let is_study = due.is_some();
        match due {
            Some((index, input)) => self.study(executor, index, &input)?,
            None => self.burst(executor, parent)?,
        }
        self.drifting = None;
        self.spent[usize::from(!is_study)] += executor.pace.worked().saturating_sub(began);
        Ok(())
    }

    fn burst(&mut self, executor: &mut Executor, mut parent: Option<Parent>) -> Result<(), Stop> {
        let began = executor.pace.worked();
        for _ in 0..BURST {
            let tape = self.mutant(parent.as_ref().map(|it| &it.entry));
            if !self.try_input(executor, tape, Origin::Mutant)? {
                break;
            }
            if let Some((parent, input)) =
                parent.as_mut().zip(self.drifting.as_mut().and_then(|it| it.2.take()))
            {
                parent.entry.input = input;
            }
        }
        // A slow input, and one whose feature its mutants lose, must not get every turn. Nor
        // must the cases of one huge `match`.
        if let Some((_, feature)) = parent.and_then(|it| it.owner) {
            let time = executor.pace.worked().saturating_sub(began);
            let crowd = feature
                .edge()
                .zip(executor.observer.as_ref())
                .map_or(0, |(edge, it)| it.crowd(edge));
            let weight = 0.5 + crowd as f32 / CROWD as f32;
            self.corpus
                .features
                .warm(feature, (time.div_duration_f32(executor.mean()) * weight) as u32);
        }
        Ok(())
    }

    fn study(
        &mut self,
        executor: &mut Executor,
        index: usize,
        input: &Rc<Input>,
    ) -> Result<(), Stop> {
        let Study { mut urgent, mut fixes, tokens, checksums, near_misses, out_of_reach, .. } =
            Study::of(input, executor, &self.reached, &mut self.rng)?;
        self.grafts.add(input, out_of_reach);
        tokens.iter().for_each(|token| self.dictionary.add_learned(token));
        for (checksum, place) in checksums {
            if self.checksums.add(checksum, place) {
                executor.observer.iter_mut().for_each(|observer| observer.watch(checksum.site));
            }
        }
        self.rng.shuffle(&mut urgent);
        self.rng.shuffle(&mut fixes);
        let (most, began) = (TRIED_FIXES + 2 * corpus::size(&input.0) as usize, Instant::now());
        let is_binary =
            matches!(input.1.shapes.last(), Some(tape::Shape::Bytes { text: false, .. }));
        let tried = urgent.iter().take(2 * most).chain(fixes.iter().take(most));
        for fix in tried.take_while(|_| began.elapsed() < STUDY_TIME) {
            let mut tape = input.0.clone();
            fix.apply(&mut tape);
            // What a fix opens up mostly reads on.
            if let Some(Draw::Bytes(bytes)) =
                tape.last_mut().filter(|_| is_binary && self.rng.bool())
            {
                bytes.resize(bytes.len() + PADDINGS[self.rng.usize(..3)], 0);
            }
            self.try_input(executor, tape, Origin::Mutant)?;
        }
        near_misses.into_iter().for_each(|miss| self.pursue(executor, &input.0, miss));
        if let Some(entry) = self.corpus.entry_of(index, input) {
            let kept = urgent.into_iter().take(KEPT_FIXES / 4).chain(fixes.into_iter().rev());
            entry.fixes = Some(kept.take(KEPT_FIXES).collect());
        }
        Ok(())
    }

    /// Asks the engine for a way to the block, ever more seldom, and rewards coming closer to it.
    fn pursue(
        &mut self,
        executor: &mut Executor,
        input: &Tape,
        NearMiss { block, cells, site }: NearMiss,
    ) {
        if self.reached.contains(&block) {
            return;
        }
        let misses = self.misses.entry(block).or_default();
        *misses = misses.saturating_add(1);
        let misses = *misses;
        let cells = cells.iter().filter(|cell| !matches!(cell, Cell::Length(_)));
        let words: Vec<u64> =
            [block.0].into_iter().chain(cells.map(|cell| cell.to_word())).collect();
        if words.len() > 1 && misses.is_power_of_two() {
            self.status().news.push(news::BLOCKED, &words, &tape::encode(input));
        }
        if let Some((site, observer)) = site.zip(executor.observer.as_mut())
            && misses >= STUBBORN
            && self.closeness.add(site, observer.site(site), block)
        {
            observer.watch(site);
        }
    }

    /// Runs an input, and perhaps again with its checksums put right. Gives false if it was cut off.
    fn try_input(
        &mut self,
        executor: &mut Executor,
        tape: Tape,
        origin: Origin,
    ) -> Result<bool, Stop> {
        let mut has_ended = self.try_once(executor, tape, origin)?;
        for round in 0..MAX_REPAIRS {
            let log = executor.observer.as_ref().map_or(&[][..], |observer| observer.comparisons());
            if !has_ended
                || !self.checksums.is_any_broken(log)
                || round == 0 && origin == Origin::Mutant && self.rng.u8(..4) == 0
            {
                break;
            }
            let mut tape = self.server.shared.trace.read().0;
            let Some(repair) = self.checksums.propose(log, &tape, &mut self.rng) else { break };
            repair.fix.apply(&mut tape);
            has_ended = self.try_once(executor, tape, Origin::Mutant)?;
            if !executor
                .observer
                .as_ref()
                .is_some_and(|it| self.checksums.judge(&repair, it.comparisons()))
            {
                break;
            }
        }
        Ok(has_ended)
    }

    fn try_once(
        &mut self,
        executor: &mut Executor,
        tape: Tape,
        origin: Origin,
    ) -> Result<bool, Stop> {
        if !executor.run(tape)? {
            return Ok(false);
        }
        self.keep_blind(origin);
        if let Some(observer) = &mut executor.observer {
            let (counters, log) = observer.results();
            let count = |edge: u32| counters[edge as usize / 8].to_le_bytes()[edge as usize % 8];
            let drifting = self.drifting.as_mut().filter(|(_, drift, _)| count(drift.edge) != 0);
            let (features, levels) = (&mut self.corpus.features, self.closeness.levels(log));
            let gains = features.gains(counters, levels, self.server.latest_weight());
            if let Some((index, drift, input)) = drifting
                && drift.breadth.is_none_or(|least| features.breadth >= least)
            {
                drift.breadth = drift.breadth.map(|_| features.breadth);
                let input = input.insert(Rc::new(self.server.shared.trace.read()));
                self.corpus.drift(*index, *drift, Rc::clone(input));
            }
            if !gains.is_empty() {
                self.keep(executor, &gains, origin);
            }
        }
        Ok(true)
    }

    /// Adds the input that just ran to the corpus, and tells the engine if it is news.
    fn keep(&mut self, executor: &mut Executor, gains: &[Feature], origin: Origin) {
        let (Some(observer), status, features) =
            (&mut executor.observer, self.status(), &self.corpus.features)
        else {
            return;
        };
        let is_novel = gains.iter().any(|&gain| features.size(gain).is_none());
        let edges = gains.iter().filter(|&&gain| features.is_new_edge(gain));
        let mut blocks: Vec<Addr> =
            edges.filter_map(|gain| Some(observer.target(gain.edge()?))).collect();
        let has_new_edge = !blocks.is_empty();
        blocks.retain(|&block| self.reached.insert(block));
        if !blocks.is_empty() {
            self.closeness.forget(&blocks);
        }
        let hints = observer.hints(&blocks);
        self.dictionary.extend(&hints);
        let Some(index) = self.corpus.add(self.server.shared.trace.read(), gains, hints) else {
            return;
        };
        status.edges.fetch_max(self.corpus.features.edge_count() as u64, Relaxed);
        let entry = self.corpus.get(index);
        if origin == Origin::Stored(true) {
            entry.fixes = Some(Rc::default());
        } else if has_new_edge && origin != Origin::Shared {
            self.unstudied.push((index, Rc::clone(&entry.input)));
        }
        if has_new_edge {
            executor.pace.discovered(self.server);
        }
        let (stored, words) = (as_stored(entry), Vec::from_iter(blocks.iter().map(|it| it.0)));
        if is_novel && !matches!(origin, Origin::Stored(_)) {
            status.store.add(&stored);
        }
        if is_novel && !matches!(origin, Origin::Shared | Origin::Stored(true)) {
            status.news.push(news::INTERESTING, &words, &stored.tape);
        }
    }
}

fn as_stored(entry: &Entry) -> Stored {
    Stored { is_studied: entry.fixes.is_some(), tape: tape::encode(&entry.input.0) }
}
