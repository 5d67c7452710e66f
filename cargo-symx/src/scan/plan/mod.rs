//! Decides which tests a library gets, and writes their source.

mod calls;
mod codecs;
mod constructors;
mod laws;
mod names;
mod recipes;
#[cfg(test)]
mod tests;
mod values;

use super::api::{Api, Parameter, Skipped};
use names::Names;
use std::collections::BTreeMap;
use values::Values;

const PRELUDE: &str = include_str!("prelude.rs.in");

/// Long enough for a number that overflows 128 bits, or a UUID. Short inputs are still covered first.
const MAX_LEN: usize = 40;
/// So that a shallow panic does not hide the ones behind it.
const MAX_FAILURES: usize = 4;
/// The tests share this many milliseconds, within limits. Most failures show in a tenth of a second.
const BUDGET_MS: usize = 60_000;
const TIMEOUT_MS: std::ops::RangeInclusive<usize> = 500..=3000;

/// The compiler's error for each piece that it rejected, by the piece's key.
pub type Rejected = BTreeMap<String, String>;

/// What a test claims.
#[derive(Clone, Copy, PartialEq)]
pub enum Claim {
    /// A function that may refuse its text or bytes does not panic on them.
    ParserReturns,
    Returns,
    Agree,
}

pub struct Test {
    /// The function's name in the file.
    pub name: String,
    /// What the summary calls it.
    pub label: String,
    pub claim: Claim,
}

/// A test before it is known whether its inputs can be built.
struct Draft {
    /// What tells it from every other piece.
    key: String,
    label: String,
    claim: Claim,
    inputs: Vec<Parameter>,
    /// Statements, which see each input as a variable of its own type.
    body: Vec<String>,
}

/// Lines of the file that stand or fall together.
pub struct Piece {
    /// The same in every plan for the library. Without one, the piece cannot be left out.
    pub key: Option<String>,
    pub is_test: bool,
    pub text: String,
}

pub struct Plan {
    pub tests: Vec<Test>,
    pub skipped: Vec<Skipped>,
    pub pieces: Vec<Piece>,
}

impl Piece {
    fn support(key: Option<&str>, text: String) -> Self {
        Self { key: key.map(String::from), is_test: false, text }
    }
}

impl Plan {
    /// The tests whose labels contain one of the filters, or with none all of them.
    pub fn new(api: &Api, filters: &[String], rejected: &Rejected) -> Self {
        let values = Values::new(constructors::choose(api, rejected));
        let mut skipped = api.skipped.clone();
        let mut drafts = calls::drafts(api, &mut skipped);
        drafts.extend(laws::drafts(api));
        drafts.extend(codecs::drafts(api, &values));
        let is_wanted =
            |label: &str| filters.is_empty() || filters.iter().any(|it| label.contains(it));
        skipped.retain(|skipped| is_wanted(&skipped.label));

        let mut ready = Vec::new();
        for draft in drafts.into_iter().filter(|draft| is_wanted(&draft.label)) {
            let opening = match rejected.get(&draft.key) {
                Some(error) => Err(format!("its test does not compile: {error}")),
                None => values.opening(&draft.inputs),
            };
            match opening {
                Ok(opening) => ready.push((draft, opening)),
                Err(why) => skipped.push(Skipped { label: draft.label, why }),
            }
        }

        let mut pieces = vec![Piece::support(None, PRELUDE.replace("LIBRARY", &api.name))];
        let inputs = ready.iter().flat_map(|(draft, _)| &draft.inputs);
        pieces.extend(recipes::pieces(&values, inputs.map(|input| &input.ty).collect()));
        let timeout =
            (BUDGET_MS / ready.len().max(1)).clamp(*TIMEOUT_MS.start(), *TIMEOUT_MS.end());
        let mut names = Names::default();
        let mut tests = Vec::new();
        for (Draft { key, label, claim, body, inputs: _ }, opening) in ready {
            let ending = if claim == Claim::Agree { "agree" } else { "never panics" };
            let name = names.snake(&format!("{label} {ending}"));
            let lines = opening.statements.iter().chain(&body).map(|line| format!("    {line}\n"));
            let text = format!(
                "\n#[symx::symbolic_test(timeout = \"{timeout}ms\", max_len = {MAX_LEN}, \
                 max_failures = {MAX_FAILURES})]\nfn {name}({}) {{\n{}}}\n",
                opening.parameters.join(", "),
                lines.collect::<String>(),
            );
            pieces.push(Piece { key: Some(key), is_test: true, text });
            tests.push(Test { name, label, claim });
        }
        Self { tests, skipped, pieces }
    }

    pub fn source(&self) -> String {
        self.pieces.iter().map(|piece| piece.text.as_str()).collect()
    }

    /// The piece that holds this byte of the source.
    pub fn piece_at(&self, offset: usize) -> Option<&Piece> {
        let mut end = 0;
        self.pieces.iter().find(|piece| {
            end += piece.text.len();
            offset < end
        })
    }
}
