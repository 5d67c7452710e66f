//! Values for variables.

use super::Var;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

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
        static VERSIONS: AtomicU64 = AtomicU64::new(1);
        match self.position(var) {
            Ok(at) if self.values[at].1 == value => return,
            Err(_) if value == 0 => return,
            Ok(at) if value == 0 => drop(Rc::make_mut(&mut self.values).remove(at)),
            Ok(at) => Rc::make_mut(&mut self.values)[at].1 = value,
            Err(at) => Rc::make_mut(&mut self.values).insert(at, (var, value)),
        }
        self.version = VERSIONS.fetch_add(1, Ordering::Relaxed);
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
        self.version == other.version || self.values == other.values
    }
}

impl Eq for Model {}
