//! The test binary, as this process has it.

use crate::image::{Function, Object, Region, Stack, Symbols, find_region, regions_of};
use crate::ir::Addr;
use iced_x86::{Code, Decoder, Instruction};
use std::ops::Range;

/// Parts of the names of functions whose branches say nothing about the input, or differ from run
/// to run.
const QUIET: &[&str] = &[
    "precondition_check",
    "ub_checks",
    "is_aligned_to",
    "drop_in_place",
    "alloc..raw_vec",
    "7raw_vec",
    "5alloc5alloc",
    "alloc..alloc",
    "6Layout",
    "hashbrown",
    "core..hash",
    "4core4hash",
    "symx_runtime",
    "9panicking",
];

/// Parts of the names of functions that do not return.
const FATAL: &[&str] = &["9panicking", "_fail", "handle_error", "capacity_overflow", "begin_panic"];

pub struct Program {
    symbols: Symbols,
    regions: Vec<Region>,
    text: Range<u64>,
}

impl Program {
    /// That whose code holds `entry`.
    pub fn around(entry: Addr) -> Option<Self> {
        let symbols = Symbols::of_this_program().ok()?;
        let no_stack = Stack { top: Addr(0), limit: Addr(0) };
        let mut regions = regions_of(std::process::id() as i32, no_stack).ok()?;
        regions.retain(|region| region.object == Object::Main);
        Some(Self { symbols, regions, text: crate::image::code_around(entry) })
    }

    pub fn text(&self) -> Range<u64> {
        self.text.clone()
    }

    pub fn holds(&self, addr: Addr) -> bool {
        find_region(&self.regions, addr).is_some()
    }

    pub fn function_at(&self, addr: Addr) -> Option<Function> {
        self.symbols.own_function_at(addr).filter(|it| it.end.0 <= self.text.end)
    }

    /// The code from `addr` to the end of the text. It is empty if `addr` is no code.
    pub fn code(&self, addr: Addr) -> &'static [u8] {
        if !self.text.contains(&addr.0) {
            return &[];
        }
        // SAFETY: the text stays mapped.
        unsafe {
            std::slice::from_raw_parts(addr.0 as *const u8, (self.text.end - addr.0) as usize)
        }
    }

    /// The read-only data from `addr` on.
    pub fn constants(&self, addr: Addr) -> Option<&'static [u8]> {
        find_region(&self.regions, addr).filter(|region| !region.executable)?.constant_bytes(addr)
    }

    pub fn word(&self, addr: Addr) -> Option<u64> {
        Some(u64::from_le_bytes(*self.constants(addr)?.first_chunk()?))
    }

    /// What an instruction reads, if that is a word which never changes.
    pub fn word_read_by(&self, instruction: &Instruction) -> Option<u64> {
        let reads =
            matches!(instruction.code(), Code::Call_rm64 | Code::Jmp_rm64 | Code::Mov_r64_rm64)
                && instruction.is_ip_rel_memory_operand();
        self.word(Addr(reads.then(|| instruction.ip_rel_memory_address())?))
    }

    /// Where a call of `addr` leads, if a stub of the procedure linkage table is there.
    pub fn imported_by(&self, addr: Addr) -> Option<u64> {
        let code = Decoder::with_ip(64, self.code(addr), addr.0, 0).into_iter();
        let first = code.take(2).find(|it| it.code() != Code::Endbr64)?;
        self.word_read_by(&first).filter(|_| first.code() == Code::Jmp_rm64)
    }

    pub fn is_fatal(&self, addr: Addr) -> bool {
        self.function_at(addr).is_some_and(|it| FATAL.iter().any(|part| it.raw.contains(part)))
    }
}

pub fn is_quiet(function: Function) -> bool {
    QUIET.iter().any(|part| function.raw.contains(part))
}
