//! Notes what answers take from their paths, and asks whether another path gives as much.

use super::check::Touched;
use super::{Answer, Effort, Solver};
use crate::expr::{Memo, Term, Terms, Var};
use crate::path::byte_table::{byte_support, is_byte};
use crate::path::premises::Premises;
use crate::path::restriction::{self, Restriction, member};
use crate::path::sets::{ByteSet, Ranges};
use crate::path::slice::Slice;
use crate::path::text::Text;
use crate::path::{Path, whole_range};

/// What the solver has relied on and declared since it was told to take notes.
#[derive(Default)]
pub struct Notes {
    relied_on: Vec<Restriction>,
    declared: Vec<Var>,
    /// The texts that the path has gained meanwhile. What their validity says need not be noted.
    pub(super) texts: Vec<Text>,
}

/// A test of one byte, which tells two paths apart.
#[derive(Clone, Copy, Debug)]
pub struct ByteTest(Var, ByteSet);

impl ByteTest {
    pub fn holds(self, terms: &Terms, path: &Path) -> bool {
        path.byte_set(terms, self.0).is_subset(self.1)
    }

    /// Whether any of the premises is about its byte.
    pub fn bears_on(self, premises: &Premises) -> bool {
        premises.bytes.binary_search_by_key(&self.0, |it| it.0).is_ok()
    }
}

impl Premises {
    /// Whether what they say of the byte `variable` alone allows the value.
    pub fn allow(&self, terms: &Terms, variable: Term, value: u8) -> bool {
        let var = terms.as_var(variable);
        self.bytes.iter().all(|it| Some(it.0) != var || it.1.contains(value))
    }

    /// The first premise about a byte that `path` does not imply.
    pub fn unmet_byte(&self, terms: &Terms, path: &Path) -> Option<ByteTest> {
        self.bytes.iter().map(|&(var, set)| ByteTest(var, set)).find(|it| !it.holds(terms, path))
    }
}

impl Solver {
    /// Starts or stops noting, with nothing noted.
    pub fn keep_notes(&mut self, keeps: bool) {
        self.notes = keeps.then(Notes::default);
    }

    /// A place in the notes.
    pub fn notes_mark(&self) -> usize {
        self.notes.as_ref().map_or(0, |notes| notes.relied_on.len())
    }

    /// Drops the notes since `mark`, as those answers were not used.
    pub fn drop_notes(&mut self, mark: usize) {
        self.notes.iter_mut().for_each(|notes| notes.relied_on.truncate(mark));
    }

    /// Takes what the answers since `mark` have relied on.
    pub fn take_premises(&mut self, mark: usize) -> Premises {
        let mut premises = Premises::default();
        let noted = self.notes.iter_mut().flat_map(|notes| notes.relied_on.drain(mark..));
        noted.for_each(|restriction| premises.require(restriction));
        premises
    }

    /// Takes the variables that have been declared, sorted.
    pub fn take_declared(&mut self) -> Vec<Var> {
        let declared = self.notes.as_mut().map(|notes| std::mem::take(&mut notes.declared));
        let mut declared = declared.unwrap_or_default();
        declared.sort_unstable();
        declared
    }

    /// Makes `premises` what must hold on `before`, for them to hold once `condition` is added.
    pub fn carry_back(
        &mut self,
        terms: &Terms,
        premises: &mut Premises,
        before: &Path,
        condition: Term,
    ) {
        for step in self.restrictions(terms, condition) {
            premises.carry_back(terms, before, &step);
        }
    }

    /// Whether cheap checks show that the path implies the premises, once their variables are
    /// replaced as `renaming` says. What that relies on is noted in turn.
    ///
    /// Each of the `equations` must hold as it is. What is needed of a `supposed` byte is only noted, if
    /// the path's model meets it. So the answer then holds only as far as the notes do.
    pub fn meets(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        (premises, equations): (&Premises, &[(Term, u64)]),
        mut renaming: Memo,
        supposed: &[Term],
    ) -> bool {
        let mark = self.notes_mark();
        let is_renamed = !renaming.is_empty();
        let meets = premises.bytes.iter().all(|&(var, set)| {
            let own = terms.var_term(var);
            match renaming.get(&own).or(supposed.iter().find(|&&it| it == own)) {
                Some(&other) => self.implies(terms, path, (other, &set.into()), supposed),
                None => {
                    self.note(Restriction::Byte(var, set));
                    ByteTest(var, set).holds(terms, path)
                }
            }
        }) && premises.terms.iter().all(|&(mut term, ref values)| {
            if is_renamed {
                term = terms.rewrite(term, &mut renaming, &mut |_, _| None);
            }
            self.implies(terms, path, (term, values), supposed)
        }) && equations.iter().all(|&(term, value)| {
            self.implies(terms, path, (term, &Ranges::between(value, value)), supposed)
        });
        if !meets {
            self.drop_notes(mark);
        }
        meets
    }

