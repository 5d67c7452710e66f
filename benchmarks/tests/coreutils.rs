//! The Rust Coreutils through `uumain`, with the argument parser. Each has one symbolic argument or
//! input file, of as many bytes as the option `max_len` allows.

use std::ffi::OsString;
use std::vec::IntoIter;
use symx::symbolic_test;

type Main = fn(IntoIter<OsString>) -> i32;

fn run(main: Main, fixed: &str, last: &str) {
    let arguments: Vec<_> = fixed.split(' ').chain([last]).map(OsString::from).collect();
    assert!((0..=2).contains(&main(arguments.into_iter())));
}

/// The file exists only in symx's model.
fn run_on_file(main: Main, fixed: &str, contents: &[u8]) {
    std::fs::write("input", contents).unwrap();
    run(main, fixed, "input");
}

//= proved
#[symbolic_test]
fn basename(path: &str) {
    run(uu_basename::uumain, "basename --", path);
}

//= proved
#[symbolic_test]
fn dirname(path: &str) {
    run(uu_dirname::uumain, "dirname --", path);
}

//= proved
#[symbolic_test]
fn echo(text: &str) {
    run(uu_echo::uumain, "echo -e x", text);
}

//= proved
#[symbolic_test]
fn pathchk(path: &str) {
    run(uu_pathchk::uumain, "pathchk -p --", path);
}

//= proved
#[symbolic_test]
fn printf(text: &str) {
    run(uu_printf::uumain, "printf -- %b", text);
}

//= proved
#[symbolic_test]
fn cat(input: &[u8]) {
    run_on_file(uu_cat::uumain, "cat -v", input);
}

//= proved
#[symbolic_test]
fn cut(input: &[u8]) {
    run_on_file(uu_cut::uumain, "cut -d, -f2", input);
}

//= proved
#[symbolic_test]
fn expand(input: &[u8]) {
    run_on_file(uu_expand::uumain, "expand", input);
}

// With `-b` it cuts a character in two, and panics.
//= proved
#[symbolic_test]
fn fold(input: &[u8]) {
    run_on_file(uu_fold::uumain, "fold -w3", input);
}

//= proved
#[symbolic_test]
fn head(input: &[u8]) {
    run_on_file(uu_head::uumain, "head -n3", input);
}

//= proved
#[symbolic_test]
fn nl(input: &[u8]) {
    run_on_file(uu_nl::uumain, "nl", input);
}

//= proved
#[symbolic_test]
fn paste(input: &[u8]) {
    run_on_file(uu_paste::uumain, "paste", input);
}

//= proved
#[symbolic_test]
fn tac(input: &[u8]) {
    run_on_file(uu_tac::uumain, "tac", input);
}

//= proved
#[symbolic_test]
fn unexpand(input: &[u8]) {
    run_on_file(uu_unexpand::uumain, "unexpand -a", input);
}

//= proved
#[symbolic_test]
fn uniq(input: &[u8]) {
    run_on_file(uu_uniq::uumain, "uniq", input);
}

//= proved
#[symbolic_test]
fn wc(input: &[u8]) {
    run_on_file(uu_wc::uumain, "wc -lw", input);
}
