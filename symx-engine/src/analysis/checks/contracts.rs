//! The preconditions of std's unsafe functions, checked where a user's function calls them.
//!
//! An inlined call stores each argument in a slot for the debugger, and is checked after the last of
//! those stores. Any other call is checked just before it is made.

use super::scan::{Making, Val};
use super::subject::Subject;
use super::{Direction, Operand, Rule, Site, Span, View, accesses};
use crate::expr::Width;
use crate::image::{Field, Image, Knowledge, Signature};
use crate::ir::{Addr, Slot};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// A word among the arguments: the parameter's index, and the offset in it.
type Word = (usize, i64);

#[derive(Clone, Copy)]
enum Contract {
    /// With the size of a step.
    Offset(Direction, u64),
    Distance,
    /// These pointers lead to that many items, or to one.
    Items {
        pointers: &'static [usize],
        count: Option<usize>,
    },
    Text,
    /// The same for a `Vec<u8>`, which is passed by its address.
    OwnedText,
    /// The first parameter leads to a value of this generic type.
    Copy(&'static str),
    /// The first parameter is itself a value of type `T`.
    Init,
}

fn contract(signature: &Signature) -> Option<Contract> {
    use Direction::{Backward, Either, Forward};
    let is_in = |files: &[&str]| files.iter().any(|file| signature.file.ends_with(file));
    if signature.name.starts_with("from_utf8_unchecked") {
        let is_owned = is_in(&["/alloc/src/string.rs"]);
        return Some(if is_owned { Contract::OwnedText } else { Contract::Text });
    }
    if signature.name == "transmute_copy" {
        return Some(Contract::Copy("Dst"));
    } else if signature.name == "assume_init" && is_in(&["/maybe_uninit.rs"]) {
        return signature.generic("T").filter(|it| it.size <= 8).map(|_| Contract::Init);
    }
    let (item, (first, _)) = (signature.generic("T")?, signature.parameters.first()?);
    // A wide pointer has no items of one size.
    first.as_ref().filter(|it| it.size == 8)?;
    let items = |pointers, count| Contract::Items { pointers, count };
    if is_in(&["/slice/raw.rs"]) {
        return signature.name.starts_with("from_raw_parts").then_some(items(&[0], Some(1)));
    } else if !is_in(&["/ptr/const_ptr.rs", "/ptr/mut_ptr.rs", "/ptr/non_null.rs", "/ptr/mod.rs"]) {
        return None;
    }
    let (name, unit) = match signature.name.strip_prefix("byte_") {
        Some(name) => (name, 1),
        None => (signature.name, item.size),
    };
    let found = match name {
        "add" => Contract::Offset(Forward, unit),
        "sub" => Contract::Offset(Backward, unit),
        "offset" => Contract::Offset(Either, unit),
        "offset_from" | "offset_from_unsigned" => Contract::Distance,
        "read" | "read_volatile" | "read_unaligned" | "replace" => items(&[0], None),
        "write" | "write_volatile" | "write_unaligned" => items(&[0], None),
        "swap" => items(&[0, 1], None),
        "write_bytes" => items(&[0], Some(2)),
        "swap_nonoverlapping" => items(&[0, 1], Some(2)),
        _ if name.starts_with("copy") => items(&[0, 1], Some(2)),
        _ => return None,
    };
    (unit > 0).then_some(found)
}

impl Contract {
    fn words(self) -> Vec<Word> {
        match self {
            Self::Offset(..) | Self::Distance => vec![(0, 0), (1, 0)],
            Self::Items { pointers, count } => {
                pointers.iter().copied().chain(count).map(|index| (index, 0)).collect()
            }
            Self::Text => vec![(0, 0), (0, 8)],
            Self::Copy(_) | Self::Init => vec![(0, 0)],
            Self::OwnedText => Vec::new(),
        }
    }

