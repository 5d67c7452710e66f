//! `cargo symx init`: adds the dev-dependency and a first test.

use crate::workspace::{Workspace, read_manifest, root_of, symx_in};
use crate::{Result, about, shown, toolchain, write};
use std::path::{Path, PathBuf};
use toml_edit::{DocumentMut, InlineTable, Item, Table, Value};

const FIRST_TEST: &str = include_str!("first_test.rs.in");
const PRELUDE_2015: &str = "extern crate core;\nextern crate symx;\n\n";

#[derive(clap::Args)]
pub struct Arguments {
    /// The package to set up
    #[arg(short, long, value_name = "SPEC")]
    package: Option<String>,
    /// The Cargo.toml to start from
    #[arg(long, value_name = "PATH")]
    manifest_path: Option<PathBuf>,
    /// Take symx from this repository [default: where cargo-symx came from]
    #[arg(long, value_name = "URL")]
    git: Option<String>,
    /// Take symx from this folder
    #[arg(long, value_name = "DIR", conflicts_with = "git")]
    path: Option<PathBuf>,
}

pub fn run(arguments: &Arguments) -> Result {
    let workspace = Workspace::find(arguments.manifest_path.as_deref())?;
    let [package] = workspace.select(arguments.package.as_slice())?[..] else {
        return Err("this workspace has several packages; choose one with `--package`".into());
    };
    let (manifest_path, edition) = (package.manifest_path.as_std_path(), package.edition.as_str());
    if symx_in(package).is_none() {
        let source = source(arguments)?;
        edit(manifest_path, |manifest| set(manifest, &["dev-dependencies"], "symx", source))?;
        println!("added symx to [dev-dependencies] in {}", shown(manifest_path));
    }
    let test = root_of(package).join("tests/symbolic.rs");
    if test.exists() || test.with_extension("").is_dir() {
        println!("kept {}, which already exists", shown(&test));
    } else {
        let prelude = if edition == "2015" { PRELUDE_2015 } else { "" };
        write(&test, &format!("{prelude}{FIRST_TEST}"))?;
        println!("wrote {}", shown(&test));
        if !finds_tests(&read_manifest(manifest_path)?.1, edition) {
            edit(manifest_path, declare_first_test)?;
            println!("added it as a [[test]] to {}", shown(manifest_path));
        }
    }
    for warning in toolchain::compiler().err().into_iter().chain(toolchain::broken_promise(package))
    {
        eprintln!("warning: {warning}");
    }
    println!("next: cargo test --test symbolic -- --nocapture");
    Ok(())
}

/// Whether cargo builds a file under `tests/` that the manifest does not name.
fn finds_tests(manifest: &DocumentMut, edition: &str) -> bool {
    let chosen = manifest.get("package").and_then(|package| package.get("autotests")?.as_bool());
    chosen.unwrap_or(edition != "2015" || !manifest.contains_key("test"))
}

fn declare_first_test(manifest: &mut DocumentMut) -> Result {
    let name = [("name", "symbolic")];
    match manifest.entry("test").or_insert(toml_edit::array()) {
        Item::ArrayOfTables(tests) => tests.push(Table::from_iter(name)),
        Item::Value(Value::Array(tests)) => tests.push(InlineTable::from_iter(name)),
        _ => return Err("`test` is not a list of tables".into()),
    }
    Ok(())
}

fn edit(path: &Path, change: impl FnOnce(&mut DocumentMut) -> Result) -> Result {
    let (old, mut manifest) = read_manifest(path)?;
    change(&mut manifest).map_err(about(path))?;
    write(path, &in_the_style_of(&old, &manifest.to_string()))
}

/// toml_edit keeps everything but line ends and a byte order mark.
fn in_the_style_of(old: &str, new: &str) -> String {
    let mark = if old.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    let line_end = if old.contains("\r\n") { "\r\n" } else { "\n" };
    mark.to_owned()
        + &new.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\n', line_end)
}

