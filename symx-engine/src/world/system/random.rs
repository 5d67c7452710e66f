//! Random bytes, which are the same on every path.

use super::{Reply, Request, errno, process, threads};
use crate::expr::Width;
use crate::ir::Addr;
use crate::machine::{Stop, Value};
use crate::tuning::world::MAX_RANDOM_BYTES;
use crate::world::{Call, Registry, assumption};
use crate::x86;

/// The functions through which std asks for a hash key. LTO may inline either.
const STD_ASKERS: [&str; 2] =
    ["std::sys::random::linux::getrandom", "std::sys::random::linux::hashmap_random_keys"];

/// The functions that give each map of foldhash and ahash its seed.
const SEEDERS: [&str; 2] = [
    "foldhash::seed::gen_per_hasher_seed",
    "<ahash::random_state::DefaultRandomSource as ahash::random_state::RandomSource>::gen_hasher_seed",
];

/// How many times a path has asked.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stream(u64);

/// Newer versions of glibc would answer from the vDSO.
pub fn register(registry: &mut Registry) {
    SEEDERS.into_iter().for_each(|name| registry.rust(name, give_seed));
    registry.rust("foldhash::seed::SharedSeed::from_u64", mark_shared_seed);
    registry.library(&["srand", "srandom", "srand48"], |call| {
        call.m.note_seed(call.m.argument(0));
        call.m.decline_intercept();
        Ok(())
    });
    registry.library(&["getrandom"], |call| {
        let (to, len, flags) = (call.pointer(0)?, call.number(1)?, call.number(2)?);
        if !is_valid(flags as u32) {
            // glibc makes the system call, and sets `errno`.
            call.m.decline_intercept();
            return Ok(());
        }
        let len = answer(call, to, len, flags as u32)?;
        call.finish(len)
    });
}

fn give_seed(call: &mut Call) -> Result<(), Stop> {
    let seed = call.m.hash_seed(generator(call).u64(..));
    call.world.assumptions.extend([assumption::HASH_ORDER, assumption::HASH_COLLISIONS]);
    advance(call);
    call.m.finish_call(seed)
}

/// foldhash makes the seed that all its random maps share as it makes a fixed one.
fn mark_shared_seed(call: &mut Call) -> Result<(), Stop> {
    let is_random = caller(call).is_some_and(|it| it.ends_with("::global::generate_global_seed"));
    // The place for the result comes first.
    if let (true, Value::Known(number)) = (is_random, call.m.argument(1)) {
        let seed = call.m.hash_seed(number);
        call.world.assumptions.extend([assumption::HASH_ORDER, assumption::HASH_COLLISIONS]);
        call.m.set_arguments(1, &[seed]);
    }
    call.m.decline_intercept();
    Ok(())
}

fn caller(call: &Call) -> Option<String> {
    call.m.image.symbols().name(call.m.state.frames.last()?.returns_to)
}

pub fn getrandom(request: &mut Request) -> Reply {
    let (to, len, flags) = (request.address(0)?, request.long(1)?, request.int(2)?);
    if !is_valid(flags as u32) {
        return errno(libc::EINVAL);
    }
    Ok(answer(request, to, len, flags as u32)?)
}

fn is_valid(flags: u32) -> bool {
    matches!(flags & !libc::GRND_NONBLOCK, 0 | libc::GRND_RANDOM | libc::GRND_INSECURE)
}

fn answer(call: &mut Call, to: Addr, len: u64, flags: u32) -> Result<u64, Stop> {
    // This is how std asks for the key of `RandomState`, even once that is inlined.
    if (len, flags) != (16, libc::GRND_INSECURE) {
        return fill(call, to, len);
    }
    // std asks once in each thread. Another caller is std only if LTO has inlined its functions.
    if caller(call).is_some_and(|name| name.starts_with("std::sys::random::")) {
        let thread = threads::id(call) - process::ID;
        call.m.write_hash_key(to, thread.into())?;
    } else if !call.m.image.symbols().named(&STD_ASKERS).is_empty() {
        return fill(call, to, len);
    } else {
        let which = generator(call).u64(..);
        call.m.write_hash_key(to, which)?;
        advance(call);
    }
    call.world.assumptions.extend([assumption::HASH_ORDER, assumption::HASH_COLLISIONS]);
    Ok(len)
}

pub fn fill(call: &mut Call, to: Addr, len: u64) -> Result<u64, Stop> {
    if len > MAX_RANDOM_BYTES {
        return Err(Stop::unsupported("over 32 MiB of random bytes at once"));
    }
    let mut bytes = vec![0; len as usize];
    generator(call).fill(&mut bytes);
    call.m.write_bytes(to, &bytes)?;
    if len > 0 {
        advance(call);
    }
    Ok(bytes.len() as u64)
}

/// Completes `rdrand` or `rdseed`, if that is what the block has ended with.
pub fn answer_instruction(call: &mut Call) -> bool {
    let last = call.m.code.lifted(call.m.state.pc).and_then(|block| block.marks.last());
    let code = last.and_then(|mark| call.m.image.code(mark.addr));
    let Some((slot, width)) = code.and_then(x86::random_destination) else { return false };
    let mut value = Value::Known(generator(call).u64(..) & width.mask());
    if width == Width::W16 {
        let kept = call.m.get(slot).bits(&mut call.m.terms, 16, Width::new(48));
        value = kept.above(&mut call.m.terms, value, width);
    }
    call.m.set(slot, value);
    advance(call);
    true
}

fn generator(call: &Call) -> fastrand::Rng {
    fastrand::Rng::with_seed(call.local.system.random.0.rotate_left(32) ^ 0x5eed)
}

fn advance(call: &mut Call) {
    call.local.system.random.0 += 1;
    call.world.assumptions.insert(assumption::RANDOM);
}
