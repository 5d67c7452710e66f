//! Checks on the values of variables.
//!
//! A value is checked as it is stored in a variable, unless it can only have come from a place of
//! the same type. That leaves what is read through a raw pointer, and what was a number before.

use super::scan::{Making, Place, Step, Val};
use super::subject::Subject;
use super::{Operand, Rule, Site, Span, View};
use crate::expr::Width;
use crate::image::{Kind, Valid};
use crate::ir::Slot;
use iced_x86::{Mnemonic, Register};
use rustc_hash::FxHashSet;

pub fn place(subject: &Subject, sites: &mut Vec<Site>) {
    if subject.described.is_rust {
        let numbers = subject.values_in(|ty| matches!(ty.kind, Kind::Integer));
        subject.scan.steps.iter().for_each(|step| _ = store(subject, &numbers, step, sites));
        result(subject, sites);
    }
}

fn store(
    subject: &Subject,
    numbers: &FxHashSet<Val>,
    step: &Step,
    sites: &mut Vec<Site>,
) -> Option<()> {
    let (Place::Local(offset), value) = (step.place?, subject.resolve(step.stored()?)) else {
        return None;
    };
    let variable = subject.frame.part(offset)?.variable.as_ref()?;
    let is_read = matches!(subject.scan.making(value), Making::Load(base) if subject.is_raw(base));
    let is_computed = matches!(value, Val::Made(_))
        && !matches!(
            subject.scan.making(value),
            Making::Load(_) | Making::Local(_) | Making::Bit(_)
        );
    let was_number = numbers.contains(&value);
    for field in variable.ty.fields() {
        let start = variable.offset + field.offset as i64;
        let is_doubtful = match (&field.valid, value) {
            (Valid::Reference { .. }, Val::Number(number)) => number == 0,
            (Valid::Reference { .. }, _) => is_read || was_number || subject.is_raw(value),
            (Valid::Char, Val::Number(number)) => char::from_u32(number as u32).is_none(),
            (Valid::Bool | Valid::Tags(_), Val::Number(_)) => false,
            (Valid::Char, _) => is_read || was_number || is_computed,
            (Valid::Bool | Valid::Tags(_), _) => is_read || was_number,
        };
        if !is_doubtful || start < offset || start + field.size as i64 > offset + step.size() {
            continue;
        }
        let stored = subject.stored(start, Width::new(8 * field.size as u32));
        let (at, view) = (step.addr(), View::Whole(step.addr()));
        sites.push(match field.valid {
            Valid::Reference { size, align, .. } => {
                Site::after(at, reference(size, align), view, &[stored, Operand::Number(1), stored])
            }
            _ => {
                let place = format!("in the variable `{}`", variable.name);
                Site::after(at, Rule::Value { field, place }, view, &[stored])
            }
        });
    }
    Some(())
}

fn reference(unit: u64, align: u64) -> Rule {
    Rule::Span(Span {
        what: "reference".into(),
        unit,
        align,
        is_reference: true,
        fields: Vec::new(),
    })
}

/// A reference that is returned must not lead into the frame that ends.
fn result(subject: &Subject, sites: &mut Vec<Site>) {
    let Some(&Kind::Restricted(Valid::Reference { size, align, .. })) =
        subject.described.result.as_ref().map(|ty| &ty.kind)
    else {
        return;
    };
    let mut last = None;
    for (index, step) in subject.scan.steps.iter().enumerate() {
        if step.instruction.op0_register() == Register::RAX {
            last = match (step.instruction.mnemonic(), step.making) {
                (Mnemonic::Pop, _) => last,
                (Mnemonic::Lea, _) => Some(step.instruction.memory_base() != Register::RIP),
                _ => Some(subject.is_in_frame(step.operands[1].unwrap_or(Val::Made(index)))),
            };
        } else if step.instruction.mnemonic() == Mnemonic::Ret
            && (last == Some(true) || subject.has_raw_pointers())
        {
            let result = Operand::Register(Slot::RAX, Width::W64);
            let operands = [result, Operand::Number(1), result];
            sites.push(Site::before(step.addr(), reference(size, align), View::Outside, &operands));
        }
    }
}
