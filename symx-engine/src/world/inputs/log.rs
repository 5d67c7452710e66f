//! A list that only grows, and whose copies share all but their last few items.
//!
//! A path that forks at each of n draws would otherwise copy n lists of up to n items.

use crate::tuning::world::LOG_CHUNK;
use std::rc::Rc;

#[derive(Clone)]
pub struct Log<T> {
    /// Each has exactly [`LOG_CHUNK`] items.
    full: Rc<Vec<Rc<Vec<T>>>>,
    last: Rc<Vec<T>>,
}

impl<T> Default for Log<T> {
    fn default() -> Self {
        Self { full: Rc::default(), last: Rc::default() }
    }
}

impl<T: Clone + PartialEq> Log<T> {
    pub fn len(&self) -> usize {
        self.full.len() * LOG_CHUNK + self.last.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.iter_from(0)
    }

    pub fn iter_from(&self, start: usize) -> impl Iterator<Item = &T> {
        let chunks = self.full.iter().chain([&self.last]).skip(start / LOG_CHUNK);
        chunks.flat_map(|chunk| chunk.iter()).skip(start % LOG_CHUNK)
    }

    pub fn push(&mut self, item: T) {
        Rc::make_mut(&mut self.last).push(item);
        if self.last.len() == LOG_CHUNK {
            Rc::make_mut(&mut self.full).push(std::mem::take(&mut self.last));
        }
    }

    /// How many items at the start are the same in both.
    pub fn shared_len(&self, other: &Self) -> usize {
        if Rc::ptr_eq(&self.full, &other.full) && Rc::ptr_eq(&self.last, &other.last) {
            return self.len();
        }
        let chunks = self.full.iter().zip(other.full.iter());
        let start = chunks.take_while(|(a, b)| Rc::ptr_eq(a, b)).count() * LOG_CHUNK;
        let rest = self.iter_from(start).zip(other.iter_from(start));
        start + rest.take_while(|(a, b)| a == b).count()
    }

    /// The first `len` items.
    pub fn prefix(&self, len: usize) -> Self {
        let whole = len / LOG_CHUNK;
        let last = self.iter_from(whole * LOG_CHUNK).take(len % LOG_CHUNK).cloned().collect();
        Self { full: Rc::new(self.full[..whole].to_vec()), last: Rc::new(last) }
    }
}

#[cfg(test)]
mod tests {
    use super::{LOG_CHUNK, Log};

    #[test]
    fn copies_act_as_vectors() {
        for shared in [0, 1, LOG_CHUNK - 1, LOG_CHUNK, LOG_CHUNK + 1, 3 * LOG_CHUNK] {
            let mut first = Log::default();
            (0..shared).for_each(|item| first.push(item));
            let mut second = first.clone();
            assert_eq!(first.shared_len(&second), shared);
            (0..LOG_CHUNK).for_each(|_| first.push(0));
            second.push(1);
            assert_eq!((first.len(), first.shared_len(&second)), (shared + LOG_CHUNK, shared));
            assert!(first.prefix(shared).iter().copied().eq(0..shared));
            assert!(second.iter_from(shared).eq(&[1]));
        }
    }
}
