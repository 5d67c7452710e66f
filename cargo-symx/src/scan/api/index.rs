//! Rustdoc's JSON, and the public path of each item in it.
//!
//! The format changes often, but seldom in the parts that are read here. So no version is refused
//! for its number alone.

use crate::Result;
use rustdoc_types::{FORMAT_VERSION, Id, Impl, ItemEnum, Span};
use serde::Deserialize;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

#[derive(Deserialize)]
pub struct Index {
    root: Id,
    #[serde(rename = "index")]
    items: BTreeMap<Id, Item>,
    paths: BTreeMap<Id, Definition>,
    #[serde(skip)]
    public: BTreeMap<Id, String>,
}

#[derive(Deserialize)]
pub struct Item {
    pub id: Id,
    crate_id: u32,
    pub name: Option<String>,
    span: Option<Span>,
    pub docs: Option<String>,
    attrs: Vec<Value>,
    pub inner: ItemEnum,
}

/// Where an item is defined, which may be a private module.
#[derive(Deserialize)]
struct Definition {
    path: Vec<String>,
}

/// `name` as source text, where a keyword needs its `r#`.
pub fn identifier(name: &str) -> String {
    let is_free = name != "gen" && syn::parse_str::<syn::Ident>(name).is_ok();
    if is_free { name.to_owned() } else { format!("r#{name}") }
}

impl Item {
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    /// The lines that hold it, unless its file is gone.
    pub fn source(&self) -> Option<String> {
        let Span { filename, begin: (first, _), end: (last, _) } = self.span.as_ref()?;
        let text = std::fs::read_to_string(filename).ok()?;
        Some(text.split_inclusive('\n').take(*last).skip(first.saturating_sub(1)).collect())
    }

    /// Older formats give an attribute as `#[name]`.
    pub fn has(&self, attribute: &str) -> bool {
        let mut texts = self.attrs.iter().filter_map(Value::as_str);
        texts.any(|text| text.trim_matches(['#', '[', ']']) == attribute)
    }
}

impl Index {
    pub fn parse(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format_version: u32,
        }
        let mut index: Self = serde_json::from_str(json).map_err(|error| {
            match serde_json::from_str(json).map(|header: Header| header.format_version) {
                Ok(format) if format != FORMAT_VERSION => format!(
                    "this toolchain's rustdoc writes JSON of format {format}, which cargo-symx \
                     cannot read ({error}); it reads format {FORMAT_VERSION}, so update \
                     cargo-symx or scan with Rust 1.95"
                ),
                _ => format!("could not read rustdoc's JSON: {error}"),
            }
        })?;
        index.public = index.public_paths();
        Ok(index)
    }

    pub fn crate_name(&self) -> String {
        identifier(self.get(&self.root).map_or("", Item::name))
    }

    /// An item of the library itself.
    pub fn get(&self, id: &Id) -> Option<&Item> {
        self.items.get(id).filter(|item| item.crate_id == 0)
    }

    /// The library's items, in the order of the source.
    pub fn items(&self) -> Vec<&Item> {
        let mut items: Vec<_> = self.items.values().filter(|item| item.crate_id == 0).collect();
        items.sort_by_key(|item| item.span.as_ref().map(|span| (&span.filename, span.begin)));
        items
    }

    /// Those of these impls that the library's source holds.
    pub fn impls<'a>(&'a self, ids: &'a [Id]) -> impl Iterator<Item = &'a Impl> {
        ids.iter().filter_map(|id| match &self.get(id)?.inner {
            ItemEnum::Impl(block) if is_in_source(block) => Some(block),
            _ => None,
        })
    }

    /// The shortest path by which another crate can name the item.
    pub fn public_path(&self, id: &Id) -> Option<&str> {
        self.public.get(id).map(String::as_str)
    }

    /// The module and name of an item of std. Its top modules export what lies deeper in them.
    pub fn in_std(&self, id: &Id) -> Option<(&str, &str)> {
        match &self.paths.get(id)?.path[..] {
            [root, module, .., name] if ["core", "alloc", "std"].contains(&root.as_str()) => {
                Some((module, name))
            }
            _ => None,
        }
    }

    /// Breadth first, so that the first path to an item is a shortest one.
    fn public_paths(&self) -> BTreeMap<Id, String> {
        let mut modules = VecDeque::from([(self.root, format!("::{}", self.crate_name()))]);
        let mut entered = BTreeSet::new();
        let mut paths = BTreeMap::new();
        while let Some((id, prefix)) = modules.pop_front() {
            let Some(ItemEnum::Module(module)) = self.get(&id).map(|item| &item.inner) else {
                continue;
            };
            if !entered.insert(id) {
                continue;
            }
            for item in module.items.iter().filter_map(|id| self.get(id)) {
                let (target, name) = match &item.inner {
                    ItemEnum::Use(import) if import.is_glob => {
                        import
                            .id
                            .into_iter()
                            .for_each(|id| modules.push_front((id, prefix.clone())));
                        continue;
                    }
                    ItemEnum::Use(import) => (import.id, import.name.as_str()),
                    ItemEnum::Module(module) if module.is_stripped => continue,
                    _ => (Some(item.id), item.name()),
                };
                if let Some(target) = target.filter(|_| !["", "_"].contains(&name)) {
                    let path = format!("{prefix}::{}", identifier(name));
                    modules.push_back((target, path.clone()));
                    paths.entry(target).or_insert(path);
                }
            }
        }
        paths
    }
}

/// Rustdoc also lists auto traits, and a copy of each blanket impl for every type that it covers.
pub fn is_in_source(block: &Impl) -> bool {
    !block.is_synthetic && !block.is_negative && block.blanket_impl.is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_format_that_cannot_be_read_is_named() {
        let error = |json| Index::parse(json).err().unwrap();
        assert!(error(r#"{"format_version": 900, "root": []}"#).contains("of format 900"));
        assert!(error("{").starts_with("could not read rustdoc's JSON"));
    }

    #[test]
    fn keywords_stay_identifiers() {
        assert_eq!(["type", "gen", "größe"].map(identifier), ["r#type", "r#gen", "größe"]);
    }
}
