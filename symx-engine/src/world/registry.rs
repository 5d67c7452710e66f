//! Finds the addresses of the functions that have models.

use super::Model;
use crate::image::Image;
use crate::ir::Addr;
use crate::machine::{Intercept, Stop};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;
use symx_abi::Address;

/// The return address of the test function. Nothing is mapped there.
pub const TEST_RETURN: Addr = Addr(0x0fff_0000_0000);

pub struct Registry<'a> {
    image: &'a Image,
    models: Vec<Model>,
    intercepts: FxHashMap<Addr, Intercept>,
    rust: Vec<(&'static str, Model)>,
    pub assumptions: BTreeSet<&'static str>,
}

impl<'a> Registry<'a> {
    pub fn new(image: &'a Image) -> Self {
        let (models, intercepts, rust, assumptions) = Default::default();
        let mut registry = Self { image, models, intercepts, rust, assumptions };
        registry.at(TEST_RETURN, |call| {
            call.m.check_hashing()?;
            super::leaks::check(call)?;
            Err(Stop::Finished)
        });
        registry
    }

    /// Models whatever is at `addr`. The first model of an address stays.
    pub fn at(&mut self, addr: Addr, model: Model) {
        self.intercepts.entry(addr).or_insert_with(|| {
            self.models.push(model);
            Intercept(self.models.len() as u16 - 1)
        });
    }

    /// A model for functions that are only named once the test is running.
    pub fn unplaced(&mut self, model: Model) -> Intercept {
        self.models.push(model);
        Intercept(self.models.len() as u16 - 1)
    }

    /// Models a function that the guest's table names.
    pub fn function(&mut self, function: Address, model: Model) {
        self.at(crate::guest::addr(function), model);
    }

    /// Models the system's functions with these names, as they resolved for this processor. Another
    /// function with such a name runs as it is written.
    pub fn library(&mut self, names: &[&str], model: Model) {
        for name in names {
            if let Some(addr) = self.image.system_function(name) {
                self.at(addr, model);
            }
        }
    }

    /// The same, but a function that takes the place of the system's gets the model too. Every verdict
    /// then lists `assumption`.
    pub fn replaceable(&mut self, names: &[&str], assumption: &'static str, model: Model) {
        self.library(names, model);
        for name in names {
            let other = self.image.library_symbol(name);
            if let Some(addr) = other.filter(|addr| !self.intercepts.contains_key(addr)) {
                self.at(addr, model);
                self.assumptions.insert(assumption);
            }
        }
    }

    /// Models each Rust function with this demangled name.
    pub fn rust(&mut self, path: &'static str, model: Model) {
        self.rust.push((path, model));
    }

    pub fn finish(mut self) -> (Vec<Model>, FxHashMap<Addr, Intercept>) {
        let rust = std::mem::take(&mut self.rust);
        let paths: Vec<&str> = rust.iter().map(|(path, _)| *path).collect();
        for (index, function) in self.image.symbols().named(&paths) {
            self.at(function.start, rust[index].1);
        }
        (self.models, self.intercepts)
    }
}
