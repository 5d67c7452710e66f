//! Works out which edits of an input would turn each of its comparisons the other way.
//!
//! [`influence`] measures how every cell moves every operand, and [`field`] solves for the cells.
//! It takes one run for each cell and no solver. What it cannot solve is left to the engine.

mod field;
mod influence;

pub use influence::Cell;

use super::checksums::Checksum;
use super::corpus::Input;
use super::executor::{Executor, Stop};
use super::fix::{self, Bytes, Fix};
use super::observers::{Comparison, Pair, Site, Test};
use crate::ir::Addr;
use crate::native::tape::Shape;
use crate::outcome::Draw;
use crate::tuning::fuzz::{DIGESTED_CELLS, MAX_PLACES, PADDINGS, STUDY_TIME, WATCHED_RUNS};
use fastrand::Rng;
use field::{Field, fields};
use influence::{Influence, changes, signed};
use rustc_hash::FxHashSet;
use std::time::Instant;

#[derive(Default)]
pub struct Study {
    /// Those that aim at an edge which no run has taken, and the others.
    pub urgent: Vec<Fix>,
    pub fixes: Vec<Fix>,
    /// Constants that the code has compared a part of the input with, as the input would have them.
    pub tokens: Vec<Bytes>,
    /// Each with the draw and offset of its field.
    pub checksums: Vec<(Checksum, (usize, usize))>,
    pub near_misses: Vec<NearMiss>,
    /// Blocks that no run has reached, behind branches on its path that no cell decides.
    pub out_of_reach: Vec<Addr>,
    seen: FxHashSet<Fix>,
}

/// An edge that no run has taken, just beside the input's path.
pub struct NearMiss {
    pub block: Addr,
    /// Those that decide it.
    pub cells: Vec<Cell>,
    /// The comparison before it, unless that is in a long loop or compares a digest.
    pub site: Option<u32>,
}

impl Study {
    /// `reached` has the targets of the edges that runs have taken.
    pub fn of(
        input: &Input,
        executor: &mut Executor,
        reached: &FxHashSet<Addr>,
        rng: &mut Rng,
    ) -> Result<Self, Stop> {
        let mut study = Self::default();
        let Some(log) = executor.trace(input.0.clone())?.map(<[_]>::to_vec) else {
            return Ok(study);
        };
        executor.pairs().iter().for_each(|pair| study.match_strings(input, pair));
        study.pad(input);
        let again = executor.trace(input.0.clone())?.unwrap_or_default();
        let noise: FxHashSet<usize> = changes(&log, again).map(|(index, _)| index).collect();

        let (mut influences, began) = (Vec::new(), Instant::now());
        for cell in
            influence::cells(input, rng).into_iter().take_while(|_| began.elapsed() < STUDY_TIME)
        {
            let Some((tape, step)) = cell.nudged(input) else { continue };
            let changed = changes(&log, executor.trace(tape)?.unwrap_or_default());
            influences.extend(changed.filter(|(index, _)| !noise.contains(index)).map(
                |(index, moves)| Influence {
                    index,
                    cell,
                    slopes: moves.map(|it| it.wrapping_mul(step)),
                },
            ));
        }
        influences.sort_by_key(|it| it.index);
        for group in influences.chunk_by(|a, b| a.index == b.index) {
            let comparison = log[group[0].index];
            let site = executor.site(comparison.site());
            let checksum = checksum(input, (comparison, site), group);
            let missed = site.leads_to.into_iter().flatten().find(|it| !reached.contains(it));
            if let Some(block) =
                missed.filter(|&it| study.near_misses.iter().all(|known| known.block != it))
            {
                let runs = log.iter().filter(|it| it.site() == comparison.site()).count();
                let site =
                    Some(comparison.site()).filter(|_| runs <= WATCHED_RUNS && checksum.is_none());
                study.near_misses.push(NearMiss {
                    block,
                    cells: group.iter().map(|it| it.cell).collect(),
                    site,
                });
            }
            study.solve(input, (comparison, site), group, missed.is_some());
            study.checksums.extend(checksum);
        }
        let mut met: FxHashSet<u32> = influences.iter().map(|it| log[it.index].site()).collect();
        let sites =
            log.iter().filter(|it| met.insert(it.site())).map(|it| executor.site(it.site()));
        let blocks = sites.filter(|site| !site.is_guard).flat_map(|site| site.leads_to).flatten();
        study.out_of_reach = blocks.filter(|block| !reached.contains(block)).collect();
        Ok(study)
    }

    fn add(&mut self, fix: Fix, is_urgent: bool) {
        if self.seen.insert(fix.clone()) {
            (if is_urgent { &mut self.urgent } else { &mut self.fixes }).push(fix);
        }
    }

