//! proptest, with a `proptest!` whose tests are symbolic.
//!
//! Change `use proptest::prelude::*` to `use symx::proptest::prelude::*`. The strategies are
//! proptest's own. A proof covers every value that they can give.

pub use symx_macros::proptest;
pub use symx_runtime::strategy::original::*;

/// proptest's prelude, with symx's `proptest!`.
pub mod prelude {
    pub use symx_macros::proptest;
    pub use symx_runtime::strategy::original::prelude::*;
}
