//! Collects the functions, impls and literals in rustdoc's JSON.

use super::body::is_one_operation;
use super::index::{Index, Item, identifier, is_in_source};
use super::lower::{Scope, definition};
use super::prose::admits_panic;
use super::{Api, Form, Function, Literal, Origin, Parameter, Skipped, Ty};
use crate::Result;
use rustdoc_types::{Id, Impl, ItemEnum, StructKind, Type, VariantKind};
use std::collections::BTreeSet;

/// The traits that the compiler itself derives. Any other derive is code like the rest.
const BUILT_IN: [&str; 9] =
    ["Clone", "Copy", "Debug", "Default", "Eq", "Hash", "Ord", "PartialEq", "PartialOrd"];
/// A type such as `Tree<Box<Tree<T>>>` has fields of ever larger types. This is where they end.
const MAX_PARTS: usize = 12;

/// What the functions of one impl, or one free function, have in common.
struct Home<'a> {
    scope: Scope<'a>,
    /// What comes before a function's name, in its path and in its label.
    path: String,
    label: String,
    std_trait: Option<String>,
    origin: Origin,
    may_panic: bool,
}

pub fn read(json: &str) -> Result<Api> {
    let index = Index::parse(json)?;
    let mut api = Api { name: index.crate_name(), ..Api::default() };
    for item in index.items() {
        let scope = Scope::new(&index);
        match (&item.inner, index.public_path(&item.id)) {
            (ItemEnum::Impl(block), _) if is_in_source(block) => api.add_impl(scope, item, block),
            (ItemEnum::Function(_), Some(path)) => {
                let (module, name) = path.rsplit_once("::").unwrap_or_default();
                let home = Home {
                    scope,
                    path: module.to_owned(),
                    label: module.split("::").skip(2).map(|name| format!("{name}::")).collect(),
                    std_trait: None,
                    origin: Origin::Written,
                    may_panic: false,
                };
                api.add_function(&home, name.trim_start_matches("r#"), item, None);
            }
            (ItemEnum::Constant { type_, .. }, Some(path)) => {
                api.add_constant(scope.lower(type_), item, path.to_owned());
            }
            _ => {}
        }
    }
    api.add_literals(&index);
    Ok(api)
}

fn documents_panic(item: &Item) -> bool {
    item.docs.as_deref().is_some_and(admits_panic)
}

impl Api {
    fn skip(&mut self, label: String, why: impl Into<String>) {
        self.skipped.push(Skipped { label, why: why.into() });
    }

    fn add_impl(&mut self, mut scope: Scope, item: &Item, block: &Impl) {
        let index = scope.index;
        scope.enter(block);
        let owner = scope.lower(&block.for_);
        let implemented = block.trait_.as_ref().map(|path| scope.path(path));
        let std_trait = implemented.as_ref().and_then(Ty::as_std).map(|(name, _)| name.to_owned());
        let is_built_in = std_trait.as_deref().is_some_and(|name| BUILT_IN.contains(&name));
        let is_derived = is_built_in && item.has("automatically_derived");
        let origin = if is_derived { Origin::Derived } else { Origin::Written };
        if let (Ty::Own { path, .. }, Some(implemented)) = (&owner, &implemented)
            && let Some((name, arguments)) = implemented.as_std()
            && arguments.iter().all(|argument| *argument == owner)
        {
            self.traits.insert((path.clone(), name.to_owned()), origin);
        }
        let (path, label) = match &implemented {
            Some(it) => (
                format!("<{} as {}>", owner.source(), it.source()),
                format!("<{} as {}>", owner.short(), it.short()),
            ),
            None => (format!("<{}>", owner.source()), owner.short()),
        };
        if let Some(part) = implemented.iter().chain([&owner]).find_map(Ty::opaque_part) {
            if !block.items.is_empty() && !is_derived {
                self.skip(label, format!("no test can name `{}`", part.short()));
            }
            return;
        }
        let mut declared = Vec::new();
        let mut provided_scope = scope.clone();
        if let Some(Ty::Own { arguments, .. }) = implemented
            && let Some(path) = &block.trait_
            && let Some(ItemEnum::Trait(it)) = index.get(&path.id).map(|item| &item.inner)
        {
            provided_scope.bound.retain(|name, _| name.starts_with("Self"));
            provided_scope.apply(&it.generics, arguments);
            declared.extend(it.items.iter().filter_map(|id| index.get(id)));
        }
        let may_panic = documents_panic(item);
        let mut home = Home { scope, path, label: label + "::", std_trait, origin, may_panic };
        for member in block.items.iter().filter_map(|id| index.get(id)) {
            let declaration = declared.extract_if(.., |it| it.name == member.name).last();
            self.add_function(&home, member.name(), member, declaration);
            if let ItemEnum::AssocConst { type_, .. } = &member.inner {
                let path = format!("{}::{}", home.path, identifier(member.name()));
                self.add_constant(home.scope.lower(type_), member, path);
            }
        }
        home.scope = provided_scope;
        for provided in declared {
            self.add_function(&home, provided.name(), provided, None);
        }
    }

