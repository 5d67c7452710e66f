//! One subject as a libFuzzer target. `--cfg case="NAME"` says which, so that the fuzzer has no
//! other's counters to scan.

#![no_main]
#![allow(unexpected_cfgs, reason = "every subject's name is a value of `case`")]

#[allow(dead_code, reason = "one is used at a time")]
mod subjects;

macro_rules! targets {
    ($($name:literal $function:ident)*) => {$(
        #[cfg(case = $name)]
        libfuzzer_sys::fuzz_target!(
            // libFuzzer's own hook would abort.
            init: std::panic::set_hook(Box::new(|_| {})),
            |data: &[u8]| subjects::run(subjects::$function, data)
        );
    )*};
}

targets! {
    "serde_json" serde_json
    "regex_syntax" regex_syntax
    "roxmltree" roxmltree
    "httparse" httparse
    "png" png
    "gif" gif
    "zune_jpeg" zune_jpeg
    "ttf_parser" ttf_parser
}
