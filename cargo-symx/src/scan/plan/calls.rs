//! Tests that a function never panics.

use super::recipes::optional;
use super::values::with_room;
use super::{Claim, Draft};
use crate::scan::api::{Api, Function, Origin, Skipped, Ty};

/// How many items are taken from an iterator, which may be endless.
const MAX_ITEMS: usize = 48;

/// A debug build keeps several copies of an array on a stack of 2 MiB.
const MAX_ARRAY: u64 = 4096;

/// The operators that panic for std's own types too: on overflow, by zero, or out of bounds.
const PANICKING: [&str; 12] =
    ["Add", "Sub", "Mul", "Div", "Rem", "Neg", "Shl", "Shr", "Sum", "Product", "Index", "IndexMut"];

/// Each formatting trait, with what asks for it in a format string.
const FORMATS: [(&str, &str); 9] = [
    ("Display", ""),
    ("Debug", ":?"),
    ("Binary", ":b"),
    ("Octal", ":o"),
    ("LowerHex", ":x"),
    ("UpperHex", ":X"),
    ("LowerExp", ":e"),
    ("UpperExp", ":E"),
    ("Pointer", ":p"),
];

pub fn drafts(api: &Api, skipped: &mut Vec<Skipped>) -> Vec<Draft> {
    let mut drafts = Vec::new();
    // A derived impl has no code of its own, and `drop` runs at the end of the other tests.
    for function in
        api.functions.iter().filter(|it| it.origin == Origin::Written && !it.is_of("Drop"))
    {
        match excuse(function) {
            Some(why) => skipped.push(Skipped { label: function.label.clone(), why: why.into() }),
            None => drafts.push(draft(function)),
        }
    }
    drafts
}

/// Why a panic in this function would be no news.
fn excuse(function: &Function) -> Option<&'static str> {
    let std_trait = function.std_trait.as_deref().unwrap_or_default();
    if function.may_panic {
        Some("documents a panic")
    } else if PANICKING.contains(&std_trait.trim_end_matches("Assign")) {
        Some("is an operator that panics in std too")
    } else if function.is_one_operation {
        Some("is one arithmetic operation, and overflows as the operator does")
    } else if function.inputs.iter().map(|it| &it.ty).chain([&function.output]).any(is_huge) {
        Some("has an array that may not fit on the stack")
    } else if function.output == Ty::Opaque("!".into()) {
        Some("never returns")
    } else if function
        .name
        .split('_')
        .any(|word| ["unchecked", "unwrap", "expect", "assert"].contains(&word))
    {
        Some("has a name that warns of a panic")
    } else {
        None
    }
}

fn is_huge(ty: &Ty) -> bool {
    ty.parts().into_iter().any(|part| {
matches!(part, Ty::Array(_, length) if length.parse().is_ok_and(|length: u64| length > MAX_ARRAY))
})
}

fn draft(function: &Function) -> Draft {
    let mut inputs: Vec<_> = function.inputs.iter().map(|it| with_room(function, it)).collect();
    let names: Vec<_> = inputs.iter().map(|input| input.name.as_str()).collect();
    let call = format!("{}({})", function.path, names.join(", "));
    let statement = if let Some((_, format)) = FORMATS.iter().find(|(name, _)| function.is_of(name))
    {
        inputs.truncate(1);
        format!("std::hint::black_box(format!(\"{{{format}}}\", *this));")
    } else if function.std_trait.is_some() && ["next", "next_back"].contains(&&*function.name) {
        format!("for _ in 0..{MAX_ITEMS} {{ if {call}.is_none() {{ break; }} }}")
    } else if *function.output.unwrapped() == Ty::SomeIterator {
        let items = optional(&function.output, &call);
        format!("for item in {items}.into_iter().flatten().take({MAX_ITEMS}) {{ drop(item); }}")
    } else {
        format!("let _ = std::hint::black_box({call});")
    };
    Draft {
        key: format!("calling {}", function.path),
        label: function.label.clone(),
        claim: if function.is_parser() { Claim::ParserReturns } else { Claim::Returns },
        inputs,
        body: vec![statement],
    }
}
