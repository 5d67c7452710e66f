//! Edits to the items of a collection, such as the operations of a sequence. Items move whole, so
//! that those after them keep their values.

use super::Mutator;
use crate::fuzz::weighted::Weighted;
use crate::native::tape::{Item, Layout, Shape};
use crate::outcome::{Draw, Tape};
use crate::tuning::fuzz::MAX_NEW_ITEMS;

#[derive(Clone, Copy)]
enum ItemEdit {
    Remove,
    /// Puts a copy of an item before this one. It may be another input's.
    Insert,
    /// Puts the copy in its place.
    Replace,
    /// Inserts several copies of one item, each with other values.
    Burst,
    Swap,
    /// Inserts a stretch of another input's items.
    Cross,
}

const ITEM_EDITS: Weighted<ItemEdit, 10> = {
    use ItemEdit::*;
    Weighted::new(&[(Remove, 2), (Insert, 3), (Replace, 2), (Burst, 1), (Swap, 1), (Cross, 1)])
};

impl Mutator<'_> {
    pub(super) fn rearrange(&mut self, tape: &mut Tape, layout: &Layout) {
        let Some(item) = self.pick(&layout.items) else { return };
        let (&Draw::Len(len), Shape::Len { max, .. }) =
            (&tape[item.len_at], layout.shapes[item.len_at])
        else {
            return;
        };
        let (old, edit) = (item.draws.clone(), ITEM_EDITS.choose(self.rng));
        let gap = if self.rng.bool() { old.start..old.start } else { old.end..old.end };
        let (len, replaced, new) = match edit {
            ItemEdit::Remove => (len.saturating_sub(1), old, Vec::new()),
            ItemEdit::Replace => (len, old, self.copies(tape, layout, item, 1, edit).0),
            ItemEdit::Swap => {
                let later = layout
                    .items
                    .iter()
                    .filter(|it| it.len_at == item.len_at && it.draws.start >= old.end);
                let Some(other) =
                    self.rng.choice(later.collect::<Vec<_>>()).map(|it| it.draws.clone())
                else {
                    return;
                };
                let parts = [other.clone(), old.end..other.start, old.clone()];
                (len, old.start..other.end, parts.map(|part| &tape[part]).concat())
            }
            ItemEdit::Insert | ItemEdit::Burst | ItemEdit::Cross => {
                let room = max.saturating_sub(len).clamp(1, MAX_NEW_ITEMS);
                let count =
                    if matches!(edit, ItemEdit::Insert) { 1 } else { self.rng.usize(1..=room) };
                let (new, count) = self.copies(tape, layout, item, count, edit);
                (len + count, gap, new)
            }
        };
        tape[item.len_at] = Draw::Len(len);
        tape.splice(replaced, new);
    }

    /// The draws of up to `most` items of the same type as `like`, and how many those are.
    fn copies(
        &mut self,
        tape: &Tape,
        layout: &Layout,
        like: &Item,
        most: usize,
        edit: ItemEdit,
    ) -> (Tape, usize) {
        let kind = |layout: &Layout, item: &Item| {
            (layout.shapes[item.len_at], layout.shapes[item.draws.clone()].first().copied())
        };
        let (wanted, is_foreign) =
            (kind(layout, like), matches!(edit, ItemEdit::Cross) || self.one_in(3));
        let (source, source_layout) =
            if is_foreign { (&self.other.0, &self.other.1) } else { (tape, layout) };
        let items: Vec<&Item> =
            source_layout.items.iter().filter(|it| kind(source_layout, it) == wanted).collect();
        if items.is_empty() {
            return (tape[like.draws.clone()].to_vec(), 1);
        }
        let (first, step) =
            (self.rng.usize(..items.len()), usize::from(matches!(edit, ItemEdit::Cross)));
        let chosen = (0..most).map_while(|index| items.get(first + index * step));
        let (mut new, mut count) = (Tape::new(), 0);
        for item in chosen {
            let varies = matches!(edit, ItemEdit::Burst) || step == 0 && self.rng.bool();
            for at in item.draws.clone() {
                new.push(match (&source[at], source_layout.shapes[at]) {
                    (&Draw::Int(value), Shape::Int(shape)) if varies && !self.one_in(4) => {
                        Draw::Int(self.int(tape, value, shape))
                    }
                    (draw, _) => draw.clone(),
                });
            }
            count += 1;
        }
        (new, count)
    }
}
