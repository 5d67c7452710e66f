//! The optimizations that an interpreter opts into. Each lists what a proof then rests on.

use super::super::Call;
use crate::image::Image;
use crate::ir::Addr;
use crate::machine::{Intercept, Machine, Stop, Value};
use crate::tuning::world::MAX_ROUNDED;
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;
use symx_abi::Hint;

/// What happens in place of a function.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Diversion {
    ReturnZero,
    Replacement(Addr),
}

/// The hints that one path has given.
#[derive(Clone, Default, PartialEq)]
pub struct Hints {
    diverted: FxHashMap<Addr, Diversion>,
    /// The watched functions that have run with no hint.
    ran_plain: FxHashSet<Addr>,
    rounds_up: bool,
}

impl Hints {
    pub fn neutralize(&mut self, start: Addr) {
        self.diverted.insert(start, Diversion::ReturnZero);
    }
}

/// What all paths share about hints.
pub struct Hinted {
    /// Whether hints are followed at all.
    enabled: bool,
    divert: Intercept,
    /// The functions that hints have named.
    named: FxHashMap<String, Rc<[Addr]>>,
    /// The functions whose calls stop at [`divert`], and whether they had run before that began.
    watched: FxHashMap<Addr, bool>,
}

impl Hinted {
    pub(super) fn new(divert: Intercept, enabled: bool) -> Self {
        Self { enabled, divert, named: FxHashMap::default(), watched: FxHashMap::default() }
    }

    /// Lets paths divert the function at `start`. Gives false if it has a model already.
    pub fn watch(&mut self, m: &mut Machine, start: Addr) -> bool {
        let has_run = m.code.visits(start) > 0;
        if !self.watched.contains_key(&start) && m.code.intercept(start, self.divert) {
            self.watched.insert(start, has_run);
        }
        self.watched.contains_key(&start)
    }

    /// A hinted function of which one of these instructions is an inlined copy, which no hint reaches.
    pub fn find_inlined(
        &self,
        image: &Image,
        mut instructions: impl Iterator<Item = Addr>,
    ) -> Option<(String, Addr)> {
        if self.named.is_empty() || !self.enabled {
            return None;
        }
        instructions.find_map(|addr| {
            let mut frames = image.locate_user(addr);
            frames.pop();
            let name = frames.iter().find_map(|frame| self.hinted_name(&frame.function))?;
            Some((name.clone(), addr))
        })
    }

    /// Line tables alone give an inlined function its bare name, which then counts for any path.
    fn hinted_name(&self, function: &str) -> Option<&String> {
        let bare = function.split('<').next();
        self.named.keys().filter(|&name| name == function || name.rsplit("::").next() == bare).min()
    }
}

/// The model of `hooks::hint`.
pub(super) fn take(call: &mut Call) -> Result<(), Stop> {
    let follows = call.world.hinted.enabled && !call.is_confirming();
    let kind = Hint::ALL.get(call.number(0)? as usize);
    match *kind.ok_or_else(|| Stop::unsupported("an unknown interpreter hint"))? {
        Hint::SetUp => {
            call.finish(0)?;
            call.local.script.is_set_up = true;
            return Err(Stop::Paused);
        }
        Hint::Declare => {
            let (file, pc, line) = (text(call)?, call.number(3)?, call.number(4)?);
            call.world.script.declare(pc, &file, line as u32);
        }
        Hint::NeutralizeHash => add_diversion(call, Diversion::ReturnZero, follows)?,
        Hint::Replace => {
            let replacement = Diversion::Replacement(call.pointer(3)?);
            add_diversion(call, replacement, follows)?;
        }
        Hint::Original => call.local.script.wants_original = call.number(3)? != 0,
        Hint::RoundUp => Rc::make_mut(&mut call.local.script.hints).rounds_up = follows,
        Hint::IsSymbolic if follows => return is_symbolic(call),
        Hint::IsSymbolic => {}
    }
    call.finish(0)
}