/// Sets `key` in the table at `path`, making the tables that are missing.
fn set(manifest: &mut DocumentMut, path: &[&str], key: &str, value: Value) -> Result {
    let mut item = manifest.as_item_mut();
    for name in path.iter().chain([&key]) {
        let mut table = Table::new();
        table.set_implicit(true);
        let empty =
            if item.is_inline_table() { InlineTable::new().into() } else { Item::Table(table) };
        let parent = item
            .as_table_like_mut()
            .ok_or_else(|| format!("`{}` is not a table", path.join(".")))?;
        item = parent.entry(name).or_insert(empty);
    }
    *item = Item::Value(value);
    Ok(())
}

/// The dependency on the same symx as this command's.
fn source(arguments: &Arguments) -> Result<Value> {
    let folder = |path: &Path| -> Result<Value> {
        let path = std::fs::canonicalize(path).map_err(about(path))?;
        let path = if path.join("symx/Cargo.toml").is_file() { path.join("symx") } else { path };
        Ok(InlineTable::from_iter([("path", path.display().to_string())]).into())
    };
    if let Some(path) = &arguments.path {
        return folder(path);
    }
    if let Some(url) = &arguments.git {
        return Ok(InlineTable::from_iter([("git", url)]).into());
    }
    // `cargo install` notes where each program came from in this file, above the `bin` folder.
    let record = std::env::current_exe().ok().and_then(|program| {
        std::fs::read_to_string(program.parent()?.parent()?.join(".crates.toml")).ok()
    });
    if let Some(git) = record.as_deref().and_then(git_source) {
        return Ok(git.into());
    }
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    match here.with_file_name("symx") {
        sibling if sibling.join("Cargo.toml").is_file() => folder(&sibling),
        _ => Ok(env!("CARGO_PKG_VERSION").into()),
    }
}

/// Reads `"cargo-symx 0.1.0 (git+URL?branch=NAME#COMMIT)" = [..]`.
fn git_source(record: &str) -> Option<InlineTable> {
    let line = record.lines().find(|line| line.starts_with("\"cargo-symx "))?;
    let (address, commit) = line.split_once("(git+")?.1.split_once(")\"")?.0.rsplit_once('#')?;
    let mut source = InlineTable::new();
    match address.split_once('?') {
        Some((url, _)) => source.extend([("git", url), ("rev", commit)]),
        None => source.extend([("git", address)]),
    }
    Some(source)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_symx(old: &str) -> String {
        let mut manifest = old.parse().unwrap();
        set(&mut manifest, &["dev-dependencies"], "symx", "1".into()).unwrap();
        let new = in_the_style_of(old, &manifest.to_string());
        assert_eq!(
            new.parse::<DocumentMut>().unwrap()["dev-dependencies"]["symx"].as_str(),
            Some("1")
        );
        new
    }

    #[test]
    fn formatting_and_line_ends_are_kept() {
        let old = "\u{feff}# Mine.\r\n[package]\r\nname   = 'a' # short\r\n";
        assert_eq!(with_symx(old), format!("{old}\r\n[dev-dependencies]\r\nsymx = \"1\"\r\n"));
    }

    #[test]
    fn inline_and_dotted_tables_are_extended() {
        assert!(with_symx("dev-dependencies = { b = '2' }\n").contains("b = '2'"));
        assert!(with_symx("dev-dependencies.b = '2'\n").contains("dev-dependencies.b = '2'"));
    }

    #[test]
    fn the_first_test_is_declared_where_cargo_would_not_find_it() {
        let parsed = |text: &str| text.parse::<DocumentMut>().unwrap();
        let mut listed = parsed("[[test]]\nname = 'a'\n");
        assert!(finds_tests(&listed, "2018") && !finds_tests(&listed, "2015"));
        assert!(!finds_tests(&parsed("package.autotests = false"), "2024"));
        declare_first_test(&mut listed).unwrap();
        assert_eq!(listed["test"][1]["name"].as_str(), Some("symbolic"));
    }

    #[test]
    fn the_dependency_comes_from_where_the_command_did() {
        let source = |origin: &str| {
            git_source(&format!("[v1]\n\"cargo-symx 0.1.0 ({origin})\" = []"))
                .map(|git| git.to_string())
        };
        assert_eq!(source("git+file:///a#1f").unwrap(), r#"{ git = "file:///a" }"#);
        assert_eq!(
            source("git+file:///a?tag=v1#1f").unwrap(),
            r#"{ git = "file:///a", rev = "1f" }"#
        );
        assert_eq!(source("path+file:///a"), None);
    }
}
