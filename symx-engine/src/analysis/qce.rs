//! Query count estimation (Kuznetsov, Kinder, Bucur and Candea, PLDI 2012; US patent 9,141,354).
//!
//! `Qt` estimates the queries that follow a point, and `Qadd(v)` those that depend on the variable
//! `v`, which is *hot* if `Qadd(v) > α·Qt`. A query is a branch that is not a panic check, or an access
//! through a computed address. The variables are registers and frame slots. A call adds its callee's
//! estimates, for the arguments that are in registers.

use super::callees::Callees;
use super::frame::Frame;
use super::graph::{Ending, Graph, Node};
use super::order::Order;
use super::targets::{CALLEE_SAVED, Constants, Target};
use crate::ir::{Addr, Exit, Op, Slot, Src};
use std::ops::Range;
use std::rc::Rc;

/// The share of the queries that makes a variable hot.
const ALPHA: f32 = 0.02;
/// The chance that one side of a branch is feasible.
const BETA: f32 = 0.6;
/// How often a loop is taken to run.
const KAPPA: usize = 10;
/// Counts stop growing here, so that they stay finite.
const MOST: f32 = 1e6;
/// The most counts that are kept for one function. Nothing is hot in a larger one.
const MAX_COUNTS: usize = 1 << 21;
/// Calls are followed this deep, into functions of up to this many bytes. Each has to be lifted.
const CALL_DEPTH: u32 = 2;
const LARGEST_CALLEE: u64 = 512;

const ARGUMENTS: [Slot; 6] = [Slot::RDI, Slot::RSI, Slot::RDX, Slot::RCX, Slot::R8, Slot::R9];

/// The estimates at one point.
#[derive(Clone)]
struct Counts {
    total: f32,
    /// The registers, then the frame's cells.
    added: Vec<f32>,
}

/// The estimates at the entry of a function.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    total: f32,
    arguments: [f32; ARGUMENTS.len()],
}

impl Entry {
    /// That of the function which the node calls, if it is known and `depth` more calls may be followed.
    fn called_by(node: &Node, callees: &Callees, depth: u32) -> Option<Self> {
        let (image, depth) = (&callees.image, depth.checked_sub(1)?);
        matches!(node.ending, Ending::Calls { .. }).then_some(())?;
        let Target::Known(start) = Constants::default().run(&node.block, image) else {
            return None;
        };
        if let Some(&known) = callees.estimates.borrow().get(&(start, depth)) {
            return Some(known);
        }
        image.symbols().own_function_at(start).filter(|it| it.end.0 - start.0 <= LARGEST_CALLEE)?;
        let mut blocks = |start| Rc::new(crate::x86::lift(start, &|addr| image.code(addr)));
        let graph = Graph::build(callees, start, false, &mut blocks);
        let estimates = Estimates::within(&graph, &Frame::of(&graph), callees, depth);
        let Counts { total, added } = estimates.counts.get(graph.entry)?;
        let entry = Self { total: *total, arguments: ARGUMENTS.map(|slot| added[slot.index()]) };
        callees.estimates.borrow_mut().insert((start, depth), entry);
        Some(entry)
    }
}

pub struct Estimates {
    /// The offsets at which accesses start or end, sorted. A cell lies between two neighbours.
    edges: Vec<i64>,
    /// At the start of each node.
    counts: Vec<Counts>,
}

impl Estimates {
    pub fn of(graph: &Graph, frame: &Frame, callees: &Callees) -> Self {
        Self::within(graph, frame, callees, CALL_DEPTH)
    }

    fn within(graph: &Graph, frame: &Frame, callees: &Callees, depth: u32) -> Self {
        let accesses = frame.nodes.iter().flat_map(|node| &node.accesses);
        let mut edges: Vec<i64> =
            accesses.flat_map(|access| [access.bytes.start, access.bytes.end]).collect();
        edges.sort_unstable();
        edges.dedup();
        let variables = Slot::REGISTERS + edges.len();
        if variables * graph.nodes.len() > MAX_COUNTS {
            return Self { edges, counts: Vec::new() };
        }
        let none = Counts { total: 0.0, added: vec![0.0; variables] };
        let mut estimates = Self { edges, counts: vec![none.clone(); graph.nodes.len()] };

        // Each pass from the last node to the first unrolls every loop once more.
        let order = Order::of(graph);
        let mut nodes: Vec<usize> =
            (0..graph.nodes.len()).filter(|&at| !graph.nodes[at].doomed).collect();
        nodes.sort_unstable_by_key(|&at| std::cmp::Reverse(order.rank[at]));
        let loops = |&at: &usize| {
            graph.nodes[at].successors.iter().any(|&next| order.back_edge(at, next).is_some())
        };
        for _ in 0..if nodes.iter().any(loops) { KAPPA } else { 1 } {
            for &at in &nodes {
                let callee = Entry::called_by(&graph.nodes[at], callees, depth).unwrap_or_default();
                estimates.counts[at] = estimates.before((graph, frame), at, callee, none.clone());
            }
        }
        estimates
    }

