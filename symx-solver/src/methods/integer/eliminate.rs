//! Fourier-Motzkin elimination, rounding each derived bound to integers, under case splits.
//!
//! Elimination shows that there is no solution, or leaves bounds from which one is read off. Where
//! that is not whole, or breaks a definition that is not linear, the search splits in two.

use crate::problem::Verdict;
use crate::problem::linear::sum::{self, Atom, Interval, Parts, Sum};
use crate::problem::linear::system::{Definition, Literal, System, envelope};
use crate::tuning::{INTEGER_ROW_COST, MAX_SPLIT_DEPTH, ROW_PROPAGATION_ROUNDS};
use rustc_hash::FxHashMap;

/// A sum of atoms, and its bounds.
type Row = (Parts, Interval);

enum Stop {
    Conflict,
    OutOfWork,
}

pub fn solve(
    system: &System,
    hints: &[i128],
    budget: &mut usize,
    confirm: &mut dyn FnMut(&[i128]) -> Option<Vec<u64>>,
) -> Option<Verdict> {
    let mut pending: Vec<Vec<Row>> = vec![Vec::new()];
    while let Some(assumed) = pending.pop() {
        let mut case = Case { ranges: system.ranges.clone(), rows: Default::default(), budget };
        let loading = case.load(system, &assumed);
        let loaded = case.ranges.clone();
        let loading = loading.and_then(|()| case.load_products(system));
        let eliminated = match loading.and_then(|()| case.eliminate()) {
            Ok(eliminated) => eliminated,
            Err(Stop::Conflict) => continue,
            Err(Stop::OutOfWork) => return None,
        };
        let sides = match case.assign(&eliminated, hints)? {
            Err((atom, above)) => around(&Sum::atom(atom), above),
            Ok(values) => {
                if let Some(inputs) = confirm(&values) {
                    return Some(Verdict::Sat(inputs));
                }
                broken(system, &loaded, &values)?
            }
        };
        if assumed.len() == MAX_SPLIT_DEPTH {
            return None;
        }
        pending.extend(sides.into_iter().map(|side| [&assumed[..], &[side]].concat()));
    }
    Some(Verdict::Unsat)
}

fn row(sum: &Sum, range: Interval) -> Row {
    (sum.parts.clone(), range.shifted(-sum.constant))
}

/// The cases `sum < least` and `sum >= least`.
fn around(sum: &Sum, least: i128) -> [Row; 2] {
    [Interval::NEGATIVE, Interval::NATURAL].map(|side| row(sum, side.shifted(least)))
}

fn value_of(parts: &[(Atom, i128)], values: &[i128]) -> Option<i128> {
    let add = |total: i128, &(atom, factor): &(Atom, i128)| {
        total.checked_add(sum::times(values[atom], factor)?)
    };
    parts.iter().try_fold(0, add)
}

/// Two cases that cover everything, about the first definition that `values` do not meet.
fn broken(system: &System, ranges: &[Interval], values: &[i128]) -> Option<[Row; 2]> {
    let of = |sum: &Sum| value_of(&sum.parts, values)?.checked_add(sum.constant);
    let holds = |Literal(atom, value): Literal| values[atom] == i128::from(value);
    let decide = |atom: Atom| ranges[atom].single().is_none().then(|| around(&Sum::atom(atom), 1));
    system.atoms.iter().zip(values).enumerate().find_map(|(atom, (definition, &value))| {
        match definition {
            Definition::IsNatural(sum) if (of(sum)? >= 0) != (value == 1) => decide(atom),
            Definition::IsZero(sum) if (of(sum)? == 0) != (value == 1) => {
                decide(atom).or_else(|| {
                    let sides = [Interval::NEGATIVE, Interval::POSITIVE];
                    (ranges[atom].single()? == 0).then(|| sides.map(|side| row(sum, side)))
                })
            }
            Definition::Choice(when, sum) if value != if holds(*when) { of(sum)? } else { 0 } => {
                decide(when.0)
            }
            Definition::Product(factors) => {
                let &[x, y] = &factors[..] else { return None };
                let size =
                    |atom: Atom| ranges[atom].ends().map_or(i128::MAX, |(low, high)| high - low);
                // A quotient is often zero or one, whatever its bounds allow.
                let is_quotient =
                    |atom: Atom| matches!(system.atoms[atom], Definition::Function(..));
                let factor =
                    [x, y].into_iter().min_by_key(|&atom| (!is_quotient(atom), size(atom)))?;
                let is_least = ranges[factor].low == Some(values[factor]);
                (sum::times(values[x], values[y]) != Some(value) && size(factor) > 0)
                    .then(|| around(&Sum::atom(factor), values[factor] + i128::from(is_least)))
            }
            _ => None,
        }
    })
}

fn as_sum(Literal(atom, value): Literal) -> Sum {
    if value { Sum::atom(atom) } else { Sum { constant: 1, ..Sum::atom(atom).negated() } }
}

struct Case<'a> {
    ranges: Vec<Interval>,
    /// Normalized, and each of several atoms.
    rows: FxHashMap<Parts, Interval>,
    budget: &'a mut usize,
}

