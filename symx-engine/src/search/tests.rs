use super::*;
use crate::config::{Config, Merge, Technique};
use crate::exec::testing::*;
use crate::image::Entry;

struct Bench {
    exec: Executor,
    merger: Merger,
    origin: Rc<Origin>,
}

impl Bench {
    fn new(entry: Entry) -> Self {
        Self::without(entry, &[])
    }

    fn without(entry: Entry, disabled: &[Technique]) -> Self {
        let config = Config { merge: Merge::Always, disabled: disabled.to_vec(), ..config() };
        let exec = executor(entry, &config);
        let origin = Rc::new(Origin { tasks: vec![exec.root()], ledger: Ledger::default() });
        Self { merger: Merger::new(Rc::clone(&exec.m.image), &config), exec, origin }
    }

    fn search(&self, style: Style, order: Order) -> Search {
        let settings = Settings {
            style,
            order,
            seed: 0,
            timeout: Duration::MAX,
            prunes: false,
            prunes_late: false,
        };
        Search::new(&self.exec, settings, &self.origin)
    }

    fn step_until(&mut self, search: &mut Search, is_enough: impl Fn(&Search) -> bool) {
        while !is_enough(search) {
            search.step(&mut self.exec, &mut self.merger, false);
        }
    }
}

#[test]
fn every_style_and_order_covers_each_path_once() {
    let mut bench = Bench::new(six_branches);
    for style in [Style::Plain, Style::InStep, Style::Dynamic] {
        for order in [Order::Auto, Order::Dfs, Order::Bfs, Order::RandomPath, Order::Cupa] {
            let mut search = bench.search(style, order);
            bench.step_until(&mut search, Search::is_done);
            assert!(search.ledger().is_complete());
            assert_eq!(search.ledger().multiplicity(), 64.0, "{style:?} {order:?}");
        }
    }
}

#[test]
fn a_state_on_the_track_of_another_is_run_ahead_to_merge_with_it() {
    let [(_, with), (held_back, without)] = [true, false].map(|forwards| {
        let mut bench = Bench::without(detour, &[Technique::Veritesting, Technique::Summaries]);
        let (mut search, mut held_back) = (bench.search(Style::Dynamic, Order::RandomPath), 0);
        while !search.is_done() {
            search.step(&mut bench.exec, &mut bench.merger, false);
            while !forwards && search.encounters.next_forwarded().is_some() {
                held_back += 1;
            }
        }
        assert!(search.ledger().is_complete());
        (held_back, search.ledger().paths())
    });
    assert!(held_back > 0 && with < without, "{held_back} held back, {with} and {without} paths");
}

#[test]
fn what_is_given_and_what_is_taken_add_up() {
    let mut bench = Bench::new(six_branches);
    let [mut leader, mut worker] = [(); 2].map(|()| {
        let mut search = bench.search(Style::Plain, Order::Dfs);
        bench.step_until(&mut search, |search| search.ledger().paths() == 3);
        search
    });
    leader.give(&bench.exec, Part::Half);
    leader.await_loan();
    worker.take(&bench.exec, Part::Half);
    bench.step_until(&mut leader, |search| search.waiting() == 0);
    bench.step_until(&mut worker, Search::is_done);
    assert!(!leader.is_done() && worker.ledger().paths() > 0);
    assert_eq!(leader.ledger().paths() + worker.ledger().paths(), 64);
    leader.settle_loan();
    assert!(leader.is_done());
    leader.leave_undone(1);
    assert!(!leader.is_done());
}

#[test]
fn a_restart_is_a_new_generation_that_owes_nothing_and_covers_everything() {
    let mut bench = Bench::new(six_branches);
    let mut search = bench.search(Style::Plain, Order::Dfs);
    bench.step_until(&mut search, |search| search.ledger().paths() == 3);
    search.give(&bench.exec, Part::Whole);
    search.await_loan();
    let old = search.generation();
    search.restart(&bench.exec, &bench.origin);
    assert!(search.generation() != old && !search.has_loans());
    bench.step_until(&mut search, Search::is_done);
    assert_eq!(search.ledger().paths(), 64);
}

#[test]
fn a_search_that_takes_over_knows_what_was_dropped() {
    let mut bench = Bench::new(drops_one_input);
    let mut first = bench.search(Style::Plain, Order::Bfs);
    bench.step_until(&mut first, |search| !search.ledger().is_complete() && search.waiting() == 1);
    bench.origin = Rc::new(first.as_origin().unwrap());
    let mut second = bench.search(Style::InStep, Order::Dfs);
    bench.step_until(&mut second, Search::is_done);
    assert!(!second.ledger().is_complete());
    assert_eq!(second.ledger().multiplicity(), 8.0);
}
