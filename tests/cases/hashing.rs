//! Hash maps, whose randomly keyed hasher is kept from the solver.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, DefaultHasher, Hash, Hasher, RandomState};
use symx::symbolic_test;

//= proved "no hash collisions" "iteration order"
#[symbolic_test]
fn a_set_counts_distinct_items(items: [u64; 3]) {
    let [a, b, c] = items;
    let distinct = 1 + usize::from(b != a) + usize::from(c != a && c != b);
    assert_eq!(HashSet::from(items).len(), distinct);
}

//= failed "found" at (4321,)
#[symbolic_test]
fn a_symbolic_key_finds_a_concrete_one(key: u32) {
    let squares: HashMap<u32, u32> = (4300..4340).map(|n| (n, n * n)).collect();
    assert!(squares.get(&key) != Some(&(4321 * 4321)), "found");
}

//= failed "found" at (77,)
#[symbolic_test]
fn a_concrete_key_finds_a_symbolic_one(key: u64) {
    assert!(!HashSet::from([key]).contains(&77), "found");
}

//= failed "found" at (0,)
#[symbolic_test]
fn a_word_of_zeros_is_compared_too(key: (u64, u64)) {
    assert!(!HashSet::from([(1, 0)]).contains(&key), "found");
}

//= failed "found" at ("more than 8",)
#[symbolic_test]
fn keys_longer_than_a_word(#[symx(len = 11..=11)] key: String) {
    let words = HashSet::from(["more than 7".to_owned(), "more than 8".to_owned()]);
    assert!(!words.contains(&key) || key.ends_with('7'), "found");
}

#[symbolic_test]
fn symbolic_keys_survive_growth(key: u16) {
    let mut map = HashMap::from([(key, 0)]);
    map.extend((1..20).map(|n| (n, n)));
    assert_eq!(map[&key], if (1..20).contains(&key) { key } else { 0 });
}

#[symbolic_test]
fn maps_as_parameters(#[symx(max_len = 2)] mut map: HashMap<u8, bool>, key: u8) {
    let (len, was_there) = (map.len(), map.contains_key(&key));
    assert_eq!(map.remove(&key).is_some(), was_there);
    assert_eq!(map.len(), len - usize::from(was_there));
}

#[symbolic_test]
fn hashes_are_equal_when_the_bytes_are(a: u32, b: u32) {
    let state = RandomState::new();
    assert_eq!(state.hash_one(a) == state.hash_one(b), a == b);
}

//= failed "mixed"
#[symbolic_test]
fn a_finished_hash_is_an_ordinary_number(x: u64) {
    let hash = RandomState::new().hash_one(1);
    assert!((hash ^ x).rotate_left(16).rotate_right(16) ^ hash != 5, "mixed");
}

#[symbolic_test]
fn a_map_made_on_one_side_of_a_branch(flag: bool, key: u8) {
    if flag {
        drop(HashSet::from([1]));
    }
    assert!(HashSet::from([key]).contains(&key));
}

//= failed "exact" at (200,)
#[symbolic_test]
fn fixed_keys_stay_exact(x: u8) {
    let hash = |x: u8| {
        let mut hasher = DefaultHasher::new();
        x.hash(&mut hasher);
        hasher.finish()
    };
    assert!(hash(x) != hash(200), "exact");
}

//= failed "lost"
#[symbolic_test]
fn hash_that_disagrees_with_eq(a: u8, b: u8) {
    #[derive(Hash, Eq)]
    struct Parity(u8);
    impl PartialEq for Parity {
        fn eq(&self, other: &Self) -> bool {
            self.0 % 2 == other.0 % 2
        }
    }
    symx::assume(Parity(a) == Parity(b));
    assert!((0..4).all(|_| HashSet::from([Parity(a)]).contains(&Parity(b))), "lost");
}

#[symbolic_test]
fn a_large_map_of_concrete_keys(x: u8) {
    let squares: HashMap<u32, u32> = (0..4000).map(|n| (n, n * n)).collect();
    assert!(squares[&10] + u32::from(x) <= 355);
}

//= failed "found" SYMX_CHECK_SOLVER=0 at (1_000_000,)
#[symbolic_test]
fn a_symbolic_key_after_many_concrete_ones(#[symx(range = 4000..)] key: u32) {
    let many: HashSet<u32> = (0..2500).chain([1_000_000]).collect();
    assert!(!many.contains(&key), "found");
}

/// With this as its first word, two words of SipHash's state are equal.
const TWIN: u64 = u64::from_be_bytes(*b"tedbytes") ^ u64::from_be_bytes(*b"dorandom");

//= failed "found" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn a_key_that_looks_like_the_hashers_own_state(key: u64) {
    assert!(!HashSet::from([TWIN]).contains(&key), "found");
}

