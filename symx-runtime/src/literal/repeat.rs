//! Long lists whose items are nearly all the same, as minimizing leaves them.

use super::{Integer, Literal};
use std::collections::BTreeMap;
use std::fmt::{self, Display, Formatter};

/// A list of up to this many items is written out.
const SHORT: usize = 32;
/// At most one item in this many may differ from the others, or the list is written out.
const RARE: usize = 8;

/// `[common; len]`, with some items then assigned.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repeat {
    /// Whether it is `vec![..]`.
    pub vec: bool,
    pub common: Literal,
    pub len: usize,
    /// Each index is below `len`.
    pub others: BTreeMap<usize, Literal>,
}

impl Repeat {
    /// The list as an array, if that is much shorter than writing it out.
    pub(crate) fn of<T: PartialEq>(items: &[T], write: impl Fn(&T) -> Literal) -> Option<Literal> {
        if items.len() <= SHORT {
            return None;
        }
        // Boyer and Moore's vote: an item that makes up most of the list outlasts all others.
        let (mut leader, mut lead) = (&items[0], 0_usize);
        for item in items {
            if lead == 0 {
                leader = item;
            }
            lead = if item == leader { lead + 1 } else { lead - 1 };
        }
        let mut others = BTreeMap::new();
        for (index, item) in items.iter().enumerate() {
            if item != leader {
                others.insert(index, write(item));
                if others.len() > items.len() / RARE {
                    return None;
                }
            }
        }
        let list = Self { vec: false, common: write(leader), len: items.len(), others };
        list.common.is_copy().then(|| Literal::Repeat(Box::new(list)))
    }

    pub(super) fn items(&self) -> Vec<Literal> {
        let mut items = vec![self.common.clone(); self.len];
        for (&index, item) in &self.others {
            items[index] = item.clone();
        }
        items
    }

    pub(super) fn bytes(&self) -> Option<Vec<u8>> {
        let byte = |item: &Literal| item.integer().and_then(Integer::to::<u8>);
        let mut bytes = vec![byte(&self.common)?; self.len];
        for (&index, item) in &self.others {
            bytes[index] = byte(item)?;
        }
        Some(bytes)
    }
}

impl Display for Repeat {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { vec, common, len, others } = self;
        let list = format!("{}[{common}; {len}]", if *vec { "vec!" } else { "" });
        if others.is_empty() {
            return f.write_str(&list);
        }
        write!(f, "{{ let mut items = {list}; ")?;
        others.iter().try_for_each(|(index, item)| write!(f, "items[{index}] = {item}; "))?;
        f.write_str("items }")
    }
}

impl Literal {
    /// An array of these items.
    pub(crate) fn array(items: Vec<Self>) -> Self {
        Repeat::of(&items, Self::clone).unwrap_or(Self::Array(items))
    }

    /// Whether its type is sure to be `Copy`, which `[x; n]` needs.
    pub(crate) fn is_copy(&self) -> bool {
        match self {
            Self::Bool(_) | Self::Int(_) | Self::Float(_) | Self::Char(_) | Self::Str(_) => true,
            Self::Tuple(items) => items.iter().all(Self::is_copy),
            Self::Array(items) => items.first().is_some_and(Self::is_copy),
            Self::Repeat(list) => !list.vec && list.common.is_copy(),
            _ => false,
        }
    }
}
