//! The states of std's types: each one is drawn, or a bound says that it is not.

use crate::random::{accepted, note};
use crate::test_named;
use std::borrow::Cow;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};
use symx::{Symbolic, symbolic_test};
use symx_runtime::saved::{self, Replay, Replayed, SavedCase};

fn seen(test: &str) -> Vec<String> {
    let notes = accepted(test_named(test), 500).map(|(_, mut run)| run.trace.pop().unwrap());
    notes.collect::<BTreeSet<_>>().into_iter().collect()
}

#[symbolic_test]
fn deque_halves(#[symx(max_len = 3)] deque: VecDeque<u8>) {
    note(&(deque.as_slices().0.len(), deque.as_slices().1.len()));
}

#[symbolic_test]
fn heap_layout(#[symx(len = 3, each(range = 0..3))] heap: BinaryHeap<u8>) {
    symx::assume(heap.iter().collect::<BTreeSet<_>>().len() == 3);
    note(&heap.into_vec());
}

#[test]
fn every_layout_is_drawn() {
    let halves = ["(0, 0)", "(1, 0)", "(1, 1)", "(1, 2)", "(2, 0)", "(2, 1)", "(3, 0)"];
    assert_eq!(seen("deque_halves"), halves);
    assert_eq!(seen("heap_layout"), ["[2, 0, 1]", "[2, 1, 0]"]);
}

#[symbolic_test]
fn held(text: Cow<'static, str>, deque: VecDeque<u8>) {
    symx::observe("state", &(matches!(text, Cow::Borrowed(_)), deque.as_slices()));
}

fn case(arguments: &str, state: &str) -> SavedCase {
    let call = format!("symx::call!(held({arguments}), observed = [(\"state\", {state:?})]);");
    saved::parse(&format!("#[test] fn case() {{ {call} }}")).unwrap().remove(0)
}

#[test]
fn saved_cases_keep_their_state() {
    let wrapped = "{ let mut q = VecDeque::from([3, 1, 2]); q.rotate_left(1); q }";
    let cases = [
        case(r#""x".into(), VecDeque::from([1, 2, 3])"#, "(false, ([1, 2, 3], []))"),
        case(r#"Cow::Borrowed("x"), VecDeque::from([1, 2, 3])"#, "(true, ([1, 2, 3], []))"),
        case(&format!(r#"Cow::Owned("x".into()), {wrapped}"#), "(false, ([1, 2], [3]))"),
    ];
    for (index, case) in cases.iter().enumerate() {
        assert_eq!(Replay::new(test_named("held"), case).run(), Replayed::Passed);
        assert_eq!(cases.iter().position(|other| other.same_input(case)), Some(index));
    }
}

#[test]
fn other_blocks_are_refused() {
    let blocks = [
        ("{ 1 }", "a block may only"),
        ("{ let mut q = VecDeque::from([1, 2]); q.rotate_right(1); q }", "a block may only"),
        ("{ let mut q = VecDeque::from([1, 2]); q.rotate_left(2); q }", "a number below 2"),
        ("{ let mut a = [0; 2]; b[1] = 1; a }", "a block may only"),
        ("{ let mut a = [0; 2]; a[2] = 1; a }", "a number below 2"),
    ];
    for (block, expected) in blocks {
        let file = format!("#[test] fn case() {{ symx::call!(held({block})); }}");
        let error = saved::parse(&file).unwrap_err().to_string();
        assert!(error.contains(expected), "{block}: {error}");
    }
}

#[symbolic_test]
fn undrawn(
    _a: std::rc::Rc<std::cell::RefCell<u8>>,
    _b: std::sync::Arc<std::sync::RwLock<u8>>,
    _c: std::ops::RangeInclusive<u8>,
    #[symx(len = 0)] _d: std::collections::HashSet<u8>,
) {
}

#[derive(Symbolic)]
#[allow(dead_code)]
struct Outer(Option<Box<Inner>>, Option<Box<Detour>>);

#[derive(Symbolic)]
#[allow(dead_code)]
struct Inner(Outer);

#[derive(Symbolic)]
#[symx(max_depth = 0)]
#[allow(dead_code)]
struct Detour(Inner);

#[symbolic_test]
fn cycles(_outer: Outer) {}

#[test]
fn what_is_not_drawn_is_stated() {
    let expected = [
        "_d: exactly 0 items",
        "no RefCell is borrowed",
        "each Rc or Arc has one owner",
        "locks are free and not poisoned",
        "no `a..=b` is exhausted",
        "hash tables are newly built with a default hasher",
    ];
    assert_eq!(test_named("undrawn").bounds(8), expected);
    let expected = [
        "Outer: recursion at most 3 deep",
        "Inner: recursion at most 3 deep",
        "_outer.1: as for _outer.0",
        "Detour: recursion at most 0 deep",
    ];
    assert_eq!(test_named("cycles").bounds(8), expected);
}
