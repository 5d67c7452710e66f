use super::*;
use crate::exec::testing::*;
use crate::exec::{Executor, Ledger};
use crate::image::Entry;
use crate::outcome::Draw;

/// Runs the test in step until no task is left.
fn merged(entry: Entry, disabled: &[Technique]) -> (Executor, Ledger) {
    let config = Config { merge: Merge::Always, disabled: disabled.to_vec(), ..config() };
    let (mut exec, mut ledger) = (executor(entry, &config), Ledger::default());
    let mut merger = Merger::new(Rc::clone(&exec.m.image), &config);
    let mut bundles = vec![vec![Box::new(exec.root())]];
    while let Some(mut bundle) = bundles.pop() {
        if let Some(pending) = bundle[0].info.pending.take() {
            let query = (&bundle[0].state.path, pending.cond);
            match exec.ask(&mut ledger, query, crate::solver::Effort::Brief, 0) {
                crate::solver::Answer::Sat(model) => {
                    exec.accept(&mut ledger, &mut bundle[0], pending.cond, model);
                }
                crate::solver::Answer::Unsat => continue,
                crate::solver::Answer::Unknown => panic!("these queries are easy"),
            }
        }
        let quantum = merger.run_in_step(&mut exec, &mut ledger, bundle, None);
        bundles.extend(quantum.leavers.into_iter().map(|task| vec![task]));
        bundles.extend(Some(quantum.bundle).filter(|bundle| !bundle.is_empty()));
    }
    (exec, ledger)
}

const SHORTCUTS: [Technique; 2] = [Technique::Veritesting, Technique::Summaries];

#[test]
fn the_sides_of_each_branch_meet_at_its_join() {
    let (_, ledger) = merged(six_branches, &SHORTCUTS);
    assert_eq!((ledger.work.forks, ledger.work.merges), (6, 6));
    assert_eq!((ledger.paths(), ledger.multiplicity()), (1, 64.0));
}

#[test]
fn veritesting_gets_past_a_branch_with_no_fork() {
    let (_, ledger) = merged(six_branches, &[Technique::Summaries]);
    assert_eq!((ledger.work.forks, ledger.paths(), ledger.multiplicity()), (0, 1, 64.0));
}

#[test]
fn a_merged_state_keeps_the_one_input_that_fails() {
    for disabled in [&SHORTCUTS[..], &[]] {
        let (exec, mut ledger) = merged(fails_on_four_sevens, disabled);
        let [faulted] = &ledger.take_faults()[..] else { panic!("there is one failing path") };
        let input = faulted.local.inputs.tape(&exec.m.terms, faulted.path.model());
        assert_eq!(input, vec![Draw::Int(7); 4]);
    }
}