    fn implies(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        (term, values): (Term, &Ranges),
        supposed: &[Term],
    ) -> bool {
        if !values.contains(path.value(terms, term)) {
            return false;
        } else if terms.as_const(term).is_some() {
            return true;
        }
        let parts = restriction::restrictions(terms, &mut self.byte_tables, term, values.clone());
        let is_supposed = |part: &_| matches!(*part, Restriction::Byte(var, _) if supposed.contains(&terms.var_term(var)));
        if parts.iter().all(|part| is_supposed(part) || path.implies(terms, part)) {
            parts.into_iter().for_each(|part| self.note(part));
            return true;
        }
        let outside = member(terms, term, &values.complement(terms.width(term)));
        matches!(self.check(terms, path, outside, Effort::Cheap), Answer::Unsat)
    }

    pub(super) fn note(&mut self, mut restriction: Restriction) {
        if let Some(notes) = &mut self.notes {
            if let Restriction::Byte(var, set) = &mut restriction {
                *set = notes.texts.iter().fold(*set, |set, text| set | text.excluded(*var));
            }
            notes.relied_on.push(restriction);
        }
    }

    pub(super) fn note_declared(&mut self, vars: &[Var]) {
        self.notes.iter_mut().for_each(|notes| notes.declared.extend_from_slice(vars));
    }

    /// Notes all that the path says of one subject.
    pub fn note_subject(&mut self, terms: &Terms, path: &Path, subject: Term) {
        match terms.as_var(subject).filter(|&var| is_byte(terms, var)) {
            _ if self.notes.is_none() => {}
            Some(var) => self.note(Restriction::Byte(var, path.byte_set(terms, var))),
            None => {
                let values = path.recorded(terms, subject).cloned();
                values.into_iter().for_each(|it| self.note(Restriction::Term(subject, it)));
            }
        }
    }

    pub(super) fn note_slice(&mut self, terms: &Terms, path: &Path, slice: &Slice) {
        if self.notes.is_some() {
            let vars = slice.vars.iter().map(|&var| terms.var_term(var));
            let subjects = slice.relations.iter().map(|relation| relation.term).chain(vars);
            subjects.for_each(|subject| self.note_subject(terms, path, subject));
        }
    }

    /// Notes what a query's own restrictions were combined with. One on a byte reaches its stretch of text.
    pub(super) fn note_touched(&mut self, terms: &Terms, path: &Path, touched: &Touched) {
        if self.notes.is_none() {
            return;
        }
        for text in path.texts.iter() {
            let stretches = text.stretches(touched.vars.iter().copied());
            let premises = stretches.into_iter().flat_map(|stretch| text.premises(stretch));
            premises.for_each(|(var, set)| self.note(Restriction::Byte(var, set)));
        }
        for &var in &touched.vars {
            self.note_subject(terms, path, terms.var_term(var));
        }
        touched.relations.iter().for_each(|&term| self.note_subject(terms, path, term));
    }

    pub(super) fn note_all(&mut self, path: &Path) {
        if self.notes.is_some() {
            path.restrictions().into_iter().for_each(|each| self.note(each));
        }
    }

    /// Notes why the path's sets of values rule `condition` out.
    pub(super) fn note_conflict(&mut self, terms: &Terms, path: &Path, condition: Term) {
        if self.notes.is_none() {
            return;
        }
        let mut touched = Touched::default();
        for restriction in self.restrictions(terms, condition) {
            let opposite = match restriction {
                Restriction::Byte(var, set) => {
                    touched.vars.push(var);
                    Restriction::Byte(var, !set)
                }
                Restriction::Term(term, values) => {
                    if whole_range(terms, term).intersect(&values).is_empty() {
                        return;
                    }
                    touched.relations.push(term);
                    Restriction::Term(term, values.complement(terms.width(term)))
                }
            };
            if path.implies(terms, &opposite) {
                return self.note(opposite);
            }
        }
        self.note_touched(terms, path, &touched);
    }

    /// Notes why `term` has only values that are `allowed`, given what bears on it.
    pub(super) fn note_values(
        &mut self,
        terms: &Terms,
        path: &Path,
        term: Term,
        allowed: impl Fn(u64) -> bool,
    ) {
        match byte_support(terms, term) {
            _ if self.notes.is_none() => {}
            Some(var) => {
                let table = self.byte_tables.get(terms, term);
                let set = (!ByteSet::EMPTY).filter(|byte| allowed(table.at(byte)));
                self.note(Restriction::Byte(var, set));
            }
            None => {
                self.note_slice(terms, path, &Slice::around(terms, path, &[], &terms.vars(term)))
            }
        }
    }
}
