//! What copied code calls: to find other copies, to log operands, and in place of libc.

use super::View;
use super::arena::Arena;
use super::copies::with_copies;
use super::emit::Text;
use crate::ir::Addr;
use crate::tuning::fuzz::{MAX_COMPARISONS, MAX_PAIRS, MAX_TOKEN};
use libc::{c_char, c_int, c_void};
use std::arch::naked_asm;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

/// One run of a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Comparison {
    /// The site's number, below the operands' size in bytes.
    label: u64,
    operands: [u64; 2],
}

impl Comparison {
    pub fn site(&self) -> u32 {
        self.label as u32 & 0xff_ffff
    }

    pub fn bits(&self) -> u32 {
        8 * (self.label >> 24).clamp(1, 8) as u32
    }

    pub fn operands(&self) -> [u64; 2] {
        self.operands.map(|it| it & u64::MAX >> (64 - self.bits()))
    }
}

/// The starts of two strings that differ.
pub type Pair = [Vec<u8>; 2];

// Threads of the test may race for an entry, which only garbles a hint.
static mut LOG: [Comparison; MAX_COMPARISONS] =
    [Comparison { label: 0, operands: [0; 2] }; MAX_COMPARISONS];
static LOGGED: AtomicUsize = AtomicUsize::new(0);
static SITE_HITS: AtomicU64 = AtomicU64::new(0);
static PAIRS: Mutex<Vec<Pair>> = Mutex::new(Vec::new());
static HAS_PAIRS: AtomicBool = AtomicBool::new(false);
static ARENA: OnceLock<&'static Arena> = OnceLock::new();
static MAX_ALLOCATION: AtomicU64 = AtomicU64::new(u64::MAX);
static WAS_GREEDY: AtomicBool = AtomicBool::new(false);

pub fn install(arena: &'static Arena, max_allocation: Option<u64>) {
    ARENA.get_or_init(|| arena);
    SITE_HITS.store(arena.site_hits().0, Relaxed);
    MAX_ALLOCATION.store(max_allocation.unwrap_or(u64::MAX), Relaxed);
}

pub fn begin_run() {
    WAS_GREEDY.store(false, Relaxed);
    if HAS_PAIRS.load(Relaxed) {
        take_pairs();
    }
    if let Some((hits, len)) = ARENA.get().map(|arena| arena.site_hits()) {
        for site in comparisons().iter().map(|it| it.site() as usize).filter(|&site| site < len) {
            // SAFETY: the byte is the arena's.
            unsafe { (hits as *mut u8).add(site).write(0) };
        }
    }
    LOGGED.store(0, Relaxed);
}

pub fn comparisons<'a>() -> &'a [Comparison] {
    // SAFETY: the test is not running, and the count is never above the length.
    unsafe { std::slice::from_raw_parts((&raw const LOG).cast(), LOGGED.load(Relaxed)) }
}

pub fn take_pairs() -> Vec<Pair> {
    HAS_PAIRS.store(false, Relaxed);
    std::mem::take(&mut PAIRS.lock().unwrap_or_else(PoisonError::into_inner))
}

pub fn was_greedy() -> bool {
    WAS_GREEDY.load(Relaxed)
}

/// The addresses of the arena's own routines, by view.
#[derive(Clone, Copy)]
pub struct Routines {
    /// Turns the address in `r11` into that of its copy. It changes only the flags besides.
    pub look_up: [u64; 2],
    /// With `r11` parked, goes on at the copy of the function that it points to.
    pub copy_and_jump: [u64; 2],
    /// Takes a label on the stack, above it the first operand, and the second in `rax`. It undoes
    /// what the caller did to `rsp` and `rax`.
    pub log: u64,
}

