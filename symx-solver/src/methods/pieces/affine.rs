//! Affine functions on a box of whole numbers, and where to cut the box so that a quotient is one too.

use crate::problem::linear::sum::{floor, gcd, small, times};
use crate::tuning::{MAX_SIDES, MOST_POINTS};

/// The values of each coordinate, both ends included.
#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub ends: [(i128, i128); MAX_SIDES],
    pub sides: usize,
}

/// Why a step cannot be worked out on a whole cell.
#[derive(Clone, Copy, Debug)]
pub enum Split {
    /// The side is to be cut after this value, which is not its last.
    Cut(usize, i128),
    /// The side is to be written as `period * whole + rest`.
    /// The periods start at the last number.
    Fold(usize, i128, i128),
    /// It would take far too many cells.
    Hopeless,
}

#[derive(Clone, Copy, Default)]
pub struct Affine {
    pub constant: i128,
    pub slopes: [i128; MAX_SIDES],
}

impl Affine {
    pub fn constant(constant: i128) -> Self {
        Self { constant, ..Self::default() }
    }

    pub fn shifted(self, by: i128) -> Self {
        Self { constant: self.constant + by, ..self }
    }
}

impl Cell {
    fn span(&self, side: usize) -> i128 {
        self.ends[side].1 - self.ends[side].0
    }

    /// Halves the side along which `form` changes most.
    pub fn halve(&self, form: &Affine) -> Split {
        let change = |side: usize| form.slopes[side].abs().saturating_mul(self.span(side));
        let open = (0..self.sides).filter(|&side| self.span(side) > 0);
        let side = open.max_by_key(|&side| (change(side), self.span(side)));
        side.map_or(Split::Hopeless, |side| {
            Split::Cut(side, self.ends[side].0 + self.span(side) / 2)
        })
    }

    /// `a + b * factor`.
    pub fn add(&self, a: &Affine, b: &Affine, factor: i128) -> Result<Affine, Split> {
        let part = |own: i128, other: i128| {
            if other == 0 { Some(own) } else { small(Some(own + times(other, factor)?)) }
        };
        let mut sum = Affine::constant(part(a.constant, b.constant).ok_or_else(|| self.halve(b))?);
        for side in 0..self.sides {
            sum.slopes[side] = part(a.slopes[side], b.slopes[side]).ok_or_else(|| self.halve(b))?;
        }
        Ok(sum)
    }

    /// Its least and greatest value.
    #[inline]
    pub fn bounds(&self, form: &Affine) -> Result<(i128, i128), Split> {
        let (mut low, mut high) = (form.constant, form.constant);
        for (&slope, &(from, to)) in form.slopes.iter().zip(&self.ends[..self.sides]) {
            if slope != 0 {
                let (a, b) =
                    times(slope, from).zip(times(slope, to)).ok_or_else(|| self.halve(form))?;
                (low, high) = (low + a.min(b), high + a.max(b));
            }
        }
        Ok((low, high))
    }

    pub fn is_single(&self, form: &Affine) -> bool {
        (0..self.sides).all(|side| form.slopes[side] == 0 || self.span(side) == 0)
    }

    /// Its one value.
    pub fn single(&self, form: &Affine) -> Result<i128, Split> {
        let (low, high) = self.bounds(form)?;
        match high - low {
            0 => Ok(low),
            ..MOST_POINTS => Err(self.halve(form)),
            _ => Err(Split::Hopeless),
        }
    }

    /// Whether it is at least zero, which must be so everywhere or nowhere.
    pub fn is_natural(&self, form: &Affine) -> Result<bool, Split> {
        let (low, high) = self.bounds(form)?;
        if low >= 0 || high < 0 { Ok(low >= 0) } else { Err(self.cut_at_zero(form, (low, high))) }
    }

    /// Cuts off a part on which a form that changes its sign does not, or else halves the cell.
    fn cut_at_zero(&self, form: &Affine, (low, high): (i128, i128)) -> Split {
        let Split::Cut(side, middle) = self.halve(form) else { return Split::Hopeless };
        let (slope, (from, to)) = (form.slopes[side], self.ends[side]);
        // How many steps from the end where it is least the form stays negative, and from the other
        // end how many it stays natural.
        let change = slope.abs() * self.span(side);
        let steps =
            [-1 - (high - change), low + change].map(|room| floor(room, slope.abs().max(1)));
        let [first, last] = if slope > 0 { steps } else { [steps[1], steps[0]] };
        let cuts = [from + first, to - 1 - last];
        Split::Cut(side, cuts.into_iter().find(|cut| (from..to).contains(cut)).unwrap_or(middle))
    }

    /// The quotient, rounded down, by a positive divisor.
    pub fn floor(&self, form: &Affine, divisor: i128) -> Result<Affine, Split> {
        let (low, high) = self.bounds(form)?;
        if floor(low, divisor) == floor(high, divisor) {
            return Ok(Affine::constant(floor(low, divisor)));
        }
        // Multiples of the divisor come out of the quotient.
        let (mut whole, mut rest) = (Affine::default(), *form);
        for side in (0..self.sides).filter(|&side| self.span(side) > 0 && form.slopes[side] != 0) {
            whole.slopes[side] = floor(form.slopes[side] + (divisor - 1) / 2, divisor);
            rest.slopes[side] -= whole.slopes[side] * divisor;
        }
        let (low, high) = self.bounds(&rest)?;
        let (first, last) = (floor(low, divisor), floor(high, divisor));
        if first == last {
            return Ok(whole.shifted(first));
        }
        if let Split::Cut(side, _) = self.halve(&rest) {
            let period = divisor / gcd(rest.slopes[side], divisor);
            if self.sides < MAX_SIDES && self.span(side) >= 4 * period {
                // Periods that begin where the quotient changes need no further cut.
                let (slope, at) = (rest.slopes[side], self.ends[side].0);
                let start = match slope {
                    1 => at - low,
                    -1 => at + high + 1,
                    _ => 0,
                };
                return Err(Split::Fold(side, period, start.rem_euclid(period)));
            }
        }
        let middle = (first + last + 1).div_euclid(2) * divisor;
        Err(self.cut_at_zero(&rest.shifted(-middle), (low - middle, high - middle)))
    }

    /// The number from zero up that it is congruent to.
    pub fn residue(&self, form: &Affine, modulus: i128) -> Result<Affine, Split> {
        let (low, high) = self.bounds(form)?;
        if 0 <= low && high < modulus {
            return Ok(*form);
        }
        let laps = self.floor(form, modulus)?;
        self.add(form, &laps, -modulus)
    }
}
