//! The operations at which threads switch: when each can be done, in how many ways, and doing it.

use super::atomics::{Action, Order};
use super::code::{Code, Instruction};
use super::races::{Access, Manner};
use super::threads::{Threads, hash};
use crate::abi;
use crate::exec::Run;
use crate::expr::{BinOp, Width};
use crate::ir::{Addr, Slot};
use crate::machine::{Intercept, Machine, Stop, Touch, Value};
use crate::world::Local;

/// Stand for what all `SeqCst` fences share, and all calls on descriptors. Nothing is mapped there.
const FENCES: Addr = Addr(8);
pub const KERNEL: Addr = Addr(16);
/// Two places are one if this many of their innermost calls are.
const SITE_FRAMES: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// A method of an atomic, with its orders for success and for failure.
    Atomic {
        action: Action,
        width: Width,
        orders: [Order; 2],
    },
    /// The same within std, which counts as `SeqCst` and sees the latest store.
    Trusted {
        action: Action,
        width: Width,
    },
    /// So does an instruction, given with the size of its first access.
    Instruction(Instruction, u64),
    Fence,
    /// Taking std's `Mutex`, by a compare-exchange or by the call that would wait for it.
    Lock {
        is_call: bool,
    },
    /// A call of a model that has raced.
    Model(Intercept),
    /// These three are system calls, which go on at the address.
    Wait {
        next: Addr,
        may_be_spurious: bool,
        may_time_out: bool,
    },
    Wake {
        next: Addr,
        is_one: bool,
    },
    Kernel(Addr),
    /// Nothing: the thread has yielded, or used up its slice.
    Pause,
}

/// What a thread waits for that is not asleep.
#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    None,
    /// A change to a location that it has used.
    Change,
    /// That no other thread can run.
    Quiet,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Operation {
    pub kind: Kind,
    pub addr: Addr,
    pub at: Addr,
    /// The innermost place in the test's own code.
    pub owner: Addr,
    /// A hash of the call stack.
    pub site: u64,
    pub patience: Patience,
    pub part: Part,
}

/// A call on std's channels or `RwLock` is one step until it waits, however many operations it has.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Whole,
    First,
    Later,
}

/// An operation that has been chosen. It starts again after each question.
#[derive(Clone)]
pub struct Doing {
    pub operation: Operation,
    /// Zero for the ordinary way.
    pub way: usize,
    /// Whether it is one more turn of a spin loop, and so no step of the schedule.
    pub is_idle: bool,
    /// What its location held, once that has been read.
    before: Option<Option<Value>>,
    touches: Vec<Touch>,
}

/// What an operation has done.
pub struct Effect {
    /// What another operation may conflict with.
    pub touches: Vec<Touch>,
    /// Whether its location held zero, as a free lock does.
    pub was_free: bool,
}

impl Operation {
    pub fn new(m: &Machine, kind: Kind, addr: Addr, at: Addr, owner: Addr) -> Self {
        let calls = m.state.frames.iter().rev().take(SITE_FRAMES);
        let site = calls.fold(at.0, |site, frame| hash((site, frame.returns_to)));
        Self { kind, addr, at, owner, site, patience: Patience::None, part: Part::Whole }
    }

    pub fn begin(self, way: usize, is_idle: bool) -> Doing {
        Doing { operation: self, way, is_idle, before: None, touches: Vec::new() }
    }

    /// Whether it may read its location and leave it as it was.
    pub fn may_spin(&self) -> bool {
        matches!(self.kind, Kind::Atomic { .. } | Kind::Trusted { .. } | Kind::Instruction(..))
    }

    fn width(&self) -> Option<Width> {
        match self.kind {
            Kind::Atomic { width, .. } | Kind::Trusted { width, .. } => Some(width),
            Kind::Instruction(_, len) => Some(Width::new(8 * len as u32)),
            Kind::Lock { .. } => Some(Width::W32),
            _ => None,
        }
    }

    /// What it may conflict with, as far as that is known before it is done.
    pub fn likely_touch(&self) -> Touch {
        Touch::write(self.addr, self.width().map_or(4, |it| it.bytes() as u64))
    }
}

impl Threads {
    pub fn is_enabled(&self, m: &mut Machine, thread: usize, operation: &Operation) -> bool {
        match (operation.kind, operation.patience) {
            // If the load fails, so will the operation.
            (Kind::Lock { .. }, _) => {
                m.load(operation.addr, Width::W32).ok().is_none_or(|it| m.example(it) == 0)
            }
            (_, Patience::None) => true,
            (_, Patience::Change) => self.all[thread]
                .watched
                .iter()
                .any(|&(addr, version)| self.version(addr) != version),
            (_, Patience::Quiet) => false,
        }
    }