    /// The counts at the start of a node, from those of its successors and its callee.
    fn before(
        &self,
        (graph, frame): (&Graph, &Frame),
        at: usize,
        callee: Entry,
        mut counts: Counts,
    ) -> Counts {
        let node = &graph.nodes[at];
        let ways = || node.successors.iter().filter(|&&next| !graph.nodes[next].doomed);
        let forks = ways().count() > 1;
        let weight = if forks { 2.0 * BETA / ways().count() as f32 } else { 1.0 };
        for after in ways().map(|&next| &self.counts[next]) {
            counts.total += weight * after.total;
            counts
                .added
                .iter_mut()
                .zip(&after.added)
                .for_each(|(own, after)| *own += weight * after);
        }

        let mut slots = counts.added[..Slot::REGISTERS].to_vec();
        slots.resize(usize::from(node.block.slots).max(Slot::REGISTERS), 0.0);
        if matches!(node.ending, Ending::Calls { .. }) {
            pass_through_call(node, &mut slots);
            counts.total += callee.total;
            ARGUMENTS
                .iter()
                .zip(callee.arguments)
                .for_each(|(slot, added)| slots[slot.index()] += added);
        }
        match node.block.exit {
            _ if node.ending == Ending::FallsThrough => {}
            Exit::Branch { .. } if !forks => {}
            Exit::Branch { cond: slot, .. }
            | Exit::Jump(Src::Slot(slot))
            | Exit::Call(Src::Slot(slot)) => {
                slots[slot.index()] += 1.0;
                counts.total += 1.0;
            }
            _ => {}
        }

        let mut accesses =
            frame.nodes.get(at).map_or(&[][..], |own| &own.accesses).iter().rev().peekable();
        for (index, op) in node.ops().iter().enumerate().rev() {
            let result = op.dst().map_or(0.0, |dst| std::mem::take(&mut slots[dst.index()]));
            let cells = accesses
                .next_if(|access| access.op == index)
                .map(|access| self.cells(&access.bytes));
            let mut add = |slot: Slot, count: f32| {
                slots[slot.index()] = (slots[slot.index()] + count).min(MOST)
            };
            match (*op, cells) {
                (Op::Store { a, .. }, Some(cells)) => {
                    let stored =
                        counts.added[cells].iter_mut().map(std::mem::take).fold(0.0, f32::max);
                    if let Src::Slot(slot) = a {
                        add(slot, stored);
                    }
                }
                (_, Some(cells)) => counts.added[cells]
                    .iter_mut()
                    .for_each(|cell| *cell = (*cell + result).min(MOST)),
                (
                    Op::Load { base: Src::Slot(base), .. }
                    | Op::Store { base: Src::Slot(base), .. },
                    None,
                ) => {
                    add(base, result + 1.0);
                    counts.total += 1.0;
                }
                // What a write to part of a register keeps is seldom read.
                (Op::Insert { low: 0, a, .. }, None) => {
                    if let Src::Slot(slot) = a {
                        add(slot, result);
                    }
                }
                _ => op.reads(|slot| add(slot, result)),
            }
        }
        counts.added[..Slot::REGISTERS].copy_from_slice(&slots[..Slot::REGISTERS]);
        counts.total = counts.total.min(MOST);
        counts.added.iter_mut().for_each(|added| *added = added.min(counts.total));
        counts
    }

    /// The variables that overlap these frame bytes.
    fn cells(&self, bytes: &Range<i64>) -> Range<usize> {
        let first = self.edges.partition_point(|&edge| edge <= bytes.start).saturating_sub(1);
        let end = self.edges.partition_point(|&edge| edge < bytes.end);
        Slot::REGISTERS + first..Slot::REGISTERS + end.max(first)
    }

    pub fn at<'a>(&'a self, frame: &Frame, node: Option<usize>) -> Hot<'a> {
        let rsp = node.and_then(|node| Some(frame.nodes.get(node)?.rsp[0]));
        Hot { estimates: self, counts: node.and_then(|node| self.counts.get(node)), rsp }
    }
}

/// A call's result is taken to depend on the arguments that its block sets up.
fn pass_through_call(node: &Node, slots: &mut [f32]) {
    let result = slots[Slot::RAX.index()].max(slots[Slot::RDX.index()]);
    (0..Slot::REGISTERS)
        .filter(|slot| !CALLEE_SAVED.contains(slot))
        .for_each(|slot| slots[slot] = 0.0);
    for argument in
        node.ops().iter().filter_map(|op| op.dst()).filter(|slot| ARGUMENTS.contains(slot))
    {
        slots[argument.index()] = result;
    }
}

/// The hot variables at one point of a function. None is hot at a point that is not known.
#[derive(Clone, Copy)]
pub struct Hot<'a> {
    estimates: &'a Estimates,
    counts: Option<&'a Counts>,
    /// The offset of `rsp` from its value at the entry.
    rsp: Option<i64>,
}

impl Hot<'_> {
    pub fn register(&self, slot: Slot) -> bool {
        self.any_of(slot.index()..slot.index() + 1)
    }

    /// For the `len` bytes at `addr`, given the value of `rsp` at this point.
    pub fn memory(&self, rsp: u64, addr: Addr, len: usize) -> bool {
        let Some(base) = self.rsp else { return false };
        let start = base.wrapping_add(addr.0.wrapping_sub(rsp) as i64);
        self.any_of(self.estimates.cells(&(start..start.saturating_add(len as i64))))
    }

    fn any_of(&self, variables: Range<usize>) -> bool {
        self.counts.is_some_and(|counts| {
            counts.added[variables].iter().any(|&added| added > ALPHA * counts.total)
        })
    }
}
