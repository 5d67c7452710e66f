//! `cargo symx try` on a package that has tests for three other tools.

use crate::support::{Package, run};

const LIBRARY: &str = r#"pub fn half(number: u32) -> u32 {
    assert!(number != 0x5eed_1234, "unlucky");
    number / 2
}

#[cfg(kani)]
mod proofs {
    #[kani::proof]
    fn halves_shrink() {
        let number: u16 = kani::any();
        assert!(super::half(number.into()) <= number.into());
    }

    #[kani::proof]
    fn needs_kanis_own_compiler() {
        kani::mem::can_dereference(&0);
    }

    #[kani::proof_for_contract(super::half)]
    fn has_a_contract() {}
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn any_number(number: u32) {
            super::half(number);
        }
    }

    #[test]
    fn small_numbers() {
        proptest!(|(number in 0..9u32)| prop_assert!(super::half(number) < 5));
    }

    #[test]
    fn ordinary() {
        panic!("an ordinary test ran");
    }
}
"#;

const FUZZ: &str = "[package]\nname = 'tried-fuzz'\nedition = '2021'\n[workspace]\n\
    [dependencies]\nlibfuzzer-sys = '0.4'\ntried = { path = '..' }\n\
    [[bin]]\nname = 'magic'\npath = 'magic.rs'\ntest = false\n";

const TARGET: &str = "#![no_main]\nuse libfuzzer_sys::fuzz_target;\n\
    fuzz_target!(|data: &[u8]| { assert!(data != b\"sesame\"); });\n";

#[test]
fn each_tools_tests_run_and_nothing_is_edited() {
    let package = Package::bare("tried", "[dev-dependencies]\nproptest = '1'\n");
    package.write("src/lib.rs", LIBRARY);
    package.write("fuzz/Cargo.toml", FUZZ);
    package.write("fuzz/magic.rs", TARGET);
    package.write("fuzz/Cargo.lock", &package.read("Cargo.lock"));
    let files = ["Cargo.toml", "Cargo.lock", "src/lib.rs", "fuzz/Cargo.toml", "fuzz/Cargo.lock"];
    let before = files.map(|file| package.read(file));

    let ran = run(&mut package.symx("try"))
        .says("halves_shrink proved")
        .says("small_numbers proved")
        .says("number = 1592594996")
        .says("b\"sesame\"")
        .says("the contract of `super::half`")
        .says("needs_kanis_own_compiler at src/lib.rs:14: it does not compile")
        .says("5 tests ran, 2 failed, 1 incomplete, 2 proved; 1 not run")
        .never_says("an ordinary test ran");
    assert_eq!(ran.status.code(), Some(1));
    run(&mut package.symx("try halves")).passes().says("1 test ran, 1 proved");
    assert_eq!(files.map(|file| package.read(file)), before);
    assert!(!package.path("symx-regressions").exists());
}

#[test]
fn a_package_with_nothing_to_try_is_sent_to_scan() {
    run(&mut Package::bare("untried", "").symx("try")).fails().says("`cargo symx scan`");
}
