//! Finds the address that makes the e-mail check raise an exception.

use symx::symbolic_test;
use symx_python::Script;

#[symbolic_test(should_fail, timeout = "60s")]
fn email(address: &str) {
    let script = symx::setup!(
        Script = Script::load("scripts/address.py", include_str!("../scripts/address.py"))
    );
    symx::observe("is valid", &script.call("is_valid", (address,)));
}
