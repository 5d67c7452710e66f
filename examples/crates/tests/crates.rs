//! One small property of each crate. Every test is `exhaustive`, so it passes only if it is proved.

use std::io::{Read, Seek, Write};
use std::time::Duration;
use symx::symbolic_test;

#[symbolic_test(exhaustive)]
fn arrayvec_refuses_what_does_not_fit(#[symx(max_len = 6)] text: &str) {
    assert_eq!(arrayvec::ArrayString::<4>::from(text).is_ok(), text.len() <= 4);
}

#[symbolic_test(exhaustive)]
fn base64_round_trips(#[symx(max_len = 4)] data: &[u8]) {
    use base64::prelude::*;
    assert_eq!(BASE64_STANDARD.decode(BASE64_STANDARD.encode(data)).unwrap(), data);
}

#[symbolic_test(exhaustive)]
fn bytes_reads_what_was_put(tag: u16, number: i64, #[symx(max_len = 4)] rest: &[u8]) {
    use bytes::{Buf, BufMut};
    let mut buffer = bytes::BytesMut::new();
    buffer.put_u16(tag);
    buffer.put_i64_le(number);
    buffer.put_slice(rest);
    let mut body = buffer.freeze();
    let mut head = body.split_to(10);
    assert_eq!((head.get_u16(), head.get_i64_le(), &body[..]), (tag, number, rest));
}

#[symbolic_test(exhaustive)]
fn chrono_knows_the_leap_years(#[symx(range = 1600..=2400)] year: i32) {
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    assert_eq!(chrono::NaiveDate::from_ymd_opt(year, 2, 29).is_some(), is_leap);
}

#[symbolic_test(exhaustive)]
fn crc32fast_notices_a_changed_byte(byte: u8) {
    assert_eq!(crc32fast::hash(&[1, byte, 3]) == crc32fast::hash(&[1, 2, 3]), byte == 2);
}

#[symbolic_test(exhaustive)]
fn hashbrown_finds_only_its_keys(key: u8) {
    let set: hashbrown::HashSet<u8> = [3, 50, 200].into();
    assert_eq!(set.contains(&key), matches!(key, 3 | 50 | 200));
}

#[symbolic_test(exhaustive)]
fn hex_round_trips(#[symx(max_len = 3)] data: &[u8]) {
    assert_eq!(hex::decode(hex::encode(data)).unwrap(), data);
}

#[symbolic_test(exhaustive)]
fn indexmap_keeps_the_order_of_insertion(keys: [u32; 3]) {
    let set = indexmap::IndexSet::from(keys);
    assert_eq!(set.get_index_of(&keys[1]), Some(usize::from(keys[1] != keys[0])));
}

#[symbolic_test(exhaustive)]
fn itoa_agrees_with_std(number: i16) {
    assert_eq!(itoa::Buffer::new().format(number), number.to_string());
}

#[symbolic_test(exhaustive)]
fn log_prints_through_a_logger(number: u64) {
    struct Console;
    impl log::Log for Console {
        fn enabled(&self, _: &log::Metadata) -> bool {
            true
        }
        fn log(&self, record: &log::Record) {
            eprintln!("{}: {}", record.level(), record.args());
        }
        fn flush(&self) {}
    }
    assert!(log::set_logger(&Console).is_ok());
    log::set_max_level(log::LevelFilter::Info);
    log::info!("the number is {number}");
}

#[symbolic_test(exhaustive)]
fn memchr_agrees_with_a_scan(haystack: [u8; 40], needle: u8) {
    assert_eq!(memchr::memchr(needle, &haystack), haystack.iter().position(|&it| it == needle));
}

#[symbolic_test(exhaustive)]
fn parking_lot_hands_a_value_over(value: u32) {
    let (slot, filled) = (parking_lot::Mutex::new(None), parking_lot::Condvar::new());
    std::thread::scope(|scope| {
        let mut guard = slot.lock();
        scope.spawn(|| (slot.lock().replace(value), filled.notify_one()));
        filled.wait_while(&mut guard, |slot| slot.is_none());
        assert_eq!(*guard, Some(value));
    });
}

