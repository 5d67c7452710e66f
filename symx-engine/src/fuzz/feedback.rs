//! What a run's result is worth: whether it is a new failure, and whether its input is kept.

use super::closeness::LEVELS;
use crate::native::{Shared, failure_signature};
use crate::tuning::fuzz::{LATE_EDGE, MAX_APPROACHES, OPEN_EDGE, TOURNAMENT, WARM};
use fastrand::Rng;

/// An edge, and roughly how often a run took it. The first few stand for levels of closeness instead.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feature(u32);

const BUCKETS: usize = 8;
/// The rows of records that come before the first edge's.
const CLOSENESS_ROWS: usize = MAX_APPROACHES * LEVELS / BUCKETS;

/// By count: 1, 2, 3, 4 to 5, 6 to 7, 8 to 15, 16 to 63, and more.
const BUCKET: [u8; 256] = {
    let mut all = [0; 256];
    let mut count = 0;
    while count < 256 {
        all[count] = match count {
            0..=3 => count.saturating_sub(1) as u8,
            4..6 => 3,
            6..8 => 4,
            8..16 => 5,
            16..64 => 6,
            _ => 7,
        };
        count += 1;
    }
    all
};

impl Feature {
    fn row(self) -> usize {
        self.0 as usize / BUCKETS
    }

    pub fn edge(self) -> Option<u32> {
        self.row().checked_sub(CLOSENESS_ROWS).map(|edge| edge as u32)
    }
}

#[derive(Clone, Copy)]
struct Record {
    /// That of the smallest input with the feature.
    size: u32,
    /// How many runs have had it, and how long was spent on its input.
    heat: u32,
}

const UNSEEN: Record = Record { size: u32::MAX, heat: 0 };

/// What all runs so far have shown.
#[derive(Default)]
pub struct Features {
    /// A row for each edge.
    records: Vec<[Record; BUCKETS]>,
    /// By feature, the corpus's index of that input.
    owners: Vec<u32>,
    known: Vec<Feature>,
    /// The first feature of each edge.
    firsts: Vec<Feature>,
    /// The running sum of their weights.
    weights: Vec<f64>,
    /// How many edges the latest run took.
    pub breadth: u32,
}

impl Features {
    /// Clears a run's counters, and lists its features that no input as small has had.
    pub fn gains(
        &mut self,
        counters: &mut [u64],
        levels: impl Iterator<Item = usize>,
        size: u32,
    ) -> Vec<Feature> {
        let rows = CLOSENESS_ROWS + 8 * counters.len();
        if self.records.len() < rows {
            self.records.resize(rows, [UNSEEN; BUCKETS]);
            self.owners.resize(rows * BUCKETS, 0);
        }
        let (mut gains, mut breadth) = (Vec::new(), 0);
        for level in levels {
            let record = self.record(Feature(level as u32));
            record.heat = record.heat.saturating_add(1);
            if size < record.size && !gains.contains(&Feature(level as u32)) {
                gains.push(Feature(level as u32));
            }
        }
        let edges = self.records[CLOSENESS_ROWS..].as_chunks_mut::<8>().0;
        for (index, (word, edges)) in
            counters.iter_mut().zip(edges).enumerate().filter(|(_, it)| *it.0 != 0)
        {
            let mut counts = std::mem::take(word);
            while counts != 0 {
                let byte = counts.trailing_zeros() as usize / 8 % 8;
                let bucket =
                    usize::from(BUCKET[usize::from((counts >> (8 * byte)) as u8)]) % BUCKETS;
                counts &= !(0xff << (8 * byte));
                breadth += 1;
                let record = &mut edges[byte][bucket];
                record.heat = record.heat.saturating_add(1);
                if size < record.size {
                    gains.push(Feature(
                        ((CLOSENESS_ROWS + 8 * index + byte) * BUCKETS + bucket) as u32,
                    ));
                }
            }
        }
        self.breadth = breadth;
        gains
    }

    fn record(&mut self, feature: Feature) -> &mut Record {
        &mut self.records.as_flattened_mut()[feature.0 as usize]
    }

    pub fn size(&self, feature: Feature) -> Option<u32> {
        Some(self.records.as_flattened()[feature.0 as usize].size).filter(|&it| it != UNSEEN.size)
    }

