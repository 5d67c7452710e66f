//! Notices when a value that symx fixes, and that differs between real runs, is used as randomness.
//!
//! Nothing here changes a result. It only decides whether the verdict lists an assumption.
//!
//! A generator is seeded, and first drawn from, by code that has not run before. So the machine
//! inspects just the few blocks that follow a new one, and a hot loop pays nothing. Values are known
//! by their numbers, which are too irregular to turn up by chance. They are thus followed through
//! memory, threads, forks and merges with no record in any state.
//!
//! - A clock reading or an address is a seed once something computed from it is scrambled: rotated,
//!   XORed with a shifted copy, or multiplied by a number that neither converts units nor divides.
//! - A hash under a `RandomState` key is a seed unless it goes into a table, which shows by taking
//!   the hash's top seven bits as a tag.

use super::role;
use crate::expr::{BinOp, Width};
use crate::ir::{Addr, Block, Op, Src};
use crate::machine::{Machine, Stop, Value};
use crate::tuning::machine::SEED_CANDIDATES;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

/// A table's tag starts at this bit of the hash.
const TAG: u64 = 57;
/// Any program is full of the numbers below this.
const SMALL: u64 = 1 << 10;
/// The second word of the key, when that is plain.
const PLAIN_KEY: u64 = u64::from_le_bytes(*super::PLAIN_KEY.last_chunk().unwrap());

/// What has been used as randomness.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Seed {
    Clock,
    Address,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// Computed from a clock reading or an address, and whether the last step was a shift.
    Derived { from: Seed, is_shifted: bool },
    /// The state of a hasher with the plain key, and its [`role`]s.
    Hasher(u8),
    /// This finished hash, or a half of it.
    Hash(u64),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    Unseen,
    Computed,
    Tagged,
}

#[derive(Default)]
pub struct Seeds {
    origins: FxHashMap<u64, Origin>,
    hashes: FxHashMap<u64, Use>,
    found: BTreeSet<Seed>,
}

impl Seeds {
    fn note(&mut self, value: u64, origin: Origin) {
        if is_irregular(value) {
            self.insert(value, origin);
        }
    }

    /// Notes a value that has kept the low bits of its source.
    fn note_low_bits(&mut self, value: u64, from: Seed, is_shifted: bool) {
        if is_telling(value, from) {
            self.insert(value, Origin::Derived { from, is_shifted });
        }
    }

    fn insert(&mut self, value: u64, origin: Origin) {
        if self.origins.len() >= SEED_CANDIDATES {
            self.origins.clear();
        }
        self.origins.insert(value, origin);
    }

    pub(super) fn note_hash(&mut self, hash: u64) {
        self.hashes.entry(hash).or_insert(Use::Unseen);
        for part in [hash, hash >> 32, hash & Width::W32.mask()] {
            self.note(part, Origin::Hash(hash));
        }
    }

    fn note_use(&mut self, origin: Option<Origin>, how: Use) {
        if let Some(Origin::Hash(hash)) = origin {
            self.hashes.entry(hash).and_modify(|so_far| *so_far = how.max(*so_far));
        }
    }

    fn origin(&self, value: u64) -> Option<Origin> {
        match value {
            PLAIN_KEY => Some(Origin::Hasher(role::KEY_1)),
            _ if value < SMALL => None,
            _ => self.origins.get(&value).copied(),
        }
    }

    /// Follows a hasher as [`Machine::keyed_operation`] does, but on numbers.
    fn follow_hasher(&mut self, op: BinOp, roles: [u8; 2], count: u64, result: u64) {
        let roles = match op {
            BinOp::Xor => roles[0] ^ roles[1],
            BinOp::Add => role::SUM,
            BinOp::RotateLeft => role::rotated(count),
            _ => return,
        };
        match roles {
            role::FINISHED => self.note_hash(result),
            _ => self.note(result, Origin::Hasher(roles)),
        }
    }
}

/// Whether a program is unlikely to come by this number in another way.
fn is_irregular(value: u64) -> bool {
    let size = (value as i64).unsigned_abs();
    size >> 24 != 0 && (value ^ value >> 1).count_ones() >= 6 && !is_round(size.into())
}

/// The low half of an address in the modelled heap is a small number, so less is asked of those.
fn is_telling(value: u64, from: Seed) -> bool {
    let is_uneven = value >= SMALL && (value ^ value >> 1).count_ones() >= 4;
    is_irregular(value) || from == Seed::Address && is_uneven && !is_round(value.into())
}

/// Whether it is like the numbers that convert units of time.
fn is_round(mut number: u128) -> bool {
    for factor in [2, 3, 5] {
        while number > 0 && number.is_multiple_of(factor) {
            number /= factor;
        }
    }
    number <= 7
}

