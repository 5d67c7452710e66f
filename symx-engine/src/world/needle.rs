//! std's search for a `&str` that is symbolic.
//!
//! std first compares the needle's bytes with each other, to work out how far it may skip. That forks
//! on their order, and changes no match. So the searcher is given the values with which its own code
//! tries each position in turn. Its fields are private, and are found by making two real ones.

use super::{Call, Registry};
use crate::expr::Width;
use crate::ir::Addr;
use crate::machine::{Stop, Value};
use crate::tuning::world::NAIVE_NEEDLE;

/// What one word of a searcher is set to.
#[derive(Clone, Copy)]
pub enum Field {
    Argument(usize),
    Number(u64),
}

/// The arguments after the place for the result.
const HAYSTACK: usize = 1;
const HAYSTACK_LEN: usize = 2;
const NEEDLE: usize = 3;
const NEEDLE_LEN: usize = 4;

/// Haystacks, each with its needle. The first needle has a period, and the second has none.
const PROBES: [[&str; 2]; 2] = [["123456789", "acba"], ["1234567890", "abcdef"]];
const UNWRITTEN: u64 = 0x5a5a_5a5a_5a5a_5a5a;

pub fn register(registry: &mut Registry) {
    // The two schemes of mangling name it differently.
    registry.rust("<core::str::pattern::StrSearcher>::new", new_searcher);
    registry.rust("core::str::pattern::StrSearcher::new", new_searcher);
}

fn new_searcher(call: &mut Call) -> Result<(), Stop> {
    let entry = call.m.state.pc;
    if is_symbolic(call)? && call.world.is_global(call.m, entry) {
        let fields = call.world.searcher.get_or_insert_with(|| find_fields(entry)).clone();
        if let Some(fields) = fields {
            let result = call.pointer(0)?;
            call.m.check_write(result, 8 * fields.len() as u64)?;
            for (offset, field) in (0..).step_by(8).zip(fields) {
                let value = match field {
                    Field::Argument(index) => call.m.argument(index),
                    Field::Number(number) => Value::Known(number),
                };
                call.m.store(result.offset(offset), Width::W64, value)?;
            }
            return call.finish(result.0);
        }
    }
    call.decline()
}

/// Whether the needle is short, readable, written and not all numbers.
fn is_symbolic(call: &mut Call) -> Result<bool, Stop> {
    let m = &mut *call.m;
    let (Value::Known(start), Value::Known(len @ 1..=NAIVE_NEEDLE)) =
        (m.argument(NEEDLE), m.argument(NEEDLE_LEN))
    else {
        return Ok(false);
    };
    if m.check_read(Addr(start), len).is_err() || m.read_known(Addr(start), len)?.is_some() {
        return Ok(false);
    }
    let bytes = m.read_values(Addr(start), len)?;
    Ok(!bytes.into_iter().any(|byte| m.is_tainted(byte)))
}

/// `None` unless the real searchers have just the words that are expected.
fn find_fields(entry: Addr) -> Option<Vec<Field>> {
    type New = extern "C" fn(&mut [u64; 64], *const u8, usize, *const u8, usize);
    // SAFETY: this process has the same code, which only reads the texts. Rust passes each as two
    // words, and returns a large value through a pointer.
    let new = unsafe { std::mem::transmute::<u64, New>(entry.0) };
    let [periodic, plain] = PROBES.map(|[haystack, needle]| {
        let mut words = [UNWRITTEN; 64];
        new(&mut words, haystack.as_ptr(), haystack.len(), needle.as_ptr(), needle.len());
        words
    });
    let each = |word: fn([&str; 2]) -> u64| PROBES.map(word);
    let mut expected = vec![
        (each(|it| it[0].as_ptr() as u64), Field::Argument(HAYSTACK)),
        (each(|it| it[0].len() as u64), Field::Argument(HAYSTACK_LEN)),
        (each(|it| it[1].as_ptr() as u64), Field::Argument(NEEDLE)),
        (each(|it| it[1].len() as u64), Field::Argument(NEEDLE_LEN)),
        // Which kind of searcher it is, and the part of the haystack that is left.
        ([1, 1], Field::Number(1)),
        ([0, 0], Field::Number(0)),
        (each(|it| it[0].len() as u64), Field::Argument(HAYSTACK_LEN)),
        // Where the needle is cut in two, for each direction. A mismatch in the part that is compared
        // second moves on by the period, so that part is made the whole.
        ([1, 5], Field::Argument(NEEDLE_LEN)),
        ([2, 5], Field::Number(0)),
        ([3, 6], Field::Number(1)),
        // The bytes that the needle may have.
        (each(|it| it[1].bytes().fold(0, |set, byte| set | 1 << (byte % 64))), Field::Number(!0)),
        // How much is known to match, for each direction. The greatest value says that nothing ever is.
        ([0, !0], Field::Number(!0)),
        ([4, !0], Field::Number(!0)),
    ];
    let written = periodic.into_iter().zip(plain).take_while(|&it| it != (UNWRITTEN, UNWRITTEN));
    let fields = written.map(|(first, second)| {
        let index = expected.iter().position(|it| it.0 == [first, second])?;
        Some(expected.swap_remove(index).1)
    });
    fields.collect::<Option<Vec<_>>>().filter(|_| expected.is_empty())
}
