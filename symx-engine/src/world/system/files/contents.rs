//! The bytes of a file, any of which may be symbolic. A known byte takes one byte of memory.

use crate::expr::Term;
use crate::machine::Value;
use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Clone, Default, PartialEq)]
pub struct Contents {
    /// Zero where there is a term.
    known: Vec<u8>,
    terms: BTreeMap<usize, Term>,
}

/// What exists of the `len` bytes from `offset` on, where there are `total`.
fn clipped(total: usize, offset: u64, len: u64) -> Range<usize> {
    let start = total.min(offset as usize);
    start..total.min(start.saturating_add(len as usize))
}

impl Contents {
    /// Up to `len` of the bytes, from `offset` on.
    pub fn of_bytes(bytes: &[u8], offset: u64, len: u64) -> Self {
        Self { known: bytes[clipped(bytes.len(), offset, len)].to_vec(), terms: BTreeMap::new() }
    }

    pub fn of_values(values: &[Value]) -> Self {
        let mut contents = Self::default();
        contents.extend(values);
        contents
    }

    pub fn len(&self) -> u64 {
        self.known.len() as u64
    }

    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self { known: _, terms } = self;
        terms.values().for_each(|&term| visit(term));
    }

    /// The bytes, if none is symbolic.
    pub fn as_known(&self) -> Option<&[u8]> {
        self.terms.is_empty().then_some(&self.known)
    }

    pub fn extend_known(&mut self, bytes: &[u8]) {
        self.known.extend_from_slice(bytes);
    }

    pub fn extend(&mut self, values: &[Value]) {
        for value in values {
            match *value {
                Value::Known(byte) => self.known.push(byte as u8),
                Value::Term(term) => {
                    self.terms.insert(self.known.len(), term);
                    self.known.push(0);
                }
            }
        }
    }

    /// Up to `len` bytes from `offset` on.
    pub fn part(&self, offset: u64, len: u64) -> Self {
        let range = clipped(self.known.len(), offset, len);
        let terms = self.terms.range(range.clone()).map(|(at, &term)| (at - range.start, term));
        Self { terms: terms.collect(), known: self.known[range].to_vec() }
    }

    pub fn values(&self) -> Vec<Value> {
        let mut values: Vec<_> = self.known.iter().map(|&byte| Value::Known(byte.into())).collect();
        self.terms.iter().for_each(|(&at, &term)| values[at] = Value::Term(term));
        values
    }

    /// What it adds is zeros.
    pub fn resize(&mut self, len: u64) {
        self.known.resize(len as usize, 0);
        self.terms.split_off(&(len as usize));
    }

    /// Replaces bytes that exist.
    pub fn overwrite(&mut self, offset: u64, new: &Self) {
        let range = offset as usize..offset as usize + new.known.len();
        let replaced: Vec<_> = self.terms.range(range.clone()).map(|(&at, _)| at).collect();
        for at in replaced {
            self.terms.remove(&at);
        }
        self.terms.extend(new.terms.iter().map(|(at, &term)| (range.start + at, term)));
        self.known[range].copy_from_slice(&new.known);
    }
}
