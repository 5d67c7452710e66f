//! The store of terms: hash-consing, and collection of those that nothing uses.

use super::{Facts, Node, Support, TableId, Term, Var, Width};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::RefCell;
use std::hash::BuildHasher;
use std::num::NonZeroU32;
use std::rc::Rc;

#[derive(Clone, Copy)]
struct Entry {
    node: Node,
    support: Support,
    height: u32,
    width: Width,
    case_size: u8,
    is_tainted: bool,
}

/// A place in the hash table. It keeps the hash so that probing and growing read no entries.
#[derive(Clone, Copy, Default)]
struct Bucket {
    hash: u32,
    term: Option<Term>,
}

/// All terms of a run. Its constructors simplify, and give the same id for the same structure.
pub struct Terms {
    /// Indexed by id, as is `facts`. Id 0 is not a term.
    entries: Vec<Entry>,
    facts: Vec<Facts>,
    /// Open addressing with linear probing, at most half full.
    buckets: Vec<Bucket>,
    free: Vec<Term>,
    vars: Vec<Term>,
    tables: Vec<Rc<[u64]>>,
    table_ids: FxHashMap<Rc<[u64]>, TableId>,
    free_tables: Vec<TableId>,
    table_bytes: usize,
    pub(super) scratch: RefCell<super::walk::Scratch>,
    pub(super) budget: super::simplify::Budget,
    /// What the rules have lately made of nodes that are not terms. It is direct-mapped, or empty.
    pub(super) rewritten: Vec<Option<(Node, Width, Term)>>,
}

const FALSE: Term = Term(NonZeroU32::MIN);
const TRUE: Term = Term(NonZeroU32::MIN.saturating_add(1));
const VACANT: Entry = Entry {
    node: Node::Const(0),
    support: Support::None,
    height: 0,
    width: Width::BOOL,
    case_size: 0,
    is_tainted: false,
};
const MIN_BUCKETS: usize = 1024;

impl Default for Terms {
    fn default() -> Self {
        Self::new()
    }
}

impl Terms {
    pub fn new() -> Self {
        let mut terms = Self {
            entries: vec![VACANT],
            facts: vec![Facts::unknown(Width::BOOL)],
            buckets: vec![Bucket::default(); MIN_BUCKETS],
            free: Vec::new(),
            vars: Vec::new(),
            tables: Vec::new(),
            table_ids: FxHashMap::default(),
            free_tables: Vec::new(),
            table_bytes: 0,
            scratch: RefCell::default(),
            budget: Default::default(),
            rewritten: Vec::new(),
        };
        assert_eq!([0, 1].map(|value| terms.constant(Width::BOOL, value)), [FALSE, TRUE]);
        terms
    }

    /// The low `w` bits of `value`.
    #[inline]
    pub fn constant(&mut self, w: Width, value: u64) -> Term {
        self.intern(Node::Const(value & w.mask()), w)
    }

    #[inline]
    pub fn truth(&self, value: bool) -> Term {
        if value { TRUE } else { FALSE }
    }

    pub fn new_var(&mut self, w: Width) -> Term {
        let term = self.intern(Node::Var(Var(self.vars.len() as u32)), w);
        self.vars.push(term);
        term
    }

    /// A variable that is like any other, but for showing in [`Self::is_tainted`].
    pub fn new_tainted_var(&mut self, w: Width) -> Term {
        let term = self.new_var(w);
        self.entries[term.index()].is_tainted = true;
        term
    }

    /// Whether `term` mentions a tainted variable.
    #[inline]
    pub fn is_tainted(&self, term: Term) -> bool {
        self.entries[term.index()].is_tainted
    }

    #[inline]
    pub fn var_term(&self, var: Var) -> Term {
        self.vars[var.index()]
    }

    #[inline]
    pub fn node(&self, term: Term) -> Node {
        self.entries[term.index()].node
    }

    #[inline]
    pub fn width(&self, term: Term) -> Width {
        self.entries[term.index()].width
    }

    #[inline]
    pub fn as_const(&self, term: Term) -> Option<u64> {
        if let Node::Const(value) = self.node(term) { Some(value) } else { None }
    }

    #[inline]
    pub fn as_var(&self, term: Term) -> Option<Var> {
        if let Node::Var(var) = self.node(term) { Some(var) } else { None }
    }

    #[inline]
    pub fn facts(&self, term: Term) -> Facts {
        self.facts[term.index()]
    }

    #[inline]
    pub fn support(&self, term: Term) -> Support {
        self.entries[term.index()].support
    }

    #[inline]
    pub fn children(&self, term: Term) -> impl DoubleEndedIterator<Item = Term> + Clone + use<> {
        self.node(term).children()
    }

    /// Never empty.
    #[inline]
    pub fn table(&self, id: TableId) -> &[u64] {
        &self.tables[id.0 as usize]
    }

    /// How many terms are alive.
    pub fn count(&self) -> usize {
        self.entries.len() - self.free.len() - 1
    }

    /// One more than the greatest [`Term::index`].
    #[inline]
    pub fn id_limit(&self) -> usize {
        self.entries.len()
    }

