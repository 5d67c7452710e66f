//! Instructions without semantics of their own, which the processor runs on concrete operands.
//!
//! The instruction is wrapped in code that loads its registers from the slots and stores them back.
//! Its memory operand is moved to slots, so guest memory is only ever touched by the IR.

use super::cpu::{Cpu, Operand};
use super::emitter::{NATIVE_FLAGS, NATIVE_MEMORY};
use super::family;
use crate::expr::Width;
use crate::ir::{Native, Slot};
use iced_x86::{
    Code, CpuidFeature, Encoder, EncodingKind, IcedError, Instruction, InstructionInfoFactory,
    MemoryOperand, Mnemonic, OpAccess, Register, RflagsBits,
};
use rustc_hash::FxHashMap;
use std::arch::x86_64::{__cpuid_count, CpuidResult};
use std::cell::RefCell;

/// Points at the slots while the instruction runs.
const BASE: Register = Register::RDI;
/// Stand in for the instruction's explicit general registers. No implicit operand is among them.
const STAND_INS: [Register; 3] = [Register::R8, Register::R9, Register::R10];
/// The slots that the x87 registers are saved in, as `fnsave` lays them out.
const X87_SLOTS: std::ops::Range<u16> = Slot::X87.0..Slot::REGISTERS as u16;
/// The x87 control word's exception masks.
const X87_MASKS: u64 = 0x3f;
/// The x87 control word after `fninit`.
const X87_DEFAULT: u64 = 0x37f;

/// Whether the host has an extension, if it is one that can be lifted or run.
pub fn host_has(feature: CpuidFeature) -> Option<bool> {
    use CpuidFeature::*;
    use std::arch::is_x86_feature_detected as has;
    Some(match feature {
        FPU | FPU287 | FPU387 | MMX | CMOV | SSE | SSE2 | X64 => true,
        SSE3 => has!("sse3"),
        SSSE3 => has!("ssse3"),
        SSE4_1 => has!("sse4.1"),
        SSE4_2 => has!("sse4.2"),
        SSE4A => has!("sse4a"),
        AVX => has!("avx"),
        AVX2 => has!("avx2"),
        AVX_VNNI => has!("avxvnni"),
        AVX_VNNI_INT8 => has!("avxvnniint8"),
        AVX_VNNI_INT16 => has!("avxvnniint16"),
        AVX_IFMA => has!("avxifma"),
        FMA => has!("fma"),
        ADX => has!("adx"),
        AVX512_BITALG => has!("avx512bitalg"),
        AVX512_VPOPCNTDQ => has!("avx512vpopcntdq"),
        F16C => has!("f16c"),
        AES => has!("aes"),
        VAES => has!("vaes"),
        PCLMULQDQ => has!("pclmulqdq"),
        VPCLMULQDQ => has!("vpclmulqdq"),
        SHA => has!("sha"),
        GFNI => has!("gfni"),
        RDRAND => has!("rdrand"),
        RDSEED => has!("rdseed"),
        // `is_x86_feature_detected!` has no names for these.
        CLFLUSHOPT => reports(7, |answer| answer.ebx >> 23),
        CLWB => reports(7, |answer| answer.ebx >> 24),
        RDPID => reports(7, |answer| answer.ecx >> 22),
        SERIALIZE => reports(7, |answer| answer.edx >> 14),
        CLZERO => reports(0x8000_0008, |answer| answer.ebx),
        AVX512F => has!("avx512f"),
        AVX512VL => has!("avx512vl"),
        AVX512BW => has!("avx512bw"),
        AVX512DQ => has!("avx512dq"),
        AVX512CD => has!("avx512cd"),
        AVX512_IFMA => has!("avx512ifma"),
        AVX512_VBMI => has!("avx512vbmi"),
        AVX512_VBMI2 => has!("avx512vbmi2"),
        AVX512_VNNI => has!("avx512vnni"),
        _ => return None,
    })
}

/// Whether the host's `cpuid` has this leaf, and the lowest of the chosen bits is set in it.
fn reports(leaf: u32, bits: fn(CpuidResult) -> u32) -> bool {
    // SAFETY: every x86-64 processor has `cpuid`. Newer compilers know that.
    #[allow(unused_unsafe)]
    let ask = |leaf| unsafe { __cpuid_count(leaf, 0) };
    ask(leaf & 0x8000_0000).eax >= leaf && bits(ask(leaf)) & 1 == 1
}

