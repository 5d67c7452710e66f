//! Runs the threads until a choice has to be made between them.

use super::code::{Code, Role, Spin};
use super::operation::{Effect, KERNEL, Kind, Operation, Part, Patience};
use super::races::Manner;
use super::threads::{Habit, Next, Threads};
use super::watch::Watch;
use crate::abi;
use crate::exec::Run;
use crate::ir::Addr;
use crate::machine::{Machine, Need, Stop, Touch, Value};
use crate::outcome::FailureKind;
use crate::tuning::schedule::*;
use crate::world::{self, TEST_RETURN};
use libc::*;
use std::rc::Rc;

/// The system calls that concern no other thread, or that the kernel's model orders by itself.
const UNSHARED: [c_long; 18] = [
    SYS_clone,
    SYS_clone3,
    SYS_exit,
    SYS_mmap,
    SYS_munmap,
    SYS_mprotect,
    SYS_madvise,
    SYS_gettid,
    SYS_getpid,
    SYS_sigaltstack,
    SYS_rt_sigprocmask,
    SYS_set_robust_list,
    SYS_prctl,
    SYS_nanosleep,
    SYS_clock_nanosleep,
    SYS_clock_gettime,
    SYS_getrandom,
    SYS_sched_getaffinity,
];

/// Why the caller has control again. Any other cause is a [`Stop`].
pub enum Point {
    /// One of these threads, a bit for each, is to do its operation. There is at least one.
    Choice(u64),
    Done(Operation, Effect),
}

/// Runs a model, and gives what it has accessed.
pub fn run_model(run: &mut Run, stop: Stop) -> Result<Vec<(Touch, Manner)>, Stop> {
    let (m, world, local) = (&mut run.exec.m, &mut run.exec.world, &mut run.info.local);
    let block = Addr(m.example(m.argument(0)));
    let size = m.live_size(block);
    let (result, touches) = m.touches_of(|m| match stop {
        Stop::Intercept(which) => world.intercept(m, local, which),
        Stop::Syscall(next) => world.syscall(m, local, next),
        _ => unreachable!("only these stops are modelled"),
    });
    let freed = size.filter(|_| m.live_size(block).is_none());
    let freed = freed.map(|size| (Touch::write(block, size), Manner::Free));
    result.map(|()| touches.into_iter().map(|it| (it, Manner::Plain)).chain(freed).collect())
}

impl Threads {
    /// With `must_finish`, the threads that outlive the test get no more steps.
    pub fn advance(
        &mut self,
        run: &mut Run,
        code: &mut Code,
        must_finish: bool,
    ) -> Result<Point, Stop> {
        let until = run.exec.m.steps + QUANTUM;
        loop {
            if self.doing.is_some() {
                if let Some(done) = self.go_on(run, code)? {
                    return Ok(done);
                }
                continue;
            }
            let count = self.all.len();
            let mut in_turn = (0..count).map(|offset| (self.running + offset) % count);
            if let Some(thread) = in_turn.find(|&thread| self.is_free(thread)) {
                self.switch_to(run, thread);
                self.run_thread(run, code, until)?;
                continue;
            }
            let is_enabled = |thread: &usize| match &self.all[*thread].next {
                Next::Does(operation) => self.is_enabled(&mut run.exec.m, *thread, operation),
                _ => false,
            };
            let enabled = (0..count).filter(is_enabled).fold(0, |set, thread| set | 1 << thread);
            if self.all[0].next == Next::Finishes && (enabled == 0 || must_finish) {
                self.switch_to(run, 0);
                let stop = run.exec.m.run(0, 0);
                return Err(run_model(run, stop).err().unwrap_or(Stop::Finished));
            } else if enabled != 0 {
                return Ok(Point::Choice(enabled));
            } else if let Some(thread) = self.wait_for_time(run)? {
                return Ok(Point::Choice(1 << thread));
            }
        }
    }

