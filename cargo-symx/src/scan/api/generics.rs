//! Chooses a concrete type for each generic parameter, from its bounds.
//!
//! A choice is a guess: nothing here solves traits. The compiler rejects a wrong one, which costs
//! only that test.

use super::Ty;
use super::lower::{Scope, arguments, definition, parameters, traits};
use rustdoc_types::{
    AssocItemConstraintKind, GenericArg, GenericArgs, GenericParamDef, GenericParamDefKind,
    Generics, Impl, ItemEnum, Path, Term, Type, WherePredicate,
};

/// A const parameter's value: small, yet enough for a buffer to fill or wrap.
const CONST_SIZE: &str = "4";

/// The traits that `generics` ask of the parameter of this name.
fn bounds_of<'g>(generics: &'g Generics, name: &str) -> Vec<&'g Path> {
    let inline = generics.params.iter().filter_map(|parameter| match &parameter.kind {
        GenericParamDefKind::Type { bounds, .. } if parameter.name == name => Some(bounds),
        _ => None,
    });
    let clauses = generics.where_predicates.iter().filter_map(|predicate| match predicate {
        WherePredicate::BoundPredicate { type_: Type::Generic(it), bounds, .. } if it == name => {
            Some(bounds)
        }
        _ => None,
    });
    inline.chain(clauses).flat_map(|bounds| traits(bounds)).collect()
}

/// The names of the parameters that an impl passes to its type, by position.
fn passed(block: &Impl) -> Option<(&Path, Vec<Option<&str>>)> {
    let mut ty = &block.for_;
    while let Type::BorrowedRef { type_, .. } = ty {
        ty = type_;
    }
    let Type::ResolvedPath(path) = ty else { return None };
    let names = arguments(path).map(|argument| match argument {
        GenericArg::Type(Type::Generic(name)) => Some(name.as_str()),
        GenericArg::Const(constant) => Some(constant.expr.as_str()),
        _ => None,
    });
    Some((path, names.collect()))
}

