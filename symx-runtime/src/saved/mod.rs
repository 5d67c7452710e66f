//! Saved cases: the `symx::call!`s in a regression file, read and run without compiling them.

mod attributes;
mod file;
mod replay;
pub mod trail;

pub use file::{ParseError, parse};
pub use replay::{Replay, Replayed};

use crate::literal::{Literal, same_values};

/// One `symx::call!` in a regression file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SavedCase {
    /// The name of the function that holds it. A function's later calls get `_2`, `_3` and so on.
    pub name: String,
    /// The line of that function's name.
    pub line: usize,
    /// The first and last line of that function, with its attributes.
    pub lines: std::ops::RangeInclusive<usize>,
    /// Whether that function has `#[ignore]`.
    pub ignored: bool,
    /// Whether a `#[cfg]` leaves it out of this build. It still belongs to its file.
    pub excluded: bool,
    /// The name of the symbolic test that it calls, without its path.
    pub function: String,
    /// The label and `Debug` text of each observation that it pins.
    pub observed: Vec<(String, String)>,
    /// The turns that its threads take first, if it fails only in some orders.
    pub schedule: Option<Vec<String>>,
    inputs: Vec<Literal>,
    any: Vec<Literal>,
}

impl SavedCase {
    /// Whether both give the same test the same values, however they spell them.
    pub fn same_input(&self, other: &Self) -> bool {
        self.function == other.function
            && same_values(&self.inputs, &other.inputs)
            && same_values(&self.any, &other.any)
    }

    /// The parameters' values as Rust literals.
    pub fn inputs(&self) -> Vec<String> {
        self.inputs.iter().map(ToString::to_string).collect()
    }

    /// The values for the body's calls of `any` as Rust literals.
    pub fn any(&self) -> Vec<String> {
        self.any.iter().map(ToString::to_string).collect()
    }
}

/// The statement that calls the test at `path` on some literals, on one line.
pub fn render_call(
    path: &str,
    inputs: &[&str],
    any: &[String],
    observed: &[(String, String)],
) -> String {
    let escaped = |name: &str| match syn::parse_str::<syn::Path>(name) {
        Err(_) if !name.is_empty() => format!("r#{name}"),
        _ if name == "gen" => format!("r#{name}"),
        _ => name.to_owned(),
    };
    let path: Vec<_> = path.split("::").map(escaped).collect();
    let mut call = format!("symx::call!({}({})", path.join("::"), inputs.join(", "));
    match any {
        [] => {}
        [only] => call += &format!(", any = ({only},)"),
        _ => call += &format!(", any = ({})", any.join(", ")),
    }
    if !observed.is_empty() {
        call += &format!(", observed = {observed:?}");
    }
    call + ");"
}
