//! Concrete types, and how another crate spells them.

/// The types that need no path in any edition.
const PRELUDE: [&str; 5] = ["Box", "Option", "Result", "String", "Vec"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ty {
    /// A primitive type, `str` included, or the value of a const parameter.
    Plain(String),
    Reference {
        is_mutable: bool,
        is_static: bool,
        to: Box<Ty>,
    },
    Slice(Box<Ty>),
    Array(Box<Ty>, String),
    Tuple(Vec<Ty>),
    /// A type or trait of std, by its module and name.
    Std {
        module: String,
        name: String,
        arguments: Vec<Ty>,
    },
    /// A type or trait of the library.
    Own {
        path: String,
        lifetimes: usize,
        arguments: Vec<Ty>,
    },
    /// An `impl Iterator` that a function returns.
    SomeIterator,
    /// A type that a test cannot name, with the words for it.
    Opaque(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Spelling {
    Short,
    Inferred,
    Static,
}

impl Ty {
    pub fn plain(name: &str) -> Self {
        Self::Plain(name.into())
    }

    pub fn std(module: &str, name: &str, arguments: impl Into<Vec<Self>>) -> Self {
        Self::Std { module: module.into(), name: name.into(), arguments: arguments.into() }
    }

    pub fn string() -> Self {
        Self::std("string", "String", [])
    }

    pub fn vec(item: Self) -> Self {
        Self::std("vec", "Vec", [item])
    }

    pub fn is(&self, plain: &str) -> bool {
        matches!(self, Self::Plain(name) if name == plain)
    }

    pub fn is_own(&self) -> bool {
        matches!(self, Self::Own { .. })
    }

    /// The name and arguments of a type of std.
    pub fn as_std(&self) -> Option<(&str, &[Self])> {
        match self {
            Self::Std { name, arguments, .. } => Some((name, arguments)),
            _ => None,
        }
    }

    /// The `T` of an `Option<T>` or a `Result<T, E>`.
    pub fn success(&self) -> Option<&Self> {
        match self.as_std()? {
            ("Option" | "Result", arguments) => arguments.first(),
            _ => None,
        }
    }

    /// What a call that returns this gives when it succeeds.
    pub fn unwrapped(&self) -> &Self {
        self.success().unwrap_or(self)
    }

    /// The type behind any references, `Box` and `Cow`.
    pub fn pointee(&self) -> &Self {
        match (self, self.as_std()) {
            (Self::Reference { to, .. }, _) => to.pointee(),
            (_, Some(("Box" | "Cow", [to]))) => to.pointee(),
            _ => self,
        }
    }

    pub fn is_text(&self) -> bool {
        self.pointee().is("str") || *self.pointee() == Self::string()
    }

    /// Whether this is any number of bytes.
    pub fn is_bytes(&self) -> bool {
        let byte = Self::plain("u8");
        [Self::Slice(byte.clone().into()), Self::vec(byte)].contains(self.pointee())
    }

    /// Whether this is text or bytes to read.
    pub fn is_data(&self) -> bool {
        !matches!(self, Self::Reference { is_mutable: true, .. })
            && (self.is_text() || self.is_bytes())
    }

    /// This type and every type within it.
    pub fn parts(&self) -> Vec<&Self> {
        let inner = match self {
            Self::Reference { to: one, .. } | Self::Slice(one) | Self::Array(one, _) => {
                std::slice::from_ref(&**one)
            }
            Self::Tuple(all)
            | Self::Std { arguments: all, .. }
            | Self::Own { arguments: all, .. } => all,
            Self::Plain(_) | Self::SomeIterator | Self::Opaque(_) => &[],
        };
        [self].into_iter().chain(inner.iter().flat_map(Self::parts)).collect()
    }

    /// The first part of it that a test cannot name.
    pub fn opaque_part(&self) -> Option<&Self> {
        self.parts().into_iter().find(|part| matches!(part, Self::Opaque(_) | Self::SomeIterator))
    }

    /// Without paths, for people.
    pub fn short(&self) -> String {
        self.spelled(Spelling::Short)
    }

    /// For an expression, where lifetimes are inferred.
    pub fn source(&self) -> String {
        self.spelled(Spelling::Inferred)
    }

    /// For a definition, with every lifetime `'static`.
    pub fn static_source(&self) -> String {
        self.spelled(Spelling::Static)
    }

    fn spelled(&self, how: Spelling) -> String {
        let list = |types: &[Self]| types.iter().map(|ty| ty.spelled(how)).collect::<Vec<_>>();
        let applied = |path: &str, lifetimes: usize, arguments: &[Self]| {
            let mut all = vec!["'static".to_owned(); lifetimes];
            all.retain(|_| how == Spelling::Static);
            all.extend(list(arguments));
            let name = path.rsplit("::").next().filter(|_| how == Spelling::Short).unwrap_or(path);
            if all.is_empty() { name.to_owned() } else { format!("{name}<{}>", all.join(", ")) }
        };
        match self {
            Self::Plain(text) | Self::Opaque(text) => text.clone(),
            Self::SomeIterator => "impl Iterator".into(),
            Self::Reference { is_mutable, is_static, to } => {
                let lifetime = if *is_static || how == Spelling::Static { "'static " } else { "" };
                format!("&{lifetime}{}{}", if *is_mutable { "mut " } else { "" }, to.spelled(how))
            }
            Self::Slice(item) => format!("[{}]", item.spelled(how)),
            Self::Array(item, length) => format!("[{}; {length}]", item.spelled(how)),
            Self::Tuple(items) if items.len() == 1 => format!("({},)", items[0].spelled(how)),
            Self::Tuple(items) => format!("({})", list(items).join(", ")),
            Self::Std { module, name, arguments } => {
                if PRELUDE.contains(&name.as_str()) && module.eq_ignore_ascii_case(name)
                    || name == "Box"
                {
                    applied(name, 0, arguments)
                } else {
                    applied(&format!("std::{module}::{name}"), (name == "Cow").into(), arguments)
                }
            }
            Self::Own { path, lifetimes, arguments } => applied(path, *lifetimes, arguments),
        }
    }
}
