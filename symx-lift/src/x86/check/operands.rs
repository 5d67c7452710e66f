//! Random and edge-case states, with addresses steered into the window.

use super::forms::{Form, decode, has_memory};
use super::processor::Arena;
use super::{Snapshot, Trial, WINDOW};
use crate::ir::{Addr, Slot};
use crate::x86::flags::RFLAGS;
use crate::x86::native::{is_mmx, is_x87};
use fastrand::Rng;
use iced_x86::{Decoder, Instruction, Mnemonic, OpKind, Register, RflagsBits};

/// A number whose lanes tend to sit at the edges of integer and float ranges.
fn word(rng: &mut Rng) -> u64 {
    let doubles =
        [0.0, 0.5, 1.0, 1.5, 2.5, 2147483647.5, 2f64.powi(63), 1e-310, f64::MAX, f64::INFINITY];
    let singles =
        [0.0, 0.5, 1.0, 1.5, 2.5, 2f32.powi(31), 2f32.powi(63), 1e-40, f32::MAX, f32::INFINITY];
    let (bits, floats) =
        [(8, false), (16, false), (32, false), (32, true), (64, false), (64, true)][rng.usize(..6)];
    let (mask, top) = (u64::MAX >> (64 - bits), 1u64 << (bits - 1));
    let mut lane = || match (floats, rng.u8(..8)) {
        (_, 0 | 1) => rng.u64(..),
        (false, 2) => rng.u64(..70),
        (false, 3) => 1 << rng.u32(..bits),
        (false, _) => [0, top][rng.usize(..2)].wrapping_add(rng.i64(-2..2) as u64),
        (true, kind) => {
            let at = rng.usize(..doubles.len());
            let scale = f64::from(rng.i32(-4000..4000)) / 8.0;
            let (double, single) =
                if kind == 2 { (scale, scale as f32) } else { (doubles[at], singles[at]) };
            let exact = if bits == 64 { double.to_bits() } else { single.to_bits().into() };
            // A neighbour of infinity is a signalling NaN, and one of zero a quiet one.
            exact.wrapping_add([0, 0, 1, u64::MAX][rng.usize(..4)]) ^ (rng.u64(..2) * top)
        }
    };
    (0..64).step_by(bits as usize).fold(0, |word, low| word | (lane() & mask) << low)
}

fn state(rng: &mut Rng, arena: &Arena) -> Snapshot {
    let mut state = Snapshot { pc: arena.next(), slots: [0; Slot::REGISTERS], memory: [0; WINDOW] };
    // Drawing from a small pool makes operands equal now and then.
    let pool: Vec<u64> = (0..rng.usize(2..24)).map(|_| word(rng)).collect();
    let mut draw = || pool[rng.usize(..pool.len())];
    for slot in (0..16).chain(Slot::vector(0, 0).index()..Slot::X87.index()) {
        state.slots[slot] = draw();
    }
    for bytes in state.memory.chunks_mut(8) {
        bytes.copy_from_slice(&draw().to_le_bytes());
    }
    for (flag, _) in RFLAGS {
        state.slots[Slot::flag(flag).index()] = rng.u64(..2);
    }
    state.combine_flags();
    state.slots[Slot::DIRECTION.index()] = rng.u64(..2);
    state.slots[Slot::FS_BASE.index()] = arena.fs_base;
    state.slots[Slot::X87_CONTROL.index()] = 0x37f;
    state.slots[Slot::RSP.index()] = arena.window.0 + 32;
    state
}

/// Puts three numbers on the x87 stack.
fn fill_x87(state: &mut Snapshot, rng: &mut Rng) {
    let mut image = [0u8; 112];
    (image[5], image[9]) = (5 << 3, 0xfc);
    for register in image[28..58].chunks_mut(10) {
        register[..8].copy_from_slice(&(word(rng) | 1 << 63).to_le_bytes());
        register[8..]
            .copy_from_slice(&(rng.u16(0x3ff8..0x4010) | rng.u16(..2) << 15).to_le_bytes());
    }
    super::processor::set_x87_image(state, &image);
}

/// Fills all eight MMX registers, as x87 code or MMX code may have left them.
fn fill_mmx(state: &mut Snapshot, rng: &mut Rng) {
    let mut image = [0u8; 112];
    image[5] = rng.u8(..8) << 3;
    image[8..10].fill([0, 0xff][rng.usize(..2)]);
    for register in image[28..108].chunks_mut(10) {
        register[..8].copy_from_slice(&word(rng).to_le_bytes());
        register[8..].fill(0xff);
    }
    super::processor::set_x87_image(state, &image);
}

fn home(register: Register) -> usize {
    register.full_register().number()
}

