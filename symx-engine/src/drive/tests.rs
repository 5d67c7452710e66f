use super::portfolio::Portfolio;
use super::*;
use crate::config::{Merge, Search as Order, Shard, Technique};
use crate::exec::Ledger;
use crate::exec::testing::*;
use crate::image::Entry;
use crate::merge::Merger;
use crate::outcome::ReasonKind;
use crate::search::Origin;
use std::rc::Rc;

fn explore(entry: Entry, config: &Config) -> Outcome {
    let exec = executor(entry, config);
    Driver::new(exec, Hybrid::default(), config, &drop, Instant::now()).explore()
}

fn kinds(outcome: &Outcome) -> Vec<ReasonKind> {
    outcome.reasons.iter().map(|reason| reason.kind).collect()
}

#[test]
fn every_way_of_stopping_short_gives_a_reason() {
    assert_eq!(kinds(&explore(six_branches, &config())), []);
    assert_eq!(kinds(&explore(drops_one_input, &config())), [ReasonKind::Unsupported]);
    let short = Config { max_steps: Some(20), ..config() };
    assert_eq!(kinds(&explore(six_branches, &short)), [ReasonKind::Steps]);
}

#[test]
fn shards_agree_on_a_division_and_share_the_paths() {
    let outcomes = [1, 2, 3].map(|index| {
        let shard = Some(Shard { index, count: 3 });
        explore(six_branches, &Config { shard, merge: Merge::Off, ..config() })
    });
    assert!(outcomes.iter().all(|it| it.stats.paths > 0 && it.division == outcomes[0].division));
    assert_eq!(outcomes.iter().map(|outcome| outcome.stats.paths).sum::<u64>(), 64);
}

#[test]
fn what_the_losing_search_drops_does_not_spoil_the_proof() {
    extern "C-unwind" fn test() {
        std::hint::black_box(sevens::<40>());
    }
    let config = Config { search: Order::Dfs, disabled: vec![Technique::Pruning], ..config() };
    let mut exec = executor(test, &config);
    let mut merger = Merger::new(Rc::clone(&exec.m.image), &config);
    let origin = Origin { tasks: vec![exec.root()], ledger: Ledger::default() };
    let mut portfolio = Portfolio::new(&exec, &config, origin);
    while !portfolio.is_done() {
        if let [plain, _] = portfolio.searches() {
            plain.ledger_mut().drop_inputs(ReasonKind::SolverUnknown, "hard", Rc::default());
        }
        portfolio.step(&mut exec, &mut merger, false);
    }
    assert!(!portfolio.searches()[0].ledger().is_complete());
    assert!(portfolio.is_proof() && portfolio.finish().is_complete());
}

#[test]
fn a_saved_schedule_passes_only_if_it_was_run_to_its_end() {
    extern "C-unwind" fn stops_short() {
        // SAFETY: it runs only in the machine.
        unsafe { libc::syscall(libc::SYS_vhangup) };
    }
    let replay = |entry| schedules::replay(&mut executor(entry, &config()), &config(), &[]);
    assert_eq!(replay(six_branches), Ok(None));
    assert!(replay(stops_short).unwrap_err().contains("could not be run to the end"));
}
