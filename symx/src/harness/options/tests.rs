use super::*;
use crate::config::Shard;
use std::time::Duration;

fn from(source: Source, name: &str, value: &str) -> Result<Options, String> {
    let mut options = Options::default();
    options.apply(source, &[(name, value)]).map(|()| options)
}

fn variable(name: &str, value: &str) -> Options {
    from(Source::Environment, name, value).unwrap()
}

#[test]
fn durations_take_ordinary_spellings() {
    for (text, millis) in [
        ("30", 30_000),
        (" 30s ", 30_000),
        ("2 min", 120_000),
        ("1.5 Seconds", 1_500),
        ("250ms", 250),
        ("1h 30m", 5_400_000),
        ("1m30s", 90_000),
    ] {
        assert_eq!(values::duration(text), Ok(Duration::from_millis(millis)), "{text}");
    }
    for text in ["", "0", "-1", "soon", "3 fortnights", "1m 30", "1e999", "400 days", "1..2s", "é"]
    {
        assert!(values::duration(text).is_err(), "{text}");
    }
}

#[test]
fn sizes_and_counts_take_ordinary_spellings() {
    assert_eq!(values::size("2GiB"), Ok(2 << 30));
    assert_eq!(values::size(" 1.5 g"), Ok(3 << 29));
    assert_eq!(values::size("500 MB"), Ok(500_000_000));
    for text in ["1_000_000", "1e6", "1M", "1000 k"] {
        assert_eq!(values::budget(text), Ok(Some(1_000_000)), "{text}");
    }
    assert_eq!(values::budget("None"), Ok(None));
    assert_eq!(values::seed("0xFF"), Ok(255));
    assert_eq!(values::shard(" 2 / 4 "), Ok(Shard { index: 2, count: 4 }));
    for text in ["0", "1.5", "-3", "1e30", "2 GiB 3", "many"] {
        assert!(values::budget(text).is_err(), "{text}");
    }
    for text in ["0/4", "5/4", "1/0", "1", "1/2/3"] {
        assert!(values::shard(text).is_err(), "{text}");
    }
}

#[test]
fn every_unit_of_size_goes_with_every_form_of_number() {
    let mut units = vec![(String::new(), 1u64), ("b".into(), 1), ("bytes".into(), 1)];
    for (power, prefix) in (1..).zip(["k", "m", "g", "t"]) {
        units.extend(["", "i", "ib"].map(|end| (format!("{prefix}{end}"), 1024u64.pow(power))));
        units.push((format!("{prefix}b"), 1000u64.pow(power)));
    }
    let numbers = [("3", 30), ("2.5", 25), ("3.", 30), (".5e1", 50), ("1_0", 100), ("1E2", 1000)];
    for (unit, scale) in units {
        for (number, tenths) in numbers {
            for text in [format!("{number}{unit}"), format!(" {number}\t{} ", unit.to_uppercase())]
            {
                assert_eq!(values::size(&text), Ok((tenths * scale + 5) / 10), "{text}");
            }
        }
    }
    for text in ["", "0", "0 MiB", "-1", "GiB", "1 GiB 2", "2 lots", "1e30", "1e999", "1..2g"] {
        assert!(values::size(text).is_err(), "{text}");
    }
}

#[test]
fn names_ignore_case_and_spaces() {
    assert_eq!(variable("SYMX_SEARCH", " DFS ").config.search, Search::Dfs);
    assert_eq!(variable("SYMX_SEARCH", "random_path").config.search, Search::RandomPath);
    assert_eq!(
        variable("SYMX_DISABLE", "qce, JIT").config.disabled,
        [Technique::Qce, Technique::Jit]
    );
    assert!(variable("SYMX_EXHAUSTIVE", "Yes").exhaustive);
}

#[test]
fn an_empty_variable_is_unset() {
    assert_eq!(variable("SYMX_TIMEOUT", " "), Options::default());
}

