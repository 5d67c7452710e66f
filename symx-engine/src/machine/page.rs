//! A small page of guest memory. Each byte has a shadow, which is zero when it is a plain number.

use super::Value;
use crate::expr::{Term, Terms, Width};
use crate::ir::Addr;
use std::rc::Rc;

/// Pages are small because a fork copies each page that is then written.
pub const PAGE: usize = 256;

/// Shadow bits: which byte of its term a symbolic byte is.
pub const PART: u8 = 0x07;
/// Shadow bit: the byte is part of a term.
pub const SYMBOLIC: u8 = 0x08;
/// Shadow bit: the byte was never written.
pub const UNINIT: u8 = 0x10;
/// Shadow bit: an observer hears of every access to the byte.
pub const GUARDED: u8 = 0x20;

/// The page number and the offset in it.
#[inline(always)]
pub fn locate(addr: Addr) -> (u64, usize) {
    (addr.0 / PAGE as u64, addr.0 as usize % PAGE)
}

/// What one byte holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Byte {
    Known(u8),
    /// That byte, counted from the lowest, of the term's zero extension.
    Part(Term, u8),
    Uninit,
}

#[derive(Clone)]
#[repr(C)]
pub struct Page {
    pub bytes: [u8; PAGE],
    pub shadow: [u8; PAGE],
    /// Meaningful only where the shadow says so. Copies of the page share them until a term is written.
    terms: Option<Rc<[Option<Term>; PAGE]>>,
}

#[inline(always)]
fn read_le(bytes: &[u8; PAGE], at: usize, width: Width) -> Option<u64> {
    let rest = bytes.get(at..)?;
    Some(match width.bits() {
        64 => u64::from_le_bytes(*rest.first_chunk()?),
        32 => u32::from_le_bytes(*rest.first_chunk()?).into(),
        16 => u16::from_le_bytes(*rest.first_chunk()?).into(),
        8 => (*rest.first()?).into(),
        _ => return None,
    })
}

/// `read_le` must have accepted the same place.
#[inline(always)]
fn write_le(bytes: &mut [u8; PAGE], at: usize, width: Width, number: u64) {
    let from = number.to_le_bytes();
    match width.bits() {
        64 => bytes[at..][..8].copy_from_slice(&from),
        32 => bytes[at..][..4].copy_from_slice(&from[..4]),
        16 => bytes[at..][..2].copy_from_slice(&from[..2]),
        _ => bytes[at] = from[0],
    }
}

/// The shadow of a whole 64-bit term.
const WHOLE: u64 = 0x0f0e_0d0c_0b0a_0908;
const ANY_SYMBOLIC: u64 = u64::from_le_bytes([SYMBOLIC; 8]);
const ANY_GUARDED: u64 = u64::from_le_bytes([GUARDED; 8]);

impl Page {
    pub fn filled(byte: u8, shadow: u8) -> Self {
        Self { bytes: [byte; PAGE], shadow: [shadow; PAGE], terms: None }
    }

    /// The value at `at`, if it is a plain number within this page.
    #[inline(always)]
    pub fn number(&self, at: usize, width: Width) -> Option<u64> {
        if read_le(&self.shadow, at, width)? == 0 { read_le(&self.bytes, at, width) } else { None }
    }

    /// The value at `at`, if it is exactly one stored term, perhaps with zeros above.
    #[inline]
    pub fn whole_term(&self, terms: &Terms, at: usize, width: Width) -> Option<Term> {
        let shadow = read_le(&self.shadow, at, width)?;
        if shadow as u8 != SYMBOLIC {
            return None;
        }
        let stored = &self.terms.as_ref()?[at..];
        let term = stored[0]?;
        let len = terms.width(term).bytes();
        let covered = Width::new(8 * len as u32).mask();
        let whole = shadow == WHOLE & covered
            && read_le(&self.bytes, at, width)? & !covered == 0
            && stored[1..len].iter().all(|&other| other == Some(term));
        whole.then_some(term)
    }

    /// Writes a number, unless it is guarded or does not lie within this page.
    #[inline(always)]
    pub fn try_set_number(&mut self, at: usize, width: Width, number: u64) -> bool {
        match read_le(&self.shadow, at, width) {
            Some(0) => {}
            Some(shadow) if shadow & ANY_GUARDED == 0 => write_le(&mut self.shadow, at, width, 0),
            _ => return false,
        }
        write_le(&mut self.bytes, at, width, number);
        true
    }

    /// Writes the first `len` bytes of a term and zeros above, with the same exceptions.
    #[inline]
    pub fn try_set_term(&mut self, at: usize, width: Width, term: Term, len: usize) -> bool {
        if !self.try_set_number(at, width, 0) {
            return false;
        }
        write_le(&mut self.shadow, at, width, WHOLE & Width::new(8 * len as u32).mask());
        self.terms_mut()[at..at + len].fill(Some(term));
        true
    }