/// Whether the instruction uses the MMX registers, which are the x87 registers under other names.
pub fn is_mmx(instruction: &Instruction) -> bool {
    instruction.mnemonic() == Mnemonic::Emms
        || (0..instruction.op_count()).any(|index| instruction.op_register(index).is_mm())
}

pub fn is_x87(instruction: &Instruction) -> bool {
    use CpuidFeature::{FPU, FPU287, FPU387};
    instruction.cpuid_features().iter().any(|feature| matches!(feature, FPU | FPU287 | FPU387))
}

fn reads(access: OpAccess) -> bool {
    access != OpAccess::Write
}

fn writes(access: OpAccess) -> bool {
    !matches!(access, OpAccess::Read | OpAccess::CondRead)
}

fn in_slots(slot: Slot, byte: i64) -> MemoryOperand {
    MemoryOperand::with_base_displ(BASE, 8 * i64::from(slot.0) + byte)
}

/// The code around the instruction, and the slots that it touches.
#[derive(Default)]
struct Wrapper {
    before: Vec<Instruction>,
    after: Vec<Instruction>,
    reads: Vec<Slot>,
    writes: Vec<Slot>,
}

impl Wrapper {
    /// Keeps `register` in `count` slots from `first` on, moving it with a load and a store code.
    fn bind(
        &mut self,
        register: Register,
        (first, count): (Slot, u16),
        [load, store]: [Code; 2],
        access: OpAccess,
    ) -> Result<(), IcedError> {
        let slots = (first.0..first.0 + count).map(Slot);
        if reads(access) {
            self.before.push(Instruction::with2(load, register, in_slots(first, 0))?);
            self.reads.extend(slots.clone());
        }
        if writes(access) {
            self.after.push(Instruction::with2(store, in_slots(first, 0), register)?);
            self.writes.extend(slots);
        }
        Ok(())
    }

    fn bind_vector(
        &mut self,
        number: u16,
        bytes: usize,
        access: OpAccess,
    ) -> Result<(), IcedError> {
        let (first, codes) = match bytes {
            16 => (Register::XMM0, [Code::Movups_xmm_xmmm128, Code::Movups_xmmm128_xmm]),
            _ => (Register::YMM0, [Code::VEX_Vmovups_ymm_ymmm256, Code::VEX_Vmovups_ymmm256_ymm]),
        };
        self.bind(
            first + u32::from(number),
            (Slot::vector(number, 0), bytes as u16 / 8),
            codes,
            access,
        )
    }

    /// Swaps in the guest's x87 registers. `fnsave` leaves the unit as the host's code expects it.
    fn bind_x87(&mut self) -> Result<(), IcedError> {
        let image = |byte| in_slots(Slot::X87, byte);
        let control = in_slots(Slot::X87_CONTROL, 0);
        // The tags are kept inverted, so that slots of zeros are an empty stack.
        let invert_tags = Instruction::with1(Code::Not_rm16, image(8))?;
        self.before.extend([
            Instruction::with2(Code::Mov_r32_rm32, Register::ESI, control)?,
            Instruction::with2(Code::Mov_rm32_r32, image(0), Register::ESI)?,
            invert_tags,
            Instruction::with1(Code::Frstor_m108byte, image(0))?,
        ]);
        self.after.extend([
            Instruction::with1(Code::Fnsave_m108byte, image(0))?,
            invert_tags,
            // The addresses of the last instruction and operand are the host's.
            Instruction::with2(Code::Mov_rm64_imm32, image(12), 0)?,
            Instruction::with2(Code::Mov_rm64_imm32, image(20), 0)?,
        ]);
        self.reads.extend(X87_SLOTS.map(Slot).chain([Slot::X87_CONTROL]));
        self.writes.extend(X87_SLOTS.map(Slot));
        Ok(())
    }

    fn finish(mut self, instruction: Instruction) -> Result<Native, IcedError> {
        let mut encoder = Encoder::new(64);
        self.before.push(instruction);
        self.before.append(&mut self.after);
        if instruction.encoding() != EncodingKind::Legacy {
            self.before.push(Instruction::with(Code::VEX_Vzeroupper));
        }
        self.before.push(Instruction::with(Code::Retnq));
        for instruction in &self.before {
            encoder.encode(instruction, 0)?;
        }
        let (name, code) = (family::name(&instruction), encoder.take_buffer().into());
        Ok(Native { name, code, reads: self.reads.into(), writes: self.writes.into() })
    }
}