    fn is_free(&self, thread: usize) -> bool {
        match self.all[thread].next {
            Next::Runs => self.asleep >> thread & 1 == 0,
            Next::Joins(other) => self.all[other].next == Next::Ended,
            _ => false,
        }
    }

    pub fn switch_to(&mut self, run: &mut Run, thread: usize) {
        if std::mem::replace(&mut self.running, thread) != thread {
            (self.slice, self.is_mid_call) = (0, false);
        }
        run.info.local.switch_to(&mut run.exec.m, thread);
    }

    /// No thread can run. Ends a timed wait, or gives a spinning thread that is to go on regardless.
    fn wait_for_time(&mut self, run: &mut Run) -> Result<Option<usize>, Stop> {
        let (count, everything) = (self.all.len(), self.everything());
        let spins = |&thread: &usize| matches!(self.all[thread].next, Next::Does(it) if it.patience != Patience::None);
        let spinning = (1..=count).map(|offset| (self.running + offset) % count).find(spins);
        let time = spinning.map(|_| YIELD_TIME << self.idle_turns.min(20));
        if run.info.local.pass_time(time) {
            return self.refresh(&run.exec.m, &run.info.local, &everything).map(|()| None);
        }
        let Some(thread) = spinning else {
            let mut waiting = (0..count).filter(|&it| self.all[it].next != Next::Ended);
            let number = waiting.clone().count();
            let is_at_a_lock = |&it: &usize| matches!(self.all[it].next, Next::Does(_));
            let shown = waiting.clone().rfind(is_at_a_lock).or_else(|| waiting.next_back());
            self.switch_to(run, shown.unwrap_or_default());
            let message = match number {
                1 => "deadlock: the only thread waits, and nothing can wake it".to_owned(),
                _ => format!("deadlock: all {number} threads wait, and nothing can wake them"),
            };
            return Err(Stop::fault(FailureKind::Deadlock, message));
        };
        self.idle_turns += 1;
        if self.idle_turns > MOST_IDLE_TURNS {
            self.switch_to(run, thread);
            return Err(Stop::unsupported(
                "a schedule in which a thread spins, and no other can run",
            ));
        }
        Rc::make_mut(&mut self.all[thread]).after.join(&everything);
        Ok(Some(thread))
    }

    /// Does the chosen operation. Gives nothing if it was no step of the schedule.
    fn go_on(&mut self, run: &mut Run, code: &mut Code) -> Result<Option<Point>, Stop> {
        let doing = self.doing.as_ref().expect("one has been chosen");
        let (operation, way, is_idle) = (doing.operation, doing.way, doing.is_idle);
        let (version, is_repeat) = (self.version(operation.addr), self.is_repeat(&operation));
        let effect = self.perform(run, code)?;
        self.doing = None;
        self.is_mid_call = operation.part != Part::Whole;
        self.own_mut().next = Next::Runs;
        let has_changed = self.version(operation.addr) != version;
        if has_changed {
            self.own_mut().changes += 1;
            self.idle_turns = 0;
        }
        if operation.patience != Patience::None {
            let mut watched = self.own().watched.clone();
            watched.retain(|&(addr, version)| self.version(addr) == version);
            self.own_mut().watched = watched;
        }
        if operation.kind != Kind::Pause {
            self.watch(operation.addr);
            let old = self.habit(self.running, &operation);
            let saw = (!has_changed && way == 0).then(|| (version, self.own().changes));
            let turns = if is_repeat && saw.is_some() { old.turns + 1 } else { 0 };
            self.set_habit(
                &operation,
                Habit { saw, turns, has_deviated: old.has_deviated || way > 0 },
            );
            match code.spins.get(&operation.site) {
                Some(Spin::GivesUp) if is_idle && has_changed => {
                    code.learn_spin(operation.site, Spin::Writes)
                }
                Some(Spin::GivesUp) if turns >= ENDLESS_TURNS => {
                    code.learn_spin(operation.site, Spin::Endless)
                }
                None if turns + 1 >= SPIN_TURNS => code.learn_spin(operation.site, Spin::GivesUp),
                _ => {}
            }
        }
        if !is_idle {
            self.slice = 0;
        }
        Ok((!is_idle).then_some(Point::Done(operation, effect)))
    }

