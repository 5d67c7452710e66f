//! A weak topological order (Bourdoncle, 1993): the strongly connected components in topological
//! order, each as its head followed by the same order of the rest.

use super::graph::Graph;

pub struct Order {
    /// For each node.
    pub rank: Vec<u32>,
    /// For the head of a loop, the rank between its last node and what follows.
    loop_end: Vec<Option<u32>>,
}

enum Step {
    /// A component, with its head first.
    Place(Vec<usize>),
    CloseLoop(usize),
}

impl Order {
    pub fn of(graph: &Graph) -> Self {
        let count = graph.nodes.len();
        let mut order = Self { rank: vec![0; count], loop_end: vec![None; count] };
        let mut finder = Components { graph, number: vec![OUTSIDE; count] };
        let all: Vec<usize> = std::iter::once(graph.entry).chain(0..count).collect();
        let mut components = finder.among(&all, &all);
        components.sort_by_key(|component| graph.nodes[component[0]].doomed);

        let mut steps: Vec<Step> = components.into_iter().map(Step::Place).collect();
        let mut rank = 0;
        while let Some(step) = steps.pop() {
            match step {
                Step::CloseLoop(head) => order.loop_end[head] = Some(rank),
                Step::Place(component) => {
                    let (head, body) = (component[0], &component[1..]);
                    let successors = &graph.nodes[head].successors;
                    order.rank[head] = rank;
                    if !body.is_empty() || successors.contains(&head) {
                        steps.push(Step::CloseLoop(head));
                        steps.extend(finder.among(body, successors).into_iter().map(Step::Place));
                    }
                }
            }
            rank += 1;
        }
        order
    }

    /// The rank that ends the loop, if the edge goes from inside a loop to its head.
    pub fn back_edge(&self, from: usize, to: usize) -> Option<u32> {
        self.loop_end[to].filter(|&end| (self.rank[to]..end).contains(&self.rank[from]))
    }
}

const UNSEEN: usize = usize::MAX - 1;
/// Not among the nodes in question, or already in a component.
const OUTSIDE: usize = usize::MAX;

/// Gabow's path-based search for strongly connected components, without recursion.
struct Components<'a> {
    graph: &'a Graph,
    /// A node's place on the stack of open nodes.
    number: Vec<usize>,
}

impl Components<'_> {
    /// The components of `members` that `roots` reach, last first. Each starts with the node at
    /// which it was entered.
    fn among(&mut self, members: &[usize], roots: &[usize]) -> Vec<Vec<usize>> {
        members.iter().for_each(|&node| self.number[node] = UNSEEN);
        let (mut components, mut open, mut boundaries) = (Vec::new(), Vec::new(), Vec::new());
        // Each node on the search's path, with the successors that it has yet to try.
        let mut path: Vec<(Option<usize>, &[usize])> = vec![(None, roots)];
        while let Some((node, untried)) = path.last_mut() {
            let Some(&next) = untried.split_off_first() else {
                if let Some(node) = *node
                    && let Some(start) = boundaries.pop_if(|start| *start == self.number[node])
                {
                    let component = open.split_off(start);
                    component.iter().for_each(|&member: &usize| self.number[member] = OUTSIDE);
                    components.push(component);
                }
                path.pop();
                continue;
            };
            match self.number[next] {
                OUTSIDE => {}
                UNSEEN => {
                    self.number[next] = open.len();
                    boundaries.push(open.len());
                    open.push(next);
                    path.push((Some(next), &self.graph.nodes[next].successors));
                }
                number => while boundaries.pop_if(|start| *start > number).is_some() {},
            }
        }
        components
    }
}
