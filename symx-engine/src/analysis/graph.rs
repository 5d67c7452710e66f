//! A function's basic blocks. Lifted blocks overlap, so each is cut where another starts.

use super::Blocks;
use super::callees::Callees;
use super::targets::{Constants, Table, Target};
use crate::image::Landing;
use crate::ir::{Addr, Block, Exit, Op};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::rc::Rc;

/// The most blocks that are read of a function with a symbol, and of one without.
const MAX_BLOCKS: usize = 20_000;
const MAX_UNNAMED_BLOCKS: usize = 256;
const MAX_TABLE_ENTRIES: u64 = 4096;

/// How a basic block ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// In the middle of a lifted block.
    FallsThrough,
    /// By a jump, a branch or a table, to its successors and nowhere else.
    Branches,
    /// It has no successor if the callee never returns.
    Calls {
        rust: bool,
    },
    Returns,
    Traps,
    /// It may go somewhere other than its successors, and anything may be read there.
    Escapes,
}

pub struct Node {
    pub start: Addr,
    pub end: Addr,
    /// The lifted block at `start`, which may go on past `end`.
    pub block: Rc<Block>,
    /// How many of its instructions belong to this node.
    instructions: usize,
    pub ending: Ending,
    pub successors: SmallVec<[usize; 2]>,
    /// Where a panic in its call lands.
    pub pad: Option<usize>,
    /// How many bytes of pushed arguments the unwinder pops on the way there, if that is known.
    pub popped: Option<u64>,
    /// How many edges lead here. Entering the function is one.
    pub entrances: u32,
    pub doomed: bool,
}

impl Node {
    pub fn ops(&self) -> &[Op] {
        &self.block.ops[..self.first_op(self.instructions)]
    }

    /// The indices of each instruction's operations.
    pub fn instructions(&self) -> impl Iterator<Item = Range<usize>> + '_ {
        (0..self.instructions).map(|at| self.first_op(at)..self.first_op(at + 1))
    }

    fn first_op(&self, instruction: usize) -> usize {
        self.block
            .marks
            .get(instruction)
            .map_or(self.block.ops.len(), |mark| mark.first_op as usize)
    }
}

pub struct Graph {
    /// In order of address. There is at least one.
    pub nodes: Vec<Node>,
    pub entry: usize,
    /// Whether rustc compiled it, so that it is in one piece and keeps to the calling convention.
    pub rust: bool,
}

impl Graph {
    pub fn build(callees: &Callees, entry: Addr, with_pads: bool, blocks: Blocks<'_>) -> Self {
        let symbol =
            callees.image.symbols().function_at(entry).filter(|symbol| symbol.start < symbol.end);
        let mut search = Search {
            callees,
            bounds: symbol.map(|symbol| symbol.start..symbol.end),
            rust: symbol.is_some_and(|symbol| is_rust(symbol.raw)),
            with_pads,
            found: FxHashMap::default(),
            exits: FxHashMap::default(),
            tables: Vec::new(),
            pending: vec![(entry, Constants::default())],
        };
        search.run(blocks);
        let mut graph = search.finish(entry);
        graph.count_entrances_and_doom();
        graph
    }

    pub fn starting_at(&self, pc: Addr) -> Option<usize> {
        self.nodes.binary_search_by_key(&pc, |node| node.start).ok()
    }

    /// The last node that starts at or before `pc`, or else the first.
    pub fn at_or_before(&self, pc: Addr) -> usize {
        self.nodes.partition_point(|node| node.start <= pc).saturating_sub(1)
    }

    pub fn containing(&self, pc: Addr) -> Option<usize> {
        Some(self.at_or_before(pc))
            .filter(|&at| (self.nodes[at].start..self.nodes[at].end).contains(&pc))
    }

    /// The node that ends in the call with this return address.
    pub fn calling(&self, return_address: Addr) -> Option<usize> {
        self.containing(return_address.offset(u64::MAX)).filter(|&at| {
            self.nodes[at].end == return_address
                && matches!(self.nodes[at].ending, Ending::Calls { .. })
        })
    }