/// Whether multiplying by `factor` is a change of scale, which includes a compiler's way to divide.
fn scales(factor: u64, width: Width) -> bool {
    let size = u128::from(width.signed(factor).unsigned_abs());
    let (whole, low) = (u128::from(factor), u128::from(factor as u32));
    // The reciprocal of some divisors has one bit more than the word, and that bit is left out.
    let mut reciprocals = vec![whole, whole + (1 << 64)];
    if size >> 32 == 0 {
        reciprocals.extend([low, low + (1 << 32)]);
    }
    size < 1 << 12
        || is_round(size)
        || reciprocals.into_iter().any(is_reciprocal)
        || size >> 40 != 0 && is_in_reciprocal(factor)
}

/// Whether it is 64 of the bits of the reciprocal of a round number, as for dividing a `u128`.
/// Multiplying those by the number's odd part gives nearly a multiple of 2^64.
fn is_in_reciprocal(word: u64) -> bool {
    let mut odd_parts = (0..20).flat_map(|fives| [1, 3, 9, 27].map(|it| it * 5u64.pow(fives)));
    odd_parts.any(|odd| (word.wrapping_mul(odd) as i64).unsigned_abs() <= odd)
}

/// Whether it is a power of two over a likely divisor, rounded.
fn is_reciprocal(number: u128) -> bool {
    let largest = if number >> 33 == 0 { 1 << 32 } else { 1 << 50 };
    (0..127).map(|bits| 1u128 << bits).any(|power| {
        let divisor = (power + number / 2) / number.max(1);
        (3..largest).contains(&divisor)
            && power.div_ceil(divisor).abs_diff(number) <= 1
            && (divisor < 400 || is_round(divisor))
    })
}

impl Machine {
    /// Whether the paths so far have drawn randomness from a hash key, the clock, and addresses.
    pub fn used_as_seeds(&self) -> [bool; 3] {
        let Seeds { origins: _, hashes, found } = &self.shared.keys.seeds;
        let any = |wanted| hashes.values().any(|&how| how == wanted);
        let has_stray_hash = any(Use::Computed) || any(Use::Unseen) && !any(Use::Tagged);
        let has_address = found.contains(&Seed::Address) || self.code.peculiar.scrambles_address;
        [has_stray_hash, found.contains(&Seed::Clock), has_address]
    }

    pub fn note_clock_reading(&mut self, value: u64) {
        let origin = Origin::Derived { from: Seed::Clock, is_shifted: false };
        self.shared.keys.seeds.note(value, origin);
    }

    /// Notes that a library's generator is seeded with the value.
    pub fn note_seed(&mut self, value: Value) {
        let Value::Known(number) = value else { return };
        let origin = self.origin(number, Width::W32, true);
        let seeds = &mut self.shared.keys.seeds;
        seeds.note_use(origin, Use::Computed);
        if let Some(Origin::Derived { from, .. }) = origin {
            seeds.found.insert(from);
        }
    }

    /// [`Self::run_block`], with a look at each operation.
    #[inline(never)]
    pub(in crate::machine) fn run_inspected(
        &mut self,
        block: &Block,
        first: usize,
        foreign: bool,
    ) -> Result<(), Stop> {
        for (index, op) in block.ops.iter().enumerate().skip(first) {
            // glibc scrambles the addresses that it stores, and unscrambles them again.
            self.inspect(op, !foreign);
            if let Err(stop) = self.step(op, block, foreign) {
                self.state.resume = Some(index as u32);
                return Err(stop);
            }
        }
        self.run_block(block, block.ops.len(), foreign)
    }

    pub(in crate::machine) fn inspect(&mut self, op: &Op, addresses: bool) {
        match *op {
            Op::Bin { op, w, a, b, .. } if w.bits() >= 32 => {
                self.inspect_bin(op, w, a, b, addresses)
            }
            Op::Move { w, a, .. } if w.bits() < 64 => self.inspect_part(a, 0, w, addresses),
            Op::Extract { w, low, a, .. } => self.inspect_part(Src::Slot(a), low, w, addresses),
            Op::Move { .. }
            | Op::Load { .. }
            | Op::Store { .. }
            | Op::Select { .. }
            | Op::Check { .. } => {}
            _ if self.shared.keys.seeds.hashes.is_empty() => {}
            _ => op.reads(|slot| {
                if let Value::Known(number) = self.cpu.get(slot) {
                    let seeds = &mut self.shared.keys.seeds;
                    seeds.note_use(seeds.origin(number), Use::Computed);
                }
            }),
        }
    }

