//! The blocks that glibc made before the test began. They stay where they are, with no bounds.
//!
//! Two words precede such a block, and the second is the size of its *chunk* with three flag bits.
//! Chunks follow one another up to the page boundary at which their heap ends. So an address starts
//! a block only if the sizes lead from it to a page boundary. They are read from the snapshot, so
//! nothing that the test writes can pass for one.

use super::{Heap, MIN_ALIGN, no_block};
use crate::image::{Image, Object};
use crate::ir::Addr;
use crate::machine::{Machine, Stop};

const HEADER: u64 = 16;
const FLAGS: u64 = 7;
const PREVIOUS_IN_USE: u64 = 1;
const HAS_OWN_MAPPING: u64 = 2;
const HOST_PAGE: u64 = 4096;

impl Machine {
    /// How many bytes the block can hold, or the fault for freeing that address.
    pub(super) fn inherited_size(&self, block: Addr) -> Result<u64, Stop> {
        if let Some(&size) = self.inherited_sizes.borrow().get(&block) {
            return Ok(size);
        }
        let anonymous = self.image.region(block).filter(|it| it.object == Object::Other);
        if anonymous.is_some_and(|region| region.writable) {
            if !has_glibc_malloc(&self.image) {
                return Err(Stop::unsupported(
                    "freeing what another `malloc` made before the test",
                ));
            } else if let Some(size) = usable_size(&self.image, block) {
                self.inherited_sizes.borrow_mut().insert(block, size);
                return Ok(size);
            }
        }
        Err(no_block())
    }
}

impl Heap {
    /// Notes that the inherited block has been freed.
    pub(super) fn retire(&mut self, block: Addr) {
        let mut all = [self.retired.as_deref().unwrap_or_default(), &[block]].concat();
        all.sort_unstable();
        self.retired = Some(all.into());
    }
}

fn has_glibc_malloc(image: &Image) -> bool {
    let region = image.library_symbol("free").and_then(|free| image.region(free));
    region.is_some_and(|it| matches!(&it.object, Object::Library(name) if name.starts_with("libc.") || name.starts_with("libc-")))
}

fn usable_size(image: &Image, block: Addr) -> Option<u64> {
    let word = |addr: u64| {
        let mut bytes = [0; 8];
        image.read(Addr(addr), &mut bytes).then(|| u64::from_le_bytes(bytes))
    };
    let chunk = block.0.checked_sub(HEADER).filter(|it| it.is_multiple_of(MIN_ALIGN))?;
    let after = |chunk: u64, header: u64| {
        let size = header & !FLAGS;
        chunk.checked_add(size).filter(|_| size >= HEADER && size.is_multiple_of(MIN_ALIGN))
    };
    let header = word(chunk + 8)?;
    let end = after(chunk, header)?;
    if header & HAS_OWN_MAPPING != 0 {
        // The first word is then the distance from the start of the mapping.
        let start = chunk.checked_sub(word(chunk)?)?;
        return (start | end).is_multiple_of(HOST_PAGE).then(|| end - block.0);
    } else if word(end.checked_add(8)?)? & PREVIOUS_IN_USE == 0 {
        return None;
    }
    let mut next = end;
    while !next.is_multiple_of(HOST_PAGE) {
        let header = word(next.checked_add(8)?).filter(|it| it & HAS_OWN_MAPPING == 0)?;
        // A heap that has filled up ends with a chunk of no size.
        if header == PREVIOUS_IN_USE && (next + HEADER).is_multiple_of(HOST_PAGE) {
            break;
        }
        next = after(next, header)?;
    }
    // The block may use the first word of the next chunk.
    Some(end + 8 - block.0)
}
