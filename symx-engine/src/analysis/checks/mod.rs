//! Plans the checks for undefined behaviour that a function's debug information makes possible.
//!
//! std and symx are trusted. Only unsafe code elsewhere can break a rule, so checks go where a
//! user's function uses a raw pointer or calls one of std's unsafe functions, and safe code gets
//! almost none. A check is a function of the registers, the call stack and memory, and keeps no
//! state. So it means the same in a merged state, in a summary and in translated code.
//!
//! [`scan`] follows values through the function, [`frame`] divides its frame into objects, and
//! [`accesses`], [`values`], [`bools`], [`unwritten`] and [`contracts`] each place one family of checks.

mod accesses;
mod bools;
mod contracts;
mod frame;
mod owner;
mod prologue;
mod scan;
mod subject;
mod unwritten;
mod values;

pub use frame::FrameMap;
pub use owner::is_trusted;

use crate::expr::Width;
use crate::image::{Field, Function, Image, Knowledge, Object};
use crate::ir::{Addr, Slot};
use contracts::Callees;
use owner::owner;
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::rc::Rc;
use subject::Subject;

/// What must hold. Each names its operands.
pub enum Rule {
    /// A pointer, a count of items, and a pointer into the object that the first was derived from.
    Span(Span),
    /// A pointer, and by how many items of `unit` bytes it moves.
    Offset { name: &'static str, unit: u64, direction: Direction },
    /// Two pointers into one object.
    Distance { name: &'static str },
    /// A scalar. `place` completes "an invalid `bool` ..".
    Value { field: Field, place: String },
    /// The start and length of bytes that must be UTF-8.
    Text { name: &'static str },
    /// A pointer that the program needs aligned, and itself tests. This one never fails.
    Alignment(u64),
    /// No check: these parts of the frame that is being entered have not been written.
    Unwritten { frame: Rc<FrameMap>, parts: Vec<Range<i64>> },
    /// Likewise for a pointer and a number of bytes, which have just been given no value.
    Unset,
}

/// Memory that must lie within one live object.
pub struct Span {
    /// Completes "out-of-bounds .. of 4 bytes".
    pub what: String,
    /// The size of an item.
    pub unit: u64,
    pub align: u64,
    /// Whether a reference is made. If not, an access follows, which the heap checks by itself.
    pub is_reference: bool,
    /// What is read from it, and must be valid.
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
    /// The count is signed.
    Either,
}

/// How the innermost frame looks to a check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum View {
    /// It is that of the function here, and a variable that the code here cannot name has ended.
    Scoped(Addr),
    /// The same, but all of its variables count as live.
    Whole(Addr),
    /// It has not begun, or is over.
    Outside,
}

pub struct Check {
    pub rule: Rule,
    pub view: View,
}

/// How to get a check's operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Number(u64),
    Register(Slot, Width),
    /// `base + (index << shift) + disp`.
    Address {
        base: Option<Slot>,
        index: Option<(Slot, u32)>,
        disp: i64,
    },
    /// What is at `base + disp`.
    Stored {
        base: Slot,
        disp: i32,
        width: Width,
    },
}

/// A check, and the instruction that it goes with.
pub struct Site {
    pub at: Addr,
    pub is_after: bool,
    pub check: Rc<Check>,
    pub operands: Vec<Operand>,
}

impl Site {
    fn before(at: Addr, rule: Rule, view: View, operands: &[Operand]) -> Self {
        let operands = operands.to_vec();
        Self { at, is_after: false, check: Rc::new(Check { rule, view }), operands }
    }

    fn after(at: Addr, rule: Rule, view: View, operands: &[Operand]) -> Self {
        Self { is_after: true, ..Self::before(at, rule, view, operands) }
    }
}

/// What is checked in one function.
#[derive(Default)]
pub struct Plan {
    pub frame: Option<Rc<FrameMap>>,
    /// In the order of their addresses.
    pub sites: Vec<Site>,
    /// Whether it may give a function of libc's a raw pointer.
    pub has_raw_pointers: bool,
    /// The crate that it belongs to, if it is a user's and not every check can be made in it.
    pub unchecked: Option<String>,
}

/// The plans of the functions that have been met.
pub struct Catalog {
    image: Rc<Image>,
    /// By the start of the function, and by any address that has been asked about.
    plans: FxHashMap<Addr, Rc<Plan>>,
    unoptimized: FxHashMap<Addr, bool>,
    callees: Callees,
    parameters: values::Parameters,
    nothing: Rc<Plan>,
}

impl Catalog {
    pub fn new(image: Rc<Image>) -> Self {
        let (plans, unoptimized, callees, parameters, nothing) = Default::default();
        Self { image, plans, unoptimized, callees, parameters, nothing }
    }

    /// That of the function which holds `addr`.
    pub fn plan(&mut self, addr: Addr) -> Rc<Plan> {
        if let Some(plan) = self.plans.get(&addr) {
            return Rc::clone(plan);
        }
        let plan = match self.function_at(addr) {
            Some(function) if function.start != addr => self.plan(function.start),
            Some(function) => self.make(function).map_or(Rc::clone(&self.nothing), Rc::new),
            None => Rc::clone(&self.nothing),
        };
        self.plans.insert(addr, Rc::clone(&plan));
        plan
    }

    /// Whether the code at `addr`, which may be std's, does just what its source says.
    pub fn is_unoptimized(&mut self, addr: Addr) -> bool {
        if let Some(&known) = self.unoptimized.get(&addr) {
            return known;
        }
        let knowledge = self.function_at(addr).map(|it| self.image.knowledge(it.start));
        let is_unoptimized = matches!(knowledge, Some(Knowledge::Unoptimized(_)));
        self.unoptimized.insert(addr, is_unoptimized);
        is_unoptimized
    }

    fn function_at(&self, addr: Addr) -> Option<Function> {
        self.image.region(addr).filter(|region| region.object == Object::Main)?;
        self.image.symbols().own_function_at(addr)
    }

    fn make(&mut self, function: Function) -> Option<Plan> {
        // The name alone rules out most functions, and spares reading their units.
        let owner = owner(function)?;
        let unchecked = |owner: Option<String>, why: &str| {
            let owner = owner?;
            tracing::debug!(function = function.name(), why, "a function is not checked");
            Some(Plan { unchecked: Some(owner), ..Plan::default() })
        };
        let handle = match self.image.knowledge(function.start) {
            Knowledge::Trusted => return None,
            Knowledge::Absent | Knowledge::Lines => {
                return unchecked(owner, "its variables are not described");
            }
            Knowledge::Unoptimized(handle) => Some(handle).filter(|it| it.is_user())?,
        };
        let subject = Subject::new(&self.image, function, &handle);
        let Some(subject) = subject else { return unchecked(owner, "its frame is unusual") };
        let mut sites = Vec::new();
        let is_whole = contracts::place(&subject, &self.image, &mut self.callees, &mut sites);
        accesses::place(&subject, &mut sites);
        unwritten::place(&subject, &self.image, &mut sites);
        let bools = values::place(&subject, &self.image, &mut self.parameters, &mut sites);
        bools::place(&subject, &self.image, &bools, &mut sites);
        sites.sort_by_key(|site| site.at);
        let has_raw_pointers = accesses::calls_libraries(&subject, &self.image);
        Some(Plan {
            frame: Some(subject.frame),
            sites,
            has_raw_pointers,
            unchecked: owner.filter(|_| !is_whole),
        })
    }
}
