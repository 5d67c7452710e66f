//! Comparing two waiting states at one program point, and joining their registers and memory.

use super::memory::Memory;
use super::observers::Observer;
use super::page::{Byte, PAGE, Page, assemble, locate};
use super::{Machine, State, Stop, Value};
use crate::expr::{Term, Width};
use crate::ir::{Addr, Slot};
use std::borrow::Cow;

/// Where two states differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Register(Slot),
    /// At most eight bytes.
    Memory(Addr, u8),
}

impl Place {
    #[cfg(feature = "qce")]
    pub fn overlaps(self, other: Self) -> bool {
        match (self, other) {
            (Self::Memory(a, a_len), Self::Memory(b, b_len)) => {
                a < b.offset(b_len.into()) && b < a.offset(a_len.into())
            }
            _ => self == other,
        }
    }
}

/// A place, and what the first and the second state hold there.
#[derive(Clone, Copy, Debug)]
pub struct Difference {
    pub place: Place,
    pub values: [Value; 2],
    /// Whether it is heap that only one of them has written.
    #[cfg_attr(not(feature = "qce"), expect(dead_code))]
    pub is_fresh: bool,
}

impl Machine {
    /// Every difference that the program could see, or `None` if the states cannot be merged or
    /// differ in more than `limit` places. Both must be at the start of the same block.
    pub fn differences(&mut self, [a, b]: [&State; 2], limit: usize) -> Option<Vec<Difference>> {
        // The caller compares `pc` and joins the paths. Between blocks the next three are empty.
        let State {
            pc: _,
            path: _,
            resume: _,
            answers: _,
            temporaries: _,
            registers,
            frames,
            memory,
        } = a;
        // A mapping that only one of them has made and removed again is never used again.
        let Memory { pages, heap, observers, mappings, mapped_end: _ } = memory;
        let rsp = registers.get(Slot::RSP);
        let comparable = *frames == b.frames
            && [Slot::RSP, Slot::FS_BASE]
                .iter()
                .all(|&slot| registers.get(slot) == b.registers.get(slot))
            && *mappings == b.memory.mappings
            && observers.agrees_with(&b.memory.observers)
            && heap.agrees_with(&b.memory.heap);
        if !comparable {
            return None;
        }
        let mut found: Vec<Difference> = (0..Slot::REGISTERS as u16)
            .map(Slot)
            .map(|slot| (slot, [a.registers.get(slot), b.registers.get(slot)]))
            .filter(|(_, values)| values[0] != values[1])
            .map(|(slot, values)| Difference {
                place: Place::Register(slot),
                values,
                is_fresh: false,
            })
            .collect();
        let dead = self.dead_stack(rsp);
        for number in pages.unshared(&b.memory.pages) {
            let start = number * PAGE as u64;
            if dead.contains(&start) && dead.contains(&(start + PAGE as u64 - 1)) {
                continue;
            }
            let pages = [self.page_of(a, number)?, self.page_of(b, number)?];
            for at in (0..PAGE).step_by(8) {
                let word = Addr(start + at as u64);
                if !pages[0].same_word(&pages[1], at) && !dead.contains(&(word.0 + 7)) {
                    let bytes =
                        pages.each_ref().map(|page| std::array::from_fn(|i| page.byte(at + i)));
                    self.compare_word(word, bytes, &mut found);
                }
            }
            if found.len() > limit {
                return None;
            }
        }
        let is_keyed = |found: &Difference| found.values.iter().any(|&it| self.is_keyed(it));
        (!found.iter().any(is_keyed)).then_some(found)
    }

    /// The number that a waiting state holds in a place, if it does hold one.
    #[cfg(feature = "qce")]
    pub fn number_at(&mut self, state: &State, place: Place) -> Option<u64> {
        match place {
            Place::Register(slot) => match state.registers.get(slot) {
                Value::Known(number) => Some(number),
                Value::Term(_) => None,
            },
            Place::Memory(addr, len) => {
                let (number, at) = locate(addr);
                let page = self.page_of(state, number)?;
                (at..at + usize::from(len)).rev().try_fold(0, |number, at| match page.byte(at) {
                    Byte::Known(byte) => Some(number << 8 | u64::from(byte)),
                    _ => None,
                })
            }
        }
    }

