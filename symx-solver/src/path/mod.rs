//! A path condition, and a model of it.

pub mod byte_table;
pub mod guarded;
pub mod offsets;
pub mod order;
pub mod premises;
pub mod restriction;
pub mod sets;
pub mod slice;
pub mod text;

use crate::expr::{Model, Term, Terms, Var};
use byte_table::is_byte;
use restriction::Restriction;
use sets::{ByteSet, Ranges, Trie};
use std::rc::Rc;
use text::Text;

/// What is known about the inputs on one path: for each subject, the values that it may have.
///
/// The order in which constraints arrived leaves no trace, so two paths differ exactly where
/// their maps do. A clone shares everything.
#[derive(Clone, Default)]
pub struct Path {
    /// What was asserted of byte variables, leaving out what only `texts` imply.
    pub(crate) bytes: Trie<(Var, ByteSet)>,
    /// Wider variables.
    pub(crate) words: Trie<(Term, Ranges)>,
    /// Everything that is not a plain variable.
    pub(crate) relations: Trie<Rc<Relation>>,
    pub(crate) texts: Rc<Vec<Text>>,
    /// At least the variables that `relations` mention.
    pub(crate) related: VarFilter,
    /// Satisfies all of the above.
    pub(crate) model: Model,
}

/// The values that a compound term may have.
#[derive(PartialEq)]
pub(crate) struct Relation {
    pub term: Term,
    pub values: Ranges,
    pub vars: Rc<[Var]>,
    pub filter: VarFilter,
}

/// A superset of a set of variables, for quick tests.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct VarFilter(u128);

impl VarFilter {
    pub fn of(vars: &[Var]) -> Self {
        Self(vars.iter().fold(0, |bits, var| bits | 1 << (var.index() % 128)))
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

/// What a restriction did to a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    None,
    Narrowed,
    Contradiction,
}

impl Path {
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The value of `term` under the path's model.
    pub fn value(&self, terms: &Terms, term: Term) -> u64 {
        terms.eval(term, &self.model)
    }

    /// The terms, other than variables, that must outlive a collection.
    pub fn roots(&self) -> Vec<Term> {
        // All but the relations name only variables, which are never collected.
        let Self { bytes: _, words: _, relations, texts: _, related: _, model: _ } = self;
        let mut roots = Vec::new();
        relations.for_each(|relation| roots.push(relation.term));
        roots
    }

    /// Whether it has each text that `other` has.
    pub fn has_texts_of(&self, other: &Self) -> bool {
        other.texts.iter().all(|text| self.has_text(text))
    }

    pub(crate) fn has_text(&self, text: &Text) -> bool {
        self.texts.iter().any(|own| own.vars == text.vars)
    }

    pub fn text_variables(&self) -> impl Iterator<Item = Var> {
        self.texts.iter().flat_map(|text| text.vars.iter().copied())
    }

    /// Whether it is plain that every input of this path takes `other` too.
    pub fn extends(&self, terms: &Terms, other: &Self) -> bool {
        self.has_texts_of(other)
            && other.restrictions().iter().all(|restriction| self.implies(terms, restriction))
    }

    pub(crate) fn implies(&self, terms: &Terms, restriction: &Restriction) -> bool {
        match restriction {
            Restriction::Byte(var, allowed) => self.byte_set(terms, *var).is_subset(*allowed),
            Restriction::Term(term, allowed) => {
                let own = self.domain(terms, *term);
                own.intersect(allowed) == own
            }
        }
    }

    /// The path condition, but for the validity of texts.
    pub(crate) fn restrictions(&self) -> Vec<Restriction> {
        let Self { bytes, words, relations, texts: _, related: _, model: _ } = self;
        let mut all = Vec::new();
        bytes.for_each(|&(var, set)| all.push(Restriction::Byte(var, set)));
        words.for_each(|(term, values)| all.push(Restriction::Term(*term, values.clone())));
        relations.for_each(|r| all.push(Restriction::Term(r.term, r.values.clone())));
        all
    }

    /// The whole path condition, as truth values that all hold.
    pub fn conditions(&self, terms: &mut Terms) -> Vec<Term> {
        let mut conditions: Vec<Term> =
            self.restrictions().iter().map(|each| each.to_term(terms)).collect();
        for text in self.texts.iter() {
            conditions.extend(Text::new(text.vars.clone()).clauses(terms));
        }
        conditions
    }

    /// The values of a byte variable that no assertion about it alone rules out.
    pub(crate) fn asserted_set(&self, terms: &Terms, var: Var) -> ByteSet {
        match self.bytes.get(var.index() as u32) {
            Some(&(_, set)) => set,
            None => ByteSet::range(0, terms.width(terms.var_term(var)).mask() as u8),
        }
    }

    /// The same, without the values that would make a text invalid.
    pub(crate) fn byte_set(&self, terms: &Terms, var: Var) -> ByteSet {
        let in_text = self.texts.iter().find_map(|text| Some(text.sets[text.position(var)?]));
        in_text.unwrap_or_else(|| self.asserted_set(terms, var))
    }

