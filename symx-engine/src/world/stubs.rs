//! The functions that a path has replaced with `stub!`.

use super::{Call, Registry};
use crate::expr::Width;
use crate::guest::table;
use crate::image::Copies;
use crate::ir::{Addr, Slot};
use crate::machine::{Intercept, Machine, Need, Stop};
use rustc_hash::FxHashMap;
use std::mem::offset_of;
use std::rc::Rc;
use std::sync::Arc;
use symx_abi::{Address, Asker, Stub, Text};

/// The replacement of each function, on one path. Paths for which it differs never merge.
#[derive(Clone, Default)]
pub struct Replacements(Option<Rc<FxHashMap<Addr, Addr>>>);

impl PartialEq for Replacements {
    fn eq(&self, other: &Self) -> bool {
        let is_shared = self.0.as_ref().map(Rc::as_ptr) == other.0.as_ref().map(Rc::as_ptr);
        is_shared || self.0 == other.0
    }
}

/// What all paths share about stubs.
pub struct Stubbed {
    /// The model of a function that another path has replaced.
    decline: Intercept,
    /// See [`Stub::pause`].
    pause: u64,
    /// The test's own stubs, by the names that it gave.
    named: Vec<(String, Arc<Copies>)>,
}

pub fn register(registry: &mut Registry) -> Stubbed {
    registry.function(table().hooks.stub, add);
    registry.function(table().hooks.unsupported, |call| {
        let what = call.pointer(0)?;
        Err(Stop::unsupported(read_text(call, what)?))
    });
    let decline = registry.unplaced(|call| {
        call.m.decline_intercept();
        Ok(())
    });
    Stubbed { decline, pause: 0, named: Vec::new() }
}

fn read_word(call: &mut Call, at: Addr) -> Result<u64, Stop> {
    let word = call.m.load(at, Width::W64)?;
    call.m.concrete(word, Need::Exact)
}

fn read_text(call: &mut Call, at: Addr) -> Result<String, Stop> {
    let (start, len) = (read_word(call, at)?, read_word(call, at.offset(8))?);
    Ok(String::from_utf8_lossy(&call.m.read_bytes(Addr(start), len)?).into_owned())
}

fn add(call: &mut Call) -> Result<(), Stop> {
    let at = call.pointer(0)?;
    let name = read_text(call, at.offset(offset_of!(Stub, name) as u64))?;
    let mut field = |offset: usize| read_word(call, at.offset(offset as u64));
    let asker = Asker::ALL.get(field(offset_of!(Stub, asker))? as usize);
    let stub = Stub {
        name: Text::new(&name),
        original: Address(field(offset_of!(Stub, original))? as *const ()),
        replacement: Address(field(offset_of!(Stub, replacement))? as *const ()),
        asker: *asker.ok_or_else(|| Stop::unsupported("a damaged stub"))?,
        pause: field(offset_of!(Stub, pause))? as isize,
    };
    let copies = Copies::of(&stub).map_err(Stop::unsupported)?;
    call.finish(0)?;
    let (stubbed, own) =
        (&mut call.world.stubbed, call.local.replacements.0.get_or_insert_default());
    stubbed.pause = stub.pause as u64;
    for &start in &copies.starts {
        call.m.code.redirect(start, stubbed.decline);
        Rc::make_mut(own).insert(start, Addr(stub.replacement.get()));
    }
    let is_new = !stubbed.named.iter().any(|(_, known)| Arc::ptr_eq(known, &copies));
    if is_new && stub.asker != Asker::Runtime {
        let reach = if copies.name.is_empty() { ", unless its own library inlined it" } else { "" };
        call.world.assumptions.insert(format!("`{name}` acts as its stub{reach}").leak());
        stubbed.named.push((name, copies));
    }
    Ok(())
}

/// Sends the machine to the replacement of the function that it has entered, if one holds.
pub(super) fn divert(call: &mut Call) -> Result<bool, Stop> {
    let own = call.local.replacements.0.as_ref();
    let Some(&replacement) = own.and_then(|own| own.get(&call.m.state.pc)) else {
        return Ok(false);
    };
    let thread = Addr(call.m.concrete(call.m.get(Slot::FS_BASE), Need::Exact)?);
    let paused = call.m.load(thread.offset(call.world.stubbed.pause), Width::W8)?;
    let holds = call.m.concrete(paused, Need::Exact)? == 0;
    if holds {
        call.m.jump(replacement);
    }
    Ok(holds)
}

impl Stubbed {
    /// Why a call may have escaped its stub, and where, given each instruction that has run.
    pub fn find_escape(
        &self,
        m: &Machine,
        mut instructions: impl Iterator<Item = Addr>,
    ) -> Option<(String, Addr)> {
        let own: Vec<_> = self.named.iter().filter(|(_, copies)| !copies.name.is_empty()).collect();
        for (name, copies) in &own {
            let doubtful = copies.doubtful.iter().find(|&&start| m.code.visits(start) > 0);
            if let Some(&at) = doubtful.or(copies.starts.first().filter(|_| !copies.is_described)) {
                let why = "whose copies cannot be told without its debug information and source";
                return Some((format!("a stub of `{name}`, {why}"), at));
            }
        }
        own.first()?;
        let in_std = own.iter().any(|(_, copies)| copies.is_std);
        instructions.find_map(|addr| {
            let mut frames = if in_std { m.image.locate(addr) } else { m.image.locate_user(addr) };
            let outermost = m.image.symbols().name(addr);
            frames.pop_if(|frame| Some(&frame.function) == outermost.as_ref());
            let is_inlined = |name: &str| frames.iter().any(|frame| may_be(&frame.function, name));
            let (name, _) = own.iter().find(|(_, copies)| is_inlined(&copies.name))?;
            Some((format!("a stub of `{name}`, which is also inlined"), addr))
        })
    }
}

/// Whether a frame's function may be the one at `path`. Line tables alone give it no path, and std's
/// mangling spells a method's otherwise than the test's does.
fn may_be(function: &str, path: &str) -> bool {
    let plain = |name: &str| {
        let name = name.split("::<").next().unwrap_or(name);
        name.replace(['<', '>'], "")
    };
    let bare = function.split('<').next().unwrap_or(function);
    plain(function) == plain(path) || plain(path).rsplit("::").next() == Some(bare)
}
