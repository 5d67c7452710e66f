use super::*;
use std::fs;
use std::path::PathBuf;
use symx_report::outcome::Input;

struct Package {
    id: Identity,
    file: PathBuf,
    _folder: tempfile::TempDir,
}

impl Package {
    fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("with späce").tempdir().unwrap();
        let (target, test) = ("lib".into(), "codec::round_trip".into());
        let id = Identity { target, test, root: folder.path().into(), ..Identity::default() };
        Self { file: id.root.join(id.regression_file()), id, _folder: folder }
    }

    fn holding(text: &str) -> Self {
        let package = Self::new();
        fs::create_dir_all(package.file.parent().unwrap()).unwrap();
        fs::write(&package.file, text).unwrap();
        package
    }

    fn text(&self) -> String {
        fs::read_to_string(&self.file).unwrap()
    }

    fn names(&self) -> Vec<String> {
        read(&self.file).unwrap().into_iter().map(|saved| saved.case.name).collect()
    }
}

fn overflow(value: impl ToString) -> Failure {
    let mut failure = Failure {
        kind: FailureKind::Panic,
        message: "attempt to add with overflow".into(),
        location: None,
        case: Case::default(),
        confirmed_by: Witness::Native,
        output: String::new(),
        backtrace: None,
    };
    failure.location = Some("src/codec.rs:12:17".into());
    failure.case.inputs = vec![Input { name: "body".into(), value: value.to_string() }];
    failure
}

#[test]
fn a_failure_becomes_a_readable_test() {
    let package = Package::new();
    save(&package.id, &overflow("&[255, 1]")).unwrap();
    let expected = "\n// attempt to add with overflow, src/codec.rs:12\n#[test]\n\
                    fn round_trip_add_overflow() {\n    symx::call!(round_trip(&[255, 1]));\n}\n";
    assert!(package.text().ends_with(expected), "{}", package.text());
}

#[test]
fn edits_line_ends_and_a_bom_survive_and_nothing_repeats() {
    let edited = "\u{feff}// My notes.\r\n#[test]\r\nfn round_trip_add_overflow() {\r\n    \
                  symx::call!(round_trip(\r\n        &[255, 1],\r\n    ));\r\n} // no line end";
    let package = Package::holding(edited);
    save(&package.id, &overflow("&[255, 1]")).unwrap();
    assert_eq!(package.text(), edited);
    save(&package.id, &overflow("&[1, 255]")).unwrap();
    assert!(package.text().starts_with(edited));
    assert!(!package.text().replace("\r\n", "").contains('\n'));
    assert_eq!(package.names(), ["round_trip_add_overflow", "round_trip_add_overflow_2"]);
}

#[test]
fn a_message_cannot_leave_its_comment() {
    for message in
        ["*/ fn x() {}", "a\rfn x() {}", "a\n#[test] fn x() {}", "\u{202e}\u{2028}", "", "/ doc"]
    {
        let package = Package::new();
        save(&package.id, &Failure { message: message.into(), ..overflow(1) }).unwrap();
        assert_eq!(package.names().len(), 1, "{message:?}");
        assert!(!package.text().contains(['\r', '\u{202e}']), "{message:?}");
    }
}

#[test]
fn only_the_marked_case_needs_the_engine() {
    let package = Package::new();
    save(&package.id, &Failure { confirmed_by: Witness::Engine, ..overflow(1) }).unwrap();
    save(&package.id, &overflow(2)).unwrap();
    let marks: Vec<_> =
        read(&package.file).unwrap().iter().map(|saved| saved.needs_engine).collect();
    assert_eq!(marks, [true, false]);
}

#[test]
fn a_file_that_does_not_parse_is_named_with_its_line_and_left_alone() {
    let broken = "// fine\n\n#[test]\nfn a() { symx::call!(round_trip(1 2)); }\n";
    let package = Package::holding(broken);
    let error = save(&package.id, &overflow(1)).unwrap_err();
    assert!(error.contains("round_trip.rs:4: "), "{error}");
    assert_eq!(package.text(), broken);
}

#[test]
fn an_oversized_file_is_refused_unread() {
    let package = Package::holding("");
    fs::File::create(&package.file).unwrap().set_len(1 << 40).unwrap();
    assert!(read(&package.file).is_err_and(|error| error.contains("larger than 16 MiB")));
}

#[test]
#[cfg(unix)]
fn writers_at_once_lose_nothing() {
    let package = Package::new();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            let id = &package.id;
            // Each input is saved by two writers.
            scope.spawn(move || {
                (0..4).for_each(|n| save(id, &overflow(writer / 2 * 4 + n)).unwrap())
            });
        }
    });
    assert_eq!(package.names().len(), 8);
}

#[test]
fn what_a_killed_writer_left_is_ignored_and_then_replaced() {
    let package = Package::new();
    save(&package.id, &overflow(1)).unwrap();
    let draft = package.file.with_file_name(".round_trip.rs.tmp");
    fs::write(&draft, "#[test]\nfn half_writ").unwrap();
    assert_eq!(package.names().len(), 1);
    save(&package.id, &overflow(2)).unwrap();
    assert_eq!(package.names().len(), 2);
    assert!(!draft.exists());
}

