//! Compares `regex` with another matcher.

use crate::test_named;
use symx::symbolic_test;
use symx_runtime::saved::{Replay, Replayed, parse};

macro_rules! compare {
    ($($name:ident $regex:literal)*) => {
        $(
            /// Each drawn value matches.
            #[symbolic_test]
            fn $name(#[symx(regex = $regex)] text: &str) {
                assert!(whole($regex).is_match(text), "{text:?}");
            }
        )*

        const ALL: &[(&str, &str)] = &[$((stringify!($name), $regex)),*];
    };
}

compare! {
    prefixes "a|ab|abé"
    repeats "(a*b){2}é?"
    classes "[^a]{1,2}|(?i)AB"
    anchors "^a$|b^a|"
}

fn whole(regex: &str) -> regex_lite::Regex {
    regex_lite::Regex::new(&format!("^(?:{regex})$")).unwrap()
}

#[test]
fn a_case_fits_exactly_if_it_matches() {
    let mut texts = vec![String::new()];
    for start in 0..40 {
        let longer = ['a', 'b', 'é'].map(|letter| format!("{}{letter}", texts[start]));
        texts.extend(longer);
    }
    for (name, regex) in ALL {
        for text in &texts {
            let file = format!("#[test] fn case() {{ symx::call!({name}({text:?})); }}");
            let case = parse(&file).unwrap().remove(0);
            let fits = !matches!(Replay::new(test_named(name), &case).run(), Replayed::Stale(_));
            assert_eq!(fits, whole(regex).is_match(text), "{regex} on {text:?}");
        }
    }
}