    fn inspect_part(&mut self, of: Src, low: u8, width: Width, addresses: bool) {
        let Value::Known(whole) = self.cpu.read(of) else { return };
        let origin = self.origin(whole, Width::W64, addresses && width.bits() >= 32);
        let seeds = &mut self.shared.keys.seeds;
        seeds.note_use(origin, if u64::from(low) == TAG { Use::Tagged } else { Use::Computed });
        if let Some(Origin::Derived { from, is_shifted }) = origin {
            let part = whole >> low & width.mask();
            match low {
                0 if part == whole => {}
                0 if width.bits() >= 32 => seeds.note_low_bits(part, from, false),
                _ => seeds.note(part, Origin::Derived { from, is_shifted: is_shifted || low > 0 }),
            }
        }
    }

    fn inspect_bin(&mut self, op: BinOp, width: Width, a: Src, b: Src, addresses: bool) {
        use BinOp::*;
        let numbers = [a, b].map(|src| match self.cpu.read(src) {
            Value::Known(number) => Some(number),
            Value::Term(_) => None,
        });
        // An ordinary offset leaves an address an address.
        let is_far = |it: &Option<u64>| it.is_some_and(|it| (it as i64).unsigned_abs() >> 28 != 0);
        let addresses = addresses
            && (matches!(op, Mul | Xor | Shl | LShr | RotateLeft)
                || op == Add && numbers.iter().all(is_far));
        let origins = numbers.map(|number| self.origin(number?, width, addresses));
        if origins == [None, None] {
            return;
        }
        let seeds = &mut self.shared.keys.seeds;
        let how = match (op, a, b) {
            (LShr, ..) if numbers[1] == Some(TAG) => Use::Tagged,
            // A table's mask is a variable.
            (And, Src::Slot(_), Src::Slot(_)) => Use::Unseen,
            _ => Use::Computed,
        };
        origins.into_iter().for_each(|origin| seeds.note_use(origin, how));
        let [Some(x), Some(y)] = numbers.map(|it| Some(it? & width.mask())) else { return };
        let result = op.eval(width, x, y);
        let roles = origins.map(|it| if let Some(Origin::Hasher(roles)) = it { roles } else { 0 });
        if roles != [0, 0] {
            return seeds.follow_hasher(op, roles, y, result);
        }
        let derived = origins.map(|origin| match origin {
            Some(Origin::Derived { from, is_shifted }) => Some((from, is_shifted)),
            _ => None,
        });
        let Some((from, _)) = derived[0].or(derived[1]) else { return };
        let scrambles = match (op, derived) {
            (RotateLeft, [Some(_), _]) => true,
            (Mul, [Some(_), _]) => !scales(y, width),
            (Mul, _) => !scales(x, width),
            (Xor, [Some((_, left)), Some((_, right))]) => left != right && is_telling(result, from),
            // The span between two readings, like an offset, is an ordinary number.
            (Sub, [Some(_), Some(_)]) => return,
            (Add | Sub | And | Or | Xor | Shl | LShr | AShr | UDiv | URem, _) => false,
            _ => return,
        };
        if scrambles {
            seeds.found.insert(from);
        } else if op == Shl {
            seeds.note_low_bits(result, from, true);
        } else if op == Xor && derived != [Some((from, false)); 2] {
            // It is no comparison of two addresses, whose result would be an ordinary number.
            seeds.note_low_bits(result, from, false);
        } else if result != x && result != y {
            let is_shifted = matches!(op, Shl | LShr | AShr);
            seeds.note(result, Origin::Derived { from, is_shifted });
        }
    }

    /// Where the low `width` bits of a slot's number came from.
    fn origin(&self, number: u64, width: Width, addresses: bool) -> Option<Origin> {
        let seeds = &self.shared.keys.seeds;
        let known = seeds.origin(number).or_else(|| {
            if width == Width::W64 { None } else { seeds.origin(number & width.mask()) }
        });
        let address = Origin::Derived { from: Seed::Address, is_shifted: false };
        known.or_else(|| (addresses && self.is_address(Addr(number))).then_some(address))
    }

    fn is_address(&self, addr: Addr) -> bool {
        if !(1 << 32..1 << 47).contains(&addr.0) {
            return false;
        }
        match self.state.memory.heap.block(addr) {
            Some(block) => addr.0.wrapping_sub(block.start.0) <= block.most,
            None => self.extent(addr).is_some(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_and_reciprocals_are_told_from_the_multipliers_of_generators() {
        let reciprocals =
            [0x431b_de83, 0x1062_4dd3, 0x4_4b83, 0xcccc_cccc_cccc_cccd, 0x2492_4924_9249_2493];
        for factor in [1_000_000_000, 604_800, -86_400i64 as u64].into_iter().chain(reciprocals) {
            assert!(scales(factor, Width::W64), "{factor:#x}");
        }
        let generators = [16_807, 48_271, 1_664_525, 1_103_515_245, 0x5_deec_e66d];
        for factor in
            [6_364_136_223_846_793_005, 0x9e37_79b9_7f4a_7c15].into_iter().chain(generators)
        {
            assert!(!scales(factor, Width::W64), "{factor}");
        }
    }
}
