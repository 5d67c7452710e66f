//! `call!` and the body's functions in ordinary tests, where no driver is installed.

#![deny(warnings)]

extern crate self as symx;

pub use symx_macros::{Symbolic, call, cover, symbolic_test};
pub use symx_runtime::{Symbolic, any, assume, concretize, log_hlpc, observe};

mod __private {
    pub use symx_runtime::expansion;

    use symx_runtime::host::{Host, Settings};

    pub static HOST: Host =
        Host { settings: |_| Settings::DEFAULT, patcher: || Err("there is no engine".into()) };

    pub fn run_test(test: &symx_runtime::Test) {
        assert_eq!(test.check(8), Ok(()));
    }
}

mod inner {
    #[derive(symx::Symbolic, Debug)]
    pub enum Step {
        Add(u8),
        Double,
    }

    #[symx::symbolic_test(timeout = 30, search = " DFS ", exhaustive, max_steps = 1_000)]
    fn r#loop(mut total: u8) -> Result<(), String> {
        symx::assume(total != 1);
        symx::cover!(total == 0, "zero");
        #[cfg(any())]
        symx::cover!(true, "not compiled");
        while let Some(step) = symx::any() {
            total = match step {
                Step::Add(n) => total.checked_add(n).ok_or("overflow")?,
                Step::Double => total.wrapping_mul(2),
            };
            (0..1).for_each(|_| symx::cover!(total > 9));
        }
        symx::observe("total", &total);
        Ok(())
    }

    macro_rules! test_for {
        ($name:ident, $type:ty, $range:expr) => {
            #[symx::symbolic_test]
            #[should_panic]
            fn $name(#[symx(range = $range)] n: $type) {
                assert!(n == 0);
            }
        };
    }

    test_for!(from_a_macro, u8, 1..5);

    #[symx::symbolic_test]
    #[cfg(any())]
    fn absent(n: Missing) {}
}

#[test]
fn values_for_any_may_be_literals_or_computed() {
    let step = inner::Step::Add(1);
    let observed = [("total", "11")];
    call!(
        inner::r#loop(2),
        any = (Some(Step::Add(3)), Some(Step::Double), Some(step), None),
        observed = observed
    );
}

#[test]
#[should_panic(expected = r#"the test returned Err("overflow")"#)]
fn an_error_fails() {
    call!(inner::r#loop(255), any = (Some(Step::Add(1)),));
}

#[test]
#[should_panic(expected = "this case does not fit `loop`: an assumption of the test is false")]
fn a_false_assumption_fails() {
    call!(inner::r#loop(1));
}

#[test]
#[should_panic(expected = "value 1 of `any = (..)`: it is missing")]
fn a_missing_value_fails() {
    call!(inner::r#loop(0));
}

#[test]
#[should_panic(expected = "\"total\" changed\n  was: 4\n  now: 0")]
fn a_changed_observation_fails() {
    call!(inner::r#loop(0), any = (None,), observed = [("total", "4")]);
}

#[test]
#[should_panic(expected = "did not panic")]
fn should_panic_is_judged() {
    call!(inner::from_a_macro(1));
    call!(inner::from_a_macro(0));
}

#[test]
fn the_body_functions_need_no_driver() {
    assume(true);
    cover!(false, "elsewhere");
    observe("label", "text");
    log_hlpc(1, 2);
    assert_eq!(concretize(vec!["a".to_owned()]), ["a"]);
}

#[test]
#[should_panic(expected = "only be drawn inside a #[symbolic_test]")]
fn drawing_needs_a_driver() {
    any::<u8>();
}

#[test]
fn tests_are_registered() {
    let [from_a_macro, test] = symx_runtime::tests()[..] else { panic!("there are two tests") };
    assert_eq!((from_a_macro.should_panic, from_a_macro.covers()), (Some(""), vec![]));
    assert_eq!(test.name(), "inner::loop");
    assert_eq!((test.package, test.crate_name, test.integration), ("symx-runtime", "calls", true));
    let source_line = include_str!("calls.rs").lines().nth(test.line as usize - 1).unwrap();
    assert!(source_line[test.column as usize - 1..].starts_with("r#loop(mut total"));
    let options =
        [("timeout", "30"), ("search", "dfs"), ("exhaustive", "true"), ("max_steps", "1000")];
    assert_eq!(test.options, options);
    assert_eq!(test.covers(), ["total > 9", "zero"]);
}
