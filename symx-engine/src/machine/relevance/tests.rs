//! Holds the backward pass against real runs of random programs.

use super::{Probe, Relevant};
use crate::expr::Width;
use crate::ir::{Addr, Slot};
use crate::machine::programs::{Generator, SLOTS, image};
use crate::machine::{Machine, Mode, Stop, Value};
use fastrand::Rng;

fn probes(places: &[Addr]) -> Vec<Probe> {
    let slots =
        SLOTS.iter().flat_map(|&slot| (0..8).map(move |part| Probe::Slot(Slot(slot), part)));
    slots.chain(places.iter().copied().map(Probe::Memory)).collect()
}

/// Gives a new value to each byte that `may_change`.
fn scramble(m: &mut Machine, rng: &mut Rng, places: &[Addr], may_change: impl Fn(Probe) -> bool) {
    for probe in probes(places).into_iter().filter(|&it| may_change(it)) {
        let byte = rng.u64(..256);
        match probe {
            Probe::Memory(addr) => m.store(addr, Width::W8, Value::Known(byte)).unwrap(),
            Probe::Slot(slot, part) => {
                let value =
                    m.insert(m.get(slot), Value::Known(byte), 8 * u32::from(part), Width::W8);
                m.set(slot, value);
            }
            Probe::Hashed => unreachable!(),
        }
    }
}

/// Whether it has got through so many steps.
fn run(m: &mut Machine, steps: u64) -> bool {
    matches!(m.run(m.steps + steps, 0), Stop::Paused)
}

#[test]
fn a_run_depends_only_on_its_relevant_bytes() {
    let (image, mut compared, mut changed) = (image(), 0, 0);
    for seed in 0..6000 {
        let mut generator = Generator(Rng::with_seed(seed));
        let (mut m, places) = generator.machine(&image, seed % 2 == 0);
        let mut rng = generator.0;
        scramble(&mut m, &mut rng, &places, |_| true);
        let (state, slots) = (m.fork(), SLOTS.map(|slot| m.get(Slot(slot))));
        let (steps, wanted, bytes) = (rng.u64(1..24), Slot(SLOTS[rng.usize(..8)]), rng.u8(..));
        let outcome = |m: &mut Machine| {
            let Value::Known(number) = m.get(wanted) else { return None };
            let kept = (0..8).filter(|at| bytes >> at & 1 == 1).map(|at| number.to_le_bytes()[at]);
            Some((m.state.pc, m.state.frames.clone(), Vec::from_iter(kept)))
        };
        m.set_tracing(true);
        let (passes, trace) = (run(&mut m, steps), m.take_trace().unwrap());
        m.set_tracing(false);
        let Some(expected) = outcome(&mut m).filter(|_| passes) else { continue };
        let after = Relevant { slots: vec![(wanted, bytes)], ..Relevant::default() };
        let relevant = m.relevant_before(&trace, after).unwrap();

        m.enter(state, Mode::Symbolic);
        SLOTS.iter().zip(slots).for_each(|(&slot, value)| m.set(Slot(slot), value));
        scramble(&mut m, &mut rng, &places, |probe| !relevant.has(probe));
        assert!(run(&mut m, steps), "seed {seed}");
        assert_eq!(outcome(&mut m), Some(expected), "seed {seed}");
        compared += 1;
        changed += probes(&places).into_iter().filter(|&it| !relevant.has(it)).count();
    }
    assert!(compared > 1000 && changed > 200 * compared, "{compared} runs, {changed} bytes");
}

#[test]
fn translated_code_leaves_the_trace_that_the_interpreter_does() {
    let image = image();
    for seed in 0..3000 {
        let [interpreted, translated] = [false, true].map(|translates| {
            let mut generator = Generator(Rng::with_seed(seed));
            let (mut m, places) = generator.machine(&image, translates);
            scramble(&mut m, &mut generator.0, &places, |_| true);
            let term = Value::Term(m.terms.new_var(Width::W8));
            m.set(Slot(generator.pick(&SLOTS)), term);
            m.set_tracing(true);
            _ = run(&mut m, 10) && run(&mut m, if seed % 100 == 0 { 5000 } else { 20 });
            let trace = m.take_trace().unwrap();
            let relevant = m.relevant_before(&trace, Relevant::default()).unwrap();
            Vec::from_iter(probes(&places).into_iter().filter(|&it| relevant.has(it)))
        });
        assert_eq!(translated, interpreted, "seed {seed}");
    }
}