impl Routines {
    pub fn write(text: &mut Text, arena: &Arena) -> Self {
        type Finder = extern "C" fn(u64) -> u64;
        let finders: [[Finder; 2]; 2] =
            [[find::<0, true>, find::<0, false>], [find::<1, true>, find::<1, false>]];
        let mut routines = Self { look_up: [0; 2], copy_and_jump: [0; 2], log: text.here() };
        text.leap(log as *const () as u64);
        for view in [View::Edges, View::Comparisons] {
            let [direct, indirect] = finders[view as usize].map(|finder| {
                let start = text.here();
                text.put(&[0x50, 0x48, 0xb8]); // push rax; mov rax, finder
                text.put(&(finder as usize).to_le_bytes());
                text.leap(keep_registers as *const () as u64);
                start
            });
            routines.copy_and_jump[view as usize] = text.here();
            text.jump_through(direct);

            routines.look_up[view as usize] = text.here();
            text.put(&[0x50, 0x51]); // push rax; push rcx
            text.refer(&[0x48, 0x8d, 0x0d], arena.text().start); // lea rcx, [text]
            text.put(&[0x4c, 0x89, 0xd8, 0x48, 0x29, 0xc8]); // mov rax, r11; sub rax, rcx
            text.put(&[0x48, 0x3d]); // cmp rax, the text's length
            text.put(&((arena.text().end - arena.text().start) as u32).to_le_bytes());
            text.put(&[0x73, 19]); // jae outside
            text.refer(&[0x48, 0x8d, 0x0d], arena.map(view)); // lea rcx, [map]
            text.put(&[0x48, 0x63, 0x04, 0x81]); // movsxd rax, [rcx + 4 * rax]
            text.put(&[0x48, 0x85, 0xc0, 0x74, 6]); // test rax, rax; jz unknown
            text.put(&[0x49, 0x01, 0xc3]); // add r11, rax
            text.put(&[0x59, 0x58, 0xc3]); // outside: pop rcx; pop rax; ret
            text.refer(&[0x59, 0x58, 0xe9], indirect); // unknown: pop rcx; pop rax; jmp
        }
        routines
    }
}

extern "C" fn find<const VIEW: usize, const IS_DIRECT: bool>(addr: u64) -> u64 {
    let view = [View::Edges, View::Comparisons][VIEW];
    with_copies(
        |it| if IS_DIRECT { it.called(view, Addr(addr)) } else { it.reached(view, Addr(addr)) },
    )
}

/// Replaces `r11` with what the function in `rax` makes of it, and pops `rax`.
#[unsafe(naked)]
extern "C" fn keep_registers() {
    naked_asm!(
        ".irp name, rcx, rdx, rsi, rdi, r8, r9, r10, rbp",
        "push \\name",
        ".endr",
        "mov rbp, rsp",
        "sub rsp, 512",
        "and rsp, -16",
        "fxsave [rsp]",
        "mov rdi, r11",
        "call rax",
        "mov r11, rax",
        "fxrstor [rsp]",
        "mov rsp, rbp",
        ".irp name, rbp, r10, r9, r8, rdi, rsi, rdx, rcx, rax",
        "pop \\name",
        ".endr",
        "ret",
    )
}

/// See [`Routines::log`]. A site is logged at most 255 times, so that one loop cannot fill the log.
#[unsafe(naked)]
extern "C" fn log() {
    naked_asm!(
        "push rcx",
        "push rdx",
        "mov rdx, [rip + {logged}]",
        "cmp rdx, {most}",
        "jae 2f",
        "mov ecx, [rsp + 24]",
        "and ecx, 0xffffff",
        "add rcx, [rip + {hits}]",
        "cmp byte ptr [rcx], 255",
        "je 2f",
        "inc byte ptr [rcx]",
        "lea rcx, [rdx + 1]",
        "mov [rip + {logged}], rcx",
        "lea rdx, [rdx + 2 * rdx]",
        "lea rcx, [rip + {log}]",
        "lea rdx, [rcx + 8 * rdx]",
        "mov [rdx + 16], rax",
        "mov rcx, [rsp + 24]",
        "mov [rdx], rcx",
        "mov rcx, [rsp + 32]",
        "mov [rdx + 8], rcx",
        "2:",
        "pop rdx",
        "pop rcx",
        "mov rax, [rsp + 24]",
        "ret 152",
        logged = sym LOGGED,
        hits = sym SITE_HITS,
        log = sym LOG,
        most = const MAX_COMPARISONS,
    )
}