    /// The smallest input that reaches some code mostly ends just there.
    fn pad(&mut self, (tape, layout): &Input) {
        for (draw, pair) in tape.iter().zip(&layout.shapes).enumerate() {
            if let (Draw::Bytes(bytes), &Shape::Bytes { max, text: false, .. }) = pair {
                for at in PADDINGS.map(|more| max.min(bytes.len() + more)) {
                    self.add(Fix::overwrite(draw, at, &[]), true);
                }
            }
        }
    }

    fn match_strings(&mut self, input: &Input, pair: &Pair) {
        for [found, wanted] in [[&pair[0], &pair[1]], [&pair[1], &pair[0]]] {
            for (draw, at) in fix::places(&input.0, found).take(MAX_PLACES) {
                self.add(Fix::Bytes { draw, at, len: found.len(), new: wanted[..].into() }, true);
                self.tokens.push(wanted[..].into());
            }
        }
    }

    fn solve(
        &mut self,
        input: &Input,
        (comparison, site): (Comparison, Site),
        group: &[Influence],
        is_missed: bool,
    ) {
        let ([a, b], bits) = (comparison.operands(), comparison.bits());
        let difference = i128::from(signed(a.wrapping_sub(b), bits));
        let goals = match site.test {
            Test::Equal => i128::from(difference == 0)..1 + i128::from(difference == 0),
            Test::Order => -1..2,
            Test::Switch(cases) => 0..cases.into(),
            Test::Overflow => 0..0,
        };
        let slopes = group
            .iter()
            .map(|it| (it.cell, signed(it.slopes[0].wrapping_sub(it.slopes[1]) as u64, bits)));
        let mut all = fields(slopes);
        let is_alone = all.len() == 1;
        // A digest has no field worth solving for, apart from the one that it is compared with.
        if all.len() > DIGESTED_CELLS {
            all.retain(|field| field.unit.unsigned_abs() == 1);
        }
        for field in all.iter().rev().take(2 * DIGESTED_CELLS).flat_map(|it| it.readings(input)) {
            let (old, unit) = (field.value(input), i128::from(field.unit));
            for goal in goals.clone() {
                let is_token = match site.test {
                    Test::Equal => site.has_constant && difference != 0,
                    test => {
                        matches!(test, Test::Switch(_))
                            || site.has_constant && goal == 0 && field.len == 1
                    }
                };
                // Away from the present value, so that a strict bound is passed.
                let steps =
                    (goal - difference).unsigned_abs().div_ceil(unit.unsigned_abs()) as i128;
                let value = old + steps * (goal - difference).signum() * unit.signum();
                field.set(input, value, bits, &mut |fix| {
                    if let Fix::Bytes { new, .. } = &fix
                        && is_token
                        && is_alone
                        && field.base != 10
                        && !new.is_empty()
                    {
                        self.tokens.push(new.clone());
                    }
                    self.add(fix, is_missed || matches!(site.test, Test::Switch(_)));
                });
            }
        }
        if site.test == Test::Overflow || site.is_guard && is_missed {
            for side in [0, 1] {
                let all = fields(group.iter().map(|it| (it.cell, it.slopes[side])));
                for field in all.iter().take(DIGESTED_CELLS).flat_map(|it| it.readings(input)) {
                    for value in extremes(&field, bits) {
                        field.set(input, value, bits, &mut |fix| self.add(fix, true));
                    }
                }
            }
        }
    }
}

/// Values that may make arithmetic overflow.
fn extremes(field: &Field, bits: u32) -> [i128; 5] {
    let whole = (1_i128 << bits) - 1;
    let own = i128::from(field.base).saturating_pow(field.len as u32) - 1;
    [0, own.min(whole), whole, whole / 2, whole / 2 + 1]
}

/// The checksum that this is the test of, if it is one: a plain field against something that many
/// cells stir, or that one moves in no plain way.
fn checksum(
    input: &Input,
    (comparison, site): (Comparison, Site),
    group: &[Influence],
) -> Option<(Checksum, (usize, usize))> {
    if site.test != Test::Equal || site.has_constant {
        return None;
    }
    let sides = [0, 1].map(|side| fields(group.iter().map(|it| (it.cell, it.slopes[side]))));
    [0, 1].into_iter().find_map(|stored| {
        let ([field], digest) = (&sides[stored][..], &sides[1 - stored]) else { return None };
        let is_wild =
            |it: &Field| it.unit.unsigned_abs() > 1 && !it.unit.unsigned_abs().is_power_of_two();
        let is_plain = field.unit == 1
            && field.base == 256
            && field.len <= 8
            && field.value(input) == i128::from(comparison.operands()[stored]);
        let (bytes, place) = match field.first {
            Cell::Byte(draw, at) => (Some((field.len, field.is_big_endian)), (draw, at)),
            Cell::Number(draw) => (None, (draw, 0)),
            Cell::Length(_) => return None,
        };
        (is_plain && (digest.len() >= DIGESTED_CELLS || digest.iter().any(is_wild)))
            .then_some((Checksum { site: comparison.site(), stored, bytes }, place))
    })
}
