//! Tests of terms: rewriting against plain evaluation, facts against enumeration, and the arena.

mod arena;
mod facts;
mod idioms;
mod lab;
mod shapes;

use lab::Lab;
use std::cell::RefCell;
use std::collections::BTreeMap;

/// Noted like a rule whenever a constructor gives up on rewriting.
pub(super) const OUT_OF_BUDGET: &str = "out of budget";

thread_local! {
    static FIRED: RefCell<BTreeMap<&'static str, u32>> = RefCell::default();
}

pub(super) fn note_rule(name: &'static str) {
    FIRED.with_borrow_mut(|fired| *fired.entry(name).or_default() += 1);
}

/// The name of every rule in the source.
fn rule_names() -> Vec<String> {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/expr/simplify");
    let mut names = Vec::new();
    for file in std::fs::read_dir(folder).unwrap() {
        let source = std::fs::read_to_string(file.unwrap().path()).unwrap();
        let code: String = source.lines().filter(|line| !line.starts_with("//")).collect();
        names.extend(
            code.split("rule!(").skip(1).map(|call| call.split('"').nth(1).unwrap().to_owned()),
        );
    }
    names
}

/// `SYMX_REWRITE_SEEDS` sets how many expressions are tried, for a longer search.
#[test]
fn every_rule_fires_and_agrees_with_plain_evaluation() {
    let seeds = std::env::var("SYMX_REWRITE_SEEDS").map_or(8000, |seeds| seeds.parse().unwrap());
    let mut fired = BTreeMap::new();
    for seed in 0..seeds {
        shapes::build_at_random(&Lab::new(seed));
        let mut now = FIRED.take();
        let frequent: Vec<_> = now.iter().filter(|rule| *rule.1 > 8).collect();
        assert!(!now.contains_key(OUT_OF_BUDGET), "rules loop for seed {seed}: {frequent:?}");
        fired.append(&mut now);
    }
    let mut names = rule_names();
    assert!(names.len() > 100, "only {} rules were found in the source", names.len());
    names.sort();
    assert!(names.windows(2).all(|pair| pair[0] != pair[1]), "two rules share a name");
    names.retain(|name| !fired.contains_key(name.as_str()));
    assert!(names.is_empty(), "these rules never fired: {names:#?}");
}
