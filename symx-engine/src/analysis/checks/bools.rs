//! Checks on a `bool` that is loaded from memory which may hold any byte.
//!
//! Such a load is cut to its lowest bit at once, so the byte is checked before that. The trouble is
//! to tell the cut from `byte & 1 == 1`. LLVM's quick instruction selector keeps that comparison, but
//! its full one folds it into the very same code. The full one takes over the part of a basic block
//! that comes before anything which the quick one cannot do, such as a call that may unwind to this
//! frame. So a cut counts only if all from there to the block's end is plainly the quick one's work.

use super::scan::{Making, Place, Step, Val, slot};
use super::subject::Subject;
use super::{Operand, Rule, Site, View};
use crate::expr::Width;
use crate::image::{Field, Image, Kind, Landing, Type, Valid};
use crate::ir::Addr;
use iced_x86::{FlowControl, Mnemonic, Register};

fn is_bool(ty: &Type) -> bool {
    matches!(ty.kind, Kind::Restricted(Valid::Bool))
}

pub fn place(subject: &Subject, image: &Image, sites: &mut Vec<Site>) {
    if !subject.described.is_rust {
        return;
    }
    let (steps, kept) = (&subject.scan.steps, subject.values_in(is_bool));
    let pointers = subject.values_in(|ty| {
        matches!(
            ty.kind,
            Kind::Pointer { to_bool: true }
                | Kind::Restricted(Valid::Reference { to_bool: true, .. })
        )
    });
    for (index, step) in steps.iter().enumerate() {
        let ([Some(value), Some(Val::Number(1))], it) = (step.operands, &step.instruction) else {
            continue;
        };
        let is_low = !(Register::AH..=Register::BH).contains(&it.op0_register());
        let (Some(register), Some(load)) = (slot(it.op0_register()), doubtful_load(subject, value))
        else {
            continue;
        };
        let is_named = matches!(steps[load].making, Making::Load(base) if pointers.contains(&subject.resolve(base)));
        let is_cut = match it.mnemonic() {
            Mnemonic::And => is_named || kept.contains(&Val::Made(index)),
            Mnemonic::Test => true,
            _ => false,
        };
        if is_low && is_cut && [load, index].iter().all(|&from| is_quick(subject, image, from)) {
            let field = Field { offset: 0, size: 1, valid: Valid::Bool, name: "bool" };
            let rule = Rule::Value { field, place: "that is read from memory".into() };
            let byte = Operand::Register(register, Width::W8);
            sites.push(Site::before(step.addr(), rule, View::Outside, &[byte]));
        }
    }
}

/// The index of the instruction that loaded this byte through a raw pointer, or from a variable that
/// may hold any. It may have been set aside once since, in the same basic block.
fn doubtful_load(subject: &Subject, value: Val) -> Option<usize> {
    let steps = &subject.scan.steps;
    let is_doubtful = |index: usize| match steps[index].making {
        _ if steps[index].instruction.op0_register().size() != 1 => false,
        Making::Load(base) => subject.is_raw(base),
        Making::Local(offset) => {
            let variable = subject.frame.part(offset).and_then(|part| part.variable.as_ref());
            variable.is_some_and(|it| match &it.ty.kind {
                Kind::Array(item) => matches!(item.kind, Kind::Integer),
                kind => matches!(kind, Kind::Integer) || it.ty.has_union,
            })
        }
        _ => false,
    };
    let Val::Made(index) = value else { return None };
    if is_doubtful(index) {
        return Some(index);
    }
    let Making::Local(offset) = steps[index].making else { return None };
    subject.frame.part(offset).filter(|part| !part.is_open)?;
    let &[store] = subject.stores(offset) else { return None };
    let Val::Made(load) = steps[store].stored()? else { return None };
    (is_doubtful(load) && steps[load].run == steps[store].run).then_some(load)
}

/// Whether the instructions from this one to the end of its basic block are the quick selector's.
fn is_quick(subject: &Subject, image: &Image, from: usize) -> bool {
    use Mnemonic::{Add, And, Call, Cmp, Lea, Mov, Movzx, Pop, Ret, Sete, Test, Xor};
    let steps = &subject.scan.steps;
    let is_plain = |step: &Step| {
        let it = &step.instruction;
        match it.mnemonic() {
            Mov | Movzx | Lea | And | Xor | Cmp | Sete | Pop => true,
            Test => {
                step.operands[1] == Some(Val::Number(1))
                    || matches!(step.place, Some(Place::Local(_)))
            }
            Add => it.op0_register() == Register::RSP,
            Call => matches!(image.landing(Addr(it.next_ip())), Landing::Pass),
            Ret => subject
                .described
                .result
                .as_ref()
                .is_none_or(|ty| !ty.is_aggregate() && ty.size <= 8),
            _ => matches!(
                it.flow_control(),
                FlowControl::ConditionalBranch | FlowControl::UnconditionalBranch
            ),
        }
    };
    steps[from..].iter().take_while(|step| step.run == steps[from].run).all(is_plain)
}
