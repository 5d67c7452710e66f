//! Proves that an input never ends, by coming back to a state that it has been in.
//!
//! The machine is deterministic, so what has led from a state to the same state will do so for ever.
//! Looking is slow, as it stops after each block. It is done now and then, for a short window.

use super::Run;
use crate::ir::Addr;
use crate::machine::{Fault, Stop};
use crate::outcome::FailureKind;
use crate::world;
use std::collections::BTreeSet;

impl Run<'_> {
    /// Follows the model for about `window` steps. If a state recurs, the machine is left at the
    /// head of its loop. Otherwise the task is as it was.
    pub fn find_cycle(&mut self, window: u64) -> Option<Box<Fault>> {
        let (suspended, info) = (self.m().suspend(), self.info.clone());
        self.m().reuse_new_slots();
        // The first turns may still differ, by where their heap blocks lie.
        let tries = [window / 8, window / 4, window].into_iter().map(|it| self.come_round(it));
        let blocks = tries.map_while(Result::ok).flatten().next();
        if let Some(blocks) = blocks.filter(|_| !world::has_read_time_stamp(&self.exec.m)) {
            let switches = self.info.local.switches();
            self.go_to_head(blocks);
            self.exec.threaded_cycle =
                (self.info.local.switches() != switches).then(|| info.local.elapsed());
            let message = "an endless loop: the program comes back to exactly the same state";
            return Some(Box::new(Fault::new(FailureKind::Hang, message)));
        }
        self.m().resume(suspended);
        self.info = info;
        None
    }

    /// Goes round a cycle of so many blocks, to the first one of its outermost loop that has a line.
    fn go_to_head(&mut self, blocks: usize) {
        let cycle = (0..blocks).map_while(|_| self.step_block().ok().map(|()| self.position()));
        let cycle: BTreeSet<_> = cycle.collect();
        let Some(&first) = cycle.first() else { return };
        let mut outermost = cycle.into_iter().take_while(|&(depth, _)| depth == first.0);
        let head = outermost.find(|&(_, pc)| !self.exec.m.image.locate(pc).is_empty());
        for _ in 0..blocks {
            if self.position() == head.unwrap_or(first) || self.step_block().is_err() {
                return;
            }
        }
    }

    fn position(&self) -> (usize, Addr) {
        (self.exec.m.state.frames.len(), self.exec.m.state.pc)
    }

    /// After how many blocks the present state recurs, if within `steps`. An error is the path's end.
    fn come_round(&mut self, steps: u64) -> Result<Option<usize>, Stop> {
        self.step_block()?;
        let (state, local) = (self.m().fork(), self.info.local.clone());
        let (until, mut blocks) = (self.exec.m.steps + steps, 0);
        while self.exec.m.steps < until {
            self.step_block()?;
            blocks += 1;
            if self.m().is_back_at(&state) && self.info.local.repeats(&local) {
                return Ok(Some(blocks));
            }
        }
        Ok(None)
    }

    /// Runs to the start of a later block.
    fn step_block(&mut self) -> Result<(), Stop> {
        let until = self.exec.m.steps + 1;
        loop {
            match self.resume(until, 0) {
                Stop::Paused | Stop::Watched => {}
                stop => _ = self.follow_model(stop)?,
            }
            if self.exec.m.steps >= until && self.exec.m.state.resume.is_none() {
                return Ok(());
            }
        }
    }
}
