//! Which code of shared libraries is foreign, so that what it computes with is concretized.

use super::Registry;
use crate::image::{Image, Object};
use crate::ir::Addr;
use crate::machine::Stop;
use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

/// libm's functions that are an instruction or a few steps on a float's bits. Each has an `f` twin.
/// Unless the build targets a newer processor, std's `floor`, `round` and `mul_add` call them.
const EXACT: [&str; 13] = [
    "floor",
    "ceil",
    "trunc",
    "round",
    "roundeven",
    "rint",
    "nearbyint",
    "lrint",
    "lround",
    "fma",
    "fmin",
    "fmax",
    "copysign",
];

pub fn register(registry: &mut Registry) {
    // Lifted arithmetic raises no flags, so these would say that nothing has happened.
    registry.library(&["fetestexcept", "fegetexceptflag"], |_| {
        Err(Stop::unsupported("reading the floating-point status flags"))
    });
}

pub struct Libraries {
    image: Rc<Image>,
    /// The code of the [`EXACT`] functions, which is looked for once libm is first entered.
    exact: OnceCell<Vec<Range<Addr>>>,
}

impl Libraries {
    pub fn new(image: &Rc<Image>) -> Self {
        Self { image: Rc::clone(image), exact: OnceCell::new() }
    }

    pub fn is_foreign(&self, addr: Addr) -> bool {
        match self.image.region(addr).map(|region| &region.object) {
            // libgcc holds the unwinder and the compiler's arithmetic helpers.
            Some(Object::Library(name)) if name.contains("libgcc_s") => false,
            Some(Object::Library(name))
                if name.starts_with("libm.") || name.starts_with("libm-") =>
            {
                !self
                    .exact
                    .get_or_init(|| self.find_exact())
                    .iter()
                    .any(|code| code.contains(&addr))
            }
            Some(Object::Library(_)) => true,
            _ => false,
        }
    }

    fn find_exact(&self) -> Vec<Range<Addr>> {
        let names = EXACT.into_iter().flat_map(|name| [name.to_owned(), format!("{name}f")]);
        let starts = names.filter_map(|name| self.image.system_function(&name));
        let functions = starts.filter_map(|start| self.image.symbols().function_at(start));
        functions.map(|function| function.start..function.end).collect()
    }
}
