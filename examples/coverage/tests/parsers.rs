use symx::{observe, symbolic_test};

#[symbolic_test]
fn durations(#[symx(max_len = 6)] text: &str) {
    observe("duration", &humantime::parse_duration(text));
}

#[symbolic_test]
fn versions(#[symx(max_len = 9)] text: &str) {
    observe("version", &semver::Version::parse(text));
}

#[symbolic_test]
fn requirements(#[symx(max_len = 5)] text: &str, major: u8, minor: u8) {
    let version = semver::Version::new(major.into(), minor.into(), 0);
    observe("matches", &semver::VersionReq::parse(text).map(|wanted| wanted.matches(&version)));
}

#[symbolic_test]
fn shell_words(#[symx(max_len = 5)] text: &str) {
    observe("words", &shlex::split(text));
}

#[symbolic_test]
fn shell_quoting(#[symx(max_len = 3)] text: &str) {
    observe("quoted", &shlex::try_quote(text));
}
