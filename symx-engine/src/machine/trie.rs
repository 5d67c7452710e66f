//! A persistent map from numbers to values. Copies share everything that neither has changed.

use std::rc::Rc;

const BITS: u32 = 4;
const FAN: usize = 1 << BITS;

#[derive(Clone, Default)]
pub enum Trie<T> {
    #[default]
    Empty,
    Leaf(Rc<(u64, T)>),
    /// Indexed by the lowest bits of the key that the levels above have not used.
    Branch(Rc<[Trie<T>; FAN]>),
}

fn digit(key: u64, depth: u32) -> usize {
    key.wrapping_shr(depth.wrapping_mul(BITS)) as usize % FAN
}

impl<T: Clone> Trie<T> {
    pub fn get(&self, key: u64) -> Option<&T> {
        self.get_from(key, 0)
    }

    fn get_from(&self, key: u64, mut depth: u32) -> Option<&T> {
        let mut node = self;
        loop {
            match node {
                Self::Empty => return None,
                Self::Leaf(leaf) => return (leaf.0 == key).then_some(&leaf.1),
                Self::Branch(children) => node = &children[digit(key, depth)],
            }
            depth += 1;
        }
    }

    /// The value, unshared. It keeps its address until it is removed or changed while shared.
    pub fn get_mut(&mut self, key: u64) -> Option<&mut T> {
        match self.place(key) {
            Self::Leaf(leaf) => Some(&mut Rc::make_mut(leaf).1),
            _ => None,
        }
    }

    pub fn insert(&mut self, key: u64, value: T) {
        *self.place(key) = Self::Leaf(Rc::new((key, value)));
    }

    /// The node, empty or a leaf, that is `key`'s alone.
    fn place(&mut self, key: u64) -> &mut Self {
        let (mut node, mut depth) = (self, 0);
        loop {
            if let Self::Leaf(leaf) = node
                && leaf.0 != key
            {
                let mut children: [Self; FAN] = std::array::from_fn(|_| Self::Empty);
                let index = digit(leaf.0, depth);
                children[index] = std::mem::replace(node, Self::Empty);
                *node = Self::Branch(Rc::new(children));
            }
            match node {
                Self::Branch(children) => node = &mut Rc::make_mut(children)[digit(key, depth)],
                _ => return node,
            }
            depth += 1;
        }
    }

    pub fn remove(&mut self, key: u64) {
        if self.get(key).is_some() {
            self.remove_present(key, 0);
        }
    }

    /// Removes the value if that frees it, as no other map shares it. Says whether there was one.
    pub fn free(&mut self, key: u64) -> bool {
        self.free_from(key, 0)
    }

    fn free_from(&mut self, key: u64, depth: u32) -> bool {
        match self {
            Self::Leaf(leaf) if leaf.0 == key && Rc::strong_count(leaf) == 1 => {
                *self = Self::Empty;
                true
            }
            Self::Branch(children) if Rc::strong_count(children) == 1 => {
                Rc::make_mut(children)[digit(key, depth)].free_from(key, depth + 1)
            }
            _ => self.get_from(key, depth).is_some(),
        }
    }

    fn remove_present(&mut self, key: u64, depth: u32) {
        if let Self::Branch(children) = self {
            let children = Rc::make_mut(children);
            children[digit(key, depth)].remove_present(key, depth + 1);
            if children.iter().any(|child| !matches!(child, Self::Empty)) {
                return;
            }
        }
        *self = Self::Empty;
    }

    pub fn each(&self, visit: &mut dyn FnMut(u64, &T)) {
        match self {
            Self::Empty => {}
            Self::Leaf(leaf) => visit(leaf.0, &leaf.1),
            Self::Branch(children) => children.iter().for_each(|child| child.each(visit)),
        }
    }

    /// Adds the entries of `other`. Where both have a key, it gets the `union` of their values.
    pub fn unite(&mut self, other: &Self, union: &impl Fn(&T, &T) -> T)
    where
        T: PartialEq,
    {
        if matches!(self, Self::Empty) {
            return self.clone_from(other);
        }
        for key in self.unshared(other) {
            match (self.get(key), other.get(key)) {
                (None, Some(theirs)) => self.insert(key, theirs.clone()),
                (Some(own), Some(theirs)) if union(own, theirs) != *own => {
                    self.insert(key, union(own, theirs));
                }
                _ => {}
            }
        }
    }

    /// The keys whose values the two maps do not share. The values may still be equal.
    pub fn unshared(&self, other: &Self) -> Vec<u64> {
        let mut keys = Vec::new();
        self.collect_unshared(other, 0, &mut keys);
        keys
    }

    /// Whether `agree` holds for each entry whose key has values in `maps` that they do not share.
    pub fn all_unshared<V: Clone>(
        &self,
        maps: [&Trie<V>; 2],
        agree: &mut impl FnMut(u64, &T, [Option<&V>; 2]) -> bool,
    ) -> bool {
        self.all_unshared_from(maps, 0, agree)
    }

    fn all_unshared_from<V: Clone>(
        &self,
        maps: [&Trie<V>; 2],
        depth: u32,
        agree: &mut impl FnMut(u64, &T, [Option<&V>; 2]) -> bool,
    ) -> bool {
        match (self, maps) {
            (Self::Empty, _) | (_, [Trie::Empty, Trie::Empty]) => true,
            (_, [Trie::Leaf(a), Trie::Leaf(b)]) if Rc::ptr_eq(a, b) => true,
            (_, [Trie::Branch(a), Trie::Branch(b)]) if Rc::ptr_eq(a, b) => true,
            (Self::Leaf(leaf), _) => match maps.map(|map| map.get_from(leaf.0, depth)) {
                [None, None] => true,
                [Some(a), Some(b)] if std::ptr::eq(a, b) => true,
                values => agree(leaf.0, &leaf.1, values),
            },
            (Self::Branch(children), _) => children.iter().enumerate().all(|(index, child)| {
                // A leaf stands for the whole of its branch, as it knows its key.
                let below =
                    maps.map(|map| if let Trie::Branch(all) = map { &all[index] } else { map });
                matches!(child, Self::Empty) || child.all_unshared_from(below, depth + 1, agree)
            }),
        }
    }

    fn collect_unshared(&self, other: &Self, depth: u32, keys: &mut Vec<u64>) {
        match (self, other) {
            (Self::Empty, Self::Empty) => {}
            (Self::Leaf(a), Self::Leaf(b)) if Rc::ptr_eq(a, b) => {}
            (Self::Branch(a), Self::Branch(b)) if Rc::ptr_eq(a, b) => {}
            (Self::Branch(a), Self::Branch(b)) => {
                a.iter().zip(b.iter()).for_each(|(a, b)| a.collect_unshared(b, depth + 1, keys));
            }
            _ => {
                self.each(&mut |key, mine| {
                    if !other.get_from(key, depth).is_some_and(|theirs| std::ptr::eq(mine, theirs))
                    {
                        keys.push(key);
                    }
                });
                other.each(&mut |key, _| {
                    if self.get_from(key, depth).is_none() {
                        keys.push(key);
                    }
                });
            }
        }
    }
}
