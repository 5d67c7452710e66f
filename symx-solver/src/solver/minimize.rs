//! Small, readable models.

use super::{Answer, Effort, Solver};
use crate::expr::{Model, Term, Terms};
use crate::path::Path;
use crate::path::restriction::member;
use crate::path::sets::Ranges;
use crate::tuning::{FEW_WISHES, MAX_MINIMIZING_WORK};

/// What makes a term's value easy to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wish {
    /// As small as can be.
    Small,
    /// As close to zero as can be, and rather positive.
    SmallSigned,
    /// A lowercase letter, else a digit, a capital, other visible ASCII or a space.
    Printable,
}

const PRINTABLE: [(u8, u8); 5] =
    [(b'a', b'z'), (b'0', b'9'), (b'A', b'Z'), (b'!', b'~'), (b' ', b' ')];

impl Solver {
    /// A model of the path that grants the wishes as far as it can, the earlier ones first. About
    /// `budget` queries may reach Z3.
    pub fn minimize(
        &mut self,
        terms: &mut Terms,
        path: &Path,
        wishes: &[(Term, Wish)],
        budget: u32,
    ) -> Model {
        let z3_limit = self.stats.z3_queries + u64::from(budget);
        let mut shrinker = Shrinker { solver: self, terms, path: path.clone(), z3_limit };
        let is_long = wishes.len() > FEW_WISHES;
        for &(term, wish) in wishes.iter().take(MAX_MINIMIZING_WORK / wishes.len().max(1)) {
            if is_long && shrinker.solver.limits.must_stop() {
                break;
            }
            shrinker.grant(term, wish);
        }
        shrinker.path.model
    }
}

struct Shrinker<'a> {
    solver: &'a mut Solver,
    terms: &'a mut Terms,
    path: Path,
    z3_limit: u64,
}

impl Shrinker<'_> {
    fn grant(&mut self, term: Term, wish: Wish) {
        let width = self.terms.width(term);
        match wish {
            Wish::Small => self.shrink(term, |value| value, |limit| Ranges::between(0, limit)),
            Wish::SmallSigned => {
                let around_zero = |limit: u64| {
                    Ranges::wrapping(limit.wrapping_neg() & width.mask(), limit, width)
                };
                self.shrink(term, |value| width.signed(value).unsigned_abs(), around_zero);
                self.confine(term, &Ranges::between(0, width.mask() / 2));
            }
            Wish::Printable => {
                let class = PRINTABLE.into_iter().find(|&(low, high)| {
                    self.confine(term, &Ranges::between(low.into(), high.into()))
                });
                let low = class.map_or(0, |(low, _)| low.into());
                self.shrink(term, |value| value - low, |limit| Ranges::between(low, low + limit));
            }
        }
        let value = self.path.value(self.terms, term);
        self.confine(term, &Ranges::only(value));
    }

    /// Bisects on the size of a term. `up_to` gives the values that are at most a given size.
    fn shrink(&mut self, term: Term, size: impl Fn(u64) -> u64, up_to: impl Fn(u64) -> Ranges) {
        let mut least = 0;
        loop {
            let current = size(self.path.value(self.terms, term));
            if current <= least {
                self.confine(term, &up_to(current));
                return;
            }
            // Squaring finds the magnitude of a small answer in a few steps.
            let limit = (least + (current - least - 1) / 2).min(least.saturating_mul(least + 1));
            if !self.confine(term, &up_to(limit)) {
                least = limit + 1;
            }
        }
    }

    /// Keeps the term within `values` if the path allows it.
    fn confine(&mut self, term: Term, values: &Ranges) -> bool {
        let condition = member(self.terms, term, values);
        let effort = if self.solver.stats.z3_queries < self.z3_limit {
            Effort::Brief
        } else {
            Effort::Cheap
        };
        let Answer::Sat(model) = self.solver.decide(self.terms, &self.path, condition, effort)
        else {
            return false;
        };
        self.path.model = model;
        self.solver.impose(self.terms, &mut self.path, condition);
        true
    }
}
