//! Reads JSON.

use super::Error;
use serde::de::value::{MapAccessDeserializer, StringDeserializer};
use serde::de::{self, DeserializeSeed, Visitor};

/// Far deeper than anything that symx writes, and far from overflowing a stack.
const MAX_DEPTH: usize = 64;

pub struct Reader<'a> {
    pub rest: &'a str,
    depth: usize,
    /// Whether the innermost array or object has given no item yet.
    at_first: bool,
}

/// The start of a value.
enum Token {
    Null,
    Bool(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(String),
    Array,
    Object,
}

fn expected(what: &str) -> Error {
    Error(format!("expected {what}"))
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { rest: text, depth: 0, at_first: true }
    }

    pub fn end(&mut self) -> Result<(), Error> {
        self.skip_space().is_empty().then_some(()).ok_or_else(|| expected("nothing more"))
    }

    fn skip_space(&mut self) -> &'a str {
        self.rest = self.rest.trim_ascii_start();
        self.rest
    }

    fn eat(&mut self, word: &str) -> bool {
        self.skip_space().strip_prefix(word).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, word: &str) -> Result<(), Error> {
        if self.eat(word) { Ok(()) } else { Err(expected(&format!("`{word}`"))) }
    }

    fn token(&mut self) -> Result<Token, Error> {
        if self.eat("\"") {
            return self.string().map(Token::Text).ok_or_else(|| expected("a whole string"));
        }
        let words = [
            ("[", Token::Array),
            ("{", Token::Object),
            ("null", Token::Null),
            ("true", Token::Bool(true)),
            ("false", Token::Bool(false)),
        ];
        if let Some((_, token)) = words.into_iter().find(|(word, _)| self.eat(word)) {
            return Ok(token);
        }
        let rest =
            self.rest.trim_start_matches(|c| matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E'));
        let number = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest;
        let whole =
            number.parse().map(Token::Unsigned).or_else(|_| number.parse().map(Token::Signed));
        whole.or_else(|_| number.parse().map(Token::Float)).map_err(|_| expected("a value"))
    }

    /// The rest of a string whose opening quote has been read.
    fn string(&mut self) -> Option<String> {
        let (mut text, mut chars) = (String::new(), self.rest.chars());
        // A character may be written as two `\u` escapes in a row.
        let mut units = Vec::new();
        loop {
            let c = chars.next()?;
            if let Some(digits) = chars.as_str().strip_prefix('u').filter(|_| c == '\\') {
                let (digits, rest) = digits.split_at_checked(4)?;
                units.push(u16::from_str_radix(digits, 16).ok()?);
                chars = rest.chars();
                continue;
            }
            for decoded in char::decode_utf16(units.drain(..)) {
                text.push(decoded.ok()?);
            }
            text.push(match c {
                '"' => break,
                '\\' => match chars.next()? {
                    'b' => '\x08',
                    'f' => '\x0c',
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    itself @ ('"' | '\\' | '/') => itself,
                    _ => return None,
                },
                _ => c,
            });
        }
        self.rest = chars.as_str();
        Some(text)
    }

    /// Reads the items of an array or object whose opening bracket has been read.
    fn inside<T>(
        &mut self,
        closing: &str,
        read: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<T, Error> {
        if self.depth == MAX_DEPTH {
            return Err(expected("less nesting"));
        }
        (self.depth, self.at_first) = (self.depth + 1, true);
        let value = read(self)?;
        (self.depth, self.at_first) = (self.depth - 1, false);
        self.expect(closing).map(|()| value)
    }

    /// The next item or key, unless the brackets close.
    fn next<'de, S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        if self.skip_space().starts_with([']', '}']) {
            return Ok(None);
        } else if !std::mem::take(&mut self.at_first) {
            self.expect(",")?;
        }
        seed.deserialize(self).map(Some)
    }
}

impl<'de> de::Deserializer<'de> for &mut Reader<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.token()? {
            Token::Null => visitor.visit_unit(),
            Token::Bool(value) => visitor.visit_bool(value),
            Token::Unsigned(value) => visitor.visit_u64(value),
            Token::Signed(value) => visitor.visit_i64(value),
            Token::Float(value) => visitor.visit_f64(value),
            Token::Text(text) => visitor.visit_string(text),
            Token::Array => self.inside("]", |items| visitor.visit_seq(items)),
            Token::Object => self.inside("}", |entries| visitor.visit_map(entries)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.eat("null") { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.token()? {
            Token::Text(name) => visitor.visit_enum(StringDeserializer::new(name)),
            Token::Object => {
                self.inside("}", |entry| visitor.visit_enum(MapAccessDeserializer::new(entry)))
            }
            _ => Err(expected("a variant")),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        seq tuple tuple_struct map struct identifier ignored_any
    }
}

impl<'de> de::SeqAccess<'de> for Reader<'_> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.next(seed)
    }
}

impl<'de> de::MapAccess<'de> for Reader<'_> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, Error> {
        self.next(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Error> {
        self.expect(":")?;
        seed.deserialize(self)
    }
}
