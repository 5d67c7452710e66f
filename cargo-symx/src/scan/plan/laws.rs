//! Tests that a type's std traits agree with one another.

use super::{Claim, Draft};
use crate::scan::api::{Api, Origin, Parameter, Ty};
use std::collections::BTreeSet;

pub fn drafts(api: &Api) -> Vec<Draft> {
    let owners = api.functions.iter().filter_map(|function| function.owner.as_ref());
    let mut drafts = Vec::new();
    for ty in owners.collect::<BTreeSet<_>>() {
        let mut add = |traits: [&str; 2], inputs: Vec<Parameter>, body: Vec<String>| {
            let mut members = api.functions.iter().filter(|it| it.owner.as_ref() == Some(ty));
            let is_written = |name: &&str| api.origin(ty, name) == Some(Origin::Written);
            let is_involved =
                |name: &str| traits.contains(&name) || traits[0] == "Eq" && name == "PartialEq";
            let may_panic =
                members.any(|it| it.may_panic && it.std_trait.as_deref().is_some_and(is_involved));
            // Derived impls agree if those of the fields do.
            let has_code = ["PartialEq", "PartialOrd"]
                .iter()
                .filter(|it| is_involved(it) || traits[1] == "Ord")
                .chain(&traits[1..])
                .any(is_written);
            if traits.iter().all(|name| api.implements(ty, name)) && has_code && !may_panic {
                let key = format!("{traits:?} of {}", ty.source());
                let label = format!("{}: {} and {}", ty.short(), traits[0], traits[1]);
                drafts.push(Draft { key, label, claim: Claim::Agree, inputs, body });
            }
        };
        let input = |name: &str| Parameter { name: name.into(), ty: ty.clone() };
        let two = || vec![input("a"), input("b")];
        let law = |holds: &str, broken: &str| format!("assert!({holds}, {broken:?});");

        let (start, mut body) = printed_value(api, ty);
        body.extend(round_trip(api, ty));
        add(["Display", "FromStr"], vec![start], body);

        let same_hash = "a != b || self::hashed(&a) == self::hashed(&b)";
        add(["Eq", "Hash"], two(), vec![law(same_hash, "equal values hash differently")]);

        if api.implements(ty, "Ord") {
            let body = vec![
                "let order = Ord::cmp(&a, &b);".into(),
                law("order.is_eq() == (a == b)", "`cmp` and `==` disagree"),
                law("a.partial_cmp(&b) == Some(order)", "`cmp` and `partial_cmp` disagree"),
                law("Ord::cmp(&b, &a) == order.reverse()", "`cmp` is not antisymmetric"),
            ];
            add(["Eq", "Ord"], two(), body);
        } else {
            let agree = "(a.partial_cmp(&b) == Some(std::cmp::Ordering::Equal)) == (a == b)";
            add(
                ["PartialEq", "PartialOrd"],
                two(),
                vec![law(agree, "`partial_cmp` and `==` disagree")],
            );
        }
    }
    drafts
}

/// The input from which `value` comes. Public fields admit values that were never meant to have a
/// text, so a type with those starts from its parser.
fn printed_value(api: &Api, ty: &Ty) -> (Parameter, Vec<String>) {
    let has_fields = api.literals.iter().any(|it| it.of == *ty && !it.fields.is_empty());
    let parser =
        api.functions.iter().find(|it| it.is_of("FromStr") && it.owner.as_ref() == Some(ty));
    match parser {
        Some(parser) if has_fields => (
            Parameter { name: "text".into(), ty: parser.inputs[0].ty.clone() },
            vec![format!("let value = self::accepted(|| {}(text).ok());", parser.path)],
        ),
        _ => (Parameter { name: "value".into(), ty: ty.clone() }, Vec::new()),
    }
}

/// Without `Eq`, two values count as the same if they print alike.
fn round_trip(api: &Api, ty: &Ty) -> Vec<String> {
    let same = if api.implements(ty, "Eq") { "back == value" } else { "back.to_string() == text" };
    vec![
        "let text = self::accepted(|| Some(value.to_string()));".into(),
        format!("let back = text.parse::<{}>().ok();", ty.source()),
        r#"let back = back.unwrap_or_else(|| panic!("prints {:?}, which is refused", text));"#
            .into(),
        format!("let is_same = {same} || self::has_fraction(&text);"),
        r#"assert!(is_same, "prints {:?}, which parses to another value", text);"#.into(),
    ]
}
