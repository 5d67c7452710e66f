//! Which bytes of its stack frame each operation touches. Offsets count from the entry's `rsp`.

use super::graph::{Ending, Graph, Node};
use super::targets::CALLEE_SAVED;
use crate::expr::{BinOp, Width};
use crate::ir::{Exit, Op, Slot, Src};
use std::ops::Range;

/// A load or a store at a known offset.
#[derive(Clone)]
pub struct Access {
    /// The index of the operation in its block.
    #[cfg_attr(not(feature = "qce"), expect(dead_code))]
    pub op: usize,
    pub bytes: Range<i64>,
    pub is_store: bool,
    /// Whether its instruction moves `rsp`, as a push or a pop does.
    pub moves_rsp: bool,
}

#[derive(Clone, Default)]
pub struct NodeFrame {
    /// The offset of `rsp` at the start, and at the end once any call has returned.
    pub rsp: [i64; 2],
    pub accesses: Vec<Access>,
}

pub struct Frame {
    /// Empty if `rsp` could not be followed, as in a frame that is realigned or of variable size.
    pub nodes: Vec<NodeFrame>,
    /// The lowest offset whose address is used for anything but a direct access.
    pub lowest_escape: Option<i64>,
}

/// For each general register, the offset that it points to.
type Pointers = [Option<i64>; 16];

impl Frame {
    pub fn of(graph: &Graph) -> Self {
        let mut frame =
            Self { nodes: vec![NodeFrame::default(); graph.nodes.len()], lowest_escape: None };
        if frame.follow(graph).is_none() {
            frame.nodes.clear();
        }
        frame
    }

    fn follow(&mut self, graph: &Graph) -> Option<()> {
        let mut before: Vec<Option<Pointers>> = vec![None; graph.nodes.len()];
        before[graph.entry] =
            Some(std::array::from_fn(|register| (register == Slot::RSP.index()).then_some(0)));
        let mut pending = vec![graph.entry];
        while let Some(at) = pending.pop() {
            let node = &graph.nodes[at];
            let after = self.run(at, node, before[at]?)?;
            let mut edges: Vec<_> = node.successors.iter().map(|&next| (next, after)).collect();
            if let Some(pad) = node.pad {
                let mut landed = after;
                landed[Slot::RSP.index()] = Some(after[Slot::RSP.index()]? + node.popped? as i64);
                edges.push((pad, landed));
            }
            for (next, after) in edges {
                let known = before[next].unwrap_or(after);
                let mut agreed = known;
                for (own, other) in
                    agreed.iter_mut().zip(after).filter(|(own, other)| **own != *other)
                {
                    self.escape(own.take());
                    self.escape(other);
                }
                if before[next].replace(agreed) != Some(agreed) {
                    pending.push(next);
                }
            }
        }
        before.iter().all(Option::is_some).then_some(())
    }

    fn escape(&mut self, pointer: Option<i64>) {
        self.lowest_escape = self.lowest_escape.into_iter().chain(pointer).min();
    }

    /// Records the accesses of one node, and gives the pointers after it.
    fn run(&mut self, at: usize, node: &Node, before: Pointers) -> Option<Pointers> {
        let mut slots = vec![None; usize::from(node.block.slots).max(Slot::REGISTERS)];
        slots[..16].copy_from_slice(&before);
        let mut accesses = Vec::new();
        for instruction in node.instructions() {
            let moves_rsp =
                node.block.ops[instruction.clone()].iter().any(|op| op.dst() == Some(Slot::RSP));
            for index in instruction {
                let op = &node.block.ops[index];
                if let Op::Load { w, base, disp, .. } | Op::Store { w, base, disp, .. } = *op
                    && let Some(start) = pointer(&slots, base).map(|base| base + i64::from(disp))
                {
                    let is_store = op.dst().is_none();
                    accesses.push(Access {
                        op: index,
                        bytes: start..start + w.bytes() as i64,
                        is_store,
                        moves_rsp,
                    });
                }
                self.step(node, op, &mut slots);
            }
        }

        let mut after: Pointers = std::array::from_fn(|register| slots[register]);
        let mut rsp = after[Slot::RSP.index()].take()?;
        match node.ending {
            Ending::Calls { .. } => {
                rsp += 8;
                for register in (0..16).filter(|register| !CALLEE_SAVED.contains(register)) {
                    self.escape(after[register].take());
                }
            }
            // A system call may be given any register.
            Ending::Escapes if node.block.exit == Exit::Syscall => {
                after.into_iter().for_each(|held| self.escape(held))
            }
            _ => {}
        }
        after[Slot::RSP.index()] = Some(rsp);
        self.nodes[at] = NodeFrame { rsp: [before[Slot::RSP.index()]?, rsp], accesses };
        Some(after)
    }

    fn step(&mut self, node: &Node, op: &Op, slots: &mut [Option<i64>]) {
        let result = match *op {
            Op::Move { w: Width::W64, a, .. } => pointer(slots, a),
            Op::Bin {
                op: op @ (BinOp::Add | BinOp::Sub),
                w: Width::W64,
                a,
                b: Src::Imm(k),
                ..
            } if i32::try_from(k as i64).is_ok() => {
                pointer(slots, a).map(|offset| op.eval(Width::W64, offset as u64, k) as i64)
            }
            Op::Load { .. } | Op::Check { .. } => None,
            // One bit, such as a flag of `add rsp`, cannot lead back to the frame.
            Op::Bin { op, w, .. } if op.result_width(w) == Width::BOOL => None,
            Op::Store { a, .. } => {
                self.escape(pointer(slots, a));
                None
            }
            Op::Native { index } => {
                let native = &node.block.native[usize::from(index)];
                native.reads.iter().for_each(|slot| self.escape(slots[slot.index()]));
                native.writes.iter().for_each(|slot| slots[slot.index()] = None);
                None
            }
            _ => {
                op.reads(|slot| self.escape(slots[slot.index()]));
                None
            }
        };
        if let Some(dst) = op.dst() {
            slots[dst.index()] = result;
            // Only the general registers are followed from block to block.
            if (16..Slot::REGISTERS).contains(&dst.index()) {
                self.escape(result);
            }
        }
    }
}

fn pointer(slots: &[Option<i64>], src: Src) -> Option<i64> {
    match src {
        Src::Slot(slot) => slots[slot.index()],
        Src::Imm(_) => None,
    }
}
