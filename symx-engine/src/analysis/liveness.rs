//! Which registers and frame bytes may be read before they are written.

use super::Point;
use super::frame::Frame;
use super::graph::{Ending, Graph, Node};
use super::targets::CALLEE_SAVED;
use crate::ir::{Addr, Exit, Flag, Op, Slot, Src};
use std::ops::Range;

/// What will become of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    /// It is certainly never read.
    Dead,
    /// No read was seen, but a callee or a pointer could reach it.
    Unlikely,
    Live,
}

/// A set of the slots that outlive a block.
type Registers = u128;

const fn set_of(slots: &[usize]) -> Registers {
    match slots {
        [] => 0,
        [first, rest @ ..] => 1 << *first | set_of(rest),
    }
}

const fn span(first: Slot, count: usize) -> Registers {
    ((1 << count) - 1) << first.index()
}

const ALL: Registers = span(Slot::RAX, Slot::REGISTERS);
const FLAGS: Registers = span(Slot::flag(Flag::Overflow), 9);
const VECTORS: Registers = span(Slot::vector(0, 0), 64);
/// The callee-saved registers, and the processor's modes.
const PRESERVED: Registers = set_of(&CALLEE_SAVED) | ALL & !span(Slot::RAX, 16) & !FLAGS & !VECTORS;
/// With `rax`, which counts a variadic call's vectors, and `r10`, the static chain.
const ARGUMENTS: Registers = set_of(&[0, 1, 2, 6, 7, 8, 9, 10]) | span(Slot::vector(0, 0), 32);
const USUAL_RESULTS: Registers =
    set_of(&[0, 2]) | span(Slot::vector(0, 0), 1) | span(Slot::vector(1, 0), 1);
/// LLVM returns a larger aggregate in `rcx` and in two more vectors.
const RESULTS: Registers = set_of(&[0, 1, 2]) | span(Slot::vector(0, 0), 16);

/// The most frame bytes that are followed.
const MAX_FRAME: i64 = 1 << 13;

/// What is live at one point.
#[derive(Clone, PartialEq, Eq)]
struct Sets {
    possible: Registers,
    likely: Registers,
    /// Bit `n` stands for the byte at offset `-1 - n`.
    bytes: Vec<u64>,
}

impl Sets {
    fn absorb(&mut self, other: &Self) {
        self.possible |= other.possible;
        self.likely |= other.likely;
        self.bytes.iter_mut().zip(&other.bytes).for_each(|(own, other)| *own |= other);
    }

    fn byte(&self, offset: i64) -> Option<bool> {
        let bit = usize::try_from(!offset).ok()?;
        Some(self.bytes.get(bit / 64)? >> (bit % 64) & 1 == 1)
    }

    fn set_bytes(&mut self, offsets: Range<i64>, live: bool) {
        for bit in offsets.filter_map(|offset| usize::try_from(!offset).ok()) {
            if let Some(word) = self.bytes.get_mut(bit / 64) {
                *word = *word & !(1 << (bit % 64)) | u64::from(live) << (bit % 64);
            }
        }
    }
}

/// What one node does to the registers.
#[derive(Default)]
struct Effect {
    reads: Registers,
    /// Without the old value that a write to part of a register keeps.
    real_reads: Registers,
    writes: Registers,
}

impl Effect {
    fn of(node: &Node) -> Self {
        let bit = |slot: Slot| if slot.index() < Slot::REGISTERS { 1 << slot.0 } else { 0 };
        let mut effect = Self::default();
        for op in node.ops() {
            let (mut reads, mut writes) = (0, op.dst().map_or(0, bit));
            op.reads(|slot| reads |= bit(slot));
            if let Op::Native { index } = *op {
                let native = &node.block.native[usize::from(index)];
                native.reads.iter().for_each(|&slot| reads |= bit(slot));
                native.writes.iter().for_each(|&slot| writes |= bit(slot));
            }
            let kept = match *op {
                Op::Insert { into: into @ Src::Slot(slot), a, .. } if a != into => bit(slot),
                _ => 0,
            };
            effect.read(reads, kept);
            effect.writes |= writes;
        }
        if node.ending != Ending::FallsThrough
            && let Exit::Jump(Src::Slot(slot))
            | Exit::Call(Src::Slot(slot))
            | Exit::Return(slot)
            | Exit::Branch { cond: slot, .. } = node.block.exit
        {
            effect.read(bit(slot), 0);
        }
        effect
    }

    fn read(&mut self, reads: Registers, kept: Registers) {
        self.reads |= reads & !self.writes;
        self.real_reads |= reads & !kept & !self.writes;
    }
}

pub struct Liveness {
    /// For each node: at its start, and at its end.
    sets: Vec<[Sets; 2]>,
    /// Whether a frame byte that no access reads is certainly dead.
    frame_is_private: bool,
}