    /// In how many ways it can be done.
    pub fn ways(&self, local: &Local, thread: usize, operation: &Operation) -> usize {
        let others = match operation.kind {
            Kind::Wake { is_one: true, .. } => {
                return local.waiters_on(operation.addr).count().max(1);
            }
            Kind::Atomic { action: Action::Load, orders, .. } => {
                let location = self.locations.get(hash(operation.addr));
                let view = &self.all[thread].view;
                location.map_or(0, |it| it.stale_stores(view, orders[0], &self.sequence))
            }
            Kind::Atomic { action: Action::Exchange { is_weak: true }, .. } => 1,
            Kind::Wait { may_be_spurious, may_time_out, .. } => {
                usize::from(may_be_spurious) + usize::from(may_time_out)
            }
            _ => 0,
        };
        let habit = self.habit(thread, operation);
        // A loop that has seen the old value already learns nothing from seeing it again.
        let is_spent = habit.has_deviated || habit.turns > 0;
        if is_spent { 1 } else { 1 + others }
    }

    /// Does the running thread's chosen operation.
    pub fn perform(&mut self, run: &mut Run, code: &mut Code) -> Result<Effect, Stop> {
        let doing = self.doing.as_mut().expect("one has been chosen");
        let (operation, way, m) = (doing.operation, doing.way, &mut run.exec.m);
        let Operation { kind, addr, .. } = operation;
        let before = match doing.before {
            Some(before) => before,
            None => *doing.before.insert(operation.width().and_then(|it| m.load(addr, it).ok())),
        };
        let mut touches = match kind {
            Kind::Atomic { action, width, orders } => {
                self.atomic(m, code, action, width, orders)?
            }
            Kind::Trusted { action, width } => {
                self.atomic(m, code, action, width, [Order::SeqCst; 2])?
            }
            Kind::Lock { is_call: true } => {
                m.store(addr, Width::W32, Value::Known(1))?;
                m.finish_call(Value::Known(0))?;
                self.strongly(m, code, before, vec![Touch::read(addr, 4), Touch::write(addr, 4)])?
            }
            Kind::Lock { is_call: false } | Kind::Instruction(..) => {
                m.finish_instruction(&mut doing.touches)?;
                let touches = std::mem::take(&mut doing.touches);
                match kind {
                    Kind::Instruction(Instruction::Fence, _) => self.fence(),
                    _ => self.strongly(m, code, before, touches)?,
                }
            }
            Kind::Fence => {
                m.finish_call(Value::Known(0))?;
                self.fence()
            }
            Kind::Model(which) => {
                let touches = super::advance::run_model(run, Stop::Intercept(which))?;
                self.strongly(
                    &mut run.exec.m,
                    code,
                    None,
                    touches.into_iter().map(|it| it.0).collect(),
                )?
            }
            Kind::Wait { next, may_time_out, .. } if way > 0 => {
                let error = if may_time_out && way == 1 { libc::ETIMEDOUT } else { 0 };
                m.set(abi::SYSCALL_RESULT, Value::Known(-i64::from(error) as u64));
                m.jump(next);
                vec![Touch::read(addr, 4)]
            }
            Kind::Wait { next, .. } | Kind::Wake { next, .. } => {
                let chosen = run.info.local.waiters_on(addr).nth(way).filter(|_| way > 0);
                // After a question, this is done again.
                doing.way = 0;
                chosen.into_iter().for_each(|thread| run.info.local.wake_first(thread));
                super::advance::run_model(run, Stop::Syscall(next))?;
                vec![Touch::write(addr, 4)]
            }
            Kind::Kernel(next) => {
                let buffers = super::advance::run_model(run, Stop::Syscall(next))?;
                let both = vec![Touch::read(KERNEL, 1), Touch::write(KERNEL, 1)];
                self.strongly(&mut run.exec.m, code, None, both)?;
                self.record_all(&run.exec.m, code, buffers, operation.at, operation.owner)?;
                vec![Touch::write(KERNEL, 1)]
            }
            Kind::Pause => Vec::new(),
        };
        let is_ordered = matches!(kind, Kind::Atomic { orders: [Order::SeqCst, _], .. });
        self.own_mut().has_just_fenced =
            is_ordered && !matches!(kind, Kind::Atomic { action: Action::Load, .. });
        touches.extend(is_ordered.then_some(Touch::read(FENCES, 1)));
        Ok(Effect { touches, was_free: before == Some(Value::Known(0)) })
    }

    fn fence(&mut self) -> Vec<Touch> {
        let Self { all, running, sequence, .. } = self;
        std::rc::Rc::make_mut(&mut all[*running]).view.fence(Order::SeqCst, sequence);
        vec![Touch::write(FENCES, 1)]
    }

