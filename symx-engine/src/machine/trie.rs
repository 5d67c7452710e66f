//! A persistent map from numbers to values. Copies share everything that neither has changed.
//!
//! Neighbouring keys lie in one leaf, as the pages that a run writes are mostly next to each other.
//! The leaves are placed by a hash, which keeps the tree shallow however the keys are spaced.

use std::rc::Rc;

const BITS: u32 = 4;
const FAN: usize = 1 << BITS;

#[derive(Clone)]
pub struct Trie<T>(Link<T>);

type Link<T> = Option<Rc<Node<T>>>;

#[derive(Clone)]
enum Node<T> {
    /// The keys that are this number but for their lowest bits, which are the index.
    Leaf(u64, [Option<Rc<T>>; FAN]),
    Branch([Link<T>; FAN]),
}
use Node::{Branch, Leaf};

impl<T> Default for Trie<T> {
    fn default() -> Self {
        Self(None)
    }
}

fn split(key: u64) -> (u64, usize) {
    (key >> BITS, key as usize % FAN)
}

/// The factor is odd, so two leaves differ in some digit.
fn digit(leaf: u64, depth: u32) -> usize {
    (leaf.wrapping_mul(0x9e37_79b9_7f4a_7c15) << (depth * BITS) >> (u64::BITS - BITS)) as usize
}

fn is_same<T>(a: &Option<Rc<T>>, b: &Option<Rc<T>>) -> bool {
    a.as_ref().map(Rc::as_ptr) == b.as_ref().map(Rc::as_ptr)
}

/// What lies below a node at this depth. A leaf stands for a branch that has nothing else.
fn child<T>(link: &Link<T>, index: usize, depth: u32) -> &Link<T> {
    match link.as_deref() {
        Some(Branch(children)) => &children[index],
        Some(&Leaf(leaf, _)) if digit(leaf, depth) == index => link,
        _ => &None,
    }
}

/// The values of a leaf, from a node at this depth.
fn find<T>(mut link: &Link<T>, leaf: u64, mut depth: u32) -> Option<&[Option<Rc<T>>; FAN]> {
    loop {
        match link.as_deref()? {
            Leaf(own, values) => return (*own == leaf).then_some(values),
            Branch(children) => link = &children[digit(leaf, depth)],
        }
        depth += 1;
    }
}

impl<T: Clone> Trie<T> {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn get(&self, key: u64) -> Option<&T> {
        let (leaf, index) = split(key);
        find(&self.0, leaf, 0)?[index].as_deref()
    }

    /// The value, unshared. It keeps its address until it is removed or changed while shared.
    pub fn get_mut(&mut self, key: u64) -> Option<&mut T> {
        self.get(key)?;
        self.place(key).as_mut().map(Rc::make_mut)
    }

    pub fn insert(&mut self, key: u64, value: T) {
        *self.place(key) = Some(Rc::new(value));
    }

    /// The caller must leave a value there.
    fn place(&mut self, key: u64) -> &mut Option<Rc<T>> {
        let ((leaf, index), mut link, mut depth) = (split(key), &mut self.0, 0);
        loop {
            let node = link.get_or_insert_with(|| Rc::new(Leaf(leaf, Default::default())));
            if let Leaf(other, _) = **node
                && other != leaf
            {
                let mut children: [Link<T>; FAN] = Default::default();
                children[digit(other, depth)] = Some(Rc::clone(node));
                *node = Rc::new(Branch(children));
            }
            match Rc::make_mut(node) {
                Leaf(_, values) => return &mut values[index],
                Branch(children) => link = &mut children[digit(leaf, depth)],
            }
            depth += 1;
        }
    }

    pub fn remove(&mut self, key: u64) {
        if self.get(key).is_some() {
            remove(&mut self.0, split(key), 0);
        }
    }

    /// Removes the value if that frees it, as no other map shares it. Says whether there was one.
    pub fn free(&mut self, key: u64) -> bool {
        let ((leaf, index), mut link, mut depth) = (split(key), &self.0, 0);
        while let Some(node) = link.as_ref().filter(|&it| Rc::strong_count(it) == 1) {
            match &**node {
                Branch(children) => link = &children[digit(leaf, depth)],
                Leaf(own, values) => {
                    let value = values[index].as_ref().filter(|_| *own == leaf);
                    if value.is_some_and(|it| Rc::strong_count(it) == 1) {
                        remove(&mut self.0, (leaf, index), 0);
                        return true;
                    }
                    break;
                }
            }
            depth += 1;
        }
        self.get(key).is_some()
    }

    pub fn each(&self, visit: &mut dyn FnMut(u64, &T)) {
        each(&self.0, visit);
    }

    /// Adds the entries of `other`. Where both have a key, it gets the `union` of their values.
    pub fn unite(&mut self, other: &Self, union: &impl Fn(&T, &T) -> T)
    where
        T: PartialEq,
    {
        self.0 = united([&self.0, &other.0], 0, union).or(self.0.take());
    }

    /// The keys whose values the two maps do not share. The values may still be equal.
    pub fn unshared(&self, other: &Self) -> Vec<u64> {
        let mut keys = Vec::new();
        self.all_unshared([self, other], &mut |key, _, _| {
            keys.push(key);
            true
        });
        other.all_unshared([self, other], &mut |key, _, [own, _]| {
            keys.extend(own.is_none().then_some(key));
            true
        });
        keys
    }

    /// Whether `agree` holds for each entry whose key has values in `maps` that they do not share.
    pub fn all_unshared<V>(
        &self,
        maps: [&Trie<V>; 2],
        agree: &mut impl FnMut(u64, &T, [Option<&V>; 2]) -> bool,
    ) -> bool {
        all_unshared(&self.0, maps.map(|it| &it.0), 0, agree)
    }
}

