//! A library's public interface, with a concrete type in place of every generic parameter.

mod body;
mod generics;
mod index;
mod lower;
mod prose;
mod read;
mod ty;

use std::collections::BTreeMap;

pub use index::identifier;
pub use read::read;
pub use ty::Ty;

#[derive(Default)]
pub struct Api {
    /// The crate's name, as an identifier.
    pub name: String,
    /// In the order of the source.
    pub functions: Vec<Function>,
    /// The ways to write a value without a call.
    pub literals: Vec<Literal>,
    /// The std traits of each of the library's types, by its path and their names.
    traits: BTreeMap<(String, String), Origin>,
    pub skipped: Vec<Skipped>,
}

/// Who wrote an impl.
#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    Derived,
    Written,
}

/// Something that gets no test.
#[derive(Clone)]
pub struct Skipped {
    pub label: String,
    pub why: String,
}

#[derive(Clone)]
pub struct Parameter {
    /// An identifier that differs from those of the other parameters.
    pub name: String,
    pub ty: Ty,
}

pub struct Function {
    pub name: String,
    /// What the summary calls it.
    pub label: String,
    /// The expression that names it from another crate.
    pub path: String,
    /// The type of its impl, if it has one.
    pub owner: Option<Ty>,
    /// The std trait that it belongs to, as in `FromStr`.
    pub std_trait: Option<String>,
    pub origin: Origin,
    /// Whether the first input is `self`.
    pub is_method: bool,
    pub inputs: Vec<Parameter>,
    pub output: Ty,
    /// Whether its documentation says that it may panic.
    pub may_panic: bool,
    /// Whether its body is one arithmetic operation.
    pub is_one_operation: bool,
}

/// A variant, a struct whose fields are all public, or a constant.
pub struct Literal {
    pub of: Ty,
    pub name: String,
    pub path: String,
    pub form: Form,
    pub fields: Vec<Parameter>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Unit,
    Positional,
    Named,
}

impl Api {
    /// How `ty` implements the std trait of this name, if it does.
    pub fn origin(&self, ty: &Ty, name: &str) -> Option<Origin> {
        let Ty::Own { path, .. } = ty else { return None };
        self.traits.get(&(path.clone(), name.to_owned())).copied()
    }

    pub fn implements(&self, ty: &Ty, name: &str) -> bool {
        self.origin(ty, name).is_some()
    }
}

impl Function {
    pub fn is_of(&self, std_trait: &str) -> bool {
        self.std_trait.as_deref() == Some(std_trait)
    }

    /// Whether it takes text or bytes, and may refuse them.
    pub fn is_parser(&self) -> bool {
        self.output.success().is_some() && self.inputs.iter().any(|input| input.ty.is_data())
    }
}
