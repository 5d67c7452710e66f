//! Puts right the checksums that a mutation has broken.
//!
//! A study finds each comparison of a field of the input with a digest of other parts. Every run
//! then logs it, so a mismatch tells both what the field holds and what it should.

use super::fix::{self, Fix};
use super::observers::Comparison;
use crate::outcome::{Draw, Tape};
use crate::tuning::fuzz::{DOUBTED_REPAIRS, MAX_CHECKSUMS, REMEMBERED_PLACES};
use fastrand::Rng;

/// How a comparison gets a checksum from the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checksum {
    pub site: u32,
    /// Which operand is the input's.
    pub stored: usize,
    /// Its length and order. `None` if it is a draw of its own.
    pub bytes: Option<(usize, bool)>,
}

struct Known {
    checksum: Checksum,
    /// Where it has lately been, for when its value stands in several places.
    places: Vec<(usize, usize)>,
    tried: u32,
    repaired: u32,
}

#[derive(Default)]
pub struct Checksums {
    known: Vec<Known>,
}

/// An attempt to make one logged comparison hold.
pub struct Repair {
    pub fix: Fix,
    known: usize,
    index: usize,
}

impl Checksums {
    /// Gives whether its site has to be watched.
    pub fn add(&mut self, checksum: Checksum, place: (usize, usize)) -> bool {
        if let Some(known) = self.known.iter_mut().find(|it| it.checksum.site == checksum.site) {
            let len = |it: Checksum| it.bytes.map(|(len, _)| len);
            if len(checksum) >= len(known.checksum) {
                known.checksum = checksum;
                known.remember(place);
            }
            return false;
        }
        let has_room = self.known.len() < MAX_CHECKSUMS;
        self.known.extend(has_room.then(|| Known {
            checksum,
            places: vec![place],
            tried: 0,
            repaired: 0,
        }));
        has_room
    }

    fn position(&self, comparison: &Comparison) -> Option<usize> {
        self.known.iter().position(|it| it.checksum.site == comparison.site())
    }

    pub fn is_any_broken(&self, log: &[Comparison]) -> bool {
        let is_broken =
            |it: &Comparison| it.operands()[0] != it.operands()[1] && self.position(it).is_some();
        !self.known.is_empty() && log.iter().any(is_broken)
    }

    /// A repair of the first mismatch in the log of a run of `tape`.
    pub fn propose(&mut self, log: &[Comparison], tape: &Tape, rng: &mut Rng) -> Option<Repair> {
        let mismatches =
            log.iter().enumerate().filter(|(_, it)| it.operands()[0] != it.operands()[1]);
        for (index, comparison) in mismatches {
            let Some(known) = self.position(comparison) else { continue };
            let Known { tried, repaired, .. } = self.known[known];
            if tried > DOUBTED_REPAIRS * (repaired + 4) && rng.u32(..DOUBTED_REPAIRS) != 0 {
                continue;
            }
            if let Some(fix) = self.known[known].fix(comparison, tape, rng) {
                self.known[known].tried = tried.saturating_add(1);
                return Some(Repair { fix, known, index });
            }
        }
        None
    }

    /// Whether the repair has worked, by the log of the run after it.
    pub fn judge(&mut self, repair: &Repair, log: &[Comparison]) -> bool {
        let known = &mut self.known[repair.known];
        let holds = |it: &Comparison| {
            it.site() == known.checksum.site && it.operands()[0] == it.operands()[1]
        };
        let has_worked = log.get(repair.index).is_some_and(holds);
        if has_worked {
            known.repaired = (known.repaired + 1).min(u32::MAX / DOUBTED_REPAIRS / 2);
            if let Fix::Bytes { draw, at, .. } = repair.fix {
                known.remember((draw, at));
            }
        }
        has_worked
    }
}

impl Known {
    fn remember(&mut self, place: (usize, usize)) {
        self.places.retain(|&known| known != place);
        self.places.insert(0, place);
        self.places.truncate(REMEMBERED_PLACES);
    }

    fn fix(&self, comparison: &Comparison, tape: &Tape, rng: &mut Rng) -> Option<Fix> {
        let Checksum { stored, bytes, .. } = self.checksum;
        let (found, wanted) = (comparison.operands()[stored], comparison.operands()[1 - stored]);
        let Some((len, is_big_endian)) = bytes else {
            let draw = tape.iter().rposition(|draw| *draw == Draw::Int(found))?;
            return Some(Fix::Number { draw, value: wanted });
        };
        let places: Vec<_> = fix::places(tape, &fix::encode(found, len, is_big_endian)).collect();
        let usual =
            self.places.iter().find(|place| places.contains(place)).filter(|_| rng.u8(..4) != 0);
        let &(draw, at) = usual.or_else(|| rng.choice(&places))?;
        Some(Fix::overwrite(draw, at, &fix::encode(wanted, len, is_big_endian)))
    }
}
