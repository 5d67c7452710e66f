//! The layout of the guest's address space.

use crate::ir::Addr;
use crate::tuning::image::MAX_STACK;

/// What a mapping belongs to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Object {
    /// The test binary.
    Main,
    /// A shared library, by file name.
    Library(String),
    Other,
}

/// One mapping.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub start: Addr,
    pub end: Addr,
    pub readable: bool,
    pub writable: bool,
    pub executable: bool,
    pub object: Object,
}

impl Region {
    /// The bytes from `addr` on, if they are code or constants and so the same in this process.
    pub fn constant_bytes(&self, addr: Addr) -> Option<&'static [u8]> {
        let constant = self.readable && !self.writable && self.object != Object::Other;
        (constant && (self.start..self.end).contains(&addr)).then(|| {
            let len = (self.end.0 - addr.0) as usize;
            // SAFETY: the engine unloads no library, so these stay mapped and unchanged.
            unsafe { std::slice::from_raw_parts(addr.0 as *const u8, len) }
        })
    }
}

/// The part of its thread's stack that the test may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stack {
    /// The stack pointer to start from, aligned to a page.
    pub top: Addr,
    /// The lowest usable address.
    pub limit: Addr,
}

impl Stack {
    /// What lies below the caller's frame.
    pub fn current() -> Result<Self, String> {
        let (mut lowest, mut size) = (std::ptr::null_mut(), 0);
        // SAFETY: the attributes are used only after they were filled in.
        unsafe {
            let mut attributes = std::mem::zeroed();
            if libc::pthread_getattr_np(libc::pthread_self(), &mut attributes) != 0 {
                return Err("cannot find the test's stack; /proc must be mounted".into());
            }
            libc::pthread_attr_getstack(&attributes, &mut lowest, &mut size);
            libc::pthread_attr_destroy(&mut attributes);
        }
        let top = (&raw const size as u64) & !0xfff;
        let limit = (lowest as u64).max(top.saturating_sub(MAX_STACK)).next_multiple_of(0x1000);
        Ok(Self { top: Addr(top), limit: Addr(limit) })
    }
}

/// The loaded segment of this process that holds `addr`.
pub fn code_around(addr: Addr) -> std::ops::Range<u64> {
    unsafe extern "C" fn visit(
        object: *mut libc::dl_phdr_info,
        _: usize,
        found: *mut libc::c_void,
    ) -> libc::c_int {
        // SAFETY: the loader describes an object, and the range is the one below.
        let (object, found) = unsafe { (&*object, &mut *found.cast::<std::ops::Range<u64>>()) };
        // SAFETY: the object has this many headers.
        let headers =
            unsafe { std::slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
        for header in headers.iter().filter(|header| header.p_type == libc::PT_LOAD) {
            let start = object.dlpi_addr + header.p_vaddr;
            if (start..start + header.p_memsz).contains(&found.start) {
                *found = start..start + header.p_memsz;
                return 1;
            }
        }
        0
    }
    let mut found = addr.0..addr.0;
    // SAFETY: the callback takes that type.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}

pub fn find_region(regions: &[Region], addr: Addr) -> Option<&Region> {
    let index = regions.partition_point(|region| region.end <= addr);
    regions.get(index).filter(|region| region.start <= addr)
}

/// The mappings of a fork of this process.
pub fn regions_of(pid: libc::pid_t, stack: Stack) -> Result<Vec<Region>, String> {
    let maps = std::fs::read(format!("/proc/{pid}/maps"))
        .or_else(|_| std::fs::read("/proc/self/maps"))
        .map_err(|error| format!("cannot read /proc/self/maps: {error}"))?;
    let maps = String::from_utf8_lossy(&maps);
    let mut mappings: Vec<_> = maps.lines().filter_map(parse).collect();

    // SAFETY: it has no preconditions.
    let entry = Addr(unsafe { libc::getauxval(libc::AT_ENTRY) });
    let main = mappings.iter().find(|(region, _)| (region.start..region.end).contains(&entry));
    let main = main.map(|&(_, path)| path);
    let loaded: Vec<_> =
        mappings.iter().filter(|(region, _)| region.executable).map(|&(_, path)| path).collect();
    for (region, path) in &mut mappings {
        if Some(*path) == main {
            region.object = Object::Main;
        } else if (path.starts_with('/') || *path == "[vdso]") && loaded.contains(path) {
            region.object = Object::Library(path.rsplit('/').next().unwrap_or(path).into());
        } else if *path == "[stack]" && region.end > stack.top && region.start > stack.limit {
            // The main thread's stack is mapped only as it is used.
            if region.start.0 < stack.top.0 + 0x1000 {
                region.start = stack.limit;
            }
        }
    }
    Ok(mappings.into_iter().map(|(region, _)| region).collect())
}

fn parse(line: &str) -> Option<(Region, &str)> {
    let mut fields = line.splitn(6, ' ');
    let (start, end) = fields.next()?.split_once('-')?;
    let access = fields.next()?;
    let region = Region {
        start: Addr(u64::from_str_radix(start, 16).ok()?),
        end: Addr(u64::from_str_radix(end, 16).ok()?),
        readable: access.contains('r'),
        writable: access.contains('w'),
        executable: access.contains('x'),
        object: Object::Other,
    };
    Some((region, fields.nth(3).unwrap_or("").trim_start()))
}
