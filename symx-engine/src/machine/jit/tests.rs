//! Runs random programs with and without translation, and compares all that can be seen.

use crate::expr::Width;
use crate::image::Image;
use crate::ir::Slot;
use crate::machine::programs::{BLOCKS, Generator, SLOTS, image, start};
use crate::machine::{Intercept, Mode, Stop, Value};
use fastrand::Rng;
use std::rc::Rc;

/// What the program of this seed does, as one line for each time that the machine stops.
fn trace(image: &Rc<Image>, seed: u64, translates: bool) -> Vec<String> {
    let mut generator = Generator(Rng::with_seed(seed));
    let (mut m, places) = generator.machine(image, translates);
    let mut lines = Vec::new();
    let mut forks = Vec::new();
    for _ in 0..12 {
        for slot in SLOTS {
            let value = match generator.0.u8(..if seed.is_multiple_of(2) { 8 } else { 200 }) {
                0 => Value::Term(m.terms.new_var(generator.pick(&[Width::W8, Width::W64]))),
                _ => Value::Known(generator.number()),
            };
            m.set(Slot(slot), value);
        }
        let watch = generator.pick(&[0, 0, 0, 3, 4, usize::MAX]);
        let stop = m.run(m.steps + generator.0.u64(..40), watch);
        let slots = SLOTS.map(|slot| m.get(Slot(slot)));
        let visits: Vec<_> = (0..BLOCKS).map(|index| m.code.visits(start(index))).collect();
        let place = (m.steps, m.came_from, m.state.pc, m.state.resume, &m.state.frames);
        lines.push(format!("{stop:?} {place:?} {:?} {slots:?} {visits:?}", m.get(Slot::RSP)));
        if !matches!(stop, Stop::Paused | Stop::Watched) {
            m.jump(start(generator.0.u64(..BLOCKS)));
        }
        if generator.0.u8(..30) == 0 {
            m.code.intercept(start(generator.0.u64(..BLOCKS)), Intercept(0));
        }
        if generator.0.u8(..4) == 0 {
            forks.push(m.fork());
        }
    }
    forks.push(m.leave());
    for state in forks {
        m.enter(state, Mode::Symbolic);
        let bytes: Vec<_> = places.iter().map(|&addr| m.load(addr, Width::W8).unwrap()).collect();
        lines.push(format!("{bytes:?}"));
    }
    lines
}

#[test]
fn translated_code_does_what_the_interpreter_does() {
    let image = image();
    for seed in 0..3000 {
        let [interpreted, translated] = [false, true].map(|on| trace(&image, seed, on));
        for (round, (expected, found)) in interpreted.iter().zip(&translated).enumerate() {
            assert_eq!(found, expected, "seed {seed}, round {round}");
        }
    }
}

#[test]
fn an_instruction_that_is_repeated_keeps_its_own_number_and_target() {
    use super::encode::{Encoder, RCX, at};
    use iced_x86::{Decoder, DecoderOptions};
    let (origin, numbers) = (0x1234_0000, [0, 1, 0x7f, 0x80, u32::MAX.into(), 1 << 32, u64::MAX]);
    let mut code = Encoder::default();
    code.begin(origin);
    for number in numbers.repeat(2) {
        code.constant(RCX, number);
        code.lea(RCX, at(RCX, number as i32));
        code.call(origin + usize::from(number as u16));
    }
    let decoder = Decoder::with_ip(64, &code.bytes, origin as u64, DecoderOptions::NONE);
    let all = Vec::from_iter(decoder);
    let read = all
        .chunks(3)
        .map(|it| [it[0].immediate(1), it[1].memory_displacement64(), it[2].near_branch_target()]);
    let written = |it: u64| [it, it as i32 as u64, origin as u64 + (it & 0xffff)];
    assert!(read.eq(numbers.repeat(2).into_iter().map(written)));
}
