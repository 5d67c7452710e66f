//! Checks on the values that go into variables, arguments and results.
//!
//! Any of those must be valid, but checking them all would slow safe code down. So a value is left
//! alone if it can only have come from a place of the same type. That leaves what is read through a
//! raw pointer, and what was a number before.

use super::scan::{Making, Place, Step, Val};
use super::subject::Subject;
use super::{Operand, Rule, Site, Span, View};
use crate::expr::Width;
use crate::image::{Field, Image, Kind, Knowledge, Type, Valid};
use crate::ir::{Addr, Slot};
use iced_x86::Mnemonic;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// For each function that has been asked about: its parameters of which not every value is valid.
#[derive(Default)]
pub struct Parameters(FxHashMap<Addr, Rc<[(Slot, Field)]>>);

struct Placer<'a> {
    subject: &'a Subject,
    sites: &'a mut Vec<Site>,
    /// The values that some variable holds as an integer.
    numbers: FxHashSet<Val>,
    bools: FxHashSet<Val>,
}

/// Gives the values that are used as a `bool`.
pub fn place(
    subject: &Subject,
    image: &Image,
    parameters: &mut Parameters,
    sites: &mut Vec<Site>,
) -> FxHashSet<Val> {
    let numbers = subject.values_in(|ty| matches!(ty.kind, Kind::Integer));
    let mut placer = Placer { subject, sites, numbers, bools: FxHashSet::default() };
    for step in subject.scan.steps.iter().filter(|_| subject.described.is_rust) {
        placer.store(step);
        placer.arguments(step, image, parameters);
        placer.result(step);
    }
    if subject.described.is_rust && makes_wide_pointers(subject, image) {
        subject.scan.steps.iter().enumerate().for_each(|(index, _)| _ = placer.wide_store(index));
    }
    placer.bools
}

/// The one scalar that a value of this type is.
fn scalar(ty: &Type) -> Option<Field> {
    ty.fields().pop().filter(|field| field.size == ty.size)
}

fn width(field: &Field) -> Width {
    Width::new(8 * field.size as u32)
}

fn reference(what: &str, unit: u64, align: u64) -> Rule {
    Rule::Span(Span { what: what.into(), unit, align, is_reference: true, fields: Vec::new() })
}

