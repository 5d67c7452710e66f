//! `mmap` and its relatives. They work on the mappings that the test itself has made.

use super::files::mapped;
use super::{Reply, Request, errno, process, unsupported};
use crate::expr::Width;
use crate::ir::Addr;
use crate::machine::{Protection, Stop, Value};
use crate::world::{Call, Registry, assumption};
use libc::*;
use std::ops::Range;

const PAGE: u64 = 4096;
/// No mapping of this size fits in the address space.
const ADDRESS_SPACE: u64 = 1 << 47;
/// Whether a larger mapping succeeds depends on the machine.
const SURE_TO_FIT: u64 = 1 << 30;
/// So many stay far below the kernel's usual limit, of 65,530.
const FEW_MAPPINGS: usize = 4000;
/// How far `sbrk` can grow.
const BREAK_LIMIT: u64 = 1 << 32;
/// The flags of `mmap` that change nothing which the process could see.
const HINTS: c_int = MAP_NORESERVE | MAP_POPULATE | MAP_NONBLOCK | MAP_DENYWRITE | MAP_EXECUTABLE;
const WRITES_FILE: &str = "a mapping that writes to a file";
const FOREIGN: &str = "a change to memory that the test did not map";
const NO_ROOM: &str = "more mappings than a path can make";
const SPECIAL: &str = "discarding or resizing memory that was locked or is shared";

type Parts = Vec<(Range<u64>, Protection)>;

pub fn register(registry: &mut Registry) {
    registry.library(&["sbrk"], sbrk);
}

fn protection(flags: c_int) -> Reply<Protection> {
    match flags {
        _ if flags & PROT_EXEC != 0 => unsupported("machine code that is made at run time"),
        PROT_NONE => Ok(Protection::None),
        PROT_READ => Ok(Protection::Read),
        _ if flags & !PROT_READ == PROT_WRITE => Ok(Protection::Write),
        _ => unsupported(format!("the memory protection {flags:#x}")),
    }
}

/// The first two arguments, with the length rounded up to whole pages.
fn pages(request: &mut Request) -> Reply<(Addr, u64)> {
    let (start, len) = (request.address(0)?, request.long(1)?);
    if !start.0.is_multiple_of(PAGE) {
        errno(EINVAL)
    } else if start.0.saturating_add(len) >= ADDRESS_SPACE - PAGE {
        unsupported("a range outside the address space")
    } else {
        Ok((start, len.next_multiple_of(PAGE)))
    }
}

/// The parts of a range that a call acts on. A real process may have anything in its holes.
fn parts_of(request: &mut Request, start: Addr, len: u64) -> Option<Parts> {
    let parts = request.m.mapped_parts(start, len)?;
    if unbroken(&parts, start) < len {
        request.world.assumptions.insert(assumption::HOLES);
    }
    note_count(request);
    Some(parts)
}

fn own_parts(request: &mut Request, start: Addr, len: u64) -> Reply<Parts> {
    parts_of(request, start, len).map_or_else(|| unsupported(FOREIGN), Ok)
}

/// How much is mapped from `start` on, before the first hole.
fn unbroken(parts: &Parts, start: Addr) -> u64 {
    let extend = |end, (part, _): &(Range<u64>, _)| if part.start == end { part.end } else { end };
    parts.iter().fold(start.0, extend) - start.0
}

/// The result of a call that had to find `len` mapped bytes.
fn complete(found: u64, len: u64) -> Reply {
    if found == len { Ok(0) } else { errno(ENOMEM) }
}

fn is_special(request: &Request, start: Addr, len: u64) -> bool {
    let mut all = request.local.system.process.iter().flat_map(|process| &process.special);
    all.any(|range| range.start < start.0 + len && start.0 < range.end)
}

/// For a call that gives these pages properties of their own.
fn note_seams(call: &mut Call, start: Addr, len: u64) {
    process::of(call).seams.extend([start.0, start.0 + len]);
}

fn has_seam(call: &Call, start: Addr, len: u64) -> bool {
    let process = call.local.system.process.as_ref();
    process.is_some_and(|it| it.seams.range(start.0 + 1..start.0 + len).next().is_some())
}

/// For a call that may add a mapping, or split one.
fn note_count(call: &mut Call) {
    let seams = call.local.system.process.as_ref().map_or(0, |process| process.seams.len());
    if call.m.mapping_count().max(seams) >= FEW_MAPPINGS {
        call.world.assumptions.insert(assumption::MANY_MAPPINGS);
    }
}

