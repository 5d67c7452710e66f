//! The Rust expressions in which inputs are shown, saved and read back.

mod block;
mod parse;
mod print;
mod repeat;

pub(crate) use parse::{Reader, guarded, path_text, read};
pub(crate) use repeat::Repeat;

/// A value as Rust source. Its `Display` text compiles where a value of its type is expected.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Literal {
    Bool(bool),
    Int(Integer),
    /// A bit pattern, shown in hexadecimal.
    Bits(u64),
    /// Decimal text, so that it is rounded only once, to the type that is asked for.
    Float(String),
    Char(char),
    Str(String),
    /// `b".."`
    Bytes(Vec<u8>),
    Array(Vec<Literal>),
    /// `vec![..]`
    Vec(Vec<Literal>),
    /// `[x; n]` or `vec![x; n]`, perhaps with a few other items.
    Repeat(Box<Repeat>),
    /// A deque's items from front to back, of which the last `wrapped` start its buffer.
    Deque {
        items: Vec<Literal>,
        wrapped: usize,
    },
    Tuple(Vec<Literal>),
    Path(String),
    Call(String, Vec<Literal>),
    Struct(String, Vec<(String, Literal)>),
    Range {
        start: Option<Box<Literal>>,
        end: Option<Box<Literal>>,
        inclusive: bool,
    },
    /// A moment, as `UNIX_EPOCH + span` or `UNIX_EPOCH - span`.
    Moment {
        is_before: bool,
        span: Box<Literal>,
    },
    /// `&`, `&mut `, `*` or `-`, and its operand.
    Prefix(&'static str, Box<Literal>),
    /// A value, and a conversion such as `.into()` or `[..]`.
    Postfix(Box<Literal>, &'static str),
}

/// A value of any integer type. Zero is never negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Integer {
    pub negative: bool,
    pub magnitude: u128,
}

impl From<u128> for Integer {
    fn from(magnitude: u128) -> Self {
        Self { negative: false, magnitude }
    }
}

impl From<i128> for Integer {
    fn from(value: i128) -> Self {
        Self { negative: value < 0, magnitude: value.unsigned_abs() }
    }
}

impl Integer {
    /// The value as a `T`, if it fits.
    pub(crate) fn to<T: TryFrom<u128> + TryFrom<i128>>(self) -> Option<T> {
        if self.negative {
            T::try_from(0i128.checked_sub_unsigned(self.magnitude)?).ok()
        } else {
            T::try_from(self.magnitude).ok()
        }
    }

    fn negated(self) -> Self {
        Self { negative: !self.negative && self.magnitude != 0, ..self }
    }

    /// The value of a constant such as `u32::MAX`.
    fn named(owner: &str, constant: &str) -> Option<Self> {
        let (sign, width) = owner.split_at_checked(1)?;
        let bits = match width {
            "size" => usize::BITS,
            "8" | "16" | "32" | "64" | "128" => width.parse().ok()?,
            _ => return None,
        };
        let ones = u128::MAX >> (128 - bits);
        match (sign, constant) {
            ("u", "MIN") => Some(0u128.into()),
            ("u", "MAX") => Some(ones.into()),
            ("i", "MIN") => Some(Self::from(ones / 2 + 1).negated()),
            ("i", "MAX") => Some((ones / 2).into()),
            _ => None,
        }
    }
}

/// Why a literal is not a value that the test could have drawn.
#[derive(Debug)]
pub struct Misfit(pub String);

impl Misfit {
    pub(crate) fn expected(what: &str, found: &Literal) -> Self {
        Self(format!("expected {what}, found `{}`", found.abridged()))
    }
}

/// The last two segments of a path, without `r#` or generic arguments. The first may be empty.
pub(crate) fn tail(path: &str) -> (&str, &str) {
    let mut depth = 0;
    let mut segments = path.split("::").filter(|segment| {
        let outside = depth == 0 && !segment.starts_with('<');
        depth += segment.matches('<').count();
        depth -= segment.matches('>').count().min(depth);
        outside
    });
    let first = segments.next().unwrap_or_default();
    let (owner, name) = segments.fold(("", first), |(_, last), next| (last, next));
    (unraw(owner), unraw(name))
}

pub(crate) fn unraw(name: &str) -> &str {
    name.trim().trim_start_matches("r#")
}

/// Whether `path` is a standard function that only changes how its argument is held.
fn is_conversion(path: &str) -> bool {
    const HOLDERS: &str = "String Vec VecDeque LinkedList BinaryHeap BTreeMap BTreeSet HashMap \
                           HashSet Box Rc Arc Cow Cell RefCell Mutex RwLock";
    let (owner, name) = tail(path);
    (owner.starts_with("NonZero") || HOLDERS.split(' ').any(|holder| holder == owner))
        && matches!(name, "new" | "from" | "from_iter" | "Owned" | "Borrowed")
}

impl Literal {
    pub(crate) fn prefixed(self, operator: &'static str) -> Self {
        Self::Prefix(operator, Box::new(self))
    }

    pub(crate) fn followed_by(self, conversion: &'static str) -> Self {
        Self::Postfix(Box::new(self), conversion)
    }

    pub(crate) fn passed_to(self, function: &str) -> Self {
        Self::Call(function.to_owned(), vec![self])
    }

    /// The same, with a byte string spelled out as an array.
    pub(crate) fn into_array(self) -> Self {
        match self {
            Self::Bytes(bytes) => Self::Array(bytes.into_iter().map(Self::byte).collect()),
            other => other,
        }
    }

