//! `mmap` and its relatives. They work on the mappings that the test itself has made.

use super::files::mapped;
use super::{Reply, Request, errno, process, unsupported};
use crate::ir::Addr;
use crate::machine::{Protection, Stop, Value};
use crate::world::{Call, Registry};
use libc::*;

const PAGE: u64 = 4096;
/// How far `sbrk` can grow.
const BREAK_LIMIT: u64 = 1 << 32;
const WRITES_FILE: &str = "a mapping that writes to a file";
const FOREIGN: &str = "a change to a mapping that was made before the test";

pub fn register(registry: &mut Registry) {
    registry.library(&["sbrk"], sbrk);
}

fn protection(flags: c_int) -> Reply<Protection> {
    match flags {
        _ if flags & PROT_EXEC != 0 => unsupported("machine code that is made at run time"),
        _ if flags & PROT_WRITE != 0 => Ok(Protection::Write),
        _ if flags & PROT_READ != 0 => Ok(Protection::Read),
        _ => Ok(Protection::None),
    }
}

/// The first two arguments, with the length rounded up to whole pages.
fn pages(request: &mut Request) -> Reply<(Addr, u64)> {
    let (start, len) = (request.address(0)?, request.long(1)?);
    match len.checked_next_multiple_of(PAGE).filter(|&len| start.0.checked_add(len).is_some()) {
        Some(len) if start.0.is_multiple_of(PAGE) => Ok((start, len)),
        _ => errno(EINVAL),
    }
}

pub fn map(request: &mut Request) -> Reply {
    let (len, access, flags) = (request.long(1)?, protection(request.int(2)?)?, request.int(3)?);
    if len == 0 {
        return errno(EINVAL);
    }
    let Some(whole) = len.checked_next_multiple_of(PAGE) else { return errno(ENOMEM) };
    let (mut contents, is_shared) = (Vec::new(), flags & MAP_SHARED != 0);
    let file = (flags & MAP_ANONYMOUS == 0).then(|| request.int(4)).transpose()?;
    if let Some(fd) = file {
        let offset = request.long(5)?;
        if is_shared && access == Protection::Write {
            return unsupported(WRITES_FILE);
        }
        contents = mapped::contents(request, fd, offset, whole)?;
    }
    let start = if flags & MAP_FIXED != 0 {
        let (start, len) = pages(request)?;
        if !request.m.protect(start, len, Protection::Write) {
            return unsupported("a mapping at a fixed address");
        }
        request.m.clear_mapped(start, len);
        start
    } else {
        let Some(start) = request.m.map(len, flags & MAP_STACK != 0) else { return errno(ENOMEM) };
        start
    };
    request.m.write_values(start, &contents)?;
    request.m.protect(start, len, access);
    mapped::forget(request, start, whole);
    if let Some(fd) = file {
        mapped::remember(request, fd, start, whole, is_shared);
    }
    Ok(start.0)
}

pub fn unmap(request: &mut Request) -> Reply {
    let (start, len) = pages(request)?;
    if len == 0 {
        return errno(EINVAL);
    }
    // Memory from before the test stays readable, as do the heap blocks from then.
    request.m.unmap(start, len);
    mapped::forget(request, start, len);
    Ok(0)
}

pub fn protect(request: &mut Request) -> Reply {
    let ((start, len), access) = (pages(request)?, protection(request.int(2)?)?);
    if access == Protection::Write && mapped::is_shared(request, start, len) {
        unsupported(WRITES_FILE)
    } else if request.m.protect(start, len, access) {
        Ok(0)
    } else {
        unsupported("`mprotect` on memory that the test did not map")
    }
}

pub fn remap(request: &mut Request) -> Reply {
    let ((old, old_len), len, flags) = (pages(request)?, request.long(2)?, request.int(3)?);
    let Some(len) = len.checked_next_multiple_of(PAGE).filter(|&len| len > 0) else {
        return errno(EINVAL);
    };
    if flags & !MREMAP_MAYMOVE != 0 {
        return unsupported("a mapping at a fixed address");
    } else if mapped::shows_file(request, old, old_len) {
        return unsupported("resizing a mapping of a file");
    } else if len <= old_len {
        request.m.unmap(old.offset(len), old_len - len);
        return Ok(old.0);
    }
    let new = (flags != 0).then(|| request.m.map(len, false)).flatten();
    let Some(new) = new else { return errno(ENOMEM) };
    request.m.copy(new, old, old_len)?;
    request.m.unmap(old, old_len);
    Ok(new.0)
}

pub fn advise(request: &mut Request) -> Reply {
    let ((start, len), advice) = (pages(request)?, request.int(2)?);
    if advice == MADV_DONTNEED && mapped::shows_file(request, start, len) {
        // The pages would be read from the file again, which only a private mapping can differ from.
        let is_unchanged = mapped::is_shared(request, start, len);
        return if is_unchanged {
            Ok(0)
        } else {
            unsupported("discarding a private mapping of a file")
        };
    } else if advice == MADV_DONTNEED && !request.m.clear_mapped(start, len) {
        if request.m.image.region(start).is_none() && !request.m.is_modelled(start) {
            return unsupported(FOREIGN);
        }
        request.m.fill(start, Value::Known(0), len)?;
    }
    Ok(0)
}

/// The test gets a break of its own, as nothing can follow the real one.
fn sbrk(call: &mut Call) -> Result<(), Stop> {
    let change = call.number(0)? as i64;
    let (start, used) = match process::of(call).data {
        Some(data) => data,
        None => {
            let start = call.m.map(BREAK_LIMIT, false);
            (start.ok_or_else(|| Stop::unsupported("more mappings than a path can make"))?, 0)
        }
    };
    let now_used = used.checked_add_signed(change).filter(|&used| used <= BREAK_LIMIT);
    process::of(call).data = Some((start, now_used.unwrap_or(used)));
    call.finish(now_used.map_or(u64::MAX, |_| start.0 + used))
}
