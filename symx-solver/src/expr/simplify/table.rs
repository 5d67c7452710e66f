//! Lookups in tables of constants.

use super::order::Span;
use crate::expr::{BinOp, Node, TableId, Term, Terms, Width};
use crate::tuning::{MAX_LOOKUP_CHAIN, MAX_MAPPED_TABLE};

impl Terms {
    pub(super) fn simplify_lookup(
        &mut self,
        table: TableId,
        index: Term,
        w: Width,
    ) -> Option<Term> {
        let values = self.shared_table(table);
        let (facts, last) = (self.facts(index), values.len() as u64 - 1);
        let at = |index: u64| values[index.min(last) as usize];
        let first = facts.min.min(last);
        if (first..=last).all(|index| at(index) == at(last)) {
            rule!("constant table", self.constant(w, at(last)));
        }
        if let Some((inner, places)) = self.as_lookup(index, MAX_LOOKUP_CHAIN) {
            let composed: Vec<u64> = places.into_iter().map(at).collect();
            rule!("lookup of a lookup", self.lookup(&composed, w, inner));
        }
        match self.node(index) {
            Node::ZeroExtend(narrow) => rule!("narrow index", self.lookup(&values, w, narrow)),
            _ if last == 1 => {
                let is_first = self.bin_const(BinOp::Eq, index, 0);
                let (a, b) = (self.constant(w, at(0)), self.constant(w, at(1)));
                rule!("table of two", self.ite(is_first, a, b));
            }
            _ => {}
        }
        let step = at(first + 1).wrapping_sub(at(first));
        if facts.max <= last
            && (first..last).all(|index| at(index).wrapping_add(step) & w.mask() == at(index + 1))
        {
            let index = self.resize(index, w);
            let scaled = self.bin_const(BinOp::Mul, index, step);
            rule!(
                "affine table",
                self.bin_const(
                    BinOp::Add,
                    scaled,
                    at(first).wrapping_sub(step.wrapping_mul(first))
                )
            );
        }
        if w == Width::BOOL {
            let mut changes = (first + 1..=last).filter(|&index| at(index) != at(index - 1));
            if let (Some(start), end, None) = (changes.next(), changes.next(), changes.next()) {
                let span = Span {
                    first: start,
                    last: end.map_or(self.width(index).mask(), |end| end - 1),
                };
                let inside = self.within(index, span);
                rule!("table of one range", self.not_if(at(start) == 0, inside));
            }
        }
        None
    }

    /// An index and a table that give `term`, if it is a lookup under at most `depth` operations with constants.
    fn as_lookup(&self, term: Term, depth: u32) -> Option<(Term, Vec<u64>)> {
        let node = self.node(term);
        if let Node::Lookup { table, index } = node {
            return (self.table(table).len() <= MAX_MAPPED_TABLE)
                .then(|| (index, self.table(table).to_vec()));
        }
        let mut open = node.children().filter(|&child| self.as_const(child).is_none());
        let (Some(only), None) = (open.next(), open.next()) else { return None };
        let (index, mut values) = self.as_lookup(only, depth.checked_sub(1)?)?;
        for value in &mut values {
            *value =
                self.apply(node, self.width(term), |child| self.as_const(child).unwrap_or(*value));
        }
        Some((index, values))
    }

    /// Some bits of `of`, as a lookup in a table of those bits, if entries are narrow enough to be text.
    pub(super) fn extract_lookup(&mut self, of: Term, low: u32, w: Width) -> Option<Term> {
        let Node::Lookup { table, index } = self.node(of) else { return None };
        if self.width(of) != Width::W16
            || w != Width::W8
            || self.table(table).len() > MAX_MAPPED_TABLE
        {
            return None;
        }
        let parts: Vec<u64> =
            self.table(table).iter().map(|value| value >> low & w.mask()).collect();
        rule!("byte of a lookup", self.lookup(&parts, w, index))
    }

    /// `a op k`, as a lookup in a table of the answers.
    pub(super) fn compare_lookup(&mut self, op: BinOp, a: Term, k: u64) -> Option<Term> {
        let Node::Lookup { table, index } = self.node(a) else { return None };
        let w = self.width(a);
        if w == Width::BOOL || self.table(table).len() > MAX_MAPPED_TABLE {
            return None;
        }
        let answers: Vec<u64> =
            self.table(table).iter().map(|&value| op.eval(w, value, k)).collect();
        rule!("compare a lookup", self.lookup(&answers, Width::BOOL, index))
    }
}