impl Placer<'_> {
    fn is_read(&self, value: Val) -> bool {
        matches!(self.subject.scan.making(value), Making::Load(base) if self.subject.is_raw(base))
    }

    fn is_doubtful(&self, valid: &Valid, value: Val) -> bool {
        let subject = self.subject;
        subject.sources(value).into_iter().any(|value| {
            let is_foreign = self.is_read(value) || self.numbers.contains(&value);
            match (valid, value) {
                (Valid::Reference { .. } | Valid::NonZero, Val::Number(number)) => number == 0,
                (Valid::Char, Val::Number(number)) => char::from_u32(number as u32).is_none(),
                (Valid::Bool | Valid::Tags(_), Val::Number(_)) => false,
                (Valid::Reference { .. }, _) => is_foreign || subject.is_raw(value),
                (Valid::Char, Val::Made(_)) => {
                    is_foreign
                        || !matches!(subject.scan.making(value), Making::Load(_) | Making::Local(_))
                }
                (Valid::NonZero, _) => self.is_read(value),
                (Valid::Bool | Valid::Char | Valid::Tags(_), _) => is_foreign,
            }
        })
    }

    /// The check of a scalar that `operand` gives, if its value is in doubt.
    fn check(
        &mut self,
        field: Field,
        value: Val,
        operand: Operand,
        place: &str,
    ) -> Option<(Rule, Vec<Operand>)> {
        if matches!(field.valid, Valid::Bool) {
            self.bools.insert(self.subject.resolve(value));
        }
        self.is_doubtful(&field.valid, value).then(|| match field.valid {
            Valid::Reference { size, align, .. } => {
                (reference("reference", size, align), vec![operand, Operand::Number(1), operand])
            }
            _ => (Rule::Value { field, place: place.into() }, vec![operand]),
        })
    }

    fn store(&mut self, step: &Step) -> Option<()> {
        let (Place::Local(offset), value) = (step.place?, step.stored()?) else { return None };
        let variable = self.subject.frame.part(offset)?.variable.as_ref()?;
        for field in variable.ty.fields() {
            let start = variable.offset + field.offset as i64;
            if start < offset || start + field.size as i64 > offset + step.size() {
                continue;
            }
            let stored = self.subject.stored(start, width(&field));
            let place = format!("in the variable `{}`", variable.name);
            if let Some((rule, operands)) = self.check(field, value, stored, &place) {
                self.sites.push(Site::after(
                    step.addr(),
                    rule,
                    View::Whole(step.addr()),
                    &operands,
                ));
            }
        }
        Some(())
    }

    /// A callee is only looked at if it is given something that was read through a raw pointer.
    fn arguments(&mut self, step: &Step, image: &Image, parameters: &mut Parameters) -> Option<()> {
        let (target, values) = (step.target?, step.registers.as_deref()?);
        let is_read = |slot: &Slot| {
            let value = self.subject.resolve(values[slot.index()]);
            let whole = if let Making::Bit(whole) = self.subject.scan.making(value) {
                whole
            } else {
                value
            };
            let is_in_view = |it| matches!(self.subject.scan.making(it), Making::Local(at) if self.subject.is_raw(Val::Frame(at)));
            let whole = self.subject.resolve(whole);
            self.is_read(whole) || is_in_view(whole)
        };
        if !crate::abi::ARGUMENTS.iter().any(is_read) {
            return None;
        }
        let read = || restricted_parameters(image, target).unwrap_or_default().into();
        for (slot, field) in Rc::clone(parameters.0.entry(target).or_insert_with(read)).iter() {
            let (value, operand) = (values[slot.index()], Operand::Register(*slot, width(field)));
            if let Some((rule, operands)) =
                self.check(field.clone(), value, operand, "as an argument")
            {
                self.sites.push(Site::before(
                    step.addr(),
                    rule,
                    View::Whole(step.addr()),
                    &operands,
                ));
            }
        }
        Some(())
    }

    fn result(&mut self, step: &Step) -> Option<()> {
        let subject = self.subject;
        let values =
            step.registers.as_deref().filter(|_| step.instruction.mnemonic() == Mnemonic::Ret)?;
        let (ty, value) = (subject.described.result.as_ref()?, values[Slot::RAX.index()]);
        // Whether any other type is returned in `rax` is up to the compiler.
        let field = scalar(ty).filter(|_| matches!(ty.kind, Kind::Restricted(_)))?;
        let result = Operand::Register(Slot::RAX, width(&field));
        let (rule, operands) = match field.valid {
            // It must not lead into the frame that ends.
            Valid::Reference { size, align, .. }
                if subject.sources(value).into_iter().any(|it| subject.is_in_frame(it)) =>
            {
                (reference("reference", size, align), vec![result, Operand::Number(1), result])
            }
            // One with two variants may be returned as a single bit.
            Valid::Tags(ref tags) if tags.iter().all(|&tag| tag < 2) => return None,
            _ => self.check(field, value, result, "as a result")?,
        };
        self.sites.push(Site::before(step.addr(), rule, View::Outside, &operands));
        Some(())
    }

    /// A slice or a `str` is stored as two words, and checked after the second.
    fn wide_store(&mut self, index: usize) -> Option<()> {
        let (subject, steps) = (self.subject, &self.subject.scan.steps);
        let Place::Local(offset) =
            steps[index].place.filter(|_| steps[index].stored().is_some())?
        else {
            return None;
        };
        let variable = subject.frame.part(offset)?.variable.as_ref()?;
        let &Kind::Slice { unit, align } = &variable.ty.kind else { return None };
        let is_here = |it: &&usize| **it <= index && steps[**it].run == steps[index].run;
        let counts = [0, 8]
            .map(|word| subject.stores(variable.offset + word).iter().filter(is_here).count());
        if counts[0] != counts[1] || counts[0] == 0 {
            return None;
        }
        let [start, len] = [0, 8].map(|word| subject.stored(variable.offset + word, Width::W64));
        let (at, view) = (steps[index].addr(), View::Whole(steps[index].addr()));
        self.sites.push(Site::after(
            at,
            reference("slice", unit, align),
            view,
            &[start, len, start],
        ));
        if matches!(variable.ty.name, "&str" | "&mut str") {
            self.sites.push(Site::after(
                at,
                Rule::Text { name: variable.name },
                view,
                &[start, len],
            ));
        }
        Some(())
    }
}

/// Whether the function has a raw pointer to a slice or a `str`.
fn makes_wide_pointers(subject: &Subject, image: &Image) -> bool {
    let makes_one = |target| {
        image
            .symbols()
            .own_function_at(target)
            .is_some_and(|it| it.raw.contains("slice_from_raw_parts"))
    };
    subject.described.variables.iter().any(|it| it.ty.size == 16 && it.ty.name.starts_with('*'))
        || subject.scan.steps.iter().filter_map(|step| step.target).any(makes_one)
}

fn restricted_parameters(image: &Image, start: Addr) -> Option<Vec<(Slot, Field)>> {
    let Knowledge::Unoptimized(handle) = image.knowledge(start) else { return None };
    let callee = Subject::new(image, image.symbols().own_function_at(start)?, &handle)?;
    let restricted = |(ty, offset): &(Option<Rc<Type>>, Option<i64>)| {
        let field = scalar(ty.as_ref().filter(|ty| matches!(ty.kind, Kind::Restricted(_)))?)?;
        Some((callee.register_of((*offset)?)?, field))
    };
    Some(callee.described.own.parameters.iter().filter_map(restricted).collect())
}
