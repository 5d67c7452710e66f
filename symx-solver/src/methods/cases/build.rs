//! Turns terms into diagrams. Each term is turned once, so a query pays only for its new ones.

use super::bytewise::spell_out;
use super::store::{Edge, FALSE, HOLDS, Id, Level, Store, TRUE};
use crate::expr::{BinOp, Node, Term, Terms, UnOp, Var, Width};
use crate::path::byte_table::{ByteTables, byte_support};
use crate::path::sets::ByteSet;
use crate::tuning::{
    LEAF_COST, LEAVES_PER_TERM, MAX_FOREST_DEPTH, MOST_LEAF_VALUES, VARS_PER_STEP, WORK_PER_TERM,
};
use rustc_hash::FxHashMap;

pub enum Halt {
    TooLarge,
    NoCredit,
}

/// An operation on leaves: that at the top of a term, or a choice.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operation {
    Like(Term),
    Choose,
}

/// The diagrams under one order of the inputs.
pub struct Forest {
    pub store: Store,
    /// How much work may still be done.
    pub credit: usize,
    terms: FxHashMap<Term, Id>,
    leaves: FxHashMap<Term, Id>,
    results: FxHashMap<(Operation, [Id; 3]), Id>,
    /// The first term met of each operation and widths, so that all of them share results.
    patterns: FxHashMap<(Node, [Width; 2]), Term>,
    /// Two stacks, with a stretch for each level that is being worked on.
    parts: Vec<(ByteSet, [Id; 3])>,
    edges: Vec<Edge>,
}

impl Forest {
    pub fn new(terms: &Terms, is_reversed: bool) -> Self {
        let store = Store::new(is_reversed, [false, true].map(|truth| terms.truth(truth)));
        let (terms, leaves, results, patterns, parts, edges) = Default::default();
        Self { store, credit: 0, terms, leaves, results, patterns, parts, edges }
    }

    pub fn size(&self) -> usize {
        self.store.len() + self.results.len() / 2
    }
}

pub struct Builder<'a> {
    pub forest: &'a mut Forest,
    pub terms: &'a mut Terms,
    pub byte_tables: &'a mut ByteTables,
    /// What the current term may still take.
    work: usize,
    leaves: usize,
    is_spelling: bool,
}

impl<'a> Builder<'a> {
    pub fn new(
        forest: &'a mut Forest,
        terms: &'a mut Terms,
        byte_tables: &'a mut ByteTables,
    ) -> Self {
        Self { forest, terms, byte_tables, work: 0, leaves: 0, is_spelling: false }
    }

    pub fn spend(&mut self, work: usize) -> Result<(), Halt> {
        self.forest.credit = self.forest.credit.checked_sub(work).ok_or(Halt::NoCredit)?;
        Ok(())
    }

    /// A diagram whose leaf equals `root` for every input. A truth value's leaves are constants.
    pub fn diagram(&mut self, root: Term) -> Result<Id, Halt> {
        let mut stack = vec![root];
        while let Some(&term) = stack.last() {
            let is_simple = byte_support(self.terms, term).is_some();
            let known = &self.forest.terms;
            if known.contains_key(&term) {
                stack.pop();
            } else if !is_simple
                && let Some(child) = self.terms.children(term).find(|it| !known.contains_key(it))
            {
                stack.push(child);
            } else {
                self.spend(1)?;
                let id = match if is_simple { Ok(self.whole(term)) } else { self.top(term) } {
                    Err(Halt::TooLarge) => self.whole(term),
                    id => id?,
                };
                self.forest.terms.insert(term, id);
            }
        }
        Ok(self.forest.terms[&root])
    }

    /// `then` where `condition` holds, and `otherwise` elsewhere.
    pub fn choose(&mut self, condition: Id, then: Id, otherwise: Id) -> Result<Id, Halt> {
        self.start(Operation::Choose, [condition, then, otherwise])
    }

