//! What stands in for proptest's random draws.
//!
//! Stubbing the generator's bits would be enough to be exact. But a range is then sampled in a loop
//! that may never end, and a `char` in three ways. So those, too, are drawn in one step, from the same
//! set of values. The trees that come of it are never shrunk, as symx minimizes the draws.

use super::draws::draw;
use crate::literal::{Literal, Misfit};
use crate::saved::trail::{self, Drawn};
use crate::source::listed::{Listed, in_ranges};
use crate::source::{Len, Ranged, Scope, Source};
use crate::stub::{self, paused};
use crate::{Symbolic, hooks};
use proptest::char::{CharStrategy, CharValueTree};
use proptest::num;
use proptest::strategy::{NewTree, Strategy};
use proptest::test_runner::{RngAlgorithm, TestRng, TestRunner};
use rand::distr::{Distribution, Uniform};
use rand::{Rng, TryRng};
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::ops::Bound::Included;
use std::ops::{Range, RangeBounds, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use symx_abi::Asker;

thread_local! {
    /// Set while it is being tried whether stubs hold, until one does.
    static IS_PROBING: Cell<bool> = const { Cell::new(false) };
    /// How many generators have been split off.
    static SPLIT: Cell<u64> = const { Cell::new(0) };
    /// The generator of the runner itself, which is never copied.
    static ROOT: Cell<*const TestRng> = const { Cell::new(std::ptr::null()) };
    /// What was drawn in place of each number of the other generators. proptest copies one to get
    /// the same numbers again.
    static REPEATS: RefCell<Vec<(u64, u64)>> = const { RefCell::new(Vec::new()) };
}

/// A generator of its own for each number.
pub fn numbered_rng(number: u64) -> TestRng {
    let seed = u128::from(number.wrapping_mul(0x9e37_79b9_7f4a_7c15)) << 64 | 0x5eed_c0de_1234_abcd;
    TestRng::from_seed(RngAlgorithm::XorShift, &seed.to_le_bytes())
}

/// Says that this runner is about to generate a value.
pub fn set_root(runner: &mut TestRunner) {
    ROOT.set(runner.rng());
}

macro_rules! replace {
    ($original:expr, $replacement:expr) => {
        let [original, replacement] = [$original, $replacement];
        stub::add(
            "proptest's draws",
            original as *const (),
            replacement as *const (),
            Asker::Runtime,
        );
    };
}

macro_rules! replace_ranges {
    ($($type:ident)*) => {$(
        replace_ranges!($type: Range RangeInclusive RangeFrom RangeTo RangeToInclusive);
    )*};
    ($type:ident: $($range:ident)*) => {$({
        fn new_tree(range: &$range<$type>, runner: &mut TestRunner) -> NewTree<$range<$type>> {
            match within(range) {
                Some(value) => Ok(num::$type::BinarySearch::new(value)),
                // It panics, in its own words.
                None => paused(|| range.new_tree(runner)),
            }
        }
        replace!(<$range<$type>>::new_tree, new_tree);
    })*};
}

/// Gives false if the stubs do not hold, as proptest's code is optimized.
pub fn install(runner: &mut TestRunner) -> bool {
    if stub::runtime_is_optimized() {
        return false;
    }
    replace!(TestRng::try_next_u32, next_u32);
    IS_PROBING.set(true);
    let _ = proptest::bool::ANY.new_tree(runner);
    if IS_PROBING.replace(false) {
        return false;
    }
    SPLIT.set(0);
    REPEATS.take();
    replace!(TestRng::try_next_u64, next_u64);
    replace!(TestRng::try_fill_bytes, fill_bytes);
    replace!(TestRunner::new_rng, split);
    replace!(num::sample_uniform_incl::<usize>, size);
    replace!(<Uniform<u64>>::sample::<TestRng>, weighted);
    replace!(CharStrategy::new_tree, character);
    replace_ranges!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
    replace_ranges!(f32: Range RangeInclusive);
    replace_ranges!(f64: Range RangeInclusive);
    true
}

/// `None` if the range is empty.
fn within<T: Listed + 'static>(range: &impl RangeBounds<T>) -> Option<T> {
    let source = T::within((range.start_bound().cloned(), range.end_bound().cloned()));
    source.is_flat().then(|| draw(&source))
}

