//! Queries as programs pose them.

use super::*;
use BinOp::*;

impl Bench {
    /// Forks on `condition` and merges again, giving the guard.
    fn diamond(&mut self, path: &mut Path, condition: Term) -> Term {
        let [then, otherwise] = self.fork(path, condition).map(Option::unwrap);
        let merged = self.solver.merge(&mut self.terms, &then, &otherwise);
        assert!(merged.path.roots().is_empty(), "no disjunction is needed");
        *path = merged.path;
        merged.guard
    }

    fn assert_no_z3(&self) {
        assert_eq!(self.solver.stats().z3_queries, 0);
    }
}

#[test]
fn digits_of_a_number_follow_from_intervals() {
    let mut bench = Bench::new();
    let (mut path, digits) = (Path::default(), bench.vars(19, Width::W8));
    let mut value = bench.terms.constant(Width::W64, 0);
    for &byte in &digits {
        let digit = bench.op(Sub, byte, b'0'.into());
        let is_digit = bench.op(Ult, digit, 10);
        path = bench.follow(&path, is_digit).unwrap();
        let (tens, digit) = (bench.op(Mul, value, 10), bench.terms.zero_extend(digit, Width::W64));
        value = bench.terms.bin(Add, tens, digit);
        let overflows = bench.terms.bin(Ult, value, tens);
        assert!(bench.follow(&path, overflows).is_none());
    }
    let hit = bench.op(Eq, value, 2_718_281_828_459_045_235);
    let path = bench.follow(&path, hit).unwrap();
    let text: Vec<u8> = digits.iter().map(|&digit| path.value(&bench.terms, digit) as u8).collect();
    assert_eq!(text, b"2718281828459045235");
    bench.assert_no_z3();
}

#[test]
fn an_insertion_sort_has_one_path_for_each_permutation() {
    fn paths(
        bench: &mut Bench,
        path: &Path,
        mut items: Vec<Term>,
        next: usize,
        at: usize,
    ) -> usize {
        if next == items.len() {
            for pair in items.windows(2) {
                let unsorted = bench.terms.bin(Slt, pair[1], pair[0]);
                assert!(bench.follow(path, unsorted).is_none());
            }
            let ends_swapped = bench.terms.bin(Slt, items[next - 1], items[0]);
            return usize::from(bench.follow(path, ends_swapped).is_none());
        } else if at == 0 {
            return paths(bench, path, items, next + 1, next + 1);
        }
        let less = bench.terms.bin(Slt, items[at], items[at - 1]);
        let [moves, stays] = bench.fork(path, less).map(Option::unwrap);
        let staying = paths(bench, &stays, items.clone(), next + 1, next + 1);
        items.swap(at, at - 1);
        staying + paths(bench, &moves, items, next, at - 1)
    }
    let mut bench = Bench::new();
    let items = bench.vars(5, Width::W64);
    assert_eq!(paths(&mut bench, &Path::default(), items, 1, 1), 120);
    bench.assert_no_z3();
}

#[test]
fn inputs_that_are_only_compared_keep_every_order() {
    for (order, width) in [(Ult, Width::W8), (Slt, Width::W64), (Ult, Width::W32)] {
        let mut bench = Bench::new();
        let items = bench.vars(5, width);
        let mut path = Path::default();
        for pair in items.windows(2) {
            let rises = bench.terms.bin(order, pair[0], pair[1]);
            path = bench.follow(&path, rises).unwrap();
        }
        // Only a negative number tells the two orders apart.
        let falls = bench.terms.bin(if order == Ult { Slt } else { Ult }, items[4], items[0]);
        assert!(bench.follow(&path, falls).is_some());
    }
}

#[test]
fn one_query_settles_a_run_of_checks_unless_one_can_fail() {
    for last_can_fail in [false, true] {
        let mut bench = Bench::new();
        let (x, mut path) = (bench.terms.new_var(Width::W32), Path::default());
        let mut sides = Vec::new();
        for limit in (100..108).rev() {
            let below = bench.op(Ult, x, limit);
            path = bench.follow(&path, below).unwrap();
            let reaches = bench.op(Eq, x, limit - u64::from(last_can_fail && limit == 100));
            sides.push((path.clone(), reaches));
        }
        assert!(
            path.extends(&bench.terms, &sides[0].0) && !sides[0].0.extends(&bench.terms, &path)
        );
        let sides: Vec<_> = sides.iter().map(|(path, condition)| (path, *condition)).collect();
        let before = bench.solver.stats().queries;
        assert_eq!(bench.solver.rules_out_all(&mut bench.terms, &sides), !last_can_fail);
        assert_eq!(bench.solver.stats().queries, before + 1);
    }
}

#[test]
fn a_merged_counter_can_reach_a_given_count() {
    let mut bench = Bench::new();
    let (mut path, bytes) = (Path::default(), bench.vars(100, Width::W8));
    let mut count = bench.terms.constant(Width::W32, 0);
    for &byte in &bytes {
        let (hit, more) = (bench.op(Eq, byte, 7), bench.op(Add, count, 1));
        let guard = bench.diamond(&mut path, hit);
        count = bench.terms.ite(guard, more, count);
    }
    assert!(path.conditions(&mut bench.terms).is_empty());
    let hit = bench.op(Eq, count, 60);
    let path = bench.follow(&path, hit).unwrap();
    let wishes: Vec<_> = bytes.iter().map(|&byte| (byte, Wish::Small)).collect();
    let model = bench.solver.minimize(&mut bench.terms, &path, &wishes, 0);
    let found: Vec<u64> = bytes.iter().map(|&byte| bench.terms.eval(byte, &model)).collect();
    assert_eq!(found, [[0; 40].as_slice(), &[7; 60]].concat());
    bench.assert_no_z3();
}

