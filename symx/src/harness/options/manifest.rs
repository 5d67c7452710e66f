//! Reads `[package.metadata.symx]`.

use std::path::Path;
use toml::de::{DeTable, DeValue};

/// The names and values in the table of the package at `root`.
pub fn read(root: &Path) -> Result<Vec<(String, String)>, String> {
    let path = root.join("Cargo.toml");
    // A test binary may run far from its sources, and then the defaults apply.
    let Ok(text) = std::fs::read_to_string(&path) else { return Ok(Vec::new()) };
    parse(&text).map_err(|problem| format!("{}: {problem}", path.display()))
}

pub(super) fn parse(text: &str) -> Result<Vec<(String, String)>, String> {
    // Most manifests have no such table, and the TOML parser is built unoptimized.
    if !text.contains("metadata") {
        return Ok(Vec::new());
    }
    let document = DeTable::parse(text).map_err(|error| error.to_string())?;
    let package = document.get_ref().get("package");
    let symx = package.and_then(|package| package.get_ref().get("metadata")?.get_ref().get("symx"));
    let Some(symx) = symx else { return Ok(Vec::new()) };
    let table = symx.get_ref().as_table().ok_or("`package.metadata.symx` must be a table")?;
    let entries = table.iter().map(|(name, value)| {
        let value = match value.get_ref() {
            DeValue::String(string) => string.to_string(),
            DeValue::Array(items) => {
                let words = items.iter().map(|item| text[item.span()].trim_matches(['"', '\'']));
                words.collect::<Vec<_>>().join(",")
            }
            _ => text[value.span()].to_owned(),
        };
        (name.get_ref().to_string(), value)
    });
    Ok(entries.collect())
}
