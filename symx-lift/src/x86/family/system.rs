//! Control registers, the processor's identity, hints, and instructions that trap.

use crate::expr::Width;
use crate::ir::{Exit, Flag, Slot, Trap};
use crate::x86::cpu::Cpu;
use iced_x86::Code;
use iced_x86::Mnemonic::*;
use std::arch::x86_64::__cpuid_count;
use std::sync::LazyLock;

/// A bit of what `cpuid` answers.
pub struct Feature {
    leaf: u32,
    /// An index into `eax`, `ebx`, `ecx`, `edx`.
    register: usize,
    bit: u32,
}

const EXTENDED: u32 = 0x8000_0000;

/// What `cpuid` offers, where the host has it too: x86-64-v3 and nothing more, so that code which
/// picks an implementation at run time picks one that stays symbolic.
const FEATURES: &[(&str, Feature)] = {
    const fn at(leaf: u32, register: usize, bit: u32) -> Feature {
        Feature { leaf, register, bit }
    }
    &[
        ("fpu", at(1, 3, 0)),
        ("tsc", at(1, 3, 4)),
        ("cx8", at(1, 3, 8)),
        ("cmov", at(1, 3, 15)),
        ("mmx", at(1, 3, 23)),
        ("fxsr", at(1, 3, 24)),
        ("sse", at(1, 3, 25)),
        ("sse2", at(1, 3, 26)),
        ("sse3", at(1, 2, 0)),
        ("ssse3", at(1, 2, 9)),
        ("fma", at(1, 2, 12)),
        ("cmpxchg16b", at(1, 2, 13)),
        ("sse4.1", at(1, 2, 19)),
        ("sse4.2", at(1, 2, 20)),
        ("movbe", at(1, 2, 22)),
        ("popcnt", at(1, 2, 23)),
        ("xsave", at(1, 2, 26)),
        ("osxsave", at(1, 2, 27)),
        ("avx", at(1, 2, 28)),
        ("f16c", at(1, 2, 29)),
        ("bmi1", at(7, 1, 3)),
        ("avx2", at(7, 1, 5)),
        ("bmi2", at(7, 1, 8)),
        ("lahf", at(EXTENDED + 1, 2, 0)),
        ("lzcnt", at(EXTENDED + 1, 2, 5)),
        ("syscall", at(EXTENDED + 1, 3, 11)),
        ("lm", at(EXTENDED + 1, 3, 29)),
    ]
};

/// The leaves that `cpuid` answers. All others are zero.
static LEAVES: LazyLock<[(u32, [u32; 4]); 5]> = LazyLock::new(|| {
    let host = |leaf| {
        // SAFETY: every x86-64 processor has `cpuid`. Newer compilers know that.
        #[allow(unused_unsafe)]
        let answer = unsafe { __cpuid_count(leaf, 0) };
        [answer.eax, answer.ebx, answer.ecx, answer.edx]
    };
    let [highest, vendor @ ..] = host(0);
    let features = |leaf, signature| {
        let real = if leaf == 7 && highest < 7 { [0; 4] } else { host(leaf) };
        let mut answer = [real[0] & signature, 0, 0, 0];
        for (_, feature) in FEATURES.iter().filter(|(_, feature)| feature.leaf == leaf) {
            answer[feature.register] |= real[feature.register] & 1 << feature.bit;
        }
        (leaf, answer)
    };
    [
        (0, [7, vendor[0], vendor[1], vendor[2]]),
        features(1, u32::MAX),
        features(7, 0),
        (EXTENDED, [EXTENDED + 1, 0, 0, 0]),
        features(EXTENDED + 1, 0),
    ]
});

/// MXCSR with every exception masked, rounding to nearest, and subnormals kept.
const DEFAULT_MXCSR: u64 = 0x1f80;
/// The bits of MXCSR that only record exceptions.
const MXCSR_STATUS: u64 = 0x3f;
const INTERRUPTS_ENABLED: u64 = 1 << 9;
const DIRECTION_BIT: u32 = 10;
/// The x87, SSE and AVX parts of XCR0.
const ENABLED_STATE: u64 = 7;
const TIME_STAMP: u64 = 1 << 30;
const PREFETCHES_OF_REGISTERS: [Code; 3] = [
    Code::Reservednop_rm16_r16_0F0D,
    Code::Reservednop_rm32_r32_0F0D,
    Code::Reservednop_rm64_r64_0F0D,
];

