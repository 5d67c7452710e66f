//! Edits to the copy's sources. Each keeps every line where it was, so that reports fit the original.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use std::ops::Range;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};
use syn::{Attribute, Item, ItemFn, Macro};

/// What an attribute on test code mentions.
const TEST_WORDS: [&str; 4] = ["test", "kani", "proof", "fuzzing"];

fn is_named(path: &syn::Path, name: &str) -> bool {
    path.segments.last().is_some_and(|last| last.ident == name)
}

/// Makes a symbolic test of each `#[test]` that holds the closure form of `proptest!`.
pub fn make_closures_symbolic(text: &mut String) {
    #[derive(Default)]
    struct Finder {
        has_macro: bool,
        attributes: Vec<Range<usize>>,
    }
    impl Visit<'_> for Finder {
        fn visit_item_fn(&mut self, function: &ItemFn) {
            self.has_macro = false;
            visit::visit_item_fn(self, function);
            let attribute = |name| function.attrs.iter().find(|it| it.path().is_ident(name));
            if self.has_macro && attribute("should_panic").is_none() {
                self.attributes.extend(attribute("test").map(|it| it.path().span().byte_range()));
            }
        }

        fn visit_macro(&mut self, call: &Macro) {
            let is_bar = |token: TokenTree| token.to_string() == "|";
            self.has_macro |=
                is_named(&call.path, "proptest") && call.tokens.clone().into_iter().any(is_bar);
        }
    }
    let Some(Ok(file)) = text.contains("proptest!").then(|| syn::parse_str(text)) else { return };
    let mut finder = Finder::default();
    finder.visit_file(&file);
    for attribute in finder.attributes.into_iter().rev() {
        text.replace_range(attribute, "::symx::symbolic_test");
    }
}

/// Test code that can be taken out without changing what any other code does.
#[derive(Debug, PartialEq)]
pub struct Piece {
    pub name: String,
    pub line: usize,
    pub bytes: Range<usize>,
}

/// The piece around the byte at `offset`. `is_test` says that the whole file is test code.
pub fn piece_at(text: &str, offset: usize, is_test: bool) -> Option<Piece> {
    let file: syn::File = syn::parse_str(text).ok()?;
    piece_among(&file.items, offset, is_test || marks_test(&file.attrs))
}

fn marks_test(attributes: &[Attribute]) -> bool {
    let texts = attributes.iter().filter(|it| !it.path().is_ident("doc"));
    let mut texts = texts.filter_map(|attribute| attribute.span().source_text());
    texts.any(|text| !text.contains("not(") && TEST_WORDS.iter().any(|word| text.contains(word)))
}

fn piece_among(items: &[Item], offset: usize, is_test: bool) -> Option<Piece> {
    let item = items.iter().find(|item| item.span().byte_range().contains(&offset))?;
    let (attributes, name) = match item {
        Item::Mod(module) => {
            let is_test = is_test || marks_test(&module.attrs);
            match &module.content {
                Some((_, items)) => return piece_among(items, offset, is_test),
                None => (&module.attrs, format!("mod {}", module.ident)),
            }
        }
        Item::Macro(call) if is_named(&call.mac.path, "proptest") => {
            return function_among(call.mac.tokens.clone(), offset);
        }
        Item::Fn(function) => (&function.attrs, function.sig.ident.to_string()),
        Item::Macro(call) => (&call.attrs, format!("{}!", call.mac.path.segments.last()?.ident)),
        Item::Use(import) => (&import.attrs, "an import".into()),
        Item::Impl(block) => {
            let (implemented, ..) = block.trait_.as_ref()?;
            is_named(implemented, "Arbitrary")
                .then_some((&block.attrs, "an `Arbitrary` impl".into()))?
        }
        _ => return None,
    };
    let span = item.span();
    (is_test || marks_test(attributes)).then(|| Piece {
        name,
        line: span.start().line,
        bytes: span.byte_range(),
    })
}

/// One function of a `proptest!`. Each ends with its body, which is the first thing in braces.
fn function_among(tokens: TokenStream, offset: usize) -> Option<Piece> {
    let tokens: Vec<_> = tokens.into_iter().collect();
    let config = if tokens.get(1)?.to_string() == "!" { 3 } else { 0 };
    let is_body =
        |it: &TokenTree| matches!(it, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace);
    let bytes = |function: &[TokenTree]| {
        function[0].span().byte_range().start..function[function.len() - 1].span().byte_range().end
    };
    let mut functions = tokens.get(config..)?.split_inclusive(is_body);
    let function = functions.find(|function| bytes(function).contains(&offset))?;
    let name = function.iter().skip_while(|token| token.to_string() != "fn").nth(1)?;
    Some(Piece { name: name.to_string(), line: name.span().start().line, bytes: bytes(function) })
}

/// Overwrites a piece with spaces.
pub fn blank(text: &mut String, bytes: Range<usize>) {
    let spaces = text[bytes.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' });
    text.replace_range(bytes, &spaces.collect::<String>());
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "fn é() { one }\nimpl Drop for A { fn drop() { two } }\n\
        #[cfg(kani)] mod proofs {\n fn helper() { three }\n impl Drop for B { fn drop() { four } } }\n\
        proptest! { #![proptest_config(c)]\n#[test] fn a(x in 0..1) { five }\n#[test] fn b(x: u8) { six } }";

    #[test]
    fn only_test_code_is_taken_out() {
        let piece = |word| piece_at(SOURCE, SOURCE.find(word).unwrap(), false);
        for word in ["one", "two", "four"] {
            assert_eq!(piece(word), None, "{word}");
        }
        for (word, name, line) in [("three", "helper", 4), ("five", "a", 7), ("six", "b", 8)] {
            let (piece, mut text) = (piece(word).unwrap(), SOURCE.to_owned());
            assert_eq!((&*piece.name, piece.line), (name, line));
            blank(&mut text, piece.bytes);
            assert!(!text.contains(word) && text.contains("proptest_config"));
            assert_eq!((text.len(), text.lines().count()), (SOURCE.len(), SOURCE.lines().count()));
            syn::parse_file(&text).unwrap();
        }
    }

    #[test]
    fn a_test_around_the_closure_form_becomes_symbolic() {
        let plain =
            "#[test] fn a() {}\n#[test] #[should_panic] fn b() { proptest!(|(x: u8)| {}); }\n";
        let mut text = format!("{plain}#[test] fn c() {{ proptest!(|(x: u8)| {{}}); }}");
        make_closures_symbolic(&mut text);
        assert!(text.starts_with(&format!("{plain}#[::symx::symbolic_test] fn c()")), "{text}");
    }
}
