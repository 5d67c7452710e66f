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
    options.apply(Source::Manifest, &manifest::parse(text).unwrap()).unwrap();
    assert_eq!(options.config.timeout, Duration::from_secs(30));
    assert_eq!(options.config.max_steps, Some(1000));
    assert_eq!(options.config.merge, Merge::Off);
    assert_eq!(options.config.disabled, [Technique::Jit, Technique::Qce]);
    assert!(options.exhaustive);
    assert_eq!(manifest::parse("[package.metadata.other]\na = 1"), Ok(Vec::new()));
    assert!(manifest::parse("[package.metadata]\nsymx = 1").is_err());
}
