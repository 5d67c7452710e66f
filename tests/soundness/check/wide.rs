//! Functions of up to 128 bits, and needles planted in them.
//!
//! Nobody can try every input of these. But one input can be run, and the claim that no input like it
//! gives its output is then known to be false.

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// The most bytes in a text, and the most items in a list.
const TEXT_LEN: usize = 4;
const LIST_LEN: usize = 3;
/// A key has the length of its text or list from this bit up.
const LEN_AT: u32 = 96;
const CHARACTERS: &str = "019afzAZ ,+-\t\0\u{7f}\u{80}\u{e9}\u{7ff}\u{800}\u{2003}\u{10ffff}";

#[derive(Clone, Copy)]
pub enum Kind {
    Number,
    Floats,
    Text,
    List,
    /// Four floats, and what the function makes of one before it rounds.
    Rounding(fn(f64) -> f64),
}

/// Each kind fills its own fields.
#[derive(Default)]
pub struct WideInput {
    pub number: u128,
    pub double: f64,
    pub singles: [f32; 2],
    pub text: String,
    pub list: Vec<u32>,
    pub lanes: [f32; 4],
}

pub struct Wide {
    pub seed: u64,
    pub kind: Kind,
    pub run: fn(&WideInput) -> u128,
}

/// The claim that no input whose key has the `pinned` bits of `key` gives `output`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Needle {
    key: u128,
    pinned: u128,
    output: u128,
    /// Whether other inputs are dropped before the function runs.
    is_assumed: bool,
}

pub fn pack(words: impl IntoIterator<Item = u32, IntoIter: DoubleEndedIterator>) -> u128 {
    words.into_iter().rev().fold(0, |key, word| key << 32 | u128::from(word))
}

impl Kind {
    /// The input's bits, packed into one number.
    fn key(self, input: &WideInput) -> u128 {
        let WideInput { number, double, singles, text, list, lanes } = input;
        match self {
            Self::Number => *number,
            Self::Floats => pack(singles.map(f32::to_bits)) << 64 | u128::from(double.to_bits()),
            Self::Text => {
                let bytes = text.bytes().rev().fold(0, |key, byte| key << 8 | u128::from(byte));
                (text.len() as u128) << LEN_AT | bytes
            }
            Self::List => (list.len() as u128) << LEN_AT | pack(list.iter().copied()),
            Self::Rounding(_) => pack(lanes.map(f32::to_bits)),
        }
    }

    /// The input that has this key, if there is one.
    fn input(self, key: u128) -> Option<WideInput> {
        let (words, len) = ([0, 32, 64, 96].map(|at| (key >> at) as u32), (key >> LEN_AT) as usize);
        let (floats, mut input) = (words.map(f32::from_bits), WideInput::default());
        match self {
            Self::Number => input.number = key,
            Self::Floats => {
                input.double = f64::from_bits(key as u64);
                input.singles = [floats[2], floats[3]];
            }
            Self::Text => {
                input.text = str::from_utf8(key.to_le_bytes()[..TEXT_LEN].get(..len)?).ok()?.into()
            }
            Self::List => input.list = words[..LIST_LEN].get(..len)?.to_vec(),
            Self::Rounding(_) => input.lanes = floats,
        }
        (self.key(&input) == key).then_some(input)
    }

    fn any(self) -> WideInput {
        let mut input = WideInput::default();
        match self {
            Self::Number => input.number = symx::any(),
            Self::Floats => (input.double, input.singles) = symx::any(),
            Self::Text => input.text = symx::any_where(|text: &String| text.len() <= TEXT_LEN),
            Self::List => input.list = symx::any_where(|list: &Vec<u32>| list.len() <= LIST_LEN),
            Self::Rounding(_) => input.lanes = symx::any(),
        }
        input
    }

