//! Works out each step on one cell, as a form that its value is congruent to.

use super::affine::{Affine, Cell, Split};
use crate::expr::{BinOp, Node, Terms, UnOp, Width};
use crate::methods::propagate::State;
use crate::path::sets::Ranges;
use crate::problem::{Domain, Kind, Problem};

pub struct Evaluation<'a> {
    terms: &'a Terms,
    problem: &'a Problem,
    root: &'a State,
    inputs: &'a [Affine],
    /// Those before the present step hold on the present cell, modulo two to the power of their widths.
    forms: Vec<Affine>,
}

type Form = Result<Affine, Split>;

fn modulus(width: Width) -> i128 {
    1 << width.bits()
}

fn truth(holds: bool) -> Affine {
    Affine::constant(holds.into())
}

/// Whether `value` is among `allowed`, which must be so everywhere or nowhere.
fn is_among(cell: &Cell, value: &Affine, allowed: &Ranges) -> Result<bool, Split> {
    let least = cell.bounds(value)?.0 as u64;
    let Some(&(low, high)) = allowed.runs().iter().find(|run| run.1 >= least) else {
        return Ok(false);
    };
    Ok(cell.is_natural(&value.shifted(-i128::from(low)))?
        && !cell.is_natural(&value.shifted(-1 - i128::from(high)))?)
}

impl<'a> Evaluation<'a> {
    pub fn new(
        terms: &'a Terms,
        problem: &'a Problem,
        root: &'a State,
        inputs: &'a [Affine],
    ) -> Self {
        Self { terms, problem, root, inputs, forms: vec![Affine::default(); problem.steps.len()] }
    }

    /// Works the step out, and says whether it has an allowed value.
    pub fn step(&mut self, cell: &Cell, index: usize) -> Result<bool, Split> {
        let step = &self.problem.steps[index];
        self.forms[index] = match step.kind {
            Kind::Constant(value) => Affine::constant(step.width.signed(value).into()),
            Kind::Word(input) => self.inputs[input],
            Kind::Table(input, ref table) => {
                let (byte, Domain::Byte(set, _)) =
                    (&self.inputs[input], &self.problem.inputs[input].domain)
                else {
                    unreachable!("a table is of a byte")
                };
                if !is_among(cell, byte, &Ranges::from(*set))? {
                    return Ok(false);
                }
                match step.node {
                    Node::Var(_) => *byte,
                    _ => Affine::constant(table.at(cell.single(byte)? as u8).into()),
                }
            }
            Kind::Operation(operands) => self.operation(cell, index, operands)?,
        };
        let Some(allowed) = &step.allowed else { return Ok(true) };
        self.forms[index] = self.unsigned(cell, index)?;
        is_among(cell, &self.forms[index], allowed)
    }

    fn width(&self, step: usize) -> Width {
        self.problem.steps[step].width
    }

    fn unsigned(&self, cell: &Cell, step: usize) -> Form {
        cell.residue(&self.forms[step], modulus(self.width(step)))
    }

    fn signed(&self, cell: &Cell, step: usize) -> Form {
        let half = modulus(self.width(step)) / 2;
        Ok(cell.residue(&self.forms[step].shifted(half), 2 * half)?.shifted(-half))
    }

    /// The step's one value.
    fn number(&self, cell: &Cell, step: usize) -> Result<u64, Split> {
        match self.problem.steps[step].kind {
            Kind::Constant(value) => Ok(value),
            _ => Ok(cell.single(&self.unsigned(cell, step)?)? as u64),
        }
    }

    fn operation(&self, cell: &Cell, index: usize, [a, b, c]: [usize; 3]) -> Form {
        let (step, zero) = (&self.problem.steps[index], Affine::default());
        match step.node {
            Node::Un(UnOp::Not, _) => cell.add(&Affine::constant(-1), &self.forms[a], -1),
            Node::Un(UnOp::Neg, _) => cell.add(&zero, &self.forms[a], -1),
            Node::Extract { low, .. } => cell.floor(&self.forms[a], 1 << low),
            Node::Concat(..) => {
                cell.add(&self.unsigned(cell, b)?, &self.forms[a], modulus(self.width(b)))
            }
            Node::ZeroExtend(_) => self.unsigned(cell, a),
            Node::SignExtend(_) => self.signed(cell, a),
            Node::Ite(..) => Ok(self.forms[if self.number(cell, a)? == 1 { b } else { c }]),
            Node::Bin(op, ..) => match self.binary(cell, op, a, b)? {
                Some(form) => Ok(form),
                None => self.at_a_point(cell, index, [a, b, c]),
            },
            _ => self.at_a_point(cell, index, [a, b, c]),
        }
    }

    /// Any operation, once each of its operands has one value.
    fn at_a_point(&self, cell: &Cell, index: usize, operands: [usize; 3]) -> Form {
        let step = &self.problem.steps[index];
        let mut values = [0; 3];
        for (value, operand) in values.iter_mut().zip(operands) {
            *value = self.number(cell, operand)?;
        }
        let place = |child| step.node.children().position(|it| it == child).unwrap_or(0);
        let value = self.terms.apply(step.node, step.width, |child| values[place(child)]);
        Ok(Affine::constant(value.into()))
    }

