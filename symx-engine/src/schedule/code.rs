//! What each function is to the scheduler, and what runs have taught about instructions.
//!
//! On x86 most atomic loads and stores are plain moves. Where unoptimized code calls a method of one of
//! std's atomics, the call tells all. Any other is found by its effect: it races with another thread's
//! access. Unless both are surely plain, both then count as atomic, and the search starts again.

use super::atomics::Action;
use crate::expr::{BinOp, Width};
use crate::image::{Image, Knowledge, Object};
use crate::ir::{Addr, Block};
use crate::machine::Machine;
use iced_x86::{Decoder, DecoderOptions, Mnemonic, OpKind};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// What these do is one step, with no switch in it: starting, ending and joining threads, and printing.
const BOOKKEEPING: &str = "std::thread::lifecycle:: std::thread::scoped:: std::thread::builder:: \
    std::thread::Builder:: std::thread::Packet std::thread::JoinInner std::thread::JoinHandle \
    std::thread::join_handle:: std::thread::spawnhook:: std::thread::current:: \
    std::sys::thread::unix::Thread:: std::sys::pal::unix::thread::Thread:: \
    std::sys::pal::unix::stack_overflow:: std::sys::thread_local::destructors:: \
    std::io::stdio::_print std::io::stdio::_eprint std::panicking::panic_with_hook \
    std::panicking::rust_panic_with_hook _Unwind_ pthread_create pthread_join pthread_detach \
    __cxa_thread_atexit symx_runtime::script:: symx_runtime::hooks:: symx_runtime::table::";
/// Through these, that code comes back to the test's own, which may be inlined into them.
const GATES: [&str; 4] = ["__rust_begin_short_backtrace", "::destroy", "::is_finished", "::sleep"];
const SYSTEM_LIBRARIES: [&str; 5] = ["libc.", "libc-", "libgcc_s.", "ld-", "libpthread"];

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Own,
    Bookkeeping,
    /// std or libc, which works for whoever has called it.
    Library,
}

/// What entering a function means.
#[derive(Clone, Copy, PartialEq)]
pub enum Model {
    Atomic(Action, Width),
    Fence,
    CompilerFence,
    /// The slow path of std's `Mutex`, which returns once it has the lock.
    Lock,
    Join,
    /// A call on std's channels or `RwLock`.
    Indivisible,
    /// A join that may give up, whose effect on the order is not modelled.
    TryJoin,
}

#[derive(Clone, Copy)]
pub struct Function {
    pub role: Role,
    pub model: Option<Model>,
    /// Whether it is the unoptimized `lock` of std's `Mutex`.
    pub takes_a_lock: bool,
    pub is_indivisible: bool,
    /// Whether it belongs to std's atomics.
    pub is_atomic: bool,
    /// Whether it goes back to sleep by itself after a spurious wake-up.
    pub retries_waits: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Instruction {
    Exchange,
    /// Any other that has a `lock`.
    Locked,
    /// What the compiler writes for a `SeqCst` fence.
    Fence,
    /// One that has been seen to race.
    Unsure,
}

pub struct Facts {
    /// Its `model` is there only at the function's start.
    pub function: Function,
    pub atomics: Vec<(Addr, Instruction)>,
}

/// What a loop that keeps reading one store is known to do.
#[derive(Clone, Copy, PartialEq)]
pub enum Spin {
    GivesUp,
    Endless,
    /// It is none, as it has written what it had not before.
    Writes,
}

#[derive(Default)]
pub struct Code {
    functions: FxHashMap<Addr, Function>,
    blocks: FxHashMap<Addr, Rc<Facts>>,
    /// The instructions, and the calls of models, that count as atomic since they have raced.
    pub(super) unsure: FxHashSet<Addr>,
    /// The pages of stacks that another thread has used. No other is watched.
    pub(super) lent: FxHashSet<u64>,
    /// By call stack.
    pub(super) spins: FxHashMap<u64, Spin>,
    /// Counts the changes to those three, after each of which earlier runs are void.
    pub(super) lessons: u64,
    /// The call stacks of the operations that have conflicted with another thread's.
    pub(super) contended: FxHashSet<u64>,
    /// Whether a race may have been taken for atomics in code that is not the toolchain's.
    pub has_unchecked_races: bool,
    /// Whether the clock is an input, so that any timer may be the first to go off.
    pub has_any_clock: bool,
    /// Whether an atomic that is not the toolchain's has had an order that could not be read.
    pub has_unknown_orders: bool,
    pub has_indivisible_calls: bool,
    /// What the runs have cost besides instructions and queries.
    pub(super) work: u64,
    pub schedules: u64,
    /// Whether one has met the test's assumptions to its end.
    pub has_passed: bool,
}

impl Code {
    /// That of the instruction at `addr`.
    pub(super) fn function(&mut self, image: &Image, addr: Addr) -> Function {
        *self.functions.entry(addr).or_insert_with(|| classify(image, addr))
    }

