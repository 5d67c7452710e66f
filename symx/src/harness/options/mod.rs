//! Options, from the manifests, the attribute and the environment, in rising order of precedence.
//!
//! To add one, add a row to [`SETTINGS`] and a row to `docs/options.md`.

mod manifest;
#[cfg(test)]
mod tests;
mod values;

use super::present::terminal;
use crate::config::{
    Checks, Config, Exit, Ffi, Leaks, Merge, Readings, Schedules, Search, Technique,
};
use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use values::{Parsed, choice, list, normalize};

/// Whether a test explores after running its saved cases.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Explore,
    Replay,
}

/// When a failure is saved as a regression test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Write {
    #[default]
    Auto,
    Always,
    Never,
}

/// Everything that steers one test.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub config: Config,
    /// Whether `timeout` was given, and is not just the default.
    has_timeout: bool,
    pub exhaustive: bool,
    pub should_fail: bool,
    pub mode: Mode,
    pub write: Write,
    pub cache: bool,
    pub report_dir: Option<PathBuf>,
}

/// Where a value was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    Workspace,
    Manifest,
    Attribute,
    Environment,
}

struct Setting {
    name: &'static str,
    sources: &'static [Source],
    apply: fn(&mut Options, &str) -> Parsed<()>,
}

const ANYWHERE: &[Source] =
    &[Source::Workspace, Source::Manifest, Source::Attribute, Source::Environment];
const PER_PACKAGE: &[Source] = &[Source::Workspace, Source::Manifest, Source::Environment];
const PER_RUN: &[Source] = &[Source::Environment];
const PER_TEST: &[Source] = &[Source::Attribute];

const MERGES: &[(&str, Merge)] = &[
    ("auto", Merge::Auto),
    ("off", Merge::Off),
    ("prune", Merge::Prune),
    ("static", Merge::Static),
    ("dynamic", Merge::Dynamic),
    ("always", Merge::Always),
];
const SEARCHES: &[(&str, Search)] = &[
    ("auto", Search::Auto),
    ("dfs", Search::Dfs),
    ("bfs", Search::Bfs),
    ("random-path", Search::RandomPath),
    ("coverage", Search::Coverage),
    ("cupa", Search::Cupa),
    ("cupa-coverage", Search::CupaCoverage),
    ("concolic", Search::Concolic),
];
const FFIS: &[(&str, Ffi)] = &[
    ("concretize", Ffi::Concretize),
    ("symbolic", Ffi::Symbolic),
    ("unconstrained", Ffi::Unconstrained),
];
const EXITS: &[(&str, Exit)] =
    &[("fail", Exit::Fail), ("allow-zero", Exit::AllowZero), ("allow", Exit::Allow)];
const READINGS: &[(&str, Readings)] = &[("fixed", Readings::Fixed), ("any", Readings::Any)];
const CHECKS: &[(&str, Checks)] = &[("all", Checks::All), ("basic", Checks::Basic)];
const LEAKS: &[(&str, Leaks)] =
    &[("report", Leaks::Report), ("fail", Leaks::Fail), ("ignore", Leaks::Ignore)];
const SCHEDULES: &[(&str, Schedules)] =
    &[("auto", Schedules::Auto), ("one", Schedules::One), ("all", Schedules::All)];
const TECHNIQUES: &[(&str, Technique)] = &[
    ("qce", Technique::Qce),
    ("learning", Technique::Learning),
    ("pruning", Technique::Pruning),
    ("lazy-variants", Technique::LazyVariants),
    ("veritesting", Technique::Veritesting),
    ("summaries", Technique::Summaries),
    ("fuzzing", Technique::Fuzzing),
    ("jit", Technique::Jit),
    ("interpreter-hints", Technique::InterpreterHints),
];
const MODES: &[(&str, Mode)] = &[("explore", Mode::Explore), ("replay", Mode::Replay)];
const WRITES: &[(&str, Write)] =
    &[("auto", Write::Auto), ("always", Write::Always), ("never", Write::Never)];