    /// Whether the running thread would read what it read here last time, having changed nothing since.
    fn is_repeat(&self, operation: &Operation) -> bool {
        let now = (self.version(operation.addr), self.own().changes);
        operation.may_spin() && self.habit(self.running, operation).saw == Some(now)
    }

    /// Runs the running thread until it has something else to do next, or has run a model.
    fn run_thread(&mut self, run: &mut Run, code: &mut Code, until: u64) -> Result<(), Stop> {
        run.apply_fixed();
        if self.own().next != Next::Runs {
            self.own_mut().next = Next::Runs;
        }
        let (m, is_alone) = (&mut run.exec.m, self.is_alone());
        let began = m.steps;
        let stop = match is_alone {
            true => m.run(until, 0),
            false => m.run_watched(until, &mut Watch::new(self, code)),
        };
        let steps = m.steps - began;
        code.work += if is_alone { steps / ALONE_DISCOUNT } else { steps };
        self.slice += if is_alone { 0 } else { steps };
        match world::vet(m, &run.info.local, stop) {
            Stop::Watched => {}
            Stop::Paused if self.slice >= SLICE => {
                let (m, at) = (&run.exec.m, run.exec.m.state.pc);
                self.own_mut().next = Next::Does(Operation::new(m, Kind::Pause, Addr(0), at, at));
                self.pass_time(run, SLICE_TIME)?;
            }
            Stop::Intercept(_) if m.state.pc == TEST_RETURN && self.running == 0 => {
                self.own_mut().next = Next::Finishes
            }
            stop @ (Stop::Intercept(_) | Stop::Syscall(_)) => {
                self.call_out(run, code, stop, is_alone)?
            }
            stop => return Err(stop),
        }
        self.arrive(&mut run.exec.m, code);
        if run.exec.m.steps >= until { Err(Stop::Paused) } else { Ok(()) }
    }

    /// Begins the running thread's next operation at once if no switch is wanted before it: in one more
    /// turn of a spin loop that will give up, or in the middle of an indivisible call.
    fn arrive(&mut self, m: &mut Machine, code: &mut Code) {
        let Next::Does(mut operation) = self.own().next else { return };
        if code.is_in_indivisible_call(m) {
            code.has_indivisible_calls = true;
            operation.part = Part::First;
        }
        let goes_on =
            operation.part == Part::First && self.is_mid_call && operation.kind != Kind::Pause;
        match code.spins.get(&operation.site).filter(|_| self.is_repeat(&operation)) {
            Some(Spin::GivesUp) => self.doing = Some(operation.begin(0, true)),
            Some(Spin::Endless) => operation.patience = Patience::Change,
            _ if goes_on && self.is_enabled(m, self.running, &operation) => {
                self.doing = Some(Operation { part: Part::Later, ..operation }.begin(0, false));
            }
            _ => {}
        }
        self.own_mut().next = Next::Does(operation);
    }

    fn pass_time(&mut self, run: &mut Run, nanoseconds: u64) -> Result<(), Stop> {
        match run.info.local.pass_time(Some(nanoseconds)) {
            true => self.refresh(&run.exec.m, &run.info.local, &self.everything()),
            false => Ok(()),
        }
    }