fn note_size(call: &mut Call, len: u64) {
    if len > SURE_TO_FIT {
        call.world.assumptions.insert(assumption::LARGE_MAPPINGS);
    }
}

fn anywhere(request: &mut Request, len: u64, is_stack: bool) -> Reply<Addr> {
    note_count(request);
    let Some(start) = request.m.map(len, is_stack) else { return unsupported(NO_ROOM) };
    note_size(request, len);
    Ok(start)
}

pub fn map(request: &mut Request) -> Reply {
    let (len, access, flags) = (request.long(1)?, protection(request.int(2)?)?, request.int(3)?);
    let (offset, is_stack) = (request.long(5)?, flags & MAP_STACK != 0);
    let file = (flags & MAP_ANONYMOUS == 0).then(|| request.int(4)).transpose()?;
    let fixed = flags & (MAP_FIXED | MAP_FIXED_NOREPLACE);
    let is_shared = match flags & !(HINTS | fixed | MAP_ANONYMOUS | MAP_STACK) {
        MAP_PRIVATE => false,
        MAP_SHARED => true,
        _ => return unsupported(format!("`mmap` flags {flags:#x}")),
    };
    if !offset.is_multiple_of(PAGE) {
        return errno(EINVAL);
    } else if len == 0 || len >= ADDRESS_SPACE {
        // A bad descriptor comes first.
        file.map(|fd| mapped::contents(request, fd, offset, 0)).transpose()?;
        return errno(if len == 0 { EINVAL } else { ENOMEM });
    }
    let (len, mut contents) = (len.next_multiple_of(PAGE), Vec::new());
    if let Some(fd) = file {
        if is_shared && access == Protection::Write {
            return unsupported(WRITES_FILE);
        }
        contents = mapped::contents(request, fd, offset, len)?;
        if is_shared && mapped::is_device(request, fd) {
            return unsupported("a shared mapping of a device");
        }
    }
    let start = if fixed == 0 {
        anywhere(request, len, is_stack)?
    } else {
        let start = pages(request)?.0;
        let Some(parts) = parts_of(request, start, len) else {
            return unsupported("a mapping at a fixed address");
        };
        if fixed & MAP_FIXED_NOREPLACE != 0 && !parts.is_empty() {
            return errno(EEXIST);
        }
        request.m.map_at(start, len, is_stack);
        note_seams(request, start, len);
        note_size(request, len);
        start
    };
    request.m.write_values(start, &contents)?;
    request.m.protect(start, len, access);
    forget(request, start, len);
    if let Some(fd) = file {
        mapped::remember(request, fd, start, len, is_shared);
        let filled = (contents.len() as u64).next_multiple_of(PAGE);
        if filled < len && mapped::shows_file(request, start, len) {
            process::of(request).past_files.push(start.0 + filled..start.0 + len);
            close_past_files(request);
        }
    }
    if is_shared && !mapped::shows_file(request, start, len) {
        process::of(request).special.push(start.0..start.0 + len);
    }
    Ok(start.0)
}

/// Whatever its protection, a page past the end of a file cannot be used.
fn close_past_files(call: &mut Call) {
    for range in call.local.system.process.iter().flat_map(|process| &process.past_files) {
        call.m.protect(Addr(range.start), range.end - range.start, Protection::None);
    }
}

/// Drops all that is known of these pages, as they are no longer the same ones.
fn forget(call: &mut Call, start: Addr, len: u64) {
    mapped::forget(call, start, len);
    if call.local.system.process.is_some() {
        let process = process::of(call);
        process.seams.retain(|&seam| seam <= start.0 || start.0 + len <= seam);
        let around = |old: &Range<u64>| {
            [old.start..old.end.min(start.0), old.start.max(start.0 + len)..old.end]
        };
        for ranges in [&mut process.special, &mut process.past_files] {
            *ranges = ranges.iter().flat_map(around).filter(|part| !part.is_empty()).collect();
        }
    }
}

pub fn unmap(request: &mut Request) -> Reply {
    let (start, len) = pages(request)?;
    if len == 0 {
        return errno(EINVAL);
    }
    // glibc may give up the stack of a thread that ended before the test, and never uses it again.
    // Nor does std use the stack of its signal handler, once the process is ending.
    if !request.is_from_glibc() && !request.is_exiting() {
        own_parts(request, start, len)?;
    }
    request.m.unmap(start, len);
    forget(request, start, len);
    Ok(0)
}

