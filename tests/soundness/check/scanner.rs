//! Random state machines over a collection, whose states recur. They are for pruning, lazy variants and
//! growing bounds, and for what helps those: predicates, trials, hard sides, hashed keys and chains
//! of comparisons.
//!
//! A machine looks only at each item's class and lowest bit, or at the order of its keys. So a few
//! items stand for all, and every list of those is run.

use fastrand::Rng;
use std::cmp::Ordering;
use std::collections::{BTreeMap, HashSet};
use std::hint::black_box;
use symx::Symbolic;

/// The most items in an input, which is given to symx as `max_len`.
pub const MAX_LEN: usize = 5;
const STATES: usize = 3;
const CLASSES: usize = 3;
/// Each class with each lowest bit.
const BYTES: [u8; 6] = [0, 1, b'0', b'1', b'a', b'b'];
/// The same, and each with every length in UTF-8 that its class has.
const CHARACTERS: &str = "\0\u{1}01ab\u{e8}\u{e9}\u{800}\u{801}\u{10000}\u{10001}";

/// As many as there are items, so they come in every order.
const KEYS: [u32; MAX_LEN] = [0, 1, 2, 3, 4];
/// The same, with room for a gap between any two.
const SPREAD: [u32; 2 * MAX_LEN - 1] = [0, 1, 2, 3, 4, 5, 6, 7, 8];
/// As `KEYS`, with one that has no order and two that are equal.
const FLOATS: [f32; MAX_LEN + 2] = [f32::NAN, -1.0, -0.0, 0.0, 1.0, 2.0, 3.0];
/// The output of a hard side that is a trap. No claim lists it.
const TRAPPED: u32 = u32::MAX - 1;

#[derive(Clone, Copy)]
enum Input {
    Bytes,
    Text,
    Items,
    Keys,
    Floats,
    Neighbours,
}

#[derive(Clone, Copy, Symbolic)]
enum Item {
    Plain,
    Byte(u8),
    Pair(bool, Option<u16>),
}

#[derive(Clone, Copy)]
enum Action {
    Nothing,
    Count,
    Push,
    Pop,
    Remember,
    /// Goes to state zero unless the lowest bit is that of the remembered item.
    Compare,
    /// Stops, and goes through the items again to say where.
    Reject,
}

pub struct Scanner {
    seed: u64,
    rules: [[(usize, Action); CLASSES]; STATES],
    /// What of the final state is left out of the output, a bit for each part.
    hidden: u8,
    input: Input,
    /// Whether it forks on every item before it starts.
    looks_first: bool,
    /// Whether it ends with a branch that the solver cannot settle.
    pub has_hard_side: bool,
}

/// A class, and a number of which only the lowest bit is branched on.
type Token = (usize, u32);

/// It has more branches than it needs, as a predicate does.
#[inline(never)]
fn is_digit(number: u32) -> bool {
    number >= 0x30 && (number < black_box(0x35) || number <= black_box(0x39))
}

fn token(number: u32) -> Token {
    match is_digit(number) {
        true => (1, number),
        false if number < 0x30 => (0, number),
        false => (2, number),
    }
}

/// Each key's class is how it compares with the one that is `back` before it. Its lowest bit says
/// whether it is in a set, which it then enters or leaves.
fn key_tokens(keys: &[u32], back: usize) -> Vec<Token> {
    let mut set = HashSet::new();
    let token = |(at, &key): (usize, &u32)| {
        let class = match key.cmp(&keys[at.saturating_sub(1 + at % back)]) {
            Ordering::Less => black_box(0),
            Ordering::Equal => black_box(1),
            Ordering::Greater => black_box(2),
        };
        (class, u32::from(!set.insert(key) && set.remove(&key)))
    };
    keys.iter().enumerate().map(token).collect()
}

/// The same for floats. The lowest bit says that the two have no order.
fn float_tokens(keys: &[f32], back: usize) -> Vec<Token> {
    let token =
        |(at, key): (usize, &f32)| match key.partial_cmp(&keys[at.saturating_sub(1 + at % back)]) {
            Some(Ordering::Less) => black_box((0, 0)),
            Some(Ordering::Equal) => black_box((1, 0)),
            Some(Ordering::Greater) => black_box((2, 0)),
            None => black_box((2, 1)),
        };
    keys.iter().enumerate().map(token).collect()
}

