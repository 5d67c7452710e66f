//! Tests that were written for Kani, proptest and libFuzzer.

use symx::proptest::prelude::*;
use symx::proptest::strategy::ValueTree;
use symx::proptest::test_runner::TestRunner;
use symx::{cover, kani, symbolic_test};

#[derive(kani::Arbitrary)]
enum Shape {
    Dot,
    Box { sides: [u8; 2] },
}

#[kani::proof]
#[kani::unwind(3)]
fn a_harness_reaches_each_variant() {
    let (shape, bytes) = (kani::any::<Shape>(), kani::any::<[u8; 3]>());
    kani::cover!(matches!(shape, Shape::Dot));
    kani::cover!(matches!(shape, Shape::Box { sides: [9, 200] }));
    let part = kani::slice::any_slice_of_array(&bytes);
    kani::cover!(part.len() == 3);
    assert!(part.len() <= 3);
}

//= failed "subtract with overflow"
#[kani::proof]
fn a_harness_fails() {
    let items = kani::vec::any_vec::<u8, 2>();
    std::hint::black_box(items.len() - 1);
}

#[kani::requires(number > 0)]
fn pred(number: u8) -> u8 {
    number - 1
}

//= incomplete reason=unsupported "the contract of `pred`"
#[kani::proof_for_contract(pred)]
fn a_contract_is_named() {
    pred(kani::any());
}

struct Even(u16);

impl<'a> arbitrary::Arbitrary<'a> for Even {
    fn arbitrary(bytes: &mut arbitrary::Unstructured<'a>) -> arbitrary::Result<Self> {
        let number: u16 = bytes.arbitrary()?;
        if number % 2 == 0 { Ok(Self(number)) } else { Err(arbitrary::Error::IncorrectFormat) }
    }
}

impl std::fmt::Debug for Even {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}", self.0)
    }
}

//= proved "its `Arbitrary` impl"
#[symbolic_test]
fn an_arbitrary_impl_may_refuse(#[symx(arbitrary, max_len = 3)] even: Even) {
    cover!(even.0 == 65534);
    assert!(even.0 % 2 == 0);
}

//= failed "symx::arbitrary("
symx::fuzz_target!(|even: Even| assert!(even.0 != 0x4142));

/// Compares symx's values of a strategy with those that proptest itself samples: there is no other,
/// and each of those is reached.
macro_rules! compare {
    ($type:ty, $count:literal, $strategy:expr) => {
        let sampled = symx::setup!(Vec<$type> = sampled($strategy));
        assert_eq!(sampled.len(), $count);
        proptest!(|(value in $strategy)| {
            let index = sampled.iter().position(|it| *it == value).expect("proptest gives it");
            compare!(index, $count; 0 "0" 1 "1" 2 "2" 3 "3" 4 "4" 5 "5" 6 "6" 7 "7");
        });
    };
    ($index:ident, $count:literal; $($each:literal $label:literal)*) => {
        $(cover!($index == $each % $count, $label);)*
    };
}

fn sampled<T: PartialEq>(strategy: impl Strategy<Value = T>) -> Vec<T> {
    let (mut runner, mut values) = (TestRunner::deterministic(), Vec::new());
    for _ in 0..100 {
        let value = strategy.new_tree(&mut runner).unwrap().current();
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values
}

#[symbolic_test]
fn ranges_are_proptests() {
    compare!((i8, u128), 6, (-1..2i8, u128::MAX - 1..));
}

#[symbolic_test]
fn unions_are_proptests() {
    compare!(Option<u8>, 4, prop::option::of(prop_oneof![3 => Just(9), 1 => 0..=1u8]));
}

//= optimized: skip rand's loop is inlined, and never ends on symbolic bits
#[symbolic_test]
fn collections_are_proptests() {
    compare!(Vec<bool>, 7, prop::collection::vec(any::<bool>(), 0..3));
}

#[symbolic_test]
fn characters_are_proptests() {
    compare!(char, 3, prop::char::ranges(vec!['x'..='y', 'é'..='é'].into()));
}

#[symbolic_test]
fn flat_maps_and_filters_are_proptests() {
    compare!(
        (u8, u8),
        5,
        (1..4u8).prop_flat_map(|n| (Just(n), 0..n)).prop_filter("", |pair| *pair != (3, 1))
    );
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1))]

    //= proved "every value of `0..1000u32`"
    #[test]
    fn a_property_says_what_it_covered(number in 0..1000u32, flag: bool) {
        prop_assume!(flag || number > 0);
        prop_assert!(number + u32::from(flag) > 0);
    }

    //= failed "one in billions"
    #[test]
    fn a_property_has_a_rare_failure(pair in any::<(u32, u32)>()) {
        prop_assert!(pair != (123_456_789, 42), "one in billions");
    }
}
