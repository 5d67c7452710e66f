//! Integer arithmetic, logic and shifts on the lanes of a vector.

use crate::expr::BinOp::{self, AShr, LShr, MulHighS, MulHighU, RotateLeft};
use crate::expr::{UnOp, Width};
use crate::ir::Flag;
use crate::x86::cpu::Cpu;
use crate::x86::value::Value;
use crate::x86::vector::Lanes;
use iced_x86::Mnemonic::*;

const W8: Width = Width::W8;
const W16: Width = Width::W16;
const W32: Width = Width::W32;
const W64: Width = Width::W64;

type Lanewise = for<'a> fn(Value<'a>, Value<'a>) -> Value<'a>;

impl<'a> Cpu<'a> {
    pub(super) fn packed(&self) -> bool {
        if let Some((w, operation)) = self.lanewise() {
            self.zip_lanes(w, operation);
            return true;
        }
        match self.mnemonic {
            Pabsb | Vpabsb => self.map_lanes(W8, absolute),
            Pabsw | Vpabsw => self.map_lanes(W16, absolute),
            Pabsd | Vpabsd => self.map_lanes(W32, absolute),
            Vpabsq => self.map_lanes(W64, absolute),
            Vpopcntb => self.map_lanes(W8, |a| a.un(UnOp::Popcount)),
            Vpopcntw => self.map_lanes(W16, |a| a.un(UnOp::Popcount)),
            Vpopcntd => self.map_lanes(W32, |a| a.un(UnOp::Popcount)),
            Vpopcntq => self.map_lanes(W64, |a| a.un(UnOp::Popcount)),
            Vplzcntd => self.map_lanes(W32, |a| a.un(UnOp::LeadingZeros)),
            Vplzcntq => self.map_lanes(W64, |a| a.un(UnOp::LeadingZeros)),
            Vprold => self.map_lanes(W32, |a| a.bin(RotateLeft, self.imm8() as u64)),
            Vprolq => self.map_lanes(W64, |a| a.bin(RotateLeft, self.imm8() as u64)),
            Vprord => self.map_lanes(W32, |a| a.bin(RotateLeft, 256 - self.imm8() as u64)),
            Vprorq => self.map_lanes(W64, |a| a.bin(RotateLeft, 256 - self.imm8() as u64)),
            Psllw | Vpsllw => self.shift_lanes(W16, BinOp::Shl),
            Pslld | Vpslld => self.shift_lanes(W32, BinOp::Shl),
            Psllq | Vpsllq => self.shift_lanes(W64, BinOp::Shl),
            Psrlw | Vpsrlw => self.shift_lanes(W16, LShr),
            Psrld | Vpsrld => self.shift_lanes(W32, LShr),
            Psrlq | Vpsrlq => self.shift_lanes(W64, LShr),
            Psraw | Vpsraw => self.shift_lanes(W16, AShr),
            Psrad | Vpsrad => self.shift_lanes(W32, AShr),
            Vpsraq => self.shift_lanes(W64, AShr),
            Phaddw | Vphaddw => self.horizontal(W16, |a, b| a + b),
            Phaddd | Vphaddd => self.horizontal(W32, |a, b| a + b),
            Phsubw | Vphsubw => self.horizontal(W16, |a, b| a - b),
            Phsubd | Vphsubd => self.horizontal(W32, |a, b| a - b),
            Phaddsw | Vphaddsw => self.horizontal(W16, add_signed_saturating),
            Phsubsw | Vphsubsw => self.horizontal(W16, subtract_signed_saturating),
            Packsswb | Vpacksswb => self.pack(W16, |a| saturate_signed(a, W8)),
            Packssdw | Vpackssdw => self.pack(W32, |a| saturate_signed(a, W16)),
            Packuswb | Vpackuswb => self.pack(W16, |a| clamp(a, 0, 0xff).low(W8)),
            Packusdw | Vpackusdw => self.pack(W32, |a| clamp(a, 0, 0xffff).low(W16)),
            Ptest | Vptest => self.test_bits(u64::MAX),
            Vtestps => self.test_bits(1 << 63 | 1 << 31),
            Vtestpd => self.test_bits(1 << 63),
            Phminposuw | Vphminposuw => self.find_minimum(),
            Vpternlogd | Vpternlogq => self.ternary_logic(),
            _ => return false,
        }
        true
    }

