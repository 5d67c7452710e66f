//! Random scanners that keep counts and positions, and an output. They are for loose numbers, and for
//! bytes that are only written out.
//!
//! One looks only at each byte's class. So every list of three bytes, one of each, is run.

use fastrand::Rng;
use std::collections::BTreeMap;
use std::hint::black_box;
use std::io::Write;

/// The most bytes in an input, which is given to symx as `max_len`.
pub const MAX_LEN: usize = 10;
const BYTES: [u8; 3] = [b'-', b'0', b'a'];

#[derive(Clone, Copy)]
enum Action {
    Nothing,
    Count(usize),
    /// Notes the position in a number.
    Note(usize),
    /// Notes it in the place that a number gives, which makes that an address.
    NoteBy(usize),
    Reset(usize),
    Emit,
}

#[derive(Clone, Copy)]
enum Test {
    Is(usize, u32),
    Below(usize, u32),
    IsOdd(usize),
    AreEqual,
    Noted(usize, u32),
}

pub struct Tracker {
    /// Some are just short of a carry.
    start: [u32; 2],
    actions: [Action; 3],
    /// One that holds makes every byte an ordinary one.
    guard: Test,
    tests: [Test; 3],
}

impl Tracker {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(!seed);
        let start = [(); 2].map(|()| [0, 0, 252, 0xfffd][rng.usize(..4)]);
        let action = |()| match (rng.u8(..9), rng.usize(..2)) {
            (0, _) => Action::Nothing,
            (1..4, it) => Action::Count(it),
            (4..6, it) => Action::Note(it),
            (6, it) => Action::NoteBy(it),
            (7, it) => Action::Reset(it),
            _ => Action::Emit,
        };
        let mut actions = [(); 3].map(action);
        actions[0] = [Action::Count(0), Action::Note(0)][rng.usize(..2)];
        let mut test = |()| match (rng.u8(..8), rng.usize(..2), rng.u32(1..MAX_LEN as u32)) {
            (0..3, it, value) => Test::Is(it, start[it] + value),
            (3..5, it, value) => Test::Below(it, start[it] + value),
            (5, it, _) => Test::IsOdd(it),
            (6, ..) => Test::AreEqual,
            (_, it, value) => Test::Noted(it, value),
        };
        let tests = [(); 3].map(&mut test);
        Self { start, actions, guard: Test::Is(1, start[1] + 4 + seed as u32 % 9), tests }
    }

    fn run(&self, bytes: &[u8], output: &mut Vec<u8>) -> u32 {
        let (mut numbers, mut noted) = (self.start, [0; 3]);
        for (at, &byte) in (1..).zip(bytes) {
            let class = match byte {
                b'-' => black_box(0),
                b'0'..=b'9' => black_box(1),
                _ => black_box(2),
            };
            match self.actions[if self.guard.holds(numbers, noted) { 2 } else { class }] {
                Action::Nothing => {}
                Action::Count(it) => numbers[it] += 1,
                Action::Note(it) => numbers[it] = self.start[it] + at,
                Action::NoteBy(it) => {
                    if let Some(place) = noted.get_mut((numbers[it] - self.start[it]) as usize) {
                        *place = at;
                    }
                }
                Action::Reset(it) => numbers[it] = self.start[it],
                Action::Emit => output.extend_from_slice(&bytes[at as usize - 1..][..1]),
            }
        }
        // Each test is a branch, and the first that fails hides the others.
        self.tests
            .iter()
            .take_while(|test| test.holds(numbers, noted) != (bytes.len() % 4 == 1))
            .count() as u32
            + 4 * bytes.len() as u32
    }

    pub fn run_on_any(&self) -> u32 {
        let mut output = Vec::with_capacity(MAX_LEN + 1);
        let result = self.run(&symx::any::<Vec<u8>>(), &mut output);
        output.push(b'\n');
        let (early, late) = output.split_at(output.len() / 2);
        assert_eq!(std::io::stdout().write(early).unwrap(), early.len());
        std::io::BufWriter::new(std::io::stdout()).write_all(late).unwrap();
        result
    }

    /// Every output that some input gives: a rank by how many of the lists give it, and the least size of those.
    pub fn outputs(&self) -> BTreeMap<u32, (usize, usize)> {
        let mut outputs = BTreeMap::new();
        for len in 0..=MAX_LEN {
            for number in 0..3usize.pow(len as u32) {
                let digits = (0..len as u32).map(|at| BYTES[number / 3usize.pow(at) % 3]);
                let output = self.run(&Vec::from_iter(digits), &mut Vec::new());
                outputs.entry(output).or_insert((0, len)).0 += 1;
            }
        }
        // The rarest should be among the long inputs, by which time numbers have been made loose.
        outputs.values_mut().for_each(|it| it.0 += (MAX_LEN - it.1) << 20);
        outputs
    }
}

impl Test {
    fn holds(self, numbers: [u32; 2], noted: [u32; 3]) -> bool {
        match self {
            Self::Is(it, value) => numbers[it] == value,
            Self::Below(it, value) => numbers[it] < value,
            Self::IsOdd(it) => numbers[it] % 2 == 1,
            Self::AreEqual => numbers[0] % 256 == numbers[1] % 256,
            Self::Noted(it, value) => noted[it] == value,
        }
    }
}