#[test]
fn a_merged_state_machine_is_enumerated() {
    let mut bench = Bench::new();
    let (mut runs, mut inside) = (bench.terms.constant(Width::W8, 0), bench.terms.truth(false));
    for byte in bench.vars(60, Width::W8) {
        let (letter, outside) = (bench.op(Ne, byte, 32), bench.terms.not(inside));
        let (starts, more) = (bench.terms.and(letter, outside), bench.op(Add, runs, 1));
        (runs, inside) = (bench.terms.ite(starts, more, runs), letter);
    }
    let [most, too_many] = [30, 31].map(|count| bench.op(Eq, runs, count));
    assert!(bench.follow(&Path::default(), most).is_some());
    assert!(bench.follow(&Path::default(), too_many).is_none());
    bench.assert_no_z3();
}

#[test]
fn the_exits_of_a_loop_merge_without_a_trace() {
    for seed in 0..20 {
        let mut bench = Bench::new();
        let mut exits = vec![Path::default()];
        // Out of order, the disjunctions on the way must stay small enough to be checked.
        for byte in bench.vars(if seed == 0 { 12 } else { 2 }, Width::W8) {
            let (end, path) = (bench.op(Eq, byte, 0), exits.pop().unwrap());
            exits.extend(bench.fork(&path, end).map(Option::unwrap));
        }
        exits.reverse();
        if seed > 0 {
            fastrand::Rng::with_seed(seed).shuffle(&mut exits);
        }
        let all =
            exits.into_iter().reduce(|a, b| bench.solver.merge(&mut bench.terms, &a, &b).path);
        assert!(all.unwrap().conditions(&mut bench.terms).is_empty(), "seed {seed}");
    }
}

#[test]
fn a_guard_takes_a_merge_apart() {
    let mut bench = Bench::new();
    let bytes = bench.vars(2, Width::W8);
    let sides = [1, 2].map(|value| {
        let (a, b) = (bench.op(Eq, bytes[0], value), bench.op(Eq, bytes[1], value));
        let both = bench.terms.and(a, b);
        bench.follow(&Path::default(), both).unwrap()
    });
    let merged = bench.solver.merge(&mut bench.terms, &sides[0], &sides[1]);
    assert!(!merged.path.roots().is_empty());
    for (side, original) in bench.fork(&merged.path, merged.guard).into_iter().zip(sides) {
        assert_eq!(
            side.unwrap().conditions(&mut bench.terms),
            original.conditions(&mut bench.terms)
        );
    }
}

#[test]
fn a_text_of_one_side_binds_only_that_side() {
    let mut bench = Bench::new();
    let (is_text, bytes) = (bench.terms.new_var(Width::BOOL), bench.vars(2, Width::W8));
    let [mut text, raw] = bench.fork(&Path::default(), is_text).map(Option::unwrap);
    bench.solver.declare_utf8(&mut bench.terms, &mut text, &bytes);
    let merged = bench.solver.merge(&mut bench.terms, &text, &raw).path;
    let stray = bench.op(Eq, bytes[0], 0x80);
    let path = bench.follow(&merged, stray).unwrap();
    assert!(bench.follow(&path, is_text).is_none());
}

#[test]
fn minimizing_grants_each_wish() {
    let mut bench = Bench::new();
    let (words, byte) = (bench.vars(2, Width::W64), bench.terms.new_var(Width::W8));
    let mut path = Path::default();
    for condition in [
        bench.op(Ne, words[0], 0),
        bench.op(Slt, words[1], -500i64 as u64),
        bench.op(Ult, byte, 90),
    ] {
        path = bench.follow(&path, condition).unwrap();
    }
    let low_bits = bench.op(And, words[0], 0xff);
    let round = bench.op(Eq, low_bits, 0);
    path = bench.follow(&path, round).unwrap();
    let wishes = [(words[0], Wish::Small), (words[1], Wish::SmallSigned), (byte, Wish::Printable)];
    let model = bench.solver.minimize(&mut bench.terms, &path, &wishes, 20);
    assert_eq!(
        wishes.map(|(term, _)| bench.terms.eval(term, &model)),
        [256, -501i64 as u64, b'0'.into()]
    );
}

#[test]
fn z3_settles_what_is_left_and_its_queries_can_be_dumped() {
    let folder = std::env::temp_dir().join(format!("symx-queries-{}", std::process::id()));
    let mut bench = Bench::with(&Config {
        dump_queries: Some(folder.clone()),
        check_solver: true,
        ..Config::default()
    });
    let x = bench.terms.new_var(Width::W32);
    let grows = bench.terms.bin(FMul, x, x);
    let raised = bench.op(FAdd, grows, 1f32.to_bits().into());
    let negative = bench.op(FLt, raised, 0);
    assert!(matches!(
        bench.solver.check(&mut bench.terms, &Path::default(), negative, Effort::Cheap),
        Answer::Unknown
    ));
    assert!(bench.follow(&Path::default(), negative).is_none());
    assert_eq!(bench.solver.stats().z3_queries, 1);
    let file = std::fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    assert!(std::fs::read_to_string(file).unwrap().contains("fp.mul"));
    std::fs::remove_dir_all(folder).unwrap();
}

#[test]
#[should_panic(expected = "solver check")]
fn the_audit_catches_a_wrong_answer() {
    let mut bench = Bench::new();
    let x = bench.terms.new_var(Width::W32);
    let possible = bench.op(Eq, x, 5);
    bench.solver.audit(&mut bench.terms, &Path::default(), possible, &Answer::Unsat);
}