    /// The instructions whose every lane depends only on that lane of the two sources.
    fn lanewise(&self) -> Option<(Width, Lanewise)> {
        Some(match self.mnemonic {
            Pand | Andps | Andpd | Vpand | Vandps | Vandpd | Vpandd | Vpandq => (W64, |a, b| a & b),
            Por | Orps | Orpd | Vpor | Vorps | Vorpd | Vpord | Vporq => (W64, |a, b| a | b),
            Pxor | Xorps | Xorpd | Vpxor | Vxorps | Vxorpd | Vpxord | Vpxorq => (W64, |a, b| a ^ b),
            Pandn | Andnps | Andnpd | Vpandn | Vandnps | Vandnpd | Vpandnd | Vpandnq => {
                (W64, |a, b| !a & b)
            }
            Paddb | Vpaddb => (W8, |a, b| a + b),
            Paddw | Vpaddw => (W16, |a, b| a + b),
            Paddd | Vpaddd => (W32, |a, b| a + b),
            Paddq | Vpaddq => (W64, |a, b| a + b),
            Psubb | Vpsubb => (W8, |a, b| a - b),
            Psubw | Vpsubw => (W16, |a, b| a - b),
            Psubd | Vpsubd => (W32, |a, b| a - b),
            Psubq | Vpsubq => (W64, |a, b| a - b),
            Paddsb | Vpaddsb => (W8, add_signed_saturating),
            Paddsw | Vpaddsw => (W16, add_signed_saturating),
            Psubsb | Vpsubsb => (W8, subtract_signed_saturating),
            Psubsw | Vpsubsw => (W16, subtract_signed_saturating),
            Paddusb | Vpaddusb => (W8, |a, b| a + min_unsigned(b, !a)),
            Paddusw | Vpaddusw => (W16, |a, b| a + min_unsigned(b, !a)),
            Psubusb | Vpsubusb => (W8, |a, b| a.above(b).select(a - b, 0)),
            Psubusw | Vpsubusw => (W16, |a, b| a.above(b).select(a - b, 0)),
            Pcmpeqb | Vpcmpeqb => (W8, |a, b| a.eq(b).fill(W8)),
            Pcmpeqw | Vpcmpeqw => (W16, |a, b| a.eq(b).fill(W16)),
            Pcmpeqd | Vpcmpeqd => (W32, |a, b| a.eq(b).fill(W32)),
            Pcmpeqq | Vpcmpeqq => (W64, |a, b| a.eq(b).fill(W64)),
            Pcmpgtb | Vpcmpgtb => (W8, |a, b| a.greater(b).fill(W8)),
            Pcmpgtw | Vpcmpgtw => (W16, |a, b| a.greater(b).fill(W16)),
            Pcmpgtd | Vpcmpgtd => (W32, |a, b| a.greater(b).fill(W32)),
            Pcmpgtq | Vpcmpgtq => (W64, |a, b| a.greater(b).fill(W64)),
            Pminub | Vpminub => (W8, min_unsigned),
            Pminuw | Vpminuw => (W16, min_unsigned),
            Pminud | Vpminud => (W32, min_unsigned),
            Vpminuq => (W64, min_unsigned),
            Pmaxub | Vpmaxub => (W8, max_unsigned),
            Pmaxuw | Vpmaxuw => (W16, max_unsigned),
            Pmaxud | Vpmaxud => (W32, max_unsigned),
            Vpmaxuq => (W64, max_unsigned),
            Pminsb | Vpminsb => (W8, min_signed),
            Pminsw | Vpminsw => (W16, min_signed),
            Pminsd | Vpminsd => (W32, min_signed),
            Vpminsq => (W64, min_signed),
            Pmaxsb | Vpmaxsb => (W8, max_signed),
            Pmaxsw | Vpmaxsw => (W16, max_signed),
            Pmaxsd | Vpmaxsd => (W32, max_signed),
            Vpmaxsq => (W64, max_signed),
            Pavgb | Vpavgb => (W8, |a, b| (a | b) - ((a ^ b) >> 1)),
            Pavgw | Vpavgw => (W16, |a, b| (a | b) - ((a ^ b) >> 1)),
            Psignb | Vpsignb => (W8, apply_sign),
            Psignw | Vpsignw => (W16, apply_sign),
            Psignd | Vpsignd => (W32, apply_sign),
            Pmullw | Vpmullw => (W16, |a, b| a * b),
            Pmulld | Vpmulld => (W32, |a, b| a * b),
            Vpmullq => (W64, |a, b| a * b),
            Pmulhw | Vpmulhw => (W16, |a, b| a.bin(MulHighS, b)),
            Pmulhuw | Vpmulhuw => (W16, |a, b| a.bin(MulHighU, b)),
            Pmuludq | Vpmuludq => (W64, |a, b| half(a, 0, false) * half(b, 0, false)),
            Pmuldq | Vpmuldq => (W64, |a, b| half(a, 0, true) * half(b, 0, true)),
            Pmulhrsw | Vpmulhrsw => {
                (W16, |a, b| (a.sign_extend(W32) * b.sign_extend(W32) + 0x4000).extract(15, W16))
            }
            Pmaddwd | Vpmaddwd => (W32, |a, b| {
                let product = |at| half(a, at, true) * half(b, at, true);
                product(0) + product(1)
            }),
            Pmaddubsw | Vpmaddubsw => (W16, |a, b| {
                let product = |at| half(a, at, false) * half(b, at, true);
                add_signed_saturating(product(0), product(1))
            }),
            Psadbw | Vpsadbw => (W64, sum_of_differences),
            Vpsllvw => (W16, |a, b| a << b),
            Vpsllvd => (W32, |a, b| a << b),
            Vpsllvq => (W64, |a, b| a << b),
            Vpsrlvw => (W16, |a, b| a >> b),
            Vpsrlvd => (W32, |a, b| a >> b),
            Vpsrlvq => (W64, |a, b| a >> b),
            Vpsravw => (W16, |a, b| a.sar(b)),
            Vpsravd => (W32, |a, b| a.sar(b)),
            Vpsravq => (W64, |a, b| a.sar(b)),
            Vprolvd => (W32, |a, b| a.bin(RotateLeft, b)),
            Vprolvq => (W64, |a, b| a.bin(RotateLeft, b)),
            _ => return None,
        })
    }