pub fn protect(request: &mut Request) -> Reply {
    let ((start, len), access) = (pages(request)?, protection(request.int(2)?)?);
    if len == 0 {
        return Ok(0);
    } else if access == Protection::Write && mapped::is_shared(request, start, len) {
        return unsupported(WRITES_FILE);
    }
    // What lies before the first hole is changed, even though the call fails.
    let parts = own_parts(request, start, len)?;
    let found = unbroken(&parts, start);
    if access == Protection::Write && parts.iter().any(|part| part.1 != access) {
        // Pages that have once been writable are accounted for from then on.
        note_seams(request, start, found);
    }
    request.m.protect(start, found, access);
    close_past_files(request);
    complete(found, len)
}

pub fn remap(request: &mut Request) -> Reply {
    let ((old, old_len), len, flags) = (pages(request)?, request.long(2)?, request.int(3)?);
    if flags & !MREMAP_MAYMOVE != 0 {
        return unsupported(format!("`mremap` flags {flags:#x}"));
    } else if len == 0 {
        return errno(EINVAL);
    } else if old_len == 0 || len >= ADDRESS_SPACE - PAGE {
        return unsupported("`mremap` with a size that no mapping has");
    } else if mapped::shows_file(request, old, old_len) {
        return unsupported("resizing a mapping of a file");
    } else if is_special(request, old, old_len) {
        return unsupported(SPECIAL);
    }
    let (len, parts) = (len.next_multiple_of(PAGE), own_parts(request, old, old_len)?);
    if unbroken(&parts, old) == 0 {
        return errno(EFAULT);
    } else if len <= old_len {
        request.m.unmap(old.offset(len), old_len - len);
        return Ok(old.0);
    }
    let access = parts[0].1;
    if unbroken(&parts, old) < old_len || parts.iter().any(|part| part.1 != access) {
        return errno(EFAULT);
    } else if parts.len() > 1 || has_seam(request, old, old_len) {
        // It depends on whether the kernel has joined them.
        return unsupported("growing several mappings as one");
    } else if flags == 0 {
        return unsupported("growing a mapping in place");
    }
    let new = anywhere(request, len, false)?;
    request.m.protect(old, old_len, Protection::Write);
    request.m.copy(new, old, old_len)?;
    request.m.protect(new, len, access);
    request.m.unmap(old, old_len);
    Ok(new.0)
}

pub fn advise(request: &mut Request) -> Reply {
    let ((start, len), advice) = (pages(request)?, request.int(2)?);
    match advice {
        MADV_DONTNEED | MADV_FREE => return discard(request, start, len, advice),
        MADV_WILLNEED => {}
        MADV_NORMAL | MADV_RANDOM | MADV_SEQUENTIAL | MADV_DONTFORK | MADV_DOFORK
        | MADV_DONTDUMP | MADV_DODUMP => note_seams(request, start, len),
        MADV_HUGEPAGE | MADV_NOHUGEPAGE => {
            request.world.assumptions.insert(assumption::HUGE_PAGES);
            note_seams(request, start, len);
        }
        _ => return unsupported(format!("`madvise` with advice {advice}")),
    }
    complete(present(request, start, len)?, len)
}

fn discard(request: &mut Request, start: Addr, len: u64, advice: c_int) -> Reply {
    if len == 0 {
        return Ok(0);
    } else if is_special(request, start, len) {
        return unsupported(SPECIAL);
    }
    let Some(parts) = parts_of(request, start, len) else {
        if request.is_from_glibc() {
            // It is the dead part of an ending thread's stack, which is older than the test.
            return Ok(0);
        } else if advice == MADV_FREE || !request.m.is_modelled(start) {
            return unsupported(FOREIGN);
        }
        request.m.fill(start, Value::Known(0), len)?;
        return Ok(0);
    };
    let found = unbroken(&parts, start);
    if mapped::shows_file(request, start, len) {
        // The pages would be read from the file again, and a shared mapping is the same already.
        let mut pages = (0..len / PAGE).map(|page| start.offset(page * PAGE));
        if advice == MADV_FREE || !pages.all(|page| mapped::is_shared(request, page, PAGE)) {
            return unsupported("discarding a private mapping of a file");
        }
    } else if advice == MADV_FREE {
        request.world.assumptions.insert(assumption::FREED_PAGES);
    } else {
        for (part, _) in parts {
            request.m.clear_mapped(Addr(part.start), part.end - part.start);
        }
    }
    complete(found, len)
}

