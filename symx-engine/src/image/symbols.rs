//! Functions by name and by address.
//!
//! This is on the path of every start-up, so the raw tables are scanned in place, and a name is
//! demangled only once it is a likely match.

use super::elf::Elf;
use crate::ir::Addr;
use crate::tuning::image::{NAME_GRANULE, NEEDLE_HASH_BITS};
use libc::Elf64_Sym;
use std::cell::OnceCell;
use std::ffi::CStr;

/// A function's code and mangled name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Function {
    pub start: Addr,
    pub end: Addr,
    /// Empty for a function that a shared library does not export.
    pub raw: &'static str,
}

impl Function {
    /// The demangled name, with no hash.
    pub fn name(&self) -> String {
        demangle(self.raw)
    }
}

pub(super) fn demangle(raw: &str) -> String {
    format!("{:#}", rustc_demangle::demangle(raw))
}

/// The test binary's symbol table.
pub struct Symbols {
    table: &'static [Elf64_Sym],
    names: &'static [u8],
    bias: u64,
    /// Each function's address in the file, above its index in the table, sorted.
    by_address: OnceCell<Vec<u64>>,
}

impl Symbols {
    pub fn of_this_program() -> Result<Self, String> {
        Self::new(&Elf::of_this_program()?)
    }

    pub(super) fn new(elf: &Elf) -> Result<Self, String> {
        // SAFETY: any bytes are a valid symbol.
        let (_, table, _) = unsafe { elf.section(".symtab").align_to::<Elf64_Sym>() };
        if table.is_empty() {
            return Err("the test binary is stripped, and symx needs its symbols: set \
                `strip = \"debuginfo\"` or `strip = false` in the Cargo profile, and remove any \
                `-C strip=symbols` or `-C link-arg=-s` from RUSTFLAGS"
                .into());
        }
        let names = elf.section(".strtab");
        Ok(Self { table, names, bias: elf.bias, by_address: OnceCell::new() })
    }

    fn function(&self, symbol: &Elf64_Sym) -> Function {
        let start = Addr(symbol.st_value.wrapping_add(self.bias));
        let name = self.names.get(symbol.st_name as usize..).unwrap_or_default();
        let raw = CStr::from_bytes_until_nul(name).ok().and_then(|name| name.to_str().ok());
        Function { start, end: start.offset(symbol.st_size), raw: raw.unwrap_or("") }
    }

    /// Every function of the test binary, in no order.
    pub fn functions(&self) -> impl Iterator<Item = Function> {
        self.table.iter().filter(|symbol| is_function(symbol)).map(|symbol| self.function(symbol))
    }

    /// The extent and raw name of each static that has a size, in no order.
    pub(super) fn objects(&self) -> impl Iterator<Item = (std::ops::Range<u64>, &'static str)> {
        const STT_OBJECT: u8 = 1;
        let all = self.table.iter().filter(|it| it.st_info & 0xf == STT_OBJECT && it.st_size > 0);
        all.map(|symbol| self.function(symbol)).map(|it| (it.start.0..it.end.0, it.raw))
    }

    /// Whether other objects could call the function at `start`. No optimizer changes how such a one is called.
    pub fn is_global(&self, start: Addr) -> bool {
        const STB_GLOBAL: u8 = 1;
        let is_it = |it: &&Elf64_Sym| it.st_value.wrapping_add(self.bias) == start.0;
        self.table.iter().filter(is_it).any(|it| is_function(it) && it.st_info >> 4 == STB_GLOBAL)
    }

    /// The function that holds `addr`, in the test binary or a shared library.
    pub fn function_at(&self, addr: Addr) -> Option<Function> {
        self.own_function_at(addr).or_else(|| library_function_at(addr))
    }

    /// Likewise, in the test binary alone.
    pub fn own_function_at(&self, addr: Addr) -> Option<Function> {
        let offset = u32::try_from(addr.0.wrapping_sub(self.bias)).ok()?;
        let sorted = self.by_address.get_or_init(|| {
            let functions = self.table.iter().zip(0..).filter(|(s, _)| is_function(s));
            let mut keys: Vec<u64> = functions.map(|(s, index)| s.st_value << 32 | index).collect();
            radsort::sort_by_key(&mut keys, |key| (key >> 32) as u32);
            keys
        });
        let after = sorted.partition_point(|key| key >> 32 <= u64::from(offset));
        let function = self.function(&self.table[*sorted[..after].last()? as u32 as usize]);
        (addr < function.end || addr == function.start).then_some(function)
    }

    /// The demangled name of the function that holds `addr`.
    pub fn name(&self, addr: Addr) -> Option<String> {
        self.function_at(addr).filter(|function| !function.raw.is_empty()).map(|f| f.name())
    }

