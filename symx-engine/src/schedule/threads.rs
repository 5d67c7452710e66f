//! All that one run knows of its threads. A copy shares what neither changes.

use super::atomics::{Location, Sequence, View};
use super::clock::Clock;
use super::code::{Code, is_plain};
use super::operation::{Doing, Operation};
use super::races::{Access, Manner, Shadow};
use crate::ir::Addr;
use crate::machine::{Machine, Stop, Trie};
use crate::outcome::FailureKind;
use crate::tuning::schedule::{LONGEST_ACCESS, MOST_THREADS, WATCHED_LOCATIONS, WORD_COST};
use crate::world::Local;
use std::hash::{BuildHasher, Hash};
use std::ops::Range;
use std::rc::Rc;

/// The size of the parts of a stack that are lent.
const PAGE: u64 = 256;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Next {
    /// It can run on without a choice being made, unless it waits in the kernel.
    #[default]
    Runs,
    Does(Operation),
    Joins(usize),
    /// The test has returned.
    Finishes,
    Ended,
}

#[derive(Clone, Default)]
pub struct Thread {
    pub view: View,
    /// The operations that must come before its next one in any equivalent run.
    pub after: Clock,
    pub next: Next,
    pub stack: Range<u64>,
    /// Its `pthread_t`.
    pub pointer: u64,
    /// Its time at its last recorded access.
    last_access: u32,
    /// How often it has changed a location.
    pub changes: u32,
    /// The locations that it has used lately, with their versions then.
    pub watched: Vec<(Addr, u32)>,
    /// Whether its last operation was a `SeqCst` update, which on x86 is a fence too.
    pub has_just_fenced: bool,
}

/// What a thread has done before at some call stack.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Habit {
    /// The version of the location that it read, and its own count of changes.
    pub saw: Option<(u32, u32)>,
    pub turns: u32,
    /// Whether it has had its stale read or its spurious event.
    pub has_deviated: bool,
}

#[derive(Clone)]
pub struct Threads {
    pub all: Vec<Rc<Thread>>,
    /// The one that runs, or ran last.
    pub running: usize,
    /// Those that wait in the kernel, a bit for each.
    pub asleep: u64,
    /// The operation that has been chosen, until it is done.
    pub doing: Option<Doing>,
    /// Whether the last operation was part of an indivisible call that is still going on.
    pub is_mid_call: bool,
    /// The instructions since the running thread's last operation.
    pub slice: u64,
    /// How often a spinning thread has been made to go on since a location last changed.
    pub idle_turns: u32,
    pub locations: Trie<Location>,
    pub sequence: Sequence,
    pub habits: Trie<Habit>,
    shadow: Shadow,
}

pub fn hash(value: impl Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(value)
}

pub fn name(thread: usize) -> String {
    if thread == 0 { "the test's thread".into() } else { format!("thread {thread}") }
}

impl Threads {
    pub fn new(m: &Machine) -> Self {
        let (view, stack) = (View::new(0, Clock::default()), m.image.stack());
        let first = Thread { view, stack: stack.limit.0..stack.top.0, ..Thread::default() };
        Self {
            all: vec![Rc::new(first)],
            running: 0,
            asleep: 0,
            doing: None,
            is_mid_call: false,
            slice: 0,
            idle_turns: 0,
            locations: Trie::default(),
            sequence: Sequence::default(),
            habits: Trie::default(),
            shadow: Shadow::default(),
        }
    }

    pub fn own(&self) -> &Thread {
        &self.all[self.running]
    }

    pub fn own_mut(&mut self) -> &mut Thread {
        Rc::make_mut(&mut self.all[self.running])
    }

    /// Whether all that any other thread has done comes before the running one's next step.
    pub fn is_alone(&self) -> bool {
        let own = self.own();
        self.all.iter().enumerate().all(|(number, other)| {
            number == self.running
                || other.next == Next::Ended
                    && other.last_access <= own.view.clock.get(number)
                    && other.after.get(number) <= own.after.get(number)
        })
    }

    pub fn version(&self, addr: Addr) -> u32 {
        self.locations.get(hash(addr)).map_or(0, |it| it.version)
    }

    /// The location, with what an operation on it needs.
    pub fn location(&mut self, addr: Addr) -> (&mut Location, &mut View, &mut Sequence) {
        if self.locations.get(hash(addr)).is_none() {
            self.locations.insert(hash(addr), Location::default());
        }
        let location = self.locations.get_mut(hash(addr)).expect("it is there");
        (location, &mut Rc::make_mut(&mut self.all[self.running]).view, &mut self.sequence)
    }

    /// Lets a change to the location end the running thread's next wait.
    pub fn watch(&mut self, addr: Addr) {
        let version = self.version(addr);
        let watched = &mut self.own_mut().watched;
        watched.retain(|it| it.0 != addr);
        watched.push((addr, version));
        watched.drain(..watched.len().saturating_sub(WATCHED_LOCATIONS));
    }

    pub fn habit(&self, thread: usize, operation: &Operation) -> Habit {
        self.habits.get(hash((thread, operation.site, operation.addr))).copied().unwrap_or_default()
    }

    pub fn set_habit(&mut self, operation: &Operation, habit: Habit) {
        self.habits.insert(hash((self.running, operation.site, operation.addr)), habit);
    }

