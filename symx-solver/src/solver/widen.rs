//! Paths that have more inputs than they need, so that they can stand for several.

use super::Solver;
use crate::expr::BinOp::{FLe, FLt, Slt, Ult};
use crate::expr::{Node, Term, Terms, Var, Width};
use crate::path::byte_table::is_byte;
use crate::path::premises::Premises;
use crate::path::restriction::Restriction;
use crate::path::sets::{ByteSet, Ranges};
use crate::path::text::Text;
use crate::path::{Path, whole_range};
use std::rc::Rc;

impl Path {
    /// This path with the inputs of `other` too, which meets `premises`. A byte that fails its premise
    /// may be anything. It keeps its model. `None` if that adds no input.
    pub fn widened(&self, terms: &Terms, other: &Self, premises: &Premises) -> Option<Self> {
        let (mut wide, mut is_wider) = (self.clone(), false);
        for &(var, set) in &premises.bytes {
            let all = ByteSet::range(0, terms.width(terms.var_term(var)).mask() as u8);
            let own = self.asserted_set(terms, var);
            let set = if self.byte_set(terms, var).is_subset(set) { set } else { all };
            is_wider |= !(set & all).is_subset(own);
            wide.bytes.insert(var.index() as u32, (var, own | set & all));
        }
        for restriction in self.restrictions() {
            let Restriction::Term(term, own) = restriction else { continue };
            let needed = premises.terms.binary_search_by_key(&term, |it| it.0).ok();
            let theirs =
                needed.map_or(other.domain(terms, term), |at| premises.terms[at].1.clone());
            let both = own.union(&theirs).intersect(&whole_range(terms, term));
            is_wider |= both != own;
            wide.record(terms, term, both);
        }
        wide.renew_texts(terms);
        is_wider.then_some(wide)
    }

    /// Whether it puts some variables in order.
    pub fn orders_variables(&self, terms: &Terms) -> bool {
        let mut is_ordered = false;
        self.relations.for_each(|it| {
            if let Node::Bin(Ult | Slt | FLt | FLe, a, b) = terms.node(it.term) {
                is_ordered |= terms.as_var(a).is_some() && terms.as_var(b).is_some();
            }
        });
        is_ordered
    }

    /// Lets each whole byte be anything that its text and the relations allow, from the first that has
    /// one of the `premises` on. The earlier ones have been read for good. It keeps its model.
    pub fn forget_bytes(&mut self, terms: &Terms, premises: &Premises) {
        let Some(&(first, _)) = premises.bytes.first() else { return };
        self.bytes.clone().for_each(|&(var, _)| {
            if var >= first && terms.width(terms.var_term(var)) == Width::W8 {
                self.bytes.insert(var.index() as u32, (var, !ByteSet::EMPTY));
            }
        });
        self.renew_texts(terms);
    }

    /// Lets the bytes of each text be invalid, unless one of them `is_needed`. Says whether there was such a text.
    pub fn forget_texts(&mut self, is_needed: impl Fn(Var) -> bool) -> bool {
        let before = self.texts.len();
        Rc::make_mut(&mut self.texts).retain(|text| text.vars.iter().copied().any(&is_needed));
        self.texts.len() < before
    }

    /// Whether what it says of the byte `variable` alone allows the value.
    pub fn may_have(&self, terms: &Terms, variable: Term, value: u8) -> bool {
        self.byte_set(terms, super::variable(terms, variable)).contains(value)
    }

    fn renew_texts(&mut self, terms: &Terms) {
        let texts = self.texts.iter().map(|text| {
            let sets = text.vars.iter().map(|&var| self.asserted_set(terms, var));
            Text::within(text.vars.clone(), sets.collect())
        });
        self.texts = Rc::new(texts.collect());
    }
}

impl Premises {
    /// The bytes that they restrict.
    pub fn bytes(&self) -> impl Iterator<Item = Var> {
        self.bytes.iter().map(|it| it.0)
    }

    /// Those that no path meets. Carried back, they say which values of the byte `variable` do not lead
    /// to where they were made.
    pub fn against(terms: &Terms, variable: Term) -> Self {
        Self { bytes: vec![(super::variable(terms, variable), ByteSet::EMPTY)], terms: Vec::new() }
    }
}

impl Solver {
    /// A new byte that may be anything on `path`, whose model has `value` for it.
    pub fn declare_like(&mut self, terms: &mut Terms, path: &mut Path, value: u8) -> Term {
        let variable = terms.new_var(Width::W8);
        let mut model = path.model().clone();
        model.set(super::variable(terms, variable), value.into());
        let always = terms.truth(true);
        self.add(terms, path, always, Some(model));
        variable
    }

    /// A new variable on `path` that can be any value that either term has on its own path.
    pub fn declare_cover(
        &mut self,
        terms: &mut Terms,
        path: &mut Path,
        of: [(Term, &Path); 2],
    ) -> Term {
        let mark = self.notes_mark();
        let [first, second] = of.map(|(term, path)| match self.values(terms, path, term, 256) {
            Some(values) => Ranges::collect(values.into_iter().map(|value| (value, value))),
            None => {
                let (low, high) = self.range(terms, path, term);
                Ranges::between(low, high)
            }
        });
        self.drop_notes(mark);
        let (values, variable) = (first.union(&second), terms.new_var(terms.width(of[1].0)));
        let var: Var = super::variable(terms, variable);
        let restriction = match is_byte(terms, var) {
            true => {
                Restriction::Byte(var, (!ByteSet::EMPTY).filter(|it| values.contains(it.into())))
            }
            false => Restriction::Term(variable, values),
        };
        path.restrict(terms, &restriction);
        path.settle_all(terms, &[var]);
        variable
    }
}
