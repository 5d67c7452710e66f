//! Every kind of parameter. Each body notes its values, so that round trips can be compared.

use crate::random::{self, note};
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::cmp::{Ordering, Reverse};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::fmt::Write;
use std::hash::{BuildHasherDefault, DefaultHasher};
use std::marker::PhantomData;
use std::num::{NonZeroI8, NonZeroI128, NonZeroU8, NonZeroUsize, Wrapping};
use std::ops::{Bound, Range, RangeFrom, RangeInclusive, RangeToInclusive};
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use symx::{Symbolic, symbolic_test};

#[symbolic_test]
fn integers(unsigned: (u8, u16, u32, u64, u128), signed: (i8, i16, i32, i64, i128)) {
    note(&(unsigned, signed));
}

#[symbolic_test]
fn scalars(flag: bool, order: Ordering, time: Duration, unit: (), single: (u8,)) {
    note(&(flag, order, time, unit, single));
}

#[symbolic_test]
fn nonzero(a: NonZeroU8, b: NonZeroI8, c: NonZeroI128, d: Option<NonZeroUsize>) {
    assert!(a.get() > 0 && b.get().count_ones() > 0 && c.get().count_ones() > 0);
    note(&(a, b, c, d.is_some()));
}

#[symbolic_test]
fn floats(singles: [f32; 4], doubles: [f64; 4]) {
    note(&(singles.map(f32::to_bits), doubles.map(f64::to_bits)));
}

#[symbolic_test]
fn text(#[symx(max_len = 16)] text: &str, characters: [char; 3], bytes: &[u8]) {
    note(&(text.as_bytes(), characters.map(u32::from), bytes));
}

#[symbolic_test]
fn strings(owned: String, boxed: Box<str>, shared: Rc<str>, cow: Cow<str>, edit: &mut str) {
    assert_eq!(owned.capacity(), owned.len());
    note(&(owned, boxed, shared, matches!(cow, Cow::Borrowed(_)), cow, edit));
}

#[symbolic_test]
fn lists(bytes: Vec<u8>, numbers: Vec<i16>, array: [u8; 4], boxed: Box<[u8]>, arc: Arc<[bool]>) {
    assert_eq!((bytes.capacity(), numbers.capacity()), (bytes.len(), numbers.len()));
    note(&(bytes, numbers, array, boxed, arc));
}

#[symbolic_test]
#[allow(clippy::linkedlist)]
fn queues(deque: VecDeque<u8>, list: LinkedList<String>, heap: BinaryHeap<i8>) {
    note(&(deque.as_slices(), deque.capacity(), list, heap.into_vec()));
}

#[symbolic_test]
fn states(words: Cow<'static, [String]>, bytes: Option<Cow<'static, [u8]>>) {
    let queue: VecDeque<u8> = symx::any();
    let text: Cow<'static, str> = symx::any();
    note(&(matches!(words, Cow::Borrowed(_)), matches!(bytes, Some(Cow::Borrowed(_)))));
    note(&(words, bytes, queue.as_slices(), matches!(text, Cow::Borrowed(_))));
}

/// Long lists of one value are written as repetitions.
#[symbolic_test]
fn repeated(
    #[symx(each(range = 7..8))] array: [u16; 40],
    #[symx(len = 33, each(range = 'a'..='a'))] deque: VecDeque<char>,
    #[symx(len = 33, each(range = -1..0))] slice: &[i8],
) {
    note(&(array[39], deque.as_slices().0.len(), slice.len()));
}

#[symbolic_test]
fn references(one: &u8, edit: &mut [u8], rows: &[&[u8]], maybe: Option<&str>, deep: &mut Vec<&i8>) {
    assert!(rows.len() <= 8 && rows.iter().all(|row| row.len() <= 3));
    note(&(one, edit, rows, maybe, deep));
}

