//! Reading, writing and copying runs of bytes, a page at a time.
//!
//! An untouched page is read without making a copy of it, so a large block of zeros costs no memory.
//! Long runs count as steps, which gives the explorer's budgets their turn.

use super::memory::Access;
use super::page::{Byte, PAGE, locate};
use super::relevance::Event;
use super::{Contents, Machine, Need, Stop, Value};
use crate::expr::Width;
use crate::ir::Addr;
use crate::tuning::machine::{MAX_RUN, MAX_VALUES, STEPS_PER_PAGE};

/// Holds the part of a page that is being copied.
#[derive(Default)]
pub struct Scratch {
    plain: Vec<u8>,
    mixed: Vec<Byte>,
}

/// How many bytes, from the first on, are plain numbers.
fn plain_prefix(shadow: &[u8]) -> usize {
    if shadow.first() == Some(&0) && *shadow == [0; PAGE][..shadow.len()] {
        return shadow.len();
    }
    shadow.iter().position(|&byte| byte != 0).unwrap_or(shadow.len())
}

/// How many of `most` bytes from `addr` on lie in its page.
fn within_page(addr: Addr, most: u64) -> usize {
    most.min((PAGE - locate(addr).1) as u64) as usize
}

impl Machine {
    /// Counts work on `len` bytes as steps. Less than a page is free.
    pub fn charge(&mut self, len: u64) {
        self.steps += len / PAGE as u64 * STEPS_PER_PAGE;
    }

    /// Checks that all `len` bytes may be read.
    pub fn check_read(&mut self, addr: Addr, len: u64) -> Result<(), Stop> {
        self.check(addr, len, Access::Read)
    }

    /// Checks that all `len` bytes may be written. Writing them then asks no question.
    pub fn check_write(&mut self, addr: Addr, len: u64) -> Result<(), Stop> {
        self.check(addr, len, Access::Write)
    }

    fn begin_run(&mut self, addr: Addr, len: u64, most: u64, access: Access) -> Result<(), Stop> {
        self.check(addr, len, access)?;
        self.check_lent(addr, len, access)?;
        if len > most {
            return Err(Stop::unsupported(format!("a single {}", access.describe(len))));
        }
        self.announce(addr, len, access)?;
        self.charge(len);
        Ok(())
    }

    /// The plain numbers from `from` on, up to `most` or the end of its page. It is empty if the first
    /// byte needs [`Self::load`], which is so for any byte that it may be wrong to read.
    pub fn plain(&mut self, from: Addr, most: u64) -> &[u8] {
        let ((number, at), len) = (locate(from), within_page(from, most));
        if let Some(Byte::Known(byte)) = self.uniform(number) {
            self.recorder.hear(Event::Read(from, len as u64));
            self.scratch.plain.clear();
            self.scratch.plain.extend_from_slice(&[byte; PAGE][..len]);
            return &self.scratch.plain;
        }
        let len = self.page(number).map_or(0, |page| plain_prefix(&page.shadow[at..at + len]));
        self.recorder.hear(Event::Read(from, len as u64));
        self.page(number).map_or(&[], |page| &page.bytes[at..at + len])
    }

    /// How many of the first `most` bytes at `a` and at `b` are the same plain numbers.
    pub fn common_prefix(&mut self, a: Addr, b: Addr, most: u64) -> u64 {
        let (mut done, mut copy) = (0, [0; PAGE]);
        while done < most {
            let room = within_page(b.offset(done), most - done);
            let left = self.plain(a.offset(done), room as u64);
            let len = left.len();
            copy[..len].copy_from_slice(left);
            let right = self.plain(b.offset(done), len as u64);
            if len == 0 || *right != copy[..len] {
                done += right.iter().zip(&copy).take_while(|(a, b)| a == b).count() as u64;
                break;
            }
            done += len as u64;
        }
        self.charge(done);
        done
    }

    /// The byte at `addr`, which [`Self::check_read`] has accepted.
    pub fn checked_byte(&mut self, addr: Addr) -> Result<Value, Stop> {
        self.announce(addr, 1, Access::Read)?;
        self.load_unchecked(addr, Width::W8)
    }

