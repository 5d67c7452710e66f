//! Compiles a `regex` to the tables of the runtime's automaton.

use crate::syntax::runtime;
use proc_macro2::{Literal, Span, TokenStream};
use quote::quote;
use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind, nfa::thompson};
use std::collections::HashMap;
use syn::{Error, LitStr, Result};

/// Compiling is not optimized, so this keeps it to seconds.
const MOST_BYTES: usize = 4 << 20;
/// How far past its shortest match a regex with endless matches is drawn.
const SPARE_BYTES: usize = 8;

pub struct Regex {
    written: LitStr,
    is_text: bool,
    classes: Vec<u8>,
    /// For each state, its successor on each class. The first is dead, and the second starts.
    successors: Vec<Vec<u16>>,
    accepting: Vec<u8>,
    /// The lengths that are drawn if no bound gives them.
    pub lengths: (usize, usize),
}

impl Regex {
    pub fn compile(written: &LitStr) -> Result<Self> {
        let wrong = |why: &str| Error::new(written.span(), why);
        let config = syntax::Config::new().utf8(false);
        let tree = syntax::parse_with(&written.value(), &config).map_err(|error| {
            // The lines before the last repeat the pattern.
            let text = error.to_string();
            let cause = text.lines().last().unwrap_or_default().trim_start_matches("error: ");
            wrong(&format!("this is not a regex: {cause}"))
        })?;
        let facts = tree.properties();
        if facts.look_set().contains_word_unicode() {
            return Err(wrong(r"a Unicode word boundary is not supported; write `(?-u:\b)`"));
        }
        let too_large = || wrong("this regex has too many states; narrow its classes or counts");
        let config = thompson::Config::new()
            .utf8(false)
            .which_captures(thompson::WhichCaptures::None)
            .nfa_size_limit(Some(MOST_BYTES));
        let nfa = thompson::Compiler::new().configure(config).build_from_hir(&tree);
        let config = dense::Config::new()
            .start_kind(StartKind::Anchored)
            .match_kind(MatchKind::All)
            .dfa_size_limit(Some(MOST_BYTES));
        let dfa =
            dense::Builder::new().configure(config).build_from_nfa(&nfa.map_err(|_| too_large())?);
        let dfa = dfa.map_err(|_| too_large())?;
        let first = dfa.start_state(&start::Config::new().anchored(Anchored::Yes));

        let classes: Vec<u8> = (0..=255).map(|byte| dfa.byte_classes().get(byte)).collect();
        let mut examples: Vec<u8> = (0..=255).collect();
        examples.dedup_by_key(|byte| classes[usize::from(*byte)]);
        let mut found = vec![first.map_err(|error| wrong(&error.to_string()))?];
        let mut numbers = HashMap::from([(found[0], 1)]);
        let (mut successors, mut accepting) = (vec![vec![0; examples.len()]], vec![0]);
        while let Some(&state) = found.get(successors.len() - 1) {
            let row = examples.iter().map(|&byte| match dfa.next_state(state, byte) {
                next if dfa.is_dead_state(next) => Ok(0),
                next => u16::try_from(*numbers.entry(next).or_insert_with(|| {
                    found.push(next);
                    found.len()
                })),
            });
            successors.push(row.collect::<std::result::Result<_, _>>().map_err(|_| too_large())?);
            accepting.push(dfa.is_match_state(dfa.next_eoi_state(state)).into());
        }
        let shortest = facts.minimum_len().filter(|_| accepting.contains(&1));
        let shortest = shortest.ok_or_else(|| wrong("this regex matches nothing"))?;
        let lengths = (shortest, facts.maximum_len().unwrap_or(shortest + SPARE_BYTES));
        let (written, is_text) = (written.clone(), facts.is_utf8());
        Ok(Self { written, is_text, classes, successors, accepting, lengths })
    }

    /// An expression of type `&'static Pattern`.
    pub fn pattern(&self) -> TokenStream {
        let Self { written, is_text, .. } = self;
        let successors = self.successors.iter().flatten().flat_map(|state| state.to_le_bytes());
        let tables = [&self.classes, &successors.collect(), &self.accepting];
        let tables = tables.map(|bytes| Literal::byte_string(bytes));
        let runtime = runtime(Span::call_site());
        quote!(const { &#runtime::Pattern::new(#written, #is_text, #(#tables),*) })
    }
}
