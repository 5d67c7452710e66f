//! Bugs that shipped in published crates. subjects/Cargo.toml pins the versions that have them.
//! Any confirmed failure counts, as some of these versions have more than one.

#![allow(deprecated, clippy::collapsible_if)]

use subjects::*;
use symx::symbolic_test;

// chronotope/chrono#1289, fixed by 0.4.31
//= failed at (i64::MIN + 500,)
#[symbolic_test(timeout = "60s")]
fn chrono_nanos_round_trip(nanos: i64) {
    use chrono::TimeZone;
    assert_eq!(chrono::Utc.timestamp_nanos(nanos).timestamp_nanos(), nanos);
}

// rust-num/num-integer#18, fixed by 0.1.41
//= failed at (0, 0,)
#[symbolic_test(timeout = "60s")]
fn num_integer_lcm(a: u32, b: u32) {
    let (a, b) = (u64::from(a), u64::from(b));
    assert_eq!(num_integer::lcm(a, b) * num_integer::gcd(a, b), a * b);
}

// krisprice/ipnet#47, fixed by 2.7.1
//= failed at (0x0a00_0001, u32::MAX,)
#[symbolic_test(timeout = "60s")]
fn ipnet_netmask(addr: u32, mask: u32) {
    if let Ok(net) = ipnet::Ipv4Net::with_netmask(addr.into(), mask.into()) {
        assert_eq!(u32::from(net.netmask()), mask);
    }
}

// jeffparsons/rangemap#43, fixed by 1.0.3
//= failed at (0, 19, 20, 29,)
#[symbolic_test(timeout = "60s")]
fn rangemap_gaps(a: u32, b: u32, c: u32, d: u32) {
    if a > b || c > d {
        return;
    }
    let mut map = rangemap::RangeInclusiveMap::new();
    map.insert(a..=b, 'x');
    map.insert(c..=d, 'y');
    for gap in map.gaps(&(0..=u32::MAX)) {
        assert!(!gap.is_empty(), "empty gap");
    }
}

// spearman/range-set#14, fixed by 0.0.11
//= failed at (3, 9, 5, u32::MAX,)
#[symbolic_test(timeout = "60s")]
fn range_set_two_inserts(a: u32, b: u32, c: u32, d: u32) {
    if a > b || c > d {
        return;
    }
    let mut set = range_set::RangeSet::<[std::ops::RangeInclusive<u32>; 2]>::new();
    set.insert_range(a..=b);
    set.insert_range(c..=d);
    assert!([a, b, c, d].into_iter().all(|x| set.contains(x)));
}

// mmstick/numtoa#19, fixed by 0.2.4
//= failed at (70,)
#[symbolic_test(timeout = "60s")]
fn numtoa_i8(n: i8) {
    let mut space = [0u8; 16];
    assert_eq!(numtoa::NumToA::numtoa(n, 10, &mut space), n.to_string().as_bytes());
}

// irauta/bitreader#21, fixed by 0.3.8
//= failed at ([0x80, 0, 0, 0, 0, 0, 0, 1], 64,)
#[symbolic_test(timeout = "60s")]
fn bitreader_signed(data: [u8; 8], width: u8) {
    let _ = bitreader::BitReader::new(&data).read_i64(width);
}

// uuid-rs/uuid#885, fixed by 1.23.3
//= failed at (String::from("{}"),)
#[symbolic_test(timeout = "60s")]
fn uuid_parse_short(#[symx(max_len = 12)] text: String) {
    if let Err(e) = uuid::Uuid::parse_str(&text) {
        let _ = e.to_string();
    }
}

// RonniSkansing/duration-string#16, fixed by 0.4.0
//= failed at (String::from("999999999999y"),)
#[symbolic_test(timeout = "60s")]
fn duration_string_parse(#[symx(max_len = 16)] text: String) {
    let _ = text.parse::<duration_string::DurationString>();
}

// pydantic/speedate#11, fixed by 0.5.0
//= failed at (String::from("P99999999999999999999Y"),)
#[symbolic_test(timeout = "60s")]
fn speedate_duration(#[symx(max_len = 24)] text: String) {
    let _ = speedate::Duration::parse_str(&text);
}

