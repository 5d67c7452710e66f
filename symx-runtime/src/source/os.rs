//! `OsStr`, `Path` and `CStr`, and their owned forms. Their length is counted in bytes.

use super::integer::draw_matching;
use super::wrapper::Wrapped;
use super::{Notes, Scope, Source, state};
use crate::hooks::kept;
use crate::literal::{Literal, Misfit};
use crate::saved::trail::{self, Drawn};
use crate::symbolic::fix_bytes;
use crate::{Symbolic, hooks};
use std::ffi::{CStr, CString, OsStr, OsString};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

/// Bytes that are mostly text, and are written as a string if they are.
#[derive(Clone, Copy, PartialEq)]
enum Bytes {
    /// What the system's strings can hold. Off Unix, only those that are text are known.
    Os,
    WithoutNul,
}

impl Source for Bytes {
    type Value = Vec<u8>;

    fn draw(&self, scope: &Scope) -> Vec<u8> {
        let mut bytes = draw_matching(scope.len, 0, scope.pattern);
        if *self == Self::WithoutNul {
            for byte in &mut bytes {
                if scope.pattern.is_some() {
                    hooks::assume((*byte != 0) as u64);
                } else if hooks::insist((*byte != 0) as u64) == 0 {
                    *byte = b'a';
                }
            }
        }
        bytes
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        match String::from_utf8(self.draw(scope)) {
            Ok(text) => Literal::Str(text),
            Err(error) => Literal::Bytes(error.into_bytes()),
        }
    }

    fn build(&self, literal: &Literal, scope: &Scope) -> Result<Vec<u8>, Misfit> {
        let mut inner = literal.core();
        while let Literal::Call(_, arguments) = inner
            && let [argument] = &arguments[..]
        {
            inner = argument.core();
        }
        let is_allowed = |bytes: &Vec<u8>| match self {
            Self::Os => cfg!(unix) || str::from_utf8(bytes).is_ok(),
            Self::WithoutNul => !bytes.contains(&0),
        };
        let bytes = inner.as_bytes().filter(is_allowed);
        let bytes = bytes.ok_or_else(|| Misfit::expected("a string that it can hold", literal))?;
        scope.len.check(bytes.len(), "byte")?;
        scope.pattern.map_or(Ok(()), |pattern| pattern.check(&bytes, literal))?;
        trail::note(|| Drawn::Bytes(bytes.clone()));
        Ok(bytes)
    }

    fn explain(&self, path: &str, scope: &Scope, notes: &mut Notes) {
        notes.len(path, scope.len, "byte");
        scope.pattern.inspect(|pattern| pattern.explain(path, false, notes));
    }
}

fn os_string(bytes: Vec<u8>) -> OsString {
    // SAFETY: on Unix any bytes will do. Elsewhere the source only builds UTF-8, and draws zeros.
    unsafe { OsString::from_encoded_bytes_unchecked(bytes) }
}

fn path_buf(bytes: Vec<u8>) -> PathBuf {
    os_string(bytes).into()
}

fn c_string(bytes: Vec<u8>) -> CString {
    let terminated = [&bytes[..], &[0]].concat();
    // SAFETY: the source gives no NUL.
    unsafe { CString::from_vec_with_nul_unchecked(terminated) }
}

/// An argument for a function that takes either text or an `OsString`.
fn os_literal(bytes: Literal) -> Literal {
    const FROM_VEC: &str = "<std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec";
    if let Literal::Str(_) = bytes { bytes } else { bytes.into_vec().passed_to(FROM_VEC) }
}

macro_rules! strings {
    ($owned:ty, $borrowed:ty, $source:expr, $make:ident, $bytes:expr, $dress:expr) => {
        strings!(@ $owned, $source, $make, $bytes, $dress, [FULL]);
        strings!(@ &$borrowed, $source, |bytes| &*kept(Box::leak(Box::<$borrowed>::from($make(bytes)))),
            $bytes, |bytes| $dress(bytes).prefixed("*").prefixed("&"), [APART]);
        strings!(@ Box<$borrowed>, $source, |bytes| $make(bytes).into(),
            $bytes, |bytes| $dress(bytes).followed_by(".into()"), []);
        strings!(@ Rc<$borrowed>, $source, |bytes| $make(bytes).into(),
            $bytes, |bytes| $dress(bytes).followed_by(".into()"), [ONE_OWNER]);
        strings!(@ Arc<$borrowed>, $source, |bytes| $make(bytes).into(),
            $bytes, |bytes| $dress(bytes).followed_by(".into()"), [ONE_OWNER]);
    };
    (@ $type:ty, $inner:expr, $make:expr, $bytes:expr, $dress:expr, [$($state:ident)?]) => {
        impl Symbolic for $type {
            fn source() -> impl Source<Value = Self> {
                Wrapped { inner: $inner, make: $make, dress: $dress, states: &[$(state::$state)?] }
            }

            fn fix(&self) {
                fix_bytes::<[u8]>($bytes(self));
            }
        }
    };
}

fn path_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

strings!(OsString, OsStr, Bytes::Os, os_string, OsStr::as_encoded_bytes, |bytes| {
    os_literal(bytes).passed_to("std::ffi::OsString::from")
});
strings!(PathBuf, Path, Bytes::Os, path_buf, path_bytes, |bytes| {
    os_literal(bytes).passed_to("std::path::PathBuf::from")
});
strings!(CString, CStr, Bytes::WithoutNul, c_string, CStr::to_bytes, |bytes: Literal| {
    bytes.passed_to("std::ffi::CString::new").followed_by(".unwrap()")
});