    #[inline]
    pub(super) fn facts(&mut self, image: &Image, block: &Block) -> Rc<Facts> {
        if let Some(facts) = self.blocks.get(&block.start) {
            return Rc::clone(facts);
        }
        let kind = |addr| match self.unsure.contains(&addr) {
            true => Some(Instruction::Unsure),
            false => decode(image, addr),
        };
        let atomics = block.marks.iter().filter_map(|it| Some((it.addr, kind(it.addr)?))).collect();
        let facts = Rc::new(Facts { function: self.function(image, block.start), atomics });
        self.blocks.insert(block.start, Rc::clone(&facts));
        facts
    }

    /// The innermost place in the test's own code, or `None` within bookkeeping.
    pub(super) fn owner(&mut self, m: &Machine, role: Role, here: Addr) -> Option<Addr> {
        let callers = m.state.frames.iter().rev().map(|frame| Addr(frame.returns_to.0 - 1));
        let callers = callers.map(|addr| (self.function(&m.image, addr).role, addr));
        let (role, addr) =
            [(role, here)].into_iter().chain(callers).find(|it| it.0 != Role::Library)?;
        (role == Role::Own).then_some(addr)
    }

    /// Whether a call on std's channels or `RwLock` is going on, and none of the test's own code within it.
    pub(super) fn is_in_indivisible_call(&mut self, m: &Machine) -> bool {
        let callers = m.state.frames.iter().rev().map(|frame| Addr(frame.returns_to.0 - 1));
        let functions = callers.map(|addr| self.function(&m.image, addr));
        functions.take_while(|it| it.role == Role::Library).any(|it| it.is_indivisible)
    }

    /// Hears of an atomic at `at` that counts as `SeqCst`.
    pub(super) fn note_unknown_order(&mut self, m: &Machine, at: Addr) {
        let callers = m.state.frames.iter().rev().map(|frame| Addr(frame.returns_to.0 - 1));
        let mut functions = [at].into_iter().chain(callers).map(|it| self.function(&m.image, it));
        let is_own = functions.find(|it| !it.is_atomic).is_some_and(|it| it.role == Role::Own);
        self.has_unknown_orders |= is_own;
    }

    pub(super) fn doubt(&mut self, image: &Image, addr: Addr) {
        if self.unsure.insert(addr) {
            let name = image.symbols().name(addr).unwrap_or_default();
            tracing::debug!(name, "an access counts as atomic");
            let is_own = self.function(image, addr).role == Role::Own;
            self.has_unchecked_races |= is_own || is_std(&name) && !may_synchronize(&name);
            self.blocks.clear();
            self.lessons += 1;
        }
    }

