//! One test from start to finish: options, saved cases, exploring, and the verdict.

use super::options::{Mode, Options};
use super::present::terminal::{self, Palette};
use super::process::interrupt::{self, Hold};
use super::process::{self, Answer, End, Job};
use super::progress::Progress;
use super::replay::{self, Rerun};
use super::report::{Finding, Identity, Report, SCHEMA, Stale, Verdict};
use super::{NO_ENGINE, cache, present, starts, watchdog_limit};
use crate::config::Config;
use crate::outcome::{Event, Failure, FailureKind, ReasonKind, Stats, Tape};
use std::env;
use std::path::PathBuf;
use std::time::Instant;
use symx_runtime::Test;

/// Where `test` is.
pub fn identify(test: &Test) -> Identity {
    // Cargo and nextest say where the package is now, which is not where it was built when the
    // binary came in an archive. Another package's value may be inherited, though.
    let is_ours = env::var("CARGO_PKG_NAME").ok().is_none_or(|package| package == test.package);
    let root = env::var_os("CARGO_MANIFEST_DIR").filter(|_| is_ours);
    let target = match test.bin_name {
        Some(name) => format!("bin/{name}"),
        None if test.integration => format!("tests/{}", test.crate_name),
        None => "lib".into(),
    };
    Identity {
        package: test.package.into(),
        target,
        test: test.name(),
        root: root.map_or_else(|| test.manifest_dir.into(), PathBuf::from),
        location: format!("{}:{}", test.file, test.line),
    }
}

/// Runs `test` and prints its result line. An error is the text that explains why it fails.
pub fn run(test: &'static Test) -> Result<(), String> {
    let _hold = Hold::new();
    let started = Instant::now();
    let report = Report { schema: SCHEMA, id: identify(test), ..Report::default() };
    let mut run = Run { test, options: Options::default(), report, seeds: Vec::new() };
    let cache = run.check().unwrap_or_else(|problem| {
        run.report.error = Some(problem);
        None
    });
    let Run { options, mut report, .. } = run;
    report.stats.wall_ms = started.elapsed().as_millis() as u64;
    report.judge();
    if let Some(entry) = cache.filter(|_| report.verdict == Verdict::Proved) {
        entry.store(&report);
    }
    if let Some(Err(problem)) = options.report_dir.map(|folder| report.write(&folder)) {
        report.error = Some(format!("SYMX_REPORT_DIR: {problem}"));
        report.should_fail = false;
        report.judge();
    }
    announce(&report)
}

fn announce(report: &Report) -> Result<(), String> {
    let palette = Palette::detect();
    terminal::show(&present::stale_lines(report, palette));
    if !report.passes() {
        let explanation = present::explain(report, palette);
        // The harness will not live to print it.
        if interrupt::requested() {
            terminal::show(&format!("\n{explanation}"));
        }
        return Err(explanation);
    }
    let line = present::result_line(report, palette);
    if report.verdict == Verdict::Incomplete {
        terminal::show(&line);
        eprint!("{}", present::details(report));
    } else {
        eprint!("{line}{}", present::details(report));
    }
    Ok(())
}

struct Run {
    test: &'static Test,
    options: Options,
    report: Report,
    /// The saved cases that passed.
    seeds: Vec<Tape>,
}

impl Run {
    /// Fills in the report. Returns where a proof may be cached.
    fn check(&mut self) -> Result<Option<cache::Entry>, String> {
        self.options.load(&self.report.id.root, self.test.options)?;
        self.report.should_fail = self.options.should_fail;
        self.report.exhaustive = self.options.exhaustive;
        self.test.check(self.options.config.max_len)?;
        self.report.bounds = self.test.bounds(self.options.config.max_len);
        self.run_saved_cases()?;

        self.options.config.stops_early =
            self.options.may_stop_early() && !is_listed_as_proved(&self.report.id);
        let config = &self.options.config;
        let why_not = match self.options.mode {
            Mode::Replay => Some("SYMX_MODE is `replay`"),
            Mode::Explore => (!cfg!(engine)).then_some(NO_ENGINE),
        };
        if let Some(why) = why_not {
            self.report.add_reason(ReasonKind::Unsupported, why);
            return Ok(None);
        }
        if !self.report.failures.is_empty() && !config.coverage {
            return Ok(None);
        }
        // Only exploring looks for the files that `seeds` names, and their lack is an error.
        let may_cache = self.options.cache && self.test.seeds.is_empty();
        let entry = may_cache.then(|| cache::Entry::new(config)).flatten();
        if let Some(proof) = entry.as_ref().and_then(|entry| entry.load(&self.report)) {
            let Report { stale, saved_cases, failures, exhaustive, .. } =
                std::mem::take(&mut self.report);
            self.report =
                Report { cached: true, stale, saved_cases, failures, exhaustive, ..proof };
            return Ok(None);
        }
        self.report.config = Some(config.clone());
        self.report.shard = config.shard;
        self.report.fingerprint = config.shard.and_then(|_| cache::shard_fingerprint(config));
        self.report.cover_labels = self.test.covers().into_iter().map(String::from).collect();
        self.options.config.seeds = that_fit(std::mem::take(&mut self.seeds));
        self.options.config.samples = starts::samples(self.test, &self.report.id);
        self.options.config.kept = starts::kept(&self.options, &self.report.id);
        let fingerprint = self.report.fingerprint.clone();
        let mut self_contained = self.explore(self.options.config.clone())?;
        if self.coverage_cost_the_proof() {
            let coverage = self.report.coverage.take();
            self.report.reasons.clear();
            self.report.fingerprint = fingerprint;
            let covered = std::mem::take(&mut self.report.covered);
            self_contained =
                self.explore(Config { coverage: false, ..self.options.config.clone() })?;
            self.report.coverage = coverage;
            let missed: Vec<_> = self.report.uncovered().cloned().collect();
            self.report
                .covered
                .extend(covered.into_iter().filter(|(label, _)| missed.contains(label)));
        }
        Ok(entry.filter(|_| self_contained))
    }

