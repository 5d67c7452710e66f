//! Loads and stores at symbolic addresses, as terms over the places that they may touch.

use super::memory::Access;
use super::observers::{Bounds, Observer, Observers};
use super::relevance::Event;
use super::sparse::Sparse;
use super::{Machine, Mode, Need, Stop, Value};
use crate::expr::{BinOp, Term, Width};
use crate::ir::Addr;
use crate::tuning::machine::{MAX_CHOICES, MAX_TABLE, PLACE_COST};

/// The addresses that an access may have.
enum Places {
    Listed(Vec<u64>),
    /// `count` addresses from `first`, `2^shift` bytes apart.
    Spaced {
        first: u64,
        shift: u32,
        count: u64,
    },
    /// Too many to list, in a block that is mostly untouched.
    Sparse(Sparse),
}

impl Places {
    fn addresses(&self) -> Vec<u64> {
        match *self {
            Self::Listed(ref addresses) => addresses.clone(),
            Self::Sparse(_) => Vec::new(),
            Self::Spaced { first, shift, count } => {
                (0..count).map(|i| first + (i << shift)).collect()
            }
        }
    }
}

impl Machine {
    pub(super) fn load_indexed(
        &mut self,
        base: Term,
        disp: i32,
        width: Width,
    ) -> Result<Value, Stop> {
        let (addr, places) = self.places(base, disp, width, Access::Read)?;
        if let Places::Sparse(access) = &places {
            return self.load_sparse(access, width);
        }
        let addresses = places.addresses();
        self.charge(PLACE_COST * addresses.len() as u64);
        let loaded = addresses.iter().map(|&place| self.load_unchecked(Addr(place), width));
        let values = loaded.collect::<Result<Vec<_>, _>>()?;
        let numbers: Option<Vec<u64>> = (values.iter())
            .map(|value| if let Value::Known(number) = value { Some(*number) } else { None })
            .collect();
        if let (Places::Spaced { first, shift, count: 3.. }, Some(numbers)) = (places, numbers) {
            let [first, shift] = [first, shift.into()].map(|n| self.terms.constant(Width::W64, n));
            let offset = self.terms.bin(BinOp::Sub, addr, first);
            let index = self.terms.bin(BinOp::LShr, offset, shift);
            let found = self.terms.lookup(&numbers, width, index);
            return Ok(Value::of(&self.terms, found));
        }
        if values.len() > MAX_CHOICES {
            return Err(Stop::Choose(base, Need::Exact));
        }
        let mut choices = addresses.into_iter().zip(values).rev();
        let last = choices.next().map_or(Value::Known(0), |(_, value)| value);
        Ok(choices.fold(last, |rest, (place, value)| {
            let here = self.is_at(addr, place);
            Value::select(&mut self.terms, here, value, rest)
        }))
    }

    pub(super) fn store_indexed(
        &mut self,
        base: Term,
        disp: i32,
        width: Width,
        value: Value,
    ) -> Result<(), Stop> {
        let (addr, places) = self.places(base, disp, width, Access::Write)?;
        let addresses = places.addresses();
        let value = value.bits(&mut self.terms, 0, width);
        if let Places::Sparse(access) = &places {
            return self.store_sparse(access, width, value);
        }
        match addresses[..] {
            [only] => {
                self.recorder.hear(Event::Wrote(Addr(only), width.bytes() as u64));
                return self.store_unchecked(Addr(only), width, value);
            }
            _ if addresses.len() > MAX_CHOICES => return Err(Stop::Choose(base, Need::Exact)),
            _ => {}
        }
        self.charge(PLACE_COST * addresses.len() as u64);
        for place in addresses {
            let old = self.load_unchecked(Addr(place), width)?;
            let here = self.is_at(addr, place);
            let new = Value::select(&mut self.terms, here, value, old);
            self.store_unchecked(Addr(place), width, new)?;
        }
        Ok(())
    }

    /// Copies a few bytes from a symbolic address to a concrete one, as a table lookup does. Gives
    /// false, having done nothing, for any other addresses.
    pub fn copy_indexed(&mut self, to: Value, from: Value, len: u64) -> Result<bool, Stop> {
        let (Value::Known(to), Value::Term(from)) = (to, from) else { return Ok(false) };
        let bytes = (0..len as i32).map(|offset| self.load_indexed(from, offset, Width::W8));
        let bytes = bytes.collect::<Result<Vec<_>, _>>()?;
        self.write_values(Addr(to), &bytes)?;
        Ok(true)
    }

