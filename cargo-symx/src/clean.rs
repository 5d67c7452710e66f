//! `cargo symx clean`: removes engines from the user's cache.

use crate::{Result, about};
use std::time::Duration;
use symx_setup::store::Store;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(clap::Args)]
pub struct Arguments {
    /// Remove the engines that no build has taken for this many days
    #[arg(long, value_name = "DAYS", default_value_t = 30)]
    older_than: u32,
    /// Remove every engine
    #[arg(long, conflicts_with = "older_than")]
    all: bool,
}

pub fn run(arguments: &Arguments) -> Result {
    let store = Store::of_user().ok_or("neither XDG_CACHE_HOME nor HOME names a folder")?;
    let mut kept = 0;
    for engine in store.list().map_err(about(store.folder()))? {
        let unused = engine.used.elapsed().unwrap_or_default();
        if arguments.all || unused >= DAY * arguments.older_than {
            let path = store.folder().join(&engine.name);
            store.remove(&engine.name).map_err(about(&path))?;
            println!("removed {}", path.display());
        } else {
            kept += 1;
        }
    }
    println!("engines left in {}: {kept}", store.folder().display());
    Ok(())
}