    fn access(&self, touch: Touch, manner: Manner) -> Access {
        let Operation { at, owner, .. } = self.doing.as_ref().expect("it is being done").operation;
        Access { thread: self.running, touch, manner, at, owner }
    }

    /// Accounts for accesses that have been made, as `SeqCst` ones.
    fn strongly(
        &mut self,
        m: &mut Machine,
        code: &mut Code,
        before: Option<Value>,
        mut touches: Vec<Touch>,
    ) -> Result<Vec<Touch>, Stop> {
        let operation = self.doing.as_ref().expect("it is being done").operation;
        let is_sure =
            !matches!(operation.kind, Kind::Instruction(Instruction::Unsure, _) | Kind::Model(_));
        touches.retain(|it| !self.is_private(m, code, it.addr));
        for index in 0..touches.len() {
            let touch = touches[index];
            let width = operation.width().filter(|_| touch.addr == operation.addr);
            let [before, after] = [
                before.filter(|_| width.is_some()),
                width.and_then(|it| m.load(touch.addr, it).ok()),
            ];
            let updates = touches[..index].iter().any(|it| it.addr == touch.addr);
            let (location, view, sequence) = self.location(touch.addr);
            if !updates {
                location.holds(before);
            }
            if !touch.writes {
                location.load(0, view, Order::SeqCst, sequence);
            }
            // The access comes after what it acquires, and before what it releases.
            let access = self.access(touch, if is_sure { Manner::Atomic } else { Manner::Unsure });
            self.record(m, code, access)?;
            if touch.writes {
                let (location, view, sequence) = self.location(touch.addr);
                location.store(after, updates, view, Order::SeqCst, sequence);
                let has_failed =
                    matches!(operation.kind, Kind::Instruction(Instruction::Exchange, _));
                touches[index].writes = !(has_failed && before == after);
            }
        }
        Ok(touches)
    }

    /// Stands in for a method of an atomic.
    fn atomic(
        &mut self,
        m: &mut Machine,
        code: &mut Code,
        action: Action,
        width: Width,
        [mut order, on_failure]: [Order; 2],
    ) -> Result<Vec<Touch>, Stop> {
        let Doing { operation: Operation { addr, .. }, way, .. } =
            *self.doing.as_ref().expect("it is being done");
        if action != Action::Load {
            m.check_write(addr, width.bytes() as u64)?;
        }
        let old = m.load(addr, width)?;
        let [first, second] = [1, 2].map(|index| m.argument(index).bits(&mut m.terms, 0, width));
        let combined = |m: &mut Machine, op: BinOp| match (old, first) {
            (Value::Known(a), Value::Known(b)) => Value::Known(op.eval(width, a, b)),
            _ => {
                let [a, b] = [old, first].map(|it| it.term(&mut m.terms, width));
                let term = m.terms.bin(op, a, b);
                Value::of(&m.terms, term)
            }
        };
        let new = match action {
            Action::Load => None,
            Action::Store | Action::Swap => Some(first),
            Action::Update(op) => Some(combined(m, op)),
            Action::Exchange { .. } => {
                let is_expected = match combined(m, BinOp::Eq) {
                    _ if way > 0 => false,
                    Value::Known(bit) => bit != 0,
                    Value::Term(bit) => m.decide(bit)?,
                };
                order = if is_expected { order } else { on_failure };
                is_expected.then_some(second)
            }
        };
        let (location, view, sequence) = self.location(addr);
        location.holds(Some(old));
        let age = if action == Action::Load { way } else { 0 };
        let seen = (action != Action::Store).then(|| location.load(age, view, order, sequence));
        let touch = Touch { writes: new.is_some(), ..Touch::read(addr, width.bytes() as u64) };
        self.record(m, code, self.access(touch, Manner::Atomic))?;
        if let Some(new) = new {
            m.store(addr, width, new)?;
            let (stored, (location, view, sequence)) = (m.load(addr, width)?, self.location(addr));
            location.store(Some(stored), seen.is_some(), view, order, sequence);
        }
        let seen = seen.flatten().unwrap_or(old);
        if let Action::Exchange { .. } = action {
            // A `Result` of two equal scalars comes back as its tag and its value.
            m.set(Slot::RDX, seen);
            m.finish_call(Value::Known(new.is_none().into()))?;
        } else {
            m.finish_call(seen)?;
        }
        Ok(vec![touch])
    }

    /// Records what a model has done, as plain accesses.
    pub fn record_all(
        &mut self,
        m: &Machine,
        code: &mut Code,
        touches: Vec<(Touch, Manner)>,
        at: Addr,
        owner: Addr,
    ) -> Result<(), Stop> {
        for (touch, manner) in touches {
            if !self.is_private(m, code, touch.addr) {
                self.record(m, code, Access { thread: self.running, touch, manner, at, owner })?;
            }
        }
        Ok(())
    }
}
