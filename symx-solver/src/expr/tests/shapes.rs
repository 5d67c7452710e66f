//! Random expressions: single operations on earlier results, and the longer shapes that chance
//! would seldom make. Shapes are often slightly wrong, which a rule must then notice.

use super::lab::{Lab, Sample};
use crate::expr::BinOp::{self, *};
use crate::expr::{Rounding, TriOp, UnOp, Width};

const ARITHMETIC: [BinOp; 20] = [
    Add, Add, Add, Sub, Sub, Mul, Mul, MulHighU, MulHighS, UDiv, URem, SDiv, SRem, And, Or, Xor,
    Shl, LShr, AShr, RotateLeft,
];
const COMPARISONS: [BinOp; 6] = [Eq, Ne, Ult, Ule, Slt, Sle];
const CONNECTIVES: [BinOp; 3] = [And, Or, Xor];

struct Pool<'a> {
    lab: &'a Lab,
    made: Vec<Sample<'a>>,
}

pub fn build_at_random(lab: &Lab) {
    let bits = lab.pick(&[2, 3, 4, 4, 8, 8, 16, 32, 64]);
    let made = [1, 1, 1, bits / 2, bits, bits].map(|bits| lab.var(bits)).into();
    let mut pool = Pool { lab, made };
    for _ in 0..24 {
        let a = pool.any();
        let result = match lab.below(8) {
            0..=3 => pool.operation(a),
            4 => pool.slicing(a),
            5 => pool.logic(),
            6 if lab.below(4) == 0 => pool.floats(a),
            _ => pool.shape(a),
        };
        pool.compare(result);
        if lab.terms.borrow().as_const(result.term).is_none() {
            pool.made.push(result);
        }
    }
}

