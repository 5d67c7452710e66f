//! Static analysis of one function's machine code: where paths meet, in which order states should
//! run so that they meet there, and which differences between them matter.
//!
//! Only [`Use::Dead`] and the [`checks`] are promises. Everything else guides the search, and costs time when wrong.

mod callees;
pub mod checks;
mod frame;
mod graph;
mod liveness;
mod order;
#[cfg(feature = "qce")]
mod qce;
mod targets;
#[cfg(test)]
mod tests;

use crate::image::Image;
use crate::ir::{Addr, Block, Exit, Src};
use callees::Callees;
use frame::Frame;
use graph::Graph;
use liveness::Liveness;
pub use liveness::{Live, Use};
use order::Order;
#[cfg(feature = "qce")]
pub use qce::Hot;
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::rc::Rc;

/// Gives the lifted block that starts at an address.
pub type Blocks<'a> = &'a mut dyn FnMut(Addr) -> Rc<Block>;

/// The functions that have been analysed.
pub struct Flow {
    callees: Rc<Callees>,
    by_pc: FxHashMap<Addr, Rc<Function>>,
}

impl Flow {
    /// Other functions may run in place of the `redirected` ones.
    pub fn new(image: Rc<Image>, redirected: &[Addr]) -> Self {
        Self { callees: Rc::new(Callees::new(image, redirected)), by_pc: FxHashMap::default() }
    }

    /// The function that holds `pc`. A return address can lie just past its function, so ask about
    /// the byte before it. Code that has no symbol is taken to be what `pc` reaches.
    pub fn function(&mut self, pc: Addr, blocks: Blocks<'_>) -> Rc<Function> {
        if let Some(function) = self.by_pc.get(&pc) {
            return function.clone();
        }
        let symbol = self.callees.image.symbols().function_at(pc);
        let entry = symbol.map_or(pc, |symbol| symbol.start);
        let function = self.by_pc.get(&entry).cloned().unwrap_or_else(|| {
            let graph = Graph::build(&self.callees, entry, false, blocks);
            let order = Order::of(&graph);
            Rc::new(Function { callees: self.callees.clone(), graph, order, data: OnceCell::new() })
        });
        if symbol.is_none() {
            for start in function.starts() {
                self.by_pc.entry(start).or_insert_with(|| function.clone());
            }
        }
        self.by_pc.extend([entry, pc].map(|pc| (pc, function.clone())));
        function
    }
}

/// One function's control flow. An address that it does not know, such as a landing pad, is neither
/// doomed nor a join, and everything is live there.
pub struct Function {
    callees: Rc<Callees>,
    graph: Graph,
    order: Order,
    data: OnceCell<DataFlow>,
}

/// What is worked out only once states meet in the function.
struct DataFlow {
    /// With the landing pads, which read the frame too.
    graph: Graph,
    frame: Frame,
    liveness: Liveness,
    #[cfg(feature = "qce")]
    estimates: OnceCell<qce::Estimates>,
}

impl Function {
    /// Where its basic blocks start, in order.
    pub fn starts(&self) -> impl Iterator<Item = Addr> + '_ {
        self.graph.nodes.iter().map(|node| node.start)
    }

    /// Whether every way on from `pc` ends in a trap or in a call that never returns.
    pub fn doomed(&self, pc: Addr) -> bool {
        self.graph.containing(pc).is_some_and(|node| self.graph.nodes[node].doomed)
    }

    /// The place of `pc` in a weak topological order: a loop's blocks are contiguous, and what
    /// follows the loop ranks later. Doomed blocks rank first.
    pub fn rank(&self, pc: Addr) -> u32 {
        self.order.rank[self.graph.at_or_before(pc)]
    }

    /// If going from the block at `from` to `to` repeats a loop, a rank just after that loop's last
    /// block, where states can wait for each other.
    pub fn back_edge(&self, from: Addr, to: Addr) -> Option<u32> {
        let to = self.graph.starting_at(to)?;
        let from = self
            .graph
            .straight_on(from)
            .find(|&node| self.graph.nodes[node].successors.contains(&to))?;
        self.order.back_edge(from, to)
    }

    /// Whether two or more edges that are not doomed lead to `pc`.
    pub fn is_join(&self, pc: Addr) -> bool {
        self.graph.starting_at(pc).is_some_and(|node| self.is_join_node(node))
    }

    fn is_join_node(&self, node: usize) -> bool {
        let node = &self.graph.nodes[node];
        !node.doomed && node.entrances >= 2
    }

    /// `block` up to the first join inside it, if there is one. The lifter runs on through a join
    /// that it falls into, and a state can only stop between blocks.
    pub fn cut(&self, block: &Block) -> Option<Block> {
        let kept = 1 + block.marks.iter().skip(1).position(|mark| self.is_join(mark.addr))?;
        let join = block.marks[kept];
        Some(Block {
            end: join.addr,
            ops: block.ops[..join.first_op as usize].into(),
            exit: Exit::Jump(Src::Imm(join.addr.0)),
            marks: block.marks[..kept].into(),
            native: block.native.clone(),
            ..*block
        })
    }

    /// What may still be read by a state at the start of the block at `pc`.
    pub fn live(&self, pc: Addr) -> Live<'_> {
        let data = self.data();
        data.liveness.at(&data.frame, data.graph.starting_at(pc).map(Point::Start))
    }

    /// What may still be read while the call that returns to `return_address` is running. Its `rsp`
    /// is that after the return.
    pub fn live_during_call(&self, return_address: Addr) -> Live<'_> {
        let data = self.data();
        data.liveness.at(&data.frame, data.graph.calling(return_address).map(Point::Call))
    }

    /// The variables that would cost many queries after `pc` if they became symbolic.
    #[cfg(feature = "qce")]
    pub fn hot(&self, pc: Addr) -> Hot<'_> {
        let data = self.data();
        let estimates = data
            .estimates
            .get_or_init(|| qce::Estimates::of(&data.graph, &data.frame, &self.callees));
        estimates.at(&data.frame, data.graph.starting_at(pc))
    }

    fn data(&self) -> &DataFlow {
        self.data.get_or_init(|| {
            let image = &self.callees.image;
            let mut blocks = |start| match self.graph.starting_at(start) {
                Some(node) => self.graph.nodes[node].block.clone(),
                None => Rc::new(crate::x86::lift(start, &|addr| image.code(addr))),
            };
            let graph = Graph::build(
                &self.callees,
                self.graph.nodes[self.graph.entry].start,
                true,
                &mut blocks,
            );
            let frame = Frame::of(&graph);
            let liveness = Liveness::of(&graph, &frame);
            DataFlow {
                graph,
                frame,
                liveness,
                #[cfg(feature = "qce")]
                estimates: OnceCell::new(),
            }
        })
    }
}

/// A place in a node at which a state can wait.
#[derive(Clone, Copy)]
enum Point {
    Start(usize),
    /// Inside the call that ends it.
    Call(usize),
}
