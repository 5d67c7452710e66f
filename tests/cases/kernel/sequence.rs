//! A random sequence of system calls. The next call depends only on the seed and on the results so
//! far, so the model and the kernel get the same calls until they first differ.
//!
//! No call waits, touches a standard stream, or changes anything outside the first working folder.
//! For the last, see [`Sequence::path`].

use super::{contents, names, streams};
use libc::*;
use std::fmt::Write;

pub const STEPS: usize = 80;
const DESCRIPTORS: std::ops::Range<i64> = 3..16;
/// The longest transfer, which is more than a pipe holds.
pub const LONGEST: usize = 80_000;

/// What writes take their bytes from.
pub static PATTERN: [u8; LONGEST + 256] = {
    let (mut bytes, mut index) = ([0; LONGEST + 256], 0);
    while index < bytes.len() {
        bytes[index] = (index % 251) as u8 + 1;
        index += 1;
    }
    bytes
};

/// The index of the kind of step, its result or negated error number, and a hash of its outputs.
pub type Record = [i64; 3];
/// A name, how often it is chosen, and what makes the calls and gives the result.
pub type Kind = (&'static str, usize, fn(&mut Sequence) -> i64);

const TOPICS: [&[Kind]; 3] = [names::KINDS, contents::KINDS, streams::KINDS];
/// How much a sequence favours each topic.
const MIXES: [[usize; 3]; 5] = [[1, 0, 0], [2, 1, 0], [1, 4, 0], [0, 0, 1], [1, 2, 4]];

pub fn kinds() -> impl Iterator<Item = &'static Kind> {
    TOPICS.into_iter().flatten()
}

/// What a descriptor was made as.
#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    File,
    Folder,
    Reader,
    Writer,
    Socket,
    Counter,
    Epoll,
}

/// An argument of a system call.
pub trait Argument {
    fn word(&self) -> i64;

    fn describe(&self) -> String {
        self.word().to_string()
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Argument for $type {
            fn word(&self) -> i64 {
                *self as i64
            }
        }
    )*};
}
numbers!(i32, u32, i64, usize);

impl<T> Argument for *mut T {
    fn word(&self) -> i64 {
        *self as i64
    }

    fn describe(&self) -> String {
        if self.is_null() { "null" } else { "&" }.to_owned()
    }
}

/// A path, with its final zero.
pub struct Path(pub Vec<u8>);

impl Argument for Path {
    fn word(&self) -> i64 {
        self.0.as_ptr() as i64
    }

    fn describe(&self) -> String {
        format!("{:?}", String::from_utf8_lossy(&self.0[..(self.0.len() - 1).min(40)]))
    }
}

pub struct Sequence {
    pub random: fastrand::Rng,
    /// One line for each step.
    pub log: Option<String>,
    /// Where reads put their bytes.
    pub buffer: *mut u8,
    descriptors: Vec<(i64, Class)>,
    /// Each kind's index, as often as it should be chosen.
    choices: Vec<usize>,
    details: i64,
}

impl Sequence {
    pub fn new(seed: u64, logs: bool) -> Self {
        let weights = TOPICS.into_iter().zip(MIXES[seed as usize % MIXES.len()]);
        let weights = weights.flat_map(|(kinds, favour)| kinds.iter().map(move |it| it.1 * favour));
        let choices = weights.enumerate().flat_map(|(index, weight)| vec![index; weight]);
        Self {
            random: fastrand::Rng::with_seed(seed),
            log: logs.then(String::new),
            buffer: vec![0u8; LONGEST].leak().as_mut_ptr(),
            descriptors: Vec::new(),
            choices: choices.collect(),
            details: 0,
        }
    }

    pub fn step(&mut self) -> Record {
        let index = self.choices[self.random.usize(..self.choices.len())];
        let (name, _, make_calls) = kinds().nth(index).unwrap();
        self.details = 0;
        self.write_log(|| format!("{name}:"));
        let (result, details) = (make_calls(self), self.details);
        self.write_log(|| format!(" details {details}\n"));
        [index as i64, result, details]
    }

    fn write_log(&mut self, text: impl FnOnce() -> String) {
        if let Some(log) = &mut self.log {
            write!(log, "{}", text()).unwrap();
        }
    }

    /// Gives the result, or the negated error number.
    pub fn call(&mut self, number: c_long, arguments: &[&dyn Argument]) -> i64 {
        let mut words = [0; 6];
        words.iter_mut().zip(arguments).for_each(|(word, argument)| *word = argument.word());
        let [a, b, c, d, e, f] = words;
        // SAFETY: each caller's pointers are to buffers as large as the call needs.
        let result = match unsafe { syscall(number, a, b, c, d, e, f) } {
            -1 => -i64::from(std::io::Error::last_os_error().raw_os_error().unwrap()),
            result => result,
        };
        self.write_log(|| {
            let described: Vec<_> = arguments.iter().map(|it| it.describe()).collect();
            format!(" {number}({}) = {result}", described.join(", "))
        });
        result
    }

