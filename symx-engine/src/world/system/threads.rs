//! Threads, under one schedule: each runs until it waits or its slice ends, and then the one that
//! has been ready longest does. When none is ready, the clock jumps to the next deadline.

mod steering;

use super::clock::Clock;
use super::futex::Key;
use super::signals::{AlternateStack, handles_faults};
use super::{Refusal, Reply, Request, errno, process, unsupported};
use crate::abi;
use crate::expr::{Term, Width};
use crate::ir::{Addr, Slot};
use crate::machine::{Frame, Machine, Position, Registers, Stop, Value};
use crate::outcome::FailureKind;
use crate::tuning::schedule::{SLICE, SLICE_TIME, YIELD_TIME};
use crate::world::{Call, Local, assumption};
use libc::*;
use std::rc::Rc;

const SYSCALL_LEN: u64 = 2;
/// Whether more threads than this can run at once depends on the machine.
const SURE_TO_START: usize = 1000;
/// What a thread shares with its maker.
const SHARED: c_int = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
const ID_WORDS: c_int = CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID;

/// How far the path has come.
#[derive(Clone, Copy, Default)]
pub struct Slice {
    /// The instructions that the running thread has had since it last started to run.
    steps: u64,
    pub switches: u32,
    pub clock_readings: u32,
}

/// It only picks the schedule and rules out cycles, so it keeps no two states apart.
impl PartialEq for Slice {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// What a thread sleeps for, besides its deadline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wait {
    Time,
    Futex {
        key: Key,
        bits: u32,
    },
    /// A change to any descriptor, after which it makes its system call again.
    Descriptors,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Identity {
    id: u32,
    /// The word that is cleared and woken when the thread ends.
    join_word: Option<Addr>,
    /// The deadline of a system call that is being made again.
    deadline: Option<Clock>,
    /// Absent while they are as the test's thread had them at its start.
    signals: Option<Signals>,
    name: Name,
    /// The head of the list of robust mutexes that it holds.
    robust_list: Option<Addr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Name {
    Inherited,
    Known([u8; 16]),
    Symbolic,
}

/// The sets have bit 0 for signal 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Signals {
    pub blocked: u64,
    /// Those that the thread has sent itself while they were blocked.
    pub pending: u64,
    pub stack: AlternateStack,
}

/// A thread that is not running.
#[derive(Clone, PartialEq)]
struct Parked {
    identity: Identity,
    pc: Addr,
    registers: Registers,
    frames: Vec<Frame>,
    position: Position,
    wait: Option<(Wait, Option<Clock>)>,
}

#[derive(Clone, PartialEq)]
pub struct Threads {
    running: Identity,
    /// In the order in which they stopped.
    parked: Vec<Rc<Parked>>,
    last_id: u32,
    /// Present if the caller picks each thread. Whether one is running.
    steered: Option<bool>,
}

impl Default for Threads {
    fn default() -> Self {
        let running = Identity {
            id: process::ID,
            join_word: None,
            deadline: None,
            signals: None,
            name: Name::Inherited,
            robust_list: None,
        };
        Self { running, parked: Vec::new(), last_id: process::ID, steered: None }
    }
}

impl Threads {
    pub fn registers(&self) -> impl Iterator<Item = Value> {
        let slots = || (0..Slot::REGISTERS as u16).map(Slot);
        self.parked.iter().flat_map(move |thread| {
            slots().map(|slot| thread.registers.get(slot)).chain(thread.position.values())
        })
    }

    pub fn each_term(&self, visit: &mut dyn FnMut(Term)) {
        for value in self.registers() {
            if let Value::Term(term) = value {
                visit(term);
            }
        }
    }

    /// Whether a parked thread is ready, and whether one will be once its deadline comes.
    pub fn outlook(&self) -> (bool, bool) {
        let waits = || self.parked.iter().map(|thread| thread.wait);
        (waits().any(|wait| wait.is_none()), waits().any(|wait| matches!(wait, Some((_, Some(_))))))
    }

    /// Readies up to `most` of the threads whose wait is `wanted`, and counts them.
    fn wake(&mut self, most: u64, wanted: impl Fn(Wait) -> bool) -> u64 {
        let sleepers = self.parked.iter_mut();
        let sleepers = sleepers.filter(|thread| thread.wait.is_some_and(|(wait, _)| wanted(wait)));
        sleepers.take(most as usize).map(|thread| Rc::make_mut(thread).wake(0)).count() as u64
    }