/// Makes the memory operand land in the window. Fails if this encoding cannot.
fn steer(bytes: &mut [u8], state: &mut Snapshot, window: Addr, rng: &mut Rng) -> Option<()> {
    let mut decoder = Decoder::with_ip(64, bytes, state.pc.0, 0);
    let instruction = decoder.decode();
    let offsets = decoder.get_constant_offsets(&instruction);
    let (base, index) = (instruction.memory_base(), instruction.memory_index());
    let mut target =
        window.0 + if rng.u8(..8) == 0 { WINDOW as u64 - rng.u64(1..=32) } else { 128 };
    // Only Intel's processors demand the alignment that the manual gives for these.
    let is_sha = instruction.cpuid_features() == [iced_x86::CpuidFeature::SHA];
    match if is_sha { 1 } else { rng.u8(..4) } {
        0 => target -= rng.u64(..32),
        1 => target &= !15,
        _ => target &= !3,
    }

    let fixed_base = !base.is_gpr() || home(base) == Slot::RSP.index();
    if index.is_vector_register() {
        let wide = instruction.is_vsib64();
        for quarter in 0..4 {
            let [low, high] = [(); 2].map(|()| rng.i64(-4..4) as u64);
            let lanes = if wide { low } else { low & 0xffff_ffff | high << 32 };
            state.slots[Slot::vector(index.number() as u16, quarter).index()] = lanes;
        }
    } else if index.is_gpr() && (fixed_base || instruction.mnemonic() == Mnemonic::Xlatb) {
        state.slots[home(index)] = rng.u64(..16);
    }
    let operand = instruction.op_kinds().position(|kind| kind == OpKind::Memory)?;
    let address =
        instruction.virtual_address(operand as u32, 0, |register, _, _| match register {
            Register::FS => Some(state.slots[Slot::FS_BASE.index()]),
            _ if register.is_gpr() => Some(state.slots[home(register)]),
            _ => Some(0),
        })?;
    let gap = target.wrapping_sub(address);
    if instruction.segment_prefix() == Register::FS && (fixed_base || base.is_gpr32()) {
        return None;
    } else if !fixed_base && (!index.is_gpr() || home(index) != home(base)) {
        state.slots[home(base)] = state.slots[home(base)].wrapping_add(gap);
        return Some(());
    }
    let field = &mut bytes[offsets.displacement_offset()..][..offsets.displacement_size()];
    (fixed_base && field.len() >= 4).then_some(())?;
    let mut old = [0; 8];
    old[..field.len()].copy_from_slice(field);
    field.copy_from_slice(&u64::from_le_bytes(old).wrapping_add(gap).to_le_bytes()[..field.len()]);
    Some(())
}

/// Keeps operands within what the manual defines, and within what can be observed safely.
fn restrict(instruction: &Instruction, state: &mut Snapshot, window: Addr, rng: &mut Rng) {
    use Mnemonic::*;
    let mut fill_memory = |value: u64, bytes: usize| {
        state
            .memory
            .chunks_mut(bytes)
            .for_each(|at| at.copy_from_slice(&value.to_le_bytes()[..bytes]));
    };
    match instruction.mnemonic() {
        Ldmxcsr | Vldmxcsr => fill_memory(0x1f80, 4),
        Fldcw => fill_memory(rng.u64(..16) << 8 | 0x7f, 2),
        // Every word is a control word that masks all exceptions, and so serves as the others too.
        Fldenv => {
            fill_memory(rng.u64(..) | 0x3f3f_3f3f_3f3f_3f3f, 8);
            fill_x87(state, rng);
        }
        Maskmovq | Maskmovdqu | Vmaskmovdqu => {
            state.slots[Slot::RDI.index()] = window.0 + rng.u64(64..192);
            fill_mmx(state, rng);
        }
        Clzero => state.slots[Slot::RAX.index()] = window.0 + rng.u64(..WINDOW as u64 + 8),
        Popfq => fill_memory(rng.u64(..) & 0xcd5, 8),
        Jmp | Call | Ret => {
            fill_memory(window.0, 8);
            for slot in (0..16).filter(|&slot| slot != Slot::RSP.index()) {
                state.slots[slot] = window.0 + rng.u64(..64);
            }
        }
        Leave => state.slots[Slot::RBP.index()] = window.0 + 64,
        Bt | Bts | Btr | Btc
            if has_memory(instruction) && instruction.op1_kind() == OpKind::Register =>
        {
            let offset = home(instruction.op1_register());
            if offset != Slot::RSP.index() {
                state.slots[offset] = rng.i64(-300..300) as u64;
            }
        }
        Div | Idiv if rng.bool() => state.slots[Slot::RDX.index()] = rng.i64(-1..2) as u64,
        Loop | Loope | Loopne | Jrcxz | Jecxz => state.slots[Slot::RCX.index()] = rng.u64(..3),
        _ if instruction.is_string_instruction() => {
            let count = rng.u64(..3);
            state.slots[Slot::RCX.index()] = count;
            for slot in [Slot::RSI, Slot::RDI] {
                let idle = count == 0 && instruction.has_rep_prefix();
                state.slots[slot.index()] = if idle { 0 } else { window.0 + 8 * rng.u64(8..24) };
            }
        }
        _ if is_x87(instruction) => fill_x87(state, rng),
        _ if is_mmx(instruction) => fill_mmx(state, rng),
        _ => {}
    }
}