    /// Its rules, given an operand and a value for each of [`Self::words`].
    fn rules(
        self,
        subject: &Subject,
        signature: &Signature,
        words: &[(Operand, Val)],
    ) -> Option<Vec<(Rule, Vec<Operand>)>> {
        let (name, operands) = (signature.name, words.iter().map(|it| it.0).collect());
        let rule = match self {
            Self::Offset(direction, unit) => Rule::Offset { name, unit, direction },
            Self::Distance => Rule::Distance { name },
            Self::Text => Rule::Text { name },
            Self::Copy(generic) => {
                let (made, pointer) = (signature.generic(generic)?, words[0].0);
                let (what, fields) = (format!("`{name}`"), made.fields());
                let span = Span { what, unit: made.size, align: 1, is_reference: false, fields };
                return Some(vec![(Rule::Span(span), vec![pointer, Operand::Number(1), pointer])]);
            }
            Self::Init => {
                let Operand::Stored { base, disp, .. } = words[0].0 else { return None };
                let rule = |field: Field| {
                    let (disp, width) =
                        (disp + field.offset as i32, Width::new(8 * field.size as u32));
                    (
                        Rule::Value { field, place: format!("in `{name}`") },
                        vec![Operand::Stored { base, disp, width }],
                    )
                };
                let item = signature.generic("T").filter(|it| !it.is_aggregate())?;
                return Some(item.fields().into_iter().map(rule).collect());
            }
            Self::OwnedText => {
                let vector = signature.parameters.first()?.0.as_ref()?;
                // The place for the result comes first.
                let field = |name| {
                    let disp = vector.member(name)? as i32;
                    Some(Operand::Stored { base: Slot::RSI, disp, width: Width::W64 })
                };
                return Some(vec![(Rule::Text { name }, vec![field("ptr")?, field("len")?])]);
            }
            Self::Items { pointers, count } => {
                let item = signature.generic("T")?;
                let count = count.and(words.last()).map_or(Operand::Number(1), |it| it.0);
                let (is_slice, reads) = (name.starts_with("from_raw"), name.starts_with("re"));
                let rule = |&(pointer, value): &(Operand, Val)| {
                    let span = Span {
                        what: if is_slice { "slice".into() } else { format!("`{name}`") },
                        unit: item.size,
                        align: if name.ends_with("unaligned") { 1 } else { item.align },
                        is_reference: is_slice,
                        fields: if reads { item.fields() } else { Vec::new() },
                    };
                    let origin = accesses::origin_in_rust(subject, value).unwrap_or(pointer);
                    (Rule::Span(span), vec![pointer, count, origin])
                };
                return Some(words[..pointers.len()].iter().map(rule).collect());
            }
        };
        Some(vec![(rule, operands)])
    }
}

/// If `value` is what an inlined `add` or the like has made: the offset of the pointer that it got.
pub fn source_of(subject: &Subject, value: Val) -> Option<i64> {
    let Val::Made(index) = value else { return None };
    let step = &subject.scan.steps[index];
    let (Making::Sum(a, b) | Making::Difference(a, b)) = step.making else { return None };
    let call = subject.inlined_at(step.addr())?;
    let Contract::Offset(..) = contract(call)? else { return None };
    let offset = call.parameters.first()?.1?;
    let (store, pointer) = subject.only_store(offset)?;
    (store < index && [a, b].iter().any(|&it| subject.resolve(it) == pointer)).then_some(offset)
}

/// A function of std's that has a contract and is not inlined.
struct Callee {
    signature: Signature,
    contract: Contract,
    /// Where each of the contract's words is passed.
    registers: Vec<Slot>,
}

/// Stands for a function that has a contract by its name, and too little debug information.
#[derive(Clone, Copy)]
struct Undescribed;

#[derive(Default)]
pub struct Callees(FxHashMap<Addr, Result<Option<Rc<Callee>>, Undescribed>>);

fn callee(image: &Image, start: Addr) -> Result<Option<Rc<Callee>>, Undescribed> {
    const MODULES: [&str; 4] = ["4core3ptr", "5slice3raw", "from_utf8_unchecked", "transmute_copy"];
    const NAMES: [&str; 7] = ["4read", "5write", "copy", "offset", "raw_parts", "utf8", "swap"];
    const OTHERS: [&str; 2] = ["drop_in_place", "precondition_check"];
    let has = |raw: &str, parts: &[&str]| parts.iter().any(|part| raw.contains(part));
    let function = image.symbols().own_function_at(start);
    let Some(function) = function.filter(|it| has(it.raw, &MODULES) && !has(it.raw, &OTHERS))
    else {
        return Ok(None);
    };
    let handle = match image.knowledge(start) {
        Knowledge::Unoptimized(handle) if !handle.is_user() => handle,
        Knowledge::Absent | Knowledge::Lines if has(function.raw, &NAMES) => {
            tracing::debug!(function = function.name(), "the calls of a function are not checked");
            return Err(Undescribed);
        }
        _ => return Ok(None),
    };
    let read = || {
        let subject = Subject::new(image, function, &handle)?;
        let contract = contract(&subject.described.own)?;
        let register = |(index, within): Word| {
            subject.register_of(subject.described.own.parameters.get(index)?.1? + within)
        };
        let registers = contract.words().into_iter().map(register).collect::<Option<_>>()?;
        Some(Rc::new(Callee { signature: subject.described.own, contract, registers }))
    };
    Ok(read())
}

/// Gives whether every call that has a contract could be told.
pub fn place(
    subject: &Subject,
    image: &Image,
    callees: &mut Callees,
    sites: &mut Vec<Site>,
) -> bool {
    for call in &subject.described.inlined {
        sites.extend(inlined(subject, call).into_iter().flatten());
    }
    let mut is_whole = true;
    for step in subject.scan.steps.iter().filter(|_| subject.described.is_rust) {
        let (Some(target), Some(values)) = (&step.target, &step.registers) else { continue };
        let known = callees.0.entry(*target).or_insert_with(|| callee(image, *target));
        is_whole &= known.is_ok();
        let Ok(Some(callee)) = known else { continue };
        let word = |&it: &Slot| (Operand::Register(it, Width::W64), values[it.index()]);
        let words: Vec<_> = callee.registers.iter().map(word).collect();
        let rules = callee.contract.rules(subject, &callee.signature, &words).into_iter().flatten();
        let view = View::Scoped(step.addr());
        sites
            .extend(rules.map(|(rule, operands)| Site::before(step.addr(), rule, view, &operands)));
    }
    is_whole
}

fn inlined(subject: &Subject, call: &Signature) -> Option<Vec<Site>> {
    let contract = contract(call)?;
    let (mut words, mut stores) = (Vec::new(), Vec::new());
    for (index, within) in contract.words() {
        let offset = call.parameters.get(index)?.1? + within;
        let (store, value) = subject.only_store(offset)?;
        words.push((subject.stored(offset, Width::W64), value));
        stores.push(store);
    }
    let steps = &subject.scan.steps;
    let last = &steps[*stores.iter().max()?];
    // Otherwise an argument's slot is some other value's own, and may be written with no call made.
    if stores.iter().any(|&it| steps[it].run != last.run) {
        return None;
    }
    // Those stores belong to no scope, but the call's own code does.
    let view = call.code.first().map_or(View::Whole(last.addr()), |it| View::Scoped(it.start));
    let rules = contract.rules(subject, call, &words)?.into_iter();
    Some(rules.map(|(rule, operands)| Site::after(last.addr(), rule, view, &operands)).collect())
}
