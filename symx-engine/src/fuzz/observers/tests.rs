//! The copies against the original code. Each test has a process of its own, as an observer needs.

use super::{Observer, Test, View};
use crate::image::Entry;
use crate::native::End;
use crate::native::testing::capture;
use std::hint::black_box;
use std::panic::catch_unwind;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

static INPUT: AtomicU64 = AtomicU64::new(0);
static OUTPUT: AtomicU64 = AtomicU64::new(0);

fn passes(test: Entry) {
    assert_eq!(
        capture(test).run_within(&Vec::new(), false, Duration::from_secs(120)).end,
        End::Passed
    );
}

fn run(observer: &mut Observer, view: View, input: u64) -> u64 {
    INPUT.store(input, Relaxed);
    assert!(observer.observe(view, Duration::MAX, &mut |entry| entry()).is_none());
    OUTPUT.swap(0, Relaxed)
}

/// It has jump tables, floats, calls through pointers and into libc, unwinding, a thread, and std's
/// optimized code.
extern "C-unwind" fn mixture() {
    struct Noted(u64);
    impl Drop for Noted {
        fn drop(&mut self) {
            OUTPUT.fetch_add(self.0, Relaxed);
        }
    }
    let input = INPUT.load(Relaxed);
    let steps: [&dyn Fn(u64) -> u64; 2] = [&|it| it.rotate_left(7), &|it| it ^ input];
    let text = format!(
        "{:e} {:?} {}",
        input as f64 / 3.0,
        char::from_u32(input as u32 % 999),
        input as i32
    );
    let mut words: Vec<&str> = text.split([' ', 'e']).collect();
    words.sort_unstable();
    let mut sum = words.iter().filter_map(|word| word.parse::<f64>().ok()).sum::<f64>().to_bits();
    for byte in words.concat().to_uppercase().bytes() {
        sum = match byte % 7 {
            0 => sum.wrapping_mul(31),
            1 => (u128::from(sum) * 77 / (u128::from(byte) + 1)) as u64,
            2 => steps[usize::from(byte) % 2](sum),
            3 => sum.saturating_sub(input),
            4 => !sum,
            _ => sum.wrapping_add(byte.into()),
        };
    }
    let caught = catch_unwind(|| {
        let _noted = Noted(sum >> 8);
        [1, 2, 3]
            .map(|it| if input % 4 == it { std::panic::resume_unwind(Box::new(it)) } else { it })[0]
    });
    let caught = caught.unwrap_or_else(|payload| 10 * *payload.downcast::<u64>().unwrap());
    OUTPUT.fetch_xor(std::thread::spawn(move || sum ^ caught).join().unwrap(), Relaxed);
}

#[test]
fn both_copies_compute_what_the_original_does() {
    extern "C-unwind" fn test() {
        let (mut observer, mut rng) =
            (Observer::start(mixture, Some(1 << 30)).unwrap(), fastrand::Rng::with_seed(1));
        for round in 0..200 {
            let input = rng.u64(..) >> rng.u8(..64);
            INPUT.store(input, Relaxed);
            mixture();
            let expected = OUTPUT.swap(0, Relaxed);
            assert_eq!(run(&mut observer, View::Comparisons, input), expected);
            let sites = observer.comparisons().iter().map(|it| it.site());
            let site = rng.choice(sites.collect::<Vec<_>>()).unwrap();
            observer.watch(site);
            assert_eq!(run(&mut observer, View::Edges, input), expected, "round {round}");
        }
        assert!(observer.results().0.iter().filter(|&&word| word != 0).count() > 50);
    }
    passes(test);
}

#[test]
fn a_loop_is_counted_and_its_operands_are_logged() {
    extern "C-unwind" fn count() {
        let mut left = INPUT.load(Relaxed) as u32;
        while black_box(left) != 0x1234_0000 {
            left -= 1;
        }
    }
    extern "C-unwind" fn test() {
        let mut observer = Observer::start(count, None).unwrap();
        run(&mut observer, View::Edges, 0x1234_0000 + 37);
        assert!(observer.results().0.iter().any(|word| word.to_le_bytes().contains(&37)));
        assert!(observer.comparisons().is_empty());
        run(&mut observer, View::Comparisons, 0x1234_0000 + 2);
        let equal =
            observer.comparisons().iter().filter(|it| observer.site(it.site()).test == Test::Equal);
        let logged: Vec<_> =
            equal.map(|it| it.operands()).filter(|it| it[1] == 0x1234_0000).collect();
        assert_eq!(logged, [2, 1, 0].map(|left| [0x1234_0000 + left, 0x1234_0000]));
    }
    passes(test);
}