impl Liveness {
    pub fn of(graph: &Graph, frame: &Frame) -> Self {
        let accesses = || frame.nodes.iter().flat_map(|node| &node.accesses);
        let size =
            accesses().map(|access| -access.bytes.start).max().unwrap_or(0).clamp(0, MAX_FRAME);
        let none = Sets { possible: 0, likely: 0, bytes: vec![0; (size as usize).div_ceil(64)] };
        let (mut loaded, mut pushed) = (none.clone(), none.clone());
        for access in accesses().filter(|access| access.is_store == access.moves_rsp) {
            if access.is_store { &mut pushed } else { &mut loaded }
                .set_bytes(access.bytes.clone(), true);
        }

        let exits = graph.nodes.iter().enumerate().map(|(at, node)| {
            let mut exit = none.clone();
            match node.ending {
                Ending::Calls { rust } => {
                    exit.possible = PRESERVED | ARGUMENTS | if rust { 0 } else { FLAGS };
                    // The unwinder reads the saved registers. The callee reads its arguments, which
                    // start at `rsp` in words that this function never loads.
                    exit.bytes.clone_from(&pushed.bytes);
                    let words =
                        frame.nodes.get(at).map_or(0..0, |own| own.rsp[1].max(-size)..0).step_by(8);
                    for word in words.take_while(|&word| {
                        (word..word + 8).all(|at| loaded.byte(at) != Some(true))
                    }) {
                        exit.set_bytes(word..word + 8, true);
                    }
                }
                // Other compilers let a caller rely on any register that its callee leaves alone.
                Ending::Returns => {
                    exit.possible = if graph.rust { PRESERVED | RESULTS } else { ALL & !FLAGS };
                    exit.likely = PRESERVED | USUAL_RESULTS;
                }
                Ending::Escapes => {
                    (exit.possible, exit.likely) = (ALL, PRESERVED | ARGUMENTS & !VECTORS);
                    exit.bytes.fill(u64::MAX);
                }
                Ending::FallsThrough | Ending::Branches | Ending::Traps => {}
            }
            exit.possible |= 1 << Slot::RSP.0;
            [none.clone(), exit]
        });
        let mut liveness = Self {
            sets: exits.collect(),
            frame_is_private: graph.rust && frame.lowest_escape.is_none(),
        };
        liveness.solve(graph, frame);
        liveness
    }

    fn solve(&mut self, graph: &Graph, frame: &Frame) {
        let effects: Vec<Effect> = graph.nodes.iter().map(Effect::of).collect();
        let mut predecessors = vec![Vec::new(); graph.nodes.len()];
        for (at, node) in graph.nodes.iter().enumerate() {
            node.successors.iter().chain(&node.pad).for_each(|&next| predecessors[next].push(at));
        }
        let mut pending: std::collections::BTreeSet<usize> = (0..graph.nodes.len()).collect();
        while let Some(at) = pending.pop_last() {
            let (node, effect) = (&graph.nodes[at], &effects[at]);
            let mut live = self.sets[at][1].clone();
            node.successors
                .iter()
                .chain(&node.pad)
                .for_each(|&next| live.absorb(&self.sets[next][0]));
            if matches!(node.ending, Ending::Calls { .. }) {
                live.likely &= PRESERVED;
            }
            self.sets[at][1].clone_from(&live);
            live.possible = live.possible & !effect.writes | effect.reads;
            live.likely = live.likely & !effect.writes | effect.real_reads;
            for access in frame.nodes.get(at).into_iter().flat_map(|own| own.accesses.iter().rev())
            {
                live.set_bytes(access.bytes.clone(), !access.is_store);
            }
            if live != self.sets[at][0] {
                self.sets[at][0] = live;
                pending.extend(&predecessors[at]);
            }
        }
    }

    pub(super) fn at<'a>(&'a self, frame: &Frame, point: Option<Point>) -> Live<'a> {
        let place = point.map(|point| match point {
            Point::Start(node) => (node, 0),
            Point::Call(node) => (node, 1),
        });
        Live {
            sets: place.map(|(node, side)| &self.sets[node][side]),
            rsp: place.and_then(|(node, side)| Some(frame.nodes.get(node)?.rsp[side])),
            red_zone: if matches!(point, Some(Point::Start(_))) { 128 } else { 0 },
            lowest_escape: frame.lowest_escape.unwrap_or(0),
            frame_is_private: self.frame_is_private,
        }
    }
}

/// What may still be read at one point of a function.
#[derive(Clone, Copy)]
pub struct Live<'a> {
    sets: Option<&'a Sets>,
    /// The offset of `rsp` from its value at the entry.
    rsp: Option<i64>,
    /// How many bytes below `rsp` belong to this function. During a call they are the callee's.
    red_zone: i64,
    lowest_escape: i64,
    frame_is_private: bool,
}

impl Live<'_> {
    pub fn register(&self, slot: Slot) -> Use {
        match self.sets {
            Some(sets) if sets.possible >> slot.0 & 1 == 0 => Use::Dead,
            Some(sets) if sets.likely >> slot.0 & 1 == 0 => Use::Unlikely,
            _ => Use::Live,
        }
    }

    /// For the `len` bytes at `addr`, given the value of `rsp` at this point. What lies outside the
    /// function's own frame is live.
    pub fn memory(&self, rsp: u64, addr: Addr, len: usize) -> Use {
        let (Some(sets), Some(base)) = (self.sets, self.rsp) else { return Use::Live };
        let start = base.wrapping_add(addr.0.wrapping_sub(rsp) as i64);
        let mut offsets = (0..len as i64).map(|at| start.wrapping_add(at));
        let own = |offset| (base - self.red_zone..self.lowest_escape).contains(&offset);
        if !offsets.all(|offset| own(offset) && sets.byte(offset) == Some(false)) {
            Use::Live
        } else if self.frame_is_private {
            Use::Dead
        } else {
            // No machine code says how far an object reaches on either side of a pointer into it.
            Use::Unlikely
        }
    }
}