    /// Runs a model, unless calling it is an operation.
    fn call_out(
        &mut self,
        run: &mut Run,
        code: &mut Code,
        stop: Stop,
        is_alone: bool,
    ) -> Result<(), Stop> {
        let m = &mut run.exec.m;
        let at = match stop {
            Stop::Syscall(next) => Addr(next.0 - 1),
            _ => m.state.frames.last().map_or(m.state.pc, |frame| Addr(frame.returns_to.0 - 1)),
        };
        let role = match code.function(&m.image, m.state.pc).role {
            // A model stands in for the function, so it works for the caller.
            Role::Own if matches!(stop, Stop::Intercept(_)) => Role::Library,
            role => role,
        };
        let owner = if is_alone { None } else { code.owner(m, role, at) };
        let mut operation = None;
        if let Stop::Syscall(next) = stop {
            let number = m.example(m.get(abi::SYSCALL_NUMBER)) as c_long;
            let is_syscall =
                m.image.code(Addr(next.0 - 2)).is_some_and(|it| it.starts_with(&[0x0f, 0x05]));
            let mut argument =
                |index: usize| m.concrete(m.get(abi::SYSCALL_ARGUMENTS[index]), Need::Foreign);
            let is_sleep = [SYS_nanosleep, SYS_clock_nanosleep].contains(&number);
            if is_syscall && (number == SYS_sched_yield || is_sleep && code.has_any_clock) {
                return self.step_aside(run, next, owner.unwrap_or(at));
            } else if is_syscall && number == SYS_futex && owner.is_some() {
                let (word, command, count) =
                    (Addr(argument(0)?), argument(1)? as c_int, argument(2)? as c_int);
                let mut callers =
                    m.state.frames.iter().rev().take(4).map(|it| Addr(it.returns_to.0 - 1));
                let kind = match command & FUTEX_CMD_MASK {
                    FUTEX_WAKE | FUTEX_WAKE_BITSET => Kind::Wake { next, is_one: count <= 1 },
                    _ => Kind::Wait {
                        next,
                        may_time_out: code.has_any_clock
                            && m.example(m.get(abi::SYSCALL_ARGUMENTS[3])) != 0,
                        may_be_spurious: !callers
                            .any(|it| code.function(&m.image, it).retries_waits),
                    },
                };
                operation = Some((kind, word));
            } else if is_syscall && !UNSHARED.contains(&number) {
                operation = Some((Kind::Kernel(next), KERNEL));
            }
        } else if let (Stop::Intercept(which), true) = (&stop, code.unsure.contains(&at)) {
            operation = Some((Kind::Model(*which), Addr(0)));
        }
        if let Some(((kind, addr), owner)) = operation.zip(owner) {
            self.own_mut().next = Next::Does(Operation::new(m, kind, addr, at, owner));
            return Ok(());
        }
        let is_syscall = matches!(stop, Stop::Syscall(_));
        let touches = run_model(run, stop)?;
        if let Some(owner) = owner {
            self.record_all(&run.exec.m, code, touches, at, owner)?;
        }
        if is_syscall { self.catch_up(run) } else { Ok(()) }
    }

    /// Hears what the running thread's system call has done to the others.
    pub fn catch_up(&mut self, run: &Run) -> Result<(), Stop> {
        self.refresh(&run.exec.m, &run.info.local, &self.own().after.clone())
    }

    /// A yield is no operation, unless it is in a loop that writes. One that only reads is a spin.
    fn step_aside(&mut self, run: &mut Run, next: Addr, owner: Addr) -> Result<(), Stop> {
        let m = &mut run.exec.m;
        m.set(abi::SYSCALL_RESULT, Value::Known(0));
        m.jump(next);
        let operation = Operation::new(m, Kind::Pause, Addr(0), next, owner);
        let (old, saw) = (self.habit(self.running, &operation), Some((0, self.own().changes)));
        if old.saw != saw && !self.is_alone() {
            let turns = old.turns + 1;
            self.set_habit(&operation, Habit { saw, turns, ..old });
            let patience =
                if turns > YIELDS_BEFORE_RESTING { Patience::Quiet } else { Patience::Change };
            if turns > YIELDS_BEFORE_WAITING {
                self.own_mut().next = Next::Does(Operation { patience, ..operation });
            }
        }
        self.pass_time(run, YIELD_TIME)
    }
}