/// The same for keys that may be next to each other, which the lowest bit says.
fn neighbour_tokens(keys: &[u32], back: usize) -> Vec<Token> {
    let token = |(at, &key): (usize, &u32)| {
        let other = keys[at.saturating_sub(1 + at % back)];
        let (class, is_apart) = match key.cmp(&other) {
            Ordering::Less => (0, black_box(key + 1) < other),
            Ordering::Equal => (1, true),
            Ordering::Greater => (2, black_box(key - 1) != other),
        };
        if is_apart { black_box((class, 0)) } else { black_box((1, 1)) }
    };
    keys.iter().enumerate().map(token).collect()
}

fn scramble(number: u64) -> u64 {
    (0..4).fold(number, |it, _| (it ^ it >> 29).wrapping_mul(it | 1).rotate_left(17))
}

impl Item {
    fn token(self) -> Token {
        match self {
            Self::Plain => (0, 0),
            Self::Byte(byte) => (1, byte.into()),
            Self::Pair(flag, None) => (0, flag.into()),
            Self::Pair(_, Some(number)) => (2, number.into()),
        }
    }
}

/// Every list of the items whose `size` is at most [`MAX_LEN`], with that size.
pub fn lists<T: Copy>(items: &[T], size: impl Fn(T) -> usize) -> Vec<(Vec<T>, usize)> {
    let (mut all, mut next) = (vec![(Vec::new(), 0)], 0);
    while let Some((list, len)) = all.get(next).cloned() {
        let longer = items.iter().map(|&item| ([&list[..], &[item]].concat(), len + size(item)));
        all.extend(longer.filter(|it| it.1 <= MAX_LEN));
        next += 1;
    }
    all
}

/// How many of the runs give each output, and the least size of those.
pub fn tally(runs: impl IntoIterator<Item = (u32, usize)>) -> BTreeMap<u32, (usize, usize)> {
    let mut outputs = BTreeMap::new();
    for (output, size) in runs {
        let (count, least) = outputs.entry(output).or_insert((0, size));
        (*count, *least) = (*count + 1, size.min(*least));
    }
    outputs
}

impl Scanner {
    pub fn new(seed: u64) -> Self {
        use Action::*;
        let mut rng = Rng::with_seed(seed);
        let actions = [Nothing, Nothing, Nothing, Count, Push, Pop, Remember, Compare, Reject];
        let mut rule = |()| (rng.usize(..STATES), actions[rng.usize(..actions.len())]);
        let rules = [(); STATES].map(|()| [(); CLASSES].map(&mut rule));
        let ordered = [Input::Keys, Input::Floats, Input::Neighbours][seed as usize / 40 % 3];
        let input = [Input::Bytes, Input::Text, Input::Items, ordered][seed as usize / 10 % 4];
        let (hidden, looks_first) = (rng.u8(..) & rng.u8(..), rng.bool());
        Self {
            seed,
            rules,
            hidden,
            input,
            looks_first,
            has_hard_side: (seed / 10).is_multiple_of(5),
        }
    }

    fn run(&self, tokens: impl Iterator<Item = Token> + Clone) -> u32 {
        let (mut state, mut count, mut stack) = (0, 0, Vec::new());
        let (mut remembered, mut unread, mut place) = (0, 0u32, 0);
        if self.looks_first {
            tokens.clone().for_each(|token| _ = black_box(token));
        }
        for (at, (class, number)) in tokens.clone().enumerate() {
            let action;
            (state, action) = self.rules[state][class];
            unread = unread.rotate_left(state as u32) ^ number;
            match action {
                Action::Count => count += 1,
                Action::Push => stack.push((state, number)),
                Action::Pop => (state, remembered) = stack.pop().unwrap_or((state, remembered)),
                Action::Remember => remembered = number,
                Action::Compare if (remembered ^ number) & 1 == 1 => state = 0,
                Action::Nothing | Action::Compare => {}
                Action::Reject => {
                    place = 1 + tokens.take(at).filter(|token| token.0 == 1).count();
                    break;
                }
            }
        }
        black_box(unread);
        let parts = [state, count, stack.len(), place].into_iter().enumerate();
        let shown = parts.filter(|(at, _)| self.hidden >> at & 1 == 0);
        shown.fold(0, |output, (_, part)| output << 4 | part as u32)
    }