    /// Ends the waits whose deadline has come.
    fn expire(&mut self, now: Clock) {
        for thread in &mut self.parked {
            if let Some((wait, Some(deadline))) = thread.wait
                && deadline <= now
            {
                Rc::make_mut(thread).wake(if wait == Wait::Time { 0 } else { ETIMEDOUT });
            }
        }
    }
}

impl Parked {
    fn wake(&mut self, error: c_int) {
        if let Some((Wait::Descriptors, deadline)) = self.wait.take() {
            self.pc = Addr(self.pc.0 - SYSCALL_LEN);
            self.identity.deadline = deadline;
        } else {
            self.registers.set(abi::SYSCALL_RESULT, Value::Known(-i64::from(error) as u64));
        }
    }
}

fn threads(local: &mut Local) -> &mut Threads {
    Rc::make_mut(local.system.threads.get_or_insert_default())
}

pub fn id(call: &Call) -> u32 {
    call.local.system.threads.as_ref().map_or(process::ID, |threads| threads.running.id)
}

/// The model's id for a live thread of this process. glibc knows the test's by its real id.
pub fn find(call: &Call, id: c_int) -> Option<u32> {
    let id = if id as u32 == call.world.host.thread_id { process::ID } else { id as u32 };
    let mut parked = call.local.system.threads.iter().flat_map(|threads| &threads.parked);
    (id == self::id(call) || parked.any(|thread| thread.identity.id == id)).then_some(id)
}

pub fn were_started(call: &Call) -> bool {
    call.local.system.threads.as_ref().is_some_and(|threads| threads.last_id != process::ID)
}

pub fn signals(call: &Call) -> Signals {
    let host = &call.world.host;
    let changed = call.local.system.threads.as_ref().and_then(|threads| threads.running.signals);
    changed.unwrap_or(Signals { blocked: host.blocked, pending: 0, stack: host.alternate_stack })
}

pub fn set_signals(call: &mut Call, new: Signals) {
    if new != signals(call) {
        threads(call.local).running.signals = Some(new);
    }
}

/// Takes a set of signals out of those that are pending, in every thread.
pub fn discard_pending(call: &mut Call, set: u64) {
    let Some(threads) = &mut call.local.system.threads else { return };
    let Threads { running, parked, .. } = Rc::make_mut(threads);
    let all = parked.iter_mut().map(|thread| &mut Rc::make_mut(thread).identity).chain([running]);
    all.filter_map(|identity| identity.signals.as_mut()).for_each(|it| it.pending &= !set);
}

fn name(call: &Call) -> Name {
    call.local.system.threads.as_ref().map_or(Name::Inherited, |threads| threads.running.name)
}

pub fn get_name(request: &mut Request) -> Reply {
    let name = match name(request) {
        Name::Inherited => request.world.host.thread_name,
        Name::Known(name) => name,
        Name::Symbolic => return unsupported("reading a thread's symbolic name"),
    };
    let to = request.address(1)?;
    Ok(request.m.write_bytes(to, &name).map(|()| 0)?)
}

pub fn set_name(request: &mut Request) -> Reply {
    let from = request.address(1)?;
    let name = read_name(request, from)?;
    threads(request.local).running.name = name;
    Ok(0)
}

fn read_name(call: &mut Call, from: Addr) -> Result<Name, Stop> {
    let mut name = [0; 16];
    for (offset, byte) in (0..15).zip(&mut name) {
        match call.m.load(from.offset(offset), Width::W8)? {
            Value::Known(0) => break,
            Value::Known(known) => *byte = known as u8,
            Value::Term(_) => return Ok(Name::Symbolic),
        }
    }
    Ok(Name::Known(name))
}

pub fn set_robust_list(request: &mut Request) -> Reply {
    let (head, len) = (request.optional(0)?, request.long(1)?);
    if len != 24 {
        return errno(EINVAL);
    }
    threads(request.local).running.robust_list = head;
    Ok(0)
}

/// A signal that has a handler is no failure.
#[inline]
pub fn vet(local: &Local, stop: Stop) -> Stop {
    let is_signal = |kind| matches!(kind, FailureKind::Signal | FailureKind::StackOverflow);
    match stop {
        Stop::Fault(fault) if is_signal(fault.kind) && handles_faults(local) => {
            Stop::unsupported("a signal handler")
        }
        stop => stop,
    }
}

/// [`Machine::run`], but threads take turns.
#[inline]
pub fn run(m: &mut Machine, local: &mut Local, until: u64, watch: usize) -> Stop {
    while local.system.threads.as_ref().is_some_and(|threads| !threads.parked.is_empty()) {
        if local.system.slice.steps >= SLICE && m.state.resume.is_none() {
            park(m, local, m.state.pc, None);
            local.system.clock = local.system.clock.after(SLICE_TIME);
            if let Err(stop) = switch(m, local) {
                return stop;
            }
        }
        let (start, left) = (m.steps, SLICE.saturating_sub(local.system.slice.steps));
        let stop = m.run(until.min(start + left), watch);
        local.system.slice.steps += m.steps - start;
        if !matches!(stop, Stop::Paused) || m.steps >= until {
            return stop;
        }
    }
    m.run(until, watch)
}

fn park(m: &mut Machine, local: &mut Local, pc: Addr, wait: Option<(Wait, Option<Clock>)>) {
    m.drop_dead_frames();
    let (registers, frames) = (m.registers(), std::mem::take(&mut m.state.frames));
    let threads = threads(local);
    let identity = threads.running;
    let position = Position::default();
    threads.parked.push(Rc::new(Parked { identity, pc, registers, frames, position, wait }));
}

fn unpark(m: &mut Machine, threads: &mut Threads, index: usize) {
    let thread = Rc::unwrap_or_clone(threads.parked.remove(index));
    threads.running = thread.identity;
    m.set_registers(&thread.registers);
    m.state.frames = thread.frames;
    m.jump(thread.pc);
    m.set_position(&thread.position);
}

/// Runs the next thread, once the running one is parked or over.
fn switch(m: &mut Machine, local: &mut Local) -> Result<(), Stop> {
    let mut now = local.system.clock;
    let threads = threads(local);
    if let Some(is_running) = &mut threads.steered {
        *is_running = false;
        return Ok(());
    }
    let deadlines = threads.parked.iter().map(|thread| thread.wait.map_or(Some(now), |w| w.1));
    now = deadlines.flatten().min().map_or(now, |soonest| soonest.max(now));
    threads.expire(now);
    let ready = threads.parked.iter().position(|thread| thread.wait.is_none());
    let count = threads.parked.len();
    // A deadlock is shown where the last thread to wait does so.
    let Some(index) = ready.or(count.checked_sub(1)) else {
        return Err(Stop::fault(FailureKind::Exit, "the last thread exited"));
    };
    unpark(m, threads, index);
    local.system.idle += now.since(local.system.clock);
    local.system.clock = now;
    let slice = &mut local.system.slice;
    (slice.steps, slice.switches) = (0, slice.switches.wrapping_add(1));
    let message = match (ready, count) {
        (Some(_), _) => return Ok(()),
        (None, 1) => "deadlock: the only thread waits, and nothing can wake it".to_owned(),
        (None, _) => format!("deadlock: all {count} threads wait, and nothing can wake them"),
    };
    Err(Stop::fault(FailureKind::Deadlock, message))
}

/// Puts the running thread to sleep.
pub fn wait<T>(request: &mut Request, wait: Wait, deadline: Option<Clock>) -> Reply<T> {
    let Request { call, next } = request;
    if deadline.is_some() {
        call.world.assumptions.insert(assumption::CLOCK);
    }
    park(call.m, call.local, *next, Some((wait, deadline.filter(|it| it.comes()))));
    switch(call.m, call.local)?;
    Err(Refusal::Switched)
}

/// Waits for any descriptor to change, and tries again. Gives 0 after `timeout` nanoseconds.
pub fn wait_for_descriptors(request: &mut Request, timeout: Option<u64>) -> Reply {
    let now = request.local.system.clock;
    let deadline = end_of_retries(request).or(timeout.map(|timeout| now.after(timeout)));
    if deadline.is_some_and(|deadline| deadline <= now) {
        return Ok(0);
    }
    wait(request, Wait::Descriptors, deadline)
}

/// Forgets the deadline that [`wait_for_descriptors`] keeps between tries.
pub fn end_of_retries(call: &mut Call) -> Option<Clock> {
    call.local.system.threads.as_ref()?.running.deadline?;
    threads(call.local).running.deadline.take()
}

pub fn descriptors_changed(call: &mut Call) {
    if call.local.system.threads.is_some() {
        threads(call.local).wake(u64::MAX, |wait| wait == Wait::Descriptors);
    }
}

/// Readies up to `most` of the threads that wait for `at` and one of the bits, and counts them.
pub fn wake_futex(call: &mut Call, at: Key, most: u64, any_of: u32) -> u64 {
    if call.local.system.threads.is_none() {
        return 0;
    }
    let wanted =
        |wait| matches!(wait, Wait::Futex { key, bits } if key == at && bits & any_of != 0);
    threads(call.local).wake(most, wanted)
}

pub fn step_aside(request: &mut Request) -> Reply {
    let Request { call, next } = request;
    if call.local.system.threads.as_ref().is_none_or(|threads| threads.parked.is_empty()) {
        return Ok(0);
    }
    call.m.set(abi::SYSCALL_RESULT, Value::Known(0));
    park(call.m, call.local, *next, None);
    call.local.system.clock = call.local.system.clock.after(YIELD_TIME);
    switch(call.m, call.local)?;
    Err(Refusal::Switched)
}

pub fn spawn(request: &mut Request) -> Reply {
    let flags = request.int(0)?;
    if flags & CLONE_THREAD == 0 {
        return unsupported("a child process");
    } else if flags & !(ID_WORDS | CLONE_SETTLS | CLONE_SYSVSEM | CLONE_DETACHED) != SHARED {
        return unsupported(format!("`clone` flags {flags:#x}"));
    }
    let mut argument =
        |flag: c_int, index| (flags & flag != 0).then(|| request.address(index)).transpose();
    let id_words = [argument(CLONE_PARENT_SETTID, 2)?, argument(CLONE_CHILD_SETTID, 3)?];
    let (join_word, storage) = (argument(CLONE_CHILD_CLEARTID, 3)?, argument(CLONE_SETTLS, 4)?);
    let stack = request.long(1)?;
    if stack == 0 {
        return unsupported("a thread with no stack of its own");
    }
    let id = request.local.system.threads.as_ref().map_or(process::ID, |it| it.last_id) + 1;
    for word in id_words.into_iter().flatten() {
        request.write_int(word, id)?;
    }
    request.m.note_thread_stack(stack);
    let mut registers = request.m.registers();
    registers.set(abi::SYSCALL_RESULT, Value::Known(0));
    registers.set(Slot::RSP, Value::Known(stack));
    if let Some(storage) = storage {
        registers.set(Slot::FS_BASE, Value::Known(storage.0));
    }
    // The explorer takes an empty call stack for the end of the test.
    let frames = vec![Frame { returns_to: request.next, slot: Addr(stack.saturating_add(64)) }];
    let blocked = signals(request).blocked;
    let signals = Some(Signals { blocked, pending: 0, stack: AlternateStack::default() });
    let name = name(request);
    let identity = Identity { id, join_word, deadline: None, signals, name, robust_list: None };
    let position = Position::default();
    let thread = Parked { identity, pc: request.next, registers, frames, position, wait: None };
    request.world.assumptions.insert(assumption::SCHEDULE);
    let threads = threads(request.local);
    threads.last_id = id;
    threads.parked.push(Rc::new(thread));
    if threads.parked.len() > SURE_TO_START {
        request.world.assumptions.insert(assumption::MANY_THREADS);
    }
    Ok(id.into())
}

pub fn exit(request: &mut Request) -> Reply {
    if id(request) == process::ID {
        return Err(Stop::fault(FailureKind::Exit, "the test's thread exited").into());
    }
    let call = &mut *request.call;
    let Identity { join_word, robust_list, .. } = threads(call.local).running;
    if let Some(head) = robust_list
        && call.read_number(head, Width::W64)? != head.0
    {
        return unsupported("a thread that ends while it holds a robust mutex");
    }
    if let Some(word) = join_word {
        call.write_int(word, 0)?;
        wake_futex(call, Key { word, is_private: false }, 1, u32::MAX);
    }
    call.m.end_thread();
    switch(call.m, call.local)?;
    Err(Refusal::Switched)
}