    /// Whether only the running thread is known to use this address, or nothing can write to it.
    #[inline]
    pub fn is_private(&self, m: &Machine, code: &Code, addr: Addr) -> bool {
        if self.own().stack.contains(&addr.0) {
            return !code.lent.contains(&(addr.0 / PAGE));
        }
        !m.is_modelled(addr)
            && m.image.region(addr).is_some_and(|it| it.constant_bytes(addr).is_some())
    }

    /// Learns that the running thread uses these bytes, if they are in another's stack.
    pub fn note_loan(&self, code: &mut Code, addr: u64, len: u64) {
        let is_lent =
            |(number, it): (usize, &Rc<Thread>)| number != self.running && it.stack.contains(&addr);
        if self.all.iter().enumerate().any(is_lent) {
            let pages = addr / PAGE..(addr + len).div_ceil(PAGE);
            code.lessons += pages.filter(|&page| code.lent.insert(page)).count() as u64;
        }
    }

    /// Records an access by the running thread. A race fails it, or else shows what is atomic.
    pub fn record(&mut self, m: &Machine, code: &mut Code, mut access: Access) -> Result<(), Stop> {
        let (addr, len) = (access.touch.addr.0, access.touch.len);
        if len > LONGEST_ACCESS && access.manner != Manner::Free {
            return Err(Stop::unsupported("an access of over 1 MiB among threads"));
        }
        self.note_loan(code, addr, len);
        access.touch.len = len.min(LONGEST_ACCESS);
        code.work += WORD_COST * access.touch.len.div_ceil(8);
        if self.own().last_access != self.own().view.now() {
            self.own_mut().last_access = self.own().view.now();
        }
        let Some(earlier) = self.shadow.add(access, &self.all[self.running].view.clock) else {
            return Ok(());
        };
        let is_sure = |it: &Access| match it.manner {
            Manner::Plain => it.touch.is_exact && is_plain(&m.image, it.at),
            manner => manner != Manner::Unsure,
        };
        if m.checks_all()
            && (access.manner == Manner::Free || is_sure(&access) && is_sure(&earlier))
        {
            return Err(race(m, &access, &earlier));
        }
        let plain = [access, earlier]
            .into_iter()
            .filter(|it| matches!(it.manner, Manner::Plain | Manner::Free));
        plain.for_each(|it| code.doubt(&m.image, it.at));
        Ok(())
    }

    /// Catches up with what a system call or the clock has done. Those woken come `after` that.
    pub fn refresh(&mut self, m: &Machine, local: &Local, after: &Clock) -> Result<(), Stop> {
        let (mut asleep, mut alive) = (0, local.running_thread().map_or(0, |it| 1u64 << it));
        for (number, waits) in local.other_threads() {
            if number == self.all.len() {
                self.start(m, local)?;
            }
            alive |= 1 << number;
            asleep |= u64::from(waits) << number;
            if !waits && self.asleep >> number & 1 == 1 {
                Rc::make_mut(&mut self.all[number]).after.join(after);
            }
        }
        self.asleep = asleep;
        if alive >> self.running & 1 == 0 {
            self.own_mut().next = Next::Ended;
        }
        Ok(())
    }

    fn start(&mut self, m: &Machine, local: &Local) -> Result<(), Stop> {
        let number = self.all.len();
        if number == MOST_THREADS {
            return Err(Stop::unsupported("the schedules of over 64 threads"));
        }
        let [rsp, pointer] = local.pointers_of(number).expect("it is new").map(|it| m.example(it));
        let Some(stack) = m.guarded_stack(rsp - 1) else {
            return Err(Stop::unsupported("the schedules of a thread whose stack has no guard"));
        };
        // glibc hands the stack of an ended thread to the next.
        for earlier in self.all.iter_mut().filter(|it| it.stack == stack) {
            self.shadow.forget(&stack);
            Rc::make_mut(earlier).stack = 0..0;
        }
        let parent = self.own_mut();
        let (view, after) = (View::new(number, parent.view.release()), parent.after.clone());
        self.all.push(Rc::new(Thread { view, after, stack, pointer, ..Thread::default() }));
        Ok(())
    }

    /// Every operation so far.
    pub fn everything(&self) -> Clock {
        let mut all = Clock::default();
        self.all.iter().for_each(|thread| all.join(&thread.after));
        all
    }
}

#[cold]
fn race(m: &Machine, later: &Access, earlier: &Access) -> Stop {
    let describe = |it: &Access| {
        let action = match (it.manner, it.touch.writes) {
            (Manner::Free, _) => "frees",
            (Manner::Atomic, true) => "atomically writes",
            (Manner::Atomic, false) => "atomically reads",
            (_, true) => "writes",
            (_, false) => "reads",
        };
        let place = m.image.first_user_location([it.at, it.owner].into_iter());
        let place = place.map(|it| format!(" at {it}")).unwrap_or_default();
        let plural = if it.touch.len == 1 { "" } else { "s" };
        format!("{} {action} {} byte{plural}{place}", name(it.thread), it.touch.len)
    };
    let message =
        format!("data race: {}, and {}, in no fixed order", describe(earlier), describe(later));
    Stop::fault(FailureKind::DataRace, message)
}