    /// Noting coverage slows exploring, which must not change the verdict.
    fn coverage_cost_the_proof(&self) -> bool {
        use ReasonKind::{Memory, Steps, Timeout};
        let Report { coverage, failures, reasons, .. } = &self.report;
        let ran_out = reasons.iter().any(|reason| matches!(reason.kind, Timeout | Steps | Memory));
        ran_out && coverage.is_some() && failures.is_empty() && !interrupt::requested()
    }

    fn run_saved_cases(&mut self) -> Result<(), String> {
        let Self { test, options, report, seeds } = self;
        for case in replay::cases(&report.id)?.iter().filter(|case| !case.saved.case.ignored) {
            let name = &case.saved.case.name;
            match replay::run(test, &report.id, case, &options.config)? {
                Rerun::Passed(tape) => {
                    report.saved_cases += 1;
                    seeds.extend(tape);
                }
                Rerun::Failed(finding) => {
                    report.saved_cases += 1;
                    report.failures.push(*finding);
                }
                Rerun::Stale(why) => {
                    report.stale.push(Stale { case: name.clone(), file: case.file.clone(), why });
                }
                Rerun::Skipped(_) if interrupt::requested() => break,
                Rerun::Skipped(why) => terminal::show(&format!("symx: skipped `{name}`: {why}\n")),
            }
        }
        Ok(())
    }

    /// Returns whether the result depends on nothing but the binary and the options.
    fn explore(&mut self, config: Config) -> Result<bool, String> {
        self.report.explored = true;
        let name = self.report.id.test.clone();
        let limit = watchdog_limit(&config);
        let mut progress = Progress::start(&name);
        let mut stats = Stats::default();
        let mut seen = Vec::new();
        let finished = process::run(&name, Job::Explore(config), limit, &mut |event| {
            match event {
                Some(Event::Progress(latest)) => stats = latest,
                Some(Event::Failure(failure)) => self.record(*failure, &mut seen),
                Some(Event::Retraced(_)) | None => {}
            }
            progress.update(&stats, seen.len());
        })?;
        drop(progress);
        self.report.stats = stats;
        let problem = match finished.end {
            End::Answered(Answer::Explored(mut outcome)) => {
                for failure in std::mem::take(&mut outcome.failures) {
                    self.record(failure, &mut seen);
                }
                let self_contained = !outcome.read_outside;
                self.report.absorb(*outcome);
                return Ok(self_contained);
            }
            End::Overdue => {
                let detail = format!("stopped by the watchdog after {:.0} s", limit.as_secs_f64());
                self.report.add_reason(ReasonKind::Timeout, detail);
                return Ok(false);
            }
            End::Interrupted => {
                self.report.add_reason(ReasonKind::Timeout, "interrupted");
                return Ok(false);
            }
            End::Answered(Answer::Error(problem)) => problem,
            End::Died(status) if finished.started => format!(
                "the engine's process ended early ({status})\n\
                 if the machine ran out of memory, lower `max_memory`; otherwise this is a bug in symx"
            ),
            _ => format!(
                "the test binary did not run this test when it was started with `--exact {name}`\n\
                 with `harness = false`, the file needs `symx::main!();`"
            ),
        };
        Err(format!("{problem}\n{}", finished.output))
    }

    /// Adds a failure to the report and saves it, unless it has been `seen`.
    fn record(&mut self, failure: Failure, seen: &mut Vec<Failure>) {
        if seen.contains(&failure) {
            return;
        }
        let id = &self.report.id;
        let mut finding = Finding::from(failure.clone());
        let is_kept = !self.options.should_fail && failure.kind != FailureKind::Uncovered;
        if is_kept && failure.case.inputs.len() != self.test.parameters.len() {
            // A call without its arguments would be stale at once, and would not compile.
            finding.unsaved = Some(("its input could not be written down".into(), String::new()));
        } else if is_kept {
            let saved = match self.options.why_not_saving() {
                Some(why) => Err(why.to_owned()),
                None => symx_saved::save(id, &failure),
            };
            match saved {
                Ok(()) => finding.regression = Some(id.regression_file()),
                Err(why) => {
                    finding.unsaved =
                        Some((why, symx_saved::render_failure(id, &failure, &|_| false)));
                }
            }
        }
        self.report.failures.push(finding);
        seen.push(failure);
    }
}

/// Whether the workspace's list of proved tests names this one.
fn is_listed_as_proved(id: &Identity) -> bool {
    let lists = id.root.ancestors().map(|folder| folder.join(super::report::PROVED));
    let key = id.key();
    let is_ours = |line: &str| line.split_whitespace().eq(key.split(' '));
    let mut texts = lists.filter_map(|list| std::fs::read_to_string(list).ok());
    texts.any(|text| symx_report::files::lines(text.trim_start_matches('\u{feff}')).any(is_ours))
}

/// As many seeds as the guest's orders have room for, since they travel in a variable.
fn that_fit(mut seeds: Vec<Tape>) -> Vec<Tape> {
    let mut room: usize = 48 << 10;
    seeds.retain(|tape| {
        let size = crate::json::to_string(tape).map_or(usize::MAX, |json| json.len() + 1);
        room.checked_sub(size).map(|left| room = left).is_some()
    });
    seeds
}