    /// As `memmove`.
    pub fn copy(&mut self, to: Addr, from: Addr, len: u64) -> Result<(), Stop> {
        self.begin_run(from, len, MAX_RUN, Access::Read)?;
        self.begin_run(to, len, MAX_RUN, Access::Write)?;
        let backward = to.0.wrapping_sub(from.0) < len;
        let mut left = len;
        while left > 0 {
            let (offset, run) = if backward {
                let room = |base: Addr| locate(base.offset(left - 1)).1 as u64 + 1;
                let run = left.min(room(to)).min(room(from));
                (left - run, run)
            } else {
                let room = |base: Addr| within_page(base.offset(len - left), left) as u64;
                (len - left, room(to).min(room(from)))
            };
            self.copy_within_pages(to.offset(offset), from.offset(offset), run as usize)
                .ok_or_else(|| self.bad_access(to, len, Access::Write))?;
            left -= run;
        }
        self.recorder.hear(Event::Copied { to, from, len });
        Ok(())
    }

    fn copy_within_pages(&mut self, to: Addr, from: Addr, len: usize) -> Option<()> {
        let ((source, start), (target, at)) = (locate(from), locate(to));
        if let Some(byte) = self.uniform(source)
            && (byte != Byte::Uninit || self.uniform(target) == Some(byte))
        {
            return self.fill_within_page(to, byte, len);
        }
        self.page(source)?;
        let (page, scratch) = (self.cpu.tlb.readable(source)?, &mut self.scratch);
        scratch.plain.clear();
        scratch.mixed.clear();
        if plain_prefix(&page.shadow[start..start + len]) == len {
            scratch.plain.extend_from_slice(&page.bytes[start..start + len]);
        } else {
            scratch.mixed.extend((start..start + len).map(|at| page.byte(at)));
            self.tell_uninit_apart(to, from);
        }
        self.page_mut(target)?;
        let page = self.cpu.tlb.writable(target)?;
        page.set_known(at, &self.scratch.plain);
        (at..).zip(&self.scratch.mixed).for_each(|(at, &byte)| page.set_byte(at, byte));
        Some(())
    }

    /// An uninitialized byte reads as the symbol of its address. One that is copied to where that
    /// symbol may stand for an earlier byte takes the symbol of its source along.
    fn tell_uninit_apart(&mut self, to: Addr, from: Addr) {
        let memory = &self.state.memory;
        let is_unread = || {
            memory.heap.block(to).is_some_and(|block| block.contents == Contents::Uninit)
                && memory.pages.get(locate(to).0).is_none()
        };
        if !self.scratch.mixed.contains(&Byte::Uninit) || is_unread() {
            return;
        }
        for (offset, byte) in (0..).zip(&mut self.scratch.mixed) {
            if *byte == Byte::Uninit && self.backing.has_uninit(to.offset(offset)) {
                *byte = Byte::Part(self.backing.uninit(&mut self.terms, from.offset(offset)), 0);
            }
        }
    }

    /// As `memset`, with the low byte of `value`.
    pub fn fill(&mut self, to: Addr, value: Value, len: u64) -> Result<(), Stop> {
        self.begin_run(to, len, MAX_RUN, Access::Write)?;
        let byte = Byte::of(&self.terms, value, 0);
        let mut done = 0;
        while done < len {
            let run = within_page(to.offset(done), len - done);
            self.fill_within_page(to.offset(done), byte, run)
                .ok_or_else(|| self.bad_access(to, len, Access::Write))?;
            done += run as u64;
        }
        self.recorder.hear(Event::Wrote(to, len));
        Ok(())
    }

    fn fill_within_page(&mut self, to: Addr, byte: Byte, len: usize) -> Option<()> {
        let (number, at) = locate(to);
        if self.uniform(number) != Some(byte) {
            let page = self.page_mut(number)?;
            match byte {
                Byte::Known(byte) => page.set_known(at, &[byte; PAGE][..len]),
                _ => (at..at + len).for_each(|at| page.set_byte(at, byte)),
            }
        }
        Some(())
    }