    /// `declaration` is the trait's own item, whose documentation holds for its impls.
    fn add_function(&mut self, home: &Home, name: &str, item: &Item, declaration: Option<&Item>) {
        let ItemEnum::Function(function) = &item.inner else { return };
        let label = format!("{}{name}", home.label);
        if function.header.is_unsafe {
            return self.skip(label, "is `unsafe`");
        }
        if function.header.is_async {
            return self.skip(label, "is `async`");
        }
        let mut scope = home.scope.clone();
        let chosen = scope.instantiate(&function.generics);
        if let Some(part) = chosen.iter().find_map(Ty::opaque_part) {
            return self.skip(label, format!("no way to build `{}`", part.short()));
        }
        let mut path = format!("{}::{}", home.path, identifier(name));
        if !chosen.is_empty() {
            path +=
                &format!("::<{}>", chosen.iter().map(Ty::source).collect::<Vec<_>>().join(", "));
        }
        let signature = &function.sig;
        let output = signature.output.as_ref().map(|ty| scope.lower_output(ty));
        self.functions.push(Function {
            name: name.to_owned(),
            label,
            path,
            owner: scope.bound.get("Self").cloned(),
            std_trait: home.std_trait.clone(),
            origin: home.origin,
            is_method: signature.inputs.first().is_some_and(|(name, _)| name == "self"),
            inputs: named(&scope, &signature.inputs),
            output: output.unwrap_or(Ty::Tuple(Vec::new())),
            may_panic: home.may_panic || declaration.into_iter().chain([item]).any(documents_panic),
            is_one_operation: item.source().is_some_and(|text| is_one_operation(&text)),
        });
    }

    fn add_constant(&mut self, of: Ty, item: &Item, path: String) {
        if of.is_own() {
            let name = item.name().to_owned();
            self.literals.push(Literal { of, name, path, form: Form::Unit, fields: Vec::new() });
        }
    }

    /// Adds the literals of each type that a function takes, and of the types within those.
    fn add_literals(&mut self, index: &Index) {
        let items = index.items();
        let inputs = self.functions.iter().flat_map(|function| &function.inputs);
        let mut pending: Vec<Ty> = inputs.flat_map(|input| input.ty.parts()).cloned().collect();
        let mut seen = BTreeSet::new();
        while let Some(ty) = pending.pop() {
            let Ty::Own { path, arguments, .. } = &ty else { continue };
            if ty.parts().len() > MAX_PARTS || !seen.insert(ty.clone()) {
                continue;
            }
            let item = items.iter().find(|item| index.public_path(&item.id) == Some(path));
            let Some((item, (generics, _))) = item.and_then(|it| Some((it, definition(it)?)))
            else {
                continue;
            };
            let mut scope = Scope::new(index);
            scope.apply(generics, arguments.clone());
            scope.bound.insert("Self".into(), ty.clone());
            let literals = match &item.inner {
                ItemEnum::Enum(it) => Vec::from_iter(it.variants.iter().filter_map(|id| {
                    let variant = index.get(id)?;
                    literal(&scope, variant, format!("{path}::{}", identifier(variant.name())))
                })),
                _ => Vec::from_iter(literal(&scope, item, path.clone())),
            };
            let fields = literals.iter().flat_map(|literal| &literal.fields);
            pending.extend(fields.flat_map(|field| field.ty.parts()).cloned());
            self.literals.extend(literals);
        }
    }
}

/// A struct or variant, if another crate may write it out.
fn literal(scope: &Scope, item: &Item, path: String) -> Option<Literal> {
    let all = |fields: &[Option<Id>]| fields.iter().copied().collect::<Option<Vec<_>>>();
    let (form, ids) = match &item.inner {
        _ if item.has("non_exhaustive") => return None,
        ItemEnum::Struct(it) => match &it.kind {
            StructKind::Unit => (Form::Unit, Vec::new()),
            StructKind::Tuple(fields) => (Form::Positional, all(fields)?),
            StructKind::Plain { has_stripped_fields: true, .. } => return None,
            StructKind::Plain { fields, .. } => (Form::Named, fields.clone()),
        },
        ItemEnum::Variant(it) => match &it.kind {
            VariantKind::Plain => (Form::Unit, Vec::new()),
            VariantKind::Tuple(fields) => (Form::Positional, all(fields)?),
            VariantKind::Struct { has_stripped_fields: true, .. } => return None,
            VariantKind::Struct { fields, .. } => (Form::Named, fields.clone()),
        },
        _ => return None,
    };
    let field = |id: &Id| {
        let field = scope.index.get(id)?;
        let ItemEnum::StructField(ty) = &field.inner else { return None };
        let name = match form {
            Form::Named => identifier(field.name()),
            _ => format!("field{}", field.name()),
        };
        Some(Parameter { name, ty: scope.lower(ty) })
    };
    let fields = ids.iter().map(field).collect::<Option<_>>()?;
    Some(Literal {
        of: scope.bound.get("Self")?.clone(),
        name: item.name().into(),
        path,
        form,
        fields,
    })
}

/// The inputs under their own names, where those are plain variables and not patterns.
fn named(scope: &Scope, inputs: &[(String, Type)]) -> Vec<Parameter> {
    let mut parameters: Vec<Parameter> = Vec::new();
    for (name, ty) in inputs {
        let is_variable = name.starts_with(char::is_lowercase) && identifier(name) == *name;
        let mut name = match name.as_str() {
            "self" => "this",
            name if is_variable => name,
            _ => "input",
        }
        .to_owned();
        while parameters.iter().any(|other| other.name == name) {
            name.push('_');
        }
        parameters.push(Parameter { name, ty: scope.lower(ty) });
    }
    parameters
}
