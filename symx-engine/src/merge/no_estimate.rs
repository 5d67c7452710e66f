//! Takes the place of `estimate` without the `qce` feature. No place is ever hot.

use super::similarity::Loss;
use super::split::Bit;
use crate::expr::{Term, Terms};
use crate::machine::{Difference, Machine, State};

pub struct Estimator;

impl Estimator {
    pub fn new(_: bool, _: bool) -> Self {
        Self
    }

    pub fn forget_terms(&mut self) {}

    pub fn note_crowd(&mut self, _: u64, _: usize) {}

    pub fn signature(&self, _: &mut Machine, _: u64, _: &State) -> Option<u64> {
        None
    }

    pub fn keeps_apart(&self, _: &mut Machine, _: u64, _: [&State; 2]) -> bool {
        false
    }

    pub fn objects(&mut self, _: u64, _: &[Difference], _: &[Loss]) -> bool {
        false
    }

    pub fn note_merge(&mut self, _: &Terms, _: Term, _: u64, _: &[Loss]) {}

    pub fn should_split(&mut self, _: &Terms, _: Term) -> bool {
        false
    }

    pub fn charge(&mut self, _: &mut Machine, _: &[Bit], _: Term, _: u32) -> bool {
        false
    }

    pub fn learn(&mut self, _: &mut Machine, _: Bit, _: Term) -> bool {
        false
    }
}
