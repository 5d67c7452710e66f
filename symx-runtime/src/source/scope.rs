//! What a value's surroundings decide about it: how long it may be, and how deep.

use super::pattern::Pattern;
use crate::literal::Misfit;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The most items in a collection that has no bound of its own, unless the test has a `max_len`.
pub const DEFAULT_LEN: usize = 8;
/// The same, for a collection inside another. A `max_len` can only lower it.
const NESTED_LEN: usize = 3;
/// The most items that a bound may ask for.
pub const MAX_LEN: usize = 1 << 20;

/// The `max_len` of the one test that this process runs, if it is a guest.
static GUEST_LEN: AtomicUsize = AtomicUsize::new(DEFAULT_LEN);

/// Gives every value that this process draws or builds from now on the option `max_len`.
pub fn set_max_len(max_len: usize) {
    GUEST_LEN.store(max_len, Ordering::Relaxed);
}

/// How many items a collection may have, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Len {
    pub min: usize,
    pub max: usize,
}

impl Len {
    /// Stands for a bound that names an earlier parameter, while bounds are put into words. Its
    /// end is one that nobody writes.
    pub(crate) const COMPUTED: Self = Self { min: 0, max: usize::MAX / 7 };

    pub(crate) fn problem(self) -> Option<String> {
        if self.min > self.max {
            Some("no length is within its bounds".to_owned())
        } else if self.max > MAX_LEN {
            Some(format!("a length of {} is over the limit of {MAX_LEN}", self.max))
        } else {
            None
        }
    }

    pub(crate) fn check(self, len: usize, unit: &str) -> Result<(), Misfit> {
        if (self.min..=self.max).contains(&len) {
            Ok(())
        } else {
            Err(Misfit(format!("expected {}, found {len}", self.text(unit))))
        }
    }

    fn text(self, unit: &str) -> String {
        let Self { min, max } = self;
        let plural = if max == 1 && min <= 1 { "" } else { "s" };
        match min {
            _ if min == max => format!("exactly {max} {unit}{plural}"),
            0 => format!("at most {max} {unit}{plural}"),
            _ => format!("{min} to {max} {unit}s"),
        }
    }
}

/// A value of a derived type that encloses the one being drawn.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Level<'a> {
    pub type_name: &'static str,
    pub outer: Option<&'a Level<'a>>,
    /// Whether it is only being tried out by [`super::Source::fits`].
    pub trial: bool,
}

/// The surroundings of a value.
#[derive(Clone, Copy, Debug)]
pub struct Scope<'a> {
    /// The length of the next collection.
    pub(crate) len: Len,
    /// The most items that it has if no bound says otherwise.
    pub(crate) default_len: usize,
    /// Whether the value is inside a collection.
    pub(crate) nested: bool,
    /// Whether some enclosing type may not recur again, so that choices need a look ahead.
    pub(crate) tight: bool,
    /// Whether all variants are drawn at once, for the engine to choose between later.
    pub(crate) blends: bool,
    /// What the next text or bytes must match.
    pub(crate) pattern: Option<&'static Pattern>,
    pub(crate) level: Option<&'a Level<'a>>,
}

impl Scope<'_> {
    /// Around a parameter of the test that this process runs.
    pub(crate) fn top() -> Self {
        Self::within(GUEST_LEN.load(Ordering::Relaxed))
    }

    /// Around a parameter of a test with this `max_len`.
    pub(crate) fn within(max_len: usize) -> Self {
        let len = Len { min: 0, max: max_len };
        Self {
            len,
            default_len: max_len,
            nested: false,
            tight: false,
            blends: false,
            pattern: None,
            level: None,
        }
    }

    /// Around the items of a collection.
    pub(crate) fn items(&self) -> Self {
        let max = if self.default_len < NESTED_LEN { self.default_len } else { NESTED_LEN };
        Self { len: Len { min: 0, max }, default_len: max, nested: true, pattern: None, ..*self }
    }
}

/// The bounds of a test in words.
#[derive(Debug, Default)]
pub struct Notes {
    pub(crate) bounds: Vec<String>,
    /// What [`super::state`] says of the types that were met, once each.
    states: Vec<&'static str>,
    /// The sizes of the values that drawing hands from one source to another, added up.
    moved: usize,
    pub(crate) problems: Vec<String>,
    /// How many collections were met, to tell whether a length bound applied to any.
    pub(crate) collections: usize,
    /// Likewise, how many texts and lists of bytes had a pattern.
    pub(crate) patterns: usize,
    /// Derived types are explained once, or a syntax tree would take exponentially many lines.
    pub(crate) explained: Vec<Explained>,
}

/// Where a derived type was first explained.
#[derive(Debug)]
pub(crate) struct Explained {
    pub key: (&'static str, Len, bool),
    pub path: String,
    pub has_bounds: bool,
    pub has_collections: bool,
    pub max_depth: usize,
    /// The types around it that it may hold again.
    pub returns_to: Vec<&'static str>,
}

impl Notes {
    /// Every bound, with those that apply to whole types last.
    pub(crate) fn into_lines(self) -> Vec<String> {
        self.bounds.into_iter().chain(self.states.into_iter().map(str::to_owned)).collect()
    }

    pub(crate) fn states(&mut self, states: &[&'static str]) {
        for state in states {
            if !self.states.contains(state) {
                self.states.push(state);
            }
        }
    }

    /// Records that a `T` is passed by value.
    pub(crate) fn moves<T>(&mut self) {
        self.moved = self.moved.saturating_add(size_of::<T>());
    }

    /// The stack that copies of the values may take, in whole MiB. Zero if that is little.
    pub(crate) fn stack(&self) -> usize {
        /// Unoptimized code copies a value at each move, some twenty times on the way to the body.
        const COPIES: usize = 32;
        const MIB: usize = 1 << 20;
        match self.moved.saturating_mul(COPIES) {
            ..MIB => 0,
            bytes => bytes.div_ceil(MIB).saturating_mul(MIB),
        }
    }

    pub(crate) fn bound(&mut self, path: &str, text: impl std::fmt::Display) {
        self.bounds.push(format!("{path}: {text}"));
    }

    pub(crate) fn problem(&mut self, path: &str, text: impl std::fmt::Display) {
        self.problems.push(format!("`{path}`: {text}"));
    }

    pub(crate) fn range(&mut self, path: &str, text: &str, empty: bool) {
        if empty {
            self.problem(path, "its range is empty");
        } else {
            self.bound(path, format_args!("in {text}"));
        }
    }

    pub(crate) fn len(&mut self, path: &str, len: Len, unit: &str) {
        self.collections += 1;
        match len.problem() {
            _ if len == Len::COMPUTED => {}
            Some(problem) => self.problem(path, problem),
            None => self.bound(path, len.text(unit)),
        }
    }
}
