//! Checks on loads and stores through raw pointers, which in C are all pointers.
//!
//! An address alone does not show an overrun into the next variable. So where the function itself
//! computes the address, the check is also given its *origin*: the pointer that it started from. In
//! `*weights.as_ptr().add(4)` that is `weights`, and the access must lie in the same object.

use super::scan::{Making, Place, Step, Val, slot};
use super::subject::Subject;
use super::{Operand, Rule, Site, Span, View, contracts};
use crate::expr::Width;
use crate::image::Image;
use crate::ir::Slot;
use crate::tuning::image::VALUE_DEPTH;
use iced_x86::Mnemonic;

fn span(what: &str, unit: u64) -> Rule {
    Rule::Span(Span { what: what.into(), unit, align: 1, is_reference: false, fields: Vec::new() })
}

pub fn place(subject: &Subject, sites: &mut Vec<Site>) {
    let steps = &subject.scan.steps;
    sites.extend((0..steps.len()).filter_map(|index| access(subject, index)));
    sites.extend(subject.null_tests().filter_map(|(index, it)| ended(subject, &steps[index], it)));
    sites.extend(steps.windows(2).filter_map(|pair| alignment_test(subject, &pair[0], &pair[1])));
}

/// Whether the function may give a shared library a pointer that is wrong. In safe code only the
/// compiler makes such calls, to copy or fill a whole value.
pub fn calls_libraries(subject: &Subject, image: &Image) -> bool {
    let is_doubtful = |step: &Step| {
        let (target, values) = (step.target?, step.registers.as_deref()?);
        let len = subject.resolve(values[Slot::RDX.index()]);
        let may_overrun = |slot: Slot| {
            let Val::Frame(start) = subject.resolve(values[slot.index()]) else { return false };
            let room = subject.frame.part(start).map_or(0, |part| part.offsets.end.abs_diff(start));
            !matches!(len, Val::Number(len) if len <= room)
        };
        Some(
            [Slot::RDI, Slot::RSI].into_iter().any(may_overrun)
                && image.symbols().own_function_at(target).is_none(),
        )
    };
    !subject.described.is_rust
        || subject.has_raw_pointers()
        || subject.scan.steps.iter().any(|step| is_doubtful(step) == Some(true))
}

fn access(subject: &Subject, index: usize) -> Option<Site> {
    let step = &subject.scan.steps[index];
    let (Place::Indirect(base, other), it) = (step.place?, &step.instruction) else { return None };
    let is_masked = matches!(
        it.mnemonic(),
        Mnemonic::Vmaskmovps | Mnemonic::Vmaskmovpd | Mnemonic::Vpmaskmovd | Mnemonic::Vpmaskmovq
    );
    let is_rust = subject.described.is_rust;
    if is_masked || step.size() == 0 || is_rust && !subject.is_raw(base) {
        return None;
    }
    let address = Operand::Address {
        base: slot(it.memory_base()),
        index: slot(it.memory_index()).map(|index| (index, it.memory_index_scale().ilog2())),
        disp: it.memory_displacement64() as i64,
    };
    let origin = match is_rust {
        true => origin_in_rust(subject, base),
        false => origin_of_sum(subject, index, [Some(base), other], VALUE_DEPTH),
    };
    // The compiler itself fills a variable before its scope begins, and drops it afterwards.
    let is_own = [Some(base), other].into_iter().flatten().any(|it| subject.is_in_frame(it));
    let view = if is_own { View::Whole(step.addr()) } else { View::Scoped(step.addr()) };
    let rule = span(if step.writes_memory { "write" } else { "read" }, step.size() as u64);
    let operands = [address, Operand::Number(1), origin.unwrap_or(address)];
    Some(Site::before(step.addr(), rule, view, &operands))
}

/// Only `add` and its like promise that the pointer they start from is within its object. Any
/// other step counts if it starts from a variable's own address.
pub fn origin_in_rust(subject: &Subject, value: Val) -> Option<Operand> {
    let value = subject.resolve(value);
    match subject.scan.making(value) {
        Making::Local(offset) => origin_of_cursor(subject, offset),
        Making::Sum(a, b) if is_wrapping(subject, value) => {
            [a, b].into_iter().find_map(|it| whole_variable(subject, it))
        }
        _ => Some(subject.stored(contracts::source_of(subject, value)?, Width::W64)),
    }
}

fn is_wrapping(subject: &Subject, value: Val) -> bool {
    let Val::Made(index) = value else { return false };
    let call = subject.inlined_at(subject.scan.steps[index].addr());
    call.is_some_and(|it| it.name.starts_with("wrapping_") && it.file.contains("/ptr/"))
}

/// The operand for the address of one of the function's arrays or structs, if the value is one.
fn whole_variable(subject: &Subject, value: Val) -> Option<Operand> {
    let Val::Frame(offset) = subject.resolve(value) else { return None };
    subject.variable(offset).filter(|it| it.ty.is_aggregate())?;
    Some(subject.address(offset))
}

