//! Reads one function's entry, with its blocks and inlined calls.

use super::{Entry, Type, Unit};
use crate::image::lines::is_user_file;
use crate::ir::Addr;
use gimli::{Operation, UnitOffset, X86_64};
use std::ops::Range;
use std::rc::Rc;

/// What the offsets of a function's variables count from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FrameBase {
    StackPointer,
    FramePointer,
    /// This far above the end of the return address.
    Call(i64),
}

/// A variable that has one place in the frame.
#[derive(Clone)]
pub struct Variable {
    pub name: &'static str,
    pub offset: i64,
    pub ty: Rc<Type>,
    pub file: Option<Rc<str>>,
    pub line: u64,
    /// The code that can name it, unless that is the whole function.
    pub scope: Option<Rc<[Range<Addr>]>>,
    pub is_parameter: bool,
    /// Whether it belongs to an inlined call. Its place may then be a part of the caller's value.
    pub is_inlined: bool,
}

/// A function, or an inlined call of one.
pub struct Signature {
    /// Without its path and generic arguments.
    pub name: &'static str,
    pub file: Rc<str>,
    pub generics: Vec<(&'static str, Rc<Type>)>,
    /// The type of each, and its offset if it has one place.
    pub parameters: Vec<(Option<Rc<Type>>, Option<i64>)>,
    pub code: Vec<Range<Addr>>,
}

impl Signature {
    pub fn generic(&self, name: &str) -> Option<&Rc<Type>> {
        self.generics.iter().find(|it| it.0 == name).map(|it| &it.1)
    }
}

pub struct Described {
    pub own: Signature,
    pub is_rust: bool,
    pub base: FrameBase,
    pub result: Option<Rc<Type>>,
    pub variables: Vec<Variable>,
    /// The inlined calls of std's functions, without the calls that those make.
    pub inlined: Vec<Signature>,
}

pub(super) fn describe(unit: &Unit, offset: UnitOffset, is_realigned: bool) -> Option<Described> {
    let entry = unit.entry(offset)?;
    let given = match operations(unit, &entry, gimli::DW_AT_frame_base)?[..] {
        [Operation::Register { register: X86_64::RSP }] => FrameBase::StackPointer,
        [Operation::Register { register: X86_64::RBP }] => FrameBase::FramePointer,
        [Operation::CallFrameCFA] => FrameBase::Call(0),
        [Operation::CallFrameCFA, Operation::SignedConstant { value }, Operation::Plus] => {
            FrameBase::Call(value)
        }
        _ => return None,
    };
    let base = if is_realigned { FrameBase::StackPointer } else { given };
    let place = |entry: &Entry| match operations(unit, entry, gimli::DW_AT_location)?[..] {
        [Operation::FrameOffset { offset }] if base == given => Some(offset),
        [Operation::RegisterOffset { register: X86_64::RSP, offset, .. }] if is_realigned => {
            Some(offset)
        }
        _ => None,
    };
    let children = unit.children(&entry);
    let mut described = Described {
        own: signature(unit, &entry, &children, &place)?,
        is_rust: unit.is_rust,
        base,
        result: unit.type_of(&entry),
        variables: Vec::new(),
        inlined: Vec::new(),
    };
    let mut pending = vec![(children, None, false)];
    while let Some((entries, scope, is_inlined)) = pending.pop() {
        for entry in entries {
            match entry.tag() {
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => {
                    described.variables.extend(place(&entry).and_then(|offset| {
                        variable(unit, &entry, offset, scope.clone(), is_inlined)
                    }));
                }
                gimli::DW_TAG_lexical_block => {
                    let scope = Some(code(unit, &entry)).filter(|it| !it.is_empty());
                    pending.push((unit.children(&entry), scope.map(Rc::from), is_inlined));
                }
                gimli::DW_TAG_inlined_subroutine => {
                    let mut children = unit.children(&entry);
                    if unit.file_of(&entry).is_some_and(|file| !is_user_file(&file)) {
                        children.retain(|it| it.tag() == gimli::DW_TAG_formal_parameter);
                        described.inlined.extend(signature(unit, &entry, &children, &place));
                    }
                    pending.push((children, None, true));
                }
                _ => {}
            }
        }
    }
    Some(described)
}

fn signature(
    unit: &Unit,
    entry: &Entry,
    children: &[Entry],
    place: &dyn Fn(&Entry) -> Option<i64>,
) -> Option<Signature> {
    let (name, file) = (unit.name_of(entry), unit.file_of(entry)?);
    let mut generics = Vec::new();
    // Only std's functions are asked for these.
    for it in unit.lineage(entry).filter(|_| name.contains('<') && !is_user_file(&file)) {
        let all = unit.children(&it).into_iter();
        let all = all.filter(|it| it.tag() == gimli::DW_TAG_template_type_parameter);
        generics.extend(all.filter_map(|it| Some((unit.name_of(&it), unit.type_of(&it)?))));
    }
    let parameters = children.iter().filter(|it| it.tag() == gimli::DW_TAG_formal_parameter);
    Some(Signature {
        name: name.split('<').next().unwrap_or(name),
        file,
        generics,
        parameters: parameters.map(|it| (unit.type_of(it), place(it))).collect(),
        code: code(unit, entry),
    })
}

fn variable(
    unit: &Unit,
    entry: &Entry,
    offset: i64,
    scope: Option<Rc<[Range<Addr>]>>,
    is_inlined: bool,
) -> Option<Variable> {
    Some(Variable {
        offset,
        ty: unit.type_of(entry).filter(|ty| ty.size > 0)?,
        name: unit.name_of(entry),
        file: unit.file_of(entry),
        line: unit.inherited(entry, gimli::DW_AT_decl_line).and_then(|it| it.udata_value())?,
        scope,
        is_parameter: entry.tag() == gimli::DW_TAG_formal_parameter,
        is_inlined,
    })
}

fn operations(
    unit: &Unit,
    entry: &Entry,
    name: gimli::DwAt,
) -> Option<Vec<Operation<super::Bytes>>> {
    let mut operations = entry.attr_value(name)?.exprloc_value()?.operations(unit.unit.encoding());
    std::iter::from_fn(|| operations.next().transpose()).collect::<Result<_, _>>().ok()
}

fn code(unit: &Unit, entry: &Entry) -> Vec<Range<Addr>> {
    let Ok(mut ranges) = unit.dwarf.die_ranges(&unit.unit, entry) else { return Vec::new() };
    let ranges = std::iter::from_fn(|| ranges.next().ok()?);
    ranges.map(|it| Addr(it.begin).offset(unit.bias)..Addr(it.end).offset(unit.bias)).collect()
}
