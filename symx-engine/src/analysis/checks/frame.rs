//! Divides a frame into its variables and what lies between them.
//!
//! Temporaries have no names, but a pointer can only come from an instruction that takes an
//! address. So the bytes that no such address leads to are *closed*: the function reaches them by
//! their offsets, and a pointer to them has left its object.

use super::prologue::Prologue;
use crate::image::Variable;
use crate::ir::Addr;
use std::ops::Range;

pub struct Part {
    pub offsets: Range<i64>,
    /// Absent between variables, and where several share their place.
    pub variable: Option<Variable>,
    /// Whether a pointer may lead here.
    pub is_open: bool,
}

impl Part {
    /// Whether the code at `addr` lies outside the variable's scope.
    pub fn is_out_of_scope(&self, addr: Addr) -> bool {
        let scope = self.variable.as_ref().and_then(|it| it.scope.as_deref());
        scope.is_some_and(|scope| !scope.iter().any(|code| code.contains(&addr)))
    }
}

pub struct FrameMap {
    /// The function's name, without its path.
    pub name: &'static str,
    prologue: Prologue,
    /// In order, with no space between them.
    parts: Vec<Part>,
}

fn extent(variable: &Variable) -> Range<i64> {
    variable.offset..variable.offset.saturating_add_unsigned(variable.ty.size)
}

impl FrameMap {
    /// `lowest` is the lowest offset that is used. With no list of `taken` addresses, all is open.
    pub(super) fn new(
        name: &'static str,
        prologue: Prologue,
        variables: &[Variable],
        lowest: i64,
        taken: Option<Vec<i64>>,
    ) -> Self {
        let is_exposed = taken.is_none();
        let mut taken = taken.unwrap_or_default();
        taken.sort_unstable();
        taken.dedup();
        // The address of a field leads to the whole value.
        let first_in = |taken: &[i64], offsets: &Range<i64>| {
            let first = taken.get(taken.partition_point(|&it| it < offsets.start));
            first.copied().filter(|it| offsets.contains(it))
        };
        let reached = variables.iter().filter(|it| first_in(&taken, &extent(it)).is_some());
        let starts: Vec<i64> = reached.map(|it| it.offset).collect();
        taken.extend(starts);
        taken.sort_unstable();

        let own = variables.iter().filter(|it| !it.is_inlined && extent(it).end <= prologue.top());
        let mut named: Vec<Part> = own
            .map(|it| Part { offsets: extent(it), variable: Some(it.clone()), is_open: true })
            .collect();
        named.sort_by_key(|part| part.offsets.start);
        named.dedup_by(|next, kept| {
            let overlaps = next.offsets.start < kept.offsets.end;
            if overlaps {
                kept.offsets.end = kept.offsets.end.max(next.offsets.end);
                kept.variable = None;
            }
            overlaps
        });

        let mut parts = Vec::new();
        let add_space = |parts: &mut Vec<Part>, space: Range<i64>| {
            let first = first_in(&taken, &space).unwrap_or(space.end);
            let first = if is_exposed { space.start } else { first };
            for (offsets, is_open) in [(space.start..first, false), (first..space.end, true)] {
                parts.extend((!offsets.is_empty()).then_some(Part {
                    offsets,
                    variable: None,
                    is_open,
                }));
            }
        };
        let mut end = named.first().map_or(lowest, |first| first.offsets.start.min(lowest));
        for mut part in named {
            add_space(&mut parts, end..part.offsets.start);
            end = part.offsets.end;
            // The address of an array's item may be made from an offset outside it.
            let is_scalar = part.variable.as_ref().is_some_and(|it| !it.ty.is_aggregate());
            part.is_open = is_exposed || !is_scalar || first_in(&taken, &part.offsets).is_some();
            parts.push(part);
        }
        add_space(&mut parts, end..prologue.top());
        Self { name, prologue, parts }
    }

    /// The address of offset zero, in the call whose return address is at `slot`.
    pub fn origin(&self, slot: Addr) -> u64 {
        self.prologue.origin(slot)
    }

    /// All that the function keeps in its frame, but for saved registers.
    pub fn offsets(&self) -> Range<i64> {
        let top = self.prologue.top();
        self.parts.first().map_or(top, |first| first.offsets.start)..top
    }

    pub fn part(&self, offset: i64) -> Option<&Part> {
        let index = self.parts.partition_point(|part| part.offsets.end <= offset);
        self.parts.get(index).filter(|part| part.offsets.contains(&offset))
    }

    /// Whether a callee may find its arguments in this part, and take their addresses.
    pub fn may_hold_arguments(&self, part: &Part) -> bool {
        part.variable.is_none() && part.offsets.start <= 0
    }
}
