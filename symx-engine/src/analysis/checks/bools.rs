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
use iced_x86::{FlowControl, Mnemonic, OpKind, Register};
use rustc_hash::FxHashSet;

/// `kept` are the values that are used as a `bool`.
pub fn place(subject: &Subject, image: &Image, kept: &FxHashSet<Val>, sites: &mut Vec<Site>) {
    // The quick selector cannot even copy a `u128`, and the full one does so with plain moves.
    let is_wide = |ty: &Type| matches!(ty.kind, Kind::Integer) && ty.size > 8;
    if !subject.described.is_rust || subject.described.variables.iter().any(|it| is_wide(&it.ty)) {
        return;
    }
    let steps = &subject.scan.steps;
    let pointers = subject.values_in(|ty| {
        matches!(
            ty.kind,
            Kind::Pointer { to_bool: true }
                | Kind::Restricted(Valid::Reference { to_bool: true, .. })
        )
    });
    for (index, step) in steps.iter().enumerate() {
        let is_kept = |load: usize| {
            let is_named = |base| pointers.contains(&subject.resolve(base));
            kept.contains(&Val::Made(index))
                || matches!(steps[load].making, Making::Load(it) if is_named(it))
        };
        if step.operands[1] == Some(Val::Number(1))
            && let mnemonic @ (Mnemonic::And | Mnemonic::Test) = step.instruction.mnemonic()
            && let Some((load, byte)) = doubtful_byte(subject, index)
            && (mnemonic == Mnemonic::Test || is_kept(load))
            && [load, index].iter().all(|&from| is_quick(subject, image, from))
        {
            let field = Field { offset: 0, size: 1, valid: Valid::Bool, name: "bool" };
            let rule = Rule::Value { field, place: "that is read from memory".into() };
            sites.push(Site::before(step.addr(), rule, View::Outside, &[byte]));
        }
    }
}

/// Whether the instruction reads one byte through a raw pointer, or from a variable that may hold any.
fn reads_any_byte(subject: &Subject, step: &Step) -> bool {
    match step.place {
        _ if step.size() != 1 || step.writes_memory => false,
        Some(Place::Indirect(base, _)) => subject.is_raw(base),
        Some(Place::Local(offset)) => {
            let variable = subject.frame.part(offset).and_then(|part| part.variable.as_ref());
            // A register is set aside from a register, so this is a temporary that holds a whole byte.
            let is_number =
                |&it: &usize| subject.scan.steps[it].instruction.op1_kind() == OpKind::Immediate8;
            let stores = subject.stores(offset);
            subject.is_raw(Val::Frame(offset))
                || variable.is_none()
                    && stores.len() > 1
                    && stores.iter().all(is_number)
                    && stores.iter().any(|&it| {
                        matches!(subject.scan.steps[it].stored(), Some(Val::Number(2..)))
                    })
                || variable.is_some_and(|it| match &it.ty.kind {
                    Kind::Array(item) => matches!(item.kind, Kind::Integer),
                    kind => matches!(kind, Kind::Integer) || it.ty.has_union,
                })
        }
        None => false,
    }
}

/// If the first operand of an instruction is such a byte: the index of the one that read it, and the
/// operand. It may have been set aside once since, in the same basic block.
fn doubtful_byte(subject: &Subject, user: usize) -> Option<(usize, Operand)> {
    let steps = &subject.scan.steps;
    let it = &steps[user].instruction;
    if reads_any_byte(subject, &steps[user]) && it.memory_index() == Register::None {
        let (base, disp) = (slot(it.memory_base())?, it.memory_displacement64() as i32);
        return Some((user, Operand::Stored { base, disp, width: Width::W8 }));
    }
    let is_low = !(Register::AH..=Register::BH).contains(&it.op0_register());
    let byte = Operand::Register(slot(it.op0_register()).filter(|_| is_low)?, Width::W8);
    let is_doubtful = |index: usize| {
        steps[index].instruction.mnemonic() == Mnemonic::Mov
            && reads_any_byte(subject, &steps[index])
    };
    let Val::Made(index) = steps[user].operands[0]? else { return None };
    if is_doubtful(index) {
        return Some((index, byte));
    }
    let Making::Local(offset) = steps[index].making else { return None };
    subject.frame.part(offset).filter(|part| !part.is_open)?;
    let &[store] = subject.stores(offset) else { return None };
    let Val::Made(load) = steps[store].stored()? else { return None };
    (is_doubtful(load) && steps[load].run == steps[store].run).then_some((load, byte))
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
