//! Runs the snippets in the README and under `docs/`.
//!
//! The words after a fence's language say what to expect. The symbolic tests in a `rust` block must be
//! proved, unless another verdict is named. `rust saved` is a regression file for the block before it,
//! `text output` is part of what that block prints, and `rust ignore` is no test.

use crate::support::{Folder, Package, cargo_symx, checkout, run};
use std::fs;
use std::path::PathBuf;

struct Snippet {
    /// The page and the snippet's number in it, as an identifier.
    name: String,
    info: String,
    code: String,
}

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir(checkout().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.chain([checkout().join("README.md")]).collect()
}

fn snippets() -> Vec<Snippet> {
    let mut snippets = Vec::new();
    for page in pages() {
        let stem = page.file_stem().unwrap().to_str().unwrap().to_lowercase().replace('-', "_");
        let text = fs::read_to_string(&page).unwrap();
        for (index, block) in text.split("\n```").skip(1).step_by(2).enumerate() {
            let (info, code) = block.split_once('\n').unwrap();
            snippets.push(Snippet {
                name: format!("{stem}_{index}"),
                info: info.into(),
                code: code.into(),
            });
        }
    }
    snippets
}

/// A line of output without what depends on the run, or on where a snippet is compiled.
fn gist(line: &str) -> String {
    let words = line.split_whitespace().filter(|word| !word.contains(".rs"));
    let words = words.map(|word| word.rsplit("::").next().unwrap().trim_end_matches('s'));
    words.collect::<String>().replace(|c: char| c.is_ascii_digit(), "")
}

#[test]
fn rust_snippets_get_the_verdicts_that_the_docs_say() {
    let package = Package::new("docs");
    let mut modules: Vec<(Snippet, String)> = Vec::new();
    let mut outputs = String::new();
    for snippet in snippets() {
        match snippet.info.split(' ').collect::<Vec<_>>()[..] {
            ["rust"] => modules.push((snippet, "proved".into())),
            ["rust", "ignore"] => {}
            ["text", "output"] => outputs += &(snippet.code + "\n"),
            ["rust", "saved"] => {
                let (owner, _) = modules.last().unwrap();
                let function =
                    snippet.code.split("call!(").nth(1).unwrap().split('(').next().unwrap();
                package.write(
                    &format!("symx-regressions/lib/{}/{function}.rs", owner.name),
                    &snippet.code,
                );
            }
            ["rust", verdict] => {
                let verdict = verdict.to_owned();
                modules.push((snippet, verdict));
            }
            _ => {}
        }
    }
    let mut library = String::from("#![cfg(test)]\n#![deny(warnings)]\n#![allow(dead_code)]\n");
    for (Snippet { name, code, .. }, _) in &modules {
        let import =
            if code.contains("use symx") { "" } else { "#[allow(unused_imports)]\nuse symx::*;\n" };
        package.write(&format!("src/{name}.rs"), &format!("{import}{code}\n"));
        library += &format!("mod {name};\n");
    }
    package.write("src/lib.rs", &library);

    // As a default, so that the snippets' own timeouts still hold.
    let manifest = package.read("Cargo.toml") + "[package.metadata.symx]\ntimeout = '10 min'\n";
    // As in a reader's package, or each result line would name checks that were not made.
    let manifest = manifest + "[profile.dev.package.docs]\ndebug = true\n";
    package.write("Cargo.toml", &manifest);
    let mut test = package.cargo("test --lib -- --show-output");
    test.env_remove("SYMX_TIMEOUT");
    let ran = run(test.env("SYMX_REPORT_DIR", "reports")).says("test result:");
    let printed: Vec<_> = ran.text.lines().map(gist).collect();
    for line in outputs.lines() {
        assert!(printed.contains(&gist(line)), "{line:?} is not in:\n{}", ran.text);
    }
    let reports = package.reports();
    for (snippet, verdict) in &modules {
        let prefix = format!("{}::", snippet.name);
        let own: Vec<_> = reports
            .iter()
            .filter(|report| report["test"].as_str().unwrap().starts_with(&prefix))
            .collect();
        let tests = snippet.code.lines().map(str::trim_start).filter(|line| {
            line.starts_with("#[") && line.contains("symbolic_test")
                || ["#[kani::proof", "fuzz_target!"].iter().any(|start| line.starts_with(start))
        });
        assert_eq!(own.len(), tests.count(), "{}", snippet.name);
        for report in own {
            assert_eq!(report["verdict"], *verdict, "{}\n{}", report["test"], ran.text);
            assert_eq!(report["stale"].as_array().unwrap().len(), 0, "{}", report["test"]);
        }
        let has_failure = ran
            .text
            .lines()
            .any(|line| line.starts_with(&format!("test {prefix}")) && line.ends_with("FAILED"));
        assert!(!has_failure || !["proved", "incomplete"].contains(&&**verdict), "{}", ran.text);
    }
}

#[test]
fn manifest_snippets_are_accepted() {
    let tables =
        snippets().into_iter().filter(|snippet| snippet.code.contains("[package.metadata.symx]"));
    let tables: Vec<_> = tables.filter(|snippet| snippet.info == "toml").collect();
    assert!(!tables.is_empty());
    for table in tables {
        let folder = Folder::new();
        folder.write("Cargo.toml", &table.code);
        run(folder.test("holds").env("SYMX_MODE", "replay")).passes();
    }
}

#[test]
fn every_variable_is_in_the_reference() {
    let complaint = run(Folder::new().test("holds").env("SYMX_UNKNOWN", "1")).fails().text;
    let valid = complaint.split("the valid ones are ").nth(1).unwrap().lines().next().unwrap();
    let reference = fs::read_to_string(checkout().join("docs/options.md")).unwrap();
    for variable in valid.split(", ") {
        assert!(reference.contains(variable), "{variable} is not in docs/options.md");
    }
}

#[test]
fn shell_snippets_use_real_commands_and_variables() {
    let folder = Folder::new();
    let scripts: Vec<_> = snippets().into_iter().filter(|snippet| snippet.info == "sh").collect();
    for line in scripts.iter().flat_map(|script| script.code.lines()) {
        let line = line.split(" #").next().unwrap();
        if let Some(arguments) = line.strip_prefix("cargo symx ") {
            run(cargo_symx(folder.root()).args(arguments.split_whitespace()).arg("--help"))
                .passes();
        }
        let settings = line.split(' ').take_while(|word| word.starts_with("SYMX_"));
        let settings: Vec<_> = settings.filter_map(|word| word.split_once('=')).collect();
        if !settings.is_empty() {
            run(folder.test("holds").envs(settings)).passes();
        }
    }
}

#[test]
fn links_lead_somewhere_and_the_readme_lists_every_page() {
    let readme = fs::read_to_string(checkout().join("README.md")).unwrap();
    for page in pages() {
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(name == "README.md" || readme.contains(&format!("(docs/{name})")), "{name}");
        let text = fs::read_to_string(&page).unwrap();
        let prose: String = text.split("\n```").step_by(2).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = page.with_file_name(if file.is_empty() { name } else { file });
            assert!(target.exists(), "{name} links to {link}");
            if !section.is_empty() {
                let target =
                    fs::read_to_string(target).unwrap().to_lowercase().replace(['`', ','], "");
                let mut headings = target.lines().filter_map(|line| line.strip_prefix('#'));
                let is_it =
                    |heading: &str| heading.trim_matches(['#', ' ']).replace(' ', "-") == section;
                assert!(headings.any(is_it), "{name} links to {link}");
            }
        }
    }
}