    /// The diagram of a term whose children have theirs.
    fn top(&mut self, term: Term) -> Result<Id, Halt> {
        let (node, width) = (self.terms.node(term), self.terms.width(term));
        let (mut operands, mut is_plain) = ([FALSE; 3], true);
        for (operand, child) in operands.iter_mut().zip(node.children()) {
            *operand = self.forest.terms[&child];
            is_plain &= self.forest.store.as_leaf(*operand) == Some(child);
        }
        let [a, b, c] = operands;
        match (node, width) {
            _ if is_plain => self.plain(term),
            (Node::Ite(..), _) => self.choose(a, b, c),
            (Node::Un(UnOp::Not, _), Width::BOOL) => self.choose(a, FALSE, TRUE),
            (Node::Bin(BinOp::And, ..), Width::BOOL) => self.choose(a, b, FALSE),
            (Node::Bin(BinOp::Or, ..), Width::BOOL) => self.choose(a, TRUE, b),
            _ => {
                let pattern = self.pattern(term);
                self.start(Operation::Like(pattern), operands)
            }
        }
    }

    fn pattern(&mut self, term: Term) -> Term {
        let (node, blank) = (self.terms.node(term), self.terms.truth(false));
        let first = node.children().next().map_or(Width::BOOL, |child| self.terms.width(child));
        let key = (node.map(|_| blank), [self.terms.width(term), first]);
        *self.forest.patterns.entry(key).or_insert(term)
    }

    /// The diagram of a term whose parts have no cases.
    fn plain(&mut self, term: Term) -> Result<Id, Halt> {
        if let Some(&id) = self.forest.leaves.get(&term) {
            return Ok(id);
        }
        let is_word = !self.is_spelling && byte_support(self.terms, term).is_none();
        let Some(spelled) = is_word.then(|| spell_out(self.terms, term)).flatten() else {
            return Ok(self.whole(term));
        };
        let mut inner = Builder::new(self.forest, self.terms, self.byte_tables);
        inner.is_spelling = true;
        let id = inner.diagram(spelled)?;
        self.forest.leaves.insert(term, id);
        Ok(id)
    }

    /// A term's diagram, made without looking at its parts.
    fn whole(&mut self, term: Term) -> Id {
        if let Some(&id) = self.forest.leaves.get(&term) {
            return id;
        }
        let id = match byte_support(self.terms, term) {
            Some(var) => self.table(var, term),
            None if self.terms.width(term) == Width::BOOL => self.atom(term),
            None => None,
        };
        let id = id.unwrap_or_else(|| self.forest.store.leaf(term));
        self.forest.leaves.insert(term, id);
        id
    }

    fn table(&mut self, var: Var, term: Term) -> Option<Id> {
        let (table, width) = (self.byte_tables.get(self.terms, term), self.terms.width(term));
        let store = &mut self.forest.store;
        let level = store.byte(var);
        if width == Width::BOOL {
            return Some(store.literal(level, table.truth));
        }
        let (mut edges, mut rest) = (Vec::new(), !ByteSet::EMPTY);
        while let Some(value) = rest.first().map(|byte| table.at(byte)) {
            (edges.len() < MOST_LEAF_VALUES).then_some(())?;
            let set = rest.filter(|byte| table.at(byte) == value);
            edges.push((set, store.leaf(self.terms.constant(width, value))));
            rest = rest & !set;
        }
        Some(store.test(level, &mut edges))
    }

    fn atom(&mut self, term: Term) -> Option<Id> {
        let (atom, set) = match self.terms.node(term) {
            Node::Un(UnOp::Not, inner) => (inner, !HOLDS),
            _ => (term, HOLDS),
        };
        let Forest { store, credit, .. } = &mut *self.forest;
        let level = store.atom(atom, || {
            let vars = self.terms.vars(atom);
            *credit = credit.saturating_sub(vars.len() / VARS_PER_STEP);
            vars.last().copied()
        })?;
        Some(self.forest.store.literal(level, set))
    }

