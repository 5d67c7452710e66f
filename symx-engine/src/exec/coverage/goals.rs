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
    Edge {
        branch: Addr,
        to: Addr,
    },
    /// A step between two instructions of a script, by their indexes.
    Script {
        from: Option<usize>,
        to: usize,
    },
}

pub type GoalSet = BTreeSet<Goal>;

/// A block of the user's code.
struct UserBlock {
    end: Addr,
    /// Its last instruction, if that chooses where to go next.
    branch: Option<Addr>,
    /// Whether its source is in the package.
    is_own: bool,
}

#[derive(Default)]
pub struct Goals {
    blocks: FxHashMap<Addr, Option<UserBlock>>,
}

impl Goals {
    /// The goals that are met by going from the block at `left` to the one at `pc`. Once a script is
    /// running, it is what there is to cover, and an interpreter from another package is not.
    pub fn on_entering(
        &mut self,
        m: &mut Machine,
        left: Option<Addr>,
        pc: Addr,
        in_script: bool,
    ) -> [Option<Goal>; 2] {
        let counts = |block: &&UserBlock| block.is_own || !in_script;
        let branch = left.and_then(|left| self.blocks.get(&left)?.as_ref().filter(counts)?.branch);
        let block = self.blocks.entry(pc).or_insert_with(|| examine(m, pc));
        [
            branch.map(|branch| Goal::Edge { branch, to: pc }),
            block.as_ref().filter(counts).map(|_| Goal::Block(pc)),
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
    // Some instructions, such as those that save registers, have no line.
    let frame = block.marks.iter().find_map(|mark| m.image.locate_user(mark.addr).pop())?;
    let is_own = std::path::Path::new(&frame.file).is_relative();
    let chooses = matches!(block.exit, Exit::Branch { .. } | Exit::Jump(Src::Slot(_)));
    let branch = block.marks.last().filter(|_| chooses).map(|mark| mark.addr);
    Some(UserBlock { end: block.end, branch, is_own })
}