macro_rules! settings {
    ($($name:literal, $sources:ident, $($field:ident).+ = $parse:expr;)*) => {
        &[$(Setting {
            name: $name,
            sources: $sources,
            apply: |options, text| {
                let parse: fn(&str) -> Parsed<_> = $parse;
                options.$($field).+ = parse(text)?;
                Ok(())
            },
        }),*]
    };
}

const SETTINGS: &[Setting] = settings! {
    // First, so that a mistake in any other option still gets its report.
    "report_dir", PER_RUN, report_dir = |text| Ok(Some(text.into()));
    "timeout", ANYWHERE, config.timeout = values::duration;
    "max_steps", ANYWHERE, config.max_steps = values::budget;
    "max_memory", ANYWHERE, config.max_memory = values::size;
    "max_failures", ANYWHERE, config.max_failures = |text| count_or_auto(text, 1000);
    "max_len", ANYWHERE, config.max_len = values::length;
    "merge", ANYWHERE, config.merge = |text| choice(text, MERGES);
    "search", ANYWHERE, config.search = |text| choice(text, SEARCHES);
    "ffi", ANYWHERE, config.ffi = |text| choice(text, FFIS);
    "exit", ANYWHERE, config.exit = |text| choice(text, EXITS);
    "clock", ANYWHERE, config.clock = |text| choice(text, READINGS);
    "random", ANYWHERE, config.random = |text| choice(text, READINGS);
    "checks", ANYWHERE, config.checks = |text| choice(text, CHECKS);
    "leaks", ANYWHERE, config.leaks = |text| choice(text, LEAKS);
    "schedules", ANYWHERE, config.schedules = |text| choice(text, SCHEDULES);
    "max_preemptions", ANYWHERE, config.max_preemptions = values::bound;
    "max_run_time", ANYWHERE, config.max_run_time = |text| or_none(text, values::duration);
    "max_allocation", ANYWHERE, config.max_allocation = |text| or_none(text, values::size);
    "exhaustive", ANYWHERE, exhaustive = values::switch;
    "should_fail", PER_TEST, should_fail = values::switch;
    "mode", PER_RUN, mode = |text| choice(text, MODES);
    "write", PER_PACKAGE, write = |text| choice(text, WRITES);
    "cache", PER_PACKAGE, cache = values::switch;
    "jobs", PER_PACKAGE, config.jobs = |text| count_or_auto(text, 1024);
    "seed", PER_PACKAGE, config.seed = values::seed;
    "disable", PER_PACKAGE, config.disabled = techniques;
    "shard", PER_RUN, config.shard = |text| values::shard(text).map(Some);
    "coverage", PER_RUN, config.coverage = values::switch;
    "check_solver", PER_RUN, config.check_solver = values::switch;
    "dump_queries", PER_RUN, config.dump_queries = |text| Ok(Some(text.into()));
};

fn count_or_auto(text: &str, most: usize) -> Parsed<Option<usize>> {
    if normalize(text) == "auto" {
        return Ok(None);
    }
    values::count(text, most).map(Some).map_err(|expected| expected + ", or `auto`")
}

fn or_none<T>(text: &str, parse: fn(&str) -> Parsed<T>) -> Parsed<Option<T>> {
    if normalize(text) == "none" {
        return Ok(None);
    }
    parse(text).map(Some).map_err(|expected| expected + ", or `none`")
}

fn techniques(text: &str) -> Parsed<Vec<Technique>> {
    let words = text.split([',', ' ']).filter(|word| !word.trim().is_empty());
    let found: Parsed<_> = words.map(|word| choice(word, TECHNIQUES)).collect();
    found.map_err(|expected| expected + ", or several with commas between them")
}

/// Every test reads the options, so without this a warning would be repeated for each.
fn warn_once(warning: String) {
    static SHOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if SHOWN.lock().unwrap_or_else(PoisonError::into_inner).insert(warning.clone()) {
        terminal::show(&format!("symx: warning: {warning}\n"));
    }
}

