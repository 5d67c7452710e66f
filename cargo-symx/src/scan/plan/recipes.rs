//! Writes, for each type, an enum with a variant for each of its constructors.
//!
//! symx draws the enum, so a failing input reads like the calls that built it: `Size::from_str("1")`.

use super::Piece;
use super::constructors::{Constructor, type_key};
use super::names::Names;
use super::values::{Values, bounds, needs};
use crate::scan::api::{Form, Ty};
use std::collections::BTreeSet;

/// How many builder calls or changes may follow one another.
const MAX_STEPS: usize = 2;

/// The recipes for these types, and for those that they are built from.
pub fn pieces(values: &Values, inputs: Vec<&Ty>) -> Vec<Piece> {
    let mut pending: Vec<_> = inputs.into_iter().filter_map(needs).flatten().collect();
    let mut used = BTreeSet::new();
    while let Some(ty) = pending.pop() {
        if used.insert(ty) {
            pending.extend(values.constructors[ty].iter().filter_map(|it| it.needs()).flatten());
        }
    }
    used.into_iter().flat_map(|ty| recipe(values, ty)).collect()
}

fn recipe(values: &Values, ty: &Ty) -> Vec<Piece> {
    let (recipe, constructors) = (&values.recipes[ty], &values.constructors[ty]);
    let whole = |text: String| Piece::support(Some(&type_key(ty)), text);
    let recurs = constructors.iter().any(|constructor| constructor.recurs(ty));
    let depth = if recurs { format!("#[symx(max_depth = {MAX_STEPS})]\n") } else { String::new() };
    let mut variants =
        vec![whole(format!("\n#[derive(symx::Symbolic)]\n{depth}enum {recipe} {{\n"))];
    let mut arms = vec![whole(format!(
        "}}\n\nimpl {recipe} {{\n    fn build(self) -> {} {{\n        accepted(|| match self {{\n",
        ty.static_source(),
    ))];
    let mut names = Names::without(&["build"]);
    for &constructor in constructors {
        let (name, form) = match constructor {
            Constructor::Literal(it) if it.form == Form::Named => (&it.name, Form::Named),
            Constructor::Literal(it) => (&it.name, Form::Positional),
            Constructor::Returned(it) | Constructor::Raised(it) | Constructor::Changed(it) => {
                (&it.name, Form::Positional)
            }
        };
        let form = if constructor.inputs().is_empty() { Form::Unit } else { form };
        let (mut fields, mut places, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        for input in constructor.inputs() {
            let value = values.of(&input.ty, &input.name, Some(ty));
            let value = value.expect("a chosen constructor's inputs can be built");
            let label = if form == Form::Named { format!("{}: ", input.name) } else { "".into() };
            fields.push(format!("{}{label}{}", bounds(&value.drawn), value.drawn.static_source()));
            places.push(input.name.clone());
            arguments.push(label + &value.built);
        }
        let (name, key) = (names.unique(name), constructor.key(ty));
        let pattern = applied(&format!("Self::{name}"), form, &places);
        let arm = format!("            {pattern} => {},\n", attempt(constructor, arguments));
        variants
            .push(Piece::support(Some(&key), format!("    {},\n", applied(&name, form, &fields))));
        arms.push(Piece::support(Some(&key), arm));
    }
    arms.push(whole("        })\n    }\n}\n".into()));
    variants.into_iter().chain(arms).collect()
}

fn applied(path: &str, form: Form, items: &[String]) -> String {
    match form {
        Form::Unit => path.to_owned(),
        Form::Positional => format!("{path}({})", items.join(", ")),
        Form::Named => format!("{path} {{ {} }}", items.join(", ")),
    }
}

/// The expression that gives `Some` value, or `None` if the constructor refuses.
fn attempt(constructor: Constructor, mut arguments: Vec<String>) -> String {
    let call = |path, arguments: &[String]| applied(path, Form::Positional, arguments);
    match constructor {
        Constructor::Literal(it) => format!("Some({})", applied(&it.path, it.form, &arguments)),
        Constructor::Returned(it) => optional(&it.output, &call(&it.path, &arguments)),
        Constructor::Raised(it) => format!("{}.err()", call(&it.path, &arguments)),
        Constructor::Changed(it) => {
            let this = &it.inputs[0].name;
            arguments[0] = format!("&mut {this}");
            let call = call(&it.path, &arguments);
            format!("{{ let mut {this} = {this}.build(); let _ = {call}; Some({this}) }}")
        }
    }
}

/// A call that returns `output`, as an `Option` of what it gives when it succeeds.
pub fn optional(output: &Ty, call: &str) -> String {
    match output.as_std() {
        Some(("Option", _)) => call.to_owned(),
        Some(("Result", _)) => format!("{call}.ok()"),
        _ => format!("Some({call})"),
    }
}
