//! What the unwind tables say about a frame.

use crate::ir::Addr;
use gimli::{EndianSlice, LittleEndian, Reader, UnwindSection};
use std::ops::Range;

type Bytes = EndianSlice<'static, LittleEndian>;
type Entry = gimli::FrameDescriptionEntry<Bytes>;

/// What a frame does with a panic that passes through one of its calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Landing {
    /// Nothing.
    Pass,
    /// Runs destructors from this address, then lets the panic go on.
    Cleanup(Addr),
    /// Catches it at this address. C++ may instead clean up there, if it wants another type.
    Catch(Addr),
    /// Aborts the process.
    Terminate,
}

unsafe extern "C" {
    fn _Unwind_Find_FDE(pc: u64, bases: *mut [usize; 3]) -> *const u8;
}

/// The entry of `.eh_frame` that covers `addr`, in whichever loaded object has it.
fn entry(addr: Addr) -> Option<Entry> {
    entry_in_section(addr).map(|(entry, ..)| entry)
}

/// The same, with as much of its section as it needs.
fn entry_in_section(addr: Addr) -> Option<(Entry, gimli::EhFrame<Bytes>, gimli::BaseAddresses)> {
    // SAFETY: the unwinder takes any address. An entry starts with its length and the distance
    // back to its common part, and both lie in a section that stays mapped.
    let (bytes, offset) = unsafe {
        let entry = _Unwind_Find_FDE(addr.0, &mut [0; 3]);
        if entry.is_null() {
            return None;
        }
        let [len, back] = entry.cast::<[u32; 2]>().read_unaligned().map(|word| word as usize);
        let offset = back.checked_sub(4)?;
        (std::slice::from_raw_parts(entry.sub(offset), offset + 4 + len), offset)
    };
    let bases = gimli::BaseAddresses::default().set_eh_frame(bytes.as_ptr() as u64);
    let section = gimli::EhFrame::new(bytes, LittleEndian);
    let offset = gimli::EhFrameOffset(offset);
    let entry = section.fde_from_offset(&bases, offset, gimli::EhFrame::cie_from_offset).ok()?;
    Some((entry, section, bases))
}

impl super::Image {
    /// How many bytes of a call's pushed arguments the unwinder pops before it enters the landing pad.
    pub fn pushed_arguments(&self, return_address: Addr) -> Option<u64> {
        let call = return_address.offset(u64::MAX);
        let (entry, section, bases) = entry_in_section(call)?;
        let mut context = gimli::UnwindContext::new();
        let row = entry.unwind_info_for_address(&section, &bases, &mut context, call.0).ok()?;
        Some(row.saved_args_size())
    }
}

pub fn function_range(addr: Addr) -> Option<Range<Addr>> {
    entry(addr).map(|entry| Addr(entry.initial_address())..Addr(entry.end_address()))
}

pub fn landing(return_address: Addr) -> Landing {
    let call = return_address.offset(u64::MAX);
    let Some(entry) = entry(call) else { return Landing::Terminate };
    match entry.lsda() {
        None | Some(gimli::Pointer::Direct(0)) => Landing::Pass,
        Some(gimli::Pointer::Direct(table)) => {
            search(table, Addr(entry.initial_address()), call).unwrap_or(Landing::Terminate)
        }
        Some(gimli::Pointer::Indirect(_)) => Landing::Terminate,
    }
}

/// A position in a compiler-written exception table, whose length is not recorded anywhere.
struct Cursor(u64);

impl Cursor {
    fn byte(&mut self) -> u8 {
        self.0 += 1;
        // SAFETY: the table is mapped, and is read only as far as its own contents say.
        unsafe { ((self.0 - 1) as *const u8).read() }
    }

    fn leb<T>(
        &mut self,
        read: fn(&mut EndianSlice<'_, LittleEndian>) -> gimli::Result<T>,
    ) -> Option<T> {
        let mut bytes = [0; 10];
        for byte in &mut bytes {
            *byte = self.byte();
            if *byte < 0x80 {
                break;
            }
        }
        read(&mut EndianSlice::new(&bytes, LittleEndian)).ok()
    }

    fn unsigned(&mut self) -> Option<u64> {
        self.leb(|bytes| bytes.read_uleb128())
    }

    fn signed(&mut self) -> Option<i64> {
        self.leb(|bytes| bytes.read_sleb128())
    }

    fn encoded(&mut self, encoding: u8) -> Option<u64> {
        match gimli::DwEhPe(encoding) {
            gimli::DW_EH_PE_uleb128 => self.unsigned(),
            gimli::DW_EH_PE_udata4 | gimli::DW_EH_PE_sdata4 => {
                Some(u32::from_le_bytes([(); 4].map(|()| self.byte())).into())
            }
            _ => None,
        }
    }
}

/// Looks a call up in a function's exception table. Rust, C and C++ share its format.
fn search(table: u64, function: Addr, call: Addr) -> Option<Landing> {
    const OMITTED: u8 = gimli::DW_EH_PE_omit.0;
    let mut cursor = Cursor(table);
    if cursor.byte() != OMITTED {
        return None;
    }
    if cursor.byte() != OMITTED {
        cursor.unsigned()?;
    }
    let encoding = cursor.byte();
    let actions = cursor.unsigned()? + cursor.0;
    while cursor.0 < actions {
        let start = function.offset(cursor.encoded(encoding)?);
        let end = start.offset(cursor.encoded(encoding)?);
        let (pad, action) = (cursor.encoded(encoding)?, cursor.unsigned()?);
        if !(start..end).contains(&call) {
            continue;
        }
        return match (pad, action) {
            (0, _) => Some(Landing::Pass),
            (_, 0) => Some(Landing::Cleanup(function.offset(pad))),
            _ => follow(Cursor(actions + action - 1), function.offset(pad)),
        };
    }
    None
}

/// Reads a chain of actions, which all share one landing pad. GCC puts a cleanup before the handlers.
fn follow(mut record: Cursor, pad: Addr) -> Option<Landing> {
    // A chain of filters alone is how rustc marks a call that must not unwind.
    let mut landing = Landing::Terminate;
    loop {
        match record.signed()? {
            1.. => return Some(Landing::Catch(pad)),
            0 => landing = Landing::Cleanup(pad),
            _ => {}
        }
        // The distance to the next record counts from where it is written.
        let link = record.0;
        match record.signed()? {
            0 => return Some(landing),
            distance => record = Cursor(link.wrapping_add_signed(distance)),
        }
    }
}