impl Cpu<'_> {
    /// Lifts any vector, MMX or x87 instruction whose state fits the slots.
    pub(super) fn native(&self) -> bool {
        let instruction = self.instruction;
        let has_vector = self.operands.iter().any(|at| matches!(at, Operand::Vector { .. }));
        let fits = if is_x87(instruction) {
            !matches!(self.mnemonic, Mnemonic::Fnsave | Mnemonic::Frstor)
        } else {
            is_mmx(instruction)
                || has_vector
                    && self.has_plain_operands()
                    && instruction.op_mask() == Register::None
        };
        if !fits || instruction.is_vsib() || !self.is_on_host() {
            return false;
        }
        match self.mnemonic {
            Mnemonic::Fldcw | Mnemonic::Fldenv => {
                // An unmasked exception would be raised in the engine itself.
                let control = self.read_low(0, Width::W16);
                (control & X87_MASKS).ne(X87_MASKS).traps(crate::ir::Trap::FloatMode);
                self.emitter.set(Slot::X87_CONTROL, control & 0x1f3f | 0x40);
            }
            Mnemonic::Fninit => self.set(Slot::X87_CONTROL, self.constant(Width::W64, X87_DEFAULT)),
            Mnemonic::Maskmovq => return self.masked_mmx_store().is_ok(),
            _ => {}
        }
        self.mnemonic == Mnemonic::Fldcw || self.wrap().is_ok()
    }

    /// Whether the host is known to have the instruction.
    pub(super) fn is_on_host(&self) -> bool {
        self.instruction.cpuid_features().iter().all(|&feature| host_has(feature) == Some(true))
    }

    /// The processor only hands over the two registers, as the store is to guest memory.
    fn masked_mmx_store(&self) -> Result<(), IcedError> {
        let slots = [NATIVE_MEMORY, Slot(NATIVE_MEMORY.0 + 1)];
        let hand_over = |index: usize| {
            let register = self.instruction.op_register(index as u32 + 1);
            Instruction::with2(Code::Movq_mmm64_mm, in_slots(slots[index], 0), register)
        };
        let mut wrapper = Wrapper::default();
        wrapper.bind_x87()?;
        wrapper.before.push(hand_over(0)?);
        wrapper.writes.extend(slots);
        self.emitter.push_native(wrapper.finish(hand_over(1)?)?);
        let [bytes, mask] = slots.map(|slot| {
            (0..64).step_by(8).map(|low| self.get(slot).extract(low, Width::W8)).collect::<Vec<_>>()
        });
        self.store_selected_bytes(&bytes, &mask);
        Ok(())
    }

    fn wrap(&self) -> Result<(), IcedError> {
        let mut instruction = *self.instruction;
        let mut wrapper = Wrapper::default();
        let mut homes = Vec::new();
        let memory = self.operands.iter().position(|&operand| operand == Operand::Memory);
        if memory.is_some() {
            instruction.set_segment_prefix(Register::None);
            instruction.set_memory_base(BASE);
            instruction.set_memory_index(Register::None);
            instruction.set_memory_index_scale(1);
            instruction.set_memory_displacement64(8 * u64::from(NATIVE_MEMORY.0));
            instruction.set_memory_displ_size(8);
        }
        for (index, &operand) in self.operands.iter().enumerate() {
            if let Operand::General { slot, w: w @ (Width::W32 | Width::W64), .. } = operand {
                let stand_in = STAND_INS[homes.len()];
                let sized = if w == Width::W32 { stand_in.full_register32() } else { stand_in };
                instruction.set_op_register(index as u32, sized);
                homes.push((stand_in, slot));
            }
        }

        let mut factory = InstructionInfoFactory::new();
        let info = factory.info(&instruction);
        for used in info.used_registers() {
            let (register, access) = (used.register(), used.access());
            if register.is_vector_register() {
                // An AVX write is listed as one to all of the widest register.
                wrapper.bind_vector(register.number() as u16, register.size().min(32), access)?;
            } else if register.is_gpr() && register != BASE {
                let full = register.full_register();
                let home = homes.iter().find(|home| home.0 == full);
                let slot = home.map_or(Slot(full.number() as u16), |home| home.1);
                let access = if register.size() < 4 { OpAccess::ReadWrite } else { access };
                wrapper.bind(full, (slot, 1), [Code::Mov_r64_rm64, Code::Mov_rm64_r64], access)?;
            }
        }
        if instruction.rflags_read() != 0 {
            self.move_now(NATIVE_FLAGS, self.pack_flags());
            wrapper.before.push(Instruction::with1(Code::Push_rm64, in_slots(NATIVE_FLAGS, 0))?);
            wrapper.before.push(Instruction::with(Code::Popfq));
            wrapper.reads.push(NATIVE_FLAGS);
        }
        let sets_flags = instruction.rflags_modified() & RflagsBits::CF != 0;
        if sets_flags {
            wrapper.after.push(Instruction::with(Code::Pushfq));
            wrapper.after.push(Instruction::with1(Code::Pop_rm64, in_slots(NATIVE_FLAGS, 0))?);
            wrapper.writes.push(NATIVE_FLAGS);
        }
        if is_x87(&instruction) || is_mmx(&instruction) {
            wrapper.bind_x87()?;
        }

        let access = memory.map(|index| info.op_access(index as u32));
        let pieces = memory.map_or_else(Vec::new, |index| self.memory_pieces(self.size(index)));
        if access.is_some_and(reads) {
            for &(slot, place, w) in &pieces {
                self.move_now(slot, place.load(w));
                wrapper.reads.push(slot);
            }
        }
        let stores = if access.is_some_and(writes) { &pieces[..] } else { &[] };
        wrapper.writes.extend(stores.iter().map(|piece| piece.0));
        self.emitter.push_native(wrapper.finish(instruction)?);
        for &(slot, place, w) in stores {
            place.store(self.get(slot).low(w));
        }
        if sets_flags {
            self.unpack_flags(self.get(NATIVE_FLAGS));
        }
        Ok(())
    }

    fn move_now(&self, dst: Slot, value: super::value::Value<'_>) {
        self.emitter.push(crate::ir::Op::Move { w: value.w, dst, a: value.src() });
    }

    /// The memory operand in pieces of at most 64 bits, each with the slot that stands in for it.
    fn memory_pieces(&self, bytes: usize) -> Vec<(Slot, super::value::Place<'_>, Width)> {
        let place = self.vector_memory(bytes);
        let piece = |(slot, at): (u16, usize)| {
            (Slot(slot), place.offset(at as i64), Width::new(8 * (bytes - at).min(8) as u32))
        };
        (NATIVE_MEMORY.0..NATIVE_FLAGS.0).zip((0..bytes).step_by(8)).map(piece).collect()
    }
}

