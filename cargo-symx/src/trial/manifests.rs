//! Makes the copy's packages take each tool from a crate that re-exports symx's.

use super::copy::{Copy, update};
use crate::workspace::root_of;
use crate::{Result, about};
use cargo_metadata::{DependencyKind, Package};
use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike, value};

const DEPENDENCIES: [&str; 3] = ["dependencies", "dev-dependencies", "build-dependencies"];

/// The tools that a package has tests for.
#[derive(Clone, Copy, Default)]
pub struct Tools {
    pub kani: bool,
    pub proptest: bool,
    pub libfuzzer: bool,
}

/// A crate that stands in for a tool's own.
struct Shim {
    name: &'static str,
    source: &'static str,
    /// The feature of symx that it needs.
    needs: Option<&'static str>,
    /// The tool's features, which a manifest may name.
    features: &'static str,
    dependencies: &'static str,
}

const KANI: Shim = Shim {
    name: "kani",
    source: "pub use symx::kani::*;\n",
    needs: None,
    features: "",
    dependencies: "",
};
const PROPTEST: Shim = Shim {
    name: "proptest",
    source: "pub use symx::proptest::*;\n",
    needs: Some("proptest"),
    features: "alloc atomic64bit bit-set break-dead-code default-code-coverage fork handle-panics \
               no_std std timeout attr-macro",
    dependencies: "",
};
const LIBFUZZER: Shim = Shim {
    name: "libfuzzer-sys",
    source: "pub use arbitrary;\npub use symx::libfuzzer::*;\n",
    needs: Some("arbitrary"),
    features: "arbitrary-derive link_libfuzzer",
    dependencies: "arbitrary = { version = '1', features = ['derive'] }\n",
};

impl Shim {
    /// Writes the crate, and gives the dependency on it.
    fn write(&self, copy: &Copy, symx: &InlineTable) -> Result<InlineTable> {
        let (folder, name) = (copy.beside(self.name), format!("symx-for-{}", self.name));
        let mut symx = symx.clone();
        let features = symx.entry("features").or_insert(Array::new().into());
        features.as_array_mut().into_iter().for_each(|list| list.extend(self.needs));
        let features: String =
            self.features.split_whitespace().map(|it| format!("{it} = []\n")).collect();
        let manifest = format!(
            "[package]\nname = '{name}'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]\n\
             [features]\n{features}[dependencies]\nsymx = {symx}\n{}",
            self.dependencies
        );
        update(&folder.join("Cargo.toml"), &manifest)?;
        update(&folder.join("lib.rs"), self.source)?;
        Ok(InlineTable::from_iter([("package", name), ("path", folder.display().to_string())]))
    }
}

pub fn uses_libfuzzer(package: &Package) -> bool {
    package.dependencies.iter().any(|dependency| dependency.name == LIBFUZZER.name)
}

/// Edits the manifests. Gives each package's tools, by its original folder.
pub fn redirect(
    copy: &mut Copy,
    packages: &[&Package],
    symx: &InlineTable,
) -> Result<BTreeMap<PathBuf, Tools>> {
    let mut all = BTreeMap::new();
    for package in packages {
        let root = root_of(package);
        let mentions_kani = copy.sources_in(&copy.of(root)).any(|text| text.contains("kani::"));
        let tools = Tools {
            kani: mentions_kani,
            proptest: package.dependencies.iter().any(|it| it.name == PROPTEST.name),
            libfuzzer: uses_libfuzzer(package),
        };
        if all.insert(root.to_owned(), tools).is_some() {
            continue;
        }
        let used = [(tools.kani, KANI), (tools.proptest, PROPTEST), (tools.libfuzzer, LIBFUZZER)];
        let used = used.into_iter().filter(|(is_used, _)| *is_used);
        let shims: Vec<_> = used
            .map(|(_, shim)| Ok((shim.name, shim.write(copy, symx)?)))
            .collect::<Result<_>>()?;
        edit(copy, root, |manifest| take_shims(manifest, package, &shims, symx))?;
    }
    if !all.contains_key(&copy.original) {
        edit(copy, &copy.original.clone(), |_| {})?;
    }
    Ok(all)
}