//= proved !"random bytes"
#[symbolic_test]
fn each_thread_has_its_own_key() {
    use std::hash::{BuildHasher, RandomState};
    let hash = || std::thread::spawn(|| RandomState::new().hash_one(1u8)).join().unwrap();
    assert_ne!(hash(), hash());
}

//= failed "two draws" SYMX_DISABLE=fuzzing
#[symbolic_test]
fn bytes_that_are_asked_for_like_a_key_are_fresh() {
    let draw = || {
        let mut words = [0u64; 2];
        // SAFETY: the buffer has 16 bytes.
        unsafe { libc::getrandom(words.as_mut_ptr().cast(), 16, libc::GRND_INSECURE) };
        words
    };
    let (first, second) = (draw(), draw());
    assert_ne!(std::hint::black_box(first[0].wrapping_add(1 << 60)), first[0]);
    assert!(first[0] == second[0] || first[1] == second[1], "two draws");
}

type Fold = foldhash::fast::RandomState;

fn count_distinct<S: BuildHasher + Default, T: Hash + Eq>([a, b, c]: &[T; 3]) {
    let distinct = 1 + usize::from(b != a) + usize::from(c != a && c != b);
    assert_eq!(HashSet::<_, S>::from_iter([a, b, c]).len(), distinct);
}

//= proved "no hash collisions" "iteration order" z3_queries<=0
#[symbolic_test]
fn foldhash_counts_distinct_items(items: [u64; 3]) {
    count_distinct::<Fold, _>(&items);
}

//= proved "no hash collisions" "iteration order" z3_queries<=0
#[symbolic_test]
fn ahash_counts_distinct_items(items: [u64; 3]) {
    count_distinct::<ahash::RandomState, _>(&items);
}

//= proved "no hash collisions"
//= optimized: skip the seed that foldhash's maps share is made inline
#[symbolic_test]
fn seeded_hashers_take_two_words_at_once(items: [[u8; 12]; 3]) {
    count_distinct::<Fold, _>(&items);
    count_distinct::<ahash::RandomState, _>(&items);
}

//= failed "found" SYMX_DISABLE=fuzzing at (4321, 77)
#[symbolic_test]
fn seeded_hashers_compare_symbolic_keys_with_concrete_ones(first: u32, second: u64) {
    let numbers: HashSet<u32, Fold> = (4310..4330).collect();
    let one = HashSet::<_, ahash::RandomState>::from_iter([second]);
    assert!(!(numbers.get(&first) == Some(&4321) && one.contains(&77)), "found");
}

//= proved
#[symbolic_test]
fn a_seeded_hash_is_an_ordinary_number(x: u8) {
    use std::hint::black_box;
    let hash = Fold::default().hash_one(1);
    assert_eq!(black_box(hash.wrapping_add(x.into())).wrapping_sub(hash), u64::from(x));
    assert_eq!(black_box(!hash).count_ones(), hash.count_zeros());
    assert_eq!(u64::from_be_bytes(black_box(hash.to_le_bytes())), hash.swap_bytes());
    assert!(hash % black_box(7) < 7);
}

//= failed "exact" !"collisions" SYMX_DISABLE=fuzzing at (200,)
#[symbolic_test]
fn fixed_seeds_stay_exact(x: u8) {
    let (fold, a) =
        (foldhash::fast::FixedState::with_seed(1), ahash::RandomState::with_seeds(1, 2, 3, 4));
    let bits = |x: u8| (fold.hash_one(x) & 0xff, a.hash_one(x) & 0xff);
    assert!(bits(x) != bits(200), "exact");
}

//= failed "found" SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0 at ("ab",)
#[symbolic_test(max_failures = 1)]
fn seeded_hashers_find_symbolic_text(#[symx(len = 2..=2, each(range = b'a'..=b'c'))] text: &[u8]) {
    let stored: &[u8] = b"ab";
    let fold = HashSet::<_, Fold>::from_iter([stored]);
    let a = HashSet::<_, ahash::RandomState>::from_iter([stored]);
    assert!(!(fold.contains(text) && a.contains(text)), "found");
}

//= failed "equal" SYMX_DISABLE=fuzzing SYMX_CHECK_SOLVER=0 at (7,)
#[symbolic_test]
fn a_seed_times_a_number_is_the_same_as_times_a_term(x: u8) {
    let fold = |a: u64, b: u64| {
        let product = u128::from(a) * u128::from(b);
        product as u64 ^ (product >> 64) as u64
    };
    let seed = Fold::default().hash_one(1u64);
    let hash =
        |x: u8| fold(fold(seed, 0x243f_6a88_85a3_08d3 ^ u64::from(x)), 0x1319_8a2e_0370_7344);
    assert!(hash(std::hint::black_box(7)) != hash(x), "equal");
}
