//! Finds the engine's shared library, and loads it.

use std::ffi::{CStr, CString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, io};
use symx_runtime::table::abi;
use symx_setup::library;
use symx_setup::store::Store;

/// Where the build script put the engine. It is empty if the script was told to build none.
const BUILT: &str = env!("SYMX_BUILT_ENGINE");
const REBUILD: &str = "run `cargo clean -p symx`, and build the test again";

/// The file of this build's engine, which has been found whole.
pub fn path() -> Result<&'static Path, String> {
    static FOUND: LazyLock<Result<PathBuf, String>> = LazyLock::new(find);
    FOUND.as_deref().map_err(Clone::clone)
}

fn find() -> Result<PathBuf, String> {
    let built = Path::new(BUILT);
    let (Some(home), Some(name)) = (built.parent(), built.file_name().and_then(|it| it.to_str()))
    else {
        return Err("this test was built without the engine, as SYMX_SKIP_ENGINE was set".into());
    };
    // The last two serve a test that has moved, such as in a nextest archive.
    let searched = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let folders = [home.to_owned()].into_iter().chain(env::split_paths(&searched));
    let mut problems = String::new();
    for folder in folders.chain(Store::of_user().map(|store| store.folder().to_owned())) {
        match library::check(&folder, name) {
            Ok(()) => return std::path::absolute(folder.join(name)).map_err(|it| it.to_string()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(_) if folder == home && !problems.is_empty() => {}
            Err(error) => problems += &format!("{}: {error}\n", folder.join(name).display()),
        }
    }
    if problems.is_empty() {
        problems = format!("{BUILT} is gone, and is not in LD_LIBRARY_PATH or the user's cache\n");
    }
    Err(format!("there is no engine to load\n{problems}{REBUILD}"))
}

/// What applies stubs where the engine does not drive the run. The first call loads the engine.
pub fn patcher() -> Result<&'static abi::Patcher, String> {
    static FOUND: LazyLock<Result<&abi::Patcher, String>> = LazyLock::new(|| {
        let patcher = Engine::load(path()?)?.function(c"symx_engine_patcher")?;
        // SAFETY: this build's engine has a static of this type, and stays loaded.
        Ok(unsafe { &*patcher.cast::<abi::Patcher>() })
    });
    FOUND.clone()
}

/// An engine of this release, which stays loaded.
pub struct Engine(*mut c_void);

impl Engine {
    /// Loads the file that [`path`] gave, in this process or its runner.
    pub fn load(path: &Path) -> Result<Self, String> {
        let name = CString::new(path.as_os_str().as_bytes()).map_err(|it| it.to_string())?;
        // SAFETY: the file is the engine that was built for this test. Its symbols and Z3's stay
        // local, so that they take the place of none of the test's.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL) };
        if handle.is_null() {
            let advice = "if Z3's library is missing, install it; if it was replaced, ";
            return Err(format!("could not load the engine: {}\n{advice}{REBUILD}", last_error()));
        }
        Ok(Self(handle))
    }

    fn function(&self, name: &CStr) -> Result<*mut c_void, String> {
        // SAFETY: the library is open.
        let address = unsafe { libc::dlsym(self.0, name.as_ptr()) };
        if address.is_null() { Err(format!("{}: {REBUILD}", last_error())) } else { Ok(address) }
    }

    /// Has the engine do a job, and returns once it has sent its answer.
    ///
    /// # Safety
    /// The request's test must be about to run on this thread.
    pub unsafe fn run(&self, request: &abi::Request) -> Result<(), String> {
        let entry = self.function(c"symx_engine_entry")?;
        // SAFETY: in every release the function has this type, and returns a static C string.
        let version = unsafe {
            let entry = std::mem::transmute::<*mut c_void, abi::Entry>(entry);
            CStr::from_ptr(entry(abi::VERSION.as_ptr(), request))
        };
        check_version(version)
    }

    /// The BLAKE3 hash of `bytes`.
    pub fn digest(&self, bytes: &[u8]) -> Result<[u8; 32], String> {
        let digest = self.function(c"symx_engine_digest")?;
        // SAFETY: in every release the function has this type.
        let digest = unsafe { std::mem::transmute::<*mut c_void, abi::Digest>(digest) };
        let mut hash = [0; 32];
        digest(abi::Slice::new(bytes), &mut hash);
        Ok(hash)
    }
}

fn last_error() -> String {
    // SAFETY: a call to the dynamic loader has just failed on this thread, and left a C string.
    unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy().into_owned()
}

fn check_version(engine: &CStr) -> Result<(), String> {
    if engine == abi::VERSION {
        return Ok(());
    }
    Err(format!(
        "the engine is version {}, but this test was built for {}: {REBUILD}",
        engine.to_string_lossy(),
        abi::VERSION.to_string_lossy(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_engine_of_another_version_is_refused() {
        assert_eq!(check_version(abi::VERSION), Ok(()));
        let refusal = check_version(c"9.9.9 (table 0)").unwrap_err();
        assert!(refusal.contains("9.9.9 (table 0)") && refusal.contains(env!("CARGO_PKG_VERSION")));
    }

    #[test]
    fn the_digest_of_nothing_is_the_published_one() {
        let hash = Engine::load(path().unwrap()).unwrap().digest(b"").unwrap();
        assert_eq!(hash[..8], [0xaf, 0x13, 0x49, 0xb9, 0xf5, 0xf9, 0xa1, 0xa6]);
    }
}
