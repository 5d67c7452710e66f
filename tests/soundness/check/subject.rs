//! What one run explores. It reaches the run's process as JSON, in a variable.

use crate::claim::Claim;
use crate::generated::{NARROW, WIDE};
use crate::load::Load;
use crate::reader::Reader;
use crate::scanner::Scanner;
use crate::tracker::Tracker;
use crate::wide::Needle;
use serde::{Deserialize, Serialize};
use std::process::ExitCode;
use std::sync::OnceLock;

pub const VARIABLE: &str = "SOUNDNESS_SUBJECT";

#[derive(Serialize, Deserialize)]
pub enum Subject {
    Narrow {
        seed: u64,
        claim: Claim,
        load: Option<Load>,
    },
    Wide {
        seed: u64,
        needle: Needle,
    },
    /// The claim that the scanner gives none but these outputs.
    Scanner {
        seed: u64,
        outputs: Vec<u32>,
        /// Whether its hard side gives another.
        is_trap: bool,
    },
    Reader {
        seed: u64,
        outputs: Vec<u32>,
    },
    Tracker {
        seed: u64,
        outputs: Vec<u32>,
    },
}

static TEST: OnceLock<Box<dyn Fn() + Send + Sync>> = OnceLock::new();

#[symx::symbolic_test]
fn claim_holds() {
    TEST.get().unwrap()();
}

impl Subject {
    pub fn explore_here(self) -> ExitCode {
        TEST.get_or_init(|| match self {
            Self::Narrow { seed, claim, load } => {
                let function = NARROW.iter().find(|function| function.seed == seed).unwrap();
                Box::new(move || {
                    let (input, key) = function.shape.any();
                    symx::assume((claim.keys.start <= key) & (key < claim.keys.end));
                    load.inspect(|load| load.bear(key));
                    assert!(claim.allows(key, (function.run)(&input)));
                })
            }
            Self::Wide { seed, needle } => {
                let function = WIDE.iter().find(|function| function.seed == seed).unwrap();
                Box::new(move || function.test(&needle))
            }
            Self::Scanner { seed, outputs, is_trap } => {
                let scanner = Scanner::new(seed);
                Box::new(move || assert!(outputs.contains(&scanner.run_on_any(is_trap))))
            }
            Self::Reader { seed, outputs } => {
                let reader = Reader::new(seed);
                Box::new(move || assert!(outputs.contains(&reader.run_on_any())))
            }
            Self::Tracker { seed, outputs } => {
                let tracker = Tracker::new(seed);
                Box::new(move || assert!(outputs.contains(&tracker.run_on_any())))
            }
        });
        symx::__private::main()
    }
}
