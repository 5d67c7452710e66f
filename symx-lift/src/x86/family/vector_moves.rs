//! Moves to, from and between vector registers, with their masked and gathering forms.

use crate::expr::Width;
use crate::ir::Slot;
use crate::x86::cpu::{Cpu, Operand};
use crate::x86::value::Value;
use crate::x86::vector::{Lanes, per_half};
use iced_x86::Mnemonic::*;
use iced_x86::OpKind;

const W8: Width = Width::W8;
const W16: Width = Width::W16;
const W32: Width = Width::W32;
const W64: Width = Width::W64;

impl<'a> Cpu<'a> {
    pub(super) fn vector_moves(&self) -> bool {
        match self.mnemonic {
            Movups | Movupd | Movdqu | Lddqu | Movaps | Movapd | Movdqa | Movntps | Movntpd
            | Movntdq | Movntdqa | Vmovups | Vmovupd | Vmovdqu | Vlddqu | Vmovaps | Vmovapd
            | Vmovdqa | Vmovntps | Vmovntpd | Vmovntdq | Vmovntdqa | Vmovdqa32 | Vmovdqa64
            | Vmovdqu8 | Vmovdqu16 | Vmovdqu32 | Vmovdqu64 => {
                self.write_lanes(0, &self.lanes(1, W64));
            }
            Movd | Vmovd => self.move_low(W32),
            Movq | Vmovq => self.move_low(W64),
            Movss | Vmovss => self.move_scalar(W32),
            Movsd | Vmovsd => self.move_scalar(W64),
            Movlps | Movlpd | Vmovlps | Vmovlpd => self.move_word(0, 0),
            Movhps | Movhpd | Vmovhps | Vmovhpd | Movlhps | Vmovlhps => self.move_word(1, 0),
            Movhlps | Vmovhlps => self.move_word(0, 1),
            Pmovmskb | Vpmovmskb => self.move_signs(W8),
            Movmskps | Vmovmskps => self.move_signs(W32),
            Movmskpd | Vmovmskpd => self.move_signs(W64),
            Pextrb | Vpextrb => self.extract_lane(W8),
            Pextrw | Vpextrw => self.extract_lane(W16),
            Pextrd | Vpextrd | Extractps | Vextractps => self.extract_lane(W32),
            Pextrq | Vpextrq => self.extract_lane(W64),
            Pinsrb | Vpinsrb => self.insert_lane(W8),
            Pinsrw | Vpinsrw => self.insert_lane(W16),
            Pinsrd | Vpinsrd => self.insert_lane(W32),
            Pinsrq | Vpinsrq => self.insert_lane(W64),
            Insertps | Vinsertps => self.insert_single(),
            Vextractf128 | Vextracti128 => {
                self.write_lanes(0, &self.lanes(1, W64)[2 * (self.imm8() & 1)..][..2]);
            }
            Vinsertf128 | Vinserti128 => {
                let (mut words, half) = self.source_lanes(W64);
                words[2 * (self.imm8() & 1)..][..2].copy_from_slice(&half);
                self.write_lanes(0, &words);
            }
            Vpbroadcastb => self.broadcast(W8),
            Vpbroadcastw => self.broadcast(W16),
            Vpbroadcastd | Vbroadcastss => self.broadcast(W32),
            Vpbroadcastq | Vbroadcastsd => self.broadcast(W64),
            Vbroadcastf128 | Vbroadcasti128 => self.write_lanes(0, &self.lanes(1, W64).repeat(2)),
            Pmovzxbw | Vpmovzxbw => self.widen(W8, W16, false),
            Pmovzxbd | Vpmovzxbd => self.widen(W8, W32, false),
            Pmovzxbq | Vpmovzxbq => self.widen(W8, W64, false),
            Pmovzxwd | Vpmovzxwd => self.widen(W16, W32, false),
            Pmovzxwq | Vpmovzxwq => self.widen(W16, W64, false),
            Pmovzxdq | Vpmovzxdq => self.widen(W32, W64, false),
            Pmovsxbw | Vpmovsxbw => self.widen(W8, W16, true),
            Pmovsxbd | Vpmovsxbd => self.widen(W8, W32, true),
            Pmovsxbq | Vpmovsxbq => self.widen(W8, W64, true),
            Pmovsxwd | Vpmovsxwd => self.widen(W16, W32, true),
            Pmovsxwq | Vpmovsxwq => self.widen(W16, W64, true),
            Pmovsxdq | Vpmovsxdq => self.widen(W32, W64, true),
            Vpmovwb => self.map_lanes(W16, |a| a.low(W8)),
            Vpmovdb => self.map_lanes(W32, |a| a.low(W8)),
            Vpmovqb => self.map_lanes(W64, |a| a.low(W8)),
            Vpmovdw => self.map_lanes(W32, |a| a.low(W16)),
            Vpmovqw => self.map_lanes(W64, |a| a.low(W16)),
            Vpmovqd => self.map_lanes(W64, |a| a.low(W32)),
            Vzeroupper => self.zero_quarters(2),
            Vzeroall => self.zero_quarters(0),
            Vmaskmovps | Vpmaskmovd => self.masked_move(W32),
            Vmaskmovpd | Vpmaskmovq => self.masked_move(W64),
            Maskmovdqu | Vmaskmovdqu => {
                self.store_selected_bytes(&self.lanes(1, W8), &self.lanes(2, W8));
            }
            Movntss if self.is_on_host() => self.move_low(W32),
            Movntsd if self.is_on_host() => self.move_low(W64),
            Extrq | Insertq if self.is_on_host() => self.move_field(),
            Vpgatherdd | Vgatherdps => self.gather(W32, W32),
            Vpgatherdq | Vgatherdpd => self.gather(W32, W64),
            Vpgatherqd | Vgatherqps => self.gather(W64, W32),
            Vpgatherqq | Vgatherqpd => self.gather(W64, W64),
            _ => return false,
        }
        true
    }

