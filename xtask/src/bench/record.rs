//! Keeps each section's latest result, and writes the results into the docs.
//!
//! In any page under `docs/`, what lies between the lines `<!-- bench: NAME -->` and
//! `<!-- /bench -->` is replaced by section `NAME`. The name `machine` works too.

use super::page::Page;
use super::{folder, sections};
use crate::{Result, root};
use serde_json::{Value, json};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

const END: &str = "<!-- /bench -->";

fn path(name: &str) -> PathBuf {
    folder().join("results").join(format!("{name}.json"))
}

pub fn load(name: &str) -> Option<Value> {
    serde_json::from_slice(&fs::read(path(name)).ok()?).ok()
}

pub fn store(name: &str, value: &Value) -> Result {
    let written = fs::create_dir_all(folder().join("results"))
        .and_then(|()| fs::write(path(name), value.to_string()));
    written.map_err(|error| format!("could not write {}: {error}", path(name).display()))
}

pub fn save(section: &str, page: &Page) -> Result {
    store(section, &json!({ "body": page.body }))?;
    store("machine", &json!({ "body": machine() }))
}

fn machine() -> String {
    let processors = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let field = processors.lines().find(|line| line.starts_with("model name"));
    let model = field.and_then(|line| line.split_once(": ")).map_or("unknown", |(_, name)| name);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let rustc = Command::new("rustc").arg("--version").output().map(|output| output.stdout);
    let rustc = String::from_utf8(rustc.unwrap_or_default()).unwrap_or_default();
    let version = rustc.split(' ').nth(1).unwrap_or("unknown");
    format!(
        "Measured on {cores} cores of this processor: {model}. The compiler was rustc {version}."
    )
}

pub fn write_docs() -> Result {
    let names = sections::ALL.iter().map(|section| section.name).chain(["machine"]);
    let body = |name| Some((name, load(name)?["body"].as_str()?.to_owned()));
    let parts: Vec<_> = names.filter_map(body).collect();
    let pages = fs::read_dir(root().join("docs")).map_err(|error| format!("docs/: {error}"))?;
    for page in pages.flatten().map(|entry| entry.path()) {
        let Ok(old) = fs::read_to_string(&page) else { continue };
        let new = parts.iter().fold(old.clone(), |text, (name, body)| replace(text, name, body));
        if new != old {
            fs::write(&page, new).map_err(|error| format!("{}: {error}", page.display()))?;
            eprintln!("wrote {}", page.display());
        }
    }
    Ok(())
}

fn replace(text: String, name: &str, body: &str) -> String {
    let start = format!("<!-- bench: {name} -->");
    let parts =
        text.split_once(&start).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    match parts {
        Some((before, after)) => format!("{before}{start}\n\n{}\n\n{END}{after}", body.trim()),
        None => text,
    }
}

#[test]
fn only_the_named_part_of_a_page_is_replaced() {
    let page = |a: &str| format!("x\n<!-- bench: a -->{a}{END}\n<!-- bench: b -->\nkept\n{END}\n");
    assert_eq!(replace(page("\nold\n"), "a", "new\n"), page("\n\nnew\n\n"));
    assert_eq!(replace(page("\nold\n"), "c", "new\n"), page("\nold\n"));
}