type Entry = unsafe extern "sysv64" fn(*mut u64);

/// The slots that a wrapper can touch. SSE needs its memory operand aligned to 16 bytes.
#[repr(align(16))]
struct Frame([u64; FRAME_SLOTS + 1]);

const FRAME_SLOTS: usize = NATIVE_FLAGS.index() + 1;

/// Runs an instruction on the processor. `slots` is indexed by slot number.
pub fn run_native(native: &Native, slots: &mut [u64]) {
    thread_local! {
        static LOADED: RefCell<FxHashMap<Box<[u8]>, Entry>> = RefCell::default();
    }
    let entry = LOADED.with_borrow_mut(|loaded| match loaded.get(&native.code) {
        Some(&entry) => entry,
        None => *loaded.entry(native.code.clone()).or_insert(load(&native.code)),
    });
    let mut frame = Frame([0; FRAME_SLOTS + 1]);
    let frame = &mut frame.0[NATIVE_MEMORY.index() % 2..];
    native.reads.iter().for_each(|slot| frame[slot.index()] = slots[slot.index()]);
    // SAFETY: `wrap` made the code. It runs an instruction that the host has and that cannot fault,
    // changes only caller-saved registers, and touches only the frame's slots.
    unsafe { entry(frame.as_mut_ptr()) };
    native.writes.iter().for_each(|slot| slots[slot.index()] = frame[slot.index()]);
}

/// Copies code to executable memory, for good.
fn load(code: &[u8]) -> Entry {
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, as long as the code, and never unmapped.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), code.len(), access, flags, -1, 0);
        assert!(start != libc::MAP_FAILED, "out of memory for a native instruction");
        start.cast::<u8>().copy_from(code.as_ptr(), code.len());
        let status = libc::mprotect(start, code.len(), libc::PROT_READ | libc::PROT_EXEC);
        assert!(status == 0, "this system does not let symx make memory executable");
        std::mem::transmute::<*mut libc::c_void, Entry>(start)
    }
}