    pub(super) fn page_of<'a>(&mut self, state: &'a State, number: u64) -> Option<Cow<'a, Page>> {
        match state.memory.pages.get(number) {
            Some(page) => Some(Cow::Borrowed(page)),
            None => {
                state.memory.untouched(&mut self.backing, &mut self.terms, number).map(Cow::Owned)
            }
        }
    }

    /// Splits a word into the variables that it seems to hold, and lists those that differ.
    fn compare_word(&mut self, word: Addr, mut bytes: [[Byte; 8]; 2], found: &mut Vec<Difference>) {
        let [a, b] = bytes;
        let is_whole = self.holds_local(word, &a) || self.holds_local(word, &b);
        let both_known = |at: usize| matches!((a[at], b[at]), (Byte::Known(_), Byte::Known(_)));
        let joined = |at: usize| {
            is_whole
                || a[at].continues(a[at - 1])
                || b[at].continues(b[at - 1])
                || both_known(at) && both_known(at - 1) && a[at] != b[at] && a[at - 1] != b[at - 1]
        };
        let mut start = 0;
        while start < 8 {
            let end = (start + 1..8).find(|&at| !joined(at)).unwrap_or(8);
            let place = Place::Memory(word.offset(start as u64), (end - start) as u8);
            if a[start..end] != b[start..end] {
                let values = bytes.each_mut().map(|bytes| {
                    for (at, byte) in bytes.iter_mut().enumerate().take(end).skip(start) {
                        if *byte == Byte::Uninit {
                            *byte = Byte::Part(
                                self.backing.uninit(&mut self.terms, word.offset(at as u64)),
                                0,
                            );
                        }
                    }
                    assemble(&mut self.terms, &bytes[start..end])
                });
                let is_fresh = a[start] == Byte::Uninit || b[start] == Byte::Uninit;
                found.push(Difference { place, values, is_fresh });
            }
            start = end;
        }
    }

    /// Makes `into` hold the first value of each difference where `guard` is true, and `other`'s
    /// elsewhere. The `dead` places, where they differ too, are poisoned. The caller joins the paths.
    pub fn join(
        &mut self,
        into: &mut State,
        other: &State,
        guard: Term,
        differences: &[Difference],
        dead: &[Place],
    ) {
        // The mappings are equal, and the pages differ only in the places that were given.
        let Memory { pages: _, mappings: _, heap, observers, mapped_end } = &mut into.memory;
        observers.merge(&other.memory.observers, guard);
        heap.absorb(&other.memory.heap);
        *mapped_end = other.memory.mapped_end.max(*mapped_end);
        into.answers.clear();
        for &Difference { place, values: [a, b], .. } in differences {
            let value = Value::select(&mut self.terms, guard, a, b);
            self.put(into, place, value);
        }
        for &place in dead {
            let value = self.poison(place);
            self.put(into, place, value);
        }
    }

    /// Copies `len` bytes for the inputs where `guard` holds, and keeps numbers and terms whole.
    pub fn copy_if(&mut self, guard: Term, to: Addr, from: Addr, len: u64) -> Result<(), Stop> {
        let mut found = Vec::new();
        for offset in (0..len).step_by(8) {
            let mut words = [[Byte::Known(0); 8]; 2];
            for (word, start) in words.iter_mut().zip([from, to].map(|it| it.offset(offset))) {
                let len = (len - offset).min(8) as usize;
                let value = self.load(start, Width::new(8 * len as u32))?;
                for (at, byte) in word.iter_mut().enumerate().take(len) {
                    let (number, within) = locate(start.offset(at as u64));
                    let stored = self.page(number).map(|page| page.byte(within));
                    *byte = stored.filter(|&it| it != Byte::Uninit).unwrap_or(Byte::of(
                        &self.terms,
                        value,
                        at,
                    ));
                }
            }
            self.compare_word(to.offset(offset), words, &mut found);
        }
        for Difference { place, values: [new, old], .. } in found {
            let Place::Memory(addr, len) = place else { continue };
            let value = Value::select(&mut self.terms, guard, new, old);
            self.store(addr, Width::new(8 * u32::from(len)), value)?;
        }
        Ok(())
    }

    fn put(&mut self, into: &mut State, place: Place, value: Value) {
        let (addr, len) = match place {
            Place::Register(slot) => return into.registers.set(slot, value),
            Place::Memory(addr, len) => (addr, len),
        };
        for part in 0..len {
            self.put_byte(
                into,
                addr.offset(part.into()),
                Byte::of(&self.terms, value, part.into()),
            );
        }
    }

    /// Changes a byte of a waiting state.
    pub(super) fn put_byte(&mut self, into: &mut State, addr: Addr, byte: Byte) {
        let (number, at) = locate(addr);
        if into.memory.pages.get(number).is_none()
            && let Some(page) = into.memory.untouched(&mut self.backing, &mut self.terms, number)
        {
            into.memory.pages.insert(number, page);
        }
        let page = into.memory.pages.get_mut(number).expect("a page that differs is writable");
        page.set_byte(at, byte);
    }
}
