//! How a value of each type comes from one that symx can draw.

use super::constructors::Constructors;
use super::names::Names;
use crate::scan::api::{Function, Parameter, Ty};
use std::collections::BTreeMap;

/// A `usize` is nearly always a size or a position, and a huge one only runs out of memory.
const MAX_SIZE: usize = 64;
/// The length of a list of anything but bytes, whose items each cost more to explore.
const MAX_ITEMS: usize = 4;

/// The names of output buffers, and their size: enough for the longest input to grow sixfold.
const OUTPUTS: [&str; 6] = ["buf", "buffer", "dest", "dst", "out", "output"];
const ROOM: usize = 256;

/// The types of std that symx draws as they are, if it can draw their arguments.
const DRAWN: &str = "Arc BTreeMap BTreeSet BinaryHeap Bound Box Cell Cow Duration HashMap HashSet \
    LinkedList Mutex NonZero Option Ordering PhantomData Range RangeFrom RangeFull RangeInclusive \
    RangeTo RangeToInclusive Rc RefCell Result Reverse RwLock Saturating String Vec VecDeque Wrapping";

pub struct Values<'a> {
    pub constructors: Constructors<'a>,
    /// The name of the enum that lists each type's constructors.
    pub recipes: BTreeMap<&'a Ty, String>,
}

pub struct Value {
    /// The type that symx draws.
    pub drawn: Ty,
    /// The expression that makes the value from the drawn one.
    pub built: String,
}

/// The start of a test.
#[derive(Default)]
pub struct Opening {
    pub parameters: Vec<String>,
    pub statements: Vec<String>,
}

/// The library's types from which a `ty` is made, or none if it cannot be.
pub fn needs(ty: &Ty) -> Option<Vec<&Ty>> {
    let mut needs = Vec::new();
    let mut note = |own| {
        needs.push(own);
        Some(Ty::plain("_"))
    };
    value(ty, "", &mut note).ok()?;
    Some(needs)
}

/// A function that cannot refuse relies on its caller for a large enough output buffer.
pub fn with_room(function: &Function, input: &Parameter) -> Parameter {
    let is_output = input.name.split('_').any(|word| OUTPUTS.contains(&word))
        && matches!(&input.ty, Ty::Reference { is_mutable: true, to, .. } if matches!(**to, Ty::Slice(_)) && to.is_bytes());
    let mut input = input.clone();
    if is_output && function.output.success().is_none() {
        let to = Ty::Array(Ty::plain("u8").into(), ROOM.to_string()).into();
        input.ty = Ty::Reference { is_mutable: true, is_static: false, to };
    }
    input
}

/// The attribute that bounds a parameter or field of this drawn type.
pub fn bounds(drawn: &Ty) -> String {
    let is_list = matches!(drawn.pointee(), Ty::Slice(_))
        || matches!(drawn.pointee().as_std(), Some((name, _))
            if ["Vec", "Map", "Set", "Heap", "List"].iter().any(|word| name.contains(word)));
    if drawn.is("usize") {
        format!("#[symx(range = 0..={MAX_SIZE})] ")
    } else if is_list && !drawn.is_bytes() {
        format!("#[symx(max_len = {MAX_ITEMS})] ")
    } else {
        String::new()
    }
}

impl<'a> Values<'a> {
    pub fn new(constructors: Constructors<'a>) -> Self {
        let mut names = Names::without(&["Box", "Option", "Result", "Self", "String", "Vec"]);
        let recipes = constructors
            .keys()
            .map(|ty| (*ty, names.camel(ty.short().split('<').next().unwrap_or_default())))
            .collect();
        Self { constructors, recipes }
    }

    /// The value of a field in the recipe for `within`, or else of a test's parameter.
    pub fn of(&self, ty: &Ty, place: &str, within: Option<&Ty>) -> Result<Value, String> {
        let mut recipe = |own: &Ty| {
            let recipe = Ty::plain(self.recipes.get(own)?);
            Some(if within == Some(own) { Ty::std("boxed", "Box", [recipe]) } else { recipe })
        };
        value(ty, place, &mut recipe).map_err(|part| format!("no way to build `{}`", part.short()))
    }

    /// Parameters for these inputs, and the statements that give each its own type.
    pub fn opening(&self, inputs: &[Parameter]) -> Result<Opening, String> {
        let mut opening = Opening::default();
        for Parameter { name, ty } in inputs {
            let Value { drawn, mut built } = self.of(ty, name, None)?;
            // A plain borrow needs no leak, and then the value's `Drop` is tested too.
            if let Ty::Reference { is_mutable, is_static: false, to } = ty
                && to.is_own()
            {
                built = format!("&{}{name}.build()", if *is_mutable { "mut " } else { "" });
            }
            opening.parameters.push(format!("{}{name}: {}", bounds(&drawn), drawn.source()));
            if built != *name {
                opening.statements.push(format!("let {name} = {built};"));
            }
        }
        Ok(opening)
    }
}

