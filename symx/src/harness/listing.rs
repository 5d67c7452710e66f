//! Tells `cargo symx` which symbolic tests a binary has, whichever harness it uses.

use symx_report::listing::{Listed, VARIABLE};

// The tests register themselves in constructors too, and some of those run after this one. So the
// list is written as the process exits.
ctor::declarative::ctor! {
    #[ctor(unsafe)]
    fn list_at_exit() {
        if std::env::var_os(VARIABLE).is_some() {
            // SAFETY: `write_list` takes no arguments and does not unwind.
            unsafe { libc::atexit(write_list) };
        }
    }
}

extern "C" fn write_list() {
    let tests = symx_runtime::tests().into_iter();
    let list: Vec<_> = tests
        .map(|test| Listed { id: super::runner::identify(test), ignored: test.ignore.is_some() })
        .collect();
    if let (Some(folder), Ok(json)) = (std::env::var_os(VARIABLE), crate::json::to_string(&list))
        && let Err(error) =
            std::fs::write(std::path::Path::new(&folder).join(std::process::id().to_string()), json)
    {
        super::present::terminal::show(&format!("symx: could not list the tests: {error}\n"));
    }
}
