//! Copies each function when it is first called, and links the copies to each other.

use super::View;
use super::arena::Arena;
use super::emit::{self, Edge, JUMP, PARK_R11, Text};
use super::plan::{Plan, Site};
use super::program::Program;
use super::routines::{self, Routines};
use crate::image::Function;
use crate::ir::Addr;
use crate::tuning::fuzz::{MAX_EDGES, MAX_SITES};
use rustc_hash::{FxHashMap, FxHashSet};
use std::sync::{Mutex, PoisonError};

/// The room that is kept for what a copy's exits need.
const STUB: u64 = 32;

/// Where direct calls of an address go.
enum Link {
    /// To code that copies the function first. These are the ends of the calls.
    Waiting(u64, Vec<u64>),
    Copied(u64),
    /// To code that leads to the original.
    Original(u64),
}

pub struct Copies {
    pub program: Program,
    arena: &'static Arena,
    pub routines: Routines,
    /// The first free byte of code.
    end: u64,
    links: [FxHashMap<u64, Link>; 2],
    /// Where they used to go. Each of these places jumps to the latest.
    replaced: [FxHashMap<u64, Vec<u64>>; 2],
    /// Where each counted edge leads.
    pub edges: Vec<Addr>,
    pub siblings: Vec<Option<u32>>,
    /// The number of each function's first.
    pub first_edges: Vec<u32>,
    edge_numbers: FxHashMap<(u64, Edge), u32>,
    pub sites: Vec<Site>,
    site_numbers: FxHashMap<Addr, u32>,
    watched: FxHashSet<Addr>,
    /// The functions that have been copied with counters, in order.
    pub entered: Vec<Addr>,
    /// The functions that have had a stub, which only the original obeys.
    stubbed: FxHashSet<u64>,
}

// SAFETY: what it refers to is never freed, and is used under the lock.
unsafe impl Send for Copies {}

static COPIES: Mutex<Option<Copies>> = Mutex::new(None);

pub fn with_copies<T>(work: impl FnOnce(&mut Copies) -> T) -> T {
    let mut copies = COPIES.lock().unwrap_or_else(PoisonError::into_inner);
    work(copies.as_mut().expect("an observer has started"))
}

impl Copies {
    pub fn install(program: Program, arena: &'static Arena) {
        let mut text = Text::at(arena.code().start);
        let routines = Routines::write(&mut text, arena);
        arena.write_code(text.start, &text.bytes);
        *COPIES.lock().unwrap_or_else(PoisonError::into_inner) = Some(Self {
            program,
            arena,
            routines,
            end: text.here(),
            links: Default::default(),
            replaced: Default::default(),
            edges: Vec::new(),
            siblings: Vec::new(),
            first_edges: Vec::new(),
            edge_numbers: FxHashMap::default(),
            sites: Vec::new(),
            site_numbers: FxHashMap::default(),
            watched: FxHashSet::default(),
            entered: Vec::new(),
            stubbed: FxHashSet::default(),
        });
        crate::native::watch_stubs(|start| with_copies(|copies| copies.give_up(start.0)));
    }

    /// The address of an edge's counter, unless there are too many.
    pub fn counter(&mut self, edge: (u64, Edge), target: Addr) -> Option<u64> {
        if !self.edge_numbers.contains_key(&edge) && self.edges.len() < MAX_EDGES {
            let (number, other) =
                (self.edges.len() as u32, edge.1.opposite().map(|it| (edge.0, it)));
            let sibling = other.and_then(|other| self.edge_numbers.get(&other).copied());
            sibling.inspect(|&sibling| self.siblings[sibling as usize] = Some(number));
            self.edge_numbers.insert(edge, number);
            self.edges.push(target);
            self.siblings.push(sibling);
        }
        Some(self.arena.counter(*self.edge_numbers.get(&edge)?))
    }

    /// The number of a comparison, if this view logs it.
    pub fn logged(&mut self, view: View, site: &Site) -> Option<u32> {
        if view == View::Edges && !self.watched.contains(&site.addr) {
            return None;
        }
        if !self.site_numbers.contains_key(&site.addr) && self.sites.len() < MAX_SITES {
            self.site_numbers.insert(site.addr, self.sites.len() as u32);
            self.sites.push(*site);
        }
        self.site_numbers.get(&site.addr).copied()
    }

    pub fn watch(&mut self, site: u32) {
        let addr = self.sites[site as usize].addr;
        if self.watched.insert(addr)
            && let Some(function) = self.program.function_at(addr)
        {
            self.copy(View::Edges, function);
        }
    }