    /// Frees every term that is neither a variable nor part of a root. The others keep their ids.
    /// Freed ids are reused, so callers must forget all else that they hold, caches included.
    pub fn collect(&mut self, roots: impl IntoIterator<Item = Term>) {
        // A new field that names terms must be dealt with below.
        let Self {
            entries: _,
            facts: _,
            buckets: _,
            free: _,
            vars: _,
            tables: _,
            table_ids: _,
            free_tables: _,
            table_bytes: _,
            scratch: _,
            budget: _,
            rewritten: _,
        } = self;
        let mut alive = vec![false; self.entries.len()];
        let mut used_tables = vec![false; self.tables.len()];
        let mut stack = Vec::new();
        for root in roots.into_iter().chain([FALSE, TRUE]).chain(self.vars.iter().copied()) {
            stack.push(root);
            while let Some(term) = stack.pop() {
                if !std::mem::replace(&mut alive[term.index()], true) {
                    stack.extend(self.children(term));
                    if let Node::Lookup { table, .. } = self.node(term) {
                        used_tables[table.0 as usize] = true;
                    }
                }
            }
        }

        let limit = alive.iter().rposition(|&alive| alive).map_or(1, |last| last + 1);
        self.entries.truncate(limit);
        self.facts.truncate(limit);
        let ids = (1..limit as u32).rev().filter_map(NonZeroU32::new).map(Term);
        self.free = ids.filter(|term| !alive[term.index()]).collect();
        self.rehash((self.count() * 4).next_power_of_two().max(MIN_BUCKETS), |term| {
            alive[term.index()]
        });
        self.scratch.take();
        self.rewritten.clear();

        self.table_ids.retain(|values, id| {
            let used = used_tables[id.0 as usize];
            if !used {
                self.table_bytes -= size_of_val(&**values);
                self.tables[id.0 as usize] = Rc::default();
                self.free_tables.push(*id);
            }
            used
        });
    }

    pub(super) fn shared_table(&self, id: TableId) -> Rc<[u64]> {
        self.tables[id.0 as usize].clone()
    }

    pub(super) fn intern_table(&mut self, values: &[u64]) -> TableId {
        if let Some(&id) = self.table_ids.get(values) {
            return id;
        }
        let id = self.free_tables.pop().unwrap_or_else(|| {
            self.tables.push(Rc::default());
            TableId(self.tables.len() as u32 - 1)
        });
        let values: Rc<[u64]> = values.into();
        self.table_bytes += size_of_val(&*values);
        self.tables[id.0 as usize] = values.clone();
        self.table_ids.insert(values, id);
        id
    }

    /// The length of the longest chain of operations below `term`.
    #[inline]
    pub fn height(&self, term: Term) -> u32 {
        self.entries[term.index()].height
    }

    /// The size of `term` as a tree whose leaves are constants and truth values. It is `u8::MAX` if
    /// the tree is larger, or has other leaves.
    #[inline]
    pub(super) fn case_size(&self, term: Term) -> u8 {
        self.entries[term.index()].case_size
    }

    /// The term for exactly this node, or else its hash and the bucket that it would take.
    #[inline]
    pub(super) fn find(&self, node: Node, width: Width) -> Result<Term, (u32, usize)> {
        let hash = FxBuildHasher.hash_one((node, width)) as u32;
        let mask = self.buckets.len().wrapping_sub(1);
        let mut at = hash as usize & mask;
        while let Bucket { hash: found, term: Some(term) } = self.buckets[at] {
            if found == hash && self.node(term) == node && self.width(term) == width {
                return Ok(term);
            }
            at = at.wrapping_add(1) & mask;
        }
        Err((hash, at))
    }

    /// The term for exactly this node, or the constant that its facts leave.
    pub(super) fn intern(&mut self, node: Node, width: Width) -> Term {
        let (hash, at) = match self.find(node, width) {
            Ok(term) => return term,
            Err(vacancy) => vacancy,
        };
        let facts = Facts::of(self, node, width, |child| self.facts(child));
        let mut entry = Entry { node, width, ..VACANT };
        match (node, facts.as_const()) {
            (Node::Const(_), _) => {}
            (Node::Var(var), _) => (entry.support, entry.case_size) = (Support::One(var), u8::MAX),
            (_, Some(value)) => return self.constant(width, value),
            _ => entry.case_size = 1,
        }
        for child in node.children() {
            let child = &self.entries[child.index()];
            entry.support = entry.support.union(child.support);
            entry.is_tainted |= child.is_tainted;
            entry.height = entry.height.max(child.height + 1);
            entry.case_size = entry.case_size.saturating_add(child.case_size);
        }
        if width == Width::BOOL {
            entry.case_size = 0;
        }
        let term = self.allocate(entry, facts);
        self.buckets[at] = Bucket { hash, term: Some(term) };
        if self.count() * 2 > self.buckets.len() {
            self.rehash(self.buckets.len() * 2, |_| true);
        }
        term
    }

    /// Adds to what is known of a term, unless that would leave it one value without being a constant.
    pub(super) fn sharpen(&mut self, term: Term, facts: Facts) {
        let both = self.facts(term).meet(self.width(term), facts);
        if let Some(both) = both.filter(|both| both.as_const().is_none()) {
            self.facts[term.index()] = both;
        }
    }

    fn allocate(&mut self, entry: Entry, facts: Facts) -> Term {
        if let Some(term) = self.free.pop() {
            self.entries[term.index()] = entry;
            self.facts[term.index()] = facts;
            return term;
        }
        let id = u32::try_from(self.entries.len()).ok().and_then(NonZeroU32::new);
        self.entries.push(entry);
        self.facts.push(facts);
        Term(id.expect("more than 2^32 terms"))
    }

    #[cold]
    fn rehash(&mut self, size: usize, keep: impl Fn(Term) -> bool) {
        let old = std::mem::replace(&mut self.buckets, vec![Bucket::default(); size]);
        for bucket in old.into_iter().filter(|bucket| bucket.term.is_some_and(&keep)) {
            let mut at = bucket.hash as usize & (size - 1);
            while self.buckets[at].term.is_some() {
                at = (at + 1) & (size - 1);
            }
            self.buckets[at] = bucket;
        }
    }
}
