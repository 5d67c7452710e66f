//! Writes JSON. An enum's variant is its name, or an object with that one key.

use super::Error;
use serde::ser::{self, Serialize};
use std::fmt::{Display, Write};

type Written = Result<(), Error>;

pub struct Writer {
    text: String,
    pretty: bool,
    /// The closing bracket of each array or object that is open.
    open: Vec<char>,
    /// Whether the innermost of them has no item yet.
    is_empty: bool,
}

impl Writer {
    pub fn text_of(value: &impl Serialize, pretty: bool) -> Result<String, Error> {
        let mut writer = Self { text: String::new(), pretty, open: Vec::new(), is_empty: true };
        value.serialize(&mut writer)?;
        Ok(writer.text)
    }

    fn plain(&mut self, value: impl Display) -> Written {
        write!(self.text, "{value}").map_err(ser::Error::custom)
    }

    fn string(&mut self, text: &str) -> Written {
        self.text.push('"');
        for c in text.chars() {
            match c {
                '"' | '\\' => self.text.extend(['\\', c]),
                '\n' => self.text += "\\n",
                '\0'..' ' => self.plain(format_args!("\\u{:04x}", u32::from(c)))?,
                _ => self.text.push(c),
            }
        }
        self.plain('"')
    }

    fn new_line(&mut self) {
        if self.pretty {
            self.text.push('\n');
            self.text.extend(self.open.iter().map(|_| "  "));
        }
    }

    fn begin(&mut self, opening: char, closing: char) -> Result<&mut Self, Error> {
        self.text.push(opening);
        self.open.push(closing);
        self.is_empty = true;
        Ok(self)
    }

    /// Closes the innermost arrays or objects.
    fn close(&mut self, count: usize) -> Written {
        for _ in 0..count {
            let closing = self.open.pop();
            if !std::mem::take(&mut self.is_empty) {
                self.new_line();
            }
            self.text.extend(closing);
        }
        Ok(())
    }

    fn item(&mut self) -> &mut Self {
        if !std::mem::take(&mut self.is_empty) {
            self.text.push(',');
        }
        self.new_line();
        self
    }

    fn key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<&mut Self, Error> {
        let start = self.item().text.len();
        key.serialize(&mut *self)?;
        if !self.text[start..].starts_with('"') {
            return Err(ser::Error::custom("a key is not a string"));
        }
        self.text += if self.pretty { ": " } else { ":" };
        Ok(self)
    }

    fn variant(&mut self, name: &str) -> Result<&mut Self, Error> {
        self.begin('{', '}')?.key(name)
    }
}

/// Each method of a serde trait, as `name(parameters) -> Result => body`.
macro_rules! methods {
    ($this:ident; $($name:ident $(<$generic:ident>)? ($($parameter:tt: $ty:ty),*) -> $ok:ty => $body:expr;)*) => {
        $(fn $name $(<$generic: Serialize + ?Sized>)? (self, $($parameter: $ty),*) -> Result<$ok, Error> {
            let $this = self;
            $body
        })*
    };
}

impl ser::Serializer for &mut Writer {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    methods! { out;
        serialize_bool(value: bool) -> () => out.plain(value);
        serialize_i8(value: i8) -> () => out.plain(value);
        serialize_i16(value: i16) -> () => out.plain(value);
        serialize_i32(value: i32) -> () => out.plain(value);
        serialize_i64(value: i64) -> () => out.plain(value);
        serialize_u8(value: u8) -> () => out.plain(value);
        serialize_u16(value: u16) -> () => out.plain(value);
        serialize_u32(value: u32) -> () => out.plain(value);
        serialize_u64(value: u64) -> () => out.plain(value);
        serialize_f32(value: f32) -> () => out.serialize_f64(value.into());
        // JSON has no infinity, and a count of merged paths can overflow to it.
        serialize_f64(value: f64) -> () => match value.clamp(f64::MIN, f64::MAX) {
            finite if finite.is_finite() => out.plain(format_args!("{finite:?}")),
            _ => out.plain("null"),
        };
        serialize_char(value: char) -> () => out.string(value.encode_utf8(&mut [0; 4]));
        serialize_str(value: &str) -> () => out.string(value);
        serialize_bytes(value: &[u8]) -> () => value.serialize(out);
        serialize_none() -> () => out.plain("null");
        serialize_some<T>(value: &T) -> () => value.serialize(out);
        serialize_unit() -> () => out.plain("null");
        serialize_unit_struct(_: &str) -> () => out.plain("null");
        serialize_unit_variant(_: &str, _: u32, name: &str) -> () => out.string(name);
        serialize_newtype_struct<T>(_: &str, value: &T) -> () => value.serialize(out);
        serialize_newtype_variant<T>(_: &str, _: u32, name: &str, value: &T) -> () =>
            value.serialize(out.variant(name)?).and_then(|()| out.close(1));
        serialize_seq(_: Option<usize>) -> Self => out.begin('[', ']');
        serialize_tuple(_: usize) -> Self => out.begin('[', ']');
        serialize_tuple_struct(_: &str, _: usize) -> Self => out.begin('[', ']');
        serialize_tuple_variant(_: &str, _: u32, name: &str, _: usize) -> Self =>
            out.variant(name)?.begin('[', ']');
        serialize_map(_: Option<usize>) -> Self => out.begin('{', '}');
        serialize_struct(_: &str, _: usize) -> Self => out.begin('{', '}');
        serialize_struct_variant(_: &str, _: u32, name: &str, _: usize) -> Self =>
            out.variant(name)?.begin('{', '}');
    }
}

/// Each of serde's compound traits: how many brackets it closes, and where its methods write.
macro_rules! compounds {
    ($this:ident; $($name:ident, $depth:literal $(, $method:ident($($key:ident)?) => $place:expr)+;)*) => {
        $(impl ser::$name for &mut Writer {
            type Ok = ();
            type Error = Error;

            $(fn $method<T: Serialize + ?Sized>(&mut self, $($key: &'static str,)? value: &T) -> Written {
                let $this = self;
                value.serialize($place)
            })+

            fn end(self) -> Written {
                self.close($depth)
            }
        })*
    };
}

compounds! { out;
    SerializeSeq, 1, serialize_element() => out.item();
    SerializeTuple, 1, serialize_element() => out.item();
    SerializeTupleStruct, 1, serialize_field() => out.item();
    SerializeTupleVariant, 2, serialize_field() => out.item();
    SerializeStruct, 1, serialize_field(name) => out.key(name)?;
    SerializeStructVariant, 2, serialize_field(name) => out.key(name)?;
}

impl ser::SerializeMap for &mut Writer {
    type Ok = ();
    type Error = Error;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Written {
        self.key(key).map(drop)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
        value.serialize(&mut **self)
    }

    fn end(self) -> Written {
        self.close(1)
    }
}
