//! Lets the caller pick which thread runs. It numbers them from 0, in the order of their starts.

use super::{Parked, Wait, park, process, threads, unpark};
use crate::ir::{Addr, Slot};
use crate::machine::{Machine, Value};
use crate::world::Local;
use std::rc::Rc;

impl Parked {
    fn number(&self) -> usize {
        (self.identity.id - process::ID) as usize
    }
}

impl Local {
    /// From now on no thread runs after one that waits or ends, until [`Self::switch_to`].
    pub fn steer(&mut self) {
        threads(self).steered = Some(true);
    }

    fn parked(&self) -> impl Iterator<Item = &Parked> {
        self.system.threads.iter().flat_map(|threads| &threads.parked).map(|thread| &**thread)
    }

    pub fn running_thread(&self) -> Option<usize> {
        let threads = self.system.threads.as_ref().filter(|it| it.steered == Some(true))?;
        Some((threads.running.id - process::ID) as usize)
    }

    /// Each thread that is alive and not running, and whether it waits in the kernel.
    pub fn other_threads(&self) -> impl Iterator<Item = (usize, bool)> {
        self.parked().map(|thread| (thread.number(), thread.wait.is_some()))
    }

    /// The stack pointer and the thread pointer of a thread that is not running.
    pub fn pointers_of(&self, number: usize) -> Option<[Value; 2]> {
        let thread = self.parked().find(|thread| thread.number() == number)?;
        Some([Slot::RSP, Slot::FS_BASE].map(|slot| thread.registers.get(slot)))
    }

    /// The thread must be alive.
    pub fn switch_to(&mut self, m: &mut Machine, number: usize) {
        match self.running_thread() {
            Some(running) if running == number => return,
            Some(_) => {
                let position = m.position();
                park(m, self, m.state.pc, None);
                let parked = threads(self).parked.last_mut().expect("it has just been parked");
                Rc::make_mut(parked).position = position;
            }
            None => {}
        }
        let index = self.parked().position(|it| it.number() == number).expect("it is alive");
        let threads = threads(self);
        threads.steered = Some(true);
        unpark(m, threads, index);
    }

    /// The threads that wait on a futex, in the order in which they would be woken.
    pub fn waiters_on(&self, word: Addr) -> impl Iterator<Item = usize> {
        let waits = move |thread: &&Parked| matches!(thread.wait, Some((Wait::Futex { key, .. }, _)) if key.word == word);
        self.parked().filter(waits).map(Parked::number)
    }

    /// Puts a thread at the head of whatever queue it waits in.
    pub fn wake_first(&mut self, number: usize) {
        let index = self.parked().position(|it| it.number() == number).unwrap_or_default();
        threads(self).parked[..=index].rotate_right(1);
    }

    /// Moves the clock on by `nanoseconds`, or with `None` by any time, but not past a deadline. Gives
    /// whether a wait has ended.
    pub fn pass_time(&mut self, nanoseconds: Option<u64>) -> bool {
        let before = self.system.clock;
        let soonest = self.parked().filter_map(|thread| thread.wait?.1).min();
        let wanted = nanoseconds.map(|it| before.after(it));
        let now = soonest.into_iter().chain(wanted).min().map_or(before, |it| it.max(before));
        self.system.clock = now;
        if nanoseconds.is_none() {
            self.system.idle += now.since(before);
        }
        let is_due = soonest.is_some_and(|deadline| deadline <= now);
        if is_due {
            threads(self).expire(now);
        }
        is_due
    }
}
