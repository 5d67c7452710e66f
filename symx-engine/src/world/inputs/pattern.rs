//! Makes drawn bytes match a `regex`, by forking on the states of its automaton.
//!
//! A path then knows each byte to be in a plain set, which the solver settles without Z3.

use super::super::Call;
use crate::expr::{BinOp, Width};
use crate::machine::Stop;
use crate::native::Pattern;
use symx_abi::Automaton;

/// The model of `hooks::step`.
pub fn step(call: &mut Call) -> Result<(), Stop> {
    let (automaton, state, left) = (call.pointer(0)?, call.number(1)?, call.number(3)?);
    // SAFETY: the runtime passes a constant of its own, which is at this address here too.
    let automaton: &Automaton =
        unsafe { &*std::ptr::with_exposed_provenance(automaton.0 as usize) };
    let mut moves = Pattern::with(automaton, |it| it.moves(state as usize, left as usize));
    moves.sort_by_key(|&(byte, next)| (next, byte));
    let byte = call.m.argument(2).bits(&mut call.m.terms, 0, Width::W8);
    let byte = byte.term(&mut call.m.terms, Width::W8);
    for group in moves.chunk_by(|a, b| a.1 == b.1) {
        let terms = &mut call.m.terms;
        let mut inside = terms.truth(false);
        for run in group.chunk_by(|a, b| a.0 + 1 == b.0) {
            let numbers = [run[0].0.into(), run.len() as u64 - 1];
            let [first, span] = numbers.map(|number| terms.constant(Width::W8, number));
            let offset = terms.bin(BinOp::Sub, byte, first);
            let in_run = terms.bin(BinOp::Ule, offset, span);
            inside = terms.or(inside, in_run);
        }
        let next = group[0].1;
        if moves.last().is_some_and(|last| last.1 == next) {
            call.finish(next as u64)?;
            return Err(Stop::Assume(inside));
        } else if call.m.decide(inside)? {
            return call.finish(next as u64);
        }
    }
    Err(Stop::Rejected)
}
