//! What there is to cover: the blocks and the branches of code outside std and symx.

use crate::ir::{Addr, Exit, Src};
use crate::machine::Machine;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use std::ops::Range;

/// Blocks overlap where code is entered in the middle, so a branch goes by its own address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Goal {
    Block(Addr),
    Edge { branch: Addr, to: Addr },
}

pub type GoalSet = BTreeSet<Goal>;

/// A block of the user's code.
struct UserBlock {
    end: Addr,
    /// Its last instruction, if that chooses where to go next.
    branch: Option<Addr>,
}

#[derive(Default)]
pub struct Goals {
    blocks: FxHashMap<Addr, Option<UserBlock>>,
}

impl Goals {
    /// The goals that are met by going from the block at `left` to the one at `pc`.
    pub fn on_entering(
        &mut self,
        m: &mut Machine,
        left: Option<Addr>,
        pc: Addr,
    ) -> [Option<Goal>; 2] {
        let branch = left.and_then(|left| self.blocks.get(&left)?.as_ref()?.branch);
        let block = self.blocks.entry(pc).or_insert_with(|| examine(m, pc));
        [
            branch.map(|branch| Goal::Edge { branch, to: pc }),
            block.as_ref().map(|_| Goal::Block(pc)),
        ]
    }

    /// The instructions that a goal stands for.
    pub fn code(&self, goal: Goal) -> Option<Range<Addr>> {
        let Goal::Block(start) = goal else { return None };
        Some(start..self.blocks.get(&start)?.as_ref()?.end)
    }
}

fn examine(m: &mut Machine, start: Addr) -> Option<UserBlock> {
    let block = m.code.block(start);
    let is_users = |addr| !m.image.locate_user(addr).is_empty();
    // Some instructions, such as those that save registers, have no line.
    block.marks.iter().find(|mark| is_users(mark.addr))?;
    let chooses = matches!(block.exit, Exit::Branch { .. } | Exit::Jump(Src::Slot(_)));
    let branch = block.marks.last().filter(|_| chooses).map(|mark| mark.addr);
    Some(UserBlock { end: block.end, branch })
}
