//! Values that are made of several fields: structs, variants, tuples, ranges and calls.

use super::{Notes, Scope, Source, state};
use crate::hooks;
use crate::literal::{Literal, Misfit, tail, unraw};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// A sequence of sources, as a tree of pairs whose leaves are [`Field`]s.
pub trait Fields {
    /// The values, as a tree of the same form.
    type Values;

    fn draw(&self, scope: &Scope) -> Self::Values;
    fn sketch(&self, scope: &Scope, literals: &mut Vec<Literal>);
    /// Takes one literal for each field.
    fn build(&self, literals: &mut Literals, scope: &Scope) -> Result<Self::Values, Misfit>;
    /// Takes one path for each field.
    fn explain(&self, paths: &mut dyn Iterator<Item = String>, scope: &Scope, notes: &mut Notes);
    fn fits(&self, scope: &Scope) -> bool;
    fn is_flat(&self) -> bool;
    /// Draws parameters by way of their literals, each of which goes to `report` before its value
    /// is built. If building one panics, the later ones are still reported.
    fn describe(&self, report: &mut dyn FnMut(Literal)) -> std::thread::Result<Self::Values>;
}

/// The fields' literals, each with the name that an error gives it, if any.
pub type Literals<'a> = std::vec::IntoIter<(Option<&'a str>, &'a Literal)>;

/// One field.
pub struct Field<S>(pub S);

impl<S: Source> Fields for Field<S> {
    type Values = S::Value;

    fn is_flat(&self) -> bool {
        self.0.is_flat()
    }

    fn draw(&self, scope: &Scope) -> S::Value {
        self.0.draw(scope)
    }

    fn sketch(&self, scope: &Scope, literals: &mut Vec<Literal>) {
        literals.push(self.0.sketch(scope));
    }

    fn build(&self, literals: &mut Literals, scope: &Scope) -> Result<S::Value, Misfit> {
        let (name, literal) = literals.next().expect("the caller counts the fields");
        self.0.build(literal, scope).map_err(|misfit| match name {
            Some(name) => Misfit(format!("`{name}`: {}", misfit.0)),
            None => misfit,
        })
    }

    fn explain(&self, paths: &mut dyn Iterator<Item = String>, scope: &Scope, notes: &mut Notes) {
        notes.moves::<S::Value>();
        self.0.explain(&paths.next().unwrap_or_default(), scope, notes);
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.0.fits(scope)
    }

    fn describe(&self, report: &mut dyn FnMut(Literal)) -> std::thread::Result<S::Value> {
        let literal = self.0.sketch(&Scope::top());
        report(literal.clone());
        let built = catch_unwind(AssertUnwindSafe(|| self.0.build(&literal, &Scope::top())))?;
        Ok(built.unwrap_or_else(|_| hooks::driver().reject()))
    }
}

impl Fields for () {
    type Values = ();

    fn is_flat(&self) -> bool {
        true
    }

    fn draw(&self, _: &Scope) {}

    fn sketch(&self, _: &Scope, _: &mut Vec<Literal>) {}

    fn build(&self, _: &mut Literals, _: &Scope) -> Result<(), Misfit> {
        Ok(())
    }

    fn explain(&self, _: &mut dyn Iterator<Item = String>, _: &Scope, _: &mut Notes) {}

    fn fits(&self, _: &Scope) -> bool {
        true
    }

    fn describe(&self, _: &mut dyn FnMut(Literal)) -> std::thread::Result<()> {
        Ok(())
    }
}

impl<A: Fields, B: Fields> Fields for (A, B) {
    type Values = (A::Values, B::Values);

    fn is_flat(&self) -> bool {
        self.0.is_flat() && self.1.is_flat()
    }

    fn draw(&self, scope: &Scope) -> Self::Values {
        (self.0.draw(scope), self.1.draw(scope))
    }

    fn sketch(&self, scope: &Scope, literals: &mut Vec<Literal>) {
        self.0.sketch(scope, literals);
        self.1.sketch(scope, literals);
    }

    fn build(&self, literals: &mut Literals, scope: &Scope) -> Result<Self::Values, Misfit> {
        Ok((self.0.build(literals, scope)?, self.1.build(literals, scope)?))
    }

    fn explain(&self, paths: &mut dyn Iterator<Item = String>, scope: &Scope, notes: &mut Notes) {
        notes.moves::<Self::Values>();
        self.0.explain(paths, scope, notes);
        self.1.explain(paths, scope, notes);
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.0.fits(scope) && self.1.fits(scope)
    }

    fn describe(&self, report: &mut dyn FnMut(Literal)) -> std::thread::Result<Self::Values> {
        let first = self.0.describe(report).inspect_err(|_| {
            let mut rest = Vec::new();
            self.1.sketch(&Scope::top(), &mut rest);
            rest.into_iter().for_each(&mut *report);
        })?;
        Ok((first, self.1.describe(report)?))
    }
}