    /// Moves the lowest lane, and clears the rest of a destination register.
    fn move_low(&self, w: Width) {
        let value = self.read_low(1, w);
        match self.operands[0] {
            Operand::Vector { .. } => self.write_lanes(0, &[value]),
            _ => self.write(0, value),
        }
    }

    fn move_scalar(&self, w: Width) {
        if self.operands.contains(&Operand::Memory) {
            return self.move_low(w);
        }
        let (rest, low) = self.sources();
        self.write_lane(rest, 0, self.read_low(low, w));
    }

    /// Replaces 64-bit word `word` of a register by word `from` of the source, or stores it.
    fn move_word(&self, word: usize, from: usize) {
        if self.operands[0] == Operand::Memory {
            return self.write(0, self.lanes(1, W64)[word]);
        }
        let (rest, source) = self.sources();
        self.write_lane(rest, word, self.lanes(source, W64)[from]);
    }

    fn move_signs(&self, w: Width) {
        let signs: Lanes<'a> = self.lanes(1, w).iter().map(|lane| lane.is_negative()).collect();
        self.write(0, self.join(&signs).zero_extend(W64));
    }

    fn extract_lane(&self, w: Width) {
        let lane = self.lanes(1, w)[self.imm8() % per_half(w)];
        self.write(0, lane.zero_extend(self.width(0)));
    }

    fn insert_lane(&self, w: Width) {
        let (rest, source) = self.sources();
        self.write_lane(rest, self.imm8(), self.read_low(source, w));
    }

    fn insert_single(&self) {
        let (mut lanes, source) = self.source_lanes(W32);
        let control = self.imm8();
        lanes[control >> 4 & 3] = source[(control >> 6) % source.len()];
        for at in (0..4).filter(|at| control >> at & 1 == 1) {
            lanes[at] = self.constant(W32, 0);
        }
        self.write_lanes(0, &lanes);
    }

