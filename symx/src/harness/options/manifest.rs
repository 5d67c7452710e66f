//! Reads `[package.metadata.symx]` and `[workspace.metadata.symx]`.

use super::{SETTINGS, Source};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

const PACKAGE: [&str; 3] = ["package", "metadata", "symx"];
const WORKSPACE: [&str; 3] = ["workspace", "metadata", "symx"];

/// The names and values in one table.
pub type Entries = Vec<(String, String)>;

/// What one `Cargo.toml` says about symx and about its workspace.
#[derive(Debug, Default, PartialEq)]
pub struct Manifest {
    pub package: Entries,
    /// `None` unless this is the root of a workspace.
    workspace: Option<Workspace>,
    /// `package.workspace`: the folder of the root.
    pointer: Option<String>,
    /// A table that is meant for symx, but is not where symx reads.
    misplaced: Option<String>,
}

#[derive(Debug, Default, PartialEq)]
struct Workspace {
    entries: Entries,
    members: Vec<String>,
    exclude: Vec<String>,
}

/// The tables that apply to the package in `folder`, in rising order of precedence.
pub fn read(folder: &Path) -> Result<Vec<(Source, Entries)>, String> {
    let text_in = |folder: &Path| fs::read_to_string(folder.join("Cargo.toml")).ok();
    // A test binary may run far from its sources, and then the defaults apply.
    let Some(text) = text_in(folder) else { return Ok(Vec::new()) };
    let above: Vec<_> = searched(folder).filter_map(|it| Some((it, text_in(it)?))).collect();
    if !may_matter(&text) && !above.iter().any(|(_, text)| may_matter(text)) {
        return Ok(Vec::new());
    }
    let about =
        |folder: &Path, problem| format!("{}: {problem}", folder.join("Cargo.toml").display());
    let parse_in =
        |folder: &Path, text: &str| parse(text).map_err(|problem| about(folder, problem));
    let check = |folder: &Path, manifest: &Manifest| match &manifest.misplaced {
        Some(table) => Err(about(
            folder,
            format!(
                "symx does not read `[{table}]`: its options go in `[package.metadata.symx]`, or \
                 in the root manifest's `[workspace.metadata.symx]`, in lower case"
            ),
        )),
        None => Ok(()),
    };
    let mut own = parse_in(folder, &text)?;
    check(folder, &own)?;
    let package = std::mem::take(&mut own.package);

    // As in cargo, the nearest manifest that is a root or names one decides.
    let others = above.iter().map(|(place, text)| Ok((*place, parse_in(place, text)?)));
    let mut root = None;
    for found in [Ok::<_, String>((folder, own))].into_iter().chain(others) {
        let (place, manifest) = found?;
        root = match (&manifest.workspace, &manifest.pointer) {
            (Some(workspace), _) if place != folder && workspace.excludes(place, folder) => {
                continue;
            }
            (Some(_), _) => Some((place.to_owned(), manifest)),
            (None, Some(pointer)) => {
                let place = without_dots(&place.join(pointer));
                let manifest = parse_in(&place, &text_in(&place).unwrap_or_default())?;
                Some((place, manifest))
            }
            (None, None) => continue,
        };
        break;
    }
    let (place, root) = root.unwrap_or_default();
    check(&place, &root)?;
    let workspace = root.workspace.unwrap_or_default().entries;
    Ok(vec![(Source::Workspace, workspace), (Source::Manifest, package)])
}

/// The folders in which cargo looks for the root of the workspace around `folder`.
fn searched(folder: &Path) -> impl Iterator<Item = &Path> {
    let home = env::var_os("CARGO_HOME").map(PathBuf::from);
    let steps = folder.ancestors().zip(folder.ancestors().skip(1));
    steps
        .take_while(move |(from, to)| {
            Some(*from) != home.as_deref() && !to.ends_with("target/package")
        })
        .map(|(_, to)| to)
}

/// Resolves `..` by the path's text, as cargo does.
fn without_dots(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir || !plain.pop() {
            plain.push(part);
        }
    }
    plain
}

/// False for most manifests, which saves running a TOML parser that is built unoptimized.
fn may_matter(text: &str) -> bool {
    let text = text.to_ascii_lowercase().replace('-', "_").replace([' ', '\t', '"', '\''], "");
    let sets = |key: &str| text.contains(&format!("{key}="));
    text.contains("metadata")
        || SETTINGS.iter().any(|setting| sets(setting.name))
        || text.split("workspace=").skip(1).any(|value| !value.starts_with("true"))
}

impl Workspace {
    /// Whether the workspace at `root` leaves `package` out. Cargo expands no patterns for this.
    fn excludes(&self, root: &Path, package: &Path) -> bool {
        let holds = |list: &[String]| list.iter().any(|item| package.starts_with(root.join(item)));
        holds(&self.exclude) && !holds(&self.members)
    }
}

pub(super) fn parse(text: &str) -> Result<Manifest, String> {
    let document = DeTable::parse(text).map_err(|error| error.to_string())?;
    let document = DeValue::Table(document.into_inner());
    let get = |path: &[&str]| {
        path.iter().try_fold(&document, |table, &key| table.get(key).map(Spanned::get_ref))
    };
    let entries = |path: &[&str]| match get(path) {
        None => Ok(Vec::new()),
        Some(DeValue::Table(table)) => Ok(table
            .iter()
            .map(|(name, value)| (name.get_ref().to_string(), spelling(value, text)))
            .collect()),
        Some(_) => Err(format!("`{}` must be a table", path.join("."))),
    };
    let strings = |key| {
        let items = get(&["workspace", key]).and_then(DeValue::as_array).into_iter().flatten();
        items.map(|item| spelling(item, text)).collect()
    };
    let workspace = Workspace {
        entries: entries(&WORKSPACE)?,
        members: strings("members"),
        exclude: strings("exclude"),
    };
    Ok(Manifest {
        package: entries(&PACKAGE)?,
        workspace: get(&["workspace"]).map(|_| workspace),
        pointer: get(&["package", "workspace"]).and_then(DeValue::as_str).map(String::from),
        misplaced: misplaced(&document, &[]),
    })
}

/// A value as it would be written in a variable.
fn spelling(value: &Spanned<DeValue>, text: &str) -> String {
    match value.get_ref() {
        DeValue::String(string) => string.to_string(),
        DeValue::Array(items) => {
            items.iter().map(|item| spelling(item, text)).collect::<Vec<_>>().join(",")
        }
        _ => text[value.span()].to_owned(),
    }
}

/// The first table at or under `path` that differs from one of symx's in case alone, or that has
/// symx in its name and an option among its keys. Dependencies and profiles have no such key.
fn misplaced(value: &DeValue, path: &[&str]) -> Option<String> {
    if path == PACKAGE || path == WORKSPACE {
        return None;
    }
    if let DeValue::Array(items) = value {
        return items.iter().find_map(|item| misplaced(item.get_ref(), path));
    }
    let table = value.as_table()?;
    let entries = || table.iter().map(|(key, value)| (&**key.get_ref(), value));
    let fold = |name: &str| name.to_ascii_lowercase().replace('-', "_");
    let is_option = |key: &str| SETTINGS.iter().any(|setting| setting.name == fold(key));
    let name = path.join(".");
    if [PACKAGE, WORKSPACE].iter().any(|right| right.join(".") == fold(&name))
        || path.last().is_some_and(|last| fold(last).contains("symx"))
            && entries().any(|(key, _)| is_option(key))
    {
        return Some(name);
    }
    entries().find_map(|(key, value)| misplaced(value.get_ref(), &[path, &[key]].concat()))
}
