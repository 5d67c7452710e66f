//! Types, as far as checks need them: their sizes, and the parts in which not every value is valid.

use super::{Entry, Unit};
use crate::tuning::image::CHECKED_FIELDS;
use gimli::AttributeValue;
use std::rc::Rc;

pub struct Type {
    pub name: &'static str,
    pub size: u64,
    pub align: u64,
    pub kind: Kind,
    /// Whether a union lies within it, so that it may hold bytes that were never written.
    pub has_union: bool,
}

pub enum Kind {
    Integer,
    /// A scalar of which only some values are valid.
    Restricted(Valid),
    /// A raw pointer.
    Pointer {
        to_bool: bool,
    },
    /// Any other scalar.
    Scalar,
    /// With each member's name and offset.
    Struct(Vec<(&'static str, u64, Rc<Type>)>),
    Array(Rc<Type>),
    /// A reference to a slice or a `str`, with the size and alignment of an item.
    Slice {
        unit: u64,
        align: u64,
    },
    /// An enum with fields, or a union. An enum's tag is given unless it lies in a field.
    Variants(Option<Field>),
}

/// Which values a scalar may have.
#[derive(Clone)]
pub enum Valid {
    Bool,
    Char,
    NonZero,
    /// Sorted.
    Tags(Rc<[u64]>),
    /// The size and alignment are those of what it points to.
    Reference {
        size: u64,
        align: u64,
        to_bool: bool,
    },
}

/// A scalar within a value.
#[derive(Clone)]
pub struct Field {
    pub offset: u64,
    pub size: u64,
    pub valid: Valid,
    /// That of its type.
    pub name: &'static str,
}

impl Type {
    /// The first few scalars that every value has, and of which only some values are valid.
    pub fn fields(&self) -> Vec<Field> {
        let mut fields = Vec::new();
        self.add_fields(0, &mut fields);
        fields
    }

    fn add_fields(&self, offset: u64, fields: &mut Vec<Field>) {
        match &self.kind {
            _ if fields.len() >= CHECKED_FIELDS => {}
            Kind::Restricted(valid) => fields.push(Field {
                offset,
                size: self.size,
                valid: valid.clone(),
                name: self.name,
            }),
            Kind::Variants(Some(tag)) => {
                fields.push(Field { offset: offset + tag.offset, ..tag.clone() })
            }
            _ if self.is_never_zero() => fields.push(Field {
                offset,
                size: self.size,
                valid: Valid::NonZero,
                name: self.name,
            }),
            Kind::Struct(members) => {
                members.iter().for_each(|(_, at, ty)| ty.add_fields(offset + at, fields))
            }
            Kind::Array(item) if item.size > 0 => {
                for index in 0..(self.size / item.size).min(CHECKED_FIELDS as u64) {
                    item.add_fields(offset + index * item.size, fields);
                }
            }
            _ => {}
        }
    }

    fn is_never_zero(&self) -> bool {
        matches!(self.kind, Kind::Scalar)
            && ["alloc::boxed::Box<", "fn("].iter().any(|it| self.name.starts_with(it))
            || self.has_stds_members()
                && matches!(self.size, 1 | 2 | 4 | 8)
                && ["NonNull<", "NonZero<"].iter().any(|it| self.name.starts_with(it))
    }

    /// The offset of the first member, however deep, that has this name.
    pub fn member(&self, wanted: &str) -> Option<u64> {
        let Kind::Struct(members) = &self.kind else { return None };
        members.iter().find_map(|(name, at, ty)| {
            if *name == wanted { Some(*at) } else { Some(at + ty.member(wanted)?) }
        })
    }

    /// Another crate may have a type of the same name, which holds what it likes.
    fn has_stds_members(&self) -> bool {
        let Kind::Struct(members) = &self.kind else { return false };
        matches!(&members[..], [(name, _, ty)] if *name == "pointer" && self.name.starts_with("NonNull<") || ty.name.starts_with("NonZero") && ty.name.ends_with("Inner"))
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(
            self.kind,
            Kind::Struct(_) | Kind::Array(_) | Kind::Slice { .. } | Kind::Variants(_)
        )
    }

    /// Whether it is a raw pointer of one word, bare or as a `NonNull`.
    pub fn is_raw_pointer(&self) -> bool {
        matches!(self.kind, Kind::Pointer { .. })
            || self.size == 8 && self.name.starts_with("NonNull<")
    }
}

fn number(entry: &Entry, name: gimli::DwAt) -> Option<u64> {
    match entry.attr_value(name)? {
        AttributeValue::Sdata(number) => Some(number as u64),
        value => value.udata_value(),
    }
}

/// The values of a tag of `size` bytes, if each entry has one.
fn tags<'a>(
    entries: impl Iterator<Item = &'a Entry>,
    name: gimli::DwAt,
    size: u64,
) -> Option<Valid> {
    if !matches!(size, 1 | 2 | 4 | 8) {
        return None;
    }
    let tags = entries.map(|it| Some(number(it, name)? & u64::MAX >> (64 - 8 * size)));
    let mut tags: Vec<u64> = tags.collect::<Option<_>>()?;
    tags.sort_unstable();
    (!tags.is_empty()).then(|| Valid::Tags(tags.into()))
}

impl Unit {
    /// The type of a variable, a member or a result.
    pub(super) fn type_of(&self, entry: &Entry) -> Option<Rc<Type>> {
        let AttributeValue::UnitRef(offset) = self.inherited(entry, gimli::DW_AT_type)? else {
            return None;
        };
        if let Some(known) = self.types.borrow().get(&offset) {
            return known.clone();
        }
        // No type holds itself, but damaged entries might say so.
        self.types.borrow_mut().insert(offset, None);
        let found = self.read_type(&self.entry(offset)?);
        self.types.borrow_mut().insert(offset, found.clone());
        found
    }