#[symbolic_test]
fn holders(
    a: Box<u8>,
    b: Rc<RefCell<String>>,
    c: Arc<Mutex<i8>>,
    d: Cell<u8>,
    e: Reverse<Wrapping<u8>>,
) {
    note(&(a, b.take(), *c.lock().unwrap(), d.get(), e.0.0));
}

#[symbolic_test]
fn ranges(
    a: Range<i8>,
    b: &RangeInclusive<char>,
    c: RangeFrom<u16>,
    d: RangeToInclusive<i64>,
    e: Bound<u8>,
) {
    note(&(a, b, c, d, e));
}

#[symbolic_test]
fn ordered(#[symx(len = 2)] set: BTreeSet<bool>, #[symx(max_len = 2)] map: BTreeMap<u8, String>) {
    assert_eq!(set.len(), 2);
    note(&(set, map));
}

#[symbolic_test]
fn hashed(
    #[symx(len = 2..=3, each(range = 0..4))] set: HashSet<u8>,
    #[symx(max_len = 2)] map: HashMap<String, u8, BuildHasherDefault<DefaultHasher>>,
) {
    assert!(set.len() >= 2);
    note(&(BTreeSet::from_iter(set), BTreeMap::from_iter(map)));
}

#[derive(Symbolic, Debug)]
pub struct Header<'a> {
    #[symx(range = 1..=3)]
    version: u8,
    r#type: Result<&'a str, Unit>,
    #[symx(max_len = 4)]
    name: String,
    #[symx(with = Even::double, range = ..100)]
    even: Even,
}

#[derive(Symbolic, Debug)]
pub struct Unit;

/// Not `Symbolic`, since not every `u8` will do.
#[derive(Debug)]
pub struct Even(pub u8);

impl Even {
    pub fn double(half: u8) -> Self {
        Self(half * 2)
    }

    pub fn parity(bytes: &[u8], flip: bool) -> Self {
        Self(bytes.iter().fold(u8::from(flip), |sum, byte| sum ^ byte) << 1)
    }
}

#[derive(Symbolic, Debug)]
pub enum Op<T, U, const N: usize> {
    Push(T),
    Fill { items: [T; N], unused: PhantomData<U> },
    Pop,
}

