//! More bugs that shipped in published crates, to show whether the search only suits `real_bugs`.

use subjects::*;
use symx::symbolic_test;

// seanmonstar/httparse#19
//= failed at (b"10000000000000000".to_vec(),)
#[symbolic_test(timeout = "60s")]
fn httparse_chunk_size(#[symx(max_len = 20)] data: Vec<u8>) {
    let _ = httparse::parse_chunk_size(&data);
}

// chronotope/humantime#66
//= failed at (String::from("18446744073709551615s 1000ms"),)
#[symbolic_test(timeout = "60s")]
fn humantime_duration(#[symx(max_len = 36)] text: String) {
    let _ = humantime::parse_duration(&text);
}

// unicode-rs/unicode-segmentation#19
//= failed at (String::from("\u{1f938}\u{1f3fe}\u{1f3fe}"),)
#[symbolic_test(timeout = "60s")]
fn graphemes_in_reverse(#[symx(max_len = 12)] text: String) {
    use unicode_segmentation::UnicodeSegmentation;
    let mut forward: Vec<_> = text.graphemes(true).collect();
    forward.reverse();
    assert_eq!(forward, text.graphemes(true).rev().collect::<Vec<_>>());
}

// rust-num/num#268
//= failed at (String::from("0+2"),)
#[symbolic_test(timeout = "60s")]
fn num_bigint_parse(#[symx(max_len = 16)] text: String) {
    let _ = text.parse::<num_bigint::BigUint>();
}

// maciejhirsz/json-rust#36
//= failed at (String::from("18446744073709551616"),)
#[symbolic_test(timeout = "60s")]
fn json_parse(#[symx(max_len = 24)] text: String) {
    let _ = json::parse(&text);
}

// netvl/xml-rs#204 and #210
//= failed at ([&b"<!DOCTYPE"[..], &[b'<'; 256]].concat(),)
#[symbolic_test(timeout = "60s")]
fn xml_events(#[symx(max_len = 300)] data: Vec<u8>) {
    for _ in xml::reader::EventReader::new(&data[..]) {}
}

// koute/speedy#64
//= failed at (vec![255; 12],)
#[symbolic_test(timeout = "60s")]
fn speedy_duration(#[symx(max_len = 16)] data: Vec<u8>) {
    let _ =
        <std::time::Duration as speedy::Readable<speedy::LittleEndian>>::read_from_buffer(&data);
}