/// A *cursor* is a pointer variable that is set once, and after that only stepped. Gives what it was
/// set to, if that can still be had.
fn origin_of_cursor(subject: &Subject, offset: i64) -> Option<Operand> {
    let (scan, is_rust) = (&subject.scan, subject.described.is_rust);
    let private_pointer = |offset: i64| {
        let part =
            subject.frame.part(offset).filter(|it| !it.is_open && it.offsets.start == offset)?;
        part.variable.as_ref().filter(|it| it.ty.is_raw_pointer())
    };
    private_pointer(offset)?;
    let is_step = |value: &Val| {
        let (Making::Sum(from, by) | Making::Difference(from, by)) = scan.making(*value) else {
            return false;
        };
        scan.making(subject.resolve(from)) == Making::Local(offset)
            && if is_rust {
                contracts::source_of(subject, *value).is_some()
            } else {
                matches!(by, Val::Number(_))
            }
    };
    let stored =
        subject.stores(offset).iter().map(|&it| Some(subject.resolve(scan.steps[it].stored()?)));
    let mut stored: Vec<Val> = stored.collect::<Option<_>>()?;
    let count = stored.len();
    stored.retain(|it| !is_step(it));
    let (&[first], 2..) = (&stored[..], count) else { return None };
    if let Val::Frame(start) = first {
        return Some(subject.address(start));
    }
    let mut parameters = subject.described.own.parameters.iter().filter_map(|it| it.1);
    let holds_it = |it: &i64| {
        let stored = private_pointer(*it).and(subject.only_store(*it));
        stored.is_some_and(|(_, value)| value == first || scan.making(first) == Making::Local(*it))
    };
    parameters.find(holds_it).map(|it| subject.stored(it, Width::W64))
}

/// In C any array or pointer variable does, as long as it is unchanged at the instruction `user`.
fn origin_in_c(subject: &Subject, user: usize, value: Val, depth: usize) -> Option<Operand> {
    let (value, steps) = (subject.resolve(value), &subject.scan.steps);
    let depth = depth.checked_sub(1)?;
    match (value, subject.scan.making(value)) {
        (Val::Frame(_), _) => whole_variable(subject, value),
        (Val::Number(address), _) if address > u64::from(u32::MAX) && (address as i64) > 0 => {
            Some(Operand::Number(address))
        }
        (Val::Made(load), Making::Local(offset)) => {
            subject.variable(offset).filter(|it| it.ty.is_raw_pointer())?;
            let changes = |step: &Step| {
                step.is_call()
                    || step.writes_memory
                        && !matches!(step.place, Some(Place::Local(it)) if it != offset)
            };
            let is_unchanged =
                steps[load].run == steps[user].run && !steps.get(load..user)?.iter().any(changes);
            origin_of_cursor(subject, offset)
                .or(is_unchanged.then(|| subject.stored(offset, Width::W64)))
        }
        (_, Making::Sum(a, b)) => origin_of_sum(subject, user, [Some(a), Some(b)], depth),
        (_, Making::Difference(a, Val::Number(_))) => origin_in_c(subject, user, a, depth),
        _ => None,
    }
}

fn origin_of_sum(
    subject: &Subject,
    user: usize,
    parts: [Option<Val>; 2],
    depth: usize,
) -> Option<Operand> {
    let [a, b] = parts.map(|it| origin_in_c(subject, user, it?, depth));
    a.xor(b)
}

/// A pointer that plainly leads to one of the function's variables is used with no indirection. It
/// is checked where rustc tests it, if that is outside the variable's scope.
fn ended(subject: &Subject, test: &Step, pointer: Val) -> Option<Site> {
    let Val::Frame(offset) = pointer else { return None };
    let part = subject.frame.part(offset).filter(|it| it.offsets.start == offset)?;
    let (at, address) = (test.addr(), subject.address(offset));
    let rule = span("use", part.variable.as_ref()?.ty.size);
    let operands = [address, Operand::Number(1), address];
    part.is_out_of_scope(at).then(|| Site::before(at, rule, View::Scoped(at), &operands))
}

/// With debug assertions, rustc tests the alignment of each raw pointer that is dereferenced.
fn alignment_test(subject: &Subject, mask: &Step, test: &Step) -> Option<Site> {
    let [Some(pointer), Some(Val::Number(bits @ (1 | 3 | 7 | 15)))] = mask.operands else {
        return None;
    };
    let is_test =
        [mask, test].map(|it| it.instruction.mnemonic()) == [Mnemonic::And, Mnemonic::Cmp];
    if !is_test || !subject.is_raw(pointer) {
        return None;
    }
    let pointer = Operand::Register(slot(mask.instruction.op0_register())?, Width::W64);
    Some(Site::before(mask.addr(), Rule::Alignment(bits + 1), View::Outside, &[pointer]))
}
