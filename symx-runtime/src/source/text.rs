//! Strings. Their length is counted in bytes.

use super::cow::Cows;
use super::integer::draw_matching;
use super::wrapper::Wrapped;
use super::{Container, Len, Notes, Scope, Source, state};
use crate::hooks::kept;
use crate::literal::{Literal, Misfit};
use crate::saved::trail::{self, Drawn};
use crate::symbolic::fix_bytes;
use crate::{Symbolic, hooks};
use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

/// Any UTF-8.
struct Text;

impl Source for Text {
    type Value = String;

    fn draw(&self, scope: &Scope) -> String {
        // SAFETY: the hook draws valid UTF-8 when it is asked for text.
        unsafe { String::from_utf8_unchecked(draw_matching(scope.len, 1, scope.pattern)) }
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        Literal::Str(self.draw(scope))
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<String, Misfit> {
        let text = match literal.core() {
            Literal::Str(text) => text,
            _ if literal.is_empty_constructor() => "",
            _ => return Err(Misfit::expected("a string", literal)),
        };
        scope.len.check(text.len(), "byte")?;
        scope.pattern.map_or(Ok(()), |pattern| pattern.check(text.as_bytes(), literal))?;
        trail::note(|| Drawn::Bytes(text.into()));
        Ok(text.to_owned())
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        notes.len(path, scope.len, "byte");
        scope.pattern.inspect(|pattern| pattern.explain(path, true, notes));
    }
}

/// Text whose characters come from a source.
struct Characters<S>(S);

impl<S> Characters<S> {
    /// How many characters may make up `bytes`.
    fn count(bytes: Len) -> Len {
        Len { min: bytes.min.div_ceil(4), max: bytes.max }
    }
}

impl<S: Source<Value = char>> Source for Characters<S> {
    type Value = String;

    fn draw(&self, scope: &Scope) -> String {
        let characters = self.0.draw_list(Self::count(scope.len), &scope.items());
        let mut text = String::from_iter(characters);
        hooks::assume(((text.len() >= scope.len.min) & (text.len() <= scope.len.max)) as u64);
        text.shrink_to_fit();
        text
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        let list = self.0.sketch_list(Self::count(scope.len), &scope.items());
        let plain = |item: &Literal| if let Literal::Char(c) = item { Some(*c) } else { None };
        match list.items().and_then(|items| items.iter().map(plain).collect()) {
            Some(text) => Literal::Str(text),
            // Characters that are built `with` a function are shown as its calls.
            None => list.passed_to("String::from_iter").followed_by(".as_str()"),
        }
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<String, Misfit> {
        let items = match literal.core() {
            Literal::Str(text) => text.chars().map(Literal::Char).collect(),
            _ => literal.items().ok_or_else(|| Misfit::expected("a string", literal))?,
        };
        trail::note(|| Drawn::Len(items.len()));
        let characters = items.iter().map(|item| self.0.build(item, &scope.items()));
        let mut text = characters.collect::<Result<String, _>>()?;
        scope.len.check(text.len(), "byte")?;
        text.shrink_to_fit();
        Ok(text)
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        notes.len(path, scope.len, "byte");
        self.0.explain(&format!("{path}[_]"), &scope.items(), notes);
    }
}

macro_rules! text {
    ($type:ty, $make:expr, $dress:expr, [$($state:ident)?]) => {
        text!($type, |inner| Wrapped {
            inner,
            make: $make,
            dress: $dress,
            states: &[$(state::$state)?]
        });
    };
    ($type:ty, |$text:ident| $source:expr) => {
        impl Symbolic for $type {
            fn source() -> impl Source<Value = Self> {
                let $text = Text;
                $source
            }

            fn fix(&self) {
                fix_bytes::<str>(self);
            }
        }

        impl Container for $type {
            type Item = char;

            fn of(item: impl Source<Value = char>) -> impl Source<Value = Self> {
                let $text = Characters(item);
                $source
            }
        }
    };
}

fn converted(text: Literal) -> Literal {
    text.followed_by(".into()")
}

fn mutable(text: Literal) -> Literal {
    text.followed_by(".to_owned()").followed_by("[..]").prefixed("&mut ")
}

text!(String, |text| text, converted, [FULL]);
text!(&str, |text| &*kept(text.leak()), |text| text, [APART]);
text!(&mut str, |text| kept(text.leak()), mutable, [APART]);
text!(Box<str>, Into::into, converted, []);
text!(Rc<str>, Into::into, converted, [ONE_OWNER]);
text!(Arc<str>, Into::into, converted, [ONE_OWNER]);
text!(Cow<'_, str>, |contents| Cows::<_, str> {
    contents,
    leak: |text| kept(text.leak()),
    dress: |text, borrowed| match borrowed {
        true => text,
        false => converted(text).passed_to("std::borrow::Cow::Owned"),
    },
});
