//! Files that are mapped into memory. A mapping is a copy, so neither side may change while it lasts.

use super::node::Inode;
use super::pipes::PAGE;
use super::{Device, Files, Target, disclose, inspect, parts, view};
use crate::ir::Addr;
use crate::machine::Value;
use crate::tuning::world::MAX_MAPPED;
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
    pub(super) fn is_mapped(&self, node: Inode) -> bool {
        self.mappings.iter().any(|mapping| mapping.node == node)
    }
}

/// The bytes that a new mapping shows. There are fewer than `len` if the file ends first, and
/// none for `/dev/zero`, whose mapping is like an anonymous one.
pub fn contents(call: &mut Call, fd: c_int, offset: u64, len: u64) -> Reply<Vec<Value>> {
    if !offset.is_multiple_of(PAGE as u64) {
        return errno(EINVAL);
    }
    let (open, files) = (inspect(call, fd)?, view(call));
    let disk = &mut call.world.disk;
    let contents = match open.target {
        _ if offset.saturating_add(len) > i64::MAX as u64 => unsupported("mapping beyond 2^63"),
        _ if !open.can_read() => errno(EACCES),
        Target::Device(_, Device::Zero) => Ok(Vec::new()),
        Target::Node(node) if files.tree[node].is_file() => {
            let node = &files.tree[node];
            match node.check_stored(disk).and_then(|()| node.read(disk, offset, len)) {
                Ok(bytes) if bytes.len() > MAX_MAPPED => {
                    unsupported("mapping over 16 MiB of a file")
                }
                bytes => bytes.map(|bytes| bytes.values()),
            }
        }
        _ => errno(ENODEV),
    };
    disclose(call);
    contents
}

pub fn is_device(call: &Call, fd: c_int) -> bool {
    view(call).get(fd).is_ok_and(|open| matches!(open.target, Target::Device(..)))
}

pub fn remember(call: &mut Call, fd: c_int, start: Addr, len: u64, is_shared: bool) {
    let target = view(call).get(fd).map(|open| open.target);
    if let Ok(Target::Node(node)) = target {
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
