//! Makes identifiers that differ from one another.

use crate::scan::api::identifier;
use heck::{ToSnakeCase, ToUpperCamelCase};
use std::collections::BTreeSet;

/// A file name is made from a test's name, and must fit.
const MAX_CHARS: usize = 60;

#[derive(Default)]
pub struct Names(BTreeSet<String>);

impl Names {
    pub fn without(taken: &[&str]) -> Self {
        Self(taken.iter().map(|name| name.to_string()).collect())
    }

    /// `name`, or `name` with the first number that is free.
    pub fn unique(&mut self, name: &str) -> String {
        let mut free = name.to_owned();
        for number in 2.. {
            if self.0.insert(free.clone()) {
                break;
            }
            free = format!("{name}_{number}");
        }
        identifier(&free)
    }

    pub fn snake(&mut self, words: &str) -> String {
        self.unique(&fitted(&words.to_snake_case()))
    }

    pub fn camel(&mut self, words: &str) -> String {
        self.unique(&fitted(&words.to_upper_camel_case()))
    }
}

fn fitted(name: &str) -> String {
    let start = if name.starts_with(char::is_alphabetic) { "" } else { "x" };
    start.chars().chain(name.chars().take(MAX_CHARS)).collect()
}

#[test]
fn names_are_distinct_identifiers() {
    let mut names = Names::without(&["Vec"]);
    assert_eq!(names.camel("Vec"), "Vec_2");
    let made = ["<A as From<&[u8]>>::from", "<A as From<u8>>::from", "_1", "type"];
    let expected = ["a_as_from_u8_from", "a_as_from_u8_from_2", "x1", "r#type"];
    assert_eq!(made.map(|label| names.snake(label)), expected);
}
