//! Reading regression files as people edit them, and telling stale cases from failing ones.

use crate::test_named;
use symx::{Symbolic, symbolic_test};
use symx_runtime::hooks::Fault;
use symx_runtime::saved::{Replay, Replayed, SavedCase, parse};

#[derive(Symbolic, Debug)]
struct Packet {
    #[symx(range = 1..)]
    id: u32,
    #[symx(max_len = 4)]
    name: String,
}

/// Fails on every input, with its values in the message.
#[symbolic_test]
#[ignore = "only for replaying"]
fn echo(packet: Packet, body: &[u8]) -> Result<(), (u32, String, Vec<u8>)> {
    symx::assume(body != [13]);
    Err((packet.id, packet.name, body.to_vec()))
}

#[symbolic_test]
#[should_panic(expected = "too big")]
#[ignore = "only for replaying"]
fn panics(n: u8) {
    symx::assume(n != 1);
    assert!(n != 2, "two");
    assert!(n < 100, "{n} is too big");
}

#[symbolic_test]
#[ignore = "only for replaying"]
fn draws() {
    assert!(symx::any::<u8>() != 7, "seven");
    symx::any_where(|n: &i8| *n > 0);
}

fn case(call: &str) -> SavedCase {
    parse(&format!("#[test] fn case() {{ symx::call!({call}); }}")).unwrap().remove(0)
}

fn replay(call: &str) -> Replayed {
    let case = case(call);
    Replay::new(test_named(&case.function), &case).run()
}

fn failed(fault: Option<Fault>, message: &str) -> Replayed {
    Replayed::Failed { fault, message: message.to_owned() }
}

#[test]
fn ordinary_spellings_are_read() {
    let message = r#"the test returned Err((4294967294, "é", [97, 97]))"#;
    let spellings = [
        r#"echo(Packet { id: 4294967294, name: "é".into() }, &[97, 97])"#,
        r#"super::echo(crate::Packet { name: r"é".to_string(), id: 0xffff_fffe_u32, }, b"aa",),"#,
        r#"echo(Packet { id: u32::MAX - 1, name: String::from("\u{e9}") }, &[b'a'; 2][..])"#,
        r#"echo(Packet { id: (1 << 32) - 2, name: "é".to_owned() }, "aa".as_bytes())"#,
        r#"echo(Packet { id: 4_294_967_294, name: "é".into() }, vec![0o141; 2].as_slice())"#,
    ];
    for spelling in spellings {
        assert_eq!(replay(spelling), failed(Some(Fault::ErrorReturned), message), "{spelling}");
        assert!(case(spelling).same_input(&case(spellings[0])), "{spelling}");
    }
    assert!(!case("panics(1)").same_input(&case("panics(-1)")));
}

#[test]
fn stale_cases_say_why() {
    let packet = r#"Packet { id: 1, name: "".into() }"#;
    let cases = [
        (packet.to_owned(), "the test takes 2 parameters, but it gives 1"),
        (format!("{packet}, &[256]"), "`body`: expected a value of type `u8`, found `256`"),
        (format!("{packet}, &[0; 9]"), "`body`: expected at most 8 items, found 9"),
        (format!("{packet}, &[13]"), "an assumption of the test is false for it"),
        ("Packet { id: 1 }, &[]".into(), "`packet`: the field `name` of `Packet` is missing"),
        ("Packet { old: 1 }, &[]".into(), "`packet`: `Packet` has no field `old`"),
        ("Frame(1), &[]".into(), "`packet`: expected `Packet`, found `Frame(1)`"),
        (
            "Packet { id: 0, name: String::new() }, &[]".into(),
            "`packet`: `id`: expected a value in 1..=u32::MAX, found `0`",
        ),
    ];
    for (arguments, reason) in cases {
        assert_eq!(replay(&format!("echo({arguments})")), Replayed::Stale(reason.to_owned()));
    }
    assert!(Replay::new(test_named("panics"), &case("panics(true)")).fits().is_err());
    assert_eq!(Replay::new(test_named("panics"), &case("panics(0)")).fits(), Ok(()));
}

#[test]
fn should_panic_is_judged() {
    let missing = |message| failed(Some(Fault::DidNotPanic), message);
    assert_eq!(replay("panics(200)"), Replayed::Passed);
    assert_eq!(replay("panics(0)"), missing("the test did not panic as expected"));
    assert_eq!(
        replay("panics(2)"),
        missing(r#"the panic message "two" does not contain "too big""#)
    );
    assert!(matches!(replay("panics(1)"), Replayed::Stale(_)));
}

#[test]
fn a_fixed_test_may_draw_more_than_its_case_holds() {
    assert_eq!(replay("draws(), any = (7,)"), failed(None, "seven"));
    assert_eq!(replay("draws(), any = (8,)"), Replayed::Passed);
    assert!(matches!(replay("draws(), any = (8, 0)"), Replayed::Stale(_)));
    assert!(matches!(replay("draws(), any = ('x',)"), Replayed::Stale(_)));
}

#[test]
fn the_engine_entry_runs_the_case() {
    let run = |call| {
        let case = case(call);
        let address = &Replay::new(test_named("draws"), &case);
        std::panic::catch_unwind(|| (Replay::ENTRY)(address.address())).is_ok()
    };
    assert!(run("draws(), any = (8, 1)") && !run("draws(), any = (7,)"));
}

#[test]
fn files_may_be_reformatted() {
    let text = "\u{feff}//! Cases.\r\nuse super::*;\r\n\r\n#[test]\r\n#[ignore]\r\nfn r#first() {\r\n    \
                call!(\r\n f(\"a\r\nb\"), /* why */\r\n );\r\n call! { g() }\r\n}\r\n";
    let cases = parse(text).unwrap();
    let summary: Vec<_> = cases.iter().map(|case| (&*case.name, case.line, case.ignored)).collect();
    assert_eq!(summary, [("first", 6, true), ("first_2", 6, true)]);
    assert_eq!(cases[0].lines, 4..=12);
    assert_eq!(cases[0].inputs(), [r#""a\nb""#]);
    assert_eq!(parse(""), Ok(Vec::new()));
}

#[test]
fn errors_have_their_line() {
    let in_body = |code: &str| format!("#[test]\nfn case() {{\n    {code}\n}}\n");
    let nested = |open: &str, close: &str, depth| {
        in_body(&format!("call!(f({}1{}));", open.repeat(depth), close.repeat(depth)))
    };
    let cases = [
        (in_body("call!(f(\"open));"), "malformed"),
        (in_body("let x = 1;"), "only `symx::call!(..)`"),
        (in_body("call!(f(x.len()));"), "write this value as a literal"),
        (in_body("call!(f(), all = ());"), "expected `any`, `observed` or `schedule`"),
        (in_body("call!(f([[0; 1 << 20]; 1 << 20]));"), "at most 4194304 values"),
        (nested("(", ")", 1900), "nested at most"),
        (nested("[", "]", 100_000), "nested too deeply"),
        (nested("&", "", 100_000), "nested too deeply"),
        ("\n\nfn case()".to_owned(), "end of input"),
    ];
    for (text, expected) in cases {
        let error = parse(&text).unwrap_err();
        assert!(error.line == 3 && error.message.contains(expected), "{error}");
    }
}