    /// Gives each of `len` checked bytes to `convert`, but for plain numbers, which go to `known`.
    fn read_with<T>(
        &mut self,
        (from, len): (Addr, u64),
        known: impl Fn(u8) -> T,
        convert: impl Fn(&mut Self, Value) -> Result<T, Stop>,
    ) -> Result<Vec<T>, Stop> {
        let mut all = Vec::with_capacity(len as usize);
        while (all.len() as u64) < len {
            let addr = from.offset(all.len() as u64);
            match self.plain(addr, len - all.len() as u64) {
                [] => {
                    let value = self.load_unchecked(addr, Width::W8)?;
                    all.push(convert(self, value)?);
                }
                plain => all.extend(plain.iter().map(|&byte| known(byte))),
            }
        }
        Ok(all)
    }

    /// The bytes at `from`, each a value of at most eight bits.
    pub fn read_values(&mut self, from: Addr, len: u64) -> Result<Vec<Value>, Stop> {
        self.begin_run(from, len, MAX_VALUES, Access::Read)?;
        self.read_with((from, len), |byte| Value::Known(byte.into()), |_, value| Ok(value))
    }

    /// The bytes at `from`, concretized.
    pub fn read_bytes(&mut self, from: Addr, len: u64) -> Result<Vec<u8>, Stop> {
        self.begin_run(from, len, MAX_RUN, Access::Read)?;
        self.read_with((from, len), |it| it, |m, it| Ok(m.concrete(it, Need::Foreign)? as u8))
    }

    /// The bytes at `from`, if they are all numbers.
    pub fn read_known(&mut self, from: Addr, len: u64) -> Result<Option<Vec<u8>>, Stop> {
        self.begin_run(from, len, MAX_RUN, Access::Read)?;
        let mut all = Vec::new();
        while (all.len() as u64) < len {
            let addr = from.offset(all.len() as u64);
            match self.plain(addr, len - all.len() as u64) {
                [] => match self.load_unchecked(addr, Width::W8)? {
                    Value::Known(byte) => all.push(byte as u8),
                    Value::Term(_) => return Ok(None),
                },
                plain => all.extend_from_slice(plain),
            }
        }
        Ok(Some(all))
    }

    /// Writes one byte for each value.
    pub fn write_values(&mut self, to: Addr, values: &[Value]) -> Result<(), Stop> {
        self.begin_run(to, values.len() as u64, MAX_RUN, Access::Write)?;
        for (offset, value) in (0..).zip(values) {
            let value = value.bits(&mut self.terms, 0, Width::W8);
            self.store_unchecked(to.offset(offset), Width::W8, value)?;
        }
        self.recorder.hear(Event::Wrote(to, values.len() as u64));
        Ok(())
    }

    pub fn write_bytes(&mut self, mut to: Addr, mut bytes: &[u8]) -> Result<(), Stop> {
        self.begin_run(to, bytes.len() as u64, MAX_RUN, Access::Write)?;
        self.recorder.hear(Event::Wrote(to, bytes.len() as u64));
        while !bytes.is_empty() {
            let (number, at) = locate(to);
            let (run, rest) = bytes.split_at(within_page(to, bytes.len() as u64));
            match self.page_mut(number) {
                Some(page) => page.set_known(at, run),
                None => return Err(self.bad_access(to, bytes.len() as u64, Access::Write)),
            }
            (to, bytes) = (to.offset(run.len() as u64), rest);
        }
        Ok(())
    }

    /// The bytes before the first zero at `from`, concretized.
    pub fn read_c_string(&mut self, from: Addr) -> Result<Vec<u8>, Stop> {
        let mut bytes = Vec::new();
        while (bytes.len() as u64) < MAX_VALUES {
            let value = self.load(from.offset(bytes.len() as u64), Width::W8)?;
            match self.concrete(value, Need::Foreign)? {
                0 => {
                    self.charge(bytes.len() as u64);
                    return Ok(bytes);
                }
                byte => bytes.push(byte as u8),
            }
        }
        Err(Stop::unsupported("a name or format of more than 16 MiB"))
    }
}
