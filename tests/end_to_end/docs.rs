//! Runs the snippets in the README and under `docs/`.
//!
//! The words after a fence's language say what to expect. The symbolic tests in a `rust` block must be
//! proved, unless another verdict is named. `rust saved` is a regression file for the block before it,
//! and `rust ignore` is no test.

use crate::support::{Folder, Package, checkout, run};
use std::fs;

struct Snippet {
    /// The page and the snippet's number in it, as an identifier.
    name: String,
    info: String,
    code: String,
}

fn snippets() -> Vec<Snippet> {
    let docs = fs::read_dir(checkout().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages = docs.filter(|page| page.extension().is_some_and(|extension| extension == "md"));
    let mut snippets = Vec::new();
    for page in pages.chain([checkout().join("README.md")]) {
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

#[test]
fn rust_snippets_get_the_verdicts_that_the_docs_say() {
    let package = Package::new("docs");
    let mut modules: Vec<(Snippet, String)> = Vec::new();
    for snippet in snippets() {
        match snippet.info.split(' ').collect::<Vec<_>>()[..] {
            ["rust"] => modules.push((snippet, "proved".into())),
            ["rust", "ignore"] => {}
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

    let ran =
        run(package.cargo("test --lib").env("SYMX_REPORT_DIR", "reports")).says("test result:");
    let reports = package.reports();
    for (snippet, verdict) in &modules {
        let prefix = format!("{}::", snippet.name);
        let own: Vec<_> = reports
            .iter()
            .filter(|report| report["test"].as_str().unwrap().starts_with(&prefix))
            .collect();
        let tests = snippet
            .code
            .lines()
            .filter(|line| line.trim_start().starts_with("#[") && line.contains("symbolic_test"));
        assert_eq!(own.len(), tests.count(), "{}", snippet.name);
        for report in own {
            assert_eq!(report["verdict"], *verdict, "{}\n{}", report["test"], ran.text);
            assert_eq!(report["stale"].as_array().unwrap().len(), 0, "{}", report["test"]);
        }
        let has_failure = ran.text.contains(&format!("---- {prefix}"));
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
