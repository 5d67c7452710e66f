//! Chooses the constructors by which each of the library's types is built.

use super::Rejected;
use super::values::needs;
use crate::scan::api::{Api, Form, Function, Literal, Parameter, Ty};
use std::collections::BTreeMap;

/// Each further function makes every test of the type slower. Variants are never left out.
const MAX_FUNCTIONS: usize = 8;
/// A function with such a word in its name trusts its caller to keep the type's invariants.
const TRUSTING: [&str; 3] = ["unchecked", "raw", "unsafe"];

pub type Constructors<'a> = BTreeMap<&'a Ty, Vec<Constructor<'a>>>;

#[derive(Clone, Copy)]
pub enum Constructor<'a> {
    Literal(&'a Literal),
    /// A function that returns the value, perhaps in an `Option` or a `Result`.
    Returned(&'a Function),
    /// A function that returns the value as its error.
    Raised(&'a Function),
    /// A method that changes a value which was built in another way.
    Changed(&'a Function),
}

impl<'a> Constructor<'a> {
    pub fn function(self) -> Option<&'a Function> {
        match self {
            Self::Literal(_) => None,
            Self::Returned(it) | Self::Raised(it) | Self::Changed(it) => Some(it),
        }
    }

    pub fn inputs(self) -> &'a [Parameter] {
        match self {
            Self::Literal(literal) => &literal.fields,
            Self::Returned(it) | Self::Raised(it) | Self::Changed(it) => &it.inputs,
        }
    }

    pub fn key(self, ty: &Ty) -> String {
        let path = match self {
            Self::Literal(literal) => &literal.path,
            Self::Returned(it) | Self::Raised(it) | Self::Changed(it) => &it.path,
        };
        format!("{} by {path}", type_key(ty))
    }

    /// The library's types that must be built first, or none if an input can never be.
    pub fn needs(self) -> Option<Vec<&'a Ty>> {
        let each = self.inputs().iter().map(|input| needs(&input.ty));
        Some(each.collect::<Option<Vec<_>>>()?.concat())
    }

    /// Whether it starts from a value of the same type.
    pub fn recurs(self, ty: &Ty) -> bool {
        self.needs().is_some_and(|needs| needs.contains(&ty))
    }
}

pub fn type_key(ty: &Ty) -> String {
    format!("building {}", ty.source())
}

/// The constructors of each type that can be built. No two types are built from each other.
pub fn choose<'a>(api: &'a Api, rejected: &Rejected) -> Constructors<'a> {
    let mut open = candidates(api);
    open.retain(|ty, _| ty.opaque_part().is_none() && !rejected.contains_key(&type_key(ty)));
    for (ty, all) in &mut open {
        all.retain(|it| it.needs().is_some() && !rejected.contains_key(&it.key(ty)));
    }
    let mut chosen = Constructors::new();
    loop {
        let usable = |ty: &Ty, all: &[Constructor<'a>]| {
            let is_ready = |need: &&Ty| *need == ty || chosen.contains_key(need);
            let is_usable =
                |it: &&Constructor| it.needs().is_some_and(|it| it.iter().all(is_ready));
            preferred(ty, all.iter().filter(is_usable).copied().collect())
        };
        // A type is settled with what is usable by then, so the one that loses least goes first.
        let options =
            open.iter().map(|(ty, all)| (*ty, usable(ty, all), preferred(ty, all.clone())));
        let next = options
            .filter(|(ty, usable, _)| usable.iter().any(|it| !it.recurs(ty)))
            .min_by_key(|(ty, usable, wanted)| {
                let keys: Vec<_> = usable.iter().map(|it| it.key(ty)).collect();
                100 * wanted.iter().filter(|it| !keys.contains(&it.key(ty))).count() / wanted.len()
            });
        let Some((ty, usable, _)) = next else { return chosen };
        open.remove(ty);
        chosen.insert(ty, usable);
    }
}

fn candidates(api: &Api) -> Constructors<'_> {
    let mut all = Constructors::new();
    let mut add = |ty, constructor| all.entry(ty).or_default().push(constructor);
    for literal in &api.literals {
        add(&literal.of, Constructor::Literal(literal));
    }
    for function in &api.functions {
        if function.name.split('_').any(|word| TRUSTING.contains(&word)) {
            continue;
        }
        add(function.output.unwrapped(), Constructor::Returned(function));
        if let Some(("Result", [_, error])) = function.output.as_std() {
            add(error, Constructor::Raised(function));
        }
        if let [Parameter { ty: Ty::Reference { is_mutable: true, to, .. }, .. }, _, ..] =
            &function.inputs[..]
            && function.is_method
            && function.std_trait.is_none()
        {
            add(to, Constructor::Changed(function));
        }
    }
    all.retain(|ty, _| ty.is_own());
    all
}

/// Leaves out the constructors that add little, or that make values which no caller would.
fn preferred<'a>(ty: &Ty, all: Vec<Constructor<'a>>) -> Vec<Constructor<'a>> {
    let (mut literals, mut direct, mut indirect, mut steps) = (vec![], vec![], vec![], vec![]);
    for constructor in all {
        match constructor {
            Constructor::Literal(_) => literals.push(constructor),
            Constructor::Changed(_) => steps.push(constructor),
            Constructor::Returned(it) if constructor.recurs(ty) => {
                let is_builder = it.is_method && it.inputs[0].ty == *ty && it.std_trait.is_none();
                steps.extend(Some(constructor).filter(|_| is_builder));
            }
            Constructor::Returned(it) if !it.is_method || it.is_parser() => {
                direct.push(constructor)
            }
            _ if constructor.recurs(ty) => {}
            _ => indirect.push(constructor),
        }
    }
    let is_parser = |it: &Constructor| it.function().is_some_and(Function::is_parser);
    let takes_input = |it: &Constructor| !it.inputs().is_empty();
    let is_whole_struct = |it: &Constructor| {
        matches!((it, ty), (Constructor::Literal(it), Ty::Own { path, .. })
            if it.path == *path && it.form != Form::Unit)
    };
    if direct.iter().any(is_parser) {
        // The fields are public for reading what was parsed, and need not hold together otherwise.
        literals.retain(|it| !is_whole_struct(it));
    }
    if literals.is_empty() && direct.is_empty() {
        direct = indirect;
    }
    // Where a value can be given outright, steps reach few new ones. A builder or a container
    // starts out empty, and needs them.
    let gives_contents = |it: &Constructor| it.inputs().iter().any(|input| !input.ty.is("usize"));
    if literals.iter().chain(&direct).any(gives_contents) {
        steps.retain(|it| matches!(it, Constructor::Changed(_)));
    }
    direct.sort_by_key(|it| (!is_parser(it), !takes_input(it)));
    direct.truncate(MAX_FUNCTIONS);
    steps.truncate(MAX_FUNCTIONS);
    [literals, direct, steps].concat()
}
