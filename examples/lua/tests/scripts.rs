//! No input makes one of the four readers raise an error. One makes the e-mail check do so.

use symx::symbolic_test;
use symx_lua::Script;

/// The script at this path in the package, loaded once per test.
macro_rules! script {
    ($file:literal) => {
        symx::setup!(Script = Script::load($file, include_str!(concat!("../", $file))))
    };
}

/// A reader gives either a value or a problem.
fn read(reader: &Script, text: &str) {
    let (value, problem): (mlua::Value, Option<mlua::String>) = reader.call(text);
    assert_eq!(value.is_nil(), problem.is_some());
    symx::observe("problem", &problem);
}

#[symbolic_test]
fn json(#[symx(max_len = 10)] text: &str) {
    read(script!("scripts/json.lua"), text);
}

#[symbolic_test]
fn arguments(#[symx(max_len = 10)] line: &str) {
    read(script!("scripts/arguments.lua"), line);
}

#[symbolic_test]
fn csv(#[symx(max_len = 10)] text: &str) {
    read(script!("scripts/csv.lua"), text);
}

#[symbolic_test]
fn ini(#[symx(max_len = 10)] text: &str) {
    read(script!("scripts/ini.lua"), text);
}

#[symbolic_test(should_fail)]
fn email(address: &str) {
    let is_valid: bool = script!("scripts/email.lua").call(address);
    symx::observe("is valid", &is_valid);
}
