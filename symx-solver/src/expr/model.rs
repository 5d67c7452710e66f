//! Values for variables.

use super::Var;
use crate::tuning::FEW_MODEL_CHANGES;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

static VERSIONS: AtomicU64 = AtomicU64::new(1);

/// A value for every variable, zero unless set. Clones share their storage until one changes.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// Sorted, without zeros. A path uses few of the variables that a run makes.
    values: Rc<Vec<(Var, u64)>>,
    version: u64,
}

impl Model {
    #[inline]
    pub fn get(&self, var: Var) -> u64 {
        self.position(var).map_or(0, |at| self.values[at].1)
    }

    pub fn set(&mut self, var: Var, value: u64) {
        match self.position(var) {
            Ok(at) if self.values[at].1 == value => return,
            Err(_) if value == 0 => return,
            Ok(at) if value == 0 => drop(Rc::make_mut(&mut self.values).remove(at)),
            Ok(at) => Rc::make_mut(&mut self.values)[at].1 = value,
            Err(at) => Rc::make_mut(&mut self.values).insert(at, (var, value)),
        }
        self.version = VERSIONS.fetch_add(1, Ordering::Relaxed);
    }

    /// As [`Self::set`] on each of some distinct variables, but in time that is near linear.
    pub fn set_all(&mut self, values: impl IntoIterator<Item = (Var, u64)>) {
        let mut values = values.into_iter();
        values.by_ref().take(FEW_MODEL_CHANGES).for_each(|(var, value)| self.set(var, value));
        let mut all: Vec<_> = values.filter(|&(var, value)| self.get(var) != value).collect();
        if all.is_empty() {
            return;
        }
        // The sort is stable, so a new value comes before the old one, and stays.
        all.extend_from_slice(&self.values);
        all.sort_by_key(|&(var, _)| var);
        all.dedup_by_key(|&mut (var, _)| var);
        all.retain(|&(_, value)| value != 0);
        *self = Self { values: Rc::new(all), version: VERSIONS.fetch_add(1, Ordering::Relaxed) };
    }

    /// Models with the same version hold the same values.
    #[inline]
    pub fn version(&self) -> u64 {
        self.version
    }

    #[inline]
    fn position(&self, var: Var) -> Result<usize, usize> {
        self.values.binary_search_by_key(&var, |&(var, _)| var)
    }
}

impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        let Self { values, version } = self;
        *version == other.version || *values == other.values
    }
}

impl Eq for Model {}
