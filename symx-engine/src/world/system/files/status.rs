//! What `stat` and its relatives tell of a file.

use super::assumption::{FILE_STATUS, STANDARD_STREAMS};
use super::names::Name::{self, At, Plain};
use super::names::{find, flags};
use super::node::{Inode, Kind, Node, Time};
use super::{Handler, Target, parts, prepare_output, view};
use crate::ir::Addr;
use crate::world::system::{Reply, Request, errno, unsupported};
use libc::*;

const LOOKUP_FLAGS: c_int = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_NO_AUTOMOUNT;
/// Above the inode numbers of real files, on the file systems that count them up.
const FIRST_INODE: u64 = 1 << 48;

#[allow(non_upper_case_globals)]
pub fn handler(number: c_long) -> Option<Handler> {
    Some(match number {
        SYS_stat => |request| status(request, Plain(0), 0),
        SYS_lstat => |request| status(request, Plain(0), AT_SYMLINK_NOFOLLOW),
        SYS_newfstatat => {
            |request| flags(request, 3, LOOKUP_FLAGS).and_then(|it| status(request, At(0), it))
        }
        SYS_fstat => |request| {
            let (fd, to) = (request.int(0)?, request.address(1)?);
            let words = of_descriptor(request, fd)?.plain();
            Ok(request.write_words(to, &words).map(|()| 0)?)
        },
        SYS_statx => extended_status,
        SYS_access => |request| access(request, Plain(0), 0),
        SYS_faccessat => |request| access(request, At(0), 0),
        SYS_faccessat2 => |request| {
            let flags = flags(request, 3, AT_EACCESS | AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)?;
            access(request, At(0), flags)
        },
        SYS_statfs => |request| {
            let to = output::<statfs>(request, 1)?;
            find(request, Plain(0), 0).and_then(|node| file_system(request, node, to))
        },
        SYS_fstatfs => |request| {
            let (fd, to) = (request.int(0)?, output::<statfs>(request, 1)?);
            let node = view(request).get_any(fd)?.target.node();
            match node {
                Some(node) => file_system(request, node, to),
                None => unsupported("the file system of what is not a file"),
            }
        },
        _ => return None,
    })
}

#[derive(Default)]
struct Status {
    device: [u32; 2],
    inode: u64,
    links: u32,
    mode: u32,
    owner: [u32; 2],
    /// The device that the file stands for.
    special: [u32; 2],
    len: u64,
    block_size: u32,
    blocks: u64,
    /// When it was accessed, modified and changed.
    times: [Time; 3],
    born: Option<Time>,
}

fn pair([low, high]: [u32; 2]) -> u64 {
    u64::from(low) | u64::from(high) << 32
}

impl Status {
    /// The words of a `struct stat`.
    fn plain(&self) -> Vec<u64> {
        let device = |[major, minor]: [u32; 2]| makedev(major, minor);
        let mut words = vec![device(self.device), self.inode, self.links.into()];
        words.extend([pair([self.mode, self.owner[0]]), self.owner[1].into()]);
        words.extend([device(self.special), self.len, self.block_size.into(), self.blocks]);
        words.extend(self.times.as_flattened());
        words.resize(size_of::<stat>() / 8, 0);
        words
    }

    /// The words of a `struct statx`.
    fn extended(&self) -> Vec<u64> {
        let mask = STATX_BASIC_STATS | self.born.map_or(0, |_| STATX_BTIME);
        let [accessed, modified, changed] = self.times;
        let mut words = vec![pair([mask, self.block_size]), 0, pair([self.links, self.owner[0]])];
        words.extend([pair([self.owner[1], self.mode]), self.inode, self.len, self.blocks, 0]);
        words.extend([accessed, self.born.unwrap_or_default(), changed, modified].as_flattened());
        words.extend([pair(self.special), pair(self.device)]);
        words.resize(size_of::<statx>() / 8, 0);
        words
    }
}

pub fn inode_number(node: &Node, index: Inode) -> u64 {
    node.real.as_ref().map_or(FIRST_INODE + index as u64, |real| real.inode)
}