/// How the fields are written.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// `Name`
    Unit(&'static str),
    /// `Name(a, b)`, with the number of fields.
    Positional(&'static str, usize),
    /// `Name { a, b }`
    Named(&'static str, &'static [&'static str]),
    /// `function(a, b)`, with the number of arguments.
    Call(&'static str, usize),
    /// `(a, b)`
    Tuple(usize),
    /// `a..b`, and which of its ends it has.
    Range { start: bool, end: bool, inclusive: bool },
}

impl Shape {
    /// The constructor's path, if there is one.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Unit(name) | Self::Positional(name, _) => name,
            Self::Named(name, _) | Self::Call(name, _) => name,
            Self::Tuple(_) | Self::Range { .. } => "",
        }
    }

    /// Whether `literal` uses this shape's constructor, whatever its fields.
    pub(crate) fn names(self, literal: &Literal) -> bool {
        let (Literal::Path(path) | Literal::Call(path, _) | Literal::Struct(path, _)) = literal
        else {
            return false;
        };
        // A function that is not a path is written in parentheses.
        let is_expression = |path: &str| path.starts_with('(');
        match is_expression(self.name()) {
            true => is_expression(path),
            false => tail(path).1 == tail(self.name()).1,
        }
    }

    fn write(self, fields: Vec<Literal>) -> Literal {
        let name = self.name().to_owned();
        let mut fields = fields.into_iter();
        match self {
            Self::Unit(_) => Literal::Path(name),
            Self::Positional(..) | Self::Call(..) => Literal::Call(name, fields.collect()),
            Self::Named(_, names) => {
                let names = names.iter().map(ToString::to_string);
                Literal::Struct(name, names.zip(fields).collect())
            }
            Self::Tuple(_) => Literal::Tuple(fields.collect()),
            Self::Range { start, end, inclusive } => {
                let mut side = |present| if present { fields.next().map(Box::new) } else { None };
                Literal::Range { start: side(start), end: side(end), inclusive }
            }
        }
    }

    fn read(self, literal: &Literal) -> Result<Literals<'_>, Misfit> {
        let unnamed = |field| (None, field);
        let found = literal.layers().find(|layer| self.names(layer));
        let fields: Vec<_> = match (self, found, literal.core()) {
            (Self::Unit(_), Some(Literal::Path(_)), _) => Vec::new(),
            (
                Self::Positional(_, count) | Self::Call(_, count),
                Some(Literal::Call(_, fields)),
                _,
            )
            | (Self::Tuple(count), _, Literal::Tuple(fields))
                if fields.len() == count =>
            {
                fields.iter().map(unnamed).collect()
            }
            (Self::Named(name, names), Some(Literal::Struct(_, fields)), _) => {
                read_named(name, names, fields)?
            }
            (
                Self::Range { start, end, inclusive },
                _,
                Literal::Range { start: a, end: b, inclusive: c },
            ) if (start, end, inclusive) == (a.is_some(), b.is_some(), *c) => {
                a.iter().chain(b).map(|side| unnamed(&**side)).collect()
            }
            _ => {
                let blanks = self.labels().iter().map(|_| Literal::Path("_".into())).collect();
                return Err(Misfit::expected(&format!("`{}`", self.write(blanks)), literal));
            }
        };
        Ok(fields.into_iter())
    }

    fn labels(self) -> Vec<String> {
        match self {
            Self::Unit(_) => Vec::new(),
            Self::Positional(_, count) | Self::Call(_, count) | Self::Tuple(count) => {
                (0..count).map(|index| index.to_string()).collect()
            }
            Self::Named(_, names) => names.iter().map(|name| unraw(name).to_owned()).collect(),
            Self::Range { start, end, .. } => {
                let sides = [start.then_some("start"), end.then_some("end")];
                sides.into_iter().flatten().map(str::to_owned).collect()
            }
        }
    }
}

fn read_named<'a>(
    owner: &str,
    names: &'static [&'static str],
    fields: &'a [(String, Literal)],
) -> Result<Vec<(Option<&'a str>, &'a Literal)>, Misfit> {
    let same = |a: &str, b: &str| unraw(a) == unraw(b);
    if let Some((extra, _)) = fields.iter().find(|(a, _)| !names.iter().any(|b| same(a, b))) {
        return Err(Misfit(format!("`{owner}` has no field `{extra}`")));
    }
    let find = |name: &&'static str| match fields.iter().find(|(field, _)| same(field, name)) {
        Some((_, value)) => Ok((Some(*name), value)),
        None => Err(Misfit(format!("the field `{name}` of `{owner}` is missing"))),
    };
    names.iter().map(find).collect()
}

/// The values that `make` builds from some fields.
pub struct Product<F, M> {
    pub(crate) shape: Shape,
    fields: F,
    make: M,
}

/// Combines fields into one value.
pub fn product<F, M, T>(shape: Shape, fields: F, make: M) -> Product<F, M>
where
    F: Fields,
    M: Fn(F::Values) -> T,
{
    Product { shape, fields, make }
}

impl<F: Fields, M: Fn(F::Values) -> T, T> Source for Product<F, M> {
    type Value = T;

    fn is_flat(&self) -> bool {
        !matches!(self.shape, Shape::Call(..)) && self.fields.is_flat()
    }

    fn draw(&self, scope: &Scope) -> T {
        (self.make)(self.fields.draw(scope))
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        let mut fields = Vec::new();
        self.fields.sketch(scope, &mut fields);
        self.shape.write(fields)
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<T, Misfit> {
        self.fields.build(&mut self.shape.read(literal)?, scope).map(&self.make)
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        let mut paths = self.shape.labels().into_iter().map(|label| match self.shape {
            Shape::Positional(_, 1) => path.to_owned(),
            Shape::Call(_, 1) => format!("{path}'s argument"),
            Shape::Call(..) => format!("{path}'s argument {label}"),
            _ => format!("{path}.{label}"),
        });
        if let Shape::Call(function, _) = self.shape {
            notes.bound(path, format_args!("built by `{function}`"));
        }
        if let Shape::Range { start: true, end: true, inclusive: true } = self.shape {
            notes.states(&[state::UNEXHAUSTED]);
        }
        self.fields.explain(&mut paths, scope, notes);
    }

    fn fits(&self, scope: &Scope) -> bool {
        self.fields.fits(scope)
    }
}
