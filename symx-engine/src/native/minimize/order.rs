//! Which of two inputs is simpler.

use crate::native::tape::{IntShape, Shape};
use crate::outcome::Draw;
use symx_abi::Flavor;

const PLAIN: &str = "abcdefghijklmnopqrstuvwxyz0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ ";
/// A readable character of each longer UTF-8 length.
const WIDE: [char; 3] = ['é', '€', '😀'];

/// Letters and digits come first, then other printable ASCII, then the rest.
pub fn char_rank(c: char) -> u64 {
    match PLAIN.find(c) {
        Some(index) => index as u64,
        None if c.is_ascii_graphic() => 0x100 + u64::from(c),
        None if WIDE.contains(&c) => 0x200 + c.len_utf8() as u64,
        None => 0x300 + u64::from(c),
    }
}

/// The characters worth trying in place of `c`, simplest first.
pub fn simpler_chars(c: char) -> impl Iterator<Item = char> {
    let digits = ('0'..='9').filter(move |&digit| digit == '0' || c.is_ascii_alphanumeric());
    let all = ['a'].into_iter().chain(digits).chain(['A', ' ', '!']).chain(WIDE);
    all.filter(move |&other| char_rank(other) < char_rank(c))
}

/// Numbers near zero come first, and whole floats before others.
pub fn int_rank(shape: IntShape, value: u64) -> u128 {
    match shape.flavor {
        Flavor::Unsigned | Flavor::Signed => {
            let number = shape.number(value);
            number.unsigned_abs() * 2 + u128::from(number < 0)
        }
        Flavor::Char => char::from_u32(value as u32).map_or(u64::MAX, char_rank).into(),
        Flavor::Float => {
            let float = shape.float(value);
            let negative = u128::from(float.is_sign_negative());
            if float.fract() == 0.0 && float.abs() < 1e18 {
                float.abs() as u128 * 2 + negative
            } else {
                let spelling = format!("{:?}", float.abs()).len() as u128;
                let odd_nan = float.is_nan() && value != shape.float_bits(f64::NAN);
                (spelling + u128::from(odd_nan)) << 66
                    | u128::from(float.abs().to_bits()) << 1
                    | negative
            }
        }
    }
}

/// Sorts inputs: fewer draws and bytes first, then simpler values from left to right.
pub fn key(tape: &[Draw], shapes: &[Shape]) -> (usize, Vec<u128>) {
    let mut size = tape.len();
    let mut ranks = Vec::new();
    for (index, draw) in tape.iter().enumerate() {
        match (draw, shapes.get(index)) {
            (Draw::Int(value), Some(Shape::Int(shape))) => ranks.push(int_rank(*shape, *value)),
            (Draw::Int(value), _) => ranks.push((*value).into()),
            (Draw::Choice(n) | Draw::Len(n), _) => ranks.push(*n as u128),
            (Draw::Bytes(bytes), shape) => {
                size += bytes.len();
                if matches!(shape, Some(Shape::Bytes { text: true, .. })) {
                    let text = String::from_utf8_lossy(bytes);
                    ranks.extend(text.chars().map(|c| u128::from(char_rank(c))));
                } else {
                    ranks.extend(bytes.iter().map(|&byte| u128::from(byte)));
                }
            }
        }
    }
    (size, ranks)
}
