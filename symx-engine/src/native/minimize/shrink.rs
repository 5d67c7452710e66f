//! The edits that minimizing tries, repeated until none helps.
//!
//! An edit only proposes a tape. The oracle runs it, and gives back what the test really drew, which
//! is within every bound. That is kept only if it fails in the wanted way and comes earlier in
//! [`order::key`]. So the best input always fails, however wrong an edit is, and as only finitely
//! many keys come before any other, the loop ends. The result is a local minimum.
//!
//! Say that a test fails when a list has an item of 1000 or more. From `[5, 987654, 9]`, removing
//! runs of items leaves `[987654]`, and clearing bits and then bisecting gives `[1000]`. A second
//! round changes nothing, and ends it.

use super::long;
use super::order::{self, simpler_chars};
use crate::native::tape::{IntShape, Layout, Shape};
use crate::outcome::{Draw, Tape};
use crate::tuning::native::LONG_INPUT;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;
use std::ops::Range;
use std::time::Instant;
use symx_abi::Flavor;

/// A tape as a run drew it.
pub struct Input {
    pub tape: Tape,
    pub layout: Layout,
}

/// Runs a tape, and gives what was drawn if it failed in the wanted way.
pub type Oracle<'a> = &'a mut dyn FnMut(&Tape) -> Option<Input>;

pub fn shrink(start: Input, attempts: usize, deadline: Instant, oracle: Oracle) -> Tape {
    let tried = FxHashSet::from_iter([FxBuildHasher.hash_one(&start.tape)]);
    let mut shrinker = Shrinker { best: start, tried, attempts, deadline, oracle };
    loop {
        let before = shrinker.best.tape.clone();
        shrinker.for_each_draw(Shrinker::remove);
        shrinker.clear_long_runs();
        shrinker.for_each_draw(Shrinker::lower_together);
        shrinker.for_each_draw(Shrinker::simplify);
        if shrinker.best.tape == before {
            shrinker.for_each_draw(Shrinker::remove_before_offset);
        }
        if shrinker.best.tape == before {
            return before;
        }
    }
}

struct Shrinker<'a> {
    best: Input,
    tried: FxHashSet<u64>,
    attempts: usize,
    deadline: Instant,
    oracle: Oracle<'a>,
}

