//! The searches of schedules against every interleaving, and saved cases that have a schedule.

#[path = "../fixture/programs.rs"]
mod programs;

use crate::support::{Folder, regression_file, run};
use programs::{PROGRAMS, Step, outcome, program};
use std::collections::BTreeSet;

#[derive(Clone, Default)]
struct World {
    memory: [u8; 2],
    is_locked: bool,
    done: [usize; 3],
    results: [u64; 3],
    last: Option<usize>,
}

/// Adds the outcome of every interleaving that has at most this many preemptions.
fn interleave(
    seed: u64,
    steps: &[Vec<Step>],
    world: &World,
    most: usize,
    all: &mut BTreeSet<u128>,
) {
    let next = |thread: usize| {
        let step = steps[thread].get(world.done[thread]);
        step.filter(|step| !(matches!(step, Step::Lock) && world.is_locked)).copied()
    };
    if (0..steps.len()).all(|thread| next(thread).is_none()) {
        all.insert(outcome(seed, &world.results, world.memory));
    }
    for (thread, step) in (0..steps.len()).filter_map(|thread| Some((thread, next(thread)?))) {
        let preempts = world.last.is_some_and(|last| last != thread && next(last).is_some());
        let Some(left) = most.checked_sub(preempts.into()) else { continue };
        let mut after = World { last: Some(thread), ..world.clone() };
        after.done[thread] += 1;
        let World { memory, results, is_locked, .. } = &mut after;
        if let Step::Load(place) | Step::Add(place) | Step::Exchange(place) = step {
            results[thread] = results[thread] << 4 | u64::from(memory[place]);
        }
        match step {
            Step::Add(place) => memory[place] += 1,
            Step::Exchange(place) if memory[place] == 0 => memory[place] = 5,
            Step::Store(place, value) => memory[place] = value,
            Step::StoreIf(place, value) if results[thread] & 15 != 0 => memory[place] = value,
            Step::Lock | Step::Unlock => *is_locked = !*is_locked,
            _ => {}
        }
        interleave(seed, steps, &after, left, all);
    }
}

fn expected(most: usize) -> BTreeSet<u128> {
    let mut all = BTreeSet::new();
    (0..PROGRAMS)
        .for_each(|seed| interleave(seed, &program(seed), &World::default(), most, &mut all));
    all
}

fn covered(most: &str) -> BTreeSet<u128> {
    let folder = Folder::new();
    let mut test = folder.test("threaded::outcomes");
    run(test.env("SYMX_MAX_PREEMPTIONS", most).env_remove("SYMX_CHECK_SOLVER")).passes();
    let report = folder.report();
    assert_eq!(report["verdict"], "proved");
    let labels = report["covered"].as_array().unwrap().iter().map(|it| it[0].as_str().unwrap());
    labels.map(|label| label.parse().unwrap()).collect()
}

#[test]
fn the_reduced_search_has_the_outcomes_of_every_interleaving() {
    let (found, all) = (covered("none"), expected(usize::MAX));
    assert_eq!(Vec::from_iter(found.symmetric_difference(&all)), [&0; 0]);
    assert!(all.len() > expected(1).len() && all.len() > 3 * PROGRAMS as usize);
}

#[test]
fn a_bounded_search_has_those_within_its_bound() {
    let found = covered("1");
    assert_eq!(Vec::from_iter(expected(1).difference(&found)), [&0; 0]);
    assert!(found.is_subset(&expected(usize::MAX)));
}

#[test]
fn a_saved_schedule_guards_its_bug_until_that_is_fixed() {
    const TEST: &str = "threaded::lost_update";
    let (folder, file) = (Folder::new(), regression_file(TEST));
    let ran =
        run(&mut folder.test(TEST)).fails().says("amount = 1").says("the test's thread fails");
    assert!(folder.read(&file).contains(", schedule = [\"thread "), "{}", ran.text);
    let story = folder.report()["failures"][0]["schedule"]["story"].to_string();
    assert_eq!(story.matches("is preempted before").count(), 1, "{story}");
    let replay = |edit| run(folder.test(TEST).env("SYMX_MODE", "replay").env("ADDING", edit));
    for edit in ["", "moved"] {
        replay(edit).fails().says("the saved case").says("an update was lost");
    }
    replay("fixed").passes();
    folder.edit(&file, "schedule = [", "schedule = [\"at random\", ");
    replay("fixed").fails().says("its schedule has \"at random\"");
}
