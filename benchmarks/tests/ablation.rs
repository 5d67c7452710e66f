//! A program that tells the parts of merging apart, besides those in `merging.rs`.

use symx::symbolic_test;

/// The same function is called for every byte, and most of it runs each time.
//= proved
#[symbolic_test]
fn scoring_every_byte(bytes: [u8; 400]) {
    fn score(byte: u8) -> u32 {
        let mut score = 0;
        for (low, high) in [(b'0', b'9'), (b'a', b'f'), (b'A', b'Z'), (b'!', b'~')] {
            if low <= byte && byte <= high {
                score += 1;
            }
        }
        score
    }
    let mut total = 0;
    for byte in bytes {
        total += score(byte);
    }
    assert!(total <= 1600);
}
