//! Random choices among named alternatives.

use fastrand::Rng;

/// Alternatives, each repeated as often as its weight says, so that a choice is one look-up.
pub struct Weighted<T, const TOTAL: usize>([T; TOTAL]);

impl<T: Copy, const TOTAL: usize> Weighted<T, TOTAL> {
    /// As a constant, this does not compile unless the weights add up to `TOTAL`.
    pub const fn new(weights: &[(T, usize)]) -> Self {
        let mut slots = [weights[0].0; TOTAL];
        let mut filled = 0;
        let mut index = 0;
        while index < weights.len() {
            let (choice, weight) = weights[index];
            let end = filled + weight;
            while filled < end {
                slots[filled] = choice;
                filled += 1;
            }
            index += 1;
        }
        assert!(filled == TOTAL, "the weights fall short of the total");
        Self(slots)
    }

    pub fn choose(&self, rng: &mut Rng) -> T {
        self.0[rng.u32(..TOTAL as u32) as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_alternative_has_as_many_slots_as_its_weight() {
        assert_eq!(Weighted::new(&[('a', 2), ('b', 0), ('c', 1)]).0, ['a', 'a', 'c']);
    }
}
