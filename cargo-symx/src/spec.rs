//! Cargo's ways of naming a package after `--package`.

use crate::workspace::root_of;
use cargo_metadata::Package;

/// Whether `spec` names `package`: as `NAME`, `NAME@VERSION`, a URL, or a pattern such as `app-*`.
pub fn matches(spec: &str, package: &Package) -> bool {
    if !spec.contains("://") {
        let is_pattern = spec.contains(['*', '?', '[', ']']);
        return if is_pattern {
            glob::Pattern::new(spec).is_ok_and(|pattern| pattern.matches(&package.name))
        } else {
            has_name(spec, package)
        };
    }
    let (url, fragment) = spec.split_once('#').unwrap_or((spec, ""));
    let url = url.trim_start_matches("path+").trim_end_matches('/');
    let encoded = package.id.repr.trim_start_matches("path+").split('#').next();
    let is_there = encoded == Some(url) || url == format!("file://{}", root_of(package).display());
    is_there
        && (fragment.is_empty() || has_version(fragment, package) || has_name(fragment, package))
}

fn has_name(spec: &str, package: &Package) -> bool {
    match spec.split_once(['@', ':']) {
        Some((name, version)) => package.name == name && has_version(version, package),
        None => package.name == spec,
    }
}

/// The last numbers and the build may be left out, but a pre-release must be spelled in full.
fn has_version(wanted: &str, package: &Package) -> bool {
    let version = package.version.to_string();
    let release = version.split('+').next().unwrap_or_default();
    wanted == version
        || wanted == release
        || !release.contains('-') && release.starts_with(&format!("{wanted}."))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workspace::{Workspace, cargo};
    use std::fs;

    #[test]
    fn a_spec_selects_what_it_does_in_cargo() {
        let folder = tempfile::Builder::new().prefix("a späce").tempdir().unwrap();
        let manifest = folder.path().join("Cargo.toml");
        fs::write(&manifest, "[workspace]\nmembers = ['app', 'other']").unwrap();
        for (place, name, version) in [("app", "app", "1.20.3+b"), ("other", "app-x", "2.0.0-rc.1")]
        {
            fs::create_dir(folder.path().join(place)).unwrap();
            let text = format!(
                "package = {{ name = '{name}', version = '{version}' }}\nlib.path = 'a.rs'"
            );
            fs::write(folder.path().join(place).join("Cargo.toml"), text).unwrap();
        }
        let workspace = Workspace::find(Some(&manifest)).unwrap();
        let plain = "app ap app@1 app@1.2 app@1.20 app:1.20.3 app@1.20.3+b app@1.20.3+c app@2 \
                     app-x@2 app-x@2.0.0 app-x@2.0.0-rc.1 app* app-? b*";
        let mut specs: Vec<_> = plain.split(' ').map(String::from).collect();
        specs.extend(workspace.packages.iter().map(|package| package.id.to_string()));
        let urls = ["app", "app#1.20", "app#2", "other#app-x", "other#app"];
        specs.extend(urls.map(|end| format!("file://{}/{end}", folder.path().display())));
        for spec in specs {
            let mut tree = cargo();
            tree.args(["tree", "--offline", "--package", &spec]).current_dir(folder.path());
            let listed = String::from_utf8(tree.output().unwrap().stdout).unwrap();
            let theirs: Vec<_> =
                listed.lines().filter_map(|line| Some(line.split_once(' ')?.0)).collect();
            let ours = workspace.packages.iter().filter(|package| matches(&spec, package));
            assert_eq!(
                ours.map(|package| package.name.as_str()).collect::<Vec<_>>(),
                theirs,
                "{spec}"
            );
        }
    }
}