    /// Makes a number part of what is compared.
    pub fn note(&mut self, detail: i64) {
        self.write_log(|| format!(" [{detail}]"));
        self.details = self.details.wrapping_mul(1_000_003).wrapping_add(detail);
    }

    /// Notes the start, the end and a sample of the `len` bytes that a call has put in the buffer.
    pub fn note_buffer(&mut self, len: i64) -> i64 {
        let bytes = self.bytes(len);
        let places = (0..bytes.len().min(24)).chain((0..bytes.len()).rev().step_by(509));
        let hash = places.fold(0i64, |hash, at| hash.wrapping_mul(257) ^ i64::from(bytes[at]));
        self.note(hash);
        len
    }

    pub fn bytes(&self, len: i64) -> &[u8] {
        // SAFETY: no call is asked for more than the buffer holds.
        unsafe { std::slice::from_raw_parts(self.buffer, len.max(0) as usize) }
    }

    pub fn pattern(&mut self) -> *mut u8 {
        PATTERN[self.random.usize(..256)..].as_ptr().cast_mut()
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    /// Each of the flags, with a chance of one in `rarity`.
    pub fn flags(&mut self, rarity: u32, flags: &[c_int]) -> c_int {
        flags.iter().fold(0, |all, flag| if self.one_in(rarity) { all | flag } else { all })
    }

    /// Often near a multiple of the page size.
    pub fn length(&mut self) -> usize {
        match self.random.u8(..10) {
            0 => self.pick(&[0, 1, 8]),
            1..5 => self.random.usize(1..40),
            5..7 => self.random.usize(1..5000),
            7..9 => self.pick(&[1, 1, 2, 15, 16]) * 4096 + self.random.usize(..3) - 1,
            _ => self.random.usize(..LONGEST),
        }
    }

    /// Any number that the sequence might have open.
    pub fn any_descriptor(&mut self) -> i64 {
        self.random.i64(DESCRIPTORS)
    }

    /// An open descriptor of one of these classes, or else one that is not open.
    pub fn strictly(&mut self, classes: &[Class]) -> i64 {
        let fitting = self.descriptors.iter().filter(|it| classes.contains(&it.1));
        let fitting: Vec<_> = fitting.map(|it| it.0).collect();
        self.random.choice(fitting).unwrap_or(999)
    }

    /// Now and then it is of another class.
    pub fn descriptor(&mut self, classes: &[Class]) -> i64 {
        if self.one_in(10) { self.any_descriptor() } else { self.strictly(classes) }
    }

    pub fn class(&self, fd: i64) -> Option<Class> {
        self.descriptors.iter().find(|it| it.0 == fd).map(|it| it.1)
    }

    /// Records what a call's result now stands for, if it is a descriptor.
    pub fn assign(&mut self, fd: i64, class: Option<Class>) -> i64 {
        self.descriptors.retain(|it| it.0 != fd);
        self.descriptors.extend(class.filter(|_| fd >= 0).map(|class| (fd, class)));
        fd
    }

    /// A relative path in which `..` comes only after a name. A link's target ends in a name too,
    /// so every name leads to something below the first working folder, and `..` at most to that.
    pub fn path(&mut self, is_target: bool) -> Path {
        if self.one_in(60) {
            return Path(self.pick(&["", "x"]).repeat(4096).bytes().chain([0]).collect());
        }
        let mut path = String::from(if self.one_in(10) { "./" } else { "" });
        for _ in 0..self.pick(&[0, 0, 0, 0, 1, 1, 1, 2]) {
            path += self.pick(&["a", "a", "a", "d", "b", "c", "e"]);
            path += self.pick(&["/", "/", "/", "/", "//", "/./", "/../"]);
        }
        path += &match self.one_in(40) {
            true => "n".repeat(self.pick(&[255, 256])),
            false => self.pick(&["a", "b", "b", "c", "c", "d", "e", "e"]).to_owned(),
        };
        if self.one_in(5) {
            path += self.pick(&["/", "/", "//", "/.", "/./", if is_target { "/" } else { "/.." }]);
        }
        Path(path.bytes().chain([0]).collect())
    }

    /// A folder's descriptor, and a path from there.
    pub fn place(&mut self) -> (i64, Path) {
        let folder = self.descriptor(&[Class::Folder]);
        let is_wanted = self.one_in(if self.class(folder).is_some() { 3 } else { 20 });
        (if is_wanted { folder } else { AT_FDCWD.into() }, self.path(false))
    }
}
