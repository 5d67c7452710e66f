use integer_encoding::{VarInt, VarIntReader};
use symx::symbolic_test;

/// A decoder may refuse its input, but it must not panic. Release 1.0.4 does.
#[symbolic_test]
fn decoding_never_panics(#[symx(max_len = 16)] mut bytes: &[u8]) {
    let _ = bytes.read_varint::<u64>();
}

#[symbolic_test(exhaustive)]
fn every_number_survives_a_round_trip(number: u64) {
    let bytes = number.encode_var_vec();
    assert_eq!(u64::decode_var(&bytes), (number, bytes.len()));
}
