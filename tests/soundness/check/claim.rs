//! Claims about a function, fitted to its outputs so that they only just hold or only just fail.

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::ops::Range;

/// For these keys, the function does not panic and its output has the property.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    pub keys: Range<u32>,
    property: Property,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Property {
    Between(u32, u32),
    /// No other key gives this output.
    OnlyAt(u32, Vec<u32>),
    /// These keys give these outputs.
    Samples(Vec<(u32, u32)>),
    /// The output for every key.
    Table(Vec<u32>),
}

impl Claim {
    /// This does not branch on its arguments, so that it meets a merged state as a whole.
    pub fn allows(&self, key: u32, output: u32) -> bool {
        match self.property {
            Property::Between(least, most) => (least <= output) & (output <= most),
            Property::OnlyAt(value, ref keys) => {
                keys.iter().fold(output != value, |holds, &allowed| holds | (key == allowed))
            }
            Property::Samples(ref samples) => samples
                .iter()
                .fold(true, |holds, &(at, value)| holds & ((key != at) | (output == value))),
            Property::Table(ref table) => table[key as usize] == output,
        }
    }

    /// The first key that contradicts the claim.
    pub fn first_failure(&self, outputs: &[Option<u32>]) -> Option<u32> {
        let holds = |key: u32| outputs[key as usize].is_some_and(|output| self.allows(key, output));
        self.keys.clone().find(|&key| !holds(key))
    }

    /// A claim that should hold, and a like one that should fail on as few inputs as can be. With
    /// `is_exact`, they give the output for every key.
    pub fn fit(outputs: &[Option<u32>], is_exact: bool, rng: &mut Rng) -> Vec<Self> {
        let keys = longest_run(outputs);
        if keys.is_empty() {
            return vec![Self { keys: 0..1, property: Property::Between(0, u32::MAX) }];
        }
        let pairs: Vec<_> =
            keys.clone().filter_map(|key| Some((key, outputs[key as usize]?))).collect();
        let (tight, spoiled) = match rng.u8(..6) {
            _ if is_exact => table(outputs, &pairs, rng),
            0..3 if outputs.len() <= 1024 => table(outputs, &pairs, rng),
            0 | 3 => between(&pairs, rng),
            1 | 4 => only_at(&pairs, rng),
            _ => samples(&pairs, rng),
        };
        let holds = Self { keys: keys.clone(), property: tight };
        let fails = if keys.len() == outputs.len() || rng.u8(..4) == 0 {
            Self { keys, property: spoiled }
        } else if keys.start > 0 {
            Self { keys: keys.start - 1..keys.end, ..holds.clone() }
        } else {
            Self { keys: 0..keys.end + 1, ..holds.clone() }
        };
        vec![holds, fails]
    }
}

/// The most keys in a row that do not panic.
fn longest_run(outputs: &[Option<u32>]) -> Range<u32> {
    let mut start = 0;
    let runs = outputs.split(Option::is_none).map(|run| {
        let keys = start..start + run.len() as u32;
        start = keys.end + 1;
        keys
    });
    runs.max_by_key(ExactSizeIterator::len).unwrap_or_default()
}

fn between(pairs: &[(u32, u32)], rng: &mut Rng) -> (Property, Property) {
    let (least, most) = pairs
        .iter()
        .fold((u32::MAX, 0), |(least, most), &(_, output)| (output.min(least), output.max(most)));
    let spoiled = if least == u32::MAX || most > 0 && rng.bool() {
        Property::Between(least, most - 1)
    } else {
        Property::Between(least + 1, most)
    };
    (Property::Between(least, most), spoiled)
}

fn only_at(pairs: &[(u32, u32)], rng: &mut Rng) -> (Property, Property) {
    let mut counts = HashMap::new();
    pairs.iter().for_each(|&(_, output)| *counts.entry(output).or_insert(0) += 1);
    let (before, after) = pairs.split_at(rng.usize(..pairs.len()));
    let rarest = after.iter().chain(before).min_by_key(|pair| counts[&pair.1]).unwrap().1;
    if counts[&rarest] > 4 {
        let absent = (1..).map(|step| rarest.wrapping_add(step)).find(|v| !counts.contains_key(v));
        return (Property::OnlyAt(absent.unwrap(), Vec::new()), samples(pairs, rng).1);
    }
    let keys: Vec<_> = pairs.iter().filter(|pair| pair.1 == rarest).map(|pair| pair.0).collect();
    (Property::OnlyAt(rarest, keys.clone()), Property::OnlyAt(rarest, keys[1..].to_vec()))
}

/// The ends of the range are among the samples, as those are what an off-by-one loses.
fn samples(pairs: &[(u32, u32)], rng: &mut Rng) -> (Property, Property) {
    let mut samples = vec![pairs[0], pairs[pairs.len() - 1]];
    samples.extend((0..6).map(|_| pairs[rng.usize(..pairs.len())]));
    let mut spoiled = samples.clone();
    spoiled[rng.usize(..samples.len())].1 ^= 1 << rng.u32(..32);
    (Property::Samples(samples), Property::Samples(spoiled))
}

fn table(outputs: &[Option<u32>], pairs: &[(u32, u32)], rng: &mut Rng) -> (Property, Property) {
    let table: Vec<_> = outputs.iter().map(|output| output.unwrap_or(0)).collect();
    let mut spoiled = table.clone();
    spoiled[pairs[rng.usize(..pairs.len())].0 as usize] ^= 1 << rng.u32(..32);
    (Property::Table(table), Property::Table(spoiled))
}