impl Shrinker<'_> {
    /// Every loop asks, since a step that tries nothing may still go over the whole input.
    fn is_spent(&self) -> bool {
        self.attempts == 0 || Instant::now() >= self.deadline
    }

    /// Keeps an edit if the result still fails and is simpler.
    fn attempt(&mut self, edit: impl FnOnce(&mut Tape)) -> bool {
        if self.is_spent() {
            return false;
        }
        let mut tape = self.best.tape.clone();
        edit(&mut tape);
        if !self.tried.insert(FxBuildHasher.hash_one(&tape)) {
            return false;
        }
        self.attempts -= 1;
        let key = |input: &Input| order::key(&input.tape, &input.layout.shapes);
        let simpler = (self.oracle)(&tape).filter(|drawn| key(drawn) < key(&self.best));
        simpler.map(|drawn| self.best = drawn).is_some()
    }

    fn set(&mut self, at: usize, draw: Draw) -> bool {
        at < self.best.tape.len() && self.attempt(|tape| tape[at] = draw)
    }

    fn for_each_draw(&mut self, pass: fn(&mut Self, usize)) {
        let mut at = 0;
        while at < self.best.layout.shapes.len() && !self.is_spent() {
            pass(self, at);
            at += 1;
        }
    }

    fn draw(&self, at: usize) -> Option<(Draw, Shape)> {
        Some((self.best.tape.get(at)?.clone(), *self.best.layout.shapes.get(at)?))
    }

    /// Makes whole stretches of a long input plain, as there is no time to try each value.
    fn clear_long_runs(&mut self) {
        let count = self.best.tape.len();
        if count > LONG_INPUT {
            self.bisect(0..count, &|input, tape, run| {
                long::clear_numbers(tape, &input.layout, run)
            });
        }
        for at in 0..count {
            if let (Some(Draw::Bytes(bytes)), Some(&Shape::Bytes { text, .. })) =
                (self.best.tape.get(at), self.best.layout.shapes.get(at))
                && bytes.len() > LONG_INPUT
            {
                self.bisect(0..bytes.len(), &|_, tape, run| long::clear_bytes(tape, at, text, run));
            }
        }
    }

    /// Clears `run`, or else what it can of each half. k values that matter cost k log n attempts.
    fn bisect(&mut self, run: Range<usize>, clear: &dyn Fn(&Input, &mut Tape, Range<usize>)) {
        if self.is_spent() {
            return;
        }
        let mut cleared = self.best.tape.clone();
        clear(&self.best, &mut cleared, run.clone());
        if cleared != self.best.tape && !self.attempt(|tape| *tape = cleared) && run.len() > 1 {
            let middle = run.start + run.len() / 2;
            self.bisect(run.start..middle, clear);
            self.bisect(middle..run.end, clear);
        }
    }

    /// Tries to remove runs of a collection's `count` parts, the longest runs first. No run is
    /// longer than the `spare` parts that it has beyond its least length.
    fn remove_runs(
        &mut self,
        count: impl Fn(&Self) -> usize,
        spare: impl Fn(&Self) -> usize,
        remove: impl Fn(&mut Self, usize, usize) -> bool,
    ) {
        let mut run = count(self);
        while run > 0 {
            // The short runs of a long collection are too many to try before its values are plain.
            let (mut start, mut misses) = (0, 0);
            while run <= spare(self) && start + run <= count(self) && !self.is_spent() {
                if !remove(self, start, start + run) {
                    start += if run <= 2 { 1 } else { run };
                    misses += 1;
                }
                if misses > LONG_INPUT {
                    return;
                }
            }
            run = if run == 3 { 2 } else { run / 2 };
        }
    }

    fn remove(&mut self, at: usize) {
        match self.draw(at) {
            Some((Draw::Len(len), Shape::Len { min, .. })) if len > min => {
                self.set(at, Draw::Len(min));
                self.remove_runs(
                    |this| this.items(at).len(),
                    |this| this.items(at).len().saturating_sub(min),
                    |this, start, end| {
                        let items = this.items(at);
                        let left = items.len() - (end - start);
                        this.attempt(|tape| {
                            tape.drain(items[start].start..items[end - 1].end);
                            tape[at] = Draw::Len(left);
                        })
                    },
                );
            }
            // A short string is padded, so removing from one of fixed length shifts what follows.
            Some((Draw::Bytes(bytes), Shape::Bytes { min, .. }))
                if bytes.len() == min && min > LONG_INPUT => {}
            Some((Draw::Bytes(_), Shape::Bytes { text, .. })) => self.remove_runs(
                |this| this.units(at, text).len(),
                |_| usize::MAX,
                |this, start, end| {
                    let mut units = this.units(at, text);
                    units.drain(start..end);
                    this.set(at, joined(&units, text))
                },
            ),
            Some((Draw::Choice(index), _)) => self.choose_lower(at, index),
            _ => {}
        }
    }

    /// The draws of each item of a list.
    fn items(&self, at: usize) -> Vec<Range<usize>> {
        let all = self.best.layout.items.iter();
        all.filter(|item| item.len_at == at).map(|item| item.draws.clone()).collect()
    }

    /// Drops a collection's first part, and lowers a number that may be an offset into it by as much.
    fn remove_before_offset(&mut self, at: usize) {
        let mut shorter = self.best.tape.clone();
        let (len, rest, removed) = match self.draw(at) {
            Some((Draw::Len(len), Shape::Len { min, .. })) if len > min => {
                let Some(first) = self.items(at).into_iter().next() else { return };
                shorter[at] = Draw::Len(len - 1);
                (len, len - 1, first)
            }
            Some((Draw::Bytes(bytes), Shape::Bytes { min, text, .. })) if bytes.len() > min => {
                shorter[at] = joined(&self.units(at, text)[1..], text);
                let Draw::Bytes(rest) = &shorter[at] else { unreachable!("it is joined of bytes") };
                (bytes.len(), rest.len(), 0..0)
            }
            _ => return,
        };
        let by = len.saturating_sub(rest) as u64;
        (0..shorter.len()).any(|other| match self.number(other) {
            Some((_, offset)) if (by.into()..=len as i128).contains(&offset) => {
                self.attempt(|tape| {
                    tape.clone_from(&shorter);
                    tape[other] = Draw::Int(offset as u64 - by);
                    tape.drain(removed.clone());
                })
            }
            _ => false,
        });
    }

    fn choose_lower(&mut self, at: usize, index: usize) {
        // An alternative's own draws follow it, and may have to go with it.
        let following = (self.best.tape.len() - at - 1).min(4);
        for lower in 0..index.min(16) {
            for dropped in 0..=following {
                if self.attempt(|tape| drop(tape.splice(at..=at + dropped, [Draw::Choice(lower)])))
                {
                    return;
                }
            }
        }
        // A recursive value may be replaced by one inside it.
        let shapes = &self.best.layout.shapes;
        let inner = (at + 1..shapes.len()).filter(|&other| shapes[other] == shapes[at]);
        for other in inner.take(8).collect::<Vec<_>>() {
            if self.attempt(|tape| drop(tape.drain(at..other))) {
                return;
            }
        }
    }

    /// The characters or bytes of a draw.
    fn units(&self, at: usize, text: bool) -> Vec<char> {
        match self.best.tape.get(at) {
            Some(Draw::Bytes(bytes)) if text => String::from_utf8_lossy(bytes).chars().collect(),
            Some(Draw::Bytes(bytes)) => bytes.iter().map(|&byte| byte.into()).collect(),
            _ => Vec::new(),
        }
    }

    /// Finds the least magnitude up to `current` that `accept` takes, supposing that small ones
    /// are likely and that otherwise there is one threshold.
    fn descend(&mut self, current: u64, accept: impl Fn(&mut Self, u64) -> bool) {
        if (0..current.min(3)).any(|small| accept(self, small)) {
            return;
        }
        let mut high = current;
        for bit in (0..64).rev().filter(|bit| current >> bit & 1 == 1) {
            if accept(self, high & !(1 << bit)) {
                high &= !(1 << bit);
            }
        }
        let mut low = 2;
        while low + 1 < high {
            let middle = low + (high - low) / 2;
            *(if accept(self, middle) { &mut high } else { &mut low }) = middle;
        }
    }

    fn number(&self, at: usize) -> Option<(IntShape, i128)> {
        match (self.best.tape.get(at)?, self.best.layout.shapes.get(at)?) {
            (&Draw::Int(value), &Shape::Int(shape))
                if matches!(shape.flavor, Flavor::Unsigned | Flavor::Signed) =>
            {
                Some((shape, shape.number(value)))
            }
            _ => None,
        }
    }

    /// Sets several numbers at once, if each is allowed.
    fn set_numbers(&mut self, numbers: &[(usize, i128)]) -> bool {
        let values = numbers.iter().map(|&(at, number)| {
            let (shape, _) = self.number(at)?;
            let value = number as u64 & shape.mask();
            (shape.allows(value) && shape.number(value) == number).then_some((at, value))
        });
        values.collect::<Option<Vec<_>>>().is_some_and(|values| {
            self.attempt(|tape| values.into_iter().for_each(|(at, v)| tape[at] = Draw::Int(v)))
        })
    }

    /// Moves values that may depend on each other: numbers close to this one, and equal strings.
    fn lower_together(&mut self, at: usize) {
        let all = 0..self.best.tape.len();
        if let Some((_, first)) = self.number(at).filter(|&(_, number)| number != 0) {
            let numbers = all.filter_map(|other| Some((other, self.number(other)?.1)));
            let numbers: Vec<_> = numbers.collect();
            let close = numbers.iter().copied().filter(|(_, number)| number.abs_diff(first) <= 2);
            let mut groups = vec![close.collect::<Vec<_>>()];
            let next = numbers.iter().filter(|&&(other, number)| other > at && number != 0).take(2);
            groups.extend(next.map(|&other| vec![(at, first), other]));
            for group in groups.iter().filter(|group| group.len() > 1) {
                self.descend(first.unsigned_abs() as u64, |this, magnitude| {
                    let shift = first - first.signum() * i128::from(magnitude);
                    this.set_numbers(
                        &group.iter().map(|&(at, n)| (at, n - shift)).collect::<Vec<_>>(),
                    )
                });
            }
        } else if let Some((draw @ Draw::Bytes(_), Shape::Bytes { text, .. })) = self.draw(at) {
            let equal: Vec<_> = all.filter(|&other| self.best.tape[other] == draw).collect();
            let units = self.units(at, text);
            let plain = if text { 'a' } else { '\0' };
            for len in (0..=units.len().min(16)).filter(|_| equal.len() > 1) {
                let simpler = joined(&vec![plain; len], text);
                if self.attempt(|tape| equal.iter().for_each(|&at| tape[at] = simpler.clone())) {
                    return;
                }
            }
        }
    }

    fn simplify(&mut self, at: usize) {
        match self.draw(at) {
            Some((Draw::Int(value), Shape::Int(shape))) => self.simplify_int(at, shape, value),
            Some((Draw::Bytes(_), Shape::Bytes { text, .. })) => self.simplify_bytes(at, text),
            _ => {}
        }
    }

    fn simplify_int(&mut self, at: usize, shape: IntShape, value: u64) {
        let set = |this: &mut Self, other: u64| {
            shape.allows(other)
                && order::int_rank(shape, other) < order::int_rank(shape, value)
                && this.set(at, Draw::Int(other))
        };
        match shape.flavor {
            Flavor::Char => {
                let simpler = char::from_u32(value as u32).into_iter().flat_map(simpler_chars);
                simpler.map(u64::from).chain([shape.low]).any(|other| set(self, other));
            }
            Flavor::Float => {
                let float = shape.float(value);
                let rounded = (0..8).filter_map(|digits| format!("{float:.digits$e}").parse().ok());
                let plain = [0.0, 1.0, -1.0, float.abs(), float.trunc(), 0.5, f64::NAN, 1e17];
                plain.into_iter().chain(rounded).any(|other| set(self, shape.float_bits(other)));
                if float.fract() == 0.0 && float.abs() < 1e18 {
                    self.descend(float.abs() as u64, |this, whole| {
                        set(this, shape.float_bits((whole as f64).copysign(float)))
                    });
                }
            }
            Flavor::Unsigned | Flavor::Signed => {
                if !shape.allows(0) && [shape.low, shape.high].into_iter().any(|end| set(self, end))
                {
                    return;
                }
                let number = shape.number(value);
                if number < 0 && self.set_numbers(&[(at, -number)]) {
                    return;
                }
                self.descend(number.unsigned_abs() as u64, |this, magnitude| {
                    this.set_numbers(&[(at, number.signum() * i128::from(magnitude))])
                });
            }
        }
    }

    /// A wide character may be there only to straddle some offset, as a narrower one can elsewhere.
    fn narrow_and_move(&mut self, at: usize, index: usize) {
        let mut units = self.units(at, true);
        if units.get(index).is_some_and(|unit| unit.len_utf8() > 2) {
            units.remove(index);
            (index + 1..=units.len().min(index + 3)).any(|to| {
                let moved = [&units[..to], &['é'], &units[to..]].concat();
                self.set(at, joined(&moved, true))
            });
        }
    }

    fn simplify_bytes(&mut self, at: usize, text: bool) {
        let count = self.units(at, text).len();
        for &plain in if text { &['a', '0', '1'][..] } else { &['\0'] } {
            self.set(at, joined(&vec![plain; count], text));
        }
        let mut units = self.units(at, text);
        for index in 0..count {
            let Some(&unit) = units.get(index) else { return };
            if unit == if text { 'a' } else { '\0' } {
                continue;
            } else if self.is_spent() {
                return;
            }
            let replace = |this: &mut Self, other: char| {
                let mut units = units.clone();
                units[index] = other;
                this.set(at, joined(&units, text))
            };
            if text {
                simpler_chars(unit).any(|other| replace(self, other));
                self.narrow_and_move(at, index);
            } else {
                self.descend(unit.into(), |this, byte| replace(this, (byte as u8).into()));
            }
            units = self.units(at, text);
        }
    }
}

fn joined(units: &[char], text: bool) -> Draw {
    Draw::Bytes(if text {
        units.iter().collect::<String>().into_bytes()
    } else {
        units.iter().map(|&unit| unit as u8).collect()
    })
}
