//! Inputs made of boundary values, from which a concolic search starts.

use super::runner::Runner;
use super::tape::{IntShape, Shape};
use crate::outcome::{Draw, Tape};
use crate::tuning::native::{BOUNDARY_LEN, BOUNDARY_PATIENCE, BOUNDARY_ROUNDS};
use symx_abi::Flavor;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Edge {
    Least,
    /// One item, the number one, and the second variant.
    Next,
    Greatest,
}

/// The inputs in which every draw is at its least, just above its simplest, and at its greatest.
pub fn boundary_inputs(runner: &Runner) -> Vec<Tape> {
    let shapes = |tape: &Tape| runner.run_within(tape, false, BOUNDARY_PATIENCE).layout.shapes;
    let simplest = shapes(&Tape::new());
    let mut tapes = Vec::from([Edge::Least, Edge::Next, Edge::Greatest].map(|edge| {
        let at_edge = |shapes: &[Shape]| shapes.iter().map(|&shape| draw(shape, edge)).collect();
        let mut tape: Tape = at_edge(&simplest);
        for _ in 0..BOUNDARY_ROUNDS {
            let fuller = at_edge(&shapes(&tape));
            if fuller == tape {
                break;
            }
            tape = fuller;
        }
        tape
    }));
    tapes.dedup();
    tapes
}

fn draw(shape: Shape, edge: Edge) -> Draw {
    let count = |min: usize, max: usize| match edge {
        Edge::Least => min,
        Edge::Next => min.max(1).min(max),
        Edge::Greatest => max.min(BOUNDARY_LEN).max(min),
    };
    match shape {
        Shape::Int(shape) => Draw::Int(number(shape, edge)),
        Shape::Choice { count: variants } => Draw::Choice(count(0, variants.saturating_sub(1))),
        Shape::Len { min, max } => Draw::Len(count(min, max)),
        Shape::Bytes { min, max, text } => {
            let bytes = if text { *b"\0a9" } else { [0, 1, 0xff] };
            Draw::Bytes(vec![bytes[edge as usize]; count(min, max)])
        }
    }
}

fn number(shape: IntShape, edge: Edge) -> u64 {
    match edge {
        Edge::Least => shape.low,
        Edge::Next if shape.flavor == Flavor::Float => shape.fit(shape.float_bits(1.0)),
        Edge::Next => shape.fit(1),
        Edge::Greatest => shape.high,
    }
}
