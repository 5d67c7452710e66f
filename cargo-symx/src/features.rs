//! Which of a package's features are on. The flags mean what they do to cargo.

use crate::Result;
use cargo_metadata::Package;

#[derive(clap::Args, Default, PartialEq)]
pub struct Features {
    /// Features to turn on
    #[arg(short = 'F', long)]
    features: Vec<String>,
    /// Turn on every feature
    #[arg(long)]
    all_features: bool,
    /// Leave the default features off
    #[arg(long)]
    pub no_default_features: bool,
}

impl Features {
    /// The flags that say the same to cargo.
    pub fn flags(&self) -> impl Iterator<Item = String> {
        let switches = [
            (self.all_features, "--all-features"),
            (self.no_default_features, "--no-default-features"),
        ];
        let switches =
            switches.into_iter().filter(|(is_on, _)| *is_on).map(|(_, flag)| flag.to_owned());
        self.features.iter().map(|list| format!("--features={list}")).chain(switches)
    }

    /// Those that are turned on, besides the default ones.
    pub fn of(&self, package: &Package) -> Result<Vec<String>> {
        if self.all_features {
            return Ok(package.features.keys().cloned().collect());
        }
        let named = self.features.iter().flat_map(|list| list.split([',', ' ']));
        let check = |name: &str| match package.features.contains_key(name) {
            true => Ok(name.to_owned()),
            false => Err(format!("{} has no feature `{name}`", package.name)),
        };
        named.filter(|name| !name.is_empty()).map(check).collect()
    }
}