    /// Stands for a read of `len` bytes whose contents are not needed, forking as little as it can.
    pub fn check_readable(&mut self, start: Value, len: Value) -> Result<(), Stop> {
        let (least, most) = self.range(len);
        // A look at the longest run asks nothing, and usually settles it.
        if let Value::Known(start) = start
            && (most == 0 || self.check(Addr(start), most, Access::Read).is_ok())
        {
            return self.announce(Addr(start), most, Access::Read);
        }
        let len = if least == most { most } else { self.concrete(len, Need::Exact)? };
        match start {
            _ if len == 0 => Ok(()),
            Value::Known(start) => self.begin_access(Addr(start), len, Access::Read),
            Value::Term(_) => {
                let addr = start.term(&mut self.terms, Width::W64);
                self.confine(addr, self.example(start), len, Access::Read).map(drop)
            }
        }
    }

    fn is_at(&mut self, addr: Term, place: u64) -> Term {
        let place = self.terms.constant(Width::W64, place);
        self.terms.bin(BinOp::Eq, addr, place)
    }

    /// Confines `base + disp` to one object, and lists where in it the access may be.
    fn places(
        &mut self,
        base: Term,
        disp: i32,
        width: Width,
        access: Access,
    ) -> Result<(Term, Places), Stop> {
        let (len, disp) = (width.bytes() as u64, i64::from(disp) as u64);
        let addr = Value::Term(base).term(&mut self.terms, Width::W64);
        let offset = self.terms.constant(Width::W64, disp);
        let addr = self.terms.bin(BinOp::Add, addr, offset);
        if let Some(only) = self.only_value(base).map(|base| base.wrapping_add(disp)) {
            self.begin_access(Addr(only), len, access)?;
            return Ok((addr, Places::Listed(vec![only])));
        }
        if self.mode == Mode::Merging && self.accepted_address != Some(base) {
            return Err(Stop::Merged(base));
        }
        let example = self.example(Value::Term(addr));
        let (low, high) = self.confine(addr, example, len, access)?;
        // Low bits that are the same for every input give the spacing.
        let facts = self.terms.facts(addr);
        let shift = (facts.zeros | facts.ones).trailing_ones().min(20);
        let (below, above) = ((example - low) >> shift, (high - example) >> shift);
        let spaced =
            Places::Spaced { first: example - (below << shift), shift, count: below + above + 1 };
        if below + above < 8 {
            return Ok((addr, spaced));
        } else if below + above >= MAX_CHOICES as u64
            && let Some(access) = self.sparse(addr, low..=high + len - 1)
        {
            return Ok((addr, Places::Sparse(access)));
        }
        let listed = self.solver.values(&mut self.terms, &self.state.path, addr, MAX_CHOICES);
        match listed {
            Some(mut listed)
                if listed.len() as u64 * 4 < below + above || below + above >= MAX_TABLE =>
            {
                listed.retain(|place| (low..=high).contains(place));
                Ok((addr, Places::Listed(listed)))
            }
            _ if below + above < MAX_TABLE => Ok((addr, spaced)),
            _ => {
                let span = (MAX_TABLE / 4) << shift;
                let start = example - (example - low) % span;
                self.require_within(addr, start, Value::Known(span - 1))?;
                let (first, last) =
                    (start + (example - start) % (1 << shift), high.min(start + span - 1));
                Ok((addr, Places::Spaced { first, shift, count: ((last - first) >> shift) + 1 }))
            }
        }
    }

    /// Bounds of `addr`, once it is known to lie in the same object as its `example` value.
    fn confine(
        &mut self,
        addr: Term,
        example: u64,
        len: u64,
        access: Access,
    ) -> Result<(u64, u64), Stop> {
        self.check(Addr(example), len, access)?;
        let bounds = Observers::bounds(self, Addr(example)).or_else(|| {
            let extent = self.extent(Addr(example)).filter(|it| example + len <= it.end)?;
            let most = extent.end - extent.start;
            Some(Bounds { start: extent.start, size: Value::Known(most), most })
        });
        let Bounds { start, size, most } = bounds.ok_or(Stop::Choose(addr, Need::Exact))?;
        let (low, high) = self.range(Value::Term(addr));
        let last = start + most - len;
        if size != Value::Known(most) || low < start || high > last {
            let [size, len] =
                [size, Value::Known(len)].map(|value| value.term(&mut self.terms, Width::W64));
            let room = self.terms.bin(BinOp::Sub, size, len);
            self.require_within(addr, start, Value::Term(room))?;
        }
        let (low, high) = (low.max(start), high.min(last));
        // The places are counted from the example, so any other would leave some out.
        assert!((low..=high).contains(&example), "the path's model is outside an address's range");
        Observers::on_indexed_access(self, addr, low..high + len, access)?;
        Ok((low, high))
    }

    /// Forks off the inputs for which `addr - start` exceeds `room`. The example is not among them.
    fn require_within(&mut self, addr: Term, start: u64, room: Value) -> Result<(), Stop> {
        let start = self.terms.constant(Width::W64, start);
        let offset = self.terms.bin(BinOp::Sub, addr, start);
        if self.at_most(Value::Term(offset), room)? {
            Ok(())
        } else {
            Err(Stop::Choose(addr, Need::Exact))
        }
    }
}
