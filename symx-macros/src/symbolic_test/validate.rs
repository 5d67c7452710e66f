//! Rejects the functions that cannot be tests.

use super::Test;
use crate::syntax::mentions;
use quote::ToTokens;
use syn::{Error, FnArg, GenericParam, Result, ReturnType, Type};

fn refuse<T: ToTokens>(found: Option<T>, message: &str) -> Result<()> {
    found.map_or(Ok(()), |tokens| Err(Error::new_spanned(tokens, message)))
}

pub fn test(test: &Test) -> Result<()> {
    let signature = &test.function.sig;
    let unsafety = match signature.safety {
        syn::Safety::Unsafe(token) => Some(token),
        _ => None,
    };
    refuse(unsafety, "a test cannot be `unsafe`; use an `unsafe` block in its body")?;
    refuse(signature.variadic.as_ref(), "a test cannot be variadic")?;
    refuse(
        signature.generics.params.first(),
        match signature.generics.params.first() {
            Some(GenericParam::Lifetime(_)) => "a test cannot name a lifetime; leave it out",
            _ => "a test cannot be generic; call a generic function from one test for each type",
        },
    )?;

    let attribute = |name| test.function.attrs.iter().find(|found| found.path().is_ident(name));
    refuse(attribute("test"), "remove `#[test]`: `#[symbolic_test]` stands in its place")?;
    refuse(attribute("symbolic_test"), "`symbolic_test` is given twice")?;
    refuse(attribute("symx"), "bounds go on a parameter, and options in `#[symbolic_test(..)]`")?;

    if let (Some(_), ReturnType::Type(_, ty)) = (&test.should_panic, &signature.output)
        && !matches!(&**ty, Type::Tuple(unit) if unit.elems.is_empty())
    {
        refuse(Some(ty), "a test with `#[should_panic]` must return `()`")?;
    }

    for (index, (input, parameter)) in signature.inputs.iter().zip(&test.parameters).enumerate() {
        let later = test.parameters[index + 1..].iter().filter_map(|it| it.variable.as_ref());
        if let Some(name) = parameter.bounds.find_use(&later.collect::<Vec<_>>()) {
            let message =
                format!("`{name}` is drawn later; a bound may only name earlier parameters");
            return Err(Error::new(name.span(), message));
        }
        if let FnArg::Typed(input) = input {
            let cfg = input.attrs.iter().find(|found| found.path().is_ident("cfg"));
            refuse(cfg, "a parameter cannot have `#[cfg]`; put it on the whole test")?;
        }
        if mentions(parameter.ty.to_token_stream(), &|word| word == "impl") {
            refuse(Some(&parameter.ty), "a parameter needs a concrete type, not `impl Trait`")?;
        }
        parameter.bounds.validate(Some(&parameter.ty))?;
    }
    Ok(())
}
