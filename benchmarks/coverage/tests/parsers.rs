//! The subjects as symbolic tests. They all take bytes, so that the tools' inputs mean the same.

#[path = "../src/subjects.rs"]
mod subjects;

use symx::symbolic_test;

//= no-alarm
#[symbolic_test(max_len = 512)]
fn serde_json(data: &[u8]) {
    subjects::run(subjects::serde_json, data);
}

//= no-alarm
#[symbolic_test(max_len = 512)]
fn regex_syntax(data: &[u8]) {
    subjects::run(subjects::regex_syntax, data);
}

//= no-alarm
#[symbolic_test(max_len = 512)]
fn roxmltree(data: &[u8]) {
    subjects::run(subjects::roxmltree, data);
}

//= no-alarm
#[symbolic_test(max_len = 512)]
fn httparse(data: &[u8]) {
    subjects::run(subjects::httparse, data);
}

//= no-alarm
#[symbolic_test(max_len = 512)]
fn png(data: &[u8]) {
    subjects::run(subjects::png, data);
}

//= no-alarm
#[symbolic_test(max_len = 512)]
fn gif(data: &[u8]) {
    subjects::run(subjects::gif, data);
}

//= no-alarm
#[symbolic_test(max_len = 512)]
fn zune_jpeg(data: &[u8]) {
    subjects::run(subjects::zune_jpeg, data);
}

//= no-alarm
#[symbolic_test(max_len = 512)]
fn ttf_parser(data: &[u8]) {
    subjects::run(subjects::ttf_parser, data);
}
