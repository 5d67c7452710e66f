//! Whether the running state is exactly one that it has been before.

use super::page::PAGE;
use super::{Machine, State};
use crate::ir::Slot;

impl Machine {
    /// Both must be at the start of a block. It is quick unless they differ only in memory.
    pub fn is_back_at(&mut self, earlier: &State) -> bool {
        let mut slots = (0..Slot::REGISTERS as u16).map(Slot);
        if self.state.pc != earlier.pc
            || !slots.all(|slot| self.cpu.get(slot) == earlier.registers.get(slot))
        {
            return false;
        }
        let now = self.fork();
        earlier.first_change(&now).is_none()
            && earlier.memory.pages.unshared(&now.memory.pages).into_iter().all(|number| {
                match [self.page_of(earlier, number), self.page_of(&now, number)] {
                    [Some(a), Some(b)] => (0..PAGE).step_by(8).all(|at| a.same_word(&b, at)),
                    _ => false,
                }
            })
    }
}