    /// The functions of the test binary whose raw names contain a needle, each with that needle's
    /// index. It takes one pass for all needles, which is faster the longer the shortest one is.
    pub fn find(&self, needles: &[&str]) -> Vec<(usize, Function)> {
        let likely = self.likely_names(needles);
        let mut found = Vec::new();
        for symbol in self.table {
            if likely.get(symbol.st_name as usize / NAME_GRANULE) == Some(&true)
                && is_function(symbol)
            {
                let function = self.function(symbol);
                let matching =
                    needles.iter().enumerate().filter(|(_, n)| function.raw.contains(*n));
                found.extend(matching.map(|(index, _)| (index, function)));
            }
        }
        found
    }

    /// The functions with exactly these demangled names, such as `core::panicking::panic_fmt`,
    /// under either mangling scheme, each with its name's index.
    pub fn named(&self, paths: &[&str]) -> Vec<(usize, Function)> {
        let of_path = |(index, path)| needles_for(path).into_iter().map(move |it| (index, it));
        let (owners, needles): (Vec<usize>, Vec<String>) =
            paths.iter().copied().enumerate().flat_map(of_path).unzip();
        let found = self.find(&needles.iter().map(String::as_str).collect::<Vec<_>>());
        let found = found.into_iter().map(|(needle, function)| (owners[needle], function));
        found.filter(|(index, function)| function.name() == paths[*index]).collect()
    }

    /// Marks where names that contain a needle may start.
    ///
    /// Let the shortest needle have `n` bytes. The last `n` bytes of any needle hold `n - 3` runs of
    /// four bytes, at consecutive offsets. Wherever the needle lies, one of those runs starts at a
    /// multiple of `n - 3`, so looking only at these places misses none.
    ///
    /// For `panic_fmt` the stride is 6. If it lies at 20, the look at 24 sees `c_fm`, which is its
    /// run at offset 4, and so compares the whole needle at 24 - 4.
    fn likely_names(&self, needles: &[&str]) -> Vec<bool> {
        let shortest = needles.iter().map(|needle| needle.len()).min().unwrap_or(usize::MAX);
        let mut likely = vec![shortest < 4; self.names.len() / NAME_GRANULE + 1];
        if shortest < 4 || needles.is_empty() {
            return likely;
        }
        let stride = shortest - 3;
        let hash = |bytes: &[u8]| {
            let word = u32::from_le_bytes([bytes[0], bytes[1], bytes[2], bytes[3]]);
            (word.wrapping_mul(0x9e37_79b1) >> (32 - NEEDLE_HASH_BITS)) as usize
        };
        // Chains of the needles' pieces by hash: the needle, the piece's offset, the next link.
        let mut heads = vec![0u32; 1 << NEEDLE_HASH_BITS];
        let mut pieces = vec![(&b""[..], 0, 0)];
        for needle in needles.iter().map(|needle| needle.as_bytes()) {
            // The end of a mangled name is the part that tells it from others.
            for offset in needle.len() - shortest..needle.len() - 3 {
                let head = &mut heads[hash(&needle[offset..])];
                pieces.push((needle, offset, *head));
                *head = pieces.len() as u32 - 1;
            }
        }
        let mut at = 0;
        while let Some(bytes) = self.names.get(at..at + 4) {
            let mut link = heads[hash(bytes)];
            while link != 0 {
                let (needle, offset, next) = pieces[link as usize];
                if at >= offset && self.names[at - offset..].starts_with(needle) {
                    let start = self.names[..at].iter().rposition(|&byte| byte == 0).unwrap_or(0);
                    likely[start / NAME_GRANULE..=at / NAME_GRANULE].fill(true);
                }
                link = next;
            }
            at += stride;
        }
        likely
    }
}

fn is_function(symbol: &Elf64_Sym) -> bool {
    const STT_FUNC: u8 = 2;
    symbol.st_info & 0xf == STT_FUNC && symbol.st_shndx != 0
}

/// Texts of which a path's mangled name contains one, in either the legacy or the v0 scheme.
fn needles_for(path: &str) -> Vec<String> {
    let mut segments = path.rsplit("::");
    let last = segments.next().unwrap_or(path);
    let is_word = |segment: &str| segment.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    let Some(parent) = segments.next().filter(|_| is_word(last)) else { return vec![last.into()] };
    // v0 may write a crate's name as a back reference.
    let parent = parent.strip_suffix('>').filter(|_| !path.contains(" as ")).unwrap_or(parent);
    let start = match segments.next() {
        Some(_) if is_word(parent) => format!("{}{parent}{}", parent.len(), last.len()),
        _ => last.len().to_string(),
    };
    // v0 parts a length from a name that begins with an underscore.
    let gaps: &[&str] = if last.starts_with('_') { &["", "_"] } else { &[""] };
    gaps.iter().map(|gap| format!("{start}{gap}{last}")).collect()
}

fn library_function_at(addr: Addr) -> Option<Function> {
    let range = super::unwind::function_range(addr)?;
    // SAFETY: `dladdr` takes any address, and its names live as long as their library.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(range.start.0 as *const _, &mut info) != 0;
        (found && !info.dli_sname.is_null()).then(|| CStr::from_ptr(info.dli_sname))
    };
    let raw = name.and_then(|name| name.to_str().ok()).unwrap_or("");
    Some(Function { start: range.start, end: range.end, raw })
}