/// The key must be there. No node is left empty.
fn remove<T: Clone>(link: &mut Link<T>, (leaf, index): (u64, usize), depth: u32) {
    let is_empty = match Rc::make_mut(link.as_mut().expect("the key is there")) {
        Leaf(_, values) => {
            values[index] = None;
            values.iter().all(Option::is_none)
        }
        Branch(children) => {
            remove(&mut children[digit(leaf, depth)], (leaf, index), depth + 1);
            children.iter().all(Option::is_none)
        }
    };
    link.take_if(|_| is_empty);
}

fn each<T>(link: &Link<T>, visit: &mut dyn FnMut(u64, &T)) {
    match link.as_deref() {
        None => {}
        Some(Leaf(leaf, values)) => {
            for (index, value) in (0..).zip(values) {
                value.iter().for_each(|value| visit(leaf << BITS | index, value));
            }
        }
        Some(Branch(children)) => {
            children.iter().filter(|it| it.is_some()).for_each(|child| each(child, visit));
        }
    }
}

/// `None` if it is the first as it stands.
fn united<T: Clone + PartialEq>(
    [own, other]: [&Link<T>; 2],
    depth: u32,
    union: &impl Fn(&T, &T) -> T,
) -> Link<T> {
    match (own.as_deref(), other.as_deref()) {
        _ if other.is_none() || is_same(own, other) => None,
        (None, _) => other.clone(),
        (Some(Leaf(leaf, values)), Some(Leaf(theirs, others))) if leaf == theirs => {
            let mut changed = None;
            for (index, (value, other)) in values.iter().zip(others).enumerate() {
                let new = match (value, other) {
                    (Some(a), Some(b)) if !Rc::ptr_eq(a, b) => {
                        let both = Some(union(a, b)).filter(|both| *both != **a);
                        both.map(|both| if both == **b { Rc::clone(b) } else { Rc::new(both) })
                    }
                    (Some(_), _) => None,
                    (None, _) => other.clone(),
                };
                if new.is_some() {
                    changed.get_or_insert_with(|| values.clone())[index] = new;
                }
            }
            changed.map(|values| Rc::new(Leaf(*leaf, values)))
        }
        _ => {
            let mut changed: Option<[Link<T>; FAN]> = None;
            for index in 0..FAN {
                let below = [own, other].map(|it| child(it, index, depth));
                if let new @ Some(_) = united(below, depth + 1, union) {
                    let copy = || std::array::from_fn(|index| child(own, index, depth).clone());
                    changed.get_or_insert_with(copy)[index] = new;
                }
            }
            changed.map(|children| Rc::new(Branch(children)))
        }
    }
}

fn all_unshared<T, V>(
    link: &Link<T>,
    maps: [&Link<V>; 2],
    depth: u32,
    agree: &mut impl FnMut(u64, &T, [Option<&V>; 2]) -> bool,
) -> bool {
    match link.as_deref().filter(|_| !is_same(maps[0], maps[1])) {
        None => true,
        Some(Leaf(leaf, values)) => {
            let found = maps.map(|map| find(map, *leaf, depth));
            values.iter().enumerate().all(|(index, value)| {
                let Some(value) = value else { return true };
                let [a, b] = found.map(|it| it.map_or(&None, |values| &values[index]));
                let key = leaf << BITS | index as u64;
                is_same(a, b) || agree(key, value, [a.as_deref(), b.as_deref()])
            })
        }
        Some(Branch(children)) => children.iter().enumerate().all(|(index, below)| {
            below.is_none()
                || all_unshared(below, maps.map(|map| child(map, index, depth)), depth + 1, agree)
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::{BTreeMap, BTreeSet};

    fn entries(trie: &Trie<u8>) -> BTreeMap<u64, u8> {
        let mut all = BTreeMap::new();
        trie.each(&mut |key, &value| assert_eq!(all.insert(key, value), None));
        all
    }

    #[test]
    fn copies_of_it_act_as_copies_of_a_map() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut all = vec![(Trie::default(), BTreeMap::new()); 4];
        for _ in 0..20_000 {
            let (other, theirs) = all[rng.usize(..4)].clone();
            let (trie, map) = &mut all[rng.usize(..4)];
            let (key, value) = (rng.u64(..40) | rng.u64(..8) << 53, 1 << rng.u8(..8));
            match rng.u8(..40) {
                0 => (*trie, *map) = (other.clone(), theirs.clone()),
                1 => {
                    trie.unite(&other, &|a, b| a | b);
                    theirs.iter().for_each(|(&key, value)| *map.entry(key).or_default() |= value);
                }
                2 if rng.bool() => (*trie, *map) = Default::default(),
                2..8 => {
                    assert_eq!(trie.free(key), map.contains_key(&key));
                    map.retain(|&it, _| it != key || trie.get(key).is_some());
                }
                8..16 => _ = (trie.remove(key), map.remove(&key)),
                16..24 => {
                    let both = [trie.get_mut(key), map.get_mut(&key)];
                    both.into_iter().flatten().for_each(|it| *it ^= value);
                }
                _ => _ = (trie.insert(key, value), map.insert(key, value)),
            }
            assert_eq!((&entries(trie), trie.is_empty()), (&*map, map.is_empty()));
            assert_eq!(entries(&other), theirs);
            let place = |trie: &Trie<u8>, key| trie.get(key).map(std::ptr::from_ref);
            let keys = BTreeSet::from_iter(map.keys().chain(theirs.keys()).copied());
            let apart = keys.into_iter().filter(|&key| place(trie, key) != place(&other, key));
            let mut unshared = trie.unshared(&other);
            unshared.sort_unstable();
            assert_eq!(unshared, Vec::from_iter(apart));
        }
    }
}
