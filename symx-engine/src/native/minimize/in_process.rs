//! Minimizing with no fork between attempts.

use super::long;
use super::shrink::{Input, shrink};
use crate::native::ending::failure_signature;
use crate::native::server::Server;
use crate::native::tape;
use crate::outcome::Tape;
use crate::tuning::native::{HUGE_INPUT, HUGE_TIME, QUICK_ATTEMPTS, QUICK_TIME};
use std::time::Instant;

/// The tags of results.
const SIMPLER: u8 = 0;
pub const FINISHED: u8 = 1;

/// Shrinks inside one sandboxed process, and leaves each improvement in shared memory. A crash
/// ends it early, and the test's statics may mislead it, so the result has to be checked.
pub fn in_one_process(server: &Server, tape: Tape) {
    let shared = server.shared;
    let signature_of = |tape: &Tape| {
        server.run_again(tape.clone());
        failure_signature(shared)
    };
    let drawn = || {
        let (tape, layout) = shared.trace.read();
        Input { tape, layout }
    };
    let wanted @ Some(_) = signature_of(&tape) else { return };
    let time = if long::size(&tape) > HUGE_INPUT { HUGE_TIME } else { QUICK_TIME };
    let best = shrink(drawn(), QUICK_ATTEMPTS, Instant::now() + time, &mut |tape| {
        let input = (signature_of(tape) == wanted).then(drawn)?;
        shared.results.push(SIMPLER, &[], &tape::encode(&input.tape));
        Some(input)
    });
    if signature_of(&best) == wanted {
        shared.results.push(FINISHED, &[], &tape::encode(&best));
    }
}