    /// Where a direct call of `addr` goes from now on.
    pub fn called(&mut self, view: View, addr: Addr) -> u64 {
        if !matches!(
            self.links[view as usize].get(&addr.0),
            Some(Link::Copied(_) | Link::Original(_))
        ) {
            let function = self.program.function_at(addr).filter(|it| it.start == addr);
            if function.and_then(|function| self.copy(view, function)).is_none() {
                self.use_original(view, addr.0);
            }
        }
        match self.links[view as usize].get(&addr.0) {
            Some(&(Link::Copied(to) | Link::Original(to))) => to,
            _ => addr.0,
        }
    }

    /// The same for an indirect call or jump.
    pub fn reached(&mut self, view: View, addr: Addr) -> u64 {
        if !self.arena.text().contains(&addr.0) {
            return addr.0;
        }
        let direct = self.called(view, addr);
        self.arena.redirection(view, addr.0).unwrap_or(direct)
    }

    fn give_up(&mut self, start: u64) {
        if self.stubbed.insert(start) {
            self.use_original(View::Edges, start);
            self.use_original(View::Comparisons, start);
        }
    }

    fn use_original(&mut self, view: View, addr: u64) {
        let imported =
            self.program.imported_by(Addr(addr)).filter(|_| !self.stubbed.contains(&addr));
        let stand_in = routines::stand_in(view, imported.unwrap_or(addr));
        let mut text = Text::at(self.end);
        text.leap(stand_in.unwrap_or(addr));
        if self.place(&text, 0) {
            self.relink(view, addr, Link::Original(text.start), text.start);
        }
    }

    fn place(&mut self, text: &Text, spare: u64) -> bool {
        let fits = text.is_valid && text.here() + spare + STUB <= self.arena.code().end;
        if fits {
            self.arena.write_code(text.start, &text.bytes);
            self.end = text.here();
        }
        fits
    }

    fn copy(&mut self, view: View, function: Function) -> Option<()> {
        let start = function.start.0;
        let plan = Plan::of(&self.program, function).filter(|_| !self.stubbed.contains(&start))?;
        self.first_edges.push(self.edges.len() as u32);
        let draft = emit::copy(self, &plan, view, self.end.next_multiple_of(16));
        self.arena.set_used(self.edges.len(), self.sites.len());
        self.place(&draft.text, STUB * draft.exits.len() as u64).then_some(())?;
        for (original, copy) in draft.returns {
            self.arena.note_return(copy, original);
        }
        for (end, target) in draft.exits {
            let to = self.link(view, target, end);
            self.aim(end, to);
        }
        for (original, copy) in draft.cases {
            self.arena.redirect(view, original, copy);
        }
        self.relink(view, start, Link::Copied(draft.direct), draft.text.start);
        self.entered.extend((view == View::Edges && !plan.is_quiet).then_some(function.start));
        Some(())
    }

    /// Where the call that ends at `end` goes for now.
    fn link(&mut self, view: View, target: u64, end: u64) -> u64 {
        if !self.links[view as usize].contains_key(&target) {
            if self.arena.text().contains(&target) {
                let mut text = Text::at(self.end);
                text.put(PARK_R11);
                text.refer(&[0x4c, 0x8d, 0x1d], target); // lea r11, [target]
                text.refer(JUMP, self.routines.copy_and_jump[view as usize]);
                self.place(&text, 0);
                self.links[view as usize].insert(target, Link::Waiting(text.start, Vec::new()));
            } else {
                self.use_original(view, target);
            }
        }
        match self.links[view as usize].get_mut(&target).expect("there was room for it") {
            Link::Waiting(stub, ends) => {
                ends.push(end);
                *stub
            }
            Link::Copied(to) | Link::Original(to) => *to,
        }
    }

    /// Sends all calls of `addr` to a new place.
    fn relink(&mut self, view: View, addr: u64, link: Link, indirect: u64) {
        let (Link::Waiting(to, _) | Link::Copied(to) | Link::Original(to)) = link;
        match self.links[view as usize].insert(addr, link) {
            Some(Link::Waiting(_, ends)) => ends.into_iter().for_each(|end| self.aim(end, to)),
            Some(Link::Copied(old) | Link::Original(old)) => {
                let all = self.replaced[view as usize].entry(addr).or_default();
                all.push(old);
                for old in all.clone() {
                    self.arena.write_code(old, JUMP);
                    self.aim(old + 5, to);
                }
            }
            None => {}
        }
        if self.arena.text().contains(&addr) {
            self.arena.redirect(view, addr, indirect);
        }
    }

    fn aim(&self, end: u64, to: u64) {
        self.arena.write_code(end - 4, &(to.wrapping_sub(end) as u32).to_le_bytes());
    }
}
