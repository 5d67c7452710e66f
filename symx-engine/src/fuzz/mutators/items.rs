//! Edits to the items of a collection.

use super::Mutator;
use crate::fuzz::weighted::Weighted;
use crate::native::tape::Layout;
use crate::outcome::{Draw, Tape};

#[derive(Clone, Copy)]
enum ItemEdit {
    Remove,
    /// Puts a copy of an item before this one.
    Insert,
    /// Puts the copy in its place.
    Replace,
}

const ITEM_EDITS: Weighted<ItemEdit, 3> = {
    use ItemEdit::*;
    Weighted::new(&[(Remove, 1), (Insert, 1), (Replace, 1)])
};

impl Mutator<'_> {
    pub(super) fn rearrange(&mut self, tape: &mut Tape, layout: &Layout) {
        let items = &layout.items;
        let (Some(item), Some(other)) = (self.pick(items), self.pick(items)) else { return };
        let Draw::Len(len) = tape[item.len_at] else { return };
        let source = if other.len_at == item.len_at { other } else { item };
        let copy = tape[source.draws.clone()].to_vec();
        let (len, replaced, copy) = match ITEM_EDITS.choose(self.rng) {
            ItemEdit::Remove => (len.saturating_sub(1), item.draws.clone(), Vec::new()),
            ItemEdit::Insert => (len + 1, item.draws.start..item.draws.start, copy),
            ItemEdit::Replace => (len, item.draws.clone(), copy),
        };
        tape[item.len_at] = Draw::Len(len);
        tape.splice(replaced, copy);
    }
}
