//! A driver that draws seeded random inputs.

use std::cell::RefCell;
use std::panic::{catch_unwind, resume_unwind};
use symx_runtime::Test;
use symx_runtime::hooks::{self, Automaton, Driver, Fault, Flavor};
use symx_runtime::saved::trail::{self, Drawn};
use symx_runtime::saved::{self, Replay, Replayed};

/// What a run reported.
#[derive(Debug, Default)]
pub struct Run {
    pub inputs: Vec<String>,
    pub any: Vec<String>,
    pub observed: Vec<(String, String)>,
    /// The arguments of every draw, and what the body passed to [`note`].
    pub trace: Vec<String>,
    /// The answer to every draw.
    pub answers: Vec<Drawn>,
    pub panicked: bool,
    describing: bool,
}

impl Run {
    pub fn call(&self, path: &str) -> String {
        let inputs: Vec<_> = self.inputs.iter().map(String::as_str).collect();
        saved::render_call(path, &inputs, &self.any, &self.observed)
    }
}

thread_local! {
    static RNG: RefCell<fastrand::Rng> = const { RefCell::new(fastrand::Rng::with_seed(0)) };
    static RUN: RefCell<Run> = RefCell::default();
}

/// Records a value, both for comparing runs and as an observation.
pub fn note(value: &dyn std::fmt::Debug) {
    trace(format!("{value:?}"));
    symx::observe("value", value);
}

fn trace(text: String) {
    RUN.with_borrow_mut(|run| run.trace.push(text));
}

fn answer<T: Copy>(value: T, kind: fn(T) -> Drawn) -> T {
    RUN.with_borrow_mut(|run| run.answers.push(kind(value)));
    value
}

/// A number up to `last`, often an extreme or a small one.
fn up_to(last: u64) -> u64 {
    RNG.with_borrow_mut(|rng| match rng.u8(..8) {
        0 => 0,
        1 => last,
        2 => last / 2 + u64::from(last > 0 && rng.bool()),
        3 => rng.u64(..=last.min(127)),
        4 => last - rng.u64(..=last >> 10),
        _ => rng.u64(..=last),
    })
}

fn size(min: usize, max: usize) -> usize {
    min + usize::try_from(up_to((max - min) as u64)).unwrap()
}

thread_local! {
    /// The next bytes, if they are to match a pattern.
    static MATCH: RefCell<Option<Vec<u8>>> = const { RefCell::new(None) };
}

/// The bytes of a random way through an automaton, which mostly ends in a match.
fn walk(automaton: &Automaton) -> Vec<u8> {
    let (mut state, mut bytes) = (Automaton::START, Vec::new());
    while !automaton.accepts(state) || size(0, 2) > 0 {
        let leads_on = |byte: &u8| {
            let next = automaton.after(state, *byte);
            let goes_on = |class| automaton.after_class(next, class) != Automaton::DEAD;
            automaton.accepts(next) || (0..automaton.class_count()).any(goes_on)
        };
        let moves: Vec<_> = (0..=255).filter(leads_on).collect();
        let Some(byte) = RNG.with_borrow_mut(|rng| rng.choice(moves)) else { break };
        bytes.push(byte);
        state = automaton.after(state, byte);
    }
    bytes
}

struct Rejected;
struct Random;

impl Driver for Random {
    fn int(&self, bits: u32, low: u64, high: u64, flavor: Flavor) -> u64 {
        trace(format!("int {bits} {low} {high} {flavor:?}"));
        let mask = u64::MAX >> (64 - bits);
        assert!(low <= mask && high <= mask);
        let value = low.wrapping_add(up_to(high.wrapping_sub(low) & mask)) & mask;
        let is_surrogate = flavor == Flavor::Char && (0xd800..0xe000).contains(&value);
        answer(if is_surrogate { low } else { value }, Drawn::Int)
    }

    fn choice(&self, count: usize) -> usize {
        trace(format!("choice {count}"));
        answer(size(0, count - 1), Drawn::Choice)
    }

    fn len(&self, min: usize, max: usize) -> usize {
        trace(format!("len {min} {max}"));
        answer(size(min, max), Drawn::Len)
    }

