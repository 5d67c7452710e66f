//! Passes over a term's graph. None recurses, since terms can be very deep.

use super::{Model, Node, Support, Term, Terms, Var, Width};
use rustc_hash::FxHashMap;

/// What [`Terms::rewrite`] made of each term. It is valid for one substitution.
pub type Memo = FxHashMap<Term, Term>;

/// Side tables that are indexed by term and kept between passes.
#[derive(Default)]
pub(super) struct Scratch {
    /// A value, after one more than the version of the model that gave it.
    values: Vec<(u64, u64)>,
    /// The last pass that saw the term.
    seen: Vec<u32>,
    pass: u32,
    stack: Vec<Term>,
}

impl Terms {
    /// The later and the earlier of two variables, if the term says that they are equal.
    pub fn as_equal_variables(&self, term: Term) -> Option<[Term; 2]> {
        let Node::Bin(super::BinOp::Eq, a, b) = self.node(term) else { return None };
        Some(if self.as_var(a)? < self.as_var(b)? { [b, a] } else { [a, b] })
    }

    /// The value of `term`. Values are remembered, so under an unchanged model only new terms cost time.
    pub fn eval(&self, term: Term, model: &Model) -> u64 {
        let Scratch { values, stack, .. } = &mut *self.scratch.borrow_mut();
        values.resize(self.id_limit(), (0, 0));
        let stamp = model.version() + 1;
        stack.push(term);
        while let Some(&top) = stack.last() {
            if values[top.index()].0 == stamp {
                stack.pop();
                continue;
            }
            let known =
                |term: Term| Some(values[term.index()]).filter(|v| v.0 == stamp).map(|v| v.1);
            let value = match self.node(top) {
                Node::Var(var) => Ok(model.get(var) & self.width(top).mask()),
                Node::Ite(c, a, b) => known(c).ok_or(c).and_then(|c| {
                    let taken = if c != 0 { a } else { b };
                    known(taken).ok_or(taken)
                }),
                node => match node.children().find(|&child| known(child).is_none()) {
                    Some(missing) => Err(missing),
                    None => Ok(self.apply(node, self.width(top), |child| values[child.index()].1)),
                },
            };
            match value {
                Ok(value) => values[top.index()] = (stamp, value),
                Err(missing) => stack.push(missing),
            }
        }
        values[term.index()].1
    }

    /// The value of `node`, of width `w`, given those of its children. A variable is zero.
    #[inline]
    pub fn apply(&self, node: Node, w: Width, mut child: impl FnMut(Term) -> u64) -> u64 {
        match node {
            Node::Const(value) => value,
            Node::Var(_) => 0,
            Node::Un(op, a) => op.eval(self.width(a), child(a)),
            Node::Bin(op, a, b) => op.eval(self.width(a), child(a), child(b)),
            Node::Tri(op, a, b, c) => op.eval(w, child(a), child(b), child(c)),
            Node::Extract { of, low } => child(of) >> low & w.mask(),
            Node::Concat(high, low) => child(high) << self.width(low).bits() | child(low),
            Node::ZeroExtend(a) => child(a),
            Node::SignExtend(a) => self.width(a).signed(child(a)) as u64 & w.mask(),
            Node::Ite(c, a, b) => {
                let taken = if child(c) != 0 { a } else { b };
                child(taken)
            }
            Node::Lookup { table, index } => {
                let values = self.table(table);
                values[(child(index) as usize).min(values.len() - 1)]
            }
        }
    }

    /// The variables of `term`, sorted.
    pub fn vars(&self, term: Term) -> Vec<Var> {
        match self.support(term) {
            Support::None => return Vec::new(),
            Support::One(var) => return vec![var],
            Support::Many => {}
        }
        let Scratch { seen, pass, stack, .. } = &mut *self.scratch.borrow_mut();
        *pass = pass.checked_add(1).unwrap_or_else(|| {
            seen.clear();
            1
        });
        seen.resize(self.id_limit(), 0);
        let mut first_visit =
            |term: Term| std::mem::replace(&mut seen[term.index()], *pass) != *pass;
        let mut vars = Vec::new();
        stack.push(term);
        while let Some(top) = stack.pop() {
            match self.support(top) {
                Support::One(var) if first_visit(self.var_term(var)) => vars.push(var),
                Support::Many if first_visit(top) => stack.extend(self.children(top)),
                _ => {}
            }
        }
        vars.sort_unstable();
        vars
    }

    /// Substitutes from the top down. Where `replace` gives a term, that is used as it is; elsewhere
    /// the children are rewritten and the node is built again.
    pub fn rewrite(
        &mut self,
        term: Term,
        memo: &mut Memo,
        replace: &mut dyn FnMut(&mut Self, Term) -> Option<Term>,
    ) -> Term {
        let mut stack = vec![(term, false)];
        while let Some((top, children_done)) = stack.pop() {
            if children_done {
                let unchanged = self.children(top).all(|child| memo[&child] == child);
                let result = if unchanged { top } else { self.rebuild(top, |child| memo[&child]) };
                memo.insert(top, result);
            } else if let std::collections::hash_map::Entry::Vacant(unseen) = memo.entry(top) {
                if let Some(result) = replace(self, top) {
                    unseen.insert(result);
                } else {
                    stack.push((top, true));
                    stack.extend(self.children(top).map(|child| (child, false)));
                }
            }
        }
        memo[&term]
    }

    /// The operation at the top of `term`, on other children of the same widths, asked for in order.
    pub fn rebuild(&mut self, term: Term, mut child: impl FnMut(Term) -> Term) -> Term {
        let w = self.width(term);
        match self.node(term) {
            Node::Const(_) | Node::Var(_) => term,
            Node::Un(op, a) => self.un(op, child(a)),
            Node::Bin(op, a, b) => self.bin(op, child(a), child(b)),
            Node::Tri(op, a, b, c) => self.tri(op, child(a), child(b), child(c)),
            Node::Extract { of, low } => self.extract(child(of), low, w),
            Node::Concat(high, low) => self.concat(child(high), child(low)),
            Node::ZeroExtend(a) => self.zero_extend(child(a), w),
            Node::SignExtend(a) => self.sign_extend(child(a), w),
            Node::Ite(c, a, b) => self.ite(child(c), child(a), child(b)),
            Node::Lookup { table, index } => {
                self.lookup(&self.shared_table(table), w, child(index))
            }
        }
    }
}