impl Source {
    fn spell(self, name: &str) -> String {
        match self {
            Source::Environment => format!("SYMX_{}", name.to_uppercase()),
            _ => name.to_owned(),
        }
    }

    fn describe(self) -> &'static str {
        match self {
            Source::Workspace => "[workspace.metadata.symx]",
            Source::Manifest => "[package.metadata.symx]",
            Source::Attribute => "#[symbolic_test(..)]",
            Source::Environment => "the environment",
        }
    }

    fn settings(self) -> impl Iterator<Item = &'static Setting> {
        SETTINGS.iter().filter(move |setting| setting.sources.contains(&self))
    }
}

impl Options {
    /// Applies every source to `self`. After an error, `report_dir` is still right.
    pub fn load(&mut self, package: &Path, attribute: &[(&str, &str)]) -> Result<(), String> {
        let variables: Vec<_> = env::vars_os()
            .filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SYMX_"))
            // These are the build script's and the engine's.
            .filter(|(name, _)| name != "SYMX_SKIP_ENGINE" && name != "SYMX_LOG")
            .map(|(name, value)| (name.display().to_string(), value.display().to_string()))
            .collect();
        // Once to learn `report_dir` whatever else is wrong, and once more to take precedence.
        self.apply(Source::Environment, &variables)?;
        for (source, entries) in manifest::read(package)? {
            self.apply(source, &entries)?;
        }
        self.apply(Source::Attribute, attribute)?;
        self.apply(Source::Environment, &variables)?;
        if self.should_fail {
            self.config.max_failures.get_or_insert(1);
        }
        if self.config.coverage {
            // Workers do not share what they have covered.
            self.config.jobs = Some(1);
        }
        Ok(())
    }

    fn apply<S: AsRef<str>>(&mut self, source: Source, given: &[(S, S)]) -> Result<(), String> {
        let given = || given.iter().map(|(name, value)| (name.as_ref(), value.as_ref()));
        let names =
            |setting: &Setting, name: &str| source.spell(setting.name) == name.replace('-', "_");
        let place = source.describe();
        for setting in source.settings() {
            for (name, value) in given().filter(|(name, _)| names(setting, name)) {
                if source == Source::Environment && value.trim().is_empty() {
                    continue;
                }
                (setting.apply)(self, value).map_err(|expected| {
                    format!("invalid value {value:?} for `{name}` in {place}: expected {expected}")
                })?;
                self.has_timeout |= setting.name == "timeout";
                if setting.name == "max_memory" && values::size_lacks_unit(value) {
                    let value = value.trim();
                    warn_once(format!(
                        "`{name}` in {place} is {value} bytes, as it has no unit; \
                         if you meant mebibytes, write \"{value}MiB\""
                    ));
                }
            }
        }
        match given().find(|(name, _)| !source.settings().any(|setting| names(setting, name))) {
            Some((name, _)) => {
                let valid = list(source.settings().map(|setting| source.spell(setting.name)));
                Err(format!("unknown option `{name}` in {place}: the valid ones are {valid}"))
            }
            None => Ok(()),
        }
    }

    /// Whether nothing asks for the test to have its whole budget.
    pub fn may_stop_early(&self) -> bool {
        let Config { max_steps, max_failures, shard, .. } = self.config;
        let has_budget = self.has_timeout || max_steps.is_some() || max_failures.is_some();
        !(has_budget || self.exhaustive || self.should_fail || shard.is_some())
    }

    /// Why failures are not saved, if they are not.
    pub fn why_not_saving(&self) -> Option<&'static str> {
        let in_ci = || {
            let value = env::var("CI").unwrap_or_default();
            !value.trim().is_empty() && values::switch(&value) != Ok(false)
        };
        match self.write {
            Write::Never => Some("`write` is `never`"),
            Write::Auto if in_ci() => Some("`CI` is set (SYMX_WRITE=always overrides that)"),
            _ => None,
        }
    }
}