impl Cpu<'_> {
    pub(super) fn system(&self) -> bool {
        let set = |slot, value| self.set(slot, self.constant(Width::W64, value));
        match self.mnemonic {
            // Processors disagree about these: `pause` with a REX prefix, and a prefetch of a register.
            Pause if self.instruction.len() > 2 => self.refuse(),
            Reservednop if PREFETCHES_OF_REGISTERS.contains(&self.instruction.code()) => {
                self.refuse();
            }
            Nop | Reservednop | Endbr64 | Endbr32 | Pause | Lfence | Sfence | Mfence | Wait => {}
            Prefetchnta | Prefetcht0 | Prefetcht1 | Prefetcht2 | Prefetchw | Prefetch => {}
            Prefetchit0 | Prefetchit1 | Cldemote => {}
            // Without a shadow stack these do nothing, which is how unwinders test for one.
            Rdsspd | Rdsspq => {}
            Clc => self.clear_flags(&[Flag::Carry]),
            Stc => self.set_flag(Flag::Carry, self.constant(Width::BOOL, 1)),
            Cmc => self.set_flag(Flag::Carry, !self.flag(Flag::Carry)),
            Cld => set(Slot::DIRECTION, 0),
            Std => set(Slot::DIRECTION, 1),
            Lahf => self.set_part(Slot::RAX, 8, self.pack_flags().low(Width::W8)),
            Sahf => self.unpack_flags(self.get(Slot::RAX).extract(8, Width::W8)),
            Pushfq => {
                let direction = self.get(Slot::DIRECTION).bit(0);
                self.push(self.pack_flags().insert(DIRECTION_BIT, direction) | INTERRUPTS_ENABLED);
            }
            Popfq => {
                let rflags = self.pop(Width::W64);
                self.unpack_flags(rflags);
                self.emitter.set(Slot::DIRECTION, rflags.bit(DIRECTION_BIT));
            }
            Stmxcsr | Vstmxcsr => {
                let status = self.get(Slot::MXCSR).low(Width::W32) & MXCSR_STATUS;
                self.write(0, status | DEFAULT_MXCSR);
            }
            Ldmxcsr | Vldmxcsr => {
                let mode = self.read(0);
                (mode & !MXCSR_STATUS).ne(DEFAULT_MXCSR).traps(Trap::FloatMode);
                self.set(Slot::MXCSR, mode);
            }
            Fnstcw => self.write(0, self.get(Slot::X87_CONTROL).low(Width::W16)),
            Cpuid => self.cpuid(),
            Xgetbv => {
                self.get(Slot::RCX).low(Width::W32).ne(0).traps(Trap::Protection);
                set(Slot::RAX, ENABLED_STATE);
                set(Slot::RDX, 0);
            }
            Rdtsc | Rdtscp => {
                set(Slot::RAX, TIME_STAMP);
                set(Slot::RDX, 0);
                if self.mnemonic == Rdtscp {
                    set(Slot::RCX, 0);
                }
            }
            Rdpid if self.is_on_host() => self.write(0, self.constant(Width::W64, 0)),
            Serialize if self.is_on_host() => {}
            // The line keeps its contents, but has to be readable.
            Clflush => _ = self.read_low(0, Width::W8),
            Clflushopt | Clwb if self.is_on_host() => _ = self.read_low(0, Width::W8),
            Clzero if self.is_on_host() && self.instruction.code() == Code::Clzeroq => {
                let line = self.in_segment((self.get(Slot::RAX) & !63).place());
                (0..64)
                    .step_by(8)
                    .for_each(|at| line.offset(at).store(self.constant(Width::W64, 0)));
            }
            // The number comes from the system, which finds the register with `random_destination`.
            Rdrand | Rdseed if self.is_on_host() => {
                // A write that is no constant tells the analyses that the register changes.
                self.write(0, self.get(Slot::FS_BASE).low(self.width(0)));
                self.clear_flags(&[
                    Flag::Overflow,
                    Flag::Sign,
                    Flag::Zero,
                    Flag::Adjust,
                    Flag::Parity,
                ]);
                self.set_flag(Flag::Carry, self.constant(Width::BOOL, 1));
                self.exit(Exit::Syscall);
            }
            Rdfsbase => self.write(0, self.get(Slot::FS_BASE).low(self.width(0))),
            Syscall => {
                set(Slot::RCX, self.next().0);
                set(Slot::R11, INTERRUPTS_ENABLED | 2);
                self.exit(Exit::Syscall);
            }
            INVALID | Ud0 | Ud1 | Ud2 => self.exit(Exit::Trap(Trap::Illegal)),
            Int3 | Int1 => self.exit(Exit::Trap(Trap::Breakpoint)),
            Hlt | Cli | Sti | In | Out | Rdmsr | Wrmsr => self.exit(Exit::Trap(Trap::Protection)),
            _ => return false,
        }
        true
    }

    fn cpuid(&self) {
        let [leaf, subleaf] = [Slot::RAX, Slot::RCX].map(|slot| self.get(slot).low(Width::W32));
        let mut answer = [leaf.of(0); 4];
        for &(number, values) in LEAVES.iter() {
            let asked = leaf.eq(u64::from(number));
            let asked = if number == 7 { asked & subleaf.eq(0) } else { asked };
            for (register, value) in answer.iter_mut().zip(values) {
                *register = asked.select(leaf.of(value.into()), *register);
            }
        }
        for (slot, value) in [Slot::RAX, Slot::RBX, Slot::RCX, Slot::RDX].into_iter().zip(answer) {
            self.set(slot, value);
        }
    }
}