    /// The values recorded for a term that is not a byte variable.
    pub(crate) fn recorded(&self, terms: &Terms, term: Term) -> Option<&Ranges> {
        let key = term.index() as u32;
        match terms.as_var(term) {
            Some(_) => self.words.get(key).map(|(_, values)| values),
            None => self.relations.get(key).map(|relation| &relation.values),
        }
    }

    /// The recorded values of a term, or else its whole range.
    pub(crate) fn domain(&self, terms: &Terms, term: Term) -> Ranges {
        self.recorded(terms, term).cloned().unwrap_or_else(|| whole_range(terms, term))
    }

    /// The value of a variable that has only one left.
    pub fn fixed(&self, terms: &Terms, var: Var) -> Option<u64> {
        if is_byte(terms, var) {
            let mut members = self.byte_set(terms, var).iter();
            members.next().filter(|_| members.next().is_none()).map(u64::from)
        } else {
            self.recorded(terms, terms.var_term(var))?.single()
        }
    }

    /// Whether the path's own model still has an allowed value for a variable.
    pub(crate) fn allows(&self, terms: &Terms, var: Var) -> bool {
        let value = self.model.get(var);
        if is_byte(terms, var) {
            self.asserted_set(terms, var).contains(value as u8)
        } else {
            self.recorded(terms, terms.var_term(var)).is_none_or(|values| values.contains(value))
        }
    }

    /// Moves each of these variables of `model` to an allowed value, unless it has one.
    pub(crate) fn settle(&self, terms: &Terms, vars: impl Iterator<Item = Var>, model: &mut Model) {
        let moves = vars.filter_map(|var| {
            let value = model.get(var);
            let allowed = if is_byte(terms, var) {
                let set = self.byte_set(terms, var);
                if set.contains(value as u8) { value } else { set.first().unwrap_or(0).into() }
            } else {
                self.recorded(terms, terms.var_term(var))?.nearest(value)
            };
            (allowed != value).then_some((var, allowed))
        });
        model.set_all(moves.collect::<Vec<_>>());
    }

    /// Narrows the path, but leaves its model alone. After a contradiction the path is of no use.
    pub(crate) fn restrict(&mut self, terms: &Terms, restriction: &Restriction) -> Effect {
        match *restriction {
            Restriction::Byte(var, allowed) => {
                let before = self.byte_set(terms, var);
                if !before.meets(allowed) {
                    return Effect::Contradiction;
                } else if before.is_subset(allowed) {
                    return Effect::None;
                }
                self.bytes
                    .insert(var.index() as u32, (var, self.asserted_set(terms, var) & allowed));
                let mut texts = self.texts.iter().enumerate();
                if let Some((text, at)) = texts.find_map(|(i, text)| Some((i, text.position(var)?)))
                {
                    Rc::make_mut(&mut self.texts)[text].narrow(at, allowed);
                }
            }
            Restriction::Term(term, ref allowed) => {
                let before = self.domain(terms, term);
                let after = before.intersect(allowed);
                if after.is_empty() {
                    return Effect::Contradiction;
                } else if after == before {
                    return Effect::None;
                }
                self.record(terms, term, after);
            }
        }
        Effect::Narrowed
    }

    /// Moves these variables of the path's own model to allowed values.
    pub(crate) fn settle_all(&mut self, terms: &Terms, vars: &[Var]) {
        let mut model = std::mem::take(&mut self.model);
        self.settle(terms, vars.iter().copied(), &mut model);
        self.model = model;
    }

    /// What the path says of each of these variables alone.
    pub(crate) fn without_relations(&self, terms: &Terms, vars: &[Var]) -> Self {
        let Self { mut bytes, words, relations: _, texts: _, related: _, model } = self.clone();
        for &var in vars.iter().filter(|&&var| !self.texts.is_empty() && is_byte(terms, var)) {
            bytes.insert(var.index() as u32, (var, self.byte_set(terms, var)));
        }
        Self { bytes, words, model, ..Self::default() }
    }

    /// Replaces the values of a term that is not a byte variable.
    pub(crate) fn record(&mut self, terms: &Terms, term: Term, values: Ranges) {
        let key = term.index() as u32;
        match (terms.as_var(term).is_some(), values == whole_range(terms, term)) {
            (true, true) => self.words.remove(key),
            (true, false) => self.words.insert(key, (term, values)),
            (false, true) => self.relations.remove(key),
            (false, false) => {
                let known = self.relations.get(key).map(|relation| relation.vars.clone());
                let vars = known.unwrap_or_else(|| terms.vars(term).into());
                let filter = VarFilter::of(&vars);
                self.related = self.related.union(filter);
                self.relations.insert(key, Rc::new(Relation { term, values, vars, filter }));
            }
        }
    }

    /// False only if no relation mentions `var`.
    pub fn may_relate(&self, var: Var) -> bool {
        self.related.meets(VarFilter::of(&[var]))
    }
}

pub(crate) fn whole_range(terms: &Terms, term: Term) -> Ranges {
    let facts = terms.facts(term);
    Ranges::between(facts.min, facts.max)
}
