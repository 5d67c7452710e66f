//! What the control-flow graphs say of each address, and the order in which states should run.

use crate::analysis::{Flow, Function};
use crate::image::Image;
use crate::ir::{Addr, Block};
use crate::machine::{Frame, Machine, State};
use rustc_hash::FxHashMap;
use std::cmp::Ordering;
use std::hash::BuildHasher;
use std::rc::Rc;

/// One address. A modelled function's entry has the default.
#[derive(Clone, Copy, Default)]
pub struct Site {
    /// Tells functions apart.
    function: Addr,
    rank: u32,
    pub is_join: bool,
    /// Whether it leads only to a panic or the like.
    pub doomed: bool,
}

/// Where a state is, in all of its frames.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    frames: &'a [Frame],
    pc: Addr,
    waits_at: Option<u32>,
}

/// Where a state is in one frame, and the rank at which it waits if it is about to repeat a loop.
pub type Point = (Addr, Option<u32>);

impl<'a> Position<'a> {
    pub fn of(state: &'a State, waits_at: Option<u32>) -> Self {
        Self { frames: &state.frames, pc: state.pc, waits_at }
    }

    /// How many calls the two have in common.
    pub fn shared_depth(self, other: Self) -> usize {
        self.frames.iter().zip(other.frames).take_while(|(a, b)| a == b).count()
    }

    /// Where each is in the outermost frame in which they may differ.
    pub fn parting(self, other: Self) -> [Point; 2] {
        let depth = self.shared_depth(other);
        [self, other].map(|position| match position.frames.get(depth) {
            Some(frame) => (call_site(frame.returns_to), None),
            None => (position.pc, position.waits_at),
        })
    }
}

/// An address inside the call instruction. The one after it may belong to the next function.
pub fn call_site(returns_to: Addr) -> Addr {
    Addr(returns_to.0.wrapping_sub(1))
}

/// A hash of the program counter and the call stack.
pub fn context(state: &State) -> u64 {
    rustc_hash::FxBuildHasher.hash_one((state.pc, &state.frames))
}

/// A hash of the calls that lead to a frame.
pub fn scope(calls: &[Frame]) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(calls)
}

pub struct Sites {
    flow: Flow,
    known: FxHashMap<Addr, Site>,
    cuts: FxHashMap<Addr, Option<Rc<Block>>>,
    /// How many stubbed functions all this takes into account.
    redirected: usize,
}

impl Sites {
    pub fn new(image: Rc<Image>) -> Self {
        Self::with(image, &[])
    }

    fn with(image: Rc<Image>, redirected: &[Addr]) -> Self {
        let (known, cuts) = Default::default();
        Self { flow: Flow::new(image, redirected), known, cuts, redirected: redirected.len() }
    }

    /// A stub may return where its original only panics, which changes the graphs of its callers.
    fn notice_stubs(&mut self, m: &Machine) {
        if self.redirected != m.code.redirected.len() {
            *self = Self::with(Rc::clone(&m.image), &m.code.redirected);
        }
    }

    /// The function around `pc`, unless its code is not what runs there.
    pub fn function(&mut self, m: &mut Machine, pc: Addr) -> Option<Rc<Function>> {
        self.notice_stubs(m);
        let runs = !m.code.is_modelled(pc) && m.image.code(pc).is_some();
        runs.then(|| self.flow.function(pc, &mut |start| m.code.block(start)))
    }

    pub fn site(&mut self, m: &mut Machine, pc: Addr) -> Site {
        self.notice_stubs(m);
        if let Some(&site) = self.known.get(&pc) {
            return site;
        }
        let site = self.function(m, pc).map_or_else(Site::default, |function| Site {
            function: function.starts().next().unwrap_or(pc),
            rank: function.rank(pc),
            is_join: function.is_join(pc),
            doomed: function.doomed(pc),
        });
        self.known.insert(pc, site);
        site
    }

    /// The part of the running state's next block that lies before a join, if the block runs through one.
    pub fn cut(&mut self, m: &mut Machine) -> Option<Rc<Block>> {
        let pc = m.state.pc;
        if m.state.resume.is_some() {
            return None;
        } else if let Some(cut) = self.cuts.get(&pc) {
            return cut.clone();
        }
        let function = self.function(m, pc);
        let cut = function.and_then(|function| function.cut(&m.code.block(pc))).map(Rc::new);
        self.cuts.insert(pc, cut.clone());
        cut
    }

    /// The rank at which a state waits for the rest of its loop, having gone from `from` to `to`.
    pub fn wait(&mut self, m: &mut Machine, from: Addr, to: Addr) -> Option<u32> {
        self.site(m, to).is_join.then(|| self.function(m, to)?.back_edge(from, to))?
    }

    /// The state that is behind, and so should run first, is the lesser.
    pub fn compare(&mut self, m: &mut Machine, points: [Point; 2]) -> Ordering {
        if points[0] == points[1] {
            return Ordering::Equal;
        }
        let [a, b] = points.map(|(addr, waits_at)| {
            let site = self.site(m, addr);
            (site.function, waits_at.unwrap_or(site.rank), addr)
        });
        a.cmp(&b)
    }

    /// Whether the running state, which has just ended a block, should give way to one at `next`.
    /// `depth` is the number of calls that the two shared when it started.
    pub fn gives_way(
        &mut self,
        m: &mut Machine,
        waits_at: Option<u32>,
        next: Position,
        depth: usize,
    ) -> bool {
        if m.state.frames.len() < depth {
            return true;
        }
        let points = Position::of(&m.state, waits_at).parting(next);
        match self.compare(m, points) {
            Ordering::Less => false,
            Ordering::Equal => true,
            Ordering::Greater => self.site(m, m.state.pc).is_join,
        }
    }
}
