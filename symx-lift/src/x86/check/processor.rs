//! Single-steps trials on the processor.
//!
//! A forked child lives in its signal handler: the handler records the interrupted context as one
//! trial's result, overwrites it with the next trial's state and the trap flag, and returns. So any
//! instruction can be run, whether it jumps, faults or changes the stack pointer.

use super::{EPILOGUE, Snapshot, Trial, WINDOW};
use crate::ir::{Addr, Slot};
use crate::x86::flags::RFLAGS;
use iced_x86::Mnemonic;
use libc::{PROT_EXEC, PROT_READ, PROT_WRITE, c_int, c_void, ucontext_t};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

const PAGE: usize = 4096;
const TRAP_FLAG: u64 = 1 << 8;
const DIRECTION_BIT: u32 = 10;
/// Where a signal context keeps each general register.
const GREGS: [c_int; 16] = {
    use libc::*;
    [
        REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, REG_R8, REG_R9,
        REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
    ]
};

// The layout that `xsave` writes.
const X87_REGISTERS: usize = 32;
const XMM: usize = 160;
const SAVED_PARTS: usize = 512;
const YMM_UPPER: usize = 576;
const XSAVE_BYTES: usize = YMM_UPPER + 256;

/// Memory below 2 GiB for the trials' code and their window. It is never unmapped.
pub struct Arena {
    code: &'static mut [u8],
    used: usize,
    pub window: Addr,
    pub fs_base: u64,
}

fn map(len: usize, access: c_int, flags: c_int) -> *mut u8 {
    // SAFETY: this only makes a new mapping.
    let start = unsafe {
        libc::mmap(std::ptr::null_mut(), len, access, flags | libc::MAP_ANONYMOUS, -1, 0)
    };
    assert!(start != libc::MAP_FAILED);
    start.cast()
}

impl Arena {
    pub fn new(code_bytes: usize) -> Self {
        let low = libc::MAP_PRIVATE | libc::MAP_32BIT;
        let code = map(code_bytes, PROT_READ | PROT_WRITE | PROT_EXEC, low);
        let data = map(3 * PAGE, libc::PROT_NONE, low).wrapping_add(PAGE);
        let fs_base;
        // SAFETY: both mappings are new, and the thread's control block starts with its own address.
        let code = unsafe {
            assert_eq!(libc::mprotect(data.cast(), PAGE, PROT_READ | PROT_WRITE), 0);
            std::arch::asm!("mov {}, fs:0", out(reg) fs_base);
            std::slice::from_raw_parts_mut(code, code_bytes)
        };
        Self { code, used: 0, window: Addr(data as u64 + (PAGE - WINDOW) as u64), fs_base }
    }

    /// Where the next trial's code goes.
    pub fn next(&self) -> Addr {
        Addr(self.code.as_ptr() as u64 + self.used as u64)
    }

    pub fn append(&mut self, bytes: &[u8]) {
        for part in [bytes, &EPILOGUE] {
            self.code[self.used..][..part.len()].copy_from_slice(part);
            self.used += part.len();
        }
    }

    /// Fills in each trial's `after`.
    pub fn run(&self, trials: &mut [Trial]) {
        let bytes = trials.len() * size_of::<Option<Snapshot>>();
        let results = map(bytes, PROT_READ | PROT_WRITE, libc::MAP_SHARED).cast();
        let mut stepper = Stepper { trials, results, started: 0, steps_left: 0 };
        let stack = map(64 * PAGE, PROT_READ | PROT_WRITE, libc::MAP_PRIVATE);
        // SAFETY: the child takes no lock and never returns. It has written every result if it exits
        // with success.
        unsafe {
            let child = libc::fork();
            if child == 0 {
                STEPPER.store((&raw mut stepper).cast(), Relaxed);
                let stack = libc::stack_t { ss_sp: stack.cast(), ss_flags: 0, ss_size: 64 * PAGE };
                libc::sigaltstack(&stack, std::ptr::null_mut());
                let mut action: libc::sigaction = std::mem::zeroed();
                action.sa_sigaction = on_signal as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
                for signal in
                    [libc::SIGTRAP, libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL]
                {
                    libc::sigaction(signal, &action, std::ptr::null_mut());
                }
                libc::raise(libc::SIGTRAP);
                libc::_exit(1);
            }
            let mut status = 0;
            assert_eq!(libc::waitpid(child, &mut status, 0), child);
            assert_eq!(status, 0, "the single-stepping process died");
            for (index, trial) in trials.iter_mut().enumerate() {
                trial.after = results.add(index).read();
            }
            libc::munmap(results.cast(), bytes);
        }
    }
}

struct Stepper<'a> {
    trials: &'a [Trial],
    results: *mut Option<Snapshot>,
    started: usize,
    steps_left: usize,
}

static STEPPER: AtomicPtr<Stepper<'static>> = AtomicPtr::new(std::ptr::null_mut());

