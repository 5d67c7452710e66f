//! Reads `[package.metadata.symx]` and `[workspace.metadata.symx]`.

use super::{SETTINGS, Source};
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, fs};
use symx_setup::toml::{self, Table, Value, ValueInner};

const PACKAGE: [&str; 3] = ["package", "metadata", "symx"];
const WORKSPACE: [&str; 3] = ["workspace", "metadata", "symx"];

/// The names and values in one table.
pub type Entries = Vec<(String, String)>;

/// The tables that apply to a package, in rising order of precedence.
type Tables = Result<Vec<(Source, Entries)>, String>;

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

/// The tables of the package in `folder`. They are read once for all of its tests.
pub fn read(folder: &Path) -> Tables {
    static KNOWN: Mutex<BTreeMap<PathBuf, Tables>> = Mutex::new(BTreeMap::new());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.entry(folder.to_owned()).or_insert_with(|| find_tables(folder)).clone()
}

fn find_tables(folder: &Path) -> Tables {
    let text_in = |folder: &Path| fs::read_to_string(folder.join("Cargo.toml")).ok();
    // A test binary may run far from its sources, and then the defaults apply.
    let Some(text) = text_in(folder) else { return Ok(Vec::new()) };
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
    let above = searched(folder).filter_map(|place| Some((place, text_in(place)?)));
    let others = above.map(|(place, text)| Ok((place, parse_in(place, &text)?)));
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

impl Workspace {
    /// Whether the workspace at `root` leaves `package` out. Cargo expands no patterns for this.
    fn excludes(&self, root: &Path, package: &Path) -> bool {
        let holds = |list: &[String]| list.iter().any(|item| package.starts_with(root.join(item)));
        holds(&self.exclude) && !holds(&self.members)
    }
}

pub(super) fn parse(text: &str) -> Result<Manifest, String> {
    toml::parse(text, interpret)?
}

fn interpret(document: &Value) -> Result<Manifest, String> {
    let get = |path: &[&str]| path.iter().try_fold(document, |it, &key| it.as_table()?.get(key));
    let entries = |path: &[&str]| match get(path).map(Value::as_table) {
        None => Ok(Vec::new()),
        Some(Some(table)) => {
            Ok(table.iter().map(|(key, it)| (key.name.to_string(), spelling(it))).collect())
        }
        Some(None) => Err(format!("`{}` must be a table", path.join("."))),
    };
    let strings = |key| {
        let items = get(&["workspace", key]).and_then(Value::as_array).into_iter().flatten();
        items.map(|item| spelling(item)).collect()
    };
    let workspace = Workspace {
        entries: entries(&WORKSPACE)?,
        members: strings("members"),
        exclude: strings("exclude"),
    };
    Ok(Manifest {
        package: entries(&PACKAGE)?,
        workspace: get(&["workspace"]).map(|_| workspace),
        pointer: get(&["package", "workspace"]).and_then(Value::as_str).map(String::from),
        misplaced: misplaced(document, &mut Vec::new()),
    })
}

/// A value as it would be written in a variable.
fn spelling(value: &Value) -> String {
    match value.as_ref() {
        ValueInner::String(string) => string.to_string(),
        ValueInner::Integer(number) => number.to_string(),
        ValueInner::Float(number) => format!("{number:?}"),
        ValueInner::Boolean(switch) => switch.to_string(),
        ValueInner::Array(items) => {
            items.iter().map(|item| spelling(item)).collect::<Vec<_>>().join(",")
        }
        ValueInner::Table(_) => "{ .. }".into(),
    }
}

/// The first table at or under `path` that looks meant for symx, but is not where symx reads.
fn misplaced<'a>(value: &'a Value, path: &mut Vec<&'a str>) -> Option<String> {
    match value.as_ref() {
        ValueInner::Array(items) => items.iter().find_map(|item| misplaced(item, path)),
        ValueInner::Table(_) if *path == PACKAGE || *path == WORKSPACE => None,
        ValueInner::Table(table) if looks_meant_for_symx(table, path) => Some(path.join(".")),
        ValueInner::Table(table) => table.iter().find_map(|(key, value)| {
            path.push(&key.name);
            let found = misplaced(value, path);
            path.pop();
            found
        }),
        _ => None,
    }
}

/// Whether a table's path differs from one of symx's in case alone, or it has symx in its name and
/// an option among its keys. Dependencies and profiles have no such key.
fn looks_meant_for_symx(table: &Table, path: &[&str]) -> bool {
    if !path.last().is_some_and(|last| last.to_ascii_lowercase().contains("symx")) {
        return false;
    }
    let fold = |name: &str| name.to_ascii_lowercase().replace('-', "_");
    let is_option = |key: String| SETTINGS.iter().any(|setting| setting.name == key);
    [PACKAGE, WORKSPACE].iter().any(|right| right.join(".") == fold(&path.join(".")))
        || table.keys().any(|key| is_option(fold(&key.name)))
}
