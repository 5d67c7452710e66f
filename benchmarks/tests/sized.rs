//! Programs whose paths multiply with the input, which has as many bytes as `INPUT_SIZE` says.

use symx::symbolic_test;

fn input() -> Vec<u8> {
    let size = std::env::var("INPUT_SIZE").map_or(8, |size| size.parse().unwrap());
    (0..size).map(|_| symx::any()).collect()
}

/// Each argument has up to 12 bytes. A first one that starts with `n` drops the newline.
//= proved
#[symbolic_test]
fn echo() {
    let input = input();
    let skip = input[0] == b'n';
    let mut printed = 0;
    let mut put = |byte: u8| {
        assert_ne!(byte, 0);
        printed += 1;
    };
    for argument in input.chunks(12).skip(usize::from(skip)) {
        argument.iter().take_while(|&&byte| byte != 0).for_each(|&byte| put(byte));
    }
    if !skip {
        put(b'\n');
    }
    assert!(printed <= input.len() + 1);
}

/// The last component of a path, without the slashes that follow it.
//= proved
#[symbolic_test]
fn basename() {
    let path = input();
    let mut end = path.len();
    while end > 1 && path[end - 1] == b'/' {
        end -= 1;
    }
    let mut start = 0;
    for (at, &byte) in path[..end - 1].iter().enumerate() {
        if byte == b'/' {
            start = at + 1;
        }
    }
    let name = &path[start..end];
    assert!(!name.is_empty() && name.len() <= path.len());
}

//= proved
#[symbolic_test]
fn word_counter() {
    let text = input();
    let (mut lines, mut words, mut inside) = (0, 0, false);
    for &byte in &text {
        if byte == b'\n' {
            lines += 1;
        }
        if byte.is_ascii_whitespace() {
            inside = false;
        } else if !inside {
            inside = true;
            words += 1;
        }
    }
    assert!(lines <= text.len() && words <= text.len().div_ceil(2));
}