#[test]
fn mistakes_name_themselves_and_the_valid_choices() {
    let error = from(Source::Environment, "SYMX_MERGE", "sometimes").unwrap_err();
    assert!(
        error.contains("SYMX_MERGE") && error.contains("sometimes") && error.contains("`dynamic`")
    );
    let error = from(Source::Environment, "SYMX_TIMOUT", "3").unwrap_err();
    assert!(error.contains("SYMX_TIMOUT") && error.contains("`SYMX_TIMEOUT`"), "{error}");
    let error = from(Source::Manifest, "should_fail", "true").unwrap_err();
    assert!(error.contains("[package.metadata.symx]") && error.contains("`max_steps`"), "{error}");
}

#[test]
fn the_manifest_takes_toml_types_and_dashes() {
    let text = "[package]\nname = 'a'\n[package.metadata.symx]\ntimeout = 30\nmax-steps = 1_000\n\
                exhaustive = true\nmerge = 'off'\ndisable = ['jit', \"qce\"]\n";
    let mut options = Options::default();
    options.apply(Source::Manifest, &manifest::parse(text).unwrap().package).unwrap();
    assert_eq!(options.config.timeout, Duration::from_secs(30));
    assert_eq!(options.config.max_steps, Some(1000));
    assert_eq!(options.config.merge, Merge::Off);
    assert_eq!(options.config.disabled, [Technique::Jit, Technique::Qce]);
    assert!(options.exhaustive);
    assert_eq!(manifest::parse("[package.metadata.other]\na = 1"), Ok(Default::default()));
    assert!(manifest::parse("[package.metadata]\nsymx = 1").is_err());
}

#[test]
fn a_manifest_may_use_all_of_toml_1_1() {
    let text = r#"
        [[bin]]
        name = "a"
        [package.metadata.other]
        dates = [1979-05-27, 1979-05-27 07:32Z, 1979-05-27T07:32:00.5-07:00, 07:32, 17:32]
        text = ["\e\x41\u00e9", '''
        [package.metadata.symx]''', -inf]
        [ package . "metadata" ]
        'symx' = { # Over several lines, with a comma at the end.
            "se\x65d" = 0x2a,
            timeout = 1.5,
            max_steps = 1e3,
            max_memory = """1 \
                GiB""",
        }
    "#;
    let config = configured(&[("", text)]).unwrap();
    assert_eq!((config.seed, config.max_steps, config.max_memory), (42, Some(1000), 1 << 30));
    assert_eq!(config.timeout, Duration::from_millis(1500));
}