    fn start(&mut self, operation: Operation, operands: [Id; 3]) -> Result<Id, Halt> {
        (self.work, self.leaves) = (WORK_PER_TERM, LEAVES_PER_TERM);
        let (parts, edges) = (self.forest.parts.len(), self.forest.edges.len());
        let result = self.apply(operation, operands, 0);
        self.forest.parts.truncate(parts);
        self.forest.edges.truncate(edges);
        result
    }

    fn apply(&mut self, operation: Operation, operands: [Id; 3], depth: u32) -> Result<Id, Halt> {
        if operation == Operation::Choose {
            match operands {
                [TRUE, only, _] | [FALSE, _, only] | [only, TRUE, FALSE] => return Ok(only),
                [_, then, otherwise] if then == otherwise => return Ok(then),
                _ => {}
            }
        }
        if let Some(&id) = self.forest.results.get(&(operation, operands)) {
            return Ok(id);
        }
        let store = &self.forest.store;
        let level = operands.iter().fold(Level::LEAF, |top, &id| top.min(store.level(id)));
        let id = match operation {
            Operation::Like(pattern) if level == Level::LEAF => self.compute(pattern, operands)?,
            _ if depth > MAX_FOREST_DEPTH => return Err(Halt::TooLarge),
            _ => {
                let (parts, edges) = (self.forest.parts.len(), self.forest.edges.len());
                self.cut(level, operands)?;
                for part in parts..self.forest.parts.len() {
                    let child = self.apply(operation, self.forest.parts[part].1, depth + 1)?;
                    self.forest.edges.push((self.forest.parts[part].0, child));
                }
                let id = self.assemble(level, edges, depth)?;
                self.forest.parts.truncate(parts);
                self.forest.edges.truncate(edges);
                id
            }
        };
        self.forest.results.insert((operation, operands), id);
        Ok(id)
    }

    /// Lists the sets at `level` on which all three operands take one edge, with where those lead.
    #[inline(never)]
    fn cut(&mut self, level: Level, [a, b, c]: [Id; 3]) -> Result<(), Halt> {
        let Forest { store, parts, .. } = self.forest;
        let before = parts.len();
        for (first, a) in store.edges(a, level) {
            for (second, b) in store.edges(b, level).filter(|edge| edge.0.meets(first)) {
                for (third, c) in store.edges(c, level).filter(|edge| edge.0.meets(first & second))
                {
                    parts.push((first & second & third, [a, b, c]));
                }
            }
        }
        let work = (parts.len() - before).div_ceil(2);
        self.work = self.work.checked_sub(work).ok_or(Halt::TooLarge)?;
        self.spend(work)
    }

    /// A test with the edges from `first` on. A leaf may have turned into one that belongs above it.
    #[inline(never)]
    fn assemble(&mut self, level: Level, first: usize, depth: u32) -> Result<Id, Halt> {
        let Forest { store, edges, .. } = self.forest;
        if edges[first..].iter().all(|&(_, child)| store.level(child) > level) {
            return Ok(store.test(level, &mut edges[first..]));
        }
        let mut id = edges[first].1;
        for edge in first + 1..edges.len() {
            let (set, child) = self.forest.edges[edge];
            let literal = self.forest.store.literal(level, set);
            id = self.apply(Operation::Choose, [literal, child, id], depth + 1)?;
        }
        Ok(id)
    }

    #[inline(never)]
    fn compute(&mut self, pattern: Term, operands: [Id; 3]) -> Result<Id, Halt> {
        let mut leaves = operands.into_iter().filter_map(|id| self.forest.store.as_leaf(id));
        let term = self.terms.rebuild(pattern, |child| leaves.next().unwrap_or(child));
        if self.terms.as_const(term).is_some() {
            return Ok(self.forest.store.leaf(term));
        }
        self.leaves = self.leaves.checked_sub(1).ok_or(Halt::TooLarge)?;
        self.spend(LEAF_COST)?;
        self.plain(term)
    }
}
