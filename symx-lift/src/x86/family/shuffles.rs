//! Instructions that rearrange lanes.

use crate::expr::Width;
use crate::ir::Slot;
use crate::x86::cpu::Cpu;
use crate::x86::value::Value;
use crate::x86::vector::{Lanes, per_half};
use iced_x86::Mnemonic::*;

const W8: Width = Width::W8;
const W16: Width = Width::W16;
const W32: Width = Width::W32;
const W64: Width = Width::W64;

impl<'a> Cpu<'a> {
    pub(super) fn shuffles(&self) -> bool {
        let imm = self.imm8();
        // The two bits of the immediate that choose for one lane in four.
        let field = |at: usize| imm >> (at % 4 * 2) & 3;
        let by_immediate = self.immediate().is_some();
        match self.mnemonic {
            Punpcklbw | Vpunpcklbw => self.interleave(W8, 0),
            Punpcklwd | Vpunpcklwd => self.interleave(W16, 0),
            Punpckldq | Vpunpckldq | Unpcklps | Vunpcklps => self.interleave(W32, 0),
            Punpcklqdq | Vpunpcklqdq | Unpcklpd | Vunpcklpd => self.interleave(W64, 0),
            Punpckhbw | Vpunpckhbw => self.interleave(W8, 8),
            Punpckhwd | Vpunpckhwd => self.interleave(W16, 4),
            Punpckhdq | Vpunpckhdq | Unpckhps | Vunpckhps => self.interleave(W32, 2),
            Punpckhqdq | Vpunpckhqdq | Unpckhpd | Vunpckhpd => self.interleave(W64, 1),
            Pshufd | Vpshufd | Vpermilps if by_immediate => {
                self.permute(W32, |at| at & !3 | field(at))
            }
            Vpermq | Vpermpd if by_immediate => self.permute(W64, field),
            Vpermilpd if by_immediate => self.permute(W64, |at| at & !1 | imm >> at & 1),
            Pshuflw | Vpshuflw => {
                self.permute(W16, |at| if at & 4 == 0 { at & !3 | field(at) } else { at });
            }
            Pshufhw | Vpshufhw => {
                self.permute(W16, |at| if at & 4 != 0 { at & !3 | field(at) } else { at });
            }
            Movddup | Vmovddup => self.permute(W64, |at| at & !1),
            Movsldup | Vmovsldup => self.permute(W32, |at| at & !1),
            Movshdup | Vmovshdup => self.permute(W32, |at| at | 1),
            Shufps | Vshufps => self.mix(W32, |at| (at & 2 != 0, at & !3 | field(at))),
            Shufpd | Vshufpd => self.mix(W64, |at| (at & 1 != 0, at & !1 | imm >> at & 1)),
            Pblendw | Vpblendw => self.mix(W16, |at| (imm >> (at % 8) & 1 != 0, at)),
            Blendps | Vblendps | Vpblendd => self.mix(W32, |at| (imm >> at & 1 != 0, at)),
            Blendpd | Vblendpd => self.mix(W64, |at| (imm >> at & 1 != 0, at)),
            Pblendvb | Vpblendvb => self.blend_by_sign(W8),
            Blendvps | Vblendvps => self.blend_by_sign(W32),
            Blendvpd | Vblendvpd => self.blend_by_sign(W64),
            Vperm2f128 | Vperm2i128 => {
                let (a, b) = self.source_lanes(W64);
                let words = [a, b].concat();
                let word = |at: usize| match imm >> (at / 2 * 4) {
                    control if control & 8 != 0 => self.constant(W64, 0),
                    control => words[(control & 3) * 2 + at % 2],
                };
                self.write_lanes(0, &[0, 1, 2, 3].map(word));
            }
            Palignr | Vpalignr => {
                self.zip_halves(W64, |high, low| window(&[low, high].concat(), imm))
            }
            Psrldq | Vpsrldq => self.shift_halves(|half| window(half, imm)),
            Pslldq | Vpslldq => self.shift_halves(|half| {
                window(&[half[0].of(0), half[0].of(0), half[0], half[1]], 16 - imm.min(16))
            }),
            Pshufb | Vpshufb => self.shuffle_bytes(),
            Vpermilps => self.zip_halves(W32, |table, indices| {
                indices.iter().map(|&index| choose(table, index, 0)).collect()
            }),
            Vpermilpd => self.zip_halves(W64, |table, indices| {
                indices.iter().map(|&index| choose(table, index, 1)).collect()
            }),
            Vpermd | Vpermps => {
                let (indices, table) = self.source_lanes(W32);
                let lanes: Lanes<'a> =
                    indices.iter().map(|&index| choose(&table, index, 0)).collect();
                self.write_lanes(0, &lanes);
            }
            _ => return false,
        }
        true
    }