    fn read_type(&self, entry: &Entry) -> Option<Rc<Type>> {
        let name = self.name_of(entry);
        let mut size = number(entry, gimli::DW_AT_byte_size);
        let (mut align, mut has_union) = (number(entry, gimli::DW_AT_alignment), false);
        let kind = match entry.tag() {
            gimli::DW_TAG_typedef
            | gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type
            | gimli::DW_TAG_atomic_type => return self.type_of(entry),
            gimli::DW_TAG_base_type => {
                align = size;
                match name {
                    "bool" if self.is_rust => Kind::Restricted(Valid::Bool),
                    "char" if self.is_rust => Kind::Restricted(Valid::Char),
                    _ if name.starts_with(['u', 'i']) => Kind::Integer,
                    _ => Kind::Scalar,
                }
            }
            gimli::DW_TAG_pointer_type | gimli::DW_TAG_reference_type => {
                // A function item takes no room, but is described just as a pointer to a function is.
                let target = self.follow(entry, gimli::DW_AT_type).filter(|_| self.is_rust);
                let is_function =
                    target.is_some_and(|it| it.tag() == gimli::DW_TAG_subroutine_type);
                (size, align) = if is_function { (Some(0), Some(1)) } else { (Some(8), Some(8)) };
                self.pointer(entry, name)
            }
            gimli::DW_TAG_enumeration_type => {
                let children = self.children(entry);
                let values = children.iter().filter(|it| it.tag() == gimli::DW_TAG_enumerator);
                // One of C's may hold any number.
                let valid = tags(values, gimli::DW_AT_const_value, size?).filter(|_| self.is_rust);
                valid.map_or(Kind::Scalar, Kind::Restricted)
            }
            gimli::DW_TAG_array_type => {
                let item = self.type_of(entry)?;
                let count = |it: &Entry| {
                    let last = || number(it, gimli::DW_AT_upper_bound)?.checked_add(1);
                    number(it, gimli::DW_AT_count).or_else(last)
                };
                let grow = |size: u64, it: &Entry| size.checked_mul(count(it)?);
                size = size.or_else(|| self.children(entry).iter().try_fold(item.size, grow));
                (align, has_union) = (Some(item.align), item.has_union);
                Kind::Array(item)
            }
            gimli::DW_TAG_union_type => {
                has_union = true;
                Kind::Variants(None)
            }
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type => {
                self.structure(entry, name, &mut has_union)
            }
            _ => return None,
        };
        let align = align.unwrap_or(1).max(1);
        Some(Rc::new(Type { name, size: size?, align, kind, has_union }))
    }

    fn pointer(&self, entry: &Entry, name: &str) -> Kind {
        let to_bool = matches!(name, "*const bool" | "*mut bool" | "&bool" | "&mut bool");
        if !self.is_rust || name.starts_with('*') {
            return Kind::Pointer { to_bool };
        }
        if !name.starts_with('&') {
            return Kind::Scalar;
        }
        let (size, align) = self.target_layout(entry);
        Kind::Restricted(Valid::Reference { size, align, to_bool })
    }

    /// The size and alignment of what a pointer leads to. A struct may lead back to the pointer, so
    /// its members are not read.
    fn target_layout(&self, pointer: &Entry) -> (u64, u64) {
        let (size, align) = match self.follow(pointer, gimli::DW_AT_type) {
            Some(target)
                if matches!(
                    target.tag(),
                    gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type
                ) =>
            {
                (number(&target, gimli::DW_AT_byte_size), number(&target, gimli::DW_AT_alignment))
            }
            _ => self.type_of(pointer).map(|it| (it.size, it.align)).unzip(),
        };
        (size.unwrap_or(0), align.unwrap_or(1).max(1))
    }

    fn structure(&self, entry: &Entry, name: &'static str, has_union: &mut bool) -> Kind {
        let children = self.children(entry);
        if name.ends_with(']') && (name.starts_with("&[") || name.starts_with("&mut ["))
            || matches!(name, "&str" | "&mut str")
        {
            let pointer = children.first().and_then(|it| self.follow(it, gimli::DW_AT_type));
            let (unit, align) = pointer.map_or((0, 1), |it| self.target_layout(&it));
            return Kind::Slice { unit, align };
        }
        let Some(part) = children.iter().find(|it| it.tag() == gimli::DW_TAG_variant_part) else {
            let members: Vec<_> = children.iter().filter_map(|it| self.member(it)).collect();
            *has_union = members.iter().any(|it| it.2.has_union);
            return Kind::Struct(members);
        };
        let mut variants = self.children(part);
        variants.retain(|it| it.tag() == gimli::DW_TAG_variant);
        let mut members = variants.iter().flat_map(|it| self.children(it));
        *has_union = members.any(|it| self.type_of(&it).is_some_and(|ty| ty.has_union));
        let tag = || {
            let (_, offset, ty) = self.member(&self.follow(part, gimli::DW_AT_discr)?)?;
            let valid = tags(variants.iter(), gimli::DW_AT_discr_value, ty.size)?;
            Some(Field { offset, size: ty.size, valid, name })
        };
        Kind::Variants(tag())
    }

    fn member(&self, entry: &Entry) -> Option<(&'static str, u64, Rc<Type>)> {
        if entry.tag() != gimli::DW_TAG_member {
            return None;
        }
        let offset = number(entry, gimli::DW_AT_data_member_location)?;
        Some((self.name_of(entry), offset, self.type_of(entry)?))
    }
}
