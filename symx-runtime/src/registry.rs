//! Adds tests and `cover!`s to inventory's registry before `main`.
//!
//! This stands in for `inventory::submit!`. Since 0.3.27 that macro names an operating system that
//! stable Rust does not know, which warns in the user's crate, and only an `allow` on their whole
//! crate would silence it.

use inventory::{Collect, ErasedNode, Node};
use std::cell::UnsafeCell;
use std::sync::Once;

/// A value's place in the registry.
pub struct Entry {
    node: Node,
    submitted: Once,
}

impl Entry {
    /// An entry that is not yet in the registry.
    pub const fn new<T: Collect>(value: &'static T) -> Self {
        let node = Node {
            value,
            next: UnsafeCell::new(None),
            #[cfg(target_family = "wasm")]
            initialized: std::sync::atomic::AtomicBool::new(false),
        };
        Self { node, submitted: Once::new() }
    }

    /// Adds it to the registry of its value's type.
    pub fn submit(&'static self) {
        // SAFETY: the node holds the very value that submits it, and is linked in only once.
        self.submitted.call_once(|| unsafe { ErasedNode::submit(self.node.value, &self.node) });
    }
}

/// Registers a constant value.
#[doc(hidden)]
#[macro_export]
macro_rules! __register {
    ($value:expr) => {
        const _: () = {
            static ENTRY: $crate::expansion::Entry = $crate::expansion::Entry::new(&$value);

            extern "C" fn submit() {
                ENTRY.submit();
            }

            #[used]
            #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
            #[cfg_attr(
                target_vendor = "apple",
                unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs")
            )]
            #[cfg_attr(
                not(any(windows, target_vendor = "apple")),
                unsafe(link_section = ".init_array")
            )]
            static CONSTRUCTOR: extern "C" fn() = submit;
        };
    };
}
