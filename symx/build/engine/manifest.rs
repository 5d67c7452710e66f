//! The manifest of the engine's workspace. It takes the engine from where the user's build took
//! symx, and repeats the user's patches, so that it needs no crate that the user's lock file lacks.

use super::{Result, about, features, from_cargo};
use percent_encoding::percent_decode_str;
use std::fs;
use std::path::Path;
use symx_setup::toml::{self, Value};
use toml_writer::{ToTomlKey, ToTomlValue};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const ENGINE: &str = "symx-engine";
pub const PROFILE: &str = include_str!("profile.toml");

/// The keys of a dependency that say where it comes from.
type Source = Vec<(String, String)>;

/// `user` is the root manifest of the user's workspace, and `lock` the text of its lock file.
pub fn text(user: Option<&Path>, lock: &str) -> Result<String> {
    let source = toml::parse(lock, git_source).ok().flatten().map_or_else(declared_source, Ok)?;
    let mut text = format!(
        "[package]\nname = 'symx-engine-library'\nversion = '{VERSION}'\nedition = '2024'\n\
         [lib]\npath = 'lib.rs'\ncrate-type = ['cdylib']\n\
         [workspace]\n{PROFILE}\
         [dependencies.{ENGINE}]\ndefault-features = false\nfeatures = {}\n{}",
        features().to_toml_value(),
        lines(&source),
    );
    if let Some(user) = user {
        text += &read(user, |manifest| patches(manifest, user))?;
    }
    Ok(text)
}

fn lines(source: &Source) -> String {
    let line = |(key, value): &(String, String)| {
        format!("{} = {}\n", key.to_toml_key(), value.to_toml_value())
    };
    source.iter().map(line).collect()
}

fn read<T>(path: &Path, read: impl FnOnce(&Value) -> T) -> Result<T> {
    toml::parse(&fs::read_to_string(path).map_err(about(path))?, read).map_err(about(path))
}

fn string<'a>(table: &'a Value, key: &str) -> Option<&'a str> {
    table.as_table()?.get(key)?.as_str()
}

/// Reads the engine's `git+URL?branch=NAME#COMMIT`. The lock file keeps holding the commit.
fn git_source(lock: &Value) -> Option<Source> {
    let engine = lock.pointer("/package")?.as_array()?.iter().find(|package| {
        string(package, "name") == Some(ENGINE) && string(package, "version") == Some(VERSION)
    })?;
    let (address, _commit) = string(engine, "source")?.strip_prefix("git+")?.rsplit_once('#')?;
    let (url, query) = address.split_once('?').unwrap_or((address, ""));
    let reference = query
        .split_once('=')
        .map(|(kind, name)| (kind.into(), percent_decode_str(name).decode_utf8_lossy().into()));
    Some([("git".into(), url.into())].into_iter().chain(reference).collect())
}

/// What symx's own manifest says: a path in a checkout, and only a version once it is packaged.
fn declared_source() -> Result<Source> {
    let path = from_cargo("CARGO_MANIFEST_DIR").join("Cargo.toml");
    let source = read(&path, |manifest| {
        let declared = manifest.pointer(&format!("/target/cfg(any())/dependencies/{ENGINE}"))?;
        Some(source_of(declared, &path))
    });
    source?.ok_or_else(|| about(&path)("it does not name the engine"))
}

/// Where the `dependency` in the manifest at `path` comes from, as seen from any folder.
fn source_of(dependency: &Value, path: &Path) -> Source {
    if let Some(version) = dependency.as_str() {
        return vec![("version".into(), version.into())];
    }
    let entries = dependency.as_table().into_iter().flatten();
    let texts = entries.filter_map(|(key, value)| Some((&*key.name, value.as_str()?)));
    let anchored = texts.map(|(key, value)| match key {
        "path" => (key.to_owned(), path.with_file_name("").join(value).display().to_string()),
        _ => (key.to_owned(), value.to_owned()),
    });
    anchored.collect()
}

/// The `[patch]` tables of the `manifest` at `path`.
fn patches(manifest: &Value, path: &Path) -> String {
    let registries = manifest.pointer("/patch").and_then(Value::as_table);
    let mut patches = String::new();
    for (registry, crates) in registries.into_iter().flatten() {
        for (name, patch) in crates.as_table().into_iter().flatten() {
            let [registry, name] = [registry, name].map(|key| key.name.to_toml_key());
            patches += &format!("[patch.{registry}.{name}]\n{}", lines(&source_of(patch, path)));
        }
    }
    patches
}
