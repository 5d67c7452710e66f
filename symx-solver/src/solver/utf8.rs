//! Knows bytes for valid UTF-8 without forking on them.

use super::Solver;
use crate::expr::{Term, Terms};
use crate::path::restriction::Restriction;
use crate::path::sets::ByteSet;
use crate::path::text::Text;
use crate::path::{Path, VarFilter, whole_range};
use std::rc::Rc;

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

    /// Puts the same inputs in another way. `bytes`, which are ASCII numbers and distinct variables of no
    /// text, become texts. The path must imply that they are valid, and that `kept` holds. Those two must
    /// imply each of the `dropped` conditions.
    pub fn restate_as_text(
        &mut self,
        terms: &mut Terms,
        path: &mut Path,
        (bytes, kept): (&[Term], Term),
        dropped: &[Term],
    ) {
        for &condition in dropped {
            for restriction in self.restrictions(terms, condition) {
                if let Restriction::Term(term, values) = restriction
                    && path.recorded(terms, term) == Some(&values)
                {
                    path.record(terms, term, whole_range(terms, term));
                }
            }
        }
        let mut related = VarFilter::default();
        path.relations.for_each(|relation| related = related.union(relation.filter));
        path.related = related;
        for run in bytes.split(|&byte| terms.as_var(byte).is_none()).filter(|run| !run.is_empty()) {
            let vars: Rc<[_]> = run.iter().map(|&byte| super::variable(terms, byte)).collect();
            let sets = vars.iter().map(|&var| path.asserted_set(terms, var)).collect();
            let text = Text::within(vars, sets);
            assert!(text.holds(&path.model), "bytes that may be invalid were made a text");
            self.notes.iter_mut().for_each(|notes| notes.texts.push(text.unconstrained()));
            Rc::make_mut(&mut path.texts).push(text);
        }
        self.impose(terms, path, kept);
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