    /// Shifts every lane by one count, which is not masked.
    fn shift_lanes(&self, w: Width, op: BinOp) {
        let (source, count) = self.sources();
        let count = self.lanes(count, W64)[0];
        let count = min_unsigned(count, count.of(w.bits().into())).low(w);
        let lanes: Lanes<'a> = self.lanes(source, w).iter().map(|a| a.bin(op, count)).collect();
        self.write_lanes(0, &lanes);
    }

    fn pack(&self, w: Width, narrow: impl Fn(Value<'a>) -> Value<'a>) {
        self.zip_halves(w, |a, b| a.iter().chain(b).map(|&lane| narrow(lane)).collect());
    }

    fn test_bits(&self, mask: u64) {
        let (mut both, mut only_second) = (self.constant(W64, 0), self.constant(W64, 0));
        for (a, b) in self.lanes(0, W64).into_iter().zip(self.lanes(1, W64)) {
            both = both | a & b;
            only_second = only_second | !a & b;
        }
        self.set_flag(Flag::Zero, (both & mask).eq(0));
        self.set_flag(Flag::Carry, (only_second & mask).eq(0));
        self.clear_flags(&[Flag::Overflow, Flag::Sign, Flag::Parity, Flag::Adjust]);
    }

    fn find_minimum(&self) {
        let lanes = self.lanes(1, W16);
        let (mut least, mut index) = (lanes[0], lanes[0].of(0));
        for (at, &lane) in (1..).zip(&lanes[1..]) {
            let smaller = lane.below(least);
            (least, index) = (smaller.select(lane, least), smaller.select(lane.of(at), index));
        }
        self.write_lanes(0, &[least, index]);
    }

    /// Each bit of the result is the bit of the immediate that the three inputs' bits number.
    fn ternary_logic(&self) {
        fn look_up<'a>(table: usize, inputs: &[Value<'a>], zero: Value<'a>) -> Value<'a> {
            let Some((&first, rest)) = inputs.split_first() else {
                return zero.of((table as u64 & 1).wrapping_neg());
            };
            let entries = 1 << rest.len();
            let (if_clear, if_set) = (table & ((1 << entries) - 1), table >> entries);
            look_up(if_clear, rest, zero) ^ first & look_up(if_clear ^ if_set, rest, zero)
        }
        let [a, b, c] = [0, 1, 2].map(|index| self.lanes(index, W64));
        let word = |at: usize| look_up(self.imm8(), &[a[at], b[at], c[at]], a[at].of(0));
        self.write_lanes(0, &(0..a.len()).map(word).collect::<Lanes<'a>>());
    }
}

/// The low (0) or high (1) half of a lane, extended to the lane's width.
fn half(a: Value<'_>, which: u32, signed: bool) -> Value<'_> {
    let bits = a.w.bits() / 2;
    a.extract(which * bits, Width::new(bits)).extend(a.w, signed)
}

fn absolute(a: Value<'_>) -> Value<'_> {
    a.is_negative().select(-a, a)
}

fn apply_sign<'a>(a: Value<'a>, sign: Value<'a>) -> Value<'a> {
    sign.is_negative().select(-a, sign.ne(0).select(a, 0))
}

fn min_unsigned<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    a.below(b).select(a, b)
}

fn max_unsigned<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    a.below(b).select(b, a)
}

fn min_signed<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    a.less(b).select(a, b)
}

fn max_signed<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    a.less(b).select(b, a)
}

fn clamp(a: Value<'_>, least: i64, most: i64) -> Value<'_> {
    min_signed(max_signed(a, a.of(least as u64)), a.of(most as u64))
}

fn saturate_signed(a: Value<'_>, w: Width) -> Value<'_> {
    let most = (w.mask() >> 1) as i64;
    clamp(a, !most, most).low(w)
}

fn add_signed_saturating<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    saturate_signed(a.sign_extend(W32) + b.sign_extend(W32), a.w)
}

fn subtract_signed_saturating<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    saturate_signed(a.sign_extend(W32) - b.sign_extend(W32), a.w)
}

fn sum_of_differences<'a>(a: Value<'a>, b: Value<'a>) -> Value<'a> {
    let distance = |low| {
        let (a, b) = (a.extract(low, W8), b.extract(low, W8));
        a.below(b).select(b - a, a - b).zero_extend(W16)
    };
    (8..64).step_by(8).fold(distance(0), |sum, low| sum + distance(low)).zero_extend(W64)
}
