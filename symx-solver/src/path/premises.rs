//! What some answers took from their path. They hold on any other path that implies as much.
//!
//! Premises are carried back over the forks above them. If the answers below the fork on `x < 10`
//! relied on `x < 20`, then above it they rely on nothing, as the fork itself sees to that. Asking for
//! more than is needed is always sound, and only makes the premises fit fewer paths.

use super::restriction::Restriction;
use super::sets::{ByteSet, Ranges};
use super::text::Text;
use super::{Path, whole_range};
use crate::expr::{Term, Terms, Var};

/// Restrictions that all hold, beside the validity of the path's texts.
#[derive(Clone, Default)]
pub struct Premises {
    /// Both are sorted, with one entry for each subject.
    pub(crate) bytes: Vec<(Var, ByteSet)>,
    pub(crate) terms: Vec<(Term, Ranges)>,
}

impl Premises {
    pub(crate) fn require(&mut self, restriction: Restriction) {
        match restriction {
            Restriction::Byte(var, set) => self.require_byte(var, set),
            Restriction::Term(term, values) => {
                match self.terms.binary_search_by_key(&term, |it| it.0) {
                    Ok(at) => self.terms[at].1 = self.terms[at].1.intersect(&values),
                    Err(at) => self.terms.insert(at, (term, values)),
                }
            }
        }
    }

    fn require_byte(&mut self, var: Var, set: ByteSet) {
        match self.bytes.binary_search_by_key(&var, |it| it.0) {
            Ok(at) => self.bytes[at].1 = self.bytes[at].1 & set,
            Err(_) if (!set).is_empty() => {}
            Err(at) => self.bytes.insert(at, (var, set)),
        }
    }

    pub fn absorb(&mut self, other: Self) {
        if self.bytes.is_empty() && self.terms.is_empty() {
            *self = other;
            return;
        }
        other.bytes.into_iter().for_each(|(var, set)| self.require_byte(var, set));
        other.terms.into_iter().for_each(|(term, it)| self.require(Restriction::Term(term, it)));
    }

    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        let Self { bytes: _, terms } = self;
        terms.iter().for_each(|&(term, _)| visit(term));
    }

    /// Becomes what must hold before `step` narrows the path `before`, for it to hold afterwards.
    pub(crate) fn carry_back(&mut self, terms: &Terms, before: &Path, step: &Restriction) {
        match *step {
            Restriction::Byte(var, taken) => {
                if let Some(text) = before.texts.iter().find(|text| text.position(var).is_some()) {
                    self.trace_to_byte(text, var, taken);
                }
                let all = ByteSet::range(0, terms.width(terms.var_term(var)).mask() as u8);
                if let Ok(at) = self.bytes.binary_search_by_key(&var, |it| it.0) {
                    self.bytes[at].1 = self.bytes[at].1 | !taken;
                    if all.is_subset(self.bytes[at].1) {
                        self.bytes.remove(at);
                    }
                }
            }
            Restriction::Term(term, ref taken) => {
                let Ok(at) = self.terms.binary_search_by_key(&term, |it| it.0) else { return };
                let values = self.terms[at].1.union(&taken.complement(terms.width(term)));
                let all = whole_range(terms, term);
                if values.intersect(&all) == all {
                    self.terms.remove(at);
                } else {
                    self.terms[at].1 = values;
                }
            }
        }
    }

    /// A lead byte in `taken` says what its neighbours are. Premises that hold only for that reason
    /// give way to one about the byte itself or, if that does not imply them, about its stretch of text.
    fn trace_to_byte(&mut self, text: &Text, var: Var, taken: ByteSet) {
        let is_new = |&(other, set): &(Var, ByteSet)| {
            other != var && text.position(other).is_some_and(|at| !text.sets[at].is_subset(set))
        };
        let Some(at) = text.position(var).filter(|_| self.bytes.iter().any(is_new)) else { return };
        let own = text.sets[at] & taken;
        let follow = |mut sets: Vec<ByteSet>| {
            sets[at] = own;
            let text = Text::within(text.vars.clone(), sets);
            move |&(other, set): &(Var, ByteSet)| {
                text.position(other).is_some_and(|at| text.sets[at].is_subset(set))
            }
        };
        let follows_alone = follow(vec![!ByteSet::EMPTY; text.vars.len()]);
        self.bytes.retain(|premise| !(is_new(premise) && follows_alone(premise)));
        if self.bytes.iter().any(is_new) {
            let follows = follow(text.sets.clone());
            self.bytes.retain(|premise| !(is_new(premise) && follows(premise)));
            text.premises(text.stretch(at)).for_each(|(var, set)| self.require_byte(var, set));
        }
        self.require_byte(var, own);
    }

    /// Drops what follows from the validity of the texts that a run has added to `before`, to make `after`.
    /// They must all have been noted since then.
    pub fn grant_texts(&mut self, before: &Path, after: &Path) {
        for text in after.texts.iter().skip(before.texts.len()).map(Text::unconstrained) {
            self.bytes.retain_mut(|(var, set)| {
                *set = *set | text.excluded(*var);
                !(!*set).is_empty()
            });
        }
    }

    /// Drops what is said of `drawn`, sorted variables which `path` has only declared so far. Gives
    /// false if that is more than their declarations say.
    pub fn discharge(&mut self, terms: &Terms, path: &Path, drawn: &[Var]) -> bool {
        let is_drawn = |var: &Var| drawn.binary_search(var).is_ok();
        let mut bytes = self.bytes.extract_if(.., |(var, _)| is_drawn(var));
        let mut others = (self.terms)
            .extract_if(.., |(term, _)| terms.vars(*term).iter().any(is_drawn))
            .map(|(term, values)| Restriction::Term(term, values));
        bytes.all(|(var, set)| path.byte_set(terms, var).is_subset(set))
            && others.all(|restriction| path.implies(terms, &restriction))
    }
}
