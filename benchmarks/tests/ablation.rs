//! Programs that tell the parts of merging apart, besides those in `merging.rs`.

use symx::symbolic_test;

/// Merging the cursor turns every later access into a choice among all cells.
//= proved
#[symbolic_test]
fn cursor_into_a_table(steps: [bool; 3], seed: u8) {
    let mut cursor = 0;
    for step in steps {
        if step {
            cursor += 17;
        }
    }
    let mut cells = [seed; 128];
    for turn in 0..64 {
        cells[cursor + turn + 1] = cells[cursor + turn].wrapping_add(3);
    }
    assert_eq!(cells[cursor + 64], seed.wrapping_add(192));
}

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