impl Scope<'_> {
    /// Binds an impl's parameters and `Self`.
    pub fn enter(&mut self, block: &Impl) {
        self.bind_as_the_type_does(block);
        self.instantiate(&block.generics);
        self.bound.insert("Self".into(), self.lower(&block.for_));
        for item in block.items.iter().filter_map(|id| self.index.get(id)) {
            if let ItemEnum::AssocType { type_: Some(ty), .. } = &item.inner {
                self.bound.insert(format!("Self::{}", item.name()), self.lower(ty));
            }
        }
    }

    /// All impls of a type must make the same choice, or its constructors would not fit its methods.
    /// So that is the type's default, or else follows from the bounds of its inherent impls together.
    fn bind_as_the_type_does(&mut self, block: &Impl) -> Option<()> {
        let (path, names) = passed(block)?;
        let (generics, impls) = definition(self.index.get(&path.id)?)?;
        let mut inner = self.deeper()?;
        for (position, (parameter, name)) in parameters(generics).zip(names).enumerate() {
            let mut bounds = bounds_of(generics, &parameter.name);
            for other in self.index.impls(impls).filter(|other| other.trait_.is_none()) {
                let name = passed(other).and_then(|(_, names)| *names.get(position)?);
                bounds.extend(name.into_iter().flat_map(|name| bounds_of(&other.generics, name)));
            }
            let ty = inner.default_of(parameter).unwrap_or_else(|| inner.pick(parameter, &bounds));
            inner.bound.insert(parameter.name.clone(), ty.clone());
            let is_generic = |name: &&str| block.generics.params.iter().any(|it| it.name == *name);
            self.bound.extend(name.filter(is_generic).map(|name| (name.to_owned(), ty)));
        }
        Some(())
    }

    /// Binds the parameters that are still free. Gives the types that a call must spell out.
    pub fn instantiate(&mut self, generics: &Generics) -> Vec<Ty> {
        let is_named = |it: &&GenericParamDef| {
            !matches!(it.kind, GenericParamDefKind::Type { is_synthetic: true, .. })
        };
        let named: Vec<_> = parameters(generics).filter(is_named).collect();
        let free: Vec<_> = named.iter().filter(|it| !self.bound.contains_key(&it.name)).collect();
        // A bound may mention a later parameter, so each round settles at least one more.
        for parameter in free.iter().cycle().take(free.len() * free.len()) {
            let ty = self.pick(parameter, &bounds_of(generics, &parameter.name));
            self.bound.insert(parameter.name.clone(), ty);
        }
        for predicate in &generics.where_predicates {
            self.narrow_items(predicate);
        }
        named.iter().map(|parameter| self.bound[&parameter.name].clone()).collect()
    }

    /// Follows a clause such as `I::Item: AsRef<str>`.
    fn narrow_items(&mut self, predicate: &WherePredicate) {
        if let WherePredicate::BoundPredicate { type_, bounds, .. } = predicate
            && let Type::QualifiedPath { name, self_type, .. } = type_
            && let (Type::Generic(owner), "Item") = (&**self_type, name.as_str())
            && let item = self.choose(&traits(bounds).collect::<Vec<_>>())
            && let Some(Ty::Std { arguments, .. }) = self.bound.get_mut(owner)
            && *arguments == [Ty::plain("u8")]
        {
            *arguments = vec![item];
        }
    }

    fn pick(&self, parameter: &GenericParamDef, bounds: &[&Path]) -> Ty {
        match &parameter.kind {
            GenericParamDefKind::Const { type_, .. } if self.lower(type_).is("bool") => {
                Ty::plain("true")
            }
            GenericParamDefKind::Const { .. } => Ty::plain(CONST_SIZE),
            _ => self.choose(bounds),
        }
    }

    /// A type that is likely to have all of these traits.
    pub fn choose(&self, bounds: &[&Path]) -> Ty {
        let mut telling = bounds.iter().filter_map(|bound| self.suggested_by(bound));
        telling.next().unwrap_or_else(|| {
            // Another crate's trait is most often one for numbers, and may want a sign.
            let is_foreign = |bound: &&Path| self.index.in_std(&bound.id).is_none();
            Ty::plain(if bounds.iter().any(is_foreign) { "i32" } else { "u8" })
        })
    }

    /// A type that can stand behind a reference to this trait object.
    pub fn unsized_stand_in(&self, ty: &Type) -> Option<Ty> {
        let Type::DynTrait(object) = ty else { return None };
        object.traits.iter().find_map(|it| self.suggested_by(&it.trait_))
    }

    fn suggested_by(&self, bound: &Path) -> Option<Ty> {
        let Some((module, name)) = self.index.in_std(&bound.id) else {
            return self.implementor(bound);
        };
        let argument = || self.path(bound).as_std()?.1.first().cloned();
        let bytes = Ty::vec(Ty::plain("u8"));
        Some(match (module, name) {
            (_, "AsRef" | "AsMut" | "Borrow" | "BorrowMut") => owned(argument()?),
            (_, "Into" | "TryInto") => argument()?,
            (_, "IntoIterator") => Ty::vec(self.item_of(bound)),
            (_, "Iterator" | "DoubleEndedIterator" | "ExactSizeIterator") => {
                Ty::std("vec", "IntoIter", [self.item_of(bound)])
            }
            (_, "Extend" | "FromIterator") => Ty::vec(argument()?),
            (_, "RangeBounds") => Ty::std("ops", "Range", [argument()?]),
            ("io", "Read" | "BufRead" | "Seek") => Ty::std("io", "Cursor", [bytes]),
            ("io", "Write") => bytes,
            ("fmt", "Write") => Ty::string(),
            (_, "Hasher") => Ty::std("hash", "DefaultHasher", []),
            (_, "BuildHasher") => Ty::std("hash", "RandomState", []),
            (_, "Fn" | "FnMut" | "FnOnce") => Ty::Opaque(format!("impl {name}(..)")),
            _ => return None,
        })
    }

    /// The `T` of `Iterator<Item = T>`.
    fn item_of(&self, bound: &Path) -> Ty {
        let constraints = match bound.args.as_deref() {
            Some(GenericArgs::AngleBracketed { constraints, .. }) => &constraints[..],
            _ => &[],
        };
        match constraints.iter().find(|it| it.name == "Item").map(|it| &it.binding) {
            Some(AssocItemConstraintKind::Equality(Term::Type(ty))) => self.lower(ty),
            Some(AssocItemConstraintKind::Constraint(bounds)) => {
                self.choose(&traits(bounds).collect::<Vec<_>>())
            }
            _ => Ty::plain("u8"),
        }
    }

    /// A type that implements one of the library's traits. An enum or a vector stands for more
    /// cases than a marker does, so it comes first.
    fn implementor(&self, bound: &Path) -> Option<Ty> {
        let ItemEnum::Trait(definition) = &self.index.get(&bound.id)?.inner else { return None };
        let rank = |block: &&Impl| match &block.for_ {
            Type::ResolvedPath(path) => match self.index.get(&path.id).map(|item| &item.inner) {
                Some(ItemEnum::Enum(_)) | None => 0,
                Some(_) => 1,
            },
            Type::Slice(_) => 3,
            Type::Primitive(name) if name == "str" => 3,
            _ => 2,
        };
        let block = self.index.impls(&definition.implementations).min_by_key(rank)?;
        let mut inner = self.deeper()?;
        inner.enter(block);
        inner.bound.remove("Self")
    }
}

/// The type that owns a `ty`.
fn owned(ty: Ty) -> Ty {
    match (&ty, ty.as_std()) {
        (Ty::Slice(item), _) => Ty::vec((**item).clone()),
        (_, Some(("Path" | "OsStr", _))) => Ty::string(),
        _ if ty.is("str") => Ty::string(),
        _ => ty,
    }
}
