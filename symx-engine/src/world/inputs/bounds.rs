//! The bounds of the values that a test draws with `any`, wherever it calls that.
//!
//! Each call names a function that explains its type. The engine shares the test's executable, so
//! it runs that function natively, once. No path pays for the text, and no two differ because of it.

use rustc_hash::FxHashMap;
use symx_runtime::hooks::Explain;

/// How many different `max_len`s are stated for one type, where the test computes them.
const MOST_LENGTHS: usize = 4;
const OTHER_LENGTHS: &str = "any_bounded: at most the `max_len` of each call";
const UNEXPLAINED: &str = "any: within bounds that are computed while the test runs";

#[derive(Default)]
pub struct Bounds {
    /// The lengths that each explaining function has been given.
    explained: FxHashMap<usize, Vec<usize>>,
}

impl Bounds {
    /// The bounds of a call, or nothing if they were stated before.
    pub fn news(&mut self, explain: Explain, max_len: usize) -> Vec<String> {
        let lengths = self.explained.entry(explain as usize).or_default();
        if lengths.len() > MOST_LENGTHS || lengths.contains(&max_len) {
            return Vec::new();
        }
        lengths.push(max_len);
        if lengths.len() > MOST_LENGTHS {
            vec![OTHER_LENGTHS.into()]
        } else {
            // A field's `range` is the user's expression, which may need the test's own state.
            std::panic::catch_unwind(|| explain(max_len))
                .unwrap_or_else(|_| vec![UNEXPLAINED.into()])
        }
    }
}