/// False for a bit test that reaches out of the window, as its offset is also `rsp` or an address.
fn has_small_bit_offset(instruction: &Instruction, state: &Snapshot) -> bool {
    use Mnemonic::*;
    let reaches = matches!(instruction.mnemonic(), Bt | Bts | Btr | Btc)
        && has_memory(instruction)
        && instruction.op1_kind() == OpKind::Register;
    !reaches || (state.slots[home(instruction.op1_register())] as i64).unsigned_abs() <= 300
}

/// The flags that the manual leaves undefined, or `None` if it may leave the result undefined too.
fn undefined_flags(instruction: &Instruction, cl: Option<u64>) -> Option<u32> {
    use Mnemonic::*;
    let undefined = instruction.rflags_undefined();
    if matches!(instruction.mnemonic(), Rcl | Rcr) && instruction.try_immediate(1).ok() != Some(1) {
        // iced takes a whole turn through the carry for no rotation at all.
        return Some(undefined | RflagsBits::OF);
    } else if matches!(instruction.mnemonic(), Pause) && instruction.len() > 2 {
        return None;
    } else if !matches!(instruction.mnemonic(), Shl | Sal | Shr | Sar | Shld | Shrd) {
        return Some(undefined);
    }
    let bits = 8 * match instruction.op0_kind() {
        OpKind::Register => instruction.op0_register().size(),
        _ => instruction.memory_size().size(),
    };
    let count = instruction.try_immediate(instruction.op_count() - 1).ok().or(cl);
    match count.map_or(31, |count| count as usize & 31) {
        count if count < bits => Some(undefined),
        _ if matches!(instruction.mnemonic(), Shld | Shrd) => None,
        _ => Some(undefined | RflagsBits::CF),
    }
}

pub fn single(form: &Form, rng: &mut Rng, arena: &mut Arena) -> Trial {
    loop {
        let (mut bytes, mut before) = (form.vary(rng), state(rng, arena));
        let instruction = decode(&bytes, before.pc);
        restrict(&instruction, &mut before, arena.window, rng);
        let steered = !has_memory(&instruction)
            || steer(&mut bytes, &mut before, arena.window, rng).is_some();
        let cl = before.slots[Slot::RCX.index()];
        if steered
            && has_small_bit_offset(&instruction, &before)
            && let Some(undefined_flags) = undefined_flags(&instruction, Some(cl))
        {
            arena.append(&bytes);
            let (instructions, window) = (vec![instruction], arena.window);
            return Trial { instructions, bytes, window, before, after: None, undefined_flags };
        }
    }
}

/// Several instructions on few registers, cut into blocks at random. This tests what lifting carries
/// from one instruction to the next: constants, dead values and live flags.
pub fn sequence(forms: &[&Form], rng: &mut Rng, arena: &mut Arena) -> Trial {
    let idioms: [&[u8]; 8] = [
        &[0xeb, 0x00],             // jmp +0
        &[0x31, 0xd2],             // xor edx, edx
        &[0x99],                   // cdq
        &[0x48, 0x99],             // cqo
        &[0xf7, 0xf9],             // idiv ecx
        &[0x48, 0xf7, 0xf9],       // idiv rcx
        &[0xf7, 0xf1],             // div ecx
        &[0xb9, 0x03, 0, 0, 0x00], // mov ecx, 3
    ];
    let before = state(rng, arena);
    let (mut bytes, mut instructions, mut undefined) = (Vec::new(), Vec::new(), 0);
    let len = rng.usize(2..10);
    while instructions.len() < len {
        let next = match rng.u8(..4) {
            0 => idioms[rng.usize(..idioms.len())].to_vec(),
            _ => forms[rng.usize(..forms.len())].vary(rng),
        };
        let instruction = decode(&next, before.pc);
        let is_crowded = |index| home(instruction.op_register(index)) < 4;
        let registers =
            (0..instruction.op_count()).filter(|&at| instruction.op_kind(at) == OpKind::Register);
        if registers.into_iter().all(is_crowded)
            && instruction.rflags_read() & undefined == 0
            && let Some(newly) = undefined_flags(&instruction, None)
        {
            // A shift by `cl` may leave the flags as they were.
            let by_cl = instruction.op_count() > 1
                && instruction.op_register(instruction.op_count() - 1) == Register::CL;
            undefined = undefined & !if by_cl { 0 } else { instruction.rflags_modified() } | newly;
            bytes.extend(next);
            instructions.push(instruction);
        }
    }
    arena.append(&bytes);
    Trial {
        instructions,
        bytes,
        window: arena.window,
        before,
        after: None,
        undefined_flags: undefined,
    }
}
