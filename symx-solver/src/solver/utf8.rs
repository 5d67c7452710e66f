//! Knows bytes for valid UTF-8 without forking on them.

use super::Solver;
use crate::expr::{Term, Terms};
use crate::path::Path;
use crate::path::restriction::Restriction;
use crate::path::sets::ByteSet;

impl Solver {
    /// Whether the path plainly makes these bytes valid UTF-8: they are numbers that are, terms that
    /// are ASCII, and stretches of a text that begin and end between its characters.
    pub fn is_utf8(&mut self, terms: &mut Terms, path: &Path, bytes: &[Term]) -> bool {
        let mark = self.notes_mark();
        let mut rest = bytes;
        while let Some(len) = self.valid_prefix(terms, path, rest) {
            rest = &rest[len..];
        }
        if !rest.is_empty() {
            self.drop_notes(mark);
        }
        rest.is_empty()
    }

    /// The length of some whole characters with which the bytes begin.
    fn valid_prefix(&mut self, terms: &mut Terms, path: &Path, bytes: &[Term]) -> Option<usize> {
        let &first = bytes.first()?;
        let known: Vec<u8> =
            bytes.iter().map_while(|&it| Some(terms.as_const(it)? as u8)).collect();
        if !known.is_empty() {
            return str::from_utf8(&known).is_ok().then_some(known.len());
        }
        let var = terms.as_var(first);
        if let Some(vars) = path.texts.iter().find_map(|it| Some(&it.vars[it.position(var?)?..])) {
            let same = vars.iter().zip(bytes).take_while(|it| terms.as_var(*it.1) == Some(*it.0));
            let len = same.count();
            let starts = !ByteSet::range(0x80, 0xbf);
            let ends = [vars.first(), vars.get(len)].into_iter().flatten();
            ends.clone().for_each(|&var| self.note(Restriction::Byte(var, starts)));
            return ends
                .into_iter()
                .all(|&it| path.byte_set(terms, it).is_subset(starts))
                .then_some(len);
        }
        (self.range(terms, path, first).1 < 0x80).then_some(1)
    }
}
