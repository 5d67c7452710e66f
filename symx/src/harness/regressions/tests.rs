use super::*;
use crate::harness::process::guest::native_failure;
use crate::outcome::Input;
use std::fs;
use std::path::PathBuf;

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
    let mut failure = native_failure(FailureKind::Panic, "attempt to add with overflow".into());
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