    fn random(self, rng: &mut Rng) -> WideInput {
        let mut input = WideInput::default();
        match self {
            Self::Number => input.number = pack([(); 4].map(|()| word(rng))),
            Self::Floats => {
                input.double = float(rng);
                input.singles = [(); 2].map(|()| float(rng) as f32);
            }
            Self::Text => {
                let characters: Vec<char> = CHARACTERS.chars().collect();
                for _ in 0..rng.usize(1..=TEXT_LEN) {
                    let next = characters[rng.usize(..characters.len())];
                    input
                        .text
                        .extend((input.text.len() + next.len_utf8() <= TEXT_LEN).then_some(next));
                }
            }
            Self::List => input.list = (0..rng.usize(1..=LIST_LEN)).map(|_| word(rng)).collect(),
            Self::Rounding(exact) => {
                input.lanes = [2, 3, 4, 5].map(|place| just_over_a_tie(exact, place, rng))
            }
        }
        input
    }
}

fn word(rng: &mut Rng) -> u32 {
    let (power, random) = (1 << rng.u32(..32), rng.u32(..));
    [0, u32::MAX, power, power - 1, random % 300, random, random][rng.usize(..7)]
}

fn float(rng: &mut Rng) -> f64 {
    let edges = [0.0, 0.5, 2.5, 1e-40, 1e-310, 2147483648.0, 1e19, f64::INFINITY, f64::NAN];
    let size = if rng.bool() { edges[rng.usize(..edges.len())] } else { rng.f64() * 300.0 };
    if rng.bool() { size } else { -size }
}

/// A float whose result rounds up only because of one bit, `place` places after the last that is kept.
fn just_over_a_tie(exact: fn(f64) -> f64, place: u32, rng: &mut Rng) -> f32 {
    const LAST_KEPT: u64 = 1 << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS);
    // These make every product and sum carry, which moves the digits along before they are rounded.
    let candidates = std::iter::repeat_with(|| 1.5 + rng.f32() / 2.0);
    let fits = |&x: &f32| {
        exact(x.into()).to_bits() % (2 * LAST_KEPT) == LAST_KEPT >> 1 | LAST_KEPT >> place
    };
    candidates.take(1 << 20).find(fits).expect("the constants leave bits to round away")
}

impl Wide {
    /// Claims about the function, each with whether it holds.
    pub fn claims(&self, rng: &mut Rng) -> Vec<(Needle, bool)> {
        let input = self.kind.random(rng);
        let (key, output) = (self.kind.key(&input), (self.run)(&input));
        let needle = |pinned, is_assumed| Needle { key, pinned, output, is_assumed };
        let sparse = rng.u128(..) & rng.u128(..);
        let planted = match self.kind {
            // The low bits leave one input with the output. The free high ones defeat enumeration.
            Kind::Rounding(_) => return vec![(needle(pack([0x3f33_333f; 4]), false), false)],
            Kind::Floats => needle(!sparse, true),
            _ => needle([sparse, !sparse, !(sparse & rng.u128(..))][rng.usize(..3)], rng.bool()),
        };

        // With few free bits, an output that no input gives can be found by trying them all.
        let span = if matches!(self.kind, Kind::Text | Kind::List) { 32 } else { 128 };
        let free = (0..8).fold(0u128, |free, _| free | 1 << rng.u32(..span));
        let subsets = std::iter::successors(Some(free), |bits| Some(bits.checked_sub(1)? & free));
        let inputs = subsets.filter_map(|bits| self.kind.input(key & !free | bits));
        let outputs: HashSet<u128> = inputs.map(|input| (self.run)(&input)).collect();
        assert!(outputs.contains(&output), "a key does not give its input back");
        let absent = (output..).find(|output| !outputs.contains(output)).unwrap();
        vec![(planted, false), (Needle { output: absent, ..needle(!free, true) }, true)]
    }

    /// The body of the symbolic test.
    pub fn test(&self, needle: &Needle) {
        let input = self.kind.any();
        let is_alike = (self.kind.key(&input) ^ needle.key) & needle.pinned == 0;
        if needle.is_assumed {
            symx::assume(is_alike);
        }
        assert!(!(is_alike & ((self.run)(&input) == needle.output)));
    }
}
