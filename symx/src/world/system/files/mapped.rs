//! Files that are mapped into memory. A mapping is a copy, so neither side may change while it lasts.

use super::tree::Inode;
use super::{Files, Target, parts, view};
use crate::ir::Addr;
use crate::machine::Value;
use crate::world::Call;
use crate::world::system::{Reply, errno, unsupported};
use libc::*;

#[derive(Clone, PartialEq)]
pub struct Mapping {
    start: u64,
    end: u64,
    node: Inode,
    is_shared: bool,
}

impl Mapping {
    fn overlaps(&self, start: Addr, len: u64) -> bool {
        self.start < start.0 + len && start.0 < self.end
    }
}

impl Files {
    pub(super) fn check_unmapped(&self, node: Inode) -> Reply<()> {
        if self.mappings.iter().any(|mapping| mapping.node == node) {
            return unsupported("a change to a file that is mapped");
        }
        Ok(())
    }
}

pub fn contents(call: &mut Call, fd: c_int, offset: u64, len: u64) -> Reply<Vec<Value>> {
    let files = view(call);
    let open = files.get(fd)?;
    match open.target {
        _ if open.flags & O_ACCMODE == O_WRONLY => errno(EACCES),
        Target::Zeros => Ok(Vec::new()),
        Target::Node { node, .. } => files.tree.nodes[node].read(&mut call.world.disk, offset, len),
        _ => errno(ENODEV),
    }
}

pub fn remember(call: &mut Call, fd: c_int, start: Addr, len: u64, is_shared: bool) {
    if let Ok(node) = view(call).node(fd) {
        parts(call).0.mappings.push(Mapping {
            start: start.0,
            end: start.0 + len,
            node,
            is_shared,
        });
    }
}

/// Notes that these pages no longer show a file.
pub fn forget(call: &mut Call, start: Addr, len: u64) {
    if any(call, |mapping| mapping.overlaps(start, len)) {
        let around = |old: &Mapping| {
            let below = Mapping { end: old.end.min(start.0), ..*old };
            [below, Mapping { start: old.start.max(start.0 + len), ..*old }]
        };
        let all = &mut parts(call).0.mappings;
        *all = all.iter().flat_map(around).filter(|part| part.start < part.end).collect();
    }
}

/// Whether any of these pages shows a file.
pub fn shows_file(call: &Call, start: Addr, len: u64) -> bool {
    any(call, |mapping| mapping.overlaps(start, len))
}

/// Whether a write to any of these pages would go to a file.
pub fn is_shared(call: &Call, start: Addr, len: u64) -> bool {
    any(call, |mapping| mapping.is_shared && mapping.overlaps(start, len))
}

fn any(call: &Call, holds: impl Fn(&Mapping) -> bool) -> bool {
    call.local.system.files.as_ref().is_some_and(|files| files.mappings.iter().any(holds))
}
