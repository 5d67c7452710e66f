//! Measures symx beside its peers, on the cases in `benchmarks/`. docs/performance.md has the method.
//!
//! To add a section, write a file in `sections/`, list it in [`sections::ALL`], and give it a pair
//! of markers in a page under `docs/`. See [`record`].

mod options;
mod page;
mod parsers;
mod peers;
mod plot;
mod record;
mod sections;
mod suite;

use crate::{Result, root, target};
use options::Options;
use std::path::PathBuf;

/// The package that holds the cases.
fn package() -> PathBuf {
    root().join("benchmarks")
}

/// Where builds, installed peers and results go.
fn folder() -> PathBuf {
    target().join("bench")
}

/// The middle value, or the mean of the two in the middle.
fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    match values.len() {
        0 => f64::NAN,
        count => f64::midpoint(values[(count - 1) / 2], values[count / 2]),
    }
}

pub fn run(arguments: &[String]) -> Result {
    let Some(options) = Options::parse(arguments)? else {
        println!("{}", options::usage());
        return Ok(());
    };
    std::fs::create_dir_all(folder())
        .map_err(|error| format!("could not create {}: {error}", folder().display()))?;
    let mut problems = Vec::new();
    for section in &options.sections {
        eprintln!("==> {}", section.name);
        match (section.run)(&options) {
            Ok(_) if options.prepare => {}
            Ok(page) => {
                println!("## {}\n\n{}", section.name, page.body);
                if options.only.is_none() {
                    record::save(section.name, &page)?;
                }
            }
            // The other sections' figures are still worth having.
            Err(problem) => problems.push(format!("section `{}`: {problem}", section.name)),
        }
    }
    if options.write {
        record::write_docs()?;
    }
    if problems.is_empty() { Ok(()) } else { Err(problems.join("\n")) }
}