    fn run_on_bytes(&self, bytes: &[u8]) -> u32 {
        self.run(bytes.iter().map(|&byte| token(byte.into())))
    }

    fn run_on_text(&self, text: &str) -> u32 {
        // A start within a character makes the rest invalid.
        let rest = text.as_bytes().get(self.seed as usize / 40 % 2..).unwrap_or_default();
        str::from_utf8(rest).map_or(u32::MAX, |it| self.run(it.chars().map(|it| token(it.into()))))
    }

    fn run_on_items(&self, items: &[Item]) -> u32 {
        self.run(items.iter().map(|item| item.token()))
    }

    fn run_on_keys(&self, keys: &[u32]) -> u32 {
        self.run(key_tokens(keys, 2 + usize::from(self.looks_first)).into_iter())
    }

    fn run_on_floats(&self, keys: &[f32]) -> u32 {
        self.run(float_tokens(keys, 2 + usize::from(self.looks_first)).into_iter())
    }

    fn run_on_neighbours(&self, keys: &[u32]) -> u32 {
        self.run(neighbour_tokens(keys, 2 + usize::from(self.looks_first)).into_iter())
    }

    /// The output for a symbolic input. Its hard side changes that only if it `is_trap`.
    pub fn run_on_any(&self, is_trap: bool) -> u32 {
        let output = match self.input {
            Input::Bytes => self.run_on_bytes(&symx::any::<Vec<u8>>()),
            Input::Text => self.run_on_text(&symx::any::<String>()),
            Input::Items => self.run_on_items(&symx::any::<Vec<Item>>()),
            Input::Keys => self.run_on_keys(&symx::any::<Vec<u32>>()),
            Input::Floats => self.run_on_floats(&symx::any::<Vec<f32>>()),
            Input::Neighbours => self.run_on_neighbours(&symx::any::<Vec<u32>>()),
        };
        if self.has_hard_side && scramble(symx::any()) == scramble(!self.seed << 20) {
            return if black_box(is_trap) { TRAPPED } else { output };
        }
        output
    }

    /// Every output that some input gives: how many of the lists give it, and the least size of those.
    pub fn outputs(&self) -> BTreeMap<u32, (usize, usize)> {
        let runs: Vec<_> = match self.input {
            Input::Bytes => {
                lists(&BYTES, |_| 1).iter().map(|it| (self.run_on_bytes(&it.0), it.1)).collect()
            }
            Input::Keys => {
                lists(&KEYS, |_| 1).iter().map(|it| (self.run_on_keys(&it.0), it.1)).collect()
            }
            Input::Floats => {
                lists(&FLOATS, |_| 1).iter().map(|it| (self.run_on_floats(&it.0), it.1)).collect()
            }
            Input::Neighbours => {
                let all = lists(&SPREAD, |_| 1);
                all.iter().map(|it| (self.run_on_neighbours(&it.0), it.1)).collect()
            }
            Input::Text => {
                let texts = lists(&Vec::from_iter(CHARACTERS.chars()), char::len_utf8);
                texts.iter().map(|it| (self.run_on_text(&String::from_iter(&it.0)), it.1)).collect()
            }
            Input::Items => {
                let [even, odd] =
                    [0, 1].map(|it| [Item::Byte(it), Item::Pair(true, Some(it.into()))]);
                let items = [[Item::Plain, Item::Pair(true, None)], even, odd].concat();
                lists(&items, |_| 1).iter().map(|it| (self.run_on_items(&it.0), it.1)).collect()
            }
        };
        tally(runs)
    }
}
