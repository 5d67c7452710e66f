//! Which imported function a call in the test binary names.

use super::Image;
use crate::ir::Addr;
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind};

impl Image {
    /// The import that the call which returns to `returns_to` goes through, if that is plain to see.
    pub fn imported_by_call(&self, returns_to: Addr) -> Option<&'static str> {
        let function = self.symbols.own_function_at(returns_to.offset(u64::MAX))?;
        let code = self.code(function.start)?.get(..(returns_to.0 - function.start.0) as usize)?;
        let decoder = Decoder::with_ip(64, code, function.start.0, DecoderOptions::NONE);
        let mut all: Vec<Instruction> = decoder.into_iter().collect();
        let call = all.pop().filter(|it| it.mnemonic() == Mnemonic::Call)?;
        let through = match call.op0_kind() {
            OpKind::NearBranch64 => {
                let stub = Addr(call.near_branch_target());
                let decoder = Decoder::with_ip(64, self.code(stub)?, stub.0, DecoderOptions::NONE);
                let first = decoder.into_iter().find(|it| it.mnemonic() != Mnemonic::Endbr64);
                first.filter(|it| it.mnemonic() == Mnemonic::Jmp)?
            }
            // Another way may lead to the call, but not into the middle of these two.
            OpKind::Register => all.pop().filter(|it| {
                it.mnemonic() == Mnemonic::Mov && it.op0_register() == call.op0_register()
            })?,
            _ => call,
        };
        let slot = through.is_ip_rel_memory_operand().then(|| through.ip_rel_memory_address())?;
        self.elf.import_at(slot)
    }
}