fn of_node(request: &mut Request, index: Inode) -> Reply<Status> {
    let files = view(request);
    let (node, disk) = (&files.tree[index], &mut request.world.disk);
    let as_found = node.real.as_ref().filter(|real| real.changed == node.changed);
    if as_found.is_none() {
        disk.rely_on(FILE_STATUS);
    }
    Ok(Status {
        device: node.mount.device,
        inode: inode_number(node, index),
        links: node.links,
        mode: node.mode,
        owner: node.owner,
        special: if let Kind::Special(device) = node.kind { device } else { [0; 2] },
        len: node.len(),
        block_size: node.real.as_ref().map_or(4096, |real| real.block_size),
        blocks: as_found.map_or(node.len().div_ceil(4096) * 8, |real| real.blocks),
        times: [node.accessed, node.modified, node.changed],
        born: Some(node.born).filter(|_| node.mount.has_birth_times),
    })
}

fn of_descriptor(request: &mut Request, fd: c_int) -> Reply<Status> {
    let files = view(request);
    let (key, target) = (files.key(fd)?, files.get_any(fd)?.target);
    let disk = &mut request.world.disk;
    let unnamed = Status { links: 1, block_size: 4096, ..Status::default() };
    let (mode, device, number) = match target {
        Target::Node(node) | Target::Device(node, _) => return of_node(request, node),
        Target::Input | Target::Output => {
            disk.rely_on(STANDARD_STREAMS);
            return Ok(Status { mode: S_IFCHR | 0o666, special: [1, 3], ..unnamed });
        }
        Target::Pipe(pipe) => (S_IFIFO | 0o600, [0, 1], pipe),
        Target::Socket => (S_IFSOCK | 0o777, [0, 2], key),
        Target::Counter { .. } | Target::Epoll => {
            return unsupported("the status of an `eventfd` or `epoll` descriptor");
        }
    };
    disk.rely_on(FILE_STATUS);
    let owner = [disk.user().id, disk.user().group];
    Ok(Status { mode, device, inode: FIRST_INODE + number as u64, owner, ..unnamed })
}

fn of_name(request: &mut Request, name: Name, flags: c_int) -> Reply<Status> {
    if flags & AT_EMPTY_PATH != 0 && request.optional(name.end() - 1)?.is_none() {
        return unsupported("a null path, which only some kernels take for an empty one");
    }
    let named = name.read(request)?;
    if flags & AT_EMPTY_PATH != 0 && named.path.is_empty() && named.fd != AT_FDCWD {
        return of_descriptor(request, named.fd);
    }
    let node = named.find(request, flags)?;
    of_node(request, node)
}

/// The pointer to a `T` in argument `index`.
fn output<T>(request: &mut Request, index: usize) -> Reply<Addr> {
    let to = request.address(index)?;
    prepare_output(request, to, size_of::<T>() as u64).map(|()| to)
}

fn status(request: &mut Request, name: Name, flags: c_int) -> Reply {
    let to = output::<stat>(request, name.end())?;
    let status = of_name(request, name, flags)?;
    Ok(request.write_words(to, &status.plain()).map(|()| 0)?)
}

fn extended_status(request: &mut Request) -> Reply {
    let lookup = flags(request, 2, LOOKUP_FLAGS | AT_STATX_FORCE_SYNC | AT_STATX_DONT_SYNC)?;
    if lookup & AT_STATX_SYNC_TYPE == AT_STATX_SYNC_TYPE {
        return errno(EINVAL);
    }
    // The result's own mask says that it has no more than these fields, whatever was asked for.
    flags(request, 3, c_int::MAX)?;
    let to = output::<statx>(request, 4)?;
    let status = of_name(request, At(0), lookup)?;
    Ok(request.write_words(to, &status.extended()).map(|()| 0)?)
}

fn access(request: &mut Request, name: Name, flags: c_int) -> Reply {
    let wanted = request.int(name.end())?;
    if wanted & !(R_OK | W_OK | X_OK) != 0 {
        return errno(EINVAL);
    } else if flags & AT_EACCESS == 0 && !request.world.disk.user().is_real {
        return unsupported("`access` in a process that runs as another user");
    }
    let node = find(request, name, flags)?;
    let (files, disk) = parts(request);
    files.tree[node].permits(disk, wanted).map(|()| 0)
}

/// The free space is the real one, whatever the path has written.
fn file_system(request: &mut Request, node: Inode, to: Addr) -> Reply {
    let (files, disk) = parts(request);
    let found = files.tree[node].file_system(disk)?;
    disk.rely_on(FILE_STATUS);
    Ok(request.write_words(to, &found.0).map(|()| 0)?)
}