#[test]
fn removing_a_case_undoes_saving_it() {
    let package = Package::new();
    save(&package.id, &overflow(1)).unwrap();
    let with_one = package.text();
    save(&package.id, &overflow(2)).unwrap();
    remove(&package.file, &["round_trip_add_overflow_2"]).unwrap();
    assert_eq!(package.text(), with_one);
    remove(&package.file, &["round_trip_add_overflow"]).unwrap();
    assert!(!package.file.exists());
}

#[test]
fn a_comment_does_not_name_the_home_folder() {
    let dependency = "/home/me/.cargo/registry/src/index-1f/itoa-1.0.0/src/lib.rs:3";
    assert_eq!(super::without_cargo_home(dependency), "itoa-1.0.0/src/lib.rs:3");
    assert_eq!(super::without_cargo_home("src/lib.rs:3"), "src/lib.rs:3");
}

#[test]
fn every_kind_of_line_end_is_read_and_kept() {
    let plain = Package::new();
    save(&plain.id, &overflow(1)).unwrap();
    save(&plain.id, &Failure { confirmed_by: Witness::Engine, ..overflow(2) }).unwrap();
    let with_two = plain.text();
    save(&plain.id, &overflow(3)).unwrap();
    for (mark, end) in [("", "\r"), ("", "\r\n"), ("\u{feff}", "\r"), ("\u{feff}", "\n")] {
        let restyle = |text: &str| mark.to_owned() + &text.replace('\n', end);
        let package = Package::holding(&restyle(&with_two));
        let cases = read(&package.file).unwrap();
        let cases: Vec<_> = cases.iter().map(|it| (it.case.line, it.needs_engine)).collect();
        assert_eq!(cases, [(5, false), (12, true)], "{end:?}");
        save(&package.id, &overflow(1)).unwrap();
        save(&package.id, &overflow(3)).unwrap();
        assert_eq!(package.text(), restyle(&plain.text()));
        remove(&package.file, &["round_trip_add_overflow_3"]).unwrap();
        assert_eq!(package.text(), restyle(&with_two));
    }
    let mixed: Vec<_> = files::lines("a\rb\r\r\nc\n\rd").collect();
    assert_eq!(mixed, ["a\r", "b\r", "\r\n", "c\n", "\r", "d"]);
}

const CASE: &str = "#[test] fn a() { symx::call!(round_trip(1)); }";

/// Whether each case that is in this build is ignored.
fn ignored(text: &str) -> Result<Vec<bool>, String> {
    let cases = read(&Package::holding(text).file)?;
    Ok(cases.iter().map(|saved| saved.case.ignored).collect())
}

#[test]
fn conditions_hold_where_the_compiler_says_so() {
    macro_rules! compare {
        ($(($($condition:tt)*))*) => {$(
            let (condition, holds) = (stringify!($($condition)*), cfg!($($condition)*));
            for text in [
                format!("#[cfg({condition})] {CASE}"),
                format!("#![cfg({condition})] {CASE}"),
                format!("#[cfg({condition})] mod outer {{ mod inner {{ {CASE} }} }}"),
                format!("#[cfg_attr(test, cfg({condition}))] {CASE}"),
                CASE.replace("symx::", &format!("#[cfg({condition})] symx::")),
            ] {
                assert_eq!(ignored(&text), Ok(vec![false; holds.into()]), "{text}");
            }
            let text = format!("#[cfg_attr({condition}, allow(unused), ignore = \"why\")] {CASE}");
            assert_eq!(ignored(&text), Ok(vec![holds]), "{text}");
        )*};
    }
    compare! {
        (test) (unix) (windows) (false) (any()) (all()) (not(unix)) (not(any(windows, miri,)))
        (all(unix, target_os = "macos")) (target_os = "linux") (target_arch = "x86_64")
        (target_pointer_width = "32") (target_pointer_width = "64") (target_endian = "big")
        (target_env = "gnu") (target_family = "unix")
    }
}

#[test]
fn an_attribute_that_cannot_be_applied_is_refused_with_its_line() {
    for (text, cause) in [
        (format!("#[cfg(feature = \"big\")] {CASE}"), "`feature`"),
        (format!("#[cfg_attr(not(debug_assertions), ignore)] {CASE}"), "`debug_assertions`"),
        (format!("#[cfg_attr(test, should_panic)] {CASE}"), "`#[should_panic]`"),
        (format!("#[ignored] {CASE}"), "`#[ignored]`"),
        (format!("#[ignore] mod all {{ {CASE} }}"), "belongs on a function"),
        (CASE.replace('1', "[#[cfg(false)] 1]"), "a part of a saved case"),
        ("mod more;".into(), "another file"),
    ] {
        let error = ignored(&format!("\n{text}")).unwrap_err();
        assert!(error.contains("round_trip.rs:2: ") && error.contains(cause), "{error}");
    }
    let inert = "/// Why.\n#[rustfmt::skip] #[cfg_attr(feature = \"x\", allow(unused))]";
    assert_eq!(ignored(&format!("{inert} {CASE}")), Ok(vec![false]));
}

#[test]
fn a_case_for_another_platform_is_kept_and_stands_for_no_failure_here() {
    let elsewhere = format!("#[cfg(false)]\n{CASE}\n");
    let package = Package::holding(&format!("{elsewhere}#[cfg(true)]\n{CASE}\n"));
    remove(&package.file, &["a"]).unwrap();
    assert_eq!(package.text(), elsewhere);
    save(&package.id, &overflow(1)).unwrap();
    assert_eq!(package.names(), ["round_trip_add_overflow"]);
}
