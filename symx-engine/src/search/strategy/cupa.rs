//! Class-uniform path analysis: a class of tasks is chosen first, so no fork bomb crowds out the rest.

use super::{Strategy, Ticket, Traits};
use crate::world::Instruction;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// Classes from which one is drawn at random.
struct Classes<T> {
    members: Vec<(u64, T)>,
    index: FxHashMap<u64, usize>,
}

impl<T> Default for Classes<T> {
    fn default() -> Self {
        Self { members: Vec::new(), index: FxHashMap::default() }
    }
}

impl<T: Default> Classes<T> {
    fn class(&mut self, key: u64) -> &mut T {
        let at = *self.index.entry(key).or_insert_with(|| {
            self.members.push((key, T::default()));
            self.members.len() - 1
        });
        &mut self.members[at].1
    }

    /// Drops the class at this place.
    fn remove(&mut self, at: usize) {
        self.index.remove(&self.members.swap_remove(at).0);
        if let Some((moved, _)) = self.members.get(at) {
            self.index.insert(*moved, at);
        }
    }
}

/// The tasks at one high-level location, by the machine address of their fork.
#[derive(Default)]
struct Location {
    forks: Classes<Vec<Ticket>>,
    instruction: Option<Rc<Instruction>>,
}

impl Location {
    /// Within a class it takes the newest ticket half of the time, as that has got furthest.
    fn take(&mut self, rng: &mut fastrand::Rng) -> Option<Ticket> {
        let at = rng.usize(..self.forks.members.len());
        let tickets = &mut self.forks.members[at].1;
        let ticket = match rng.bool() {
            true => tickets.pop(),
            false => Some(tickets.swap_remove(rng.usize(..tickets.len()))),
        };
        if tickets.is_empty() {
            self.forks.remove(at);
        }
        ticket
    }

    /// Falls with the distance to a branch of the script that has gone only one way.
    fn weight(&self) -> f64 {
        /// Keeps every location in the running.
        const FAR: u32 = 200;
        let distance = self.instruction.as_ref().map_or(0, |it| it.distance().min(FAR));
        1.0 / f64::from(distance + 1)
    }
}

/// What the first level of classes is chosen for. Without a script it is the call stack in both.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Aim {
    /// Each node of the script's execution tree is as likely as any other.
    Paths,
    /// Each instruction of the script has its [`Location::weight`].
    Coverage,
}

pub struct Cupa {
    aim: Aim,
    locations: Classes<Location>,
    rng: fastrand::Rng,
}

impl Cupa {
    pub fn new(aim: Aim, seed: u64) -> Self {
        Self { aim, locations: Classes::default(), rng: fastrand::Rng::with_seed(seed) }
    }
}

impl Strategy for Cupa {
    fn add(&mut self, ticket: Ticket, traits: &Traits) {
        let key = match (&traits.script_location, self.aim) {
            (None, _) => traits.context,
            (Some(_), Aim::Paths) => traits.script_trace,
            (Some(instruction), Aim::Coverage) => instruction.pc,
        };
        let location = self.locations.class(key);
        location.instruction.clone_from(&traits.script_location);
        location.forks.class(traits.pc.0).push(ticket);
    }

    fn pick(&mut self) -> Option<Ticket> {
        while !self.locations.members.is_empty() {
            let at = self.rng.usize(..self.locations.members.len());
            let location = &mut self.locations.members[at].1;
            // Accepting a uniform draw in proportion to its weight needs no sum of the weights.
            if self.aim == Aim::Paths || self.rng.f64() < location.weight() {
                let ticket = location.take(&mut self.rng);
                if location.forks.members.is_empty() {
                    self.locations.remove(at);
                }
                return ticket;
            }
        }
        None
    }
}