#[test]
fn a_broken_manifest_is_refused_with_its_line() {
    let error = configured(&[("", "# é\n[package]\nname = é")]).unwrap_err();
    assert!(error.contains("Cargo.toml: invalid TOML at line 3"), "{error}");
    let error = configured(&[("", "package.metadata.symx.timeout = 07:32:00")]).unwrap_err();
    assert!(error.contains(r#""07:32:00""#) && error.contains("`timeout`"), "{error}");
}

#[test]
fn only_a_small_bare_size_is_doubted() {
    for text in ["512", " 2 ", "1.5", "4_000_000"] {
        assert!(values::size_lacks_unit(text), "{text}");
    }
    for text in ["512MiB", "512 b", "2147483648", "2e9"] {
        assert!(!values::size_lacks_unit(text), "{text}");
    }
    assert_eq!(values::size("512"), Ok(512));
}

/// What the manifests, each given with its folder, set for the package in the last folder.
fn configured(manifests: &[(&str, &str)]) -> Result<Config, String> {
    let top = tempfile::tempdir().unwrap();
    let mut folder = PathBuf::new();
    for (name, text) in manifests {
        folder = top.path().join(name);
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("Cargo.toml"), text).unwrap();
    }
    let mut options = Options::default();
    for (source, entries) in manifest::read(&folder)? {
        options.apply(source, &entries)?;
    }
    Ok(options.config)
}

const MEMBER: &str = "[package]\nname = 'a'\nversion.workspace = true\n";

#[test]
fn the_package_s_table_lies_over_the_workspace_s() {
    let shared = "[workspace.metadata.symx]\nseed = 1\nmax_steps = 2\n";
    let own = "[package.metadata.symx]\nseed = 3\n";
    let both = format!("\u{feff}{own}{shared}").replace('\n', "\r\n");
    let read = |manifests: &[_]| configured(manifests).map(|it| (it.seed, it.max_steps));
    assert_eq!(read(&[("", shared), ("crates/a", own)]), Ok((3, Some(2))));
    assert_eq!(read(&[("", &both)]), Ok((3, Some(2))));
    // The root package's own table is not the workspace's.
    assert_eq!(read(&[("", &both), ("a", MEMBER)]), Ok((1, Some(2))));
    let error = read(&[("", "[workspace.metadata.symx]\nsead = 1"), ("a", MEMBER)]).unwrap_err();
    assert!(error.contains("`sead` in [workspace.metadata.symx]"), "{error}");
}

#[test]
fn the_workspace_is_the_one_that_cargo_finds() {
    let root = |seed: u64, keys: &str| format!("[workspace]\n{keys}\nmetadata.symx.seed = {seed}");
    let seed = |manifests: &[(&str, &str)]| configured(manifests).unwrap().seed;
    let (outer, pointing) = (root(1, ""), "[package]\nworkspace = '../root'");
    assert_eq!(seed(&[("", &outer), ("in", &root(2, "")), ("in/a", MEMBER)]), 2);
    assert_eq!(seed(&[("", &outer), ("a", "[package]\n[workspace]")]), 0);
    assert_eq!(seed(&[("", &outer), ("a", MEMBER), ("a/b", MEMBER)]), 1);
    assert_eq!(seed(&[("", &outer), ("target/package/a", MEMBER)]), 0);

    assert_eq!(seed(&[("root", &root(2, "")), ("a", pointing)]), 2);
    assert_eq!(seed(&[("", &outer), ("root", &root(2, "")), ("a", pointing), ("a/b", MEMBER)]), 2);

    let excluding = root(2, "exclude = ['./x']\nmembers = ['x/kept']");
    for (package, expected) in [("in/x/a", 1), ("in/x/kept", 2), ("in/xy", 2)] {
        assert_eq!(seed(&[("", &outer), ("in", &excluding), (package, MEMBER)]), expected);
    }
}

#[test]
fn a_table_in_the_wrong_case_or_place_is_an_error() {
    for table in [
        "package.metadata.Symx",
        "package.metadata.SYMX",
        "package.Metadata.symx",
        "package.metadata.cargo-symx",
        "package.symx",
        "metadata.symx",
        "symx",
        "tool.symx",
        "workspace.symx",
        "workspace.metadata.Symx",
        "workspace.package.metadata.symx",
        "profile.dev.package.symx",
    ] {
        let text = format!("[workspace]\n[{table}]\nmax-steps = 5\n");
        for manifests in [&[("", &*text)][..], &[("", &text), ("a", MEMBER)]] {
            let error = configured(manifests).unwrap_err();
            assert!(
                error.contains(&format!("Cargo.toml: symx does not read `[{table}]`")),
                "{error}"
            );
        }
    }
    let ordinary = "[dev-dependencies.symx]\npath = 'a'\n[profile.dev.package.symx]\nopt-level = 3\n\
                    [package.metadata.other]\ntimeout = 3\nignored = ['symx']\n";
    assert_eq!(configured(&[("", ordinary)]), Ok(Config::default()));
}

#[test]
fn only_a_test_with_no_budget_or_demand_may_stop_early() {
    assert!(variable("SYMX_MAX_LEN", "20").may_stop_early());
    let demands =
        [("timeout", "10s"), ("max_steps", "1M"), ("max_failures", "2"), ("exhaustive", "true")];
    for (name, value) in demands.into_iter().chain([("should_fail", "true")]) {
        assert!(!from(Source::Attribute, name, value).unwrap().may_stop_early(), "{name}");
    }
}
