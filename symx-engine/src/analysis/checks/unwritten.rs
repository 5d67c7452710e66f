//! Marks the parts of a frame that hold nothing yet.
//!
//! That is all of it when the function is entered. But `MaybeUninit::uninit()` may also compile to a
//! store, or to a `memset`, of whatever a register holds. Those are marked again afterwards, where
//! the register plainly holds no value.

use super::scan::{Place, Step, Val};
use super::subject::Subject;
use super::{Operand, Rule, Site, View};
use crate::expr::Width;
use crate::image::{Image, Kind, Variable};
use crate::ir::{Addr, Slot};
use iced_x86::{FlowControl, Mnemonic, Register};
use std::ops::Range;
use std::rc::Rc;

pub fn place(subject: &Subject, image: &Image, sites: &mut Vec<Site>) {
    let parts = unwritten(subject);
    if parts.is_empty() {
        return;
    }
    let rule = Rule::Unwritten { frame: Rc::clone(&subject.frame), parts };
    sites.push(Site::before(subject.start, rule, View::Outside, &[]));
    if subject.described.is_rust {
        let steps = &subject.scan.steps;
        sites.extend(steps.iter().filter_map(|step| store(subject, step)));
        sites.extend((1..steps.len()).filter_map(|after| fill(subject, image, after)));
    }
}

/// No argument is passed in `rax`, and nothing stays in a register from one basic block to the next.
fn is_no_value(value: Val) -> bool {
    matches!(value, Val::Entry(Slot::RAX) | Val::Joined(..))
}

fn store(subject: &Subject, step: &Step) -> Option<Site> {
    let Place::Local(offset) = step.place? else { return None };
    let variable = subject.frame.part(offset)?.variable.as_ref()?;
    let operands = [subject.address(offset), Operand::Number(step.size() as u64)];
    (variable.ty.has_union && is_no_value(step.stored()?))
        .then(|| Site::after(step.addr(), Rule::Unset, View::Outside, &operands))
}

/// `after` is the index of the instruction that the call returns to.
fn fill(subject: &Subject, image: &Image, after: usize) -> Option<Site> {
    let steps = &subject.scan.steps;
    let (call, next) = (&steps[after - 1], &steps[after]);
    let values = call.registers.as_deref().filter(|_| call.run == next.run)?;
    let [to, byte, len] = [Slot::RDI, Slot::RSI, Slot::RDX].map(|it| values[it.index()]);
    let Val::Number(len) = len else { return None };
    let before = steps[..after - 1].iter().rev().take_while(|it| it.run == call.run);
    let last = before
        .take_while(|it| !it.is_call())
        .find(|it| it.instruction.op0_register() == Register::ESI)?;
    // A `memset` of items that are wider than a byte can only be one of a constant.
    let item = match subject.resolve(to) {
        Val::Frame(offset) => subject.variable(offset).and_then(|it| match &it.ty.kind {
            Kind::Array(item) if item.has_union && it.ty.size == len => Some(item.size),
            _ => None,
        }),
        _ => None,
    };
    let is_undefined = match byte {
        Val::Number(_) => false,
        Val::Frame(_) => true,
        // What an earlier `memset` or `memcpy` has returned.
        Val::Unknown(index, Slot::RAX)
            if index > 0 && steps.get(index - 1).is_some_and(|it| it.is_call()) =>
        {
            item > Some(1)
                || image
                    .imported_by_call(steps[index].addr())
                    .is_some_and(|it| it == "memset" || it == "memcpy")
        }
        _ => is_no_value(byte) || item > Some(1),
    };
    let is_widened = last.instruction.mnemonic() == Mnemonic::Movzx;
    let is_memset = || image.imported_by_call(Addr(call.instruction.next_ip())) == Some("memset");
    let operands = [Operand::Register(Slot::RAX, Width::W64), Operand::Number(len)];
    (is_undefined && is_widened && is_memset())
        .then(|| Site::before(next.addr(), Rule::Unset, View::Outside, &operands))
}

/// Safe Rust reads nothing that it has not written, so a frame matters only if it holds a union, or
/// a raw pointer can read its padding.
fn unwritten(subject: &Subject) -> Vec<Range<i64>> {
    let described = &subject.described;
    if described.is_rust {
        let mut types = described.variables.iter().map(|it| &it.ty).chain(&described.result);
        let has_union = subject.lends_frame()
            || types.any(|ty| ty.has_union)
            || described.inlined.iter().any(|it| it.file.ends_with("/maybe_uninit.rs"));
        return Vec::from_iter(
            Some(subject.frame.offsets()).filter(|it| has_union && !it.is_empty()),
        );
    }
    let locals = described.variables.iter().filter(|it| !it.is_parameter && !it.is_inlined);
    let locals = locals.filter(|it| !is_written_first(subject, it));
    locals.map(|it| it.offset..it.offset.saturating_add_unsigned(it.ty.size)).collect()
}

/// Whether it is a scalar whose first store comes before each of its other uses, on any path.
fn is_written_first(subject: &Subject, variable: &Variable) -> bool {
    let steps = &subject.scan.steps;
    let uses = |step: &&Step| matches!(step.place, Some(Place::Local(it)) if it == variable.offset);
    let is_closed = subject.frame.part(variable.offset).is_some_and(|part| !part.is_open);
    let (Some(first), Some(last)) = (steps.iter().find(uses), steps.iter().rfind(uses)) else {
        return is_closed;
    };
    let later = first.instruction.next_ip()..=last.instruction.ip();
    let jumps_in = |step: &Step| {
        let it = &step.instruction;
        let is_outside = it.ip() < *later.start() || it.ip() > *later.end();
        is_outside && later.contains(&it.near_branch_target())
            || it.flow_control() == FlowControl::IndirectBranch
    };
    is_closed && first.stored().is_some() && !steps.iter().any(jumps_in)
}
