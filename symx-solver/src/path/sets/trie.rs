//! A persistent map from integers, as a Patricia trie.

use std::rc::Rc;

/// A map whose clones share structure. Its shape depends only on its keys, so comparing two
/// relatives costs only what changed since they parted.
#[derive(Clone)]
pub struct Trie<V>(Option<Rc<Node<V>>>);

enum Node<V> {
    Leaf(u32, V),
    /// The keys below agree with `prefix` above `bit`, and differ at `bit`.
    Fork {
        prefix: u32,
        bit: u32,
        sides: [Rc<Node<V>>; 2],
    },
}

/// Receives a key's value in each of two maps.
type Report<'r, 'a, V> = &'r mut dyn FnMut(Option<&'a V>, Option<&'a V>);

impl<V> Default for Trie<V> {
    fn default() -> Self {
        Self(None)
    }
}

impl<V> Trie<V> {
    #[inline]
    pub fn get(&self, key: u32) -> Option<&V> {
        let mut node = self.0.as_deref()?;
        loop {
            match node {
                Node::Leaf(found, value) => return (*found == key).then_some(value),
                Node::Fork { bit, sides, .. } => node = &sides[side(key, *bit)],
            }
        }
    }

    pub fn insert(&mut self, key: u32, value: V) {
        let leaf = Rc::new(Node::Leaf(key, value));
        self.0 = Some(match &self.0 {
            Some(root) => insert(root, key, leaf),
            None => leaf,
        });
    }

    pub fn remove(&mut self, key: u32) {
        if self.get(key).is_some() {
            self.0 = self.0.as_ref().and_then(|root| remove(root, key));
        }
    }

    /// Whether one is a clone of the other, and neither has changed since.
    pub fn is_shared_with(&self, other: &Self) -> bool {
        self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr)
    }

    /// Visits the values in the order of their keys.
    pub fn for_each<'a>(&'a self, mut visit: impl FnMut(&'a V)) {
        if let Some(root) = &self.0 {
            root.for_each(&mut visit);
        }
    }

    /// Reports each key on which the two maps disagree.
    pub fn differences<'a>(&'a self, other: &'a Self, report: Report<'_, 'a, V>)
    where
        V: PartialEq,
    {
        match (&self.0, &other.0) {
            (Some(a), Some(b)) => differences(a, b, report),
            _ => {
                self.for_each(|value| report(Some(value), None));
                other.for_each(|value| report(None, Some(value)));
            }
        }
    }
}

impl<V> Node<V> {
    /// The shared high bits, and the highest bit at which keys below differ (zero for a leaf).
    fn span(&self) -> (u32, u32) {
        match *self {
            Self::Leaf(key, _) => (key, 0),
            Self::Fork { prefix, bit, .. } => (prefix, bit),
        }
    }

    fn for_each<'a>(&'a self, visit: &mut impl FnMut(&'a V)) {
        match self {
            Self::Leaf(_, value) => visit(value),
            Self::Fork { sides, .. } => {
                sides[0].for_each(visit);
                sides[1].for_each(visit);
            }
        }
    }
}

fn side(key: u32, bit: u32) -> usize {
    usize::from(key & bit != 0)
}

fn above(key: u32, bit: u32) -> u32 {
    key & !(bit | (bit - 1))
}

fn fork<V>(key: u32, bit: u32, near: Rc<Node<V>>, far: Rc<Node<V>>) -> Rc<Node<V>> {
    let sides = if side(key, bit) == 0 { [near, far] } else { [far, near] };
    Rc::new(Node::Fork { prefix: above(key, bit), bit, sides })
}

fn insert<V>(node: &Rc<Node<V>>, key: u32, leaf: Rc<Node<V>>) -> Rc<Node<V>> {
    match **node {
        Node::Leaf(found, _) if found == key => leaf,
        Node::Fork { prefix, bit, ref sides } if above(key, bit) == prefix => {
            let near = side(key, bit);
            fork(key, bit, insert(&sides[near], key, leaf), sides[1 - near].clone())
        }
        _ => fork(key, 1 << (key ^ node.span().0).ilog2(), leaf, node.clone()),
    }
}

/// Removes a key that is present.
fn remove<V>(node: &Node<V>, key: u32) -> Option<Rc<Node<V>>> {
    let Node::Fork { bit, ref sides, .. } = *node else { return None };
    let near = side(key, bit);
    let far = sides[1 - near].clone();
    Some(match remove(&sides[near], key) {
        Some(rest) => fork(key, bit, rest, far),
        None => far,
    })
}

fn differences<'a, V: PartialEq>(a: &'a Node<V>, b: &'a Node<V>, report: Report<'_, 'a, V>) {
    if std::ptr::eq(a, b) {
        return;
    }
    let ((key_a, bit_a), (key_b, bit_b)) = (a.span(), b.span());
    match (a, b) {
        (Node::Leaf(_, x), Node::Leaf(_, y)) if key_a == key_b => {
            if x != y {
                report(Some(x), Some(y));
            }
        }
        (Node::Fork { sides: x, .. }, Node::Fork { sides: y, .. }) if a.span() == b.span() => {
            differences(&x[0], &y[0], report);
            differences(&x[1], &y[1], report);
        }
        (Node::Fork { sides, .. }, _) if bit_a > bit_b && above(key_b, bit_a) == key_a => {
            differences(&sides[side(key_b, bit_a)], b, report);
            sides[1 - side(key_b, bit_a)].for_each(&mut |value| report(Some(value), None));
        }
        (_, Node::Fork { sides, .. }) if bit_b > bit_a && above(key_a, bit_b) == key_b => {
            differences(a, &sides[side(key_a, bit_b)], report);
            sides[1 - side(key_a, bit_b)].for_each(&mut |value| report(None, Some(value)));
        }
        _ => {
            a.for_each(&mut |value| report(Some(value), None));
            b.for_each(&mut |value| report(None, Some(value)));
        }
    }
}
