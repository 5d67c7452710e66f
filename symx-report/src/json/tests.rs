//! Checks both directions against `serde_json`.

use super::*;
use serde::Deserialize;
use std::collections::BTreeMap;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Unit,
    Wrapped(Option<Box<Shape>>),
    Pair(i64, u64),
    Named { text: String, ratio: f64, items: Vec<Shape>, table: BTreeMap<String, (bool, char)> },
}

fn samples() -> Vec<Shape> {
    let text: String = ('\0'..'\u{100}').chain("\u{2028}\u{ffff}😀\\u0041\"".chars()).collect();
    let table = BTreeMap::from([(text.clone(), (true, '"')), (String::new(), (false, '😀'))]);
    let items = vec![Shape::Unit, Shape::Wrapped(None), Shape::Pair(i64::MIN, u64::MAX)];
    let empty = Shape::Named {
        text: String::new(),
        ratio: 1e300,
        items: Vec::new(),
        table: BTreeMap::new(),
    };
    vec![Shape::Named { text, ratio: -0.25, items, table }, Shape::Wrapped(Some(Box::new(empty)))]
}

#[test]
fn each_side_reads_what_either_writes() {
    let samples = samples();
    let theirs = serde_json::to_string_pretty(&samples).unwrap();
    for text in [to_string(&samples).unwrap(), to_string_pretty(&samples).unwrap(), theirs] {
        assert_eq!(serde_json::from_str::<Vec<Shape>>(&text).unwrap(), samples);
        assert_eq!(from_slice::<Vec<Shape>>(text.as_bytes()).unwrap(), samples);
    }
    assert!(!to_string(&samples).unwrap().contains('\n'));
    let nested = BTreeMap::from([("a", vec![vec![], vec![1, 2]])]);
    assert_eq!(to_string_pretty(&nested).unwrap(), serde_json::to_string_pretty(&nested).unwrap());
    assert_eq!(from_slice::<String>(br#""\ud83d\ude00\/""#).unwrap(), "😀/");
    assert_eq!(from_slice::<f64>(to_string(&f64::INFINITY).unwrap().as_bytes()).unwrap(), f64::MAX);
}

#[test]
fn broken_text_is_refused_with_its_line() {
    let problem = |text: &[u8]| from_slice::<serde::de::IgnoredAny>(text).unwrap_err().to_string();
    let whole = to_string(&samples()).unwrap();
    for len in 0..whole.len() {
        assert!(!problem(&whole.as_bytes()[..len]).is_empty());
    }
    assert_eq!(problem(b"[1,\n2 3]"), "expected `,` at line 2");
    assert_eq!(problem(b"[1,]"), "expected a value at line 1");
    assert_eq!(problem(b"[1}"), "expected `]` at line 1");
    assert_eq!(problem(b"{} {}"), "expected nothing more at line 1");
    assert_eq!(problem(br#""\ud83d""#), "expected a whole string at line 1");
    assert_eq!(problem(&[b'['; 100_000]), "expected less nesting at line 1");
}
