//! Writes literals as Rust source, always on one line.

use super::{Integer, Literal};
use std::fmt::{self, Display, Formatter};

impl Display for Integer {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let digits = self.magnitude.to_string();
        let group = if digits.len() > 5 { 3 } else { usize::MAX };
        write!(f, "{}{}", if self.negative { "-" } else { "" }, grouped(&digits, group))
    }
}

/// Puts `_` between groups of digits, counting from the right.
fn grouped(digits: &str, group: usize) -> String {
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(group) {
            text.push('_');
        }
        text.push(digit);
    }
    text
}

struct Commas<'a>(&'a [Literal]);

impl Display for Commas<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for (index, item) in self.0.iter().enumerate() {
            write!(f, "{}{item}", if index == 0 { "" } else { ", " })?;
        }
        Ok(())
    }
}

/// A literal next to an operator, which binds tighter than a range does.
struct Operand<'a>(&'a Literal);

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.0 {
            loose @ (Literal::Range { .. } | Literal::Moment { .. }) => write!(f, "({loose})"),
            other => other.fmt(f),
        }
    }
}

impl Display for Literal {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Bits(bits) => write!(f, "0x{}", grouped(&format!("{bits:x}"), 4)),
            Self::Float(text) | Self::Path(text) => f.write_str(text),
            Self::Char(value) => write!(f, "{value:?}"),
            Self::Str(text) => write!(f, "{text:?}"),
            Self::Bytes(bytes) => {
                f.write_str("b\"")?;
                for byte in bytes {
                    match byte {
                        b'\'' => f.write_str("'")?,
                        _ => write!(f, "{}", byte.escape_ascii())?,
                    }
                }
                f.write_str("\"")
            }
            Self::Array(items) => write!(f, "[{}]", Commas(items)),
            Self::Vec(items) => write!(f, "vec![{}]", Commas(items)),
            Self::Repeat(list) => list.fmt(f),
            Self::Deque { items, wrapped } => {
                let mut buffer = items.clone();
                buffer.rotate_right(*wrapped);
                let full = Self::array(buffer).passed_to("std::collections::VecDeque::from");
                write!(f, "{{ let mut deque = {full}; deque.rotate_left({wrapped}); deque }}")
            }
            Self::Tuple(items) if items.len() == 1 => write!(f, "({},)", items[0]),
            Self::Tuple(items) => write!(f, "({})", Commas(items)),
            Self::Call(function, arguments) => write!(f, "{function}({})", Commas(arguments)),
            Self::Struct(name, fields) => {
                write!(f, "{name} {{")?;
                for (index, (field, value)) in fields.iter().enumerate() {
                    write!(f, "{} {field}: {value}", if index == 0 { "" } else { "," })?;
                }
                f.write_str(if fields.is_empty() { "}" } else { " }" })
            }
            Self::Range { start, end, inclusive } => {
                start.iter().try_for_each(|start| Operand(start).fmt(f))?;
                f.write_str(if *inclusive { "..=" } else { ".." })?;
                end.iter().try_for_each(|end| Operand(end).fmt(f))
            }
            Self::Moment { is_before, span } => {
                write!(f, "std::time::UNIX_EPOCH {} {span}", if *is_before { '-' } else { '+' })
            }
            Self::Prefix(operator, operand) => write!(f, "{operator}{}", Operand(operand)),
            Self::Postfix(value, conversion) => match **value {
                Self::Prefix(..) => write!(f, "({value}){conversion}"),
                _ => write!(f, "{}{conversion}", Operand(value)),
            },
        }
    }
}

impl Literal {
    /// The start of the text, for an error message.
    pub(crate) fn abridged(&self) -> String {
        let text = self.to_string();
        match text.char_indices().nth(60) {
            Some((end, _)) => format!("{}…", &text[..end]),
            None => text,
        }
    }
}