    /// Alternates the lanes of the two sources, from lane `first` of each half.
    fn interleave(&self, w: Width, first: usize) {
        let half = per_half(w);
        self.mix(w, |at| (at % 2 == 1, at / half * half + first + at % half / 2));
    }

    /// Fills each lane from the lane of the one source that `from` names.
    fn permute(&self, w: Width, from: impl Fn(usize) -> usize) {
        let source = self.lanes(1, w);
        let lanes: Lanes<'a> = (0..self.size(0) / w.bytes()).map(|at| source[from(at)]).collect();
        self.write_lanes(0, &lanes);
    }

    /// Fills each lane from two sources. `from` says whether from the second, and from which lane.
    fn mix(&self, w: Width, from: impl Fn(usize) -> (bool, usize)) {
        let (a, b) = self.source_lanes(w);
        let lanes = (0..a.len()).map(from).map(|(second, at)| if second { b[at] } else { a[at] });
        self.write_lanes(0, &lanes.collect::<Lanes<'a>>());
    }

    fn blend_by_sign(&self, w: Width) {
        let (a, b) = self.source_lanes(w);
        let mask = if self.is_avx() {
            self.lanes(3, w)
        } else {
            let lane = |low: u32| self.get(Slot::vector(0, low as u16 / 64)).extract(low % 64, w);
            (0..128).step_by(w.bits() as usize).map(lane).collect()
        };
        let lanes = (0..a.len()).map(|at| mask[at].is_negative().select(b[at], a[at]));
        self.write_lanes(0, &lanes.collect::<Lanes<'a>>());
    }

    fn shift_halves(&self, shift: impl Fn(&[Value<'a>]) -> Lanes<'a>) {
        let words = self.lanes(self.sources().0, W64);
        self.write_lanes(0, &words.chunks(2).flat_map(shift).collect::<Lanes<'a>>());
    }

    fn shuffle_bytes(&self) {
        let (table, indices) = self.sources();
        let table = self.lanes(table, W64);
        let byte = |(at, index): (usize, Value<'a>)| {
            let word = choose(&table[at / 16 * 2..][..2], index, 3);
            let found = (word >> ((index & 7) << 3).zero_extend(W64)).low(W8);
            index.is_negative().select(found.of(0), found)
        };
        let lanes: Lanes<'a> = self.lanes(indices, W8).into_iter().enumerate().map(byte).collect();
        self.write_lanes(0, &lanes);
    }
}

/// The 16 bytes of `words` that start at byte `first`, with zeros past the end.
fn window<'a>(words: &[Value<'a>], first: usize) -> Lanes<'a> {
    let word = |at: usize| words.get(first / 8 + at).copied().unwrap_or(words[0].of(0));
    let shift = first as u32 % 8 * 8;
    let join = |at| match shift {
        0 => word(at),
        _ => {
            let low = word(at).extract(shift, Width::new(64 - shift)).zero_extend(W64);
            low.insert(64 - shift, word(at + 1).low(Width::new(shift)))
        }
    };
    vec![join(0), join(1)]
}

/// The entry that the bits of `index` from `low` on select. The table's length is a power of two.
fn choose<'a>(table: &[Value<'a>], index: Value<'a>, low: u32) -> Value<'a> {
    if let [only] = table {
        return *only;
    }
    let (lower, upper) = table.split_at(table.len() / 2);
    let in_upper = index.bit(low + lower.len().trailing_zeros());
    in_upper.select(choose(upper, index, low), choose(lower, index, low))
}
