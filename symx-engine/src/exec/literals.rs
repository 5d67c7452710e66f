//! Has the test write an input's literals inside the machine, for when no native run can.
//!
//! A native run needs a sandbox, and is stopped at its first effect, before any later draw.

use crate::guest::{addr, table};
use crate::ir::Addr;
use crate::machine::{Machine, Value};
use crate::outcome::{Case, Input};
use symx_abi::note::{ANY, END, PARAMETER};

/// Makes the machine, which is at the first instruction of the test, also write literals.
pub fn start(m: &mut Machine) {
    m.set_arguments(1, &[Value::Known(m.state.pc.0)]);
    m.jump(addr(table().literals.start));
}

/// What the running state has written so far.
pub fn read(m: &mut Machine) -> Option<Case> {
    let view = m.read_bytes(addr(table().literals.notes), 16).ok()?;
    let (&[start, len], _) = view.as_chunks() else { return None };
    let (start, len) = (u64::from_le_bytes(start), u64::from_le_bytes(len));
    let bytes = if len == 0 { Vec::new() } else { m.read_bytes(Addr(start), len).ok()?.to_vec() };
    let mut fields = bytes.split(|&byte| byte == END).map(String::from_utf8_lossy);
    let mut case = Case::default();
    while let (Some(kind), Some(name), Some(text)) = (fields.next(), fields.next(), fields.next()) {
        let (name, value) = (name.into_owned(), text.into_owned());
        match &*kind {
            PARAMETER if name.is_empty() => case.remarks.push(value),
            PARAMETER => case.inputs.push(Input { name, value }),
            ANY => case.any.push(value),
            _ => case.observed.push((name, value)),
        }
    }
    Some(case)
}
