//! Checks that a value is one that its type has.

use crate::analysis::checks::Span;
use crate::expr::BinOp::{And, Eq, Ne, Ule, Ult};
use crate::expr::Width;
use crate::image::{Field, Valid};
use crate::ir::Addr;
use crate::machine::{Machine, Need, Stop, Value};
use crate::outcome::FailureKind;
use crate::tuning::machine::{CHECKED_TEXT, TEXT_WINDOW};
use Value::Known;

impl Machine {
    fn is_valid(&mut self, valid: &Valid, value: Value) -> Value {
        match *valid {
            Valid::Bool => self.compute(Ule, value, Known(1)),
            Valid::NonZero => self.compute(Ne, value, Known(0)),
            Valid::Char => {
                let is_surrogate = self.is_among(value, Known(0xd800), Known(0x800));
                let (is_other, is_small) =
                    (self.negate(is_surrogate), self.compute(Ule, value, Known(char::MAX.into())));
                self.both(is_other, is_small)
            }
            Valid::Tags(ref tags) => {
                tags.chunk_by(|a, b| a + 1 == *b).fold(Known(0), |any, run| {
                    let is_here = self.is_among(value, Known(run[0]), Known(run.len() as u64));
                    self.either(any, is_here)
                })
            }
            Valid::Reference { align, .. } => {
                let excess = self.compute(And, value, Known(align - 1));
                let (is_aligned, is_some) =
                    (self.compute(Eq, excess, Known(0)), self.compute(Ne, value, Known(0)));
                self.both(is_aligned, is_some)
            }
        }
    }

    pub(super) fn check_value(
        &mut self,
        field: &Field,
        place: &str,
        value: Value,
    ) -> Result<(), Stop> {
        let is_valid = self.is_valid(&field.valid, value);
        let is_invalid = self.negate(is_valid);
        if !self.is_violated(is_invalid)? {
            return Ok(());
        }
        let found = match (&field.valid, self.example(value)) {
            (Valid::Bool, number) => format!("its byte is {number}"),
            (Valid::Char, number) => format!("{number:#x} is no Unicode scalar value"),
            (Valid::NonZero, _) => "it is zero".to_owned(),
            (Valid::Tags(_), number) => format!("no variant has the tag {number}"),
            (Valid::Reference { .. }, 0) => "it is null".to_owned(),
            (Valid::Reference { .. }, _) => "it is misaligned".to_owned(),
        };
        let message = format!("an invalid `{}` {place}: {found}", field.name);
        Err(Stop::fault(FailureKind::InvalidValue, message))
    }

    /// Checks the value that is about to be read.
    pub(super) fn check_fields(&mut self, span: &Span, pointer: Value) -> Result<(), Stop> {
        // The read itself tells what is wrong with such a pointer.
        if span.fields.is_empty()
            || self.check_read(Addr(self.example(pointer)), span.unit).is_err()
        {
            return Ok(());
        }
        for field in &span.fields {
            let width = Width::new(8 * field.size as u32);
            let value = match pointer {
                Known(start) => self.load(Addr(start).offset(field.offset), width)?,
                Value::Term(start) => self.load_indexed(start, field.offset as i32, width)?,
            };
            if self.is_valid(&field.valid, value) != Known(1) {
                self.check_value(field, &format!("in a {}", span.what), value)?;
            }
        }
        Ok(())
    }

    pub(super) fn check_text(&mut self, name: &str, start: Value, len: Value) -> Result<(), Stop> {
        let bytes = self.text(start, len)?;
        let is_invalid = self.is_not_utf8(&bytes);
        if !self.is_violated(is_invalid)? {
            return Ok(());
        }
        let found: Vec<u8> = bytes.iter().map(|&it| self.example(it) as u8).collect();
        let at = str::from_utf8(&found).err().map_or(0, |error| error.valid_up_to());
        let message = format!(
            "an invalid `str` in `{name}`: it is not UTF-8 at its byte {at}, which is {:#04x}",
            found[at]
        );
        Err(Stop::fault(FailureKind::InvalidValue, message))
    }

