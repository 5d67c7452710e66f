//! A script's control-flow graph, as far as `log_hlpc` has shown it.

use crate::outcome::{Line, ScriptCoverage, ScriptInstruction};
use crate::tuning::world::RARE_SUCCESSOR;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::Cell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

/// An instruction of the script that some path has run.
#[derive(Debug)]
pub struct Instruction {
    pub pc: u64,
    /// Counts up in the order of discovery.
    pub index: usize,
    opcode: u32,
    distance: Cell<u32>,
}

impl Instruction {
    /// How many instructions lie between this one and a branch that has gone only one way, as of the
    /// last [`Graph::measure`]. It is `u32::MAX` if there is none ahead.
    pub fn distance(&self) -> u32 {
        self.distance.get()
    }
}

struct Node {
    instruction: Rc<Instruction>,
    successors: SmallVec<[usize; 2]>,
}

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    by_pc: FxHashMap<u64, usize>,
    /// The file and line of each declared instruction, reached or not.
    declared: FxHashMap<u64, (Rc<str>, u32)>,
    /// Whether there are edges that the distances do not reflect.
    has_grown: bool,
}

impl Graph {
    /// Records that the instruction at `pc` ran next after `previous`.
    pub(super) fn step(
        &mut self,
        previous: Option<&Instruction>,
        pc: u64,
        opcode: u32,
    ) -> Rc<Instruction> {
        let index = *self.by_pc.entry(pc).or_insert_with(|| {
            let index = self.nodes.len();
            let instruction = Rc::new(Instruction { pc, index, opcode, distance: Cell::new(0) });
            self.nodes.push(Node { instruction, successors: SmallVec::new() });
            index
        });
        if let Some(successors) = previous.map(|from| &mut self.nodes[from.index].successors)
            && !successors.contains(&index)
        {
            successors.push(index);
            self.has_grown = true;
        }
        Rc::clone(&self.nodes[index].instruction)
    }

    pub(super) fn declare(&mut self, pc: u64, file: &str, line: u32) {
        self.declared.insert(pc, (file.into(), line));
    }

    /// The file and line of the instruction with this index, if it was declared.
    pub fn line(&self, index: usize) -> Option<(&str, u32)> {
        let (file, line) = self.declared.get(&self.nodes[index].instruction.pc)?;
        Some((file, *line))
    }

    /// Brings every [`Instruction::distance`] up to date.
    pub fn measure(&mut self) {
        if !std::mem::take(&mut self.has_grown) {
            return;
        }
        let mut predecessors = vec![SmallVec::<[usize; 2]>::new(); self.nodes.len()];
        for node in &self.nodes {
            node.instruction.distance.set(u32::MAX);
            node.successors.iter().for_each(|&to| predecessors[to].push(node.instruction.index));
        }
        let mut queue: VecDeque<_> = self.open_branches().map(|index| (index, 0)).collect();
        while let Some((index, distance)) = queue.pop_front() {
            let known = &self.nodes[index].instruction.distance;
            if known.get() == u32::MAX {
                known.set(distance);
                queue.extend(predecessors[index].iter().map(|&from| (from, distance + 1)));
            }
        }
    }

    /// The instructions that have had one successor, though their opcode tends to have more.
    fn open_branches(&self) -> impl Iterator<Item = usize> {
        let mut opcodes: FxHashMap<u32, (u32, u32)> = FxHashMap::default();
        for node in &self.nodes {
            let (seen, branched) = opcodes.entry(node.instruction.opcode).or_default();
            *seen += 1;
            *branched += u32::from(node.successors.len() > 1);
        }
        let open = self.nodes.iter().filter(move |node| {
            let (seen, branched) = opcodes[&node.instruction.opcode];
            node.successors.len() < 2 && branched * RARE_SUCCESSOR >= seen
        });
        open.map(|node| node.instruction.index)
    }

    /// What the report says about the script, if there is one.
    pub fn coverage(&self) -> Option<ScriptCoverage> {
        let describe = |node: &Node| {
            let mut next: Vec<_> =
                node.successors.iter().map(|&to| self.nodes[to].instruction.pc).collect();
            next.sort_unstable();
            ScriptInstruction { pc: node.instruction.pc, opcode: node.instruction.opcode, next }
        };
        let mut instructions: Vec<_> = self.nodes.iter().map(describe).collect();
        instructions.sort_by_key(|instruction| instruction.pc);
        let mut lines: BTreeMap<(&str, u32), bool> = BTreeMap::new();
        for (pc, (file, line)) in &self.declared {
            *lines.entry((file, *line)).or_default() |= self.by_pc.contains_key(pc);
        }
        let lines = lines.into_iter().map(|((file, line), reached)| Line {
            file: file.to_owned(),
            line,
            reached,
            case: None,
        });
        let coverage = ScriptCoverage { instructions, lines: lines.collect() };
        (coverage != ScriptCoverage::default()).then_some(coverage)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: u32 = 0;
    const JUMP_IF: u32 = 1;

    fn run(graph: &mut Graph, trace: &[(u64, u32)]) -> Vec<Rc<Instruction>> {
        let mut ran: Vec<Rc<Instruction>> = Vec::new();
        for &(pc, opcode) in trace {
            ran.push(graph.step(ran.last().map(|last| &**last), pc, opcode));
        }
        graph.measure();
        ran
    }

    #[test]
    fn distances_lead_to_the_branch_that_has_gone_one_way() {
        let mut graph = Graph::default();
        let ran = run(&mut graph, &[(0, JUMP_IF), (1, PLAIN), (2, JUMP_IF), (3, PLAIN)]);
        let distances = || ran.iter().map(|it| it.distance()).collect::<Vec<_>>();
        run(&mut graph, &[(0, JUMP_IF), (3, PLAIN)]);
        assert_eq!(distances(), [2, 1, 0, u32::MAX]);
        run(&mut graph, &[(2, JUMP_IF), (4, PLAIN)]);
        assert_eq!(distances(), [u32::MAX; 4]);
    }

    #[test]
    fn a_line_is_reached_if_any_of_its_instructions_is() {
        let mut graph = Graph::default();
        assert_eq!(graph.coverage(), None);
        for (pc, line) in [(0, 1), (1, 1), (2, 2)] {
            graph.declare(pc, "script", line);
        }
        run(&mut graph, &[(0, PLAIN)]);
        let lines = graph.coverage().unwrap().lines;
        let reached: Vec<_> = lines.iter().map(|line| (line.line, line.reached)).collect();
        assert_eq!(reached, [(1, true), (2, false)]);
    }
}
