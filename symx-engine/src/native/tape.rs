//! A concrete input: the answers to a test's draws.

use super::log::{Log, Record};
use crate::outcome::{Draw, Tape};
use std::ops::Range;
use symx_abi::Flavor;

/// The values that an integer draw allows: `low` and those after it, wrapping, up to `high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IntShape {
    pub bits: u32,
    pub low: u64,
    pub high: u64,
    pub flavor: Flavor,
}

impl IntShape {
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits.clamp(1, 64))
    }

    /// How many values follow `low`.
    pub fn span(self) -> u64 {
        self.high.wrapping_sub(self.low) & self.mask()
    }

    pub fn allows(self, value: u64) -> bool {
        value <= self.mask()
            && value.wrapping_sub(self.low) & self.mask() <= self.span()
            && !(self.flavor == Flavor::Char && (0xd800..0xe000).contains(&value))
    }

    /// The value as a number, with its sign if it has one.
    pub fn number(self, value: u64) -> i128 {
        let negative = self.flavor == Flavor::Signed && value > self.mask() >> 1;
        i128::from(value) - if negative { i128::from(self.mask()) + 1 } else { 0 }
    }

    /// The value as a float of this width.
    pub fn float(self, value: u64) -> f64 {
        if self.bits == 32 { f32::from_bits(value as u32).into() } else { f64::from_bits(value) }
    }

    pub fn float_bits(self, float: f64) -> u64 {
        if self.bits == 32 { (float as f32).to_bits().into() } else { float.to_bits() }
    }

    /// `value` if it is allowed, and otherwise some value that is.
    pub fn fit(self, value: u64) -> u64 {
        let value = value & self.mask();
        if self.allows(value) {
            return value;
        }
        let wrapped = self.low.wrapping_add(value % self.span().saturating_add(1)) & self.mask();
        if self.allows(wrapped) { wrapped } else { self.low & self.mask() }
    }
}

/// What a draw asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Int(IntShape),
    Choice { count: usize },
    Len { min: usize, max: usize },
    Bytes { min: usize, max: usize, text: bool },
}

/// The draws of one item of a collection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    /// The index of the collection's [`Draw::Len`].
    pub len_at: usize,
    pub draws: Range<usize>,
}

/// The structure of a tape, as a run revealed it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    /// One for each draw.
    pub shapes: Vec<Shape>,
    pub items: Vec<Item>,
}

/// Answers draws from a tape, always within their bounds.
///
/// Each kind of draw has a position of its own, so that editing one value disturbs few others.
#[derive(Clone, Debug, Default)]
pub struct Reader {
    pub(super) tape: Tape,
    positions: [usize; 4],
}

impl Reader {
    pub fn new(tape: Tape) -> Self {
        Self { tape, positions: [0; 4] }
    }

    pub(super) const fn empty() -> Self {
        Self { tape: Vec::new(), positions: [0; 4] }
    }

    fn next(&mut self, kind: u8) -> Option<&Draw> {
        let position = &mut self.positions[usize::from(kind)];
        while let Some(draw) = self.tape.get(*position) {
            *position += 1;
            if parts(draw).0 == kind {
                return Some(draw);
            }
        }
        None
    }

    fn number(&mut self, kind: u8) -> u64 {
        self.next(kind).map_or(0, |draw| parts(draw).1)
    }

    pub fn int(&mut self, bits: u32, low: u64, high: u64, flavor: Flavor) -> u64 {
        IntShape { bits, low, high, flavor }.fit(self.number(INT))
    }

    pub fn choice(&mut self, count: usize) -> usize {
        (self.number(CHOICE) as usize).min(count.saturating_sub(1))
    }

    pub fn len(&mut self, min: usize, max: usize) -> usize {
        (self.number(LEN) as usize).min(max).max(min)
    }

    /// The length of the next byte string. [`Self::fill`] then gives its bytes.
    pub fn bytes_len(&mut self, min: usize, max: usize) -> usize {
        let position = self.positions[usize::from(BYTES)];
        let len = self.next(BYTES).map_or(0, |draw| parts(draw).2.len());
        self.positions[usize::from(BYTES)] = position;
        len.min(max).max(min)
    }

    pub fn fill(&mut self, bytes: &mut [u8], text: bool) {
        let given = self.next(BYTES).map_or(&[][..], |draw| parts(draw).2);
        let (known, rest) = bytes.split_at_mut(given.len().min(bytes.len()));
        known.copy_from_slice(&given[..known.len()]);
        rest.fill(if text { b'a' } else { 0 });
        let mut valid = 0;
        while text && let Err(error) = std::str::from_utf8(&bytes[valid..]) {
            valid += error.valid_up_to();
            bytes[valid] &= 0x7f;
        }
    }
}