    /// The bytes that a text may hold, with zeros for those that it does not. None if it is too long,
    /// or cannot be read.
    fn text(&mut self, start: Value, len: Value) -> Result<Vec<Value>, Stop> {
        let end = self.compute(crate::expr::BinOp::Add, start, len);
        let (first, last) = (self.range(start).0, self.range(end).1);
        let window = last.wrapping_sub(first);
        let is_fixed = matches!((start, len), (Known(_), Known(_)));
        let is_readable =
            !is_fixed && window <= CHECKED_TEXT && self.check_read(Addr(first), window).is_ok();
        // Such as an entry of a table of names.
        if is_readable && self.read_known(Addr(first), window)?.is_some_and(|all| all.is_ascii()) {
            return Ok(Vec::new());
        } else if is_readable && window <= TEXT_WINDOW {
            let mut bytes = self.read_values(Addr(first), window)?;
            for (addr, byte) in (first..).zip(&mut bytes) {
                let is_inside = self.is_among(Known(addr), start, len);
                *byte = self.choose(is_inside, |_, holds| if holds { *byte } else { Known(0) });
            }
            return Ok(bytes);
        } else if !is_fixed && !self.at_most(len, Known(CHECKED_TEXT))? {
            return Ok(Vec::new());
        }
        let (len, start) = (self.concrete(len, Need::Exact)?, self.concrete(start, Need::Exact)?);
        match self.check_read(Addr(start), len) {
            _ if len > CHECKED_TEXT => Ok(Vec::new()),
            Err(Stop::Fault(_)) => Ok(Vec::new()),
            checked => checked.and_then(|()| self.read_values(Addr(start), len)),
        }
    }

    /// A byte must continue a character exactly if one of the three before it begins a long enough
    /// one. The rest is the table of well-formed sequences in chapter 3 of the Unicode standard.
    fn is_not_utf8(&mut self, bytes: &[Value]) -> Value {
        let known = bytes.iter().map(|it| if let Known(it) = *it { Some(it as u8) } else { None });
        if let Some(known) = known.collect::<Option<Vec<u8>>>() {
            return Known(str::from_utf8(&known).is_err().into());
        }
        let terms: Vec<_> = bytes.iter().map(|it| it.term(&mut self.terms, Width::W8)).collect();
        if self.solver.is_utf8(&mut self.terms, &self.state.path, &terms) {
            return Known(0);
        }
        let padded = [&[Known(0); 3], bytes, &[Known(0)]].concat();
        padded.windows(4).fold(Known(0), |any, window| {
            let wrong = self.is_wrong_after([window[0], window[1], window[2]], window[3]);
            self.either(any, wrong)
        })
    }

    fn is_wrong_after(&mut self, [third, second, last]: [Value; 3], byte: Value) -> Value {
        let mut must_continue = Known(0);
        for (earlier, below) in [(last, 0xbf), (second, 0xdf), (third, 0xef)] {
            let begins = self.compute(Ult, Known(below), earlier);
            must_continue = self.either(must_continue, begins);
        }
        let mut is_in =
            |it, low: u64, high: u64| self.is_among(it, Known(low), Known(high + 1 - low));
        let continues = is_in(byte, 0x80, 0xbf);
        let never =
            [(0xc0, 0xc1), (0xf5, 0xff)].map(|(low, high)| (Known(1), is_in(byte, low, high)));
        let seconds =
            [(0xe0, 0x80, 0x9f), (0xed, 0xa0, 0xbf), (0xf0, 0x80, 0x8f), (0xf4, 0x90, 0xbf)];
        let seconds =
            seconds.map(|(lead, low, high)| (is_in(last, lead, lead), is_in(byte, low, high)));
        let is_misplaced = self.compute(Ne, must_continue, continues);
        never.into_iter().chain(seconds).fold(is_misplaced, |any, (after, is_bad)| {
            let wrong = self.both(after, is_bad);
            self.either(any, wrong)
        })
    }
}