    /// The nodes that the lifted block at `pc` runs through.
    pub fn straight_on(&self, pc: Addr) -> impl Iterator<Item = usize> + '_ {
        std::iter::successors(self.containing(pc), |&at| {
            (self.nodes[at].ending == Ending::FallsThrough).then(|| self.nodes[at].successors[0])
        })
    }

    fn count_entrances_and_doom(&mut self) {
        let mut predecessors = vec![SmallVec::<[usize; 2]>::new(); self.nodes.len()];
        for (at, node) in self.nodes.iter().enumerate() {
            node.successors.iter().for_each(|&next| predecessors[next].push(at));
        }
        // Doom spreads backwards from dead ends, so it never enters a loop.
        let mut ways_on: Vec<usize> = (self.nodes.iter())
            .map(|node| {
                node.successors.len()
                    + usize::from(matches!(node.ending, Ending::Returns | Ending::Escapes))
            })
            .collect();
        let mut doomed: Vec<usize> = (0..self.nodes.len()).filter(|&at| ways_on[at] == 0).collect();
        while let Some(at) = doomed.pop() {
            self.nodes[at].doomed = true;
            for &earlier in &predecessors[at] {
                ways_on[earlier] -= 1;
                doomed.extend((ways_on[earlier] == 0).then_some(earlier));
            }
        }
        for (at, node) in self.nodes.iter_mut().enumerate() {
            node.entrances = predecessors[at].len() as u32 + u32::from(at == self.entry);
        }
    }
}

/// Whether the name has either of Rust's manglings. The older differs from C++'s by its hash.
fn is_rust(raw: &str) -> bool {
    raw.starts_with("_R") || (raw.starts_with("_ZN") && raw.contains("17h"))
}

/// Where the instruction that ends a lifted block leads.
struct Way {
    target: Target,
    ending: Ending,
    successors: Vec<Addr>,
    pad: Option<Addr>,
}

/// A jump table whose end has not been found yet.
struct OpenTable {
    table: Table,
    /// The address after its jump.
    exit: Addr,
    constants: Constants,
    /// The next entry to read, until the table ends.
    next: Option<u64>,
}

struct Search<'a> {
    callees: &'a Callees,
    bounds: Option<Range<Addr>>,
    rust: bool,
    with_pads: bool,
    found: FxHashMap<Addr, (Rc<Block>, Constants)>,
    /// By the end of the block, which overlapping blocks share.
    exits: FxHashMap<Addr, Way>,
    tables: Vec<OpenTable>,
    pending: Vec<(Addr, Constants)>,
}

