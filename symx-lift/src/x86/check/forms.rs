//! Finds every instruction form by decoding the whole opcode space.

use crate::ir::{Addr, Block};
use crate::x86::native::host_has;
use fastrand::Rng;
use iced_x86::{Code, Decoder, DecoderOptions, EncodingKind, FlowControl, Instruction, OpKind};
use std::collections::BTreeMap;
use std::sync::LazyLock;

/// An opcode with one choice between a register, memory and a broadcast.
pub struct Form {
    pub instruction: Instruction,
    /// Each byte of the encoding, and the bits of it that only choose operands.
    template: Vec<(u8, u8)>,
}

type Key = (Code, bool, bool);

fn key(instruction: &Instruction) -> Key {
    (instruction.code(), has_memory(instruction), instruction.is_broadcast())
}

pub fn has_memory(instruction: &Instruction) -> bool {
    instruction.op_kinds().any(|kind| kind == OpKind::Memory)
}

pub fn decode(bytes: &[u8], at: Addr) -> Instruction {
    Decoder::with_ip(64, bytes, at.0, DecoderOptions::NONE).decode()
}

/// Everything that can come before an opcode byte, with its operand bits.
fn leads() -> Vec<Vec<(u8, u8)>> {
    let mut leads = Vec::new();
    let fixed = |bytes: &[u8]| bytes.iter().map(|&byte| (byte, 0)).collect::<Vec<_>>();
    for prefix in [&[][..], &[0x66], &[0xf2], &[0xf3], &[0x66, 0xf2], &[0x66, 0xf3], &[0x67]] {
        for map in [&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]] {
            for rex in [0x40, 0x48] {
                leads.push([fixed(prefix), vec![(rex, 7)], fixed(map)].concat());
            }
        }
    }
    for (map, rest) in (1..4).flat_map(|map| (0..16).map(move |rest| (map, rest))) {
        let (prefix, long, wide) = (rest & 3, rest >> 2 & 1, rest >> 3);
        let operands = 0x78 | wide << 7 | prefix;
        leads.push(vec![(0xc4, 0), (0xe0 | map, 0xe0), (operands | long << 2, 0x78)]);
        for broadcast in [0, 0x10] {
            let last = 0x08 | long << 5 | broadcast;
            leads.push(vec![(0x62, 0), (0xf0 | map, 0xa0), (operands | 4, 0x78), (last, 0)]);
        }
    }
    leads
}

pub fn all_forms() -> &'static [Form] {
    static FORMS: LazyLock<Vec<Form>> = LazyLock::new(|| {
        let mut forms = BTreeMap::new();
        for lead in leads() {
            let legacy = !matches!(lead[0].0, 0xc4 | 0x62);
            for opcode in 0..=0xff {
                // Only in these groups does the opcode go on into the operand byte.
                let modrms: Vec<u8> = match opcode {
                    0x01 | 0x1e | 0xae | 0xd8..=0xdf if legacy => {
                        (0..0x40).step_by(8).chain(0xc0..=0xff).collect()
                    }
                    0x00
                    | 0x0d
                    | 0x18
                    | 0x71..=0x73
                    | 0x80..=0x83
                    | 0xae
                    | 0xba
                    | 0xc0
                    | 0xc1
                    | 0xc6
                    | 0xc7
                    | 0xd0..=0xd3
                    | 0xf3
                    | 0xf6
                    | 0xf7
                    | 0xfe
                    | 0xff => (0..8).flat_map(|reg| [reg << 3, 0xc0 | reg << 3]).collect(),
                    _ => vec![0x00, 0x0c, 0xca],
                };
                let mut bytes: Vec<u8> =
                    lead.iter().map(|byte| byte.0).chain([opcode, 0, 0x10]).collect();
                bytes.resize(16, 0);
                for modrm in modrms {
                    bytes[lead.len() + 1] = modrm;
                    let instruction = decode(&bytes, Addr(0));
                    // An opcode that is itself a prefix has been seen under another lead.
                    let is_prefix = matches!(opcode, 0x0f | 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x62 | 0x64..=0x67 | 0xc4 | 0xc5 | 0xf0 | 0xf2 | 0xf3)
                        && lead.last().is_some_and(|last| last.1 == 7);
                    if !instruction.is_invalid() && !is_prefix {
                        forms.entry(key(&instruction)).or_insert_with(|| {
                            let tail = bytes[lead.len() + 1..].iter().map(|&byte| (byte, 0xff));
                            let template =
                                lead.iter().copied().chain([(opcode, 7)]).chain(tail).collect();
                            Form { instruction, template }
                        });
                    }
                }
            }
        }
        forms.into_values().collect()
    });
    &FORMS
}

impl Form {
    /// This form alone, with whatever operands it was found with.
    pub fn lift(&self) -> Block {
        let bytes = self.template[..self.instruction.len()].iter().map(|byte| byte.0);
        let code: Vec<u8> = bytes.chain(super::EPILOGUE).collect();
        crate::x86::lift(Addr(0), &|at| code.get(at.0 as usize..))
    }

    pub fn runs_on_host(&self) -> bool {
        self.instruction.cpuid_features().iter().all(|&feature| host_has(feature) != Some(false))
    }

    /// Whether it computes on general registers and falls through.
    pub(super) fn is_simple(&self) -> bool {
        let instruction = &self.instruction;
        let is_plain = |index| match instruction.op_kind(index) {
            OpKind::Register => instruction.op_register(index).is_gpr(),
            _ => instruction.try_immediate(index).is_ok(),
        };
        instruction.flow_control() == FlowControl::Next
            && !instruction.is_stack_instruction()
            && !instruction.is_privileged()
            && instruction.mnemonic() != iced_x86::Mnemonic::Clzero
            && instruction.code().mnemonic() != iced_x86::Mnemonic::Reservednop
            && self.lift().native.is_empty()
            && (0..instruction.op_count()).all(is_plain)
    }

    /// An encoding of this form with random operands and prefixes.
    pub(super) fn vary(&self, rng: &mut Rng) -> Vec<u8> {
        let legacy = self.instruction.encoding() == EncodingKind::Legacy;
        loop {
            let mut bytes = Vec::new();
            match rng.u8(..16) {
                0 if has_memory(&self.instruction) => bytes.push(0x64),
                1 if has_memory(&self.instruction) => bytes.push(0x67),
                2 if legacy => bytes.push(0xf0),
                3.. if self.instruction.is_string_instruction() => bytes.push(rng.u8(0xf2..=0xf3)),
                _ => {}
            }
            // Without REX, the registers `ah` to `bh` can be named.
            let mut drop_rex = legacy && rng.bool();
            for &(byte, free) in &self.template {
                if std::mem::take(&mut drop_rex) && (byte, free) == (0x40, 7) {
                    continue;
                }
                let small = byte == 0 && rng.bool();
                let noise = if small { rng.u8(..34) } else { rng.u8(..) };
                bytes.push(if rng.u8(..4) == 0 { byte } else { byte ^ noise & free });
            }
            let instruction = decode(&bytes, Addr(0));
            if key(&instruction) == key(&self.instruction) {
                bytes.truncate(instruction.len());
                return bytes;
            }
        }
    }
}
