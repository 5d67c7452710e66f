//! The code that a stub must divert, and whether it can.
//!
//! A pointer leads to one copy of a function. The compiler may make another of a generic instance in
//! each crate, and of an `#[inline]` function in each unit. Their symbols differ, and under the legacy
//! mangling do not tell instances apart, so the debug information decides.

use super::elf::Elf;
use super::lines::{Definition, Lines, is_user_file};
use super::symbols::{Function, Symbols};
use crate::ir::Addr;
use rustc_hash::FxHashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use symx_abi::{Asker, Stub};

/// The ends of the names of the wrappers that give a `#[track_caller]` function a pointer.
const SHIMS: [&str; 2] = ["::{{reify.shim}}", "::{shim:reify"];

#[derive(Default)]
pub struct Copies {
    pub starts: Vec<Addr>,
    /// Functions of the same name, which may be copies too.
    pub doubtful: Vec<Addr>,
    /// The name that its inlined copies would have. Empty in a shared library, where none is seen.
    pub name: String,
    /// Whether its debug information and its source are there, which would show those.
    pub is_described: bool,
    pub is_std: bool,
}

impl Copies {
    /// An error says what cannot be done, and why.
    pub fn of(stub: &Stub) -> Result<Arc<Self>, String> {
        type Found = FxHashMap<(u64, u64), Result<Arc<Copies>, String>>;
        static FOUND: LazyLock<Mutex<Found>> = LazyLock::new(Mutex::default);
        let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
        let search = || {
            let name = stub.name.get();
            Self::find(stub).map(Arc::new).map_err(|why| format!("a stub of `{name}`, {why}"))
        };
        found.entry((stub.original.get(), stub.asker as u64)).or_insert_with(search).clone()
    }

    fn find(stub: &Stub) -> Result<Self, String> {
        const OPTIMIZED: &str = "in optimized code, which may not call it; use `opt-level = 0`";
        let start = Addr(stub.original.get());
        let mut copies = Self { starts: vec![start], ..Self::default() };
        if stub.asker == Asker::Runtime {
            return Ok(copies);
        }
        let elf = Elf::of_this_program()?;
        let symbols = Symbols::new(&elf)?;
        let Some(original) = symbols.own_function_at(start) else {
            let library = symbols.function_at(start).ok_or("which is not a function")?;
            let is_folded = stub.asker != Asker::Unoptimized && is_builtin(library);
            return if is_folded { Err(OPTIMIZED.into()) } else { Ok(copies) };
        };
        let lines = Lines::new(&elf, "");
        let define = |addr| lines.as_ref()?.definition(addr);
        let definition = define(start);
        copies.name = without_shim(&original.name()).to_owned();
        copies.is_std = definition.as_ref().is_some_and(|it| !is_user_file(&it.file));
        let source = definition.as_ref().and_then(|it| std::fs::read_to_string(&it.file).ok());
        copies.is_described = source.is_some() || copies.is_std;
        let folder = |definition: Option<&Definition>| definition.map(|it| it.folder.clone());
        let is_dependency = || {
            let replacement = define(Addr(stub.replacement.get()));
            !copies.is_std && folder(definition.as_ref()) != folder(replacement.as_ref())
        };
        if stub.asker == Asker::Optimized
            || stub.asker == Asker::WithOptimizedDependencies && is_dependency()
        {
            return Err(OPTIMIZED.into());
        } else if source.zip(definition.as_ref()).is_some_and(|it| is_always_inlined(&it.0, it.1)) {
            return Err("which is always inlined".into());
        }

        let is_shim = copies.name != original.name();
        let words = copies.name.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let needle = words.filter(|word| original.raw.contains(word)).max_by_key(|word| word.len());
        for (_, other) in symbols.find(&[needle.unwrap_or_default()]) {
            if other.start == start || without_shim(&other.name()) != copies.name {
                continue;
            }
            let is_same_symbol =
                other.raw.split(".llvm.").next() == original.raw.split(".llvm.").next();
            match definition.as_ref().zip(define(other.start)) {
                _ if is_same_symbol => copies.starts.push(other.start),
                Some((own, its)) if own.is_same_instance(&its, is_shim) => {
                    copies.starts.push(other.start);
                }
                Some(_) => {}
                None => copies.doubtful.push(other.start),
            }
        }
        if is_shim && copies.starts.len() == 1 {
            return Err("which has `#[track_caller]`, and was not found behind its pointer".into());
        }
        Ok(copies)
    }
}

impl Definition {
    /// Two symbols for a function that is not generic are two functions, unless one is a shim.
    fn is_same_instance(&self, other: &Self, is_shim: bool) -> bool {
        (&self.name, &self.file, self.line) == (&other.name, &other.file, other.line)
            && (is_shim || self.name.contains('<'))
    }
}

fn without_shim(name: &str) -> &str {
    SHIMS.iter().find_map(|shim| Some(name.rsplit_once(shim)?.0)).unwrap_or(name)
}

/// Whether the optimizer knows what a library's function does, and so may not call it.
fn is_builtin(function: Function) -> bool {
    const PARTS: [&str; 7] = ["mem", "str", "bcmp", "alloc", "free", "printf", "abs"];
    // SAFETY: `dladdr` takes any address, and its names live as long as their library.
    let library = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(function.start.0 as *const _, &mut info) != 0;
        is_found.then(|| std::ffi::CStr::from_ptr(info.dli_fname).to_string_lossy())
    };
    // The variant of a string function that glibc picks for the processor has no name.
    function.raw.is_empty()
        || PARTS.iter().any(|part| function.raw.contains(part))
        || library.is_some_and(|path| path.contains("/libm."))
}

/// An inlined copy that only gives a constant leaves no instruction, so only the source shows it.
fn is_always_inlined(source: &str, Definition { name, line, .. }: &Definition) -> bool {
    let says_so = |line: &&str| !line.starts_with("//") && line.contains("inline(always)");
    let lines: Vec<_> = source.lines().map(str::trim).collect();
    let is_declaration = |line: &&str| {
        let declared = line.split_once("fn ").and_then(|(_, rest)| rest.split(['(', '<']).next());
        declared == name.split('<').next()
    };
    // The first instruction's line may be any of the function's.
    let Some(own) = lines.iter().take(*line as usize).rposition(is_declaration) else {
        // A macro has written it.
        return lines.iter().any(says_so);
    };
    let heading = lines[..own].iter().rev().take_while(|line| !line.ends_with(['{', '}', ';']));
    heading.chain([&lines[own]]).any(says_so)
}

#[test]
fn the_attribute_is_found_from_any_line_of_its_function() {
    let source = "#[inline(always)]\n#[cold]\nfn a<T>() {\n1\n}\nfn b() {\n2\n}\nmade!(c);";
    let is_inlined = |name: &str, line| {
        let (file, folder) = Default::default();
        is_always_inlined(source, &Definition { name: name.into(), file, line, folder })
    };
    assert!((3..=5).all(|line| is_inlined("a<u8>", line)) && is_inlined("c", 9));
    assert!(!(6..=8).any(|line| is_inlined("b", line)));
}