/// What copies call in place of a function of libc.
pub fn stand_in(view: View, function: u64) -> Option<u64> {
    unsafe extern "C" {
        fn bcmp(a: *const c_void, b: *const c_void, len: usize) -> c_int;
    }
    let limits = MAX_ALLOCATION.load(Relaxed) != u64::MAX;
    let logs = view == View::Comparisons;
    let all: [(bool, *const (), *const ()); 9] = [
        (!logs, libc::pthread_create as _, create_thread::<0> as _),
        (logs, libc::pthread_create as _, create_thread::<1> as _),
        (logs, libc::memcmp as _, compare_memory as _),
        (logs, bcmp as _, compare_memory as _),
        (logs, libc::strcmp as _, compare_strings as _),
        (limits, libc::malloc as _, allocate as _),
        (limits, libc::calloc as _, allocate_zeroed as _),
        (limits, libc::realloc as _, reallocate as _),
        (limits, libc::posix_memalign as _, allocate_aligned as _),
    ];
    all.iter().find(|&&(applies, real, _)| applies && real as u64 == function).map(|it| it.2 as u64)
}

unsafe extern "C" fn create_thread<const VIEW: usize>(
    thread: *mut libc::pthread_t,
    attributes: *const libc::pthread_attr_t,
    start: u64,
    argument: *mut c_void,
) -> c_int {
    type Start = extern "C" fn(*mut c_void) -> *mut c_void;
    super::escape::forbid();
    // SAFETY: the copy does what the original does, and the caller vouches for the rest.
    unsafe {
        let start = std::mem::transmute::<u64, Start>(find::<VIEW, true>(start));
        libc::pthread_create(thread, attributes, start, argument)
    }
}

fn note_pair(strings: [&[u8]; 2]) {
    let mut pairs = PAIRS.lock().unwrap_or_else(PoisonError::into_inner);
    if pairs.len() < MAX_PAIRS && strings[0] != strings[1] {
        HAS_PAIRS.store(true, Relaxed);
        pairs.push(strings.map(|it| it[..it.len().min(2 * MAX_TOKEN)].to_vec()));
    }
}

unsafe extern "C" fn compare_memory(a: *const c_void, b: *const c_void, len: usize) -> c_int {
    // SAFETY: the caller vouches for both ranges.
    unsafe {
        if len > 0 {
            note_pair([a, b].map(|it| std::slice::from_raw_parts(it.cast(), len)));
        }
        libc::memcmp(a, b, len)
    }
}

unsafe extern "C" fn compare_strings(a: *const c_char, b: *const c_char) -> c_int {
    // SAFETY: the caller vouches for both strings.
    unsafe {
        note_pair([a, b].map(|it| std::ffi::CStr::from_ptr(it).to_bytes()));
        libc::strcmp(a, b)
    }
}

fn note_request(size: usize) {
    if size as u64 > MAX_ALLOCATION.load(Relaxed) {
        WAS_GREEDY.store(true, Relaxed);
    }
}

unsafe extern "C" fn allocate(size: usize) -> *mut c_void {
    note_request(size);
    // SAFETY: it has no preconditions.
    unsafe { libc::malloc(size) }
}

unsafe extern "C" fn allocate_zeroed(count: usize, size: usize) -> *mut c_void {
    note_request(count.saturating_mul(size));
    // SAFETY: it has no preconditions.
    unsafe { libc::calloc(count, size) }
}

unsafe extern "C" fn reallocate(block: *mut c_void, size: usize) -> *mut c_void {
    note_request(size);
    // SAFETY: the caller vouches for the block.
    unsafe { libc::realloc(block, size) }
}

unsafe extern "C" fn allocate_aligned(to: *mut *mut c_void, align: usize, size: usize) -> c_int {
    note_request(size);
    // SAFETY: the caller vouches for the pointer.
    unsafe { libc::posix_memalign(to, align, size) }
}
