//! Inputs that a constructor, a pattern, a list or an earlier input shapes.

use std::cell::OnceCell;
use std::ffi::{CString, OsString};
use std::net::{IpAddr, SocketAddrV6};
use std::path::Path;
use std::sync::atomic::{AtomicI16, Ordering};
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use symx::{Symbolic, cover, symbolic_test};

#[derive(Symbolic, Debug)]
#[symx(try_with = Ratio::new)]
struct Ratio(u8, u8);

impl Ratio {
    fn new(above: u8, below: u8) -> Result<Self, &'static str> {
        if below == 0 { Err("zero") } else { Ok(Self(above, below)) }
    }
}

#[symbolic_test]
fn refused_values_are_dropped(ratios: [Option<Ratio>; 2]) {
    ratios.iter().flatten().for_each(|it| _ = it.0 / it.1);
}

//= failed "Ratio::new(0, 77).unwrap()"
#[symbolic_test]
fn a_failure_shows_its_constructor(ratio: Ratio) {
    assert!(ratio.1 != 77);
}

//= vacuous
#[symbolic_test]
fn a_constructor_refuses_everything(#[symx(try_with = Ratio::new, range = 0..1)] _ratio: Ratio) {}

#[symbolic_test]
fn bounds_reach_each_argument(
    #[symx(with = |a: u8, b: u8| u16::from(a) + u16::from(b), range = 1..=3)] sum: u16,
) {
    cover!(sum == 2);
    cover!(sum == 6);
    assert!((2..=6).contains(&sum));
}

#[derive(Symbolic)]
#[allow(dead_code)]
enum Entry {
    Fresh(u8, #[symx(skip)] OnceCell<u8>),
    #[symx(skip)]
    Lost(std::io::Error),
}

//= proved "Lost"
#[symbolic_test]
fn what_is_skipped_is_named(entry: Entry) {
    assert!(matches!(entry, Entry::Fresh(_, cell) if cell.get().is_none()));
}

/// The language has six words, and each is drawn.
//= proved "(a|é)b?|c{2,3}"
#[symbolic_test]
fn a_regex_gives_exactly_its_matches(#[symx(regex = "(a|é)b?|c{2,3}")] text: &str) {
    match text {
        "a" => cover!(true, "a"),
        "ab" => cover!(true, "ab"),
        "é" => cover!(true, "é"),
        "éb" => cover!(true, "éb"),
        "cc" => cover!(true, "cc"),
        "ccc" => cover!(true, "ccc"),
        _ => panic!("no match"),
    }
}

//= proved "1 to 9 items"
#[symbolic_test]
fn an_endless_regex_is_bounded(#[symx(regex = r"(?-u)\xff[0-9]*")] bytes: Vec<u8>) {
    cover!(bytes.len() == 9);
    assert!(bytes[0] == 0xff && bytes[1..].iter().all(u8::is_ascii_digit));
}

//= failed "id-00000007"
#[symbolic_test]
fn a_match_is_minimized_within_its_regex(#[symx(regex = "id-[0-9]{8}")] text: String) {
    assert!(!text.ends_with('7'));
}

#[symbolic_test]
fn a_list_gives_exactly_its_values(#[symx(one_of = [-7, 3..=4, 1000])] number: i32) {
    cover!(number == -7);
    cover!(number == 3);
    cover!(number == 4);
    cover!(number == 1000);
    assert!(matches!(number, -7 | 3 | 4 | 1000));
}

//= proved "0..items.len()"
#[symbolic_test]
fn an_index_follows_its_list(items: &[u8], #[symx(range = 0..items.len())] at: usize) {
    cover!(at == 7);
    std::hint::black_box(items[at]);
}

//= failed "index out of bounds"
#[symbolic_test]
fn an_index_reaches_its_end(items: &[u8], #[symx(range = 0..=items.len())] at: usize) {
    std::hint::black_box(items[at]);
}

#[symbolic_test]
fn a_length_follows_a_number(
    #[symx(range = 0..4)] count: usize,
    #[symx(len = count)] items: &[u8],
) {
    cover!(items.len() == 3);
    assert_eq!(items.len(), count);
}

//= failed "scoped"
#[symbolic_test]
fn addresses_and_atomics(ip: IpAddr, peer: SocketAddrV6, count: AtomicI16) {
    let is_rare = ip.is_loopback() && peer.scope_id() == 9 && count.load(Ordering::Relaxed) == -2;
    assert!(!is_rare, "scoped");
}

//= failed "not text"
#[symbolic_test]
fn the_systems_strings_hold_any_bytes(path: &Path, name: OsString, label: CString) {
    assert!(!label.as_bytes().contains(&0));
    assert!(path.to_str().is_some() || name.to_str().is_some(), "not text");
}

//= failed "UNIX_EPOCH - "
#[symbolic_test]
fn a_moment_before_1970(moment: SystemTime) {
    assert!(moment > UNIX_EPOCH - Duration::from_secs(60));
}

//= failed "after waking"
#[symbolic_test]
async fn a_future_is_polled_until_it_is_ready(number: u16) {
    let mut is_first = true;
    let pause = std::future::poll_fn(|context| {
        context.waker().wake_by_ref();
        if std::mem::take(&mut is_first) { std::task::Poll::Pending } else { ().into() }
    });
    pause.await;
    assert!(number != 4321, "after waking");
}

//= failed kind=deadlock
#[symbolic_test]
async fn a_future_that_nothing_wakes(number: u8) {
    if number == 3 {
        std::future::pending::<()>().await;
    }
}
