//! One-shot breakpoints in the test binary's code.
//!
//! A breakpoint replaces an instruction's first byte with `int3`, and a shadow of the code keeps
//! that byte. The handler puts it back, notes the address and resumes at it, so the test runs as it
//! would have. The shadow is written first and never cleared. So a thread that traps just as another
//! removes the breakpoint still finds the byte, and a place whose shadow is zero was never ours.

use crate::image::{Function, Region};
use crate::ir::Addr;
use crate::native::map_private;
use crate::tuning::fuzz::MAX_HITS;
use rustix::mm::{MprotectFlags, mprotect};

const BREAKPOINT: u8 = 0xcc;

/// What the signal handler works on. It calls no function, as in a unit test any might hold a
/// breakpoint.
struct Traps {
    text: usize,
    len: usize,
    /// The address of a shadow of the code: the byte that a breakpoint replaced, or zero.
    originals: usize,
    hit_count: usize,
    hits: [usize; MAX_HITS],
}

static mut TRAPS: Traps =
    Traps { text: 0, len: 0, originals: 0, hit_count: 0, hits: [0; MAX_HITS] };

extern "C" fn on_trap(_: libc::c_int, _: *mut libc::siginfo_t, context: *mut libc::ucontext_t) {
    // SAFETY: the kernel gives a valid context, and `Breakpoints::install` made the code writable. A
    // race between the test's threads can only lose a hit.
    unsafe {
        let at = (*context).uc_mcontext.gregs[libc::REG_RIP as usize] as usize - 1;
        let inside = at >= TRAPS.text && at - TRAPS.text < TRAPS.len;
        let original =
            if inside { *((TRAPS.originals + (at - TRAPS.text)) as *const u8) } else { 0 };
        if original == 0 {
            // The test's own breakpoint. The server will find out what it does.
            libc::_exit(1);
        }
        *(at as *mut u8) = original;
        (*context).uc_mcontext.gregs[libc::REG_RIP as usize] = at as i64;
        let count = TRAPS.hit_count;
        if count < MAX_HITS {
            TRAPS.hits[count] = at;
            TRAPS.hit_count = count + 1;
        }
    }
}

pub struct Breakpoints {
    text: Region,
    originals: &'static mut [u8],
}

impl Breakpoints {
    /// Makes this process's copy of `text` writable, unless the system forbids that.
    pub fn install(text: Region) -> Option<Self> {
        let (start, len) = (text.start.0 as usize, (text.end.0 - text.start.0) as usize);
        let originals = map_private(len)?;
        // SAFETY: this process's copy of the code is private, and the handler has the right type.
        unsafe {
            let access = MprotectFlags::READ | MprotectFlags::WRITE | MprotectFlags::EXEC;
            mprotect(start as _, len, access).ok()?;
            (TRAPS.text, TRAPS.len, TRAPS.originals) =
                (start, len, originals.as_mut_ptr() as usize);
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = on_trap as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO;
            libc::sigaction(libc::SIGTRAP, &action, std::ptr::null_mut());
        }
        Some(Self { text, originals })
    }

    /// Whether `addr` is code that has never had a breakpoint.
    pub fn is_untouched(&self, addr: Addr) -> bool {
        (self.text.start..self.text.end).contains(&addr) && self.originals[self.offset(addr)] == 0
    }

    /// Sets a breakpoint, unless this place has had one. Returns whether it did.
    pub fn arm(&mut self, addr: Addr) -> bool {
        let offset = self.offset(addr);
        let original = &mut self.originals[offset];
        // SAFETY: an instruction starts here, in writable code, and the handler will restore it.
        unsafe {
            let byte = (addr.0 as *const u8).read_volatile();
            let usable = *original == 0 && byte != 0 && byte != BREAKPOINT;
            if usable {
                std::ptr::write_volatile(original, byte);
                (addr.0 as *mut u8).write_volatile(BREAKPOINT);
            }
            usable
        }
    }

    /// Puts the breakpoint back on a place that has had one.
    pub fn rearm(&mut self, addr: Addr) {
        self.set_byte(addr, BREAKPOINT);
    }

    pub fn disarm(&mut self, addr: Addr) {
        self.set_byte(addr, self.originals[self.offset(addr)]);
    }

    /// The places that were hit since [`Self::forget_hits`], in order.
    pub fn hits(&self) -> impl Iterator<Item = Addr> + use<> {
        // SAFETY: no test is running, and the handler counts only entries that it has written.
        unsafe {
            let count = (&raw const TRAPS.hit_count).read_volatile();
            (0..count).map(|index| Addr(TRAPS.hits[index] as u64))
        }
    }

    pub fn forget_hits(&mut self) {
        // SAFETY: no test is running.
        unsafe { (&raw mut TRAPS.hit_count).write_volatile(0) };
    }

    /// Forgets one hit, and gives whether there was one. The last takes its place in the order.
    pub fn forget_hit(&mut self, addr: Addr) -> bool {
        // SAFETY: no test is running, and the handler counts only entries that it has written.
        unsafe {
            let count = (&raw const TRAPS.hit_count).read_volatile();
            let found = (0..count).find(|&index| TRAPS.hits[index] == addr.0 as usize);
            if let Some(index) = found {
                TRAPS.hits[index] = TRAPS.hits[count - 1];
                TRAPS.hit_count = count - 1;
            }
            found.is_some()
        }
    }

    /// The function's bytes, as they were before any breakpoint.
    pub fn original_code(&self, function: Function) -> Vec<u8> {
        let code = self.text.constant_bytes(function.start).unwrap_or_default();
        let bytes = code.iter().zip(&self.originals[self.offset(function.start)..]);
        let bytes = bytes.take((function.end.0 - function.start.0) as usize);
        bytes.map(|(&now, &was)| if was == 0 { now } else { was }).collect()
    }

    fn offset(&self, addr: Addr) -> usize {
        (addr.0 - self.text.start.0) as usize
    }

    fn set_byte(&mut self, addr: Addr, byte: u8) {
        assert!(self.originals[self.offset(addr)] != 0);
        // SAFETY: the code is writable, and the handler knows the byte that belongs here.
        unsafe { (addr.0 as *mut u8).write_volatile(byte) };
    }
}
