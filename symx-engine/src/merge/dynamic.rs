//! Dynamic state merging, which leaves the search strategy in charge.
//!
//! A task remembers the fingerprints (location, call stack, hot values) of the last stations that it
//! passed, a station being an address at which some task has waited. One that comes upon a waiting
//! task's track is run ahead of its turn, until it catches up and merges or leaves the track.

use super::queue::{Member, OnPath};
use super::{Bundle, Merger, sites};
use crate::exec::{Executor, Info, Task, Work};
use crate::ir::Addr;
use crate::machine::{Machine, State};
use crate::tuning::merge::{HISTORY, MOST_FINGERPRINTS};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::VecDeque;

/// Names a waiting bundle.
pub type Ticket = u64;

/// Where bundles wait for their turn.
pub trait Waiting {
    /// The bundle must not be empty.
    fn push(&mut self, m: &Machine, bundle: Bundle) -> Ticket;

    /// Takes a bundle out of its turn.
    fn take(&mut self, ticket: Ticket) -> Option<Bundle>;

    fn holds(&self, ticket: Ticket) -> bool;
}

#[derive(Default)]
pub struct Encounters {
    stations: FxHashSet<Addr>,
    /// The latest waiting task at each fingerprint, and the latest to have passed it.
    standing: FxHashMap<u64, Ticket>,
    tracks: FxHashMap<u64, Ticket>,
    /// The tasks that are catching up. They take turns, so that they also meet each other.
    forwarded: VecDeque<Ticket>,
}

fn fingerprint(merger: &Merger, m: &mut Machine, state: &State) -> u64 {
    let context = sites::context(state);
    context ^ merger.estimator.signature(m, context, state).unwrap_or(0)
}

fn remember(info: &mut Info, print: u64) {
    if info.history.last() != Some(&print) {
        if info.history.len() == HISTORY {
            info.history.remove(0);
        }
        info.history.push(print);
    }
}

impl Encounters {
    /// Notes where the running state is, and says whether another task waits there.
    pub(super) fn pass(&mut self, merger: &mut Merger, m: &mut Machine, info: &mut Info) -> bool {
        if !self.stations.contains(&m.state.pc) {
            return false;
        }
        let state = m.fork();
        let print = fingerprint(merger, m, &state);
        remember(info, print);
        self.standing.contains_key(&print)
    }

    /// A task that should run before whatever the strategy would choose.
    pub fn next_forwarded(&mut self) -> Option<Ticket> {
        self.forwarded.pop_front()
    }

    /// Puts what is left of a bundle in the frontier. Tasks that a hot variable keeps apart at one point
    /// stay together, as their descendants can merge crosswise.
    pub fn park(
        &mut self,
        merger: &mut Merger,
        exec: &mut Executor,
        frontier: &mut impl Waiting,
        mut bundle: Bundle,
        work: &mut Work,
    ) {
        while let Some(last) = bundle.last() {
            let context = sites::context(&last.state);
            let peers = bundle.iter().rev().take_while(|it| sites::context(&it.state) == context);
            let mut peers = bundle.split_off(bundle.len() - peers.count());
            if peers.len() == 1 {
                self.park_alone(merger, exec, frontier, peers.remove(0), work);
            } else {
                frontier.push(&exec.m, peers);
            }
        }
    }

    /// Puts the task in the frontier, merged with one that waits at the same fingerprint if it can be.
    fn park_alone(
        &mut self,
        merger: &mut Merger,
        exec: &mut Executor,
        frontier: &mut impl Waiting,
        mut task: Box<Task>,
        work: &mut Work,
    ) {
        if self.tracks.len() > MOST_FINGERPRINTS {
            self.standing.clear();
            self.tracks.clear();
        }
        self.stations.insert(task.state.pc);
        merger.watch.extend(task.state.frames.len());
        task.info.waits_at = None;
        let print = fingerprint(merger, &mut exec.m, &task.state);
        let standing = self.standing.remove(&print);
        if let Some(peer) = standing.and_then(|ticket| frontier.take(ticket)?.pop()) {
            let (mut own, mut peer) = (Member::new(task, OnPath), Member::new(peer, OnPath));
            if merger.try_merge(exec, &mut own, &mut peer) {
                work.count_merges(own.task.info.context, 1);
            } else {
                frontier.push(&exec.m, vec![peer.task]);
            }
            task = own.task;
        }
        remember(&mut task.info, print);
        let is_behind = self.tracks.get(&print).is_some_and(|&ahead| frontier.holds(ahead));
        let catches_up = is_behind && usize::from(task.info.forwarded) < HISTORY;
        task.info.forwarded = if catches_up { task.info.forwarded + 1 } else { 0 };
        let history = task.info.history.clone();
        let ticket = frontier.push(&exec.m, vec![task]);
        self.standing.insert(print, ticket);
        if catches_up {
            self.forwarded.push_back(ticket);
        } else {
            self.tracks.extend(history.into_iter().rev().skip(1).map(|print| (print, ticket)));
        }
    }
}