    pub(super) fn learn_spin(&mut self, site: u64, spin: Spin) {
        self.lessons += u64::from(self.spins.insert(site, spin) != Some(spin));
    }
}

fn decode(image: &Image, addr: Addr) -> Option<Instruction> {
    let it = Decoder::new(64, image.code(addr)?, DecoderOptions::NONE).decode();
    let has_memory = [it.op0_kind(), it.op1_kind()].contains(&OpKind::Memory);
    match it.mnemonic() {
        Mnemonic::Xchg if has_memory => Some(Instruction::Locked),
        _ if !it.has_lock_prefix() => None,
        Mnemonic::Cmpxchg => Some(Instruction::Exchange),
        Mnemonic::Or if it.memory_base() == iced_x86::Register::RSP => {
            let is_idle = it.try_immediate(1).is_ok_and(|it| it == 0);
            Some(if is_idle { Instruction::Fence } else { Instruction::Locked })
        }
        _ => Some(Instruction::Locked),
    }
}

fn is_unoptimized(image: &Image, addr: Addr) -> bool {
    let function = image.symbols().own_function_at(addr);
    function.is_some_and(|it| matches!(image.knowledge(it.start), Knowledge::Unoptimized(_)))
}

/// Whether it is a part of std in which atomics may have been inlined.
fn may_synchronize(name: &str) -> bool {
    let path = path_of(name);
    is_std(name)
        && (path.contains("sync::") || path.contains("task::") || path.starts_with("std::"))
}

/// Whether the source surely has an ordinary access there.
pub fn is_plain(image: &Image, addr: Addr) -> bool {
    let name = image.symbols().name(addr).unwrap_or_default();
    let is_special = |file: &str| file.ends_with("/sync/atomic.rs") || !file.ends_with(".rs");
    let frames = image.locate(addr);
    is_unoptimized(image, addr)
        && !may_synchronize(&name)
        && !frames.iter().any(|it| is_special(&it.file) || it.function.contains("volatile"))
}

/// A function's name without generic arguments, and with an impl's type in place of the impl.
fn path_of(name: &str) -> String {
    let (mut path, mut depth, mut is_in_trait) = (String::new(), 0, false);
    // An impl's own brackets are open only at the start.
    let mut own_depth = i32::from(name.starts_with('<'));
    for (at, c) in name.char_indices() {
        match c {
            '<' => depth += 1,
            '>' if !name[..at].ends_with('-') => depth -= 1,
            _ if depth == 0 => {
                own_depth = 0;
                path.push(c);
            }
            _ if depth > own_depth => {}
            ' ' if name[at..].starts_with(" as ") => is_in_trait = true,
            _ if !is_in_trait => path.push(c),
            _ => {}
        }
    }
    path.replace("::::", "::").trim_end_matches(':').to_owned()
}

/// Whether neither the type nor the trait is another crate's.
fn is_std(name: &str) -> bool {
    let is_own =
        |path: &str| ["core::", "alloc::", "std::", "__r"].iter().any(|it| path.starts_with(it));
    let path = path_of(name);
    let implemented = name.starts_with('<').then(|| name.split_once(" as ")).flatten();
    match implemented {
        Some((ty, rest)) => is_own(rest) && (is_own(&path) || !ty.contains("::")),
        None => is_own(&path),
    }
}

fn classify(image: &Image, addr: Addr) -> Function {
    let function = image.symbols().function_at(addr);
    let name = function.as_ref().map(|it| it.name()).unwrap_or_default();
    let path = path_of(&name);
    let is_system = matches!(image.region(addr).map(|it| &it.object), Some(Object::Library(name))
        if SYSTEM_LIBRARIES.iter().any(|it| name.starts_with(it)));
    let is_library = is_system || is_std(&name);
    // An optimized `scope` has its closure in it.
    let has_closure =
        path.starts_with("std::thread::scoped::scope") && !is_unoptimized(image, addr);
    let dropped = name.strip_prefix("core::ptr::drop_in_place").unwrap_or_default();
    let drops_a_handle = dropped.trim_start_matches([':', '<']).starts_with("std::thread::");
    let role =
        if has_closure || is_library && GATES.iter().any(|it| path.contains(it)) && !is_system {
            Role::Own
        } else if drops_a_handle || BOOKKEEPING.split_whitespace().any(|it| path.starts_with(it)) {
            Role::Bookkeeping
        } else if is_library || name.is_empty() && image.import(addr).is_some() {
            Role::Library
        } else {
            Role::Own
        };
    let is_start = function.is_some_and(|it| it.start == addr);
    let is_lock = path.starts_with("std::s") && path.ends_with("::Mutex::lock");
    let retries = ["::Parker::", "::Thread::park", "::functions::park", "_contended", "::Once::"];
    let model = model(&name, &path);
    Function {
        role,
        model: model.filter(|_| is_start),
        is_atomic: path.starts_with("core::sync::atomic::"),
        is_indivisible: model == Some(Model::Indivisible),
        takes_a_lock: is_lock && is_unoptimized(image, addr),
        retries_waits: is_library && retries.iter().any(|it| path.contains(it)),
    }
}

/// Whether it is a method of std's channels, of its `RwLock` or of that lock's guards.
fn is_indivisible(path: &str) -> bool {
    const OWNERS: [&str; 5] =
        ["mpmc::Sender", "mpmc::Receiver", "::RwLock", "::RwLockReadGuard", "::RwLockWriteGuard"];
    let owner = path.rsplit_once("::").map_or("", |(owner, _)| owner);
    owner.starts_with("std::sync::") && OWNERS.iter().any(|it| owner.ends_with(it))
}

fn model(name: &str, path: &str) -> Option<Model> {
    let Some(rest) = path.strip_prefix("core::sync::atomic::") else {
        return match path {
            "pthread_join" => Some(Model::Join),
            "pthread_tryjoin_np" | "pthread_timedjoin_np" | "pthread_clockjoin_np" => {
                Some(Model::TryJoin)
            }
            "std::sys::sync::mutex::futex::Mutex::lock_contended" => Some(Model::Lock),
            _ if is_indivisible(path) => Some(Model::Indivisible),
            _ => None,
        };
    };
    let (ty, method) = match rest {
        "fence" => return Some(Model::Fence),
        "compiler_fence" => return Some(Model::CompilerFence),
        _ => rest.split_once("::")?,
    };
    // Later versions of std have one generic type.
    let ty = match ty {
        "Atomic" => name.split_once("Atomic<")?.1.split('>').next()?,
        _ => ty.strip_prefix("Atomic")?,
    };
    let (ty, is_pointer) = (ty.to_lowercase(), ty == "Ptr" || ty.starts_with('*'));
    let bits = match ty.trim_start_matches(['u', 'i']) {
        _ if is_pointer => 64,
        "size" => 64,
        "bool" => 8,
        bits => bits.parse().ok().filter(|&bits| bits <= 64)?,
    };
    let action = match method {
        "load" => Action::Load,
        "store" => Action::Store,
        "swap" => Action::Swap,
        "compare_exchange" => Action::Exchange { is_weak: false },
        "compare_exchange_weak" => Action::Exchange { is_weak: true },
        "fetch_add" => Action::Update(BinOp::Add),
        "fetch_sub" => Action::Update(BinOp::Sub),
        "fetch_and" => Action::Update(BinOp::And),
        "fetch_or" => Action::Update(BinOp::Or),
        "fetch_xor" => Action::Update(BinOp::Xor),
        _ => return None,
    };
    Some(Model::Atomic(action, Width::new(bits)))
}

#[test]
fn both_manglings_give_one_path() {
    for (name, path, std) in [
        ("std::sync::Mutex<T>::lock", "std::sync::Mutex::lock", true),
        ("<std::sync::Mutex<a::B<fn() -> u8>>>::lock", "std::sync::Mutex::lock", true),
        ("<alloc::sync::Arc<T> as core::ops::Drop>::drop", "alloc::sync::Arc::drop", true),
        ("<std::a::Once>::call::<my::F>::{closure#0}", "std::a::Once::call::{closure#0}", true),
        ("core::ptr::drop_in_place::<my::T>", "core::ptr::drop_in_place", true),
        ("<F as core::Into>::into", "F::into", true),
        ("<alloc::Vec<T> as my::Trait>::go", "alloc::Vec::go", false),
        ("<my::T as core::ops::Drop>::drop", "my::T::drop", false),
    ] {
        assert_eq!((&*path_of(name), is_std(name)), (path, std), "{name}");
    }
}