/// Makes a manifest hold in the copy, and then changes it.
fn edit(copy: &mut Copy, root: &Path, change: impl FnOnce(&mut DocumentMut)) -> Result {
    let (path, workspace) = (root.join("Cargo.toml"), copy.original.clone());
    let outside = "it lies outside the workspace's folder, which is all that `try` copies";
    let text = copy.text(&copy.of(&path)).ok_or_else(|| about(&path)(outside))?;
    let mut manifest: DocumentMut = text.parse().map_err(about(&path))?;
    // Stubs need code that is not optimized, and a panic must unwind.
    manifest.remove("profile");
    if root == workspace {
        // Or cargo would take the original for the workspace around it.
        manifest.entry("workspace").or_insert(toml_edit::table());
    }
    anchor_paths(manifest.as_table_mut(), root, &workspace);
    change(&mut manifest);
    *text = manifest.to_string();
    Ok(())
}

/// Makes each `path` that leaves the workspace absolute.
fn anchor_paths(table: &mut dyn TableLike, root: &Path, workspace: &Path) {
    for (key, item) in table.iter_mut() {
        if let Some(inner) = item.as_table_like_mut() {
            anchor_paths(inner, root, workspace);
        } else if let Some(path) = item.as_str().filter(|_| key == "path") {
            let path = normalized(&root.join(path));
            if !path.starts_with(workspace) {
                *item = value(path.display().to_string());
            }
        }
    }
}

/// Without `..`, as cargo takes it: by the text alone.
pub fn normalized(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => _ = normal.pop(),
            _ => normal.push(part),
        }
    }
    normal
}

fn take_shims(
    manifest: &mut DocumentMut,
    package: &Package,
    shims: &[(&str, InlineTable)],
    symx: &InlineTable,
) {
    if shims.is_empty() {
        return;
    }
    let shim_for = |key: &str| {
        let mut dependencies = package.dependencies.iter();
        let dependency = dependencies.find(|it| it.rename.as_deref().unwrap_or(&it.name) == key)?;
        shims.iter().find(|(name, _)| *name == dependency.name).map(|(_, shim)| shim.clone())
    };
    let replace_in = |owner: &mut dyn TableLike| {
        let lists =
            owner.iter_mut().filter(|(key, _)| DEPENDENCIES.contains(&&*key.replace('_', "-")));
        for list in lists.filter_map(|(_, list)| list.as_table_like_mut()) {
            for (key, dependency) in list.iter_mut() {
                if let Some(mut shim) = shim_for(&key) {
                    let optional = dependency.as_table_like().and_then(|it| it.get("optional"));
                    shim.extend(optional.and_then(Item::as_bool).map(|it| ("optional", it)));
                    *dependency = value(shim);
                }
            }
        }
    };
    replace_in(manifest.as_table_mut());
    if let Some(targets) = manifest.get_mut("target").and_then(Item::as_table_like_mut) {
        targets.iter_mut().filter_map(|(_, it)| it.as_table_like_mut()).for_each(replace_in);
        // Cargo does not know the `cfg` that the compiler is given.
        for (name, _) in shims {
            let cfg =
                if *name == LIBFUZZER.name { "cfg(fuzzing)" } else { &format!("cfg({name})") };
            if let Some(table) = targets.remove(cfg) {
                targets.insert("cfg(all())", table);
            }
        }
    }
    let is_for_tests = |name: &str| {
        let mut uses = package.dependencies.iter().filter(|it| it.name == name).peekable();
        uses.peek().is_some() && uses.all(|it| it.kind == DependencyKind::Development)
    };
    let only_tests = shims.iter().all(|(name, _)| is_for_tests(name));
    let list = if only_tests { "dev-dependencies" } else { "dependencies" };
    manifest.entry(list).or_insert(toml_edit::table())["symx"] = value(symx.clone());
    if let Some((_, kani)) = shims.iter().find(|(name, _)| *name == KANI.name) {
        manifest[list]["kani"] = value(kani.clone());
    }
}