extern "C" fn on_signal(signal: c_int, _: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the kernel passes a context with a whole `xsave` area, the stepper outlives the child,
    // `results` has room for every trial, and each trial's window is mapped.
    unsafe {
        let (stepper, context) = (&mut *STEPPER.load(Relaxed), &mut *context.cast::<ucontext_t>());
        let saved = &mut *context.uc_mcontext.fpregs.cast::<[u8; XSAVE_BYTES]>();
        let window = &mut *(stepper.trials[0].window.0 as *mut [u8; WINDOW]);
        let general = &mut context.uc_mcontext.gregs;
        if stepper.started > 0 {
            stepper.steps_left -= 1;
            if signal == libc::SIGTRAP && stepper.steps_left > 0 {
                return;
            }
            let trial = &stepper.trials[stepper.started - 1];
            let after = (signal == libc::SIGTRAP).then(|| observe(trial, general, saved, window));
            stepper.results.add(stepper.started - 1).write(after);
        }
        let Some(trial) = stepper.trials.get(stepper.started) else { libc::_exit(0) };
        (stepper.started, stepper.steps_left) = (stepper.started + 1, trial.instructions.len());
        *window = trial.before.memory;
        install(&trial.before, general, saved);
    }
}

/// Each vector slot, with its place in the `xsave` area.
fn vector_places() -> impl Iterator<Item = (usize, usize)> {
    (0..64u16).map(|at| {
        let (register, quarter) = (at / 4, at % 4);
        let area = if quarter < 2 { XMM } else { YMM_UPPER };
        (
            Slot::vector(register, quarter).index(),
            area + usize::from(16 * register + quarter % 2 * 8),
        )
    })
}

fn install(state: &Snapshot, general: &mut [i64; 23], saved: &mut [u8; XSAVE_BYTES]) {
    for (at, value) in GREGS.into_iter().zip(state.slots) {
        general[at as usize] = value as i64;
    }
    let rest = 0x202 | TRAP_FLAG | state.slots[Slot::DIRECTION.index()] << DIRECTION_BIT;
    let rflags = RFLAGS.iter().fold(rest, |all, &(flag, bit)| all | state.flag(flag) << bit);
    general[libc::REG_EFL as usize] = rflags as i64;
    general[libc::REG_RIP as usize] = state.pc.0 as i64;

    let x87 = x87_image(state);
    saved[..24].fill(0);
    saved[..2].copy_from_slice(&state.slots[Slot::X87_CONTROL.index()].to_le_bytes()[..2]);
    saved[2..4].copy_from_slice(&x87[4..6]);
    saved[4] = (0..8).fold(0, |tags, at| tags | (x87[8 + at / 4] >> (at % 4 * 2) & 1) << at);
    saved[24..28].copy_from_slice(&0x1f80u32.to_le_bytes());
    for at in 0..8 {
        saved[X87_REGISTERS + 16 * at..][..10].copy_from_slice(&x87[28 + 10 * at..][..10]);
    }
    for (slot, at) in vector_places() {
        saved[at..at + 8].copy_from_slice(&state.slots[slot].to_le_bytes());
    }
    saved[SAVED_PARTS] |= 7;
}

fn observe(
    trial: &Trial,
    general: &[i64; 23],
    saved: &[u8; XSAVE_BYTES],
    window: &[u8; WINDOW],
) -> Snapshot {
    let pc = Addr(general[libc::REG_RIP as usize] as u64);
    let mut state = Snapshot { pc, slots: trial.before.slots, memory: *window };
    for (at, value) in GREGS.into_iter().zip(&mut state.slots) {
        *value = general[at as usize] as u64;
    }
    let rflags = general[libc::REG_EFL as usize] as u64;
    for (flag, bit) in RFLAGS {
        state.slots[Slot::flag(flag).index()] = rflags >> bit & 1;
    }
    state.slots[Slot::DIRECTION.index()] = rflags >> DIRECTION_BIT & 1;
    for (slot, at) in vector_places() {
        let is_saved = at < YMM_UPPER || saved[SAVED_PARTS] & 4 != 0;
        let bytes = saved[at..].first_chunk().filter(|_| is_saved);
        state.slots[slot] = bytes.map_or(0, |&bytes| u64::from_le_bytes(bytes));
    }

    let mut x87 = [0; 112];
    x87[4..6].copy_from_slice(&saved[2..4]);
    for at in 0..8 {
        x87[8 + at / 4] |= (3 * (saved[4] >> at & 1)) << (at % 4 * 2);
        x87[28 + 10 * at..][..10].copy_from_slice(&saved[X87_REGISTERS + 16 * at..][..10]);
    }
    set_x87_image(&mut state, &x87);
    state.slots[Slot::X87_CONTROL.index()] = u16::from_le_bytes([saved[0], saved[1]]).into();
    match trial.instructions[0].mnemonic() {
        // The trap flag is only there because of the stepping.
        Mnemonic::Pushfq => {
            state.memory[(state.slots[Slot::RSP.index()] - trial.window.0) as usize + 1] &= !1
        }
        Mnemonic::Ldmxcsr | Mnemonic::Vldmxcsr => state.slots[Slot::MXCSR.index()] = 0x1f80,
        _ => {}
    }
    state
}

fn x87_image(state: &Snapshot) -> [u8; 112] {
    std::array::from_fn(|at| state.slots[Slot::X87.index() + at / 8].to_le_bytes()[at % 8])
}

pub fn set_x87_image(state: &mut Snapshot, image: &[u8; 112]) {
    for (slot, bytes) in state.slots[Slot::X87.index()..].iter_mut().zip(image.as_chunks().0) {
        *slot = u64::from_le_bytes(*bytes);
    }
}

/// Drops what `fnsave` records and `xsave` does not.
pub fn tidy_x87(state: &mut Snapshot) {
    let mut image = x87_image(state);
    for at in [0, 1, 2, 3, 6, 7, 10, 11] {
        image[at] = 0;
    }
    for tags in &mut image[8..10] {
        *tags = ((*tags | *tags >> 1) & 0x55) * 3;
    }
    set_x87_image(state, &image);
}
