//! Loads and stores of up to eight bytes at concrete addresses.

use super::heap::Heap;
use super::memory::Access;
use super::observers::{Observer, Observers};
use super::page::{Byte, GUARDED, PAGE, UNINIT, assemble, locate};
use super::relevance::Event;
use super::{Machine, Stop, Value};
use crate::expr::Width;
use crate::ir::Addr;

impl Machine {
    /// Reads a whole number of bytes.
    #[inline]
    pub fn load(&mut self, addr: Addr, width: Width) -> Result<Value, Stop> {
        self.recorder.hear(Event::Read(addr, width.bytes() as u64));
        self.load_unheard(addr, width)
    }

    /// The same for an operation, which a trace has by itself.
    #[inline(always)]
    pub(super) fn load_unheard(&mut self, addr: Addr, width: Width) -> Result<Value, Stop> {
        let (number, at) = locate(addr);
        match self.cpu.tlb.readable(number).and_then(|page| page.number(at, width)) {
            Some(number) => Ok(Value::Known(number)),
            None => self.load_slowly(addr, width),
        }
    }

    #[inline(never)]
    fn load_slowly(&mut self, addr: Addr, width: Width) -> Result<Value, Stop> {
        let (number, at) = locate(addr);
        let mut guarded = true;
        if self.page(number).is_some()
            && let Some(page) = self.cpu.tlb.readable(number)
        {
            if let Some(term) = page.whole_term(&self.terms, at, width) {
                return Ok(Value::Term(term));
            } else if let Some(number) = page.number(at, width) {
                return Ok(Value::Known(number));
            }
            let shadow = page.shadow.get(at..at + width.bytes());
            let watches_uninit = self.state.memory.observers.watches_uninit();
            let wanted = if watches_uninit { GUARDED | UNINIT } else { GUARDED };
            guarded = shadow.is_none_or(|shadow| shadow.iter().any(|byte| byte & wanted != 0));
        }
        if guarded {
            self.begin_access(addr, width.bytes() as u64, Access::Read)?;
        }
        self.load_unchecked(addr, width)
    }

    /// Reads mapped memory without telling the observers.
    pub(super) fn load_unchecked(&mut self, addr: Addr, width: Width) -> Result<Value, Stop> {
        self.recorder.hear(Event::Read(addr, width.bytes() as u64));
        let mut bytes = [Byte::Uninit; 8];
        let bytes = &mut bytes[..width.bytes()];
        for (offset, byte) in (0..).zip(bytes.iter_mut()) {
            let addr = addr.offset(offset);
            let (number, at) = locate(addr);
            *byte = match self.page(number).map(|page| page.byte(at)) {
                Some(Byte::Uninit) => Byte::Part(self.backing.uninit(&mut self.terms, addr), 0),
                Some(byte) => byte,
                None => return Err(self.bad_access(addr, width.bytes() as u64, Access::Read)),
            };
        }
        Ok(assemble(&mut self.terms, bytes))
    }

    /// Writes the low `width` bits of `value`, a whole number of bytes.
    #[inline]
    pub fn store(&mut self, addr: Addr, width: Width, value: Value) -> Result<(), Stop> {
        self.store_unheard(addr, width, value)?;
        self.recorder.hear(Event::Wrote(addr, width.bytes() as u64));
        Ok(())
    }

    /// The same for an operation, which a trace has by itself.
    #[inline(always)]
    pub(super) fn store_unheard(
        &mut self,
        addr: Addr,
        width: Width,
        value: Value,
    ) -> Result<(), Stop> {
        let (number, at) = locate(addr);
        if let Value::Known(known) = value
            && self
                .cpu
                .tlb
                .writable(number)
                .is_some_and(|page| page.try_set_number(at, width, known))
        {
            return Ok(());
        }
        self.store_slowly(addr, width, value)
    }

    #[inline(never)]
    fn store_slowly(&mut self, addr: Addr, width: Width, value: Value) -> Result<(), Stop> {
        let (number, at) = locate(addr);
        let value = value.bits(&mut self.terms, 0, width);
        let stored = match value {
            Value::Known(known) => {
                self.page_mut(number).is_some_and(|page| page.try_set_number(at, width, known))
            }
            Value::Term(term) => {
                let len = self.terms.width(term).bytes();
                self.page_mut(number).is_some_and(|page| page.try_set_term(at, width, term, len))
            }
        };
        if stored {
            return Ok(());
        }
        self.begin_access(addr, width.bytes() as u64, Access::Write)?;
        self.store_unchecked(addr, width, value)
    }

    /// Writes mapped memory without telling the observers.
    pub(super) fn store_unchecked(
        &mut self,
        addr: Addr,
        width: Width,
        value: Value,
    ) -> Result<(), Stop> {
        for part in 0..width.bytes() {
            let byte = Byte::of(&self.terms, value, part);
            let (number, at) = locate(addr.offset(part as u64));
            match self.page_mut(number) {
                Some(page) => page.set_byte(at, byte),
                None => return Err(self.bad_access(addr, width.bytes() as u64, Access::Write)),
            }
        }
        Ok(())
    }

    /// Checks an access that is about to happen, and tells the observers of it.
    #[inline]
    pub(super) fn begin_access(
        &mut self,
        addr: Addr,
        len: u64,
        access: Access,
    ) -> Result<(), Stop> {
        self.check(addr, len, access)?;
        self.announce(addr, len, access)
    }

    /// Tells the observers of an access that is known to be allowed.
    #[inline(always)]
    pub(super) fn announce(&mut self, addr: Addr, len: u64, access: Access) -> Result<(), Stop> {
        if len == 0 { Ok(()) } else { Observers::on_access(self, addr, len, access) }
    }

    /// Checks that all `len` bytes may be accessed.
    pub(super) fn check(&mut self, addr: Addr, len: u64, access: Access) -> Result<(), Stop> {
        if len == 0 {
            return Ok(());
        }
        // What may be accessed in the heap is for its observer to say.
        if Heap::spans(addr) {
            self.recorder.hear(Event::Checked(addr));
        } else {
            self.check_mapped(addr, len, access)?;
        }
        Observers::check_access(self, addr, len, access)
    }

    fn check_mapped(&mut self, addr: Addr, len: u64, access: Access) -> Result<(), Stop> {
        let (number, at) = locate(addr);
        let is_cached = match access {
            Access::Read => self.cpu.tlb.readable(number).is_some(),
            Access::Write => self.cpu.tlb.writable(number).is_some(),
        };
        if is_cached && len <= (PAGE - at) as u64 {
            return Ok(());
        }
        let mut next = addr;
        while next.0 - addr.0 < len {
            next = self
                .allowed_until(next, access)
                .ok_or_else(|| self.bad_access(next, len, access))?;
        }
        Ok(())
    }
}
