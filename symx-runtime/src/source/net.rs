//! The addresses of `std::net`.

use super::Source;
use super::product::{Field, Shape, product};
use super::sum::{either, holding};
use super::tuple::pairs;
use crate::Symbolic;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};

/// A type whose `new` takes all of its parts.
macro_rules! made_of {
    ($type:ident, $count:literal: $($part:ident: $of:ty),*) => {
        impl Symbolic for $type {
            fn source() -> impl Source<Value = Self> {
                $(let $part = Field(<$of>::source());)*
                let shape = Shape::Positional(concat!("std::net::", stringify!($type), "::new"), $count);
                product(shape, pairs!($($part)*), |pairs!($($part)*)| Self::new($($part),*))
            }
        }
    };
}

made_of!(Ipv4Addr, 4: a: u8, b: u8, c: u8, d: u8);
made_of!(Ipv6Addr, 8: a: u16, b: u16, c: u16, d: u16, e: u16, f: u16, g: u16, h: u16);
made_of!(SocketAddrV4, 2: ip: Ipv4Addr, port: u16);
made_of!(SocketAddrV6, 4: ip: Ipv6Addr, port: u16, flow: u32, scope: u32);

macro_rules! of_either_version {
    ($($type:ident: $old:ty, $new:ty;)*) => {$(
        impl Symbolic for $type {
            fn source() -> impl Source<Value = Self> {
                either(
                    holding(concat!("std::net::", stringify!($type), "::V4"), <$old>::source(), Self::V4),
                    holding(concat!("std::net::", stringify!($type), "::V6"), <$new>::source(), Self::V6),
                )
            }

            fn fix(&self) {
                match self {
                    Self::V4(address) => address.fix(),
                    Self::V6(address) => address.fix(),
                }
            }
        }
    )*};
}

of_either_version! {
    IpAddr: Ipv4Addr, Ipv6Addr;
    SocketAddr: SocketAddrV4, SocketAddrV6;
}
