//! Tests that decoding undoes encoding.

use super::constructors::Constructor;
use super::recipes::optional;
use super::values::Values;
use super::{Claim, Draft};
use crate::scan::api::{Api, Form, Function, Parameter, Ty};

/// A function whose name has the first word is undone by the one that has the second in its place.
const INVERSES: [(&str, &str); 7] = [
    ("encode", "decode"),
    ("serialize", "deserialize"),
    ("compress", "decompress"),
    ("escape", "unescape"),
    ("quote", "unquote"),
    ("pack", "unpack"),
    ("to", "from"),
];

pub fn drafts(api: &Api, values: &Values) -> Vec<Draft> {
    let functions = || api.functions.iter().filter(|it| !it.may_panic && it.std_trait.is_none());
    let pairs = functions().flat_map(|encoder| functions().map(move |decoder| (encoder, decoder)));
    pairs
        .filter(|(encoder, decoder)| are_inverses(encoder, decoder))
        .filter_map(|(encoder, decoder)| draft(api, values, encoder, decoder))
        .collect()
}

fn are_inverses(encoder: &Function, decoder: &Function) -> bool {
    let words =
        |label: &'_ str| -> Vec<String> { label.split(['_', ':']).map(String::from).collect() };
    INVERSES.iter().any(|(forth, back)| {
        let swap = |word: String| if word == *forth { back.to_string() } else { word };
        encoder.label.contains(forth)
            && encoder.label != decoder.label
            && words(&encoder.label).into_iter().map(swap).eq(words(&decoder.label))
    })
}

/// Both must take the same inputs, such as an alphabet, but for one: the value, and its encoding.
fn draft(api: &Api, values: &Values, encoder: &Function, decoder: &Function) -> Option<Draft> {
    let (encoded, decoded) = (encoder.output.unwrapped(), decoder.output.unwrapped());
    let is_array = |ty: &Ty| matches!(ty, Ty::Array(item, _) if item.is("u8"));
    if encoder.inputs.len() != decoder.inputs.len() || !(encoded.is_data() || is_array(encoded)) {
        return None;
    }
    let (at, (passed, same)) = encoder.inputs.iter().zip(&decoder.inputs).enumerate().find_map(
        |(at, (plain, coded))| {
            Some((at, (passed(encoded, &coded.ty)?, same(api, &plain.ty, decoded)?)))
        },
    )?;
    let mut inputs = encoder.inputs.clone();
    let (mut forth, mut back) = (Vec::new(), Vec::new());
    for (position, (input, other)) in inputs.iter_mut().zip(&decoder.inputs).enumerate() {
        if position != at && input.ty != other.ty {
            return None;
        }
        input.name = if position == at { "value".into() } else { format!("{}_", input.name) };
        forth.push(kept(api, input)?);
        back.push(if position == at { passed.to_owned() } else { kept(api, input)? });
    }
    let call = |function: &Function, arguments: &[String]| {
        optional(&function.output, &format!("{}({})", function.path, arguments.join(", ")))
    };
    let mut body = Vec::new();
    for (_, input) in inputs.iter_mut().enumerate().filter(|(position, _)| *position != at) {
        body.extend(preset(values, input));
    }
    body.extend([
        format!("let encoded = self::accepted(|| {});", call(encoder, &forth)),
        format!("let back = {};", call(decoder, &back)),
        r#"let back = back.unwrap_or_else(|| panic!("gives {:?}, which is refused", encoded));"#
            .into(),
        format!(r#"assert!({same}, "gives {{:?}}, which decodes to another value", encoded);"#),
    ]);
    Some(Draft {
        key: format!("{} undone by {}", encoder.path, decoder.path),
        label: format!("{} and {}", encoder.label, decoder.label),
        claim: Claim::Agree,
        inputs,
        body,
    })
}

/// A setting that is built from any data, such as an alphabet, need not make sense. So if its type has
/// constants, this makes the input pick one, and gives the statement that does.
fn preset(values: &Values, input: &mut Parameter) -> Option<String> {
    let all = values.constructors.get(input.ty.pointee())?;
    let constant = |it: &Constructor| match it {
        Constructor::Literal(it) if it.form == Form::Unit => Some(it.path.clone()),
        _ => None,
    };
    let constants: Vec<_> = all.iter().filter_map(constant).collect();
    let takes_data = all.iter().any(|it| it.function().is_some() && !it.inputs().is_empty());
    if constants.is_empty() || !takes_data {
        return None;
    }
    let borrow = if *input.ty.pointee() == input.ty { "" } else { "&" };
    input.ty = Ty::plain("u8");
    let (name, list) = (&input.name, constants.join(", "));
    let picked = format!("Vec::from([{list}]).into_iter().nth({name}.into())");
    Some(format!("let {name} = {borrow}self::accepted(|| {picked});"))
}

/// An argument that leaves the input for later use.
fn kept(api: &Api, Parameter { name, ty }: &Parameter) -> Option<String> {
    match ty {
        Ty::Reference { is_mutable: true, .. } => None,
        Ty::Reference { .. } | Ty::Plain(_) => Some(name.clone()),
        Ty::Own { .. } if !api.implements(ty, "Clone") => None,
        _ => Some(format!("{name}.clone()")),
    }
}

/// The argument that gives `encoded` to a parameter of type `wanted`.
fn passed(encoded: &Ty, wanted: &Ty) -> Option<&'static str> {
    let is_borrowed = matches!(wanted, Ty::Reference { is_mutable: false, .. });
    let is_slice = matches!(wanted.pointee(), Ty::Slice(_));
    Some(match (encoded.is_text(), is_borrowed) {
        _ if encoded == wanted => "encoded.clone()",
        (_, true) if encoded == wanted.pointee() => "&encoded",
        _ if !wanted.is_data() => return None,
        (true, true) if wanted.is_text() => "&encoded.to_string()",
        (true, false) if wanted.is_text() => "encoded.to_string().into()",
        _ if wanted.is_text() => return None,
        (true, true) if is_slice => "encoded.as_bytes()",
        (true, true) => "&encoded.as_bytes().to_vec()",
        (true, false) => "encoded.as_bytes().to_vec().into()",
        (false, true) => "&encoded.to_vec()",
        (false, false) => "encoded.to_vec().into()",
    })
}

/// The condition that `back`, of type `decoded`, is the `value` of type `plain`.
fn same(api: &Api, plain: &Ty, decoded: &Ty) -> Option<String> {
    let bytes = |name: &str, ty: &Ty| match ty.is_text() {
        true => format!("{name}.as_bytes()"),
        false => format!("&{name}[..]"),
    };
    let has_eq = |part: &&Ty| match part {
        Ty::Own { .. } => api.implements(part, "Eq"),
        _ => !part.is("f32") && !part.is("f64"),
    };
    if plain.is_data() && decoded.is_data() && (plain.is_text() || !decoded.is_text()) {
        Some(format!("{} == {}", bytes("back", decoded), bytes("value", plain)))
    } else if plain.pointee() == decoded && decoded.parts().iter().all(has_eq) {
        Some(if plain == decoded { "back == value" } else { "back == *value" }.into())
    } else {
        None
    }
}
