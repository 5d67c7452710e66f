//! Checks that the engine's modules depend one way, as cargo does for crates.

use std::fs;
use std::path::{Path, PathBuf};

/// Each top-level module may use only those before it.
const LAYERS: &[&str] = &[
    "allocator",
    "digest",
    "log",
    "guest",
    "tuning",
    "image",
    "native",
    "fuzz",
    "analysis",
    "machine",
    "world",
    "exec",
    "schedule",
    "merge",
    "search",
    "drive",
    "entry",
];

fn rank(module: &str) -> Option<usize> {
    LAYERS.iter().position(|&layer| layer == module)
}

fn sources(path: PathBuf) -> Vec<PathBuf> {
    if path.is_dir() {
        fs::read_dir(path).unwrap().flat_map(|entry| sources(entry.unwrap().path())).collect()
    } else {
        Vec::from_iter(path.extension().is_some_and(|it| it == "rs").then_some(path))
    }
}

/// The first segment of each path that `tree` starts with: `a` for `a::b`, `a` and `c` for
/// `{a::b, c}`.
fn first_segments(tree: &str) -> Vec<&str> {
    fn word(text: &str) -> &str {
        text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
    }
    if !tree.starts_with('{') {
        return vec![word(tree)];
    }
    let mut segments = Vec::new();
    let mut depth = 0;
    for (at, c) in tree.char_indices() {
        match c {
            '{' => depth += 1,
            '}' if depth == 1 => break,
            '}' => depth -= 1,
            _ => {}
        }
        if depth == 1 && matches!(c, '{' | ',') {
            segments.push(word(&tree[at + 1..]));
        }
    }
    segments
}

/// The layers above its own that a file names. `file` is relative to `src`.
fn upward_uses<'a>(file: &Path, code: &'a str) -> Vec<&'a str> {
    let module = file.with_extension("");
    let path: Vec<_> = module.iter().filter(|&part| part != "mod").collect();
    let top = path[0].to_str().unwrap();
    let own = rank(top).unwrap_or_else(|| panic!("`{top}` needs a place in `LAYERS`"));
    let roots = ["crate::".to_owned(), "super::".repeat(path.len())];
    let trees = roots.iter().flat_map(|root| {
        code.match_indices(root.as_str()).map(|(at, root)| &code[at + root.len()..])
    });
    trees.flat_map(first_segments).filter(|name| rank(name) > Some(own)).collect()
}

#[test]
fn no_module_uses_one_above_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    let files = sources(root.clone());
    assert!(files.len() > LAYERS.len());
    for path in &files {
        let file = path.strip_prefix(&root).unwrap();
        if file == Path::new("lib.rs") || file == Path::new("layers.rs") {
            continue;
        }
        let text = fs::read_to_string(path).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        for above in upward_uses(file, &code.collect::<Vec<_>>().join("\n")) {
            faults.push(format!("{} uses `{above}`", file.display()));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_way_of_naming_a_layer_is_seen() {
    let cases: [(&str, &str, &[&str]); 6] = [
        ("machine/a.rs", "use crate::image::Image; crate::drive::run();", &["drive"]),
        ("machine/a.rs", "use crate::{ir::{exec, B}, world::C,\n merge,\n};", &["world", "merge"]),
        ("machine/a.rs", "use super::super::world::C; use super::merge;", &["world"]),
        ("machine/mod.rs", "use super::{exec, native};", &["exec"]),
        ("machine/a/b.rs", "use super::super::merge; use crate::machine::M;", &[]),
        ("guest.rs", "use crate::entry;", &["entry"]),
    ];
    for (file, code, expected) in cases {
        assert_eq!(upward_uses(Path::new(file), code), expected, "{file}: {code}");
    }
}