    fn item(&self, begins: bool) {
        trace(format!("item {begins}"));
    }

    fn pattern(&self, automaton: &'static Automaton) {
        MATCH.set(Some(walk(automaton)));
    }

    fn bytes_len(&self, min: usize, max: usize, text: bool) -> usize {
        trace(format!("bytes {min} {max} {text}"));
        if let Some(len) = MATCH.with_borrow(|bytes| bytes.as_ref().map(Vec::len)) {
            return len.clamp(min, max);
        }
        size(min, max)
    }

    fn fill(&self, whole: &mut [u8], text: bool) {
        const AWKWARD: &str = "\"'\\\r\n\t\0{}/*#\u{7f}\u{85}\u{301}\u{202e}\u{2028}\u{feff}é";
        RNG.with_borrow_mut(|rng| {
            let (mut bytes, printable) = (&mut *whole, rng.bool());
            while !bytes.is_empty() {
                let character = match rng.u8(..3) {
                    _ if !text && !printable => return bytes.fill_with(|| rng.u8(..)),
                    0 if text => rng.char(..),
                    1 if text => rng.choice(AWKWARD.chars().collect::<Vec<_>>()).unwrap(),
                    _ => rng.char(' '..='~'),
                };
                if character.len_utf8() <= bytes.len() {
                    let len = character.encode_utf8(bytes).len();
                    bytes = &mut std::mem::take(&mut bytes)[len..];
                }
            }
        });
        whole.iter_mut().zip(MATCH.take().unwrap_or_default()).for_each(|(to, byte)| *to = byte);
        RUN.with_borrow_mut(|run| run.answers.push(Drawn::Bytes(whole.to_vec())));
    }

    fn reject(&self) -> ! {
        resume_unwind(Box::new(Rejected))
    }

    fn fail(&self, fault: Fault, message: &str) -> ! {
        panic!("{fault:?}: {message}")
    }

    fn describing(&self) -> bool {
        RUN.with_borrow(|run| run.describing)
    }

    fn input(&self, name: Option<&str>, literal: &str) {
        RUN.with_borrow_mut(|run| match name {
            Some(_) => run.inputs.push(literal.to_owned()),
            None => run.any.push(literal.to_owned()),
        });
    }

    fn observed(&self, label: &str, text: &str) {
        RUN.with_borrow_mut(|run| run.observed.push((label.to_owned(), text.to_owned())));
    }

    fn cover(&self, _: bool, _: &str) {}
}

/// Runs a test once. `None` if the input broke an assumption.
pub fn run(test: &Test, seed: u64, describing: bool) -> Option<Run> {
    hooks::install(&Random);
    RNG.set(fastrand::Rng::with_seed(seed));
    RUN.set(Run { describing, ..Run::default() });
    let body = test.run;
    let result = catch_unwind(|| body());
    let run = Run { panicked: result.is_err(), ..RUN.take() };
    result.err().is_none_or(|payload| !payload.is::<Rejected>()).then_some(run)
}

/// The seeds below `count` whose inputs meet the test's assumptions.
pub fn accepted(test: &Test, count: u64) -> impl Iterator<Item = (u64, Run)> {
    (0..count).filter_map(|seed| Some((seed, run(test, seed, false)?)))
}

/// Drawing, describing and reading back must all give the body the same values.
pub fn check_round_trips(test: &'static Test) {
    assert_eq!(test.check(8), Ok(()));
    let mut tried = 0;
    for (seed, drawn) in accepted(test, 300) {
        assert!(!drawn.panicked, "seed {seed}");
        let described = run(test, seed, true).expect("describing accepts what drawing does");
        assert_eq!(drawn.trace, described.trace, "seed {seed}");
        let file = format!("#[test] fn case() {{ {} }}", described.call(test.function));
        let cases = saved::parse(&file).unwrap_or_else(|error| panic!("{error}\n{file}"));
        let replayed = trail::record(|| Replay::new(test, &cases[0]).run());
        assert_eq!(replayed, (Replayed::Passed, drawn.answers), "{file}");
        tried += 1;
    }
    assert!(tried >= 10, "only {tried} inputs were accepted");
}