impl<'a> Pool<'a> {
    fn any(&self) -> Sample<'a> {
        self.lab.pick(&self.made[self.lab.pick(&[0, self.made.len() - 2])..])
    }

    fn constant(&self, like: Sample<'a>) -> Sample<'a> {
        like.of(self.lab.value(like.w))
    }

    fn like(&self, a: Sample<'a>) -> Sample<'a> {
        let same: Vec<_> = self.made.iter().copied().filter(|other| other.w == a.w).collect();
        let other = self.any();
        match self.lab.below(6) {
            0 | 1 => self.constant(a),
            2..=4 if !same.is_empty() => self.lab.pick(&same),
            _ if other.w < a.w && self.lab.below(2) == 0 => other.sign_extend(a.bits()),
            _ => other.resize(a.bits()),
        }
    }

    fn compare(&self, a: Sample<'a>) -> Sample<'a> {
        let b = match self.lab.below(4) {
            0 => self.like(a),
            1 => a.of(0),
            _ => a.of(a.likely_value()),
        };
        self.either_way(self.lab.pick(&COMPARISONS), a, b)
    }

    fn either_way(&self, op: BinOp, a: Sample<'a>, b: Sample<'a>) -> Sample<'a> {
        if self.lab.below(4) == 0 { b.bin(op, a) } else { a.bin(op, b) }
    }

    fn condition(&self) -> Sample<'a> {
        let known: Vec<_> =
            self.made.iter().copied().filter(|other| other.w == Width::BOOL).collect();
        let c = self.lab.pick(&known);
        self.lab.pick(&[c, c.not()])
    }

    fn operation(&self, a: Sample<'a>) -> Sample<'a> {
        use UnOp::*;
        match self.lab.below(12) {
            0 if a.bits().is_multiple_of(8) => a.un(SwapBytes),
            0 | 1 => {
                a.un(self.lab.pick(&[Not, Not, Neg, Neg, Popcount, LeadingZeros, TrailingZeros]))
            }
            2 | 3 => self.condition().ite(a, self.like(a)),
            4 => self.compare(a),
            5 => {
                let w = Width::new(self.lab.pick(&[1, 2, 8, 16]));
                let (start, step, affine) =
                    (self.lab.value(w), self.lab.value(w), self.lab.below(3) == 0);
                let value = |at: u32| {
                    if affine {
                        (start + step * u64::from(at)) & w.mask()
                    } else {
                        self.lab.value(w)
                    }
                };
                a.lookup(&(0..=self.lab.below(9)).map(value).collect::<Vec<_>>(), w)
            }
            _ => self.either_way(self.lab.pick(&ARITHMETIC), a, self.like(a)),
        }
    }

    fn slicing(&self, a: Sample<'a>) -> Sample<'a> {
        let (low, wider) =
            (self.lab.below(a.bits()), self.lab.pick(&[a.bits() + 1, 2 * a.bits(), 64]).min(64));
        let other = self.like(self.any());
        match self.lab.below(6) {
            0 => a.extract(low, 1 + self.lab.below(a.bits() - low)),
            1 => a.resize(low + 1),
            2 => a.resize(wider),
            3 => a.sign_extend(wider),
            4 if a.bits() + other.bits() <= 64 => self.like(a).concat(other),
            _ if low > 0 => self.like(a).extract(low, a.bits() - low).concat(a.resize(low)),
            _ => a,
        }
    }

    fn logic(&self) -> Sample<'a> {
        let connect = |a: Sample<'a>, b| {
            let result = a.bin(self.lab.pick(&CONNECTIVES), b);
            self.lab.pick(&[result, result.not()])
        };
        let (a, b, x) = (self.condition(), self.condition(), self.any());
        let y = self.like(x);
        let relation = || self.either_way(self.lab.pick(&COMPARISONS), x, y);
        match self.lab.below(6) {
            0 => connect(connect(a, b), self.condition()),
            1 => connect(connect(a, b), connect(self.lab.pick(&[a, a.not()]), b.not())),
            2 => connect(relation(), relation()),
            3 => connect(self.compare(x), self.compare(x.bin(Add, self.constant(x)))),
            4 => relation().ite(x, y),
            _ => a.ite(connect(b, self.condition()), b),
        }
    }

    fn shape(&self, a: Sample<'a>) -> Sample<'a> {
        let (b, c, top) = (self.like(a), self.like(a), u64::from(a.bits() - 1));
        let (op, other) = (self.lab.pick(&ARITHMETIC), self.lab.pick(&ARITHMETIC));
        match self.lab.below(16) {
            0 => a.bin(op, b).bin(op, c),
            1 => a.bin(op, b).bin(other, self.lab.pick(&[a, b])),
            2 => self.either_way(
                self.lab.pick(&COMPARISONS),
                a.bin(op, b),
                self.lab.pick(&[a, b, c.bin(op, b)]),
            ),
            3 if self.lab.below(2) == 0 => {
                let test = self.either_way(self.lab.pick(&COMPARISONS), a, b);
                test.ite(self.lab.pick(&[a, a.bin(Sub, b), a.bin(Add, c)]), self.constant(a))
            }
            3 => self.condition().ite(a.bin(op, b), self.lab.pick(&[a, a.bin(op, c)])),
            4 => {
                let sum = a.bin(self.lab.pick(&[Add, Add, Add, Sub]), b);
                a.bin(Xor, sum).bin(And, self.lab.pick(&[a, sum]).bin(Xor, b)).with(Slt, 0)
            }
            5 => a.bin(MulHighS, b).bin(Eq, a.bin(Mul, self.lab.pick(&[b, b, c])).with(AShr, top)),
            6 if self.lab.below(4) == 0 => {
                c.tri(TriOp::UDivWide, a, a.of(1)).resize(a.bits().div_ceil(2)).resize(a.bits())
            }
            6 => {
                let op = self.lab.pick(&[
                    TriOp::UDivWide,
                    TriOp::URemWide,
                    TriOp::SDivWide,
                    TriOp::SRemWide,
                ]);
                self.lab.pick(&[a.of(0), a.with(AShr, top), c]).tri(op, a, b)
            }
            7 if a.bits().is_multiple_of(8) => a.reloaded(self.lab.below(2) == 0),
            8 if self.lab.below(3) == 0 => {
                let [first, base] = [(); 2].map(|()| 3 + u64::from(self.lab.below(8)));
                let upper = a.with(UDiv, first * base + u64::from(self.lab.below(4) / 3));
                a.with(UDiv, first).bin(Sub, upper.with(Mul, base))
            }
            8 => {
                let (k, wide) = (self.lab.value(a.w), self.lab.pick(&[a.bits(), 64]));
                let quotient = a.with(self.lab.pick(&[UDiv, SDiv]), k);
                a.resize(wide).bin(Sub, quotient.resize(wide).with(Mul, k))
            }
            9 if self.lab.below(3) == 0 => {
                let count = self.lab.below(a.bits()).into();
                a.with(Shl, count)
                    .bin(Add, self.constant(a))
                    .with(LShr, count + u64::from(self.lab.below(2)))
            }
            9 => {
                let count = self.lab.below(a.bits()).into();
                a.with(LShr, count).with(Shl, count).bin(Or, b.with(LShr, top + 1 - count))
            }
            10 if self.lab.below(3) == 0 => {
                let (low, tag) = (a.bits().div_ceil(2), self.lab.value(a.w));
                let tag = tag >> low << (low - self.lab.below(4) / 3);
                let [a, b] = [a, b].map(|it| it.resize(low).resize(a.bits()).with(Or, tag));
                a.bin(Eq, b)
            }
            10 => {
                let op = self.lab.pick(&[UnOp::Not, UnOp::Neg]);
                a.un(op).bin(self.lab.pick(&COMPARISONS), b.un(op))
            }
            11 => self.condition().resize(a.bits()).un(UnOp::Neg).bin(op, a),
            12 => {
                let (wide, k) = ((a.bits() + 1).min(64), self.lab.value(a.w));
                a.resize(wide).with(Add, k).bin(Ult, b.resize(wide).with(Add, k))
            }
            13 if a.bits() <= 32 => {
                self.condition().ite(a.concat(b), self.lab.pick(&[a.concat(c), c.concat(b)]))
            }
            _ if a.bits() >= 4 => self.reciprocal(a),
            _ => a,
        }
    }

    /// A few operations on floats, some of them with narrow ranges.
    fn floats(&self, a: Sample<'a>) -> Sample<'a> {
        let w = self.lab.pick(&[Width::W32, Width::W64]);
        let float = || {
            let integer = self.like(a).sign_extend(64).resize(self.lab.pick(&[32, 64]));
            let notable =
                self.lab.pick(&[0.0, -0.0, 1.0, -2.5, 1e-42, 3e38, 16777216.0, f32::INFINITY]);
            let notable = a.resize(32).of(notable.to_bits().into());
            match self.lab.below(6) {
                0 | 1 => integer.un(UnOp::IntToFloat(w)),
                2 => notable.un(UnOp::FConvert(w)),
                3 => notable.bin(Add, integer.resize(32)).un(UnOp::FConvert(w)),
                4 => self.lab.var(32).un(UnOp::FConvert(w)),
                _ => integer.resize(w.bits()),
            }
        };
        let (x, y) = (float(), float());
        let (y, op) = (self.lab.pick(&[x, y, y]), self.lab.pick(&[FAdd, FSub, FMul, FMul, FDiv]));
        let z = self.lab.pick(&[x, x.bin(FLt, y).ite(x, y), x.bin(op, y), y.bin(op, x)]);
        for op in [FEq, FLt, FLe, FUnordered] {
            self.either_way(op, z, self.lab.pick(&[z, z.of(0), y, float()]));
        }
        let round = UnOp::FRound(self.lab.pick(&[Rounding::Down, Rounding::NearestEven]));
        let to = self.lab.pick(&[Width::W32, Width::W64]);
        z.un(self.lab.pick(&[round, UnOp::FSqrt, UnOp::FConvert(to), UnOp::FloatToInt(to)]))
    }

    /// A division as compilers write it, with a factor that need not be right.
    fn reciprocal(&self, a: Sample<'a>) -> Sample<'a> {
        let (bits, divisor) = (a.bits(), u128::from(3 + self.lab.below(11)));
        let shift = self.lab.below(4);
        let factor = ((1 << (bits + shift)) / divisor) as u64;
        let factor = factor.wrapping_add(self.lab.pick(&[1, 1, 1, 0, 2])) & a.w.mask();
        let (wide, shift) = (bits <= 32 && self.lab.below(2) == 0, u64::from(shift));
        if self.lab.below(2) == 0 {
            let high = if wide {
                a.resize(64).with(Mul, factor).extract(bits, bits)
            } else {
                a.with(MulHighU, factor)
            };
            let averaged = a.bin(Sub, high).with(LShr, 1).bin(Add, high);
            return self
                .lab
                .pick(&[high.with(LShr, shift), averaged.with(LShr, shift.saturating_sub(1))]);
        }
        let product = |a: Sample<'a>| {
            a.sign_extend(64).with(Mul, a.w.signed(factor) as u64).extract(bits, bits)
        };
        let high = if wide { product(a) } else { a.with(MulHighS, factor) };
        let high = self.lab.pick(&[high, high.bin(Add, a)]);
        let (rounded, signed) = (high.with(AShr, shift), self.lab.pick(&[a, high]));
        let top = (bits - 1).into();
        self.lab.pick(&[
            rounded.bin(Add, signed.with(LShr, top)),
            rounded.bin(Sub, signed.with(AShr, top)),
        ])
    }
}
