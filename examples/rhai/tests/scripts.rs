//! Finds the calculator's bug, and proves that the price list is in order.

use symx::symbolic_test;
use symx_rhai::Script;

/// The script at this path in the package, compiled once per test.
macro_rules! script {
    ($file:literal) => {
        symx::setup!(Script = Script::load($file, include_str!(concat!("../", $file))))
    };
}

#[symbolic_test(should_fail, timeout = "60s")]
fn calculator(#[symx(max_len = 4)] text: String) {
    let total = script!("scripts/calculator.rhai").call("evaluate", (text,));
    symx::observe("total", &total);
}

#[symbolic_test(exhaustive, timeout = "60s")]
fn express_costs_more(#[symx(max_len = 2)] country: String, grams: i64) {
    let shipping = script!("scripts/shipping.rhai");
    let price = |express| shipping.call("price", (country.clone(), grams, express)).as_int();
    if let Ok(express) = price(true) {
        assert!(price(false).is_ok_and(|ordinary| ordinary < express));
    }
}