impl Search<'_> {
    fn run(&mut self, blocks: Blocks<'_>) {
        let limit = if self.bounds.is_some() { MAX_BLOCKS } else { MAX_UNNAMED_BLOCKS };
        // Tables are read an entry at a time, so that one is seldom read on into another that is
        // not known yet.
        while !self.pending.is_empty() || self.read_tables() {
            let Some((start, mut constants)) = self.pending.pop() else { continue };
            let full = self.found.len() >= limit;
            let block = match self.found.entry(start) {
                Entry::Vacant(_) if full => continue,
                Entry::Vacant(place) => place.insert((blocks(start), constants.clone())).0.clone(),
                Entry::Occupied(mut known) => {
                    if !known.get_mut().1.meet(&constants) {
                        continue;
                    }
                    constants = known.get().1.clone();
                    known.get().0.clone()
                }
            };
            let target = constants.run(&block, &self.callees.image);
            if self
                .exits
                .get(&block.end)
                .is_none_or(|way| way.target != target && way.target != Target::Unknown)
            {
                self.record_exit(&block, target, &constants, blocks);
            }
            let way = &self.exits[&block.end];
            self.pending.extend(
                way.successors.iter().chain(&way.pad).map(|&next| (next, constants.clone())),
            );
            for table in self.tables.iter_mut().filter(|table| table.exit == block.end) {
                table.constants.meet(&constants);
            }
        }
    }

    fn record_exit(
        &mut self,
        block: &Block,
        mut target: Target,
        constants: &Constants,
        blocks: Blocks<'_>,
    ) {
        let earlier = self.exits.remove(&block.end);
        if earlier.is_some() {
            target = Target::Unknown;
        }
        let successors = earlier.map_or_else(Vec::new, |way| way.successors);
        let mut way = Way { target, ending: Ending::Branches, successors, pad: None };
        match (&block.exit, target) {
            (Exit::Jump(_), Target::Known(next)) => self.jump(&mut way, next, blocks),
            (&Exit::Branch { then, otherwise, .. }, _) => {
                self.jump(&mut way, then, blocks);
                self.jump(&mut way, otherwise, blocks);
            }
            (Exit::Jump(_), Target::Table(table)) => {
                self.tables.push(OpenTable {
                    table,
                    exit: block.end,
                    constants: constants.clone(),
                    next: Some(0),
                });
                // Other compilers move some of a table's targets out of the function.
                if !self.rust {
                    way.ending = Ending::Escapes;
                }
            }
            (Exit::Call(_), _) => self.call(&mut way, block.end, blocks),
            (Exit::Return(_), _) => way.ending = Ending::Returns,
            (Exit::Trap(_), _) => way.ending = Ending::Traps,
            (Exit::Syscall, _) => {
                way.ending = Ending::Escapes;
                self.jump(&mut way, block.end, blocks);
            }
            _ => way.ending = Ending::Escapes,
        }
        self.exits.insert(block.end, way);
    }

    fn jump(&self, way: &mut Way, next: Addr, blocks: Blocks<'_>) {
        if self.is_inside(next) {
            way.successors.push(next);
        } else if !self.with_pads && !self.callees.may_return(next, blocks) {
            // A tail call that never returns is a dead end for control flow, but it reads its arguments.
        } else {
            way.ending = Ending::Escapes;
        }
    }

    fn call(&self, way: &mut Way, return_address: Addr, blocks: Blocks<'_>) {
        let image = &self.callees.image;
        let callee = if let Target::Known(callee) = way.target { Some(callee) } else { None };
        if self.is_inside(return_address)
            && callee.is_none_or(|callee| self.callees.may_return(callee, blocks))
        {
            way.successors.push(return_address);
        }
        let rust =
            |callee| image.symbols().function_at(callee).is_some_and(|symbol| is_rust(symbol.raw));
        way.ending = Ending::Calls { rust: self.with_pads && callee.is_some_and(rust) };
        if self.with_pads
            && let Landing::Cleanup(pad) | Landing::Catch(pad) = image.landing(return_address)
        {
            way.pad = Some(pad);
        }
    }

    fn is_inside(&self, addr: Addr) -> bool {
        match &self.bounds {
            Some(bounds) => bounds.contains(&addr),
            None => {
                self.callees.image.code(addr).is_some()
                    && self.callees.image.symbols().function_at(addr).is_none()
            }
        }
    }

    /// Takes one more entry from each table, and tells whether any had one.
    fn read_tables(&mut self) -> bool {
        let mut progress = false;
        for at in 0..self.tables.len() {
            let OpenTable { table, exit, next: Some(index), .. } = self.tables[at] else {
                continue;
            };
            let in_another = index > 0
                && self.tables.iter().any(|other| other.table.start == table.entry_address(index));
            let target = table.entry(&self.callees.image, index).filter(|_| !in_another);
            let inside = target.filter(|&target| self.is_inside(target));
            // A case that cannot happen may point just past the function.
            let impossible =
                target.is_some() && target == self.bounds.as_ref().map(|bounds| bounds.end);
            let goes_on = inside.is_some() || impossible;
            self.tables[at].next =
                Some(index + 1).filter(|&next| goes_on && next < MAX_TABLE_ENTRIES);
            progress |= goes_on;

            let way = self.exits.get_mut(&exit).expect("a table belongs to a recorded exit");
            // A table of addresses may hold other functions, which are then tail calls.
            let leaves =
                !goes_on && (index == 0 || table.entry_address(1) != table.start.offset(4));
            if leaves || index + 1 == MAX_TABLE_ENTRIES {
                way.ending = Ending::Escapes;
            }
            if let Some(target) = inside.filter(|target| !way.successors.contains(target)) {
                way.successors.push(target);
                self.pending.push((target, self.tables[at].constants.clone()));
            }
        }
        progress
    }

    fn finish(self, entry: Addr) -> Graph {
        let mut blocks: Vec<_> =
            self.found.into_iter().map(|(start, (block, _))| (start, block)).collect();
        blocks.sort_unstable_by_key(|&(start, _)| start);
        let index = |addr: &Addr| blocks.binary_search_by_key(addr, |&(start, _)| start).ok();
        let nodes = blocks.iter().map(|(start, block)| {
            let mut node = Node {
                start: *start,
                end: block.end,
                block: block.clone(),
                instructions: block.marks.len(),
                ending: Ending::FallsThrough,
                successors: SmallVec::new(),
                pad: None,
                popped: None,
                entrances: 0,
                doomed: false,
            };
            let inner = block
                .marks
                .iter()
                .enumerate()
                .skip(1)
                .find_map(|(at, mark)| Some((at, index(&mark.addr)?)));
            if let Some((instructions, next)) = inner {
                (node.instructions, node.end) = (instructions, blocks[next].0);
                node.successors.push(next);
                return node;
            }
            let way = &self.exits[&block.end];
            let complete = way.successors.iter().chain(&way.pad).all(|next| index(next).is_some());
            node.ending = if complete { way.ending } else { Ending::Escapes };
            node.successors.extend(way.successors.iter().filter_map(index));
            node.successors.sort_unstable();
            node.successors.dedup();
            node.pad = way.pad.as_ref().and_then(index);
            node.popped = node.pad.and_then(|_| self.callees.image.pushed_arguments(block.end));
            node
        });
        Graph {
            nodes: nodes.collect(),
            entry: index(&entry).expect("the entry is read first"),
            rust: self.rust,
        }
    }
}
