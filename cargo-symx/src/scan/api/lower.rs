//! Turns rustdoc's types into concrete ones.

use super::Ty;
use super::index::{Index, Item};
use rustdoc_types::{
    GenericArg, GenericArgs, GenericBound, GenericParamDef, GenericParamDefKind, Generics, Id,
    ItemEnum, Path, Type,
};
use std::collections::BTreeMap;

/// How deep aliases, defaults and bounds are followed. They may refer to each other for ever.
const MAX_DEPTH: usize = 8;

/// What the generic parameters stand for at one place in the source.
#[derive(Clone)]
pub struct Scope<'a> {
    pub index: &'a Index,
    /// By name, with `Self` and `Self::Item` among them.
    pub bound: BTreeMap<String, Ty>,
    depth: usize,
}

/// The generics and impls of a struct or enum.
pub fn definition(item: &Item) -> Option<(&Generics, &[Id])> {
    match &item.inner {
        ItemEnum::Struct(it) => Some((&it.generics, &it.impls)),
        ItemEnum::Enum(it) => Some((&it.generics, &it.impls)),
        ItemEnum::Union(it) => Some((&it.generics, &it.impls)),
        _ => None,
    }
}

/// The parameters that are not lifetimes.
pub fn parameters(generics: &Generics) -> impl Iterator<Item = &GenericParamDef> {
    generics.params.iter().filter(|it| !matches!(it.kind, GenericParamDefKind::Lifetime { .. }))
}

/// The arguments that are not lifetimes.
pub fn arguments(path: &Path) -> impl Iterator<Item = &GenericArg> {
    let all = match path.args.as_deref() {
        Some(GenericArgs::AngleBracketed { args, .. }) => &args[..],
        _ => &[],
    };
    all.iter().filter(|argument| !matches!(argument, GenericArg::Lifetime(_)))
}

pub fn traits(bounds: &[GenericBound]) -> impl Iterator<Item = &Path> {
    bounds.iter().filter_map(|bound| match bound {
        GenericBound::TraitBound { trait_, .. } => Some(trait_),
        _ => None,
    })
}

impl<'a> Scope<'a> {
    pub fn new(index: &'a Index) -> Self {
        Self { index, bound: BTreeMap::new(), depth: 0 }
    }

    /// An empty scope for following a reference to another item, unless too many were followed.
    pub fn deeper(&self) -> Option<Self> {
        Some(Self { depth: self.depth + 1, ..Self::new(self.index) })
            .filter(|scope| scope.depth <= MAX_DEPTH)
    }

    /// Binds the parameters to these arguments, and the rest to their defaults. Gives them all.
    pub fn apply(&mut self, generics: &Generics, given: Vec<Ty>) -> Vec<Ty> {
        let mut given = given.into_iter();
        let mut all = Vec::new();
        for parameter in parameters(generics) {
            let Some(ty) = given.next().or_else(|| self.default_of(parameter)) else { break };
            self.bound.insert(parameter.name.clone(), ty.clone());
            all.push(ty);
        }
        all
    }

    pub fn default_of(&self, parameter: &GenericParamDef) -> Option<Ty> {
        match &parameter.kind {
            GenericParamDefKind::Type { default, .. } => Some(self.lower(default.as_ref()?)),
            GenericParamDefKind::Const { default, .. } => Some(self.constant(default.as_ref()?)),
            GenericParamDefKind::Lifetime { .. } => None,
        }
    }