#[symbolic_test]
fn derived(header: Header, #[symx(max_len = 3)] ops: Vec<Op<i8, Even, 2>>) {
    let Header { version, r#type, name, even } = symx::concretize(header);
    assert!((1..=3).contains(&version) && name.len() <= 4 && even.0 < 200);
    let shorten = |op: &Op<i8, Even, 2>| match op {
        Op::Push(item) => vec![*item],
        Op::Fill { items, .. } => items.to_vec(),
        Op::Pop => vec![],
    };
    note(&(version, r#type, name, even, ops.iter().map(shorten).collect::<Vec<_>>()));
}

#[derive(Symbolic, Debug)]
#[symx(max_depth = 2)]
pub enum Tree {
    Pair(Box<Tree>, Box<Self>),
    Block(Block),
    Leaf(u8),
}

#[derive(Symbolic, Debug)]
pub struct Block {
    first: Box<Tree>,
    #[symx(max_len = 1)]
    rest: Vec<Tree>,
}

impl Tree {
    pub fn depth(&self) -> usize {
        match self {
            Self::Pair(left, right) => 1 + left.depth().max(right.depth()),
            Self::Block(Block { first, rest }) => {
                1 + rest.iter().map(Self::depth).fold(first.depth(), usize::max)
            }
            Self::Leaf(_) => 0,
        }
    }
}

#[symbolic_test]
fn recursive(tree: Tree) {
    assert!(tree.depth() <= 2);
    note(&tree);
    note(&tree.depth());
}

#[symbolic_test]
fn constructed(
    #[symx(with = Even::parity, max_len = 2)] even: Even,
    #[symx(with = Even::double, range = 1..9, filter = |even| even.0 != 4)] lent: &Even,
    #[symx(max_len = 2, each(with = |bit: bool| Even(u8::from(bit) << 1)))] items: Vec<Even>,
) {
    assert!(lent.0 != 4 && lent.0 < 18);
    note(&(even, lent, items));
}

#[derive(Symbolic, Debug)]
#[symx(try_with = Odd::new)]
pub struct Odd(u8);

impl Odd {
    pub fn new(number: u8) -> Option<Self> {
        (number % 2 == 1).then_some(Self(number))
    }
}

#[derive(Symbolic, Debug)]
pub struct Cached(u8, #[symx(skip)] Option<Even>);

#[symbolic_test]
fn shaped(
    odd: Odd,
    cached: Cached,
    #[symx(regex = "[aé]{1,3}!")] text: &str,
    #[symx(one_of = ["GET", "PUT"])] method: &str,
    #[symx(range = 0..text.len())] at: usize,
) {
    assert!(odd.0 % 2 == 1 && cached.1.is_none() && text.ends_with('!') && at < text.len());
    note(&(odd.0, cached.0, text, method, at));
}

#[symbolic_test]
fn addresses(ip: std::net::IpAddr, peer: std::net::SocketAddr, count: std::sync::atomic::AtomicI8) {
    note(&(ip, peer, count));
}

#[symbolic_test]
fn moments(
    moments: [std::time::SystemTime; 2],
    #[symx(regex = "(?-u)[a-c\\xff]{0,3}")] label: &std::ffi::CStr,
    #[symx(regex = "é?!")] own: std::ffi::CString,
) {
    let since = |moment: std::time::SystemTime| moment.duration_since(std::time::UNIX_EPOCH);
    note(&(moments.map(since), label.to_bytes(), own.into_bytes()));
}

#[symbolic_test]
fn paths(
    #[symx(regex = "[a-c/.]{0,4}")] path: &std::path::Path,
    #[symx(regex = "é?")] name: std::ffi::OsString,
) {
    note(&(path.to_str(), name.to_str()));
}

#[symbolic_test]
fn drawn_in_the_body((a, mut b): (u8, u8), _: bool) {
    b ^= a;
    let count = symx::any_where(|count: &u8| *count % 4 != 3) % 4;
    let words: Vec<Option<String>> = (0..count).map(|_| symx::any_bounded(2)).collect();
    note(&(b, words, symx::any::<Tree>().depth()));
}

#[test]
fn recursion_reaches_every_depth_without_a_dead_end() {
    let runs: Vec<_> = random::accepted(crate::test_named("recursive"), 200).collect();
    assert_eq!(runs.len(), 200);
    let depths: BTreeSet<_> = runs.iter().map(|(_, run)| run.trace.last().unwrap()).collect();
    assert_eq!(Vec::from_iter(depths), ["0", "1", "2"]);
}

/// `pasted.rs` holds what symx prints for seeded inputs, so the compiler checks it too.
#[test]
fn pasted_literals_are_current() {
    let mut text = String::from("// Generated by `pasted_literals_are_current`.\n");
    for test in symx_runtime::tests().into_iter().filter(|test| test.module_path == module_path!())
    {
        let samples = if matches!(test.function, "text" | "floats") { 24 } else { 4 };
        writeln!(text, "\n#[test]\nfn {}() {{", test.function).unwrap();
        for (seed, _) in random::accepted(test, 300).take(samples) {
            let run = random::run(test, seed, true).unwrap();
            writeln!(text, "    {}", run.call(test.function)).unwrap();
        }
        text += "}\n";
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/inputs/pasted.rs");
    if std::env::var_os("UPDATE_EXPECTED").is_some() {
        std::fs::write(path, &text).unwrap();
    }
    let pasted = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(pasted == text, "the literals changed; run again with UPDATE_EXPECTED=1");
}

#[allow(clippy::reversed_empty_ranges, clippy::redundant_closure_call, clippy::pedantic)]
#[allow(clippy::useless_conversion)]
mod pasted {
    use super::*;

    include!("pasted.rs");
}