/// How much of a range is mapped before the first hole, whoever has mapped it.
fn present(request: &mut Request, start: Addr, len: u64) -> Reply {
    if let Some(parts) = parts_of(request, start, len) {
        return Ok(unbroken(&parts, start));
    }
    let (end, stack) = (start.offset(len), request.m.image.stack());
    let is_in_region = request.m.image.region(start).is_some_and(|it| it.readable && end <= it.end);
    // The stack is mapped from about the stack pointer up.
    let rsp = request.m.example(request.m.get(crate::ir::Slot::RSP));
    let is_in_stack =
        (stack.limit.0..stack.top.0).contains(&rsp) && rsp & !4095 <= start.0 && end <= stack.top;
    // A real block has other neighbours, so only the pages that it fills are known to be there.
    let is_in_block = len > 0
        && request.m.is_modelled(start)
        && request.m.load(start, Width::W8).and(request.m.load(Addr(end.0 - 1), Width::W8)).is_ok();
    if len == 0 || is_in_region || is_in_stack || is_in_block {
        Ok(len)
    } else {
        unsupported(FOREIGN)
    }
}

pub fn sync(request: &mut Request) -> Reply {
    let ((start, len), flags) = (pages(request)?, request.int(2)?);
    let both = MS_ASYNC | MS_SYNC;
    if flags & !(both | MS_INVALIDATE) != 0 || flags & both == both {
        return errno(EINVAL);
    } else if flags & MS_INVALIDATE != 0 && is_special(request, start, len) {
        return unsupported(SPECIAL);
    }
    complete(present(request, start, len)?, len)
}

/// `mlock` and `munlock`, which take any address.
pub fn lock(request: &mut Request, locks: bool) -> Reply {
    let (addr, len) = (request.address(0)?, request.long(1)?);
    if len == 0 || addr.0.saturating_add(len) >= ADDRESS_SPACE - PAGE {
        return unsupported("locking a range that is empty or outside the address space");
    }
    let range = addr.0 / PAGE * PAGE..(addr.0 + len).next_multiple_of(PAGE);
    let (start, whole) = (Addr(range.start), range.end - range.start);
    let found = if request.m.is_modelled(addr) {
        request.m.load(addr, Width::W8)?;
        request.m.load(addr.offset(len - 1), Width::W8)?;
        whole
    } else {
        present(request, start, whole)?
    };
    if locks {
        let parts = request.m.mapped_parts(start, whole).unwrap_or_default();
        let has_no_pages = parts.iter().any(|part| part.1 == Protection::None);
        if has_no_pages || mapped::shows_file(request, start, whole) {
            return unsupported("locking memory that may have no pages");
        }
        request.world.assumptions.insert(assumption::LOCKED_MEMORY);
        if !process::of(request).special.contains(&range) {
            process::of(request).special.push(range);
        }
    }
    complete(found, whole)
}

/// The test gets a break of its own, as nothing can follow the real one.
fn sbrk(call: &mut Call) -> Result<(), Stop> {
    let change = call.number(0)? as i64;
    let data = call.local.system.process.as_ref().and_then(|process| process.data);
    let used = data.map_or(0, |(_, used)| used);
    let Some(now_used) = used.checked_add_signed(change).filter(|&used| used <= BREAK_LIMIT) else {
        return Err(Stop::unsupported("moving the break below its start, or by over 4 GiB"));
    };
    let start = data.map(|(start, _)| start).or_else(|| call.m.map(BREAK_LIMIT, false));
    let start = start.ok_or_else(|| Stop::unsupported(NO_ROOM))?;
    let open = now_used.next_multiple_of(PAGE);
    call.m.protect(start, open, Protection::Write);
    call.m.clear_mapped(start.offset(open), BREAK_LIMIT - open);
    call.m.protect(start.offset(open), BREAK_LIMIT - open, Protection::None);
    note_size(call, now_used);
    process::of(call).data = Some((start, now_used));
    call.finish(start.0 + used)
}