fn bits(rng: &mut TestRng, draw_new: impl FnOnce() -> u64) -> u64 {
    if std::ptr::eq(rng, ROOT.get()) {
        return draw_new();
    }
    let key = paused(|| rng.next_u64());
    let earlier = REPEATS.with_borrow(|all| all.iter().find(|it| it.0 == key).map(|it| it.1));
    earlier.unwrap_or_else(|| {
        let drawn = draw_new();
        REPEATS.with_borrow_mut(|all| all.push((key, drawn)));
        drawn
    })
}

fn next_u32(rng: &mut TestRng) -> Result<u32, Infallible> {
    if IS_PROBING.replace(false) {
        return Ok(0);
    }
    Ok(bits(rng, || draw(&u32::source()).into()) as u32)
}

fn next_u64(rng: &mut TestRng) -> Result<u64, Infallible> {
    Ok(bits(rng, || draw(&u64::source())))
}

fn fill_bytes(rng: &mut TestRng, bytes: &mut [u8]) -> Result<(), Infallible> {
    bytes.fill_with(|| bits(rng, || draw(&u8::source()).into()) as u8);
    Ok(())
}

fn split(_: &mut TestRunner) -> TestRng {
    SPLIT.set(SPLIT.get() + 1);
    numbered_rng(SPLIT.get())
}

/// The number of items in a collection, so that small ones are covered first.
struct Size(Len);

impl Source for Size {
    type Value = usize;

    fn draw(&self, _: &Scope) -> usize {
        hooks::len(self.0.min, self.0.max)
    }

    fn sketch(&self, scope: &Scope) -> Literal {
        Literal::Int((self.draw(scope) as u128).into())
    }

    fn build(&self, literal: &Literal, _: &Scope) -> Result<usize, Misfit> {
        let size = literal.integer().and_then(|it| it.to());
        let size = size.ok_or_else(|| Misfit::expected("a size", literal))?;
        self.0.check(size, "item")?;
        trail::note(|| Drawn::Len(size));
        Ok(size)
    }
}

fn size(runner: &mut TestRunner, min: usize, max: usize) -> usize {
    if min > max {
        return paused(|| num::sample_uniform_incl(runner, min, max));
    }
    draw(&Size(Len { min, max }))
}

/// A generator that gives one number.
struct Always(u64);

impl TryRng for Always {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok(self.0 as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.0)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        bytes.fill(self.0 as u8);
        Ok(())
    }
}

/// How a union picks. rand scales a number to the range, and rejects neither 1 nor the greatest.
fn weighted(uniform: &Uniform<u64>, rng: &mut TestRng) -> u64 {
    if Uniform::new_inclusive(0, u64::MAX).is_ok_and(|whole| whole == *uniform) {
        return rng.next_u64();
    }
    let [low, high] = [1, u64::MAX].map(|number| uniform.sample(&mut Always(number)));
    bits(rng, || draw(&u64::within((Included(low), Included(high)))))
}

/// The field that holds a strategy's ranges, which is private. It is found in one that is known.
fn ranges_of<'a>(strategy: &'a CharStrategy) -> &'a [RangeInclusive<char>] {
    type Field<'a> = Cow<'a, [RangeInclusive<char>]>;
    static KNOWN: [RangeInclusive<char>; 1] = ['a'..='a'];
    let known = CharStrategy::new_borrowed(&[], &[], &KNOWN);
    // SAFETY: it is three `Cow`s of slices, each of three words that a borrowed one fills.
    unsafe {
        let fields = std::mem::transmute::<CharStrategy, [[usize; 3]; 3]>(known);
        let index = fields.iter().position(|words| words.contains(&KNOWN.as_ptr().addr()));
        &*std::ptr::from_ref(strategy).cast::<Field>().add(index.expect("it holds its ranges"))
    }
}

fn character<'a>(
    strategy: &CharStrategy<'a>,
    runner: &mut TestRunner,
) -> NewTree<CharStrategy<'a>> {
    let ends = ranges_of(strategy).iter().map(|it| (Included(*it.start()), Included(*it.end())));
    let ranges: Vec<_> = ends.collect();
    if ranges.is_empty() {
        return paused(|| strategy.new_tree(runner));
    }
    let code = num::u32::BinarySearch::new(draw(&in_ranges("its ranges", ranges)).into());
    // SAFETY: that is its only field.
    Ok(unsafe { std::mem::transmute::<num::u32::BinarySearch, CharValueTree>(code) })
}
