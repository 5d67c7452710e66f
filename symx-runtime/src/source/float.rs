//! Floats, drawn as their bits so that every NaN is covered and a range costs no float arithmetic.

use super::{Limits, Notes, Ranged, Scope, Source, no_value};
use crate::Symbolic;
use crate::hooks::{self, Flavor};
use crate::literal::{Integer, Literal, Misfit, tail};
use crate::saved::trail;
use std::ops::Bound;

/// The floats between two ends, both included. With no ends, every bit pattern.
pub(super) struct Floats<T>(Option<(T, T)>);

macro_rules! float {
    ($type:ident, $bits:ident) => {
        impl Floats<$type> {
            const SIGN: $bits = 1 << ($bits::BITS - 1);
            const CONSTANTS: [(&str, $type); 7] = [
                ("NAN", $type::NAN),
                ("INFINITY", $type::INFINITY),
                ("NEG_INFINITY", $type::NEG_INFINITY),
                ("MAX", $type::MAX),
                ("MIN", $type::MIN),
                ("MIN_POSITIVE", $type::MIN_POSITIVE),
                ("EPSILON", $type::EPSILON),
            ];

            fn draw_bits(low: $bits, high: $bits) -> $bits {
                hooks::int($bits::BITS as u64, low as u64, high as u64, Flavor::Float) as $bits
            }

            fn is_empty(&self) -> bool {
                self.0.is_some_and(|(low, high)| (low..=high).is_empty())
            }

            pub(super) fn literal(value: $type) -> Literal {
                let name = stringify!($type);
                match Self::CONSTANTS.iter().find(|(_, known)| known.to_bits() == value.to_bits()) {
                    Some((constant, _)) => Literal::Path(format!("{name}::{constant}")),
                    None if value.is_nan() => Literal::Bits(value.to_bits() as u64)
                        .passed_to(&format!("{name}::from_bits")),
                    None => Literal::Float(format!("{value:?}")),
                }
            }

            fn read(literal: &Literal) -> Option<$type> {
                match literal.core() {
                    Literal::Float(text) => text.parse().ok(),
                    Literal::Prefix("-", operand) => Self::read(operand).map(|value| -value),
                    Literal::Path(path) if tail(path).0 == stringify!($type) => {
                        let constant =
                            Self::CONSTANTS.iter().find(|(name, _)| *name == tail(path).1);
                        constant.map(|(_, value)| *value)
                    }
                    Literal::Call(path, bits) if tail(path) == (stringify!($type), "from_bits") => {
                        let [bits] = &bits[..] else { return None };
                        bits.integer().and_then(Integer::to).map($type::from_bits)
                    }
                    _ => None,
                }
            }

            fn text(low: $type, high: $type) -> String {
                format!("{}..={}", Self::literal(low), Self::literal(high))
            }
        }

        impl Source for Floats<$type> {
            type Value = $type;

            fn is_flat(&self) -> bool {
                self.0.is_none() || !self.is_empty()
            }

            fn draw(&self, _: &Scope) -> $type {
                $type::from_bits(match self.0 {
                    None => Self::draw_bits(0, $bits::MAX),
                    Some(_) if self.is_empty() => no_value(),
                    Some((low, high)) if low > 0.0 => {
                        Self::draw_bits(low.to_bits(), high.to_bits())
                    }
                    Some((low, high)) if high < 0.0 => {
                        Self::draw_bits(high.to_bits(), low.to_bits())
                    }
                    Some((low, high)) => {
                        // Two runs of bit patterns: one up from 0.0, and one down from -0.0.
                        let (up, down) = (high.abs().to_bits(), low.to_bits() | Self::SIGN);
                        let bits = Self::draw_bits(0, down);
                        hooks::assume(((bits <= up) | (bits >= Self::SIGN)) as u64);
                        bits
                    }
                })
            }

            fn sketch(&self, scope: &Scope) -> Literal {
                Self::literal(self.draw(scope))
            }

            fn build(&self, literal: &Literal, _: &Scope) -> Result<$type, Misfit> {
                let wanted = concat!("a value of type `", stringify!($type), "`");
                let value = Self::read(literal).ok_or_else(|| Misfit::expected(wanted, literal))?;
                match self.0 {
                    Some((low, high)) if !(low..=high).contains(&value) => {
                        let wanted = format!("a value in {}", Self::text(low, high));
                        Err(Misfit::expected(&wanted, literal))
                    }
                    _ => {
                        trail::int(value.to_bits().into());
                        Ok(value)
                    }
                }
            }

            fn explain(&self, path: &str, _: &Scope, notes: &mut Notes) {
                if let Some((low, high)) = self.0 {
                    notes.range(path, &Self::text(low, high), self.is_empty());
                }
            }
        }

        impl Symbolic for $type {
            fn source() -> impl Source<Value = Self> {
                Floats::<Self>(None)
            }
        }

        impl Ranged for $type {
            type End = Self;

            fn within(limits: Limits<Self>) -> impl Source<Value = Self> {
                let low = match limits.0 {
                    Bound::Included(low) => low,
                    Bound::Excluded(Self::INFINITY) => Self::NAN,
                    Bound::Excluded(low) => low.next_up(),
                    Bound::Unbounded => Self::NEG_INFINITY,
                };
                let high = match limits.1 {
                    Bound::Included(high) => high,
                    Bound::Excluded(Self::NEG_INFINITY) => Self::NAN,
                    Bound::Excluded(high) => high.next_down(),
                    Bound::Unbounded => Self::INFINITY,
                };
                Floats((limits != (Bound::Unbounded, Bound::Unbounded)).then_some((low, high)))
            }
        }
    };
}

float!(f32, u32);
float!(f64, u64);
