//! Reduced ordered binary decision diagrams, under a limit on work.

use crate::tuning::MAX_DIAGRAM_NODES;

/// A truth function. Equal functions have equal numbers.
pub type Function = u32;

pub const FALSE: Function = 0;
pub const TRUE: Function = 1;
/// The level of the two constants, which are below every variable.
const BOTTOM: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Node {
    level: u32,
    /// The function where the variable is false, and where it is true.
    sides: [Function; 2],
}

pub struct Diagrams {
    nodes: Vec<Node>,
    /// Open addressing, at most half full. `FALSE` marks a free place.
    unique: Vec<Function>,
    /// Recent results of [`Self::ite`], after their operands.
    results: Vec<[Function; 4]>,
    work_left: usize,
}

fn place([a, b, c]: [u32; 3], size: usize) -> usize {
    let mixed =
        (u64::from(a) << 32 | u64::from(b)) ^ u64::from(c).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as usize & (size - 1)
}

impl Diagrams {
    pub fn new(work: usize) -> Self {
        let nodes = [FALSE, TRUE].map(|constant| Node { level: BOTTOM, sides: [constant; 2] });
        Self {
            nodes: nodes.into(),
            unique: vec![FALSE; 2048],
            results: vec![[FALSE; 4]; 1024],
            work_left: work,
        }
    }

    pub fn variable(&mut self, level: u32) -> Function {
        self.node(Node { level, sides: [FALSE, TRUE] })
    }

    fn node(&mut self, node: Node) -> Function {
        if node.sides[0] == node.sides[1] {
            return node.sides[0];
        }
        let at = self.find(node);
        if self.unique[at] != FALSE {
            return self.unique[at];
        }
        let made = self.nodes.len() as Function;
        self.unique[at] = made;
        self.nodes.push(node);
        if 2 * self.nodes.len() > self.unique.len() {
            self.unique = vec![FALSE; 2 * self.unique.len()];
            self.results.extend_from_within(..);
            for index in 2..self.nodes.len() {
                let at = self.find(self.nodes[index]);
                self.unique[at] = index as Function;
            }
        }
        made
    }

    /// The place that has the node, or would.
    fn find(&self, node: Node) -> usize {
        let mut at = place([node.level, node.sides[0], node.sides[1]], self.unique.len());
        while self.unique[at] != FALSE && self.nodes[self.unique[at] as usize] != node {
            at = (at + 1) & (self.unique.len() - 1);
        }
        at
    }

    /// `None` once the work is spent, here and below. The recursion is as deep as there are levels.
    pub fn ite(&mut self, c: Function, a: Function, b: Function) -> Option<Function> {
        let (a, b) = (if a == c { TRUE } else { a }, if b == c { FALSE } else { b });
        match (c, a, b) {
            (TRUE, ..) => return Some(a),
            (FALSE, ..) => return Some(b),
            (_, TRUE, FALSE) => return Some(c),
            _ if a == b => return Some(a),
            _ => {}
        }
        let [operands @ .., result] = self.results[place([c, a, b], self.results.len())];
        if operands == [c, a, b] {
            return Some(result);
        }
        self.work_left =
            self.work_left.checked_sub(1).filter(|_| self.nodes.len() < MAX_DIAGRAM_NODES)?;
        let top = |f: Function| self.nodes[f as usize];
        let level = top(c).level.min(top(a).level).min(top(b).level);
        let sides = |f: Function| if top(f).level == level { top(f).sides } else { [f; 2] };
        let (cs, xs, ys) = (sides(c), sides(a), sides(b));
        let sides = [self.ite(cs[0], xs[0], ys[0])?, self.ite(cs[1], xs[1], ys[1])?];
        let result = self.node(Node { level, sides });
        let at = place([c, a, b], self.results.len());
        self.results[at] = [c, a, b, result];
        Some(result)
    }

    pub fn not(&mut self, a: Function) -> Option<Function> {
        self.ite(a, FALSE, TRUE)
    }

    pub fn and(&mut self, a: Function, b: Function) -> Option<Function> {
        self.ite(a.min(b), a.max(b), FALSE)
    }

    pub fn or(&mut self, a: Function, b: Function) -> Option<Function> {
        self.ite(a.min(b), TRUE, a.max(b))
    }

    pub fn xor(&mut self, a: Function, b: Function) -> Option<Function> {
        if a.min(b) == FALSE {
            return Some(a.max(b));
        }
        let flipped = self.not(a.min(b))?;
        self.ite(a.max(b), flipped, a.min(b))
    }

    /// Changes as few of the values of the levels as one descent can, so that `f` holds. It is not `FALSE`.
    pub fn satisfy(&self, mut f: Function, values: &mut [bool]) {
        while f != TRUE {
            let Node { level, sides } = self.nodes[f as usize];
            let value = &mut values[level as usize];
            *value ^= sides[usize::from(*value)] == FALSE;
            f = sides[usize::from(*value)];
        }
    }
}