    /// `None` if there is no better way than point by point.
    fn binary(&self, cell: &Cell, op: BinOp, a: usize, b: usize) -> Result<Option<Affine>, Split> {
        use BinOp::*;
        let (width, zero) = (self.width(a), Affine::default());
        let span = |step: usize| cell.bounds(&self.forms[step]).map_or(i128::MAX, |it| it.1 - it.0);
        let (a, b) = match op {
            Mul | MulHighU | MulHighS | And | Or | Xor if span(a) < span(b) => (b, a),
            _ => (a, b),
        };
        let form = match op {
            Add | Sub => {
                cell.add(&self.forms[a], &self.forms[b], if op == Add { 1 } else { -1 })?
            }
            Eq => {
                let difference = cell.add(&self.forms[a], &self.forms[b], -1)?;
                truth(!cell.is_natural(&cell.residue(&difference, modulus(width))?.shifted(-1))?)
            }
            Ult | Slt => {
                let read = if op == Ult { Self::unsigned } else { Self::signed };
                truth(!cell.is_natural(&cell.add(
                    &read(self, cell, a)?,
                    &read(self, cell, b)?,
                    -1,
                )?)?)
            }
            Or | Xor if self.are_apart(cell, a, b) || self.are_apart(cell, b, a) => {
                cell.add(&self.forms[a], &self.forms[b], 1)?
            }
            And | Or | Xor => {
                let mask = self.number(cell, b)?;
                let (shared, own) =
                    (self.masked(cell, a, mask)?, self.forms[a].shifted(mask.into()));
                if op == And {
                    shared
                } else {
                    cell.add(&own, &shared, if op == Or { -1 } else { -2 })?
                }
            }
            Mul => {
                let factor = width.signed(self.number(cell, b)?);
                cell.add(&zero, &self.reduced(cell, a)?, factor.into())?
            }
            MulHighU | MulHighS => {
                let read = if op == MulHighU { Self::unsigned } else { Self::signed };
                let factor = cell.single(&read(self, cell, b)?)?;
                match cell.add(&zero, &read(self, cell, a)?, factor) {
                    Ok(product) if cell.bounds(&product).is_ok() => {
                        cell.floor(&product, modulus(width))?
                    }
                    _ => return Ok(None),
                }
            }
            Shl | LShr | AShr => match (op, self.number(cell, b)?) {
                (_, count) if count >= width.bits().into() => return Ok(None),
                (Shl, count) => cell.add(&zero, &self.reduced(cell, a)?, 1 << count)?,
                (LShr, count) => cell.floor(&self.unsigned(cell, a)?, 1 << count)?,
                (_, count) => cell.floor(&self.signed(cell, a)?, 1 << count)?,
            },
            UDiv | URem | SDiv | SRem => {
                let read = if matches!(op, UDiv | URem) { Self::unsigned } else { Self::signed };
                let (dividend, divisor) =
                    (read(self, cell, a)?, cell.single(&read(self, cell, b)?)?);
                if divisor <= 0 {
                    return Ok(None);
                }
                let bias = if cell.is_natural(&dividend)? { 0 } else { divisor - 1 };
                let quotient = cell.floor(&dividend.shifted(bias), divisor)?;
                if matches!(op, UDiv | SDiv) {
                    quotient
                } else {
                    cell.add(&dividend, &quotient, -divisor)?
                }
            }
            _ => return Ok(None),
        };
        Ok(Some(form))
    }

    /// Whether `low` has no bit that `high` may have. Facts hold only of solutions, so elsewhere this
    /// may be wrong, but then no solution is lost.
    fn are_apart(&self, cell: &Cell, high: usize, low: usize) -> bool {
        let [zeros, others] = [high, low].map(|step| self.root.facts[step].zeros);
        let fits = |(least, most): (i128, i128)| least >= 0 && most >> zeros.trailing_ones() == 0;
        zeros | others == self.width(high).mask() || cell.bounds(&self.forms[low]).is_ok_and(fits)
    }

    /// The step's form with small numbers, so that its multiples do not overflow.
    fn reduced(&self, cell: &Cell, step: usize) -> Form {
        let small = |number: i128| self.width(step).signed(number as u64).into();
        let Affine { constant, slopes } = self.forms[step];
        Ok(match cell.is_single(&self.forms[step]) {
            true => Affine::constant(small(cell.single(&self.forms[step])?)),
            false => Affine { constant: small(constant), slopes: slopes.map(small) },
        })
    }

    /// The exact value of the step's bits that are in `mask`.
    fn masked(&self, cell: &Cell, step: usize, mut mask: u64) -> Form {
        let mut total = Affine::default();
        while mask != 0 {
            let start = mask.trailing_zeros();
            let len = (mask >> start).trailing_ones();
            let above = cell.floor(&self.forms[step], 1 << start)?;
            total = cell.add(&total, &cell.residue(&above, 1 << len)?, 1 << start)?;
            mask &= u64::MAX.unbounded_shl(start + len);
        }
        Ok(total)
    }
}
