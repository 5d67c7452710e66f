//! The first forks, merges and ends of an exploration, for its picture.
//!
//! Whether a question really forks may be settled long after it is asked. So each one is noted, and
//! those that led only one way are left out at the end.

use crate::image::Image;
use crate::ir::Addr;
use crate::outcome::{Step, StepKind};
use crate::tuning::exec::{KEPT_STEPS, NOTED_STEPS, STEP_FRAMES};

struct Node {
    after: Vec<usize>,
    kind: StepKind,
    stack: Vec<Addr>,
}

/// Where a task is in the picture.
#[derive(Clone, Copy, Default)]
pub struct Position {
    /// The last step on its way.
    node: usize,
    /// If that is a question, how many forks the task had made before it.
    asked_at: Option<u32>,
}

pub struct Steps(Vec<Node>);

impl Default for Steps {
    fn default() -> Self {
        Self(vec![Node { after: Vec::new(), kind: StepKind::Start, stack: Vec::new() }])
    }
}

type Stack = Vec<Addr>;

impl Steps {
    /// Notes a question to a task that has forked `depth` times.
    pub fn question(&mut self, at: &mut Position, depth: u32, stack: impl FnOnce() -> Stack) {
        if self.0.len() >= NOTED_STEPS {
            return;
        }
        if at.asked_at == Some(depth) {
            // The last question did not fork, so this one takes its place.
            self.0[at.node].stack = innermost(stack());
        } else {
            self.push(StepKind::Fork, at, None, stack);
            at.asked_at = Some(depth);
        }
    }

    pub fn merge(&mut self, at: &mut Position, other: Position, stack: impl FnOnce() -> Stack) {
        self.push(StepKind::Merge, at, Some(other), stack);
    }

    pub fn end(&mut self, kind: StepKind, at: &mut Position, stack: impl FnOnce() -> Stack) {
        self.push(kind, at, None, stack);
    }

    fn push(
        &mut self,
        kind: StepKind,
        at: &mut Position,
        other: Option<Position>,
        stack: impl FnOnce() -> Stack,
    ) {
        if self.0.len() < NOTED_STEPS {
            let after = [*at].into_iter().chain(other).map(|position| position.node).collect();
            *at = Position { node: self.0.len(), asked_at: None };
            self.0.push(Node { after, kind, stack: innermost(stack()) });
        }
    }

    pub fn finish(&self, image: &Image) -> Vec<Step> {
        self.kept(|stack| image.user_location(stack))
    }

    fn kept(&self, locate: impl Fn(&[Addr]) -> Option<String>) -> Vec<Step> {
        // How many ways lead on from each step to a merge or an end.
        let mut ways = vec![0; self.0.len()];
        for (index, node) in self.0.iter().enumerate().rev() {
            if node.kind != StepKind::Fork || ways[index] > 0 {
                node.after.iter().for_each(|&earlier| ways[earlier] += 1);
            }
        }
        // Where each step is in the result, or the nearest one before it that is.
        let mut places: Vec<usize> = Vec::new();
        let mut steps = Vec::new();
        for (node, ways) in self.0.iter().zip(ways) {
            let after: Vec<_> = node.after.iter().map(|&earlier| places[earlier]).collect();
            if node.kind == StepKind::Fork && ways < 2 {
                places.push(after[0]);
            } else if steps.len() < KEPT_STEPS {
                places.push(steps.len());
                steps.push(Step { kind: node.kind, after, location: locate(&node.stack) });
            } else {
                break;
            }
        }
        steps
    }
}

fn innermost(mut stack: Stack) -> Stack {
    stack.truncate(STEP_FRAMES);
    stack
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_questions_that_forked_are_kept() {
        let (mut steps, mut left) = (Steps::default(), Position::default());
        let at = |addr| move || vec![Addr(addr)];
        steps.question(&mut left, 0, at(1));
        steps.question(&mut left, 0, at(2));
        let mut right = left;
        // The other side of this one never runs.
        steps.question(&mut right, 1, at(3));
        steps.merge(&mut left, right, at(4));
        steps.end(StepKind::End, &mut left, at(5));
        let kept = steps.kept(|stack| Some(stack.first()?.0.to_string()));
        let shape: Vec<_> =
            kept.iter().map(|step| (&step.after[..], step.location.as_deref())).collect();
        assert_eq!(
            shape,
            [(&[][..], None), (&[0], Some("2")), (&[1, 1], Some("4")), (&[2], Some("5"))]
        );
    }
}
