//! Values that are fixed although they look random.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, Hasher, RandomState};
use std::hint::black_box;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use symx::symbolic_test;

fn xorshift(mut state: u32) -> u32 {
    state ^= state << 13;
    state ^= state >> 17;
    state ^ state << 5
}

fn fold(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

fn use_a_map(count: u32) {
    let mut squares: HashMap<u32, u32> = (0..count).map(|n| (n, n * n)).collect();
    assert_eq!(squares.remove(&3), Some(9));
}

fn since_1970() -> Duration {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap()
}

//= proved "randomness from RandomState"
#[symbolic_test]
fn an_empty_hash() {
    black_box(RandomState::new().build_hasher().finish());
}

//= proved "randomness from RandomState"
#[symbolic_test]
fn a_hashed_counter_beside_a_map() {
    use_a_map(100);
    let seed = RandomState::new().hash_one(1u32);
    black_box(xorshift(black_box(seed as u32)));
}

//= proved "randomness from RandomState"
#[symbolic_test]
fn a_die_after_the_key_has_become_plain() {
    use_a_map(5000);
    assert!(black_box(RandomState::new().hash_one(1u32) % 6) < 6);
}

//= proved "randomness from the clock"
#[symbolic_test]
fn a_generator_that_hashes_the_time() {
    use_a_map(100);
    black_box(fastrand::u32(..));
}

//= proved "randomness from the clock"
#[symbolic_test]
fn a_xorshift_of_the_nanoseconds() {
    black_box(xorshift(since_1970().subsec_nanos()));
}

//= proved "randomness from the clock"
#[symbolic_test]
fn a_congruential_generator_seeded_long_before() {
    let seed = black_box(since_1970().as_nanos() as u64);
    (0..100_000).for_each(|turn| _ = black_box(turn));
    black_box(black_box(seed).wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1) >> 33);
}

//= proved "randomness from the clock"
#[symbolic_test]
fn the_c_library_seeded_with_the_time() {
    // SAFETY: the test has one thread.
    unsafe { libc::srand(libc::time(std::ptr::null_mut()) as u32) };
}

//= proved "randomness from addresses"
#[symbolic_test]
fn the_address_of_a_local() {
    let local = 0u8;
    black_box(fold(&raw const local as u64 ^ 0x243f_6a88_85a3_08d3, 0x1319_8a2e_0370_7344));
}

//= proved "randomness from addresses"
#[symbolic_test]
fn the_address_of_a_static() {
    static PLACE: u8 = 0;
    black_box(fastrand::Rng::with_seed(&raw const PLACE as u64).u64(..));
}

//= proved "randomness from addresses"
#[symbolic_test]
fn the_address_of_a_heap_block() {
    let block = black_box(Box::new(0u8));
    black_box(xorshift((&raw const *block as usize >> 4) as u32));
}

//= proved !"random"
#[symbolic_test]
fn maps_are_not_randomness(key: u8) {
    use_a_map(300);
    let mut words: HashMap<String, u8> = HashMap::new();
    *words.entry("a word that is longer than most".into()).or_default() |= key;
    words.retain(|_, count| *count != 1);
    assert!(HashSet::from([key, 1]).contains(&key));
}

//= proved !"random"
#[symbolic_test]
fn a_large_map_is_not_randomness() {
    use_a_map(5000);
    assert!(HashSet::from(["one", "two"]).contains("two"));
}

//= proved !"random"
#[symbolic_test]
fn telling_the_time_is_not_randomness() {
    let (start, date) = (Instant::now(), since_1970());
    std::thread::spawn(|| std::thread::sleep(Duration::from_millis(1234))).join().unwrap();
    assert!(start != Instant::now() && start.elapsed().as_micros() > 1000);
    let (seconds, milliseconds) = (date.as_secs(), date.as_millis() as u64);
    black_box([seconds / 86_400, seconds % 3600, seconds / 604_800, milliseconds / 7]);
    black_box(format!("{date:?} {start:?} {} {}", date.as_nanos(), date.as_secs_f64()));
}

//= proved !"random"
#[symbolic_test]
fn a_constant_seed_and_ordinary_pointers_are_not_randomness() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut items: Vec<_> = (0..50).map(|_| [random.u32(..); 3]).collect();
    items.sort();
    assert!(!std::ptr::eq(black_box(&items[0]), &[0; 3]) && items.iter().len() == 50);
    black_box(format!("{:p} {}", items.as_ptr(), items.as_ptr() as usize % 12));
    assert!(std::panic::catch_unwind(|| panic!("caught")).is_err());
}
