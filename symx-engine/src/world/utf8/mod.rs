//! std's checks for UTF-8, which would fork some twenty times for each byte.
//!
//! Bytes that came from a `str` are known to be valid. On other inputs, a search that prunes forks only
//! on where the first error is. What comes before that is then a text, as if it had been drawn as one.

mod formula;

use super::{Call, Registry};
use crate::expr::{Term, Width};
use crate::guest::{addr, table};
use crate::ir::Addr;
use crate::machine::{Machine, Stop, Value};
use crate::tuning::world::{KNOWN_TEXT, UTF8_FORMULA};
use formula::{Boundary, ERROR_KINDS, Start};
use rustc_hash::FxHashSet;
use symx_abi::Utf8Check;

/// Both checks return three words, so the place for the result comes before the bytes.
type Returned = [u64; 3];

/// Who checks the bytes that are not known to be valid.
#[derive(Default)]
pub struct Checks {
    /// std's own code does, once the test has checked bytes that were tied to others, as they are after an error.
    are_real: bool,
    wants_restart: bool,
}

impl Checks {
    /// Says once that this has changed.
    pub fn take_restart(&mut self) -> bool {
        std::mem::take(&mut self.wants_restart)
    }
}

pub fn register(registry: &mut Registry) {
    let [strict, lossy] = &table().utf8;
    registry.function(strict.function, check);
    registry.function(lossy.function, |call| match symbolic_bytes(call, call.m.argument(2))? {
        Some(bytes) if is_valid(call.m, &bytes) => skip(call, &table().utf8[1]),
        _ => call.decline(),
    });
}

fn check(call: &mut Call) -> Result<(), Stop> {
    let given = call.m.argument(2);
    // One that is under way has put relations of its own on the path.
    let has_begun = call.m.state.answers.iter().any(|it| Value::Term(it.0) != given);
    let may_fork = call.m.takes_shortcuts
        && (has_begun || !call.world.utf8.are_real)
        && call.m.range(given).1 <= UTF8_FORMULA;
    let len = if may_fork { Value::Known(call.number(2)?) } else { given };
    let Some(bytes) = symbolic_bytes(call, len)? else { return call.decline() };
    if !has_begun && is_valid(call.m, &bytes) {
        return skip(call, &table().utf8[0]);
    } else if !may_fork || !can_be_text(call.m, &bytes) {
        return call.decline();
    }
    let mut variables = bytes.iter().filter_map(|&byte| call.m.terms.as_var(byte));
    if !has_begun && variables.any(|var| call.m.state.path.may_relate(var)) {
        tracing::debug!("std makes its own checks for UTF-8 from now on");
        call.world.utf8 = Checks { are_real: true, wants_restart: true };
        return call.decline();
    }
    match find_error(call.m, &bytes)? {
        Some((at, start)) => give_error(call, at, &start),
        None => skip(call, &table().utf8[0]),
    }
}

fn skip(call: &mut Call, check: &Utf8Check) -> Result<(), Stop> {
    call.m.jump(addr(check.if_valid));
    Ok(())
}

/// The bytes that are to be checked, unless they are all numbers.
fn symbolic_bytes(call: &mut Call, len: Value) -> Result<Option<Vec<Term>>, Stop> {
    let m = &mut *call.m;
    let (Value::Known(start), Value::Known(len @ ..=KNOWN_TEXT)) = (m.argument(1), len) else {
        return Ok(None);
    };
    // The real code may stop before a byte that cannot be read.
    if m.check_read(Addr(start), len).is_err() || m.read_known(Addr(start), len)?.is_some() {
        return Ok(None);
    }
    let values = m.read_values(Addr(start), len)?;
    values.iter().try_for_each(|&byte| m.check_tested(byte))?;
    Ok(Some(values.into_iter().map(|it| it.term(&mut m.terms, Width::W8)).collect()))
}

fn is_valid(m: &mut Machine, bytes: &[Term]) -> bool {
    m.solver.is_utf8(&mut m.terms, &m.state.path, bytes)
}

/// Whether they are ASCII numbers, and distinct inputs that are in no text yet.
fn can_be_text(m: &Machine, bytes: &[Term]) -> bool {
    let mut taken: FxHashSet<_> = m.state.path.text_variables().collect();
    bytes.iter().all(|&byte| match m.terms.as_var(byte) {
        Some(var) => taken.insert(var) && !m.loose.has(byte) && !m.terms.is_tainted(byte),
        None => m.terms.as_const(byte).is_some_and(|number| number < 0x80),
    })
}

/// The place of the first error, and what is there.
fn find_error(m: &mut Machine, bytes: &[Term]) -> Result<Option<(usize, Start)>, Stop> {
    let (mut boundary, mut implied) = (Boundary::first(&mut m.terms), Vec::new());
    let (mut found, mut valid, mut error) = (None, bytes, m.terms.truth(true));
    for at in 0..bytes.len() {
        let start = Start::of(&mut m.terms, &bytes[at..]);
        let is_error = start.is_error(&mut m.terms);
        let is_first_error = m.terms.and(boundary.holds(), is_error);
        if m.decide(is_first_error)? {
            (found, valid, error) = (Some((at, start)), &bytes[..at], is_error);
            break;
        }
        implied.push(m.terms.not(is_first_error));
        boundary.advance(&mut m.terms, &start);
    }
    implied.push(boundary.holds());
    tracing::trace!(len = valid.len(), "checked bytes become a text");
    m.solver.restate_as_text(&mut m.terms, &mut m.state.path, (valid, error), &implied);
    Ok(found)
}

/// What the binary's own `from_utf8` returns.
fn natively(bytes: &[u8]) -> Returned {
    type Function = extern "C" fn(&mut Returned, *const u8, usize);
    let mut returned = Returned::default();
    // SAFETY: this process has the same code, which only reads the bytes. Rust passes all three as C does.
    let function =
        unsafe { std::mem::transmute::<u64, Function>(addr(table().utf8[0].function).0) };
    function(&mut returned, bytes.as_ptr(), bytes.len());
    returned
}

/// A `Utf8Error` has no constructor and no fixed layout, so it is put together from real ones.
fn give_error(call: &mut Call, valid_up_to: usize, start: &Start) -> Result<(), Stop> {
    let errors = ERROR_KINDS.map(natively);
    let later = natively(&[b"valid", ERROR_KINDS[0]].concat());
    let moved: Vec<_> = (0..later.len()).filter(|&at| later[at] != errors[0][at]).collect();
    let position = match moved[..] {
        [at] if later[at] == "valid".len() as u64 && errors.iter().all(|it| it[at] == 0) => at,
        _ => return call.decline(),
    };
    let result = call.pointer(0)?;
    call.m.check_write(result, size_of::<Returned>() as u64)?;
    for (at, offset) in (0..later.len()).zip((0..).step_by(size_of::<u64>())) {
        let terms = &mut call.m.terms;
        let word = match at == position {
            true => terms.constant(Width::W64, valid_up_to as u64),
            false => start.by_error_kind(terms, errors.map(|it| it[at])),
        };
        call.m.store(result.offset(offset), Width::W64, Value::of(&call.m.terms, word))?;
    }
    call.finish(result.0)
}
