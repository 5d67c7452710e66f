//! System calls.

use super::Call;
use crate::ir::{Addr, Slot};
use crate::machine::{Need, Stop};

pub fn make(call: &mut Call, _next: Addr) -> Result<(), Stop> {
    let number = call.m.concrete(call.m.get(Slot::RAX), Need::Foreign)?;
    Err(Stop::unsupported(format!("system call {number}")))
}
