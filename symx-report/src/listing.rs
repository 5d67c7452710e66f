//! How a test binary tells `cargo symx` which symbolic tests it has.

use crate::report::Identity;
use serde::{Deserialize, Serialize};

/// The variable that names a folder, in which each binary writes its list.
pub const VARIABLE: &str = "__SYMX_LIST_TESTS";

/// One symbolic test.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Listed {
    pub id: Identity,
    pub ignored: bool,
}