// paupino/rust-decimal#246, fixed by 1.6.0
//= failed at (String::from("80000000000000000000000000000"),)
#[symbolic_test(timeout = "60s")]
fn rust_decimal_parse(#[symx(max_len = 32)] text: String) {
    let _ = text.parse::<rust_decimal::Decimal>();
}

// pacman82/atoi-rs#1, fixed by 0.3.0
//= failed at (b"5000000000".to_vec(),)
#[symbolic_test(timeout = "60s")]
fn atoi_u32(#[symx(max_len = 12)] data: Vec<u8>) {
    let _ = atoi::atoi::<u32>(&data);
}

// fbernier/base62#2, fixed by 1.1.1
//= failed at (String::from("7zzzzzzzzzzzzzzzzzzzzz"),)
#[symbolic_test(timeout = "60s")]
fn base62_decode(#[symx(max_len = 24)] text: String) {
    let _ = base62::decode(&text);
}

// MarcusGrass/http-range-header#7, fixed by 0.4.1
//= failed at (String::from("bytes=0-"), 0,)
#[symbolic_test(timeout = "60s")]
fn http_range_validate(#[symx(max_len = 16)] text: String, file_size: u64) {
    if let Ok(ranges) = http_range_header::parse_range_header(&text) {
        let _ = ranges.validate(file_size);
    }
}

// mgeisler/textwrap#390, fixed by 0.14.2
//= failed at (String::from("\u{1b}xé"), 20,)
#[symbolic_test(timeout = "60s")]
fn textwrap_fill(#[symx(max_len = 12)] text: String, width: u8) {
    let _ = textwrap::fill(&text, usize::from(width));
}

// dermesser/integer-encoding-rs#3, fixed by 1.0.5
//= failed at (vec![0x80; 12],)
#[symbolic_test(timeout = "60s")]
fn integer_encoding_read(#[symx(max_len = 16)] data: Vec<u8>) {
    use integer_encoding::VarIntReader;
    let _ = data.as_slice().read_varint::<u64>();
}

// andreacorbellini/rust-circular-buffer#7, fixed by 0.1.6
//= failed at (vec![1; 4], vec![1; 5],)
#[symbolic_test(timeout = "60s")]
fn circular_buffer_eq(#[symx(max_len = 8)] left: Vec<u8>, #[symx(max_len = 8)] right: Vec<u8>) {
    let fill = |items: &[u8]| {
        let mut ring = circular_buffer::CircularBuffer::<4, u8>::new();
        for &x in items {
            ring.push_back(x);
        }
        ring
    };
    let (a, b) = (fill(&left), fill(&right));
    assert_eq!(a == b, a.iter().eq(b.iter()));
}

// rust-lang/flate2-rs#51, fixed by 0.2.15
//= failed at (vec![0x03, 0x00], vec![0x01], [true, false],)
#[symbolic_test(timeout = "60s")]
fn flate2_inflate_twice(
    #[symx(max_len = 8)] first: Vec<u8>,
    #[symx(max_len = 8)] second: Vec<u8>,
    finish: [bool; 2],
) {
    let mut inflater = flate2::Decompress::new(false);
    let mut out = [0u8; 64];
    for (chunk, finish) in [(&first, finish[0]), (&second, finish[1])] {
        let flush = if finish { flate2::Flush::Finish } else { flate2::Flush::None };
        if inflater.decompress(chunk, &mut out, flush).is_err() {
            break;
        }
    }
}

// pyfisch/httpdate#7, fixed by 1.0.2
//= failed at (String::from("Tue, 31 Feb 2015 10:00:00 GMT"),)
#[symbolic_test(timeout = "60s")]
fn httpdate_canonical(#[symx(max_len = 29)] text: String) {
    // Within 29 bytes only the fixed-width format can end in GMT, and it has one spelling per instant.
    if let Ok(moment) = httpdate::parse_http_date(&text) {
        if text.ends_with("GMT") {
            assert_eq!(httpdate::fmt_http_date(moment), text);
        }
    }
}