    #[inline]
    pub fn byte(&self, at: usize) -> Byte {
        let shadow = self.shadow[at];
        match self.terms.as_ref().filter(|_| shadow & SYMBOLIC != 0).and_then(|terms| terms[at]) {
            Some(term) => Byte::Part(term, shadow & PART),
            None if shadow & UNINIT != 0 => Byte::Uninit,
            None => Byte::Known(self.bytes[at]),
        }
    }

    #[inline]
    pub fn set_byte(&mut self, at: usize, byte: Byte) {
        let (number, shadow) = match byte {
            Byte::Known(number) => (number, 0),
            Byte::Uninit => (0, UNINIT),
            Byte::Part(term, part) => {
                self.terms_mut()[at] = Some(term);
                (0, SYMBOLIC | part)
            }
        };
        self.bytes[at] = number;
        self.shadow[at] = self.shadow[at] & GUARDED | shadow;
    }

    pub fn set_known(&mut self, at: usize, bytes: &[u8]) {
        self.bytes[at..at + bytes.len()].copy_from_slice(bytes);
        self.shadow[at..at + bytes.len()].iter_mut().for_each(|shadow| *shadow &= GUARDED);
    }

    pub fn set_uninit(&mut self, offsets: std::ops::Range<usize>) {
        self.bytes[offsets.clone()].fill(0);
        self.shadow[offsets].iter_mut().for_each(|shadow| *shadow = *shadow & GUARDED | UNINIT);
    }

    /// Takes every byte of another page, and keeps its own guards.
    pub fn set_all(&mut self, from: Self) {
        let Self { bytes, mut shadow, terms } = from;
        if shadow != [0; PAGE] || self.shadow != [UNINIT; PAGE] {
            let pairs = shadow.iter_mut().zip(&self.shadow);
            pairs.for_each(|(new, old)| *new = *new & !GUARDED | old & GUARDED);
        }
        *self = Self { bytes, shadow, terms };
    }

    /// The offset and term of each symbolic byte.
    pub fn terms(&self) -> impl Iterator<Item = (usize, Term)> {
        let Self { bytes: _, shadow, terms } = self;
        let words = shadow.as_chunks::<8>().0.iter().take(if terms.is_some() { PAGE } else { 0 });
        let words = words.enumerate().filter(|it| u64::from_le_bytes(*it.1) & ANY_SYMBOLIC != 0);
        let places = words.flat_map(|(word, _)| 8 * word..8 * word + 8);
        places
            .filter(|&at| shadow[at] & SYMBOLIC != 0)
            .filter_map(|at| Some((at, terms.as_ref()?[at]?)))
    }

    pub fn has_only_numbers(&self) -> bool {
        self.shadow.iter().fold(0, |all, shadow| all | shadow) & (SYMBOLIC | UNINIT) == 0
    }

    /// Whether the eight bytes at `at` are certainly the same in both pages.
    #[inline]
    pub fn same_word(&self, other: &Self, at: usize) -> bool {
        // `byte` compares the terms.
        let Self { bytes, shadow, terms: _ } = self;
        let shadow = read_le(shadow, at, Width::W64);
        shadow == read_le(&other.shadow, at, Width::W64)
            && read_le(bytes, at, Width::W64) == read_le(&other.bytes, at, Width::W64)
            && (shadow == Some(0) || (at..at + 8).all(|at| self.byte(at) == other.byte(at)))
    }

    fn terms_mut(&mut self) -> &mut [Option<Term>; PAGE] {
        Rc::make_mut(self.terms.get_or_insert_with(|| Rc::new([None; PAGE])))
    }
}

impl Byte {
    /// Byte `part` of `value`.
    pub fn of(terms: &Terms, value: Value, part: usize) -> Self {
        match value {
            Value::Known(number) => Self::Known(number.to_le_bytes()[part]),
            Value::Term(term) if part < terms.width(term).bytes() => Self::Part(term, part as u8),
            Value::Term(_) => Self::Known(0),
        }
    }

    /// Whether `self` is the byte after `previous` in one term.
    pub fn continues(self, previous: Self) -> bool {
        matches!((previous, self), (Self::Part(a, i), Self::Part(b, j)) if a == b && i + 1 == j)
    }
}

/// The little-endian value of at most eight bytes. Uninitialized ones count as zero.
pub fn assemble(terms: &mut Terms, bytes: &[Byte]) -> Value {
    let (mut value, mut end) = (Value::Known(0), bytes.len());
    while end > 0 {
        let mut start = end - 1;
        let piece = match bytes[start] {
            Byte::Part(term, last) => {
                while start > 0 && bytes[start].continues(bytes[start - 1]) {
                    start -= 1;
                }
                let len = (end - start) as u32;
                Value::Term(term).bits(terms, 8 * (u32::from(last) + 1 - len), Width::new(8 * len))
            }
            _ => {
                while start > 0 && !matches!(bytes[start - 1], Byte::Part(..)) {
                    start -= 1;
                }
                Value::Known(bytes[start..end].iter().rev().fold(0, |high, byte| match byte {
                    Byte::Known(low) => high << 8 | u64::from(*low),
                    _ => high << 8,
                }))
            }
        };
        value = value.above(terms, piece, Width::new(8 * (end - start) as u32));
        end = start;
    }
    value
}