const INT: u8 = 0;
const CHOICE: u8 = 1;
const LEN: u8 = 2;
const BYTES: u8 = 3;
const ITEM: u8 = 4;
const FLAVORS: [Flavor; 4] = [Flavor::Unsigned, Flavor::Signed, Flavor::Char, Flavor::Float];

fn parts(draw: &Draw) -> (u8, u64, &[u8]) {
    match draw {
        Draw::Int(value) => (INT, *value, &[]),
        Draw::Choice(index) => (CHOICE, *index as u64, &[]),
        Draw::Len(len) => (LEN, *len as u64, &[]),
        Draw::Bytes(bytes) => (BYTES, 0, bytes),
    }
}

fn from_parts(kind: u8, number: u64, bytes: &[u8]) -> Option<Draw> {
    match kind {
        INT => Some(Draw::Int(number)),
        CHOICE => Some(Draw::Choice(number as usize)),
        LEN => Some(Draw::Len(number as usize)),
        BYTES => Some(Draw::Bytes(bytes.into())),
        _ => None,
    }
}

/// A tape as bytes, to send to another process.
pub fn encode(tape: &[Draw]) -> Vec<u8> {
    let mut encoded = Vec::new();
    for draw in tape {
        let (kind, number, bytes) = parts(draw);
        encoded.push(kind);
        encoded.extend(if kind == BYTES { bytes.len() as u64 } else { number }.to_le_bytes());
        encoded.extend(bytes);
    }
    encoded
}

pub fn decode(mut encoded: &[u8]) -> Tape {
    std::iter::from_fn(|| {
        let (&kind, rest) = encoded.split_first()?;
        let (number, rest) = rest.split_first_chunk()?;
        let number = u64::from_le_bytes(*number);
        let bytes;
        (bytes, encoded) =
            rest.split_at_checked(if kind == BYTES { number as usize } else { 0 })?;
        from_parts(kind, number, bytes)
    })
    .collect()
}

/// The draws of a run, written as they happen so that they survive a crash.
#[repr(transparent)]
pub struct Trace(Log<{ 64 << 20 }>);

impl Trace {
    pub fn clear(&self) {
        self.0.clear();
    }

    pub fn draw(&self, shape: Shape, number: u64, bytes: &[u8]) {
        match shape {
            Shape::Int(IntShape { bits, low, high, flavor }) => {
                self.0.push(INT, &[number, bits.into(), low, high, flavor as u64], &[])
            }
            Shape::Choice { count } => self.0.push(CHOICE, &[number, count as u64], &[]),
            Shape::Len { min, max } => self.0.push(LEN, &[number, min as u64, max as u64], &[]),
            Shape::Bytes { min, max, text } => {
                self.0.push(BYTES, &[0, min as u64, max as u64, text.into()], bytes)
            }
        };
    }

    pub fn item(&self, begins: bool) {
        self.0.push(ITEM, &[begins.into()], &[]);
    }

    /// The tape as it was really drawn.
    pub fn read(&self) -> (Tape, Layout) {
        let (mut tape, mut layout) = (Tape::new(), Layout::default());
        // The latest collection at this depth, and the items that enclose it.
        let mut collection = None;
        let mut open = Vec::new();
        for Record { tag, words, bytes } in self.0.records() {
            let shape = match (tag, words) {
                (INT, &[_, bits, low, high, flavor]) => {
                    let flavor = FLAVORS[flavor as usize % FLAVORS.len()];
                    Shape::Int(IntShape { bits: bits as u32, low, high, flavor })
                }
                (CHOICE, &[_, count]) => Shape::Choice { count: count as usize },
                (LEN, &[_, min, max]) => {
                    collection = Some(tape.len());
                    Shape::Len { min: min as usize, max: max as usize }
                }
                (BYTES, &[_, min, max, text]) => {
                    Shape::Bytes { min: min as usize, max: max as usize, text: text != 0 }
                }
                (ITEM, &[1]) => {
                    open.push((collection, tape.len()));
                    continue;
                }
                _ => {
                    if let Some((Some(len_at), start)) = open.pop() {
                        layout.items.push(Item { len_at, draws: start..tape.len() });
                        collection = Some(len_at);
                    }
                    continue;
                }
            };
            tape.extend(from_parts(tag, words[0], bytes));
            layout.shapes.push(shape);
        }
        (tape, layout)
    }
}
