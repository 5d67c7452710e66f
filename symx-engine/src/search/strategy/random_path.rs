//! KLEE's random path: walk down the tree of forks, tossing a coin at each.

use super::{Strategy, Ticket, Traits};

#[derive(Clone, Copy)]
enum Node {
    /// The running task, or one that is gone.
    Empty,
    Waiting(Ticket),
    Fork([u32; 2]),
}

pub struct RandomPath {
    /// The root comes first.
    nodes: Vec<Node>,
    /// Where the running task is.
    current: usize,
    rng: fastrand::Rng,
}

impl RandomPath {
    pub fn new(seed: u64) -> Self {
        Self { nodes: vec![Node::Empty], current: 0, rng: fastrand::Rng::with_seed(seed) }
    }
}

impl Strategy for RandomPath {
    fn add(&mut self, ticket: Ticket, _: &Traits) {
        let first = self.nodes.len() as u32;
        self.nodes.extend([Node::Waiting(ticket), Node::Empty]);
        self.nodes[self.current] = Node::Fork([first, first + 1]);
        self.current = first as usize + 1;
    }

    fn pick(&mut self) -> Option<Ticket> {
        let mut at = 0;
        loop {
            match self.nodes[at] {
                Node::Empty if at == 0 => {
                    self.current = 0;
                    return None;
                }
                Node::Empty => at = 0,
                Node::Waiting(ticket) => {
                    (self.nodes[at], self.current) = (Node::Empty, at);
                    return Some(ticket);
                }
                // A fork with an empty side is replaced by its other side.
                Node::Fork(sides) => match sides.map(|side| self.nodes[side as usize]) {
                    [Node::Empty, other] | [other, Node::Empty] => self.nodes[at] = other,
                    _ => at = sides[usize::from(self.rng.bool())] as usize,
                },
            }
        }
    }
}
