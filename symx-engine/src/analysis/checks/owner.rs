//! Tells from a function's name which crate it belongs to, which spares reading its debug information.

use crate::image::Function;

const STD: [&str; 3] = ["core", "alloc", "std"];
/// The last is how symx's runtime finds the tests.
const OTHERS_TRUSTED: [&str; 5] = ["__rustc", "symx", "symx_runtime", "symx_abi", "inventory"];

/// Whether its name shows that the function is std's or symx's.
pub fn is_trusted(function: Function) -> bool {
    owner(function).is_none()
}

/// Nothing if the name shows that the function is trusted. Otherwise the crate that it seems to
/// belong to, if it names one that is not trusted.
pub(super) fn owner(function: Function) -> Option<Option<String>> {
    if ["_ZN4core", "_ZN5alloc", "_ZN3std"].iter().any(|it| function.raw.starts_with(it))
        && !function.raw.contains("impl$u20$")
    {
        return None;
    }
    owner_of_name(&function.name())
}

fn owner_of_name(name: &str) -> Option<Option<String>> {
    if !name.contains("::") {
        let is_builtin = name.starts_with("__") || name.starts_with("rust_");
        return Some((!is_builtin).then(|| "linked code".to_owned()));
    }
    // By the orphan rule, an `impl` of another crate's names a type or a trait of that crate.
    if crates(name).next().is_some() && crates(name).all(|it| STD.contains(&it)) {
        return None;
    }
    // `<Type as Trait>::method` belongs to the crate of either.
    let of_trait = name.split_once(" as ").filter(|_| name.starts_with('<')).map(|it| it.1);
    let mut roots = [Some(name), of_trait].into_iter().filter_map(|path| crates(path?).next());
    let is_other = |root: &&str| !STD.contains(root) && !OTHERS_TRUSTED.contains(root);
    Some(roots.find(is_other).map(str::to_owned))
}

/// The first part of each path in a name.
fn crates(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices("::").filter_map(|(end, _)| {
        let before = name[..end].trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
        Some(&name[before.len()..end]).filter(|it| !it.is_empty() && !before.ends_with("::"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::image::Image;

    #[test]
    fn the_debug_information_has_no_trusted_function_in_another_crate() {
        extern "C-unwind" fn nothing() {}
        let image = Image::capture_entry(nothing, "").unwrap();
        let impls = image.symbols().functions().filter(|it| it.name().contains(" as "));
        // Whether each is trusted, and whether its source is a user's.
        let mut counts = [[0; 2]; 2];
        for function in impls.step_by(7) {
            if let Some(source) = image.locate(function.start).last() {
                counts[usize::from(is_trusted(function))][usize::from(source.is_user)] += 1;
            }
        }
        assert!(counts[0][1] > 20 && counts[1][0] > 20 && counts[1][1] == 0, "{counts:?}");
    }

    #[test]
    fn a_name_with_any_other_crate_in_it_is_not_trusted() {
        for (name, expected) in [
            ("<I as core::iter::IntoIterator>::into_iter", None),
            (
                "alloc::vec::<impl core::cmp::PartialEq for alloc::vec::Vec<T>>::eq::{{closure}}",
                None,
            ),
            ("<u32 as core::ops::Add<shop::Cents>>::add", Some(None)),
            ("<(fn(core::X), shop::A) as core::convert::From<u8>>::from", Some(None)),
            ("<u32>::pow", Some(None)),
            ("<alloc::string::String as shop::core::Label>::text", Some(Some("shop"))),
            ("my_core::std::run", Some(Some("my_core"))),
        ] {
            assert_eq!(owner_of_name(name).as_ref().map(Option::as_deref), expected, "{name}");
        }
    }
}
