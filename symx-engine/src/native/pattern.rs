//! Which bytes can still lead to a match of a `regex`, and mending bytes so that they do.

use std::sync::{Mutex, PoisonError};
use symx_abi::Automaton;

/// An automaton, with the states from which a match ends after each number of bytes.
pub struct Pattern {
    automaton: &'static Automaton,
    /// By the number of bytes, and then by state. It grows as longer inputs are drawn.
    ends_after: Vec<Vec<bool>>,
}

impl Pattern {
    /// Does `work` with this process's one pattern for the automaton.
    pub fn with<R>(automaton: &'static Automaton, work: impl FnOnce(&mut Self) -> R) -> R {
        static KNOWN: Mutex<Vec<Pattern>> = Mutex::new(Vec::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let found = known.iter().position(|it| std::ptr::eq(it.automaton, automaton));
        let index = found.unwrap_or_else(|| {
            let accepting = (0..automaton.states()).map(|state| automaton.accepts(state));
            known.push(Self { automaton, ends_after: vec![accepting.collect()] });
            known.len() - 1
        });
        work(&mut known[index])
    }

    fn ends_after(&mut self, state: usize, len: usize) -> bool {
        let automaton = self.automaton;
        while self.ends_after.len() <= len {
            let last = &self.ends_after[self.ends_after.len() - 1];
            let leads_there = |state| {
                (0..automaton.class_count()).any(|class| last[automaton.after_class(state, class)])
            };
            self.ends_after.push((0..automaton.states()).map(leads_there).collect());
        }
        self.ends_after[len][state]
    }

    /// The bytes after which a match can end in exactly `left` more, each with its next state.
    pub fn moves(&mut self, state: usize, left: usize) -> Vec<(u8, usize)> {
        let automaton = self.automaton;
        let all = (0..=u8::MAX).map(|byte| (byte, automaton.after(state, byte)));
        all.filter(|&(_, next)| self.ends_after(next, left)).collect()
    }

    /// The first length from `len` on that has a match, or else the last before it.
    pub fn fit_len(&mut self, len: usize, min: usize, max: usize) -> usize {
        let mut nearest_first = (len..=max).chain((min..len).rev());
        nearest_first.find(|&len| self.ends_after(Automaton::START, len)).unwrap_or(len)
    }

    /// Makes the bytes a match, if any of their length is. It changes only those that it must.
    pub fn mend(&mut self, bytes: &mut [u8]) {
        let mut state = Automaton::START;
        for (left, byte) in (0..bytes.len()).rev().zip(bytes) {
            if !self.ends_after(self.automaton.after(state, *byte), left) {
                let moves = self.moves(state, left);
                let Some(index) = usize::from(*byte).checked_rem(moves.len()) else { return };
                *byte = moves[index].0;
            }
            state = self.automaton.after(state, *byte);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use symx_abi::Slice;

    /// `(ab)*`
    static PAIRS: Automaton = Automaton {
        classes: &{
            let mut classes = [0; 256];
            classes[b'a' as usize] = 1;
            classes[b'b' as usize] = 2;
            classes
        },
        successors: Slice::new(&[0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 1, 0]),
        accepting: Slice::new(&[0, 1, 0]),
    };

    #[test]
    fn any_bytes_are_mended_to_the_match_of_a_near_length() {
        let mut random = fastrand::Rng::with_seed(1);
        Pattern::with(&PAIRS, |pattern| {
            for (wanted, pairs) in [(0, 1), (3, 2), (4, 2), (7, 3)] {
                let mut bytes = vec![0; pattern.fit_len(wanted.max(1), 1, 7)];
                random.fill(&mut bytes);
                pattern.mend(&mut bytes);
                assert_eq!(bytes, b"ab".repeat(pairs));
            }
        });
    }
}