impl Case<'_> {
    fn spend(&mut self, work: usize) -> Result<(), Stop> {
        let left = self.budget.checked_sub(work);
        *self.budget = left.unwrap_or(0);
        left.map(drop).ok_or(Stop::OutOfWork)
    }

    fn span(&self, parts: &[(Atom, i128)]) -> Interval {
        let each = parts.iter().map(|&(atom, factor)| self.ranges[atom].scaled(factor));
        each.fold(Interval::only(0), Interval::add)
    }

    fn narrow(&mut self, atom: Atom, range: Interval) -> Result<(), Stop> {
        self.ranges[atom] = self.ranges[atom].meet(range);
        if self.ranges[atom].is_empty() { Err(Stop::Conflict) } else { Ok(()) }
    }

    fn add(&mut self, (mut parts, mut range): Row) -> Result<(), Stop> {
        self.spend(INTEGER_ROW_COST + parts.len())?;
        parts.retain(|&mut (atom, factor)| {
            let fixed = self.ranges[atom].single().and_then(|value| sum::times(value, -factor));
            range = fixed.map_or(range, |moved| range.shifted(moved));
            fixed.is_none()
        });
        range = range.unscaled(sum::normalize(&mut parts));
        if let [(atom, _)] = parts[..] {
            return self.narrow(atom, range);
        }
        let span = self.span(&parts);
        if !span.meets(range) {
            return Err(Stop::Conflict);
        }
        // An end that the atoms' own bounds imply would only breed more rows.
        if range.single().is_none() {
            range.low = range.low.filter(|&low| Some(low) > span.low);
            range.high = range.high.filter(|&high| span.high.is_none_or(|most| high < most));
        }
        if range != Interval::ALL && !parts.is_empty() {
            let known = self.rows.entry(parts).or_insert(range);
            *known = known.meet(range);
            if known.is_empty() {
                return Err(Stop::Conflict);
            }
        }
        Ok(())
    }

    /// Gathers the rows, again for as long as they decide further truth values.
    fn load(&mut self, system: &System, assumed: &[Row]) -> Result<(), Stop> {
        let bounds = system.bounds.iter().map(|(parts, &range)| (parts.clone(), range));
        assumed.iter().cloned().chain(bounds).try_for_each(|row| self.add(row))?;
        let mut open: Vec<Atom> = (0..system.atoms.len()).collect();
        loop {
            self.spend(open.len())?;
            let count = open.len();
            for atom in std::mem::take(&mut open) {
                match self.meaning(atom, &system.atoms[atom]) {
                    Some(rows) => rows.into_iter().try_for_each(|row| self.add(row))?,
                    None => open.push(atom),
                }
            }
            if open.len() == count {
                return Ok(());
            }
            self.propagate()?;
        }
    }

    fn load_products(&mut self, system: &System) -> Result<(), Stop> {
        for (atom, definition) in system.atoms.iter().enumerate() {
            if let Definition::Product(factors) = definition {
                for plane in envelope(atom, factors, &self.ranges) {
                    self.add(row(&plane, Interval::NATURAL))?;
                }
            }
        }
        Ok(())
    }

    /// The rows that an atom's definition comes to, unless that depends on an open truth value.
    fn meaning(&self, atom: Atom, definition: &Definition) -> Option<Vec<Row>> {
        let (own, value) = (Sum::atom(atom), self.ranges[atom].single());
        let gap = |sum: &Sum, factor, range| Some(row(&sum.add(&own, factor)?, range));
        let span = |sum: &Sum| self.span(&sum.parts).shifted(sum.constant);
        let is = |holds: bool| Some(vec![row(&own, Interval::only(holds.into()))]);
        Some(match definition {
            Definition::Floor(sum, divisor) => {
                Vec::from_iter(gap(sum, -divisor, Interval::new(0, divisor - 1)))
            }
            Definition::IsNatural(sum) => match value {
                Some(0) => vec![row(sum, Interval::NEGATIVE)],
                Some(_) => vec![row(sum, Interval::NATURAL)],
                None if !span(sum).meets(Interval::NEGATIVE) => return is(true),
                None if !span(sum).meets(Interval::NATURAL) => return is(false),
                None => return None,
            },
            Definition::IsZero(sum) => match value {
                Some(1) => vec![row(sum, Interval::only(0))],
                _ if !span(sum).meets(Interval::only(0)) => return is(false),
                _ if span(sum) == Interval::only(0) => return is(true),
                _ => return None,
            },
            &Definition::Both(a, b) => {
                let (a, b) = (as_sum(a), as_sum(b));
                let either = a.add(&b, 1).and_then(|sum| gap(&sum, -1, Interval::BIT));
                let rows = [gap(&a, -1, Interval::NATURAL), gap(&b, -1, Interval::NATURAL), either];
                rows.into_iter().flatten().collect()
            }
            Definition::Choice(Literal(when, holds), sum) => {
                let taken = self.ranges[*when].single()? == i128::from(*holds);
                let chosen = if taken { sum } else { &Sum::default() };
                Vec::from_iter(gap(chosen, -1, Interval::only(0)))
            }
            _ => Vec::new(),
        })
    }

    /// Narrows each atom by the bounds of the others in its rows.
    fn propagate(&mut self) -> Result<(), Stop> {
        let mut after = Vec::new();
        for _ in 0..ROW_PROPAGATION_ROUNDS {
            let (before, rows) = (self.ranges.clone(), std::mem::take(&mut self.rows));
            for (parts, range) in &rows {
                self.spend(parts.len())?;
                let mut rest = Interval::only(0);
                after.clear();
                for &(atom, factor) in parts.iter().rev() {
                    after.push(rest);
                    rest = rest.add(self.ranges[atom].scaled(-factor));
                }
                let mut left = *range;
                for (&(atom, factor), &rest) in parts.iter().zip(after.iter().rev()) {
                    self.narrow(atom, left.add(rest).unscaled(factor))?;
                    left = left.add(self.ranges[atom].scaled(-factor));
                }
            }
            if before == self.ranges {
                self.rows = rows;
                break;
            }
            rows.into_iter().try_for_each(|row| self.add(row))?;
        }
        Ok(())
    }

    /// The atoms in the order in which they went, each with the rows that held it.
    fn eliminate(&mut self) -> Result<Vec<(Atom, Vec<Row>)>, Stop> {
        let mut eliminated = Vec::new();
        while let Some(atom) = self.cheapest()? {
            let holding = |parts: &Parts| parts.iter().find(|part| part.0 == atom).map(|p| p.1);
            let mut rows: Vec<Row> =
                self.rows.extract_if(|parts, _| holding(parts).is_some()).collect();
            rows.push(row(&Sum::atom(atom), self.ranges[atom]));
            let factors: Vec<i128> = rows.iter().filter_map(|row| holding(&row.0)).collect();
            let equations = (0..rows.len()).filter(|&at| rows[at].1.single().is_some());
            let equation = equations.min_by_key(|&at| factors[at].unsigned_abs());
            for (a, b) in (0..rows.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
                if equation.is_some_and(|at| at != a && at != b) {
                    continue;
                }
                let common = sum::gcd(factors[a], factors[b]);
                let (p, q) = (factors[b] / common, -factors[a] / common);
                let range = rows[a].1.scaled(p).add(rows[b].1.scaled(q));
                if range != Interval::ALL
                    && let Some(parts) = sum::combine(&rows[a].0, p, &rows[b].0, q)
                {
                    self.add((parts, range))?;
                }
            }
            eliminated.push((atom, rows));
        }
        Ok(eliminated)
    }

    /// The atom whose elimination makes the fewest rows. Those that only have a factor of one come
    /// first, since eliminating them loses nothing by treating integers as fractions.
    fn cheapest(&mut self) -> Result<Option<Atom>, Stop> {
        #[derive(Clone, Copy, Default)]
        struct Uses {
            below: usize,
            above: usize,
            scaled: bool,
            solvable: bool,
        }
        let mut uses = vec![Uses::default(); self.ranges.len()];
        let mut visited = uses.len() / 4;
        for (parts, range) in &self.rows {
            visited += parts.len();
            for &(atom, factor) in parts {
                let (uses, ends) = (&mut uses[atom], [range.low, range.high]);
                uses.below += usize::from(ends[usize::from(factor < 0)].is_some());
                uses.above += usize::from(ends[usize::from(factor > 0)].is_some());
                uses.scaled |= factor.unsigned_abs() > 1;
                uses.solvable |= factor.unsigned_abs() == 1 && range.single().is_some();
            }
        }
        self.spend(visited / 8)?;
        let used = uses.iter().enumerate().filter(|(_, uses)| uses.below + uses.above > 0);
        let cost =
            |uses: &Uses| (uses.below + 1) * (uses.above + 1) * (1 + usize::from(uses.scaled));
        Ok(used.min_by_key(|(_, uses)| (!uses.solvable, cost(uses))).map(|(atom, _)| atom))
    }

    /// A value for each atom, or else one that would have to lie just below a whole number.
    fn assign(
        &self,
        eliminated: &[(Atom, Vec<Row>)],
        hints: &[i128],
    ) -> Option<Result<Vec<i128>, (Atom, i128)>> {
        let wanted = |atom: Atom| hints.get(atom).copied().unwrap_or(0);
        let mut values: Vec<i128> =
            self.ranges.iter().enumerate().map(|(atom, range)| range.clamp(wanted(atom))).collect();
        for (atom, rows) in eliminated.iter().rev() {
            values[*atom] = 0;
            let mut room = Interval::ALL;
            for (parts, range) in rows {
                let factor = parts.iter().find(|part| part.0 == *atom)?.1;
                room = room.meet(range.shifted(-value_of(parts, &values)?).unscaled(factor));
            }
            if room.is_empty() {
                // Both cases must be smaller than this one.
                let least = room.low?;
                let own = self.ranges[*atom];
                return (own.low < Some(least) && own.clamp(least) == least)
                    .then_some(Err((*atom, least)));
            }
            values[*atom] = room.clamp(wanted(*atom));
        }
        Some(Ok(values))
    }
}
