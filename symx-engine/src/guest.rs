//! The guest's table, which is all that the engine knows about the guest's std and runtime.
//!
//! The engine has a std of its own. Its functions are foreign code to the machine, and its standard
//! output, panic hook and panic count are not the test's.

use crate::ir::Addr;
use std::sync::OnceLock;
use symx_abi::{Address, Table};

static TABLE: OnceLock<&'static Table> = OnceLock::new();

/// A process has one table, so only the first call has an effect.
pub fn install(table: &'static Table) {
    TABLE.get_or_init(|| table);
}

pub fn table() -> &'static Table {
    // A unit test is its own guest.
    #[cfg(test)]
    install(&symx_runtime::table::TABLE);
    TABLE.get().expect("the entry installs the table before anything else")
}

pub fn addr(address: Address) -> Addr {
    Addr(address.get())
}