/// How to make a `ty` from the drawn value in `place`. The error is the part that cannot be made.
fn value<'t>(
    ty: &'t Ty,
    place: &str,
    recipe: &mut dyn FnMut(&'t Ty) -> Option<Ty>,
) -> Result<Value, &'t Ty> {
    let made = |drawn, built| Ok(Value { drawn, built });
    if is_drawn(ty) {
        return made(ty.clone(), place.to_owned());
    }
    let collected = |item: Value| Value {
        drawn: Ty::vec(item.drawn),
        built: format!("{place}.into_iter().map(|it| {}).collect::<Vec<_>>()", item.built),
    };
    match ty {
        Ty::Own { .. } => made(recipe(ty).ok_or(ty)?, format!("{place}.build()")),
        Ty::Reference { is_mutable, to, .. } => {
            let borrow = if *is_mutable { "&mut " } else { "&" };
            match (&**to, to.as_std()) {
                (Ty::Slice(item), _) => {
                    let Value { drawn, built } = collected(value(item, "it", recipe)?);
                    made(drawn, format!("{borrow}*{built}.leak()"))
                }
                (_, Some(("Path" | "OsStr", _))) => {
                    made(Ty::string(), format!("{}::new(&*{place}.leak())", to.source()))
                }
                _ => {
                    let Value { drawn, built } = value(to, place, recipe)?;
                    made(drawn, format!("{borrow}*self::leak({built})"))
                }
            }
        }
        Ty::Array(item, length) => {
            let Value { drawn, built } = value(item, "it", recipe)?;
            made(Ty::Array(drawn.into(), length.clone()), format!("{place}.map(|it| {built})"))
        }
        Ty::Tuple(items) => {
            let (mut drawn, mut built) = (Vec::new(), String::new());
            for (position, item) in items.iter().enumerate() {
                let item = value(item, &format!("{place}.{position}"), recipe)?;
                drawn.push(item.drawn);
                built += &format!("{}, ", item.built);
            }
            made(Ty::Tuple(drawn), format!("({})", built.trim_end()))
        }
        Ty::Std { name, arguments, .. } => {
            let from = |drawn| made(drawn, format!("<{}>::from({place})", ty.source()));
            let octets = |count: &str| Ty::Array(Ty::plain("u8").into(), count.into());
            match (name.as_str(), &arguments[..]) {
                ("Option", [item]) => {
                    let Value { drawn, built } = value(item, "it", recipe)?;
                    made(Ty::std("option", name, [drawn]), format!("{place}.map(|it| {built})"))
                }
                ("Vec", [item]) => Ok(collected(value(item, "it", recipe)?)),
                ("IntoIter", [item]) => {
                    let Value { drawn, built } = collected(value(item, "it", recipe)?);
                    made(drawn, format!("{built}.into_iter()"))
                }
                ("Box" | "Rc" | "Arc" | "Cursor", [item]) => {
                    let Value { drawn, built } = value(item, place, recipe)?;
                    made(drawn, format!("<{}>::new({built})", ty.source()))
                }
                ("PathBuf" | "OsString", _) => from(Ty::string()),
                ("Ipv4Addr", _) => from(octets("4")),
                ("Ipv6Addr", _) => from(octets("16")),
                ("SystemTime", _) => made(
                    Ty::std("time", "Duration", []),
                    format!("self::accepted(|| std::time::UNIX_EPOCH.checked_add({place}))"),
                ),
                ("DefaultHasher" | "RandomState" | "PhantomData", _) => {
                    made(Ty::Tuple(Vec::new()), format!("<{}>::default()", ty.source()))
                }
                _ => Err(ty),
            }
        }
        Ty::Plain(_) | Ty::Slice(_) | Ty::SomeIterator | Ty::Opaque(_) => Err(ty),
    }
}

fn is_drawn(ty: &Ty) -> bool {
    ty.parts().into_iter().all(|part| match part {
        Ty::Std { module, name, .. } => {
            let is_atomic_ordering = module == "sync" && name == "Ordering";
            name.starts_with("NonZero")
                || DRAWN.split_whitespace().any(|drawn| drawn == name) && !is_atomic_ordering
        }
        Ty::Own { .. } | Ty::SomeIterator | Ty::Opaque(_) => false,
        _ => true,
    })
}
