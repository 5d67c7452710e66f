use super::testing::*;
use super::*;
use crate::outcome::{Draw, FailureKind, ReasonKind};
use symx_runtime::hooks;

/// Runs every task to its end, and gives the input of each that was not ruled out.
fn run_all(exec: &mut Executor, ledger: &mut Ledger) -> Vec<Vec<Draw>> {
    let (mut waiting, mut inputs) = (vec![Box::new(exec.root())], Vec::new());
    while let Some(task) = waiting.pop() {
        assert!(task.info.pending.is_none(), "a test of one byte needs no search");
        let mut run = exec.start(*task, Purpose::Search, ledger);
        while run.advance(u64::MAX, 0) != Progress::Ended {
            waiting.extend(run.take_forks());
        }
        inputs.push(run.input());
    }
    inputs
}

#[test]
fn each_fork_gets_the_inputs_of_its_side() {
    let (mut exec, mut ledger) = (executor(six_branches, &config()), Ledger::default());
    let inputs = run_all(&mut exec, &mut ledger);
    let pattern = |input: &Vec<Draw>| input.iter().map(|it| *it == Draw::Int(7)).collect();
    let patterns: std::collections::BTreeSet<Vec<bool>> = inputs.iter().map(pattern).collect();
    assert_eq!((inputs.len(), patterns.len()), (64, 64));
    assert_eq!((ledger.paths(), ledger.work.forks, ledger.is_complete()), (64, 63, true));
}

#[test]
fn a_fault_stays_in_the_ledger_until_it_is_taken() {
    let (mut exec, mut ledger) = (executor(fails_on_four_sevens, &config()), Ledger::default());
    run_all(&mut exec, &mut ledger);
    assert!(!ledger.is_complete());
    let [faulted] = &ledger.take_faults()[..] else { panic!("there is one failing path") };
    assert_eq!(faulted.fault.kind, FailureKind::Panic);
    assert_eq!(
        faulted.local.inputs.tape(&exec.m.terms, faulted.path.model()),
        vec![Draw::Int(7); 4]
    );
    assert_eq!(ledger.paths(), 15);
}

#[test]
fn an_assumption_moves_the_model() {
    extern "C-unwind" fn test() {
        hooks::assume((byte() == 200).into());
    }
    let inputs = run_all(&mut executor(test, &config()), &mut Ledger::default());
    assert_eq!(inputs, [[Draw::Int(200)]]);
}

#[test]
fn a_concrete_run_leaves_no_mode_behind() {
    let (mut exec, mut ledger) = (executor(fails_on_four_sevens, &config()), Ledger::default());
    let mut run = exec.start_on(vec![Draw::Int(7); 4], Purpose::Confirm, &mut ledger);
    let fault = run.follow_to_end(u64::MAX, &mut Vec::new()).unwrap().unwrap();
    assert_eq!(fault.message, "four sevens");
    run_all(&mut exec, &mut ledger);
    // A search does not format the message.
    assert_eq!(ledger.take_faults()[0].fault.message, "the test panicked");
}

#[test]
fn only_a_divergence_outlasts_the_search_that_met_it() {
    let image = Rc::clone(&executor(six_branches, &config()).m.image);
    let mut beaten = Ledger::default();
    for kind in [ReasonKind::SolverUnknown, ReasonKind::Divergence] {
        beaten.drop_inputs(kind, "detail", Rc::default());
    }
    assert_eq!(beaten.branch_off().reasons(&image).len(), 2);
    let mut winner = Ledger::default();
    winner.inherit(beaten);
    let kinds: Vec<_> = winner.reasons(&image).iter().map(|reason| reason.kind).collect();
    assert_eq!(kinds, [ReasonKind::Divergence]);
}

#[test]
#[should_panic = "changed a register before it asked"]
fn a_model_that_acts_before_it_asks_is_caught() {
    let (mut exec, mut ledger) = (executor(six_branches, &config()), Ledger::default());
    let run = exec.start(exec.root(), Purpose::Search, &mut ledger);
    let (m, local) = (&mut run.exec.m, &run.info.local);
    let question = Stop::Decide(m.terms.new_var(crate::expr::Width::BOOL));
    retry::Before::take(m, local).check(m, local, &question);
    let before = retry::Before::take(m, local);
    m.set(crate::ir::Slot::RBX, crate::machine::Value::Known(1));
    let _turn = crate::native::testing::no_snapshots();
    before.check(m, local, &question);
}