    fn broadcast(&self, w: Width) {
        let word = self.join(&vec![self.read_low(1, w); 8 / w.bytes()]);
        self.write_lanes(0, &vec![word; self.size(0) / 8]);
    }

    fn widen(&self, from: Width, to: Width, signed: bool) {
        let used = self.lanes(1, from).into_iter().take(self.size(0) / to.bytes());
        self.write_lanes(0, &used.map(|lane| lane.extend(to, signed)).collect::<Lanes<'a>>());
    }

    fn zero_quarters(&self, first: u16) {
        for register in 0..16 {
            for quarter in first..4 {
                self.set(Slot::vector(register, quarter), self.constant(W64, 0));
            }
        }
    }

    /// Which lanes a mask operand selects. They are pinned, since they decide what is accessed.
    fn active_lanes(&self, mask: usize, w: Width, count: usize) -> Lanes<'a> {
        self.lanes(mask, w)[..count].iter().map(|lane| lane.is_negative().pinned()).collect()
    }

    fn masked_move(&self, w: Width) {
        let active = self.active_lanes(1, w, self.size(1) / w.bytes());
        let places = (0..).step_by(w.bytes()).map(|offset| self.memory().offset(offset));
        let accesses = active.into_iter().zip(places);
        if self.operands[0] == Operand::Memory {
            for ((active, place), lane) in accesses.zip(self.lanes(2, w)) {
                self.store_if(active, place, lane);
            }
        } else {
            let lanes = accesses.map(|(on, place)| on.select(self.place_if(on, place).load(w), 0));
            self.write_lanes(0, &lanes.collect::<Lanes<'a>>());
        }
    }

    /// Stores, at `rdi`, the bytes whose lanes in `mask` are negative.
    pub(in crate::x86) fn store_selected_bytes(&self, bytes: &[Value<'a>], mask: &[Value<'a>]) {
        let w = if self.instruction.op0_kind() == OpKind::MemorySegRDI { W64 } else { W32 };
        let start = self.in_segment(self.get(Slot::RDI).low(w).place());
        let active: Lanes<'a> = mask.iter().map(|lane| lane.is_negative().pinned()).collect();
        for (offset, (active, &byte)) in (0..).zip(active.into_iter().zip(bytes)) {
            self.store_if(active, start.offset(offset), byte);
        }
    }

    /// `extrq` and `insertq`, which compilers use for shuffles on AMD's processors.
    fn move_field(&self) {
        let is_insert = self.mnemonic == Insertq;
        let [len, low] = match self.immediate() {
            Some(_) => [2, 1].map(|back| self.read_low(self.operand_count - back, W64)),
            None => {
                let control = self.lanes(1, W64)[usize::from(is_insert)];
                [control, control >> 8]
            }
        };
        // A length of zero stands for 64.
        let (mask, low) = (len.of(u64::MAX) >> (-len & 63), low & 63);
        let old = self.read_low(0, W64);
        let word = if is_insert {
            old & !(mask << low) | (self.read_low(1, W64) & mask) << low
        } else {
            old >> low & mask
        };
        self.write_lanes(0, &[word]);
    }

    fn gather(&self, index_width: Width, w: Width) {
        let Operand::Vector { register, bytes } =
            Operand::register(self.instruction.memory_index())
        else {
            return self.refuse();
        };
        let count = (bytes / index_width.bytes()).min(self.size(0) / w.bytes());
        let old = self.lanes(0, w);
        let load = |(at, active)| {
            let low = at as u32 * index_width.bits();
            let index =
                self.get(Slot::vector(register, low as u16 / 64)).extract(low % 64, index_width);
            let place = self.place_if(active, self.place(Some(index.sign_extend(W64))));
            active.select(place.load(w), old[at])
        };
        let lanes: Lanes<'a> =
            self.active_lanes(2, w, count).into_iter().enumerate().map(load).collect();
        self.write_lanes(0, &lanes);
        self.write_lanes(2, &[self.constant(W64, 0)]);
    }
}
