//! Reading, writing and copying runs of bytes.

use super::memory::Access;
use super::page::{Byte, PAGE, locate};
use super::{Machine, Need, Stop, Value};
use crate::expr::Width;
use crate::ir::Addr;

/// Touching more than this at once would take the engine several times as much memory.
const MAX_RUN: u64 = 1 << 28;

/// Holds the part of a page that is being copied.
#[derive(Default)]
pub struct Scratch {
    plain: Vec<u8>,
    mixed: Vec<Byte>,
}

fn is_plain(shadow: &[u8]) -> bool {
    shadow.iter().fold(0, |any, byte| any | byte) == 0
}

impl Machine {
    fn check_run(&mut self, addr: Addr, len: u64, access: Access) -> Result<(), Stop> {
        if len <= MAX_RUN {
            return self.check(addr, len, access);
        }
        self.check(addr.offset(len - 1), 1, access)?;
        Err(Stop::unsupported(format!("a single {}", access.describe(len))))
    }

    /// As `memmove`.
    pub fn copy(&mut self, to: Addr, from: Addr, len: u64) -> Result<(), Stop> {
        self.check_run(from, len, Access::Read)?;
        self.check_run(to, len, Access::Write)?;
        let backward = to.0.wrapping_sub(from.0) < len;
        let mut left = len;
        while left > 0 {
            let (offset, run) = if backward {
                let room = |base: Addr| locate(base.offset(left - 1)).1 as u64 + 1;
                let run = left.min(room(to)).min(room(from));
                (left - run, run)
            } else {
                let room = |base: Addr| (PAGE - locate(base.offset(len - left)).1) as u64;
                (len - left, left.min(room(to)).min(room(from)))
            };
            self.copy_within_pages(to.offset(offset), from.offset(offset), run as usize)
                .ok_or_else(|| self.bad_access(to, len, Access::Write))?;
            left -= run;
        }
        Ok(())
    }

    fn copy_within_pages(&mut self, to: Addr, from: Addr, len: usize) -> Option<()> {
        let ((source, start), (target, at)) = (locate(from), locate(to));
        self.page(source)?;
        let (page, scratch) = (self.cpu.tlb.readable(source)?, &mut self.scratch);
        scratch.plain.clear();
        scratch.mixed.clear();
        if is_plain(&page.shadow[start..start + len]) {
            scratch.plain.extend_from_slice(&page.bytes[start..start + len]);
        } else {
            scratch.mixed.extend((start..start + len).map(|at| page.byte(at)));
        }
        self.page_mut(target)?;
        let page = self.cpu.tlb.writable(target)?;
        page.set_known(at, &self.scratch.plain);
        (at..).zip(&self.scratch.mixed).for_each(|(at, &byte)| page.set_byte(at, byte));
        Some(())
    }

    /// As `memset`, with the low byte of `value`.
    pub fn fill(&mut self, to: Addr, value: Value, len: u64) -> Result<(), Stop> {
        self.check_run(to, len, Access::Write)?;
        let byte = Byte::of(&self.terms, value, 0);
        let mut done = 0;
        while done < len {
            let (number, at) = locate(to.offset(done));
            let run = (len - done).min((PAGE - at) as u64) as usize;
            match (self.page_mut(number), byte) {
                (Some(page), Byte::Known(byte)) => page.set_known(at, &[byte; PAGE][..run]),
                (Some(page), _) => (at..at + run).for_each(|at| page.set_byte(at, byte)),
                (None, _) => return Err(self.bad_access(to, len, Access::Write)),
            }
            done += run as u64;
        }
        Ok(())
    }

    /// The bytes at `from`, each a value of at most eight bits.
    pub fn read_values(&mut self, from: Addr, len: u64) -> Result<Vec<Value>, Stop> {
        self.check_run(from, len, Access::Read)?;
        (0..len).map(|offset| self.load(from.offset(offset), Width::W8)).collect()
    }

    /// Writes one byte for each value.
    pub fn write_values(&mut self, to: Addr, values: &[Value]) -> Result<(), Stop> {
        self.check_run(to, values.len() as u64, Access::Write)?;
        (0..)
            .zip(values)
            .try_for_each(|(offset, &value)| self.store(to.offset(offset), Width::W8, value))
    }

    /// The bytes at `from`, concretized.
    pub fn read_bytes(&mut self, from: Addr, len: u64) -> Result<Vec<u8>, Stop> {
        let values = self.read_values(from, len)?;
        values.into_iter().map(|value| Ok(self.concrete(value, Need::Foreign)? as u8)).collect()
    }

    pub fn write_bytes(&mut self, to: Addr, bytes: &[u8]) -> Result<(), Stop> {
        let values: Vec<Value> = bytes.iter().map(|&byte| Value::Known(byte.into())).collect();
        self.write_values(to, &values)
    }

    /// The bytes before the first zero at `from`, concretized.
    pub fn read_c_string(&mut self, from: Addr) -> Result<Vec<u8>, Stop> {
        let mut bytes = Vec::new();
        loop {
            let value = self.load(from.offset(bytes.len() as u64), Width::W8)?;
            match self.concrete(value, Need::Foreign)? {
                0 => return Ok(bytes),
                byte => bytes.push(byte as u8),
            }
        }
    }
}