#[symbolic_test(exhaustive)]
fn rand_shuffles_without_losing_items(mut items: [u8; 5]) {
    let sum = |items: [u8; 5]| items.into_iter().map(u32::from).sum::<u32>();
    let before = sum(items);
    rand::seq::SliceRandom::shuffle(&mut items[..], &mut rand::rng());
    assert_eq!(sum(items), before);
}

#[symbolic_test(exhaustive)]
fn rayon_keeps_the_order(items: [u8; 6]) {
    use rayon::prelude::*;
    let doubled: Vec<_> = items.par_iter().map(|&item| 2 * u16::from(item)).collect();
    assert_eq!(doubled, items.map(|item| 2 * u16::from(item)));
}

#[symbolic_test(exhaustive)]
fn regex_agrees_with_a_loop(#[symx(max_len = 3)] text: &str) {
    let digits = regex::Regex::new("^[0-9]+$").unwrap();
    let expected = !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    assert_eq!(digits.is_match(text), expected);
}

#[symbolic_test(exhaustive)]
fn semver_prints_what_it_parsed(#[symx(max_len = 5)] text: &str) {
    if let Ok(version) = semver::Version::parse(text) {
        assert_eq!(version.to_string(), text);
    }
}

#[symbolic_test(exhaustive)]
fn serde_json_round_trips(value: (Option<bool>, u8), #[symx(max_len = 2)] text: String) {
    let json = serde_json::to_string(&(value, &text)).unwrap();
    assert_eq!(serde_json::from_str(&json).ok(), Some((value, text)));
}

#[symbolic_test(exhaustive)]
fn sha2_takes_its_input_in_any_pieces(data: [u8; 4], #[symx(range = ..=4)] split: usize) {
    use sha2::{Digest, Sha256};
    let (first, second) = data.split_at(split);
    let in_pieces = Sha256::new().chain_update(first).chain_update(second).finalize();
    assert_eq!(in_pieces, Sha256::digest(data));
}

#[symbolic_test(exhaustive)]
fn smallvec_acts_as_a_vec(#[symx(max_len = 5)] mut items: Vec<u16>, at: usize, new: u16) {
    symx::assume(at <= items.len());
    let mut small = smallvec::SmallVec::<[u16; 4]>::from_slice(&items);
    small.insert(at, new);
    items.insert(at, new);
    assert_eq!(small[..], items);
}

#[symbolic_test(exhaustive)]
fn tempfile_reads_back_what_was_written(#[symx(max_len = 4)] data: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let (mut file, mut back) = (tempfile::NamedTempFile::new_in(&folder).unwrap(), Vec::new());
    file.write_all(data).unwrap();
    file.rewind().unwrap();
    file.read_to_end(&mut back).unwrap();
    assert_eq!(back, data);
}

#[symbolic_test(exhaustive)]
fn tokio_times_out_only_when_the_task_is_slow(is_slow: bool, value: u32) {
    let runtime = tokio::runtime::Builder::new_multi_thread().enable_time().build().unwrap();
    let (send, receive) = tokio::sync::oneshot::channel();
    runtime.spawn(async move {
        tokio::time::sleep(Duration::from_millis(if is_slow { 60_000 } else { 1 })).await;
        send.send(value)
    });
    let waited = async { tokio::time::timeout(Duration::from_secs(2), receive).await };
    assert_eq!(runtime.block_on(waited).ok(), (!is_slow).then_some(Ok(value)));
}

#[symbolic_test(exhaustive)]
fn url_stays_on_its_host(#[symx(max_len = 2)] path: &str) {
    let mut url = url::Url::parse("https://example.com").unwrap();
    url.set_path(path);
    assert_eq!(url::Url::parse(url.as_str()).unwrap().host_str(), Some("example.com"));
}

#[symbolic_test(exhaustive)]
fn uuid_parses_what_it_printed(bytes: [u8; 16]) {
    let id = uuid::Uuid::from_bytes(bytes);
    assert_eq!(id.to_string().parse(), Ok(id));
}