fn text(call: &mut Call) -> Result<String, Stop> {
    let (start, len) = (call.pointer(1)?, call.number(2)?);
    Ok(String::from_utf8_lossy(&call.m.read_bytes(start, len)?).into_owned())
}

fn add_diversion(call: &mut Call, diversion: Diversion, follows: bool) -> Result<(), Stop> {
    if !call.world.hinted.enabled {
        return Ok(());
    }
    let name = text(call)?;
    let refuse = |why| Err(Stop::unsupported(format!("a hint for `{name}`, {why}")));
    let (hinted, image) = (&mut call.world.hinted, &call.m.image);
    let starts = Rc::clone(hinted.named.entry(name.clone()).or_insert_with(|| find(image, &name)));
    // A confirming run watches too, so that its calls do not count against a later path.
    let has_model = starts.iter().any(|&start| !hinted.watch(call.m, start));
    if !follows {
        return Ok(());
    } else if starts.is_empty() {
        return refuse("which is not among the test's symbols: it is misspelt, unused or inlined");
    } else if has_model {
        return refuse("which symx models itself");
    }
    let hints = Rc::make_mut(&mut call.local.script.hints);
    let has_run = |start| hinted.watched[start] || hints.ran_plain.contains(start);
    if diversion == Diversion::ReturnZero && starts.iter().any(has_run) {
        return refuse("which has hashed something already: give the hint first");
    }
    hints.diverted.extend(starts.iter().map(|&start| (start, diversion)));
    call.world.assumptions.insert(match diversion {
        Diversion::ReturnZero => "a neutralized hash only chooses a bucket",
        Diversion::Replacement(_) => "a replaced function acts as its replacement",
    });
    Ok(())
}

/// Every function with this name. A generic one has several.
fn find(image: &Image, name: &str) -> Rc<[Addr]> {
    if name.is_empty() {
        return Rc::default();
    }
    let mut found: Vec<_> = image.symbols().named(&[name]).iter().map(|(_, f)| f.start).collect();
    if found.is_empty() && name.contains('<') {
        // The mangled name of a trait's method is too unlike its path to search for.
        let functions = image.symbols().functions();
        found.extend(functions.filter(|f| f.name() == name).map(|f| f.start));
    }
    found.extend(image.library_symbol(name));
    found.into()
}

/// The model of every watched function.
pub(super) fn divert(call: &mut Call) -> Result<(), Stop> {
    let (script, start) = (&mut call.local.script, call.m.state.pc);
    match script.hints.diverted.get(&start) {
        Some(Diversion::ReturnZero) => return call.finish(0),
        Some(Diversion::Replacement(_)) if std::mem::take(&mut script.wants_original) => {}
        Some(&Diversion::Replacement(replacement)) => {
            call.m.jump(replacement);
            return Ok(());
        }
        None if script.hints.ran_plain.contains(&start) => {}
        None => _ = Rc::make_mut(&mut script.hints).ran_plain.insert(start),
    }
    call.m.decline_intercept();
    Ok(())
}

fn is_symbolic(call: &mut Call) -> Result<(), Stop> {
    let (start, len) = (call.pointer(1)?, call.number(2)?);
    let bytes = call.m.read_values(start, len)?;
    let symbolic = bytes.iter().any(|byte| matches!(byte, Value::Term(_)));
    if symbolic {
        call.world.assumptions.insert("the answer of `is_symbolic` does not change the result");
    }
    call.finish(symbolic.into())
}

/// The size of the block that a request for `size` bytes gets.
pub(in crate::world) fn allocation_size(call: &mut Call, size: Value) -> Value {
    if !call.local.script.hints.rounds_up {
        return size;
    }
    match call.m.range(size) {
        (least, most) if least < most && most <= MAX_ROUNDED => {
            call.world.assumptions.insert("no overflow stays within a rounded-up allocation");
            Value::Known(most)
        }
        _ => size,
    }
}