    /// The type of a parameter or a field.
    pub fn lower(&self, ty: &Type) -> Ty {
        let opaque = |words: &str| Ty::Opaque(words.into());
        match ty {
            Type::Primitive(name) if name == "never" => opaque("!"),
            Type::Primitive(name) => Ty::plain(name),
            Type::Generic(name) => self.bound.get(name).cloned().unwrap_or_else(|| opaque(name)),
            Type::ResolvedPath(path) => self.path(path),
            Type::Tuple(items) => Ty::Tuple(items.iter().map(|item| self.lower(item)).collect()),
            Type::Slice(item) => Ty::Slice(self.lower(item).into()),
            Type::Array { type_, len } => match self.constant(len) {
                Ty::Plain(length) => Ty::Array(self.lower(type_).into(), length),
                _ => Ty::Opaque(format!("[_; {len}]")),
            },
            Type::BorrowedRef { lifetime, is_mutable, type_ } => Ty::Reference {
                is_mutable: *is_mutable,
                is_static: lifetime.as_deref() == Some("'static"),
                to: self.unsized_stand_in(type_).unwrap_or_else(|| self.lower(type_)).into(),
            },
            Type::QualifiedPath { name, self_type, .. } => {
                let owner = if let Type::Generic(owner) = &**self_type { owner } else { "_" };
                self.lower(&Type::Generic(format!("{owner}::{name}")))
            }
            Type::ImplTrait(bounds) => self.choose(&traits(bounds).collect::<Vec<_>>()),
            Type::DynTrait(object) => {
                let name = object.traits.first().map_or("", |it| &it.trait_.path);
                Ty::Opaque(format!("dyn {name}"))
            }
            Type::FunctionPointer(_) => opaque("fn(..)"),
            Type::RawPointer { .. } => opaque("*const _"),
            Type::Pat { .. } | Type::Infer => opaque("_"),
        }
    }

    /// The type of a result, where the function chooses what an `impl Trait` is.
    pub fn lower_output(&self, ty: &Type) -> Ty {
        match ty {
            Type::ImplTrait(bounds) => {
                let mut names = traits(bounds).filter_map(|path| self.index.in_std(&path.id));
                if names.any(|(_, name)| name.ends_with("Iterator")) {
                    Ty::SomeIterator
                } else {
                    Ty::Opaque("impl Trait".into())
                }
            }
            Type::ResolvedPath(path) => self.path_with(path, Self::lower_output),
            _ => self.lower(ty),
        }
    }

    /// A type or a trait.
    pub fn path(&self, path: &Path) -> Ty {
        self.path_with(path, Self::lower)
    }

    fn path_with(&self, path: &Path, lower: fn(&Self, &Type) -> Ty) -> Ty {
        let given = arguments(path).map(|argument| match argument {
            GenericArg::Type(ty) => lower(self, ty),
            GenericArg::Const(it) => self.constant(it.value.as_ref().unwrap_or(&it.expr)),
            _ => Ty::Opaque("_".into()),
        });
        let mut given: Vec<_> = given.collect();
        if let Some((module, name)) = self.index.in_std(&path.id) {
            if (module, name) == ("fmt", "Result") {
                given.push(Ty::Tuple(Vec::new()));
            }
            return Ty::std(module, name, given);
        }
        let own = || {
            let (item, mut inner) = (self.index.get(&path.id)?, self.deeper()?);
            let generics = match &item.inner {
                ItemEnum::TypeAlias(alias) => {
                    inner.apply(&alias.generics, given);
                    return Some(inner.lower(&alias.type_));
                }
                ItemEnum::Trait(it) => {
                    inner
                        .bound
                        .extend(self.bound.get("Self").map(|ty| ("Self".into(), ty.clone())));
                    &it.generics
                }
                _ => definition(item)?.0,
            };
            Some(Ty::Own {
                path: self.index.public_path(&path.id)?.to_owned(),
                lifetimes: generics.params.len() - parameters(generics).count(),
                arguments: inner.apply(generics, given),
            })
        };
        own().unwrap_or_else(|| Ty::Opaque(path.path.clone()))
    }

    /// Only a parameter, a number or a truth value means the same in another crate.
    fn constant(&self, text: &str) -> Ty {
        match self.bound.get(text) {
            Some(value) => value.clone(),
            None if text.parse::<i128>().is_ok() || text.parse::<bool>().is_ok() => Ty::plain(text),
            None => Ty::Opaque(text.into()),
        }
    }
}
