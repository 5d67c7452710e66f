//! Vector operands, as lists of lanes with the lowest first.
//!
//! SSE and AVX forms share their semantics: [`Cpu::sources`] says which operands are the inputs,
//! and [`Cpu::write_lanes`] knows what becomes of the register's upper half.

use super::cpu::{Cpu, Operand};
use super::value::{Place, Value};
use crate::expr::Width;
use crate::ir::Slot;
use iced_x86::{EncodingKind, Mnemonic};

pub type Lanes<'a> = Vec<Value<'a>>;

/// How many lanes of this width are in 128 bits, the unit within which most shuffles work.
pub fn per_half(w: Width) -> usize {
    16 / w.bytes()
}

impl<'a> Cpu<'a> {
    pub fn is_avx(&self) -> bool {
        self.instruction.encoding() != EncodingKind::Legacy
    }

    /// The two inputs of an operation. In SSE, the first is also the destination.
    pub fn sources(&self) -> (usize, usize) {
        if self.is_avx() { (1, 2) } else { (0, 1) }
    }

    pub fn source_lanes(&self, w: Width) -> (Lanes<'a>, Lanes<'a>) {
        let (a, b) = self.sources();
        let first = self.lanes(a, w);
        // Reusing the values lets idioms such as `pcmpeqb x, x` fold.
        let same = self.operands[a] == self.operands[b];
        let second = if same { first.clone() } else { self.lanes(b, w) };
        (first, second)
    }

    /// All of an operand. A memory operand can be shorter than the register that it stands for.
    pub fn lanes(&self, index: usize, w: Width) -> Lanes<'a> {
        let bytes = self.size(index);
        let words: Lanes<'a> = match self.operands[index] {
            Operand::Vector { register, .. } => {
                (0..bytes as u16 / 8).map(|at| self.get(Slot::vector(register, at))).collect()
            }
            Operand::Memory if self.instruction.is_broadcast() => {
                let word = match self.read(index) {
                    word if word.w == Width::W64 => word,
                    half => half.zero_extend(Width::W64).insert(32, half),
                };
                vec![word; 4.min(self.size(0) / 8)]
            }
            Operand::Memory if bytes > 8 => {
                let (place, unit) = (self.vector_memory(bytes), w.max(Width::W32));
                let unit = if w == unit { unit } else { Width::W64 };
                let offsets = (0..bytes as i64).step_by(unit.bytes());
                offsets.map(|offset| place.offset(offset).load(unit)).collect()
            }
            _ => vec![self.read(index)],
        };
        if words[0].w == w {
            return words;
        }
        let split = |word: Value<'a>| {
            (0..word.w.bits()).step_by(w.bits() as usize).map(move |low| word.extract(low, w))
        };
        words.into_iter().flat_map(split).collect()
    }

    /// Writes a vector operand. A register is filled up with zeros to 128 bits, or for AVX to 256.
    pub fn write_lanes(&self, index: usize, lanes: &[Value<'a>]) {
        let words = lanes.chunks(8 / lanes[0].w.bytes()).map(|lanes| self.join(lanes));
        match self.operands[index] {
            Operand::Vector { register, .. } => {
                let padded = words.chain(std::iter::repeat(self.constant(Width::W64, 0)));
                for (at, word) in (0..if self.is_avx() { 4 } else { 2 }).zip(padded) {
                    self.emitter.set(Slot::vector(register, at), word);
                }
            }
            Operand::Memory => {
                let place = self.vector_memory(self.size(index));
                (0..).step_by(8).zip(words).for_each(|(at, word)| place.offset(at).store(word));
            }
            _ => self.refuse(),
        }
    }

    /// Up to 64 bits of lanes as one value.
    pub fn join(&self, lanes: &[Value<'a>]) -> Value<'a> {
        let bits = lanes[0].w.bits();
        let zero = self.constant(Width::new(bits * lanes.len() as u32), 0);
        (0..).zip(lanes).fold(zero, |word, (at, &lane)| word.insert(at * bits, lane))
    }

    /// Writes 128 bits of the operand `from` to the destination, with one lane replaced.
    pub fn write_lane(&self, from: usize, lane: usize, value: Value<'a>) {
        let mut words = self.lanes(from, Width::W64);
        let low = lane as u32 * value.w.bits() % 128;
        let word = &mut words[low as usize / 64];
        *word = word.insert(low % 64, value);
        self.write_lanes(0, &words[..2]);
    }

    /// Applies `f` to each lane of the one source.
    pub fn map_lanes(&self, w: Width, f: impl Fn(Value<'a>) -> Value<'a>) {
        self.write_lanes(0, &self.lanes(1, w).into_iter().map(f).collect::<Lanes<'a>>());
    }

    /// Applies `f` to each pair of lanes of the two sources.
    pub fn zip_lanes(&self, w: Width, f: impl Fn(Value<'a>, Value<'a>) -> Value<'a>) {
        let (a, b) = self.source_lanes(w);
        self.write_lanes(0, &a.into_iter().zip(b).map(|(a, b)| f(a, b)).collect::<Lanes<'a>>());
    }

    /// Builds each 128-bit half of the result from the same half of the two sources.
    pub fn zip_halves(&self, w: Width, f: impl Fn(&[Value<'a>], &[Value<'a>]) -> Lanes<'a>) {
        let (a, b) = self.source_lanes(w);
        let halves = a.chunks(per_half(w)).zip(b.chunks(per_half(w)));
        self.write_lanes(0, &halves.flat_map(|(a, b)| f(a, b)).collect::<Lanes<'a>>());
    }

    /// Combines neighbouring lanes: those of the first source, then those of the second.
    pub fn horizontal(&self, w: Width, f: impl Fn(Value<'a>, Value<'a>) -> Value<'a>) {
        self.zip_halves(w, |a, b| a.chunks(2).chain(b.chunks(2)).map(|x| f(x[0], x[1])).collect());
    }

    /// The memory operand, checked for the alignment that the instruction demands.
    pub fn vector_memory(&self, bytes: usize) -> Place<'a> {
        use Mnemonic::*;
        let aligned = match self.mnemonic {
            Movups | Movupd | Movdqu | Lddqu => false,
            Pcmpestri | Pcmpestri64 | Pcmpestrm | Pcmpestrm64 | Pcmpistri | Pcmpistrm => false,
            Vmovaps | Vmovapd | Vmovdqa | Vmovdqa32 | Vmovdqa64 => true,
            Vmovntps | Vmovntpd | Vmovntdq | Vmovntdqa => true,
            _ => bytes == 16 && !self.is_avx(),
        };
        let place = self.memory();
        if aligned {
            place.require_alignment(bytes);
        }
        place
    }
}
