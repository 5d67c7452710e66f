//! Searches that are as long as a measurement needs.

use symx::symbolic_test;

fn match_brackets(text: &[u8]) {
    let mut open = Vec::new();
    for &byte in text {
        match byte {
            b'(' => open.push(b')'),
            b'[' => open.push(b']'),
            b')' | b']' if open.pop() != Some(byte) => return,
            _ => {}
        }
    }
    assert!(open.len() <= text.len());
}

//= proved
#[symbolic_test(timeout = "120s")]
fn brackets_8(text: [u8; 8]) {
    match_brackets(&text);
}

//= proved
#[symbolic_test(timeout = "120s")]
fn brackets_9(text: [u8; 9]) {
    match_brackets(&text);
}

//= proved
#[symbolic_test(timeout = "120s")]
fn brackets_10(text: [u8; 10]) {
    match_brackets(&text);
}

//= proved
#[symbolic_test(timeout = "120s")]
fn brackets_11(text: [u8; 11]) {
    match_brackets(&text);
}

//= proved
#[symbolic_test(timeout = "120s")]
fn brackets_12(text: [u8; 12]) {
    match_brackets(&text);
}

//= proved
#[symbolic_test(timeout = "120s")]
fn brackets_13(text: [u8; 13]) {
    match_brackets(&text);
}

//= incomplete
#[symbolic_test(timeout = "120s")]
fn too_many_paths(text: [u8; 64]) {
    match_brackets(&text);
}
