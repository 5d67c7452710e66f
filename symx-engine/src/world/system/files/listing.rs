//! Reading the entries of a folder.

use super::assumption::LISTING_ORDER;
use super::status::inode_number;
use super::{Target, inspect, parts, prepare_output};
use crate::world::system::{Reply, Request, errno};
use libc::*;
use std::ffi::OsString;

/// The fields of a `linux_dirent64` before its name.
const HEADER: usize = 19;

pub fn list(request: &mut Request) -> Reply {
    let (fd, to, room) = (request.int(0)?, request.address(1)?, request.int(2)? as u32);
    prepare_output(request, to, room.into())?;
    let open = inspect(request, fd)?;
    let (files, disk) = parts(request);
    let tree = &mut files.tree;
    let folder = match open.target {
        Target::Node(node) if tree[node].is_folder() => node,
        _ => return errno(ENOTDIR),
    };
    if tree[folder].links == 0 {
        return errno(ENOENT);
    }
    disk.rely_on(LISTING_ORDER);
    let names = match open.listing {
        Some(names) => names,
        None => {
            [".", ".."].map(OsString::from).into_iter().chain(tree.list(disk, folder)?).collect()
        }
    };
    let (mut bytes, mut next) = (Vec::new(), open.offset);
    while let Some(name) = names.get(next as usize) {
        let found = match next {
            0 => Some(folder),
            1 => Some(tree.parent(folder)),
            _ => tree.entry(disk, folder, name)?,
        };
        if let Some(node) = found {
            let len = (HEADER + name.len() + 1).next_multiple_of(8);
            let end = bytes.len() + len;
            if end > room as usize && bytes.is_empty() {
                return errno(EINVAL);
            } else if end > room as usize {
                break;
            }
            if tree[node].real.is_none() {
                disk.rely_on(super::assumption::FILE_STATUS);
            }
            bytes.extend(inode_number(&tree[node], node).to_le_bytes());
            bytes.extend((next + 1).to_le_bytes());
            bytes.extend((len as u16).to_le_bytes());
            bytes.push((tree[node].mode >> 12) as u8);
            bytes.extend(name.as_encoded_bytes());
            bytes.resize(end, 0);
        }
        next += 1;
    }
    request.m.write_bytes(to, &bytes)?;
    let open = parts(request).0.get_mut(fd)?;
    open.offset = next;
    open.listing = Some(names);
    Ok(bytes.len() as u64)
}
