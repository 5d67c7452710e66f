//! SSE4.2's comparisons of strings.

use crate::expr::{BinOp, UnOp, Width};
use crate::ir::{Flag, Slot};
use crate::x86::cpu::Cpu;
use crate::x86::value::Value;
use crate::x86::vector::Lanes;
use iced_x86::Mnemonic::*;

/// The characters of an operand, and for each whether it is within the string.
struct Text<'a> {
    characters: Lanes<'a>,
    valid: Lanes<'a>,
}

impl<'a> Cpu<'a> {
    pub(super) fn text(&self) -> bool {
        let (length, gives_mask) = match self.mnemonic {
            Pcmpistri | Vpcmpistri => (None, false),
            Pcmpistrm | Vpcmpistrm => (None, true),
            Pcmpestri | Vpcmpestri => (Some(Width::W32), false),
            Pcmpestrm | Vpcmpestrm => (Some(Width::W32), true),
            Pcmpestri64 | Vpcmpestri64 => (Some(Width::W64), false),
            Pcmpestrm64 | Vpcmpestrm64 => (Some(Width::W64), true),
            _ => return false,
        };
        let control = self.imm8();
        let w = if control & 1 == 0 { Width::W8 } else { Width::W16 };
        let [pattern, text] = [(0, Slot::RAX), (1, Slot::RDX)]
            .map(|(index, slot)| self.string_in(index, w, length.map(|w| self.get(slot).low(w))));
        let count = text.valid.len();
        let hits: Lanes<'a> = (0..count)
            .map(|at| match (self.matches_at(&pattern, &text, at), control >> 4 & 3) {
                (hit, 1) => !hit,
                (hit, 3) => hit ^ text.valid[at],
                (hit, _) => hit,
            })
            .collect();
        let bits = self.join(&hits);
        self.set_flag(Flag::Carry, bits.ne(0));
        self.set_flag(Flag::Zero, !text.valid[count - 1]);
        self.set_flag(Flag::Sign, !pattern.valid[count - 1]);
        self.set_flag(Flag::Overflow, hits[0]);
        self.clear_flags(&[Flag::Adjust, Flag::Parity]);

        let is_high = control & 0x40 != 0;
        if gives_mask {
            let mut words = vec![self.constant(Width::W64, 0); if self.is_avx() { 4 } else { 2 }];
            words[0] = bits.zero_extend(Width::W64);
            for (word, hits) in words.iter_mut().zip(hits.chunks(count / 2)).filter(|_| is_high) {
                *word = self.join(&hits.iter().map(|hit| hit.fill(w)).collect::<Lanes<'a>>());
            }
            (0..).zip(words).for_each(|(at, word)| self.set(Slot::vector(0, at), word));
        } else if is_high {
            let last = bits.of(bits.bits() - 1) - bits.un(UnOp::LeadingZeros);
            self.set(Slot::RCX, bits.ne(0).select(last, bits.bits()).zero_extend(Width::W64));
        } else {
            self.set(Slot::RCX, bits.un(UnOp::TrailingZeros).zero_extend(Width::W64));
        }
        true
    }

    /// With no length, the string ends at its first zero.
    fn string_in(&self, index: usize, w: Width, length: Option<Value<'a>>) -> Text<'a> {
        let characters = self.lanes(index, w);
        let length = length.map(|length| length.is_negative().select(-length, length));
        let mut goes_on = self.constant(Width::BOOL, 1);
        let valid = (0..).zip(&characters).map(|(at, character): (u64, _)| {
            goes_on = length.map_or_else(|| goes_on & character.ne(0), |length| length.above(at));
            goes_on
        });
        Text { valid: valid.collect(), characters }
    }

    fn matches_at(&self, pattern: &Text<'a>, text: &Text<'a>, at: usize) -> Value<'a> {
        let (here, is_valid, count) = (text.characters[at], text.valid[at], text.valid.len());
        let (wanted, no) = (&pattern.characters, self.constant(Width::BOOL, 0));
        match self.imm8() >> 2 & 3 {
            // Any character of a set.
            0 => {
                is_valid & (0..count).fold(no, |any, i| any | pattern.valid[i] & here.eq(wanted[i]))
            }
            // Any of several ranges.
            1 => {
                let at_most = if self.imm8() & 2 == 0 { BinOp::Ule } else { BinOp::Sle };
                let is_in =
                    |i: usize| wanted[i].bin(at_most, here) & here.bin(at_most, wanted[i + 1]);
                is_valid
                    & (0..count).step_by(2).fold(no, |any, i| any | pattern.valid[i + 1] & is_in(i))
            }
            // The character at the same place.
            2 => pattern.valid[at].select(is_valid & here.eq(wanted[at]), !is_valid),
            // A substring, as far as the operand goes.
            _ => (0..count - at).fold(!no, |all, i| {
                all & (!pattern.valid[i]
                    | text.valid[at + i] & text.characters[at + i].eq(wanted[i]))
            }),
        }
    }
}