    pub fn is_new_edge(&self, feature: Feature) -> bool {
        feature.edge().is_some()
            && self.records[feature.row()].iter().all(|it| it.size == UNSEEN.size)
    }

    pub fn edge_count(&self) -> usize {
        self.firsts.len()
    }

    /// Gives the feature to an input, and gives the one that had it.
    pub fn assign(&mut self, feature: Feature, size: u32, owner: usize) -> Option<usize> {
        let before = self.size(feature).map(|_| self.owner(feature));
        self.firsts.extend(self.is_new_edge(feature).then_some(feature));
        self.known.extend(before.is_none().then_some(feature));
        self.record(feature).size = size;
        self.owners[feature.0 as usize] = owner as u32;
        before
    }

    pub fn owner(&self, feature: Feature) -> usize {
        self.owners[feature.0 as usize] as usize
    }

    pub fn warm(&mut self, feature: Feature, runs: u32) {
        let record = self.record(feature);
        record.heat = record.heat.saturating_add(runs);
    }

    pub fn any(&self, rng: &mut Rng) -> Option<Feature> {
        rng.choice(&self.known).copied()
    }

    /// Its input tends to do little more than take the edge. Later edges are likelier.
    pub fn first_of_an_edge(&self, rng: &mut Rng) -> Option<Feature> {
        let mut index = || rng.usize(..self.firsts.len().max(1));
        self.firsts.get(index().max(index())).copied()
    }

    /// The first feature of the edge that was found after so many others.
    pub fn first_of(&self, order: usize) -> Feature {
        self.firsts[order]
    }

    /// One of the latest few.
    pub fn newest(&self, among: usize, rng: &mut Rng) -> Option<Feature> {
        rng.choice(&self.known[self.known.len().saturating_sub(among)..]).copied()
    }

    /// The rarest of a few.
    pub fn rare(&self, rng: &mut Rng) -> Option<Feature> {
        let sample = (0..TOURNAMENT).filter_map(|_| self.any(rng));
        sample.min_by_key(|it| self.records.as_flattened()[it.0 as usize].heat)
    }

    /// Gives each edge a chance by how seldom it is taken. It counts for more if its branch has never
    /// gone the other way, and if it was found late. `sibling` gives that other way.
    pub fn weigh_edges(&mut self, sibling: impl Fn(u32) -> Option<u32>) {
        let is_unseen = |edge: u32| {
            self.records
                .get(CLOSENESS_ROWS + edge as usize)
                .is_none_or(|row| row.iter().all(|it| it.size == UNSEEN.size))
        };
        let mut total = 0.0;
        let weights = self.firsts.iter().enumerate().map(|(index, first)| {
            let heat: f64 = self.records[first.row()].iter().map(|it| f64::from(it.heat)).sum();
            let is_open = first.edge().and_then(&sibling).is_some_and(is_unseen);
            let lateness = 1.0 + LATE_EDGE * (index as f64 / self.firsts.len() as f64).powi(4);
            total += if is_open { OPEN_EDGE } else { 1.0 } * lateness / (heat + WARM);
            total
        });
        self.weights = weights.collect();
    }

    /// Any feature of an edge that is chosen by its weight.
    pub fn of_rare_edge(&self, rng: &mut Rng) -> Option<Feature> {
        let chosen = rng.f64() * self.weights.last()?;
        let first =
            self.firsts.get(self.weights.partition_point(|&sum| sum < chosen))?.row() * BUCKETS;
        let known = (first..first + BUCKETS)
            .map(|it| Feature(it as u32))
            .filter(|&it| self.size(it).is_some());
        rng.choice(known.collect::<Vec<_>>())
    }
}

/// What the fuzzer is after: a failure unlike those that it has reported.
#[derive(Default)]
pub struct Objective {
    known: Vec<u64>,
}

impl Objective {
    /// Whether the latest run was one.
    pub fn is_met(&self, shared: &Shared) -> bool {
        failure_signature(shared).is_some_and(|signature| !self.known.contains(&signature))
    }

    /// From now on, failures like the latest run's are not news.
    pub fn remember(&mut self, shared: &Shared) {
        self.known.extend(failure_signature(shared));
    }
}
