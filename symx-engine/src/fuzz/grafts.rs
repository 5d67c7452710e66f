//! Joins inputs, to get past branches that no part of one input decides.
//!
//! Such a branch tests what some other record or declaration should have left behind. The corpus
//! mostly has that too, but in another input, as it keeps only the smallest for each edge.

use super::corpus::{Corpus, Input};
use crate::ir::Addr;
use crate::outcome::{Draw, Tape};
use crate::tuning::fuzz::{BURST, GRAFT_PERIOD};
use fastrand::Rng;
use rustc_hash::FxHashSet;
use std::rc::Rc;

/// An input beside whose path lie blocks that it cannot get to.
struct Stuck {
    input: Rc<Input>,
    blocks: Vec<Addr>,
    /// How many edges' inputs it has been joined with, going round and round.
    tried: usize,
}

#[derive(Default)]
pub struct Grafts {
    stuck: Vec<Stuck>,
    known: FxHashSet<Addr>,
}

impl Grafts {
    /// Keeps the input, if it is the first that is stuck before one of the blocks.
    pub fn add(&mut self, input: &Rc<Input>, mut blocks: Vec<Addr>) {
        blocks.retain(|&block| self.known.insert(block));
        if !blocks.is_empty() && string(&input.0).is_some() {
            self.stuck.push(Stuck { input: Rc::clone(input), blocks, tried: 0 });
        }
    }

    /// The inputs for one turn, or none if it is not their turn.
    pub fn next(&mut self, corpus: &Corpus, reached: &FxHashSet<Addr>, rng: &mut Rng) -> Vec<Tape> {
        let (edges, mut tapes) = (corpus.features.edge_count(), Vec::new());
        if self.stuck.is_empty() || edges == 0 {
            return tapes;
        }
        let index = rng.usize(..self.stuck.len()).max(rng.usize(..self.stuck.len()));
        let Stuck { input, blocks, tried } = &mut self.stuck[index];
        if rng.usize(..GRAFT_PERIOD * (1 + *tried / edges)) != 0 {
            return tapes;
        } else if blocks.iter().all(|block| reached.contains(block)) {
            self.stuck.remove(index);
            return tapes;
        }
        let mut latest = None;
        for _ in 0..edges.min(4 * BURST as usize) {
            let donor = corpus.first_to_take(*tried % edges);
            *tried += 1;
            if latest.replace(Rc::as_ptr(donor)) != Some(Rc::as_ptr(donor)) {
                let shared = [0, rng.usize(1..=3).min(rng.usize(1..=3))];
                tapes.extend(shared.into_iter().filter_map(|it| joined(&input.0, &donor.0, it)));
            }
        }
        tapes
    }
}

/// The last string that is drawn, and its index.
fn string(tape: &Tape) -> Option<(usize, &[u8])> {
    tape.iter().enumerate().rev().find_map(|(index, draw)| match draw {
        Draw::Bytes(bytes) => Some((index, &bytes[..])),
        _ => None,
    })
}

fn joined(tape: &Tape, donor: &Tape, shared: usize) -> Option<Tape> {
    let ((index, own), (_, other)) = (string(tape)?, string(donor)?);
    let mut tape = tape.clone();
    tape[index] = Draw::Bytes([other, &own[header(own, other, shared)..]].concat());
    Some(tape)
}

/// The length of the header that two strings have in common, if their first records begin with so
/// many `shared` bytes, such as a marker or the high bytes of a length.
pub fn header(a: &[u8], b: &[u8], shared: usize) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count().saturating_sub(shared)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz::dictionary::Dictionary;

    fn input(bytes: &[u8]) -> Input {
        (vec![Draw::Bytes(bytes.into())], Default::default())
    }

    #[test]
    fn a_stuck_input_gets_the_records_of_others_before_its_own_until_its_block_is_reached() {
        let (mut corpus, mut grafts) = (Corpus::default(), Grafts::default());
        let gains = corpus.features.gains(&mut [1], std::iter::empty(), 11);
        corpus.add(input(b"HEADdeclare"), &gains, Dictionary::default());
        grafts.add(&Rc::new(input(b"HEADuse")), vec![Addr(1)]);
        let rng = &mut Rng::with_seed(1);
        let mut turns = |reached: &[Addr]| -> Vec<Tape> {
            let reached = reached.iter().copied().collect();
            (0..1000).flat_map(|_| grafts.next(&corpus, &reached, rng)).collect()
        };
        assert!(turns(&[]).contains(&input(b"HEADdeclareuse").0));
        assert!(turns(&[Addr(1)]).is_empty());
    }
}