    /// The same list as a `Vec`.
    pub(crate) fn into_vec(self) -> Self {
        match self {
            Self::Array(items) => Self::Vec(items),
            Self::Repeat(list) => Self::Repeat(Box::new(Repeat { vec: true, ..*list })),
            bytes => bytes.followed_by(".to_vec()"),
        }
    }

    pub(crate) fn byte(byte: u8) -> Self {
        Self::Int(u128::from(byte).into())
    }

    /// The shorter spelling of a slice, for places where the compiler coerces arrays.
    pub(crate) fn coerced(self) -> Self {
        match self {
            Self::Prefix(borrow, operand) => match *operand {
                Self::Postfix(array, "[..]") if matches!(*array, Self::Bytes(_)) => *array,
                Self::Postfix(array, "[..]") => Self::Prefix(borrow, array),
                other => other.prefixed(borrow),
            },
            other => other,
        }
    }

    /// This literal, then what is left after each borrow or conversion is taken off in turn.
    pub(crate) fn layers(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |literal| match literal {
            Self::Prefix("-", _) => None,
            Self::Prefix(_, inner) | Self::Postfix(inner, _) => Some(&**inner),
            Self::Call(path, arguments) if arguments.len() == 1 && is_conversion(path) => {
                arguments.first()
            }
            _ => None,
        })
    }

    /// What is left without any borrow or conversion.
    pub(crate) fn core(&self) -> &Self {
        self.layers().last().unwrap_or(self)
    }

    pub(crate) fn integer(&self) -> Option<Integer> {
        match self.core() {
            Self::Int(value) => Some(*value),
            Self::Bits(bits) => Some(u128::from(*bits).into()),
            Self::Prefix("-", operand) => operand.integer().map(Integer::negated),
            Self::Path(path) => {
                let (owner, constant) = tail(path);
                Integer::named(owner, constant)
            }
            _ => None,
        }
    }

    /// Whether this is `Vec::new()` or the like.
    pub(crate) fn is_empty_constructor(&self) -> bool {
        matches!(self.core(), Self::Call(path, arguments)
            if arguments.is_empty() && matches!(tail(path).1, "new" | "default"))
    }

    /// The items of a list. Text counts as its bytes only after `.as_bytes()` or `.into_bytes()`.
    pub(crate) fn items(&self) -> Option<std::borrow::Cow<'_, [Self]>> {
        let bytes = |bytes: &[u8]| Some(bytes.iter().copied().map(Self::byte).collect());
        let encodes =
            |layer: &Self| matches!(layer, Self::Postfix(_, name) if name.contains("bytes"));
        match self.core() {
            Self::Array(items) | Self::Vec(items) | Self::Deque { items, .. } => Some(items.into()),
            Self::Repeat(list) => Some(list.items().into()),
            Self::Bytes(data) => bytes(data),
            Self::Str(text) if self.layers().any(encodes) => bytes(text.as_bytes()),
            _ => self.is_empty_constructor().then(Default::default),
        }
    }

    /// The items of a list of bytes, if it is written so that they need no literal each.
    pub(crate) fn bytes(&self) -> Option<Vec<u8>> {
        match self.core() {
            Self::Bytes(bytes) => Some(bytes.clone()),
            Self::Repeat(list) => list.bytes(),
            _ => None,
        }
    }

    /// The bytes of a string or of a list, however that is written.
    pub(crate) fn as_bytes(&self) -> Option<Vec<u8>> {
        match self.core() {
            Self::Str(text) => Some(text.clone().into_bytes()),
            _ => self.items()?.iter().map(|item| item.integer()?.to()).collect(),
        }
    }

    pub(crate) fn is_borrowed_cow(&self) -> bool {
        self.layers()
            .any(|layer| matches!(layer, Self::Call(path, _) if tail(path) == ("Cow", "Borrowed")))
    }

    /// How many of a deque's items have wrapped round.
    pub(crate) fn wrapped(&self) -> usize {
        if let Self::Deque { wrapped, .. } = self.core() { *wrapped } else { 0 }
    }

    /// Whether two literals stand for the same value, however each is spelled.
    pub(crate) fn same_value(&self, other: &Self) -> bool {
        if let (Some(a), Some(b)) = (self.integer(), other.integer()) {
            return a == b;
        }
        if self.is_borrowed_cow() != other.is_borrowed_cow() || self.wrapped() != other.wrapped() {
            return false;
        }
        if let (Some(a), Some(b)) = (self.bytes(), other.bytes()) {
            return a == b;
        }
        if let (Some(a), Some(b)) = (self.items(), other.items()) {
            return same_values(&a, &b);
        }
        match (self.core(), other.core()) {
            (Self::Tuple(a), Self::Tuple(b)) => same_values(a, b),
            (Self::Path(a), Self::Path(b)) => tail(a).1 == tail(b).1,
            (Self::Call(f, a), Self::Call(g, b)) => tail(f).1 == tail(g).1 && same_values(a, b),
            (Self::Struct(f, a), Self::Struct(g, b)) => {
                let in_b = |(name, x): &(String, Self)| {
                    b.iter().any(|(other, y)| name == other && x.same_value(y))
                };
                tail(f).1 == tail(g).1 && a.len() == b.len() && a.iter().all(in_b)
            }
            (Self::Moment { is_before, span }, Self::Moment { is_before: too, span: other }) => {
                is_before == too && span.same_value(other)
            }
            (a, b) => a == b,
        }
    }
}

pub(crate) fn same_values(a: &[Literal], b: &[Literal]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.same_value(b))
}
